//! A basic block, with its edges and its live-ins.

use isa::{OpcodeFlags, Reg};
use mir::body::{self, BlockFlags, List, ListKind};
use mir::{Run, Span};

use crate::{BlockId, Function, Instr, Traits};

#[derive(Default)]
pub struct BlockData {
    /// Runs of [`Function::edges`].
    pub successors: Run,
    pub predecessors: Run,
    pub live_ins: Run,
    pub live_ins_are_intact: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct LiveIn {
    pub reg: Reg,
    pub lanes: Option<isa::LaneMask>,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub struct Block<'f> {
    pub function: &'f Function<'f>,
    id: BlockId,
}

impl PartialEq for Block<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl<'f> Block<'f> {
    #[inline]
    pub(crate) fn new(function: &'f Function<'f>, id: BlockId) -> Self {
        Block { function, id }
    }

    #[inline]
    pub fn id(self) -> BlockId {
        self.id
    }

    #[inline]
    pub fn syntax(self) -> &'f body::Block {
        &self.function.syntax.body.blocks[self.id.index()]
    }

    #[inline]
    fn data(self) -> &'f BlockData {
        &self.function.blocks[self.id.index()]
    }

    /// `%bb.3`, as the text would refer to it.
    pub fn name(self) -> String {
        format!("%bb.{}", self.syntax().number.unwrap_or(self.id.index() as u32))
    }

    pub fn is_entry(self) -> bool {
        self.id.index() == 0
    }

    /// Whether control can arrive by an exception or an `asm goto`, with no branch that names the block.
    pub fn is_entered_abnormally(self) -> bool {
        self.syntax().flags.intersects(BlockFlags::LANDING_PAD | BlockFlags::INLINE_ASM_TARGET)
    }

    /// The block that follows in the text.
    pub fn next(self) -> Option<Block<'f>> {
        let next = self.id.index() + 1;
        (next < self.function.blocks.len()).then(|| self.function.block(BlockId::new(next)))
    }

    /// Bundle members included.
    #[inline]
    pub fn instructions(self) -> impl DoubleEndedIterator<Item = Instr<'f>> + ExactSizeIterator + Clone {
        self.function.instructions_in(self.syntax().instructions)
    }

    /// The instructions outside all braces.
    #[inline]
    pub fn top_level(self) -> impl DoubleEndedIterator<Item = Instr<'f>> + Clone {
        self.instructions().filter(|instr| !instr.is_in_bundle())
    }

    /// As listed, repeats included, or as llc infers them.
    #[inline]
    pub fn successors(self) -> impl DoubleEndedIterator<Item = Block<'f>> + ExactSizeIterator + Clone {
        self.neighbours(self.data().successors)
    }

    /// The blocks that the instructions name, repeats included, and the next one unless a barrier ends the block.
    pub fn implied_successors(self) -> impl Iterator<Item = BlockId> {
        let named = self.top_level().filter(|instr| !instr.is_phi()).flat_map(Instr::operands);
        let next = self.next().filter(|_| self.last_real().is_none_or(|last| !last.is(OpcodeFlags::BARRIER)));
        named.filter_map(|operand| operand.block()).chain(next.map(Block::id))
    }

    /// The last top-level instruction that is not there just for debuggers or profilers.
    pub fn last_real(self) -> Option<Instr<'f>> {
        self.top_level().rfind(|instr| !instr.is_debug() && instr.name() != "PSEUDO_PROBE")
    }

    /// In text order, once per edge.
    #[inline]
    pub fn predecessors(self) -> impl DoubleEndedIterator<Item = Block<'f>> + ExactSizeIterator + Clone {
        self.neighbours(self.data().predecessors)
    }

    #[inline]
    fn neighbours(self, edges: Run) -> impl DoubleEndedIterator<Item = Block<'f>> + ExactSizeIterator + Clone {
        edges.of(&self.function.edges).iter().map(move |&id| self.function.block(id))
    }

    /// The predecessors and the successors.
    pub fn edges(self) -> (&'f [BlockId], &'f [BlockId]) {
        (self.data().predecessors.of(&self.function.edges), self.data().successors.of(&self.function.edges))
    }

    pub fn has_successor(self, other: Block) -> bool {
        other.data().predecessors.of(&self.function.edges).binary_search(&self.id).is_ok()
    }

    #[inline]
    pub fn live_ins(self) -> &'f [LiveIn] {
        self.data().live_ins.of(&self.function.live_ins)
    }

    /// Whether every entry of the `liveins` lists was understood.
    pub fn live_ins_are_intact(self) -> bool {
        self.data().live_ins_are_intact
    }

    /// Whether every instruction was understood.
    pub fn is_intact(self) -> bool {
        !self.function.traits.contains(Traits::BROKEN) || self.instructions().all(|instr| !instr.is_broken())
    }

    /// The last `successors` or `liveins` line.
    pub fn list(self, kind: ListKind) -> Option<&'f List> {
        self.syntax().lists.of(&self.function.syntax.body.lists).iter().rfind(|list| list.kind == kind)
    }

    /// The entries of the `successors` lines. If the CFG is intact, they match [`Self::successors`] or there are none.
    pub fn written_successors(self) -> &'f [body::Successor] {
        self.syntax().successors.of(&self.function.syntax.body.successors)
    }
}
