//! Sub-dword addressing.

use model::{Instr, release, rule};

use super::{Verdict, fault, nonzero};
use crate::backend::amdgpu::gpu::{Gpu, Kind};
use crate::backend::amdgpu::names::*;

rule! {
    /// AMDGPU: an SDWA instruction has an operand, selector or modifier that its GPU does not allow.
    ///
    /// SDWA exists on gfx8 to gfx10. On gfx8 its operands must be VGPRs, and later they must be registers.
    pub(super) static SDWA: Error "sdwa"
    bad "$vgpr0 = V_MOV_B32_sdwa 0, $vgpr1, 0, 7, 0, 6, implicit $exec"
    good "$vgpr0 = V_MOV_B32_sdwa 0, $vgpr1, 0, 6, 0, 6, implicit $exec"
}

const PRESERVE_UNUSED_BITS: i64 = 2;

pub(super) fn check(gpu: &Gpu, instr: Instr) -> Verdict {
    if !gpu.has("sdwa") {
        return fault(&SDWA, instr.opcode_span(), "SDWA is not supported on this target", "this GPU has no SDWA");
    }
    let checks_selectors = gpu.function.has(release::AMDGPU_CHECKS_SELECTORS);
    for selector in [SRC0_SEL, SRC1_SEL, DST_SEL].into_iter().filter_map(|name| instr.named(name)) {
        if checks_selectors && selector.immediate().is_some_and(|value| !(0..=6).contains(&value)) {
            let message = "a selector is 0 to 3 for a byte, 4 or 5 for a word, or 6 for the dword";
            return fault(&SDWA, selector.span(), "Invalid SDWA selection", message);
        }
    }
    for operand in [VDST, SRC0, SRC1, SRC2].into_iter().filter_map(|name| instr.named(name)) {
        let may_be_vgpr = operand.is_register()
            && gpu.function.class_of(operand).is_none_or(|class| gpu.kinds.includes(class, Kind::Vgpr));
        if !gpu.has("sdwa-scalar") && !may_be_vgpr {
            let headline = "Only VGPRs allowed as operands in SDWA instructions on VI";
            return fault(&SDWA, operand.span(), headline, "on this GPU, SDWA takes only VGPRs");
        }
        if !operand.is_register() {
            let headline = "Only reg allowed as operands in SDWA instructions on GFX9+";
            return fault(&SDWA, operand.span(), headline, "SDWA takes only registers");
        }
    }
    if let Some(omod) = instr.named(OMOD).filter(|omod| omod.immediate() != Some(0) && !gpu.has("sdwa-omod")) {
        let headline = "OMod not allowed in SDWA instructions on VI";
        let message = "on this GPU, SDWA has no output modifier";
        return fault(&SDWA, omod.span(), headline, message);
    }
    let converts_fp8 = matches!(
        instr.name(),
        "V_CVT_F32_FP8_sdwa" | "V_CVT_F32_BF8_sdwa" | "V_CVT_PK_F32_FP8_sdwa" | "V_CVT_PK_F32_BF8_sdwa"
    );
    let neg_abs_sext = if checks_selectors { 0b1_0011 } else { 0b11 };
    if let Some(modifiers) =
        nonzero(instr, SRC0_MODIFIERS).filter(|m| converts_fp8 && m.immediate().unwrap_or(0) & neg_abs_sext != 0)
    {
        let message = "an 8-bit float source cannot have `neg`, `abs` or `sext`";
        return fault(&SDWA, modifiers.span(), "sext, abs and neg are not allowed on this instruction", message);
    }
    let is_compare = instr.name().starts_with("V_CMP") && instr.name().ends_with("_sdwa");
    if let Some(clamp) =
        instr.named(CLAMP).filter(|clamp| is_compare && clamp.immediate() != Some(0) && !gpu.has("sdwa-out-mods-vopc"))
    {
        let headline = "Clamp not allowed in VOPC SDWA instructions on VI";
        let message = "on this GPU, an SDWA compare cannot clamp";
        return fault(&SDWA, clamp.span(), headline, message);
    }
    preserved_result(instr)
}

fn preserved_result(instr: Instr) -> Verdict {
    let Some(result) = instr.named(VDST) else {
        return Ok(());
    };
    if instr.named_immediate(DST_UNUSED) != Some(PRESERVE_UNUSED_BITS) {
        return Ok(());
    }
    let advice = "`dst_unused` is 2, which keeps the result's other bits, so it needs `implicit REGISTER(tied-def 0)`";
    match result.tied_to().and_then(|index| instr.operand(index)) {
        None => fault(&SDWA, result.span(), "Dst register should have tied register", advice),
        Some(old) if !old.is_implicit() || !old.is_use() => {
            fault(&SDWA, old.span(), "Dst register should be tied to implicit use of preserved register", advice)
        }
        Some(old) if old.reg().is_some() && old.value != result.value => {
            let message = "the register whose bits are kept must be the result";
            fault(&SDWA, old.span(), "Dst register should use same physical register as preserved", message)
        }
        Some(_) => Ok(()),
    }
}
