//! Checks LLVM Machine IR. This crate does no I/O, and broken input is an ordinary case for it.
//!
//! Data flows one way: a function's syntax is resolved for one subtarget into a [`model::Function`], the
//! [`analysis`] module derives facts from that, and the rules turn both into [`Diagnostic`]s. The modules are stacked
//! in floors, which `tests/floors.rs` lists, and each uses only those below it.

mod backend;
mod compare;
mod file;
mod printer;
mod resolve;
mod rules;

pub use file::{
    File, LlcOptions, Omissions, Options, Refusal, Target, TargetFlags, TargetSource, comparison, declared_rules,
    decode, fix, graph, log, oracle, pressure, print,
};
