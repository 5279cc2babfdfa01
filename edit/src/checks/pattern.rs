//! Reads a FileCheck pattern far enough to tell whether it sees the numbers of registers anywhere but in plain text.

use mir::lit::Check;

/// What `[[#]]` and `[[#NAME:]]` match.
const ANY_NUMBER: &str = "[0-9]+";

/// Keys of the header's entries for registers, which go or move when the numbers change.
const REGISTER_KEYS: [&str; 4] = ["registers:", "class:", "preferred-register", "virtual-reg"];

/// A line with `id:` and one of these is about something else than a register.
const OBJECT_KEYS: [&str; 6] = ["name:", "type:", "offset:", "size:", "value:", "blocks:"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Piece<'a> {
    Text(&'a str),
    /// `{{regex}}`, or `[[name:regex]]`.
    Regex {
        name: Option<&'a str>,
        regex: &'a str,
    },
    /// `[[name]]`
    Use(&'a str),
    /// A numeric expression, or something that we cannot read.
    Other,
}

#[derive(Debug)]
pub struct Pattern<'a> {
    pub text: &'a str,
    pub pieces: Vec<Piece<'a>>,
}

impl<'a> Pattern<'a> {
    pub fn of_check(check: &Check<'a>) -> Pattern<'a> {
        let text = check.pattern.trim();
        if check.is_literal { Pattern { text, pieces: vec![Piece::Text(text)] } } else { Pattern::new(text) }
    }

    pub fn new(text: &'a str) -> Pattern<'a> {
        let (mut pieces, mut rest) = (Vec::new(), text);
        while !rest.is_empty() {
            // Of three brackets, the first is text.
            let opens = |at: &usize| {
                matches!(rest.as_bytes()[*at..], [b'{', b'{', ..] | [b'[', b'[', ..]) && !rest[*at..].starts_with("[[[")
            };
            let (piece, length) = match (0..rest.len()).find(opens).unwrap_or(rest.len()) {
                0 => special(rest).unwrap_or((Piece::Other, rest.len())),
                length => (Piece::Text(&rest[..length]), length),
            };
            pieces.push(piece);
            rest = &rest[length..];
        }
        Pattern { text, pieces }
    }

    /// Whether it would match the same after a change of the registers' numbers, given the same change to its text.
    pub fn is_understood(&self) -> bool {
        let has = |keys: &[&str]| keys.iter().any(|key| self.text.contains(key));
        let has_id = self.text.split([' ', '{', '}']).any(|word| word.starts_with("id:"));
        if has(&REGISTER_KEYS) || (has_id && !has(&OBJECT_KEYS)) {
            return false;
        }
        self.with_text_before().all(|(before, piece)| match piece {
            // What comes before may have matched the `%`.
            Piece::Text(text) => !text.starts_with(|first: char| first.is_ascii_digit()),
            Piece::Regex { regex, .. } => is_blind(before, regex),
            Piece::Use(_) => !ends_in_number(before),
            Piece::Other => false,
        })
    }

    /// The variables that it defines as, or as a part of, something that starts with `%`.
    pub fn register_variables(&self) -> impl Iterator<Item = &'a str> {
        self.with_text_before().filter_map(|(before, piece)| match piece {
            Piece::Regex { name, regex } if before.ends_with('%') || regex.contains(['%', '.', '^']) => name,
            _ => None,
        })
    }

    /// Each piece, after the text that comes just before it.
    fn with_text_before(&self) -> impl Iterator<Item = (&'a str, Piece<'a>)> {
        let texts = self.pieces.iter().map(|piece| if let Piece::Text(text) = *piece { text } else { "" });
        [""].into_iter().chain(texts).zip(self.pieces.iter().copied())
    }
}

/// The piece in double brackets that `rest` starts with, and its length.
fn special(rest: &str) -> Option<(Piece<'_>, usize)> {
    if let Some(inside) = rest.strip_prefix("{{") {
        let regex = inside.split_once("}}")?.0;
        return Some((Piece::Regex { name: None, regex }, regex.len() + 4));
    }
    let (inside, mut depth) = (&rest[2..], 0usize);
    let mut bytes = inside.bytes().enumerate();
    let length = loop {
        match bytes.next()? {
            (at, b']') if depth == 0 && inside[at..].starts_with("]]") => break at,
            (_, b'\\') => _ = bytes.next(),
            (_, b'[') => depth += 1,
            (_, b']') => depth = depth.checked_sub(1)?,
            _ => {}
        }
    };
    let inside = &inside[..length];
    let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_$".contains(&byte));
    // A number may have a format before a comma.
    let number = inside
        .strip_prefix('#')
        .map(|number| number.strip_prefix('%').and_then(|it| it.split_once(',')).map_or(number, |it| it.1).trim());
    let piece = match (number, inside.split_once(':')) {
        (Some(""), _) => Piece::Regex { name: None, regex: ANY_NUMBER },
        (Some(number), _) => match number.strip_suffix(':') {
            Some(name) => Piece::Regex { name: Some(name), regex: ANY_NUMBER },
            None if is_name(number) && !number.starts_with(|first: char| first.is_ascii_digit()) => Piece::Use(number),
            None => Piece::Other,
        },
        (None, Some((name, regex))) => Piece::Regex { name: Some(name), regex },
        (None, None) if is_name(inside) => Piece::Use(inside),
        (None, None) => Piece::Other,
    };
    Some((piece, length + 4))
}

/// Whether the text ends in `%` and at least one digit.
pub fn ends_in_number(text: &str) -> bool {
    let before_digits = text.trim_end_matches(|character: char| character.is_ascii_digit());
    before_digits.len() < text.len() && before_digits.ends_with('%')
}

/// Whether a regular expression that follows the text `before` cannot tell one register's number from another.
fn is_blind(before: &str, regex: &str) -> bool {
    if ends_in_number(before) && !regex.starts_with(['$', ' ', ',', ':']) && regex != ".*" {
        return false;
    }
    let follows_sigil = before.ends_with('%');
    let mut after_sigils = regex.split('%').skip(if follows_sigil { 0 } else { 1 });
    let may_reach_number = follows_sigil || before.is_empty() || regex.contains(['%', '.', '^']);
    let without_ranges = regex.replace("0-9", "");
    let mut words = without_ranges.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
    let has_number = words.any(|word| word.starts_with(|first: char| first.is_ascii_digit()));
    after_sigils.all(starts_blind) && !(may_reach_number && has_number)
}

/// Whether a regular expression that stands just after a `%` takes numbers of any length, or none.
fn starts_blind(regex: &str) -> bool {
    let regex = regex.trim_start_matches('(');
    let after_class = regex.strip_prefix('.').or_else(|| Some(regex.strip_prefix('[')?.split_once(']')?.1));
    match after_class {
        Some(rest) => rest.starts_with(['+', '*']),
        None => regex.starts_with(|first: char| first.is_ascii_alphabetic()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_patterns_that_show_all_their_numbers_are_understood() {
        for text in [
            "[[A:%[0-9]+]]:gpr32 = COPY %3, [[B]].sub0, 7",
            "%{{[0-9]+}}:{{gpr32|gpr64}} = OP %[[#A:]], %[[#A]], %[[B:.*]], $vgpr{{[0-3]}}",
            "{{;?}}%2{{$}}",
            "{ id: 0, name: '', stack-id: default",
            "[[[A]]]",
        ] {
            assert!(Pattern::new(text).is_understood(), "{text}");
        }
        for text in [
            "%{{[12]}}",
            "%{{[0-9]}}:",
            "%1{{[0-9]}}",
            "{{%(2|9)}}",
            "{{%}}2",
            "COPY {{.2}}",
            "2:gpr32 =",
            "%[[#sub(R,1)]]",
            "%[[#R+1]]",
            "[[#N:R+1]]",
            "%1[[A]]",
            "id: 2, class",
            "registers:",
            "%{{[0-9]+",
        ] {
            assert!(!Pattern::new(text).is_understood(), "{text}");
        }
    }
}
