//! Facts that are worked out afresh from a function, whatever its text claims.

mod cfg;
mod cycles;
pub(crate) mod dataflow;
mod dominators;
pub(crate) mod lane_flow;
mod lane_maps;
pub(crate) mod liveness;
pub(crate) mod reaching;

pub use cfg::Cfg;
pub(crate) use cycles::Cycles;
pub use liveness::Liveness;
