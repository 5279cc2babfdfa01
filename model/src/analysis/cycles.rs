//! The nesting of cycles, irreducible ones included.
//!
//! A cycle is a strongly connected set of blocks. Its header is the one that comes first in reverse post-order, and
//! the cycles inside it are those that remain when the header is taken away.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::FxHashMap;

use crate::{BlockId, Function};

pub struct Cycles {
    cycles: Vec<Cycle>,
    innermost: Vec<Option<usize>>,
}

pub struct Cycle {
    pub header: BlockId,
    /// The cycle can be entered through its header only.
    pub is_reducible: bool,
    parent: Option<usize>,
}

impl Cycles {
    /// Each level takes a pass of its own, so this gives up on cycles that nest more than `max_depth` deep.
    pub fn of(function: &Function, max_depth: usize) -> Option<Cycles> {
        let cfg = function.cfg();
        let mut forest = Cycles { cycles: Vec::new(), innermost: vec![None; function.blocks().len()] };
        let mut regions = vec![(cfg.reverse_post_order().to_vec(), None, 0)];
        while let Some((region, parent, depth)) = regions.pop() {
            if depth > max_depth {
                return None;
            }
            for mut blocks in strong_components(function, &region) {
                blocks.sort_by_key(|&block| cfg.rank(block));
                let (header, cycle) = (blocks[0], Some(forest.cycles.len()));
                for block in &blocks {
                    forest.innermost[block.index()] = cycle;
                }
                blocks.remove(0);
                let mut predecessors = blocks.iter().flat_map(|&block| function.block(block).predecessors());
                let is_reducible = predecessors
                    .all(|from| !cfg.is_reachable(from.id()) || forest.innermost[from.id().index()] == cycle);
                forest.cycles.push(Cycle { header, is_reducible, parent });
                regions.push((blocks, cycle, depth + 1));
            }
        }
        Some(forest)
    }

    /// The outermost cycle that contains `block` but not `outsider`.
    pub fn outermost_without(&self, block: BlockId, outsider: BlockId) -> Option<&Cycle> {
        let shared: Vec<usize> = self.around(outsider).collect();
        self.around(block).take_while(|cycle| !shared.contains(cycle)).last().map(|cycle| &self.cycles[cycle])
    }

    fn around(&self, block: BlockId) -> impl Iterator<Item = usize> {
        std::iter::successors(self.innermost[block.index()], |&cycle| self.cycles[cycle].parent)
    }
}

/// The components of `region` that have an edge.
fn strong_components(function: &Function, region: &[BlockId]) -> Vec<Vec<BlockId>> {
    let mut graph = DiGraph::<BlockId, ()>::new();
    let nodes: FxHashMap<_, _> = region.iter().map(|&block| (block, graph.add_node(block))).collect();
    for block in region {
        let inside = function.block(*block).successors().filter_map(|successor| nodes.get(&successor.id()));
        for &successor in inside {
            graph.add_edge(nodes[block], successor, ());
        }
    }
    let components =
        kosaraju_scc(&graph).into_iter().filter(|nodes| nodes.len() > 1 || graph.contains_edge(nodes[0], nodes[0]));
    components.map(|nodes| nodes.into_iter().map(|node| graph[node]).collect()).collect()
}
