//! Inlay hints that name immediates.

use mir::Span;
use mir::body::OperandKind;
use verifier::File;

use super::{explicit_operands, functions_in, meet, with_model};

pub struct Hint {
    /// The hint goes before it.
    pub operand: Span,
    pub name: &'static str,
}

pub fn hints(file: &File, range: Span) -> Vec<Hint> {
    let mut hints = Vec::new();
    for span in functions_in(file, range) {
        with_model(file, span, |function| {
            for instr in function.instructions().filter(|instr| meet(instr.syntax().span, range)) {
                // The only operand needs no name.
                let opcode = instr.written_opcode().filter(|opcode| opcode.slot_count() > opcode.def_count() + 1);
                let Some(opcode) = opcode else { continue };
                for (slot, (_, operand)) in opcode.slots().zip(explicit_operands(instr)) {
                    if let (Some(name), OperandKind::Immediate(_)) = (slot.name(), operand.kind()) {
                        hints.push(Hint { operand: operand.syntax.span, name });
                    }
                }
            }
        });
    }
    hints
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ide::fixture::Fixture;

    #[test]
    fn immediates_are_named_even_on_unfinished_lines() {
        let fixture = Fixture::new(
            "$vgpr0 = GLOBAL_LOAD_DWORD $vgpr2_vgpr3, 16, 1, implicit $exec\n\
             $vgpr0 = GLOBAL_LOAD_DWORD implicit $exec, $nonesuch, 32, %\n\
             NONESUCH 1, 2\n\
             S_ENDPGM 0",
        );
        fixture.assert_marks(
            hints(&fixture.file(), fixture.whole()).iter().map(|hint| (hint.operand, hint.name)),
            "
            $vgpr0 = GLOBAL_LOAD_DWORD $vgpr2_vgpr3, 16, 1, implicit $exec
                                                     ^^ offset
                                                         ^ cpol
            $vgpr0 = GLOBAL_LOAD_DWORD implicit $exec, $nonesuch, 32, %
                                                                  ^^ offset",
        );
        assert!(hints(&fixture.file(), Span::new(0, 10)).is_empty());
    }
}
