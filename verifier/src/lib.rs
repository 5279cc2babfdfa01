//! Checks LLVM Machine IR. This crate does no I/O, and broken input is an ordinary case for it.
//!
//! Data flows one way: a function's syntax is resolved for one subtarget into a [`model::Function`], the
//! [`analysis`] module derives facts from that, and the rules turn both into [`Diagnostic`]s.

mod allow;
pub mod analysis;
mod backend;
mod choice;
mod diagnostic;
mod explain;
mod file;
pub mod fix;
pub mod graph;
mod lit;
mod machine;
mod memo;
mod merge;
pub mod model;
mod names;
mod options;
pub mod print;
mod release;
mod report;
mod resolve;
mod rules;
pub mod schema;
pub mod spelling;
mod text;

pub use choice::{Target, TargetSource};
pub use diagnostic::{Diagnostic, Edit, Fix, LlcReport, Related, Severity, Subject};
pub use file::{File, Refusal};
pub use options::{Options, RuleSet, TargetFlags, UnknownRule};
pub use rules::{Example, Rule};
pub use text::decode;
