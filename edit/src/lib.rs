//! Rewrites of MIR. Each reads the verifier's model and edits spans of the text, so that what it does not concern stays
//! as the author wrote it. This crate does no I/O.

mod body;
mod checks;
#[cfg(test)]
mod fixture;
mod header;
mod ir;
pub mod mentions;
mod numbering;
pub mod places;
pub mod reduce;
pub mod rename;
mod text;
pub mod tidy;
mod verdict;
