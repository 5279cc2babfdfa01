//! What is wrong with a run of llc, in a form that stays the same while its input is reduced.

mod crash;
mod miscompile;

pub use self::crash::Crash;
pub use self::miscompile::Miscompile;
