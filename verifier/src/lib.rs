//! Checks LLVM Machine IR. This crate does no I/O, and broken input is an ordinary case for it.
//!
//! A [`File`] resolves each function's syntax for one subtarget into a [`model::Function`], and runs the rules on that.
//! The modules are stacked in layers, which `tests/layers.rs` lists, and each uses only those below it.

mod assembly;
mod backend;
mod file;
pub mod printer;
mod resolve;
mod rules;

pub use file::{
    Assembly, File, Names, Omissions, Options, PARALLEL_FROM_BYTES, Refusal, Target, TargetSource, declared_kinds,
    declared_rules, decode, fix,
};
pub use resolve::{Dumped, FUNCTION_PROPERTY, SYNTAX, UNDESCRIBED_NAME};
pub use rules::frame::FrameSummary;
