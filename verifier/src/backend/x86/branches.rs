//! How a block ends. A floating-point comparison takes two conditional jumps, which count as one branch.

use isa::OpcodeFlags;
use mir::body::{BlockFlags, RegisterFlags};
use model::{Block, BlockId, Branch, Exit, Instr};

// Condition codes. The hardware has sixteen, and LLVM numbers two combinations after them.
const EQUAL: i64 = 4;
const NOT_EQUAL: i64 = 5;
const PARITY: i64 = 10;
const NO_PARITY: i64 = 11;
const NOT_EQUAL_OR_PARITY: i64 = 16;
const EQUAL_AND_NO_PARITY: i64 = 17;
const INVALID: i64 = 18;

/// llc reads the terminators from the last to the first, and each changes what it has understood so far.
pub(super) fn exit(block: Block) -> Option<Exit> {
    let code = block.top_level().rev().filter(|instr| !instr.is_debug());
    let (mut exit, mut condition) = (Exit::FallThrough, INVALID);
    for instr in code.take_while(|instr| instr.is(OpcodeFlags::TERMINATOR)) {
        let branch = Branch::at(instr, 0)?;
        if instr.name() == "JMP_1" {
            exit = match exit {
                Exit::FallThrough | Exit::Jump(_) => Exit::Jump(branch),
                Exit::Conditional(_) => Exit::Conditional(branch),
                Exit::TwoWay(_, otherwise) => Exit::TwoWay(branch, otherwise),
            };
            continue;
        }
        let own = condition_of(instr)?;
        (exit, condition) = match exit {
            Exit::FallThrough => (Exit::Conditional(branch), own),
            Exit::Jump(jump) => (Exit::TwoWay(branch, jump), own),
            Exit::Conditional(later) => {
                (exit, combine((own, branch), (condition, later), || other_successor(block, later.target))?)
            }
            Exit::TwoWay(later, jump) => (exit, combine((own, branch), (condition, later), || Some(jump.target))?),
        };
    }
    Some(exit)
}

/// `None` for anything but a conditional jump on flags that are defined.
fn condition_of(instr: Instr) -> Option<i64> {
    let flags = instr.function.isa.reg_named("eflags");
    let read = instr.operands().iter().find(|operand| operand.is_use() && operand.reg() == flags)?;
    let is_understood = instr.name().starts_with("JCC_") && !read.has(RegisterFlags::UNDEF);
    instr.operand(1)?.immediate().filter(|&condition| is_understood && condition != INVALID)
}

/// The condition under which two conditional jumps reach the target of the second, if they make one two-way choice.
fn combine(first: (i64, Branch), second: (i64, Branch), otherwise: impl Fn() -> Option<BlockId>) -> Option<i64> {
    let share_target = first.1.target == second.1.target;
    match (first.0, second.0) {
        (one, other) if one == other && share_target => Some(one),
        (NOT_EQUAL, PARITY) | (PARITY, NOT_EQUAL) if share_target => Some(NOT_EQUAL_OR_PARITY),
        (NOT_EQUAL, NO_PARITY) | (PARITY, EQUAL) if otherwise() == Some(first.1.target) => Some(EQUAL_AND_NO_PARITY),
        _ => None,
    }
}

/// Where the successor list says that control goes if it does not go to `taken`. `None` if there are several places.
fn other_successor(block: Block, taken: BlockId) -> Option<BlockId> {
    let ordinary = block.successors().filter(|successor| !successor.syntax().flags.contains(BlockFlags::LANDING_PAD));
    let mut others = ordinary.clone().map(Block::id).filter(|&id| id != taken);
    match (others.next(), others.next()) {
        (None, _) => ordinary.map(Block::id).next(),
        (only, None) => only,
        _ => None,
    }
}
