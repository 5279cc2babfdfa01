//! Removes what a function says of the IR: the names of values and blocks, metadata, and debug information. What the
//! back end still has to read stays.

use std::cell::LazyCell;

use isa::OpcodeFlags;
use mir::Span;
use mir::body::{AnnotationKind, MemoryOperand, OperandKind, Referent};
use mir::ir::Locals;
use mir::yaml::Node;
use model::diagnostic::Edit;
use model::{Function, Instr};

use super::defaults::may_be_final;
use super::pointers::Pointer;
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
        let is_doomed = |span| location == Some(span) || (annotations.contains(&Some(span)) && !is_read(instr, span));
        remove_after_opcode(instr, is_doomed, edits);
        for memory in instr.memory() {
            in_memory_operand(instr, memory, &locals, edits);
        }
    }

    let is_doomed = |Part { parent, key, .. }| match (parent, key) {
        ("", "machineMetadataNodes") => !needs_metadata,
        ("", "tracksDebugUserValues") if may_be_final(function) => false,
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

/// Whether a pass will read the metadata of an annotation or a memory operand, such as `!range !4`.
fn is_read(instr: Instr, attachment: Span) -> bool {
    let Some((kind, node)) = instr.function.text[attachment].split_once(" !") else { return false };
    let exists = node.parse().ok().and_then(|id| instr.function.module?.metadata(id)).is_some();
    match kind {
        "mmra" | "!noalias.addrspace" | "!mem.cache_hint" => exists,
        "!range" => exists && instr.is(OpcodeFlags::PRE_ISEL),
        _ => false,
    }
}

fn in_memory_operand<'a>(
    instr: Instr<'a>,
    memory: &MemoryOperand,
    locals: &LazyCell<Locals<'a>, impl FnOnce() -> Locals<'a>>,
    edits: &mut Vec<Edit>,
) {
    let (function, text) = (instr.function, instr.function.text);
    let inside = Span { start: memory.span.start + 1, end: memory.span.end - 1 };
    let is_doomed = |part: Span| text[part].starts_with('!') && !is_read(instr, part);
    let parts: Vec<_> = items(text, inside).into_iter().map(|part| (part, is_doomed(part))).collect();
    remove_items(&parts, inside, edits);

    let value = memory.references.of(&function.syntax.body.references).iter().find_map(|it| match it.to {
        Referent::IrValue(name) => Some((it.span, name)),
        _ => None,
    });
    let in_ir = value.zip(function.ir).and_then(|((_, name), ir)| Pointer::named(name, text, ir, locals));
    if in_ir.as_ref().is_some_and(|pointer| pointer.decides_selection(instr, memory)) {
        return;
    }
    let unknown = memory.pointer.filter(|&pointer| &text[pointer] == UNKNOWN_ADDRESS);
    if let Some(pointer) = value.map(|(pointer, _)| pointer).or(unknown) {
        let before_preposition =
            text[..pointer.start as usize].trim_end().trim_end_matches(char::is_alphabetic).trim_end();
        edits.push(match memory.offset {
            0 => text::remove(Span { start: before_preposition.len() as u32, ..parts[0].0 }),
            _ => replace(pointer, UNKNOWN_ADDRESS),
        });
    }
    // llc takes the address space from the value, unless it is written.
    let space = in_ir.and_then(|pointer| pointer.address_space);
    if let Some(space) = space.filter(|&space| space != "0" && memory.address_space.is_none()) {
        let last = parts.iter().rfind(|&&(_, is_doomed)| !is_doomed).map_or(inside.end, |(part, _)| part.end);
        edits.push(insert(last, format!(", addrspace {space}")));
    }
}

/// The header finds a call by counting instructions, debug instructions too.
fn position_without_debug(function: &Function, call: Node) -> Option<Edit> {
    let block = function.blocks().nth(call.get("bb")?.integer()?.try_into().ok()?)?;
    let offset = call.get("offset")?;
    let before = block.instructions().take(offset.integer()?.try_into().ok()?);
    Some(replace(offset.content()?, before.filter(|&instr| !is_debug(instr)).count().to_string()))
}
