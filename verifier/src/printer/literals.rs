//! Regular spellings for what the model keeps only as text.

use std::borrow::Cow;

use mir::ir::is_bare;
use mir::{Span, body};

/// The tokens of `span`, with regular spacing and no comments.
pub(super) fn respaced(text: &str, span: Span) -> Cow<'_, str> {
    if text[span].bytes().all(|byte| byte.is_ascii_alphanumeric() || b"%$@._-".contains(&byte)) {
        return text[span].into();
    }
    let mut line = String::new();
    let mut previous: Option<Span> = None;
    for token in body::tokens(text, span).map(|token| token.span) {
        let has_space = previous.is_some_and(|previous| match (&text[previous], &text[token]) {
            ("(", _) | (_, ")" | ",") | ("+" | "-", "inf") => false,
            ("," | "+" | "-" | "=" | "::", _) | (_, "+" | "-" | "=" | "::") => true,
            _ => previous.end < token.start,
        });
        line.extend([if has_space { " " } else { "" }, &text[token]]);
        previous = Some(token);
    }
    line.into()
}

/// A reference such as `@"name" + 4`, without quotes that the name does not need.
pub(super) fn symbol(written: &str) -> String {
    match written.splitn(3, '"').collect::<Vec<_>>()[..] {
        [sigil @ ("@" | "&" | "%ir."), name, rest] if is_bare(name) => [sigil, name, rest].concat(),
        _ => written.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spacing_is_made_regular_outside_strings() {
        let text = "target-flags( a ,b )   &\"x  ,y\" /* note */ +4 ; comment";
        assert_eq!(respaced(text, Span::new(0, text.len())), "target-flags(a, b) &\"x  ,y\" + 4");
    }
}
