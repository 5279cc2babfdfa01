//! Chooses inputs: first by seed, then by steering comparisons to their edges, and last by forcing branches.

use std::collections::VecDeque;
use std::rc::Rc;

use fixedbitset::FixedBitSet;
use mir::Span;
use model::diagnostic::Diagnostic;
use rustc_hash::{FxHashMap, FxHashSet};
use semantics::interpreter::{Comparison, InputRead, Inputs, Record, Setting};
use semantics::program::{BlockId, Value};
use semantics::{mask, sign_extend};

use super::confirm::Confirmation;
use super::coverage::Coverage;
use super::difference::Difference;
use super::lockstep::{Ending, Run, Then};
use super::order::Order;
use super::{Bench, explain, wording};

/// Seeds beyond this many are tried only while runs are short.
const MIN_SEEDS: u64 = 16;
const MAX_SEEDS: u64 = 160;
/// How often to steer one comparison, and to force one edge.
const MAX_TRIES: u8 = 6;
const MAX_FORKS: usize = 4096;
/// In how many runs each block is searched for misreads. Two values may be the same by chance in one.
const EXAMINATIONS: u8 = 3;

pub(super) struct Search<'s> {
    bench: &'s Bench<'s>,
    pub coverage: Coverage,
    pub order: Order,
    /// The first difference that is no counterexample, and where to say so.
    pub inconclusive: Option<(Span, String)>,
    /// A difference that needs no counterexample.
    pub finding: Option<Diagnostic>,
    /// For each block of the new version, in how many runs it has been searched for misreads.
    examined: Vec<u8>,
    /// How much more work those searches may do.
    examinations_left: usize,
    /// How many runs have agreed.
    pub agreed: usize,
    work: usize,
    /// For each comparison of each version: the outcomes that it has had, and how often it has been steered.
    comparisons: FxHashMap<(usize, Value), (u8, u8)>,
    steered: VecDeque<Inputs>,
    /// For each version, the blocks that some agreeing run has entered.
    entered: [FixedBitSet; 2],
    /// The edges to other blocks that runs have passed by.
    frontier: VecDeque<Fork>,
    forced_tries: FxHashMap<(usize, BlockId), u8>,
}

/// A way to send a run down an edge that it did not take.
struct Fork {
    inputs: Rc<Inputs>,
    /// For each branch that is forced: its number in the run, and the successor that each version is to take.
    forced: Vec<(u32, [u32; 2])>,
    side: usize,
    target: BlockId,
}

const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;

impl<'s> Search<'s> {
    pub fn new(bench: &'s Bench<'s>) -> Search<'s> {
        let pair = bench.pair;
        Search {
            bench,
            coverage: Coverage::new(pair),
            order: Order::default(),
            inconclusive: None,
            finding: None,
            examined: vec![0; pair.new.program.blocks.len()],
            examinations_left: bench.budget.examinations,
            agreed: 0,
            work: 0,
            comparisons: FxHashMap::default(),
            steered: VecDeque::new(),
            entered: [&pair.old, &pair.new].map(|version| FixedBitSet::with_capacity(version.program.blocks.len())),
            frontier: VecDeque::new(),
            forced_tries: FxHashMap::default(),
        }
    }

    /// A counterexample, if there is one to be found.
    pub fn run(&mut self) -> Option<Inputs> {
        let budget = self.bench.budget.search;
        for seed in 0..MAX_SEEDS {
            if self.work > if seed < MIN_SEEDS { budget / 2 } else { budget / 4 } {
                break;
            }
            let inputs = Inputs::new(seed, Rc::clone(&self.bench.constants));
            if self.try_inputs(&inputs) {
                return Some(inputs);
            }
        }
        // A difference that rests on an unknown opcode will mostly be there on every input.
        let budget = if self.inconclusive.is_some() { budget / 2 } else { budget };
        while self.work < budget
            && let Some(inputs) = self.steered.pop_front()
        {
            if self.try_inputs(&inputs) {
                return Some(inputs);
            }
        }
        while self.work < 2 * budget
            && !self.coverage.is_complete()
            && self.finding.is_none()
            && (self.inconclusive.is_none() || self.bench.edit.keeps_cfg)
            && let Some(fork) = self.frontier.pop_front()
        {
            self.try_fork(&fork);
        }
        None
    }

    /// Runs both versions on the inputs, and says whether those are a counterexample.
    fn try_inputs(&mut self, inputs: &Inputs) -> bool {
        let bench = self.bench;
        let run = bench.run(inputs, bench.setting(), Then::Stop);
        self.work += run.work + 200;
        match &run.ending {
            Ending::Differs(difference) if difference.is_certain => {
                let (confirmation, wary) = bench.confirm(inputs);
                self.work += 2 * wary.work;
                match confirmation {
                    Confirmation::Counterexample => return true,
                    Confirmation::Void => {}
                    Confirmation::Reordered => self.order.add(&wary),
                    Confirmation::Inconclusive => {
                        self.order.add(&wary);
                        self.note_difference(&run);
                    }
                }
            }
            // It may be uncertain only for breaking a promise.
            Ending::Differs(_) => {
                let wary = bench.run(inputs, bench.wary_setting(), Then::Stop);
                self.work += wary.work;
                self.order.add(&wary);
                self.note_difference(&wary);
            }
            Ending::Agreed | Ending::TooLong => self.accept(&run, true),
            Ending::Undefined => {}
        }
        if let (Ending::Differs(difference), None) = (&run.ending, &self.finding) {
            self.finding = explain::deleted_barrier(bench, inputs, difference);
        }
        self.examine(inputs, bench.setting(), &run);
        for (side, record) in run.records.iter().enumerate() {
            self.steer(inputs, side, record);
        }
        self.note_forks(inputs, &[], &run);
        false
    }

    /// Repeats a run to look for a misread, if it has reached a block that few have.
    fn examine(&mut self, inputs: &Inputs, setting: Setting, run: &Run) {
        let Some(left) = self.examinations_left.checked_sub(run.work) else { return };
        let blocks: FxHashSet<BlockId> = run.records[1].blocks.iter().copied().collect();
        if self.finding.is_some() || blocks.iter().all(|&block| self.examined[block as usize] >= EXAMINATIONS) {
            return;
        }
        self.examinations_left = left;
        for block in blocks {
            self.examined[block as usize] = self.examined[block as usize].saturating_add(1);
        }
        let (misread, work) = self.bench.misread(inputs, setting, None);
        (self.finding, self.work) = (misread, self.work + work / 4);
    }

    fn note_difference(&mut self, run: &Run) {
        if let (Ending::Differs(difference), None) = (&run.ending, &self.inconclusive) {
            self.inconclusive = Some(wording::inconclusive(self.bench, difference));
        }
    }

    /// Forced runs are on paths that no input may take, so only their agreement counts.
    fn try_fork(&mut self, fork: &Fork) {
        let tries = self.forced_tries.entry((fork.side, fork.target)).or_default();
        let is_needed =
            !self.entered[fork.side].contains(fork.target as usize) || self.coverage.is_missing(fork.side, fork.target);
        if !is_needed || *tries >= MAX_TRIES {
            return;
        }
        *tries += 1;
        let setting = Setting { forced: &fork.forced, ..self.bench.setting() };
        let run = self.bench.run(&fork.inputs, setting, Then::Stop);
        self.work += run.work + 200;
        if matches!(run.ending, Ending::Agreed | Ending::TooLong) {
            self.accept(&run, false);
        }
        if let Ending::Differs(Difference { is_certain: true, .. }) = run.ending {
            self.coverage.distrust_forced_runs(fork.side, fork.target);
        }
        self.examine(&fork.inputs, setting, &run);
        if !matches!(run.ending, Ending::Differs(_)) && fork.forced.len() < 24 {
            self.note_forks(&fork.inputs, &fork.forced, &run);
        }
    }

    fn accept(&mut self, run: &Run, is_real: bool) {
        self.agreed += usize::from(is_real);
        for (side, record) in run.records.iter().enumerate() {
            // Of the block that a run stopped in, only a part has been compared.
            let count = run.agreed_blocks[side].saturating_sub(matches!(run.ending, Ending::TooLong).into());
            let busy = record.blocks[..count]
                .iter()
                .enumerate()
                .filter(|(position, _)| !record.idle_blocks.contains(position));
            self.coverage.add(side, &busy.map(|(_, &block)| block).collect::<Vec<_>>(), is_real);
            self.entered[side].extend(record.blocks[..count].iter().map(|&block| block as usize));
        }
        self.order.add(run);
        if self.inconclusive.is_none() && matches!(run.ending, Ending::Agreed) {
            self.inconclusive = super::order::new_access(self.bench, run).or_else(|| self.new_undefined_use(run));
        }
    }

    /// Runs take undefined addresses and arguments for zeros, which those of the old version may have been.
    fn new_undefined_use(&self, run: &Run) -> Option<(Span, String)> {
        let [old, new] = run.records.each_ref().map(|record| &record.undefined_uses);
        let instr = new.iter().filter(|(user, _)| !old.contains_key(user)).map(|(_, used)| used.instr).min()?;
        Some((
            self.bench.pair.new.span_of(instr),
            "this uses an undefined value where the old version did not".to_owned(),
        ))
    }

    fn note_forks(&mut self, inputs: &Inputs, forced: &[(u32, [u32; 2])], run: &Run) {
        let pair = self.bench.pair;
        let (shared, mut seen) = (Rc::new(inputs.clone()), FxHashSet::default());
        let first = forced.last().map_or(0, |&(number, _)| number as usize + 1);
        for (number, (&was, &now)) in
            run.records[0].branches.iter().zip(&run.records[1].branches).enumerate().skip(first)
        {
            let successors =
                [pair.old.program.block(was.0), pair.new.program.block(now.0)].map(|block| block.exit.successors());
            if successors[0].len() != successors[1].len() || !seen.insert((was.0, now.0)) {
                continue;
            }
            for choice in (0..successors[0].len() as u32).filter(|&choice| choice != was.1) {
                let choices = [choice, if successors[0].len() == 2 { now.1 ^ 1 } else { choice }];
                // An edge is open until an agreeing run has entered its target, or it has been forced too often.
                let is_open = |side: usize| {
                    let target = successors[side][choices[side] as usize];
                    let tries = self.forced_tries.get(&(side, target)).copied().unwrap_or(0);
                    (tries < MAX_TRIES && !self.entered[side].contains(target as usize)).then_some((side, target))
                };
                if self.frontier.len() < MAX_FORKS
                    && let Some((side, target)) = is_open(1).or_else(|| is_open(0))
                {
                    let forced = [forced, &[(number as u32, choices)]].concat();
                    self.frontier.push_back(Fork { inputs: Rc::clone(&shared), forced, side, target });
                }
            }
        }
    }

    /// Queues inputs that should give the comparisons of a run the outcomes that they have not had.
    fn steer(&mut self, inputs: &Inputs, side: usize, record: &Record) {
        for &Comparison { node, operands, bits } in &record.comparisons {
            let (outcomes, tries) = self.comparisons.entry((side, node)).or_default();
            let distance = sign_extend(operands[0].value.wrapping_sub(operands[1].value) & mask(bits), bits);
            *outcomes |= match distance {
                0 => EQUAL,
                1 => GREATER,
                -1 => LESS,
                _ => 0,
            };
            let wanted =
                [(EQUAL, 0), (LESS, -1), (GREATER, 1)].into_iter().find(|(outcome, _)| *outcomes & outcome == 0);
            let Some((_, wanted)) = wanted else { continue };
            if *tries >= MAX_TRIES {
                continue;
            }
            let moved = usize::from(operands[0].origin.is_none() || (*tries % 2 == 1 && operands[1].origin.is_some()));
            let Some(origin) = operands[moved].origin else { continue };
            let step = if moved == 0 { i128::wrapping_sub(wanted, distance) } else { distance.wrapping_sub(wanted) };
            let steered =
                moved_by(inputs, record.inputs[origin as usize], operands[moved].value, step as u128, bits, *tries);
            *tries += 1;
            // What leads to new code goes first.
            if *tries == 1 && wanted == 0 { self.steered.push_front(steered) } else { self.steered.push_back(steered) }
        }
    }
}

/// Changes an input so that a value which depends on it may come out `step` greater.
fn moved_by(inputs: &Inputs, read: InputRead, value: u128, step: u128, bits: u32, attempt: u8) -> Inputs {
    let whole = inputs.value(read.input, 0, read.input_bits);
    let field = mask(read.bits.min(bits)) << read.offset & mask(read.input_bits);
    let (own, wanted) = ((whole & field) >> read.offset, value.wrapping_add(step));
    // The value may be the input plus something, or with some bits flipped, or less than something.
    let new = match attempt / 2 % 3 {
        0 => own.wrapping_add(step),
        1 => own ^ value ^ wanted,
        _ => own.wrapping_sub(step),
    };
    let mut steered = inputs.clone();
    steered.overrides.insert(read.input, whole & !field | new << read.offset & field);
    steered
}
