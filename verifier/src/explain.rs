//! What the numbers in machine code mean, in words. No check depends on this.

use isa::Reg;

use crate::model::{Function, Instr, Operand};
use crate::spelling::count;

impl Instr<'_> {
    /// What the immediate operand at `index` means, if it is more than a number. The line may be broken.
    pub fn explain_immediate(self, index: usize) -> Option<String> {
        let (function, opcode) = (self.function, self.written_opcode()?);
        let value = self.operand(index)?.immediate()?;
        match (opcode.name(), index) {
            ("INLINEASM" | "INLINEASM_BR", 1) => Some(flag_names(value, ASM_FLAGS)),
            ("INLINEASM" | "INLINEASM_BR", _) => {
                asm_groups(self).any(|start| start == index).then(|| asm_group(function, value))?
            }
            _ => function.backend.explain_immediate(function, opcode, index, value),
        }
    }
}

impl Function<'_> {
    /// What `value` means under a key of `machineFunctionInfo`, if it is more than a number.
    pub fn explain_field(&self, key: &str, value: i64) -> Option<String> {
        self.backend.explain_field(key, value)
    }

    /// The number that stands for `reg` in an instruction word, if that is known.
    pub fn encoding(&self, reg: Reg) -> Option<u16> {
        self.backend.encoding(self, reg)
    }
}

/// The names of the bits that are set, then any bits that have no name.
pub(crate) fn flag_names<'a>(value: i64, names: impl IntoIterator<Item = (i64, &'a str)>) -> String {
    let set: Vec<_> = names.into_iter().filter(|(bit, _)| value & bit != 0).collect();
    let unknown = set.iter().fold(value, |rest, (bit, _)| rest & !bit);
    let unknown = (unknown != 0).then(|| format!("unknown bits {unknown:#x}"));
    let words: Vec<&str> = set.iter().map(|&(_, name)| name).chain(unknown.as_deref()).collect();
    if words.is_empty() { "none".to_owned() } else { words.join(", ") }
}

const ASM_FLAGS: [(i64, &str); 7] = [
    (1, "sideeffect"),
    (2, "alignstack"),
    (4, "inteldialect"),
    (8, "mayload"),
    (16, "maystore"),
    (32, "isconvergent"),
    (64, "unwind"),
];

const ASM_GROUP_KINDS: [&str; 7] =
    ["input", "output", "early-clobber output", "clobber", "immediate", "memory", "function address"];

/// The letters of memory constraints, counted from 1.
const MEMORY_CONSTRAINTS: &str = "es i k m o v A Q R S T Um Un Uq Us Ut Uv Uy X Z ZB ZC Zy p ZQ ZR ZS ZT";

fn asm_group_size(word: i64) -> usize {
    (word as usize & 0xffff) >> 3
}

/// The indices of the words that start a group.
fn asm_groups(instr: Instr) -> impl Iterator<Item = usize> {
    let word = move |index| instr.operand(index).and_then(Operand::immediate);
    std::iter::successors(Some(2), move |&start| Some(start + 1 + asm_group_size(word(start)?)))
}

fn asm_group(function: &Function, word: i64) -> Option<String> {
    let kind = *ASM_GROUP_KINDS.get((word as usize & 7).checked_sub(1)?)?;
    let (detail, is_tied) = (word >> 16 & 0x7fff, word >> 31 & 1 != 0);
    let detail = match kind {
        _ if is_tied => Some(format!(", tied to ${detail}")),
        _ if detail == 0 => None,
        "immediate" => None,
        "memory" | "function address" => {
            MEMORY_CONSTRAINTS.split(' ').nth(detail as usize - 1).map(|letter| format!(", constraint {letter}"))
        }
        _ => {
            let class = function.isa.class_numbered((detail & 0x3fff) - 1);
            let foldable = if detail & 0x4000 != 0 { ", foldable" } else { "" };
            class.map(|class| format!(", class {}{foldable}", function.isa.class_name(class)))
        }
    };
    Some(format!("{kind} group of {}{}", count(asm_group_size(word), "operand"), detail.unwrap_or_default()))
}
