//! Finding and numbering lines.

use std::sync::OnceLock;

use memchr::{memchr, memchr_iter};

use crate::Span;

/// The line numbers of a text. Most runs need none, so the lines are counted on first use.
pub struct LineIndex<'t> {
    text: &'t str,
    ends: OnceLock<Vec<usize>>,
}

impl<'t> LineIndex<'t> {
    pub fn of(text: &'t str) -> LineIndex<'t> {
        LineIndex { text, ends: OnceLock::new() }
    }

    /// The line on which `span` starts, counted from 1.
    pub fn line(&self, span: Span) -> usize {
        let ends = self.ends.get_or_init(|| memchr_iter(b'\n', self.text.as_bytes()).collect());
        ends.partition_point(|&end| end < span.start as usize) + 1
    }
}

/// The offset of the newline that ends the line around `at`, or the end of the text.
#[inline]
pub(crate) fn line_end(bytes: &[u8], at: usize) -> usize {
    memchr(b'\n', &bytes[at..]).map_or(bytes.len(), |length| at + length)
}

/// The start of a line after the one around `at`. Those in between are empty or start with two spaces.
pub(crate) fn skip_indented_lines(bytes: &[u8], mut at: usize) -> usize {
    const STRIDE: usize = 32;
    // With no branch inside a stride, this compiles to vector instructions.
    let stops =
        |window: &[u8]| (window[0] == b'\n') & (window[1] != b'\n') & ((window[1] != b' ') | (window[2] != b' '));
    while let Some(stride) = bytes[at..].first_chunk::<{ STRIDE + 2 }>() {
        if stride.windows(3).fold(false, |found, window| found | stops(window)) {
            return at + stride.windows(3).take_while(|window| !stops(window)).count() + 1;
        }
        at += STRIDE;
    }
    line_end(bytes, at) + 1
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn no_other_line_is_skipped(text in "(  x{0,40}\n|\n){0,9}[ x\n]{0,50}") {
            let next = skip_indented_lines(text.as_bytes(), 0);
            let skipped = text.get(..next).unwrap_or(&text);
            prop_assert!(next > text.len() || skipped.ends_with('\n'));
            prop_assert!(skipped.lines().skip(1).all(|line| line.is_empty() || line.starts_with("  ")));
        }
    }
}
