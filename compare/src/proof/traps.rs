//! A load or a division has the same value wherever it runs, but may fault where the old version did not run it.

use rustc_hash::{FxHashMap, FxHashSet};
use semantics::program::Alignment;

use super::refinement::Refinement;
use super::walk::CutPoint;
use crate::terms::Term;

/// How many cut points, and traps of one cause, to search for the old version's counterpart of something that has
/// moved.
const MAX_SEARCH: usize = 2000;
/// Most traps have not moved, and one address may have thousands, so this many are tried first.
const FIRST_SEARCH: usize = 4;

/// Something that may stop the program.
#[derive(Clone, Copy)]
pub(super) struct Trap {
    /// An address, a condition, or the call of an opcode with no known meaning.
    pub cause: Term,
    /// Zero unless the cause is an address.
    pub bytes: u32,
    pub alignment: Alignment,
    pub lanes: Option<Term>,
    /// A store is compared anyway.
    pub is_store: bool,
    /// Its memory operand says that it cannot fault anywhere.
    pub is_dereferenceable: bool,
    /// How many calls and volatile accesses have come since the last cut point. Any of them may end the program first.
    pub calls: u32,
}

impl Trap {
    pub fn new(cause: Term, calls: u32) -> Trap {
        Trap {
            cause,
            bytes: 0,
            alignment: Alignment::default(),
            lanes: None,
            is_store: false,
            is_dereferenceable: false,
            calls,
        }
    }

    fn covers(&self, new: &Trap) -> bool {
        self.bytes >= new.bytes && self.alignment.needed.max(self.alignment.claimed).max(1) >= new.alignment.needed
    }
}

pub(super) fn check(cut_points: &[CutPoint], refinement: &mut Refinement) -> Option<()> {
    let mut old = FxHashMap::<Term, Vec<(usize, Trap)>>::default();
    for (position, cut_point) in cut_points.iter().enumerate() {
        for &trap in &cut_point.traps[0] {
            old.entry(trap.cause).or_default().push((position, trap));
        }
    }
    for (position, cut_point) in cut_points.iter().enumerate() {
        for trap in cut_point.traps[1].iter().filter(|trap| !trap.is_store || trap.alignment.needed > 1) {
            let is_here = |&(at, old): &(usize, Trap)| at == position && old.calls <= trap.calls;
            if counterparts(trap, position, FIRST_SEARCH, &old, refinement).iter().any(is_here) {
                continue;
            }
            let others = counterparts(trap, position, MAX_SEARCH, &old, refinement);
            let is_safe =
                others.iter().any(|(_, old)| old.is_dereferenceable) && !refinement.terms.is_indexed(trap.cause);
            if is_safe || others.iter().any(is_here) {
                continue;
            }
            let places = others.iter().map(|&(at, _)| at).collect();
            let before_calls =
                others.iter().filter(|(at, old)| old.calls == 0 && *at != position).map(|&(at, _)| at).collect();
            let has_no_call = |at: usize| cut_points[at].calls <= if at == position { trap.calls } else { 0 };
            let next = |at: usize| if has_no_call(at) { successors(&cut_points[at]) } else { vec![None] };
            if !is_unavoidable(position, &places, |at| cut_points[at].predecessors.clone(), true)
                && !is_unavoidable(position, &before_calls, next, false)
            {
                // No value that matters has led to the pair, so it has not been looked at yet.
                let is_alike = |old: &&Trap| {
                    old.covers(trap) && old.calls <= trap.calls && refinement.is_alike(old.cause, trap.cause, 5)
                };
                let old = *cut_point.traps[0].iter().find(is_alike)?;
                refinement.check(old.cause, trap.cause)?;
                if let Some(was) = old.lanes {
                    trap.lanes.and_then(|now| refinement.check(was, now))?;
                }
            }
        }
    }
    Some(())
}

fn successors(cut_point: &CutPoint) -> Vec<Option<usize>> {
    let next = cut_point.successors.iter().copied().map(Some);
    next.chain(cut_point.successors.is_empty().then_some(None)).collect()
}

/// Where the old version runs the same risk, with the cut points that those come after. Only `reach` traps on either
/// side of the cut point at `position` are looked at.
fn counterparts(
    trap: &Trap,
    position: usize,
    reach: usize,
    old: &FxHashMap<Term, Vec<(usize, Trap)>>,
    refinement: &mut Refinement,
) -> Vec<(usize, Trap)> {
    let in_old = |term: Term| {
        [term].into_iter().chain(refinement.partners.get(&term).into_iter().flatten().copied()).collect::<Vec<_>>()
    };
    let (causes, lanes) = (in_old(trap.cause), trap.lanes.map_or(Vec::new(), in_old));
    let mut found = Vec::new();
    let nearby = causes.iter().filter_map(|cause| old.get(cause)).flat_map(|traps| {
        let middle = traps.partition_point(|&(at, _)| at < position);
        &traps[middle.saturating_sub(reach)..traps.len().min(middle + reach)]
    });
    for &(position, other) in nearby {
        let has_all_lanes = other.is_dereferenceable
            || other.lanes.is_none_or(|was| lanes.iter().any(|&now| refinement.terms.implies(now, was)));
        if other.covers(trap) && has_all_lanes {
            found.push((position, other));
        }
    }
    found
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
