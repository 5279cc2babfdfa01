//! AArch64.

mod branches;
mod conventions;
mod immediates;
mod reserved;

use isa::Reg;

use super::{Backend, Exit};
use crate::Rule;
use crate::model::{Block, Function, Reserved};
use crate::print::tree::{Mapping, Value};
use crate::report::Report;
use crate::schema::Field;
use crate::schema::Shape::{Bool, Unsigned};

#[rustfmt::skip]
const FUNCTION_INFO: &[Field] = &[
    Field::optional("hasRedZone", Bool, "The function keeps data below the stack pointer."),
    Field::optional("stackSizeSVE", Unsigned(64), "The size of the scalable stack objects, in bytes per 128 bits of vector.").since(21).removed_in(22),
    Field::optional("stackSizeZPR", Unsigned(64), "The size of the scalable vectors on the stack, in bytes per 128 bits of vector.").since(22),
    Field::optional("stackSizePPR", Unsigned(64), "The size of the predicates on the stack, in bytes per 128 bits of vector.").since(22),
    Field::optional("hasStackFrame", Bool, "The function has a stack frame.").since(22),
    Field::optional("hasStreamingModeChanges", Bool, "The function enters or leaves SME's streaming mode.").since(22),
];

pub(super) struct AArch64;

impl Backend for AArch64 {
    fn function_info(&self) -> Option<&'static [Field]> {
        Some(FUNCTION_INFO)
    }

    /// llc works out the largest call frame as soon as it has read the function.
    fn complete_header(&self, function: &Function, header: &mut Mapping) {
        let Some((setup, destroy)) = function.isa.call_frame_opcodes() else { return };
        let pseudos = function.instructions().filter(|instr| [setup, destroy].contains(&instr.opcode()));
        let largest = pseudos.filter_map(|instr| instr.operand(0)?.immediate()).max().unwrap_or(0);
        header.edit("frameInfo", |frame| {
            if frame.number("maxCallFrameSize").is_none_or(|size| size == u64::from(u32::MAX)) {
                frame.set("maxCallFrameSize", Value::word(largest as u32));
            }
        });
    }

    fn stack_ids(&self) -> Option<&'static [&'static str]> {
        Some(&["default", "scalable-vector", "scalable-predicate-vector", "noalloc"])
    }

    fn register_flags(&self) -> Option<&'static [&'static str]> {
        Some(&[])
    }

    fn has_custom_memory(&self, _: &str) -> bool {
        false
    }

    fn reserve(&self, function: &Function, reserved: &mut Reserved) {
        reserved::reserve(function, reserved);
    }

    fn callee_saved(&self, function: &Function) -> Option<Vec<Reg>> {
        conventions::callee_saved(function)
    }

    fn exit<'f>(&self, block: Block<'f>) -> Option<Exit<'f>> {
        branches::exit(block)
    }

    fn allows_register_in_pc_relative_slot(&self) -> bool {
        false
    }

    /// Even where pointers have 32 bits.
    fn vector_index_bits(&self, _: &Function) -> Option<u64> {
        Some(64)
    }

    fn check_instructions(&self, function: &Function, report: &mut Report) {
        immediates::check(function, report);
    }

    fn rules(&self) -> Vec<&'static Rule> {
        vec![&immediates::OFFSET, &immediates::IMMEDIATE]
    }
}
