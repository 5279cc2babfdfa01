//! Finding lines in text that is mostly skipped.

use memchr::memchr;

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
