//! The register classes in the flag words of inline asm.

use isa::ClassId;

use crate::Fix;
use crate::model::{Function, Instr, Operand};
use crate::report::Report;
use crate::rules::rule;

rule! {
    /// The flag word of an inline asm operand stands for another register class than the comment beside it names.
    ///
    /// The word holds the number of a class, and classes are numbered afresh in each release of LLVM. llc prints the
    /// name as a comment, and ignores it when it reads the file.
    pub(super) static INLINE_ASM_CLASS: Warning "inline-asm-class"
    bad "INLINEASM &\"\", 1, 65546 /* regdef:VGPR_32 */, def %0:vgpr_32"
    good "INLINEASM &\"\", 1, 10 /* regdef */, def $vgpr0"
}

/// Bits 16 to 29 of a register group's word hold its class plus one, or 0 for none.
const CLASS_SHIFT: u32 = 16;
const CLASS_FIELD: i64 = 0x3fff << CLASS_SHIFT;
/// With this bit, they hold the group that this one is tied to.
const IS_TIED: i64 = 1 << 31;

pub(super) fn check(instr: Instr, report: &mut Report) {
    let mut next = 2;
    while let Some((operand, word)) = instr.operand(next).and_then(|operand| Some((operand, operand.immediate()?))) {
        check_word(instr, operand, word, instr.operand(next + 1), report);
        next += 1 + ((word as usize & 0xffff) >> 3);
    }
}

fn check_word(
    instr: Instr,
    operand: &Operand,
    word: i64,
    register: Option<&Operand>,
    report: &mut Report,
) -> Option<()> {
    let (function, isa, span) = (instr.function, instr.function.isa, operand.span());
    let kind = match word & (IS_TIED | 7) {
        1 => "reguse:",
        2 => "regdef:",
        3 => "regdef-ec:",
        _ => return None,
    };
    let comment = function.text[span.end as usize..].trim_start_matches([' ', '\t']).strip_prefix("/*")?;
    let name =
        comment.trim_start().strip_prefix(kind)?.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()?;
    let named = isa.class_named(&name.to_ascii_lowercase())?;
    let mended = word & !CLASS_FIELD | (named.index() as i64 + 1) << CLASS_SHIFT;
    if mended == word {
        return None;
    }
    let numbered = isa.class_numbered(((word & CLASS_FIELD) >> CLASS_SHIFT) - 1);
    let found = numbered.map_or("no class", |class| isa.class_name(class));
    let name = isa.class_name(named);
    let message = format!("in LLVM {} this word stands for {found}, but its comment says {name}", function.release);
    let fix = Fix::safe(format!("Replace with {mended}, which stands for {name}"), span, mended.to_string());
    // If the register sides with the number, it may be the comment that is out of date.
    let fits = |class| register.is_some_and(|register| fits(function, register, class));
    let safe = fits(named) || !numbered.is_some_and(fits);
    report.warn(&INLINE_ASM_CLASS, instr, span, message).fix(Fix { safe, ..fix });
    Some(())
}

fn fits(function: &Function, register: &Operand, class: ClassId) -> bool {
    match register.reg() {
        Some(reg) => function.isa.class_contains(class, reg),
        None => function.class_of(register).is_some_and(|own| function.isa.is_subclass(own, class)),
    }
}
