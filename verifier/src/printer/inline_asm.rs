//! The words of inline asm, which llc explains as it prints them.

use mir::body::OperandKind;
use model::{AsmFlags, AsmGroup, AsmKind, Instr, Operand, release};

use super::state::{Dialect, Printer};

/// The positions of an instruction's words: that of its flags, then that of each group.
pub(super) struct AsmWords(Vec<usize>);

impl AsmWords {
    pub fn of(instr: Instr) -> AsmWords {
        let positions = || [AsmFlags::OPERAND].into_iter().chain(instr.asm_groups().map(|(index, _)| index));
        AsmWords(instr.asm_flag_word().map(|_| positions().collect()).unwrap_or_default())
    }

    pub fn has_flags_at(&self, index: usize) -> bool {
        self.0.first() == Some(&index)
    }

    /// The text of the operand at `index`, if it is a word.
    pub fn describe(&self, printer: &Printer, index: usize, word: i64, operand: &Operand) -> Option<String> {
        let number = self.0.binary_search(&index).ok()?.checked_sub(1);
        let is_dump = printer.dialect == Dialect::Dump;
        // Keywords cannot say that a group has several operands, so a number that must be read back stays one.
        let has_keywords = match printer.dialect {
            Dialect::Faithful => matches!(operand.kind(), OperandKind::AsmKeywords),
            _ => printer.function.has(release::ASM_WORDS_HAVE_KEYWORDS),
        };
        Some(match number {
            None if is_dump => format!("[{}]", flag_keywords(printer, word).join("] [")),
            None if has_keywords => flag_keywords(printer, word).join(" "),
            None => format!("{word} /* {} */", flag_keywords(printer, word).join(" ")),
            Some(number) if is_dump => {
                format!("${number}:[{}]", meaning(printer, AsmGroup(word)).replace("func", "mem"))
            }
            Some(_) if has_keywords => {
                let shows_foldable =
                    printer.dialect == Dialect::Faithful || printer.function.has(release::ASM_FOLDABLE_IS_SHOWN);
                let meaning = meaning(printer, AsmGroup(word)).replace("func", "mem");
                if shows_foldable { meaning } else { meaning.replace(" foldable", "") }
            }
            Some(_) => format!("{word} /* {} */", meaning(printer, AsmGroup(word))),
        })
    }
}

fn flag_keywords(printer: &Printer, word: i64) -> Vec<&'static str> {
    let mut flags = AsmFlags::from_bits_retain(word);
    if !printer.function.has(release::ASM_UNWIND_IS_SHOWN) {
        flags.remove(AsmFlags::UNWINDS);
    }
    let set = AsmFlags::KEYWORDS.into_iter().filter(|&(_, flag)| flags.contains(flag)).map(|(keyword, _)| keyword);
    set.chain((!flags.contains(AsmFlags::INTEL_SYNTAX)).then_some("attdialect")).collect()
}

fn meaning(printer: &Printer, group: AsmGroup) -> String {
    let (isa, kind) = (printer.function.isa, group.kind());
    let detail = match kind {
        _ if group.tied_to().is_some() => None,
        Some(AsmKind::Memory) => group.memory_constraint(),
        Some(AsmKind::Immediate | AsmKind::Function) => None,
        _ => group.class(isa).map(|class| isa.class_name(class)),
    };
    let mut meaning = kind.map_or("", AsmKind::keyword).to_owned();
    meaning.extend(detail.map(|detail| format!(":{detail}")));
    meaning.extend(group.tied_to().map(|other| format!(" tiedto:${other}")));
    if kind.is_some_and(AsmKind::is_allocated) && group.is_foldable() {
        meaning.push_str(" foldable");
    }
    meaning
}
