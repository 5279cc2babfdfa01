//! Facts that are worked out afresh from a function, whatever its text claims.

mod cfg;
mod cycles;

pub use cfg::Cfg;
pub(crate) use cycles::Cycles;
