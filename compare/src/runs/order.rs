//! Accesses that the two versions make in another order.
//!
//! Most inputs keep pointers apart, so runs would agree however accesses were shuffled. The order is therefore held
//! against what the memory operands claim, and against how the addresses vary from run to run.

use std::collections::BTreeMap;

use isa::OpcodeFlags;
use mir::Span;
use mir::body::MemoryFlags;
use model::diagnostic::{Diagnostic, Related};
use model::{Instr, InstrId};
use rustc_hash::{FxHashMap, FxHashSet};
use semantics::claims::Overlap;
use semantics::interpreter::Touch;
use semantics::program::Value;

use super::Bench;
use super::lockstep::Run;
use crate::pair::Pair;
use crate::rules::{CHANGED_ORDER, MEMORY_ORDER};

/// How many crossed pairs of one run are looked at.
const MAX_CROSSINGS: usize = 200_000;
/// In how many runs, with other addresses each, a distance has to be the same to count as constant.
const EVIDENCE: usize = 3;

#[derive(Default)]
pub(super) struct Order {
    /// By the two instructions in the new version: the one that was first, and the one that now is. Then by
    /// which of their accesses have crossed.
    crossings: BTreeMap<((InstrId, InstrId), [Value; 2]), Crossing>,
    /// An access in the new version, the barrier that it has passed, and whether it now comes before that.
    past_barriers: BTreeMap<InstrId, (InstrId, bool)>,
}

struct Crossing {
    claimed: Overlap,
    may_be_volatile: bool,
    /// The distance between the addresses, while it has always been the same, and whether that makes them overlap.
    distance: Option<(u64, bool)>,
    /// Some of the addresses that the first access has had.
    addresses: FxHashSet<u64>,
    /// Neither address depends on an input.
    is_fixed: bool,
}

/// The accesses of the old version that the new one makes too, each with its position in both records.
fn matched(run: &Run, needs_same_count: bool) -> Vec<[usize; 2]> {
    let [old, new] = run.records.each_ref().map(|record| &record.touches);
    let constant: FxHashSet<u64> = old.iter().chain(new).filter(|it| it.claims.is_constant).map(|it| it.key).collect();
    let mut by_key = FxHashMap::<u64, [Vec<usize>; 2]>::default();
    for (side, touches) in [old, new].into_iter().enumerate() {
        for (position, touch) in touches.iter().enumerate().filter(|(_, it)| !constant.contains(&it.key)) {
            by_key.entry(touch.key).or_default()[side].push(position);
        }
    }
    // Stores to one place are told apart by their values, if both versions store the same ones.
    for [was, now] in by_key.values_mut().filter(|[was, _]| was.len() > 1 && old[was[0]].is_store) {
        let (mut sorted_old, mut sorted_new) = (was.clone(), now.clone());
        sorted_old.sort_by_key(|&position| old[position].stored);
        sorted_new.sort_by_key(|&position| new[position].stored);
        if sorted_old.iter().map(|&it| old[it].stored).eq(sorted_new.iter().map(|&it| new[it].stored)) {
            (*was, *now) = (sorted_old, sorted_new);
        }
    }
    let alike = by_key.into_values().filter(|[was, now]| !needs_same_count || was.len() == now.len());
    let mut pairs: Vec<_> = alike.flat_map(|[was, now]| was.into_iter().zip(now)).map(<[usize; 2]>::from).collect();
    pairs.sort_unstable();
    pairs
}

/// Calls `visit` for each two matched accesses of one lane of which the first has come to follow the second.
fn for_each_crossing(run: &Run, pairs: &[[usize; 2]], mut visit: impl FnMut([usize; 2], [usize; 2])) {
    let lane = |pair: [usize; 2]| run.records[0].touches[pair[0]].lane;
    let (mut sorted, mut budget) = (Vec::<[usize; 2]>::new(), MAX_CROSSINGS);
    for &second in pairs {
        let place = sorted.partition_point(|earlier| earlier[1] < second[1]);
        let Some(left) = budget.checked_sub(sorted.len() - place) else { return };
        budget = left;
        for &first in sorted[place..]
            .iter()
            .filter(|&&first| lane(first) == lane(second) || [lane(first), lane(second)].contains(&u8::MAX))
        {
            visit(first, second);
        }
        sorted.insert(place, second);
    }
}

fn overlap(a: &Touch, b: &Touch) -> bool {
    a.address.zip(b.address).is_some_and(|(here, there)| {
        here.space == there.space
            && (there.offset.wrapping_sub(here.offset) < a.bytes.into()
                || here.offset.wrapping_sub(there.offset) < b.bytes.into())
    })
}

/// Whether a write and another access to the same bytes have changed places in this run.
pub(super) fn has_overlapping_crossing(run: &Run) -> bool {
    let (old, mut found) = (&run.records[0].touches, false);
    for_each_crossing(run, &matched(run, false), |first, second| {
        let (a, b) = (&old[first[0]], &old[second[0]]);
        found |= (a.is_store || b.is_store) && overlap(a, b);
    });
    found
}

impl Order {
    pub fn add(&mut self, run: &Run) {
        let [old, new] = run.records.each_ref().map(|record| &record.touches);
        // Runs that may rightly have gone different ways say nothing of order.
        let is_uncertain = run.records[0].has_guessed || run.records.iter().any(|record| record.is_uncertain);
        if is_uncertain
            && run.records[0].branches.iter().map(|it| it.1).ne(run.records[1].branches.iter().map(|it| it.1))
        {
            return;
        }
        if old.iter().map(|it| (it.key, it.barriers)).eq(new.iter().map(|it| (it.key, it.barriers))) {
            return;
        }
        let pairs = matched(run, true);
        let common_events =
            run.events[0].iter().zip(&run.events[1]).take_while(|(was, now)| was.shape == now.shape).count();
        for &[was, now] in &pairs {
            let (was, now) = (&old[was], &new[now]);
            let is_shared =
                was.is_reachable && now.is_reachable && was.barriers.max(now.barriers) as usize <= common_events;
            let barrier = if now.barriers < was.barriers { now.barriers } else { now.barriers.wrapping_sub(1) };
            let barrier = run.events[1].get(barrier as usize).and_then(|event| event.instr);
            if is_shared
                && was.barriers != now.barriers
                && run.events[0].len() == run.events[1].len()
                && let Some((access, barrier)) = now.instr.zip(barrier)
            {
                self.past_barriers.entry(access).or_insert((barrier, now.barriers < was.barriers));
            }
        }
        for_each_crossing(run, &pairs, |first, second| {
            let (a, b) = (&old[first[0]], &old[second[0]]);
            let may_be_volatile =
                (a.claims.may_be_volatile || b.claims.may_be_volatile) && a.is_reachable && b.is_reachable;
            let Some(instrs) = new[first[1]].instr.zip(new[second[1]].instr) else { return };
            if !(a.is_store || b.is_store || may_be_volatile) || a.barriers != b.barriers || instrs.0 == instrs.1 {
                return;
            }
            let addresses = a.address.zip(b.address).filter(|(here, there)| here.space == there.space);
            let distance = addresses.map(|(here, there)| (there.offset.wrapping_sub(here.offset), overlap(a, b)));
            let claimed = if a.is_reachable != b.is_reachable { Overlap::None } else { a.claims.overlap(&b.claims) };
            let is_fixed = a.fixed_base.is_some() && a.fixed_base == b.fixed_base;
            let crossing = self.crossings.entry((instrs, [a.node, b.node])).or_insert(Crossing {
                claimed,
                may_be_volatile,
                distance,
                addresses: FxHashSet::default(),
                is_fixed,
            });
            crossing.is_fixed &= is_fixed;
            if crossing.distance != distance {
                crossing.distance = None;
            }
            if crossing.addresses.len() < EVIDENCE {
                crossing.addresses.extend(a.address.map(|address| address.offset));
            }
        });
    }

    pub fn findings(&self, pair: &Pair) -> Vec<Diagnostic> {
        let new = &pair.new;
        let finding = |rule, moved: InstrId, passed: InstrId, is_above: bool, reason: &str| {
            let (side, other_side) = if is_above { ("above", "after") } else { ("below", "before") };
            let (moved, other) = (new.instr(moved), new.instr(passed));
            let message =
                format!("this {} moved {side} the {} on line {}{reason}", noun(moved), noun(other), new.line(passed));
            let related = vec![Related { span: other.opcode_span(), message: format!("it came {other_side} this") }];
            Diagnostic { related, ..Diagnostic::new(rule, moved.opcode_span(), message) }
        };
        let mut findings = Vec::new();
        for (&access, &(barrier, is_above)) in &self.past_barriers {
            // A relaxed atomic orders nothing but itself.
            let is_relaxed = |instr: Instr| {
                instr.memory().iter().all(|it| {
                    !it.flags.contains(MemoryFlags::VOLATILE)
                        && matches!(it.ordering, Some(mir::body::Ordering::Unordered | mir::body::Ordering::Monotonic))
                })
            };
            findings.push(match new.instr(barrier) {
                atomic if !atomic.memory().is_empty() && is_relaxed(atomic) => {
                    finding(&MEMORY_ORDER, access, barrier, is_above, ", which may touch the same bytes")
                }
                _ => finding(&CHANGED_ORDER, access, barrier, is_above, ""),
            });
        }

        // An access that has passed many gets one finding, for the worst conflict.
        let mut conflicts = Vec::new();
        let mut passed = FxHashMap::<InstrId, FxHashSet<InstrId>>::default();
        for (&((first, second), _), crossing) in &self.crossings {
            let is_fixed = crossing.addresses.len() >= EVIDENCE || crossing.is_fixed;
            let conflict = match (crossing.distance, crossing.claimed) {
                (Some((_, true)), claimed) if is_fixed || claimed == Overlap::Certain => {
                    (true, ", which touches the same bytes")
                }
                (None, Overlap::Certain) if crossing.addresses.is_empty() => (true, ", which touches the same bytes"),
                _ if crossing.may_be_volatile => {
                    (false, ", and one of them has no memory operand to say that it is not volatile")
                }
                (Some((_, false)), _) if is_fixed => continue,
                (_, Overlap::None) => continue,
                _ => (false, ", which may touch the same bytes"),
            };
            conflicts.push((conflict, first, second));
            passed.entry(first).or_default().insert(second);
            passed.entry(second).or_default().insert(first);
        }
        conflicts.sort_by_key(|&((is_certain, _), ..)| !is_certain);
        let mut blamed = FxHashSet::default();
        for ((is_certain, reason), first, second) in conflicts {
            let is_above = passed[&second].len() > passed[&first].len();
            let (moved, passed) = if is_above { (second, first) } else { (first, second) };
            if blamed.insert(moved) {
                findings.push(finding(
                    if is_certain { &CHANGED_ORDER } else { &MEMORY_ORDER },
                    moved,
                    passed,
                    is_above,
                    reason,
                ));
            }
        }
        findings
    }
}

/// A load of the new version that may fault where the old one read nothing near, and where to say so.
pub(super) fn new_access(bench: &Bench, run: &Run) -> Option<(Span, String)> {
    let [old, new] = run.records.each_ref().map(|record| &record.touches);
    if run.records[0].has_guessed || run.records[0].has_more_undefined_uses(&run.records[1]) {
        return None;
    }
    // A load may be widened within its cache line.
    let near = |touch: &Touch, offset: u32| touch.address.map_or(touch.key, |at| at.plus(offset).offset >> 6);
    let touched: FxHashSet<u64> =
        old.iter().flat_map(|touch| [near(touch, 0), near(touch, touch.bytes.saturating_sub(1))]).collect();
    let is_safe = |touch: &Touch| {
        let is_data = touch.address.is_some_and(|at| bench.layouts[0].symbol_at(at.offset).is_some());
        touch.is_store
            || touch.is_in_frame
            || is_data
            || touch.claims.is_dereferenceable
            || touched.contains(&near(touch, 0))
    };
    let instr = new.iter().find(|touch| !is_safe(touch))?.instr;
    Some((bench.pair.new.span_of(instr), "this reads memory that the old version did not, and may fault".to_owned()))
}

/// "read", "volatile write", "call", or the opcode.
pub(super) fn noun(instr: Instr) -> String {
    let is_volatile = instr.memory().iter().any(|memory| memory.flags.contains(MemoryFlags::VOLATILE));
    let is_atomic = instr.memory().iter().any(|memory| memory.ordering.is_some());
    let access = match [OpcodeFlags::MAY_LOAD, OpcodeFlags::MAY_STORE].map(|flag| instr.opcode().is(flag)) {
        _ if instr.opcode().is(OpcodeFlags::CALL) => return "call".to_owned(),
        _ if instr.opcode().is(OpcodeFlags::RETURN) => return "return".to_owned(),
        _ if instr.opcode().is(OpcodeFlags::UNMODELED_SIDE_EFFECTS) && instr.memory().is_empty() => {
            return format!("`{}`", instr.name());
        }
        [true, false] => "read",
        [false, true] => "write",
        [true, true] => "access",
        [false, false] => return format!("`{}`", instr.name()),
    };
    let quality = if is_volatile {
        "volatile "
    } else if is_atomic {
        "atomic "
    } else {
        ""
    };
    format!("{quality}{access}")
}
