//! Removes instructions, blocks and edges from a function, and fixes what that would break.

use mir::Span;
use model::diagnostic::Edit;
use model::{BlockId, Function, Instr, InstrId, VReg};
use rustc_hash::{FxHashMap, FxHashSet};

use super::edges::Edges;
use super::registers::Registers;
use crate::body::remove_instruction;
use crate::places::{code, line_at};
use crate::text::remove;

#[derive(Default)]
pub struct Cut {
    pub instructions: FxHashSet<InstrId>,
    pub blocks: FxHashSet<BlockId>,
    pub edges: FxHashSet<(BlockId, BlockId)>,
    /// What to read in place of a register that loses its definition.
    pub substitutes: FxHashMap<VReg, VReg>,
    /// Any other such register gets an `IMPLICIT_DEF`. If false its reads become `undef`, unless it is generic.
    pub has_stand_ins: bool,
}

impl Cut {
    pub fn keeps(&self, instr: Instr) -> bool {
        !self.instructions.contains(&instr.id())
    }

    pub fn make(mut self, function: &Function, edits: &mut Vec<Edit>) {
        if self.instructions.is_empty() && self.blocks.is_empty() && self.edges.is_empty() {
            return;
        }
        for head in function.blocks().flat_map(|block| block.top_level()) {
            if !self.keeps(head) || self.blocks.contains(&head.block().id()) {
                self.instructions.extend(head.bundle().map(Instr::id));
            }
        }
        let edges = Edges::after(function, &mut self);
        edges.write(&self, edits);
        let replaced = Registers::after(function, &self, &edges).write(edits);

        let text = function.text;
        for block in function.blocks() {
            if self.blocks.contains(&block.id()) {
                let end = block.next().map(|next| line_at(text, next.syntax().label.start).start);
                let start = line_at(text, block.syntax().label.start).start;
                edits.push(remove(Span { start, end: end.or(code(function).map(|code| code.end)).unwrap_or(start) }));
            } else {
                let gone = block.instructions().filter(|&instr| !self.keeps(instr) && !replaced.contains(&instr.id()));
                edits.extend(gone.map(remove_instruction));
            }
        }
    }
}
