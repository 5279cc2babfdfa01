//! SystemZ: its own instruction check. All else is recorded.

use isa::SlotKind;
use model::{Backend, Checks, Instr, rule};

use super::fault::{Verdict, fault, report_first};
use super::recorded;

rule! {
    /// SystemZ: a part of an address is of the wrong kind.
    ///
    /// The base and the index are registers or stack objects, and the displacement and the length are immediates.
    static ADDRESS: Error "systemz-address"
    with "-mtriple=s390x"
    bad "$r2d = LG $r15d, $r15d, $noreg"
    good "$r2d = LG $r15d, 8, $noreg"
}

pub(super) static BACKEND: Backend = Backend {
    checks: Checks {
        errors: |function, report| report_first(function, report, check),
        rules: &[&[&ADDRESS]],
        ..Checks::NONE
    },
    ..recorded::BACKEND
};

fn check(instr: Instr) -> Verdict {
    let parts = instr.opcode().slots().zip(instr.operands()).filter(|(slot, _)| slot.kind() == SlotKind::Memory);
    for (slot, operand) in parts {
        let (fits, wanted) = match instr.function.subtarget.slot_class(slot) {
            Some(_) => (operand.is_register() || operand.is_frame_index(), "a register or a stack object"),
            None => (operand.immediate().is_some(), "an immediate"),
        };
        if !fits {
            let message = format!("this part of the address must be {wanted}, but it is {}", operand.describe());
            return fault(&ADDRESS, operand.span(), "Addressing mode operands corrupt!", message);
        }
    }
    Ok(())
}
