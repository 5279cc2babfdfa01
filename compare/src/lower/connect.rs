//! Joins the blocks, once each has been run by itself.
//!
//! [`Reaching`] says what each stand-in is. Merges are made only for cells that are read, so dead registers cost
//! nothing.

use mir::Run;
use model::BlockId;
use model::analysis::reaching::{Reaching, Source};
use rustc_hash::FxHashMap;

use super::{Lowering, Phi, nothing};
use crate::cells::{Cell, Cells};
use crate::values::{Graph, Node, ValueId, ways_in};

impl Lowering<'_, '_> {
    /// Replaces the stand-ins, and gives the merges their inputs.
    pub(super) fn connect(self) -> Graph {
        let Lowering { function, cells, graph, mut writes, stand_ins, phis, .. } = self;
        let mut crosses_blocks = vec![false; cells.count()];
        let phi_inputs = phis.iter().flat_map(|phi| phi.inputs.values().flatten().copied());
        stand_ins.iter().map(|&(.., cell)| cell).chain(phi_inputs).for_each(|cell| crosses_blocks[cell] = true);
        writes.iter_mut().for_each(|writes| writes.retain(|&(cell, _)| crosses_blocks[cell]));
        let reaching = Reaching::of(function, cells.count(), writes);

        let mut replacements: Vec<_> = (0..graph.nodes.len()).map(ValueId::new).collect();
        let mut namer = Namer { cells, graph, made: FxHashMap::default(), pending: Vec::new() };
        for (stand_in, block, cell) in stand_ins {
            replacements[stand_in.index()] = namer.value(reaching.at_top(block, cell), cell);
        }
        namer.graph.lists.iter_mut().for_each(|value| *value = replacements[value.index()]);
        for node in &mut namer.graph.nodes {
            if let Node::Copy { source, .. } = node {
                *source = replacements[source.index()];
            }
        }
        let ways: Vec<_> = function.blocks().map(ways_in).collect();
        let at_end = |from: Option<BlockId>, cell| from.map_or(Source::Entry, |from| reaching.at_end(from, cell));
        for Phi { block, results, inputs } in phis {
            for (position, &merge) in results.iter().enumerate() {
                let cell = |from: Option<BlockId>| inputs.get(&from?)?.get(position).copied();
                let input = |&from: &Option<BlockId>| cell(from).map(|cell| (at_end(from, cell), cell));
                namer.complete(merge, block, ways[block.index()].iter().map(input));
            }
        }
        while let Some((merge, block, cell)) = namer.pending.pop() {
            namer.complete(merge, block, ways[block.index()].iter().map(|&from| Some((at_end(from, cell), cell))));
        }
        namer.graph
    }
}

/// Makes the values that no instruction writes, each once.
struct Namer<'f> {
    cells: Cells<'f>,
    graph: Graph,
    made: FxHashMap<(Option<BlockId>, Cell), ValueId>,
    /// The merges that have no inputs yet.
    pending: Vec<(ValueId, BlockId, Cell)>,
}

impl Namer<'_> {
    fn value(&mut self, source: Source, cell: Cell) -> ValueId {
        let (merge, node) = match (source, self.cells.grain(cell)) {
            (Source::Write(value), _) => return ValueId::new(value as usize),
            (Source::Entry, None) => return nothing(),
            (Source::Entry, Some(grain)) => (None, Node::Entry(grain)),
            (Source::Phi(block), _) => (Some(block), Node::Undefined(None)),
        };
        *self.made.entry((merge, cell)).or_insert_with(|| {
            let value = ValueId::new(self.graph.nodes.len());
            self.graph.nodes.push(node);
            self.pending.extend(merge.map(|block| (value, block, cell)));
            value
        })
    }

    fn complete(&mut self, merge: ValueId, block: BlockId, inputs: impl Iterator<Item = Option<(Source, Cell)>>) {
        let start = self.graph.lists.len();
        for input in inputs {
            let value = input.map_or(nothing(), |(source, cell)| self.value(source, cell));
            self.graph.lists.push(value);
        }
        self.graph.nodes[merge.index()] = Node::Merge { block, inputs: Run::since(start, &self.graph.lists) };
        self.graph.merges[block.index()].push(merge);
    }
}
