//! X86, in 32-bit and 64-bit mode.

mod addresses;
mod branches;
mod conventions;
mod reserved;

use isa::{Opcode, Reg, SubRegIdx};
use model::{Backend, Block, Checks, Constants, Exit, Function, Logic, Reserved};

pub(super) static BACKEND: Backend = Backend {
    constants: Constants { likely_triples: &["x86_64", "i386"], ..Constants::PLAIN },
    logic: &X86,
    checks: Checks { errors: addresses::check, rules: &[&[&addresses::ADDRESS]], ..Checks::NONE },
    ..Backend::UNKNOWN
};

struct X86;

impl Logic for X86 {
    fn adjust(&self, function: &mut Function) {
        function.replaced_class = conventions::tail_call_classes(function);
    }

    fn reserve(&self, function: &Function, reserved: &mut Reserved) {
        reserved::reserve(function, reserved);
    }

    fn stack_alignment(&self, function: &Function) -> Option<u64> {
        Some(reserved::stack_alignment(function))
    }

    fn callee_saved(&self, function: &Function) -> Option<Vec<Reg>> {
        conventions::callee_saved(function)
    }

    fn call_frame_opcodes(&self, function: &Function) -> Option<(Opcode, Opcode)> {
        let has_wide_pointers = is_64_bit(function) && !function.subtarget.triple().as_str().contains("x32");
        let [setup, destroy] = if has_wide_pointers {
            ["ADJCALLSTACKDOWN64", "ADJCALLSTACKUP64"]
        } else {
            ["ADJCALLSTACKDOWN32", "ADJCALLSTACKUP32"]
        };
        function.isa.opcode_named(setup).zip(function.isa.opcode_named(destroy))
    }

    fn exit<'f>(&self, block: Block<'f>) -> Option<Exit<'f>> {
        branches::exit(block)
    }

    /// In 32-bit mode, only the four registers that have a high byte have a low one.
    fn stricter_part(&self, function: &Function, part: SubRegIdx) -> SubRegIdx {
        if function.isa.subreg_name(part) != "sub_8bit" || is_64_bit(function) {
            return part;
        }
        function.isa.subreg_named("sub_8bit_hi").unwrap_or(part)
    }
}

/// This includes x32, whose pointers are narrow. The other architectures are `i386` and its successors.
fn is_64_bit(function: &Function) -> bool {
    !function.subtarget.triple().arch().starts_with('i')
}
