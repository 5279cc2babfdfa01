//! Mips: its own instruction checks. All else is recorded.

use std::ops::RangeInclusive;

use model::{Backend, Checks, Instr, rule};

use super::fault::{Verdict, fault, report_first};
use super::recorded;

rule! {
    /// Mips: the bit field of an insert or extract instruction is not one that the opcode can encode.
    ///
    /// The 64-bit opcodes divide the fields among them: `DEXTM` and `DINSM` take those that cross bit 32, and `DEXTU`
    /// and `DINSU` those that lie above it.
    static BIT_FIELD: Error "mips-bit-field"
    with "-mtriple=mips -mcpu=mips32r2"
    bad "%0:gpr32 = IMPLICIT_DEF\n%1:gpr32 = EXT %0, 24, 16"
    good "%0:gpr32 = IMPLICIT_DEF\n%1:gpr32 = EXT %0, 16, 16"
}

rule! {
    /// Mips: with `use-indirect-jump-hazard`, a jump through a register is not of the kind that clears hazards.
    static UNGUARDED_JUMP: Error "mips-unguarded-jump"
    with "-mtriple=mips -mcpu=mips32r2 -mattr=+use-indirect-jump-hazard"
    bad "%0:gpr32 = IMPLICIT_DEF\nJR %0"
    good "%0:gpr32 = IMPLICIT_DEF\nJR_HB %0"
}

pub(super) static BACKEND: Backend = Backend {
    checks: Checks {
        errors: |function, report| report_first(function, report, check),
        rules: &[&[&BIT_FIELD, &UNGUARDED_JUMP]],
        ..Checks::NONE
    },
    ..recorded::BACKEND
};

fn check(instr: Instr) -> Verdict {
    // The position of a field, its size, and their sum.
    match instr.name() {
        "EXT" | "EXT_MM" | "INS" | "INS_MM" | "DINS" => bit_field(instr, [0..=31, 1..=32, 1..=32]),
        "DEXT" => bit_field(instr, [0..=31, 1..=32, 1..=63]),
        "DEXTM" => bit_field(instr, [0..=31, 33..=64, 33..=64]),
        "DINSM" => bit_field(instr, [0..=31, 2..=64, 33..=64]),
        "DEXTU" | "DINSU" => bit_field(instr, [32..=63, 1..=32, 33..=64]),
        "JR" | "JR64" | "JALR" | "JALR64" | "JALRPseudo" | "TAILCALLREG" | "PseudoIndirectBranch"
            if instr.function.subtarget.has("use-indirect-jump-hazard") =>
        {
            let message = format!("with `use-indirect-jump-hazard`, {} needs its hazard-barrier form", instr.name());
            fault(&UNGUARDED_JUMP, instr.opcode_span(), "invalid instruction when using jump guards!", message)
        }
        _ => Ok(()),
    }
}

fn bit_field(instr: Instr, [positions, sizes, ends]: [RangeInclusive<i64>; 3]) -> Verdict {
    let Some([position, size]) = instr.operands().get(2..4) else { return Ok(()) };
    let allowed = |what, range: &RangeInclusive<i64>| {
        format!("the field of {} needs {what} from {} to {}", instr.name(), range.start(), range.end())
    };
    let start = match position.immediate() {
        Some(start) if positions.contains(&start) => start,
        written => {
            let headline =
                if written.is_some() { "Position operand is out of range!" } else { "Position is not an immediate!" };
            return fault(&BIT_FIELD, position.span(), headline, allowed("a position", &positions));
        }
    };
    let end = match size.immediate() {
        Some(bits) if sizes.contains(&bits) => start + bits,
        written => {
            let headline =
                if written.is_some() { "Size operand is out of range!" } else { "Size operand is not an immediate!" };
            return fault(&BIT_FIELD, size.span(), headline, allowed("a size", &sizes));
        }
    };
    if ends.contains(&end) {
        return Ok(());
    }
    let message = format!("{}, but they add up to {end}", allowed("a sum of position and size", &ends));
    fault(&BIT_FIELD, size.span(), "Position + Size is out of range!", message)
}
