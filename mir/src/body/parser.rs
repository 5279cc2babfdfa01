//! The parser's state and its primitives. The grammar is in the sibling modules.

use super::lexer::{Kind, Lexer, Token};
use super::{Body, IrName, Reference, Referent};
use crate::{Releases, Span, SyntaxError, release};

pub(super) type Result<T = ()> = std::result::Result<T, SyntaxError>;

pub(super) struct Parser<'a> {
    /// The file up to the end of what is being read.
    pub text: &'a str,
    lexer: Lexer<'a>,
    pub token: Token,
    /// Where the token before `token` ends.
    previous_end: u32,
    pub body: Body,
    pub errors: Vec<SyntaxError>,
}

/// A position that the parser can go back to.
pub(super) struct Checkpoint<'a>(Lexer<'a>, Token);

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, span: Span) -> Self {
        let text = &text[..span.end as usize];
        let mut lexer = Lexer::new(text, span);
        let token = lexer.next_token();
        Parser { text, lexer, token, previous_end: span.start, body: Body::default(), errors: Vec::new() }
    }

    pub fn checkpoint(&self) -> Checkpoint<'a> {
        Checkpoint(self.lexer.clone(), self.token)
    }

    pub fn rewind(&mut self, Checkpoint(lexer, token): Checkpoint<'a>) {
        (self.lexer, self.token) = (lexer, token);
    }

    /// The first token of the next line that has any, without moving on.
    pub fn token_after_blank_lines(&self) -> Token {
        let mut lexer = self.lexer.clone();
        loop {
            match lexer.next_token() {
                Token { kind: Kind::Newline, .. } => {}
                token => return token,
            }
        }
    }

    /// Moves on, and returns the span of the token that was current.
    #[inline]
    pub fn bump(&mut self) -> Span {
        let span = self.token.span;
        self.previous_end = span.end;
        self.token = self.lexer.next_token();
        span
    }

    /// Moves on from a newline.
    #[inline]
    pub fn next_line(&mut self) {
        self.lexer.skip_comment_lines();
        self.bump();
    }

    /// Goes on after text up to `end`, which was read without tokens.
    #[inline]
    pub fn resume_after(&mut self, end: usize) {
        self.previous_end = end as u32;
        self.lexer = Lexer::new(self.text, Span::new(end, self.text.len()));
        self.token = self.lexer.next_token();
    }

    #[inline]
    pub fn at(&self, kind: Kind) -> bool {
        self.token.kind == kind
    }

    #[inline]
    pub fn at_line_end(&self) -> bool {
        matches!(self.token.kind, Kind::Newline | Kind::End)
    }

    #[inline]
    pub fn eat(&mut self, kind: Kind) -> bool {
        let found = self.at(kind);
        if found {
            self.bump();
        }
        found
    }

    /// `what` completes "expected ...".
    #[inline]
    pub fn expect(&mut self, kind: Kind, what: &str) -> Result<Span> {
        if self.at(kind) { Ok(self.bump()) } else { Err(self.expected(what)) }
    }

    pub fn expect_end(&mut self) -> Result {
        self.expect(Kind::End, "nothing more").map(drop)
    }

    #[inline]
    pub fn token_text(&self) -> &'a str {
        &self.text[self.token.span]
    }

    /// The current token if it is a word, else the empty string.
    #[inline]
    pub fn word(&self) -> &'a str {
        if self.at(Kind::Word) { self.token_text() } else { "" }
    }

    #[inline]
    pub fn eat_word(&mut self, word: &str) -> bool {
        self.word() == word && self.eat(Kind::Word)
    }

    /// What `table` has for the current word.
    #[inline]
    pub fn keyword<T: Copy>(&self, table: &[(&str, T)]) -> Option<T> {
        let word = self.word();
        table.iter().find(|(keyword, _)| *keyword == word).map(|&(_, value)| value)
    }

    /// From `start` to the end of the last token read.
    #[inline]
    pub fn since(&self, start: Span) -> Span {
        Span { start: start.start, end: self.previous_end.max(start.start) }
    }

    /// Reads `(`, then `contents`, then `)`.
    pub fn parenthesised<T>(&mut self, contents: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(Kind::OpenParen, "`(`")?;
        let value = contents(self)?;
        self.expect(Kind::CloseParen, "`)`")?;
        Ok(value)
    }

    /// Reads one or more of `item`, with commas between them.
    pub fn separated(&mut self, mut item: impl FnMut(&mut Self) -> Result) -> Result {
        item(self)?;
        while self.eat(Kind::Comma) {
            item(self)?;
        }
        Ok(())
    }

    /// A decimal integer that fits `T`.
    pub fn integer<T: TryFrom<i128>>(&mut self, what: &str) -> Result<T> {
        let span = self.expect(Kind::Integer, what)?;
        self.fit(span, self.text[span].parse().ok())
    }

    /// Checks a number of 32 bits whose value is not needed. Early releases overlook its sign.
    pub fn unsigned(&mut self, what: &str) -> Result {
        if self.at(Kind::Integer) && self.token_text().starts_with('-') {
            self.note_releases(release::SIGNS_ARE_OVERLOOKED);
            return self.integer::<i32>(what).map(drop);
        }
        self.integer::<u32>(what).map(drop)
    }

    /// A decimal or hexadecimal integer that fits `T`.
    pub fn any_integer<T: TryFrom<i128>>(&mut self, what: &str) -> Result<T> {
        if !self.at(Kind::Hex) {
            return self.integer(what);
        }
        let span = self.bump();
        self.fit(span, i128::from_str_radix(&self.text[span.skip(2)], 16).ok())
    }

    fn fit<T: TryFrom<i128>>(&self, span: Span, value: Option<i128>) -> Result<T> {
        value.and_then(|value| T::try_from(value).ok()).ok_or_else(|| {
            let sign = if T::try_from(-1).is_ok() { "a signed" } else { "an unsigned" };
            error(span, format!("this does not fit {sign} {}-bit integer", size_of::<T>() * 8))
        })
    }

    pub fn alignment(&mut self) -> Result<u64> {
        let span = self.token.span;
        let alignment: u64 = self.integer("an alignment")?;
        if !alignment.is_power_of_two() {
            return Err(error(span, format!("an alignment must be a power of two, but this is {alignment}")));
        }
        Ok(alignment)
    }

    /// An optional `+ 8` or `- 8`.
    pub fn offset(&mut self) -> Result<i64> {
        let sign = match self.token.kind {
            Kind::Plus => 1,
            Kind::Minus => -1,
            _ => return Ok(0),
        };
        self.bump();
        let offset: i64 = if self.token_text().starts_with('-') {
            self.integer("an offset")?
        } else {
            self.integer::<u64>("an offset")?.cast_signed()
        };
        Ok(offset.wrapping_mul(sign))
    }

    /// Reads a token such as `%stack.2.buffer`, and returns its number and its name.
    pub fn numbered(&mut self) -> Result<(u32, Span)> {
        let span = self.bump();
        let (prefix, rest) = self.text[span].split_once('.').unwrap_or_default();
        let (digits, name) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        if digits.is_empty() {
            return Err(error(span, format!("expected a number after `{prefix}.`")));
        }
        if name.starts_with(".\"") {
            self.note_releases_of(Span::of(name, self.text).skip(1), release::BLOCK_NAMES_MAY_BE_QUOTED);
        }
        Ok((self.fit(span, digits.parse().ok())?, Span::of(name, self.text).skip(1)))
    }

    /// Reads a token such as `@main` or `%ir.3`, which starts with `sigil`.
    pub fn ir_name(&mut self, sigil: &str) -> Result<IrName> {
        let span = self.bump();
        let name = span.skip(sigil.len());
        if !self.text[name].starts_with(|c: char| c.is_ascii_digit()) {
            return Ok(IrName::Named(name));
        }
        self.fit(span, self.text[name].parse().ok()).map(IrName::Slot)
    }

    /// Records that the text since `start` refers to something.
    #[inline]
    pub fn refer(&mut self, start: Span, to: Referent) {
        self.body.references.push(Reference { span: self.since(start), to });
    }

    /// Reads a token of `kind` as a reference.
    pub fn refer_with(&mut self, kind: Kind, what: &str, to: Referent) -> Result {
        let span = self.expect(kind, what)?;
        self.refer(span, to);
        Ok(())
    }

    /// Records that only these releases read the current token.
    pub fn note_releases(&mut self, releases: Releases) {
        self.note_releases_of(self.token.span, releases);
    }

    pub fn note_releases_of(&mut self, span: Span, releases: Releases) {
        if releases != Releases::ALL {
            self.body.references.push(Reference { span, to: Referent::Spelling(releases) });
        }
    }

    /// Moves past a keyword, and records which releases read it.
    pub fn bump_keyword(&mut self) -> Span {
        self.note_releases(Releases::of_keyword(self.token_text()));
        self.bump()
    }

    fn at_possible_keyword(&self) -> bool {
        self.at(Kind::MetadataWord) || (self.word().starts_with(char::is_lowercase) && !self.at_register())
    }

    #[cold]
    pub fn expected(&self, what: &str) -> SyntaxError {
        let (span, found) = (self.token.span, self.token_text());
        match self.token.kind {
            Kind::Newline | Kind::End => {
                error(Span::at(self.previous_end), format!("expected {what}, but the line ends"))
            }
            Kind::UnclosedQuote => error(Span::of(found.trim_end(), self.text), "this is not closed on its line"),
            Kind::Stray if self.text[..span.start as usize].trim_end().ends_with("*/") => {
                error(span, "llc cannot read a comment straight after a `/* */` comment")
            }
            Kind::Stray => error(span, format!("unexpected character `{}`", found.escape_default())),
            _ if found.len() > 40 => error(span, format!("expected {what}")),
            _ if self.at_possible_keyword() => unknown_spelling(span, format!("expected {what}, but found `{found}`")),
            _ => error(span, format!("expected {what}, but found `{found}`")),
        }
    }
}

#[cold]
pub(super) fn error(span: Span, message: impl Into<String>) -> SyntaxError {
    SyntaxError::new(span, message)
}

/// An error about a spelling that a later release may accept.
#[cold]
pub(super) fn unknown_spelling(span: Span, message: impl Into<String>) -> SyntaxError {
    SyntaxError { may_be_newer: true, ..error(span, message) }
}
