//! Finds the first instruction at which the two runs of a counterexample part.
//!
//! That is a [misread](super::misread) if there is one, and else the earliest [suspect](super::story) that the
//! difference depends on through suspects.

use model::diagnostic::{Diagnostic, Related};
use model::{Instr, InstrId};
use rustc_hash::{FxHashMap, FxHashSet};
use semantics::Key;
use semantics::interpreter::{Inputs, Read, Setting, Step};

use super::difference::{Difference, What};
use super::lockstep::{Ending, Then};
use super::order::{Order, noun};
use super::story::{NEW, OLD, Story, is_active, neighbours};
use super::{Bench, wording};
use crate::pair::Version;
use crate::rules::{CHANGED_ORDER, CHANGED_RESULT};

/// How many other inputs are tried in order to name a misread as the cause.
const MISREAD_SEEDS: u64 = 3;

pub(super) fn counterexample(bench: &Bench, inputs: &Inputs) -> Vec<Diagnostic> {
    let (small, original) = (bench.shrink(inputs), inputs);
    let inputs = small.as_ref().unwrap_or(inputs);
    let run = bench.run(inputs, Setting { records_steps: true, ..bench.wary_setting() }, Then::Finish);
    let Ending::Differs(difference) = &run.ending else { return Vec::new() };
    let story = Story::new(bench, &run);
    if let Some(finding) = story.changed_barrier(difference) {
        return vec![finding];
    }
    let mut order = Order::default();
    order.add(&run);
    let mut reordered = order.findings(bench.pair);
    reordered.retain(|finding| finding.rule.name == CHANGED_ORDER.name);
    if !reordered.is_empty() {
        return reordered;
    }
    let effect = format!(
        "{}{}",
        wording::inputs(bench, inputs, &run, difference, small.is_some()),
        wording::effect(bench, difference)
    );
    // The zeros of a small input hide where two values were first mixed up.
    let mut tried =
        [original.clone()].into_iter().chain((0..MISREAD_SEEDS).map(|seed| Inputs::new(seed, bench.constants.clone())));
    let misread = tried.find_map(|inputs| bench.misread(&inputs, bench.setting(), Some(&effect)).0);
    vec![misread.unwrap_or_else(|| story.culprit(difference, effect))]
}

/// For a run in which only the old version has come to a barrier of the work-group. If the edit has deleted one, it
/// does not matter what the way there rests on.
pub(super) fn deleted_barrier(bench: &Bench, inputs: &Inputs, difference: &Difference) -> Option<Diagnostic> {
    let (old, new) = (&bench.pair.old, &bench.pair.new);
    let barrier = old.instr(difference.instrs[OLD]?);
    let count =
        |version: &Version| version.function.instructions().filter(|it| it.name().starts_with("S_BARRIER")).count();
    let is_deleted =
        matches!(difference.what, What::Event) && barrier.name().starts_with("S_BARRIER") && count(new) < count(old);
    if !is_deleted || !bench.edit.keeps_cfg {
        return None;
    }
    let run = bench.run(inputs, Setting { records_steps: true, ..bench.setting() }, Then::Finish);
    let Ending::Differs(difference) = &run.ending else { return None };
    Story::new(bench, &run).changed_barrier(difference)
}

impl Story<'_> {
    /// A barrier that has come, gone, or changed places with another.
    fn changed_barrier(&self, difference: &Difference) -> Option<Diagnostic> {
        let (pair, events) = (self.pair, &self.run.events);
        let mut counts = FxHashMap::<_, [usize; 2]>::default();
        for side in [OLD, NEW] {
            for instr in self.version(side).function.instructions() {
                counts.entry(barrier_name(instr)).or_default()[side] += 1;
            }
        }
        let is_surplus = |side: usize, id: InstrId| {
            let counts = counts[&barrier_name(self.version(side).instr(id))];
            counts[side] > counts[1 - side]
        };
        for side in [OLD, NEW]
            .into_iter()
            .filter(|_| matches!(difference.what, What::Event) || events[OLD].len() != events[NEW].len())
        {
            let others: FxHashSet<_> =
                self.version(1 - side).function.instructions().map(|it| neighbours(it)).collect();
            let mut seen = FxHashSet::default();
            let executed = events[side].iter().filter_map(|event| event.instr).filter(|&id| seen.insert(id));
            let surplus: Vec<_> = executed.take(256).filter(|&id| is_surplus(side, id)).collect();
            let is_unmatched = |id: &&InstrId| !others.contains(&neighbours(self.version(side).instr(**id)));
            let unmatched =
                surplus.iter().find(is_unmatched).or(surplus.iter().find(|&&id| Some(id) == difference.instrs[side]));
            match (unmatched.or(surplus.first()), side) {
                (Some(&gone), OLD) => {
                    let place = self.place_after(gone);
                    return Some(Diagnostic::new(
                        &CHANGED_ORDER,
                        pair.new.span_of(place),
                        format!("{} is gone from before this", pair.in_old(gone)),
                    ));
                }
                (Some(&added), _) => {
                    return Some(Diagnostic::new(
                        &CHANGED_ORDER,
                        pair.new.span_of(Some(added)),
                        format!("this {} is new", noun(pair.new.instr(added))),
                    ));
                }
                (None, _) => {}
            }
        }
        // The new run has come early to a barrier that the old one met later, and the other way round.
        let [Some(was), Some(now)] = difference.steps else { return None };
        let is_later = |side: usize, signature: Key, after: u32| {
            (after as usize + 1..self.signatures[side].len()).find(|&it| self.signatures[side][it] == signature)
        };
        is_later(OLD, self.signatures[NEW][now as usize], was)
            .filter(|_| matches!(difference.what, What::Event | What::Argument { .. }))?;
        let passed = self.step(NEW, is_later(NEW, self.signatures[OLD][was as usize], now)? as u32).instr;
        let moved = pair.new.instr(self.step(NEW, now).instr);
        let message = format!(
            "this {} moved above the {} on line {}",
            noun(moved),
            noun(pair.new.instr(passed)),
            pair.new.line(passed)
        );
        (passed != moved.id()).then(|| Diagnostic {
            related: vec![self.related(passed, "it came after this")],
            ..Diagnostic::new(&CHANGED_ORDER, moved.opcode_span(), message)
        })
    }

    /// The step of the new run at which it first goes another way than the old one.
    fn first_other_turn(&self, before: Option<u32>) -> Option<u32> {
        let turns = |side: usize| {
            let steps = &self.run.records[side].steps;
            let next = move |at: usize| {
                (at + 1..steps.len()).find(|&it| !steps[it].is_move).map(|it| self.signatures[side][it])
            };
            (0..steps.len()).filter(|&at| steps[at].is_branch).map(move |at| (at as u32, next(at)))
        };
        let goes_elsewhere = |&((was, then), (now, next)): &((u32, _), (u32, _))| {
            then != next
                && (self.shapes[OLD][was as usize] != self.shapes[NEW][now as usize]
                    || self.step(OLD, was).results.last().map(|it| it.0.get(0).value)
                        != self.step(NEW, now).results.last().map(|it| it.0.get(0).value))
        };
        let (_, (turn, _)) = turns(OLD).zip(turns(NEW)).find(goes_elsewhere)?;
        before.is_none_or(|before| turn < before).then_some(turn)
    }

    /// `effect` says what the input is, and what comes of it.
    fn culprit(&self, difference: &Difference, effect: String) -> Diagnostic {
        let pair = self.pair;
        let is_explained = |&root: &u32| !self.known[OLD].contains(&self.signatures[NEW][root as usize]);
        let turn = self.first_other_turn(difference.steps[NEW].filter(is_explained));
        let Some(root) = turn.or(difference.steps[NEW]) else {
            // What the old version did is simply not done.
            let gone = difference.steps[OLD].map(|step| self.step(OLD, step).instr);
            let place = gone.and_then(|gone| self.place_after(gone)).or(difference.instrs[NEW]);
            let note = gone.map(|gone| Related {
                span: pair.new.span_of(place),
                message: format!("{} has no counterpart", pair.in_old(gone)),
            });
            return Diagnostic {
                related: Vec::from_iter(note),
                ..Diagnostic::new(&CHANGED_RESULT, pair.new.span_of(place), effect)
            };
        };
        let number = self.earliest_suspect(root);
        let (step, instr) = (self.step(NEW, number), pair.new.instr(self.step(NEW, number).instr));
        let counterpart = if number == root && turn.is_none() {
            difference.steps[OLD].filter(|&it| self.shapes[OLD][it as usize] == self.shapes[NEW][root as usize])
        } else {
            None
        };
        let counterpart = counterpart.or_else(|| self.counterpart(number));
        if let Some(other) =
            counterpart.filter(|&it| self.shapes[OLD][it as usize] == self.shapes[NEW][number as usize])
        {
            let old = self.step(OLD, other);
            let differs = |(was, now): &(&Read, &Read)| {
                (0..self.lane_count)
                    .any(|lane| is_active(step, lane) && was.value.get(lane).difference(now.value.get(lane)).0 != 0)
            };
            if let Some((was, now)) =
                old.reads.iter().zip(&step.reads).find(differs).filter(|(_, now)| now.variable.is_some())
            {
                return self.changed_value(step, [was, now], Some(&effect));
            }
        }
        let lane = difference.lane.or((0..self.lane_count).find(|&lane| is_active(step, lane))).unwrap_or(0);
        let gives = |step: &Step| wording::result(step, lane);
        let before = counterpart.map(|it| self.step(OLD, it)).and_then(|old| {
            let (name, line) = (pair.old.instr(old.instr).name(), pair.old.line(old.instr));
            Some(format!(", where `{name}` on line {line} of the old version gave {}", gives(old)?))
        });
        let note =
            gives(step).map(|value| format!("`{}` gives {value} here{}", instr.name(), before.unwrap_or_default()));
        let related = Vec::from_iter(note.map(|message| Related { span: instr.opcode_span(), message }));
        Diagnostic { related, ..Diagnostic::new(&CHANGED_RESULT, instr.opcode_span(), effect) }
    }
}

/// Barriers of one name are counted together.
fn barrier_name(instr: Instr) -> (bool, Option<&'static str>) {
    let is_call = instr.opcode().is(isa::OpcodeFlags::CALL);
    (is_call, (!is_call && !instr.opcode().is(isa::OpcodeFlags::RETURN)).then(|| instr.name()))
}
