//! The files of a store. Loading one takes as long as checking a test, so each is loaded only if it is needed.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::OnceLock;

use crate::format::{Directory, FORMAT_VERSION, Header};
use crate::import::Stored;
use crate::load::{read_file, upgraded};
use crate::{Description, LoadError, Triple};

/// Enough for the header, the directory and the label.
const LABEL_BYTES: u64 = 8 << 10;

#[derive(Debug)]
pub(crate) struct StoredFile {
    pub stored: Stored,
    families: OnceLock<Option<Vec<u32>>>,
    loaded: OnceLock<Result<&'static Description, LoadError>>,
}

impl StoredFile {
    pub fn new(stored: Stored) -> Self {
        Self { stored, families: OnceLock::new(), loaded: OnceLock::new() }
    }

    pub fn open(&self) -> Option<&'static Description> {
        self.loaded.get_or_init(|| load(&self.stored.path)).as_ref().ok().copied()
    }

    /// Why it could not be loaded, if that was tried.
    pub fn fault(&self) -> Option<(&Path, &LoadError)> {
        Some((&self.stored.path, self.loaded.get()?.as_ref().err()?))
    }

    /// As far as its label tells, so that the rest need not be read. `None` if the file is too damaged to say.
    pub fn serves(&self, triple: &Triple) -> Option<bool> {
        match self.families.get_or_init(|| families(&self.stored.path)) {
            Some(families) => Some(families.contains(&triple.traits().family.get())),
            None => self.open().map(|description| description.serves(triple)),
        }
    }
}

fn read_start(path: &Path, size: u64) -> io::Result<Vec<u8>> {
    let mut start = Vec::with_capacity(size as usize);
    // Opening a named pipe would block.
    if path.is_file() {
        File::open(path)?.take(size).read_to_end(&mut start)?;
    }
    Ok(start)
}

fn families(path: &Path) -> Option<Vec<u32>> {
    let start = read_start(path, LABEL_BYTES).ok()?;
    let (_, body) = Header::read(&start).filter(|(header, _)| header.version == FORMAT_VERSION)?;
    Some(Directory::all(body)?.first()?.label()?.families)
}

/// Upgrading a file of an older format is slow, so the result is kept beside it, followed by the header of the file
/// that it was made from. The file itself stays as it is, for an older mirverify that shares the store.
fn load(path: &Path) -> Result<&'static Description, LoadError> {
    let header = read_start(path, Header::SIZE as u64)?;
    if Header::read(&header).is_none_or(|(header, _)| header.version >= FORMAT_VERSION) {
        return Description::load(path);
    }
    let copy = path.with_extension("upgraded");
    if let Ok(mut bytes) = read_file(&copy)
        && bytes.ends_with(&header)
    {
        bytes.truncate(bytes.len() - header.len());
        if let Ok(description) = Description::from_bytes(bytes) {
            return Ok(description);
        }
    }
    let original = read_file(path)?;
    let bytes = upgraded((&original).into())?;
    // In a store that cannot be written to, every run upgrades the file again.
    _ = keep(&copy, &[&bytes, &original[..Header::SIZE]].concat());
    Description::from_bytes(bytes)
}

fn keep(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::NotFound)?;
    let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    file.write_all(bytes)?;
    Ok(file.persist(path).map(drop)?)
}
