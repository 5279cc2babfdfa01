//! What hover says of a register: class, width, encoding, definition and liveness.

use isa::{Reg, SubRegIdx};
use mir::Span;
use model::analysis::Liveness;
use model::{Constraint, Function, Instr, Operand, VReg, Value};

use super::LineOf;
use crate::ide::line_at;
use crate::ide::navigation::{Source, source_of};

/// How much of a defining line is quoted.
const MAX_QUOTED: usize = 120;

pub(super) fn operand(instr: Instr, operand: &Operand, line_of: LineOf) -> Vec<String> {
    let function = instr.function;
    let mut paragraphs = match operand.value {
        Value::Virtual(vreg) => virtual_register(function, vreg, line_of),
        Value::Physical(reg) if reg != Reg::NONE => vec![physical(function, reg)],
        _ => return Vec::new(),
    };
    if let Some(index) = operand.subreg {
        paragraphs.insert(1, part(function, index));
    }
    if let Some(reg) = operand.reg() {
        let source = if operand.is_def() { None } else { source_of(instr, reg) };
        paragraphs.extend(source.map(|source| match source {
            Source::Operand(span) => format!("Last written{}", quote(function, span, line_of)),
            Source::LiveIn(_) => format!("Listed as live into `{}`.", instr.block().name()),
        }));
        if function.reserved().contains(reg) {
            paragraphs.push("Reserved, so it counts as always live.".to_owned());
            return paragraphs;
        }
    }
    let is_live = Liveness::of(function).is_live_after(instr, operand.value);
    paragraphs.push(format!("{} after this instruction.", if is_live { "Live" } else { "Not live" }));
    paragraphs
}

pub(super) fn physical(function: &Function, reg: Reg) -> String {
    let isa = function.isa;
    let class = isa.base_class(reg).or_else(|| isa.minimal_class(reg));
    let class = class.map(|class| format!("{} · {} bits", isa.class_name(class), function.subtarget.class_bits(class)));
    let encoding =
        if reg == Reg::NONE { None } else { function.encoding(reg).map(|number| format!("encoding {number}")) };
    let facts: Vec<String> = class.into_iter().chain(encoding).collect();
    format!("`${}`: {}", isa.reg_name(reg), if facts.is_empty() { "in no class".into() } else { facts.join(" · ") })
}

pub(super) fn virtual_register(function: &Function, vreg: VReg, line_of: LineOf) -> Vec<String> {
    let (isa, register) = (function.isa, function.vreg(vreg));
    let mut facts = vec![match register.constraint {
        Some((Constraint::Class(class), _)) => isa.class_name(class).to_owned(),
        Some((Constraint::Bank(Some(bank)), _)) => format!("bank {}", isa.bank_name(bank)),
        Some((Constraint::Bank(None), _)) => "generic".to_owned(),
        None => "no class or bank".to_owned(),
    }];
    facts.extend(register.ty.map(|ty| format!("`{ty}`")));
    let class_bits = register.class().map(|class| function.subtarget.class_bits(class).into());
    let bits = class_bits.or_else(|| register.ty.filter(|ty| !ty.scalable).map(|ty| function.bits(ty)));
    facts.extend(bits.map(|bits| format!("{bits} bits")));

    let definition = match register.first_def.map(|def| quote(function, function.instr(def).syntax().span, line_of)) {
        None => "Never defined.".to_owned(),
        Some(line) if register.def_count == 1 => format!("Defined{line}"),
        Some(line) => format!("Defined {} times, first{line}", register.def_count),
    };
    vec![format!("`{}`: {}", function.vreg_name(vreg), facts.join(" · ")), definition]
}

pub(super) fn part(function: &Function, part: SubRegIdx) -> String {
    let isa = function.isa;
    match isa.subreg_offset(part).zip(isa.subreg_bits(part)).filter(|&(_, bits)| bits > 0) {
        Some((offset, bits)) => format!("`{}` is bits {offset} to {}.", isa.subreg_name(part), offset + bits - 1),
        None => format!("`{}` is lanes {:#x}.", isa.subreg_name(part), isa.subreg_lanes(part)),
    }
}

/// The number and text of the line that holds `span`. An indented block keeps the text from being read as Markdown.
fn quote(function: &Function, span: Span, line_of: LineOf) -> String {
    format!(" on line {}:\n\n    {}", line_of(span), excerpt(function.text, span))
}

/// The line that holds `span`, cut short if it is long.
pub(super) fn excerpt(text: &str, span: Span) -> String {
    let line = text[line_at(text, span.start)].trim();
    let shown: String = line.chars().take_while(|&character| character != '\r').take(MAX_QUOTED).collect();
    format!("{shown}{}", if shown.len() < line.len() { " …" } else { "" })
}
