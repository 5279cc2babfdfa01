//! Runs a [`Program`] on concrete inputs, from one barrier to the next.
//!
//! Calls and opcodes with no known meaning give results that are a function of what they read. Each bit carries whether
//! it is undefined, and whether it is uncertain, so that a difference between two runs can be told from a
//! counterexample.
//!
//! Of a wave, only a few lanes are modelled: some that start active, and those that the code names.

mod calls;
mod inputs;
mod layout;
mod memory;
mod operators;
mod record;
mod value;
mod variables;

use fixedbitset::FixedBitSet;
use isa::Reg;
use model::{Function, InstrId};
use rustc_hash::FxHashSet;

pub use self::inputs::{Input, Inputs};
pub use self::layout::Layout;
pub use self::memory::{Address, Memory, WHOLE_WAVE};
pub use self::record::{Comparison, InputRead, Read, Record, Step, Touch, Trace};
use self::value::noise;
pub use self::value::{Bits, Lanes, mix};
use crate::program::{BlockId, Call, Exit, Kind, Slice, Symbol, Value, VariableId};
use crate::{Key, MAX_BITS, Operator, Program, Storage, mask};

/// The lanes of a wave that start active. They are in both halves of its mask, if that has two.
pub fn active_lanes(wave_size: u8) -> [u8; 4] {
    [0, 1, 2, if wave_size == 64 { 35 } else { 3 }]
}

/// What a run needs beside its program and its inputs.
#[derive(Clone, Copy)]
pub struct Setting<'s> {
    pub layout: &'s Layout,
    pub storage: &'s Storage,
    pub stack_pointer: Option<Reg>,
    /// Only one version has laid out its frame, so what the other's stack pointer holds is uncertain.
    pub has_other_frame: bool,
    /// The numbers of the lanes that are modelled, in ascending order. A CPU has one.
    pub lanes: &'s [u8],
    pub one_sided: &'s OneSided,
    /// Promises such as `nsw` make poison after instruction selection too.
    pub keeps_all_promises: bool,
    /// Arguments and the results of calls are 32 bits, extended with their signs, as an ABI may promise.
    pub extends_values: bool,
    /// Barriers leave memory alone, and uninterpreted functions look at as little as a pass may know them to.
    pub is_lenient: bool,
    pub unknown_results: UnknownResults<'s>,
    pub records_steps: bool,
    /// The branches, by their numbers in the run, that go to a given successor whatever their conditions are: one for
    /// the old version, and one for the new.
    pub forced: &'s [(u32, [u32; 2])],
}

/// What uninterpreted functions give.
#[derive(Clone, Copy)]
pub enum UnknownResults<'u> {
    Random,
    /// Zero, which satisfies all that a pass may know of their bits. The new version gets it only for these
    /// [`Record::applications`] of the old one.
    Zero(&'u FxHashSet<u64>),
    /// The exclusive or of their arguments, which commutes, associates, and is a move if one is zero.
    Xor,
    /// Their inclusive or, which gives an argument back if it is there twice.
    Or,
}

/// What the versions that are compared have different amounts of. Whatever rests on it is uncertain.
#[derive(Default)]
pub struct OneSided {
    pub shapes: FxHashSet<Key>,
    pub fused_floats: bool,
    pub lane_reads: bool,
    /// Any operator that does more than move bits.
    pub operators: bool,
}

/// Why a run has stopped.
pub enum Stop<'p> {
    /// It has reached a barrier or a return, and can go on from a barrier.
    Event(Event<'p>),
    /// It has come to the end of a block that leads nowhere.
    End,
    Trap {
        instr: Option<InstrId>,
        is_certain: bool,
    },
    /// What it does next is undefined.
    Undefined,
    OutOfSteps,
}

pub struct Event<'p> {
    pub call: &'p Call,
    pub instr: Option<InstrId>,
    pub arguments: Vec<Lanes>,
    /// The bit that is set in the lanes that take part.
    pub lanes: Option<Lanes>,
    pub step: Option<u32>,
}

pub struct Machine<'m> {
    program: &'m Program,
    function: &'m Function<'m>,
    setting: Setting<'m>,
    inputs: &'m Inputs,
    /// The old version says what may happen. The new one has to make do with junk where that is undefined.
    is_reference: bool,
    is_laid_out: bool,
    execution_mask: &'m [Slice],
    /// `None` until first read or written.
    variables: Vec<Option<Lanes>>,
    /// The step that last wrote each variable, if steps are recorded.
    writers: Vec<Option<u32>>,
    /// The values of the latest nodes, each at its index modulo the length. Keeping few lets them fit in the cache.
    values: Vec<Lanes>,
    /// The last mask that was turned into a bit for each lane, and those bits.
    lane_bits: Option<(Bits, Lanes)>,
    block: BlockId,
    position: usize,
    /// The event that the run has stopped at.
    pending: Option<Value>,
    /// What the stores with no known meaning have read since the last barrier.
    store_arguments: FxHashSet<u128>,
    junk: u64,
    compared: FixedBitSet,
    pub memory: Memory<'m>,
    pub record: Record,
    /// How many nodes it has run.
    pub work: usize,
}

impl<'m> Machine<'m> {
    pub fn new(
        function: &'m Function<'m>,
        program: &'m Program,
        setting: Setting<'m>,
        inputs: &'m Inputs,
        is_reference: bool,
    ) -> Machine<'m> {
        let junk = mix(inputs.seed(), is_reference.into());
        let mut machine = Machine {
            program,
            function,
            setting,
            inputs,
            is_reference,
            is_laid_out: function.has_laid_out_frame(),
            execution_mask: crate::execution_mask(function).map_or(&[], |reg| setting.storage.slices(reg)),
            variables: vec![None; program.variables.len()],
            writers: vec![None; if setting.records_steps { program.variables.len() } else { 0 }],
            // The result of a call may look at the call's arguments.
            values: vec![Lanes::Uniform(Bits::default()); (2 * program.reach as usize + 1).next_power_of_two()],
            lane_bits: None,
            block: 0,
            position: 0,
            pending: None,
            store_arguments: FxHashSet::default(),
            junk,
            compared: FixedBitSet::with_capacity(program.nodes.len()),
            memory: Memory::new(setting.layout, inputs, junk),
            record: Record::default(),
            work: program.variables.len() / 16,
        };
        // Now and then a lane starts inactive, though never the first.
        let active = active_lanes(if setting.lanes.iter().any(|&lane| lane >= 32) { 64 } else { 32 });
        let lanes =
            active.into_iter().fold(0, |all, lane| all | 1 << lane) & !(u128::from(inputs.seed() % 7 == 4) << 2);
        let execution_mask = crate::execution_mask(function).and(function.isa.reg_named("exec"));
        let stack_pointer = setting.layout.stack_pointer(function).into();
        let is_floating = setting.has_other_frame && !machine.is_laid_out;
        let start = [
            (
                setting.stack_pointer,
                Bits { uncertain: if is_floating { u128::MAX } else { 0 }, ..Bits::exact(stack_pointer) },
            ),
            (execution_mask, Bits::exact(lanes)),
            (crate::float_control(function), Bits::exact(0)),
        ];
        for (reg, value) in start {
            let mut offset = 0;
            for &slice in reg.map_or(&[][..], |reg| setting.storage.slices(reg)) {
                let part = if offset < MAX_BITS { value.extract(offset, slice.bits) } else { Bits::default() };
                machine.variables[slice.variable as usize] = Some(Lanes::Uniform(part));
                offset += slice.bits;
            }
        }
        machine.enter(0);
        machine
    }

    /// Goes on until something happens, or [`Self::work`] passes `limit`.
    pub fn run(&mut self, limit: usize) -> Stop<'m> {
        if let Some(event) = self.pending.take() {
            self.pass(event);
        }
        let program = self.program;
        while let Some(block) = program.blocks.get(self.block as usize) {
            while let Some(&value) = block.code.get(self.position) {
                self.position += 1;
                self.work += 1;
                if let Some(stop) = self.execute(value) {
                    return stop;
                }
            }
            self.work += 1;
            match self.successor(&block.exit) {
                Err(stop) => return stop,
                Ok(_) if self.work > limit => return Stop::OutOfSteps,
                Ok(next) => self.enter(next),
            }
        }
        Stop::End
    }

    /// What a variable holds on entry.
    pub fn entry_value(&mut self, variable: VariableId) -> Lanes {
        let crate::program::Variable { bits, register, is_per_lane } = self.program.variables[variable as usize];
        match register {
            Some((reg, part)) => self.input(Input::Register(reg, part), bits, is_per_lane),
            None => Lanes::Uniform(self.undefined(bits)),
        }
    }

    fn input(&mut self, input: Input, bits: u32, is_per_lane: bool) -> Lanes {
        let origin = self.note_input(InputRead { input, offset: 0, bits, input_bits: bits });
        let (setting, inputs) = (self.setting, self.inputs);
        Lanes::from_fn(setting.lanes.len(), !is_per_lane || !inputs.differs_by_lane(input), |lane| {
            let value = inputs.value(input, setting.lanes[lane], bits);
            let is_extended = setting.extends_values && bits == 64;
            Bits { origin, ..Bits::exact(if is_extended { u128::from(i64::from(value as i32) as u64) } else { value }) }
        })
    }

    fn note_input(&mut self, read: InputRead) -> Option<u32> {
        self.record.inputs.push(read);
        Some(self.record.inputs.len() as u32 - 1)
    }

    fn undefined(&mut self, bits: u32) -> Bits {
        self.junk = mix(self.junk, 0);
        Bits { value: noise(self.junk, bits), undefined: mask(bits), ..Bits::default() }
    }

    fn enter(&mut self, block: BlockId) {
        (self.block, self.position) = (block, 0);
        if self.active_lanes() == 0
            && self
                .program
                .blocks
                .get(block as usize)
                .is_some_and(|it| it.code.iter().any(|&value| self.program.is_per_lane(value)))
        {
            self.record.idle_blocks.insert(self.record.blocks.len());
        }
        self.record.blocks.push(block);
    }

    fn value(&self, value: Value) -> &Lanes {
        &self.values[value as usize & (self.values.len() - 1)]
    }

    fn define(&mut self, value: Value, result: Lanes) {
        let index = value as usize & (self.values.len() - 1);
        self.values[index] = result;
    }

    fn execute(&mut self, value: Value) -> Option<Stop<'m>> {
        let node = self.program.node(value);
        if self.setting.records_steps {
            self.begin_step(value);
        }
        let result = match node.kind {
            Kind::Constant(constant) => Lanes::Uniform(Bits::exact(constant)),
            Kind::Undefined => Lanes::Uniform(self.undefined(node.bits)),
            Kind::Symbol(name) => Lanes::Uniform(self.symbol(name, node.bits)),
            Kind::Apply(operator, ref operands) => self.apply(value, operator, operands),
            Kind::Get { slice, operand } => self.get(slice, operand),
            Kind::Set { slice, value, lanes } => {
                self.set(slice, value, lanes);
                return None;
            }
            // Unlike undefined bits, poison is not masked away.
            Kind::Poison { condition, is_selected: false, .. }
                if self.is_reference
                    && self.setting.keeps_all_promises
                    && (0..self.setting.lanes.len())
                        .map(|lane| self.value(condition).get(lane))
                        .any(|it| it.is_set() && it.undefined == 0) =>
            {
                return Some(Stop::Undefined);
            }
            Kind::Poison { value, condition, is_selected } => self.poison(value, condition, is_selected),
            Kind::Approximate { value, .. } => {
                let is_float = matches!(self.program.node(value).kind, Kind::Apply(Operator::Float(_), _));
                self.value(value).map(|bits| {
                    if bits.is_set() || is_float { Bits { uncertain: mask(node.bits), ..bits } } else { bits }
                })
            }
            Kind::LeaveCfg => return self.is_reference.then_some(Stop::Undefined),
            Kind::Trap(condition) => {
                let mut lanes = (0..self.setting.lanes.len()).map(|lane| self.value(condition).get(lane));
                let trap = lanes.find(|bits| bits.is_set() || (self.is_reference && bits.undefined != 0))?;
                return Some(Stop::Trap { instr: node.instr, is_certain: trap.uncertain == 0 });
            }
            Kind::Access(index) => match self.access(value, &self.program.accesses[index as usize]) {
                Some(result) => result,
                None => return Some(Stop::Undefined),
            },
            Kind::Call(index) => match self.call(value, &self.program.calls[index as usize]) {
                Ok(token) => token,
                Err(event) => return Some(Stop::Event(event)),
            },
            Kind::Output { call, name } => self.output(call, name, node.bits),
        };
        self.define(value, result);
        None
    }

    fn symbol(&self, name: Key, bits: u32) -> Bits {
        let address = Bits::exact(u128::from(self.setting.layout.address(name)) & mask(bits));
        let uncertain = Bits { uncertain: mask(bits), ..address };
        match self.program.symbols.get(&name) {
            Some(Symbol::Untracked) => Bits { value: noise(mix(self.inputs.seed(), name), bits), ..uncertain },
            Some(Symbol::Opaque) => uncertain,
            _ if self.setting.layout.is_alias(name) => uncertain,
            _ => address,
        }
    }

    fn poison(&mut self, value: Value, condition: Value, is_selected: bool) -> Lanes {
        let all = mask(self.program.node(value).bits);
        let (value, condition) = (self.value(value), self.value(condition));
        if is_selected && !(self.is_reference && self.setting.keeps_all_promises) {
            return value.clone();
        }
        Lanes::from_fn(self.setting.lanes.len(), value.is_uniform() && condition.is_uniform(), |lane| {
            let (bits, condition) = (value.get(lane), condition.get(lane));
            if !condition.is_set() || condition.undefined != 0 {
                bits
            } else if self.is_reference {
                Bits { undefined: all, ..bits }
            } else {
                // llc is careless with promises where that does no harm, so a new one refutes nothing.
                Bits { value: !bits.value & all, uncertain: all, ..bits }
            }
        })
    }

    fn successor(&mut self, exit: &Exit) -> Result<BlockId, Stop<'m>> {
        let Some(selector) = exit.selector() else {
            return if let Exit::Jump(next) = exit { Ok(*next) } else { Err(Stop::End) };
        };
        let selector = match self.value(selector) {
            Lanes::Uniform(bits) => *bits,
            each => self.of_all_active_lanes(each, 64),
        };
        if let Some(step) = self.record.steps.last_mut() {
            step.is_branch = true;
            step.results.push((Lanes::Uniform(selector), 1));
        }
        let number = self.record.branches.len() as u32;
        let forced = self
            .setting
            .forced
            .iter()
            .find(|&&(branch, _)| branch == number)
            .map(|&(_, choices)| choices[usize::from(!self.is_reference)]);
        let is_undefined = selector.undefined != 0 && forced.is_none();
        self.record.has_guessed |= is_undefined;
        let guess = mix(self.inputs.seed(), number.into()) % exit.successors().len().max(1) as u64;
        let forced = forced.or(is_undefined.then_some(guess as u32));
        self.record.is_uncertain |= selector.uncertain != 0;
        let (choice, next) = match exit {
            Exit::Indirect { targets, .. } => {
                let layout = self.setting.layout;
                // An entry may be an address, or a distance from its table.
                let is_target = |target: &crate::program::Target| {
                    let distance =
                        (selector.value as u64).wrapping_sub(layout.address(target.symbol) + u64::from(target.offset));
                    distance == 0
                        || matches!(layout.symbol_at(distance), Some((Symbol::JumpTable(code), 0)) if *code == target.symbol)
                };
                let choice = forced.map(|choice| choice as usize).or_else(|| targets.iter().position(is_target));
                // With no rows for the target, the address is that of an uninterpreted function.
                let is_opaque = matches!(self.program.node(exit.selector().unwrap_or(0)).kind, Kind::Output { .. });
                let choice = choice.or(is_opaque.then(|| selector.value as usize % targets.len().max(1)));
                match choice.and_then(|choice| Some((choice as u32, targets.get(choice)?.block))) {
                    Some(found) => found,
                    None if self.is_reference => return Err(Stop::Undefined),
                    None => return Err(Stop::Trap { instr: None, is_certain: selector.uncertain == 0 }),
                }
            }
            _ => {
                let choice = forced.unwrap_or((!selector.is_set()).into());
                (choice, exit.successors()[choice.min(1) as usize])
            }
        };
        self.record.branches.push((self.block, choice));
        Ok(next)
    }

    /// The number of the current step, if steps are recorded.
    fn step(&self) -> Option<u32> {
        (self.record.steps.len() as u32).checked_sub(1)
    }

    fn begin_step(&mut self, value: Value) {
        let node = self.program.node(value);
        let Some(instr) = node.instr.or(self.record.steps.last().map(|step| step.instr)) else { return };
        if self.position == 1 || self.record.steps.last().is_none_or(|step| step.instr != instr) {
            let (reads, results) = Default::default();
            self.record.steps.push(Step {
                instr,
                reads,
                results,
                is_move: true,
                is_branch: false,
                named_results: 0,
                lanes: None,
            });
        }
        if let Some(step) = self.record.steps.last_mut() {
            step.is_move &= self.program.only_moves(value);
        }
    }
}
