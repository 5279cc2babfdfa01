//! Just enough of a lexer for LLVM IR to skim it.

use memchr::memchr;

use crate::Span;
use crate::body::is_name_byte;
use crate::lines::line_end;

/// Names keep their quotes; strings lose them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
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

    pub fn rest_of_line(&self) -> &'a str {
        &self.source[self.at..line_end(self.source.as_bytes(), self.at)]
    }

    pub fn skip_bytes(&mut self, count: usize) {
        self.at += count;
    }

    fn skip_line(&mut self) {
        self.at = line_end(self.source.as_bytes(), self.at);
    }

    pub fn at_end_of_line(&self) -> bool {
        let next = self.source.as_bytes()[self.at..].iter().find(|byte| !matches!(byte, b' ' | b'\t' | b'\r'));
        matches!(next, None | Some(b'\n' | b';'))
    }

    /// Moves past the bracket that closes the one just read, and returns what is between them.
    pub fn until_closed(&mut self) -> &'a str {
        let start = self.at;
        let mut depth = 1;
        while let Some(token) = self.next() {
            match token {
                Token::Punct(b'(' | b'{') => depth += 1,
                Token::Punct(b')' | b'}') if depth == 1 => return &self.source[start..self.at - 1],
                Token::Punct(b')' | b'}') => depth -= 1,
                _ => {}
            }
        }
        &self.source[start..]
    }

    /// Like [`Self::until_closed`] after a `{`, but many times faster, as it only stops at braces, strings and
    /// comments.
    pub fn skip_body(&mut self) {
        let bytes = self.source.as_bytes();
        let mut depth = 1;
        while depth > 0 {
            let rest = &bytes[self.at..];
            let Some(next) = memchr::memchr3(b'{', b'}', b';', rest) else {
                self.at = bytes.len();
                return;
            };
            if let Some(quote) = memchr(b'"', &rest[..next]) {
                self.at += quote;
                self.name();
                continue;
            }
            self.at += next + 1;
            match rest[next] {
                b'{' => depth += 1,
                b'}' => depth -= 1,
                _ => self.skip_line(),
            }
        }
    }

    /// Moves to the next token, and returns its first byte.
    #[inline]
    fn skip_space(&mut self) -> Option<u8> {
        loop {
            match *self.source.as_bytes().get(self.at)? {
                b';' => self.skip_line(),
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
