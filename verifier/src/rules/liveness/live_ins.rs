//! The fix for a register that is missing from `liveins`.

use isa::Reg;
use mir::Span;
use mir::body::{ListKind, RegisterFlags};
use model::diagnostic::{Edit, Fix};
use model::{Block, BlockId, Function, Instr, Operand};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::rules::intent::has_stray_definition_after;

/// Adds registers to the `liveins` of a block, and of the blocks between it and their definitions.
///
/// A block that one fix has seen to is left out of the next, so that all together cost no more than the function.
pub(crate) struct LiveInFixes {
    /// Whether every path brings the register to the block, where an earlier search has settled that.
    arrives: FxHashMap<(BlockId, Reg), bool>,
    /// How many more instructions, blocks and live-ins the searches may look at.
    budget: usize,
}

impl LiveInFixes {
    pub fn new(function: &Function) -> LiveInFixes {
        let size = function.instructions().len() + function.blocks().len();
        LiveInFixes { arrives: FxHashMap::default(), budget: 2000 + 256 * size }
    }

    /// For a register that `reader` finds without a value. In the entry block the list is what says that there is
    /// one, though no caller passes flags.
    pub fn for_read(&mut self, reader: Instr, reg: Reg) -> Option<Fix> {
        let block = reader.block();
        let is_argument = block.is_entry() && block.function.isa.is_allocatable(reg);
        let fix = if is_argument { fix(&[block], reg, true) } else { self.pass_through(block, reg) }?;
        Some(Fix { safe: fix.safe && !has_stray_definition_after(reader, reg), ..fix })
    }

    /// For a register that has to come into `block`. That is safe if every path brings a value.
    pub fn pass_through(&mut self, block: Block, reg: Reg) -> Option<Fix> {
        let (function, properties) = (block.function, block.function.properties);
        // Only the entry block may have allocatable live-ins while there are PHIs, or a pass may still make some.
        let may_get_phis = !properties.no_phis || (properties.is_ssa && !properties.no_vregs);
        let may_list = !may_get_phis || !function.isa.is_allocatable(reg);
        let carriers = if may_list { self.carriers(block, reg) } else { None };
        let blocks = carriers.as_deref().unwrap_or(std::slice::from_ref(&block));
        self.arrives.extend(blocks.iter().map(|block| ((block.id(), reg), carriers.is_some())));
        fix(blocks, reg, carriers.is_some())
    }

    /// `block` and those through which `reg` passes on its way there. `None` unless every path is seen to bring it.
    fn carriers<'f>(&mut self, block: Block<'f>, reg: Reg) -> Option<Vec<Block<'f>>> {
        let (mut carriers, mut pending) = (vec![block], vec![block]);
        let mut seen = FxHashSet::default();
        while let Some(carrier) = pending.pop() {
            if carrier.is_entry() || carrier.is_entered_abnormally() || carrier.predecessors().len() == 0 {
                return None;
            }
            for from in carrier.predecessors() {
                if !seen.insert(from.id()) {
                    continue;
                }
                self.budget = self.budget.checked_sub(1 + from.live_ins().len() / 16)?;
                let is_provided = match last_change(from, reg, &mut self.budget)? {
                    Change::Defined => true,
                    Change::Ended => return None,
                    Change::None => match self.arrives.get(&(from.id(), reg)) {
                        Some(&arrives) => arrives.then_some(true)?,
                        None => from.live_ins().iter().any(|live_in| covers(from, live_in.reg, reg)),
                    },
                };
                if !is_provided && from != block {
                    carriers.push(from);
                    pending.push(from);
                }
            }
        }
        Some(carriers)
    }
}

fn fix(blocks: &[Block], reg: Reg, safe: bool) -> Option<Fix> {
    let name = format!("${}", blocks.first()?.function.isa.reg_name(reg));
    let mut edits = blocks.iter().map(|&block| listing(block, &name)).collect::<Option<Vec<_>>>()?;
    edits.sort_by_key(|edit| edit.span);
    let title = match blocks {
        [block] => format!("Add `{name}` to the `liveins` of {}", block.name()),
        _ => format!("Add `{name}` to the `liveins` of {} blocks", blocks.len()),
    };
    Some(Fix { title, safe, edits })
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
        if instr.is_broken() {
            return None;
        }
        *budget = budget.checked_sub(1)?;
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
            let Some(Span { start, .. }) = first.or(block.list(ListKind::Successors).map(|list| list.span)) else {
                return first_line(block, &format!("liveins: {name}"));
            };
            let indent = text[..start as usize].rsplit('\n').next().filter(|indent| indent.trim().is_empty())?;
            (start, format!("liveins: {name}\n{indent}"))
        }
    };
    Some(Edit { span: Span::at(at), text })
}

/// The edit that gives an empty block a line.
fn first_line(block: Block, content: &str) -> Option<Edit> {
    let (text, label) = (block.function.text, block.syntax().label);
    let indent = text[..label.start as usize].rsplit('\n').next().filter(|indent| indent.trim().is_empty())?;
    let end = Span::of(text[label.start as usize..].lines().next()?, text).end;
    Some(Edit { span: Span::at(end), text: format!("\n{indent}  {content}") })
}
