//! Rewrites of MIR. Each reads the verifier's model and edits spans of the text, so that what it does not concern stays
//! as the author wrote it. This crate does no I/O.

#[cfg(test)]
mod fixture;
pub mod mentions;
pub mod places;
pub mod rename;
