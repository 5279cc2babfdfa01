//! The frame at one instruction, for the editor.

use isa::Reg;
use model::Instr;

use super::analysis::{Analysis, Lifted};
use super::popping;

/// Offsets count from the stack pointer on entry.
pub struct FrameSummary {
    /// `None` after realignment or a dynamic allocation.
    pub stack_pointer: Option<i64>,
    /// The registers whose values from entry are on the stack, from the highest address down.
    pub saved: Vec<(Reg, i64)>,
}

impl FrameSummary {
    /// As it is before `instr` runs. `None` unless the frame has been lowered and can be followed.
    pub fn before(instr: Instr) -> Option<FrameSummary> {
        let function = instr.function;
        if !super::is_lowered(function) || !super::is_intact(function) {
            return None;
        }
        let lifted = Lifted::of(function).ok()??;
        let popping = popping::calls_that_may_pop(&Analysis::of(&lifted, Default::default()).ok()?);
        let analysis = Analysis::of(&lifted, popping).ok()?;
        let mut before = None;
        analysis.replay(instr.block(), |other, state| {
            if other.id() == instr.id() {
                before = Some(state.clone());
            }
        });
        let state = before?;
        let mut saved = Vec::new();
        for &(reg, slice) in lifted.preserved.iter().filter(|(reg, it)| lifted.variable_of(*reg) == Some(it.variable)) {
            let offset = state.saves_of(slice.variable).find_map(|slot| lifted.offset_of(slot.address));
            saved.extend(offset.map(|offset| (reg, offset)));
        }
        saved.sort_by_key(|&(_, offset)| std::cmp::Reverse(offset));
        Some(FrameSummary { stack_pointer: lifted.offset_of(state.get(lifted.stack_pointer)), saved })
    }
}
