//! Solves "on some path" problems whose facts are lanes of numbered keys.
//!
//! Where paths meet, facts are united. A block clears some lanes and sets others, whatever else holds, so facts only
//! grow and the least fixpoint is reached by sweeping the blocks in order until nothing changes. A sweep visits only
//! blocks whose input has changed. A visit costs what the block itself does, not what passes through it, because the
//! facts are kept in [`LaneMaps`].

use std::collections::BTreeSet;

use isa::LaneMask;

use super::lane_maps::{LaneMaps, Map};
use crate::model::{Block, BlockId, Function};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Forward,
    Backward,
}

#[derive(Clone, Copy)]
pub(crate) struct Effect {
    pub key: usize,
    pub clears: LaneMask,
    /// These win over [`Self::clears`].
    pub sets: LaneMask,
}

impl Effect {
    #[inline]
    pub fn on(self, lanes: LaneMask) -> LaneMask {
        lanes & !self.clears | self.sets
    }
}

/// What one block does, in the direction of the flow.
#[derive(Clone, Default)]
pub(crate) struct Transfer {
    /// These count as part of what flows in.
    pub on_arrival: Vec<Effect>,
    pub inside: Vec<Effect>,
}

pub(crate) struct Solution {
    maps: LaneMaps,
    inputs: Vec<Map>,
    outputs: Vec<Map>,
}

impl Solution {
    /// `transfers` has an item for each block, and all keys are below `keys`.
    pub fn of(function: &Function, direction: Direction, keys: usize, mut transfers: Vec<Transfer>) -> Solution {
        transfers.iter_mut().for_each(|transfer| compose(&mut transfer.inside));
        let cfg = function.cfg();
        let mut order = cfg.reverse_post_order().to_vec();
        order.extend(function.blocks().map(Block::id).filter(|&block| !cfg.is_reachable(block)));
        if direction == Direction::Backward {
            order.reverse();
        }
        let mut positions = vec![0; order.len()];
        order.iter().enumerate().for_each(|(position, block)| positions[block.index()] = position);

        let empty = vec![Map::default(); order.len()];
        let mut solution = Solution { maps: LaneMaps::new(keys), inputs: empty.clone(), outputs: empty };
        let mut stale: BTreeSet<usize> = (0..order.len()).collect();
        let mut position = 0;
        while let Some(&next) = stale.range(position..).next().or(stale.first()) {
            stale.remove(&next);
            position = next + 1;
            let block = function.block(order[next]);
            let (sources, sinks) = neighbours(block, direction);
            if solution.visit(block.id(), sources, &transfers[block.id().index()]) {
                stale.extend(sinks.iter().map(|sink| positions[sink.index()]));
            }
        }
        solution
    }

    /// What flows into a block.
    pub fn input(&self, block: BlockId, key: usize) -> LaneMask {
        self.maps.get(self.inputs[block.index()], key)
    }

    /// What flows out of a block.
    pub fn output(&self, block: BlockId, key: usize) -> LaneMask {
        self.maps.get(self.outputs[block.index()], key)
    }

    /// All that flows into a block, by ascending key.
    pub fn inputs(&self, block: BlockId) -> Vec<(usize, LaneMask)> {
        self.maps.entries(self.inputs[block.index()])
    }

    /// All that flows out of a block, by ascending key.
    pub fn outputs(&self, block: BlockId) -> Vec<(usize, LaneMask)> {
        self.maps.entries(self.outputs[block.index()])
    }

    /// Returns whether the block's output has changed.
    fn visit(&mut self, block: BlockId, sources: &[BlockId], transfer: &Transfer) -> bool {
        let met = sources.iter().fold(Map::default(), |met, from| self.maps.union(met, self.outputs[from.index()]));
        let input = self.apply(met, &transfer.on_arrival);
        let output = self.apply(input, &transfer.inside);
        self.inputs[block.index()] = input;
        std::mem::replace(&mut self.outputs[block.index()], output) != output
    }

    fn apply(&mut self, map: Map, effects: &[Effect]) -> Map {
        effects.iter().fold(map, |map, effect| {
            let lanes = self.maps.get(map, effect.key);
            if effect.on(lanes) == lanes { map } else { self.maps.with(map, effect.key, effect.on(lanes)) }
        })
    }
}

/// The blocks that facts come from, and those that they go to.
fn neighbours(block: Block<'_>, direction: Direction) -> (&[BlockId], &[BlockId]) {
    let (predecessors, successors) = block.edges();
    match direction {
        Direction::Forward => (predecessors, successors),
        Direction::Backward => (successors, predecessors),
    }
}

/// Leaves one effect for each key, so that a value that lives and dies within a block never enters a map.
fn compose(effects: &mut Vec<Effect>) {
    effects.sort_by_key(|effect| effect.key);
    effects.dedup_by(|later, earlier| {
        let is_same_key = later.key == earlier.key;
        if is_same_key {
            *earlier = Effect { key: later.key, clears: earlier.clears | later.clears, sets: later.on(earlier.sets) };
        }
        is_same_key
    });
}
