//! Fixes that bring a header to the form that the chosen release reads.

use mir::Span;
use mir::yaml::{Kind, Node};
use model::diagnostic::Fix;
use model::schema::Field;

/// For a key that the release does not have. `field` is what it was, or will be, in other releases.
pub(super) fn foreign_key(text: &str, mapping: Node, (key, value): (Node, Node), field: &Field) -> Option<Fix> {
    if let Some(name) = field.other_name.filter(|name| mapping.entry(name).is_none()) {
        return Some(Fix::safe(format!("Rename to `{name}`"), key.span(), name));
    }
    let renamed = field.other_name.and_then(|name| mapping.get(name));
    let loses_nothing = says_nothing(value, field) || renamed.is_some_and(|other| agree(value, other));
    drop_entry(text, key, value, loses_nothing)
}

/// For the second mention of a key.
pub(super) fn repeated_key(text: &str, (key, value): (Node, Node), first_value: Node) -> Option<Fix> {
    drop_entry(text, key, value, agree(value, first_value))
}

/// For `savePoint` and `restorePoint`, which were one block and became a list of points.
pub(super) fn save_point(text: &str, key: Node, value: Node) -> Option<Fix> {
    let name = key.raw().filter(|name| matches!(*name, "savePoint" | "restorePoint"))?;
    let (span, written) = match value.kind() {
        Kind::Scalar(_) if value.raw()?.is_empty() => (value.span(), "[]".to_owned()),
        Kind::Scalar(_) => (value.span(), format!("[ {{ point: {} }} ]", quoted_block(value)?)),
        Kind::Empty => (Span { start: key.span().end, end: entry_end(text, key, value)? }, ": ''".to_owned()),
        Kind::Sequence => {
            let block = match value.items().collect::<Vec<_>>()[..] {
                [] => "''".to_owned(),
                [point] if point.entries().all(|(key, value)| key.raw() == Some("point") || is_empty(value)) => {
                    quoted_block(point.get("point")?)?
                }
                _ => return None,
            };
            let span = Span { start: key.span().end, end: value.span().end };
            let gap = &text[Span { end: value.span().start, ..span }];
            (span, format!("{}{block}", if gap.contains('\n') { ": " } else { gap }))
        }
        _ => return None,
    };
    Some(Fix {
        safe: !text[span].contains('#'),
        ..Fix::safe(format!("Write `{name}` as this release does"), span, written)
    })
}

fn quoted_block(value: Node) -> Option<String> {
    let block = value.string().filter(|block| block.starts_with("%bb.") && !block.contains('\n'))?;
    Some(format!("'{}'", block.replace('\'', "''")))
}

fn is_empty(value: Node) -> bool {
    match value.kind() {
        Kind::Scalar(_) => value.raw() == Some(""),
        Kind::Broken => false,
        _ => value.items().next().is_none() && value.entries().next().is_none(),
    }
}

/// Whether the key has the value that it would have if it were absent.
fn says_nothing(value: Node, field: &Field) -> bool {
    let default = field.default.map(|default| default.trim_matches('\''));
    let as_llc_writes = value.boolean().map(|truth| if truth { "true" } else { "false" });
    is_empty(value) || default.is_some_and(|default| [value.raw(), as_llc_writes].contains(&Some(default)))
}

fn agree(a: Node, b: Node) -> bool {
    fn children(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
        node.items().chain(node.entries().flat_map(|(key, value)| [key, value]))
    }
    match (a.kind(), b.kind()) {
        (Kind::Scalar(_), Kind::Scalar(_)) => a.string() == b.string(),
        (Kind::Broken, _) => false,
        (kind, other) => {
            let mut others = children(b);
            kind == other && children(a).all(|a| others.next().is_some_and(|b| agree(a, b))) && others.next().is_none()
        }
    }
}

/// Where an entry's value ends, or its colon if it has none.
fn entry_end(text: &str, key: Node, value: Node) -> Option<u32> {
    let after_key = &text[key.span().end as usize..];
    match value.kind() {
        Kind::Broken => None,
        Kind::Empty => Some(Span::of(after_key.trim_start_matches([' ', '\t']).strip_prefix(':')?, text).start),
        _ => Some(Span::of(text[value.span()].trim_end(), text).end),
    }
}

/// Takes an entry out of a block or flow mapping, with its comma, and with its line if nothing else is on it.
fn drop_entry(text: &str, key: Node, value: Node, loses_nothing: bool) -> Option<Fix> {
    const BLANKS: [char; 2] = [' ', '\t'];
    let entry = Span { start: key.span().start, end: entry_end(text, key, value)? };
    let before = text[..entry.start as usize].trim_end_matches(BLANKS);
    let after = text[entry.end as usize..].trim_start_matches(BLANKS);
    let after_comma = after.strip_prefix(',').map(|rest| rest.trim_start_matches(BLANKS));
    let rest = after_comma.unwrap_or(after);
    let next_line = rest.strip_prefix('\n').or(rest.strip_prefix("\r\n")).or(rest.is_empty().then_some(rest));
    let (start, kept) = match (before.strip_suffix(','), next_line) {
        (_, Some(next_line)) if before.ends_with('\n') => (before.len(), next_line),
        (Some(earlier), _) => (earlier.len(), &text[entry.end as usize..]),
        _ => (entry.start as usize, rest),
    };
    let span = Span::new(start, text.len() - kept.len());
    let title = format!("Drop `{}`", key.raw()?);
    Some(Fix { safe: loses_nothing && !text[span].contains('#'), ..Fix::safe(title, span, "") })
}
