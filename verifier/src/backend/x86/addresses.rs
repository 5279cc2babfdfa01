//! The five operands of an address: base, scale, index, displacement and segment.

use isa::{ClassId, Opcode, Reg};
use model::diagnostic::Report;
use model::{Function, Instr, Value, rule};

rule! {
    /// An X86 address has a scale or a displacement that cannot be encoded.
    ///
    /// An index register is scaled by 1, 2, 4 or 8, and the displacement is a signed 32-bit number.
    pub(super) static ADDRESS: Error "x86-address"
    with "-mtriple=x86_64"
    bad "$eax = MOV32rm $rdi, 3, $rsi, 0, $noreg"
    good "$eax = MOV32rm $rdi, 4, $rsi, 0, $noreg"
}

/// The position of the segment among the five.
const SEGMENT: usize = 4;
/// The flags that say how the operands are encoded. llc does not check an opcode that has no encoding.
const ENCODING_FORM: u64 = 0x7f;

pub(super) fn check(function: &Function, report: &mut Report) {
    let Some(segments) = function.isa.class_named("segment_reg") else { return };
    for instr in function.instructions() {
        if let Some(start) = address_start(instr.opcode(), segments) {
            check_address(instr, start, report);
        }
    }
}

/// The first slot of the opcode's address, which is known by the segment that ends it.
fn address_start(opcode: Opcode, segments: ClassId) -> Option<usize> {
    if opcode.target_flags() & ENCODING_FORM == 0 {
        return None;
    }
    opcode.slots().skip(SEGMENT).position(|slot| slot.raw_class() == Some(segments))
}

fn check_address(instr: Instr, start: usize, report: &mut Report) {
    let Some([base, scale, index, displacement, ..]) = instr.operands().get(start..) else { return };
    // The offset of a stack object or a symbol is not known yet, and llc leaves all of such an address alone.
    let Some(bytes) = displacement.immediate() else { return };
    if !base.is_register() {
        return;
    }
    let has_index = index.is_register() && index.value != Value::Physical(Reg::NONE);
    if has_index && !matches!(scale.immediate(), Some(1 | 2 | 4 | 8)) {
        let message =
            format!("an index can be scaled by 1, 2, 4 or 8, but not by `{}`", &instr.function.text[scale.span()]);
        report.instruction(&ADDRESS, instr, scale.span(), "Scale factor in address must be 1, 2, 4 or 8", message);
    } else if i32::try_from(bytes).is_err() {
        let headline = "Displacement in address must fit into 32-bit signed integer";
        let message = format!("a displacement must be from {} to {}, but this is {bytes}", i32::MIN, i32::MAX);
        report.instruction(&ADDRESS, instr, displacement.span(), headline, message);
    }
}
