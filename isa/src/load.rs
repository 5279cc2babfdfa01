//! Opens description files. One from outside is checked once, in full, so that no accessor has to.

use std::borrow::Cow;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::{fs, io};

use crate::format::{Directory, FORMAT_VERSION, Header, Tables, checksum, hash};
use crate::{Description, Mistake, Origin, format1};

/// The largest description is a few megabytes.
const MAX_FILE_BYTES: u64 = 256 << 20;

/// Why a description cannot be loaded. The caller knows the path, and should name it.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Mistake(#[from] Mistake),
    #[error("this is not a mirverify target description; the name of a hand-written one ends in `.toml`")]
    NotADescription,
    #[error(
        "this description has format {0}, and this mirverify reads format {FORMAT_VERSION}: \
         upgrade mirverify, or import the target again"
    )]
    NewerFormat(u32),
    #[error(
        "this description has format {0}, and this mirverify reads format {FORMAT_VERSION}: import the target again"
    )]
    OlderFormat(u32),
    #[error("this description is damaged (a fault in {0}): import the target again")]
    Damaged(&'static str),
}

impl Description {
    /// Loads a hand-written description if the name ends in `.toml`, and otherwise a file that [`crate::import`] wrote.
    pub fn load(path: impl AsRef<Path>) -> Result<&'static Description, LoadError> {
        let bytes = read_file(path.as_ref())?;
        if path.as_ref().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
            return Ok(Self::from_toml(&io::read_to_string(&bytes[..])?)?);
        }
        Self::from_bytes(bytes)
    }

    /// Keeps the bytes until the program ends. The same bytes are kept once, and give the same description.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<&'static Description, LoadError> {
        static LOADED: Mutex<Vec<(&[u8], &Description)>> = Mutex::new(Vec::new());

        let bytes = upgraded(Cow::Owned(bytes.into()))?.into_owned();
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, description)) = loaded.iter().find(|(known, _)| *known == bytes) {
            return Ok(description);
        }
        Self::check(&bytes)?;
        let bytes = bytes.leak();
        let description =
            Box::leak(Box::new(Self::open(bytes, 0, Origin::Imported).ok_or(LoadError::NotADescription)?));
        loaded.push((bytes, description));
        Ok(description)
    }

    /// Says whether [`Self::from_bytes`] would accept the bytes, without keeping them.
    pub fn check(bytes: &[u8]) -> Result<(), LoadError> {
        let bytes = upgraded(bytes.into())?;
        match Directory::all(checked_body(&bytes)?).as_deref() {
            Some(&[directory]) => Self::check_tables(directory),
            _ => Err(LoadError::Damaged("its directory")),
        }
    }

    pub(crate) fn check_tables(directory: Directory) -> Result<(), LoadError> {
        Tables::read(directory).ok_or("its table sizes").and_then(|tables| tables.check()).map_err(LoadError::Damaged)
    }

    /// Gives edited bytes a good checksum, so that a fuzzer gets past it.
    #[doc(hidden)]
    pub fn reseal(bytes: &mut [u8]) {
        if let Some((Header { version, .. }, body)) = Header::read(bytes) {
            let header = Header { version, checksum: checksum_of(body, version) };
            bytes[..Header::SIZE].copy_from_slice(&header.write());
        }
    }

    /// The description at `position` of a file of today's format. Trusts the contents of the tables.
    pub(crate) fn open(file: &'static [u8], position: usize, origin: Origin) -> Option<Description> {
        let tables = Tables::read(*Directory::all(&file[Header::SIZE..])?.get(position)?)?;
        let target = tables.target.first()?;
        let origin = if target.handwritten != 0 { Origin::Handwritten } else { origin };
        Some(Description { tables, target, origin, constraints: Vec::new() })
    }
}

pub(crate) fn read_file(path: &Path) -> Result<Vec<u8>, LoadError> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
        return Err(LoadError::NotADescription);
    }
    Ok(fs::read(path)?)
}

/// The checksum that the body of a file of this version must have.
fn checksum_of(body: &[u8], version: u32) -> u64 {
    if version == 1 { hash(body) } else { checksum(body) }
}

/// What follows the header, if this program knows the format and the checksum is right.
pub(crate) fn checked_body(file: &[u8]) -> Result<&[u8], LoadError> {
    let (header, body) = Header::read(file).ok_or(LoadError::NotADescription)?;
    match header.version {
        0 => Err(LoadError::OlderFormat(0)),
        version if version > FORMAT_VERSION => Err(LoadError::NewerFormat(version)),
        version if header.checksum != checksum_of(body, version) => Err(LoadError::Damaged("its checksum")),
        _ => Ok(body),
    }
}

/// Migrates a file of an older format, and leaves any other bytes as they are.
pub(crate) fn upgraded(file: Cow<[u8]>) -> Result<Cow<[u8]>, LoadError> {
    match Header::read(&file) {
        Some((Header { version: 1, .. }, _)) => Ok(format1::upgrade(checked_body(&file)?)?.into()),
        _ => Ok(file),
    }
}
