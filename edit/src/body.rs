//! Removes parts of the machine code: instructions and their operands, and what a block says of itself.

use mir::Span;
use mir::body::{List, ListKind, TokenKind, tokens};
use model::diagnostic::Edit;
use model::{Block, Instr};

use crate::text::{CODE, between, items, remove, remove_items, remove_lines};

/// Removes an instruction, with any bundle that it opens.
pub fn remove_instruction(instr: Instr) -> Edit {
    let (text, mut span) = (instr.function.text, instr.syntax().span);
    if instr.syntax().opens_bundle {
        let end = instr.bundle().next_back().map_or(span.end, |last| last.syntax().span.end);
        let after = tokens(text, Span { start: end, end: instr.function.syntax.span.end });
        let mut braces = after.filter(|token| !matches!(token.kind, TokenKind::Newline | TokenKind::OpenBrace));
        span.end = braces.next().filter(|token| token.kind == TokenKind::CloseBrace).map_or(end, |it| it.span.end);
    }
    remove_lines(text, span, CODE)
}

/// Removes some of the operands and annotations that follow an opcode.
pub fn remove_after_opcode(instr: Instr, mut is_doomed: impl FnMut(Span) -> bool, edits: &mut Vec<Edit>) {
    let (syntax, body) = (instr.syntax(), &instr.function.syntax.body);
    let operands = syntax.operands.of(&body.operands).iter().skip(syntax.result_count as usize).map(|it| it.span);
    let annotations = syntax.annotations.of(&body.annotations).iter().map(|annotation| annotation.span);
    let items: Vec<_> = operands.chain(annotations).map(|span| (span, is_doomed(span))).collect();
    if let Some(&(last, _)) = items.last() {
        remove_items(&items, Span { start: syntax.opcode.end, ..last }, edits);
    }
}

/// Removes some of what stands in parentheses after a block's label.
pub fn remove_block_attributes(block: Block, mut is_doomed: impl FnMut(Span) -> bool, edits: &mut Vec<Edit>) {
    let (text, syntax) = (block.function.text, block.syntax());
    let rest = Span { start: syntax.label.end, ..syntax.heading };
    if let [open, .., close, _colon] = Vec::from_iter(tokens(text, rest))[..] {
        let attributes = items(text, between(open.span, close.span)).into_iter().map(|span| (span, is_doomed(span)));
        remove_items(&Vec::from_iter(attributes), Span { end: close.span.end, ..rest }, edits);
    }
}

pub fn remove_successors(block: Block, edits: &mut Vec<Edit>) {
    let successors = lists(block).filter(|list| list.kind == ListKind::Successors);
    edits.extend(successors.map(|list| remove_lines(block.function.text, list.span, CODE)));
}

pub fn remove_probabilities(block: Block, edits: &mut Vec<Edit>) {
    let successors = block.written_successors().iter();
    edits.extend(successors.map(|successor| remove(Span { start: successor.block.span.end, ..successor.span })));
}

pub fn remove_live_ins(block: Block, mut is_doomed: impl FnMut(Span) -> bool, edits: &mut Vec<Edit>) {
    let text = block.function.text;
    for list in lists(block).filter(|list| list.kind == ListKind::LiveIns) {
        let after_colon = list.span.skip(text[list.span].find(':').map_or(0, |colon| colon + 1));
        let live_ins: Vec<_> = items(text, after_colon).into_iter().map(|item| (item, is_doomed(item))).collect();
        if !live_ins.is_empty() && live_ins.iter().all(|&(_, is_doomed)| is_doomed) {
            edits.push(remove_lines(text, list.span, CODE));
        } else {
            remove_items(&live_ins, list.span, edits);
        }
    }
}

/// A block's `successors` and `liveins` lines. It may have several of each.
pub fn lists<'f>(block: Block<'f>) -> impl Iterator<Item = &'f List> {
    block.syntax().lists.of(&block.function.syntax.body.lists).iter()
}
