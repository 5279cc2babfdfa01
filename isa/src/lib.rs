//! Target descriptions: the opcodes, registers, classes and CPUs of one LLVM target in one release.
//!
//! The extractor prints [`facts::Facts`], which are packed into one flat file, which a [`Description`] reads in
//! place. A [`Catalog`] finds the description for a [`Triple`], and a [`Subtarget`] narrows it to a CPU.
//! [`Description::from_toml`] makes the facts of a target that is described by hand.

mod built;
#[doc(hidden)]
pub mod bundle;
mod bundled;
mod catalog;
mod check;
mod constraint;
mod description;
pub mod facts;
mod features;
mod format;
mod format1;
mod handwritten;
mod ids;
pub mod import;
mod intrinsic;
mod load;
mod opcode;
mod pack;
#[doc(hidden)]
pub mod recorded;
mod registers;
pub mod spelling;
mod store;
mod subtarget;
mod supplement;
mod triple;

pub use built::{Build, BuiltNames};
pub use bundled::{NEWEST_BUNDLED, OLDEST_BUNDLED};
pub use catalog::Catalog;
pub use constraint::{Case, Choice, Condition, Constraint};
pub use description::{Description, NameKind, Origin};
pub use format::FORMAT_VERSION;
pub use handwritten::Mistake;
pub use ids::{BankId, ClassId, Key, LaneMask, Reg, SubRegIdx, Unit};
pub use intrinsic::Intrinsic;
pub use load::LoadError;
pub use opcode::{Opcode, OpcodeFlags, Slot, SlotKind};
pub use pack::PackError;
pub use registers::RegMask;
pub use subtarget::Subtarget;
pub use triple::{Os, Triple};
