//! What concerns the real llc: its logs, the pass that is to blame in one, and its verdict on a file.

pub mod child;
pub mod log;
mod options;
pub mod oracle;
mod program;
pub mod symptom;
mod verdict;

pub use options::CommandLine;
pub use program::{Llc, Unusable};

pub static RULES: &[&model::diagnostic::Rule] = &[&verdict::LLC_ERROR, &log::LLC_CRASH, &log::DAMAGED_LOG];
