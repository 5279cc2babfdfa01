//! Opcodes that the GPU lacks, or has only in the other wave size.

use isa::Opcode;
use model::diagnostic::{Message, Report};
use model::{Instr, rule};

use crate::backend::amdgpu::gpu::{Chip, Gpu};
use crate::backend::amdgpu::names::*;

rule! {
    /// AMDGPU: the GPU does not have this instruction.
    ///
    /// llc crashes when it emits an opcode that has no encoding in the GPU's generation. If a related GPU has the
    /// opcode, or it is named for another generation, llc emits bits that mean something else or nothing.
    ///
    /// Nothing is reported when `-mattr` adds instruction-set features that the CPU lacks.
    pub(super) static UNAVAILABLE_OPCODE: Warning "unavailable-opcode"
    bad "$vgpr0 = V_FMAC_F32_e32 $vgpr1, $vgpr2, $vgpr0, implicit $mode, implicit $exec"
    good "$vgpr0 = V_MAC_F32_e32 $vgpr1, $vgpr2, $vgpr0, implicit $mode, implicit $exec"
}

rule! {
    /// AMDGPU: an instruction is meant for the other wave size.
    ///
    /// `V_DUAL_*` needs wave32, and the matrix opcodes come in a `_w32` and a `_w64` form. In wave64,
    /// `S_*_SAVEEXEC_B32` and `S_*_WREXEC_B32` assemble, but leave the upper 32 lanes as they were.
    pub(super) static WAVE_SIZE: Warning "wave-size" with "-mtriple=amdgcn -mcpu=gfx1100 -mattr=+wavefrontsize64"
    bad "$sgpr0 = S_AND_SAVEEXEC_B32 $sgpr2, implicit-def $exec, implicit-def $scc, implicit $exec"
    good "$sgpr0_sgpr1 = S_AND_SAVEEXEC_B64 $sgpr2_sgpr3, implicit-def $exec, implicit-def $scc, implicit $exec"
}

/// Returns whether the instruction may exist.
#[inline]
pub(super) fn check(gpu: &Gpu, instr: Instr, report: &mut Report) -> bool {
    let (Some(chip), opcode) = (&gpu.chip, instr.opcode()) else { return true };
    if gpu.function.subtarget.supports(opcode) == Some(false) && !has_true16_encoding(gpu, chip, opcode) {
        report_missing(gpu, chip, instr, report);
        return false;
    }
    // Both widths of these declare that they write all of `$exec`, and `$scc`.
    if !gpu.is_wave32
        && Format::SALU.has(opcode)
        && opcode.implicit_defs().len() == 2
        && opcode.name().contains("EXEC_B32")
    {
        let name = opcode.name();
        let message = format!(
            "this function is wave64, but {name} masks only the lower 32 lanes; use {}",
            name.replace("_B32", "_B64")
        );
        report.warn(&WAVE_SIZE, instr, instr.opcode_span(), message);
    }
    true
}

/// Whether this generation can encode an opcode for halves of VGPRs. Descriptions learn what a CPU has from its
/// disassembler, which knows some of these only where `real-true16` is the default.
#[cold]
fn has_true16_encoding(gpu: &Gpu, chip: &Chip, opcode: Opcode) -> bool {
    let name = opcode.name();
    name.contains("_t16") && gpu.isa.opcode_named(&format!("{name}_gfx{}", chip.generation)).is_some()
}

#[cold]
fn report_missing(gpu: &Gpu, chip: &Chip, instr: Instr, report: &mut Report) {
    let name = instr.name();
    if gpu.function.subtarget.supports_in_other_wave_size(instr.opcode()) {
        let (actual, needed) = if gpu.is_wave32 { (32, 64) } else { (64, 32) };
        let message = format!("this function is wave{actual}, but {name} exists only in wave{needed}");
        report.warn(&WAVE_SIZE, instr, instr.opcode_span(), message);
    } else {
        let message =
            Message::naming_cpu("", &chip.name, &format!(" does not have {name}, so llc cannot emit it correctly"));
        report.warn(&UNAVAILABLE_OPCODE, instr, instr.opcode_span(), message);
    }
}
