//! Follows each register and stack slot through a lifted function, as "a base plus a constant".
//!
//! The bases are the entry values of the registers that matter, and the places on the stack that realignment and
//! dynamic allocation choose. Paths that disagree meet in "some other value", or for the stack pointer in a new base.
//! [`super::step`] says what a node does.
//!
//! It assumes that a store to an address which it cannot follow, and a callee, leave the saved registers alone.

use std::cell::RefCell;
use std::rc::Rc;

use isa::{OpcodeFlags, Reg};
use mir::body::BlockFlags;
use model::analysis::dataflow::{Direction, Problem, Solution};
use model::diagnostic::Reason;
use model::{Block, BlockId, Function, Instr, InstrId, Operand};
use rustc_hash::{FxHashMap, FxHashSet};
use semantics::program::{Exit, Slice, VariableId};
use semantics::{Interface, Program, Storage};

use super::abi::Abi;
use super::directives::Directive;
use super::state::{Base, Held, Slot, State, Value};
use super::step::Machine;

/// Values that have not settled after so many visits of one block are given up on.
const MOST_VISITS: u32 = 64;

/// A function in the form that the analysis reads.
pub(super) struct Lifted<'f> {
    pub function: &'f Function<'f>,
    pub abi: Abi,
    pub program: Program,
    pub storage: Storage,
    pub stack_pointer: Slice,
    /// The bits that a return has to leave as they were, each with the widest register that names them.
    pub preserved: Vec<(Reg, Slice)>,
    pub directives: FxHashMap<InstrId, Directive>,
    /// For each variable, whether its entry value is followed.
    pub is_watched: Vec<bool>,
}

impl<'f> Lifted<'f> {
    /// `None` if the function touches nothing that has to do with a frame.
    pub fn of(function: &'f Function<'f>) -> Result<Option<Lifted<'f>>, Reason> {
        let abi = Abi::of(function)?;
        let directives = Directive::all(function);
        if directives.is_empty() && !touches_frame(function, &abi) {
            return Ok(None);
        }
        let mut named = abi.preserved.clone();
        named.push(abi.stack_pointer);
        named.extend(directives.values().flat_map(|directive| directive.register()));
        let storage = Storage::of(&[function], &named);
        let interface = Interface { stack_pointer: Some(abi.stack_pointer), ..Interface::default() };
        let program = semantics::lift_literally(function, &storage, &interface);
        if let Some((instr, words)) = program.obstacle {
            let instr = function.instr(instr);
            return Err(Reason::new(instr.opcode_span(), format!("`{}` {words}", instr.name())));
        }
        let Some(&stack_pointer) = storage.slices(abi.stack_pointer).first() else { return Ok(None) };

        let mut preserved = Vec::new();
        for &reg in &abi.preserved {
            preserved.extend(storage.slices(reg).iter().filter(|slice| slice.offset == 0).map(|&slice| (reg, slice)));
        }
        preserved
            .sort_by_key(|&(reg, slice)| (slice.variable, std::cmp::Reverse((slice.bits, storage.slices(reg).len()))));
        preserved.dedup_by_key(|(_, slice)| slice.variable);
        let mut is_watched = vec![false; program.variables.len()];
        for slice in named.iter().flat_map(|&reg| storage.slices(reg)) {
            is_watched[slice.variable as usize] = true;
        }
        // A reserved register may point to a shadow stack, which holds the return address.
        for (is_watched, variable) in is_watched.iter_mut().zip(&program.variables) {
            *is_watched |= variable.register.is_some_and(|(reg, _)| function.reserved().contains(reg));
        }
        Ok(Some(Lifted { function, abi, program, storage, stack_pointer, preserved, directives, is_watched }))
    }

    /// The stack pointer on entry.
    pub fn entry(&self) -> Value {
        Value::at(Base::Entry(self.stack_pointer.variable), self.stack_pointer.bits)
    }

    /// How far an address is above the stack pointer on entry.
    pub fn offset_of(&self, address: Value) -> Option<i64> {
        (address.base == self.entry().base && address.bits >= self.stack_pointer.bits).then_some(address.offset)
    }

    pub fn is_on_stack(&self, address: Value) -> bool {
        (address.base == self.entry().base || matches!(address.base, Base::Chosen { .. } | Base::Joined(_)))
            && address.bits >= self.stack_pointer.bits
    }

    pub fn variable_of(&self, reg: Reg) -> Option<VariableId> {
        self.storage.slices(reg).first().map(|slice| slice.variable)
    }

    /// The register as MIR writes it, such as `$rbx`.
    pub fn name(&self, reg: Reg) -> String {
        format!("${}", self.function.isa.reg_name(reg))
    }

    fn initial_state(&self) -> State {
        let held = |(variable, &is_watched): (VariableId, &bool)| {
            let own = Value::at(Base::Entry(variable), self.program.variables[variable as usize].bits);
            Held { value: if is_watched { own } else { Value::OTHER }, by: None }
        };
        let mut state = State { variables: (0..).zip(&self.is_watched).map(held).collect(), slots: Vec::new() };
        state.set(self.stack_pointer, self.entry(), None);
        if self.abi.pushed_by_call > 0 {
            let held = Held { value: Value::at(Base::ReturnAddress, self.stack_pointer.bits), by: None };
            state.slots.push(Slot { address: self.entry().plus(self.abi.error_code), bytes: self.abi.word, held });
        }
        state
    }
}

fn touches_frame(function: &Function, abi: &Abi) -> bool {
    let written: FxHashSet<Reg> = function.operands.iter().filter(|it| it.is_def()).filter_map(Operand::reg).collect();
    let is_written = |&reg: &Reg| written.iter().any(|&other| function.isa.overlap(reg, other));
    let stores_to_stack = |instr: Instr| instr.is(OpcodeFlags::MAY_STORE) && abi.is_stack_pointer_used_by(instr);
    let calls = |instr: Instr| instr.is(OpcodeFlags::CALL) && !instr.is(OpcodeFlags::RETURN);
    is_written(&abi.stack_pointer)
        || abi.preserved.iter().any(is_written)
        || function.instructions().any(|instr| calls(instr) || stores_to_stack(instr))
}

/// At the top of a block, the one state there. At its end, a state for each way out. Empty where control never comes.
type Edges = Vec<(BlockId, Rc<State>)>;

pub(super) struct Analysis<'f> {
    lifted: &'f Lifted<'f>,
    machine: RefCell<Machine<'f>>,
    solution: Solution<Edges>,
}

impl<'f> std::ops::Deref for Analysis<'f> {
    type Target = Lifted<'f>;

    fn deref(&self) -> &Lifted<'f> {
        self.lifted
    }
}

impl<'f> Analysis<'f> {
    /// The stack pointer is not known after the calls in `popping`.
    pub fn of(lifted: &'f Lifted<'f>, popping: FxHashSet<InstrId>) -> Result<Analysis<'f>, Reason> {
        let count = lifted.function.blocks().len();
        let mut flow =
            Flow { machine: Machine::new(lifted, popping), visits: vec![0; count], is_joined: vec![false; count] };
        let solution = Solution::of(lifted.function, &mut flow);
        if flow.visits.iter().any(|&visits| visits > MOST_VISITS) {
            return Err(Reason::new(lifted.function.name_span(), "the loops are nested too deeply"));
        }
        Ok(Analysis { lifted, machine: RefCell::new(flow.machine), solution })
    }

    /// `None` if control never comes to the block.
    pub fn at_top(&self, block: Block) -> Option<&State> {
        self.solution.input(block.id()).first().map(|(_, state)| &**state)
    }

    /// The state on each edge that leaves a block, with the block that it leads to.
    pub fn edges(&self, block: Block) -> &[(BlockId, Rc<State>)] {
        self.solution.output(block.id())
    }

    /// Shows `visit` each instruction of a block, with the state before it.
    pub fn replay(&self, block: Block<'f>, mut visit: impl FnMut(Instr<'f>, &State)) {
        if let Some(state) = self.at_top(block) {
            run(&mut self.machine.borrow_mut(), block, state.clone(), &mut visit);
        }
    }

    /// Each return and tail call that control comes to, with the state before it.
    pub fn returns(&self) -> Vec<(Instr<'f>, State)> {
        let is_return = |instr: Instr| instr.opcode().is(OpcodeFlags::RETURN);
        let mut returns = Vec::new();
        for block in self.function.blocks().filter(|block| block.instructions().any(is_return)) {
            self.replay(block, |instr, state| returns.extend(is_return(instr).then(|| (instr, state.clone()))));
        }
        returns
    }

    /// For each variable, an instruction that saves its entry value where that cannot be followed.
    pub fn escapes(&self) -> FxHashMap<VariableId, InstrId> {
        self.machine.borrow().escapes.clone()
    }

    /// Why a value that should be an address in the frame is not known. `user` needs it.
    pub fn why_lost(&self, value: Value, user: Instr) -> Reason {
        let Base::Chosen { by, .. } = value.base else {
            return Reason::new(user.opcode_span(), "the stack pointer cannot be followed to here");
        };
        let by = self.function.instr(by);
        let words = match by.opcode().is(OpcodeFlags::CALL) {
            true => "it is not known how many bytes of arguments this call pops",
            false => "it is not known what this does to the stack pointer",
        };
        Reason::new(by.opcode_span(), words)
    }
}

struct Flow<'f> {
    machine: Machine<'f>,
    visits: Vec<u32>,
    /// Whether the predecessors of a block have ever disagreed about the stack pointer.
    is_joined: Vec<bool>,
}

impl<'f> Problem<'f> for Flow<'f> {
    type Fact = Edges;

    fn direction(&self) -> Direction {
        Direction::Forward
    }

    fn meet(&mut self, block: Block<'f>, arrivals: &[(Block<'f>, &Edges)]) -> Edges {
        let (lifted, index) = (self.machine.lifted, block.id().index());
        if self.visits[index] > MOST_VISITS {
            return Vec::new();
        }
        let mut met = block.is_entry().then(|| Rc::new(lifted.initial_state()));
        for (_, edges) in arrivals {
            let first = edges.partition_point(|(to, _)| to.index() < index);
            for (_, state) in edges[first..].iter().take_while(|(to, _)| *to == block.id()) {
                let met = met.get_or_insert_with(|| Rc::clone(state));
                if met != state {
                    self.is_joined[index] |= met.get(lifted.stack_pointer) != state.get(lifted.stack_pointer);
                    Rc::make_mut(met).meet(state);
                }
            }
        }
        let Some(mut met) = met else { return Vec::new() };
        if self.is_joined[index] {
            let joined = Value::at(Base::Joined(block.id()), lifted.stack_pointer.bits);
            Rc::make_mut(&mut met).set(lifted.stack_pointer, joined, None);
        }
        vec![(block.id(), met)]
    }

    fn transfer(&mut self, block: Block<'f>, input: &Edges) -> Edges {
        self.visits[block.id().index()] += 1;
        let Some((_, state)) = input.first() else { return Vec::new() };
        run(&mut self.machine, block, State::clone(state), &mut |_, _| {})
    }
}

/// Runs the blocks of the program that one machine block was cut into. The edges are in the order of their targets.
fn run<'f>(
    machine: &mut Machine<'f>,
    block: Block<'f>,
    mut state: State,
    visit: &mut dyn FnMut(Instr<'f>, &State),
) -> Edges {
    let (function, program) = (machine.lifted.function, &machine.lifted.program);
    let mut unvisited = block.instructions().peekable();
    let (mut part, mut edges) = (&program.blocks[block.id().index()], Edges::new());
    let mut last_call = None;
    loop {
        for &node in &part.code {
            let Some(id) = program.node(node).instr else { continue };
            while let Some(instr) = unvisited.next_if(|instr| instr.id().index() <= id.index()) {
                visit(instr, &state);
                if instr.opcode().is(OpcodeFlags::CALL) && !instr.opcode().is(OpcodeFlags::RETURN) {
                    machine.call(instr, &mut state);
                    last_call = Some(instr);
                }
            }
            machine.step(node, function.instr(id), &mut state);
        }
        let Exit::Branch { condition, taken, otherwise } = part.exit else { break };
        // The other kind of branch leads to a conditional return.
        if (taken as usize) < function.blocks().len() {
            let (target, mut leaving) = (function.block(BlockId::new(taken as usize)), state.clone());
            match last_call {
                Some(call) if target.syntax().flags.contains(BlockFlags::LANDING_PAD) => {
                    machine.unwind(call, &mut leaving)
                }
                _ => machine.assume(part, condition, true, &mut leaving),
            }
            edges.push((target.id(), Rc::new(leaving)));
            machine.assume(part, condition, false, &mut state);
        }
        part = program.block(otherwise);
    }
    for instr in unvisited {
        visit(instr, &state);
    }
    let state = Rc::new(state);
    match part.exit {
        // Control is taken never to fall into a block that is no successor.
        Exit::Jump(target) if !block.has_successor(function.block(BlockId::new(target as usize))) => {}
        Exit::Jump(target) => edges.push((BlockId::new(target as usize), state)),
        Exit::Indirect { .. } => edges.extend(block.successors().map(|target| (target.id(), Rc::clone(&state)))),
        Exit::Branch { .. } | Exit::Stop => {}
    }
    edges.sort_by_key(|(target, _)| target.index());
    edges
}
