//! All that is known of one version of a function by itself.

use std::cell::OnceCell;

use isa::{Reg, Unit};
use mir::body::RegisterFlags;
use model::{BlockId, Function, Instr, InstrId, Operand};
use rustc_hash::FxHashMap;

use super::cells::Grain;
use super::fingerprints::Fingerprints;
use super::lower::{self, Observed};
use super::roles::{Role, Stack};
use super::shapes::{self, Shape, Shapes};
use super::values::{Node, ValueId, Values};

pub(super) struct Version<'f> {
    pub function: &'f Function<'f>,
    pub stack: Stack<'f>,
    pub values: Values,
    pub prints: Fingerprints,
    roles: Vec<Role>,
    shapes: Vec<Shape>,
    spellings: Vec<u64>,
    holders: OnceCell<FxHashMap<Unit, Reg>>,
}

impl<'f> Version<'f> {
    pub fn both(functions: [&'f Function<'f>; 2]) -> [Version<'f>; 2] {
        let (mut all_shapes, observed) = (Shapes::shared_by(functions), observed(functions));
        functions.map(|function| {
            let stack = Stack::of(function);
            let roles: Vec<_> = function.instructions().map(|instr| stack.role(instr)).collect();
            let shapes = all_shapes.of(function, &stack);
            let spellings = function.instructions().zip(&shapes).map(|(it, &shape)| shapes::spelling(it, shape));
            let values = lower::values(function, &stack, &roles, &observed);
            let prints = Fingerprints::of(function, &roles, &shapes, &values);
            Version {
                function,
                stack,
                values,
                prints,
                roles,
                spellings: spellings.collect(),
                shapes,
                holders: OnceCell::new(),
            }
        })
    }

    pub fn instr(&self, id: InstrId) -> Instr<'f> {
        self.function.instr(id)
    }

    pub fn block_of(&self, instr: InstrId) -> BlockId {
        self.instr(instr).block().id()
    }

    pub fn role(&self, instr: InstrId) -> Role {
        self.roles[instr.index()]
    }

    pub fn shape(&self, instr: InstrId) -> Shape {
        self.shapes[instr.index()]
    }

    pub fn spelling(&self, instr: InstrId) -> u64 {
        self.spellings[instr.index()]
    }

    pub fn instrs_in(&self, block: BlockId) -> impl Iterator<Item = InstrId> + Clone + use<'f> {
        self.function.block(block).instructions().map(Instr::id)
    }

    /// The instructions that do work and can be reached, each after those whose results it reads.
    pub fn work(&self) -> impl Iterator<Item = InstrId> {
        let blocks = self.function.cfg().reverse_post_order().iter();
        blocks.flat_map(|&block| self.instrs_in(block)).filter(|&instr| self.role(instr).does_work())
    }

    /// The first register that the code reads a piece of the caller's through.
    pub fn holder_of(&self, grain: Grain) -> Option<Reg> {
        let holders = self.holders.get_or_init(|| {
            let regs = self.function.operands.iter().rev().filter(|it| it.is_use()).filter_map(Operand::reg);
            regs.flat_map(|reg| self.function.isa.units(reg).map(move |(unit, _)| (unit, reg))).collect()
        });
        holders.get(&grain.unit).copied()
    }

    pub fn origin(&self, value: ValueId) -> Node {
        self.values.node(self.values.origin(value))
    }
}

/// A callee or the caller sees the reserved registers that the code sets on purpose, such as the stack pointer. Once
/// there is an epilogue, the caller also counts on the registers that its convention preserves.
fn observed(functions: [&Function; 2]) -> Observed {
    let definitions = || functions.iter().flat_map(|it| &it.operands).filter(|operand| operand.is_def());
    let distinct = |mut regs: Vec<Reg>| {
        regs.sort_unstable();
        regs.dedup();
        regs
    };
    let [before, _] = functions;
    let deliberate = definitions().filter(|it| !it.has(RegisterFlags::IMPLICIT | RegisterFlags::DEAD));
    let mut at_calls = distinct(deliberate.filter_map(|operand| operand.reg()).collect());
    at_calls.retain(|&reg| functions.iter().all(|function| function.reserved().contains(reg)));
    let mut at_returns = at_calls.clone();
    if functions.iter().all(|function| function.frame.saves_are_known && lower::is_allocated(function)) {
        let written = distinct(definitions().filter_map(|operand| operand.reg()).collect());
        let saved = before.callee_saved.clone().or_else(|| before.backend.logic.callee_saved(before));
        let is_written = |&saved: &Reg| written.iter().any(|&reg| before.isa.overlap(reg, saved));
        at_returns.extend(saved.into_iter().flatten().filter(is_written));
    }
    Observed { at_calls, at_returns: distinct(at_returns) }
}
