//! Turns byte offsets into lines and columns.

use memchr::{memchr_iter, memrchr};
use model::diagnostic::Diagnostic;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Position {
    /// Inside the text, and not inside a character.
    pub offset: usize,
    pub line_start: usize,
    pub line: usize,
    /// In characters. Like the line, it counts from 1.
    pub column: usize,
}

/// The positions that some diagnostics mention. They are found in one sweep, however many share a line.
pub struct Positions(Vec<(u32, Position)>);

impl Positions {
    pub fn new(text: &str, diagnostics: &[Diagnostic]) -> Positions {
        let spans = diagnostics.iter().flat_map(|diagnostic| {
            let edits = diagnostic.fixes.iter().flat_map(|fix| &fix.edits).map(|edit| edit.span);
            diagnostic.related.iter().map(|related| related.span).chain(edits).chain([diagnostic.span])
        });
        Positions::of_offsets(text, spans.flat_map(|span| [span.start, span.end]).collect())
    }

    fn of_offsets(text: &str, mut offsets: Vec<u32>) -> Positions {
        offsets.sort_unstable();
        offsets.dedup();
        // Editors do not count a byte order mark as a column.
        let start = if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
        let mut position = Position { offset: start, line_start: start, line: 1, column: 1 };
        let advance = |wanted: u32| {
            let mut end = (wanted as usize).clamp(start, text.len());
            while !text.is_char_boundary(end) {
                end -= 1;
            }
            let passed = &text.as_bytes()[position.offset..end];
            if let Some(last_newline) = memrchr(b'\n', passed) {
                let (line, line_start) =
                    (position.line + memchr_iter(b'\n', passed).count(), position.offset + last_newline + 1);
                position = Position { offset: line_start, line_start, line, column: 1 };
            }
            position.column += text[position.offset..end].chars().count();
            position.offset = end;
            (wanted, position)
        };
        Positions(offsets.into_iter().map(advance).collect())
    }

    pub fn renumber(&mut self, line_numbers: &[usize]) {
        for (_, position) in &mut self.0 {
            position.line = line_numbers[position.line - 1];
        }
    }

    /// `offset` is an end of one of the diagnostics' spans.
    pub fn at(&self, offset: u32) -> Position {
        self.0[self.0.partition_point(|&(known, _)| known < offset)].1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_characters_and_stray_offsets_are_clamped() {
        let offsets = vec![0, 3, 4, 5, 8, 9, 99];
        let positions = Positions::of_offsets("\u{feff}é\r\n\nab", offsets.clone());
        let found: Vec<_> = offsets.iter().map(|&offset| positions.at(offset)).map(|at| (at.line, at.column)).collect();
        assert_eq!(found, [(1, 1), (1, 1), (1, 1), (1, 2), (3, 1), (3, 2), (3, 3)]);
    }
}
