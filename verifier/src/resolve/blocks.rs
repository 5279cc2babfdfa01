//! Block labels, live-ins and edges.

use mir::Run;
use mir::body::{IrName, ListKind, Referent};
use model::{BlockData, BlockId, Instr, LiveIn};

use super::Resolver;
use super::faults::DUPLICATE_DEFINITION;

impl Resolver<'_, '_> {
    /// Numbers the blocks, which the header can already refer to.
    pub(super) fn block_labels(&mut self) {
        let blocks = &self.function.syntax.body.blocks;
        self.function.blocks_by_number.reserve(blocks.len());
        for (index, block) in blocks.iter().enumerate() {
            self.function.cfg_is_intact &= !block.is_broken;
            let Some(number) = block.number else { continue };
            let first = self.function.blocks_by_number.entry(number).or_insert(BlockId::new(index)).index();
            if first != index {
                self.report
                    .add(&DUPLICATE_DEFINITION, block.label, format!("`bb.{number}` is defined twice"))
                    .related(blocks[first].label, "first defined here");
                self.function.cfg_is_intact = false;
            }
        }
    }

    pub(super) fn edges(&mut self) {
        let body = &self.function.syntax.body;
        for block in &body.blocks {
            self.references(block.references.of(&body.references));
            if !block.name.is_empty() {
                self.ir_block(block.name, "", IrName::Named(block.name));
            }
            let data = self.live_ins(block);
            self.function.blocks.push(data);
        }
        // The block that last got an edge to each block, which keeps inferred successors distinct.
        let mut last_source = vec![usize::MAX; body.blocks.len()];
        for index in 0..body.blocks.len() {
            let start = self.function.edges.len();
            if self.function.block(BlockId::new(index)).list(ListKind::Successors).is_some() {
                self.listed_successors(&body.blocks[index]);
            } else {
                self.inferred_successors(BlockId::new(index), &mut last_source);
            }
            self.function.blocks[index].successors = Run::since(start, &self.function.edges);
        }
        self.predecessors();
    }

    fn live_ins(&mut self, block: &mir::body::Block) -> BlockData {
        let body = &self.function.syntax.body;
        let start = self.function.live_ins.len();
        for written in block.live_ins.of(&body.live_ins) {
            if let Some(reg) = self.physical(written.register) {
                self.function.live_ins.push(LiveIn { reg, lanes: written.lanes, span: written.register });
            }
        }
        let live_ins = Run::since(start, &self.function.live_ins);
        let has_broken_list =
            block.lists.of(&body.lists).iter().any(|list| list.is_broken && list.kind == ListKind::LiveIns);
        let live_ins_are_intact = live_ins.len() == block.live_ins.len() && !has_broken_list && !block.is_broken;
        BlockData { live_ins, live_ins_are_intact, ..BlockData::default() }
    }

    fn listed_successors(&mut self, block: &mir::body::Block) {
        let body = &self.function.syntax.body;
        let is_broken = |list: &mir::body::List| list.is_broken && list.kind == ListKind::Successors;
        self.function.cfg_is_intact &= !block.lists.of(&body.lists).iter().any(is_broken);
        for successor in block.successors.of(&body.successors) {
            self.function.cfg_is_intact &= self.reference(successor.block);
            if let Referent::Block { number, .. } = successor.block.to {
                self.function.edges.extend(self.function.blocks_by_number.get(&number));
            }
        }
    }

    fn inferred_successors(&mut self, id: BlockId, last_source: &mut [usize]) {
        let mut edges = std::mem::take(&mut self.function.edges);
        let block = self.function.block(id);
        let last = block.last_real();
        for successor in block.implied_successors() {
            if std::mem::replace(&mut last_source[successor.index()], id.index()) != id.index() {
                edges.push(successor);
            }
        }
        // A broken line may have been a branch or a barrier.
        let may_branch = |instr: Instr| self.text[instr.syntax().span].contains("bb.");
        let may_lack_edges =
            last.is_some_and(|last| last.is_broken()) || block.instructions().any(|i| i.is_broken() && may_branch(i));
        self.function.cfg_is_intact &= !may_lack_edges;
        self.function.edges = edges;
    }

    fn predecessors(&mut self) {
        let function = &mut self.function;
        let mut cursors = vec![0; function.blocks.len()];
        function.edges.iter().for_each(|successor| cursors[successor.index()] += 1);
        let mut end = function.edges.len();
        for (block, cursor) in function.blocks.iter_mut().zip(&mut cursors) {
            block.predecessors = Run::new(end, end + *cursor);
            (*cursor, end) = (end, end + *cursor);
        }
        function.edges.resize(end, BlockId::new(0));
        for (index, block) in function.blocks.iter().enumerate() {
            for edge in block.successors.range() {
                let cursor = &mut cursors[function.edges[edge].index()];
                function.edges[*cursor] = BlockId::new(index);
                *cursor += 1;
            }
        }
    }
}
