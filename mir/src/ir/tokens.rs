//! Just enough of a lexer for LLVM IR to skim it.

use memchr::{memchr, memchr2, memchr3, memmem};

use crate::Span;
use crate::body::is_name_byte;
use crate::lines::line_end;

/// Names keep their quotes; strings lose them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Token<'a> {
    Word(&'a str),
    String(&'a str),
    Global(&'a str),
    Local(&'a str),
    Label(&'a str),
    Metadata(&'a str),
    Group(&'a str),
    Punct(u8),
}

/// The tokens of some IR, each with where it is. Spaces and comments are left out.
pub fn tokens(text: &str, span: Span) -> impl Iterator<Item = (Token<'_>, Span)> {
    let mut tokens = Tokens::new(&text[..span.end as usize], span.start as usize);
    std::iter::from_fn(move || {
        tokens.skip_space()?;
        let start = tokens.at;
        Some((tokens.next()?, Span::new(start, tokens.at)))
    })
}

#[derive(Clone)]
pub(super) struct Tokens<'a> {
    source: &'a str,
    at: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(source: &'a str, at: usize) -> Self {
        Tokens { source, at }
    }

    pub fn offset(&self) -> usize {
        self.at
    }

    pub fn eat(&mut self, expected: Token) -> bool {
        let mut ahead = self.clone();
        let found = ahead.next() == Some(expected);
        if found {
            *self = ahead;
        }
        found
    }

    pub fn peek(&self) -> Option<Token<'a>> {
        self.clone().next()
    }

    /// The text from `start` to here.
    pub fn since(&self, start: usize) -> &'a str {
        &self.source[start..self.at]
    }

    pub fn jump_to(&mut self, offset: usize) {
        self.at = offset;
    }

    /// Moves past a group in brackets, if one is next, and returns what is between them.
    pub fn group(&mut self, opener: u8) -> Option<&'a str> {
        (self.skip_space()? == opener).then(|| {
            self.at += 1;
            self.until_closed(opener)
        })
    }

    /// Moves past the bracket that closes the `opener` just read, and returns what is between them. It is many times
    /// faster than reading the tokens, as it only stops at such brackets, strings and comments.
    pub fn until_closed(&mut self, opener: u8) -> &'a str {
        let closer = match opener {
            b'(' => b')',
            b'[' => b']',
            b'<' => b'>',
            _ => b'}',
        };
        let (bytes, start) = (self.source.as_bytes(), self.at);
        let mut depth = 1_usize;
        while let Some(length) = memchr3(opener, closer, b';', &bytes[self.at..]) {
            let stop = self.at + length;
            self.advance_to(stop);
            if self.at > stop {
                continue;
            }
            self.at += 1;
            match bytes[stop] {
                b';' => self.at = line_end(bytes, stop),
                byte if byte == opener => depth += 1,
                _ if depth == 1 => return &self.source[start..stop],
                _ => depth -= 1,
            }
        }
        self.at = bytes.len();
        &self.source[start..]
    }

    /// Moves to `stop`, or past the string or the `/* */` comment that it is in.
    fn advance_to(&mut self, stop: usize) {
        let bytes = self.source.as_bytes();
        while let Some(length) = bytes.get(self.at..stop).and_then(|before| memchr2(b'"', b'/', before)) {
            self.at += length;
            match bytes[self.at..] {
                [b'"', ..] => _ = self.name(),
                [b'/', b'*', ..] => self.skip_block_comment(),
                _ => self.at += 1,
            }
        }
        self.at = self.at.max(stop);
    }

    #[cold]
    fn skip_block_comment(&mut self) {
        let inside = &self.source.as_bytes()[self.at + "/*".len()..];
        self.at += "/*".len() + memmem::find(inside, b"*/").map_or(inside.len(), |length| length + "*/".len());
    }

    /// Moves to the next token, and returns its first byte.
    #[inline]
    pub fn skip_space(&mut self) -> Option<u8> {
        let bytes = self.source.as_bytes();
        loop {
            match *bytes.get(self.at)? {
                b';' => self.at = line_end(bytes, self.at),
                b'/' if bytes.get(self.at + 1) == Some(&b'*') => self.skip_block_comment(),
                byte if byte.is_ascii_whitespace() || !byte.is_ascii() => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    fn name(&mut self) -> &'a str {
        let start = self.at;
        let rest = &self.source.as_bytes()[start..];
        self.at += match rest {
            [b'"', string @ ..] => memchr(b'"', string).map_or(rest.len(), |length| length + 2),
            _ => rest.iter().take_while(|&&byte| is_name_byte(byte)).count(),
        };
        &self.source[start..self.at]
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let bytes = self.source.as_bytes();
        let first = self.skip_space()?;
        if first == b'"' || is_name_byte(first) {
            let name = self.name();
            if bytes.get(self.at) == Some(&b':') {
                self.at += 1;
                return Some(Token::Label(name));
            }
            return Some(if first == b'"' { Token::String(name.trim_matches('"')) } else { Token::Word(name) });
        }
        self.at += 1;
        Some(match first {
            b'@' => Token::Global(self.name()),
            b'%' => Token::Local(self.name()),
            b'!' => Token::Metadata(self.name()),
            b'#' => Token::Group(self.name()),
            _ => Token::Punct(first),
        })
    }
}
