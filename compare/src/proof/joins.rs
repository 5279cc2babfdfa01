//! Gives one phi to the variables that agree on every edge into a cut point.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use semantics::program::{Kind, Program};
use semantics::{Key, Operator, key};
use smallvec::SmallVec;

use super::state::State;
use super::walk::{Arrival, Blocks, Walk};
use crate::terms::{Head, Operands, Term};

/// A term for each incoming edge, stored only for the edges at which it changes. A block with many predecessors has few
/// changes for each variable.
pub(super) type Incoming = SmallVec<[(u32, Term); 2]>;

/// The slot of a variable, and an offset in it.
type Piece = (usize, u32);

pub(super) struct Joins {
    /// The offsets at which variables are cut, so that a narrow one can share a phi with part of a wide one.
    cuts: Vec<u32>,
    /// The pieces that a loop is known to change. Those that may still agree are of one class.
    classes: FxHashMap<Blocks, BTreeMap<Piece, Key>>,
    /// Phis keep their ids from round to round, and so do the terms that are made of them.
    ids: FxHashMap<(Blocks, Incoming, Option<Key>), u32>,
    /// For each cut point of this round, the pieces that have a phi there.
    phis: Vec<Vec<(Piece, Term)>>,
    pub incoming: FxHashMap<Term, Incoming>,
}

impl Joins {
    pub fn new(programs: [&Program; 2]) -> Joins {
        let mut is_cut = [false; semantics::MAX_BITS as usize + 1];
        for node in programs.iter().flat_map(|program| &program.nodes) {
            if let Kind::Get { slice, .. } | Kind::Set { slice, .. } = node.kind {
                is_cut[slice.offset as usize] = true;
                is_cut[(slice.offset + slice.bits) as usize] = true;
            }
        }
        let cuts = [8, 16, 32, 64].into_iter().filter(|&offset| offset == 32 || is_cut[offset as usize]).collect();
        Joins {
            cuts,
            classes: FxHashMap::default(),
            ids: FxHashMap::default(),
            phis: Vec::new(),
            incoming: FxHashMap::default(),
        }
    }

    pub fn start_round(&mut self) {
        self.phis.clear();
        self.incoming.clear();
    }

    /// The offset and the width of each piece of a term. Memory is one piece.
    fn pieces(&self, bits: u32) -> SmallVec<[(u32, u32); 5]> {
        let ends = self.cuts.iter().copied().filter(|&cut| cut < bits).chain([bits]);
        ends.scan(0, |start, end| Some((*start, end - std::mem::replace(start, end)))).collect()
    }
}

/// The term that comes in by one edge.
pub(super) fn on_edge(incoming: &Incoming, edge: u32) -> Term {
    incoming[incoming.partition_point(|&(first, _)| first <= edge) - 1].1
}

fn push(incoming: &mut Incoming, edge: usize, term: Term) {
    if incoming.last().is_none_or(|&(_, last)| last != term) {
        incoming.push((edge as u32, term));
    }
}

impl Walk<'_> {
    fn side_of(&self, slot: usize) -> usize {
        usize::from(slot >= self.sides[1].first_slot)
    }

    fn is_live(&self, slot: usize, blocks: Blocks) -> bool {
        let side = &self.sides[self.side_of(slot)];
        side.variable_in(slot).is_none_or(|variable| side.program.is_live(variable, blocks[self.side_of(slot)]))
    }

    fn read(&mut self, state: &State, slot: usize) -> Term {
        self.sides[self.side_of(slot)].read_slot(self.terms, state, slot)
    }

    /// A condition of each lane may be kept in a scalar register.
    fn may_differ_by_lane(&self, slot: usize) -> bool {
        let side = &self.sides[self.side_of(slot)];
        let variable = side.variable_in(slot).map(|variable| side.program.variables[variable as usize]);
        variable.is_some_and(|it| it.is_per_lane || (it.bits == 1 && it.register.is_none()))
    }

    /// For each live slot that differs among `states`, or that is one of `more`, its terms in them.
    fn changes<'s>(
        &mut self,
        blocks: Blocks,
        states: impl Iterator<Item = &'s State>,
        more: Vec<usize>,
    ) -> BTreeMap<usize, Incoming> {
        let (states, mut changes): (Vec<&State>, _) = (states.collect(), BTreeMap::<usize, Incoming>::new());
        for slot in more {
            changes.insert(slot, [(0, self.read(states[0], slot))].into_iter().collect());
        }
        for edge in 1..states.len() {
            for slot in states[edge - 1].differences(states[edge]) {
                if self.is_live(slot, blocks) {
                    let (first, term) = (self.read(states[0], slot), self.read(states[edge], slot));
                    push(changes.entry(slot).or_insert_with(|| [(0, first)].into_iter().collect()), edge, term);
                }
            }
        }
        changes
    }

    fn piece_of(&mut self, whole: &Incoming, (offset, bits): (u32, u32)) -> Incoming {
        let mut piece = Incoming::new();
        for &(edge, term) in whole {
            push(&mut piece, edge as usize, self.terms.extract(term, offset, bits));
        }
        piece
    }

    /// The state at the start of the next cut point.
    pub(super) fn join(&mut self, blocks: Blocks, arrivals: &[Arrival]) -> State {
        let classes = self.joins.classes.remove(&blocks).unwrap_or_default();
        let changed_by_loop = classes.keys().map(|&(slot, _)| slot).collect();
        let changes = self.changes(blocks, arrivals.iter().map(|arrival| &arrival.state), changed_by_loop);

        // The id of the phi for each piece that needs one, or else its term.
        let mut pieces = Vec::new();
        let mut is_per_lane = FxHashMap::<u32, bool>::default();
        for (&slot, whole) in &changes {
            for (offset, bits) in self.joins.pieces(self.terms.bits(whole[0].1)) {
                let (incoming, class) = (self.piece_of(whole, (offset, bits)), classes.get(&(slot, offset)).copied());
                let next_id = self.joins.ids.len() as u32;
                let id = (incoming.len() > 1 || class.is_some())
                    .then(|| *self.joins.ids.entry((blocks, incoming.clone(), class)).or_insert(next_id));
                if let Some(id) = id {
                    *is_per_lane.entry(id).or_insert(true) &= self.may_differ_by_lane(slot);
                }
                pieces.push(((slot, offset), bits, id, incoming));
            }
        }
        let (mut state, mut phis, cut_point) =
            (arrivals[0].state.clone(), Vec::new(), self.cut_points.len() as u32 + 1);
        for of_slot in pieces.chunk_by(|a, b| a.0.0 == b.0.0) {
            let mut parts = Operands::new();
            for &(piece, bits, id, ref incoming) in of_slot {
                let Some(id) = id else {
                    parts.push(incoming[0].1);
                    continue;
                };
                let phi = self.terms.make(Head::Phi { cut_point, id, is_per_lane: is_per_lane[&id] }, bits, &[]);
                self.joins.incoming.insert(phi, incoming.clone());
                phis.push((piece, phi));
                parts.push(phi);
            }
            let bits = of_slot.iter().map(|piece| piece.1).sum();
            state.set(
                of_slot[0].0.0,
                if let [only] = parts[..] { only } else { self.terms.apply(Operator::Concat, bits, &parts) },
            );
        }
        self.joins.phis.push(phis);
        if !classes.is_empty() {
            self.joins.classes.insert(blocks, classes);
        }
        state
    }

    /// Whether what came around each loop bears out the guesses. If not, the next round has better ones.
    pub(super) fn close_loops(&mut self) -> bool {
        let mut all_hold = true;
        for position in 0..self.cut_points.len() {
            let late_states = self.cut_points[position].late_states.clone();
            if !late_states.is_empty() {
                all_hold &= self.close_loop(position, &late_states);
            }
        }
        all_hold
    }

    fn close_loop(&mut self, position: usize, late_states: &[State]) -> bool {
        let cut_point = &self.cut_points[position];
        let (blocks, start, early) =
            (cut_point.blocks, cut_point.state.clone(), cut_point.predecessors.len() - late_states.len());
        let phis: FxHashMap<Piece, Term> = self.joins.phis[position].iter().copied().collect();
        let mut with_phis: Vec<usize> = phis.keys().map(|&(slot, _)| slot).collect();
        with_phis.sort_unstable();
        let changes = self.changes(blocks, [&start].into_iter().chain(late_states), with_phis);

        let (mut holds, mut around, mut changed) = (true, FxHashMap::<Term, Incoming>::default(), Vec::new());
        for (&slot, whole) in &changes {
            for (offset, bits) in self.joins.pieces(self.terms.bits(whole[0].1)) {
                let incoming = self.piece_of(whole, (offset, bits));
                match phis.get(&(slot, offset)) {
                    Some(&phi) => holds &= *around.entry(phi).or_insert_with(|| incoming.clone()) == incoming,
                    None if incoming.len() == 1 => continue,
                    None => holds = false,
                }
                changed.push(((slot, offset), incoming));
            }
        }
        if !holds {
            let classes = self.joins.classes.entry(blocks).or_default();
            for (piece, incoming) in changed {
                classes.insert(piece, key((classes.get(&piece), incoming)));
            }
            return false;
        }
        for (phi, late) in around {
            let all = self.joins.incoming.entry(phi).or_default();
            push(all, early, on_edge(&late, 1));
            for &(edge, term) in late.iter().filter(|&&(edge, _)| edge > 1) {
                push(all, early + edge as usize - 1, term);
            }
        }
        true
    }
}
