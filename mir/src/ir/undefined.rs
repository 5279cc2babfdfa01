//! Finds the names that an IR function uses and nothing defines.

use memchr::memchr2_iter;

use super::tokens::{Token, Tokens};
use super::{Function, Locals, Module, decode_name};

impl<'a> Module<'a> {
    /// The first value, label, type or global in the body of `function` that is not defined, with its sigil.
    pub fn undefined_name(&self, function: &Function<'a>) -> Option<&'a str> {
        let (body, locals) = (function.body, function.locals());
        // Strings and comments have these sigils too, but seldom. Only then must every token be read.
        let mut names = memchr2_iter(b'%', b'@', body.as_bytes()).filter_map(|at| Tokens::new(body, at).next());
        if names.all(|token| self.defines(token, &locals)) {
            return None;
        }
        let mut tokens = Tokens::new(body, 0);
        loop {
            tokens.skip_space()?;
            let start = tokens.offset();
            match tokens.next()? {
                // Its block is another function's.
                Token::Word("blockaddress") => _ = tokens.group(b'('),
                token if !self.defines(token, &locals) => return Some(tokens.since(start)),
                _ => {}
            }
        }
    }

    /// True of any token that is no name.
    fn defines(&self, token: Token, locals: &Locals) -> bool {
        match token {
            Token::Local(name) => locals.may_define(name) || self.types.contains(&decode_name(name)),
            Token::Global(name) => match name.parse() {
                Ok(slot) => self.has_unnamed_global(slot),
                Err(_) => self.has_global(&decode_name(name)),
            },
            _ => true,
        }
    }
}
