//! Lists of names in which a name can be looked up.

use rustc_hash::FxHashMap;

use super::container::{Directory, PADDING, Section, Sections};
use super::{Numbers, Table, hash};

/// The suffixes of the two sections that change when several lists come to share their text.
pub(crate) const TEXT: &str = ".text";
pub(crate) const STARTS: &str = ".starts";
const LENGTHS: &str = ".lengths";
const INDEX: &str = ".index";

#[derive(Clone, Copy)]
pub(crate) struct Names<'a> {
    text: &'a [u8],
    starts: Numbers<'a>,
    lengths: Numbers<'a>,
    /// A hash table of positions plus one, with 0 where it is empty.
    index: Numbers<'a>,
}

impl<'a> Names<'a> {
    #[inline]
    pub fn len(&self) -> usize {
        self.lengths.len()
    }

    #[inline]
    fn bytes(&self, position: usize, length: usize) -> &'a [u8] {
        self.text.get(self.starts.get(position)..).and_then(|rest| rest.get(..length)).unwrap_or_default()
    }

    #[inline]
    pub fn get(&self, position: usize) -> &'a str {
        str::from_utf8(self.bytes(position, self.lengths.get(position))).unwrap_or_default()
    }

    pub fn iter(self) -> impl ExactSizeIterator<Item = &'a str> + Clone {
        (0..self.len()).map(move |position| self.get(position))
    }

    /// Of equal names the first is found, as in llc.
    #[inline]
    pub fn position(&self, name: &str) -> Option<usize> {
        for bucket in buckets(name, self.index.len()) {
            let position = self.index.get(bucket).checked_sub(1)?;
            if self.lengths.get(position) == name.len() && self.bytes(position, name.len()) == name.as_bytes() {
                return (position < self.len()).then_some(position);
            }
        }
        None
    }
}

/// Where a name may be in an index, in the order to look.
#[inline]
fn buckets(name: &str, size: usize) -> impl Iterator<Item = usize> + use<> {
    let first = (((hash(name.as_bytes()) >> 32) * size as u64) >> 32) as usize;
    (first..first + size).map(move |bucket| if bucket < size { bucket } else { bucket - size })
}

/// The text of one or more lists. It holds each name once, and none that another begins with: `V_MOV_B32_e32` is
/// found in `V_MOV_B32_e32_vi`, and most register tuples in a longer one.
pub(crate) struct SharedText<'a> {
    bytes: Vec<u8>,
    starts: FxHashMap<&'a str, u32>,
}

impl<'a> SharedText<'a> {
    pub fn of(names: impl Iterator<Item = &'a str>) -> Self {
        let mut names: Vec<_> = names.collect();
        names.sort_unstable();
        let (mut bytes, mut starts) = (Vec::new(), FxHashMap::default());
        for chain in names.chunk_by(|name, next| next.starts_with(name)) {
            starts.extend(chain.iter().map(|&name| (name, bytes.len() as u32)));
            bytes.extend_from_slice(chain[chain.len() - 1].as_bytes());
        }
        Self { bytes, starts }
    }

    pub fn section(&self) -> Section<'static> {
        Section { count: self.bytes.len(), bits: 8, bytes: [&self.bytes[..], &PADDING].concat().into() }
    }

    /// Where each of the names, which it must hold, starts.
    pub fn starts(&self, names: impl Iterator<Item = &'a str>) -> Section<'static> {
        Numbers::encode(&names.map(|name| self.starts[name]).collect::<Vec<_>>())
    }
}

impl<'a> Table<'a> for Names<'a> {
    type Owned = Vec<String>;

    fn read(directory: Directory<'a>, name: &str) -> Option<Self> {
        let [starts, lengths, index] = [STARTS, LENGTHS, INDEX].map(|part| Numbers::find(directory, name, part));
        let names = Self { text: directory.get(name, TEXT)?.2, starts: starts?, lengths: lengths?, index: index? };
        // The index takes room in the file for each name, so no count can be far beyond the file's size.
        (names.len() <= 8 * directory.get(name, INDEX)?.2.len()).then_some(names)
    }

    fn write(names: &Vec<String>, table: &str, sections: &mut Sections) {
        if names.is_empty() {
            return;
        }
        let names = names.iter().map(String::as_str);
        // The index is fuller than is usual. The names that MIR uses most come early, and so get their first bucket.
        let mut index = vec![0; names.len() * 3 / 2 + 64];
        for (entry, name) in (1..).zip(names.clone()) {
            if let Some(free) = buckets(name, index.len()).find(|&bucket| index[bucket] == 0) {
                index[free] = entry;
            }
        }
        let lengths: Vec<_> = names.clone().map(|name| name.len() as u32).collect();
        let text = SharedText::of(names.clone());
        let parts = [
            (INDEX, Numbers::encode(&index)),
            (LENGTHS, Numbers::encode(&lengths)),
            (STARTS, text.starts(names)),
            (TEXT, text.section()),
        ];
        sections.extend(parts.map(|(suffix, section)| (format!("{table}{suffix}"), section)));
    }
}
