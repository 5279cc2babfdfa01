//! Semantic tokens. Comments and the IR module are left to the editor's grammar.

use mir::Span;
use mir::body::{self, TokenKind};
use mir::yaml::Node;
use verifier::File;

use super::{functions_in, line, line_at, meet};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Opcode,
    PhysicalRegister,
    VirtualRegister,
    Block,
    /// A stack object, a constant, a jump table or an IR value.
    Object,
    /// A class, a bank or a type.
    Class,
    Subregister,
    Global,
    Flag,
    Keyword,
    Key,
    Number,
    String,
}

pub struct Token {
    pub span: Span,
    pub kind: Kind,
}

/// The tokens of the lines that meet `range`, in text order. None overlap, or span lines.
pub fn tokens(file: &File, range: Span) -> Vec<Token> {
    let text = file.text;
    let range = line_at(text, range.start).to(line_at(text, range.end));
    let mut found = Vec::new();
    for span in functions_in(file, range) {
        let function = mir::Function::parse(text, span);
        let root = function.header.root(text);
        let keys =
            edit::places::header_entries(root).into_iter().map(|(key, _)| key.span()).filter(|&key| range.covers(key));
        found.extend(keys.map(|span| Token { span, kind: Kind::Key }));
        if let Some(code) = root.get("body").and_then(Node::content).filter(|&code| meet(code, range)) {
            let shown = Span { start: code.start.max(range.start), end: code.end.min(range.end) };
            let all: Vec<body::Token> = body::tokens(text, shown).collect();
            for line in all.split(|token| token.kind == TokenKind::Newline) {
                classify(text, line, &mut found);
            }
        }
    }
    found.retain(|token| !token.span.is_empty() && !text[token.span].contains(['\n', '\r']));
    found.sort_by_key(|token| token.span);
    found
}

fn classify(text: &str, line: &[body::Token], found: &mut Vec<Token>) {
    let is_instruction = line.first().is_some_and(|first| {
        first.kind != TokenKind::BlockLabel && !matches!(&text[first.span], "successors" | "liveins")
    });
    let opcode = if is_instruction { line::opcode_position(text, line) } else { None };
    for (index, token) in line.iter().enumerate() {
        let word = &text[token.span];
        let kind = match token.kind {
            TokenKind::Word if Some(index) == opcode => Kind::Opcode,
            TokenKind::Word if line::is_flag(word) => Kind::Flag,
            TokenKind::Word => match line[..index].last().map(|previous| previous.kind) {
                Some(TokenKind::Colon) => Kind::Class,
                Some(TokenKind::Dot) => Kind::Subregister,
                _ if is_type(word) => Kind::Class,
                _ => Kind::Keyword,
            },
            TokenKind::PhysicalRegister => Kind::PhysicalRegister,
            TokenKind::VirtualRegister => Kind::VirtualRegister,
            TokenKind::Block | TokenKind::BlockLabel => Kind::Block,
            TokenKind::Stack | TokenKind::FixedStack | TokenKind::Constant | TokenKind::JumpTable => Kind::Object,
            TokenKind::IrValue | TokenKind::IrBlock => Kind::Object,
            TokenKind::SubRegIndex => Kind::Subregister,
            TokenKind::Global | TokenKind::McSymbol => Kind::Global,
            TokenKind::Integer | TokenKind::Hex | TokenKind::Float => Kind::Number,
            TokenKind::String | TokenKind::QuotedIr | TokenKind::ExternalSymbol => Kind::String,
            _ => continue,
        };
        found.push(Token { span: token.span, kind });
    }
}

/// Such as `s32`, `p1` or `bf16`.
fn is_type(word: &str) -> bool {
    let number = word.strip_prefix("bf").or(word.strip_prefix(['s', 'p', 'i', 'f']));
    number.is_some_and(|number| number.parse::<u32>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ide::fixture::Fixture;

    #[test]
    fn words_are_told_apart_by_their_place() {
        let fixture = Fixture::new("undef %0.sub0:vreg_64 = COPY $m0, 1 ; no");
        fixture.assert_marks(
            tokens(&fixture.file(), fixture.whole()).iter().map(|token| (token.span, format!("{:?}", token.kind))),
            "
            name: example
            ^^^^ Key
            body: |
            ^^^^ Key
            bb.0:
            ^^^^ Block
            undef %0.sub0:vreg_64 = COPY $m0, 1 ; no
            ^^^^^ Flag
                  ^^ VirtualRegister
                     ^^^^ Subregister
                          ^^^^^^^ Class
                                    ^^^^ Opcode
                                         ^^^ PhysicalRegister
                                              ^ Number",
        );
        assert_eq!(tokens(&fixture.file(), Span::at(2)).len(), 1);
    }
}
