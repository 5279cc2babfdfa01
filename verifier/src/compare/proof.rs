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

use isa::OpcodeFlags;
use mir::body::RegisterFlags;
use rustc_hash::FxHashSet;

use super::aliasing::{Access, Overlap};
use super::lower::is_mark;
use super::pairing::Pairing;
use super::roles::Role;
use super::values::{Node, Port, ValueId};
use super::version::Version;
use crate::model::{BlockId, Input, Instr, InstrId};

/// The number of questions for each value and use, beyond which the proof gives up. Real code needs about one.
const EFFORT: usize = 32;
/// No target runs more instructions at once.
const MAX_BUNDLE: usize = 8;
const MOVES_SHOWN: usize = 8;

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
    let reads_registers = |version: &Version, instr| !version.values.ports(instr).is_empty();
    let matters = |version: &Version, instr| match version.role(instr) {
        Role::Hint => reads_registers(version, instr),
        role => role.is_ordered(),
    };
    let added = new.work().filter(|&instr| pairing.is_added(instr) && matters(new, instr));
    let removed = old.work().filter(|&it| pairing.is_removed(it) && matters(old, it) && old.role(it) != Role::Load);
    proof.outcome.doubts.extend(added.map(Doubt::Added).chain(removed.map(Doubt::Removed)));
    proof.outcome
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
    blamed: FxHashSet<InstrId>,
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

    /// Whether no misread has been found so far.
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

    fn spend(&mut self, effort: usize) -> bool {
        if (1..=effort).contains(&self.effort_left) {
            self.outcome.doubts.push(Doubt::TooCostly);
        }
        self.effort_left = self.effort_left.saturating_sub(effort);
        self.effort_left > 0
    }

    /// Raises a question for each cell that two instructions of one shape read. A "no" is blamed on `new`, unless the
    /// questions are raised on behalf of another.
    fn ask_about_ports(&mut self, old: InstrId, new: InstrId, on_behalf_of: Option<Question>) {
        if !self.asked_instrs.insert((old, new)) {
            return;
        }
        self.is_checked[old.index()] |= on_behalf_of.is_none();
        let (pairing, instr) = (self.pairing, self.old.instr(old));
        let excuse = match () {
            () if pairing.is_added(new) => Some(Doubt::Added(new)),
            () if pairing.is_removed(old) => Some(Doubt::Removed(old)),
            () if pairing.is_guess(old, new) => Some(Doubt::Replaced(new)),
            () => None,
        };
        for &port in self.old.values.ports(old).iter().rev().filter(|port| !port.is_undef) {
            let Some(other) = pairing.port(old, new, port.name) else {
                if matches!(port.name, Input::Operand(at) if !is_mark(instr, &instr.operands()[at])) {
                    self.outcome.doubts.push(Doubt::LostOperand(new));
                }
                continue;
            };
            let excuse = match port.is_mask_of(instr).then(|| self.displacement(old, new)) {
                Some(Displacement::Rematerialised) => continue,
                Some(Displacement::OtherBlock) => Some(Doubt::OtherThreads(new)),
                _ if excuse.is_some() => excuse,
                _ if is_callee_saved(instr, port) => Some(Doubt::CalleeSaved(new)),
                _ => self.is_commuted(old, new, port, other).then_some(Doubt::Commuted(new)),
            };
            if reads_own_bundle(self.new, new, other) && !reads_own_bundle(self.old, old, port) {
                self.outcome.doubts.push(Doubt::Bundled(new));
            }
            self.ask_about_cells((port, other), new, excuse, on_behalf_of);
        }
    }

    fn ask_about_cells(
        &mut self,
        ports: (Port, Port),
        reader: InstrId,
        excuse: Option<Doubt>,
        outer: Option<Question>,
    ) {
        let cells = self.old.values.list(ports.0.values).iter().zip(self.new.values.list(ports.1.values));
        for (&was, &now) in cells.rev() {
            let values = Both { was, now };
            self.reads.push(match outer.map(|outer| self.reads[outer.read]) {
                Some(read) => Read { excuse: read.excuse.or(excuse), ..read },
                None => Read { reader, port: ports.1.name, values, excuse },
            });
            self.questions.push(Question {
                values,
                read: self.reads.len() - 1,
                last_move: outer.and_then(|outer| outer.last_move),
                stands_for: outer.map(|outer| outer.stands_for.unwrap_or(outer.values)),
            });
        }
    }

    fn displacement(&self, old: InstrId, new: InstrId) -> Displacement {
        let (from, to) = (self.old.block_of(old), self.new.block_of(new));
        let instr = self.old.instr(old);
        let defines_virtual = instr.operand(0).is_some_and(|result| result.vreg().is_some());
        let may_repeat = defines_virtual && instr.opcode().is(OpcodeFlags::REMATERIALIZABLE);
        match () {
            () if from == to && (!may_repeat || self.pairing.are_spelled_alike(old, new)) => Displacement::SameBlock,
            () if may_repeat && instr.function.cfg().dominates(from, to) => Displacement::Rematerialised,
            () => Displacement::OtherBlock,
        }
    }

    /// Whether a port seems to have changed places with another. Only the target knows which of them may.
    fn is_commuted(&self, old: InstrId, new: InstrId, port: Port, now: Port) -> bool {
        let agree = |old, new| self.pairing.seem_to_agree(old, new);
        let is_swapped_with = |other: &Port| {
            let is_distinct =
                self.old.values.list(other.values) != self.old.values.list(port.values) && !other.is_undef;
            is_distinct
                && agree(*other, now)
                && self.pairing.port(old, new, other.name).is_some_and(|it| agree(port, it))
        };
        self.old.instr(old).opcode().is(OpcodeFlags::COMMUTABLE)
            && !self.pairing.are_spelled_alike(old, new)
            && self.old.values.ports(old).iter().take(8).any(is_swapped_with)
    }

    fn answer(&mut self, question: Question) {
        let Both { was, now } = question.values;
        if !self.old.values.is_defined(was) {
            return;
        }
        match (self.old.values.node(was), self.new.values.node(now)) {
            (Node::Entry(a), Node::Entry(b)) if a == b => {}
            (Node::Result { instr: old, operand, cell }, Node::Result { instr: new, operand: other, cell: at })
                if cell == at
                    && self.old.shape(old) == self.new.shape(new)
                    && self.pairing.operand(old, new, operand as usize) == Some(other as usize) =>
            {
                self.compare_results(old, new, question);
            }
            _ if !self.asked_values.insert(question.values) => {}
            (Node::Copy { instr: old, source: was }, Node::Copy { instr: new, source: now }) => {
                self.pass_copies((old, new), Both { was, now }, question);
            }
            (Node::Copy { source, .. }, _) => self.ask(Both { was: source, now }, question),
            (_, Node::Copy { instr, source }) => self.pass_move(instr, Both { was, now: source }, question),
            (old, new) => self.open_merges(old, new, question),
        }
    }

    fn ask(&mut self, values: Both, question: Question) {
        self.questions.push(Question { values, ..question });
    }

    fn pass_move(&mut self, instr: InstrId, values: Both, mut question: Question) {
        if question.stands_for.is_none() {
            self.trail.push((instr, question.last_move));
            question.last_move = Some(self.trail.len() - 1);
        }
        self.ask(values, question);
    }

    /// If both versions have the very same copy, it is the one that reads the wrong value, and not its readers.
    fn pass_copies(&mut self, (old, new): (InstrId, InstrId), sources: Both, question: Question) {
        if self.pairing.old_of(new) != Some(old) || question.stands_for.is_some() {
            return self.pass_move(new, sources, question);
        }
        let excuse = self.reads[question.read].excuse;
        let mask = self.old.values.ports(old).iter().find(|port| matches!(port.name, Input::Unnamed(_)));
        if let Some(ports) = mask.and_then(|&port| Some((port, self.new.values.port(new, port.name)?)))
            && self.asked_instrs.insert((old, new))
        {
            self.ask_about_cells(ports, new, excuse, None);
        }
        let holds_source = |port: &&Port| self.new.values.list(port.values).contains(&sources.now);
        let Some(port) = self.new.values.ports(new).iter().take(64).find(holds_source) else {
            return self.pass_move(new, sources, question);
        };
        self.reads.push(Read { reader: new, port: port.name, values: sources, excuse });
        self.ask(sources, Question { read: self.reads.len() - 1, last_move: None, ..question });
    }

    fn compare_results(&mut self, old: InstrId, new: InstrId, question: Question) {
        let (role, are_partners) = (self.old.role(old), self.pairing.old_of(new) == Some(old));
        if are_partners && (self.trusts_pairing || !role.is_pure()) {
            return;
        }
        if role == Role::Load {
            return self.compare_loads(old, new, question);
        }
        if !role.is_pure() || !(are_partners || self.new.role(new).is_pure()) {
            return self.refute(question);
        }
        if role == Role::Pinned && self.old.block_of(old) != self.new.block_of(new) {
            return match self.pairing.old_of(new) {
                Some(_) => self.refute(question),
                None => self.outcome.doubts.push(Doubt::LeftBlock(new)),
            };
        }
        // Both have partners, so they are the same only if the old version computed this twice.
        let print = |instr| self.old.prints.deep.of_instr(instr);
        let twin = self.pairing.old_of(new).filter(|_| self.trusts_pairing && self.pairing.new_of(old).is_some());
        if twin.is_some_and(|twin| print(twin) != print(old)) {
            return self.refute(question);
        }
        // A line that has moved to another block has no partner, and answers for itself.
        let has_moved = self.pairing.old_of(new).is_none() && self.pairing.are_spelled_alike(old, new);
        let is_own = question.stands_for.is_none() && (has_moved || !self.trusts_pairing);
        self.ask_about_ports(old, new, (!is_own).then_some(question));
    }

    /// A load can stand in for another from the same address, if nothing between the two writes there.
    fn compare_loads(&mut self, old: InstrId, new: InstrId, question: Question) {
        let twin = self.pairing.old_of(new).filter(|&twin| self.old.block_of(twin) == self.old.block_of(old));
        let print = |instr| self.old.prints.deep.of_instr(instr);
        let Some(twin) = twin.filter(|&twin| print(twin) == print(old)) else { return self.refute(question) };
        if self.asked_instrs.contains(&(old, new)) {
            return;
        }
        let (load, between) = (Access::of(self.old, old), twin.min(old).index() + 1..twin.max(old).index());
        if !self.spend(between.len()) {
            return;
        }
        let overlap = |instr| match self.old.role(instr) {
            Role::Barrier => Overlap::Plain,
            Role::Store => load.overlap(&Access::of(self.old, instr)),
            _ => Overlap::None,
        };
        match between.map(InstrId::new).map(overlap).max().unwrap_or(Overlap::None) {
            Overlap::Plain => return self.refute(question),
            Overlap::Possible => self.outcome.doubts.push(Doubt::OtherLoad(new)),
            Overlap::None => {}
        }
        self.ask_about_ports(old, new, Some(question));
    }

    /// Both values are made on every path to the reader, so one is made later. If that is a merge, the other already
    /// exists on each way into its block.
    fn open_merges(&mut self, old: Node, new: Node, question: Question) {
        let Both { was, now } = question.values;
        let (old_values, new_values) = (&self.old.values, &self.new.values);
        let (old_time, new_time) = (birth(self.old, old), birth(self.new, new));
        let origins = Both { was: old_values.origin(was), now: new_values.origin(now) };
        let ways: Vec<Both> = match (old, new) {
            (Node::Merge { inputs: a, .. }, Node::Merge { inputs: b, .. }) if old_time == new_time => {
                old_values.list(a).iter().zip(new_values.list(b)).map(|(&was, &now)| Both { was, now }).collect()
            }
            _ if origins != question.values => vec![origins],
            (Node::Merge { inputs, .. }, _) if old_time > new_time || is_constant(self.new, new) => {
                old_values.list(inputs).iter().map(|&was| Both { was, now }).collect()
            }
            (_, Node::Merge { inputs, .. }) if new_time > old_time || is_constant(self.old, old) => {
                new_values.list(inputs).iter().map(|&now| Both { was, now }).collect()
            }
            _ => return self.refute(question),
        };
        ways.into_iter().rev().for_each(|values| self.ask(values, question));
    }

    fn refute(&mut self, question: Question) {
        let read = self.reads[question.read];
        let sources = question.stands_for.unwrap_or(question.values);
        let trail = std::iter::successors(question.last_move, |&at| self.trail[at].1);
        let moves: Vec<_> = trail.map(|at| self.trail[at].0).take(MOVES_SHOWN).collect();
        let passes_slot = moves.iter().any(|&instr| self.new.stack.spill(self.new.instr(instr)).is_some());
        let rewrite = [question.values, sources].into_iter().find_map(|it| self.rewrite_behind(it, passes_slot));
        if let Some(doubt) = rewrite.or(read.excuse) {
            return self.outcome.doubts.push(doubt);
        }
        // One lost value is one fault, however many read it.
        let writers = [self.old.values.node(sources.was).writer(), self.new.values.node(sources.now).writer()];
        let is_repeat = writers != [None, None] && !self.reported.insert(writers);
        if self.blamed.insert(read.reader) && !is_repeat {
            self.outcome.misreads.push(Misread { read, sources, moves });
        }
    }

    /// An instruction that only one version has, and that makes one of the values. It may well compute the other.
    fn rewrite_behind(&self, Both { was, now }: Both, passes_slot: bool) -> Option<Doubt> {
        let added = makers(self.new, now).into_iter().find(|&instr| self.pairing.is_added(instr));
        // That the same is computed elsewhere does not show that this one was not folded into a spill or a reload.
        let is_lost = |&instr: &InstrId| {
            self.pairing.is_removed(instr) || (passes_slot && self.pairing.place_of(instr).is_none())
        };
        let removed = || makers(self.old, was).into_iter().find(is_lost);
        added.map(Doubt::Added).or_else(|| removed().map(Doubt::Removed))
    }
}

/// How an instruction has moved, which decides whether it matters that other threads are active there.
enum Displacement {
    SameBlock,
    /// It is run again nearer to its readers, for the threads that are active there.
    Rematerialised,
    OtherBlock,
}

/// Orders the values that lie on one path through the dominator tree. A block's merges come before its instructions.
fn birth(version: &Version, node: Node) -> Option<(u32, bool)> {
    let rank = |block: BlockId| version.function.cfg().rank(block);
    match node {
        Node::Merge { block, .. } => Some((rank(block), false)),
        _ => node.writer().map(|instr| (rank(version.block_of(instr)), true)),
    }
}

/// Whether a return reads a register only because the caller counts on it. A prologue may be still to come.
fn is_callee_saved(instr: Instr, port: Port) -> bool {
    instr.opcode().is(OpcodeFlags::RETURN)
        && matches!(port.name, Input::Unnamed(reg) if !instr.function.reserved().contains(reg))
}

/// Whether an operand that is not `internal` names what its own bundle writes. On some targets it gets the old value.
fn reads_own_bundle(version: &Version, reader: InstrId, port: Port) -> bool {
    let instr = version.instr(reader);
    let Input::Operand(index) = port.name else { return false };
    let is_from_bundle = |&value: &ValueId| {
        let earlier = instr.preceding().take(MAX_BUNDLE).take_while(|member| member.is_in_bundle());
        earlier.map(Instr::id).any(|member| version.values.node(value).writer() == Some(member))
    };
    instr.is_in_bundle()
        && !instr.operands()[index].has(RegisterFlags::INTERNAL)
        && version.values.list(port.values).iter().all(is_from_bundle)
}

/// Whether a value is the same wherever it is made.
fn is_constant(version: &Version, node: Node) -> bool {
    let Node::Result { instr, .. } = node else { return false };
    let is_given = |&value: &ValueId| matches!(version.origin(value), Node::Entry(_));
    let is_fixed = |port: &Port| {
        port.is_undef || port.is_mask_of(version.instr(instr)) || version.values.list(port.values).iter().all(is_given)
    };
    version.role(instr) == Role::Free && version.values.ports(instr).iter().all(is_fixed)
}

/// The instruction that makes a value, or those that make the first inputs of a merge.
fn makers(version: &Version, value: ValueId) -> Vec<InstrId> {
    let maker = |&value: &ValueId| version.origin(value).writer().filter(|&instr| version.role(instr).does_work());
    match version.origin(value) {
        Node::Merge { inputs, .. } => version.values.list(inputs).iter().take(64).filter_map(maker).collect(),
        _ => maker(&value).into_iter().collect(),
    }
}
