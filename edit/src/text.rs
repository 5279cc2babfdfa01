//! Makes and applies edits: of lines, and of lists with commas.

use mir::Span;
use mir::body::{Token, TokenKind, tokens};
use model::Function;
use model::diagnostic::Edit;
use verifier::File;

use crate::places::line_at;

/// What starts a comment in machine code.
pub const CODE: char = ';';
/// What starts a comment in the rest of a file.
pub const YAML: char = '#';

pub fn replace(span: Span, text: impl Into<String>) -> Edit {
    Edit { span, text: text.into() }
}

pub fn remove(span: Span) -> Edit {
    replace(span, "")
}

pub fn insert(offset: u32, text: impl Into<String>) -> Edit {
    replace(Span::at(offset), text)
}

pub fn between(before: Span, after: Span) -> Span {
    Span { start: before.end, end: after.start }
}

/// The edits may come in any order. One that lies inside another has no effect.
pub fn apply(text: &str, edits: Vec<Edit>) -> String {
    apply_within(text, Span::new(0, text.len()), edits)
}

/// What becomes of `part` of the text.
pub fn apply_within(text: &str, part: Span, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|edit| (edit.span.start, !edit.span.is_empty(), std::cmp::Reverse(edit.span.end)));
    let line_ending = verifier::fix::line_ending(text);
    let (mut edited, mut copied) = (String::with_capacity(part.range().len()), part.start);
    for Edit { span, text: new } in edits {
        if span.start >= copied {
            edited += &text[Span { start: copied, end: span.start }];
            edited += &new.replace('\n', line_ending);
        }
        copied = copied.max(span.end);
    }
    edited + &text[Span { start: copied.min(part.end), end: part.end }]
}

/// The edits that `edit` makes in each function, which it sees as the file's first target does.
pub fn in_functions(file: &File, mut edit: impl FnMut(&Function, &mut Vec<Edit>)) -> Vec<Edit> {
    let mut edits = Vec::new();
    for &span in &file.outline.functions {
        let syntax = mir::Function::parse(file.text, span);
        edit(&file.resolve(&syntax, &file.targets[0]), &mut edits);
    }
    edits
}

/// All of the text but a byte order mark.
pub fn without_bom(text: &str) -> Span {
    Span::of(text.trim_start_matches('\u{feff}'), text)
}

/// The lines that `span` touches, with the last one's ending.
pub fn lines_of(text: &str, span: Span) -> Span {
    let last = if text[span].ends_with('\n') { span.end - 1 } else { span.end };
    Span { start: line_at(text, span.start).start, end: (line_at(text, last).end + 1).min(text.len() as u32) }
}

/// Each line in `span` without its ending, which may be CRLF.
pub fn lines(text: &str, span: Span) -> impl Iterator<Item = Span> {
    text[span].lines().map(move |line| Span::of(line, text))
}

/// The spaces before the first word of the line that holds `offset`.
pub fn indentation(text: &str, offset: u32) -> &str {
    let line = &text[line_at(text, offset)];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// The comment that ends a line, from its `marker` on.
pub fn comment(line: &str, marker: char) -> Option<&str> {
    let (mut quote, mut previous) = (None, ' ');
    for (at, character) in line.char_indices() {
        match (quote, character) {
            (Some(closer), _) => quote = (character != closer).then_some(closer),
            (_, '"') => quote = Some(character),
            (_, '\'') if marker == YAML => quote = Some(character),
            _ if character == marker && (marker == CODE || previous.is_whitespace()) => return Some(&line[at..]),
            _ => {}
        }
        previous = character;
    }
    None
}

/// Removes `span`, and its lines if it is alone on them. Comments stay.
pub fn remove_lines(text: &str, span: Span, marker: char) -> Edit {
    let whole = lines_of(text, span);
    let before = &text[Span { end: span.start, ..whole }];
    let after = text[Span { start: span.end.min(whole.end), ..whole }].trim();
    if !before.trim().is_empty() || !(after.is_empty() || after.starts_with(marker)) {
        return remove(span);
    }
    let comments = text[whole].lines().filter_map(|line| comment(line, marker));
    let kept = comments.map(|comment| format!("{}{comment}\n", indentation(text, Span::of(comment, text).start)));
    replace(whole, kept.collect::<String>())
}

/// Removes the items of a list that are marked as doomed, with their commas. If none is left, `all` goes instead.
pub fn remove_items(items: &[(Span, bool)], all: Span, edits: &mut Vec<Edit>) {
    let Some(last_kept) = items.iter().rposition(|&(_, is_doomed)| !is_doomed) else {
        return edits.extend((!items.is_empty()).then(|| remove(all)));
    };
    let leading = items[..=last_kept].windows(2).filter(|pair| pair[0].1);
    edits.extend(leading.map(|pair| remove(Span { end: pair[1].0.start, ..pair[0].0 })));
    if let [(kept, _), .., (last, _)] = items[last_kept..] {
        edits.push(remove(Span { start: kept.end, ..last }));
    }
}

/// The parts of `span` that commas outside parentheses separate.
pub fn items(text: &str, span: Span) -> Vec<Span> {
    let (all, mut depth) = (Vec::from_iter(tokens(text, span)), 0);
    let parts = all.split(|&Token { kind, .. }| {
        match kind {
            TokenKind::OpenParen => depth += 1,
            TokenKind::CloseParen => depth -= 1,
            _ => {}
        }
        depth == 0 && kind == TokenKind::Comma
    });
    parts.filter_map(|part| Some(part.first()?.span.to(part.last()?.span))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_items_of_a_list_can_go() {
        let text = "f(a, b, c)";
        let without = |doomed: &str| {
            let marked = items(text, Span::new(2, 9)).into_iter().map(|item| (item, doomed.contains(&text[item])));
            let mut edits = Vec::new();
            remove_items(&Vec::from_iter(marked), Span::new(1, 10), &mut edits);
            apply(text, edits)
        };
        assert_eq!(
            ["", "a", "b", "c", "ac", "bc"].map(without),
            [text, "f(b, c)", "f(a, c)", "f(a, b)", "f(b)", "f(a)"]
        );
        assert_eq!(without("abc"), "f");
    }

    #[test]
    fn a_line_leaves_its_comment_behind() {
        let text = "a\r\n  b: '#' # why\r\nc";
        assert_eq!(apply(text, vec![remove_lines(text, Span::new(5, 11), YAML)]), "a\r\n  # why\r\nc");
    }
}
