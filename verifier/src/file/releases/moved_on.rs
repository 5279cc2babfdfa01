//! For a tree that has moved on from our description: which errors a change in LLVM could explain.

use isa::SlotKind;
use model::Function;
use model::diagnostic::{Diagnostic, Severity, Subject};

const BY_THE_TABLES: &str = " (by the tables";

/// The rules that follow from the text, or from what MIR is, and not from a target's tables or checks.
const LASTING: &[&str] = &[
    "block-ending",
    "block-heading",
    "call-frame",
    "convergence",
    "debug-info",
    "duplicate-definition",
    "function-property",
    "generic-operand",
    "generic-register",
    "generic-type",
    "header-key",
    "inline-asm",
    "killed-register",
    "misplaced-instruction",
    "operand-flag",
    "phi",
    "pseudo-operand",
    "register-declaration",
    "stack-protector",
    "successor-list",
    "syntax",
    "undefined-reference",
    "undefined-register",
];

pub(in crate::file) fn may_have_changed(error: &Diagnostic) -> bool {
    error.severity() == Severity::Error && (error.may_have_changed || !LASTING.contains(&error.rule.name))
}

/// The opcodes that the meaning of MIR rests on, so that they keep their operands.
const FOUNDATIONS: [&str; 5] = ["COPY", "EXTRACT_SUBREG", "IMPLICIT_DEF", "INSERT_SUBREG", "REG_SEQUENCE"];

/// Whether this one error would stand in any LLVM, though others of its rule need not.
fn is_beyond_change(error: &Diagnostic, function: &Function) -> bool {
    error.llc_reports.iter().any(|report| match (error.rule.name, report.subject) {
        ("operand-count", Subject::Instruction(id) | Subject::Operand(id, _)) => {
            let opcode = function.instr(id).opcode();
            let takes_only_values = || opcode.slots().all(|slot| matches!(slot.kind(), SlotKind::GenericType(_)));
            FOUNDATIONS.contains(&opcode.name()) || (opcode.is_standard() && opcode.is_generic() && takes_only_values())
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
    for error in found.iter_mut().filter(|error| may_have_changed(error) && !is_beyond_change(error, function)) {
        error.severity = Severity::Warning;
        error.message += &format!("{BY_THE_TABLES} of LLVM {}; your LLVM may differ)", function.isa.release());
        error.only_offer_fixes();
    }
}

/// Undoes [`soften`], for a finding that llc may confirm.
pub(in crate::file) fn harden(finding: &mut Diagnostic) {
    if std::mem::replace(&mut finding.severity, finding.rule.severity) != finding.rule.severity {
        finding.message.truncate(finding.message.rfind(BY_THE_TABLES).unwrap_or(finding.message.len()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lasting_rules_are_errors() {
        for name in LASTING {
            assert_eq!(
                crate::Options::default().registry.named(name).map(|rule| rule.severity),
                Some(Severity::Error),
                "{name}"
            );
        }
    }
}
