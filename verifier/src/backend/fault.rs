//! llc reports at most one fault of the target's own for each instruction, so such checks return it as an error.

use mir::Span;
use model::diagnostic::{Report, Rule};
use model::{Function, Instr, Traits};

pub(super) struct Fault {
    pub rule: &'static Rule,
    span: Span,
    headline: &'static str,
    pub message: String,
}

impl Fault {
    /// Reports it as one fault with whatever else is found on the same register.
    pub(super) fn report(self, instr: Instr, report: &mut Report) {
        let operand = instr.operands().iter().position(|operand| operand.span() == self.span);
        let cause = operand.map_or(self.span, |index| instr.first_mention(index));
        report.instruction(self.rule, instr, self.span, self.headline, self.message).caused_by(cause);
    }
}

pub(super) type Verdict = Result<(), Fault>;

#[cold]
pub(super) fn fault(rule: &'static Rule, span: Span, headline: &'static str, message: impl Into<String>) -> Verdict {
    Err(Fault { rule, span, headline, message: message.into() })
}

/// Reports the fault that `check` finds in each of the target's own instructions.
pub(super) fn report_first(function: &Function, report: &mut Report, check: impl Fn(Instr) -> Verdict) {
    for instr in function.instructions_with(Traits::TARGETS_OWN) {
        if let Err(fault) = check(instr) {
            fault.report(instr, report);
        }
    }
}
