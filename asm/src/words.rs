//! The operands of an instruction as words.

use smallvec::SmallVec;

use crate::expression::split_name;

/// The modifiers that have no value.
#[rustfmt::skip]
const FLAGS: [&str; 32] = [
    "offen", "idxen", "addr64", "lds", "tfe", "done", "row_en", "gds", "glc", "slc", "dlc", "scc", "sc0", "sc1", "nt",
    "nv", "clamp", "unorm", "da", "lwe", "r128", "a16", "d16", "compr", "vm", "high", "row_mirror", "row_half_mirror",
    "scale_offset", "matrix_a_reuse", "matrix_b_reuse", "swz",
];

#[derive(Default)]
pub(crate) struct Words<'a> {
    pub operands: SmallVec<[&'a str; 8]>,
    /// Each with what follows its colon.
    pub modifiers: SmallVec<[(&'a str, &'a str); 4]>,
}

pub(crate) fn is_flag(word: &str) -> bool {
    FLAGS.contains(&word)
}

impl<'a> Words<'a> {
    /// Commas and spaces separate words, and so do the brackets around a list of addresses.
    pub fn of(text: &'a str, is_symbol: impl Fn(&str) -> bool) -> Words<'a> {
        let (mut words, mut rest) = (Words::default(), text);
        loop {
            let next = rest.trim_ascii_start();
            let follows_comma = next.starts_with(',') || rest.len() == text.len();
            rest = next.trim_start_matches(|c: char| c.is_ascii_whitespace() || matches!(c, ',' | '[' | ']'));
            if rest.is_empty() {
                return words;
            }
            let word;
            (word, rest) = rest.split_at(word_length(rest));
            let (name, after) = split_name(word);
            let is_operand = || follows_comma && (matches!(word, "scc" | "a16") || is_symbol(word));
            match after.trim_start().strip_prefix(':') {
                Some(value) if !name.is_empty() => words.modifiers.push((name, value.trim_start())),
                _ if is_flag(word) && !is_operand() => words.modifiers.push((word, "1")),
                // As in `noglc`.
                _ if word.strip_prefix("no").is_some_and(is_flag) => {}
                _ => words.operands.push(word),
            }
        }
    }

    pub fn modifier(&self, name: &str) -> Option<&'a str> {
        self.modifiers.iter().find(|modifier| modifier.0 == name).map(|modifier| modifier.1)
    }
}

/// An expression may have spaces around its operators.
fn word_length(text: &str) -> usize {
    if text.starts_with("::") {
        return 2;
    }
    let (bytes, has_bars) = (text.as_bytes(), text.trim_start_matches('-').starts_with('|'));
    let is_operator = |byte: u8| b"+-*/%&^<>=~:".contains(&byte) || (byte == b'|' && !has_bars);
    let (mut at, mut depth) = (0, 0usize);
    while at < bytes.len() {
        match bytes[at] {
            b'(' | b'[' => depth += 1,
            b')' | b']' if depth > 0 => depth -= 1,
            b',' | b']' if depth == 0 => break,
            b':' if depth == 0 && bytes[at..].starts_with(b"::") => break,
            byte if depth == 0 && byte.is_ascii_whitespace() => {
                let next = bytes[at..].trim_ascii_start();
                let goes_on = next.first().is_some_and(|&next| is_operator(next) || is_operator(bytes[at - 1]));
                if !goes_on || next.starts_with(b"::") {
                    break;
                }
                at = bytes.len() - next.len();
                continue;
            }
            _ => {}
        }
        at += 1;
    }
    at
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spaces_end_a_word_only_outside_an_expression() {
        let words = Words::of("v[a + 1], -|v2| [v3, v4], 4 * n - 1 offen offset: 2 * 8 op_sel:[0, 1]", |_| false);
        assert_eq!(words.operands[..], ["v[a + 1]", "-|v2|", "v3", "v4", "4 * n - 1"]);
        assert_eq!(words.modifiers[..], [("offen", "1"), ("offset", "2 * 8"), ("op_sel", "[0, 1]")]);
    }
}
