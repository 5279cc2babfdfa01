//! Facts that are worked out afresh from a function, whatever its text claims.

mod cfg;
mod cycles;
pub mod dataflow;
mod dominators;
pub mod graph;
pub mod lane_flow;
mod lane_maps;
pub mod liveness;
pub mod pressure;
pub mod reaching;

pub use cfg::Cfg;
pub use cycles::Cycles;
pub use liveness::Liveness;
