//! Literals and small fields that lose bits when they are encoded.

use isa::{Key, Opcode, Slot};
use model::diagnostic::{Message, Report};
use model::{Instr, Operand, rule};

use super::field::Field;
use crate::backend::amdgpu::constants::{Number, SlotType};
use crate::backend::amdgpu::gpu::Gpu;
use crate::backend::amdgpu::names::*;

rule! {
    /// AMDGPU: an immediate is wider than its place in the instruction, so it loses bits.
    ///
    /// A literal has 32 bits, and a 16-bit operand uses 16 of them. A 64-bit integer is extended from 32 bits, and a
    /// double keeps only its upper half. gfx1250 has 64-bit literals, but not in the VOP3 encodings. The `_PSEUDO`
    /// moves take any value, as they are split later.
    ///
    /// Fields such as `omod`, `row_mask` and the operand of `S_SLEEP` have widths of their own.
    pub(super) static IMMEDIATE_RANGE: Warning "immediate-range"
    bad "$sgpr0_sgpr1 = S_MOV_B64 4886718345"
    good "$sgpr0_sgpr1 = S_MOV_B64_IMM_PSEUDO 4886718345"
}

/// The fields that are as wide on every GPU that has them.
const FIELDS: [(Key, Field); 20] = {
    use Field::*;
    [
        (SIMM16, Bits(16)),
        (IMM, Bits(32)),
        (OMOD, Unsigned(2)),
        (DST_UNUSED, Unsigned(2)),
        (DMASK, Bits(4)),
        (Key::new("row_mask"), Bits(4)),
        (Key::new("bank_mask"), Bits(4)),
        (Key::new("dpp8"), Bits(24)),
        (Key::new("format"), Unsigned(7)),
        (Key::new("tgt"), Unsigned(6)),
        (Key::new("en"), Bits(4)),
        (Key::new("attr"), Unsigned(6)),
        (Key::new("attrchan"), Unsigned(2)),
        (Key::new("waitexp"), Unsigned(3)),
        (Key::new("waitvdst"), Unsigned(4)),
        (Key::new("cbsz"), Unsigned(3)),
        (Key::new("abid"), Unsigned(4)),
        (Key::new("blgp"), Unsigned(3)),
        (Key::new("bitop3"), Bits(8)),
        (Key::new("byte_sel"), Unsigned(2)),
    ]
};

#[inline]
pub(super) fn check(gpu: &Gpu, instr: Instr, report: &mut Report) {
    for (index, operand) in instr.operands().iter().enumerate() {
        // No field that is checked has fewer than two bits.
        if let Some(value) = operand.immediate().filter(|value| !(0..4).contains(value))
            && let Some(slot) = instr.opcode().slot(index)
            && let Some(message) = loss(gpu, instr.opcode(), slot, operand, value)
        {
            report.warn(&IMMEDIATE_RANGE, instr, operand.span(), message);
        }
    }
}

/// What becomes of `value`, unless it is encoded whole.
fn loss(gpu: &Gpu, opcode: Opcode, slot: Slot, operand: &Operand, value: i64) -> Option<Message> {
    use Number::*;
    let (what, field) = match gpu.types.get(slot) {
        SlotType::Source(Int64 | Double) if gpu.types.is_inline(slot, operand) => return None,
        SlotType::Source(number @ (Int64 | Double)) => return wide_literal_loss(gpu, opcode, number, value),
        SlotType::Source(Int16 | Half | Brain) | SlotType::Literal(16) => {
            // Folding a 32-bit move into its user can leave a negative number in its unsigned form.
            if u32::try_from(value).is_ok_and(|word| i16::try_from(word as i32).is_ok()) {
                return None;
            }
            ("this operand", Field::Bits(16))
        }
        SlotType::Source(TwoWide)
        | SlotType::InlineSource(Int64 | Double)
        | SlotType::Literal(64)
        | SlotType::PseudoImmediate => return None,
        SlotType::Source(_) | SlotType::InlineSource(_) | SlotType::Literal(_) => ("this operand", Field::Bits(32)),
        SlotType::BarrierId | SlotType::Modifiers | SlotType::Other => {
            let key = slot.key()?;
            let &(_, field) = FIELDS.iter().find(|&&(name, field)| name == key && !field.holds(value))?;
            (slot.name()?, field)
        }
    };
    (!field.holds(value)).then(|| format!("{what} has {field}, so {value} is encoded as {}", field.wrap(value)).into())
}

fn wide_literal_loss(gpu: &Gpu, opcode: Opcode, number: Number, value: i64) -> Option<Message> {
    let fits = if number == Number::Double { value as u32 == 0 } else { Field::Bits(32).holds(value) };
    if fits || !Format::WITH_LITERAL.has(opcode) || opcode.name().contains("PSEUDO") {
        return None;
    }
    let mut message = match &gpu.chip.as_ref()?.name {
        name if !gpu.has("64-bit-literals") => Message::naming_cpu("a literal has 32 bits on ", name, ""),
        _ if Format::VOP3.has(opcode) => "a literal has 32 bits in the VOP3 encoding".into(),
        _ => return None,
    };
    let outcome = if number == Number::Double {
        let [whole, kept] = [value, value >> 32 << 32].map(|bits| f64::from_bits(bits as u64));
        format!(", which are the upper half of a double, so {whole:?} ({value:#x}) is encoded as {kept:?}")
    } else {
        format!(", so {value:#x} is encoded as {:#x}", value as u32)
    };
    message.push_str(&outcome);
    Some(message)
}
