//! Registers, between the assembler's names and MIR's.

use isa::{Description, Reg};

use crate::expression::{Symbols, evaluate};

/// The assembler's prefix, and MIR's. `acc` is tried before `a`.
const FILES: [(&str, &str); 5] = [("v", "vgpr"), ("s", "sgpr"), ("acc", "agpr"), ("a", "agpr"), ("ttmp", "ttmp")];

/// The registers whose names in assembly and in MIR differ by more than a prefix `src_`.
const RENAMED: [(&str, &str); 4] = [
    ("null", "sgpr_null"),
    ("flat_scratch", "flat_scr"),
    ("flat_scratch_lo", "flat_scr_lo"),
    ("flat_scratch_hi", "flat_scr_hi"),
];

#[rustfmt::skip]
const SPECIAL: [&str; 17] = [
    "vcc", "vcc_lo", "vcc_hi", "exec", "exec_lo", "exec_hi", "m0", "xnack_mask", "xnack_mask_lo", "xnack_mask_hi",
    "tba", "tba_lo", "tba_hi", "tma", "tma_lo", "tma_hi", "lds_direct",
];

/// Sources that may be written with or without `src_`.
#[rustfmt::skip]
const SOURCES: [&str; 10] = [
    "scc", "vccz", "execz", "shared_base", "shared_limit", "private_base", "private_limit", "pops_exiting_wave_id",
    "flat_scratch_base_lo", "flat_scratch_base_hi",
];

/// One register of a file, a half of one, or several in a row.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Stretch {
    /// As MIR names it.
    pub file: &'static str,
    pub first: u32,
    pub count: u32,
    /// `_lo16`, `_hi16` or nothing.
    pub half: &'static str,
}

pub(crate) enum Named {
    Stretch(Stretch),
    Special(Reg),
    /// It has the form of a register, but its numbers cannot be worked out.
    Unknown,
}

/// The word without `-`, `|..|`, `abs(..)` and the like.
pub(crate) fn bare(word: &str) -> &str {
    let mut word = word.trim_start_matches('-');
    if matches!(word.as_bytes(), [.., b')' | b'|']) {
        for (open, close) in [("neg(", ")"), ("sext(", ")"), ("abs(", ")"), ("|", "|")] {
            word = word.strip_prefix(open).and_then(|rest| rest.strip_suffix(close)).unwrap_or(word);
        }
    }
    word.trim_ascii()
}

/// `None` if the word is no register.
pub(crate) fn parse(word: &str, isa: &Description, symbols: &Symbols) -> Option<Named> {
    if !word.starts_with(|c: char| c.is_ascii_lowercase()) {
        return None;
    }
    let halves = [(".l", "_lo16"), (".h", "_hi16")];
    let (whole, half) = halves.iter().find_map(|row| Some((word.strip_suffix(row.0)?, row.1))).unwrap_or((word, ""));
    for (prefix, file) in FILES {
        let Some(numbers) = whole.strip_prefix(prefix) else { continue };
        let ends = match numbers.strip_prefix('[') {
            Some(inside) => inside.strip_suffix(']').and_then(|inside| {
                let (first, last) = inside.split_once(':').unwrap_or((inside, inside));
                evaluate(first, symbols).zip(evaluate(last, symbols))
            }),
            None if numbers.is_empty() || !numbers.bytes().all(|byte| byte.is_ascii_digit()) => continue,
            None => numbers.parse().ok().map(|number| (number, number)),
        };
        return Some(match ends {
            Some((first @ 0..1024, last)) if (first..first + 32).contains(&last) => {
                Named::Stretch(Stretch { file, first: first as u32, count: (last - first + 1) as u32, half })
            }
            _ => Named::Unknown,
        });
    }
    let plain = word.strip_prefix("src_").unwrap_or(word);
    let reg = match RENAMED.iter().find(|row| row.0 == word) {
        Some((_, name)) => isa.reg_named(name),
        None if SPECIAL.contains(&plain) => isa.reg_named(plain),
        None if SOURCES.contains(&plain) => isa.reg_named(&format!("src_{plain}")),
        None => return None,
    };
    Some(reg.map_or(Named::Unknown, Named::Special))
}

impl Stretch {
    pub fn reg(self, isa: &Description) -> Option<Reg> {
        let members: Vec<_> = (self.first..self.first + self.count).map(|at| format!("{}{at}", self.file)).collect();
        isa.reg_named(&(members.join("_") + self.half))
    }
}

/// `v[2:3]` for MIR's `vgpr2_vgpr3`.
pub fn spell_register(name: &str) -> String {
    let halves = [("_lo16", ".l"), ("_hi16", ".h")];
    let (whole, half) = halves.iter().find_map(|row| Some((name.strip_suffix(row.0)?, row.1))).unwrap_or((name, ""));
    for (prefix, file) in FILES.into_iter().rev() {
        let numbers = whole.split('_').map(|member| member.strip_prefix(file)?.parse().ok());
        match numbers.collect::<Option<Vec<u32>>>().as_deref() {
            Some([only]) => return format!("{prefix}{only}{half}"),
            Some([first, .., last]) => return format!("{prefix}[{first}:{last}]"),
            _ => {}
        }
    }
    RENAMED.iter().find(|row| row.1 == name).map_or(name, |row| row.0).to_owned()
}
