//! Data-parallel primitives: which lane each lane reads.

use std::ops::RangeInclusive;

use model::{Instr, release, rule};

use super::{Verdict, fault};
use crate::backend::amdgpu::gpu::{Gpu, Kind};
use crate::backend::amdgpu::names::*;
use crate::rules::classes::OPERAND_REGISTER_CLASS;
use crate::rules::operands::OPERAND_KIND;

rule! {
    /// AMDGPU: `dpp_ctrl` is not a lane pattern that the GPU has.
    ///
    /// Wave shifts and broadcasts end with gfx9; `row_share` and `row_xmask` start with gfx10. A 64-bit operation can
    /// use only `row_newbcast`.
    pub(super) static DPP_CONTROL: Error "dpp-control" with "-mtriple=amdgcn -mcpu=gfx1030"
    bad "$vgpr0 = V_MOV_B32_dpp $vgpr0, $vgpr1, 322, 15, 15, 0, implicit $exec"
    good "$vgpr0 = V_MOV_B32_dpp $vgpr0, $vgpr1, 321, 15, 15, 0, implicit $exec"
}

const ROW_BROADCASTS: RangeInclusive<u32> = 0x150..=0x15f;

pub(super) fn check(gpu: &Gpu, instr: Instr) -> Verdict {
    let (Some(operand), Some(control)) = (instr.named(DPP_CTRL), instr.named_immediate(DPP_CTRL)) else {
        return Ok(());
    };
    let (control, is_rdna) = (control as u32, gpu.generation >= 10);
    let lacks = |feature| if gpu.isa.knows_feature(feature) { !gpu.has(feature) } else { is_rdna };
    let (headline, problem) = match control {
        0x100
        | 0x110
        | 0x120
        | 0x131..=0x133
        | 0x135..=0x137
        | 0x139..=0x13b
        | 0x13d..=0x13f
        | 0x144..=0x14f
        | 0x170.. => ("Invalid dpp_ctrl value", "is not a lane pattern"),
        0x130..=0x13c if lacks("dpp-wavefront-shifts") => (
            "Invalid dpp_ctrl value: wavefront shifts are not supported on GFX10+",
            "is a wave shift, which gfx10 dropped",
        ),
        0x142 | 0x143 if lacks("dpp-row-bcast") => {
            ("Invalid dpp_ctrl value: broadcasts are not supported on GFX10+", "is `row_bcast`, which gfx10 dropped")
        }
        0x150..=0x15f if !is_rdna && !gpu.is_gfx90a => (
            "Invalid dpp_ctrl value: row_newbroadcast/row_share is not supported before GFX90A/GFX10",
            "is `row_share` or `row_newbcast`, which need gfx10 or gfx90a",
        ),
        0x160..=0x16f if !is_rdna => (
            "Invalid dpp_ctrl value: row_share and row_xmask are not supported before GFX10",
            "is `row_xmask`, which needs gfx10",
        ),
        _ if !ROW_BROADCASTS.contains(&control) && is_wide(gpu, instr) => (
            "Invalid dpp_ctrl value: DP ALU dpp only support row_newbcast",
            "is not `row_newbcast` (336 to 351), the only pattern for a 64-bit operation",
        ),
        _ => return Ok(()),
    };
    fault(&DPP_CONTROL, operand.span(), headline, format!("dpp_ctrl {control} ({control:#x}) {problem}"))
}

pub(super) fn second_source(gpu: &Gpu, instr: Instr) -> Verdict {
    let is_checked = gpu.function.has(release::AMDGPU_CHECKS_WIDE_LITERALS) && !gpu.has("dpp-src1-sgpr");
    let Some(source) = instr.named(SRC1) else { return Ok(()) };
    if !is_checked {
        return Ok(());
    }
    let message = "on this GPU, the second source of DPP must be a VGPR";
    if gpu.kind_of(source) == Some(Kind::Sgpr) {
        fault(&OPERAND_REGISTER_CLASS, source.span(), "DPP src1 cannot be SGPR on this subtarget", message)
    } else if source.immediate().is_some() {
        fault(&OPERAND_KIND, source.span(), "DPP src1 cannot be an immediate on this subtarget", message)
    } else {
        Ok(())
    }
}

/// Whether the instruction runs on the double-precision ALU.
fn is_wide(gpu: &Gpu, instr: Instr) -> bool {
    const WIDE_MULTIPLIES: [&str; 4] = ["V_MUL_LO_U32_e64", "V_MUL_HI_U32_e64", "V_MUL_HI_I32_e64", "V_MAD_U32_e64"];
    let (opcode, is_gated) = (instr.opcode(), gpu.function.has(release::AMDGPU_WIDE_DPP_NEEDS_FEATURE));
    if opcode.name() == "V_MOV_B64_DPP_PSEUDO" || (is_gated && !gpu.has("dpp-64bit")) {
        return false;
    }
    let mut classes = [VDST, SRC0, SRC1, SRC2]
        .into_iter()
        .filter_map(|name| gpu.declared_class(opcode.slot(opcode.slot_named(name)?)?));
    classes.any(|class| matches!(gpu.isa.class_name(class), "VReg_64" | "VReg_64_Align2"))
        || (is_gated && gpu.has("gfx1250-insts") && WIDE_MULTIPLIES.iter().any(|name| opcode.name().starts_with(name)))
}
