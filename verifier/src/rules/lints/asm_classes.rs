//! The register classes in the flag words of inline asm.

use isa::ClassId;
use mir::Span;
use model::diagnostic::{Fix, Report};
use model::{AsmGroup, Function, Instr, Operand, release, rule};

rule! {
    /// The flag word of an inline asm operand stands for another register class than the comment beside it names.
    ///
    /// The word holds the number of a class, and classes are numbered afresh in each release of LLVM. llc prints the
    /// name as a comment, and ignores it when it reads the file. If the release is not named, a word that is right in
    /// any release passes.
    pub(crate) static INLINE_ASM_CLASS: Warning "inline-asm-class"
    bad "INLINEASM &\"\", 1, 65546 /* regdef:VGPR_32 */, def %0:vgpr_32"
    good "INLINEASM &\"\", 1, 10 /* regdef */, def $vgpr0"
}

pub(super) fn check(instr: Instr, report: &mut Report) {
    for (index, group) in instr.asm_groups() {
        check_group(instr, index, group, report);
    }
}

fn check_group(instr: Instr, index: usize, group: AsmGroup, report: &mut Report) -> Option<()> {
    let (function, isa, span) = (instr.function, instr.function.isa, instr.operand_span(index));
    let kind = group.kind().filter(|kind| kind.is_allocated() && group.tied_to().is_none())?;
    let comment = function.text[span.end as usize..].trim_start_matches([' ', '\t']).strip_prefix("/*")?;
    let after_kind = comment.trim_start().strip_prefix(kind.keyword())?.strip_prefix(':')?;
    let name = after_kind.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()?;
    let (named, numbered) = (isa.class_named(&name.to_ascii_lowercase())?, group.class(isa));
    if numbered == Some(named) {
        return None;
    }
    // The text chose the release, and may as well be of the one that wrote the word.
    let agrees = |release| {
        let isa = function.catalog.find(function.subtarget.triple(), release);
        isa.is_some_and(|isa| group.class(isa).is_some_and(|class| isa.class_name(class) == name))
    };
    if !function.may_upgrade() && (function.machine.is_newer || function.catalog.releases().into_iter().any(agrees)) {
        return None;
    }
    let found = numbered.map_or("no class", |class| isa.class_name(class));
    let name = isa.class_name(named);
    let message = format!("in LLVM {} this word stands for {found}, but its comment says {name}", function.release);
    let is_plain = group.size() == 1 && !group.is_foldable() && function.has(release::ASM_WORDS_HAVE_KEYWORDS);
    let fix = match comment.lines().next()?.split_once("*/") {
        // A name stays right in later releases.
        Some((_, rest)) if is_plain => {
            let (end, keywords) = (Span::of(rest, function.text).start, format!("{}:{name}", kind.keyword()));
            Fix::safe(format!("Replace with `{keywords}`"), Span { end, ..span }, keywords)
        }
        _ => {
            let AsmGroup(fixed) = group.with_class(named);
            Fix::safe(format!("Replace with {fixed}, which stands for {name}"), span, fixed.to_string())
        }
    };
    // If the register fits the numbered class, it may be the comment that is out of date.
    let fits = |class| instr.operand(index + 1).is_some_and(|register| fits(function, register, class));
    let safe = function.may_upgrade() && (fits(named) || !numbered.is_some_and(fits));
    report.warn(&INLINE_ASM_CLASS, instr, span, message).fix(Fix { safe, ..fix });
    Some(())
}

fn fits(function: &Function, register: &Operand, class: ClassId) -> bool {
    match register.reg() {
        Some(reg) => function.isa.class_contains(class, reg),
        None => function.class_of(register).is_some_and(|own| function.isa.is_subclass(own, class)),
    }
}
