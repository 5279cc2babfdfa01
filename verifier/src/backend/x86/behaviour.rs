//! The address of an access.

use isa::SlotKind;
use model::{Address, Behaviour, Instr};

use super::X86;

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
