//! Where an instruction may stand, and what its flags and memory operands may say.

use std::cell::LazyCell;

use isa::OpcodeFlags;
use mir::Span;
use mir::body::{InstructionFlags, MemoryFlags};
use model::diagnostic::{Report, Rule};
use model::{AsmFlags, Function, Instr, Traits, rule};

use crate::resolve::FUNCTION_PROPERTY;

pub(super) static RULES: &[&Rule] = &[&MISPLACED_INSTRUCTION, &MEMORY_OPERAND, &UNSPILLABLE_RESULT];

rule! {
    /// An instruction follows a terminator and is not one itself, or a bundle has no members.
    static MISPLACED_INSTRUCTION: Error "misplaced-instruction" in_every_release true
    bad "S_ENDPGM 0\nS_NOP 0"
    good "S_NOP 0\nS_ENDPGM 0"
}

rule! {
    /// A memory operand is missing, or says that an instruction loads or stores when it cannot.
    pub(crate) static MEMORY_OPERAND: Error "memory-operand"
    bad "$vgpr0 = GLOBAL_LOAD_DWORD $vgpr2_vgpr3, 0, 0, implicit $exec :: (store (s32), addrspace 1)"
    good "$vgpr0 = GLOBAL_LOAD_DWORD $vgpr2_vgpr3, 0, 0, implicit $exec :: (load (s32), addrspace 1)"
}

rule! {
    /// The result of a terminator that cannot be spilled, such as an Arm loop counter, is missing or is used twice.
    static UNSPILLABLE_RESULT: Error "unspillable-result" with "-mtriple=thumbv8.1m.main -mattr=+lob"
    bad "noPhis: false\n\nbb.0:\n  %0:gprlr = t2DoLoopStartTP $r0, $r1\nbb.1:\n  $r2 = COPY %0\n  $r3 = COPY %0"
    good "noPhis: false\n\nbb.0:\n  %0:gprlr = t2DoLoopStartTP $r0, $r1\nbb.1:\n  $r2 = COPY %0"
}

pub(super) fn check_order(function: &Function, report: &mut Report) {
    let mut checked = None;
    for terminator in function.instructions_with(Traits::TERMINATOR | Traits::OPENS_BUNDLE) {
        let is_first = terminator.is(OpcodeFlags::TERMINATOR)
            && !terminator.is_in_bundle()
            && checked.replace(terminator.block()) != Some(terminator.block());
        if is_first && terminator.name() != "G_INVOKE_REGION_START" {
            check_after_terminator(terminator, report);
        }
    }
    for head in function.instructions_with(Traits::OPENS_BUNDLE).filter(|head| head.bundle().len() == 1) {
        match head.following().next() {
            // llc hangs on this.
            None => report.add(&MISPLACED_INSTRUCTION, head.opcode_span(), "this bundle has no members"),
            Some(next) => {
                let headline = "Missing BundledPred flag, BundledSucc was set on predecessor";
                let message = "the bundle before this has no members";
                report
                    .instruction(&MISPLACED_INSTRUCTION, next, next.opcode_span(), headline, message)
                    .related(head.opcode_span(), "the empty bundle")
            }
        };
    }
}

fn check_after_terminator(terminator: Instr, report: &mut Report) {
    for instr in terminator.following().filter(|instr| !instr.is_in_bundle() && !instr.is(OpcodeFlags::TERMINATOR)) {
        let headline = "Non-terminator instruction after the first terminator";
        let message = format!("{} is not a terminator, so it cannot follow {}", instr.name(), terminator.name());
        report
            .instruction(&MISPLACED_INSTRUCTION, instr, instr.opcode_span(), headline, message)
            .related(terminator.opcode_span(), "the block's first terminator")
            .quoting(terminator.id(), "First terminator was:\t");
    }
}

pub(super) fn check(function: &Function, report: &mut Report) {
    let second_uses = LazyCell::new(|| second_uses(function));
    let unselected = Traits::GENERIC.when(function.properties.selected);
    for instr in
        function.instructions_with(Traits::INSTRUCTION_FLAG | Traits::TERMINATOR | Traits::MEMORY_OPERAND | unselected)
    {
        if instr.has_flag(InstructionFlags::NO_CONVERGENT) && !instr.opcode().is(OpcodeFlags::CONVERGENT) {
            let headline = "NoConvergent flag expected only on convergent instructions.";
            let message = format!("{} is not convergent, so it cannot be `noconvergent`", instr.name());
            report.instruction(&super::convergence::CONVERGENCE, instr, instr.opcode_span(), headline, message);
        }
        if instr.is(OpcodeFlags::TERMINATOR) && function.backend.logic.is_unspillable_terminator(instr) {
            check_unspillable(instr, &second_uses, report);
        }
        check_memory(instr, report);
        if instr.has(unselected) {
            let message = format!("{} is generic, but the function is `selected`", instr.name());
            let headline = "Unexpected generic instruction in a Selected function";
            report.instruction(&FUNCTION_PROPERTY, instr, instr.opcode_span(), headline, message);
        }
    }
}

/// For each virtual register, where it is used for the second time.
fn second_uses(function: &Function) -> Vec<Option<Span>> {
    let (mut is_used, mut seconds) = (vec![false; function.vregs().len()], vec![None; function.vregs().len()]);
    let operands = function.instructions().filter(|user| !user.is_debug()).flat_map(Instr::operands);
    for (vreg, operand) in operands.filter(|operand| operand.is_use()).filter_map(|it| Some((it.vreg()?, it))) {
        if std::mem::replace(&mut is_used[vreg.index()], true) {
            seconds[vreg.index()].get_or_insert(operand.span());
        }
    }
    seconds
}

fn check_unspillable(instr: Instr, second_uses: &[Option<Span>], report: &mut Report) {
    let (function, span) = (instr.function, instr.operand_span(0));
    let Some(result) = instr.operand(0) else { return };
    if !result.is_def() {
        let message = format!("{} must define a register", instr.name());
        report.instruction(&UNSPILLABLE_RESULT, instr, span, "Unspillable Terminator does not define a reg", message);
    }
    if !function.properties.no_phis
        && let Some(second) = result.vreg().and_then(|vreg| second_uses[vreg.index()])
    {
        let message =
            format!("the result of {} can be neither spilled nor copied, so it may have only one use", instr.name());
        let headline = "Unspillable Terminator expected to have at most one use!";
        report.instruction(&UNSPILLABLE_RESULT, instr, span, headline, message).related(second, "a second use");
    }
}

fn check_memory(instr: Instr, report: &mut Report) {
    const ACCESSES: [(MemoryFlags, OpcodeFlags, AsmFlags, &str, &str); 2] = [
        (MemoryFlags::LOAD, OpcodeFlags::MAY_LOAD, AsmFlags::MAY_LOAD, "load", "Missing mayLoad flag"),
        (MemoryFlags::STORE, OpcodeFlags::MAY_STORE, AsmFlags::MAY_STORE, "store", "Missing mayStore flag"),
    ];
    // A member that was not understood may do anything.
    let is_unknown = LazyCell::new(|| instr.bundle().any(Instr::is_broken));
    for memory in instr.memory() {
        for (access, ability, asm_flag, verb, headline) in ACCESSES {
            if memory.flags.contains(access)
                && !instr.is(ability)
                && !instr.asm_flags().contains(asm_flag)
                && !*is_unknown
            {
                let message = format!("this says `{verb}`, but {} does not {verb}", instr.name());
                report.instruction(&MEMORY_OPERAND, instr, memory.span, headline, message);
            }
        }
    }
}
