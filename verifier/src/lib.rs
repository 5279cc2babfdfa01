//! Checks LLVM Machine IR. This crate does no I/O, and broken input is an ordinary case for it.
//!
//! Data flows one way: a function's syntax is resolved for one subtarget into a [`model::Function`], the
//! [`analysis`] module derives facts from that, and the rules turn both into [`Diagnostic`]s. The modules are stacked
//! in floors, which `tests/floors.rs` lists, and each uses only those below it.

pub mod analysis;
mod backend;
mod compare;
mod diagnostic;
mod file;
pub mod model;
mod printer;
mod release;
mod resolve;
mod rules;
pub mod schema;
pub mod spelling;

pub use diagnostic::{Diagnostic, Edit, Example, Fix, LlcReport, Related, Rule, RuleSet, Severity, Subject};
pub use file::{
    File, LlcOptions, Omissions, Options, Refusal, Target, TargetFlags, TargetSource, UnknownRule, decode, fix, graph,
    log, oracle, print,
};
pub use file::{comparison, pressure};
pub use release::Release;
