//! The one dataflow solver: forward or backward, over any lattice.
//!
//! A [`Problem`] says how facts meet and what a block does to them. [`Solution::of`] sweeps the blocks in reverse
//! post-order, or against it, until nothing changes; a sweep visits only blocks whose input may have changed.
//!
//! The solver is optimistic: a neighbour that it has not visited yet contributes nothing. So "on some path" problems
//! reach their least fixpoint and "on all paths" problems their greatest, and no lattice needs a value for "not yet".
//! It ends if the problem is monotone and its lattice has no endless chain.
//!
//! A problem must report nothing while it is solved, for the facts are not final until the end. To report, replay each
//! block once from [`Solution::input`].

use std::collections::BTreeSet;

use crate::{Block, BlockId, Function};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

pub trait Problem<'f> {
    type Fact: PartialEq;

    fn direction(&self) -> Direction;

    /// What flows into `block`, given what flows out of each neighbour that has been visited.
    ///
    /// There may be no such neighbour: at the entry or an exit, in an unreachable block, or in an endless loop.
    fn meet(&mut self, block: Block<'f>, arrivals: &[(Block<'f>, &Self::Fact)]) -> Self::Fact;

    /// What flows out of `block`.
    fn transfer(&mut self, block: Block<'f>, input: &Self::Fact) -> Self::Fact;
}

/// The facts at both ends of every block, those that are never reached included.
pub struct Solution<Fact> {
    ends: Vec<Ends<Fact>>,
}

struct Ends<Fact> {
    input: Fact,
    output: Fact,
}

impl<Fact: PartialEq> Solution<Fact> {
    pub fn of<'f>(function: &'f Function<'f>, problem: &mut impl Problem<'f, Fact = Fact>) -> Solution<Fact> {
        Solution::along(function, Block::edges, problem)
    }

    /// Like [`Self::of`], for a CFG that is being edited. `edges` gives the predecessors and the successors of a block.
    pub fn along<'f, 'e>(
        function: &'f Function<'f>,
        edges: impl Fn(Block<'f>) -> (&'e [BlockId], &'e [BlockId]),
        problem: &mut impl Problem<'f, Fact = Fact>,
    ) -> Solution<Fact> {
        let direction = problem.direction();
        let order = order(function, direction);
        let mut positions = vec![0; order.len()];
        for (position, block) in order.iter().enumerate() {
            positions[block.index()] = position;
        }

        let mut ends: Vec<Option<Ends<Fact>>> = order.iter().map(|_| None).collect();
        let mut stale: BTreeSet<usize> = (0..order.len()).collect();
        let mut position = 0;
        while let Some(&next) = stale.range(position..).next().or(stale.first()) {
            stale.remove(&next);
            position = next + 1;
            let block = function.block(order[next]);
            let (predecessors, successors) = edges(block);
            let (sources, sinks) = match direction {
                Direction::Forward => (predecessors, successors),
                Direction::Backward => (successors, predecessors),
            };
            let arrival = |&from: &BlockId| Some((function.block(from), &ends[from.index()].as_ref()?.output));
            let input = problem.meet(block, &sources.iter().filter_map(arrival).collect::<Vec<_>>());
            let known = &mut ends[block.id().index()];
            if known.as_ref().is_some_and(|known| known.input == input) {
                continue;
            }
            let output = problem.transfer(block, &input);
            if known.as_ref().is_none_or(|known| known.output != output) {
                stale.extend(sinks.iter().map(|sink| positions[sink.index()]));
            }
            *known = Some(Ends { input, output });
        }
        Solution { ends: ends.into_iter().flatten().collect() }
    }

    /// What flows into a block: at its top if the flow is forward, and else at its end.
    pub fn input(&self, block: BlockId) -> &Fact {
        &self.ends[block.index()].input
    }

    /// What flows out of a block.
    pub fn output(&self, block: BlockId) -> &Fact {
        &self.ends[block.index()].output
    }
}

/// Every block, each after those that its facts come from, as far as cycles allow.
fn order(function: &Function, direction: Direction) -> Vec<BlockId> {
    let cfg = function.cfg();
    let mut order = cfg.reverse_post_order().to_vec();
    order.extend(function.blocks().map(Block::id).filter(|&block| !cfg.is_reachable(block)));
    if direction == Direction::Backward {
        order.reverse();
    }
    order
}
