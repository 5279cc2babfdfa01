//! How a block ends. llc understands at most two terminators.

use isa::OpcodeFlags;

use crate::model::{Block, Branch, Exit, Instr};

pub(super) fn exit(block: Block) -> Option<Exit> {
    let mut code =
        block.top_level().rev().skip_while(|instr| instr.is_debug() || instr.name() == "PSEUDO_PROBE").peekable();
    // A barrier against speculation stands behind the branch that it guards.
    if code.next_if(|instr| instr.name().starts_with("SpeculationBarrier")).is_some() {
        code.peek()?;
    }
    let mut terminators = code.take_while(|instr| instr.is(OpcodeFlags::TERMINATOR)).fuse();
    match [terminators.next(), terminators.next(), terminators.next()] {
        [None, ..] => Some(Exit::FallThrough),
        [Some(only), None, _] => jump(only).map(Exit::Jump).or_else(|| conditional(only).map(Exit::Conditional)),
        [Some(last), Some(first), None] => {
            let last = jump(last)?;
            jump(first).map(Exit::Jump).or_else(|| Some(Exit::TwoWay(conditional(first)?, last)))
        }
        _ => None,
    }
}

fn jump(instr: Instr) -> Option<Branch> {
    Branch::at(instr, 0).filter(|_| instr.name() == "B")
}

fn conditional(instr: Instr) -> Option<Branch> {
    let target = match instr.name() {
        "Bcc" | "CBZW" | "CBZX" | "CBNZW" | "CBNZX" => 1,
        "TBZW" | "TBZX" | "TBNZW" | "TBNZX" => 2,
        "CBWPri" | "CBXPri" | "CBWPrr" | "CBXPrr" | "CBBAssertExt" | "CBHAssertExt" => 3,
        _ => return None,
    };
    Branch::at(instr, target)
}
