//! What llc checks of each AMDGPU instruction. Like llc, this stops at an instruction's first fault.

mod dpp;
pub(super) mod images;
mod memory;
mod scalar;
mod sdwa;
mod slots;
mod vector;

use isa::Key;
use mir::body::{Token, TokenKind, tokens};
use mir::ir::decode_name;
use model::diagnostic::{Report, Rule};
use model::{Instr, Operand, Traits, release};

pub(super) use self::slots::misalignment;
use super::gpu::Gpu;
use super::names::Format;
use crate::backend::fault::{Verdict, fault};

pub(super) static RULES: &[&Rule] = &[
    &dpp::DPP_CONTROL,
    &images::IMAGE_ADDRESS_SIZE,
    &images::IMAGE_DMASK_SIZE,
    &memory::MEMORY_INSTRUCTION,
    &scalar::SCALAR_IMMEDIATE,
    &sdwa::SDWA,
    &slots::INLINE_CONSTANT,
    &slots::REGISTER_ALIGNMENT,
    &vector::CONSTANT_BUS,
    &vector::VECTOR_INSTRUCTION,
    &vector::VECTOR_TO_SCALAR_COPY,
];

/// A check, the formats that it can apply to, and whether it needs to know the CPU.
struct Check(fn(&Gpu, Instr) -> Verdict, Formats, Cpu);

enum Formats {
    All,
    Only(Format),
}

#[derive(PartialEq)]
enum Cpu {
    Any,
    Known,
}

/// In llc's order.
const CHECKS: &[Check] = {
    use Formats::*;
    &[
        Check(images::memory_operand, Only(Format::IMAGE), Cpu::Any),
        Check(slots::operands, All, Cpu::Any),
        Check(sdwa::check, Only(Format::SDWA), Cpu::Known),
        Check(dpp::second_source, Only(Format::DPP), Cpu::Known),
        Check(images::result_size, Only(Format::IMAGE), Cpu::Any),
        Check(vector::constant_bus, Only(Format::VALU), Cpu::Known),
        Check(vector::write_lane, Only(Format::VALU), Cpu::Known),
        Check(vector::div_scale, Only(Format::VOP3), Cpu::Any),
        Check(scalar::one_literal, Only(Format::SOP2.union(Format::SOPC)), Cpu::Any),
        Check(scalar::short_immediate, Only(Format::SOPK), Cpu::Any),
        Check(vector::indexed_move, Only(Format::VALU), Cpu::Any),
        Check(vector::reads_exec, All, Cpu::Any),
        Check(memory::scalar_store, Only(Format::SMRD), Cpu::Known),
        Check(memory::flat_offset, Only(Format::FLAT), Cpu::Known),
        Check(memory::global_data_share, Only(Format::DS), Cpu::Known),
        Check(images::address_size, Only(Format::IMAGE), Cpu::Any),
        Check(dpp::check, Only(Format::VALU), Cpu::Known),
        Check(memory::data_kinds, All, Cpu::Known),
        Check(memory::even_start, Only(Format::DS.union(Format::MIMG)), Cpu::Known),
        Check(vector::special_sources, All, Cpu::Known),
        Check(memory::offset_scaling, All, Cpu::Known),
        Check(vector::packed_scalar_sources, Only(Format::VOP3), Cpu::Known),
        Check(scalar::scratch_base, Only(Format::SALU), Cpu::Known),
    ]
};

pub(super) fn run(gpu: &Gpu, report: &mut Report) {
    let function = gpu.function;
    let checks_copies = !function.properties.is_ssa && function.has(release::AMDGPU_CHECKS_COPIES);
    for instr in function.instructions_with(Traits::TARGETS_OWN | Traits::PSEUDO.when(checks_copies)) {
        let opcode = instr.opcode();
        let applies = |Check(_, formats, cpu): &&Check| {
            (*cpu == Cpu::Any || function.cpu_is_known)
                && !matches!(formats, Formats::Only(format) if !format.has(opcode))
        };
        let verdict = if opcode.is_standard() {
            if instr.name() == "COPY" { vector::copy(gpu, instr) } else { Ok(()) }
        } else if instr.operands().len() < opcode.slot_count() {
            slots::incomplete(gpu, instr)
        } else {
            CHECKS.iter().filter(applies).try_for_each(|Check(check, ..)| check(gpu, instr))
        };
        if let Err(fault) = verdict {
            fault.report(instr, report);
        }
    }
}

/// The operand of this name, if it is an immediate other than 0.
fn nonzero<'f>(instr: Instr<'f>, name: Key) -> Option<&'f Operand<'f>> {
    instr.named(name).filter(|operand| operand.immediate().is_some_and(|value| value != 0))
}

/// Whether two operands that are not registers are the same, however they are spelled.
fn same_constant(instr: Instr, one: &Operand, other: &Operand) -> bool {
    let text = instr.function.text;
    one.value == other.value && (one.immediate().is_some() || meaning(text, one) == meaning(text, other))
}

/// An operand's tokens, with no quotes and no names after numbers, and its offset.
fn meaning(text: &str, operand: &Operand) -> (Vec<String>, i128) {
    let (mut words, mut sign, mut offset) = (Vec::new(), 1, 0);
    for Token { kind, span } in tokens(text, operand.span()) {
        match (kind, &text[span]) {
            (TokenKind::Plus, _) => {}
            (TokenKind::Minus, _) => sign = -1,
            (TokenKind::Integer, digits) => offset = digits.parse().unwrap_or(0),
            (TokenKind::Global | TokenKind::ExternalSymbol, name) => {
                words.push([&name[..1], &decode_name(&name[1..])].concat());
            }
            (TokenKind::Block | TokenKind::Stack, name) => words.push(name.split('.').take(2).collect()),
            (_, other) => words.push(other.to_owned()),
        }
    }
    (words, i128::wrapping_mul(offset, sign))
}
