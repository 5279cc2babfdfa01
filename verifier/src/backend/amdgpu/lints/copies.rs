//! Copies that no instruction can perform.

use model::diagnostic::Report;
use model::{Instr, rule};

use crate::backend::amdgpu::gpu::{Gpu, Kind};

rule! {
    /// AMDGPU: a `COPY` goes from a physical vector register to a physical scalar one.
    ///
    /// llc's verifier looks for this only once a function has left SSA form, and one with no virtual registers counts
    /// as SSA. No pass fixes a copy between physical registers, so llc stops with "illegal VGPR to SGPR copy" when it
    /// expands it. A copy to `$vcc` is the exception: it becomes a compare with 0.
    pub(super) static IMPOSSIBLE_COPY: Warning "impossible-copy"
    bad "$sgpr0 = COPY $vgpr0"
    good "$sgpr0 = V_READFIRSTLANE_B32 $vgpr0, implicit $exec"
}

pub(super) fn check(gpu: &Gpu, instr: Instr, report: &mut Report) {
    let [result, source, ..] = instr.operands() else { return };
    let (Some(target), Some(_)) = (result.reg(), source.reg()) else { return };
    let (None | Some(Kind::Sgpr), Some(Kind::Vgpr | Kind::Agpr)) = (gpu.kind_of(result), gpu.kind_of(source)) else {
        return;
    };
    let is_possible = match gpu.isa.reg_name(target) {
        "vcc" | "vcc_lo" => gpu.kind_of(source) == Some(Kind::Vgpr),
        // Just after instruction selection, a pass reads the first lane for `$m0`.
        "m0" => !gpu.function.properties.no_vregs,
        "scc" => false,
        _ => gpu.kind_of(result).is_none(),
    };
    if !is_possible && instr.name() == "COPY" {
        let (to, from) = (instr.operand_text(0), instr.operand_text(1));
        let message = format!(
            "`{from}` has a value for each lane, so no instruction copies it to `{to}`; use V_READFIRSTLANE_B32"
        );
        report.warn(&IMPOSSIBLE_COPY, instr, source.span(), message);
    }
}
