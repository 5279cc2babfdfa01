//! Sets of subtarget features.

#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub(crate) struct FeatureSet([u64; 12]);

impl FeatureSet {
    pub const CAPACITY: usize = 8 * size_of::<Self>();

    #[inline]
    pub fn contains(&self, feature: usize) -> bool {
        self.0.get(feature / 64).is_some_and(|word| word >> (feature % 64) & 1 != 0)
    }

    pub fn set(&mut self, feature: usize, on: bool) {
        if let Some(word) = self.0.get_mut(feature / 64) {
            *word = *word & !(1 << (feature % 64)) | u64::from(on) << (feature % 64);
        }
    }

    pub fn union(&self, other: &Self) -> Self {
        Self(std::array::from_fn(|i| self.0[i] | other.0[i]))
    }

    pub fn is_subset(&self, of: &Self) -> bool {
        self.union(of) == *of
    }
}

impl<T: Into<usize>> FromIterator<T> for FeatureSet {
    fn from_iter<I: IntoIterator<Item = T>>(features: I) -> Self {
        let mut set = Self::default();
        for feature in features {
            set.set(feature.into(), true);
        }
        set
    }
}
