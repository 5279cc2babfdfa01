//! The kinds of part that a reduction removes, from the largest to the smallest.

use mir::Span;
use model::diagnostic::Edit;
use model::{Function, Instr, Operand, VReg};
use rustc_hash::{FxHashMap, FxHashSet};
use verifier::File;

use super::cut::Cut;
use super::details::{self, Scope};
use super::{inputs, merge, registers};
use crate::ir::{self, Name};
use crate::text::{in_functions, lines, lines_of, remove, replace};

pub struct Step {
    pub name: &'static str,
    /// Asks the choice about each part in turn, and about the same parts whatever it answers.
    pub remove: fn(&File, &mut Choice) -> Vec<Edit>,
}

const FUNCTIONS: Step = Step { name: "functions", remove: functions };
const BLOCKS: Step = Step { name: "blocks", remove: |file, choice| cutting(file, choice, blocks) };
const INSTRUCTIONS: Step = Step { name: "instructions", remove: |file, choice| cutting(file, choice, instructions) };
const BRANCHES: Step = Step { name: "branches", remove: |file, choice| cutting(file, choice, terminators) };
const LABELS: Step =
    Step { name: "labels", remove: |file, choice| in_functions(file, |it, edits| merge::blocks(it, choice, edits)) };
const PRODUCERS: Step = Step { name: "producers", remove: |file, choice| cutting(file, choice, producers) };

pub const STEPS: [Step; 9] = [
    FUNCTIONS,
    BLOCKS,
    INSTRUCTIONS,
    BRANCHES,
    Step { name: "edges", remove: |file, choice| cutting(file, choice, unnamed_edges) },
    LABELS,
    Step { name: "undefined values", remove: |file, choice| cutting(file, choice, stand_ins) },
    PRODUCERS,
    Step { name: "flags and keys", remove: |file, choice| details::all(file, Scope::All, choice) },
];

/// For code that must stay defined. What it claims of itself, such as `nsw` or `invariant`, may not hold of a changed
/// program, so all claims that the fault does not need go first.
pub const DEFINED_STEPS: [Step; 8] = [
    FUNCTIONS,
    Step { name: "flags and keys", remove: |file, choice| details::all(file, Scope::Claims, choice) },
    BLOCKS,
    INSTRUCTIONS,
    BRANCHES,
    LABELS,
    Step { name: "inputs", remove: |file, choice| in_functions(file, |it, edits| inputs::physical(it, choice, edits)) },
    PRODUCERS,
];

/// Says which parts are to go.
pub struct Choice<'a> {
    chosen: &'a [bool],
    asked: usize,
}

impl<'a> Choice<'a> {
    pub fn of(chosen: &'a [bool]) -> Choice<'a> {
        Choice { chosen, asked: 0 }
    }

    /// Whether the next part is to go.
    pub fn takes(&mut self) -> bool {
        self.asked += 1;
        self.chosen.get(self.asked - 1) == Some(&true)
    }

    pub fn asked(&self) -> usize {
        self.asked
    }
}

fn cutting(file: &File, choice: &mut Choice, choose: fn(&Function, &mut Choice, &mut Cut)) -> Vec<Edit> {
    in_functions(file, |function, edits| {
        let mut cut = Cut::default();
        choose(function, choice, &mut cut);
        cut.make(function, edits);
    })
}

fn functions(file: &File, choice: &mut Choice) -> Vec<Edit> {
    let (text, mut edits, mut gone) = (file.text, Vec::new(), FxHashSet::default());
    let mut previous_end = file.outline.module.map_or(0, |module| module.end);
    for &span in &file.outline.functions {
        let before = Span { start: std::mem::replace(&mut previous_end, span.end), end: span.start };
        if file.outline.functions.len() > 1 && choice.takes() {
            let opener = lines(text, before).filter(|&line| text[line].starts_with("---")).last();
            let closer = text[span.end as usize..].starts_with("...").then(|| lines_of(text, Span::at(span.end)));
            edits.push(remove(opener.unwrap_or(span).to(closer.unwrap_or(span)).to(span)));
            gone.extend(mir::Function::name(text, span).map(|(name, _)| Name::Global(name)));
        }
    }
    // llc would run its passes on an empty machine function for each definition that has none.
    let entities = if gone.is_empty() { None } else { file.outline.module.map(|module| ir::entities(text, module)) };
    for mut entity in entities.into_iter().flatten() {
        if entity.is_definition() && entity.name.as_ref().is_some_and(|name| gone.contains(name)) {
            entity.declare();
            edits.push(replace(entity.span, entity.written(text)));
        }
    }
    edits
}

/// All but terminators. The two ends of a call frame go together.
fn instructions(function: &Function, choice: &mut Choice, cut: &mut Cut) {
    // Passes over SSA expect each register to have a definition.
    cut.has_stand_ins = function.properties.is_ssa;
    let frame = function.call_frame_opcodes();
    let mut takes_frame = None;
    for instr in function.instructions().filter(|&instr| !is_terminator(instr)) {
        let is_taken = match frame {
            Some((setup, _)) if instr.opcode() == setup => *takes_frame.insert(choice.takes()),
            Some((_, destroy)) if instr.opcode() == destroy => takes_frame.take().unwrap_or_else(|| choice.takes()),
            _ if instr.syntax().opens_bundle => false,
            _ => choice.takes(),
        };
        if is_taken {
            cut.instructions.insert(instr.id());
        }
    }
    let heads = function.instructions().filter(|instr| instr.syntax().opens_bundle && !is_terminator(*instr));
    for head in heads {
        let is_emptied = head.bundle().skip(1).all(|member| cut.instructions.contains(&member.id()));
        // A head that is a real instruction is a part like any other, once it is alone.
        let is_taken = if head.name() == "BUNDLE" && head.bundle().len() > 1 { is_emptied } else { choice.takes() };
        cut.instructions.extend(is_taken.then_some(head.id()));
    }
}

pub fn is_terminator(instr: Instr) -> bool {
    !instr.is_in_bundle() && instr.is(isa::OpcodeFlags::TERMINATOR)
}

/// Removes `IMPLICIT_DEF`s. Their readers become `undef`.
fn stand_ins(function: &Function, choice: &mut Choice, cut: &mut Cut) {
    for instr in function.instructions() {
        if instr.name() == "IMPLICIT_DEF" && function.properties.is_ssa && choice.takes() {
            cut.instructions.insert(instr.id());
        }
    }
}

fn blocks(function: &Function, choice: &mut Choice, cut: &mut Cut) {
    cut.has_stand_ins = function.properties.is_ssa;
    let count = function.blocks().len();
    for block in function.blocks() {
        if count > 1 && choice.takes() {
            cut.blocks.insert(block.id());
        }
    }
    if cut.blocks.len() == count {
        cut.blocks.retain(|&block| block.index() > 0);
    }
}

fn terminators(function: &Function, choice: &mut Choice, cut: &mut Cut) {
    cut.has_stand_ins = function.properties.is_ssa;
    for instr in function.instructions() {
        if is_terminator(instr) && choice.takes() {
            cut.instructions.insert(instr.id());
        }
    }
}

/// Removes the edges that no branch names: those to landing pads and through jump tables.
fn unnamed_edges(function: &Function, choice: &mut Choice, cut: &mut Cut) {
    for block in function.blocks() {
        let implied: FxHashSet<_> = block.implied_successors().collect();
        for successor in block.successors() {
            if !implied.contains(&successor.id()) && choice.takes() {
                cut.edges.insert((block.id(), successor.id()));
            }
        }
    }
}

/// The readers of a result get another register of its kind: one that the producer reads, or else an earlier result.
fn producers(function: &Function, choice: &mut Choice, cut: &mut Cut) {
    cut.has_stand_ins = function.properties.is_ssa;
    let is_single = |vreg: &VReg| function.vreg(*vreg).def_count == 1;
    let reads = function.instructions().flat_map(Instr::operands).filter(|operand| operand.is_use());
    let read: FxHashSet<VReg> = reads.filter_map(Operand::vreg).collect();
    // For each kind, the last result in the entry block, which dominates all others.
    let mut from_entry = FxHashMap::default();
    for block in function.blocks() {
        let mut last = from_entry.clone();
        for instr in block.top_level() {
            let registers = |are_defs| {
                let whole = instr.operands().iter().filter(move |it| it.is_def() == are_defs && it.subreg.is_none());
                whole.filter_map(Operand::vreg).filter(is_single)
            };
            let kind = |vreg| registers::annotation(function, vreg);
            let substitute = |result| {
                let source =
                    if instr.is_phi() { None } else { registers(false).find(|&source| kind(source) == kind(result)) };
                Some((result, source.or_else(|| last.get(&kind(result)).copied())?))
            };
            let substitutes: Vec<_> =
                registers(true).filter(|result| read.contains(result)).filter_map(substitute).collect();
            if !substitutes.is_empty() && !is_terminator(instr) && choice.takes() {
                cut.instructions.insert(instr.id());
                for (result, source) in substitutes {
                    cut.substitutes.insert(result, cut.substitutes.get(&source).copied().unwrap_or(source));
                }
            }
            last.extend(registers(true).map(|result| (kind(result), result)));
        }
        if block.is_entry() {
            from_entry = last;
        }
    }
}
