//! The findings in a log, with only those of its lines that they point at.

use memchr::{memchr, memchr_iter, memrchr};
use mir::Span;
use mir::log::Excerpt;
use model::diagnostic::Diagnostic;

#[derive(Default)]
pub struct Digest {
    pub text: String,
    /// Their spans are in the digest's text.
    pub diagnostics: Vec<Diagnostic>,
    /// For each line of the text, its number in the log.
    pub line_numbers: Vec<usize>,
}

impl Digest {
    /// `diagnostics` have their spans in `excerpt`, which comes after those added so far.
    pub fn add(&mut self, excerpt: &Excerpt, mut diagnostics: Vec<Diagnostic>) {
        let bytes = excerpt.text.as_bytes();
        let spans = diagnostics.iter_mut().flat_map(|Diagnostic { span, related, .. }| {
            related.iter_mut().map(|related| &mut related.span).chain([span])
        });
        let mut spans: Vec<&mut Span> = spans.collect();
        spans.sort_by_key(|span| span.start);
        // The line that was copied last, its number, and where the copy starts.
        let (mut line, mut number, mut copy) = (0..0, excerpt.lines_before + 1, 0);
        for span in spans {
            let at = span.start as usize;
            if !line.contains(&at) {
                let start = memrchr(b'\n', &bytes[..at]).map_or(0, |newline| newline + 1);
                number += memchr_iter(b'\n', &bytes[line.start..start]).count();
                line = start..memchr(b'\n', &bytes[at..]).map_or(bytes.len(), |length| at + length + 1);
                // A finding at the very start of a text would be one about the whole file.
                if self.text.is_empty() {
                    self.push_line("", 0);
                }
                copy = self.text.len();
                self.push_line(&excerpt.text[line.clone()], number);
            }
            let moved = |offset: u32| (copy + offset as usize - line.start).min(self.text.len() - 1);
            *span = Span::new(moved(span.start), moved(span.end));
        }
        self.diagnostics.append(&mut diagnostics);
    }

    fn push_line(&mut self, line: &str, number: usize) {
        self.text.extend([line.trim_end_matches('\n'), "\n"]);
        self.line_numbers.push(number);
    }
}
