//! The address of an access.

use model::{Address, Behaviour, Instr};
use smallvec::smallvec;

use super::RiscV;

const WITH_BASE_AND_OFFSET: [&str; 17] =
    ["LB", "LBU", "LH", "LHU", "LW", "LWU", "LD", "SB", "SH", "SW", "SD", "FLH", "FLW", "FLD", "FSH", "FSW", "FSD"];

impl Behaviour for RiscV {
    fn address(&self, access: Instr) -> Option<Address> {
        let offset = access.operand(2)?.immediate()?;
        WITH_BASE_AND_OFFSET.contains(&access.name()).then(|| Address { bases: smallvec![1], offset })
    }
}
