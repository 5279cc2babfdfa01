//! The values and blocks of one IR function.

use std::borrow::Cow;
use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::statements::Statements;
use super::tokens::{Token, Tokens};
use super::{decode_name, is_number_type, is_unnamed};
use crate::lines::line_end;

#[derive(Debug, Default)]
pub struct Locals<'a> {
    named: FxHashMap<Cow<'a, str>, Local<'a>>,
    /// What each of `%0`, `%1`, ... is, if the text leaves none of them implicit.
    slots: Vec<Local<'a>>,
    /// A number in the text is not the one that was due.
    skips_numbers: bool,
    body: &'a str,
    /// Every token must be read to know this, so it is asked only before a number is called wrong.
    has_implicit_slots: OnceLock<bool>,
}

/// The blocks alone, which other functions can refer to. They are owned, because a cell of borrowed [`Locals`] would
/// make a module invariant in its lifetime.
#[derive(Debug)]
pub(super) struct Blocks {
    pub names: FxHashSet<String>,
    /// `None` if they are not known.
    pub slots: Option<FxHashSet<u32>>,
    /// The labels of those that end in a `switch`. A block with no name has the empty one.
    pub switches: FxHashSet<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Local<'a> {
    Value(Value<'a>),
    Block,
}

impl<'a> Local<'a> {
    fn value(&self) -> Option<Value<'a>> {
        if let Local::Value(value) = *self { Some(value) } else { None }
    }
}

/// As much of a value's definition as was kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Value<'a> {
    /// The type is empty unless it starts with a word and has no `*`.
    Parameter { ty: &'a str },
    /// From the first token after `=` to the end of its line.
    Instruction { line: &'a str },
    /// It may not even exist.
    Unknown,
}

impl Value<'_> {
    /// Whether the value is certainly no pointer.
    pub fn is_number(self) -> bool {
        const ARITHMETIC: [&str; 16] = [
            "add", "sub", "mul", "shl", "lshr", "ashr", "and", "or", "xor", "icmp", "zext", "sext", "trunc",
            "ptrtoint", "fadd", "fmul",
        ];
        match self {
            Value::Parameter { ty } => is_number_type(ty),
            Value::Instruction { line } => {
                let mut words = line.split_ascii_whitespace();
                match words.next() {
                    Some("load") => words.next().and_then(|ty| ty.strip_suffix(',')).is_some_and(is_number_type),
                    opcode => opcode.is_some_and(|opcode| ARITHMETIC.contains(&opcode)),
                }
            }
            Value::Unknown => false,
        }
    }

    pub fn may_be_alloca(self) -> bool {
        match self {
            Value::Instruction { line } => line
                .split([' ', '\t', '\r', ';'])
                .find(|word| !word.is_empty())
                .is_none_or(|opcode| opcode.starts_with("alloca")),
            other => other == Value::Unknown,
        }
    }
}

impl<'a> Locals<'a> {
    pub(super) fn of(parameters: &'a str, body: &'a str) -> Locals<'a> {
        let mut locals = Locals { body, ..Locals::default() };
        locals.add_parameters(parameters);
        locals.add_body();
        locals
    }

    fn add_parameters(&mut self, parameters: &'a str) {
        let mut tokens = Tokens::new(parameters, 0);
        while let Some(first) = tokens.peek().filter(|&first| first != Token::Word("...")) {
            let mut ty = if let Token::Word(ty) = first { ty } else { "" };
            let (mut length, mut last) = (0, first);
            while let Some(token) = tokens.next().filter(|&token| token != Token::Punct(b',')) {
                match token {
                    Token::Punct(opener @ (b'(' | b'[' | b'{' | b'<')) => _ = tokens.until_closed(opener),
                    Token::Punct(b'*') => ty = "",
                    _ => {}
                }
                (length, last) = (length + 1, token);
            }
            let value = Local::Value(Value::Parameter { ty });
            match last {
                Token::Local(name) if length > 1 => self.add(name, value),
                _ => self.slots.push(value),
            }
        }
    }

    fn add_body(&mut self) {
        let (body, mut tokens) = (self.body, Tokens::new(self.body, 0));
        if !matches!(tokens.peek(), Some(Token::Label(_)) | None) {
            self.slots.push(Local::Block);
        }
        let (mut previous, mut end_of_line) = (None, 0);
        while let Some(token) = tokens.next() {
            let defined = match (previous.replace(token), token) {
                (Some(Token::Local(name)), Token::Punct(b'=')) => Some(name),
                // These are the fields of inline metadata.
                (Some(Token::Punct(b'(' | b',')), Token::Label(_)) => continue,
                (_, Token::Label(name)) => {
                    self.add(name, Local::Block);
                    continue;
                }
                (_, Token::Word(_)) => None,
                _ => continue,
            };
            if defined.is_some() {
                tokens.skip_space();
            }
            let is_new_line = tokens.offset() > end_of_line;
            if is_new_line {
                end_of_line = line_end(body.as_bytes(), tokens.offset());
            }
            let line = &body[tokens.offset()..end_of_line];
            if let Some(name) = defined {
                self.add(name, Local::Value(Value::Instruction { line }));
            }
            if is_new_line && defines_nothing(line, Tokens::new(body, end_of_line)) {
                tokens.jump_to(end_of_line);
                previous = None;
            }
        }
    }

    fn add(&mut self, name: &'a str, local: Local<'a>) {
        if is_unnamed(name) {
            self.skips_numbers |= name.parse() != Ok(self.slots.len());
            self.slots.push(local);
        } else {
            self.named.insert(decode_name(name), local);
        }
    }

    fn has_unknown_slots(&self) -> bool {
        self.skips_numbers || *self.has_implicit_slots.get_or_init(|| Statements::of(self.body).has_implicit_slots)
    }

    pub fn value(&self, name: &str) -> Option<Value<'a>> {
        self.named.get(name)?.value()
    }

    /// Whether some value or block may have this name, which is as written after its `%`.
    pub(super) fn may_define(&self, name: &str) -> bool {
        match name.parse::<usize>() {
            Ok(slot) => slot < self.slots.len() || self.has_unknown_slots(),
            Err(_) => self.named.contains_key(&decode_name(name)),
        }
    }

    pub fn has_block(&self, name: &str) -> bool {
        self.named.get(name) == Some(&Local::Block)
    }

    pub fn value_in_slot(&self, slot: u32) -> Option<Value<'a>> {
        let value = self.slots.get(slot as usize).and_then(Local::value);
        let is_unknown = self.skips_numbers || (value.is_none_or(Value::is_number) && self.has_unknown_slots());
        if is_unknown { Some(Value::Unknown) } else { value }
    }

    pub fn may_have_block_slot(&self, slot: u32) -> bool {
        self.slots.get(slot as usize) == Some(&Local::Block) || self.has_unknown_slots()
    }

    pub(super) fn blocks(&self) -> Blocks {
        let Statements { has_implicit_slots, switches } = Statements::of(self.body);
        let slots = (0..).zip(&self.slots).filter(|(_, local)| **local == Local::Block).map(|(slot, _)| slot);
        Blocks {
            names: self.block_names().map(str::to_owned).collect(),
            slots: (!self.skips_numbers && !has_implicit_slots).then(|| slots.collect()),
            switches,
        }
    }

    pub fn value_names(&self) -> impl Iterator<Item = &str> {
        self.named.iter().filter(|(_, local)| local.value().is_some()).map(|(name, _)| &**name)
    }

    pub fn block_names(&self) -> impl Iterator<Item = &str> {
        self.named.iter().filter(|(_, local)| local.value().is_none()).map(|(name, _)| &**name)
    }
}

/// Whether the rest of a line can be skipped unread, as most can. `after` stands at its end.
fn defines_nothing(line: &str, mut after: Tokens) -> bool {
    let is_of_interest = |found, byte| found | matches!(byte, b'=' | b':' | b'"' | b'/');
    !line.bytes().fold(false, is_of_interest)
        && !line.trim_ascii_end().ends_with([',', '('])
        && after.skip_space() != Some(b'=')
}
