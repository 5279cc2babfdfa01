//! What llc's verifier lets through on AMDGPU, and a later pass, the assembler or the hardware does not.

mod cache_policy;
mod copies;
mod dual_issue;
mod field;
mod header;
mod images;
mod immediates;
mod offsets;
mod opcodes;
mod registers;

use self::registers::Registers;
use super::gpu::Gpu;
use super::names::Format;
use crate::Rule;
use crate::model::Instr;
use crate::report::Report;

pub(super) static RULES: &[&Rule] = &[
    &cache_policy::CACHE_POLICY,
    &copies::IMPOSSIBLE_COPY,
    &dual_issue::DUAL_ISSUE,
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

type Lint = fn(&Gpu, Option<&Chip>, Instr, &mut Report);

/// Each lint, and the formats that it can apply to.
const LINTS: [(Lint, Format); 5] = [
    (offsets::check, Format::ADDRESSED),
    (cache_policy::check, Format::ADDRESSED.difference(Format::DS).union(Format::IMAGE)),
    (images::check, Format::IMAGE),
    (dual_issue::check, Format::VALU),
    (registers::check_sdwa_result, Format::SDWA),
];

pub(super) fn run(gpu: &Gpu, report: &mut Report) {
    let chip = Chip::of(gpu);
    let chip = chip.as_ref();
    header::check(gpu, chip, report);
    let mut registers = chip.map(|chip| Registers::new(gpu, chip));
    for instr in gpu.function.instructions() {
        let opcode = instr.opcode();
        // The operands of an instruction that does not exist have no limits to break.
        if instr.is_muted() || chip.is_some_and(|chip| !opcodes::check(gpu, chip, instr, report)) {
            continue;
        }
        if let Some(registers) = &mut registers {
            registers.check(instr, report);
        }
        if opcode.is_standard() {
            copies::check(gpu, instr, report);
        } else if instr.operands().len() >= opcode.slot_count() {
            immediates::check(gpu, chip, instr, report);
            for (lint, _) in LINTS.iter().filter(|(_, formats)| formats.has(opcode)) {
                lint(gpu, chip, instr, report);
            }
        }
    }
}

/// A CPU that stands for real hardware. llc's default does not: tests use it for code of any generation.
struct Chip<'f> {
    name: &'f str,
    /// By instruction set. [`Gpu::generation`] is lost, as in llc, when one of its features is switched off.
    generation: u32,
    is_gfx1250: bool,
}

const INSTRUCTION_SETS: [(&str, u32); 6] = [
    ("gfx12-insts", 12),
    ("gfx11-insts", 11),
    ("gfx10-insts", 10),
    ("gfx9-insts", 9),
    ("gfx8-insts", 8),
    ("ci-insts", 7),
];

impl<'f> Chip<'f> {
    fn of(gpu: &Gpu<'f>) -> Option<Chip<'f>> {
        let name = gpu.function.subtarget.cpu();
        (gpu.function.cpu_is_known && gpu.isa.knows_cpu(name) && !name.starts_with("generic")).then(|| Chip {
            name,
            generation: INSTRUCTION_SETS.iter().find(|(feature, _)| gpu.has(feature)).map_or(6, |&(_, number)| number),
            is_gfx1250: gpu.has("gfx1250-insts"),
        })
    }
}
