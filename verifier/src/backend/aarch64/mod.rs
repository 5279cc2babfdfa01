//! AArch64.

mod conventions;
mod function_info;
mod immediates;
mod reserved;

use isa::Reg;
use model::schema::tree::{Mapping, Value};
use model::{Backend, Block, Checks, Constants, Exit, Function, Logic, Notation, Reserved};

use super::recorded;

pub(super) static BACKEND: Backend = Backend {
    constants: Constants {
        likely_triples: &["aarch64-linux-gnu", "arm64-apple-darwin"],
        has_scalar_kinds: Some(true),
        ..Constants::PLAIN
    },
    logic: &AArch64,
    notation: &AArch64,
    checks: Checks {
        errors: immediates::check,
        rules: &[&[&immediates::OFFSET, &immediates::IMMEDIATE]],
        ..Checks::NONE
    },
    ..Backend::UNKNOWN
};

struct AArch64;

impl Logic for AArch64 {
    fn reserve(&self, function: &Function, reserved: &mut Reserved) {
        reserved::reserve(function, reserved);
    }

    fn stack_alignment(&self, _: &Function) -> Option<u64> {
        Some(reserved::STACK_ALIGNMENT)
    }

    fn callee_saved(&self, function: &Function) -> Option<Vec<Reg>> {
        conventions::callee_saved(function)
    }

    fn exit<'f>(&self, block: Block<'f>) -> Option<Exit<'f>> {
        recorded::exit(block)
    }
}

impl Notation for AArch64 {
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
}
