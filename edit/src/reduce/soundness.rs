//! What the verifier accepts, and yet leaves a pass free to do anything.
//!
//! A difference between llc's input and its output is a miscompile only if the input's behaviour is defined. So a
//! reduction that keeps one may add none of these.

use isa::OpcodeFlags;
use mir::body::RegisterFlags;
use model::{Block, Function, Instr, Operand};
use verifier::File;

use crate::verdict::Fault;

pub fn liberties(file: &File) -> Vec<Fault> {
    let mut found = Vec::new();
    for &span in &file.outline.functions {
        file.with_function(span, |function| {
            let mut add = |kind, opcode| found.push(Fault::new(kind, &function.name, opcode));
            for instr in function.instructions().filter(|instr| !instr.is_debug()) {
                for operand in instr.operands() {
                    if is_undefined_read(function, operand) {
                        add("undefined value", instr.name());
                    }
                }
                if is_stand_in(instr) {
                    add("stand-in", "");
                }
            }
            for block in function.blocks() {
                if is_dead_end(block) {
                    add("dead end", "");
                }
                if block.is_entered_abnormally() && !block.predecessors().any(may_leave_abnormally) {
                    add("edge with no cause", "");
                }
                if block.is_entry() != (block.predecessors().len() == 0) {
                    add(if block.is_entry() { "loop to the entry" } else { "unreachable block" }, "");
                }
            }
        });
    }
    found
}

fn is_stand_in(instr: Instr) -> bool {
    matches!(instr.name(), "IMPLICIT_DEF" | "G_IMPLICIT_DEF")
}

fn is_undefined_read(function: &Function, operand: &Operand) -> bool {
    let definition = operand.vreg().and_then(|vreg| function.vreg(vreg).first_def);
    operand.is_use()
        && (operand.has(RegisterFlags::UNDEF) || definition.is_some_and(|id| is_stand_in(function.instr(id))))
}

fn may_leave_abnormally(block: Block) -> bool {
    block.instructions().any(|instr| instr.is(OpcodeFlags::CALL) || instr.name() == "INLINEASM_BR")
}

/// Whether control runs off the block's end.
fn is_dead_end(block: Block) -> bool {
    let leaves = |last: Instr| last.bundle().any(|instr| instr.is(OpcodeFlags::RETURN | OpcodeFlags::TRAP));
    block.successors().len() == 0 && !block.top_level().rfind(|instr| !instr.is_debug()).is_some_and(leaves)
}
