//! Every mention of a register, block or numbered object: the basis of definition, references, highlight and rename.
//!
//! Mentions are found by token, so that those on broken lines count too.

use isa::Reg;
use mir::Span;
use mir::body::{Token, TokenKind, tokens};
use mir::yaml::Node;
use model::Function;
use rustc_hash::FxHashSet;

use crate::places::{code, header_entries};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Entity<'a> {
    Physical(Reg),
    /// A virtual register such as `%sum`, without its `%`.
    Named(&'a str),
    Numbered(Family, u32),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Family {
    Register,
    Block,
    Stack,
    FixedStack,
    Constant,
    JumpTable,
}

impl Family {
    pub fn prefix(self) -> &'static str {
        ["%", "%bb.", "%stack.", "%fixed-stack.", "%const.", "%jump-table."][self as usize]
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// A label, or an `id` in the header.
    Declaration,
    Write,
    Read,
}

#[derive(Debug, Clone, Copy)]
pub struct Mention<'a> {
    pub entity: Entity<'a>,
    pub role: Role,
    pub span: Span,
    /// The number or name alone: the `3` of `%bb.3.loop`.
    pub name: Span,
}

pub fn at<'a>(mentions: &[Mention<'a>], offset: u32) -> Option<Mention<'a>> {
    mentions.iter().copied().rfind(|mention| mention.span.touches(offset))
}

/// Every mention of anything, in text order.
pub fn all<'a>(function: &Function<'a>) -> Vec<Mention<'a>> {
    let operands = function.instructions().flat_map(|instr| instr.operands());
    let writes: FxHashSet<u32> = operands.filter(|operand| operand.is_def()).map(|def| def.span().start).collect();
    let texts = references_in_header(function).chain(code(function));
    let mut mentions: Vec<Mention> =
        texts.flat_map(|span| tokens(function.text, span)).filter_map(|token| mention(function, token)).collect();
    for mention in mentions.iter_mut().filter(|mention| writes.contains(&mention.span.start)) {
        mention.role = Role::Write;
    }
    mentions.extend(declarations(function).map(|(_, mention)| mention));
    mentions.sort_by_key(|mention| mention.span.start);
    mentions
}

fn mention<'a>(function: &Function<'a>, token @ Token { kind, span }: Token) -> Option<Mention<'a>> {
    if kind != TokenKind::PhysicalRegister {
        return in_token(function.text, token);
    }
    let entity = Entity::Physical(function.isa.reg_named(&function.text[span.skip(1)])?);
    Some(Mention { entity, role: Role::Read, span, name: span.skip(1) })
}

/// What a token mentions, unless that is a physical register.
pub(crate) fn in_token(text: &str, Token { kind, span }: Token) -> Option<Mention<'_>> {
    let role = if kind == TokenKind::BlockLabel { Role::Declaration } else { Role::Read };
    let family = match kind {
        TokenKind::VirtualRegister if !text[span.skip(1)].starts_with(|c: char| c.is_ascii_digit()) => {
            return Some(Mention { entity: Entity::Named(&text[span.skip(1)]), role, span, name: span.skip(1) });
        }
        TokenKind::VirtualRegister => Family::Register,
        TokenKind::Block | TokenKind::BlockLabel => Family::Block,
        TokenKind::Stack => Family::Stack,
        TokenKind::FixedStack => Family::FixedStack,
        TokenKind::Constant => Family::Constant,
        TokenKind::JumpTable => Family::JumpTable,
        _ => return None,
    };
    let digits = text[span].trim_start_matches('%').strip_prefix(&family.prefix()[1..])?.split('.').next()?;
    Some(Mention { entity: Entity::Numbered(family, digits.parse().ok()?), role, span, name: Span::of(digits, text) })
}

/// The header's values that may name something.
fn references_in_header(function: &Function) -> impl Iterator<Item = Span> {
    // `scavengeFI` looks like a reference, but counts positions in the list.
    const OTHER_TEXT: [&str; 5] = ["body", "name", "value", "callee", "scavengeFI"];
    let entries = header_entries(function.header).into_iter();
    let values = entries.filter(|(key, _)| key.raw().is_some_and(|key| !OTHER_TEXT.contains(&key)));
    values.flat_map(|(_, value)| value.items().chain([value])).filter_map(Node::content)
}

/// The header's items that have an `id`.
pub fn declarations<'a>(function: &Function<'a>) -> impl Iterator<Item = (Node<'a>, Mention<'a>)> {
    let header = Some(function.header);
    let lists = [
        (header, "registers", Family::Register),
        (header, "stack", Family::Stack),
        (header, "fixedStack", Family::FixedStack),
        (header, "constants", Family::Constant),
        (function.header.get("jumpTable"), "entries", Family::JumpTable),
    ];
    lists.into_iter().flat_map(|(parent, key, family)| {
        parent.into_iter().flat_map(move |parent| parent.list(key)).filter_map(move |item| {
            let id = item.get("id")?;
            let (entity, span) = (Entity::Numbered(family, id.integer()?.try_into().ok()?), id.content()?);
            Some((item, Mention { entity, role: Role::Declaration, span, name: span }))
        })
    })
}
