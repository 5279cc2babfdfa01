//! A document's text, and the only place that converts between byte offsets and the protocol's positions.

use std::cell::OnceCell;

use memchr::memchr2_iter;
use mir::Span;
use tower_lsp::lsp_types::{Position, Range};

/// What a position's `character` counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    #[default]
    Utf16,
}

pub struct Text {
    content: String,
    encoding: Encoding,
    line_starts: Vec<u32>,
    /// The offsets of the bytes that add nothing to a column.
    uncounted: OnceCell<Vec<u32>>,
}

impl Text {
    pub fn new(content: String, encoding: Encoding) -> Text {
        let line_starts = [0].into_iter().chain(line_starts(&content, 0..content.len())).collect();
        Text { content, encoding, line_starts, uncounted: OnceCell::new() }
    }

    pub fn as_str(&self) -> &str {
        &self.content
    }

    /// Replaces a range, or with none the whole text.
    pub fn edit(&mut self, range: Option<Range>, new: &str) {
        let old = range.map_or(Span::new(0, self.content.len()), |range| self.span(range));
        self.content.replace_range(old.range(), new);
        self.uncounted.take();

        // The byte before the edit is looked at again, as the edit may have joined or parted a `\r\n`.
        let rescanned = (old.start as usize).saturating_sub(1)..old.start as usize + new.len();
        let first = self.line_starts.partition_point(|&start| start as usize <= rescanned.start);
        let last = self.line_starts.partition_point(|&start| start <= old.end);
        for start in &mut self.line_starts[last..] {
            *start = *start - old.end + rescanned.end as u32;
        }
        self.line_starts.splice(first..last, line_starts(&self.content, rescanned));
    }

    /// A position past the end of its line, or inside a character, moves back.
    pub fn offset(&self, Position { line, character }: Position) -> u32 {
        let Some(&start) = self.line_starts.get(line as usize) else { return self.content.len() as u32 };
        let end = self.line_starts.get(line as usize + 1).map_or(self.content.len(), |&next| next as usize);
        let line = self.content[start as usize..end].trim_end_matches(['\r', '\n']);
        let width = if self.encoding == Encoding::Utf8 { char::len_utf8 } else { char::len_utf16 };
        let mut column = 0;
        let past = line.char_indices().find(|&(_, next)| {
            column += width(next);
            column > character as usize
        });
        start + past.map_or(line.len(), |(at, _)| at) as u32
    }

    pub fn span(&self, range: Range) -> Span {
        Span::at(self.offset(range.start)).to(Span::at(self.offset(range.end)))
    }

    pub fn position(&self, offset: u32) -> Position {
        let line = self.line_starts.partition_point(|&start| start <= offset) - 1;
        let uncounted = self.uncounted.get_or_init(|| self.find_uncounted());
        let units = |offset: u32| offset - uncounted.partition_point(|&at| at < offset) as u32;
        Position { line: line as u32, character: units(offset) - units(self.line_starts[line]) }
    }

    pub fn range(&self, span: Span) -> Range {
        Range { start: self.position(span.start), end: self.position(span.end) }
    }

    fn find_uncounted(&self) -> Vec<u32> {
        const CHUNK: usize = 256;
        let bytes = if self.encoding == Encoding::Utf16 { self.content.as_bytes() } else { &[] };
        let chunks = bytes.chunks(CHUNK).enumerate().filter(|(_, chunk)| !chunk.is_ascii());
        let offsets = chunks.flat_map(|(index, chunk)| index * CHUNK..index * CHUNK + chunk.len());
        // A character's first byte counts, and for a surrogate pair so does its second.
        offsets.filter(|&at| bytes[at] & 0xc0 == 0x80 && bytes[at - 1] < 0xf0).map(|at| at as u32).collect()
    }
}

/// The starts of the lines that follow a line break in `range`. The protocol takes a lone `\r` for one too.
fn line_starts(text: &str, range: std::ops::Range<usize>) -> impl Iterator<Item = u32> {
    let (bytes, start) = (text.as_bytes(), range.start);
    let breaks = memchr2_iter(b'\n', b'\r', &bytes[range]).map(move |at| start + at);
    breaks.filter(|&at| !bytes[at..].starts_with(b"\r\n")).map(|at| at as u32 + 1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn columns_count_the_chosen_unit() {
        for (encoding, column) in [(Encoding::Utf8, 9), (Encoding::Utf16, 4)] {
            let text = Text::new("é\r\né€😀x\r\n".to_owned(), encoding);
            assert_eq!(text.position(13), Position::new(1, column));
            assert_eq!(text.offset(Position::new(1, column)), 13);
            assert_eq!(text.offset(Position::new(1, column - 1)), 9, "inside a character");
            assert_eq!(text.offset(Position::new(1, 99)), 14, "past the end of the line");
            assert_eq!(text.offset(Position::new(99, 0)), 16, "past the last line");
        }
    }

    proptest! {
        #[test]
        fn edits_keep_the_index_true(
            edits in prop::collection::vec((prop::array::uniform4(0..4u32), "[aé😀\r\n]{0,5}"), 1..12),
        ) {
            let mut text = Text::new(String::new(), Encoding::Utf16);
            for ([a, b, c, d], new) in edits {
                text.edit(Some(Range::new(Position::new(a, b), Position::new(c, d))), &new);
                let fresh = Text::new(text.content.clone(), Encoding::Utf16);
                prop_assert_eq!(&text.line_starts, &fresh.line_starts);
                for (at, _) in text.content.char_indices().filter(|&(_, character)| character != '\n') {
                    prop_assert_eq!(text.offset(text.position(at as u32)), at as u32);
                }
            }
        }
    }
}
