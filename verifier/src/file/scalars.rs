//! Scalars whose text YAML changes before llc parses it. Machine code is read where it lies, so it cannot be checked
//! in those.

use mir::Span;
use mir::body::{TokenKind, tokens};
use mir::yaml::{Kind, Node, Style};
use model::diagnostic::{Diagnostic, Fix, SKIPPED_CHECK, Severity};

use crate::resolve::SYNTAX;

/// The errors of a header come first, so a few are enough to find one that is due to its spelling.
const MOST_ERRORS_REVIEWED: usize = 8;
/// Reviewing a pair of joined lines may cost a pass over the body.
const MOST_JOINS_REVIEWED: usize = 64;

/// What was `found` in a function, unless that rests on text that llc never sees.
pub(super) fn review(text: &str, syntax: &mir::Function, found: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let header = syntax.header.root(text);
    let errors = found.iter().filter(|found| found.severity() == Severity::Error).take(MOST_ERRORS_REVIEWED);
    let in_header = || errors.map(|error| error.span).find_map(|span| unread_spelling(text, header, span));
    let Some(mut only) = changed_body(text, syntax).or_else(in_header) else { return found };
    only.function = header.get("name").and_then(Node::string).map(String::from);
    vec![only]
}

/// The note for an error at `span`, if that is on a scalar with escapes or on a key that is spelled `? key`.
fn unread_spelling(text: &str, header: Node, span: Span) -> Option<Diagnostic> {
    let mut node = header;
    while let Some(child) = (node.items().chain(node.entries().flat_map(|(key, value)| [key, value])))
        .find(|child| child.span().covers(span))
    {
        node = child;
    }
    let is_name = header.get("name").is_some_and(|name| name.span() == node.span());
    let is_explicit_key = node.kind() == Kind::Broken && text[span].starts_with("? ");
    ((has_escapes(node) && !is_name) || is_explicit_key).then(|| {
        let message = "not checked, because this YAML is not read; write it plainly: all of this function";
        Diagnostic::new(&SKIPPED_CHECK, node.span(), message)
    })
}

fn has_escapes(node: Node) -> bool {
    node.kind() == Kind::Scalar(Style::DoubleQuoted) && node.raw().is_some_and(|raw| raw.contains('\\'))
}

fn changed_body(text: &str, syntax: &mir::Function) -> Option<Diagnostic> {
    let header = syntax.header.root(text);
    let (key, body) = header.entry("body")?;
    let (code, indicator) = (body.raw()?, &text[Span { start: key.span().end, end: body.span().start }]);
    let folder = indicator.split('#').next()?.find('>').map(|at| Span::of(&indicator[at..=at], text));
    if body.kind() == Kind::Scalar(Style::Block) && folder.is_none() {
        return None;
    }
    let lines = || code.lines().map(str::trim);
    let mut joined = lines().zip(lines().skip(1)).filter(|(one, next)| !one.is_empty() && !next.is_empty()).peekable();
    if !has_escapes(body) && joined.peek().is_none() {
        return None;
    }
    let is_refused = || joined.take(MOST_JOINS_REVIEWED).any(|(one, next)| cannot_share_line(text, code, one, next));
    let mut diagnostic = if let Some(folder) = folder
        && is_refused()
    {
        let message = "`>` joins the lines of the body, and llc needs a line for each instruction; write `|`";
        Diagnostic::new(&SYNTAX, folder, message)
    } else {
        let message = "not checked, because only a body under `body: |` is read: all of this function";
        Diagnostic::new(&SKIPPED_CHECK, key.span(), message)
    };
    let safe = diagnostic.rule.name == SYNTAX.name && syntax.errors.is_empty();
    diagnostic.fixes.extend(folder.map(|span| Fix { safe, ..Fix::safe("Write `|`", span, "|") }));
    Some(diagnostic)
}

/// Whether llc is sure to refuse the `code` in which `next` has been joined to `one`.
fn cannot_share_line(text: &str, code: &str, one: &str, next: &str) -> bool {
    let kinds = |line| tokens(text, Span::of(line, text)).map(|token| token.kind);
    if one.contains(';') {
        // The comment swallows the line, and with it the one place that gives a register its class.
        let declared = next.split_once(':').map(|(register, _)| register).filter(|register| register.starts_with('%'));
        return declared.is_some_and(|register| {
            let mut mentions =
                tokens(text, Span::of(code, text)).filter(|token| &text[token.span] == register).skip(1).peekable();
            !text.contains("registers:")
                && mentions.peek().is_some()
                && mentions.all(|token| !text[token.span.end as usize..].starts_with([':', '.']))
        });
    }
    let is_whole = kinds(one).next() != Some(TokenKind::BlockLabel) && !one.ends_with([',', '=', '{', '}', ':', '(']);
    let is_new = kinds(next).next() == Some(TokenKind::BlockLabel)
        || kinds(next).any(|kind| kind == TokenKind::Equal)
        || (next.starts_with(|first: char| first.is_ascii_uppercase()) && one.contains(' '));
    is_whole && is_new && kinds(one).any(|kind| kind != TokenKind::Word) | one.starts_with(char::is_uppercase)
}
