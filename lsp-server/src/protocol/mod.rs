//! The edge of the server.
//!
//! tower-lsp runs handlers side by side, cancels them only where they wait, and dies with any that panics. So the
//! [`handlers`] do nothing but queue a job, in the order of arrival, and one [`worker`] thread owns all state. It
//! checks the changed documents whenever its queue is empty, and stops between two functions if more has arrived.

mod capabilities;
mod comparison;
mod configuration;
mod convert;
mod document;
mod extensions;
mod handlers;
mod inbox;
mod llc;
mod outbox;
mod requests;
mod rule_pages;
mod session;
mod text;
mod transport;
mod worker;

pub use transport::{Exit, serve};
