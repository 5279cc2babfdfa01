//! Where the cursor is in a line of machine code. This goes by tokens, as the line seldom parses while it is typed.

use isa::Opcode;
use mir::Span;
use mir::body::{InstructionFlags, RegisterFlags, Token, TokenKind, tokens};
use model::Function;

use super::line_at;

#[derive(Clone, Copy)]
pub enum Place {
    Successors,
    LiveIns,
    /// Before the opcode, or on it. `slot` is the result that is being written, and `None` after `=`.
    Start {
        opcode: Option<Opcode>,
        slot: Option<usize>,
    },
    /// `slot` is `None` for an implicit register.
    Operand {
        opcode: Option<Opcode>,
        slot: Option<usize>,
    },
}

/// `None` in a comment, a string, a block's heading or a memory operand.
pub fn place(function: &Function, offset: u32) -> Option<Place> {
    let text = function.text;
    let line = line_at(text, offset);
    let all: Vec<Token> = tokens(text, line).collect();
    let before = &all[..all.partition_point(|token| token.span.start < offset)];
    let gap = Span { start: before.last().map_or(line.start, |last| last.span.end.min(offset)), end: offset };
    let is_in_string = before.last().is_some_and(|last| last.span.end > offset && text[last.span].ends_with('"'));
    let has = |kind| before.iter().any(|token| token.kind == kind);
    if text[gap].contains(';') || is_in_string || has(TokenKind::UnclosedQuote) || has(TokenKind::ColonColon) {
        return None;
    }
    match before {
        [first, ..] if first.kind == TokenKind::BlockLabel => return None,
        [first, _, ..] if &text[first.span] == "successors" => return Some(Place::Successors),
        [first, _, ..] if &text[first.span] == "liveins" => return Some(Place::LiveIns),
        _ => {}
    }

    let position = opcode_position(text, &all);
    let opcode = position.and_then(|position| function.isa.opcode_named(&text[all[position].span]));
    let Some(position) = position.filter(|&position| all[position].span.end < offset) else {
        let slot = (!has(TokenKind::Equal)).then(|| operands(before).count() - 1);
        return Some(Place::Start { opcode, slot });
    };
    let (slot, _) = slots(text, before, position).last()?;
    Some(Place::Operand { opcode, slot })
}

/// The operands after the opcode at `position`, each with the slot that it fills unless it is implicit.
pub fn slots<'t>(
    text: &'t str,
    line: &'t [Token],
    position: usize,
) -> impl Iterator<Item = (Option<usize>, &'t [Token])> {
    let equal = line[..position].iter().position(|token| token.kind == TokenKind::Equal);
    let mut numbers = equal.map_or(0, |equal| operands(&line[..equal]).count())..;
    operands(&line[position + 1..]).map(move |operand| {
        let is_implicit = operand.iter().any(|token| is_implicit_flag(&text[token.span]));
        (if is_implicit { None } else { numbers.next() }, operand)
    })
}

/// The first word that is neither a flag nor a part of a result.
pub fn opcode_position(text: &str, line: &[Token]) -> Option<usize> {
    let mut depth = 0;
    (0..line.len()).find(|&index| {
        depth += nesting(line[index]);
        let is_suffix = index > 0 && matches!(line[index - 1].kind, TokenKind::Colon | TokenKind::Dot);
        let word = &text[line[index].span];
        line[index].kind == TokenKind::Word && depth == 0 && !is_suffix && word != "_" && !is_flag(word)
    })
}

pub fn is_flag(word: &str) -> bool {
    RegisterFlags::from_keyword(word).is_some() || InstructionFlags::KEYWORDS.iter().any(|(flag, _)| *flag == word)
}

fn is_implicit_flag(word: &str) -> bool {
    RegisterFlags::from_keyword(word).is_some_and(|flag| flag.contains(RegisterFlags::IMPLICIT))
}

/// Splits at the commas outside parentheses. There is always a last part, which may be empty.
fn operands(tokens: &[Token]) -> impl Iterator<Item = &[Token]> {
    let mut depth = 0;
    tokens.split(move |&token| {
        depth += nesting(token);
        depth <= 0 && token.kind == TokenKind::Comma
    })
}

fn nesting(token: Token) -> i32 {
    match token.kind {
        TokenKind::OpenParen => 1,
        TokenKind::CloseParen => -1,
        _ => 0,
    }
}
