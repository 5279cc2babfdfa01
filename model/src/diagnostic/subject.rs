//! The parts of a function that a finding can be about.

/// Declares an index into a table, 32 bits wide.
#[macro_export]
macro_rules! dense_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl $name {
            #[inline]
            pub fn new(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

dense_id!(
    /// A block's position in the text, whatever number its label has.
    BlockId
);
dense_id!(InstrId);

/// What one of llc's reports is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Subject {
    Function,
    Block(BlockId),
    Instruction(InstrId),
    Operand(InstrId, usize),
}
