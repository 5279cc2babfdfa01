//! Cuts code into functions and blocks.

use std::ops::Range;

use isa::OpcodeFlags;
use mir::Span;
use rustc_hash::FxHashMap;

use crate::expression::is_name_part;
use crate::instruction::Value;
use crate::program::{Block, Function, Line, Listing};

/// A long jump adds its target to the program counter within this many lines before it.
const LONG_JUMP_LINES: usize = 16;

/// Where a line may go other than to the next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Jump {
    Nowhere,
    To(usize),
    Return,
    Unknown,
}

pub(crate) fn functions(code: &str, listing: Listing) -> Vec<Function> {
    let targets = Targets::of(code, &listing);
    let jumps: Vec<Jump> = (0..listing.lines.len()).map(|at| targets.jump(at)).collect();
    let starts = function_starts(&listing, &jumps);
    let labels: FxHashMap<_, _> = listing.labels.iter().rev().map(|&(name, at)| (at, Span::of(name, code))).collect();
    let mut lines = listing.lines.into_iter();
    let mut functions = Vec::new();
    for (index, &(start, name)) in starts.iter().enumerate() {
        let range = start..starts.get(index + 1).map_or(jumps.len(), |next| next.0);
        let own: Vec<Line> = lines.by_ref().take(range.len()).collect();
        let descriptor = name.and_then(|name| listing.descriptors.get(name)).cloned();
        let follows_convention =
            listing.is_disassembly || name.is_some_and(|name| listing.function_names.contains(name));
        let is_callable = follows_convention && descriptor.is_none() && jumps[range.clone()].contains(&Jump::Return);
        let is_lost = |jump: &Jump| matches!(jump, Jump::To(to) if !range.contains(to)) || *jump == Jump::Unknown;
        // In a function that does not end the program, a jump through registers is a tail call or a return.
        let ends_program = own.iter().any(|line| name_of(line) == "S_ENDPGM");
        let mut exits = own.iter().zip(&jumps[range.clone()]);
        let lost_jump = exits.position(|(line, jump)| is_lost(jump) && (ends_program || !is_indirect(line)));
        let name = name.map_or(Span::at(own[0].span.start), |name| Span::of(name, code));
        functions.push(Function {
            name,
            blocks: blocks(own, range, &jumps, &labels),
            is_callable,
            descriptor,
            lost_jump,
        });
    }
    functions
}

fn name_of(line: &Line) -> &'static str {
    line.instruction.as_ref().map_or("", |instruction| instruction.name)
}

fn is_indirect(line: &Line) -> bool {
    ["S_SETPC_B64", "S_RFE_B64", "S_ADD_PC_I64", "S_CBRANCH_JOIN"].contains(&name_of(line))
}

fn is_branch(line: &Line) -> bool {
    line.instruction.as_ref().is_ok_and(|instruction| instruction.opcode.is(OpcodeFlags::BRANCH))
}

/// Whether control can fall through to the next line.
fn runs_on(line: &Line) -> bool {
    !is_indirect(line) && !name_of(line).starts_with("S_ENDPGM") && !name_of(line).starts_with("S_BRANCH")
}

pub(crate) fn leaves_block(line: &Line) -> bool {
    is_branch(line) || is_indirect(line)
}

fn is_padding(line: &Line) -> bool {
    ["S_NOP", "S_CODE_END"].contains(&name_of(line))
}

struct Targets<'a> {
    code: &'a str,
    listing: &'a Listing<'a>,
    /// A label that is a number can stand in several places.
    by_label: FxHashMap<&'a str, Vec<usize>>,
    by_address: FxHashMap<u64, usize>,
}

impl<'a> Targets<'a> {
    fn of(code: &'a str, listing: &'a Listing<'a>) -> Targets<'a> {
        let mut by_label = FxHashMap::<_, Vec<_>>::default();
        for &(name, at) in &listing.labels {
            by_label.entry(name).or_default().push(at);
        }
        let by_address =
            listing.addresses.iter().zip(0..).filter_map(|(address, at)| Some(((*address)?, at))).collect();
        Targets { code, listing, by_label, by_address }
    }

    fn jump(&self, at: usize) -> Jump {
        let line = &self.listing.lines[at];
        let (Ok(instruction), true) = (&line.instruction, leaves_block(line)) else { return Jump::Nowhere };
        let Some(operand) = instruction.operands.first() else { return Jump::Unknown };
        let target = match operand.value {
            Value::Immediate(words) if !is_indirect(line) => self.label(&self.code[operand.span], at).or_else(|| {
                let address = self.listing.addresses[at]?.wrapping_add_signed(4 + 4 * i64::from(words as i16));
                self.by_address.get(&address).copied()
            }),
            _ => self.long_jump(at),
        };
        match target {
            Some(target) => Jump::To(target),
            None if &self.code[operand.span] == "s[30:31]" => Jump::Return,
            None => Jump::Unknown,
        }
    }

    fn label(&self, name: &str, from: usize) -> Option<usize> {
        if let Some(places) = self.by_label.get(name.trim_matches('"')) {
            return places.first().copied();
        }
        let places = self.by_label.get(name.strip_suffix(['b', 'f'])?)?;
        let next = places.partition_point(|&place| place <= from);
        places.get(if name.ends_with('f') { next } else { next.checked_sub(1)? }).copied()
    }

    /// The label that is added to the program counter on the way to the jump at `at`.
    fn long_jump(&self, at: usize) -> Option<usize> {
        let before = self.listing.lines[..=at].iter().rev().take(LONG_JUMP_LINES + 1);
        let sums = before.filter(|line| name_of(line).starts_with("S_ADD_")).map(|line| &self.code[line.span]);
        let first_label = |line: &str| {
            line.split(|c| !is_name_part(c))
                .find(|word| word.parse::<u64>().is_err() && self.by_label.contains_key(word))
                .and_then(|word| self.label(word, at))
        };
        sums.filter(|line| !line.contains('@')).find_map(first_label)
    }
}

/// The first line of each function, and its name. A label that is not declared as a function starts one if no path
/// leads past it.
fn function_starts<'a>(listing: &Listing<'a>, jumps: &[Jump]) -> Vec<(usize, Option<&'a str>)> {
    let count = jumps.len();
    // The sum of `crossings` up to a line is the number of jumps that cross the gap before that line.
    let (mut crossings, mut is_target) = (vec![0i64; count + 2], vec![false; count + 1]);
    for (from, jump) in jumps.iter().enumerate() {
        if let Jump::To(to) = *jump {
            crossings[from.min(to) + 1] += 1;
            crossings[from.max(to) + 1] -= 1;
            is_target[to] = true;
        }
    }
    let (mut is_apart, mut crossing, mut flows_in) = (Vec::new(), 0, false);
    for (at, line) in listing.lines.iter().enumerate() {
        crossing += crossings[at];
        is_apart.push(crossing == 0 && !flows_in);
        flows_in = runs_on(line) && (flows_in || is_target[at] || !is_padding(line));
    }
    let mut starts = if count == 0 { Vec::new() } else { vec![(0, None)] };
    for &(name, at) in listing.labels.iter().filter(|label| label.1 < count) {
        let is_declared = listing.function_names.contains(name);
        match starts.last_mut() {
            Some((start, known)) if *start == at => *known = known.filter(|_| !is_declared).or(Some(name)),
            _ if is_declared || (is_apart[at] && !name.starts_with(".L")) => starts.push((at, Some(name))),
            _ => {}
        }
    }
    starts
}

fn blocks(lines: Vec<Line>, range: Range<usize>, jumps: &[Jump], labels: &FxHashMap<usize, Span>) -> Vec<Block> {
    let target = |at: usize| match jumps[at] {
        Jump::To(to) if range.contains(&to) => Some(to),
        _ => None,
    };
    let mut starts = vec![range.start];
    for (at, line) in range.clone().zip(&lines) {
        starts.extend(target(at));
        starts.extend(labels.contains_key(&at).then_some(at));
        starts.extend((leaves_block(line) || !runs_on(line)).then_some(at + 1).filter(|&next| next < range.end));
    }
    starts.sort_unstable();
    starts.dedup();
    let (mut lines, mut blocks) = (lines.into_iter(), Vec::new());
    for (index, &start) in starts.iter().enumerate() {
        let end = starts.get(index + 1).copied().unwrap_or(range.end);
        let lines: Vec<Line> = lines.by_ref().take(end - start).collect();
        let mut successors = Vec::from_iter(target(end - 1).map(|to| starts.partition_point(|&start| start < to)));
        if end < range.end && lines.last().is_some_and(runs_on) && !successors.contains(&(index + 1)) {
            successors.push(index + 1);
        }
        blocks.push(Block { label: labels.get(&start).copied(), lines, successors, is_reachable: false });
    }
    let mut pending = vec![0];
    while let Some(index) = pending.pop() {
        if !std::mem::replace(&mut blocks[index].is_reachable, true) {
            pending.extend(&blocks[index].successors);
        }
    }
    while blocks.last().is_some_and(|block| !block.is_reachable && block.lines.iter().all(is_padding)) {
        blocks.pop();
        let count = blocks.len();
        if let Some(last) = blocks.last_mut() {
            last.successors.retain(|&successor| successor < count);
        }
    }
    blocks
}
