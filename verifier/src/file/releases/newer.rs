//! For a tree that is newer than the tables: which errors a change in LLVM could explain.

use isa::SlotKind;
use model::Function;
use model::diagnostic::{Diagnostic, Subject};

/// The opcodes that the meaning of MIR rests on, so that they keep their operands.
const FOUNDATIONS: [&str; 5] = ["COPY", "EXTRACT_SUBREG", "IMPLICIT_DEF", "INSERT_SUBREG", "REG_SEQUENCE"];

/// Whether this one error would stand in any LLVM, though others of its rule need not.
fn is_beyond_change(error: &Diagnostic, function: &Function) -> bool {
    error.is_by_the_build
        || error.llc_reports.iter().any(|report| match (error.rule.name, report.subject) {
            ("operand-count", Subject::Instruction(id) | Subject::Operand(id, _)) => {
                let opcode = function.instr(id).opcode();
                let takes_only_values = || opcode.slots().all(|slot| matches!(slot.kind(), SlotKind::GenericType(_)));
                FOUNDATIONS.contains(&opcode.name())
                    || (opcode.is_standard() && opcode.is_generic() && takes_only_values())
            }
            ("subregister-index", Subject::Operand(id, index)) => {
                let (isa, operand) = (function.isa, &function.instr(id).operands()[index]);
                let end = operand.subreg.and_then(|part| Some(isa.subreg_offset(part)? + isa.subreg_bits(part)?));
                let size = function.class_of(operand).map(|class| function.subtarget.class_bits(class));
                end.zip(size).is_some_and(|(end, size)| end > size)
            }
            _ => false,
        })
}

/// Turns those errors into warnings that name the tables used.
pub(in crate::file) fn soften(found: &mut [Diagnostic], function: &Function) {
    for error in found.iter_mut().filter(|error| error.depends_on_release() && !is_beyond_change(error, function)) {
        error.soften(&format!("by the tables of LLVM {}; your LLVM may differ", function.isa.release()));
    }
}
