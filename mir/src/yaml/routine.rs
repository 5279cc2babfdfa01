//! A short cut for the line that llc writes once for every virtual register.

use super::{Entry, Kind, Style};
use crate::Span;

const BEFORE_ID: &[u8] = b" { id: ";
const BEFORE_CLASS: &[u8] = b", class: ";
const REST: &[u8] = b", preferred-register: '', flags: [  ] }\n";

/// The entries that the reader would give for the item at `at`, if it is such a line.
#[inline]
pub(super) fn register(bytes: &[u8], at: usize) -> Option<[Entry; 9]> {
    let after = |at: usize, literal: &[u8]| bytes[at..].starts_with(literal).then_some(at + literal.len());
    let id = after(at, BEFORE_ID)?;
    let id_end = id + bytes[id..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let class = after(id_end, BEFORE_CLASS)?;
    let rest = class + bytes[class..].iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_').count();
    let end = after(rest, REST)? - 1;
    // A leading 0 means octal, and ten digits may not fit.
    if !matches!(bytes[id..id_end], [_] | [b'1'..=b'9', ..]) || id_end - id > 9 || class == rest {
        return None;
    }
    let plain = |start, end| Entry::leaf(Kind::Scalar(Style::Plain), Span::new(start, end));
    Some([
        Entry { kind: Kind::Mapping, span: Span::new(at + 1, end), is_routine_register: true, size: 9 },
        plain(at + 3, at + 5),
        plain(id, id_end),
        plain(id_end + 2, id_end + 7),
        plain(class, rest),
        plain(rest + 2, rest + 20),
        Entry::leaf(Kind::Scalar(Style::SingleQuoted), Span::new(rest + 22, rest + 24)),
        plain(rest + 26, rest + 31),
        Entry::leaf(Kind::Sequence, Span::new(rest + 33, rest + 37)),
    ])
}

#[cfg(test)]
mod tests {
    use super::super::Document;
    use super::*;

    #[test]
    fn the_short_cut_agrees_with_the_reader() {
        let entries = |line_end: &str| {
            let text =
                format!("registers:\n  - {{ id: 120, class: vreg_64, preferred-register: '', flags: [  ] }}{line_end}");
            let document = Document::parse(&text, Span::new(0, text.len()), &mut Vec::new());
            let number =
                document.root(&text).list("registers").next().unwrap().routine_register().map(|(number, ..)| number);
            (number, Vec::from_iter(document.entries.iter().map(|entry| (entry.kind, entry.span, entry.size))))
        };
        let (routine, general) = (entries("\n"), entries(" \n"));
        assert_eq!((routine.0, general.0), (Some(120), None));
        assert_eq!(routine.1, general.1);
    }
}
