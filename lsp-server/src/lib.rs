//! The language server.
//!
//! `ide` holds the editor features, as plain functions over the verifier's model, in byte offsets. It does no I/O and
//! knows neither LSP nor any target. `protocol` is the edge: documents, positions, JSON and tower-lsp.

mod ide;
mod protocol;

pub use protocol::{Exit, serve};
