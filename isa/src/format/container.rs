//! The outside of a description file: a header, a directory for each description, and the sections that they name.
//!
//! The build script reads the bundled files with this module too, so it uses nothing but `std`.

use std::borrow::Cow;
use std::collections::HashMap;

/// The version of the description files that this crate writes. It reads older ones too.
pub const FORMAT_VERSION: u32 = 2;
const MAGIC: &[u8; 8] = b"mirvisa\0";

/// The only part that keeps its layout in every version.
pub(crate) struct Header {
    pub version: u32,
    /// Of all that follows.
    pub checksum: u64,
}

impl Header {
    pub const SIZE: usize = 20;

    /// The header and what follows it.
    pub fn read(file: &[u8]) -> Option<(Header, &[u8])> {
        let (version, rest) = split_word(file.strip_prefix(MAGIC)?)?;
        let (checksum, body) = rest.split_first_chunk()?;
        Some((Header { version, checksum: u64::from_le_bytes(*checksum) }, body))
    }

    pub fn write(&self) -> Vec<u8> {
        [&MAGIC[..], &self.version.to_le_bytes(), &self.checksum.to_le_bytes()].concat()
    }
}

/// An array of `count` items of `bits` bits each.
#[derive(Clone, Default)]
pub(crate) struct Section<'a> {
    pub count: usize,
    pub bits: usize,
    /// The items and then [`PADDING`].
    pub bytes: Cow<'a, [u8]>,
}

/// Follows the items of every section, so that the last one too can be read as a whole word.
pub(crate) const PADDING: [u8; 8] = [0; 8];

/// The sections of one description, by name, in the order in which they are to lie in the file.
pub(crate) type Sections<'a> = Vec<(String, Section<'a>)>;

const NAME_SIZE: usize = 36;
/// A name that is filled up with zeros, and three words: where the section starts, its count and its bits.
type Entry = [u8; NAME_SIZE + 12];

/// Where the sections of one description are.
#[derive(Clone, Copy)]
pub(crate) struct Directory<'a> {
    body: &'a [u8],
    /// Sorted by name.
    entries: &'a [Entry],
}

impl<'a> Directory<'a> {
    /// One for each description in the `body` of a file.
    pub fn all(body: &'a [u8]) -> Option<Vec<Directory<'a>>> {
        let (count, mut rest) = split_word(body)?;
        let read_one = |_| {
            let (count, after) = split_word(rest)?;
            let entries = after.as_chunks().0.get(..count as usize)?;
            rest = &after[size_of_val(entries)..];
            Some(Directory { body, entries })
        };
        (0..count).map(read_one).collect()
    }

    /// The count, bits and padded bytes of a section. One that is not listed is empty, and one that lies outside the
    /// file is `None`.
    pub fn get(self, name: &str, suffix: &str) -> Option<(usize, usize, &'a [u8])> {
        let wanted = padded(name, suffix);
        match self.entries.binary_search_by(|entry| entry[..NAME_SIZE].cmp(&wanted)) {
            Ok(found) => self.locate(&self.entries[found]),
            Err(_) => Some((0, 0, &PADDING)),
        }
    }

    fn locate(self, entry: &Entry) -> Option<(usize, usize, &'a [u8])> {
        let [start, count, bits] = [0, 1, 2].map(|field| word(entry, NAME_SIZE / 4 + field));
        let size = count.checked_mul(bits)?.div_ceil(8) + PADDING.len();
        Some((count, bits, self.body.get(start..)?.get(..size)?))
    }

    /// Every section, whether or not this version knows it.
    pub fn sections(self) -> Option<Sections<'a>> {
        let mut entries = self.entries.iter().collect::<Vec<_>>();
        entries.sort_by_key(|entry| word(*entry, NAME_SIZE / 4));
        let section = |entry: &Entry| {
            let name = str::from_utf8(&entry[..NAME_SIZE]).ok()?.trim_end_matches('\0');
            let (count, bits, bytes) = self.locate(entry)?;
            Some((name.to_owned(), Section { count, bits, bytes: bytes.into() }))
        };
        entries.into_iter().map(section).collect()
    }

    pub fn label(self) -> Option<Label<'a>> {
        let items = |name| self.get(name, "").map(|(_, _, bytes)| &bytes[..bytes.len() - PADDING.len()]);
        let families = items("families")?.as_chunks().0.iter().map(|&family| u32::from_le_bytes(family)).collect();
        Some(Label { name: str::from_utf8(items("name")?).ok()?, release: split_word(items("release")?)?.0, families })
    }
}

/// What it takes to choose a description. These sections come first in a file.
pub(crate) struct Label<'a> {
    pub name: &'a str,
    pub release: u32,
    /// The keys of the architectures that it serves.
    pub families: Vec<u32>,
}

/// What follows the header of a file that holds these descriptions. Equal sections are stored once.
pub(crate) fn write_body(descriptions: &[Sections]) -> Vec<u8> {
    let to_word = |number: usize| (number as u32).to_le_bytes();
    let directories_size = descriptions.iter().map(|sections| 4 + sections.len() * size_of::<Entry>()).sum::<usize>();
    let mut directories = to_word(descriptions.len()).to_vec();
    let (mut contents, mut starts) = (Vec::new(), HashMap::new());
    for sections in descriptions {
        let mut entries = Vec::new();
        for (name, section) in sections {
            let start = *starts.entry(&section.bytes).or_insert_with(|| {
                contents.extend_from_slice(&section.bytes);
                4 + directories_size + contents.len() - section.bytes.len()
            });
            let fields = [start, section.count, section.bits].map(to_word);
            entries.push([&padded(name, ""), fields.as_flattened()].concat());
        }
        entries.sort();
        directories.extend(to_word(entries.len()));
        directories.extend(entries.concat());
    }
    [directories, contents].concat()
}

fn padded(name: &str, suffix: &str) -> [u8; NAME_SIZE] {
    let mut padded = [0; NAME_SIZE];
    padded[..name.len()].copy_from_slice(name.as_bytes());
    padded[name.len()..][..suffix.len()].copy_from_slice(suffix.as_bytes());
    padded
}

fn word(bytes: &[u8], position: usize) -> usize {
    u32::from_le_bytes(bytes.as_chunks().0[position]) as usize
}

fn split_word(bytes: &[u8]) -> Option<(u32, &[u8])> {
    bytes.split_first_chunk().map(|(word, rest)| (u32::from_le_bytes(*word), rest))
}
