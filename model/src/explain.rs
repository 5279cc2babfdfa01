//! What the numbers in machine code mean, in words. No check depends on this.

use isa::{Opcode, Reg};
use mir::Span;

use crate::spelling::count;
use crate::{AsmFlags, AsmGroup, AsmKind, Function, Instr, release};

/// The other ends of a wait, or of work that needs one. They are the spans of opcodes, in text order.
pub enum Waiting {
    /// A wait, with the instructions that it is the first to prove complete on some path.
    For(Vec<Span>),
    /// An instruction that completes late, with the first wait for it on each path that has one.
    AwaitedBy(Vec<Span>),
}

impl<'f> Instr<'f> {
    /// `None` if the instruction has nothing to do with waits. This follows the whole function.
    pub fn waiting(self) -> Option<Waiting> {
        self.function.backend.glossary.waiting(self)
    }

    /// What the immediate operand at `index` means, if it is more than a number. The line may be broken.
    pub fn explain_immediate(self, index: usize) -> Option<String> {
        let (function, opcode) = (self.function, self.written_opcode()?);
        let value = self.operand(index)?.immediate()?;
        match (opcode.name(), index) {
            ("INLINEASM" | "INLINEASM_BR", AsmFlags::OPERAND) => {
                Some(flag_names(value, AsmFlags::KEYWORDS.map(|(name, flag)| (flag.bits(), name))))
            }
            ("INLINEASM" | "INLINEASM_BR", _) => {
                asm_group(function, self.asm_groups().find(|&(start, _)| start == index)?.1)
            }
            _ => function.backend.glossary.explain_immediate(function, opcode, index, value),
        }
    }
}

impl Function<'_> {
    /// What `value` means under a key of `machineFunctionInfo`, if it is more than a number.
    pub fn explain_field(&self, key: &str, value: i64) -> Option<String> {
        self.backend.glossary.explain_field(key, value)
    }

    /// The words that the release reads in place of a number, as an operand of `opcode`.
    pub fn named_immediates(&self, opcode: Opcode) -> Vec<String> {
        if !opcode.name().starts_with("INLINEASM") || !self.reads(release::ASM_WORDS_HAVE_KEYWORDS) {
            return self.backend.glossary.named_immediates(self, opcode);
        }
        let kinds = AsmKind::ALL.into_iter().filter(|&kind| kind != AsmKind::Function).map(AsmKind::keyword);
        let flags = AsmFlags::KEYWORDS.into_iter().map(|(keyword, _)| keyword);
        kinds.chain(flags).chain(["attdialect"]).map(str::to_owned).collect()
    }

    /// False only if the CPU is known to lack the opcode.
    pub fn may_have(&self, opcode: Opcode) -> bool {
        !self.cpu_is_known || self.subtarget.supports(opcode) != Some(false)
    }

    /// Whether the opcode is seldom written, as llc puts it in another's place when it emits code: `S_ENDPGM_vi`.
    pub fn is_encoded_form(&self, opcode: Opcode) -> bool {
        self.backend.glossary.is_encoded_form(opcode)
    }

    /// The number that stands for `reg` in an instruction word, if that is known.
    pub fn encoding(&self, reg: Reg) -> Option<u16> {
        self.backend.glossary.encoding(self, reg)
    }
}

/// The names of the bits that are set, then any bits that have no name.
pub fn flag_names<'a>(value: i64, names: impl IntoIterator<Item = (i64, &'a str)>) -> String {
    let set: Vec<_> = names.into_iter().filter(|(bit, _)| value & bit != 0).collect();
    let unknown = set.iter().fold(value, |rest, (bit, _)| rest & !bit);
    let unknown = (unknown != 0).then(|| format!("unknown bits {unknown:#x}"));
    let words: Vec<&str> = set.iter().map(|&(_, name)| name).chain(unknown.as_deref()).collect();
    if words.is_empty() { "none".to_owned() } else { words.join(", ") }
}

fn asm_group(function: &Function, group: AsmGroup) -> Option<String> {
    let kind = group.kind()?;
    let name = ["input", "output", "early-clobber output", "clobber", "immediate", "memory", "function address"]
        [kind as usize];
    let foldable = if group.is_foldable() { ", foldable" } else { "" };
    let detail = match (group.tied_to(), kind) {
        (Some(other), _) => Some(format!(", tied to ${other}")),
        (_, AsmKind::Immediate) => None,
        (_, AsmKind::Memory | AsmKind::Function) => {
            group.memory_constraint().map(|letter| format!(", constraint {letter}"))
        }
        _ => group.class(function.isa).map(|class| format!(", class {}{foldable}", function.isa.class_name(class))),
    };
    Some(format!("{name} group of {}{}", count(group.size(), "operand"), detail.unwrap_or_default()))
}
