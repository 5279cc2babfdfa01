//! RISC-V, 32-bit and 64-bit.

mod checks;
mod comments;
mod immediates;
mod registers;

use isa::{OpcodeFlags, Reg};

use super::{Backend, Branch, Exit};
use crate::Rule;
use crate::model::{Block, Function, Instr, Reserved};
use crate::report::Report;
use crate::schema::{Field, Shape};

pub(super) struct RiscV;

#[rustfmt::skip]
const FUNCTION_INFO: &[Field] = &[
    Field::new("varArgsFrameIndex", Shape::Signed(32), "0", "The stack object at which the variadic arguments start."),
    Field::new("varArgsSaveSize", Shape::Signed(32), "0", "The bytes in which variadic argument registers are saved."),
];

impl Backend for RiscV {
    fn function_info(&self) -> Option<&'static [Field]> {
        Some(FUNCTION_INFO)
    }

    fn stack_ids(&self) -> Option<&'static [&'static str]> {
        Some(&["default", "scalable-vector"])
    }

    fn register_flags(&self) -> Option<&'static [&'static str]> {
        Some(&[])
    }

    fn immediate_comment(&self, instr: Instr, index: usize, value: i64) -> Option<String> {
        comments::on_immediate(instr, index, value)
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
        let mut terminators = block
            .top_level()
            .rev()
            .skip_while(|instr| instr.is_debug() || instr.name() == "PSEUDO_PROBE")
            .take_while(|instr| instr.is(OpcodeFlags::TERMINATOR));
        let Some(last) = terminators.next() else { return Some(Exit::FallThrough) };
        match (terminators.next(), terminators.next()) {
            (None, _) => jump(last).map(Exit::Jump).or_else(|| conditional(last).map(Exit::Conditional)),
            (Some(first), None) => Some(Exit::TwoWay(conditional(first)?, jump(last)?)),
            _ => None,
        }
    }

    fn allows_register_in_pc_relative_slot(&self) -> bool {
        false
    }

    fn may_use_setjmp_exceptions(&self, _: &Function) -> bool {
        false
    }

    fn vector_index_bits(&self, function: &Function) -> Option<u64> {
        Some(register_bits(function).into())
    }

    fn check_instructions(&self, function: &Function, report: &mut Report) {
        checks::run(function, report);
    }

    fn rules(&self) -> Vec<&'static Rule> {
        vec![&checks::RISCV_IMMEDIATE, &checks::RISCV_ROUNDING_MODE]
    }
}

/// XLEN.
fn register_bits(function: &Function) -> u32 {
    function.subtarget.pointer_bits(0)
}

/// The opcode alone counts, so a bundle is no branch, whatever it holds.
fn is_direct_branch(instr: Instr) -> bool {
    let opcode = instr.opcode();
    opcode.is(OpcodeFlags::BRANCH) && !opcode.is(OpcodeFlags::INDIRECT_BRANCH | OpcodeFlags::PRE_ISEL)
}

fn jump(instr: Instr) -> Option<Branch> {
    let is_jump = is_direct_branch(instr) && instr.opcode().is(OpcodeFlags::BARRIER);
    Branch::at(instr, instr.opcode().slot_count().checked_sub(1).filter(|_| is_jump)?)
}

/// The target follows the two values that are compared.
fn conditional(instr: Instr) -> Option<Branch> {
    Branch::at(instr, 2).filter(|_| is_direct_branch(instr) && !instr.opcode().is(OpcodeFlags::BARRIER))
}
