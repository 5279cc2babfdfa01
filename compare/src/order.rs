//! Finds the accesses and barriers that have changed places, where that matters.
//!
//! Each block's are taken in their new order. Those seen so far that used to come later are the ones that the next has
//! changed places with. Loads are kept apart from the rest, so that passing each other costs them nothing.

use std::collections::{BTreeMap, BTreeSet};

use isa::OpcodeFlags;
use model::{BlockId, InstrId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::aliasing::{Access, Overlap};
use super::pairing::Pairing;
use super::roles::Role;

/// The number of pairs that have changed places, beyond which the order is not checked.
const MAX_CROSSINGS: usize = 4_000_000;

/// Two instructions of the new version.
#[derive(Clone, Copy)]
pub(super) struct Crossing {
    pub moved: InstrId,
    pub passed: InstrId,
    pub cause: Cause,
}

/// The gravest comes last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cause {
    MayOverlap,
    Overlap,
    Barrier,
}

/// The gravest crossing of each instruction that has moved, and whether that is all of them.
pub(super) fn crossings(pairing: &Pairing) -> (Vec<Crossing>, bool) {
    let (mut found, mut budget) = (BTreeMap::new(), MAX_CROSSINGS);
    let mut blocks = pairing.new.function.cfg().reverse_post_order().iter();
    let is_complete = blocks.all(|&block| search(pairing, block, &mut budget, &mut found).is_some());
    (found.into_values().collect(), is_complete)
}

/// `None` if the budget has run out.
fn search(
    pairing: &Pairing,
    block: BlockId,
    budget: &mut usize,
    found: &mut BTreeMap<InstrId, Crossing>,
) -> Option<()> {
    let Pairing { old, new, .. } = *pairing;
    let in_new_order: Vec<InstrId> = new.instrs_in(block).filter_map(|instr| pairing.old_of(instr)).collect();
    let ordered = || in_new_order.iter().copied().filter(|&instr| old.role(instr).is_ordered());
    if ordered().is_sorted() {
        return Some(());
    }
    let stayed = longest_ascending(&in_new_order);
    let accesses: FxHashMap<_, _> = ordered().map(|instr| (instr, Access::of(old, instr))).collect();
    // Of a barrier and the fences around it, the barrier is the one to name.
    let weight = |crossing: &Crossing| {
        let is_convergent = new.instr(crossing.passed).opcode().is(OpcodeFlags::CONVERGENT);
        (crossing.cause, is_convergent, crossing.passed.index().abs_diff(crossing.moved.index()))
    };
    let (mut loads, mut others) = (BTreeSet::new(), BTreeSet::new());
    for sunk in ordered() {
        let is_load = old.role(sunk) == Role::Load;
        for &raised in others.range(sunk..).chain(loads.range(sunk..).take_while(|_| !is_load)) {
            *budget = budget.checked_sub(1)?;
            let is_barrier = |instr| old.role(instr) == Role::Barrier;
            let cause = if is_barrier(sunk) || is_barrier(raised) {
                Cause::Barrier
            } else {
                match accesses[&sunk].overlap(&accesses[&raised]) {
                    Overlap::None => continue,
                    Overlap::Possible => Cause::MayOverlap,
                    Overlap::Certain => Cause::Overlap,
                }
            };
            // Of two neighbours either can be said to have moved. Then it is the access, and not the barrier.
            let (first, second) = (pairing.new_of(raised)?, pairing.new_of(sunk)?);
            let are_neighbours = first.index() + 1 == second.index() && sunk.index() + 1 == raised.index();
            let steadiness = |instr| (!are_neighbours && stayed.contains(&instr), is_barrier(instr));
            let (moved, passed) =
                if steadiness(raised) <= steadiness(sunk) { (first, second) } else { (second, first) };
            let crossing = Crossing { moved, passed, cause };
            let gravest = found.entry(moved).or_insert(crossing);
            *gravest = std::cmp::max_by_key(*gravest, crossing, weight);
        }
        if is_load { &mut loads } else { &mut others }.insert(sunk);
    }
    Some(())
}

/// The most instructions that have kept their order. The others are the ones that have moved.
fn longest_ascending(instrs: &[InstrId]) -> FxHashSet<InstrId> {
    // For each length, the position at which the lowest-ending run of that length ends.
    let (mut ends, mut previous) = (Vec::<usize>::new(), Vec::new());
    for (position, instr) in instrs.iter().enumerate() {
        let length = ends.partition_point(|&end| instrs[end] < *instr);
        previous.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        match ends.get_mut(length) {
            Some(end) => *end = position,
            None => ends.push(position),
        }
    }
    std::iter::successors(ends.last().copied(), |&position| previous[position]).map(|at| instrs[at]).collect()
}
