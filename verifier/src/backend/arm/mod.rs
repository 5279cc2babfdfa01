//! 32-bit Arm: the A32 and Thumb instruction sets.

mod branches;
mod checks;
mod hard_float;
mod platform;
mod registers;

use isa::{OpcodeFlags, Reg, Slot};
use model::{Backend, Block, Checks, Constants, Exit, Function, Instr, Logic, Notation, Reserved};

use self::platform::Platform;

pub(super) static BACKEND: Backend = Backend {
    constants: Constants {
        likely_triples: &["armv7a", "thumbv7a", "thumbv8.1m.main", "thumbv6m"],
        features_of_options: &[
            // Code with position-independent data keeps the data's address in `$r9`.
            ("relocation-model", "rwpi", "+reserve-r9"),
            ("relocation-model", "ropi-rwpi", "+reserve-r9"),
            // These pass floats in core registers.
            ("float-abi", "soft", "+soft-float"),
            ("target-abi", "apcs", "+soft-float"),
            ("target-abi", "apcs-gnu", "+soft-float"),
        ],
        ..Constants::PLAIN
    },
    logic: &Arm,
    notation: &Arm,
    checks: Checks {
        errors: checks::run,
        rules: &[&[&checks::ARM_IMMEDIATE, &checks::ARM_INSTRUCTION, &hard_float::ARM_HARD_FLOAT]],
        ..Checks::NONE
    },
    ..Backend::UNKNOWN
};

struct Arm;

const CONDITIONS: [&str; 15] =
    ["eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le", "al"];

impl Logic for Arm {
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

    /// The terminators of low-overhead loops keep the count in `$lr`, so it cannot be spilled.
    fn is_unspillable_terminator(&self, instr: Instr) -> bool {
        matches!(instr.name(), "t2LoopEndDec" | "t2DoLoopStartTP" | "t2WhileLoopStartLR" | "t2WhileLoopStartTP")
    }

    fn may_use_setjmp_exceptions(&self, function: &Function) -> bool {
        Platform::of(function).uses_setjmp_exceptions()
    }
}

impl Notation for Arm {
    fn immediate_comment(&self, instr: Instr, index: usize, value: i64) -> Option<String> {
        let opcode = instr.opcode();
        let is_condition =
            opcode.is(OpcodeFlags::PREDICABLE) && opcode.slots().position(Slot::is_predicate) == Some(index);
        if is_condition { CONDITIONS.get(value as usize).map(|name| format!("CC::{name}")) } else { None }
    }
}
