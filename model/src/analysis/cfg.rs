//! The control-flow graph, its order and its dominators.

use std::cell::OnceCell;
use std::ops::Range;

use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsPostOrder, Walker};

use super::dominators;
use crate::{BlockId, Function};

const UNREACHABLE: u32 = u32::MAX;

pub struct Cfg {
    /// A node's index is its block's.
    pub graph: DiGraph<(), ()>,
    reverse_post_order: Vec<BlockId>,
    ranks: Vec<u32>,
    /// Each block's subtree, as a range in a pre-order numbering of the dominator tree.
    dominated: OnceCell<Vec<Range<u32>>>,
}

impl Function<'_> {
    #[inline]
    pub fn cfg(&self) -> &Cfg {
        self.cfg.get_or_init(|| Cfg::of(self))
    }
}

impl Cfg {
    pub fn of(function: &Function) -> Cfg {
        let mut graph = DiGraph::with_capacity(function.blocks().len(), function.edges.len() / 2);
        for _ in function.blocks() {
            graph.add_node(());
        }
        for block in function.blocks() {
            graph.extend_with_edges(block.successors().map(|successor| (node(block.id()), node(successor.id()))));
        }
        let entry = graph.node_indices().next();
        let post_order = entry.into_iter().flat_map(|entry| DfsPostOrder::new(&graph, entry).iter(&graph));
        let mut reverse_post_order: Vec<_> = post_order.map(|node| BlockId::new(node.index())).collect();
        reverse_post_order.reverse();
        let mut ranks = vec![UNREACHABLE; graph.node_count()];
        for (rank, block) in reverse_post_order.iter().enumerate() {
            ranks[block.index()] = rank as u32;
        }
        Cfg { graph, reverse_post_order, ranks, dominated: OnceCell::new() }
    }

    /// The reachable blocks, each before its successors except along back edges.
    pub fn reverse_post_order(&self) -> &[BlockId] {
        &self.reverse_post_order
    }

    /// A block's position in [`Self::reverse_post_order`]. Unreachable blocks rank last.
    #[inline]
    pub fn rank(&self, block: BlockId) -> u32 {
        self.ranks[block.index()]
    }

    #[inline]
    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.rank(block) != UNREACHABLE
    }

    /// Whether every path from the entry to `block` passes `dominator`. This takes constant time.
    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        let subtrees = self.dominated.get_or_init(|| self.dominator_subtrees());
        !self.is_reachable(block) || subtrees[dominator.index()].contains(&subtrees[block.index()].start)
    }

    fn dominator_subtrees(&self) -> Vec<Range<u32>> {
        let tree = dominators::immediate(&self.graph);
        let parent = |block: BlockId| tree[block.index()];
        // A dominator precedes what it dominates, so sizes add up backwards and ranges are handed out forwards.
        let mut sizes = vec![1; self.ranks.len()];
        for &block in self.reverse_post_order.iter().rev() {
            if let Some(parent) = parent(block) {
                sizes[parent] += sizes[block.index()];
            }
        }
        let mut subtrees = vec![0..0; self.ranks.len()];
        for &block in &self.reverse_post_order {
            let start = parent(block).map_or(0, |parent| {
                subtrees[parent].end += sizes[block.index()];
                subtrees[parent].end - sizes[block.index()]
            });
            subtrees[block.index()] = start..start + 1;
        }
        subtrees
    }
}

fn node(block: BlockId) -> NodeIndex {
    NodeIndex::new(block.index())
}
