//! The control flow that is left after a cut. What led to a removed block leads to where that block led.

use isa::OpcodeFlags;
use mir::Span;
use mir::body::ListKind;
use model::diagnostic::Edit;
use model::{Block, BlockId, Function, Instr, Operand};
use rustc_hash::{FxHashMap, FxHashSet};

use super::cut::Cut;
use crate::body::remove_successors;
use crate::mentions::{self, Entity, Family, Role};
use crate::places::code;
use crate::text::{indentation, insert, lines_of, replace};

pub struct Edges<'f> {
    function: &'f Function<'f>,
    /// For each removed block that one which stays led to, the blocks that stay and that it leads to.
    beyond: FxHashMap<BlockId, Vec<BlockId>>,
    pub successors: Vec<Vec<BlockId>>,
    pub predecessors: Vec<Vec<BlockId>>,
}

impl<'f> Edges<'f> {
    /// Adds to the cut the branches that have nowhere to go, and the PHIs that nothing leads to.
    pub fn after(function: &'f Function<'f>, cut: &mut Cut) -> Edges<'f> {
        let none = vec![Vec::new(); function.blocks().len()];
        let mut edges = Edges { function, beyond: FxHashMap::default(), successors: none.clone(), predecessors: none };
        let kept: Vec<Block> = function.blocks().filter(|block| !cut.blocks.contains(&block.id())).collect();
        for (at, &block) in kept.iter().enumerate() {
            for removed in block.successors().filter(|successor| cut.blocks.contains(&successor.id())) {
                edges.beyond.entry(removed.id()).or_insert_with(|| beyond(removed, cut));
            }
            for head in block.top_level().filter(|head| !head.is_phi()) {
                if head.bundle().flat_map(targets).any(|target| edges.redirected(target, cut).is_none()) {
                    cut.instructions.extend(head.bundle().map(Instr::id));
                }
            }
            let successors = edges.successors_of(block, kept.get(at + 1).map(|next| next.id()), cut);
            for successor in &successors {
                let predecessors = &mut edges.predecessors[successor.index()];
                predecessors.extend((predecessors.last() != Some(&block.id())).then_some(block.id()));
            }
            edges.successors[block.id().index()] = successors;
        }
        let orphans =
            kept.iter().filter(|it| it.predecessors().len() > 0 && edges.predecessors[it.id().index()].is_empty());
        cut.instructions.extend(orphans.flat_map(|block| block.top_level()).filter(|it| it.is_phi()).map(Instr::id));
        edges
    }

    /// Where a branch to `target` goes now, if anywhere.
    fn redirected(&self, target: BlockId, cut: &Cut) -> Option<BlockId> {
        if cut.blocks.contains(&target) { self.beyond.get(&target)?.first().copied() } else { Some(target) }
    }

    /// `next` is the block that follows once the cut is made.
    fn successors_of(&self, block: Block, next: Option<BlockId>, cut: &Cut) -> Vec<BlockId> {
        let old = block.successors().map(Block::id).filter(|&successor| !cut.edges.contains(&(block.id(), successor)));
        if !is_touched(block, cut) {
            return old.collect();
        }
        let reached: Vec<BlockId> =
            old.clone().flat_map(|it| self.beyond.get(&it).cloned().unwrap_or(vec![it])).collect();
        let left = || block.instructions().filter(|&instr| cut.keeps(instr) && !instr.is_phi() && !instr.is_debug());
        let ends_with = |flag| left().rfind(|instr| !instr.is_in_bundle()).is_some_and(|last| last.is(flag));
        let implied: FxHashSet<BlockId> = block.implied_successors().collect();
        // The edges that need no branch to name them: to a landing pad, or through a jump table.
        let is_indirect = ends_with(OpcodeFlags::INDIRECT_BRANCH);
        let unnamed = old.filter(|&successor| {
            self.function.block(successor).is_entered_abnormally() || (is_indirect && !implied.contains(&successor))
        });
        // A block may end with no successor, unless it ends in a conditional branch.
        let falls_into = next.filter(|next| {
            !ends_with(OpcodeFlags::BARRIER) && (reached.contains(next) || ends_with(OpcodeFlags::BRANCH))
        });
        let named = left().flat_map(targets).chain(unnamed).filter_map(|target| self.redirected(target, cut));
        let mut seen = FxHashSet::default();
        let mut successors: Vec<BlockId> =
            named.chain(falls_into).filter(|&successor| seen.insert(successor)).collect();
        successors.sort_by_cached_key(|successor| reached.iter().position(|it| it == successor).unwrap_or(usize::MAX));
        successors
    }

    /// For each new predecessor, the input that the PHI has for it, or else one that has lost its own. `None` if the
    /// predecessors are as they were.
    pub fn inputs(&self, phi: Instr<'f>) -> Option<Vec<(usize, BlockId)>> {
        let now = &self.predecessors[phi.block().id().index()];
        if phi.block().predecessors().map(Block::id).eq(now.iter().copied()) {
            return None;
        }
        let pairs = (1..phi.operands().len()).step_by(2).filter_map(|at| Some((at, phi.operand(at + 1)?.block()?)));
        let (mut inputs, lost): (Vec<_>, Vec<_>) = pairs.partition(|(_, from)| now.binary_search(from).is_ok());
        let served: FxHashSet<BlockId> = inputs.iter().map(|&(_, from)| from).collect();
        let spare = lost.first().or(inputs.first())?.0;
        inputs.extend(now.iter().filter(|from| !served.contains(from)).map(|&from| (spare, from)));
        Some(inputs)
    }

    /// Writes the `successors` lines, and the new targets of branches and jump tables.
    pub fn write(&self, cut: &Cut, edits: &mut Vec<Edit>) {
        let function = self.function;
        let name = |block| function.block(block).name();
        for block in function.blocks().filter(|block| !cut.blocks.contains(&block.id())) {
            let successors = &self.successors[block.id().index()];
            let is_changed = !block.successors().map(Block::id).eq(successors.iter().copied());
            if is_changed || (is_touched(block, cut) && block.list(ListKind::Successors).is_none()) {
                set_successors(block, successors.iter().copied(), edits);
            }
            let operands = block.instructions().filter(|&it| cut.keeps(it) && !it.is_phi()).flat_map(Instr::operands);
            edits.extend(operands.filter_map(|operand| {
                let target = operand.block().filter(|target| cut.blocks.contains(target))?;
                Some(replace(operand.syntax.span, name(self.redirected(target, cut)?)))
            }));
        }
        if !cut.blocks.is_empty() {
            self.redirect_in_header(cut, edits);
        }
    }

    fn redirect_in_header(&self, cut: &Cut, edits: &mut Vec<Edit>) {
        let (function, code) = (self.function, code(self.function));
        let is_in_header = |span| !code.is_some_and(|code| code.covers(span));
        for mention in mentions::all(function).iter().filter(|it| it.role == Role::Read && is_in_header(it.span)) {
            if let Entity::Numbered(Family::Block, number) = mention.entity
                && let Some(target) = function.block_numbered(number).and_then(|it| self.redirected(it.id(), cut))
            {
                edits.push(replace(mention.span, function.block(target).name()));
            }
        }
    }
}

pub fn set_successors(block: Block, successors: impl Iterator<Item = BlockId>, edits: &mut Vec<Edit>) {
    let (function, syntax) = (block.function, block.syntax());
    remove_successors(block, edits);
    let names: Vec<String> = successors.map(|successor| format!(" {}", function.block(successor).name())).collect();
    let line = format!("{}  successors:{}\n", indentation(function.text, syntax.label.start), names.join(","));
    edits.push(insert(lines_of(function.text, Span::at(syntax.heading.end)).end, line));
}

fn targets(instr: Instr) -> impl Iterator<Item = BlockId> {
    instr.operands().iter().filter_map(Operand::block)
}

/// Whether the cut may change the block's successors, or those that llc would infer.
fn is_touched(block: Block, cut: &Cut) -> bool {
    let steers = |instr: Instr| {
        instr.is(OpcodeFlags::TERMINATOR | OpcodeFlags::BARRIER) || (!instr.is_phi() && targets(instr).next().is_some())
    };
    block.successors().chain(block.next()).any(|other| cut.blocks.contains(&other.id()))
        || block.instructions().any(|instr| !cut.keeps(instr) && steers(instr))
}

/// The blocks that stay, and that `removed` leads to through blocks that do not.
fn beyond(removed: Block, cut: &Cut) -> Vec<BlockId> {
    let (mut found, mut pending, mut seen) = (Vec::new(), vec![removed], FxHashSet::from_iter([removed.id()]));
    while let Some(block) = pending.pop() {
        if cut.blocks.contains(&block.id()) {
            for successor in block.successors() {
                if !successor.is_entered_abnormally() && seen.insert(successor.id()) {
                    pending.push(successor);
                }
            }
        } else {
            found.push(block.id());
        }
    }
    // The nearest that lies ahead comes first.
    found.sort_by_key(|&block| (block < removed.id(), block));
    found
}
