//! The layout of `STATEPOINT`.
//!
//! After its results come an id, a byte count, an argument count, the callee and the arguments. Six constants follow,
//! each written `2, value`: the calling convention, flags, and the lengths of the deopt, GC-pointer, alloca and GC-map
//! lists. Each of the first three lengths is followed by its records.

use model::diagnostic::Report;
use model::{Instr, Operand};

use super::pseudos::PSEUDO_OPERAND;

const CONSTANT_MARKER: i64 = 2;

pub(super) fn check(instr: Instr, report: &mut Report) {
    let results = instr.result_count();
    let immediate = |index: usize| instr.operand(index).and_then(Operand::immediate);
    let mut fault = |index: usize, headline: &'static str, message: &str| {
        report.instruction(&PSEUDO_OPERAND, instr, instr.operand_span(index), headline, message).explains_instruction();
    };
    if let Some(index) = (results..results + 3).find(|&index| immediate(index).is_none()) {
        let message = "STATEPOINT starts with three immediates: an id, a byte count and an argument count";
        return fault(index, "meta operands to STATEPOINT not constant!", message);
    }
    // No list is longer than the instruction, whatever its length claims.
    let length = |index| immediate(index).map_or(0, |length| (length as usize).min(instr.operands().len()));
    let after_list = |length_at: usize| {
        let record_size = |at| match immediate(at) {
            Some(0) => 3,
            Some(1) => 4,
            Some(_) => 2,
            None => 1,
        };
        (0..length(length_at)).fold(length_at + 1, |at, _| at + record_size(at))
    };
    let convention = results + 4 + length(results + 2) + 1;
    let deopts = convention + 4;
    let pointers = after_list(deopts) + 1;
    let allocas = after_list(pointers) + 1;
    for value in [convention, convention + 2, deopts, pointers, allocas, after_list(allocas) + 1] {
        if value >= instr.operands().len() {
            let message = "STATEPOINT ends before the last of its six constants";
            fault(value, "stack map constant to STATEPOINT is out of range!", message);
        } else if immediate(value - 1) != Some(CONSTANT_MARKER) || immediate(value).is_none() {
            let message = "expected a constant here, written as `2` and an immediate";
            fault(value - 1, "stack map constant to STATEPOINT not well formed!", message);
        }
    }
    for (index, result) in instr.operands().iter().enumerate().take(results) {
        match result.tied_to() {
            None => {
                return fault(index, "STATEPOINT defs expected to be tied", "this result must be tied to a GC pointer");
            }
            Some(source) if !(pointers + 1..allocas - 1).contains(&source) => {
                let message = "this is tied to a result, but it is not among the GC pointers";
                return fault(source, "STATEPOINT def tied to non-gc operand", message);
            }
            Some(_) => {}
        }
    }
}
