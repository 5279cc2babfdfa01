//! The callee-saved registers and the return address at returns.

use isa::{OpcodeFlags, Reg};
use mir::Span;
use mir::body::InstructionFlags;
use model::diagnostic::Reason;
use model::{Instr, rule};
use semantics::program::Slice;

use super::analysis::Analysis;
use super::state::{Base, State};
use super::{Found, signed};

rule! {
    /// A callee-saved register or the return address does not have its value from entry at a return.
    ///
    /// The caller goes on with a wrong value, or control returns to a wrong place. The warning is on the write or the
    /// reload that lost the value.
    pub(super) static CLOBBERED_CALLEE_SAVED: Warning "clobbered-callee-saved" with "-mtriple=riscv64"
    bad "frameInfo: { stackSize: 16 }\n\n$x2 = frame-setup ADDI $x2, -16\nframe-setup SD $x9, $x2, 8\n$x9 = ADDI $x0, 1\n$x9 = frame-destroy LD $x2, 0\n$x2 = frame-destroy ADDI $x2, 16\nPseudoRET"
    good "frameInfo: { stackSize: 16 }\n\n$x2 = frame-setup ADDI $x2, -16\nframe-setup SD $x9, $x2, 8\n$x9 = ADDI $x0, 1\n$x9 = frame-destroy LD $x2, 8\n$x2 = frame-destroy ADDI $x2, 16\nPseudoRET"
}

const CHECK: &str = "callee-saved registers";

pub(super) fn check(analysis: &Analysis, found: &mut Found) {
    let (function, escapes) = (analysis.function, analysis.escapes());
    if !analysis.abi.is_certain {
        let reason = || Reason::new(function.name_span(), "the calling convention is not known in full");
        found.skip("callee-saved registers that the prologue does not save", reason);
    }
    for (exit, state) in analysis.returns() {
        let pointer = state.get(analysis.stack_pointer);
        for &(reg, slice) in &analysis.preserved {
            let held = state.held(slice.variable);
            let Some(by) = held.by.filter(|_| !held.value.is_entry_of(slice.variable, slice.bits)) else { continue };
            let unfollowed = escapes.get(&slice.variable).copied().or((held.value.base == Base::Unknown).then_some(by));
            match unfollowed.map(|instr| function.instr(instr)) {
                Some(_) if analysis.offset_of(pointer).is_none() => {
                    found.skip(CHECK, || analysis.why_lost(pointer, exit))
                }
                Some(instr) => {
                    found.skip(CHECK, || Reason::new(instr.opcode_span(), "this save or reload cannot be followed"))
                }
                None => report(analysis, (reg, slice), function.instr(by), exit, &state, found),
            }
        }
        if let Some(slot) = state.slot(pointer).filter(|_| analysis.abi.pushed_by_call > 0)
            && slot.held.value.base == Base::Other
            && analysis.offset_of(pointer) == Some(0)
            && !super::popping::moves_own_arguments(function)
            && let Some(by) = slot.held.by
        {
            let message = "this overwrites the return address".to_owned();
            found.warn(&CLOBBERED_CALLEE_SAVED, function.instr(by).opcode_span(), message, vec![needed_at(exit)]);
        }
    }
}

fn report(analysis: &Analysis, (reg, slice): (Reg, Slice), by: Instr, exit: Instr, state: &State, found: &mut Found) {
    let (function, value) = (analysis.function, state.held(slice.variable).value);
    let name = analysis.name(reg);
    let is_link = semantics::return_address(function).any(|link| link == reg);
    let what = if is_link { format!("the return address in `{name}`") } else { format!("the caller's `{name}`") };
    let other =
        analysis.preserved.iter().find(|(_, it)| it.variable != slice.variable && value.is_entry_of(it.variable, 1));
    let save = state.saves_of(slice.variable).next();
    let is_reload = by.opcode().is(OpcodeFlags::MAY_LOAD)
        && !by.opcode().is(OpcodeFlags::CALL)
        && (by.has_flag(InstructionFlags::FRAME_DESTROY) || analysis.abi.is_stack_pointer_used_by(by));
    let message = match (other, save) {
        (Some(&(other, _)), _) => {
            format!("`{name}` gets the caller's `{}` here, and returns with it", analysis.name(other))
        }
        _ if value.is_entry_of(slice.variable, 1) => {
            format!("only the low {} bits of {what} are left after this", value.bits)
        }
        _ if is_reload && (save.is_none() || by.has_flag(InstructionFlags::FRAME_DESTROY)) => {
            format!("this loads `{name}` from a place that does not hold the caller's value")
        }
        (None, Some(_)) => format!("this overwrites {what}, which is saved but not restored"),
        (None, None) => format!("this overwrites {what}, which is not saved"),
    };
    let mut related = vec![needed_at(exit)];
    if let Some(save) = save
        && let Some((by, offset)) = save.held.by.zip(analysis.offset_of(save.address))
    {
        let words = format!("`{name}` is saved here, at the entry's stack pointer {}", signed(offset));
        related.push((function.instr(by).opcode_span(), words));
    }
    let is_written =
        |it: &&model::Operand| it.is_def() && it.reg().is_some_and(|written| function.isa.overlap(written, reg));
    let span = by.operands().iter().find(is_written).map_or(by.opcode_span(), model::Operand::span);
    found.warn(&CLOBBERED_CALLEE_SAVED, span, message, related);
}

fn needed_at(exit: Instr) -> (Span, String) {
    (exit.opcode_span(), "the function is left here".to_owned())
}
