//! The layout of inline asm: a string, a flag word, groups of operands, metadata, and implicit registers.

use mir::body::OperandKind;
use model::diagnostic::{Report, Rule, Subject};
use model::spelling::count;
use model::{AsmFlags, Function, Instr, Operand, Traits, release, rule};

pub(super) static RULES: &[&Rule] = &[&INLINE_ASM];

rule! {
    /// The operands of inline asm are not laid out as its flag words say.
    ///
    /// After the string and the flag word come groups. Each is an immediate, followed by as many operands as its bits 3
    /// to 15 say.
    static INLINE_ASM: Error "inline-asm" in_every_release true
    bad "INLINEASM &\"s_nop $0\", 1, 13"
    good "INLINEASM &\"s_nop $0\", 1, 13, 7"
}

pub(super) fn check(function: &Function, report: &mut Report) {
    for instr in function.instructions_with(Traits::INLINE_ASM) {
        let [string, flags, ..] = instr.operands() else {
            let message = "inline asm needs a string and a flag word";
            report.instruction(&INLINE_ASM, instr, instr.opcode_span(), "Too few operands on inline asm", message);
            continue;
        };
        if !matches!(string.kind(), OperandKind::ExternalSymbol) {
            let message = "inline asm starts with its text, written `&\"...\"`";
            report.instruction(&INLINE_ASM, instr, string.span(), "Asm string must be an external symbol", message);
        }
        check_flags(instr, flags, report);
        check_groups(instr, report);
        if instr.name() == "INLINEASM_BR" && function.cfg_is_intact {
            check_targets(instr, report);
        }
    }
}

fn check_flags(instr: Instr, flags: &Operand, report: &mut Report) {
    let may_unwind = instr.function.has(release::INLINE_ASM_MAY_UNWIND);
    let limit = AsmFlags::UNWINDS.bits() << u32::from(may_unwind);
    let Some(word) = flags.immediate() else {
        let message = "the flag word must be an immediate";
        report.instruction(&INLINE_ASM, instr, flags.span(), "Asm flags must be an immediate", message);
        return;
    };
    if !(0..limit).contains(&word) {
        let message = format!("the flag word must be below {limit}");
        report.operand(&INLINE_ASM, instr, AsmFlags::OPERAND, "Unknown asm flags", message);
    }
}

fn check_groups(instr: Instr, report: &mut Report) {
    let (operands, mut next) = (instr.operands(), AsmFlags::OPERAND + 1);
    if let Some((start, last)) = instr.asm_groups().last() {
        next = start + 1 + last.size();
        if next > operands.len() {
            let (announced, given) = (count(last.size(), "operand"), operands.len() - start - 1);
            let message = format!("this group announces {announced}, but has {given}");
            report.instruction(&INLINE_ASM, instr, operands[start].span(), "Missing operands in last group", message);
        }
    }
    if operands.get(next).is_some_and(|operand| matches!(operand.kind(), OperandKind::Metadata)) {
        next += 1;
    }
    for index in (next..operands.len()).filter(|&index| !operands[index].is_implicit()) {
        let message = "this is in no group, and only implicit registers may follow the groups";
        report
            .operand(&INLINE_ASM, instr, index, "Expected implicit register after groups", message)
            .explains_instruction();
    }
}

fn check_targets(instr: Instr, report: &mut Report) {
    for (index, operand) in instr.operands().iter().enumerate() {
        let Some(target) = operand.block().map(|id| instr.function.block(id)) else { continue };
        if !instr.block().has_successor(target) {
            let message = format!("the asm can jump to {}, which is not among the block's successors", target.name());
            report
                .operand(&INLINE_ASM, instr, index, "INLINEASM_BR indirect target missing from successor list", message)
                .llc(
                    "INLINEASM_BR indirect target predecessor list missing parent",
                    Subject::Operand(instr.id(), index),
                );
        }
    }
}
