//! RISC-V, 32-bit and 64-bit.

mod behaviour;
mod checks;
mod comments;
mod immediates;
mod registers;

use isa::{OpcodeFlags, Reg};

use crate::model::{Backend, Block, Branch, Checks, Constants, Exit, Function, Instr, Logic, Notation, Reserved};

pub(super) static BACKEND: Backend = Backend {
    constants: Constants {
        stack_ids: Some(&["default", "scalable-vector"]),
        likely_triples: &["riscv64", "riscv32"],
        ..Constants::PLAIN
    },
    logic: &RiscV,
    behaviour: &RiscV,
    notation: &RiscV,
    checks: Checks {
        errors: checks::run,
        rules: &[&[&checks::RISCV_IMMEDIATE, &checks::RISCV_ROUNDING_MODE]],
        ..Checks::NONE
    },
    ..Backend::UNKNOWN
};

struct RiscV;

impl Logic for RiscV {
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

    fn may_use_setjmp_exceptions(&self, _: &Function) -> bool {
        false
    }

    fn vector_index_bits(&self, function: &Function) -> Option<u64> {
        Some(register_bits(function).into())
    }
}

impl Notation for RiscV {
    fn immediate_comment(&self, instr: Instr, index: usize, value: i64) -> Option<String> {
        comments::on_immediate(instr, index, value)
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
