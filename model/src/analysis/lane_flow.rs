//! "On some path" problems whose facts are lanes of numbered keys.
//!
//! Where paths meet, facts are united. A block clears some lanes and sets others, whatever else holds, so facts only
//! grow. A visit costs what the block itself does, not what passes through it, because the facts are kept in
//! [`LaneMaps`].

use isa::LaneMask;

use super::dataflow::{Direction, Problem, Solution};
use super::lane_maps::{LaneMaps, Map};
use crate::{Block, BlockId, Function};

#[derive(Clone, Copy)]
pub struct Effect {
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
pub struct Transfer {
    /// These count as part of what flows in.
    pub on_arrival: Vec<Effect>,
    pub inside: Vec<Effect>,
}

pub struct LaneFlow {
    maps: LaneMaps,
    solution: Solution<Map>,
}

impl LaneFlow {
    /// `transfers` has an item for each block, and all keys are below `keys`.
    pub fn of(function: &Function, direction: Direction, keys: usize, mut transfers: Vec<Transfer>) -> LaneFlow {
        for transfer in &mut transfers {
            compose(&mut transfer.inside);
        }
        let mut problem = Lanes { direction, maps: LaneMaps::new(keys), transfers };
        let solution = Solution::of(function, &mut problem);
        LaneFlow { maps: problem.maps, solution }
    }

    /// What flows into a block.
    pub fn input(&self, block: BlockId, key: usize) -> LaneMask {
        self.maps.get(*self.solution.input(block), key)
    }

    /// What flows out of a block.
    pub fn output(&self, block: BlockId, key: usize) -> LaneMask {
        self.maps.get(*self.solution.output(block), key)
    }

    /// What flows out of a block, by ascending key from `first` on.
    pub fn outputs_from(&self, block: BlockId, first: usize) -> impl Iterator<Item = (usize, LaneMask)> {
        let map = *self.solution.output(block);
        std::iter::successors(self.maps.first_from(map, first), move |&(key, _)| self.maps.first_from(map, key + 1))
    }

    /// The effects that turn what flows out of `from`, or else nothing, into what flows into `to`.
    pub fn changes(&self, from: Option<BlockId>, to: BlockId, mut emit: impl FnMut(Effect)) {
        let old = from.map(|from| *self.solution.output(from)).unwrap_or_default();
        self.maps
            .changes(old, *self.solution.input(to), &mut |key, sets| emit(Effect { key, clears: LaneMask::MAX, sets }));
    }
}

struct Lanes {
    direction: Direction,
    maps: LaneMaps,
    transfers: Vec<Transfer>,
}

impl Problem<'_> for Lanes {
    type Fact = Map;

    fn direction(&self) -> Direction {
        self.direction
    }

    fn meet(&mut self, block: Block, arrivals: &[(Block, &Map)]) -> Map {
        let met = arrivals.iter().fold(Map::default(), |met, &(_, &map)| self.maps.union(met, map));
        apply(&mut self.maps, met, &self.transfers[block.id().index()].on_arrival)
    }

    fn transfer(&mut self, block: Block, &input: &Map) -> Map {
        apply(&mut self.maps, input, &self.transfers[block.id().index()].inside)
    }
}

fn apply(maps: &mut LaneMaps, map: Map, effects: &[Effect]) -> Map {
    effects.iter().fold(map, |map, effect| {
        let lanes = maps.get(map, effect.key);
        if effect.on(lanes) == lanes { map } else { maps.with(map, effect.key, effect.on(lanes)) }
    })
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
