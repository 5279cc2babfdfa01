//! The operands that an opcode takes.

use std::ops::Range;

use isa::{Opcode, OpcodeFlags, SlotKind};
use model::Function;

use super::is_in_code;
use super::line::{self, Place};

pub struct Signature {
    /// `vdst = V_MOV_B32_e32 src0, implicit $exec`
    pub label: String,
    /// Each slot's place in the label, and what it takes.
    pub slots: Vec<(Range<usize>, String)>,
}

/// The signature of the instruction being typed, and the slot that the cursor is in.
pub fn signature_at(function: &Function, offset: u32) -> Option<(Signature, Option<usize>)> {
    let (Place::Start { opcode, slot } | Place::Operand { opcode, slot }) = line::place(function, offset)? else {
        return None;
    };
    let opcode = opcode?;
    if !is_in_code(function, offset) {
        return None;
    }
    Some((signature(function, opcode), slot.filter(|&slot| slot < opcode.slot_count())))
}

pub fn signature(function: &Function, opcode: Opcode) -> Signature {
    let mut signature = Signature { label: String::new(), slots: Vec::new() };
    let results = opcode.def_count();
    for index in 0..results {
        signature.push_slot(function, opcode, index);
        signature.label += if index + 1 == results { " = " } else { ", " };
    }
    signature.label += opcode.name();
    let mut separator = " ";
    for index in results..opcode.slot_count() {
        signature.label += std::mem::replace(&mut separator, ", ");
        signature.push_slot(function, opcode, index);
    }
    let variadic = opcode.is(OpcodeFlags::VARIADIC).then(|| "...".to_owned());
    for operand in variadic.into_iter().chain(implicit_operands(function, opcode)) {
        signature.label.extend([std::mem::replace(&mut separator, ", "), &operand]);
    }
    signature
}

impl Signature {
    fn push_slot(&mut self, function: &Function, opcode: Opcode, index: usize) {
        let start = self.label.len();
        self.label += &slot_name(opcode, index);
        self.slots.push((start..self.label.len(), requirement(function, opcode, index)));
    }
}

/// As llc writes them.
pub fn implicit_operands(function: &Function, opcode: Opcode) -> impl Iterator<Item = String> {
    let isa = function.isa;
    let defs = opcode.implicit_defs().map(|reg| format!("implicit-def ${}", isa.reg_name(reg)));
    defs.chain(opcode.implicit_uses().map(|reg| format!("implicit ${}", isa.reg_name(reg))))
}

/// Most targets have no names for their slots.
pub fn slot_name(opcode: Opcode, index: usize) -> String {
    opcode.slot(index).and_then(|slot| slot.name()).map_or_else(|| format!("op{index}"), str::to_owned)
}

/// What a slot takes: "a VReg_64 register (2 VGPRs), tied to vdst".
pub fn requirement(function: &Function, opcode: Opcode, index: usize) -> String {
    let Some(slot) = opcode.slot(index) else { return String::new() };
    let from_tables = || match (function.slot_class(slot), slot.kind()) {
        (Some(class), SlotKind::Target(_)) if index >= opcode.def_count() => {
            format!("{} or a constant", function.describe_class(class))
        }
        (Some(class), _) => function.describe_class(class),
        (None, SlotKind::Register) => "a register".to_owned(),
        (None, SlotKind::GenericType(number)) => format!("a generic register of type {number}"),
        (None, SlotKind::Immediate | SlotKind::GenericImmediate | SlotKind::Target(_)) => "an immediate".to_owned(),
        (None, SlotKind::Memory) => "a part of an address".to_owned(),
        (None, SlotKind::PcRel) => "a block or a symbol".to_owned(),
        (None, SlotKind::Unknown) => "any operand".to_owned(),
    };
    // A description that was written by hand says more than LLVM's tables can.
    let mut text = opcode.constraints().nth(index).map_or_else(from_tables, ToString::to_string);
    if let Some(other) = slot.tied_to() {
        text += &format!(", tied to {}", slot_name(opcode, other));
    }
    if slot.is_early_clobber() {
        text += ", early-clobber";
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ide::fixture::Fixture;

    /// The label, with the active slot in brackets.
    fn help(fixture: Fixture) -> Option<String> {
        let (Signature { mut label, slots }, active) = fixture.ask(signature_at)?;
        if let Some((range, _)) = active.map(|active| &slots[active]) {
            label.insert(range.end, ']');
            label.insert(range.start, '[');
        }
        Some(label)
    }

    #[test]
    fn the_active_slot_follows_the_commas() {
        for (line, expected) in [
            ("%0:sreg_32 = S_ADD_U32 ¦", "sdst = S_ADD_U32 [src0], src1, implicit-def $scc"),
            ("%0 = S_ADD_U32 target-flags(a, b) @x, ¦", "sdst = S_ADD_U32 src0, [src1], implicit-def $scc"),
            ("dead %¦0.sub0:sreg_64 = nuw S_ADD_U32 1, 2", "[sdst] = S_ADD_U32 src0, src1, implicit-def $scc"),
            ("%0 = S_ADD_U32 1, implicit-def ¦", "sdst = S_ADD_U32 src0, src1, implicit-def $scc"),
            ("%0:_(s32) = G_ADD %1(s32), ¦", "op0 = G_ADD op1, [op2]"),
        ] {
            assert_eq!(help(Fixture::new(line)).as_deref(), Some(expected), "{line}");
        }
        let x86 = Fixture::on("x86_64", "", "$eax = ADD32rr $eax, ¦");
        assert_eq!(help(x86).unwrap(), "op0 = ADD32rr op1, [op2], implicit-def $eflags");
    }

    #[test]
    fn a_handwritten_target_has_help_hover_and_completion() {
        let fixture = Fixture::hsail("$s0 = ADD_F32 0, 1, ¦");
        let (Signature { slots, .. }, active) = fixture.ask(signature_at).unwrap();
        assert_eq!(slots[active.unwrap()].1, "a gpr32 register or an immediate");
        let offered = fixture.ask(crate::ide::completion::complete).unwrap().items;
        assert_eq!(["$s0", "$d0"].map(|name| offered.iter().any(|item| item.label == name)), [true, false]);

        let hover = Fixture::hsail("$s0 = LDA_¦U32 3, $noreg, $s1, 0, 3").hover().unwrap();
        assert!(hover.markdown.contains("a symbol, a stack object or `$noreg`"), "{}", hover.markdown);
    }

    #[test]
    fn there_is_no_help_outside_the_operands() {
        for line in ["S_NOP 0 ; a, ¦", "S_NOP 0 :: (load ¦", "liveins: ¦", "S_NOPP ¦", "INLINEASM &\"a, ¦\""] {
            assert_eq!(help(Fixture::new(line)), None, "{line}");
        }
    }
}
