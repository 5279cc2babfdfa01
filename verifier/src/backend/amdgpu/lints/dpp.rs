//! The sources of DPP instructions.

use model::diagnostic::{Message, Report};
use model::{Instr, release, rule};

use crate::backend::amdgpu::gpu::{Gpu, Kind};
use crate::backend::amdgpu::names::SRC1;

rule! {
    /// AMDGPU: the second source of a DPP instruction is scalar, on a GPU that takes only a VGPR there.
    ///
    /// SGPRs and constants are allowed from gfx1150 on. From LLVM 23 on, llc refuses this, and it is an error.
    pub(super) static DPP_SCALAR_SOURCE: Warning "dpp-scalar-source" with "--llvm=22 -mtriple=amdgcn -mcpu=gfx1100"
    bad "$vgpr1 = V_XOR_B32_e64_dpp $vgpr1, $vgpr2, $sgpr3, 273, 15, 15, 1, implicit $exec"
    good "$vgpr1 = V_XOR_B32_e64_dpp $vgpr1, $vgpr2, $vgpr3, 273, 15, 15, 1, implicit $exec"
}

pub(super) fn check(gpu: &Gpu, instr: Instr, report: &mut Report) {
    if let Some(chip) = &gpu.chip
        && let Some(source) = instr.named(SRC1)
        && (source.immediate().is_some() || gpu.kind_of(source) == Some(Kind::Sgpr))
        && gpu.function.has(release::AMDGPU_OVERLOOKS_DPP_SOURCE)
        && gpu.isa.knows_feature("dpp-src1-sgpr")
        && !gpu.has("dpp-src1-sgpr")
    {
        let written = &gpu.function.text[source.span()];
        let demand = format!(" the second source of DPP must be a VGPR, but it is `{written}`");
        let message = Message::naming_cpu("on ", &chip.name, &demand);
        report.warn(&DPP_SCALAR_SOURCE, instr, source.span(), message);
    }
}
