//! What concerns the real llc: its logs, the pass that is to blame in one, and its verdict on a file.

pub mod child;
pub mod log;
pub mod oracle;
mod program;
mod verdict;

pub use program::{Llc, Unusable};

pub static RULES: &[&model::diagnostic::Rule] = &[&verdict::LLC_ERROR, &log::LLC_CRASH, &log::DAMAGED_LOG];
