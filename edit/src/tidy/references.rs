//! Removes what a function says of the IR: the names of values and blocks, metadata, and debug information.

use std::cell::LazyCell;

use mir::Span;
use mir::body::{AnnotationKind, IrName, MemoryOperand, OperandKind, Referent};
use mir::ir::{Locals, Value, decode_name};
use mir::yaml::Node;
use model::diagnostic::Edit;
use model::{Function, Instr};

use crate::body::{remove_after_opcode, remove_block_attributes, remove_instruction};
use crate::header::{Part, prune};
use crate::mentions::{self, Entity, Family};
use crate::text::{self, insert, items, remove_items, replace};

const ANNOTATIONS: [AnnotationKind; 5] = [
    AnnotationKind::HeapAllocMarker,
    AnnotationKind::PcSections,
    AnnotationKind::MemoryModel,
    AnnotationKind::DebugNumber,
    AnnotationKind::DebugLocation,
];

/// Stands for a pointer that is not known. A memory operand needs it only before an offset.
const UNKNOWN_ADDRESS: &str = "unknown-address";

const DEBUG_KEYS: [&str; 5] =
    ["debugInstrRef", "tracksDebugUserValues", "entry_values", "callSites", "debugValueSubstitutions"];

/// Whether a CHECK line expects anything that [`remove`] takes away.
pub fn are_in(pattern: &str) -> bool {
    let has_name = |prefix| {
        let mut numbered =
            pattern.split(prefix).skip(1).map(|rest| rest.trim_start_matches(|c: char| c.is_ascii_digit()));
        numbered.any(|rest| rest.starts_with('.'))
    };
    let words =
        ["%ir.", "%ir-block.", "DBG_", "debug-location", "debug-instr-number", "!tbaa", "!alias", "!noalias", "!range"];
    words.iter().any(|word| pattern.contains(word)) || has_name("bb.") || has_name("%stack.")
}

pub fn remove(function: &Function, edits: &mut Vec<Edit>) {
    let text = function.text;
    for mention in mentions::all(function) {
        if matches!(mention.entity, Entity::Numbered(Family::Block | Family::Stack, _)) {
            edits.push(text::remove(Span { start: mention.name.end, ..mention.span }));
        }
    }
    for block in function.blocks() {
        remove_block_attributes(block, |attribute| text[attribute].starts_with("%ir-block."), edits);
    }
    let locals = LazyCell::new(|| function.ir.map(|ir| ir.locals()).unwrap_or_default());
    let mut needs_metadata = false;
    for instr in function.instructions() {
        if is_debug(instr) {
            edits.push(remove_instruction(instr));
            continue;
        }
        let metadata = instr.operands().iter().rfind(|operand| matches!(operand.kind(), OperandKind::Metadata));
        needs_metadata |= metadata.is_some() && !instr.is_inline_asm();
        // The metadata operand of inline assembly is its source location.
        let location = if instr.is_inline_asm() { metadata.map(|operand| operand.syntax.span) } else { None };
        let annotations = ANNOTATIONS.map(|kind| instr.annotation(kind).map(|annotation| annotation.span));
        remove_after_opcode(instr, |span| location == Some(span) || annotations.contains(&Some(span)), edits);
        for memory in instr.memory() {
            in_memory_operand(function, memory, &locals, edits);
        }
    }

    let is_doomed = |Part { parent, key, .. }| match (parent, key) {
        ("", "machineMetadataNodes") => !needs_metadata,
        ("", key) => DEBUG_KEYS.contains(&key),
        ("stack" | "fixedStack", key) => key == "name" || key.starts_with("debug-info-"),
        _ => false,
    };
    prune(function, is_doomed, edits);
    edits.extend(function.header.list("calledGlobals").filter_map(|call| position_without_debug(function, call)));
}

/// By the text, as the model does not know an instruction whose registers are of a target with no description.
fn is_debug(instr: Instr) -> bool {
    instr.is_debug() || (instr.is_broken() && instr.function.text[instr.opcode_span()].starts_with("DBG_"))
}

fn in_memory_operand<'a>(
    function: &Function,
    memory: &MemoryOperand,
    locals: &LazyCell<Locals<'a>, impl FnOnce() -> Locals<'a>>,
    edits: &mut Vec<Edit>,
) {
    let text = function.text;
    let inside = Span { start: memory.span.start + 1, end: memory.span.end - 1 };
    let parts: Vec<_> = items(text, inside).into_iter().map(|part| (part, text[part].starts_with('!'))).collect();
    let value = memory.references.of(&function.syntax.body.references).iter().find_map(|it| match it.to {
        Referent::IrValue(name) => Some((it.span, name)),
        _ => None,
    });
    let unknown = memory.pointer.filter(|&pointer| &text[pointer] == UNKNOWN_ADDRESS);
    if let Some(pointer) = value.map(|(pointer, _)| pointer).or(unknown) {
        let before_preposition =
            text[..pointer.start as usize].trim_end().trim_end_matches(char::is_alphabetic).trim_end();
        edits.push(match memory.offset {
            0 => text::remove(Span { start: before_preposition.len() as u32, ..parts[0].0 }),
            _ => replace(pointer, UNKNOWN_ADDRESS),
        });
    }
    if let Some((_, name)) = value {
        // llc takes the address space from the value, unless it is written.
        let space = memory.address_space.is_none().then(|| address_space(function, name, locals)).flatten();
        let last = parts.iter().rfind(|&&(_, is_doomed)| !is_doomed).map_or(inside.end, |(part, _)| part.end);
        edits.extend(space.filter(|&space| space != "0").map(|space| insert(last, format!(", addrspace {space}"))));
    }
    remove_items(&parts, inside, edits);
}

/// That of an IR pointer, if its type has one.
fn address_space<'a>(function: &Function<'a>, name: IrName, locals: &Locals<'a>) -> Option<&'a str> {
    let (value, written) = match name {
        IrName::Named(name) => {
            (locals.value(&decode_name(&function.text[name]))?, format!(" %{}", &function.text[name]))
        }
        IrName::Slot(slot) => (locals.value_in_slot(slot)?, format!(" %{slot}")),
    };
    let rest = match value {
        Value::Parameter { .. } => {
            let parameter = function.ir?.parameters.split(',').find(|it| it.trim_end().ends_with(&written))?;
            after_each_ptr(parameter).next()?
        }
        Value::Instruction { line } => match line.split_ascii_whitespace().next()? {
            "alloca" => line.rsplit(',').find(|part| part.starts_with(" addrspace("))?,
            // The pointer type that these give is the last on their line.
            "getelementptr" | "addrspacecast" | "inttoptr" => after_each_ptr(line).last()?,
            _ => after_each_ptr(line).next()?,
        },
        Value::Unknown => return None,
    };
    rest.trim_start().strip_prefix("addrspace(")?.split(')').next().filter(|number| number.parse::<u32>().is_ok())
}

/// The text that follows each `ptr` which is a word of its own.
fn after_each_ptr(ir: &str) -> impl Iterator<Item = &str> {
    ir.match_indices("ptr").filter_map(move |(at, word)| {
        let (before, after) = (&ir[..at], &ir[at + word.len()..]);
        let starts_word = before.is_empty() || before.ends_with([' ', '\n']);
        let ends_word = after.is_empty() || after.starts_with([' ', ',', '\r']);
        (starts_word && ends_word).then_some(after)
    })
}

/// The header finds a call by counting instructions, debug instructions too.
fn position_without_debug(function: &Function, call: Node) -> Option<Edit> {
    let block = function.blocks().nth(call.get("bb")?.integer()?.try_into().ok()?)?;
    let offset = call.get("offset")?;
    let before = block.instructions().take(offset.integer()?.try_into().ok()?);
    Some(replace(offset.content()?, before.filter(|&instr| !is_debug(instr)).count().to_string()))
}
