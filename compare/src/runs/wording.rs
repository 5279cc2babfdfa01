//! Puts inputs and differences in words.

use isa::Reg;
use mir::Span;
use rustc_hash::FxHashSet;
use semantics::interpreter::{Bits, Input, Inputs, Lanes, Step};
use semantics::program::{Kind, Mark, Role, Space};

use super::Bench;
use super::difference::{Difference, What};
use super::lockstep::Run;
use super::order::noun;
use crate::pair::{Pair, Version};

const INPUTS_SHOWN: usize = 4;

fn number(bits: Bits) -> String {
    match bits.value {
        _ if bits.undefined & 1 == 1 => "an undefined value".to_owned(),
        value if bits.undefined != 0 => format!("{} with undefined bits", plain_number(value & !bits.undefined)),
        value => plain_number(value),
    }
}

fn plain_number(value: u128) -> String {
    if value < 10 { value.to_string() } else { format!("{value:#x}") }
}

/// The part of a register that the function takes as an argument, if it does not take the whole.
pub(super) fn narrowest(pair: &Pair, reg: Reg) -> Reg {
    let old = pair.old.function;
    let starts_it = |other: &Reg| match pair.storage.slices(*other) {
        [slice] => slice.offset == 0 && pair.old.program.variables[slice.variable as usize].register == Some((reg, 0)),
        _ => false,
    };
    let live_ins = old.blocks().take(1).flat_map(|entry| entry.live_ins()).map(|live| live.reg);
    let read = old.operands.iter().filter(|operand| operand.is_use()).filter_map(|operand| operand.reg());
    let mask = semantics::execution_mask(old).filter(|&mask| old.isa.overlap(mask, reg));
    mask.or_else(|| read.chain(live_ins).find(starts_it)).unwrap_or(reg)
}

/// "with $w0 = 1 ", or nothing if any input will do. Unless `is_shrunk`, the inputs are those of a seed.
pub(super) fn inputs(bench: &Bench, inputs: &Inputs, run: &Run, difference: &Difference, is_shrunk: bool) -> String {
    let (pair, mut seen) = (bench.pair, FxHashSet::default());
    let lane = bench.lanes[difference.lane.unwrap_or(0)];
    let mut reads: Vec<_> =
        run.records.iter().flat_map(|record| &record.inputs).filter(|read| seen.insert(read.input)).collect();
    let has_inputs = !reads.is_empty();
    reads.retain(|read| inputs.value(read.input, lane, read.input_bits) != 0);
    let describe = |read: &&semantics::interpreter::InputRead| {
        let value = inputs.value(read.input, lane, read.input_bits);
        match read.input {
            Input::Register(reg, 0) => {
                let reg = narrowest(pair, reg);
                let bits = pair.storage.slices(reg).first().map_or(read.bits, |slice| slice.bits);
                format!("${} = {}", pair.old.function.isa.reg_name(reg), plain_number(value & semantics::mask(bits)))
            }
            Input::Register(reg, part) => {
                format!("part {part} of ${} = {}", pair.old.function.isa.reg_name(reg), plain_number(value))
            }
            Input::Memory { space, address, .. } => format!("{} at {}", plain_number(value), place(space, address)),
            Input::Result { barrier, .. } => {
                let instr = run.events[1].get((barrier as usize).wrapping_sub(1)).and_then(|event| event.instr);
                let source = instr.map_or("a call".to_owned(), |id| {
                    format!("the {} on line {}", noun(pair.new.instr(id)), pair.new.line(id))
                });
                format!("{} from {source}", plain_number(value))
            }
        }
    };
    let mut shown: Vec<String> = reads.iter().take(INPUTS_SHOWN).map(describe).collect();
    match reads.len().saturating_sub(INPUTS_SHOWN) {
        0 if shown.is_empty() && has_inputs => shown.push("all inputs 0".to_owned()),
        0 => {}
        more => shown.push(model::spelling::count(more, "more input")),
    }
    let list = match shown.split_last() {
        None => return String::new(),
        Some((last, [])) => last.clone(),
        Some((last, others)) => format!("{} and {last}", others.join(", ")),
    };
    let lanes = if is_shrunk || bench.lanes.len() == 1 {
        String::new()
    } else {
        format!(" in lane {lane}, and others in other lanes,")
    };
    format!("with {list}{lanes} ")
}

fn place(space: Space, address: u64) -> String {
    match space {
        Space::Global => format!("address {address:#x}"),
        Space::Shared => format!("LDS address {address:#x}"),
        Space::Private => format!("scratch address {address:#x}"),
    }
}

/// "the function now returns 1; before, it returned 2"
pub(super) fn effect(bench: &Bench, difference: &Difference) -> String {
    let pair = bench.pair;
    let lane = difference.lane.map_or(String::new(), |lane| format!(" in lane {}", bench.lanes[lane]));
    let there = |version: &Version, id: Option<model::InstrId>| {
        id.map_or("the end".to_owned(), |id| format!("the {} on line {}", noun(version.instr(id)), version.line(id)))
    };
    let (was, now) = (there(&pair.old, difference.instrs[0]), there(&pair.new, difference.instrs[1]));
    match &difference.what {
        What::Argument { argument, values, is_return } => {
            let [old, new] = values.map(number);
            let name = argument.register.map(|(reg, _)| format!("${}", pair.old.function.isa.reg_name(reg)));
            let results = difference.instrs[0]
                .map_or(0, |id| pair.old.instr(id).operands().iter().filter(|it| it.is_use() && it.reads()).count());
            let is_tail_call = difference.instrs[1].is_some_and(|id| pair.new.instr(id).is(isa::OpcodeFlags::CALL));
            match (argument.role, name) {
                (Role::Operand, Some(name)) if *is_return && !is_tail_call && results > 1 => {
                    format!("the function now returns {new} in {name}{lane}; before, it returned {old}")
                }
                (Role::Operand, _) if *is_return && !is_tail_call => {
                    format!("the function now returns {new}{lane}; before, it returned {old}")
                }
                (Role::Operand, Some(name)) => format!("{now} now gets {new} in {name}{lane}; before, it got {old}"),
                (Role::Operand, None) | (_, None) => format!("{now} now gets {new}{lane}; before, it got {old}"),
                (Role::Reserved | Role::InactiveLanes, Some(name)) => {
                    format!("{name} is now {new}{lane} at {now}; before, it was {old}")
                }
                (_, Some(name)) => format!("{name} is {new}{lane} at {now}, where it has to be {old}"),
            }
        }
        What::Memory { address, values, bytes } => {
            let ([old, new], size) = (values.map(number), model::spelling::count(*bytes as usize, "byte"));
            let at = if bench.layouts.iter().any(|layout| layout.is_own_stack(address.space, address.offset)) {
                format!("on the stack that {now} can read")
            } else {
                format!("at {}", place(address.space, address.offset))
            };
            format!("the function now leaves {new} in the {size} {at}{lane}; before, it left {old}")
        }
        What::Event if difference.lane.is_some() => format!("{now} is now reached by other lanes, as{lane}"),
        What::Event => format!("the function now comes to {now}; before, it came to {was} of the old version"),
        What::Trace(_) if difference.instrs[1].is_none() => format!("{was} of the old version is no longer made"),
        What::Trace(Some(Mark::Use)) => format!("{now} now gets another value"),
        What::Trace(_) => format!("{now} now writes something else, or somewhere else"),
        What::LostArgument(reg) => format!("{now} no longer takes ${}", pair.old.function.isa.reg_name(*reg)),
        What::Trap => "the function now traps".to_owned(),
        What::Hang => format!("the function now runs on and on; before, it came to {was} of the old version"),
    }
}

/// The pieces of what a step's first operand gets, or else its first result.
pub(super) fn main_result(step: &Step) -> &[(Lanes, u32)] {
    &step.results[..step.named_results.max(1).min(step.results.len())]
}

pub(super) fn result(step: &Step, lane: usize) -> Option<String> {
    let (mut whole, mut offset) = (Bits::default(), 0);
    for (piece, bits) in main_result(step) {
        if offset + bits > semantics::MAX_BITS {
            return None;
        }
        whole = whole.insert(offset, *bits, piece.get(lane));
        offset += bits;
    }
    (offset > 0 && !step.is_branch).then(|| number(whole))
}

/// Why a difference is no counterexample, and where to say so.
pub(super) fn inconclusive(bench: &Bench, difference: &Difference) -> (Span, String) {
    let pair = bench.pair;
    let one_sided = |version: &Version| {
        let is_one_sided = |kind: &Kind| match *kind {
            Kind::Call(index) => {
                let call = &version.program.calls[index as usize];
                !call.is_known
                    && bench.one_sided.shapes.contains(&call.shape)
                    && !matches!(call.effect, semantics::program::Effect::Mark(_))
            }
            _ => false,
        };
        let mut code = version.program.code().map(|value| version.program.node(value));
        code.find(|node| is_one_sided(&node.kind))?.instr
    };
    let here = pair.new.span_of(difference.instrs[1]);
    let reason = match (&difference.what, one_sided(&pair.new), one_sided(&pair.old)) {
        (What::Trace(Some(mark)), ..) => match mark {
            Mark::Use => "a value that is only used may have changed",
            Mark::FloatException => "the floating-point exceptions that are raised may have changed",
            Mark::UnwindDirective => "a CFI directive is gone, or has passed a call",
            Mark::Dependence => "an access goes by another descriptor or bound",
            Mark::Convergence => "a convergent instruction has changed, or may run with other lanes",
            Mark::CallFrame | Mark::Lifetime => "the frame of a call has changed",
        }
        .to_owned(),
        (_, Some(id), _) => {
            let reason = format!(
                "what `{}` does here is not known, and the old version has no such instruction or another number of them",
                pair.new.instr(id).name()
            );
            return (pair.new.span_of(Some(id)), reason);
        }
        (_, None, Some(id)) => format!("{} is gone or has changed, and what it does is not known", pair.in_old(id)),
        _ => format!(
            "on some input {}, but that may rest on something that a pass is free to change",
            effect(bench, difference)
        ),
    };
    (here, reason)
}
