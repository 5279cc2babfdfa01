//! RISC-V, 32-bit and 64-bit.

mod checks;
mod comments;
mod immediates;
mod registers;

use isa::Reg;
use model::{Backend, Block, Checks, Constants, Exit, Function, Instr, Logic, Notation, Reserved};

use super::recorded;

pub(super) static BACKEND: Backend = Backend {
    constants: Constants { likely_triples: &["riscv64", "riscv32"], ..Constants::PLAIN },
    logic: &RiscV,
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

    fn stack_alignment(&self, function: &Function) -> Option<u64> {
        (function.cpu_is_known && !function.machine.abi.is_overridden).then(|| registers::stack_alignment(function))
    }

    fn callee_saved(&self, function: &Function) -> Option<Vec<Reg>> {
        registers::callee_saved(function)
    }

    fn exit<'f>(&self, block: Block<'f>) -> Option<Exit<'f>> {
        recorded::exit(block)
    }

    fn may_use_setjmp_exceptions(&self, _: &Function) -> bool {
        false
    }
}

impl Notation for RiscV {
    fn immediate_comment(&self, instr: Instr, index: usize, value: i64) -> Option<String> {
        comments::on_immediate(instr, index, value)
    }
}

/// The width of an integer register, which RISC-V calls XLEN.
fn register_bits(function: &Function) -> u32 {
    function.subtarget.pointer_bits(0)
}
