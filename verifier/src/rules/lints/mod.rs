//! Warnings on every target: what llc's verifier lets through, although it is wrong.

pub(super) mod asm_classes;
mod copies;
mod operands;
mod physical;
mod spills;
mod stack;
mod virtuals;

use mir::Span;
use model::diagnostic::{Finding, Fix, Reason, Report, Rule, Severity};
use model::{Facts, Function, Instr, Operand, Traits, rule};

use crate::rules::intent::revive;

pub(super) static RULES: &[&Rule] = &[
    &UNDEFINED_READ,
    &PARTLY_UNDEFINED_READ,
    &WRONG_LIVENESS_FLAG,
    &virtuals::SELF_DEFINITION,
    &physical::UNPROVIDED_LIVE_IN,
    &copies::COPY_WIDTH,
    &copies::OVERLAPPING_INPUTS,
    &operands::EARLY_CLOBBER_OVERLAP,
    &operands::REGISTER_AS_IMMEDIATE,
    &asm_classes::INLINE_ASM_CLASS,
    &stack::STACK_OVERRUN,
    &spills::UNDEFINED_RELOAD,
];

rule! {
    /// A register, or a part of one, is read where it has no value.
    ///
    /// llc follows whole registers by name, so it misses a read of a part that was never written. It also accepts any
    /// read of a virtual register in the entry block, and all of them without `tracksRegLiveness: true`. Write `undef`
    /// on a read whose value does not matter, and on the first definition of a part.
    static UNDEFINED_READ: Warning "undefined-read"
    bad "undef %0.sub0:sreg_64 = S_MOV_B32 0\n$sgpr0 = COPY %0.sub1"
    good "undef %0.sub0:sreg_64 = S_MOV_B32 0\n$sgpr0 = COPY %0.sub0"
}

rule! {
    /// A register is read while only some of its parts have a value.
    ///
    /// LLVM does this on purpose where the other parts do not matter, so the rule is for code that is written by hand.
    static PARTLY_UNDEFINED_READ: Warning "partly-undefined-read" by_default false
    bad "undef %0.sub0:sreg_64 = S_MOV_B32 0\n$sgpr0_sgpr1 = COPY %0"
    good "undef %0.sub0:sreg_64 = S_MOV_B32 0\n%0.sub1 = S_MOV_B32 0\n$sgpr0_sgpr1 = COPY %0"
}

rule! {
    /// A register is marked `killed` or `dead`, but its value is still needed.
    ///
    /// Later passes believe the flag, and reuse the register or delete its definition. That holds for a reserved register
    /// too, such as one that sets the rounding mode, if the instruction has no other effect and its block reads the value.
    static WRONG_LIVENESS_FLAG: Warning "wrong-liveness-flag"
    bad "tracksRegLiveness: true\n\ndead %0:sreg_32 = S_MOV_B32 0\n$sgpr0 = COPY %0"
    good "tracksRegLiveness: true\n\n%0:sreg_32 = S_MOV_B32 0\n$sgpr0 = COPY %0"
}

pub(super) fn check(function: &Function, report: &mut Report) {
    let wants = |rules: &[&Rule]| function.rules.contains_any(rules);
    if !wants(RULES) {
        return;
    }
    // The flow of values through code with errors is unknown.
    const FLOW: &str = "the flow of values";
    let first_error = report.since(0).find(|found| found.severity() == Severity::Error).map(|error| error.span);
    let has_values = function.properties.tracks_liveness || function.vregs().len() > 0;
    if let Some(error) = first_error
        && has_values
    {
        // The note is seen only if the error is not: it is switched off, or has been softened to a warning.
        let may_be_softened = function.machine.may_differ();
        let words = if may_be_softened { "of what is found here" } else { "of an error here that is switched off" };
        report.skip(FLOW, || Reason::fault(error, words));
    }
    let is_sound =
        first_error.is_none() && function.cfg_is_intact && function.can_check(FLOW, Facts::PROPERTIES, report);
    let wants_reads = wants(&[&UNDEFINED_READ, &PARTLY_UNDEFINED_READ, &WRONG_LIVENESS_FLAG]);
    if is_sound
        && !function.backend.constants.has_forward_references
        && (wants_reads || wants(&[&virtuals::SELF_DEFINITION]))
    {
        virtuals::check(function, report);
    }
    if function.header_is_intact
        && !function.frame.objects.is_empty()
        && wants(&[&stack::STACK_OVERRUN, &spills::UNDEFINED_RELOAD])
    {
        let objects = stack::Objects::of(function);
        let accesses = objects.accesses();
        stack::check(function, &accesses, report);
        if is_sound && wants(&[&spills::UNDEFINED_RELOAD]) {
            spills::check(function, &objects, &accesses, report);
        }
    }
    let wants_units = wants_reads || wants(&[&physical::UNPROVIDED_LIVE_IN, &operands::EARLY_CLOBBER_OVERLAP]);
    let gaps = if is_sound && wants_units { physical::check(function, report) } else { None };
    for instr in function.instructions_with(Traits::PSEUDO | Traits::TARGETS_OWN) {
        operands::check(instr, gaps.as_ref(), report);
        match instr.name() {
            _ if !instr.has(Traits::PSEUDO) => {}
            "COPY" => copies::check_width(instr, report),
            "REG_SEQUENCE" => copies::check_inputs(instr, report),
            "INLINEASM" | "INLINEASM_BR" => asm_classes::check(instr, report),
            _ => {}
        }
    }
}

/// Reports the `killed` or `dead` on `operand`. `but` says who needs the value.
fn wrong_flag<'r>(instr: Instr, operand: &Operand, but: &str, report: &'r mut Report) -> &'r mut Finding {
    let flag = if operand.is_def() { "dead" } else { "killed" };
    let message = format!("`{}` is marked `{flag}`, but {but}", &instr.function.text[operand.span()]);
    report.warn(&WRONG_LIVENESS_FLAG, instr, operand.syntax.span, message).fix(revive(instr.function, operand))
}

/// The fix that says that a register's earlier value does not matter.
fn add_undef(operand: &Operand) -> Fix {
    Fix::offered("Mark it `undef`", Span::at(operand.span().start), "undef ")
}
