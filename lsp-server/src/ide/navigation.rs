//! Go to definition, references and highlights.

use edit::mentions::{Entity, Mention, Role, all, at};
use isa::Reg;
use mir::Span;
use model::{Function, Instr, Operand};

use super::instruction_at;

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
