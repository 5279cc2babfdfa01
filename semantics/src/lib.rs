//! What machine instructions compute.
//!
//! A [`Lifter`](lift) turns a function into a [`Program`]: a CFG of reads and writes of variables, bit-vector
//! [`Operator`]s, accesses to memory and calls. The [`targets`] have a row for each family of opcodes. An opcode with
//! no row is an uninterpreted function of everything about it. The [`interpreter`] runs a program, and the proof of a
//! comparison reads the same one, so the two cannot disagree about a meaning.

pub mod claims;
mod float;
pub mod interpreter;
mod lift;
mod operator;
pub mod program;
mod storage;
mod targets;

use std::hash::{DefaultHasher, Hash, Hasher};

pub use self::float::FloatOperator;
pub use self::lift::{Interface, lift, lift_literally};
pub use self::operator::{MAX_BITS, MAX_OPERANDS, Operator, mask, sign_extend};
pub use self::program::Program;
pub use self::storage::Storage;
pub use self::targets::{
    execution_mask, family, float_control, is_kernel, is_per_lane, keeps_stack_pointer, outlives_calls, return_address,
    stack_pointer,
};

/// A name for something, which is the same in every function that has the thing.
pub type Key = u64;

/// Proofs take equal keys for equal things, so this needs a hash that mixes well.
pub fn key(name: impl Hash) -> Key {
    let mut hasher = DefaultHasher::new();
    name.hash(&mut hasher);
    hasher.finish()
}
