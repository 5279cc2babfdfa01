//! Small typed numbers. They equal LLVM's, and mean something only to the description that gave them out.

use std::num::NonZeroU16;

/// One bit for each part of a register that can be written on its own.
pub type LaneMask = u64;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
        pub struct $name(pub(crate) u16);

        impl $name {
            #[inline]
            pub const fn index(self) -> usize {
                self.0 as usize
            }

            /// The inverse of [`Self::index`], for side tables. Not for numbers from a user's file.
            #[inline]
            pub const fn from_index(index: usize) -> Self {
                Self(index as u16)
            }
        }
    )*};
}

ids! {
    /// A physical register.
    Reg;
    /// A register unit. Two registers overlap exactly when they share one.
    Unit;
    /// A register class.
    ClassId;
    /// A register bank.
    BankId;
}

impl Reg {
    /// `$noreg`.
    pub const NONE: Reg = Reg(0);
}

/// A sub-register index, counted from 1.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct SubRegIdx(NonZeroU16);

impl SubRegIdx {
    #[inline]
    pub const fn index(self) -> usize {
        self.0.get() as usize
    }

    /// The index that is described at `position` of a table, which has no row for 0.
    #[inline]
    pub(crate) const fn at(position: usize) -> Self {
        Self(NonZeroU16::MIN.saturating_add(position as u16))
    }

    #[inline]
    pub(crate) const fn position(self) -> usize {
        self.index() - 1
    }
}

/// The hash of an operand name or a fact name. No two names of a description share one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Key(pub(crate) u32);

impl Key {
    pub const fn new(name: &str) -> Key {
        // FNV-1a.
        let bytes = name.as_bytes();
        let (mut hash, mut i) = (0x811c_9dc5_u32, 0);
        while i < bytes.len() {
            hash = (hash ^ bytes[i] as u32).wrapping_mul(0x0100_0193);
            i += 1;
        }
        Key(hash)
    }
}
