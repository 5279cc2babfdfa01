//! The opcodes that an unknown one may have been meant to be. Those that take the line's operands come first, so
//! that a fix does not just give another error.

use isa::{ClassId, Opcode, OpcodeFlags, Reg, Slot, SlotKind};
use model::{Function, Operand, Value};

const MAX_OFFERED: usize = 4;

pub(super) fn meant_opcodes(function: &Function, written: &str, operands: &[Operand]) -> Vec<Opcode> {
    let (isa, machine) = (function.isa, &function.machine);
    let usable = |opcodes: Vec<Opcode>| -> Vec<Opcode> {
        opcodes.into_iter().filter(|&opcode| function.may_have(opcode) && !function.is_encoded_form(opcode)).collect()
    };
    let nearest = |kind, names: &mut dyn Iterator<Item = &'static str>| machine.nearest(kind, written, names);

    let longer = || usable(machine.opcodes_starting_with(written));
    let respelled = || {
        let name = nearest("opcode", &mut machine.opcodes.names());
        Vec::from_iter(name.and_then(|name| isa.opcode_named(&name)))
    };
    let respelled_and_longer = || {
        let stem = nearest("opcode with no suffix", &mut machine.opcodes.names().filter_map(without_suffix));
        stem.map(|stem| usable(machine.opcodes_starting_with(&stem))).unwrap_or_default()
    };
    let guesses: [&dyn Fn() -> Vec<Opcode>; 3] = [&longer, &respelled, &respelled_and_longer];
    let mut meant = guesses.iter().find_map(|guess| fitting(function, guess(), operands)).unwrap_or_else(|| {
        // The operands are wrong too, or are still to be typed.
        let mut suffixed = longer();
        suffixed.retain(|opcode| without_suffix(opcode.name()) == Some(written));
        if suffixed.is_empty() { respelled() } else { suffixed }
    });
    meant.truncate(MAX_OFFERED);
    meant
}

/// `V_MOV_B32` of `V_MOV_B32_e32`, and `MOV32` of `MOV32rr`.
fn without_suffix(name: &str) -> Option<&str> {
    Some(name[..name.bytes().position(|byte| byte.is_ascii_lowercase())?].trim_end_matches('_'))
}

/// Those that take the explicit operands, if any do; and of them only those that lack no implicit one, if any do.
fn fitting(function: &Function, mut opcodes: Vec<Opcode>, operands: &[Operand]) -> Option<Vec<Opcode>> {
    opcodes.retain(|&opcode| takes(function, opcode, operands));
    let is_listed = |reg| operands.iter().any(|operand| operand.is_implicit() && operand.reg() == Some(reg));
    let lacks_none = |opcode: &Opcode| opcode.implicit_defs().chain(opcode.implicit_uses()).all(is_listed);
    if opcodes.iter().any(lacks_none) {
        opcodes.retain(lacks_none);
    }
    (!opcodes.is_empty()).then_some(opcodes)
}

fn takes(function: &Function, opcode: Opcode, operands: &[Operand]) -> bool {
    let mut explicit = operands.iter().filter(|operand| !operand.is_implicit());
    let is_filled = |(index, slot): (usize, Slot)| {
        explicit.next().is_some_and(|operand| {
            (operand.is_def() == (index < opcode.def_count()) || slot.is_optional_def())
                && fills(function, slot, operand)
        })
    };
    opcode.slots().enumerate().all(is_filled) && (opcode.is(OpcodeFlags::VARIADIC) || explicit.next().is_none())
}

fn fills(function: &Function, slot: Slot, operand: &Operand) -> bool {
    match (operand.is_register(), function.slot_class(slot)) {
        (true, Some(wanted)) => may_be_in(function, operand, wanted),
        (true, None) => !matches!(slot.kind(), SlotKind::Immediate | SlotKind::PcRel | SlotKind::Target(_)),
        (false, _) => !matches!(slot.kind(), SlotKind::Register | SlotKind::GenericType(_)),
    }
}

fn may_be_in(function: &Function, register: &Operand, wanted: ClassId) -> bool {
    let isa = function.isa;
    match (register.value, function.class_of(register), register.subreg) {
        (Value::Physical(reg), ..) => reg == Reg::NONE || isa.class_contains(wanted, reg),
        (_, Some(class), None) => isa.is_subclass(class, wanted),
        (_, Some(class), Some(part)) => isa.matching_super_class(class, wanted, part).is_some(),
        (_, None, _) => true,
    }
}
