//! Tells spill slots from other stack objects, which a dump does not.

use std::ops::Range;

use mir::Span;
use mir::log::{Dump, Line};
use rustc_hash::FxHashSet;

/// The indexes of a dump's stack objects.
pub(super) fn objects(dump: &Dump, text: &str) -> Range<i64> {
    let mut all = 0..0;
    for (_, line) in dump.syntax(text).take_while(|(_, line)| !matches!(line, Line::Label { .. })) {
        if let Line::FrameObject(object) = line {
            all = all.start.min(object.index)..all.end.max(object.index.saturating_add(1));
        }
    }
    all
}

/// The objects, such as `stack.2`, that allocated code uses as it would a spill slot: they have no name, and each
/// instruction that mentions one says in a memory operand that it reads or writes it.
pub(super) fn by_their_uses<'a>(code: &[(Span, Line)], text: &'a str) -> FxHashSet<&'a str> {
    let mentions = |part: &'a str| {
        part.match_indices("%stack.").map(move |(at, prefix)| {
            let digits = part[at + prefix.len()..].bytes().take_while(u8::is_ascii_digit).count();
            let (object, rest) = part[at + 1..].split_at(prefix.len() - 1 + digits);
            (object, rest.starts_with('.'))
        })
    };
    let (mut accessed, mut others) = (FxHashSet::default(), FxHashSet::default());
    for line in code.iter().map(|&(span, _)| &text[span]).filter(|line| !line.starts_with("DBG_")) {
        let (operands, memory) = line.split_once(" :: ").unwrap_or((line, ""));
        let here: FxHashSet<_> = mentions(memory).filter(|(_, has_name)| !has_name).map(|(object, _)| object).collect();
        others.extend(mentions(operands).map(|(object, _)| object).filter(|object| !here.contains(object)));
        accessed.extend(here);
    }
    &accessed - &others
}
