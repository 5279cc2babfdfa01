//! Inlay hints that name immediates.

use mir::Span;
use mir::body::{Token, TokenKind, tokens};
use model::Instr;
use verifier::File;

use super::{functions_in, line, meet};

pub struct Hint {
    /// The hint goes before it.
    pub operand: Span,
    pub name: &'static str,
}

pub fn hints(file: &File, range: Span) -> Vec<Hint> {
    let mut hints = Vec::new();
    for span in functions_in(file, range) {
        file.with_function(span, |function| {
            let shown = function.instructions().filter(|instr| meet(instr.syntax().span, range));
            hints.extend(shown.filter_map(of_instruction).flatten());
        });
    }
    hints
}

/// This goes by tokens, so that the hints after a half-typed operand stay and the line does not jump.
fn of_instruction(instr: Instr) -> Option<Vec<Hint>> {
    let text = instr.function.text;
    let all = tokens(text, instr.syntax().span);
    let line: Vec<Token> = all.take_while(|token| token.kind != TokenKind::ColonColon).collect();
    let position = line::opcode_position(text, &line)?;
    let opcode = instr.function.isa.opcode_named(&text[line[position].span])?;
    let hints = line::slots(text, &line, position).filter_map(|(slot, operand)| match operand {
        [Token { kind: TokenKind::Integer, span }] => Some(Hint { operand: *span, name: opcode.slot(slot?)?.name()? }),
        _ => None,
    });
    // The only operand needs no name.
    (opcode.slot_count() > opcode.def_count() + 1).then(|| hints.collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ide::fixture::Fixture;

    #[test]
    fn immediates_are_named_even_on_unfinished_lines() {
        let fixture = Fixture::new(
            "$vgpr0 = GLOBAL_LOAD_DWORD $vgpr2_vgpr3, 16, 1, implicit $exec\n\
             $vgpr0 = GLOBAL_LOAD_DWORD implicit $exec, %, 32 :: (load\n\
             NONESUCH 1, 2\n\
             S_ENDPGM 0",
        );
        fixture.assert_marks(
            hints(&fixture.file(), fixture.whole()).iter().map(|hint| (hint.operand, hint.name)),
            "
            $vgpr0 = GLOBAL_LOAD_DWORD $vgpr2_vgpr3, 16, 1, implicit $exec
                                                     ^^ offset
                                                         ^ cpol
            $vgpr0 = GLOBAL_LOAD_DWORD implicit $exec, %, 32 :: (load
                                                          ^^ offset",
        );
        assert!(hints(&fixture.file(), Span::new(0, 10)).is_empty());
    }
}
