//! Joins a block to the one before it, if that one only falls into it.

use isa::OpcodeFlags;
use model::diagnostic::Edit;
use model::{Block, BlockId, Function, Instr};
use rustc_hash::FxHashMap;

use super::edges::set_successors;
use super::steps::Choice;
use crate::body::lists;
use crate::text::{CODE, remove_lines, replace};

pub fn blocks(function: &Function, choice: &mut Choice, edits: &mut Vec<Edit>) {
    // For each block that loses its label, the one that it becomes a part of.
    let mut hosts: FxHashMap<BlockId, Block> = FxHashMap::default();
    for (before, block) in function.blocks().zip(function.blocks().skip(1)) {
        let is_only_edge = before.successors().eq([block]) && block.predecessors().eq([before]);
        let is_plain =
            !before.top_level().any(|instr| instr.is(OpcodeFlags::TERMINATOR)) && !block.top_level().any(Instr::is_phi);
        if is_only_edge && is_plain && choice.takes() {
            hosts.insert(block.id(), hosts.get(&before.id()).copied().unwrap_or(before));
        }
    }
    for block in function.blocks() {
        let Some(&host) = hosts.get(&block.id()) else { continue };
        let opening = lists(block).map(|list| list.span).chain([block.syntax().heading]);
        edits.extend(opening.map(|span| remove_lines(function.text, span, CODE)));
        if block.next().is_none_or(|next| !hosts.contains_key(&next.id())) {
            set_successors(host, block.successors().map(Block::id), edits);
        }
    }
    let inputs = function.instructions().filter(|instr| instr.is_phi()).flat_map(Instr::operands);
    edits.extend(inputs.filter_map(|input| Some(replace(input.syntax.span, hosts.get(&input.block()?)?.name()))));
}
