//! The fix for a register that is missing from `liveins`.

use isa::Reg;
use mir::Span;
use mir::body::{ListKind, RegisterFlags};
use rustc_hash::FxHashSet;

use crate::model::{Block, Operand};
use crate::{Edit, Fix};

/// How many instructions, blocks and live-ins to look at in search of a register's definitions.
const SEARCH_LIMIT: usize = 2000;

/// Adds `reg` to the `liveins` of `block`, and of the blocks between it and the register's definitions.
///
/// That is safe if every path brings a value, or in the entry block, where the list is what says so.
pub(crate) fn add_live_in(block: Block, reg: Reg) -> Option<Fix> {
    let function = block.function;
    let name = format!("${}", function.isa.reg_name(reg));
    // With PHIs, only the entry block may have allocatable live-ins.
    let may_list = function.properties.no_phis || !function.isa.is_allocatable(reg);
    let carriers = if block.is_entry() { Some(vec![block]) } else { carriers(block, reg).filter(|_| may_list) };
    let safe = carriers.is_some();
    let blocks = carriers.unwrap_or_else(|| vec![block]);
    let mut edits = blocks.iter().map(|&block| listing(block, &name)).collect::<Option<Vec<_>>>()?;
    edits.sort_by_key(|edit| edit.span);
    let title = match blocks.len() {
        1 => format!("Add `{name}` to the `liveins` of {}", block.name()),
        count => format!("Add `{name}` to the `liveins` of {count} blocks"),
    };
    Some(Fix { title, safe, edits })
}

/// `block` and those through which `reg` passes on its way there. `None` unless every path is seen to bring it.
fn carriers(block: Block<'_>, reg: Reg) -> Option<Vec<Block<'_>>> {
    let (mut carriers, mut pending) = (vec![block], vec![block]);
    let mut seen = FxHashSet::default();
    let mut budget = SEARCH_LIMIT;
    while let Some(carrier) = pending.pop() {
        if carrier.is_entry() || carrier.is_entered_abnormally() || carrier.predecessors().len() == 0 {
            return None;
        }
        for from in carrier.predecessors().filter(|from| seen.insert(from.id())) {
            budget = budget.checked_sub(1 + from.live_ins().len())?;
            let is_provided = match last_change(from, reg, &mut budget)? {
                Change::Defined => true,
                Change::Ended => return None,
                Change::None => from.live_ins().iter().any(|live_in| covers(from, live_in.reg, reg)),
            };
            if !is_provided && from != block {
                carriers.push(from);
                pending.push(from);
            }
        }
    }
    Some(carriers)
}

enum Change {
    Defined,
    Ended,
    None,
}

/// The last thing that `block` does to `reg`. `None` if the search has to give up.
fn last_change(block: Block, reg: Reg, budget: &mut usize) -> Option<Change> {
    let function = block.function;
    for instr in block.instructions().rev() {
        *budget = budget.checked_sub(1).filter(|_| !instr.is_broken())?;
        let is_live_def = |operand: &&Operand| operand.is_def() && !operand.has(RegisterFlags::DEAD);
        if instr.operands().iter().filter(is_live_def).filter_map(Operand::reg).any(|def| covers(block, def, reg)) {
            return Some(Change::Defined);
        }
        let ends = |operand: &Operand| match operand.reg() {
            Some(other) => operand.has(RegisterFlags::KILLED | RegisterFlags::DEAD) && function.isa.overlap(other, reg),
            None => operand.preserved(function).is_some_and(|preserves| !preserves(reg)),
        };
        if instr.operands().iter().any(ends) {
            return Some(Change::Ended);
        }
    }
    Some(Change::None)
}

fn covers(block: Block, whole: Reg, reg: Reg) -> bool {
    whole == reg || block.function.isa.sub_regs(whole).any(|(_, part)| part == reg)
}

/// The edit that puts `name` in the block's list, or gives it one.
fn listing(block: Block, name: &str) -> Option<Edit> {
    let text = block.function.text;
    let (at, text) = match block.list(ListKind::LiveIns) {
        Some(list) if text[list.span].ends_with(':') => (list.span.end, format!(" {name}")),
        Some(list) => (list.span.end, format!(", {name}")),
        None => {
            let first = block.instructions().next().map(|instr| instr.syntax().span);
            let start = first.or(block.list(ListKind::Successors).map(|list| list.span))?.start;
            let indent = text[..start as usize].rsplit('\n').next().filter(|indent| indent.trim().is_empty())?;
            (start, format!("liveins: {name}\n{indent}"))
        }
    };
    Some(Edit { span: Span::at(at), text })
}
