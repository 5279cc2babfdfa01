//! A load or a division has the same value wherever it runs, but may fault where the old version did not run it.

use model::InstrId;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Failure;
use super::refinement::Refinement;
use super::walk::CutPoint;
use crate::terms::Term;

/// How many cut points to search for the old version's counterpart of something that has moved.
const MAX_SEARCH: usize = 2000;

/// Something that may stop the program.
#[derive(Clone, Copy)]
pub(super) struct Trap {
    /// An address, a condition, or the call of an opcode with no known meaning.
    pub cause: Term,
    /// Zero unless the cause is an address.
    pub bytes: u32,
    pub lanes: Option<Term>,
    pub instr: Option<InstrId>,
    /// It needs no counterpart: it cannot fault, or is a store, and so is compared anyway.
    pub is_harmless: bool,
}

pub(super) fn check(cut_points: &[CutPoint], refinement: &mut Refinement) -> Result<(), Failure> {
    let mut old = FxHashMap::<Term, Vec<(usize, Trap)>>::default();
    for (position, cut_point) in cut_points.iter().enumerate() {
        for &trap in &cut_point.traps[0] {
            old.entry(trap.cause).or_default().push((position, trap));
        }
    }
    for (position, cut_point) in cut_points.iter().enumerate() {
        for trap in cut_point.traps[1].iter().filter(|trap| !trap.is_harmless) {
            let places = counterparts(trap, &old, refinement);
            let is_covered = places.contains(&position)
                || is_unavoidable(position, &places, |at| cut_points[at].predecessors.clone(), true)
                || is_unavoidable(position, &places, |at| successors(&cut_points[at]), false);
            if !is_covered {
                // No value that matters has led to the pair, so it has not been looked at yet.
                let is_alike = |old: &&Trap| old.bytes >= trap.bytes && refinement.is_alike(old.cause, trap.cause, 5);
                let old = *cut_point.traps[0].iter().find(is_alike).ok_or(trap.instr)?;
                refinement.check(old.cause, trap.cause).ok_or(trap.instr)?;
                if let Some(was) = old.lanes {
                    trap.lanes.and_then(|now| refinement.check(was, now)).ok_or(trap.instr)?;
                }
            }
        }
    }
    Ok(())
}

fn successors(cut_point: &CutPoint) -> Vec<Option<usize>> {
    let next = cut_point.successors.iter().copied().map(Some);
    next.chain(cut_point.successors.is_empty().then_some(None)).collect()
}

/// The cut points after which the old version runs the same risk.
fn counterparts(
    trap: &Trap,
    old: &FxHashMap<Term, Vec<(usize, Trap)>>,
    refinement: &mut Refinement,
) -> FxHashSet<usize> {
    let in_old = |term: Term| {
        [term].into_iter().chain(refinement.partners.get(&term).into_iter().flatten().copied()).collect::<Vec<_>>()
    };
    let (causes, lanes) = (in_old(trap.cause), trap.lanes.map_or(Vec::new(), in_old));
    let mut places = FxHashSet::default();
    for &(position, other) in causes.iter().filter_map(|cause| old.get(cause)).flatten() {
        let has_all_lanes = other.lanes.is_none_or(|was| lanes.iter().any(|&now| refinement.terms.implies(now, was)));
        if other.bytes >= trap.bytes && has_all_lanes {
            places.insert(position);
        }
    }
    places
}

/// Whether every path from `start` meets one of `places` before it leaves the function. Going back, a cycle that avoids
/// them was entered somewhere. Going forward, it may never be left.
fn is_unavoidable(
    start: usize,
    places: &FxHashSet<usize>,
    next: impl Fn(usize) -> Vec<Option<usize>>,
    goes_back: bool,
) -> bool {
    let (mut pending, mut seen) = (vec![start], FxHashSet::from_iter([start]));
    while let Some(at) = pending.pop() {
        for neighbour in next(at) {
            match neighbour {
                Some(neighbour) if places.contains(&neighbour) => {}
                Some(neighbour) if seen.len() < MAX_SEARCH && (goes_back || neighbour > at) => {
                    pending.extend(seen.insert(neighbour).then_some(neighbour));
                }
                _ => return false,
            }
        }
    }
    true
}
