//! The stack pointer and the saved registers at an instruction of a function whose frame is lowered.

use model::Instr;
use verifier::FrameSummary;

pub(super) fn describe(instr: Instr) -> Option<String> {
    let FrameSummary { stack_pointer, saved } = FrameSummary::before(instr)?;
    let pointer = stack_pointer.map_or("not a constant".to_owned(), |offset| offset.to_string());
    let mut text = format!("Frame before this, in bytes from the stack pointer on entry:\n- Stack pointer: {pointer}");
    let place = |&(reg, offset)| format!("`${}` at {offset}", instr.function.isa.reg_name(reg));
    if !saved.is_empty() {
        text += &format!("\n- Saved: {}", saved.iter().map(place).collect::<Vec<_>>().join(", "));
    }
    Some(text)
}
