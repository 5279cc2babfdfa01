//! Turns a function into its [`Values`].
//!
//! Each block is run once by itself, with a stand-in for each cell that it reads before it writes. [`instructions`]
//! has what each instruction does to the cells, and [`connect`] then says what each stand-in is.

mod connect;
mod instructions;

use std::rc::Rc;

use isa::Reg;
use mir::Run;
use mir::body::BlockFlags;
use model::{Block, BlockId, Function, Input, Operand};
use rustc_hash::FxHashMap;

use super::cells::{Cell, Cells, Place};
use super::roles::{Role, Spill, Stack};
use super::values::{Graph, Node, Port, ValueId, Values};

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
    lowering.lay_out_cells(roles);
    let order = function.cfg().reverse_post_order();
    order.iter().for_each(|&block| lowering.run_block(function.block(block), roles));
    Values::new(lowering.connect(), order)
}

pub(super) fn is_allocated(function: &Function) -> bool {
    function.operands.iter().all(|operand| operand.vreg().is_none())
}

/// The undefined value that every graph starts with.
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
    /// Each is a placeholder for what a cell holds at the top of a block.
    stand_ins: Vec<(ValueId, BlockId, Cell)>,
    phis: Vec<Phi>,
    /// The cells that each register mask does not keep, by its text.
    clobbered: FxHashMap<&'f str, Rc<[Cell]>>,
}

#[derive(Clone, Copy)]
struct Content {
    block: BlockId,
    value: ValueId,
    /// Its position in the block's writes, unless it is a stand-in.
    write: Option<u32>,
}

/// A PHI whose merges have no inputs yet.
struct Phi {
    block: BlockId,
    results: Vec<ValueId>,
    inputs: FxHashMap<BlockId, Vec<Cell>>,
}

impl<'f> Lowering<'_, 'f> {
    /// Gives cells to every physical register that will be asked about, and makes each slot as wide as what it holds.
    fn lay_out_cells(&mut self, roles: &[Role]) {
        let (function, stack) = (self.function, self.stack);
        let unnamed = function.instructions().flat_map(|instr| self.unnamed_reads(instr, roles[instr.id().index()]));
        let copied = function.instructions().filter_map(|instr| function.backend.behaviour.copied(instr)?.unnamed());
        let landing_pads = function.blocks().filter(|block| block.is_entered_abnormally());
        let unwound = landing_pads.flat_map(Block::live_ins).map(|live_in| live_in.reg);
        let named = function.operands.iter().filter_map(Operand::reg);
        self.cells = Cells::of(function, named.chain(unnamed).chain(copied).chain(unwound).collect());
        for instr in function.instructions().filter(|instr| roles[instr.id().index()] == Role::Move) {
            if let Some(Spill { slot, data, .. }) = stack.spill(instr) {
                let places = data.iter().filter_map(|&index| self.cells.of_operand(&instr.operands()[index]));
                let width = places.map(|place| place.cells().len()).sum();
                self.cells.widen_slot(slot, width);
            }
        }
    }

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

    /// Adds a port to the present instruction, and gives its values.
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
}
