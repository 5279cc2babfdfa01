//! The `blockaddress` constants of a file.

use std::borrow::Cow;

use memchr::memmem;

use super::decode_name;
use super::tokens::{Token, Tokens};

const KEYWORD: &str = "blockaddress";

/// A function, and one of its blocks.
pub(super) type Address<'a> = (Cow<'a, str>, Cow<'a, str>);

pub(super) fn in_module(source: &str) -> impl Iterator<Item = Address<'_>> {
    let has_any = memmem::find(source.as_bytes(), KEYWORD.as_bytes()).is_some();
    let mut tokens = Tokens::new(if has_any { source } else { "" }, 0);
    let operands = move || tokens.find(|&token| token == Token::Word(KEYWORD)).map(|_| tokens.clone());
    std::iter::from_fn(operands).filter_map(address)
}

/// Those in machine code, and in the IR that headers and memory operands quote.
pub(super) fn in_functions(text: &str) -> impl Iterator<Item = Address<'_>> {
    let lines = text.lines().filter(|line| line.contains(KEYWORD) && !line.trim_start().starts_with(['#', ';']));
    lines.flat_map(|line| line.split(KEYWORD).skip(1)).filter_map(|rest| address(Tokens::new(rest, 0)))
}

fn address(mut operands: Tokens<'_>) -> Option<Address<'_>> {
    let (Token::Global(function), Token::Local(block)) = (operands.nth(1)?, operands.nth(1)?) else { return None };
    let block = match block.strip_prefix("ir-block.") {
        Some("") => {
            let start = operands.offset();
            operands.next().map(|_| operands.since(start))?
        }
        name => name.unwrap_or(block),
    };
    Some((decode_name(function), decode_name(block)))
}
