//! Tables of records, the spans that point into them, and how they are filled.

use std::marker::PhantomData;

use rustc_hash::FxHashMap;
use zerocopy::little_endian::U16;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use super::Table;
use super::container::{Directory, PADDING, Section, Sections};

/// A run of a table of `T`: two numbers of 24 bits.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C, packed)]
pub(crate) struct Span<T> {
    fields: [u8; 6],
    table: PhantomData<T>,
}

/// The most records that spans can reach.
pub(crate) const MAX_RECORDS: usize = (1 << 24) - 1;

impl<T> Span<T> {
    fn new(start: usize, len: usize) -> Self {
        let ([a, b, c, ..], [d, e, f, ..]) = (start.to_le_bytes(), len.to_le_bytes());
        Self { fields: [a, b, c, d, e, f], table: PhantomData }
    }

    #[inline]
    fn start(&self) -> usize {
        let [a, b, c, d, ..] = self.fields;
        u32::from_le_bytes([a, b, c, d]) as usize & MAX_RECORDS
    }

    #[inline]
    pub fn len(&self) -> usize {
        let [.., c, d, e, f] = self.fields;
        u32::from_le_bytes([c, d, e, f]) as usize >> 8
    }

    #[inline]
    pub fn get(self, table: &[T]) -> Option<&[T]> {
        table.get(self.start()..self.start() + self.len())
    }

    /// For spans that are known to be good.
    #[inline]
    pub fn of(self, table: &[T]) -> &[T] {
        self.get(table).unwrap_or_default()
    }
}

/// A run of [`super::Tables::bytes`] that is UTF-8.
pub(crate) type Text = Span<u8>;

/// A set of small numbers in [`super::Tables::bytes`], with the empty bytes at both ends left out.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
pub(crate) struct BitSet {
    bytes: Span<u8>,
    skipped_bytes: U16,
}

impl BitSet {
    /// The members from `8 * position` on.
    #[inline]
    fn byte(self, bytes: &[u8], position: usize) -> u8 {
        self.bytes.of(bytes).get(position.wrapping_sub(self.skipped_bytes.get().into())).map_or(0, |&byte| byte)
    }

    #[inline]
    pub fn contains(self, bytes: &[u8], member: usize) -> bool {
        self.byte(bytes, member / 8) >> (member % 8) & 1 != 0
    }

    /// A bound that every member is below.
    pub fn end(self) -> usize {
        8 * (self.bytes.len() + usize::from(self.skipped_bytes.get()))
    }

    /// The members that are also in `other`, in ascending order.
    #[inline]
    pub fn intersection(self, other: BitSet, bytes: &[u8]) -> impl Iterator<Item = usize> {
        let positions = usize::from(self.skipped_bytes.get())..;
        positions.zip(self.bytes.of(bytes)).flat_map(move |(position, &byte)| {
            let mut common = byte & other.byte(bytes, position);
            std::iter::from_fn(move || {
                let bit = (common != 0).then(|| common.trailing_zeros() as usize)?;
                common &= common - 1;
                Some(8 * position + bit)
            })
        })
    }

    pub fn members(self, bytes: &[u8]) -> impl Iterator<Item = usize> {
        self.intersection(self, bytes)
    }
}

/// A table of records that is being filled.
pub(crate) struct Pool<T> {
    items: Vec<T>,
    starts: FxHashMap<Vec<u8>, usize>,
}

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self { items: Vec::new(), starts: FxHashMap::default() }
    }
}

impl<T: IntoBytes + Immutable> Pool<T> {
    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// For a table in which a record's position has a meaning.
    pub fn push(&mut self, record: T) {
        self.items.push(record);
    }

    /// Stores each distinct list once.
    pub fn add(&mut self, list: impl IntoIterator<Item = T>) -> Span<T> {
        let end = self.items.len();
        self.items.extend(list);
        let added = &self.items[end..];
        let len = added.len();
        if let Some(&start) = self.starts.get(added.as_bytes()) {
            self.items.truncate(end);
            return Span::new(start, len);
        }
        self.starts.insert(added.as_bytes().to_vec(), end);
        Span::new(end, len)
    }

    /// Stores each distinct record once, and gives its position. The caller must see to it that all positions fit.
    pub fn intern(&mut self, record: T) -> U16 {
        U16::new(self.add([record]).start() as u16)
    }
}

impl Pool<u8> {
    pub fn text(&mut self, text: &str) -> Text {
        self.add(text.bytes())
    }

    pub fn set(&mut self, members: impl IntoIterator<Item = u16>) -> BitSet {
        let mut bytes = Vec::new();
        for member in members.into_iter().map(usize::from) {
            bytes.resize(bytes.len().max(member / 8 + 1), 0);
            bytes[member / 8] |= 1 << (member % 8);
        }
        let skipped = bytes.iter().take_while(|&&byte| byte == 0).count();
        BitSet { bytes: self.add(bytes.drain(skipped..)), skipped_bytes: (skipped as u16).into() }
    }
}

impl Pool<U16> {
    pub fn ids<'a>(&mut self, ids: impl IntoIterator<Item = &'a u16>) -> Span<U16> {
        self.add(ids.into_iter().map(|&id| id.into()))
    }
}

impl<'a, T: FromBytes + IntoBytes + Immutable> Table<'a> for &'a [T] {
    type Owned = Pool<T>;

    fn read(directory: Directory<'a>, name: &str) -> Option<Self> {
        let (count, bits, bytes) = directory.get(name, "")?;
        let (records, _) = <[T]>::ref_from_prefix_with_elems(bytes, count).ok()?;
        (count == 0 || bits == 8 * size_of::<T>()).then_some(records)
    }

    fn write(pool: &Pool<T>, name: &str, sections: &mut Sections) {
        let bytes = [pool.items.as_bytes(), &PADDING].concat().into();
        sections.push((name.into(), Section { count: pool.len(), bits: 8 * size_of::<T>(), bytes }));
    }
}
