//! Holds the tables of opcodes to real machines and to llc. See `docs/semantics.md`.
//!
//! The ignored tests compare the interpreter with real runs, and record digests of those. The others compare the
//! interpreter with the digests, and so need no LLVM.

mod coverage;
mod cpus;
mod executed;
mod forms;
mod functions;
mod interpret;
mod recording;
mod selected;
mod state;
mod table;
mod tools;

/// The release whose llc is the judge.
const RELEASE: u32 = 22;

/// Fails with the first of the faults, if there are any.
fn assert_none(faults: &[String], advice: &str) {
    let shown = &faults[..faults.len().min(120)];
    assert!(faults.is_empty(), "{}\n{} in all. {advice}", shown.join("\n"), faults.len());
}
