//! The dominator tree, by the method of Lengauer and Tarjan. petgraph's takes quadratic time on a common shape: a long
//! chain of blocks that all branch to one exit.
//!
//! Blocks are numbered in depth-first order. A block's *semidominator* is the lowest number from which a path leads to
//! it through higher numbers than its own. That is its immediate dominator too, unless a block between the two in the
//! depth-first tree has a lower one; then it shares that block's immediate dominator.

use petgraph::Direction::Incoming;
use petgraph::graph::DiGraph;

/// The immediate dominator of each node. The first node, which is the entry, and unreachable ones have none.
pub(super) fn immediate(graph: &DiGraph<(), ()>) -> Vec<Option<usize>> {
    let (mut nodes, mut parents, mut numbers) = (Vec::new(), Vec::new(), vec![None; graph.node_count()]);
    let mut pending = Vec::from_iter(graph.node_indices().next().map(|entry| (entry, 0)));
    while let Some((node, parent)) = pending.pop() {
        if numbers[node.index()].is_none() {
            numbers[node.index()] = Some(nodes.len());
            pending.extend(graph.neighbors(node).map(|successor| (successor, nodes.len())));
            nodes.push(node);
            parents.push(parent);
        }
    }

    let all = 0..nodes.len();
    let mut forest = Forest { ancestors: parents, lowest: all.clone().collect(), semi: all.clone().collect() };
    let mut semidominated = vec![Vec::new(); nodes.len()];
    let mut shares_with = vec![0; nodes.len()];
    for number in all.clone().rev() {
        for below in std::mem::take(&mut semidominated[number]) {
            shares_with[below] = forest.lowest_above(below, number);
        }
        for from in graph.neighbors_directed(nodes[number], Incoming).filter_map(|from| numbers[from.index()]) {
            let lowest = forest.lowest_above(from, number);
            forest.semi[number] = forest.semi[number].min(forest.semi[lowest]);
        }
        semidominated[forest.semi[number]].push(number);
    }

    let mut dominators = vec![None; graph.node_count()];
    for number in all.skip(1) {
        let (semi, other) = (forest.semi[number], shares_with[number]);
        let dominator =
            if forest.semi[other] < semi { dominators[nodes[other].index()] } else { Some(nodes[semi].index()) };
        dominators[nodes[number].index()] = dominator;
    }
    dominators
}

/// The depth-first tree, with its paths cut short as they are walked.
struct Forest {
    ancestors: Vec<usize>,
    /// The block with the lowest semidominator on the way up to the ancestor.
    lowest: Vec<usize>,
    semi: Vec<usize>,
}

impl Forest {
    /// The block with the lowest semidominator among `start` and its ancestors that are numbered after `limit`.
    fn lowest_above(&mut self, start: usize, limit: usize) -> usize {
        let path = std::iter::successors(Some(start), |&number| Some(self.ancestors[number]));
        let path: Vec<usize> = path.take_while(|&number| self.ancestors[number] > limit).collect();
        for number in path.into_iter().rev() {
            let ancestor = self.ancestors[number];
            self.lowest[number] =
                std::cmp::min_by_key(self.lowest[number], self.lowest[ancestor], |&low| self.semi[low]);
            self.ancestors[number] = self.ancestors[ancestor];
        }
        self.lowest[start]
    }
}

#[cfg(test)]
mod tests {
    use petgraph::algo::dominators::simple_fast;
    use petgraph::graph::NodeIndex;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 5_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn the_tree_is_that_of_petgraph(edges in prop::collection::vec((0..12_u32, 0..12_u32), 1..30)) {
            let graph = DiGraph::<(), ()>::from_edges(edges);
            let tree = simple_fast(&graph, NodeIndex::new(0));
            let expected = graph.node_indices().map(|node| tree.immediate_dominator(node).map(NodeIndex::index));
            prop_assert_eq!(immediate(&graph), expected.collect::<Vec<_>>());
        }
    }
}
