//! The stack pointer at returns, joins and calls.

use isa::OpcodeFlags;
use mir::body::InstructionFlags;
use model::diagnostic::Reason;
use model::spelling::count;
use model::{Block, BlockId, Instr, Operand, rule};
use rustc_hash::{FxHashMap, FxHashSet};

use super::abi::{callee, is_interrupt_return};
use super::analysis::Analysis;
use super::state::{Base, State, Value};
use super::{Found, popping};

rule! {
    /// The stack pointer is wrong at a return, at a call or where paths join.
    ///
    /// At a return or a tail call it must be back at its value on entry, and at a call it must be aligned as the ABI
    /// asks. Paths that join must agree about it, unless a frame pointer recovers it. llc checks none of this once the
    /// frame is lowered.
    pub(super) static STACK_POINTER: Warning "stack-pointer" with "-mtriple=riscv64"
    bad "frameInfo: { stackSize: 32 }\n\n$x2 = frame-setup ADDI $x2, -32\n$x2 = frame-destroy ADDI $x2, 16\nPseudoRET"
    good "frameInfo: { stackSize: 32 }\n\n$x2 = frame-setup ADDI $x2, -32\n$x2 = frame-destroy ADDI $x2, 32\nPseudoRET"
}

const CHECK: &str = "the stack pointer";

pub(super) fn check(analysis: &Analysis, found: &mut Found) {
    let returns = analysis.returns();
    let is_lost_in_join = returns.iter().any(|(_, it)| matches!(it.get(analysis.stack_pointer).base, Base::Joined(_)));
    check_joins(analysis, is_lost_in_join, found);
    if !found.warnings.is_empty() {
        return;
    }
    for (instr, state) in &returns {
        check_return(analysis, *instr, state, found);
    }
    if found.warnings.is_empty() {
        check_calls(analysis, found);
    }
}

fn check_joins(analysis: &Analysis, is_lost_in_join: bool, found: &mut Found) {
    let (function, pointer) = (analysis.function, analysis.stack_pointer);
    let mut first_arrivals = FxHashMap::<BlockId, (Block, Value)>::default();
    for from in function.blocks() {
        for (to, state) in analysis.edges(from) {
            let (to, value) = (function.block(*to), state.get(pointer));
            let Some(top) = analysis.at_top(to).filter(|top| top.get(pointer).base == Base::Joined(to.id())) else {
                continue;
            };
            let (other, expected) = match value.base == Base::Joined(to.id()) {
                true => (None, top.get(pointer)),
                false => {
                    let &mut (other, expected) = first_arrivals.entry(to.id()).or_insert((from, value));
                    (Some(other), expected)
                }
            };
            // Code that only traps or ends the program is shared whatever the stack holds.
            let is_dead_end = to.successors().len() == 0 && !to.instructions().any(|it| it.is(OpcodeFlags::RETURN));
            let has_frame_pointer =
                || top.variables.iter().any(|held| analysis.is_on_stack(held.value) && held.value != top.get(pointer));
            let is_followed = !matches!(value.base, Base::Chosen { .. });
            if value.base != expected.base || value.offset == expected.offset || is_dead_end || !is_followed {
                continue;
            }
            if is_lost_in_join || !has_frame_pointer() {
                let distance = distance(value.offset.wrapping_sub(expected.offset), ["lower", "higher"]);
                let message = match other {
                    Some(other) => format!(
                        "the stack pointer is {distance} coming from {} than from {}",
                        from.name(),
                        other.name()
                    ),
                    None => format!("the stack pointer is {distance} each time that {} comes back here", from.name()),
                };
                return found.warn(&STACK_POINTER, to.syntax().label, message, last_write(analysis, state));
            }
        }
    }
}

fn check_return(analysis: &Analysis, instr: Instr, state: &State, found: &mut Found) {
    let mut value = state.get(analysis.stack_pointer);
    if is_interrupt_return(instr) {
        // The pseudo pops this much first.
        value = value.plus(instr.operand(0).and_then(Operand::immediate).unwrap_or(0));
    }
    let is_at_return_address = state.slot(value).is_some_and(|slot| slot.held.value.base == Base::ReturnAddress);
    let Some(offset) = analysis.offset_of(value) else { return found.skip(CHECK, || analysis.why_lost(value, instr)) };
    let excess = offset.wrapping_sub(analysis.abi.error_code);
    if excess == 0 || is_at_return_address {
        return;
    }
    let is_tail_call = instr.opcode().is(OpcodeFlags::CALL);
    let pops_before_return = analysis.function.isa.name() == "AArch64";
    if (is_tail_call || pops_before_return) && popping::moves_own_arguments(analysis.function) {
        return found.skip(CHECK, || Reason::new(instr.opcode_span(), "the calling convention may pop arguments here"));
    }
    let message = format!(
        "the stack pointer is {} at this {}",
        distance(excess, ["too low", "too high"]),
        if is_tail_call { "tail call" } else { "return" }
    );
    found.warn(&STACK_POINTER, instr.opcode_span(), message, last_write(analysis, state));
}

fn check_calls(analysis: &Analysis, found: &mut Found) {
    let abi = &analysis.abi;
    let Some(alignment) = abi.alignment else { return };
    let mut reported = FxHashSet::default();
    for block in analysis.function.blocks().filter(|block| block.instructions().any(is_ordinary_call)) {
        analysis.replay(block, |instr, state| {
            let value = state.get(analysis.stack_pointer);
            let from_aligned = match value.base {
                _ if !is_ordinary_call(instr) => return,
                Base::Entry(_) => value.offset.wrapping_sub(abi.pushed_by_call + abi.error_code),
                Base::Chosen { is_aligned: true, .. } => value.offset,
                _ => return,
            };
            let excess = from_aligned.rem_euclid(alignment);
            if excess != 0 && reported.insert(excess) {
                let excess = count(excess as usize, "byte");
                let message = format!("the stack pointer is {excess} past a multiple of {alignment} at this call");
                found.warn(&STACK_POINTER, instr.opcode_span(), message, last_write(analysis, state));
            }
        });
    }
}

/// The routines that probe or extend the stack are called before there is a frame, and ask for no alignment.
pub(super) fn is_ordinary_call(instr: Instr) -> bool {
    instr.opcode().is(OpcodeFlags::CALL)
        && !instr.opcode().is(OpcodeFlags::RETURN)
        && !instr.has_flag(InstructionFlags::FRAME_SETUP)
        && instr.operands().iter().any(Operand::is_mask)
        && !callee(instr).is_some_and(|name| name.starts_with("__morestack"))
}

fn last_write(analysis: &Analysis, state: &State) -> Vec<(mir::Span, String)> {
    let by = state.held(analysis.stack_pointer.variable).by;
    Vec::from_iter(by.map(|by| (analysis.function.instr(by).opcode_span(), "it is last set here".to_owned())))
}

fn distance(bytes: i64, [below, above]: [&str; 2]) -> String {
    format!("{} {}", count(bytes.unsigned_abs() as usize, "byte"), if bytes < 0 { below } else { above })
}
