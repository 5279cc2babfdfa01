//! Shows that instructions read the values that they read.
//!
//! A *question* asks whether a value of the old version is one of the new. Answering it may raise others:
//! - What was undefined may now be anything. A copy is its source.
//! - Two results are the same if their instructions are partners, for every pair of partners is checked by itself. Two
//!   pure instructions of one shape also give the same results if they read the same values.
//! - A merge is the same as a value if it is so on every way into its block.
//!
//! A question that comes up again is taken to hold. That is induction over the trips around a loop, and it is sound
//! because each question is answered once, and every "no" is reported.
//!
//! The first attempt starts from the instructions that have effects, and ignores how pure ones were paired, so that
//! an unlucky pairing can cause no error. Only if it fails does a second trust the pairing, which stops each fault at
//! the instruction that has it.
//!
//! [`questions`] raises them for a pair of instructions, [`answers`] decides one, and [`blame`] deals with a "no".

mod answers;
mod blame;
mod questions;

use model::{Input, InstrId};
use rustc_hash::FxHashSet;

use super::pairing::Pairing;
use super::roles::Role;
use super::values::ValueId;
use super::version::Version;

/// The number of questions for each value and use, beyond which the proof gives up. Real code needs about one.
const EFFORT: usize = 32;

/// A port of an instruction, in both versions.
#[derive(Clone, Copy)]
pub(super) struct Read {
    pub reader: InstrId,
    pub port: Input,
    /// One cell of the port.
    pub values: Both,
    /// Why a difference here proves nothing.
    excuse: Option<Doubt>,
}

/// A value of the old version, and one of the new.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Both {
    pub was: ValueId,
    pub now: ValueId,
}

pub(super) struct Misread {
    pub read: Read,
    /// Where the two values come from, on a path on which they differ.
    pub sources: Both,
    /// The copies, spills and reloads on the way from the new source, last first.
    pub moves: Vec<InstrId>,
}

/// Why something could not be decided. [`Self::Removed`] has an instruction of the old version, and the rest of the new.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Doubt {
    Added(InstrId),
    Removed(InstrId),
    Replaced(InstrId),
    Commuted(InstrId),
    LostOperand(InstrId),
    LeftBlock(InstrId),
    OtherThreads(InstrId),
    OtherLoad(InstrId),
    CalleeSaved(InstrId),
    Bundled(InstrId),
    TooCostly,
}

#[derive(Default)]
pub(super) struct Outcome {
    pub misreads: Vec<Misread>,
    pub doubts: Vec<Doubt>,
}

pub(super) fn run(pairing: &Pairing) -> Outcome {
    let Pairing { old, new, .. } = *pairing;
    let pairs = || new.work().filter_map(|instr| Some((pairing.old_of(instr)?, instr)));
    let mut proof = Proof::new(pairing);
    let mut effects = pairs().filter(|&(instr, _)| !old.role(instr).is_pure());
    if effects.any(|(old, new)| !proof.check(old, new)) {
        proof = Proof::new(pairing);
    }
    // What no effect depends on is still held to its partner.
    proof.trusts_pairing = true;
    for (old, new) in pairs() {
        if !proof.is_checked[old.index()] {
            proof.check(old, new);
        }
    }
    proof.outcome.doubts.extend(lone_effects(pairing));
    proof.outcome
}

/// The effects that only one version has, which no question comes to. A load may be dropped, but not added.
fn lone_effects(pairing: &Pairing) -> Vec<Doubt> {
    let Pairing { old, new, .. } = *pairing;
    let reads_registers = |version: &Version, instr| !version.values.ports(instr).is_empty();
    let matters = |version: &Version, instr| match version.role(instr) {
        Role::Hint => reads_registers(version, instr),
        role => role.is_ordered(),
    };
    let added = new.work().filter(|&instr| pairing.is_added(instr) && matters(new, instr));
    let removed = old.work().filter(|&it| pairing.is_removed(it) && matters(old, it) && old.role(it) != Role::Load);
    added.map(Doubt::Added).chain(removed.map(Doubt::Removed)).collect()
}

#[derive(Clone, Copy)]
struct Question {
    values: Both,
    /// An index into [`Proof::reads`]: who is to blame for a "no".
    read: usize,
    /// An index into [`Proof::trail`].
    last_move: Option<usize>,
    /// The values to report, if this only asks whether two other instructions happen to compute the same.
    stands_for: Option<Both>,
}

struct Proof<'p, 'f> {
    pairing: &'p Pairing<'p, 'f>,
    old: &'p Version<'f>,
    new: &'p Version<'f>,
    trusts_pairing: bool,
    /// By instruction of the old version.
    is_checked: Vec<bool>,
    questions: Vec<Question>,
    reads: Vec<Read>,
    /// Each move that was passed, and the one that was passed before it.
    trail: Vec<(InstrId, Option<usize>)>,
    asked_values: FxHashSet<Both>,
    asked_instrs: FxHashSet<(InstrId, InstrId)>,
    /// The instructions of the new version that have been found to read a wrong value.
    blamed: FxHashSet<InstrId>,
    /// For each misread, the writers of the old value and of the new.
    reported: FxHashSet<[Option<InstrId>; 2]>,
    effort_left: usize,
    outcome: Outcome,
}

impl<'p, 'f> Proof<'p, 'f> {
    fn new(pairing: &'p Pairing<'p, 'f>) -> Self {
        let Pairing { old, new, .. } = *pairing;
        Proof {
            pairing,
            old,
            new,
            trusts_pairing: false,
            is_checked: vec![false; old.function.instructions().len()],
            questions: Vec::new(),
            reads: Vec::new(),
            trail: Vec::new(),
            asked_values: FxHashSet::default(),
            asked_instrs: FxHashSet::default(),
            blamed: FxHashSet::default(),
            reported: FxHashSet::default(),
            effort_left: EFFORT * (old.values.size() + new.values.size()),
            outcome: Outcome::default(),
        }
    }

    /// Answers all that a pair of instructions raises, and says whether no misread has been found so far.
    fn check(&mut self, old: InstrId, new: InstrId) -> bool {
        self.ask_about_ports(old, new, None);
        while let Some(question) = self.questions.pop() {
            let has_failed = !self.trusts_pairing && !self.outcome.misreads.is_empty();
            if has_failed || !self.spend(1) {
                self.questions.clear();
            } else if question.stands_for.is_none() || !self.blamed.contains(&self.reads[question.read].reader) {
                self.answer(question);
            }
        }
        self.reads.clear();
        self.trail.clear();
        self.outcome.misreads.is_empty()
    }

    /// Whether the proof may go on. Running out raises one doubt.
    fn spend(&mut self, effort: usize) -> bool {
        let runs_out = self.effort_left > 0 && effort >= self.effort_left;
        if runs_out {
            self.outcome.doubts.push(Doubt::TooCostly);
        }
        self.effort_left = self.effort_left.saturating_sub(effort);
        self.effort_left > 0
    }
}
