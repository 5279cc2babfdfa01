//! What hover says of a wait, and of the work that needs one.

use mir::Span;
use model::{Function, Traits, Waiting};

use super::registers::excerpt;
use super::{LineOf, MAX_LISTED};

pub(super) fn describe(function: &Function, waiting: Waiting, line_of: LineOf) -> String {
    let row = |opcode: Span| {
        let mut inline_asm = function.instructions_with(Traits::INLINE_ASM);
        let code = match inline_asm.find(|instr| instr.operand_span(0).covers(opcode)) {
            Some(instr) => first_line(&function.text[opcode.to(Span::at(instr.operand_span(0).end))]),
            None => excerpt(function.text, opcode),
        };
        format!("line {}: {code}", line_of(opcode))
    };
    describe_with(waiting, &row)
}

/// The first line of the rest of an inline asm string, with its tabs as spaces.
fn first_line(escaped: &str) -> String {
    let line = escaped.split_once("\\0A").map_or(escaped, |(line, _)| line);
    line.trim_end_matches('"').replace("\\09", " ").trim_end().to_owned()
}

/// `row` shows the instruction that has this opcode.
pub fn describe_with(waiting: Waiting, row: &dyn Fn(Span) -> String) -> String {
    match waiting {
        Waiting::For(work) if work.is_empty() => "No work of this function is sure to end here.".to_owned(),
        Waiting::For(work) => format!("Waits for:\n\n{}", listing(&work, row)),
        Waiting::AwaitedBy(waits) if waits.is_empty() => "No wait of this function is sure to cover it.".to_owned(),
        Waiting::AwaitedBy(waits) => format!("Awaited at:\n\n{}", listing(&waits, row)),
    }
}

/// An indented block.
fn listing(instructions: &[Span], row: &dyn Fn(Span) -> String) -> String {
    let rows = instructions.iter().take(MAX_LISTED).map(|&opcode| format!("    {}", row(opcode)));
    let more = instructions.len().checked_sub(MAX_LISTED).filter(|&more| more > 0);
    rows.chain(more.map(|more| format!("    and {more} more"))).collect::<Vec<_>>().join("\n")
}
