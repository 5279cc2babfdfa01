//! What llc's verifier lets through on AMDGPU, and a later pass, the assembler or the hardware does not.

mod cache_policy;
mod copies;
mod dpp;
mod dual_issue;
mod exec_mask;
mod field;
mod header;
mod images;
mod immediates;
mod offsets;
mod opcodes;
mod registers;

use model::diagnostic::{Report, Rule};
use model::{Instr, Traits};

use self::registers::Registers;
use super::gpu::Gpu;
use super::names::Format;

pub(super) static RULES: &[&Rule] = &[
    &cache_policy::CACHE_POLICY,
    &copies::IMPOSSIBLE_COPY,
    &dpp::DPP_SCALAR_SOURCE,
    &dual_issue::DUAL_ISSUE,
    &exec_mask::WRITE_BEFORE_EXEC_RESTORE,
    &header::FUNCTION_INFO_VALUE,
    &header::PIXEL_SHADER_INPUTS,
    &images::IMAGE_DATA_SIZE,
    &immediates::IMMEDIATE_RANGE,
    &offsets::OFFSET_RANGE,
    &opcodes::UNAVAILABLE_OPCODE,
    &opcodes::WAVE_SIZE,
    &registers::SDWA_COMPARE_RESULT,
    &registers::UNAVAILABLE_REGISTER,
];

type Lint = fn(&Gpu, Instr, &mut Report);

/// Each lint, and the formats that it can apply to.
const LINTS: [(Lint, Format); 6] = [
    (offsets::check, Format::ADDRESSED),
    (cache_policy::check, Format::ADDRESSED.difference(Format::DS).union(Format::IMAGE)),
    (images::check, Format::IMAGE),
    (dpp::check, Format::DPP),
    (dual_issue::check, Format::VALU),
    (registers::check_sdwa_result, Format::SDWA),
];

pub(super) fn run(gpu: &Gpu, report: &mut Report) {
    let wanted = gpu.function.rules;
    if !wanted.contains_any(RULES) {
        return;
    }
    header::check(gpu, report);
    let is_intact = gpu.function.cfg_is_intact && !gpu.function.traits.contains(Traits::BROKEN);
    if is_intact && wanted.contains(&exec_mask::WRITE_BEFORE_EXEC_RESTORE) {
        exec_mask::check(gpu, report);
    }
    let mut registers = Registers::new(gpu);
    let concerned = Traits::TARGETS_OWN | Traits::PHYSICAL | Traits::all().when(registers.has_homeless());
    for instr in gpu.function.instructions_with(concerned) {
        let opcode = instr.opcode();
        // The operands of an instruction that does not exist have no limits to break.
        if instr.is_muted() || !opcodes::check(gpu, instr, report) {
            continue;
        }
        registers.check(instr, report);
        if opcode.is_standard() {
            copies::check(gpu, instr, report);
        } else if instr.operands().len() >= opcode.slot_count() {
            immediates::check(gpu, instr, report);
            for (lint, _) in LINTS.iter().filter(|(_, formats)| formats.has(opcode)) {
                lint(gpu, instr, report);
            }
        }
    }
}
