//! Keeps what follows from a description alone, as most functions are too small to pay for working it out.

use std::sync::{OnceLock, PoisonError, RwLock};

use isa::Description;

/// One value for each description. Descriptions are few, and live as long as the program.
pub struct PerDescription<T: 'static>(RwLock<Vec<(&'static Description, &'static T)>>);

impl<T> PerDescription<T> {
    #[expect(clippy::new_without_default, reason = "it is made only for statics, which `Default` cannot fill")]
    pub const fn new() -> Self {
        PerDescription(RwLock::new(Vec::new()))
    }

    /// This takes a lock, so it is for once per [`Machine`](crate::Machine).
    pub fn get(&self, isa: &'static Description, derive: impl FnOnce() -> T) -> &'static T {
        let find =
            |known: &[(&Description, &'static T)]| known.iter().find(|known| known.0 == isa).map(|known| known.1);
        if let Some(found) = find(&self.0.read().unwrap_or_else(PoisonError::into_inner)) {
            return found;
        }
        let fresh = Box::leak(Box::new(derive()));
        self.0.write().unwrap_or_else(PoisonError::into_inner).push((isa, fresh));
        fresh
    }
}

/// One value for each opcode or register, of which a run uses very few. Pages are made as they are needed.
pub struct SparseTable<T>(Box<[OnceLock<Page<T>>]>);

type Page<T> = Box<[OnceLock<T>; PAGE_SIZE]>;
const PAGE_SIZE: usize = 64;

impl<T> SparseTable<T> {
    pub fn new(size: usize) -> Self {
        SparseTable((0..size.div_ceil(PAGE_SIZE)).map(|_| OnceLock::new()).collect())
    }

    #[inline]
    pub fn get(&self, index: usize, derive: impl FnOnce() -> T) -> &T {
        let page = self.0[index / PAGE_SIZE].get_or_init(|| Box::new([const { OnceLock::new() }; PAGE_SIZE]));
        page[index % PAGE_SIZE].get_or_init(derive)
    }
}
