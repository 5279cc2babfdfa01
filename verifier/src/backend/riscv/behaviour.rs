//! The address of an access.

use smallvec::smallvec;

use super::RiscV;
use crate::model::{Address, Behaviour, Instr};

const WITH_BASE_AND_OFFSET: [&str; 17] =
    ["LB", "LBU", "LH", "LHU", "LW", "LWU", "LD", "SB", "SH", "SW", "SD", "FLH", "FLW", "FLD", "FSH", "FSW", "FSD"];

impl Behaviour for RiscV {
    fn address(&self, access: Instr) -> Option<Address> {
        let offset = access.operand(2)?.immediate()?;
        WITH_BASE_AND_OFFSET.contains(&access.name()).then(|| Address { bases: smallvec![1], offset })
    }
}
