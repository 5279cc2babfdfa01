//! Turns a function into its [`Values`].
//!
//! Each block is run once by itself, with a stand-in for each cell that it reads before it writes. [`Reaching`] then
//! says what each stand-in is. Merges are made only for cells that are read, so dead registers cost nothing.
//!
//! - A write destroys the rest of the register units that it touches, and with `undef` the rest of its register.
//! - A call destroys the physical registers that its mask does not keep, other than reserved ones.
//! - An implicit definition around an explicit one is only a mark for liveness. It makes no value.
//! - The members of a bundle run one after the other.

use std::rc::Rc;

use isa::{OpcodeFlags, Reg};
use mir::Run;
use mir::body::{BlockFlags, Referent, RegisterFlags};
use rustc_hash::FxHashMap;

use super::cells::{Cell, Cells, Place};
use super::roles::{Role, Spill, Stack, accesses};
use super::values::{Graph, Node, Port, ValueId, Values};
use crate::analysis::reaching::{Reaching, Source};
use crate::model::{Block, BlockId, Function, Input, Instr, Operand, StackObject};

/// Registers that the code outside the function sees, though no operand says so.
#[derive(Default)]
pub(super) struct Observed {
    pub at_calls: Vec<Reg>,
    pub at_returns: Vec<Reg>,
}

pub(super) fn values<'f>(function: &'f Function<'f>, stack: &Stack<'f>, roles: &[Role], observed: &Observed) -> Values {
    let mut lowering = Lowering {
        function,
        stack,
        observed,
        is_allocated: is_allocated(function),
        cells: Cells::of(function, Vec::new()),
        graph: Graph {
            nodes: vec![Node::Undefined(None)],
            ports_by_instr: vec![Run::default(); roles.len()],
            merges: vec![Vec::new(); function.blocks().len()],
            ..Graph::default()
        },
        block: BlockId::new(0),
        current: Vec::new(),
        writes: vec![Vec::new(); function.blocks().len()],
        stand_ins: Vec::new(),
        phis: Vec::new(),
        clobbered: FxHashMap::default(),
    };
    let unnamed = function.instructions().flat_map(|instr| lowering.unnamed_reads(instr, roles[instr.id().index()]));
    let copied = function.instructions().filter_map(|instr| function.backend.behaviour.copied(instr)?.unnamed());
    let landing_pads = function.blocks().filter(|block| block.is_entered_abnormally());
    let unwound = landing_pads.flat_map(Block::live_ins).map(|live_in| live_in.reg);
    let named = function.operands.iter().filter_map(Operand::reg);
    lowering.cells = Cells::of(function, named.chain(unnamed).chain(copied).chain(unwound).collect());
    for instr in function.instructions().filter(|instr| roles[instr.id().index()] == Role::Move) {
        if let Some(Spill { slot, data, .. }) = stack.spill(instr) {
            let places = data.iter().filter_map(|&index| lowering.cells.of_operand(&instr.operands()[index]));
            let width = places.map(|place| place.cells().len()).sum();
            lowering.cells.widen_slot(slot, width);
        }
    }
    let order = function.cfg().reverse_post_order();
    order.iter().for_each(|&block| lowering.run_block(function.block(block), roles));
    Values::new(lowering.connect(), order)
}

pub(super) fn is_allocated(function: &Function) -> bool {
    function.operands.iter().all(|operand| operand.vreg().is_none())
}

/// The edges into a block that can be taken, each once. `None` is the call of the function.
pub(super) fn ways_in(block: Block) -> Vec<Option<BlockId>> {
    let reached = block.edges().0.iter().copied().filter(|&from| block.function.cfg().is_reachable(from));
    let mut ways: Vec<_> = block.is_entry().then_some(None).into_iter().chain(reached.map(Some)).collect();
    ways.dedup();
    ways
}

/// Whether an implicit operand only tells liveness about the register around an explicit one.
pub(super) fn is_mark(instr: Instr, operand: &Operand) -> bool {
    let (opcode, isa) = (instr.opcode(), instr.function.isa);
    let is_declared = |reg| opcode.implicit_defs().chain(opcode.implicit_uses()).any(|declared| declared == reg);
    let overlaps = |other: &Operand| match operand.reg().zip(other.reg()) {
        Some((reg, other)) => isa.overlap(reg, other),
        None => operand.vreg().is_some() && operand.value == other.value,
    };
    let explicit = instr.operands().iter().take(opcode.slot_count()).filter(|other| !other.is_implicit());
    operand.is_implicit()
        && !opcode.is(OpcodeFlags::CALL | OpcodeFlags::RETURN)
        && !operand.reg().is_some_and(is_declared)
        && explicit.filter(|other| other.is_def() || !operand.is_def()).any(overlaps)
}

fn nothing() -> ValueId {
    ValueId::new(0)
}

struct Lowering<'l, 'f> {
    function: &'f Function<'f>,
    stack: &'l Stack<'f>,
    observed: &'l Observed,
    is_allocated: bool,
    cells: Cells<'f>,
    graph: Graph,
    block: BlockId,
    /// What each cell holds. It counts only if it is of the present block.
    current: Vec<Option<Content>>,
    /// For each block, the cells that it writes, with what they hold at its end.
    writes: Vec<Vec<(Cell, u32)>>,
    stand_ins: Vec<(ValueId, BlockId, Cell)>,
    phis: Vec<Phi>,
    clobbered: FxHashMap<&'f str, Rc<[Cell]>>,
}

#[derive(Clone, Copy)]
struct Content {
    block: BlockId,
    value: ValueId,
    /// Its position in the block's writes, unless it is a stand-in.
    write: Option<u32>,
}

struct Phi {
    block: BlockId,
    results: Vec<ValueId>,
    inputs: FxHashMap<BlockId, Vec<Cell>>,
}

impl<'f> Lowering<'_, 'f> {
    fn run_block(&mut self, block: Block<'f>, roles: &[Role]) {
        self.block = block.id();
        // Before allocation, the registers that a landing pad lists are those that the unwinder sets.
        if block.syntax().flags.contains(BlockFlags::LANDING_PAD) && !self.is_allocated {
            for live_in in block.live_ins() {
                self.cells.of_reg(live_in.reg).cells().for_each(|cell| self.write(cell, nothing()));
            }
        }
        for instr in block.instructions() {
            let (first_port, role) = (self.graph.ports.len(), roles[instr.id().index()]);
            match role {
                Role::Idle => {}
                Role::Phi => self.run_phi(instr),
                Role::Move => self.run_move(instr),
                _ => self.run_work(instr, role),
            }
            self.graph.ports_by_instr[instr.id().index()] = Run::since(first_port, &self.graph.ports);
        }
    }

    fn run_phi(&mut self, instr: Instr<'f>) {
        let [result, pairs @ ..] = instr.operands() else { return };
        let Some(place) = self.cells.of_operand(result) else { return };
        let defined = pairs.chunks_exact(2).filter(|pair| !pair[0].has(RegisterFlags::UNDEF));
        let inputs = defined.filter_map(|it| Some((it[1].block()?, self.cells.of_operand(&it[0])?.cells().collect())));
        let mut phi = Phi { block: self.block, results: Vec::new(), inputs: inputs.collect() };
        for cell in place.cells() {
            let merge = self.add(Node::Undefined(None));
            self.write(cell, merge);
            phi.results.push(merge);
        }
        self.phis.push(phi);
    }

    fn run_move(&mut self, instr: Instr<'f>) {
        let (isa, operands) = (self.function.isa, instr.operands());
        let part = |index: usize| isa.subreg_numbered(operands.get(index)?.immediate()?);
        let (spill, disguised) = (self.stack.spill(instr), self.function.backend.behaviour.copied(instr));
        // Each source operand, and the part of the result that it becomes.
        let pieces = match instr.name() {
            "REG_SEQUENCE" => (1..operands.len()).step_by(2).map(|index| (index, part(index + 1))).collect(),
            "INSERT_SUBREG" => vec![(1, None), (2, part(3))],
            // Older releases have an immediate before the source.
            "SUBREG_TO_REG" => {
                let source = if operands.get(1).is_some_and(Operand::is_register) { 1 } else { 2 };
                vec![(source, part(source + 1))]
            }
            "COPY" | "KILL" => vec![(1, None)],
            _ => Vec::new(),
        };
        let mut transfers = spill.as_ref().map(|spill| self.read_spill(instr, spill)).unwrap_or_default();
        let pieces = pieces.into_iter().map(|(index, part)| (Input::Operand(index), part));
        for (source, part) in pieces.chain(disguised.map(|source| (source, None))) {
            let values = self.read_source(instr, source);
            let target = operands.first().filter(|it| it.is_def() && !it.reg().is_some_and(|reg| isa.is_constant(reg)));
            if let Some(target) = target.and_then(|result| self.cells.of_part(result, part.or(result.subreg))) {
                transfers.extend(target.cells().zip(values));
            }
        }
        self.read_unnamed(instr, Role::Move);
        let lost = self.add(Node::Undefined(Some(instr.id())));
        if let Some(spill) = spill.filter(|spill| !spill.is_reload) {
            self.cells.of_slot(spill.slot).cells().for_each(|cell| self.write(cell, lost));
        }
        // The implicit definitions of a copy write nothing, as in `%0 = COPY $exec, implicit-def $exec`.
        for operand in operands.iter().filter(|it| it.is_def() && (!it.is_implicit() || is_mark(instr, it))) {
            self.destroy(instr, operand, lost);
        }
        for (cell, source) in transfers {
            let copy = self.add(Node::Copy { instr: instr.id(), source });
            self.write(cell, copy);
        }
    }

    /// Gives each cell that a spill or a reload writes, with its new content.
    fn read_spill(&mut self, instr: Instr<'f>, spill: &Spill<'f>) -> Vec<(Cell, ValueId)> {
        let (function, slot) = (self.function, self.cells.of_slot(spill.slot));
        let operands = spill.data.iter().map(|&index| &instr.operands()[index]);
        let classes = operands.clone().filter_map(|operand| function.class_of(operand));
        let register_bits: u64 = classes.map(|class| u64::from(function.subtarget.class_bits(class))).sum();
        let moved = instr.memory().first().and_then(|memory| memory.ty).filter(|ty| !ty.scalable);
        let room = spill.slot.is_on_default_stack.then(|| spill.slot.size.saturating_mul(8));
        let narrower = moved.map(|ty| function.bits(ty)).or(room).filter(|&bits| bits < register_bits);
        let width = narrower.map_or(usize::MAX, |bits| self.cells.covering(bits));
        if !spill.is_reload {
            let values: Vec<_> =
                spill.data.iter().flat_map(|&index| self.read_source(instr, Input::Operand(index))).collect();
            return slot.cells().zip(values).take(width).collect();
        }
        let named = instr.operands().iter().position(Operand::is_frame_index).unwrap_or_default();
        let values = self.read(Input::Operand(named), &slot, false);
        let targets: Vec<Place> = operands.filter_map(|operand| self.cells.of_operand(operand)).collect();
        targets.iter().flat_map(Place::cells).zip(values.of(&self.graph.lists).iter().copied()).take(width).collect()
    }

    fn run_work(&mut self, instr: Instr<'f>, role: Role) {
        let (operands, (loads, stores)) = (instr.operands(), accesses(instr));
        let fills = |slot: &StackObject| {
            let bytes = instr.memory().first().and_then(|memory| memory.ty).map(|ty| instr.function.bits(ty) / 8);
            stores && !loads && bytes.is_some_and(|bytes| bytes >= slot.size)
        };
        for (index, operand) in operands.iter().enumerate().filter(|(_, operand)| !operand.is_def()) {
            let slot = self.stack.objects.slot_named_by(operand).filter(|slot| !fills(slot));
            if let Some(place) = slot.map(|slot| self.cells.of_slot(slot)).or_else(|| self.cells.of_operand(operand)) {
                self.read(Input::Operand(index), &place, operand.has(RegisterFlags::UNDEF));
            }
        }
        self.read_unnamed(instr, role);

        let lost = self.add(Node::Undefined(Some(instr.id())));
        for mask in operands.iter().filter(|operand| operand.is_mask()) {
            let known = self.clobbered.entry(&self.function.text[mask.syntax.span]);
            let clobbered = known.or_insert_with(|| self.cells.clobbered(mask).into()).clone();
            clobbered.iter().for_each(|&cell| self.write(cell, lost));
        }
        operands.iter().filter(|operand| operand.is_def()).for_each(|operand| self.destroy(instr, operand, lost));
        // Backwards, so that of two definitions that overlap the first counts. An allocator adds its own at the end.
        for (index, operand) in operands.iter().enumerate().rev() {
            let place = match self.stack.objects.slot_named_by(operand) {
                Some(slot) if stores => Some(self.cells.of_slot(slot)),
                _ if !operand.is_def() || is_mark(instr, operand) => None,
                _ => self.written(operand),
            };
            for (position, cell) in place.iter().flat_map(Place::cells).enumerate() {
                let result = self.add(Node::Result { instr: instr.id(), operand: index as u32, cell: position as u32 });
                self.write(cell, result);
            }
        }
    }

    /// `None` for a register such as `$xzr`, which no write changes.
    fn written(&mut self, operand: &Operand) -> Option<Place> {
        let is_constant = operand.reg().is_some_and(|reg| self.function.isa.is_constant(reg));
        self.cells.of_operand(operand).filter(|_| !is_constant)
    }

    /// Clears what a definition does not keep, ahead of its write.
    fn destroy(&mut self, instr: Instr<'f>, operand: &Operand, lost: ValueId) {
        let Some(mut place) = self.written(operand) else { return };
        if operand.has(RegisterFlags::UNDEF) && operand.vreg().is_some() {
            place = self.cells.of_part(operand, None).unwrap_or(place);
        }
        let mut kept = Vec::new();
        if is_mark(instr, operand) {
            let reads = instr.operands().iter().filter(|other| other.is_use() && other.is_implicit());
            reads.for_each(|other| kept.extend(self.cells.of_operand(other).iter().flat_map(Place::cells)));
            kept.sort_unstable();
        }
        place.spoiled().filter(|cell| kept.binary_search(cell).is_err()).for_each(|cell| self.write(cell, lost));
    }

    fn unnamed_reads(&self, instr: Instr<'f>, role: Role) -> Vec<Reg> {
        let (function, opcode) = (self.function, instr.opcode());
        match role {
            Role::Move => function.backend.behaviour.execution_mask(instr).into_iter().collect(),
            // A directive for the unwinder speaks of the registers as they are at that point.
            Role::Pinned if self.is_allocated => {
                let references = instr.syntax().references.of(&function.syntax.body.references).iter();
                let described = references.filter(|reference| matches!(reference.to, Referent::DwarfRegister));
                described.filter_map(|name| function.isa.reg_named(&function.text[name.span.skip(1)])).collect()
            }
            Role::Barrier if function.backend.behaviour.ends_program(instr) => Vec::new(),
            Role::Barrier if opcode.is(OpcodeFlags::RETURN) => self.observed.at_returns.clone(),
            Role::Barrier if opcode.is(OpcodeFlags::CALL) => self.observed.at_calls.clone(),
            _ => Vec::new(),
        }
    }

    fn read_unnamed(&mut self, instr: Instr<'f>, role: Role) {
        for reg in self.unnamed_reads(instr, role) {
            let place = self.cells.of_reg(reg);
            self.read(Input::Unnamed(reg), &place, false);
        }
    }

    /// For a move, which llc deletes if its source is `undef`.
    fn read_source(&mut self, instr: Instr<'f>, source: Input) -> Vec<ValueId> {
        let index = match source {
            Input::Operand(index) => index,
            Input::Unnamed(reg) => {
                let place = self.cells.of_reg(reg);
                return self.read(source, &place, false).of(&self.graph.lists).to_vec();
            }
        };
        let Some(operand) = instr.operand(index) else { return Vec::new() };
        let Some(place) = self.cells.of_operand(operand) else { return Vec::new() };
        if operand.has(RegisterFlags::UNDEF) {
            return vec![self.add(Node::Undefined(Some(instr.id()))); place.cells().len()];
        }
        self.read(Input::Operand(index), &place, false).of(&self.graph.lists).to_vec()
    }

    fn read(&mut self, name: Input, place: &Place, is_undef: bool) -> Run {
        let start = self.graph.lists.len();
        for cell in place.cells() {
            let value = self.content(cell).map(|content| content.value).unwrap_or_else(|| {
                let value = self.add(Node::Undefined(None));
                self.stand_ins.push((value, self.block, cell));
                self.current[cell] = Some(Content { block: self.block, value, write: None });
                value
            });
            self.graph.lists.push(value);
        }
        let values = Run::since(start, &self.graph.lists);
        self.graph.ports.push(Port { name, values, is_undef });
        values
    }

    fn write(&mut self, cell: Cell, value: ValueId) {
        let earlier = self.content(cell).and_then(|content| content.write);
        let writes = &mut self.writes[self.block.index()];
        let write = earlier.unwrap_or_else(|| {
            writes.push((cell, 0));
            writes.len() as u32 - 1
        });
        writes[write as usize].1 = value.index() as u32;
        self.current[cell] = Some(Content { block: self.block, value, write: Some(write) });
    }

    fn content(&mut self, cell: Cell) -> Option<Content> {
        if cell >= self.current.len() {
            self.current.resize(self.cells.count(), None);
        }
        self.current[cell].filter(|content| content.block == self.block)
    }

    fn add(&mut self, node: Node) -> ValueId {
        self.graph.nodes.push(node);
        ValueId::new(self.graph.nodes.len() - 1)
    }

    /// Replaces the stand-ins, and gives the merges their inputs.
    fn connect(self) -> Graph {
        let Lowering { function, cells, graph, mut writes, stand_ins, phis, .. } = self;
        let mut crosses_blocks = vec![false; cells.count()];
        let phi_inputs = phis.iter().flat_map(|phi| phi.inputs.values().flatten().copied());
        stand_ins.iter().map(|&(.., cell)| cell).chain(phi_inputs).for_each(|cell| crosses_blocks[cell] = true);
        writes.iter_mut().for_each(|writes| writes.retain(|&(cell, _)| crosses_blocks[cell]));
        let reaching = Reaching::of(function, cells.count(), writes);

        let mut replacements: Vec<_> = (0..graph.nodes.len()).map(ValueId::new).collect();
        let mut namer = Namer { cells, graph, made: FxHashMap::default(), pending: Vec::new() };
        for (stand_in, block, cell) in stand_ins {
            replacements[stand_in.index()] = namer.value(reaching.at_top(block, cell), cell);
        }
        namer.graph.lists.iter_mut().for_each(|value| *value = replacements[value.index()]);
        for node in &mut namer.graph.nodes {
            if let Node::Copy { source, .. } = node {
                *source = replacements[source.index()];
            }
        }
        let ways: Vec<_> = function.blocks().map(ways_in).collect();
        let at_end = |from: Option<BlockId>, cell| from.map_or(Source::Entry, |from| reaching.at_end(from, cell));
        for Phi { block, results, inputs } in phis {
            for (position, &merge) in results.iter().enumerate() {
                let cell = |from: Option<BlockId>| inputs.get(&from?)?.get(position).copied();
                let input = |&from: &Option<BlockId>| cell(from).map(|cell| (at_end(from, cell), cell));
                namer.complete(merge, block, ways[block.index()].iter().map(input));
            }
        }
        while let Some((merge, block, cell)) = namer.pending.pop() {
            namer.complete(merge, block, ways[block.index()].iter().map(|&from| Some((at_end(from, cell), cell))));
        }
        namer.graph
    }
}

/// Makes the values that no instruction writes, each once.
struct Namer<'f> {
    cells: Cells<'f>,
    graph: Graph,
    made: FxHashMap<(Option<BlockId>, Cell), ValueId>,
    /// The merges that have no inputs yet.
    pending: Vec<(ValueId, BlockId, Cell)>,
}

impl Namer<'_> {
    fn value(&mut self, source: Source, cell: Cell) -> ValueId {
        let (merge, node) = match (source, self.cells.grain(cell)) {
            (Source::Write(value), _) => return ValueId::new(value as usize),
            (Source::Entry, None) => return nothing(),
            (Source::Entry, Some(grain)) => (None, Node::Entry(grain)),
            (Source::Merge(block), _) => (Some(block), Node::Undefined(None)),
        };
        *self.made.entry((merge, cell)).or_insert_with(|| {
            let value = ValueId::new(self.graph.nodes.len());
            self.graph.nodes.push(node);
            self.pending.extend(merge.map(|block| (value, block, cell)));
            value
        })
    }

    fn complete(&mut self, merge: ValueId, block: BlockId, inputs: impl Iterator<Item = Option<(Source, Cell)>>) {
        let start = self.graph.lists.len();
        for input in inputs {
            let value = input.map_or(nothing(), |(source, cell)| self.value(source, cell));
            self.graph.lists.push(value);
        }
        self.graph.nodes[merge.index()] = Node::Merge { block, inputs: Run::since(start, &self.graph.lists) };
        self.graph.merges[block.index()].push(merge);
    }
}
