//! Debug locations and instruction numbers.

use mir::Span;
use mir::body::AnnotationKind;
use mir::ir::Module;
use model::diagnostic::{Report, Rule};
use model::{Function, Instr, Traits, rule};
use rustc_hash::FxHashMap;

pub(super) static RULES: &[&Rule] = &[&DEBUG_INFO];

rule! {
    /// A debug value has no location, or a `debug-instr-number` is repeated or is on an instruction that emits no code.
    static DEBUG_INFO: Error "debug-info" in_every_release true
    bad "$vgpr0 = IMPLICIT_DEF debug-instr-number 1"
    good "$vgpr0 = V_MOV_B32_e32 0, implicit $exec, debug-instr-number 1"
}

pub(super) fn check(function: &Function, report: &mut Report) {
    for instr in function.instructions_with(Traits::META) {
        let is_value = matches!(instr.name(), "DBG_VALUE" | "DBG_VALUE_LIST");
        if is_value && instr.operands().len() == 4 && instr.annotation(AnnotationKind::DebugLocation).is_none() {
            let message = format!("{} needs a `debug-location`", instr.name());
            let headline = "Missing DebugLoc for debug instruction";
            report.instruction(&DEBUG_INFO, instr, instr.opcode_span(), headline, message);
        }
        if let Some((_, span)) = number(instr) {
            let message = format!("{} emits no code, so it cannot have a `debug-instr-number`", instr.name());
            let headline = "Metadata instruction should not have a value tracking number";
            report.instruction(&DEBUG_INFO, instr, span, headline, message);
        }
    }
}

pub(super) fn check_numbers(function: &Function, report: &mut Report) {
    if !function.ir.is_some_and(|ir| ir.has_subprogram) || !function.module.is_some_and(Module::has_debug_info_version)
    {
        return;
    }
    let mut seen = FxHashMap::default();
    for instr in function.instructions().filter(|instr| !instr.is_in_bundle()) {
        let Some((number, span)) = number(instr) else { continue };
        let first = *seen.entry(number).or_insert(span);
        if first != span {
            let message = format!("two instructions have the number {number}");
            report
                .instruction(&DEBUG_INFO, instr, span, "Instruction has a duplicated value tracking number", message)
                .related(first, "the first");
        }
    }
}

fn number(instr: Instr) -> Option<(u32, Span)> {
    let annotation = instr.annotation(AnnotationKind::DebugNumber)?;
    let number = instr.function.text[annotation.value].parse().ok().filter(|&number| number != 0)?;
    Some((number, annotation.span))
}
