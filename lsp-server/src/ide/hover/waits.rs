//! What hover says of a wait, and of the work that needs one.

use model::{Instr, Waiting};

use super::registers::excerpt;
use super::{LineOf, MAX_LISTED};

pub(super) fn describe(waiting: Waiting, line_of: LineOf) -> Option<String> {
    let row = |instr: Instr| {
        let span = instr.opcode_span();
        format!("line {}: {}", line_of(span), excerpt(instr.function.text, span))
    };
    Some(describe_with(waiting, &row))
}

/// `row` shows one instruction.
pub fn describe_with<'f>(waiting: Waiting<'f>, row: &dyn Fn(Instr<'f>) -> String) -> String {
    match waiting {
        Waiting::For(work) if work.is_empty() => "No work of this function is sure to end here.".to_owned(),
        Waiting::For(work) => format!("Waits for:\n\n{}", listing(&work, row)),
        Waiting::AwaitedBy(waits) if waits.is_empty() => "No wait of this function is sure to cover it.".to_owned(),
        Waiting::AwaitedBy(waits) => format!("Awaited at:\n\n{}", listing(&waits, row)),
    }
}

/// An indented block.
fn listing<'f>(instructions: &[Instr<'f>], row: &dyn Fn(Instr<'f>) -> String) -> String {
    let rows = instructions.iter().take(MAX_LISTED).map(|&instr| format!("    {}", row(instr)));
    let more = instructions.len().checked_sub(MAX_LISTED).filter(|&more| more > 0);
    rows.chain(more.map(|more| format!("    and {more} more"))).collect::<Vec<_>>().join("\n")
}
