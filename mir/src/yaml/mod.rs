//! The YAML that llc reads.
//!
//! No YAML library will do, because llc loads files that the standard forbids: block sequences inside flow mappings,
//! tabs as indentation, and flow collections that continue at column 0. The tree is stored flat, in pre-order.

mod plain_register;
mod quoting;
mod reader;

use std::borrow::Cow;

pub use plain_register::RoutineRegister;
pub use quoting::quote;
pub(crate) use reader::{block_header, block_scalar};

use crate::{Span, SyntaxError};

#[derive(Debug)]
pub struct Document {
    entries: Vec<Entry>,
}

#[derive(Debug, Clone, Copy)]
struct Entry {
    kind: Kind,
    span: Span,
    /// The entries of the subtree, this one included.
    size: u32,
    /// Of a mapping, the [`key_bit`]s of its keys. Most keys that are asked for are absent, and this tells at once.
    key_bits: u16,
}

#[inline]
fn key_bit(key: &[u8]) -> u16 {
    1 << ((key.len() + usize::from(key.last().copied().unwrap_or(0))) % 16)
}

impl Entry {
    #[inline]
    fn leaf(kind: Kind, span: Span) -> Entry {
        Entry { kind, span, size: 1, key_bits: 0 }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Scalar(Style),
    Sequence,
    Mapping,
    /// A mapping that [`Function::parse_briefly`](crate::Function::parse_briefly) has left unopened.
    RoutineRegister,
    /// Nothing was written.
    Empty,
    /// What was written has a syntax error, which has been reported.
    Broken,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Plain,
    SingleQuoted,
    DoubleQuoted,
    /// The lines after `|` or `>`. One line after `|-` or `>-` is without its indentation and its end.
    Block,
}

impl Document {
    pub(crate) fn parse(text: &str, span: Span, errors: &mut Vec<SyntaxError>) -> Document {
        Document { entries: reader::read(text, span, false, errors) }
    }

    pub(crate) fn parse_briefly(text: &str, span: Span, errors: &mut Vec<SyntaxError>) -> Document {
        Document { entries: reader::read(text, span, true, errors) }
    }

    pub fn root<'a>(&'a self, text: &'a str) -> Node<'a> {
        Node { text, subtree: &self.entries }
    }
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    text: &'a str,
    subtree: &'a [Entry],
}

impl<'a> Node<'a> {
    #[inline]
    pub fn kind(self) -> Kind {
        self.subtree[0].kind
    }

    #[inline]
    pub fn span(self) -> Span {
        self.subtree[0].span
    }

    /// Where a scalar's text is, without its quotes.
    #[inline]
    pub fn content(self) -> Option<Span> {
        let span = self.span();
        match self.kind() {
            Kind::Scalar(Style::Plain | Style::Block) => Some(span),
            Kind::Scalar(_) => Some(Span { start: span.start + 1, end: span.end - 1 }),
            _ => None,
        }
    }

    /// A scalar's text as written, without its quotes.
    #[inline]
    pub fn raw(self) -> Option<&'a str> {
        self.content().map(|span| &self.text[span])
    }

    /// A scalar's text, with its lines joined and its escapes decoded. A block is given as it is written.
    pub fn string(self) -> Option<Cow<'a, str>> {
        let (raw, Kind::Scalar(style)) = (self.raw()?, self.kind()) else { return None };
        let text: Cow<str> =
            if style != Style::Block && raw.as_bytes().contains(&b'\n') { fold(raw, style).into() } else { raw.into() };
        Some(match style {
            Style::SingleQuoted if text.contains('\'') => text.replace("''", "'").into(),
            Style::DoubleQuoted if text.contains('\\') => unescape(&text).into(),
            _ => text,
        })
    }

    pub fn boolean(self) -> Option<bool> {
        match self.raw()? {
            "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "y" | "Y" | "on" | "On" | "ON" => Some(true),
            "false" | "False" | "FALSE" | "no" | "No" | "NO" | "n" | "N" | "off" | "Off" | "OFF" => Some(false),
            _ => None,
        }
    }

    /// See [`integer`].
    pub fn integer(self) -> Option<i128> {
        integer(self.raw()?)
    }

    /// What a [`Kind::RoutineRegister`] says.
    #[inline]
    pub fn routine_register(self) -> Option<RoutineRegister> {
        (self.kind() == Kind::RoutineRegister).then(|| RoutineRegister::read(self.text.as_bytes(), self.span()))
    }

    /// The items of a sequence. Any other node has none.
    #[inline]
    pub fn items(self) -> impl Iterator<Item = Node<'a>> {
        self.children(Kind::Sequence)
    }

    /// The keys and values of a mapping, repeats included. Any other node has none.
    #[inline]
    pub fn entries(self) -> impl Iterator<Item = (Node<'a>, Node<'a>)> {
        let mut children = self.children(Kind::Mapping);
        std::iter::from_fn(move || Some((children.next()?, children.next()?)))
    }

    /// The key `name` of a mapping and its value.
    #[inline]
    pub fn entry(self, name: &str) -> Option<(Node<'a>, Node<'a>)> {
        if self.subtree[0].key_bits & key_bit(name.as_bytes()) == 0 { None } else { self.search(name) }
    }

    fn search(self, name: &str) -> Option<(Node<'a>, Node<'a>)> {
        // Most keys can be ruled out by their length alone.
        let mut rest = &self.subtree[1..];
        while let [key, value, ..] = rest {
            let (entry, after) = rest.split_at(1 + value.size as usize);
            let node = |subtree| Node { text: self.text, subtree };
            let may_match = key.span.range().len() == name.len() || key.kind != Kind::Scalar(Style::Plain);
            if may_match && node(entry).raw() == Some(name) {
                return Some((node(&entry[..1]), node(&entry[1..])));
            }
            rest = after;
        }
        None
    }

    #[inline]
    pub fn get(self, name: &str) -> Option<Node<'a>> {
        self.entry(name).map(|(_, value)| value)
    }

    /// The items of the sequence under the key `name`.
    #[inline]
    pub fn list(self, name: &str) -> impl Iterator<Item = Node<'a>> + use<'a> {
        self.get(name).into_iter().flat_map(Node::items)
    }

    #[inline]
    fn children(self, kind: Kind) -> impl Iterator<Item = Node<'a>> {
        let mut rest = if self.kind() == kind { &self.subtree[1..] } else { &[] };
        std::iter::from_fn(move || {
            let (subtree, after) = rest.split_at(rest.first()?.size as usize);
            rest = after;
            Some(Node { text: self.text, subtree })
        })
    }
}

/// An integer in any of the bases that llc takes: `0x10`, `0b10`, `0o10`, `010` or `10`.
pub fn integer(raw: &str) -> Option<i128> {
    let (sign, magnitude) = raw.strip_prefix('-').map_or((1, raw), |rest| (-1, rest));
    let (radix, digits) = match magnitude.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &magnitude[2..]),
        [b'0', b'b' | b'B', ..] => (2, &magnitude[2..]),
        [b'0', b'o', ..] => (8, &magnitude[2..]),
        [b'0', b'0'..=b'9', ..] => (8, &magnitude[1..]),
        _ => (10, magnitude),
    };
    let value = u64::from_str_radix(digits, radix).ok()?;
    if digits.starts_with('+') {
        return None;
    }
    Some(sign * i128::from(value))
}

/// One line break stands for a space, unless it is escaped, and each further one for itself.
fn fold(raw: &str, style: Style) -> String {
    let mut lines = raw.split('\n').peekable();
    let mut folded = lines.next().unwrap_or_default().to_owned();
    while lines.peek().is_some() {
        folded.truncate(folded.trim_end_matches([' ', '\t', '\r']).len());
        let blank_lines = std::iter::from_fn(|| lines.next_if(|line| line.trim().is_empty())).count();
        let breaks = if lines.peek().is_none() { blank_lines - 1 } else { blank_lines };
        let backslashes = folded.bytes().rev().take_while(|&byte| byte == b'\\').count();
        if style == Style::DoubleQuoted && backslashes % 2 == 1 {
            folded.pop();
        } else if breaks == 0 {
            folded.push(' ');
        }
        folded.extend(std::iter::repeat_n("\n", breaks).chain(lines.next().map(str::trim_start)));
    }
    folded
}

fn unescape(raw: &str) -> String {
    let mut decoded = String::new();
    let mut chars = raw.chars();
    while let Some(c) = chars.next() {
        if c != '\\' {
            decoded.push(c);
            continue;
        }
        let escape = chars.next();
        let mut code_point = |digits| {
            let hex: String = chars.by_ref().take(digits).collect();
            u32::from_str_radix(&hex, 16).ok().and_then(char::from_u32)
        };
        decoded.extend(match escape {
            Some('x') => code_point(2),
            Some('u') => code_point(4),
            Some('U') => code_point(8),
            Some('n') => Some('\n'),
            Some('t') => Some('\t'),
            Some('0') => Some('\0'),
            other => other,
        });
    }
    decoded
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The tree in flow style, followed by the number of errors.
    fn read(text: &str) -> (String, usize) {
        fn show(node: Node) -> String {
            let join = |parts: Vec<String>| parts.join(", ");
            match node.kind() {
                Kind::Scalar(_) => node.string().unwrap().trim().to_owned(),
                Kind::Sequence => format!("[{}]", join(node.items().map(show).collect())),
                Kind::Mapping => {
                    format!("{{{}}}", join(node.entries().map(|(k, v)| format!("{}: {}", show(k), show(v))).collect()))
                }
                Kind::Empty => "~".to_owned(),
                Kind::Broken | Kind::RoutineRegister => "?".to_owned(),
            }
        }
        let mut errors = Vec::new();
        let document = Document::parse(text, Span::new(0, text.len()), &mut errors);
        (show(document.root(text)), errors.len())
    }

    #[test]
    fn block_and_flow_collections_nest() {
        let text = "a:\n- x: 1 # note\n  y: [ 'it''s', \"\\x41\" ]\n- z\nb :\nc: |\n  code\n";
        assert_eq!(read(text), ("{a: [{x: 1, y: [it's, A]}, z], b: ~, c: code}".to_owned(), 0));
    }

    #[test]
    fn a_block_sequence_may_stand_in_a_flow_mapping() {
        let text = "calls:\n  - { bb: 0, args:\n      - { n: 1 }\n      - { n: 2 } }\n";
        assert_eq!(read(text), ("{calls: [{bb: 0, args: [{n: 1}, {n: 2}]}]}".to_owned(), 0));
    }

    #[test]
    fn reading_resumes_at_the_next_top_level_key() {
        assert_eq!(read("a:\n  - { x: 'open }\nb: 2\n"), ("{a: ?, b: 2}".to_owned(), 1));
    }

    #[test]
    fn a_collection_ends_after_the_brackets_of_its_last_item() {
        let text = "a:\n  - { b: [ 1 ] }\nc: 2\n";
        let document = Document::parse(text, Span::new(0, text.len()), &mut Vec::new());
        assert_eq!(&text[document.root(text).get("a").unwrap().span()], "- { b: [ 1 ] }");
    }

    #[test]
    fn nesting_is_limited() {
        assert_eq!(read(&format!("a: {}", "[".repeat(100_000))), ("{a: ?}".to_owned(), 1));
    }
}
