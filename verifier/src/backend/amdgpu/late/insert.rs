//! Fixes that put an instruction between two others.

use isa::OpcodeFlags;
use mir::Span;
use model::diagnostic::Fix;
use model::{Function, Instr};

use crate::backend::amdgpu::counters::{self, Field};

/// An instruction with one immediate, as the release spells it.
pub(super) fn spell(function: &Function, name: &str, operand: i64) -> String {
    let opcode = function.isa.opcode_named(name);
    let named = opcode.and_then(|opcode| function.backend.notation.spell_immediate(function, opcode, operand));
    format!("{name} {}", named.unwrap_or_else(|| operand.to_string()))
}

/// The `S_WAITCNT_DEPCTR` that waits until `field` is at most `count`, and for nothing else.
pub(super) fn spell_dependency_wait(function: &Function, field: Field, count: u8) -> String {
    spell(function, "S_WAITCNT_DEPCTR", field.set(counters::no_wait(&counters::DEPENDENCIES), count))
}

/// The instruction that new code for `consumer` has to stand before. It keeps out of bundles and terminators, unless
/// the code has to follow an instruction in them that `is_producer`.
pub(super) fn site<'f>(consumer: Instr<'f>, is_producer: impl Fn(Instr) -> bool) -> Instr<'f> {
    let mut site = consumer;
    for earlier in consumer.preceding().take(MOST_SKIPPED) {
        if !site.is_in_bundle() && !earlier.is(OpcodeFlags::TERMINATOR) {
            break;
        }
        if is_producer(earlier) {
            return consumer;
        }
        site = earlier;
    }
    site
}

/// More than the longest clause.
const MOST_SKIPPED: usize = 128;

/// `None` where one more instruction would change the meaning of others, or the line is shared.
pub(super) fn before(site: Instr, lines: &[String]) -> Option<Fix> {
    let counts_on_layout = |earlier: Instr| earlier.name().starts_with("S_GETPC") || earlier.name() == "S_CLAUSE";
    let mut neighbours = site.preceding().take(MOST_SKIPPED).take_while(|earlier| earlier.is_in_bundle());
    let follows_terminator = site.preceding().next().is_some_and(|earlier| earlier.is(OpcodeFlags::TERMINATOR));
    if follows_terminator || (site.is_in_bundle() && neighbours.any(counts_on_layout)) {
        return None;
    }
    let start = site.syntax().span.start;
    let before = &site.function.text[..start as usize];
    let (earlier_text, indent) = before.split_at(before.trim_end_matches([' ', '\t']).len());
    if !earlier_text.ends_with('\n') {
        return None;
    }
    let text: String = lines.iter().flat_map(|line| [line.as_str(), "\n", indent]).collect();
    Some(Fix::offered(title_of_insertion(lines), Span::at(start), text))
}

pub(crate) fn title_of_insertion(lines: &[String]) -> String {
    match lines {
        [first, .., last] if first == last => format!("Insert `{first}` {} times", lines.len()),
        _ => format!("Insert `{}`", lines.join("` and `")),
    }
}
