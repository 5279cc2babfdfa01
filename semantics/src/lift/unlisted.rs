//! Opcodes that depend on more than the values of their operands.

use std::ops::RangeInclusive;

use isa::OpcodeFlags;
use model::{Instr, Operand};

use super::Context;
use crate::Storage;

/// They add an operand to their own address.
const PC_RELATIVE: [&str; 8] = ["AUIPC", "ADR", "ADRP", "PCADDI", "PCADDU12I", "PCADDU18I", "PCALAU12I", "ADDPCIS"];

/// SystemZ's loads and stores of all the registers from their first operand to their second.
const RANGES: [&str; 8] = ["STM", "STMY", "STMG", "STMH", "LM", "LMY", "LMG", "LMH"];

/// By target, how the opcodes start that read or write registers of the program and list none of them.
const UNLISTED: [(&str, &[&str]); 8] = [
    ("AArch64", &["MRS_FPSR", "CFINV", "XAFLAG", "AXFLAG"]),
    ("AMDGPU", &["S_SETVSKIP"]),
    ("ARM", &["MRS", "MSR", "t2MRS_AR", "t2MSR_AR", "t2MRS_M", "t2MSR_M", "VMRS_FPSCR_NZCVQC"]),
    ("LoongArch", &["MOVFCSR2GR", "MOVGR2FCSR"]),
    ("Mips", &["CFC1", "CTC1"]),
    ("PowerPC", &["LMW", "STMW", "LSWI", "STSWI", "MTCRF", "MFCR", "MFSPR", "MTSPR"]),
    ("SystemZ", &["LAM", "STAM"]),
    ("X86", &["FXSAVE", "FXRSTOR", "XSAVE", "XRSTOR"]),
];

type Numbers = RangeInclusive<i64>;

/// By target, how the opcodes start that name a system register by number, and the numbers of those that the program's
/// other instructions use: the flags, and the control and status of floats and vectors.
const SYSTEM_REGISTERS: [(&str, &[&str], &[Numbers]); 2] = [
    ("AArch64", &["MRS", "MSR"], &[0xda10..=0xda10, 0xda20..=0xda21]),
    ("RISCV", &["CSRR"], &[0x1..=0xf, 0xc20..=0xc21]),
];

/// AMDGPU's sources that stand for the contents of other registers, or of memory.
const INDIRECT_SOURCES: [&str; 5] = ["src_scc", "src_vccz", "src_execz", "src_pops_exiting_wave_id", "lds_direct"];

/// What an instruction does that its operands do not show.
pub(super) fn why_unfollowed(instr: Instr, context: &Context) -> Option<&'static str> {
    if reads_own_address(instr) {
        Some("reads its own address")
    } else if jumps_by_a_write(instr) {
        Some("writes the program counter")
    } else if context.is_literal {
        // Frames are followed on targets where no such register has to be preserved.
        None
    } else if has_unlisted_registers(instr)
        || skips_part_of_range(instr, context.storage)
        || indexes_unlisted_registers(instr)
        || starts_unlisted_indexing(instr)
    {
        Some("reads or writes a register that it does not list")
    } else {
        None
    }
}

/// Whether an instruction may leave its result as it was, though no operand is tied to that.
pub(super) fn may_keep_result(instr: Instr) -> bool {
    instr.name().starts_with("S_CMOV") || instr.function.backend.logic.is_predicated(instr)
}

/// Whether the numbers of an instruction's registers bear on what it computes.
pub(super) fn goes_by_register_numbers(instr: Instr) -> bool {
    match instr.function.isa.name() {
        "PowerPC" => instr.name().starts_with("MFOCRF") || instr.name().starts_with("MTOCRF"),
        "SystemZ" => RANGES.contains(&instr.name()),
        _ => false,
    }
}

fn reads_own_address(instr: Instr) -> bool {
    let (operands, isa) = (instr.operands(), instr.function.isa);
    let is_counter = |it: &Operand| {
        it.is_use()
            && !it.is_implicit()
            && it.reg().is_some_and(|reg| matches!(isa.reg_name(reg), "pc" | "rip" | "eip"))
    };
    let is_symbol = |it: &Operand| !it.is_register() && !it.is_mask() && it.immediate().is_none();
    (PC_RELATIVE.contains(&instr.name()) || operands.iter().any(is_counter)) && !operands.iter().any(is_symbol)
}

fn jumps_by_a_write(instr: Instr) -> bool {
    let is_counter = |it: &Operand| it.is_def() && it.reg().is_some_and(|reg| instr.function.isa.reg_name(reg) == "pc");
    !instr.opcode().is(OpcodeFlags::TERMINATOR | OpcodeFlags::CALL)
        && instr.name() != "BUNDLE"
        && instr.operands().iter().any(is_counter)
}

/// llc lists the tuple that `$m0` indexes as an implicit operand, after those that the opcode has.
fn indexes_unlisted_registers(instr: Instr) -> bool {
    let opcode = instr.opcode();
    let declared = || opcode.slot_count() + opcode.implicit_uses().count() + opcode.implicit_defs().count();
    ["S_MOVREL", "V_MOVREL"].iter().any(|start| instr.name().starts_with(start)) && instr.operands().len() <= declared()
}

/// Up to `S_SET_GPR_IDX_OFF`, `$m0` is added to the numbers of vector registers. llc puts only moves there that say so.
fn starts_unlisted_indexing(instr: Instr) -> bool {
    let is_index = |it: &Operand| it.reg().is_some_and(|reg| instr.function.isa.reg_name(reg) == "m0");
    let is_unlisted = |it: Instr| it.name().starts_with("V_") && !it.operands().iter().any(is_index);
    let ends_region = |it: &Instr| matches!(it.name(), "S_SET_GPR_IDX_OFF" | "S_SET_GPR_IDX_ON");
    instr.name() == "S_SET_GPR_IDX_ON" && instr.following().take_while(|it| !ends_region(it)).any(is_unlisted)
}

fn has_unlisted_registers(instr: Instr) -> bool {
    let is_among = |target: &str, starts: &[&str]| {
        target == instr.function.isa.name() && starts.iter().any(|start| instr.name().starts_with(start))
    };
    let number = || instr.operands().iter().find_map(Operand::immediate);
    let is_shared = |shared: &[Numbers]| number().is_some_and(|it| shared.iter().any(|all| all.contains(&it)));
    // The opcode with which llc reads the id of a wave keeps its place among all that could change it.
    let is_indirect =
        |reg| INDIRECT_SOURCES.contains(&instr.function.isa.reg_name(reg)) && instr.name() != "S_MOV_B32_sideeffects";
    instr.operands().iter().filter_map(Operand::reg).any(is_indirect)
        || UNLISTED.iter().any(|(target, starts)| is_among(target, starts))
        || SYSTEM_REGISTERS.iter().any(|(target, starts, shared)| is_among(target, starts) && is_shared(shared))
}

/// Whether the function uses a register that is within the instruction's range, and is none of its operands.
fn skips_part_of_range(instr: Instr, storage: &Storage) -> bool {
    let isa = instr.function.isa;
    if isa.name() != "SystemZ" || !RANGES.contains(&instr.name()) {
        return false;
    }
    let number = |reg| isa.reg_name(reg).strip_prefix('r')?.trim_end_matches(char::is_alphabetic).parse::<u32>().ok();
    let end = |index| number(instr.operand(index)?.reg()?);
    let Some((first, last)) = end(0).zip(end(1)) else { return true };
    // A range wraps around after `$r15d`.
    let is_within = |reg| number(reg).is_some_and(|it| it.wrapping_sub(first) % 16 <= last.wrapping_sub(first) % 16);
    let is_data = |&(index, it): &(usize, &Operand)| index < 2 || it.is_implicit();
    let listed = || instr.operands().iter().enumerate().filter(is_data).filter_map(|(_, it)| it.reg());
    storage.registers().any(|(reg, _)| is_within(reg) && !listed().any(|it| isa.overlap(it, reg)))
}
