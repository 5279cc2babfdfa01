//! The fix for a register that is missing from `liveins`.

use isa::{OpcodeFlags, Reg};
use mir::Span;
use mir::body::{ListKind, RegisterFlags};
use model::diagnostic::{Edit, Fix};
use model::{Block, BlockId, Function, Instr, Operand};
use rustc_hash::{FxHashMap, FxHashSet};

/// An instruction of these kinds is kept even if nothing needs its result.
const HAS_EFFECT: OpcodeFlags = OpcodeFlags::CALL.union(OpcodeFlags::MAY_STORE).union(OpcodeFlags::VARIADIC);

/// Adds registers to the `liveins` of a block, and of the blocks between it and their definitions.
///
/// A read with no value may as well have lost its definition. So a fix is safe only if something shows that the value
/// was meant to come in: the header lists it as an argument, or every path brings it and it has no other use.
///
/// A block that one fix has seen to is left out of the next, so that all together cost no more than the function.
pub(crate) struct LiveInFixes {
    /// Whether the register is meant to come into the block, where an earlier search has settled that.
    arrives: FxHashMap<(BlockId, Reg), bool>,
    /// How many more instructions, blocks and live-ins the searches may look at.
    budget: usize,
}

impl LiveInFixes {
    pub fn new(function: &Function) -> LiveInFixes {
        let size = function.instructions().len() + function.blocks().len();
        LiveInFixes { arrives: FxHashMap::default(), budget: 2000 + 256 * size }
    }

    /// For a register that `reader` finds without a value.
    pub fn for_read(&mut self, reader: Instr, reg: Reg) -> Option<Fix> {
        let block = reader.block();
        if block.is_entry() { fix(&[block], reg, is_argument(reader, reg)) } else { self.pass_through(block, reg) }
    }

    /// For a register that has to come into `block`.
    pub fn pass_through(&mut self, block: Block, reg: Reg) -> Option<Fix> {
        let (function, properties) = (block.function, block.function.properties);
        // Only the entry block may have allocatable live-ins while there are PHIs, or a pass may still make some.
        let may_get_phis = !properties.no_phis || (properties.is_ssa && !properties.no_vregs);
        let may_list = !may_get_phis || !function.isa.is_allocatable(reg);
        let carriers = if may_list { self.carriers(block, reg) } else { None };
        let (blocks, safe) = carriers.unwrap_or((vec![block], false));
        self.arrives.extend(blocks.iter().map(|block| ((block.id(), reg), safe)));
        fix(&blocks, reg, safe)
    }

    /// `block` and those through which `reg` passes on its way there, and whether it can have no other purpose. `None`
    /// unless every path is seen to bring it.
    fn carriers<'f>(&mut self, block: Block<'f>, reg: Reg) -> Option<(Vec<Block<'f>>, bool)> {
        let (mut carriers, mut pending) = (vec![block], vec![block]);
        let (mut seen, mut has_other_use) = (FxHashSet::default(), false);
        while let Some(carrier) = pending.pop() {
            if carrier.is_entry() || carrier.is_entered_abnormally() || carrier.predecessors().len() == 0 {
                return None;
            }
            for from in carrier.predecessors() {
                if !seen.insert(from.id()) {
                    continue;
                }
                let lists = from.successors().chain([from]).map(|listing| 1 + listing.live_ins().len() / 16);
                self.budget = self.budget.checked_sub(lists.sum())?;
                let mut is_spoken_for = from.successors().any(|next| is_listed(next, reg));
                let is_provided = match last_change(from, reg, &mut self.budget, &mut is_spoken_for)? {
                    Change::Defined => true,
                    Change::Ended => return None,
                    Change::None => match self.arrives.get(&(from.id(), reg)) {
                        // That block's list lacks the register too, which no single lost definition explains.
                        Some(true) => continue,
                        Some(false) => return None,
                        None => {
                            // A list may name what nothing needs any longer. The entry's names the arguments.
                            is_spoken_for |= !from.is_entry() && is_listed(from, reg);
                            from.live_ins().iter().any(|live_in| covers(from, live_in.reg, reg))
                        }
                    },
                };
                has_other_use |= is_spoken_for;
                if !is_provided && from != block {
                    carriers.push(from);
                    pending.push(from);
                }
            }
        }
        Some((carriers, !has_other_use))
    }
}

/// Whether the header's `liveins` have `reg`, and `reader` is meant to read that value.
fn is_argument(reader: Instr, reg: Reg) -> bool {
    let function = reader.function;
    let mut arguments = function.header.list("liveins").filter_map(|item| function.register_in(item.get("reg")?));
    // An argument that is never used drops out of the block's list, and its register is then free for other values.
    let is_taken_over = reader.name() == "COPY" && reader.operands()[0].vreg().is_some();
    (is_taken_over || reader.block().live_ins().is_empty()) && arguments.any(|argument| argument == reg)
}

fn is_listed(block: Block, reg: Reg) -> bool {
    block.live_ins().iter().any(|live_in| block.function.isa.overlap(live_in.reg, reg))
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
///
/// Sets `has_other_use` if the value is read, or if its definition has other results that may be its purpose.
fn last_change(block: Block, reg: Reg, budget: &mut usize, has_other_use: &mut bool) -> Option<Change> {
    let function = block.function;
    for instr in block.instructions().rev() {
        if instr.is_broken() {
            return None;
        }
        *budget = budget.checked_sub(1)?;
        let live_defs = instr.operands().iter().filter(|operand| operand.is_def() && !operand.has(RegisterFlags::DEAD));
        if live_defs.clone().filter_map(Operand::reg).any(|def| covers(block, def, reg)) {
            *has_other_use |= live_defs.clone().any(|def| def.reg() != Some(reg)) || instr.opcode().is(HAS_EFFECT);
            return Some(Change::Defined);
        }
        let is_mention = |operand: &Operand| operand.reg().is_some_and(|other| function.isa.overlap(other, reg));
        *has_other_use |= !instr.is_debug() && instr.operands().iter().any(is_mention);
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
