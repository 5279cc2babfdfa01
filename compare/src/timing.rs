//! A wait or a nop changes no value, but final code may not lose one that it needs.

use model::diagnostic::{Diagnostic, Report, Severity};
use model::{Function, Progress};
use rustc_hash::FxHashMap;

/// The missing waits and hazards of the new version, on each opcode that has more of them than in the old.
///
/// If the old version is final, so is the new, and they are errors. If it only has waits that suffice, they are
/// warnings.
pub(crate) fn new_faults(old: &Function, new: &Function) -> Vec<Diagnostic> {
    let checks = &old.backend.checks;
    if old.isa != new.isa || !old.properties.no_vregs || !new.properties.no_vregs {
        return Vec::new();
    }
    let progress = if old.is_dump() { old.progress } else { (checks.progress)(old) };
    let may_be_final =
        || old.instructions().any(|instr| instr.name().starts_with("S_WAIT") && !instr.name().ends_with("_soft"));
    let assumed =
        if progress == Progress::Early && !old.is_dump() && may_be_final() { Progress::Final } else { progress };
    let faults = |function: &Function| {
        let mut report = Report::default();
        (checks.timing)(function, assumed, &mut report);
        report.finish(function)
    };
    let mut found = faults(new);
    found.retain(|fault| fault.severity() != Severity::Note);
    if found.is_empty() {
        return found;
    }
    // Registers may have been renamed, so the opcode stands for the instruction.
    let kind = |function: &Function, fault: &Diagnostic| {
        let instrs = &function.syntax.body.instructions;
        let position = instrs.partition_point(|instr| instr.span.end < fault.span.start);
        (fault.rule.name, instrs.get(position).map(|instr| function.text[instr.opcode].to_owned()))
    };
    let (before, mut surplus) = (faults(old), FxHashMap::<_, isize>::default());
    for fault in &found {
        *surplus.entry(kind(new, fault)).or_default() += 1;
    }
    for fault in &before {
        *surplus.entry(kind(old, fault)).or_default() -= 1;
    }
    let was_final =
        |fault: &Diagnostic| assumed == progress || before.iter().all(|old| old.rule.name != fault.rule.name);
    found.retain(|fault| surplus[&kind(new, fault)] > 0 && was_final(fault));
    if assumed == progress {
        for fault in &mut found {
            fault.severity = Severity::Error;
        }
    }
    found
}
