//! What hover says of a wait, and of the work that needs one.

use verifier::model::{Instr, Waiting};

use super::MAX_LISTED;
use super::registers::excerpt;

pub(super) const BEFORE_ROW_NUMBER: &str = "    line ";

pub(super) fn describe(waiting: Waiting) -> Option<String> {
    Some(match waiting {
        Waiting::For(work) if work.is_empty() => "No work of this function is sure to end here.".to_owned(),
        Waiting::For(work) => format!("Waits for:\n\n{}", listing(&work)),
        Waiting::AwaitedBy(waits) if waits.is_empty() => "No wait of this function is sure to cover it.".to_owned(),
        Waiting::AwaitedBy(waits) => format!("Awaited at:\n\n{}", listing(&waits)),
        _ => return None,
    })
}

/// Numbered lines in an indented block. The instructions are in text order.
fn listing(instructions: &[Instr]) -> String {
    let (mut number, mut counted) = (1, 0);
    let rows = instructions.iter().take(MAX_LISTED).map(|instr| {
        let (text, span) = (instr.function.text, instr.opcode_span());
        number += memchr::memchr_iter(b'\n', &text.as_bytes()[counted..span.start as usize]).count();
        counted = span.start as usize;
        format!("{BEFORE_ROW_NUMBER}{number}: {}", excerpt(text, span))
    });
    let more = instructions.len().checked_sub(MAX_LISTED).filter(|&more| more > 0);
    rows.chain(more.map(|more| format!("    and {more} more"))).collect::<Vec<_>>().join("\n")
}
