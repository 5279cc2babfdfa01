//! Each operand against its slot: kind, inline constants, alignment and class.

use isa::{Slot, SlotKind};
use mir::body::OperandKind;
use model::{Instr, Operand, Value, release, rule};

use super::{Verdict, fault};
use crate::backend::amdgpu::constants::{Number, SlotType};
use crate::backend::amdgpu::gpu::Gpu;
use crate::backend::amdgpu::names::Format;
use crate::rules::classes::{OPERAND_REGISTER_CLASS, class_message};
use crate::rules::operands::{OPERAND_KIND, kind_message};

rule! {
    /// AMDGPU: a slot that cannot hold a literal has a constant that is not inline.
    ///
    /// The inline constants are -16 to 64, and the bits of ±0.5, ±1, ±2, ±4 and 1/(2π) in the slot's own format.
    pub(super) static INLINE_CONSTANT: Error "inline-constant"
    bad "$vgpr0 = V_MAD_MIX_F32 0, 100, 0, $vgpr1, 0, $vgpr2, 0, 0, 0, implicit $mode, implicit $exec"
    good "$vgpr0 = V_MAD_MIX_F32 0, 64, 0, $vgpr1, 0, $vgpr2, 0, 0, 0, implicit $mode, implicit $exec"
}

rule! {
    /// AMDGPU: a tuple of vector registers does not start at an even register, on a GPU that needs it to.
    ///
    /// This holds for gfx90a, gfx942, gfx950 and gfx1250. A virtual register needs one of the `_align2` classes.
    pub(super) static REGISTER_ALIGNMENT: Error "register-alignment" with "-mtriple=amdgcn -mcpu=gfx90a"
    bad "$vgpr0 = GLOBAL_LOAD_DWORD $vgpr1_vgpr2, 0, 0, implicit $exec"
    good "$vgpr0 = GLOBAL_LOAD_DWORD $vgpr2_vgpr3, 0, 0, implicit $exec"
}

const NOT_IMMEDIATE: &str = "Expected immediate, but got non-immediate";

pub(super) fn operands(gpu: &Gpu, instr: Instr) -> Verdict {
    for (index, (slot, operand)) in instr.opcode().slots().zip(instr.operands()).enumerate() {
        let ty = gpu.types.get(slot);
        let examines_register = is_examined(gpu, slot, ty);
        kind(gpu, instr, index, slot, examines_register)?;
        if examines_register
            && gpu.function.has(release::AMDGPU_CHECKS_CLASSES_ITSELF)
            && (operand.reg().is_some() || operand.vreg().is_some())
        {
            alignment(gpu, instr, operand)?;
            if let Some(reg) = operand.reg()
                && let Some(class) = gpu.declared_class(slot).filter(|&class| !gpu.isa.class_contains(class, reg))
            {
                let message = class_message(instr, index, class);
                let headline = "Operand has incorrect register class.";
                return fault(&OPERAND_REGISTER_CLASS, operand.span(), headline, message);
            }
        }
    }
    Ok(())
}

/// With operands missing, llc still goes through every slot, and finds no immediate past the end.
pub(super) fn incomplete(gpu: &Gpu, instr: Instr) -> Verdict {
    operands(gpu, instr)?;
    if instr.opcode().slots().skip(instr.operands().len()).any(|slot| slot.kind() == SlotKind::Immediate) {
        return fault(&OPERAND_KIND, instr.opcode_span(), NOT_IMMEDIATE, "an immediate is missing");
    }
    Ok(())
}

#[inline]
fn is_examined(gpu: &Gpu, slot: Slot, ty: SlotType) -> bool {
    use Number::*;
    (gpu.function.has(release::AMDGPU_CHECKS_EVERY_SLOT) && !matches!(slot.kind(), SlotKind::GenericType(_)))
        || slot.kind() == SlotKind::Register
        || matches!(ty, SlotType::Source(Int32 | Single | TwoSingles))
        || matches!(ty, SlotType::InlineSource(Int16 | Int32 | Int64 | Half | Single | Double))
}

#[inline]
fn kind(gpu: &Gpu, instr: Instr, index: usize, slot: Slot, is_examined: bool) -> Verdict {
    const ILLEGAL: &str = "Illegal immediate value for operand.";
    let operand = &instr.operands()[index];
    let wrong = |headline, wanted| fault(&OPERAND_KIND, operand.span(), headline, kind_message(instr, index, wanted));
    let not_inline = |headline| {
        let message = format!(
            "{} takes only inline constants, and `{}` is not one",
            instr.slot_name(index),
            instr.operand_text(index)
        );
        fault(&INLINE_CONSTANT, operand.span(), headline, message)
    };
    let checks_wide = || gpu.function.has(release::AMDGPU_CHECKS_WIDE_LITERALS);
    match (slot.kind(), gpu.types.get(slot), operand.kind()) {
        (_, _, OperandKind::Float { .. }) => wrong(
            "FPImm Machine Operands are not supported. ISel should bitcast all fp values to integers.",
            "an integer that holds the float's bits",
        ),
        (SlotKind::Register, _, kind) if operand.immediate().is_some() || matches!(kind, OperandKind::Global) => {
            wrong(ILLEGAL, "a register")
        }
        (_, SlotType::InlineSource(_), _)
            if is_examined && !operand.is_register() && !gpu.types.is_inline(slot, operand) =>
        {
            not_inline(ILLEGAL)
        }
        (_, SlotType::BarrierId, _) if !gpu.types.is_inline(slot, operand) => {
            not_inline("Expected inline constant for operand.")
        }
        (_, SlotType::Modifiers, _) if checks_wide() && operand.immediate().is_none() => {
            wrong("Expected inline constant for operand.", "an immediate")
        }
        (_, SlotType::Source(number), _) if checks_wide() && needs_wide_literal(gpu, instr, number, operand) => {
            let message = format!(
                "`{}` needs a literal of 64 bits, for which this encoding has no room",
                instr.operand_text(index)
            );
            fault(&INLINE_CONSTANT, operand.span(), "illegal 64-bit immediate value for operand.", message)
        }
        (SlotKind::Immediate, ..) | (_, SlotType::Literal(32 | 64) | SlotType::PseudoImmediate, _)
            if operand.immediate().is_none() && !operand.is_frame_index() =>
        {
            wrong(NOT_IMMEDIATE, "an immediate")
        }
        _ => Ok(()),
    }
}

/// A literal of 32 bits gives a double its upper half, and an integer its lower one.
#[inline]
fn needs_wide_literal(gpu: &Gpu, instr: Instr, number: Number, operand: &Operand) -> bool {
    let fits = |value: i64| match number {
        Number::Double => value as u32 == 0,
        Number::Int64 | Number::TwoInt32 | Number::TwoSingles => (i32::MIN.into()..=u32::MAX.into()).contains(&value),
        _ => true,
    };
    operand.immediate().is_some_and(|value| !fits(value) && !gpu.types.is_inline_number(number, value))
        && Format::VOP3.has(instr.opcode())
        && gpu.has("64-bit-literals")
}

/// Where llc leaves alignment to the check of classes, the finding keeps its own rule and message.
pub(in crate::backend::amdgpu) fn misalignment(
    gpu: &Gpu,
    instr: Instr,
    operand: &Operand,
) -> Option<(&'static model::diagnostic::Rule, String)> {
    let fault = alignment(gpu, instr, operand).err()?;
    if gpu.function.has(release::AMDGPU_CHECKS_CLASSES_ITSELF) {
        return None;
    }
    Some((fault.rule, fault.message))
}

#[inline]
fn alignment(gpu: &Gpu, instr: Instr, operand: &Operand) -> Verdict {
    if !gpu.needs_alignment {
        return Ok(());
    }
    let isa = gpu.isa;
    let Some(class) = gpu.function.class_of(operand) else { return Ok(()) };
    let part = match operand.subreg {
        Some(part) if gpu.kinds.includes_vectors(class) => isa.subreg_class(class, part).map(|of_part| (part, of_part)),
        _ => None,
    };
    let is_aligned = match part {
        Some((part, of_part)) => {
            isa.matching_super_class(class, of_part, part).is_some_and(|whole| isa.is_subclass(class, whole))
                && gpu.is_aligned(of_part)
        }
        None => gpu.is_aligned(class),
    };
    let is_split_later = || {
        instr.name() == "AV_MOV_B64_IMM_PSEUDO"
            || (gpu.function.has(release::AMDGPU_SPILLS_NEED_NO_ALIGNMENT)
                && (instr.name() == "V_MOV_B64_PSEUDO" || Format::SPILL.has(instr.opcode())))
    };
    if is_aligned || is_split_later() {
        return Ok(());
    }
    let written = &gpu.function.text[operand.span()];
    let problem = match operand.value {
        Value::Physical(_) => format!("`{written}` starts at an odd one"),
        _ if gpu.is_aligned(class) => format!("`{written}` starts at an odd lane"),
        _ => format!("`{written}` is a {}, not of an `_align2` class", isa.class_name(class)),
    };
    let message = format!("on this GPU a vector tuple must start at an even register, but {problem}");
    fault(&REGISTER_ALIGNMENT, operand.span(), "Subtarget requires even aligned vector registers", message)
}
