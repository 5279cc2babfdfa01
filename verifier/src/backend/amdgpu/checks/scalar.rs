//! The scalar ALU.

use isa::OpcodeFlags;
use model::{Instr, release, rule};

use super::{Verdict, fault, same_constant};
use crate::backend::amdgpu::gpu::Gpu;
use crate::backend::amdgpu::names::*;
use crate::rules::classes::OPERAND_REGISTER_CLASS;
use crate::rules::operands::OPERAND_KIND;

rule! {
    /// AMDGPU: a scalar instruction has two different literals, or a `simm16` that does not fit.
    pub(super) static SCALAR_IMMEDIATE: Error "scalar-immediate"
    bad "$sgpr0 = S_MUL_I32 1000, 2000"
    good "$sgpr0 = S_MUL_I32 1000, 20"
}

pub(super) fn one_literal(gpu: &Gpu, instr: Instr) -> Verdict {
    let literal = |name| {
        instr
            .opcode()
            .slot_named(name)
            .filter(|&index| super::vector::is_literal(gpu, instr, index))
            .and_then(|index| instr.operand(index))
    };
    match literal(SRC0).zip(literal(SRC1)) {
        Some((first, second)) if !same_constant(instr, first, second) => {
            let message = format!(
                "a scalar instruction has room for one literal, and `{}` takes it",
                &gpu.function.text[first.span()]
            );
            let headline = "SOP2/SOPC instruction requires too many immediate constants";
            fault(&SCALAR_IMMEDIATE, second.span(), headline, message)
        }
        _ => Ok(()),
    }
}

pub(super) fn short_immediate(_: &Gpu, instr: Instr) -> Verdict {
    let (Some(operand), name) = (instr.named(SIMM16), instr.name()) else { return Ok(()) };
    if instr.opcode().is(OpcodeFlags::BRANCH) {
        return match operand.block() {
            Some(_) => Ok(()),
            None => {
                let headline = "invalid branch target for SOPK instruction";
                let message = format!("{name} branches to a block");
                fault(&OPERAND_KIND, operand.span(), headline, message)
            }
        };
    }
    let is_unsigned = (name.starts_with("S_CMPK_") && name.ends_with("_U32"))
        || matches!(name, "S_GETREG_B32" | "S_GETREG_B32_const");
    let (low, high) = if is_unsigned { (0, 0xffff) } else { (-0x8000, 0x7fff) };
    if operand.is_register() || operand.immediate().is_some_and(|value| !(low..=high).contains(&value)) {
        let message = format!("simm16 of {name} must be from {low} to {high}");
        return fault(&SCALAR_IMMEDIATE, operand.span(), "invalid immediate for SOPK instruction", message);
    }
    Ok(())
}

pub(super) fn scratch_base(gpu: &Gpu, instr: Instr) -> Verdict {
    if gpu.generation < 12 || !gpu.function.has(release::AMDGPU_GFX1250_CHECKS) || !gpu.has("gfx1250-insts") {
        return Ok(());
    }
    let Some(source) =
        instr.operands().iter().find(|operand| operand.is_use() && gpu.is_named(operand, "src_flat_scratch_base_hi"))
    else {
        return Ok(());
    };
    let pairs = gpu.isa.class_named("sreg_64");
    let has_wide_result = instr.named(SDST).zip(pairs).is_some_and(|(result, pairs)| match result.reg() {
        Some(reg) => gpu.isa.class_contains(pairs, reg),
        None => gpu.function.class_of(result) == Some(pairs),
    });
    if has_wide_result || matches!(instr.name(), "S_BITCMP0_B64" | "S_BITCMP1_B64") {
        let message = "a 64-bit scalar instruction cannot read this register";
        return fault(&OPERAND_REGISTER_CLASS, source.span(), "Instruction cannot read flat_scratch_base_hi", message);
    }
    Ok(())
}
