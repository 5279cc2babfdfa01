//! The typed IR that functions are lifted to.
//!
//! Registers and spill slots become [`Variable`]s. Each instruction becomes a run of [`Node`]s that first get the
//! variables that it reads, and last set those that it writes. No value outlives its block but through a variable.

use std::ops::Range;
use std::rc::Rc;

use fixedbitset::FixedBitSet;
use isa::Reg;
use model::InstrId;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::claims::Claims;
use crate::{Key, Operator};

/// The index of a node, which stands for its result.
pub type Value = u32;
pub type VariableId = u32;
pub type BlockId = u32;

#[derive(Default)]
pub struct Program {
    /// Those of physical registers come first, and are the same in all programs that share a [`crate::Storage`].
    pub variables: Vec<Variable>,
    pub nodes: Vec<Node>,
    /// The first is the entry.
    pub blocks: Vec<Block>,
    pub accesses: Vec<Access>,
    pub calls: Vec<Call>,
    pub symbols: FxHashMap<Key, Symbol>,
    /// The variables that some block reads before it writes them, in ascending order.
    pub globals: Vec<VariableId>,
    /// No node is used by one that comes more than this many after it.
    pub(crate) reach: u32,
    /// An instruction that the program does not model faithfully, and why. Nothing may then be concluded from it.
    pub obstacle: Option<(InstrId, &'static str)>,
}

#[derive(Debug, Clone, Copy)]
pub struct Variable {
    pub bits: u32,
    /// The physical register whose value it has on entry, and which of that register's variables this is. Any other
    /// variable starts undefined.
    pub register: Option<(Reg, u32)>,
    /// Each thread of a wave has its own, and writes leave those of inactive threads alone.
    pub is_per_lane: bool,
}

/// Some bits of a variable.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Slice {
    pub variable: VariableId,
    pub offset: u32,
    pub bits: u32,
}

impl Slice {
    pub(crate) fn overlaps(self, other: Slice) -> bool {
        self.variable == other.variable
            && self.offset < other.offset + other.bits
            && other.offset < self.offset + self.bits
    }

    pub(crate) fn contains(self, part: Slice) -> bool {
        self.variable == part.variable
            && self.offset <= part.offset
            && part.offset + part.bits <= self.offset + self.bits
    }
}

#[derive(Debug, Clone)]
pub struct Node {
    pub kind: Kind,
    /// Zero for a node with no result.
    pub bits: u32,
    /// `None` for what happens between instructions, as on entry to a landing pad.
    pub instr: Option<InstrId>,
}

#[derive(Debug, Clone)]
pub enum Kind {
    Constant(u128),
    /// Any value at all, and not always the same one.
    Undefined,
    /// The address of one of [`Program::symbols`].
    Symbol(Key),
    Apply(Operator, SmallVec<[Value; 4]>),
    /// `operand` is the index of the instruction's operand that names the bits.
    Get {
        slice: Slice,
        operand: Option<u16>,
    },
    /// With `lanes`, only those where that bit is set are written.
    Set {
        slice: Slice,
        value: Value,
        lanes: Option<Value>,
    },
    /// `value`, which a promise such as `nsw` makes poison if `condition` holds. Once instructions are selected, the
    /// promise no longer changes what they compute, but a pass may still rely on it.
    Poison {
        value: Value,
        condition: Value,
        is_selected: bool,
    },
    /// A value that another version may rightly have otherwise, such as a float with fast-math flags. A zero that is no
    /// float is exact. `promise` names what a generic instruction has promised of it.
    Approximate {
        value: Value,
        promise: Option<Key>,
    },
    /// The program may stop here if this bit is set.
    Trap(Value),
    /// Control is about to fall into a block that is no successor. Passes take that never to happen.
    LeaveCfg,
    /// An index into [`Program::accesses`].
    Access(u32),
    /// An index into [`Program::calls`].
    Call(u32),
    /// One of the results of a [`Kind::Call`].
    Output {
        call: Value,
        name: Key,
    },
}

/// A load or a store of little-endian bytes.
#[derive(Debug, Clone)]
pub struct Access {
    pub address: Value,
    pub bytes: u32,
    /// `None` for a load.
    pub stored: Option<Value>,
    /// The bit that is set in the lanes which take part.
    pub lanes: Option<Value>,
    pub space: Space,
    /// What else there is to the access, such as a cache policy. It does not change the bytes.
    pub policy: Key,
    pub claims: Rc<Claims>,
    pub alignment: Alignment,
}

/// What an address is a multiple of.
#[derive(Debug, Clone, Copy, Default)]
pub struct Alignment {
    /// The access is undefined otherwise. Zero if any address will do.
    pub needed: u64,
    /// As the memory operand has it.
    pub claimed: u64,
}

/// What an address counts from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Space {
    /// All of a CPU's memory, and the global memory of a GPU.
    Global,
    /// A GPU's LDS.
    Shared,
    /// The stack of a GPU's thread.
    Private,
}

/// An uninterpreted function: a real call, a return, or an opcode with no known meaning.
#[derive(Debug, Clone)]
pub struct Call {
    /// All that there is to it but the arguments.
    pub shape: Key,
    pub arguments: Vec<Argument>,
    pub effect: Effect,
    /// It is known that no other shape does the same, so it matters if only one version has it.
    pub is_known: bool,
    /// It is a volatile or atomic access, which no pass adds.
    pub is_ordered_access: bool,
    /// Some of the arguments may commute.
    pub may_commute: bool,
    /// It must not run where it did not, though it has no effect.
    pub may_trap: bool,
    /// The bit that is set in the lanes which take part.
    pub lanes: Option<Value>,
    /// Each lane of a result may depend on every lane of the arguments.
    pub crosses_lanes: bool,
}

#[derive(Debug, Clone)]
pub enum Effect {
    None,
    /// It reads memory somewhere.
    Load(Rc<Claims>),
    /// It writes memory somewhere, and may read it.
    Store(Rc<Claims>),
    /// It leaves a mark that only a barrier can see, such as a floating-point exception.
    Mark(Mark),
    /// It may see and change all memory, and keeps its place among all accesses and other barriers.
    Barrier,
    /// A barrier that ends the function.
    Return,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Mark {
    FloatException,
    UnwindDirective,
    /// An access depends on these values too, such as the descriptor of the stack.
    Dependence,
    /// A convergent instruction has joined the threads that came this way.
    Convergence,
    /// An instruction that is only there to use its operands.
    Use,
    /// The start or the end of the frame of a call with arguments on the stack.
    CallFrame,
    /// The start or the end of the lifetime of the stack object that is its argument.
    Lifetime,
}

impl Mark {
    /// Whether it matters neither how often nor in which order such marks are left.
    pub fn is_idempotent(self) -> bool {
        matches!(self, Mark::FloatException | Mark::Dependence)
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Argument {
    pub value: Value,
    pub role: Role,
    /// Set where the ABI fixes the register: it, and which of its pieces this is.
    pub register: Option<(Reg, u32)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Operand,
    /// A register that the caller expects to find as it left it.
    CalleeSaved,
    StackPointer,
    /// Any other reserved register that the function sets.
    Reserved,
    /// The lanes of a vector register that are not active. A caller on a GPU keeps values there.
    InactiveLanes,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Symbol {
    /// A global or an external symbol, by its name.
    Global(String),
    /// The entry of the GOT that holds the address of another symbol.
    GotEntry(Key),
    /// An entry of the constant pool, with its bytes if they could be read.
    Constant(Option<Vec<u8>>),
    /// An object of the frame, by its index in [`model::Frame::objects`].
    StackObject(usize),
    /// Where fixed objects count their offsets from: the stack pointer on entry.
    FixedObjects,
    /// A jump table, with the [`Symbol::Code`] that its entries point into: entry `n` is `4 * n` bytes on.
    JumpTable(Key),
    /// Somewhere to jump to.
    Code,
    /// A number that only the linker knows, and that may be related to any other in a way that is not known.
    Opaque,
    /// Bits that LLVM takes to be lost, though the hardware keeps them. They are no address.
    Untracked,
}

pub struct Block {
    /// The nodes that matter, in order.
    pub code: Vec<Value>,
    pub exit: Exit,
    /// A machine block is cut into several where control can leave it midway.
    pub source: model::BlockId,
    /// The nodes that it was made with, of which [`Self::code`] keeps some.
    pub(crate) nodes: Range<Value>,
    /// Which of [`Program::globals`] are live on entry. `None` if the function is too large to work that out.
    pub(crate) live: Option<FixedBitSet>,
}

#[derive(Debug, Clone)]
pub enum Exit {
    Jump(BlockId),
    Branch {
        condition: Value,
        taken: BlockId,
        otherwise: BlockId,
    },
    /// A jump to a computed address.
    Indirect {
        address: Value,
        targets: Vec<Target>,
    },
    /// After a return, or a call that does not come back.
    Stop,
}

/// A block that a computed jump goes to if its address is `offset` bytes past a symbol.
#[derive(Debug, Clone, Copy)]
pub struct Target {
    pub symbol: Key,
    pub offset: u32,
    pub block: BlockId,
}

impl Exit {
    pub fn successors(&self) -> SmallVec<[BlockId; 2]> {
        match self {
            Exit::Jump(block) => [*block].into_iter().collect(),
            Exit::Branch { taken, otherwise, .. } => [*taken, *otherwise].into(),
            Exit::Indirect { targets, .. } => targets.iter().map(|target| target.block).collect(),
            Exit::Stop => SmallVec::new(),
        }
    }

    /// The value that decides where to go.
    pub fn selector(&self) -> Option<Value> {
        match *self {
            Exit::Branch { condition: value, .. } | Exit::Indirect { address: value, .. } => Some(value),
            Exit::Jump(_) | Exit::Stop => None,
        }
    }
}

impl Program {
    pub fn node(&self, value: Value) -> &Node {
        &self.nodes[value as usize]
    }

    pub fn block(&self, block: BlockId) -> &Block {
        &self.blocks[block as usize]
    }

    /// The nodes that matter, of all blocks.
    pub fn code(&self) -> impl Iterator<Item = Value> {
        self.blocks.iter().flat_map(|block| &block.code).copied()
    }

    /// Whether some path from the start of `block` may read the value that `variable` has there.
    pub fn is_live(&self, variable: VariableId, block: BlockId) -> bool {
        let live = self.block(block).live.as_ref();
        self.globals.binary_search(&variable).is_ok_and(|index| live.is_none_or(|live| live.contains(index)))
    }

    /// The reachable blocks, each before its successors except along back edges.
    pub fn reverse_post_order(&self) -> Vec<BlockId> {
        let (mut order, mut is_seen) = (Vec::new(), FixedBitSet::with_capacity(self.blocks.len()));
        let mut path = Vec::from_iter(self.blocks.first().map(|entry| (0, entry.exit.successors().into_iter())));
        is_seen.grow_and_insert(0);
        while let Some((block, successors)) = path.last_mut() {
            match successors.find(|&next| !is_seen.put(next as usize)) {
                Some(next) => path.push((next, self.block(next).exit.successors().into_iter())),
                None => {
                    order.push(*block);
                    path.pop();
                }
            }
        }
        order.reverse();
        order
    }

    /// Whether a node is of a kind that a copy is made of.
    pub fn only_moves(&self, value: Value) -> bool {
        use Operator::{Active, Concat, Extract, KeptOrZero, LaneBit};
        match &self.node(value).kind {
            Kind::Apply(operator, _) => matches!(operator, Active | Concat | Extract(_) | KeptOrZero | LaneBit),
            Kind::Access(_) | Kind::Call(_) | Kind::Symbol(_) | Kind::Trap(_) | Kind::LeaveCfg => false,
            _ => true,
        }
    }

    /// Whether a node acts only in the active lanes.
    pub(crate) fn is_per_lane(&self, value: Value) -> bool {
        matches!(self.node(value).kind, Kind::Set { lanes: Some(_), .. } | Kind::Apply(Operator::Active, _))
    }

    /// Visits the values that a node uses.
    pub(crate) fn for_each_input(&self, value: Value, mut visit: impl FnMut(Value)) {
        match &self.node(value).kind {
            Kind::Constant(_) | Kind::Undefined | Kind::Symbol(_) | Kind::Get { .. } | Kind::LeaveCfg => {}
            Kind::Apply(_, operands) => operands.iter().copied().for_each(visit),
            &Kind::Set { value, lanes, .. } => lanes.into_iter().chain([value]).for_each(visit),
            &Kind::Poison { value, condition, .. } => [value, condition].into_iter().for_each(visit),
            &(Kind::Approximate { value, .. } | Kind::Trap(value) | Kind::Output { call: value, .. }) => visit(value),
            Kind::Access(index) => {
                let access = &self.accesses[*index as usize];
                [access.address].into_iter().chain(access.stored).chain(access.lanes).for_each(visit);
            }
            Kind::Call(index) => {
                let call = &self.calls[*index as usize];
                call.arguments.iter().map(|argument| argument.value).chain(call.lanes).for_each(visit);
            }
        }
    }
}
