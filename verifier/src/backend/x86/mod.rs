//! X86, in 32-bit and 64-bit mode.

mod addresses;
mod branches;
mod conventions;
mod reserved;

use isa::{Reg, SubRegIdx};

use super::{Backend, Exit};
use crate::Rule;
use crate::model::{Block, Function, Reserved};
use crate::report::Report;
use crate::schema::{Field, Shape};

const FUNCTION_INFO: &[Field] = &[Field::new(
    "amxProgModel",
    Shape::OneOf(&["None", "DirectReg", "ManagedRA"]),
    "None",
    "Who assigns the AMX tile registers: nobody, the programmer or the register allocator.",
)
.since(19)];

pub(super) struct X86;

impl Backend for X86 {
    fn function_info(&self) -> Option<&'static [Field]> {
        Some(FUNCTION_INFO)
    }

    /// The return address comes first.
    fn local_area_offset(&self, function: &Function) -> i64 {
        if is_64_bit(function) { -8 } else { -4 }
    }

    fn stack_ids(&self) -> Option<&'static [&'static str]> {
        Some(&["default", "noalloc"])
    }

    fn register_flags(&self) -> Option<&'static [&'static str]> {
        Some(&[])
    }

    fn has_custom_memory(&self, _: &str) -> bool {
        false
    }

    fn adjust(&self, function: &mut Function) {
        function.replaced_class = conventions::tail_call_classes(function);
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

    /// In 32-bit mode, only the four registers that have a high byte have a low one.
    fn stricter_part(&self, function: &Function, part: SubRegIdx) -> SubRegIdx {
        if function.isa.subreg_name(part) != "sub_8bit" || is_64_bit(function) {
            return part;
        }
        function.isa.subreg_named("sub_8bit_hi").unwrap_or(part)
    }

    fn vector_index_bits(&self, function: &Function) -> Option<u64> {
        Some(function.subtarget.pointer_bits(0).into())
    }

    fn check_instructions(&self, function: &Function, report: &mut Report) {
        addresses::check(function, report);
    }

    fn rules(&self) -> Vec<&'static Rule> {
        vec![&addresses::ADDRESS]
    }
}

/// This includes x32, whose pointers are narrow. The other architectures are `i386` and its successors.
fn is_64_bit(function: &Function) -> bool {
    !function.subtarget.triple().arch().starts_with('i')
}
