//! Sets of subtarget features.

use zerocopy::little_endian::U64;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

#[derive(Clone, Copy, Default, PartialEq, Eq, Debug, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
pub(crate) struct FeatureSet([U64; 12]);

impl FeatureSet {
    pub const CAPACITY: usize = 8 * size_of::<Self>();

    #[inline]
    pub fn contains(&self, feature: usize) -> bool {
        self.0.get(feature / 64).is_some_and(|word| word.get() >> (feature % 64) & 1 != 0)
    }

    pub fn set(&mut self, feature: usize, on: bool) {
        if let Some(word) = self.0.get_mut(feature / 64) {
            word.set(word.get() & !(1 << (feature % 64)) | u64::from(on) << (feature % 64));
        }
    }

    pub fn union(&self, other: &Self) -> Self {
        Self(std::array::from_fn(|i| self.0[i] | other.0[i]))
    }

    pub fn is_subset(&self, of: &Self) -> bool {
        self.union(of) == *of
    }
}

impl From<&[u16]> for FeatureSet {
    fn from(features: &[u16]) -> Self {
        let mut set = Self::default();
        features.iter().for_each(|&feature| set.set(feature.into(), true));
        set
    }
}
