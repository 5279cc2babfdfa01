//! Every mention of a register, block or numbered object: the ground of definition, references, highlight and rename.
//!
//! Mentions are found by token, so that those on broken lines count too.

use isa::Reg;
use mir::Span;
use mir::body::{Token, TokenKind, tokens};
use mir::yaml::Node;
use rustc_hash::FxHashSet;
use verifier::model::{Function, Instr, Operand};

use super::{code, header, instruction_at};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Entity<'a> {
    Physical(Reg),
    /// A virtual register such as `%sum`, without its `%`.
    Named(&'a str),
    Numbered(Family, u32),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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

/// The mentions of what is at `offset`, in text order. For a physical register they include all that overlap it.
pub fn mentions<'a>(function: &Function<'a>, offset: u32) -> Vec<Mention<'a>> {
    let mut all = all(function);
    let Some(wanted) = at(&all, offset) else { return Vec::new() };
    all.retain(|mention| match (mention.entity, wanted.entity) {
        (Entity::Physical(one), Entity::Physical(other)) => function.isa.overlap(one, other),
        (one, other) => one == other,
    });
    all
}

pub fn at<'a>(mentions: &[Mention<'a>], offset: u32) -> Option<Mention<'a>> {
    mentions.iter().copied().rfind(|mention| mention.span.touches(offset))
}

/// Where what is at `offset` gets its value, or else where it is declared.
pub fn definitions(function: &Function, offset: u32) -> Vec<Span> {
    let mentions = mentions(function, offset);
    if let Some(Mention { entity: Entity::Physical(reg), role, span, .. }) = at(&mentions, offset) {
        let source = || Some(source_of(instruction_at(function, offset)?, reg)?.span());
        return Vec::from_iter(if role == Role::Write { Some(span) } else { source() });
    }
    let with_role = |role| mentions.iter().filter(move |mention| mention.role == role).map(|mention| mention.span);
    let role = if with_role(Role::Write).next().is_some() { Role::Write } else { Role::Declaration };
    with_role(role).collect()
}

pub enum Source {
    Operand(Span),
    LiveIn(Span),
}

impl Source {
    fn span(self) -> Span {
        let (Source::Operand(span) | Source::LiveIn(span)) = self;
        span
    }
}

/// What last gave a value to any part of `reg` before `reader`, within its block.
pub fn source_of(reader: Instr, reg: Reg) -> Option<Source> {
    let (block, function) = (reader.block(), reader.function);
    let overlaps = |other| function.isa.overlap(reg, other);
    let writes = |operand: &&Operand| {
        (operand.is_def() && operand.reg().is_some_and(overlaps))
            || operand
                .preserved(function)
                .is_some_and(|preserves| !preserves(reg) && !function.reserved().contains(reg))
    };
    let earlier = block.instructions().rev().skip_while(|instr| instr.id() >= reader.id());
    let written = earlier.flat_map(|instr| instr.operands().iter().rev()).find(writes);
    let live_in = || block.live_ins().iter().find(|live_in| overlaps(live_in.reg));
    written.map(|operand| Source::Operand(operand.span())).or_else(|| Some(Source::LiveIn(live_in()?.span)))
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

fn mention<'a>(function: &Function<'a>, Token { kind, span }: Token) -> Option<Mention<'a>> {
    let text = function.text;
    let role = if kind == TokenKind::BlockLabel { Role::Declaration } else { Role::Read };
    let unnumbered = |entity| Some(Mention { entity, role, span, name: span.skip(1) });
    let family = match kind {
        TokenKind::PhysicalRegister => {
            return unnumbered(Entity::Physical(function.isa.reg_named(&text[span.skip(1)])?));
        }
        TokenKind::VirtualRegister if !text[span.skip(1)].starts_with(|c: char| c.is_ascii_digit()) => {
            return unnumbered(Entity::Named(&text[span.skip(1)]));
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
    let entries = header::entries(function.header).into_iter();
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ide::fixture::Fixture;

    #[track_caller]
    fn check_mentions(short: &str, expected: &str) {
        let fixture = Fixture::new(short);
        let marks = |function: &Function, offset| -> Vec<_> {
            mentions(function, offset).iter().map(|mention| (mention.span, format!("{:?}", mention.role))).collect()
        };
        fixture.assert_marks(fixture.ask(marks), expected);
    }

    #[track_caller]
    fn check_definitions(short: &str, expected: &str) {
        let fixture = Fixture::new(short);
        fixture.assert_marks(fixture.ask(definitions).into_iter().map(|span| (span, "")), expected);
    }

    #[test]
    fn a_virtual_register_is_found_in_the_header_and_on_broken_lines() {
        check_mentions(
            "registers:\n  - { id: 1, class: vreg_64 }\nliveins:\n  - { reg: '$vgpr0', virtual-reg: '%1' }\n\n\
             %1 = COPY %10 ; %1\nS_NOP ?? %01.sub0, %stack.1, %¦1",
            "
            - { id: 1, class: vreg_64 }
                    ^ Declaration
            - { reg: '$vgpr0', virtual-reg: '%1' }
                                             ^^ Read
            %1 = COPY %10 ; %1
            ^^ Write
            S_NOP ?? %01.sub0, %stack.1, %1
                     ^^^ Read
                                         ^^ Read",
        );
    }

    #[test]
    fn a_block_is_found_in_jump_tables() {
        check_mentions(
            "jumpTable:\n  entries:\n    - id: 0\n      blocks: [ '%bb.1' ]\n\nbb.0:\n  successors: %bb.1\nbb¦.1.exit:",
            "
            blocks: [ '%bb.1' ]
                       ^^^^^ Read
            successors: %bb.1
                        ^^^^^ Read
            bb.1.exit:
            ^^^^^^^^^ Declaration",
        );
    }

    #[test]
    fn a_physical_register_is_found_in_tuples() {
        check_mentions(
            "$vgpr0_vgpr1 = IMPLICIT_DEF\n$vgpr2 = COPY $vg¦pr1",
            "
            $vgpr0_vgpr1 = IMPLICIT_DEF
            ^^^^^^^^^^^^ Write
            $vgpr2 = COPY $vgpr1
                          ^^^^^^ Read",
        );
    }

    #[test]
    fn definitions_are_writes_or_else_declarations() {
        let header = "registers:\n  - { id: 0, class: sreg_32 }\nstack:\n  - { id: 0, size: 4 }\n\n";
        check_definitions(&format!("{header}%0 = IMPLICIT_DEF\nKILL %¦0"), "%0 = IMPLICIT_DEF\n^^");
        check_definitions(&format!("{header}KILL %sta¦ck.0"), "- { id: 0, size: 4 }\n        ^");
        check_definitions("$m0 = COPY $sgpr0\n$m0 = COPY $sgpr1\n$m0 = COPY $m¦0", "$m0 = COPY $sgpr1\n^^^");
        check_definitions("liveins: $vcc\nKILL $vcc_l¦o", "liveins: $vcc\n         ^^^^");
    }
}
