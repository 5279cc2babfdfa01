//! Where things are in a file's text.

use memchr::{memchr, memrchr};
use mir::Span;
use mir::yaml::Node;
use model::Function;

/// The line that holds `offset`, without its `\n`.
pub fn line_at(text: &str, offset: u32) -> Span {
    let (before, after) = text.as_bytes().split_at(offset as usize);
    let start = memrchr(b'\n', before).map_or(0, |newline| newline + 1);
    Span::new(start, before.len() + memchr(b'\n', after).unwrap_or(after.len()))
}

/// The machine code of a function.
pub fn code(function: &Function) -> Option<Span> {
    function.header.get("body")?.content()
}

/// Every key of the header with its value, however deep, in text order.
pub fn header_entries<'a>(node: Node<'a>) -> Vec<(Node<'a>, Node<'a>)> {
    let own = node.entries().flat_map(|(key, value)| [(key, value)].into_iter().chain(header_entries(value)));
    own.chain(node.items().flat_map(header_entries)).collect()
}
