//! The files of a store. Each is loaded only if it is needed.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::SystemTime;

use filebuffer::FileBuffer;

use crate::format::{Directory, FORMAT_VERSION, Header};
use crate::import::Stored;
use crate::load::{read_file, upgraded};
use crate::{Description, LoadError, Origin, Triple};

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

/// A run needs only a few pages of a description, and it takes far longer to validate all of it, or to upgrade it. So
/// that is done once, and the result is kept as a [`CheckedCopy`]. The file itself stays as it is, for an older
/// mirverify that shares the store.
fn load(path: &Path) -> Result<&'static Description, LoadError> {
    let modified = fs::metadata(path)?.modified()?;
    // A server watches the store's folder, and would take a new file in it for an import.
    let copy =
        CheckedCopy { path: path.with_file_name("checked").join(path.file_name().unwrap_or_default()), modified };
    if let Some(description) = copy.open(&read_start(path, Header::SIZE as u64)?) {
        return Ok(description);
    }
    let original = read_file(path)?;
    let bytes = upgraded((&original).into())?;
    let description = Description::from_bytes(&*bytes)?;
    // In a store that cannot be written to, every run does all this again.
    _ = copy.write(&bytes, &original[..Header::SIZE]);
    Ok(description)
}

/// A description that has passed its check, then the header of the file that it was made from, then [`CHECKER`].
///
/// Only this module writes one, and never in place, so it is safe to map into memory. It is given the file's time of
/// modification, so that a change to either shows.
struct CheckedCopy {
    path: PathBuf,
    modified: SystemTime,
}

/// Another version may know more tables, and so have more to check.
const CHECKER: &[u8] = concat!("checked by ", env!("CARGO_PKG_VERSION")).as_bytes();

impl CheckedCopy {
    fn open(&self, header: &[u8]) -> Option<&'static Description> {
        /// A server opens its store again for every document.
        static MAPPED: Mutex<Vec<(Vec<u8>, &Description)>> = Mutex::new(Vec::new());

        fs::metadata(&self.path)
            .ok()
            .filter(|found| found.is_file() && found.modified().ok() == Some(self.modified))?;
        let file = FileBuffer::open(&self.path).ok()?;
        if header.len() != Header::SIZE {
            return None;
        }
        let size = file.strip_suffix(CHECKER)?.strip_suffix(header)?.len();
        Header::read(&file[..size]).filter(|(header, _)| header.version == FORMAT_VERSION)?;

        let mut mapped = MAPPED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, description)) = mapped.iter().find(|(known, _)| file.starts_with(known)) {
            return Some(description);
        }
        let bytes = &file.leak()[..size];
        let description = Box::leak(Box::new(Description::open(bytes, 0, Origin::Imported)?));
        mapped.push((bytes[..Header::SIZE].to_vec(), description));
        Some(description)
    }

    fn write(&self, bytes: &[u8], header: &[u8]) -> io::Result<()> {
        let folder = self.path.parent().ok_or(io::ErrorKind::NotFound)?;
        fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        for part in [bytes, header, CHECKER] {
            file.write_all(part)?;
        }
        file.as_file().set_modified(self.modified)?;
        // It will be trusted, so a crash must not leave a part of it unwritten.
        file.as_file().sync_all()?;
        Ok(file.persist(&self.path).map(drop)?)
    }
}
