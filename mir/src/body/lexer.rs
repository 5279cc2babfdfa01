//! The tokens of a function body. Keywords are plain words, which the parser tells apart.

use memchr::{memchr_iter, memchr2};

use crate::Span;
use crate::lines::line_end;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Word,
    Integer,
    Hex,
    Float,
    String,
    /// An IR constant between backquotes.
    QuotedIr,
    PhysicalRegister,
    VirtualRegister,
    BlockLabel,
    Block,
    Stack,
    FixedStack,
    Constant,
    JumpTable,
    SubRegIndex,
    IrValue,
    IrBlock,
    Global,
    ExternalSymbol,
    McSymbol,
    /// `!tbaa`, `!DILocation` and the like.
    MetadataWord,
    Exclaim,
    Comma,
    Dot,
    Equal,
    Colon,
    ColonColon,
    OpenParen,
    CloseParen,
    OpenBrace,
    CloseBrace,
    Plus,
    Minus,
    Less,
    Greater,
    Newline,
    End,
    UnclosedQuote,
    Stray,
}

#[derive(Debug, Clone, Copy)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
}

/// The tokens of some machine code, which leave out its spaces and comments. The code need not parse.
pub fn tokens(text: &str, span: Span) -> impl Iterator<Item = Token> {
    let mut lexer = Lexer::new(text, span);
    std::iter::from_fn(move || Some(lexer.next_token()).filter(|token| token.kind != Kind::End))
}

/// The prefixes that may follow `%`, before a number and before a name.
const NUMBERED: [(&str, Kind); 4] = [
    ("stack.", Kind::Stack),
    ("fixed-stack.", Kind::FixedStack),
    ("const.", Kind::Constant),
    ("jump-table.", Kind::JumpTable),
];
const NAMED: [(&str, Kind); 3] = [("subreg.", Kind::SubRegIndex), ("ir.", Kind::IrValue), ("ir-block.", Kind::IrBlock)];

const NAME_BYTES: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 128 {
        table[byte as usize] = u8::is_ascii_alphanumeric(&byte) || matches!(byte, b'_' | b'-' | b'.' | b'$');
        byte += 1;
    }
    table
};

#[inline]
pub(crate) fn is_name_byte(byte: u8) -> bool {
    NAME_BYTES[usize::from(byte)]
}

#[derive(Clone)]
pub(super) struct Lexer<'a> {
    /// The file up to the end of what is being read.
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str, span: Span) -> Self {
        Lexer { bytes: &text.as_bytes()[..span.end as usize], at: span.start as usize }
    }

    /// At the start of a line, passes the lines that hold only a comment. Most of a test's lines are its checks.
    #[inline]
    pub fn skip_comment_lines(&mut self) {
        while let [b' ', b' ', b' ', b' ', b';', ..] | [b' ', b' ', b';', ..] = self.bytes[self.at..] {
            self.at = self.bytes.len().min(line_end(self.bytes, self.at) + 1);
        }
    }

    /// What is rare is kept out of line, so that this needs few registers.
    pub fn next_token(&mut self) -> Token {
        let first = loop {
            self.skip_while(|byte| byte == b' ');
            match self.bytes.get(self.at) {
                Some(b'\t' | b'\r') => self.at += 1,
                Some(b';') => self.skip_comment(),
                Some(b'/') if self.skip_operand_comment() => {}
                Some(b'/') => break self.peek(),
                Some(&byte) => break byte,
                None => return Token { kind: Kind::End, span: Span::new(self.at, self.at) },
            }
        };
        let start = self.at;
        self.at += 1;
        let kind = self.token_after(first);
        Token { kind, span: Span::new(start, self.at) }
    }

    #[inline]
    fn token_after(&mut self, first: u8) -> Kind {
        match first {
            b',' => Kind::Comma,
            b'\n' => Kind::Newline,
            b'(' => Kind::OpenParen,
            b')' => Kind::CloseParen,
            b'=' => Kind::Equal,
            b'.' => Kind::Dot,
            b'{' => Kind::OpenBrace,
            b'}' => Kind::CloseBrace,
            b'+' => Kind::Plus,
            b'>' => Kind::Greater,
            b':' if self.eat(":") => Kind::ColonColon,
            b':' => Kind::Colon,
            b'%' if self.peek().is_ascii_digit() => self.slot_or_name(Kind::VirtualRegister),
            b'%' => self.after_percent(),
            b'$' => self.register_name(Kind::PhysicalRegister),
            b'b' if self.eat("b.") => self.block(Kind::BlockLabel),
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => self.rest_of_name(Kind::Word),
            b'0' if self.hex_digits_follow() => self.hex(),
            b'0'..=b'9' => self.number(),
            b'-' if self.peek().is_ascii_digit() => self.number(),
            b'-' => Kind::Minus,
            b'@' => self.slot_or_name(Kind::Global),
            b'&' => self.name(Kind::ExternalSymbol),
            b'!' if is_name_byte(self.peek()) && !self.peek().is_ascii_digit() => self.rest_of_name(Kind::MetadataWord),
            b'!' => Kind::Exclaim,
            b'<' if self.eat("mcsymbol ") => match self.name(Kind::McSymbol) {
                Kind::McSymbol if self.eat(">") => Kind::McSymbol,
                _ => Kind::UnclosedQuote,
            },
            b'<' => Kind::Less,
            b'"' => self.until(b'"', Kind::String),
            b'`' => self.until(b'`', Kind::QuotedIr),
            _ => {
                self.skip_while(|byte| byte & 0xc0 == 0x80);
                Kind::Stray
            }
        }
    }

    #[inline(never)]
    fn after_percent(&mut self) -> Kind {
        if self.eat("bb.") {
            return self.block(Kind::Block);
        }
        for (prefix, kind) in NAMED {
            if self.eat(prefix) {
                return if kind == Kind::SubRegIndex { self.name(kind) } else { self.slot_or_name(kind) };
            }
        }
        for (prefix, kind) in NUMBERED {
            if self.bytes.get(self.at + prefix.len()).is_some_and(u8::is_ascii_digit) && self.eat(prefix) {
                self.skip_digits();
                return if kind == Kind::Stack && self.eat(".") { self.rest_of_name(kind) } else { kind };
            }
        }
        if is_name_byte(self.peek()) && self.peek() != b'.' {
            self.register_name(Kind::VirtualRegister)
        } else {
            Kind::Stray
        }
    }

    #[inline(never)]
    fn block(&mut self, kind: Kind) -> Kind {
        if !self.peek().is_ascii_digit() {
            return self.rest_of_name(kind);
        }
        self.skip_digits();
        if self.eat(".") { self.name(kind) } else { kind }
    }

    fn number(&mut self) -> Kind {
        self.skip_digits();
        if !self.eat(".") {
            return Kind::Integer;
        }
        self.skip_digits();
        if let [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] = self.bytes[self.at..] {
            self.at += 2;
            self.skip_digits();
        }
        Kind::Float
    }

    fn hex_digits_follow(&self) -> bool {
        match self.bytes[self.at..] {
            [b'x' | b'X', b'H' | b'K' | b'L' | b'M' | b'R', digit, ..] | [b'x' | b'X', digit, ..] => {
                digit.is_ascii_hexdigit()
            }
            _ => false,
        }
    }

    #[inline(never)]
    fn hex(&mut self) -> Kind {
        let kind = if self.bytes[self.at + 1].is_ascii_hexdigit() { Kind::Hex } else { Kind::Float };
        self.at += 2;
        self.skip_while(|byte| byte.is_ascii_hexdigit());
        kind
    }

    #[inline]
    fn slot_or_name(&mut self, kind: Kind) -> Kind {
        if !self.peek().is_ascii_digit() {
            return self.name(kind);
        }
        self.skip_digits();
        kind
    }

    #[inline(never)]
    fn name(&mut self, kind: Kind) -> Kind {
        if self.eat("\"") { self.until(b'"', kind) } else { self.rest_of_name(kind) }
    }

    #[inline]
    fn rest_of_name(&mut self, kind: Kind) -> Kind {
        self.skip_while(is_name_byte);
        kind
    }

    #[inline]
    fn register_name(&mut self, kind: Kind) -> Kind {
        self.skip_while(|byte| is_name_byte(byte) && byte != b'.');
        kind
    }

    #[inline(never)]
    fn until(&mut self, quote: u8, kind: Kind) -> Kind {
        self.at = memchr2(quote, b'\n', &self.bytes[self.at..]).map_or(self.bytes.len(), |length| self.at + length);
        if self.peek() != quote {
            return Kind::UnclosedQuote;
        }
        self.at += 1;
        kind
    }

    #[inline(never)]
    fn skip_comment(&mut self) {
        self.at = line_end(self.bytes, self.at);
    }

    /// Skips `/* ... */`. llc takes only one comment before a token, so a second one is left as a stray character.
    #[inline(never)]
    fn skip_operand_comment(&mut self) -> bool {
        /// A comment with another `/*` in it is followed this far, which keeps text full of unclosed ones linear.
        const LONGEST_NESTED: usize = 4096;
        let Some(rest) = self.bytes[self.at..].strip_prefix(b"/").filter(|rest| rest.starts_with(b"*")) else {
            return false;
        };
        let is_end = |at: usize| rest[..at].ends_with(b"*");
        let stop =
            memchr_iter(b'/', rest).find(|&at| is_end(at) || (at > LONGEST_NESTED && rest[at..].starts_with(b"/*")));
        let Some(end) = stop.filter(|&at| is_end(at)) else { return false };
        self.at += end + "//".len();
        self.skip_while(|byte| matches!(byte, b' ' | b'\t' | b'\r'));
        !matches!(self.peek(), b';' | b'/')
    }

    #[inline]
    fn skip_digits(&mut self) {
        self.skip_while(|byte| byte.is_ascii_digit());
    }

    #[inline]
    fn skip_while(&mut self, accept: impl Fn(u8) -> bool) {
        let mut at = self.at;
        while at < self.bytes.len() && accept(self.bytes[at]) {
            at += 1;
        }
        self.at = at;
    }

    #[inline]
    fn eat(&mut self, prefix: &str) -> bool {
        let found = self.bytes.get(self.at..self.at + prefix.len()) == Some(prefix.as_bytes());
        if found {
            self.at += prefix.len();
        }
        found
    }

    #[inline]
    fn peek(&self) -> u8 {
        self.bytes.get(self.at).copied().unwrap_or(0)
    }
}
