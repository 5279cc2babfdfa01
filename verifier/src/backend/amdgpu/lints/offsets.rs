//! The constant offsets of memory instructions.

use isa::Opcode;
use model::diagnostic::{Message, Report};
use model::{Instr, rule};

use super::field::Field;
use crate::backend::amdgpu::gpu::{Chip, Gpu};
use crate::backend::amdgpu::names::*;

rule! {
    /// AMDGPU: the offset of a memory instruction does not fit its field, so another address is accessed.
    ///
    /// llc drops the bits that do not fit, with no message. The widths, of which those marked ± are signed:
    ///
    /// | | gfx6, gfx7 | gfx8 | gfx9 | gfx10 | gfx11 | gfx12 |
    /// |---|---|---|---|---|---|---|
    /// | global, scratch | | | ±13 | ±12 | ±13 | ±24 |
    /// | flat | | | 12 | 11 | 12 | ±24 |
    /// | buffer | 12 | 12 | 12 | 12 | 12 | 23 |
    /// | scalar | 8 | 20 | ±21 | ±21 | ±21 | ±24 |
    /// | scalar buffer | 8 | 20 | 20 | 20 | 20 | 23 |
    ///
    /// The `_ci` scalar loads of gfx7 have 32 bits. An LDS instruction has 16, or 8 for each of two offsets. llc itself
    /// writes LDS offsets from 32768 up as negative numbers, so those are accepted.
    pub(super) static OFFSET_RANGE: Warning "offset-range"
    bad "$vgpr0 = DS_READ_B32_gfx9 $vgpr1, 65540, 0, implicit $exec"
    good "$vgpr0 = DS_READ_B32_gfx9 $vgpr1, 65532, 0, implicit $exec"
}

pub(super) fn check(gpu: &Gpu, instr: Instr, report: &mut Report) {
    let (chip, opcode) = (gpu.chip.as_ref(), instr.opcode());
    for (slot, operand) in opcode.slots().zip(instr.operands()) {
        // Every offset field holds a byte.
        let Some(offset) = operand.immediate().filter(|offset| !(0..=255).contains(offset)) else { continue };
        let (family, field) = match (slot.key(), chip) {
            (Some(OFFSET0 | OFFSET1), _) => ("each offset of a paired LDS access", Field::Unsigned(8)),
            (Some(OFFSET), _) if Format::DS.has(opcode) => ("an LDS offset", Field::Bits(16)),
            (Some(OFFSET), Some(chip)) => offset_field(gpu, chip, opcode),
            _ => continue,
        };
        if field.holds(offset) {
            continue;
        }

        let outcome = match field.wrap(offset) {
            // The encodings of these have room for a sign, which the hardware does not honour.
            _ if has_unused_sign(chip, opcode, field) => "is out of range".to_owned(),
            wrapped => format!("is encoded as {wrapped}"),
        };
        let message = match chip {
            Some(chip) if !Format::DS.has(opcode) => Message::naming_cpu(
                &format!("{family} has {field} on "),
                &chip.name,
                &format!(", so {offset} {outcome}"),
            ),
            _ => format!("{family} has {field}, so {offset} {outcome}").into(),
        };
        report.warn(&OFFSET_RANGE, instr, operand.span(), message);
    }
}

fn offset_field(gpu: &Gpu, chip: &Chip, opcode: Opcode) -> (&'static str, Field) {
    use Field::*;
    let generation = chip.generation;
    if Format::FLAT.has(opcode) {
        let bits = match generation {
            12.. => 24,
            10 => 12,
            _ => 13,
        };
        return match () {
            _ if Format::GLOBAL.has(opcode) => ("a global offset", Signed(bits)),
            _ if Format::SCRATCH.has(opcode) => ("a scratch offset", Signed(bits)),
            _ => ("a flat offset", if generation >= 12 { Signed(bits) } else { Unsigned(bits - 1) }),
        };
    }
    if Format::BUFFER.has(opcode) {
        return ("a buffer offset", Unsigned(if generation >= 12 { 23 } else { 12 }));
    }
    let base = opcode.slot_named(SBASE).and_then(|index| gpu.declared_class(opcode.slot(index)?));
    let has_descriptor = base.is_some_and(|class| gpu.function.subtarget.class_bits(class) == 128);
    let field = match (generation, has_descriptor) {
        (..8, _) if opcode.name().ends_with("_ci") => Bits(32),
        (..8, _) => Unsigned(8),
        (8, _) | (9..12, true) => Unsigned(20),
        (9..12, false) => Signed(21),
        (12.., true) => Unsigned(23),
        (12.., false) => Signed(24),
    };
    (if has_descriptor { "a scalar buffer offset" } else { "a scalar offset" }, field)
}

fn has_unused_sign(chip: Option<&Chip>, opcode: Opcode, field: Field) -> bool {
    let signed_since = if Format::BUFFER.has(opcode) { 12 } else { 9 };
    matches!(field, Field::Unsigned(_))
        && !Format::DS.has(opcode)
        && chip.is_some_and(|chip| chip.generation >= signed_since)
}
