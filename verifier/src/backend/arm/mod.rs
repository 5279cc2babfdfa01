//! 32-bit Arm: the A32 and Thumb instruction sets.

mod branches;
mod checks;
mod platform;
mod registers;

use isa::{OpcodeFlags, Reg, Slot};

use self::platform::Platform;
use super::{Backend, Exit};
use crate::Rule;
use crate::model::{Block, Function, Instr, Reserved};
use crate::report::Report;
use crate::schema::Field;

pub(super) struct Arm;

const FUNCTION_INFO: &[Field] = &[Field::flag("isLRSpilled", "The prologue saves the link register.")];

const CONDITIONS: [&str; 15] =
    ["eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le", "al"];

impl Backend for Arm {
    fn function_info(&self) -> Option<&'static [Field]> {
        Some(FUNCTION_INFO)
    }

    fn stack_ids(&self) -> Option<&'static [&'static str]> {
        Some(&["default", "noalloc"])
    }

    fn register_flags(&self) -> Option<&'static [&'static str]> {
        Some(&[])
    }

    fn immediate_comment(&self, instr: Instr, index: usize, value: i64) -> Option<String> {
        let opcode = instr.opcode();
        let is_condition =
            opcode.is(OpcodeFlags::PREDICABLE) && opcode.slots().position(Slot::is_predicate) == Some(index);
        CONDITIONS.get(value as usize).filter(|_| is_condition).map(|name| format!("CC::{name}"))
    }

    fn has_custom_memory(&self, _: &str) -> bool {
        false
    }

    fn reserve(&self, function: &Function, reserved: &mut Reserved) {
        registers::reserve(function, reserved);
    }

    fn callee_saved(&self, function: &Function) -> Option<Vec<Reg>> {
        registers::callee_saved(function)
    }

    fn exit<'f>(&self, block: Block<'f>) -> Option<Exit<'f>> {
        branches::exit(block)
    }

    fn is_predicated(&self, instr: Instr) -> bool {
        branches::is_predicated(instr)
    }

    /// Those of low-overhead loops, which keep the count in `$lr`.
    fn is_unspillable_terminator(&self, instr: Instr) -> bool {
        matches!(instr.name(), "t2LoopEndDec" | "t2DoLoopStartTP" | "t2WhileLoopStartLR" | "t2WhileLoopStartTP")
    }

    fn allows_register_in_pc_relative_slot(&self) -> bool {
        false
    }

    fn may_use_setjmp_exceptions(&self, function: &Function) -> bool {
        Platform::of(function).uses_setjmp_exceptions()
    }

    fn vector_index_bits(&self, _: &Function) -> Option<u64> {
        Some(32)
    }

    fn check_instructions(&self, function: &Function, report: &mut Report) {
        checks::run(function, report);
    }

    fn rules(&self) -> Vec<&'static Rule> {
        vec![&checks::ARM_IMMEDIATE, &checks::ARM_INSTRUCTION]
    }
}
