//! Runs the blocks of one version symbolically.

use model::InstrId;
use rustc_hash::FxHashSet;
use semantics::claims::Claims;
use semantics::program::{self, BlockId, Call, Effect, Exit, Kind, Program, Role, Value, Variable, VariableId};
use semantics::{MAX_OPERANDS, Operator, key};

use super::state::State;
use super::traps::Trap;
use crate::terms::{Access, AccessId, Head, Operands, Term, Terms};

/// One version, and its part of the slots of a [`State`]: one for memory, then one for each global variable.
pub(super) struct Side<'s> {
    pub program: &'s Program,
    pub first_slot: usize,
    /// The slot of each variable that has one.
    slots: Vec<Option<u32>>,
    /// The terms of the other variables, and of the nodes.
    locals: Vec<Term>,
    values: Vec<Term>,
    /// The nodes whose terms are not what they were the time before.
    has_changed: Vec<bool>,
    /// Those of the program's accesses, then those of its calls, as they are needed.
    access_ids: Vec<Option<AccessId>>,
    uses_claims: bool,
    /// The position of each block in reverse post-order.
    pub ranks: Vec<u32>,
    /// The blocks at which to wait for the other version.
    pub is_join: Vec<bool>,
    /// On a CPU: its variable, and the instructions that move it.
    stack_pointer: Option<(VariableId, FxHashSet<InstrId>)>,
    /// How many bytes below the stack pointer this version's accesses reach. A signal may overwrite those.
    pub red_zone: i128,
    /// The addresses in the stack at no known distance from the stack pointer, each with that pointer's value.
    pub stack_accesses: FxHashSet<[Term; 2]>,
    /// The conditions on which its generic instructions give poison. The normal form may cancel what they poison.
    pub poisons: FxHashSet<Term>,
}

/// The traps, accesses and calls in the blocks that have been run.
#[derive(Default)]
pub(super) struct Log {
    pub traps: Vec<Trap>,
    pub accesses: Vec<AccessId>,
    pub calls: u32,
    /// A value of each lane has been put in a scalar register.
    pub narrows_lanes: bool,
}

impl<'s> Side<'s> {
    pub fn new(
        program: &'s Program,
        stack_pointer: Option<VariableId>,
        first_slot: usize,
        uses_claims: bool,
    ) -> Side<'s> {
        let movers = |variable| {
            let sets = program
                .nodes
                .iter()
                .filter(|node| matches!(node.kind, Kind::Set { slice, .. } if slice.variable == variable));
            (variable, sets.filter_map(|node| node.instr).collect())
        };
        let mut slots = vec![None; program.variables.len()];
        for (index, &variable) in program.globals.iter().enumerate() {
            slots[variable as usize] = Some((first_slot + 1 + index) as u32);
        }
        let order = program.reverse_post_order();
        let (mut ranks, mut entries) = (vec![u32::MAX; program.blocks.len()], vec![0; program.blocks.len()]);
        for (rank, &block) in order.iter().enumerate() {
            ranks[block as usize] = rank as u32;
            for successor in program.block(block).exit.successors() {
                entries[successor as usize] += 1;
            }
        }
        // A block of copies is one that the other version may well not have.
        let only_copies = |(index, block): (usize, &program::Block)| {
            let goes_on = matches!(block.exit, Exit::Jump(next) if ranks[next as usize] > ranks[index]);
            goes_on && block.code.iter().all(|&value| program.only_moves(value))
        };
        let is_join = program
            .blocks
            .iter()
            .enumerate()
            .map(|it| entries[it.0] + usize::from(it.0 == 0) > 1 && !only_copies(it))
            .collect();
        Side {
            program,
            first_slot,
            slots,
            locals: vec![Term::NONE; program.variables.len()],
            values: vec![Term::NONE; program.nodes.len()],
            has_changed: vec![true; program.nodes.len()],
            access_ids: vec![None; program.accesses.len() + program.calls.len()],
            uses_claims,
            ranks,
            is_join,
            stack_pointer: stack_pointer.map(movers),
            red_zone: 0,
            stack_accesses: FxHashSet::default(),
            poisons: FxHashSet::default(),
        }
    }

    pub fn slot_count(&self) -> usize {
        1 + self.program.globals.len()
    }

    /// `None` for the slot of memory.
    pub fn variable_in(&self, slot: usize) -> Option<VariableId> {
        Some(self.program.globals[(slot - self.first_slot).checked_sub(1)?])
    }

    /// What a state has in one of this version's slots.
    pub fn read_slot(&self, terms: &mut Terms, state: &State, slot: usize) -> Term {
        match (state.get(slot), self.variable_in(slot)) {
            (Term::NONE, Some(variable)) => self.entry_value(terms, variable),
            (Term::NONE, None) => terms.make(Head::Start, 0, &[]),
            (term, _) => term,
        }
    }

    fn entry_value(&self, terms: &mut Terms, variable: VariableId) -> Term {
        let Variable { bits, register, is_per_lane } = self.program.variables[variable as usize];
        terms.make(register.map_or(Head::Undefined, |(reg, part)| Head::Entry { reg, part, is_per_lane }), bits, &[])
    }

    fn read(&self, terms: &mut Terms, state: &State, variable: VariableId) -> Term {
        match (self.slots[variable as usize], self.locals[variable as usize]) {
            (Some(slot), _) => self.read_slot(terms, state, slot as usize),
            (None, Term::NONE) => terms.undefined(self.program.variables[variable as usize].bits),
            (None, term) => term,
        }
    }

    pub fn value(&self, value: Value) -> Term {
        self.values[value as usize]
    }

    pub fn run(&mut self, terms: &mut Terms, state: &mut State, block: BlockId, log: &mut Log) {
        let program = self.program;
        let mut memory = self.read_slot(terms, state, self.first_slot);
        let at_start = memory;
        for &value in &program.block(block).code {
            let node = program.node(value);
            let earlier = self.value(value);
            let is_kept = |operands: &[Value]| {
                earlier != Term::NONE && operands.iter().all(|&operand| !self.has_changed[operand as usize])
            };
            let term = match node.kind {
                // Most of a round repeats the one before.
                Kind::Constant(_) | Kind::Undefined | Kind::Symbol(_) if is_kept(&[]) => earlier,
                Kind::Apply(_, ref operands) if is_kept(operands) => earlier,
                Kind::Constant(constant) => terms.constant(constant, node.bits),
                Kind::Undefined => terms.undefined(node.bits),
                Kind::Symbol(name) => terms.make(Head::Symbol(name), node.bits, &[]),
                Kind::Apply(operator, ref operands) => {
                    let mut values = [Term::NONE; MAX_OPERANDS];
                    for (value, &operand) in values.iter_mut().zip(operands) {
                        *value = self.value(operand);
                    }
                    terms.apply(operator, node.bits, &values[..operands.len()])
                }
                Kind::Get { slice, .. } => {
                    let whole = self.read(terms, state, slice.variable);
                    terms.extract(whole, slice.offset, slice.bits)
                }
                Kind::Set { slice, value, lanes } => {
                    let variable = program.variables[slice.variable as usize];
                    if !variable.is_per_lane && variable.bits > 1 && terms.is_per_lane(self.value(value)) {
                        log.narrows_lanes = true;
                    }
                    self.set(terms, state, slice, self.value(value), lanes.map(|it| self.value(it)));
                    continue;
                }
                Kind::Poison { value, is_selected: true, .. } | Kind::Approximate { value, promise: None } => {
                    self.value(value)
                }
                Kind::Poison { value, condition, .. } => {
                    self.poisons.insert(self.value(condition));
                    terms.make(Head::Poison, node.bits, &[self.value(value), self.value(condition)])
                }
                Kind::Approximate { value, promise: Some(promise) } => {
                    let is_broken = terms.make(Head::Symbol(promise), 1, &[]);
                    terms.make(Head::Poison, node.bits, &[self.value(value), is_broken])
                }
                // Registers need not be live there, so the other version has to do it too.
                Kind::LeaveCfg => {
                    let mark = terms.make(Head::Call(key("leave the CFG")), 0, &[]);
                    memory = terms.make(Head::Barrier, 0, &[memory, mark]);
                    continue;
                }
                Kind::Trap(condition) => {
                    let cause = self.value(condition);
                    log.traps.extend((terms.as_constant(cause) != Some(0)).then_some(Trap::new(cause, log.calls)));
                    continue;
                }
                Kind::Access(index) => {
                    self.note_stack_access(
                        terms,
                        state,
                        self.value(program.accesses[index as usize].address),
                        node.instr,
                    );
                    self.access(terms, &mut memory, index, log)
                }
                Kind::Call(index) => {
                    let call = &program.calls[index as usize];
                    if matches!(call.effect, Effect::Load(_) | Effect::Store(_)) {
                        let arguments: Operands =
                            call.arguments.iter().map(|argument| self.value(argument.value)).collect();
                        let address = terms.make(Head::Call(call.shape), 0, &arguments);
                        self.note_stack_access(terms, state, address, node.instr);
                    }
                    self.call(terms, &mut memory, index, log)
                }
                Kind::Output { call, name } => {
                    let is_per_lane = matches!(program.node(call).kind, Kind::Call(index) if program.calls[index as usize].lanes.is_some());
                    terms.make(Head::Output { name, is_per_lane }, node.bits, &[self.value(call)])
                }
            };
            (self.values[value as usize], self.has_changed[value as usize]) = (term, term != earlier);
        }
        if memory != at_start {
            state.set(self.first_slot, memory);
        }
    }

    fn set(
        &mut self,
        terms: &mut Terms,
        state: &mut State,
        slice: program::Slice,
        mut value: Term,
        lanes: Option<Term>,
    ) {
        if lanes.is_some() || slice.bits < self.program.variables[slice.variable as usize].bits {
            let old = self.read(terms, state, slice.variable);
            if let Some(lanes) = lanes {
                let kept = terms.extract(old, slice.offset, slice.bits);
                value = terms.apply(Operator::Select, slice.bits, &[lanes, value, kept]);
            }
            value = terms.insert(old, slice.offset, value);
        }
        match self.slots[slice.variable as usize] {
            Some(slot) => state.set(slot as usize, value),
            None => self.locals[slice.variable as usize] = value,
        }
    }

    /// `address` may be the call of an opcode with no known meaning.
    fn note_stack_access(&mut self, terms: &mut Terms, state: &State, address: Term, instr: Option<InstrId>) {
        let Some((variable, movers)) = &self.stack_pointer else { return };
        if instr.is_some_and(|instr| movers.contains(&instr)) {
            return;
        }
        let (pointer, on_entry) = (self.read(terms, state, *variable), self.entry_value(terms, *variable));
        let distance = if terms.bits(address) == terms.bits(pointer) { terms.distance(address, pointer) } else { None };
        match distance {
            Some(distance) => self.red_zone = self.red_zone.max(distance),
            None if terms.mentions(address, on_entry, 5) => _ = self.stack_accesses.insert([address, pointer]),
            None => {}
        }
    }

    fn claims(&self, claims: &Claims) -> Claims {
        if self.uses_claims { claims.clone() } else { claims.without_aliasing() }
    }

    fn access(&mut self, terms: &mut Terms, memory: &mut Term, index: u32, log: &mut Log) -> Term {
        let access = &self.program.accesses[index as usize];
        let id = self.access_ids[index as usize].unwrap_or_else(|| {
            let program::Access { space, bytes: count, policy, .. } = *access;
            terms.access_id(Access::Bytes { space, count, policy, claims: self.claims(&access.claims) })
        });
        self.access_ids[index as usize] = Some(id);
        let (address, lanes) = (self.value(access.address), access.lanes.map(|it| self.value(it)));
        log.traps.push(Trap {
            bytes: access.bytes,
            alignment: access.alignment,
            lanes,
            is_store: access.stored.is_some(),
            is_dereferenceable: self.uses_claims && access.claims.is_dereferenceable,
            ..Trap::new(address, log.calls)
        });
        self.touch(terms, memory, id, (address, lanes), access.stored.map(|it| self.value(it)), access.bytes * 8, log)
    }

    /// Adds a store, or a load that may be volatile, to memory. It gives what a load reads.
    #[expect(clippy::too_many_arguments)]
    fn touch(
        &self,
        terms: &mut Terms,
        memory: &mut Term,
        id: AccessId,
        (address, lanes): (Term, Option<Term>),
        stored: Option<Term>,
        bits: u32,
        log: &mut Log,
    ) -> Term {
        let claims = terms.access(id).claims();
        let (is_ordered, is_known) = (claims.is_some_and(|claims| claims.may_be_volatile), bits > 0);
        log.accesses.extend(claims.map(|_| id));
        let loaded = if stored.is_some() && is_known {
            Term::NONE
        } else {
            terms.make(Head::Load(id), bits, &[*memory, address])
        };
        if stored.is_some() || is_ordered {
            let lanes = lanes.unwrap_or_else(|| terms.constant(1, 1));
            let operands: Operands = [*memory, address, lanes].into_iter().chain(stored).collect();
            *memory = terms.make(Head::Write(id), 0, &operands);
        }
        loaded
    }

    fn call(&mut self, terms: &mut Terms, memory: &mut Term, index: u32, log: &mut Log) -> Term {
        let call: &Call = &self.program.calls[index as usize];
        let lanes = call.lanes.map(|it| self.value(it));
        let is_barrier = matches!(call.effect, Effect::Barrier | Effect::Return);
        let mut operands: Operands = call.arguments.iter().map(|argument| self.value(argument.value)).collect();
        if call.crosses_lanes || is_barrier {
            operands.extend(lanes);
        }
        let mut registers = call.arguments.iter().filter_map(|argument| argument.register).peekable();
        let name =
            if registers.peek().is_some() { key((call.shape, registers.collect::<Vec<_>>())) } else { call.shape };
        let term = terms.make(Head::Call(name), 0, &operands);
        let access = match &call.effect {
            Effect::None => {
                log.traps.extend(call.may_trap.then_some(Trap { lanes, ..Trap::new(term, log.calls) }));
                return term;
            }
            Effect::Barrier | Effect::Return => {
                log.accesses.push(AccessId::MAX);
                let is_call = call.arguments.iter().any(|argument| argument.role == Role::StackPointer);
                log.calls += u32::from(is_call || !call.is_known);
                *memory = terms.make(Head::Barrier, 0, &[*memory, term]);
                return *memory;
            }
            Effect::Mark(mark) => Access::Mark(*mark),
            Effect::Load(claims) | Effect::Store(claims) => Access::Unknown(self.claims(claims)),
        };
        let known_id = &mut self.access_ids[self.program.accesses.len() + index as usize];
        let id = *known_id.get_or_insert_with(|| terms.access_id(access));
        if let Effect::Load(claims) = &call.effect {
            let is_dereferenceable = self.uses_claims && claims.is_dereferenceable;
            log.traps.push(Trap { lanes, is_dereferenceable, ..Trap::new(term, log.calls) });
        }
        let stored = (!matches!(call.effect, Effect::Load(_))).then_some(term);
        self.touch(terms, memory, id, (term, lanes), stored, 0, log)
    }
}
