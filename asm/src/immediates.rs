//! The immediates that are written by name.

use crate::counters::{self, Field};
use crate::expression::{Symbols, evaluate, split_name};

/// The hardware registers that a hazard or a mode depends on.
#[rustfmt::skip]
const HARDWARE_REGISTERS: [(&str, i64); 29] = [
    ("MODE", 1), ("STATUS", 2), ("TRAPSTS", 3), ("HW_ID", 4), ("GPR_ALLOC", 5), ("LDS_ALLOC", 6), ("IB_STS", 7),
    ("SH_MEM_BASES", 15), ("TBA_LO", 16), ("TBA_HI", 17), ("TMA_LO", 18), ("TMA_HI", 19), ("XCC_ID", 20),
    ("FLAT_SCR_LO", 20), ("FLAT_SCR_HI", 21), ("XNACK_MASK", 22), ("HW_ID1", 23), ("HW_ID2", 24), ("POPS_PACKER", 25),
    ("SCHED_MODE", 26), ("SHADER_CYCLES", 29), ("SQ_PERF_SNAPSHOT_DATA", 21), ("SQ_PERF_SNAPSHOT_DATA1", 22),
    ("SQ_PERF_SNAPSHOT_PC_LO", 23), ("SQ_PERF_SNAPSHOT_PC_HI", 24), ("MEM_BASES", 15),
    ("STATE_PRIV", 4), ("EXCP_FLAG_PRIV", 17), ("EXCP_FLAG_USER", 18),
];
const OTHER_HARDWARE_REGISTER: i64 = 63;

#[rustfmt::skip]
const NAMED: [(&str, i64); 20] = [
    ("BYTE_0", 0), ("BYTE_1", 1), ("BYTE_2", 2), ("BYTE_3", 3), ("WORD_0", 4), ("WORD_1", 5), ("DWORD", 6),
    ("MATRIX_FMT_FP8", 0), ("MATRIX_FMT_BF8", 1), ("MATRIX_FMT_FP6", 2), ("MATRIX_FMT_BF6", 3), ("MATRIX_FMT_FP4", 4),
    ("SCOPE_CU", 0), ("SCOPE_SE", 8), ("SCOPE_DEV", 16), ("SCOPE_SYS", 24),
    ("MSG_INTERRUPT", 1), ("MSG_GS", 2), ("MSG_GS_DONE", 3), ("MSG_DEALLOC_VGPRS", 3),
];

/// The value of a modifier, or of an operand that is no register.
pub(crate) fn value(word: &str, symbols: &Symbols) -> Option<i64> {
    if let Some(value) = evaluate(word, symbols) {
        return Some(value);
    }
    let (name, rest) = split_name(word);
    let Some(arguments) = rest.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) else {
        return NAMED.iter().find(|row| row.0 == word).map(|row| row.1);
    };
    let mut arguments = arguments.split(',').map(str::trim);
    let first = arguments.next()?;
    match name {
        "hwreg" => {
            let id = match first.strip_prefix("HW_REG_").map(|name| name.trim_start_matches("WAVE_")) {
                Some(name) => {
                    HARDWARE_REGISTERS.iter().find(|row| row.0 == name).map_or(OTHER_HARDWARE_REGISTER, |row| row.1)
                }
                None => evaluate(first, symbols)?,
            };
            let mut next = |default| arguments.next().map_or(Some(default), |it| evaluate(it, symbols));
            let (offset, width) = (next(0)?, next(32)?);
            Some(id & 63 | (offset & 31) << 6 | (width.wrapping_sub(1) & 31) << 11)
        }
        "sendmsg" => NAMED.iter().find(|row| row.0 == first).map(|row| row.1).or_else(|| evaluate(first, symbols)),
        _ => None,
    }
}

pub(crate) fn export_target(word: &str) -> Option<i64> {
    let kinds = [
        ("mrtz", 8),
        ("null", 9),
        ("prim", 20),
        ("mrt", 0),
        ("pos", 12),
        ("dual_src_blend", 21),
        ("param", 32),
        ("invalid_target_", 0),
    ];
    let (number, first) = kinds.iter().find_map(|&(prefix, first)| Some((word.strip_prefix(prefix)?, first)))?;
    Some(first + if number.is_empty() { 0 } else { i64::from(number.parse::<u8>().ok()?) })
}

/// The counters that the operand of `opcode` names, and the prefix of their names.
fn fields(opcode: &str, generation: u32) -> Option<(Vec<Field>, &'static str)> {
    match opcode {
        "S_WAITCNT" => Some((counters::waitcnt(generation).into(), "")),
        "S_WAITCNT_DEPCTR" => Some((counters::DEPENDENCIES.into(), "depctr_")),
        _ => None,
    }
}

/// The operand of a wait, such as `vmcnt(0) & lgkmcnt(1)`.
pub(crate) fn wait(opcode: &str, text: &str, generation: u32, symbols: &Symbols) -> Option<i64> {
    if let Some(value) = evaluate(text, symbols) {
        return Some(value);
    }
    let (fields, prefix) = fields(opcode, generation)?;
    let (mut operand, mut rest) = (counters::no_wait(&fields), text);
    loop {
        let (name, after) = split_name(rest);
        let plain = name.strip_prefix(prefix)?.trim_end_matches("_sat");
        let field = fields.iter().find(|field| field.name == plain)?;
        let (count, after) = after.trim_start().split_at(parenthesised(after.trim_start())?);
        let (count, greatest) = (evaluate(count, symbols)?, field.greatest().into());
        if count < 0 || (count > greatest && !name.ends_with("_sat")) {
            return None;
        }
        operand = field.set(operand, count.min(greatest) as u8);
        rest = after.trim_start_matches([' ', '\t', '&', ',']);
        if rest.is_empty() {
            return Some(operand);
        }
    }
}

/// The length of the parentheses that the text starts with.
fn parenthesised(text: &str) -> Option<usize> {
    let mut depth = 0;
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'(' => depth += 1,
            b')' if depth == 1 => return Some(at + 1),
            _ if depth == 0 => return None,
            b')' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// An instruction with one immediate, given as MIR has it, in the assembler's words.
pub fn spell_wait(opcode: &str, operand: i64, generation: u32) -> String {
    let is_renamed = opcode == "S_WAITCNT_DEPCTR" && generation >= 12;
    let mnemonic = if is_renamed { "s_wait_alu".to_owned() } else { opcode.to_ascii_lowercase() };
    let Some((fields, prefix)) = fields(opcode, generation) else { return format!("{mnemonic} {operand}") };
    let counts = fields.iter().filter_map(|field| Some(format!(" {prefix}{}({})", field.name, field.get(operand)?)));
    mnemonic + &counts.collect::<String>()
}
