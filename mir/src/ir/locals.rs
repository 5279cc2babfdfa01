//! The values and blocks of one IR function.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};

use super::tokens::{Token, Tokens};
use super::{decode_name, is_number_type, is_unnamed};

#[derive(Debug, Default)]
pub struct Locals<'a> {
    named: FxHashMap<Cow<'a, str>, Local<'a>>,
    /// What each of `%0`, `%1`, ... is.
    slots: Vec<Local<'a>>,
    /// The text leaves some numbers implicit in a way that only the instructions' types would settle.
    has_unknown_slots: bool,
}

/// The blocks alone, which other functions can refer to. They are owned, because a cell of borrowed [`Locals`] would
/// make a module invariant in its lifetime.
#[derive(Debug)]
pub(super) struct Blocks {
    pub names: FxHashSet<String>,
    /// `None` if they are not known.
    pub slots: Option<FxHashSet<u32>>,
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
    /// The type is empty unless it is one word.
    Parameter { ty: &'a str },
    /// The rest of the line after `=`.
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
    /// Reads a function's text from its parameters on.
    pub(super) fn of(text: &'a str) -> Locals<'a> {
        let mut locals = Locals::default();
        let mut tokens = Tokens::new(text, 0);
        if tokens.eat(Token::Punct(b'(')) {
            locals.add_parameters(tokens.until_closed());
        }
        if tokens.any(|token| token == Token::Punct(b'{')) {
            locals.add_body(tokens);
        }
        locals
    }

    fn add_parameters(&mut self, parameters: &'a str) {
        let (mut depth, mut length, mut first, mut last) = (0, 0, None, None);
        for token in Tokens::new(parameters, 0).chain([Token::Punct(b',')]) {
            match token {
                Token::Punct(b',') if depth == 0 => {
                    let ty = if let (Some(Token::Word(ty)), 2) = (first.take(), length) { ty } else { "" };
                    let value = Local::Value(Value::Parameter { ty });
                    match last {
                        Some(Token::Local(name)) if length > 1 => self.add(name, value),
                        None | Some(Token::Word("...")) => {}
                        Some(_) => self.slots.push(value),
                    }
                    (length, last) = (0, None);
                    continue;
                }
                Token::Punct(b'(' | b'[' | b'{' | b'<') => depth += 1,
                Token::Punct(b')' | b']' | b'}' | b'>') => depth -= 1,
                _ => {}
            }
            (length, first, last) = (length + 1, first.or(Some(token)), Some(token));
        }
    }

    fn add_body(&mut self, mut tokens: Tokens<'a>) {
        // Blocks that have begun and not yet ended; it goes negative if one has no label.
        let mut open_blocks = 0;
        if !matches!(tokens.clone().next(), Some(Token::Label(_))) {
            self.slots.push(Local::Block);
            open_blocks = 1;
        }
        let mut parentheses = 0;
        let mut previous = None;
        while let Some(token) = tokens.next() {
            match (previous, token) {
                (_, Token::Punct(b'(')) => parentheses += 1,
                (_, Token::Punct(b')')) => parentheses -= 1,
                (Some(Token::Local(name)), Token::Punct(b'=')) => {
                    let rest = tokens.rest_of_line();
                    self.add(name, Local::Value(Value::Instruction { line: rest }));
                    // Most lines are one instruction, whose operands are of no interest.
                    if memchr::memchr3(b'=', b':', b'}', rest.as_bytes()).is_none()
                        && !rest.ends_with([',', '('])
                        && !rest.split_ascii_whitespace().next().is_some_and(is_terminator)
                    {
                        tokens.skip_bytes(rest.len());
                    }
                }
                (_, Token::Label(name)) if parentheses == 0 => {
                    self.add(name, Local::Block);
                    open_blocks += 1;
                }
                (_, Token::Word(word)) if parentheses == 0 && is_terminator(word) => open_blocks -= 1,
                _ => {}
            }
            previous = Some(token);
        }
        self.has_unknown_slots |= open_blocks != 0;
    }

    fn add(&mut self, name: &'a str, local: Local<'a>) {
        if is_unnamed(name) {
            self.has_unknown_slots |= name.parse() != Ok(self.slots.len());
            self.slots.push(local);
        } else {
            self.named.insert(decode_name(name), local);
        }
    }

    pub fn value(&self, name: &str) -> Option<Value<'a>> {
        self.named.get(name)?.value()
    }

    pub fn has_block(&self, name: &str) -> bool {
        self.named.get(name) == Some(&Local::Block)
    }

    pub fn value_in_slot(&self, slot: u32) -> Option<Value<'a>> {
        if self.has_unknown_slots { Some(Value::Unknown) } else { self.slots.get(slot as usize)?.value() }
    }

    pub fn may_have_block_slot(&self, slot: u32) -> bool {
        self.has_unknown_slots || self.slots.get(slot as usize) == Some(&Local::Block)
    }

    pub(super) fn blocks(&self) -> Blocks {
        let slots = (0..).zip(&self.slots).filter(|(_, local)| **local == Local::Block).map(|(slot, _)| slot);
        Blocks {
            names: self.block_names().map(str::to_owned).collect(),
            slots: (!self.has_unknown_slots).then(|| slots.collect()),
        }
    }

    pub fn value_names(&self) -> impl Iterator<Item = &str> {
        self.named.iter().filter(|(_, local)| local.value().is_some()).map(|(name, _)| &**name)
    }

    pub fn block_names(&self) -> impl Iterator<Item = &str> {
        self.named.iter().filter(|(_, local)| local.value().is_none()).map(|(name, _)| &**name)
    }
}

fn is_terminator(word: &str) -> bool {
    matches!(word, "br" | "ret" | "switch" | "indirectbr" | "invoke" | "callbr" | "resume" | "unreachable")
        || matches!(word, "catchswitch" | "catchret" | "cleanupret")
}
