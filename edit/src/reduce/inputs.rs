//! Makes what an instruction computes an input of the function, so that its readers still get a defined value.

use isa::Reg;
use mir::body::RegisterFlags;
use model::diagnostic::Edit;
use model::{Function, Operand};

use super::steps::{Choice, is_terminator};
use crate::body::{lists, remove_instruction, remove_live_ins};
use crate::text::{indentation, insert, lines_of};

/// Only the physical registers that the entry block writes can be listed as live into it.
pub fn physical(function: &Function, choice: &mut Choice, edits: &mut Vec<Edit>) {
    let Some(entry) = function.blocks().next() else { return };
    let mut inputs: Vec<Reg> = entry.live_ins().iter().map(|live_in| live_in.reg).collect();
    let listed = inputs.len();
    for instr in entry.top_level().filter(|&instr| !is_terminator(instr)) {
        let results = || instr.operands().iter().filter(|it| it.is_def() && !it.has(RegisterFlags::DEAD));
        let is_free = |result: &Operand| result.reg().is_some_and(|reg| !function.reserved().contains(reg));
        if results().next().is_some() && results().all(is_free) && choice.takes() {
            edits.push(remove_instruction(instr));
            for reg in results().filter_map(Operand::reg) {
                if !inputs.contains(&reg) {
                    inputs.push(reg);
                }
            }
        }
    }
    if inputs.len() > listed {
        let (text, syntax) = (function.text, entry.syntax());
        remove_live_ins(entry, |_| true, edits);
        let names: Vec<_> =
            inputs.iter().map(|&reg| format!("${}", function.isa.reg_name(reg).to_lowercase())).collect();
        let end = lines_of(text, lists(entry).last().map_or(syntax.heading, |list| list.span)).end;
        edits.push(insert(end, format!("{}  liveins: {}\n", indentation(text, syntax.label.start), names.join(", "))));
    }
}
