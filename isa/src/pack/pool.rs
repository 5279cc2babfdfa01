//! The shared tables that spans point into, and the hash tables over names.

use rustc_hash::FxHashMap;
use zerocopy::little_endian::{U16, U32};
use zerocopy::{Immutable, IntoBytes};

use crate::features::FeatureSet;
use crate::format::*;

/// A table that stores each distinct list once.
pub(super) struct Pool<T> {
    pub items: Vec<T>,
    starts: FxHashMap<Vec<u8>, usize>,
}

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self { items: Vec::new(), starts: FxHashMap::default() }
    }
}

impl<T: IntoBytes + Immutable> Pool<T> {
    pub fn add(&mut self, list: impl IntoIterator<Item = T>) -> Span<T> {
        let end = self.items.len();
        self.items.extend(list);
        let len = self.items.len() - end;
        let start = *self.starts.entry(self.items[end..].as_bytes().to_vec()).or_insert(end);
        if start != end {
            self.items.truncate(end);
        }
        Span::new(start, len)
    }
}

#[derive(Default)]
pub(super) struct Pools {
    pub bytes: Pool<u8>,
    pub halves: Pool<U16>,
    pub words: Pool<U32>,
    pub pointers: Pool<PointerRecord>,
    pub feature_sets: Pool<FeatureSet>,
    pub types: Pool<TypeRecord>,
    pub projections: Pool<ProjectionRecord>,
    pub units: Pool<UnitRecord>,
    pub parts: Pool<PartRecord>,
    pub slots: Pool<SlotRecord>,
    pub facts: Pool<FactRecord>,
}

impl Pools {
    pub fn text(&mut self, text: &str) -> Text {
        self.bytes.add(text.bytes())
    }

    pub fn ids(&mut self, ids: &[u16]) -> Span<U16> {
        self.halves.add(ids.iter().map(|&id| id.into()))
    }

    pub fn set(&mut self, members: impl Iterator<Item = u16>) -> BitSet {
        let mut bytes = Vec::new();
        for member in members.map(usize::from) {
            bytes.resize(bytes.len().max(member / 8 + 1), 0);
            bytes[member / 8] |= 1 << (member % 8);
        }
        let skipped = bytes.iter().take_while(|&&byte| byte == 0).count();
        BitSet { bytes: self.bytes.add(bytes.drain(skipped..)), skipped_bytes: (skipped as u16).into() }
    }
}

/// A hash table for [`Tables::find`]. Of records with the same name the first is found, as in llc.
pub(super) fn index(records: &[impl Named], bytes: &[u8]) -> Vec<U32> {
    let mut index = vec![U32::ZERO; (records.len() * 2).next_power_of_two()];
    for (entry, record) in (1..).zip(records) {
        if let Some(free) = buckets(record.name().of(bytes), index.len()).find(|&bucket| index[bucket] == 0) {
            index[free].set(entry);
        }
    }
    index
}
