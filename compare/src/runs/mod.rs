//! Runs both versions on the same inputs, to find one that tells them apart or else to gain some confidence.
//!
//! The inputs are seeded, and the work is bounded, so the same pair always gets the same verdict. [`search`] chooses
//! them. A difference counts only if [`confirm`] can put it down to nothing but the edit.

mod confirm;
mod coverage;
mod difference;
mod explain;
mod lockstep;
mod misread;
mod order;
mod search;
mod story;
mod wording;

use std::rc::Rc;

use model::Function;
use model::diagnostic::Diagnostic;
use rustc_hash::{FxHashMap, FxHashSet};
use semantics::interpreter::{Layout, OneSided, Setting, UnknownResults, active_lanes};
use semantics::program::{Exit, Kind, Program};
use semantics::{FloatOperator, Key, Operator};

use self::search::Search;
use crate::pair::Pair;
use crate::rules::UNPROVEN;
use crate::{Effort, Outcome, Verdict};

/// What all runs of a pair share.
struct Bench<'b> {
    pair: &'b Pair<'b>,
    /// The second is for confirming a difference.
    layouts: [Layout; 2],
    lanes: Vec<u8>,
    one_sided: OneSided,
    /// The numbers that the code mentions.
    constants: Rc<[u64]>,
    budget: Budget,
    may_extend_values: bool,
    edit: misread::Edit,
}

/// Work is counted in nodes that are run.
struct Budget {
    /// For each version in one run.
    run: usize,
    /// For all runs. Forced ones may double it.
    search: usize,
    /// For the runs that are repeated in search of a misread.
    examinations: usize,
}

impl Budget {
    /// `size` is the number of nodes in both programs.
    fn thorough(size: usize) -> Budget {
        Budget { run: 4000 + 4 * size, search: 160_000 + 12 * size, examinations: usize::MAX }
    }

    /// It is about the same as [`Self::thorough`] for a small function, and grows more slowly.
    fn brief(size: usize) -> Budget {
        Budget { run: 4000 + 2 * size, search: 160_000 + 2 * size, examinations: 150_000 }
    }
}

pub(crate) fn run(pair: &Pair, effort: Effort) -> Outcome {
    let bench = Bench::new(pair, effort);
    let mut search = Search::new(&bench);
    let counterexample = search.run();
    let mut findings = match counterexample {
        Some(inputs) => explain::counterexample(&bench, &inputs),
        None => search.finding.take().map_or_else(|| search.order.findings(pair), |finding| vec![finding]),
    };
    if findings.is_empty() {
        let reason = search.inconclusive.take().or_else(|| search.coverage.gap(pair));
        findings.extend(reason.map(|(span, reason)| Diagnostic::new(&UNPROVEN, span, format!("not proved: {reason}"))));
    }
    let outcome = if findings.is_empty() { Outcome::new(Verdict::Tested) } else { Outcome::of_findings(findings) };
    Outcome { runs: search.agreed, ..outcome }
}

impl<'b> Bench<'b> {
    fn new(pair: &'b Pair<'b>, effort: Effort) -> Bench<'b> {
        let programs = [&pair.old.program, &pair.new.program];
        let versions = [&pair.old, &pair.new].map(|version| (version.function, &version.program));
        let mut constants: Vec<u64> = programs.iter().flat_map(|program| compared_constants(program)).collect();
        constants.extend(cases(programs[0]));
        constants.sort_unstable();
        constants.dedup();
        let size: usize = programs.iter().flat_map(|program| &program.blocks).map(|block| block.code.len() + 1).sum();
        let edit = misread::Edit::of(pair);
        let is_thorough = effort == Effort::ProofAndRuns || edit.is_schedule;
        Bench {
            pair,
            layouts: [0, 1].map(|variant| Layout::of(&versions, &pair.interface, variant)),
            lanes: if semantics::execution_mask(pair.old.function).is_some() { lanes(pair) } else { vec![0] },
            one_sided: one_sided(programs),
            constants: constants.into(),
            budget: if is_thorough { Budget::thorough(size) } else { Budget::brief(size) },
            may_extend_values: may_extend_values(pair.old.function),
            edit,
        }
    }

    /// The setting of an ordinary run.
    fn setting(&self) -> Setting<'_> {
        Setting {
            layout: &self.layouts[0],
            storage: &self.pair.storage,
            stack_pointer: self.pair.interface.stack_pointer,
            has_other_frame: self.pair.has_other_frame(),
            lanes: &self.lanes,
            one_sided: &self.one_sided,
            keeps_all_promises: false,
            extends_values: false,
            is_lenient: false,
            unknown_results: UnknownResults::Random,
            records_steps: false,
            forced: &[],
        }
    }
}

/// Only RISC-V's passes rely on how the ABI extends values. A dump does not show whether it does.
fn may_extend_values(function: &Function) -> bool {
    let has_attribute = |text: &str| ["signext", "zeroext"].iter().any(|word| text.contains(word));
    function.isa.name() == "RISCV" && function.module.map_or(function.is_dump(), |module| has_attribute(module.text()))
}

fn code(program: &Program) -> impl Iterator<Item = &Kind> {
    program.code().map(|value| &program.node(value).kind)
}

fn constant(program: &Program, value: u32) -> Option<u128> {
    if let Kind::Constant(constant) = program.node(value).kind { Some(constant) } else { None }
}

fn compared_constants(program: &Program) -> impl Iterator<Item = u64> {
    code(program).filter_map(|kind| match kind {
        Kind::Apply(Operator::Eq | Operator::Ult | Operator::Slt | Operator::And | Operator::Xor, operands) => {
            operands.iter().find_map(|&operand| constant(program, operand)).map(|it| it as u64)
        }
        Kind::Set { value, .. } => constant(program, *value).map(|it| it as u64),
        _ => None,
    })
}

/// For each block that a jump table leads to, and that is not unreachable, its first entry.
fn cases(program: &Program) -> Vec<u64> {
    let (mut cases, mut seen) = (Vec::new(), FxHashSet::default());
    for block in &program.blocks {
        let Exit::Indirect { targets, .. } = &block.exit else { continue };
        for target in targets {
            let next = program.block(target.block);
            let is_unreachable = next.code.is_empty() && matches!(next.exit, Exit::Stop);
            if seen.insert(target.block) && !is_unreachable {
                cases.push((target.offset / 4).into());
            }
        }
    }
    cases
}

/// The lanes to model: those that start active, those that are named by their numbers, and an inactive one if the
/// caller sees any.
fn lanes(pair: &Pair) -> Vec<u8> {
    let wave_size = if pair.old.function.subtarget.has("wavefrontsize32") { 32 } else { 64 };
    let mut lanes: Vec<u8> = active_lanes(wave_size).into();
    lanes.extend((!pair.interface.whole_wave.is_empty()).then_some(wave_size - 1));
    for program in [&pair.old.program, &pair.new.program] {
        for kind in code(program) {
            let is_lane_id = |value| matches!(program.node(value).kind, Kind::Apply(Operator::LaneId, _));
            if let Kind::Apply(operator, operands) = kind
                && (*operator == Operator::ReadLane || (*operator == Operator::Eq && is_lane_id(operands[0])))
            {
                lanes.extend(constant(program, operands[1]).map(|lane| lane as u8 % wave_size));
            }
        }
    }
    lanes.sort_unstable();
    lanes.dedup();
    lanes
}

fn one_sided(programs: [&Program; 2]) -> OneSided {
    let (mut shapes, mut fused, mut lane_reads) = (FxHashMap::<Key, isize>::default(), 0, 0);
    let mut operators = FxHashMap::<Operator, isize>::default();
    for (program, sign) in programs.into_iter().zip([1, -1]) {
        for value in program.code().filter(|&value| !program.only_moves(value)) {
            if let Kind::Apply(operator, _) = program.node(value).kind {
                *operators.entry(operator).or_default() += sign;
            }
        }
        // Dead code counts too, as an edit may have made it dead.
        for node in &program.nodes {
            match node.kind {
                Kind::Call(index) => *shapes.entry(program.calls[index as usize].shape).or_default() += sign,
                Kind::Apply(Operator::Float(FloatOperator::FusedMulAdd), _) => fused += sign,
                Kind::Apply(Operator::ReadLane, _) => lane_reads += sign,
                _ => {}
            }
        }
    }
    let shapes = shapes.into_iter().filter(|&(_, surplus)| surplus != 0).map(|(shape, _)| shape).collect();
    OneSided {
        shapes,
        fused_floats: fused != 0,
        lane_reads: lane_reads != 0,
        operators: operators.values().any(|&surplus| surplus != 0),
    }
}
