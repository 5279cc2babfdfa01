//! Which write of each numbered key reaches each block: the naming that SSA form needs, as a dataflow problem.
//!
//! **Facts** give each key one [`Source`]. A block replaces the sources of the keys that it writes.
//!
//! **Meet.** Where arrivals disagree about a key, its source is a phi in that block, for good. So each block's set of
//! phis only grows, and the solver ends. Blocks that are never reached contribute nothing.
//!
//! A back edge is compared with what last flowed into the loop, and not with what flows in now. The two differ when
//! an outer loop has just placed a phi for a key, which is no reason for every inner loop to place one too.

use super::dataflow::{Direction, Problem, Solution};
use super::lane_maps::{LaneMaps, Map};
use crate::{Block, BlockId, Function};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// Nothing has written the key.
    Entry,
    /// The number that the caller gave to a write.
    Write(u32),
    /// It depends on the edge by which this block was last entered.
    Phi(BlockId),
}

impl Source {
    fn pack(self) -> u64 {
        match self {
            Source::Entry => 0,
            Source::Write(write) => u64::from(write) << 2 | 1,
            Source::Phi(block) => (block.index() as u64) << 2 | 2,
        }
    }

    fn unpack(word: u64) -> Source {
        match word & 3 {
            0 => Source::Entry,
            1 => Source::Write((word >> 2) as u32),
            _ => Source::Phi(BlockId::new((word >> 2) as usize)),
        }
    }
}

pub struct Reaching {
    maps: LaneMaps,
    solution: Solution<Map>,
}

impl Reaching {
    /// `writes` has the last write of each key in each block, and all keys are below `keys`.
    pub fn of(function: &Function, keys: usize, writes: Vec<Vec<(usize, u32)>>) -> Reaching {
        let blocks = writes.into_iter().map(|mut writes| {
            writes.sort_unstable();
            let writes = writes.into_iter().map(|(key, write)| (key, Source::Write(write).pack())).collect();
            BlockState { writes, phis: Vec::new(), last_input: Map::default() }
        });
        let mut problem = Naming { maps: LaneMaps::new(keys), blocks: blocks.collect() };
        let solution = Solution::of(function, &mut problem);
        Reaching { maps: problem.maps, solution }
    }

    pub fn at_top(&self, block: BlockId, key: usize) -> Source {
        Source::unpack(self.maps.get(*self.solution.input(block), key))
    }

    pub fn at_end(&self, block: BlockId, key: usize) -> Source {
        Source::unpack(self.maps.get(*self.solution.output(block), key))
    }
}

struct Naming {
    maps: LaneMaps,
    blocks: Vec<BlockState>,
}

/// Both lists are by ascending key.
struct BlockState {
    writes: Vec<(usize, u64)>,
    phis: Vec<(usize, u64)>,
    last_input: Map,
}

impl Problem<'_> for Naming {
    type Fact = Map;

    fn direction(&self) -> Direction {
        Direction::Forward
    }

    fn meet(&mut self, block: Block, arrivals: &[(Block, &Map)]) -> Map {
        let (cfg, state) = (block.function.cfg(), &mut self.blocks[block.id().index()]);
        if !cfg.is_reachable(block.id()) {
            return Map::default();
        }
        let phi = Source::Phi(block.id()).pack();
        let mut disagree = |key, _| state.phis.push((key, phi));
        let mut forward = block.is_entry().then(Map::default);
        for &(from, &arrival) in arrivals.iter().filter(|(from, _)| cfg.is_reachable(from.id())) {
            let is_back_edge = cfg.rank(from.id()) >= cfg.rank(block.id()) && cfg.dominates(block.id(), from.id());
            if let Some(other) = if is_back_edge { Some(state.last_input) } else { forward.replace(arrival) } {
                self.maps.changes(other, arrival, &mut disagree);
            }
        }
        state.phis.sort_unstable();
        state.phis.dedup();
        state.last_input = self.maps.with_all(forward.unwrap_or_default(), &state.phis);
        state.last_input
    }

    fn transfer(&mut self, block: Block, &input: &Map) -> Map {
        self.maps.with_all(input, &self.blocks[block.id().index()].writes)
    }
}
