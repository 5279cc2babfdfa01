//! Follows the work that may be pending at each instruction.
//!
//! An instruction raises a counter when it issues, and lowers it when it completes. So a wait for N proves a piece of
//! work done if at least N later ones raised its counter, and they complete in order. Otherwise only 0 proves anything.
//! Where paths join, each piece keeps the fewest later ones that it has on any of them.

use mir::body::{MemoryFlags, MemoryOperand, Ordering, Referent};
use model::{Instr, InstrId};

use super::counter::{Counter, Wait};
use super::work::{self, Claim, LOCAL_ADDRESS_SPACE, Wiring, Work};
use crate::backend::amdgpu::gpu::Gpu;
use crate::backend::amdgpu::late::flow::Simulation;
use crate::backend::amdgpu::late::op::{Access, Class, Op, Role};
use crate::backend::amdgpu::late::place::{File, Place};
use crate::backend::amdgpu::late::stage;
use crate::backend::amdgpu::names::Format;

/// The order of the fields puts the youngest first among those that are alike.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Pending {
    pub counter: Counter,
    pub work: Work,
    pub claim: Claim,
    place: Place,
    /// How many later instructions have raised the counter.
    later: u8,
    /// `None` for the caller's work.
    pub instr: Option<InstrId>,
    is_from_lds_only: bool,
}

impl Pending {
    /// Whether this and `op` are both loads from LDS, which complete in order.
    pub fn is_overwritten_in_order(&self, op: &Op) -> bool {
        (self.counter, self.work) == (Counter::Lds, Work::Lds)
            && self.is_from_lds_only
            && op.is(Class::DS)
            && !op.is(Class::GDS)
    }

    fn is_like(&self, other: &Pending) -> bool {
        (self.counter, self.work, self.claim, self.place) == (other.counter, other.work, other.claim, other.place)
    }
}

/// Why an instruction cannot run yet.
#[derive(Clone, Copy)]
pub(super) enum Reason {
    Register(Access),
    Lds,
    Entry,
    Return,
    Barrier,
    /// It invalidates a cache, or tells that a geometry shader is done.
    FollowsLoads,
    FollowsGdsSync,
    Release,
}

pub(super) enum Finding {
    /// `instr` has to wait for each of the `culprits`. The one that needs the strongest wait is first.
    Unready { instr: InstrId, culprits: Vec<(Pending, Reason)>, wait: Wait },
    /// `wait` proves `work` done.
    Awaited { wait: InstrId, work: InstrId },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal {
    FindFaults,
    PairWaits,
}

pub(super) struct Counters {
    pub wiring: Wiring,
    goal: Goal,
    /// The counters that a caller may leave raised.
    inherited: Vec<Counter>,
    /// Vector loads of one kind write their results in order.
    writes_in_order: bool,
    /// A load into half a register writes all of it.
    widens_halves: bool,
    barrier_needs_idle: bool,
    /// An LDS load may overwrite the result of an earlier one.
    trusts_lds_order: bool,
}

impl Counters {
    pub fn new(gpu: &Gpu, goal: Goal) -> Counters {
        let inherited: &[Counter] = match gpu.generation {
            _ if !stage::is_callable(gpu.function) || gpu.function.attribute("naked").is_some() => &[],
            ..12 => &[Counter::Load, Counter::Export, Counter::Lds],
            _ if !gpu.has("image-insts") => &[Counter::Load, Counter::Lds, Counter::Scalar],
            _ => &[Counter::Load, Counter::Export, Counter::Lds, Counter::Sample, Counter::Ray, Counter::Scalar],
        };
        Counters {
            wiring: Wiring::of(gpu),
            goal,
            inherited: inherited.to_vec(),
            writes_in_order: gpu.generation < 12,
            widens_halves: gpu.has("d16-write-vgpr32"),
            barrier_needs_idle: !gpu.has("back-off-barrier") && !gpu.has("auto-waitcnt-before-barrier"),
            trusts_lds_order: gpu.function.rules.leaves_out(super::LDS_OVERWRITE),
        }
    }

    /// How many pieces of work that are alike are followed. The youngest decides every verdict, and a limit keeps the
    /// state small however many paths join.
    fn most_alike(&self) -> usize {
        if self.goal == Goal::FindFaults { 1 } else { 64 }
    }

    /// The greatest count that proves `piece` done.
    fn weakest_wait(&self, state: &[Pending], piece: &Pending) -> u8 {
        let limit = piece.counter.greatest(self.wiring.generation) - 1;
        if is_in_order(state, piece.counter) { piece.later.min(limit) } else { 0 }
    }

    /// Drops the work that `wait` proves done, and passes each piece to `done`.
    fn wait(&self, state: &mut Vec<Pending>, wait: Wait, mut done: impl FnMut(&Pending)) {
        let has_stores = state.iter().any(|piece| piece.counter == Counter::Store && piece.work != Work::Invalidation);
        for (counter, count) in wait.counts() {
            if count > 0 && !is_in_order(state, counter) {
                continue;
            }
            // An access that is done is past being replayed, and has read its sources.
            let is_covered = |piece: &Pending| match (piece.counter, piece.work) {
                (Counter::Replay, Work::Scalar) if counter == Counter::Scalar => true,
                (Counter::Replay, Work::Load) if counter == Counter::Load => !has_stores,
                (Counter::Source, _) if counter.covers_sources() => true,
                _ => piece.counter == counter,
            };
            for piece in state.extract_if(.., |piece| is_covered(piece) && piece.later >= count) {
                done(&piece);
            }
        }
    }

    fn issue(&self, state: &mut Vec<Pending>, op: &Op, counter: Counter, work: Work) {
        let greatest = counter.greatest(self.wiring.generation);
        let is_full = |piece: &Pending| piece.counter == counter && piece.later + 1 >= greatest;
        let saturates = counter.covers_sources()
            && state.iter().any(is_full)
            && is_in_order(state, counter)
            && state.iter().all(|piece| piece.counter != counter || counter != Counter::Lds || piece.work == work);
        state.retain_mut(|piece| {
            // Each unit of the VALU completes in order, so the later work of the same unit is what counts.
            if piece.counter != counter || (counter == Counter::Alu && piece.work != work) {
                return true;
            }
            piece.later = greatest.min(piece.later + 1);
            match counter {
                // A change between scalar and vector accesses waits for the earlier kind.
                Counter::Replay => piece.work == work,
                // Issue stalls while the counter is full.
                Counter::Export => piece.later < greatest,
                _ => !saturates || piece.later < greatest,
            }
        });
        let (claim, mut places) = work::claims(op, counter, work);
        places.extend(places.is_empty().then_some(Place::NOWHERE));
        for place in places {
            let fresh = Pending {
                counter,
                work,
                claim,
                place,
                later: 0,
                instr: Some(op.instr.id()),
                is_from_lds_only: op.is(Class::DS),
            };
            let alike = || state.iter().enumerate().filter(|(_, piece)| piece.is_like(&fresh));
            match alike().max_by_key(|(_, piece)| piece.later) {
                Some((oldest, _)) if alike().count() >= self.most_alike() => state[oldest] = fresh,
                _ => state.push(fresh),
            }
        }
    }

    /// A VALU instruction still waits for the results of other units that it touches, and so for all before those.
    fn follow_other_units(&self, state: &mut Vec<Pending>, op: &Op) {
        let raised = self.wiring.raised_by(op);
        let is_awaited = |piece: &&Pending| {
            piece.counter == Counter::Alu
                && !raised.contains(&(Counter::Alu, piece.work))
                && op.accesses.iter().any(|access| access.place.overlaps(piece.place))
        };
        while let Some(&done) = state.iter().find(is_awaited) {
            state.retain(|piece| (piece.counter, piece.work) != (done.counter, done.work) || piece.later < done.later);
        }
    }

    /// Why `op` needs whole counters at 0, whatever registers their work has.
    fn drain_before(&self, op: &Op) -> Option<Reason> {
        const GEOMETRY_DONE: i64 = 3;
        let name = op.instr.name();
        let ends_geometry = || self.wiring.generation < 11 && op.number().is_some_and(|id| id & 15 == GEOMETRY_DONE);
        let invalidates = || name.starts_with("BUFFER_WBINVL1") || name.starts_with("BUFFER_GL");
        if op.is(Class::RETURN) {
            Some(Reason::Return)
        } else if name == "S_BARRIER" && self.barrier_needs_idle {
            Some(Reason::Barrier)
        } else if invalidates() || (op.is(Class::MESSAGE) && ends_geometry()) {
            Some(Reason::FollowsLoads)
        } else {
            None
        }
    }

    /// Why `op` has to wait for `piece`, if it does.
    fn conflict(&self, op: &Op, drain: Option<Reason>, piece: &Pending) -> Option<Reason> {
        let is_drained = match (drain, piece.counter) {
            (_, Counter::Alu) if op.is(Class::VALU) => return None,
            (_, Counter::Replay | Counter::Async | Counter::Tensor | Counter::Source) => false,
            (Some(Reason::Return), counter) => counter != Counter::Store && piece.work != Work::Invalidation,
            (Some(Reason::FollowsLoads), counter) => counter == Counter::Load,
            (drain, _) => drain.is_some(),
        };
        match piece.work {
            // The mode and the priority may be set first.
            Work::Caller => (op.has(Role::SOURCE | Role::RESULT, File::all()) || is_drained).then_some(Reason::Entry),
            Work::WriteBack => op.instr.memory().iter().any(publishes).then_some(Reason::Release),
            Work::GdsSync => Some(Reason::FollowsGdsSync),
            _ if is_drained => drain,
            _ if piece.place == Place::LDS => (!work::writes_lds(op) && may_alias_lds(op.instr)).then_some(Reason::Lds),
            // Of two LDS loads, a read of the pending result matters more than its overwriting.
            _ if piece.is_overwritten_in_order(op) => {
                op.accesses.iter().rfind(|access| self.collides(op, access, piece)).map(|&it| Reason::Register(it))
            }
            _ => op.accesses.iter().find(|access| self.collides(op, access, piece)).map(|&it| Reason::Register(it)),
        }
    }

    fn collides(&self, op: &Op, access: &Access, piece: &Pending) -> bool {
        let place = if self.widens_halves && op.is(Class::VALU) { access.place.rounded(1) } else { access.place };
        if !place.overlaps(piece.place) {
            return false;
        }
        if !access.role.intersects(Role::WRITE) {
            return piece.claim == Claim::Write;
        }
        if self.trusts_lds_order && piece.is_overwritten_in_order(op) {
            return false;
        }
        let opcode = op.instr.opcode();
        let avoids_lds = op.is(Class::BUFFER | Class::IMAGE) || (Format::GLOBAL | Format::SCRATCH).has(opcode);
        let follows_in_order = self.writes_in_order
            && avoids_lds
            && piece.counter == Counter::Load
            && [Work::Flat, work::memory_work(op)].contains(&piece.work);
        if op.is(Class::CALL) { piece.claim == Claim::Write } else { !follows_in_order }
    }

    /// Finds the waits that `op` lacks, and goes on as if they were there.
    fn check(&self, state: &mut Vec<Pending>, op: &Op, found: &mut Vec<Finding>) {
        let drain = self.drain_before(op);
        let conflicts = state.iter().filter_map(|piece| Some((*piece, self.conflict(op, drain, piece)?)));
        let mut culprits: Vec<_> = conflicts.collect();
        if culprits.is_empty() {
            return;
        }
        culprits.sort_by_key(|(piece, _)| (piece.later, piece.counter));
        let demand = |(piece, _): &(Pending, Reason)| (piece.counter, self.weakest_wait(state, piece));
        let wait = culprits.iter().map(demand).collect();
        // The hardware itself holds a vector access back until the replays that it would spoil are over.
        culprits.retain(|(piece, _)| piece.counter != Counter::Replay || !op.is(Class::VMEM));
        // A release has a rule of its own, and so a finding of its own.
        let (releases, others): (Vec<_>, Vec<_>) =
            culprits.into_iter().partition(|(_, reason)| matches!(reason, Reason::Release));
        for culprits in [releases, others].into_iter().filter(|culprits| !culprits.is_empty()) {
            let wait = culprits.iter().map(demand).collect();
            found.push(Finding::Unready { instr: op.instr.id(), culprits, wait });
        }
        self.wait(state, wait, |_| {});
    }
}

impl Simulation for Counters {
    type State = Vec<Pending>;
    type Finding = Finding;

    fn on_entry(&self) -> Vec<Pending> {
        let (work, claim, place) = (Work::Caller, Claim::Write, Place::NOWHERE);
        self.inherited
            .iter()
            .map(|&counter| Pending { counter, work, claim, place, later: 0, instr: None, is_from_lds_only: false })
            .collect()
    }

    fn join(&self, states: &[&Vec<Pending>]) -> Vec<Pending> {
        let mut all: Vec<Pending> = states.iter().copied().flatten().copied().collect();
        all.sort_unstable();
        let mut joined = Vec::new();
        for alike in all.chunk_by(Pending::is_like) {
            let first = joined.len();
            for piece in alike {
                let kept: &[Pending] = &joined[first..];
                if kept.len() < self.most_alike() && kept.iter().all(|other| other.instr != piece.instr) {
                    joined.push(*piece);
                }
            }
        }
        joined
    }

    fn step(&self, state: &mut Vec<Pending>, op: &Op, found: &mut Vec<Finding>) {
        if !state.is_empty() {
            let pair = |piece: &Pending| Some(Finding::Awaited { wait: op.instr.id(), work: piece.instr? });
            let wait = Wait::of(op, &self.wiring);
            self.wait(state, wait, |piece| {
                if self.goal == Goal::PairWaits {
                    found.extend(pair(piece));
                }
            });
            if op.is(Class::OPAQUE) && op.instr.operand_text(0).to_ascii_lowercase().contains("s_wait") {
                state.clear();
            }
            if !op.is(Class::NO_OP) && self.goal == Goal::FindFaults {
                self.check(state, op, found);
            }
            state.retain(|piece| !is_ended_by(op, piece));
            if self.wiring.is_expert && op.is(Class::VALU) {
                self.follow_other_units(state, op);
            }
        }
        for (counter, work) in self.wiring.raised_by(op) {
            self.issue(state, op, counter, work);
        }
    }
}

fn is_in_order(state: &[Pending], counter: Counter) -> bool {
    let mut kinds = state.iter().filter(|piece| piece.counter == counter).map(|piece| piece.work);
    let first = kinds.clone().next();
    let may_mix = matches!(counter, Counter::Load | Counter::Store | Counter::Alu);
    kinds.all(|work| !matches!(work, Work::Scalar | Work::Flat | Work::Caller) && (may_mix || Some(work) == first))
}

/// Whether `piece` is done after `op`, although that is no wait.
fn is_ended_by(op: &Op, piece: &Pending) -> bool {
    let name = op.instr.name();
    match (piece.counter, piece.work) {
        // The callee waits for all else.
        (counter, _) if op.is(Class::CALL) => !matches!(counter, Counter::Store | Counter::Async | Counter::Tensor),
        (Counter::Replay, _) => {
            op.is(Class::BRANCH | Class::GETREG | Class::SETREG | Class::MESSAGE)
                || ["S_TRAP", "S_SET_VGPR_MSB", "S_BARRIER_WAIT", "S_BARRIER_SIGNAL"]
                    .iter()
                    .any(|start| name.starts_with(start))
        }
        (Counter::Alu | Counter::Source, _) => work::starts_expert_mode(op.instr),
        (_, Work::BarrierSignal) => {
            let barrier = piece.instr.and_then(|signal| op.instr.function.instr(signal).operand(0)?.immediate());
            name == "S_BARRIER_WAIT" && barrier.map(|id| id as i16) == op.number().map(|id| id as i16)
        }
        _ => false,
    }
}

/// Whether another wave may take an atomic write as the sign that earlier writes can be seen.
fn publishes(access: &MemoryOperand) -> bool {
    access.flags.contains(MemoryFlags::STORE)
        && access.ordering.is_some_and(|ordering| ordering != Ordering::Unordered)
        && access.address_space != Some(LOCAL_ADDRESS_SPACE)
}

/// Alias metadata is how a kernel tells its buffers in LDS apart, so an access that has some is trusted.
fn may_alias_lds(instr: Instr) -> bool {
    let is_generic = Format::LGKM_CNT.has(instr.opcode()) && !Format::SMRD.has(instr.opcode());
    instr.memory().iter().any(|access| {
        let mut references = access.references.of(&instr.function.syntax.body.references).iter();
        (access.address_space == Some(LOCAL_ADDRESS_SPACE) || (is_generic && access.address_space.unwrap_or(0) == 0))
            && !references.any(|reference| matches!(reference.to, Referent::Metadata { .. }))
    })
}
