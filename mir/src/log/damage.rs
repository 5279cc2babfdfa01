//! The ways in which a log gets spoiled between llc and us, and how its layout shows them.
//!
//! Damage is seldom confined to where it shows: a banner may belong to another thread's dump, and a function's
//! attributes may have lost their end. So no dump is trusted from the first sign of it on.

use crate::Span;

/// Nobody wraps or cuts lines to fewer columns.
pub(super) const MIN_WRAP_WIDTH: usize = 60;
/// A tab takes up to so many.
const TAB_WIDTH: usize = 8;

/// Within a dump, llc indents all lines but these.
const UNINDENTED: [&str; 10] = [
    "bb.",
    ";",
    "Frame Objects:",
    "Jump Tables:",
    "%jump-table.",
    "Constant Pool:",
    "Function Live Ins:",
    "save points:",
    "restore points:",
    "%bb.",
];

#[derive(Debug, Clone, Copy)]
pub struct Damage {
    pub cause: Cause,
    /// The line that shows it.
    pub sign: Span,
    /// The number of the first line of the log that is not trusted.
    pub first_line: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// Threads or processes have written to one stream.
    Interleaved,
    /// Long lines are wrapped or cut.
    Wrapped,
    /// A whole dump stands on one line.
    Joined,
    /// The lines have text around them that differs too much to be told from the code.
    Decorated,
}

/// What the lines of one dump have shown so far.
#[derive(Default)]
pub(super) struct Layout {
    /// That of the heading.
    indent: usize,
    widest: usize,
    previous_width: usize,
    /// The first line that may be the rest of the one before it.
    first_tail: Option<Span>,
    /// The least width that a line before such a tail would have had with the tail's first word.
    narrowest_wrap: usize,
    /// The first instruction that was passed over, as it lacks the margin.
    stray_code: Option<Span>,
    has_label: bool,
}

impl Layout {
    /// `heading` is a slice of `line`, as `code` is below.
    pub fn new(line: &str, heading: &str) -> Layout {
        let width = line.trim_end().len();
        Layout {
            indent: indent(line, heading),
            widest: width,
            previous_width: width,
            narrowest_wrap: usize::MAX,
            ..Layout::default()
        }
    }

    /// Takes a line that has the margin, and says whether it is one that llc would have indented.
    #[inline]
    pub fn add(&mut self, line: &str, code: &str, place: Span) -> bool {
        self.has_label = self.has_label || (code.starts_with("bb.") && code.ends_with(':'));
        let is_out_of_place = !code.is_empty()
            && indent(line, code) < self.indent + 2
            && !UNINDENTED.iter().any(|start| code.starts_with(start));
        self.measure(line, if is_out_of_place { code } else { "" }, place);
        is_out_of_place
    }

    /// Takes a line that lacks the margin.
    pub fn add_stray(&mut self, line: &str, place: Span) {
        if line.contains(" = ") && line.contains(['$', '%']) {
            self.stray_code.get_or_insert(place);
        }
        self.measure(line, line.trim(), place);
    }

    #[inline]
    fn measure(&mut self, line: &str, tail: &str, place: Span) {
        if !tail.is_empty() && could_end_a_line(tail) {
            let word = tail.find(' ').unwrap_or(tail.len());
            self.narrowest_wrap = self.narrowest_wrap.min(self.previous_width + 1 + word);
            self.first_tail.get_or_insert(place);
        }
        self.previous_width = line.trim_end().len();
        self.widest = self.widest.max(self.previous_width);
    }

    /// What the whole dump shows, and where. Its `lines` are in `text`.
    pub fn damage(&self, text: &str, lines: &[Span]) -> Option<(Cause, Span)> {
        // Tails that also follow short lines are code that has lost its indentation.
        if let Some(tail) = self.first_tail
            && self.widest >= MIN_WRAP_WIDTH
            && self.narrowest_wrap + TAB_WIDTH > self.widest
        {
            return Some((Cause::Wrapped, tail));
        }
        if !self.has_label
            && let Some(&label) = lines.iter().find(|&&line| has_entry_label(&text[line]))
        {
            return Some((Cause::Decorated, label));
        }
        self.stray_code.map(|code| (Cause::Decorated, code))
    }
}

/// The white space before `code`. The sign of a diff takes a column too.
#[inline]
fn indent(line: &str, code: &str) -> usize {
    let before = line.as_bytes()[..Span::of(code, line).start as usize].iter().rev();
    let width = |&byte: &u8| match byte {
        b'\t' => Some(TAB_WIDTH),
        b' ' | b'+' => Some(1),
        _ => None,
    };
    before.map_while(width).sum()
}

/// Tells the rest of an instruction from a remark that someone has put under it.
fn could_end_a_line(text: &str) -> bool {
    text.contains(['$', '%', ',', '(', ')']) || (!text.contains(' ') && text.contains(char::is_alphanumeric))
}

fn has_entry_label(line: &str) -> bool {
    line.match_indices("bb.0").any(|(at, _)| !line[..at].ends_with('%') && line[at..].contains(':'))
}
