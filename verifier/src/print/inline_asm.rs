//! The flag words of inline asm, which llc explains as it prints them.

use super::printer::{Dialect, Printer};
use crate::model::{Instr, Operand};
use crate::release;

/// The position of the word that describes the asm as a whole.
pub(super) const FLAGS: usize = 1;

const PROPERTIES: [(&str, i64); 6] =
    [("sideeffect", 1), ("mayload", 8), ("maystore", 16), ("isconvergent", 32), ("alignstack", 2), ("unwind", UNWIND)];
const UNWIND: i64 = 64;
const INTEL_SYNTAX: i64 = 4;

/// By the three lowest bits of a group's word.
const KINDS: [&str; 8] = ["", "reguse", "regdef", "regdef-ec", "clobber", "imm", "mem", "func"];

/// By their number, counted from 1.
#[rustfmt::skip]
const MEMORY_CONSTRAINTS: [&str; 28] = [
    "es", "i", "k", "m", "o", "v", "A", "Q", "R", "S", "T", "Um", "Un", "Uq", "Us", "Ut", "Uv", "Uy", "X", "Z", "ZB",
    "ZC", "Zy", "p", "ZQ", "ZR", "ZS", "ZT",
];

/// The positions of an instruction's flag words: [`FLAGS`], then the first operand of each group.
pub(super) struct AsmWords(Vec<usize>);

impl AsmWords {
    pub fn of(instr: Instr) -> AsmWords {
        let mut positions = Vec::new();
        let mut next = FLAGS;
        while let Some(word) = instr.operand(next).filter(|_| instr.is_inline_asm()).and_then(Operand::immediate) {
            positions.push(next);
            next += if next == FLAGS { 1 } else { 1 + ((word as usize & 0xffff) >> 3) };
        }
        AsmWords(positions)
    }

    pub fn is_at(&self, word: usize, index: usize) -> bool {
        word == index && self.0.contains(&word)
    }

    /// The text of the operand at `index`, if it is a flag word.
    pub fn describe(&self, printer: &Printer, index: usize, word: i64) -> Option<String> {
        let group = self.0.binary_search(&index).ok()?.checked_sub(1);
        let is_dump = printer.dialect == Dialect::Dump;
        Some(match group {
            None if is_dump => format!("[{}]", properties(printer, word).join("] [")),
            None => format!("{word} /* {} */", properties(printer, word).join(" ")),
            Some(group) if is_dump => format!("${group}:[{}]", group_meaning(printer, word).replace("func", "mem")),
            Some(_) => format!("{word} /* {} */", group_meaning(printer, word)),
        })
    }
}

fn properties(printer: &Printer, word: i64) -> Vec<&'static str> {
    let word = if printer.function.has(release::ASM_UNWIND_IS_SHOWN) { word } else { word & !UNWIND };
    let syntax = if word & INTEL_SYNTAX == 0 { "attdialect" } else { "inteldialect" };
    PROPERTIES.iter().filter(|(_, bit)| word & bit != 0).map(|&(name, _)| name).chain([syntax]).collect()
}

fn group_meaning(printer: &Printer, word: i64) -> String {
    let (isa, kind) = (printer.function.isa, KINDS[word as usize & 7]);
    let (data, is_tied) = (word >> 16 & 0x7fff, word >> 31 & 1 == 1);
    let detail = match kind {
        _ if is_tied => None,
        "mem" => MEMORY_CONSTRAINTS.get((data as usize).wrapping_sub(1)).copied(),
        "imm" | "func" => None,
        _ => isa.class_numbered((data & 0x3fff) - 1).map(|class| isa.class_name(class)),
    };
    let mut meaning = detail.map_or_else(|| kind.to_owned(), |detail| format!("{kind}:{detail}"));
    if is_tied {
        put!(meaning, " tiedto:${data}");
    }
    if kind.starts_with("reg") && word >> 30 & 1 == 1 {
        meaning.push_str(" foldable");
    }
    meaning
}
