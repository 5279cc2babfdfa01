//! Conventions in which the callee pops its arguments. Once frames are lowered, no operand says how many bytes that is.

use isa::OpcodeFlags;
use mir::body::InstructionFlags;
use model::{Function, Instr, InstrId};
use rustc_hash::FxHashSet;

use super::abi::callee;
use super::analysis::Analysis;
use super::directives::Directive;

/// Whether the function may pop its own arguments, or pass more of them to a tail call than it got.
pub(super) fn moves_own_arguments(function: &Function) -> bool {
    match function.convention_keyword() {
        Some("tailcc" | "swifttailcc") | None => true,
        // These do so under `-tailcallopt`.
        Some("fastcc" | "ghccc") => function.frame.objects.iter().any(|it| it.is_fixed && !it.is_spill_slot),
        Some(_) => false,
    }
}

/// The calls that may pop their arguments. `analysis` must have been made as if none did.
pub(super) fn calls_that_may_pop(analysis: &Analysis) -> FxHashSet<InstrId> {
    let function = analysis.function;
    if function.isa.name() == "RISCV" {
        return FxHashSet::default();
    }
    let is_32_bit = analysis.abi.word == 4;
    let has_popping_calls = function.ir.is_some_and(|ir| ir.text().contains("tailcc "))
        || matches!(function.calling_convention(), Some("tailcc" | "swifttailcc"));
    let mut popping = FxHashSet::default();
    for block in function.blocks() {
        // The last call that only the code after it can tell about, and the stack pointer there.
        let mut open = None;
        analysis.replay(block, |instr, state| {
            let pointer = state.get(analysis.stack_pointer);
            if let Some((call, before)) = open {
                // The caller takes the room back, or tells the unwinder that it is gone.
                let adjusts_cfa = matches!(analysis.directives.get(&instr.id()), Some(Directive::Adjust(..0)));
                if pointer.offset < before || (pointer.offset == before && adjusts_cfa) {
                    popping.insert(call);
                }
                if pointer.offset != before || instr.has_flag(InstructionFlags::FRAME_SETUP) {
                    open = None;
                }
            }
            if instr.opcode().is(OpcodeFlags::CALL) && !instr.opcode().is(OpcodeFlags::RETURN) {
                let callee = declared_callee(instr);
                open =
                    callee.is_none_or(|it| it.calling_convention().is_some()).then_some((instr.id(), pointer.offset));
                if callee.map_or(is_32_bit || has_popping_calls, |callee| is_declared_to_pop(callee, is_32_bit)) {
                    popping.insert(instr.id());
                }
            }
        });
    }
    popping
}

fn declared_callee(call: Instr<'_>) -> Option<&mir::ir::Function<'_>> {
    call.function.module.filter(|_| !call.function.is_dump())?.function_named(callee(call)?)
}

fn is_declared_to_pop(callee: &mir::ir::Function, is_32_bit: bool) -> bool {
    match callee.calling_convention() {
        Some("tailcc" | "swifttailcc") => true,
        // 32-bit X86 pops the address of a result in memory.
        None | Some("ccc") => is_32_bit && callee.parameters.contains("sret"),
        Some(_) => is_32_bit,
    }
}
