//! Hover: what the text under the cursor is, as paragraphs of Markdown.

mod frame;
mod registers;
mod targets;
#[cfg(test)]
mod tests;
pub(super) mod waits;

use edit::mentions::{self, Entity, Family, Mention};
use isa::{Opcode, OpcodeFlags};
use mir::body::OperandKind;
use mir::{LineIndex, Span};
use model::analysis::Liveness;
use model::analysis::graph::live_in_names;
use model::{Block, Function, Instr, Operand, Waiting};
use verifier::{File, Target};

pub use self::targets::for_each_target;
use super::signature::{requirement, signature, slot_name};
use super::{function_at, header, instruction_at};

/// A longer list is cut short.
const MAX_LISTED: usize = 48;

const TRAITS: [(OpcodeFlags, &str); 10] = [
    (OpcodeFlags::TERMINATOR, "terminator"),
    (OpcodeFlags::BRANCH, "branch"),
    (OpcodeFlags::BARRIER, "no fall-through"),
    (OpcodeFlags::CALL, "call"),
    (OpcodeFlags::RETURN, "return"),
    (OpcodeFlags::MAY_LOAD, "may load"),
    (OpcodeFlags::MAY_STORE, "may store"),
    (OpcodeFlags::UNMODELED_SIDE_EFFECTS, "side effects"),
    (OpcodeFlags::CONVERGENT, "convergent"),
    (OpcodeFlags::COMMUTABLE, "commutable"),
];

pub struct Hover {
    pub span: Span,
    pub markdown: String,
}

/// The number that the user sees beside the line where a span of the function's text starts.
type LineOf<'a> = &'a dyn Fn(Span) -> usize;

pub fn hover(file: &File, target: &Target, offset: u32) -> Option<Hover> {
    let lines = LineIndex::of(file.text);
    with_line_numbers(file, target, offset, &|span| lines.line(span))
}

/// For a file whose text stands on other lines of the document, as that of a log does.
pub fn with_line_numbers(file: &File, target: &Target, offset: u32, line_of: LineOf) -> Option<Hover> {
    let syntax = mir::Function::parse(file.text, function_at(file, offset)?);
    let function = &file.resolve(&syntax, target);
    let instr = instruction_at(function, offset);
    let waiting = || file.waiting(target, instr?, offset);
    let mention = mentions::at(&mentions::all(function), offset);
    let (span, paragraphs) = instr
        .and_then(|instr| in_instruction(instr, offset, mention, &waiting, line_of))
        .or_else(|| mention.map(|mention| (mention.span, entity(function, mention, line_of))))
        .or_else(|| in_header(function, offset))?;
    (!paragraphs.is_empty()).then(|| Hover { span, markdown: paragraphs.join("\n\n") })
}

fn in_instruction(
    instr: Instr,
    offset: u32,
    mention: Option<Mention>,
    waiting: &dyn Fn() -> Option<Waiting>,
    line_of: LineOf,
) -> Option<(Span, Vec<String>)> {
    let describe = |waiting| waits::describe(instr.function, waiting, line_of);
    if instr.opcode_span().touches(offset) {
        let paragraphs = opcode(instr.function, instr.written_opcode()?).into_iter().chain(frame::describe(instr));
        return Some((instr.opcode_span(), paragraphs.chain(waiting().map(describe)).collect()));
    }
    let index = instr.operands().iter().position(|operand| operand.syntax.span.touches(offset))?;
    let operand = &instr.operands()[index];
    let mut paragraphs = Vec::from_iter(slot(instr, index));
    match operand.kind() {
        OperandKind::Register(_) => paragraphs.extend(registers::operand(instr, operand, line_of)),
        OperandKind::SubRegIndex(name) => {
            let part = instr.function.isa.subreg_named(&instr.function.text[*name]);
            paragraphs.extend(part.map(|part| registers::part(instr.function, part)));
        }
        _ => paragraphs.extend(immediate(instr, index, operand)),
    }
    if instr.is_inline_asm() {
        if index == 0 {
            paragraphs.extend(waiting().map(describe));
        }
    } else if operand.immediate().is_some() {
        let ends_work = |waiting: &Waiting| matches!(waiting, Waiting::For(work) if !work.is_empty());
        paragraphs.extend(waiting().filter(ends_work).map(describe));
    }
    if let Some(mention) = mention
        && !operand.is_register()
    {
        paragraphs.extend(entity(instr.function, mention, line_of));
    }
    Some((operand.syntax.span, paragraphs))
}

fn opcode(function: &Function, opcode: Opcode) -> Vec<String> {
    let signature = signature(function, opcode);
    let rows = signature.slots.iter().map(|(name, takes)| format!("- `{}`: {takes}", &signature.label[name.clone()]));
    let traits = TRAITS.iter().filter(|&&(flag, _)| opcode.is(flag)).map(|(_, name)| (*name).to_owned());
    let is_missing = !function.may_have(opcode);
    let traits: Vec<_> = traits.chain(is_missing.then(|| "**not on this CPU**".to_owned())).collect();
    let paragraphs = [format!("`{}`", signature.label), rows.collect::<Vec<_>>().join("\n"), traits.join(" · ")];
    paragraphs.into_iter().filter(|paragraph| !paragraph.is_empty()).collect()
}

fn slot(instr: Instr, index: usize) -> Option<String> {
    let opcode = instr.written_opcode()?;
    // After a syntax error only registers are kept, so there is no telling which slots they are in.
    if instr.syntax().is_broken && instr.operands()[index].is_register() {
        return None;
    }
    // A broken line keeps its operands in text order, so implicit ones may come first.
    let explicit = instr.operands().iter().enumerate().filter(|(_, operand)| !operand.is_implicit());
    let position = explicit.take(opcode.slot_count()).position(|(other, _)| other == index)?;
    Some(format!("**{}** takes {}", slot_name(opcode, position), requirement(instr.function, opcode, position)))
}

fn immediate(instr: Instr, index: usize, operand: &Operand) -> Option<String> {
    let number = number(operand.immediate()?);
    Some(instr.explain_immediate(index).map_or(number.clone(), |meaning| format!("{number}: `{meaning}`")))
}

fn number(value: i64) -> String {
    match i32::try_from(value) {
        Ok(0..10) => value.to_string(),
        Ok(word) => format!("{value} ({word:#x})"),
        Err(_) => format!("{value} ({value:#x})"),
    }
}

fn entity(function: &Function, mention: Mention, line_of: LineOf) -> Vec<String> {
    match mention.entity {
        Entity::Physical(reg) => vec![registers::physical(function, reg)],
        Entity::Named(_) | Entity::Numbered(Family::Register, _) => {
            let name = format!("%{}", &function.text[mention.name]);
            let vreg = function.vregs().find(|&vreg| function.vreg_name(vreg) == name);
            vreg.map(|vreg| registers::virtual_register(function, vreg, line_of)).unwrap_or_default()
        }
        Entity::Numbered(Family::Block, number) => function.block_numbered(number).map(block).unwrap_or_default(),
        Entity::Numbered(family, number) => {
            let is_meant = |is_fixed| family == if is_fixed { Family::FixedStack } else { Family::Stack };
            let objects =
                function.frame.objects.iter().filter(|object| is_meant(object.is_fixed) && object.id == number);
            let describe = |object: &model::StackObject| {
                let kind = if object.is_spill_slot { "spill slot" } else { "stack object" };
                let size =
                    if object.is_variable_sized { "variable size".into() } else { format!("{} bytes", object.size) };
                format!("`{}{number}`: {kind} · {size} · offset {}", family.prefix(), object.offset)
            };
            objects.map(describe).collect()
        }
    }
}

fn block(block: Block) -> Vec<String> {
    let liveness = Liveness::of(block.function);
    let peaks = liveness.peak_pressure(block).into_iter().map(|(kind, peak)| format!("{peak} {kind}"));
    let rows = [
        ("Predecessors", block.predecessors().map(Block::name).collect()),
        ("Successors", block.successors().map(Block::name).collect()),
        ("Live-in, as computed", live_in_names(&liveness, block)),
        ("Peak pressure", peaks.collect()),
    ];
    let rows = rows.map(|(heading, items): (_, Vec<String>)| format!("- {heading}: {}", listed(&items)));
    vec![format!("`{}`", block.name()), rows.join("\n")]
}

fn listed(items: &[String]) -> String {
    let shown: Vec<String> = items.iter().take(MAX_LISTED).map(|item| format!("`{item}`")).collect();
    match items.len() {
        0 => "none".to_owned(),
        1..=MAX_LISTED => shown.join(", "),
        all => format!("{} and {} more", shown.join(", "), all - MAX_LISTED),
    }
}

fn in_header(function: &Function, offset: u32) -> Option<(Span, Vec<String>)> {
    let (span, key, value) = edit::places::header_entries(function.header).into_iter().find_map(|(key, value)| {
        let number = value.integer().map(|_| value.span());
        let span = [key.span()].into_iter().chain(number).find(|span| span.touches(offset))?;
        Some((span, key, value))
    })?;
    let field = header::place(function, key.span().start)?.field(function, key.raw()?)?;
    let mut paragraphs = vec![format!("**{}**", field.key), header::documentation(field)];
    let value = value.integer().and_then(|value| i64::try_from(value).ok());
    let explain = |value| Some(format!("{}: `{}`", number(value), function.explain_field(field.key, value)?));
    paragraphs.extend(value.and_then(explain));
    Some((span, paragraphs))
}
