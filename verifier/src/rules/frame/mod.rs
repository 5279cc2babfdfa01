//! Checks lowered frames on X86, AArch64 and RISC-V: the stack pointer, the callee-saved registers and the CFI.
//!
//! [`analysis`] works out what each register and stack slot holds, and each rule reads the result.

mod abi;
mod analysis;
mod callee_saved;
mod cfi;
mod directives;
mod equality;
mod popping;
mod stack_pointer;
mod state;
mod step;
mod summary;

use mir::Span;
use mir::body::InstructionFlags;
use model::diagnostic::{Reason, Report, Rule};
use model::{Facts, Function, Instr, Operand, Traits};

use self::analysis::{Analysis, Lifted};
pub use self::summary::FrameSummary;

pub(super) static RULES: &[&Rule] =
    &[&stack_pointer::STACK_POINTER, &callee_saved::CLOBBERED_CALLEE_SAVED, &cfi::WRONG_CFI];

const CHECK: &str = "the frame";

pub(super) fn check(function: &Function, report: &mut Report) {
    if !is_lowered(function) || !function.rules.contains_any(RULES) {
        return;
    }
    if report.has_errors() || !is_intact(function) {
        return report.skip(CHECK, || Reason::fault(function.name_span(), "of an error in the function"));
    }
    if !function.can_check(CHECK, Facts::PROPERTIES | Facts::FRAME, report) {
        return;
    }
    let found = match find(function) {
        Ok(found) => found,
        Err(reason) => return report.skip(CHECK, || reason),
    };
    for Warning { rule, span, message, related } in found.warnings {
        let finding = report.add(rule, span, message);
        for (span, message) in related {
            finding.related(span, message);
        }
    }
    for (check, reason) in found.skipped {
        report.skip(check, || reason);
    }
}

/// Whether the prologue has been written. Tests that are written by hand often have none, and use any register.
fn is_lowered(function: &Function) -> bool {
    if !function.properties.no_vregs || !matches!(function.isa.name(), "X86" | "AArch64" | "RISCV") {
        return false;
    }
    let is_in_prologue = |instr: Instr| instr.has_flag(InstructionFlags::FRAME_SETUP) && !instr.has(Traits::META);
    let is_pending = |instr: Instr| {
        instr.has(Traits::CALL_FRAME) || (!instr.is_debug() && instr.operands().iter().any(Operand::is_frame_index))
    };
    let is_stated = || {
        let flag = function.header.get("frameInfo").and_then(|info| info.get("isCalleeSavedInfoValid"));
        flag.and_then(|flag| flag.boolean()) == Some(true)
    };
    let has_frame = function.frame.saves_are_known || function.frame.size > 0 || function.is_dump();
    has_frame
        && (function.instructions_with(Traits::INSTRUCTION_FLAG).any(is_in_prologue) || is_stated())
        && !function.instructions().any(is_pending)
        && function.attribute("naked").is_none()
}

fn is_intact(function: &Function) -> bool {
    function.cfg_is_intact && function.header_is_intact && !function.traits.intersects(Traits::BROKEN | Traits::MUTED)
}

fn find(function: &Function) -> Result<Found, Reason> {
    let Some(lifted) = Lifted::of(function)? else { return Ok(Found::default()) };
    // The code does not say how much a callee pops. If all adds up with none popping anything, then none does.
    let hopeful = Analysis::of(&lifted, Default::default())?;
    let found = judge(&hopeful);
    if found.warnings.is_empty() {
        return Ok(found);
    }
    let popping = popping::calls_that_may_pop(&hopeful);
    if popping.is_empty() { Ok(found) } else { Ok(judge(&Analysis::of(&lifted, popping)?)) }
}

/// A wrong stack pointer spoils the reloads, and either spoils the CFI, so only the first rule to find a fault reports.
fn judge(analysis: &Analysis) -> Found {
    let mut found = Found::default();
    let checks = [stack_pointer::check, callee_saved::check, cfi::check];
    for (&rule, check) in RULES.iter().zip(checks) {
        if found.warnings.is_empty() && analysis.function.rules.contains(rule) {
            check(analysis, &mut found);
        }
    }
    found
}

/// What the rules make of one analysis. It is reported only if that analysis is the last.
#[derive(Default)]
struct Found {
    warnings: Vec<Warning>,
    spans: rustc_hash::FxHashSet<u32>,
    skipped: Vec<(&'static str, Reason)>,
}

struct Warning {
    rule: &'static Rule,
    span: Span,
    message: String,
    related: Vec<(Span, String)>,
}

impl Found {
    /// Only the first warning on any text is kept.
    fn warn(&mut self, rule: &'static Rule, span: Span, message: String, related: Vec<(Span, String)>) {
        if self.spans.insert(span.start) {
            self.warnings.push(Warning { rule, span, message, related });
        }
    }

    fn skip(&mut self, check: &'static str, reason: impl FnOnce() -> Reason) {
        if self.skipped.iter().all(|&(known, _)| known != check) {
            self.skipped.push((check, reason()));
        }
    }
}

/// `+ 8` or `- 8`.
fn signed(number: i64) -> String {
    format!("{} {}", if number < 0 { '-' } else { '+' }, number.unsigned_abs())
}
