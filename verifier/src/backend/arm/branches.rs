//! Predication, and how blocks end.

use isa::OpcodeFlags;
use model::{Block, Branch, Exit, Function, Instr};

/// The condition code that always holds.
const ALWAYS: i64 = 14;

/// A `BUNDLE` is predicated if any of its members is.
pub(super) fn is_predicated(instr: Instr) -> bool {
    if instr.name() == "BUNDLE" { instr.bundle().any(has_condition) } else { has_condition(instr) }
}

fn has_condition(instr: Instr) -> bool {
    let opcode = instr.opcode();
    let condition = || opcode.slots().zip(instr.operands()).find(|(slot, _)| slot.is_predicate());
    opcode.is(OpcodeFlags::PREDICABLE) && condition().is_some_and(|(_, code)| code.immediate() != Some(ALWAYS))
}

/// Reads the block backwards, bundle members included. Each branch puts itself before the ending found so far.
pub(super) fn exit(block: Block) -> Option<Exit> {
    let mut exit = Exit::FallThrough;
    let mut rest = block.instructions().rev().peekable();
    // Once the search for the next branch is on, it passes any instruction.
    while rest.peek().is_some_and(|&instr| may_follow_branch(instr)) {
        let Some(instr) = rest.find(|&instr| steers(instr)) else { break };
        let target = match instr.name() {
            "B" | "tB" | "t2B" => {
                let jump = Branch::at(instr, 0)?;
                // A predicated jump takes the place of the first target, and leaves the rest as it is.
                exit = match exit {
                    Exit::Conditional(_) if is_predicated(instr) => Exit::Conditional(jump),
                    Exit::TwoWay(_, otherwise) if is_predicated(instr) => Exit::TwoWay(jump, otherwise),
                    _ => Exit::Jump(jump),
                };
                continue;
            }
            "Bcc" | "tBcc" | "t2Bcc" => 0,
            "t2LoopEnd" if pipelines_loops(block.function) => 1,
            _ => return None,
        };
        let branch = Branch::at(instr, target)?;
        exit = match exit {
            Exit::FallThrough => Exit::Conditional(branch),
            Exit::Jump(jump) => Exit::TwoWay(branch, jump),
            Exit::Conditional(_) | Exit::TwoWay(..) => return None,
        };
    }
    Some(exit)
}

fn may_follow_branch(instr: Instr) -> bool {
    instr.is(OpcodeFlags::TERMINATOR) || instr.name().starts_with("DBG_VALUE") || is_predicated(instr)
}

/// Whether this is a terminator that has a say in where control goes.
fn steers(instr: Instr) -> bool {
    instr.is(OpcodeFlags::TERMINATOR)
        && !instr.is_debug()
        && instr.name() != "t2DoLoopStartTP"
        && !instr.name().contains("SpeculationBarrier")
}

/// The pipeliner needs to see through the end of a loop. It also needs a scheduling model, which these CPUs have.
fn pipelines_loops(function: &Function) -> bool {
    #[rustfmt::skip]
    const MODELLED: [&str; 11] = [
        "cortex-m3", "cortex-m4", "cortex-m7", "cortex-m33", "cortex-m35p", "cortex-m52", "cortex-m55", "cortex-m85",
        "sc300", "star-mc1", "star-mc3",
    ];
    function.cpu_is_known && function.subtarget.has("use-mipipeliner") && MODELLED.contains(&function.subtarget.cpu())
}
