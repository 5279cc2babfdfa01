//! The address of an access.

use isa::SlotKind;

use super::X86;
use crate::model::{Address, Behaviour, Instr};

impl Behaviour for X86 {
    /// An address is a base, a scale, an index, a displacement and a segment.
    fn address(&self, access: Instr) -> Option<Address> {
        let slots = access.opcode().slots().enumerate().filter(|(_, slot)| slot.kind() == SlotKind::Memory);
        let [base, scale, index, displacement, segment] = *slots.map(|(at, _)| at).collect::<Vec<_>>() else {
            return None;
        };
        let offset = access.operand(displacement)?.immediate()?;
        Some(Address { bases: [base, scale, index, segment].into(), offset })
    }
}
