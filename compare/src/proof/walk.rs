//! One round over the cut points.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;
use semantics::program::{BlockId, Exit, Target};

use super::execute::{Log, Side};
use super::joins::Joins;
use super::refinement::{Obligation, Refinement};
use super::state::State;
use super::traps::{self, Trap};
use crate::pair::Pair;
use crate::terms::{Term, Terms};

/// An old block and a new one.
pub(super) type Blocks = [BlockId; 2];

pub(super) struct Walk<'w> {
    pub terms: &'w mut Terms,
    pub sides: [Side<'w>; 2],
    /// In the order in which this round has run them. A phi names its cut point by its position here, plus one.
    pub cut_points: Vec<CutPoint>,
    pub joins: Joins,
    positions: FxHashMap<Blocks, usize>,
    /// The cut points that have been reached but not run, each with an arrival for every edge that has reached it.
    waiting: FxHashMap<Blocks, Vec<Arrival>>,
    queue: BinaryHeap<Reverse<([u32; 2], Blocks)>>,
    obligations: Vec<Obligation>,
    /// The versions have diverged in this round. The cause may be only a wrong guess about a loop.
    have_parted: bool,
    /// How many more nodes may be run.
    budget: usize,
    /// This round has followed both edges of a branch that its guesses made constant.
    pub has_paired_constants: bool,
    pub has_moved_accesses: bool,
}

pub(super) struct Arrival {
    /// `None` for the entry of the function.
    pub from: Option<usize>,
    pub state: State,
}

pub(super) struct CutPoint {
    pub blocks: Blocks,
    /// After the join.
    pub state: State,
    /// One for each incoming edge. Those that arrived after the cut point was run are last.
    pub predecessors: Vec<Option<usize>>,
    pub late_states: Vec<State>,
    pub successors: Vec<usize>,
    pub traps: [Vec<Trap>; 2],
    /// How many calls the old version makes before the next cut points.
    pub calls: u32,
    /// The function ends before another cut point.
    pub is_exit: bool,
}

/// Where one version has stopped to wait for the other.
#[derive(Clone, Copy)]
enum Halt<'h> {
    /// Before this block.
    Join(BlockId),
    Branch {
        condition: Term,
        targets: [BlockId; 2],
    },
    Indirect {
        address: Term,
        targets: &'h [Target],
    },
    End,
}

impl<'w> Walk<'w> {
    pub fn new(pair: &'w Pair, terms: &'w mut Terms, uses_claims: bool) -> Walk<'w> {
        let grows_down = semantics::execution_mask(pair.old.function).is_none();
        let stack_pointer =
            pair.interface.stack_pointer.and_then(|reg| pair.storage.slices(reg).first()).map(|slice| slice.variable);
        let stack_pointer = if grows_down { stack_pointer } else { None };
        let old = Side::new(&pair.old.program, stack_pointer, 0, uses_claims);
        let new = Side::new(&pair.new.program, stack_pointer, old.slot_count(), uses_claims);
        let size =
            old.program.nodes.len() + new.program.nodes.len() + old.program.blocks.len() + new.program.blocks.len();
        Walk {
            terms,
            joins: Joins::new([old.program, new.program]),
            sides: [old, new],
            cut_points: Vec::new(),
            positions: FxHashMap::default(),
            waiting: FxHashMap::default(),
            queue: BinaryHeap::new(),
            obligations: Vec::new(),
            have_parted: false,
            budget: 100_000 + 24 * size,
            has_paired_constants: false,
            has_moved_accesses: false,
        }
    }

    /// At first every loop counter is a constant. With `pairs_constants` the code after each loop is reached anyway.
    pub fn round(&mut self, pairs_constants: bool) -> Option<()> {
        self.cut_points.clear();
        self.positions.clear();
        self.obligations.clear();
        self.joins.start_round();
        for side in &mut self.sides {
            side.poisons.clear();
            side.red_zone = 0;
            side.stack_accesses.clear();
        }
        (self.have_parted, self.has_paired_constants, self.has_moved_accesses) = (false, false, false);
        let state = State::new(self.sides[0].slot_count() + self.sides[1].slot_count());
        self.arrive([0, 0], Arrival { from: None, state });
        while let Some(Reverse((_, blocks))) = self.queue.pop() {
            let (position, arrivals) = (self.cut_points.len(), self.waiting.remove(&blocks).unwrap_or_default());
            self.positions.insert(blocks, position);
            for from in arrivals.iter().filter_map(|arrival| arrival.from) {
                self.cut_points[from].successors.push(position);
            }
            let state = self.join(blocks, &arrivals);
            let predecessors = arrivals.into_iter().map(|arrival| arrival.from).collect();
            let (late_states, successors, traps) = Default::default();
            self.cut_points.push(CutPoint {
                blocks,
                state,
                predecessors,
                late_states,
                successors,
                traps,
                calls: 0,
                is_exit: false,
            });
            self.leave(position, pairs_constants)?;
        }
        Some(())
    }

    fn arrive(&mut self, blocks: Blocks, arrival: Arrival) {
        if let Some(&position) = self.positions.get(&blocks) {
            self.cut_points[position].predecessors.push(arrival.from);
            self.cut_points[position].late_states.push(arrival.state);
            if let Some(from) = arrival.from {
                self.cut_points[from].successors.push(position);
            }
            return;
        }
        let waiting = self.waiting.entry(blocks).or_default();
        if waiting.is_empty() {
            self.queue.push(Reverse(([0, 1].map(|side| self.sides[side].ranks[blocks[side] as usize]), blocks)));
        }
        waiting.push(arrival);
    }

    /// Runs both versions from a cut point to the next ones.
    fn leave(&mut self, position: usize, pairs_constants: bool) -> Option<()> {
        let CutPoint { blocks, ref state, .. } = self.cut_points[position];
        let (mut state, mut logs) = (state.clone(), [Log::default(), Log::default()]);
        let mut halts = [
            self.advance(0, blocks[0], &mut state, &mut logs[0])?,
            self.advance(1, blocks[1], &mut state, &mut logs[1])?,
        ];
        loop {
            let next = halts.map(|halt| match halt {
                Halt::Join(block) => Some(block),
                Halt::Branch { condition, targets } => {
                    self.terms.as_constant(condition).map(|value| targets[1 - value as usize])
                }
                _ => None,
            });
            let side = match (halts, next) {
                ([Halt::Join(_), Halt::Join(_)], _) | (_, [None, None]) => break,
                ([Halt::Join(_), _], [_, Some(_)]) if !pairs_constants => 1,
                ([_, Halt::Join(_)], [Some(_), _]) if !pairs_constants => 0,
                ([Halt::Join(_), _], _) => 0,
                ([_, Halt::Join(_)], _) => 1,
                (_, [Some(_), Some(_)]) if pairs_constants => break,
                (_, [old, _]) => usize::from(old.is_none()),
            };
            let block = next[side].unwrap_or_default();
            halts[side] = match halts[side] {
                Halt::Branch { .. } if self.sides[side].is_join[block as usize] => Halt::Join(block),
                _ => self.advance(side, block, &mut state, &mut logs[side])?,
            };
        }

        let mut unmatched = logs[0].accesses.iter();
        self.has_moved_accesses |= !logs[1].accesses.iter().all(|access| unmatched.any(|old| old == access));
        self.have_parted |= logs[1].narrows_lanes && !logs[0].narrows_lanes;
        for blocks in self.pair_halts(halts, position, &state) {
            self.arrive(blocks, Arrival { from: Some(position), state: state.clone() });
        }
        self.cut_points[position].calls = logs[0].calls;
        self.cut_points[position].traps = logs.map(|log| log.traps);
        Some(())
    }

    /// The cut points that come next.
    fn pair_halts(&mut self, halts: [Halt; 2], position: usize, state: &State) -> Vec<Blocks> {
        match halts {
            [Halt::Join(old), Halt::Join(new)] => vec![[old, new]],
            [Halt::Branch { condition: was, targets: old }, Halt::Branch { condition: now, targets: mut new }] => {
                let is_reversed = if self.terms.as_constant(was).is_some() {
                    self.has_paired_constants = true;
                    was != now
                } else {
                    let ((old, was_negated), (new, is_negated)) =
                        (self.terms.without_negation(was), self.terms.without_negation(now));
                    self.obligations.push(Obligation { old, new });
                    was_negated != is_negated
                };
                if is_reversed {
                    new.reverse();
                }
                vec![[old[0], new[0]], [old[1], new[1]]]
            }
            [Halt::Indirect { address: was, targets: old }, Halt::Indirect { address: now, targets: new }] => {
                self.obligations.push(Obligation { old: was, new: now });
                let new: FxHashMap<_, _> =
                    new.iter().map(|target| ((target.symbol, target.offset), target.block)).collect();
                let pair = |target: &Target| Some([target.block, *new.get(&(target.symbol, target.offset))?]);
                let mut pairs = old.iter().map(pair).collect::<Option<Vec<_>>>().unwrap_or_else(|| {
                    self.have_parted = true;
                    Vec::new()
                });
                pairs.sort_unstable();
                pairs.dedup();
                pairs
            }
            [Halt::End, Halt::End] => {
                self.cut_points[position].is_exit = true;
                self.require_same_memory(state);
                Vec::new()
            }
            _ => {
                self.have_parted = true;
                Vec::new()
            }
        }
    }

    fn require_same_memory(&mut self, state: &State) {
        let [old, new] = [0, 1].map(|side| self.sides[side].read_slot(self.terms, state, self.sides[side].first_slot));
        self.obligations.push(Obligation { old, new });
    }

    /// Runs one version from the start of a block until it has to wait for the other.
    fn advance(&mut self, side: usize, mut block: BlockId, state: &mut State, log: &mut Log) -> Option<Halt<'w>> {
        let side = &mut self.sides[side];
        let program = side.program;
        loop {
            self.budget = self.budget.checked_sub(program.block(block).code.len() + 1)?;
            side.run(self.terms, state, block, log);
            let exit = &program.block(block).exit;
            return Some(match *exit {
                Exit::Jump(next) if side.is_join[next as usize] => Halt::Join(next),
                Exit::Jump(next) => {
                    block = next;
                    continue;
                }
                Exit::Branch { condition, taken, otherwise } => {
                    Halt::Branch { condition: side.value(condition), targets: [taken, otherwise] }
                }
                Exit::Indirect { address, ref targets } => Halt::Indirect { address: side.value(address), targets },
                Exit::Stop => Halt::End,
            });
        }
    }

    /// Checks the remaining obligations, once the guesses about loops hold.
    pub fn conclude(mut self) -> Option<()> {
        if self.have_parted {
            return None;
        }
        // A loop that never ends has no exit at which its effects would be compared.
        let mut reaches_exit: Vec<bool> = self.cut_points.iter().map(|it| it.is_exit).collect();
        let mut pending: Vec<usize> = (0..reaches_exit.len()).filter(|&position| reaches_exit[position]).collect();
        while let Some(position) = pending.pop() {
            let predecessors = self.cut_points[position].predecessors.iter().flatten();
            pending.extend(predecessors.filter(|&&from| !std::mem::replace(&mut reaches_exit[from], true)));
        }
        for position in (0..reaches_exit.len()).filter(|&position| !reaches_exit[position]) {
            let CutPoint { state, late_states, successors, .. } = &self.cut_points[position];
            if !late_states.is_empty() || successors.is_empty() {
                self.require_same_memory(&state.clone());
            }
        }
        let mut refinement = Refinement::new(self.terms, &self.joins, &self.cut_points, self.budget);
        for obligation in &self.obligations {
            refinement.check(obligation.old, obligation.new)?;
        }
        let [old, new] = &self.sides;
        let is_known = |condition: &Term| {
            old.poisons.contains(condition)
                || refinement.partners.contains_key(condition)
                || refinement.terms.as_constant(*condition) == Some(0)
        };
        if new.red_zone > old.red_zone
            || !new.stack_accesses.is_subset(&old.stack_accesses)
            || !new.poisons.iter().all(is_known)
        {
            return None;
        }
        traps::check(&self.cut_points, &mut refinement)
    }
}
