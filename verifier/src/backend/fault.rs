//! llc reports at most one fault of the target's own for each instruction, so such checks return it as an error.

use mir::Span;

use crate::Rule;
use crate::model::{Function, Instr};
use crate::report::Report;

pub(super) struct Fault {
    rule: &'static Rule,
    span: Span,
    headline: &'static str,
    message: String,
}

pub(super) type Verdict = Result<(), Fault>;

#[cold]
pub(super) fn fault(rule: &'static Rule, span: Span, headline: &'static str, message: impl Into<String>) -> Verdict {
    Err(Fault { rule, span, headline, message: message.into() })
}

/// Reports the fault that `check` finds in each of the target's own instructions.
pub(super) fn report_first(function: &Function, report: &mut Report, check: impl Fn(Instr) -> Verdict) {
    for instr in function.instructions().filter(|instr| !instr.opcode().is_standard()) {
        if let Err(Fault { rule, span, headline, message }) = check(instr) {
            report.instruction(rule, instr, span, headline, message);
        }
    }
}
