//! The opcodes that every target has, other than the generic ones.

use super::{Row, nothing, row};
use crate::lift::Lifter;

pub(super) const ROWS: &[Row] = &[
    row("COPY", |l, _| l.copy(0, 1)),
    row("{IMPLICIT_DEF,INIT_UNDEF,G_IMPLICIT_DEF}", |l, _| l.define_undefined(0)),
    row("KILL", kill),
    row("REG_SEQUENCE", |l, _| {
        l.define_undefined(0)?;
        let explicit = l.instr.operands().iter().filter(|operand| !operand.is_implicit()).count();
        for source in (1..explicit).step_by(2) {
            l.copy_into_part(source, source + 1, true)?;
        }
        Some(())
    }),
    row("INSERT_SUBREG", |l, _| {
        l.copy(0, 1)?;
        l.copy_into_part(2, 3, true)
    }),
    // It claims that the source's definition has cleared the rest. Until release 22 it had an immediate for that.
    row("SUBREG_TO_REG", |l, _| {
        let source = if l.instr.operand(1)?.is_register() { 1 } else { 2 };
        l.is_low_part_of_container(source + 1)?.then_some(())?;
        l.copy_into_part(source, source + 1, false)
    }),
    row("EXTRACT_SUBREG", |l, _| l.write_pieces(0, &l.read_part(1, 2)?)),
    row("{PSEUDO_PROBE,FAKE_USE,JUMP_TABLE_DEBUG_INFO,G_INVOKE_REGION_START}", nothing),
    row("CFI_INSTRUCTION", |l, _| l.mark_unwind_directive()),
    row("LIFETIME_{START,END}", |l, _| l.mark_lifetime()),
];

/// It emits nothing, so it leaves physical registers alone. A virtual result is a copy until it is allocated.
fn kill(l: &Lifter, _: &[&str]) -> Option<()> {
    match l.instr.operand(0) {
        Some(result) if result.is_def() && result.vreg().is_some() => l.copy(0, 1),
        _ => Some(()),
    }
}
