//! The small parts, which go with no fixing: the verifier says which of them can.

use isa::OpcodeFlags;
use mir::Span;
use mir::body::{OperandKind, TokenKind, tokens};
use mir::ir::Token;
use model::diagnostic::Edit;
use model::{Function, Instr, Operand};
use verifier::File;

use super::steps::Choice;
use crate::body::{remove_after_opcode, remove_block_attributes, remove_live_ins, remove_probabilities};
use crate::header::{Part, is_leaf, prune};
use crate::ir::{self, Name};
use crate::places::code;
use crate::text::{CODE, YAML, comment, in_functions, lines, lines_of, remove, remove_items};

/// The register flags that only allow something, or only say what llc could work out.
const HINTS: [&str; 3] = ["killed", "dead", "renamable"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    All,
    /// Only the parts without which the text still tells the truth about the code.
    Claims,
}

pub fn all(file: &File, scope: Scope, choice: &mut Choice) -> Vec<Edit> {
    let mut edits = remarks(file.text, choice);
    edits.extend(in_module(file, choice));
    edits.extend(in_functions(file, |function, edits| {
        in_header(function, scope, choice, edits);
        in_code(function, scope, choice, edits);
    }));
    edits
}

/// Each run of blank lines and comments outside the code, but for what lit or mirverify reads.
fn remarks(text: &str, choice: &mut Choice) -> Vec<Edit> {
    const DIRECTIVES: [&str; 7] = ["RUN:", "END.", "NOTE:", "DEFINE:", "REQUIRES:", "XFAIL:", "mirverify:"];
    let is_remark = |line: Span| {
        let line = &text[line];
        line.is_empty() || (line.starts_with(YAML) && !DIRECTIVES.iter().any(|directive| line.contains(directive)))
    };
    let all: Vec<Span> = lines(text, Span::new(0, text.len())).collect();
    let runs = all.split(|&line| !is_remark(line)).filter(|run| run.iter().any(|line| !line.is_empty()));
    let mut edits = Vec::new();
    for run in runs {
        if choice.takes() {
            edits.extend(run.iter().map(|&line| remove(lines_of(text, line))));
        }
    }
    edits
}

fn in_code(function: &Function, scope: Scope, choice: &mut Choice, edits: &mut Vec<Edit>) {
    let text = function.text;
    for block in function.blocks() {
        let may_go = |attribute: Span| scope == Scope::All || text[attribute].starts_with("align");
        remove_block_attributes(block, |attribute| may_go(attribute) && choice.takes(), edits);
        if block.written_successors().iter().any(|successor| successor.probability.is_some()) && choice.takes() {
            remove_probabilities(block, edits);
        }
        remove_live_ins(block, |_| choice.takes(), edits);
        for instr in block.instructions().filter(|instr| !instr.is_broken()) {
            in_instruction(instr, scope, choice, edits);
        }
    }
    for line in code(function).into_iter().flat_map(|code| lines(text, code)) {
        if let Some(comment) = comment(&text[line], CODE)
            && choice.takes()
        {
            let before = text[line][..text[line].len() - comment.len()].trim_end();
            edits.push(remove(if before.is_empty() { lines_of(text, line) } else { line.skip(before.len()) }));
        }
    }
}

fn in_instruction(instr: Instr, scope: Scope, choice: &mut Choice, edits: &mut Vec<Edit>) {
    flags(instr, choice, edits);
    optional_operands(instr, scope, choice, edits);
    memory_operands(instr, choice, edits);
}

/// The flags of the instruction, and the [`HINTS`] of its registers. Each goes with the space after it.
fn flags(instr: Instr, choice: &mut Choice, edits: &mut Vec<Edit>) {
    let (text, syntax) = (instr.function.text, instr.syntax());
    let before_opcode: Vec<_> = tokens(text, Span { end: syntax.opcode.end, ..syntax.span }).collect();
    let after_results = before_opcode.iter().position(|token| token.kind == TokenKind::Equal).map_or(0, |at| at + 1);
    for pair in before_opcode[after_results..].windows(2) {
        if choice.takes() {
            edits.push(remove(Span { end: pair[1].span.start, ..pair[0].span }));
        }
    }

    for operand in instr.operands() {
        let OperandKind::Register(register) = operand.kind() else { continue };
        let words: Vec<_> = tokens(text, Span { end: register.name.end, ..operand.syntax.span }).collect();
        for pair in words.windows(2) {
            if HINTS.contains(&&text[pair[0].span]) && choice.takes() {
                edits.push(remove(Span { end: pair[1].span.start, ..pair[0].span }));
            }
        }
    }
}

/// The annotations, and the implicit registers that the opcode does not ask for.
fn optional_operands(instr: Instr, scope: Scope, choice: &mut Choice, edits: &mut Vec<Edit>) {
    let (opcode, syntax) = (instr.opcode(), instr.syntax());
    let is_demanded = |operand: &Operand| {
        let is_same = |reg| Some(reg) == operand.reg();
        if operand.is_def() { opcode.implicit_defs().any(is_same) } else { opcode.implicit_uses().any(is_same) }
    };
    // A call or a return may as well pass fewer values. Any other instruction would hide what it reads and writes.
    let is_passed = |operand: &Operand| {
        let is_reserved = operand.reg().is_some_and(|reg| instr.function.reserved().contains(reg));
        instr.is(OpcodeFlags::CALL | OpcodeFlags::RETURN) && operand.is_use() && !is_reserved
    };
    let may_go = |operand: &Operand| !is_demanded(operand) && (scope == Scope::All || is_passed(operand));
    let extras = instr.operands().iter().filter(|operand| operand.is_implicit() && may_go(operand));
    let annotations = syntax.annotations.of(&instr.function.syntax.body.annotations).iter().map(|it| it.span);
    let mut optional: Vec<Span> = extras.map(|operand| operand.syntax.span).chain(annotations).collect();
    optional.sort_unstable();
    remove_after_opcode(instr, |span| optional.binary_search(&span).is_ok() && choice.takes(), edits);
}

/// If all memory operands go, so does the `::` before them.
fn memory_operands(instr: Instr, choice: &mut Choice, edits: &mut Vec<Edit>) {
    let [first, ..] = instr.memory() else { return };
    let before = instr.function.text[..first.span.start as usize].trim_end().trim_end_matches(':').trim_end();
    let mut memory = Vec::new();
    for operand in instr.memory() {
        memory.push((operand.span, choice.takes()));
    }
    remove_items(&memory, Span { start: before.len() as u32, ..instr.syntax().span }, edits);
}

fn in_header(function: &Function, scope: Scope, choice: &mut Choice, edits: &mut Vec<Edit>) {
    let has_frame = !function.frame.objects.is_empty() || function.instructions().any(|it| it.is(OpcodeFlags::CALL));
    let is_part = |Part { parent, key, value, field }: Part| {
        let is_fact = match parent {
            "frameInfo" => has_frame,
            "stack" | "fixedStack" | "constants" => !key.is_empty(),
            "jumpTable" | "entries" | "blocks" | "calleeSavedRegisters" => true,
            _ => false,
        };
        if scope == Scope::Claims && is_fact {
            return false;
        }
        // Without `tracksRegLiveness` llc would take broken liveness for granted, and most passes need it.
        let is_needed = key == "tracksRegLiveness" || field.is_some_and(|field| field.is_required);
        !is_needed && (key.is_empty() || is_leaf(value) || key == "jumpTable")
    };
    prune(function, |part| is_part(part) && choice.takes(), edits);
}

/// The calling conventions and the attributes of the IR functions.
fn in_module(file: &File, choice: &mut Choice) -> Vec<Edit> {
    let (Some(span), Some(module)) = (file.outline.module, &file.module) else { return Vec::new() };
    let mut edits = Vec::new();
    for entity in ir::entities(file.text, span) {
        match &entity.name {
            Some(Name::Attributes(_)) => {
                // llc refuses `optnone` without `noinline`, and a group with nothing in it.
                let may_go = |key| key != "noinline" || !entity.has("optnone");
                let mut attributes = Vec::new();
                for (key, span) in entity.attributes() {
                    attributes.push((span, may_go(key) && choice.takes()));
                }
                remove_items(&attributes, entity.span, &mut edits);
            }
            Some(Name::Global(name)) if entity.is_definition() => {
                let convention =
                    module.function_named(name).and_then(|it| it.calling_convention()).filter(|&it| it != "cc");
                let at = entity.words.iter().position(|word| convention.is_some_and(|it| word.0 == Token::Word(it)));
                if let Some(pair) = at.and_then(|at| entity.words.get(at..=at + 1))
                    && choice.takes()
                {
                    edits.push(remove(Span { end: pair[1].1.start, ..pair[0].1 }));
                }
                for (_, span) in entity.attributes() {
                    if choice.takes() {
                        let start = file.text[..span.start as usize].trim_end_matches(' ').len();
                        edits.push(remove(Span::new(start, span.end as usize)));
                    }
                }
            }
            _ => {}
        }
    }
    edits
}
