//! The values and blocks of one IR function.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::tokens::{Token, Tokens};
use super::{decode_name, is_unnamed};

#[derive(Debug, Default)]
pub struct Locals<'a> {
    named: FxHashMap<Cow<'a, str>, Local>,
    /// What each of `%0`, `%1`, ... is.
    slots: Vec<Local>,
    /// The text leaves some numbers implicit in a way that only the instructions' types would settle.
    has_unknown_slots: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Local {
    Value,
    Block,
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
        let (mut depth, mut length, mut last) = (0, 0, None);
        for token in Tokens::new(parameters, 0).chain([Token::Punct(b',')]) {
            match token {
                Token::Punct(b',') if depth == 0 => {
                    match last {
                        Some(Token::Local(name)) if length > 1 => self.add(name, Local::Value),
                        None | Some(Token::Word("...")) => {}
                        Some(_) => self.slots.push(Local::Value),
                    }
                    (length, last) = (0, None);
                    continue;
                }
                Token::Punct(b'(' | b'[' | b'{' | b'<') => depth += 1,
                Token::Punct(b')' | b']' | b'}' | b'>') => depth -= 1,
                _ => {}
            }
            (length, last) = (length + 1, Some(token));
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
                    self.add(name, Local::Value);
                    // Most lines are one instruction, whose operands are of no interest.
                    let rest = tokens.rest_of_line();
                    if memchr::memchr3(b'=', b':', b'}', rest.as_bytes()).is_none()
                        && !rest.ends_with([',', '('])
                        && !rest.split(' ').nth(1).is_some_and(is_terminator)
                    {
                        tokens.skip_line();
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

    fn add(&mut self, name: &'a str, local: Local) {
        if is_unnamed(name) {
            self.has_unknown_slots |= name.parse() != Ok(self.slots.len());
            self.slots.push(local);
        } else {
            self.named.insert(decode_name(name), local);
        }
    }

    pub fn has_value(&self, name: &str) -> bool {
        self.named.get(name) == Some(&Local::Value)
    }

    pub fn has_block(&self, name: &str) -> bool {
        self.named.get(name) == Some(&Local::Block)
    }

    pub fn may_have_value_slot(&self, slot: u32) -> bool {
        self.has_unknown_slots || self.slots.get(slot as usize) == Some(&Local::Value)
    }

    pub fn may_have_block_slot(&self, slot: u32) -> bool {
        self.has_unknown_slots || self.slots.get(slot as usize) == Some(&Local::Block)
    }

    pub fn value_names(&self) -> impl Iterator<Item = &str> {
        self.names_of(Local::Value)
    }

    pub fn block_names(&self) -> impl Iterator<Item = &str> {
        self.names_of(Local::Block)
    }

    fn names_of(&self, kind: Local) -> impl Iterator<Item = &str> {
        self.named.iter().filter(move |&(_, &local)| local == kind).map(|(name, _)| &**name)
    }
}

fn is_terminator(word: &str) -> bool {
    matches!(word, "br" | "ret" | "switch" | "indirectbr" | "invoke" | "callbr" | "resume" | "unreachable")
        || matches!(word, "catchswitch" | "catchret" | "cleanupret")
}
