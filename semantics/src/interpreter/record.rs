//! What a run leaves behind for others to study.

use std::rc::Rc;

use model::InstrId;
use rustc_hash::{FxHashMap, FxHashSet};

use super::inputs::Input;
use super::memory::Address;
use super::value::{Bits, Lanes};
use crate::Key;
use crate::claims::Claims;
use crate::program::{BlockId, Mark, Value, VariableId};

#[derive(Default)]
pub struct Record {
    /// Each time that the run took a value from outside.
    pub inputs: Vec<InputRead>,
    /// In the order in which they were entered.
    pub blocks: Vec<BlockId>,
    /// The positions in [`Self::blocks`] of the blocks whose vector code ran with no active lane.
    pub idle_blocks: FxHashSet<usize>,
    /// For each branch and computed jump: its block, and the position among its successors of the one that it took.
    pub branches: Vec<(BlockId, u32)>,
    /// The first time that each integer comparison was made.
    pub comparisons: Vec<Comparison>,
    pub touches: Vec<Touch>,
    /// The hashes of the marks, and of the stores to unknown places (`None`), since the last barrier.
    pub traces: Vec<Trace>,
    /// Empty unless [`super::Setting::records_steps`] is set.
    pub steps: Vec<Step>,
    /// The run has done something, or gone somewhere, that another version may rightly not.
    pub is_uncertain: bool,
    /// It has branched on an undefined value.
    pub has_guessed: bool,
    /// How often it has taken undefined bits for zeros, by what used them.
    pub undefined_uses: FxHashMap<Key, UndefinedUse>,
    /// What the uninterpreted functions were applied to, if they give zeros.
    pub applications: FxHashSet<u64>,
    /// It has used the stack outside all objects, though the frame has no layout yet.
    pub has_strayed: bool,
    pub has_given_away_objects: bool,
    /// How many barriers the run has passed.
    pub barriers: u32,
}

impl Record {
    /// Whether `other` may have had real values where this run took undefined ones for zeros.
    pub fn has_more_undefined_uses(&self, other: &Record) -> bool {
        self.undefined_uses
            .iter()
            .any(|(user, own)| other.undefined_uses.get(user).is_none_or(|others| others.count < own.count))
    }
}

pub struct UndefinedUse {
    /// The first instruction that made such a use.
    pub instr: Option<InstrId>,
    pub count: u32,
}

#[derive(Clone, Copy)]
pub struct InputRead {
    pub input: Input,
    /// Where the bits that were read are within the input.
    pub offset: u32,
    pub bits: u32,
    /// The width of the whole input.
    pub input_bits: u32,
}

#[derive(Clone, Copy)]
pub struct Comparison {
    pub node: Value,
    pub operands: [Bits; 2],
    pub bits: u32,
}

/// An access by one lane.
#[derive(Clone)]
pub struct Touch {
    pub instr: Option<InstrId>,
    pub is_store: bool,
    /// `None` for an opcode with no known meaning.
    pub address: Option<Address>,
    pub lane: u8,
    pub bytes: u32,
    /// What a store with a known meaning has written.
    pub stored: Option<u128>,
    /// The address is in the function's own stack.
    pub is_in_frame: bool,
    /// If the address depends on no input: that of the symbol which it is in, or zero.
    pub fixed_base: Option<u64>,
    /// It tells apart the accesses of one instruction.
    pub node: Value,
    /// The same for the same access in any version.
    pub key: u64,
    pub claims: Rc<Claims>,
    /// How many barriers came before it.
    pub barriers: u32,
    /// Others can reach the bytes.
    pub is_reachable: bool,
    pub step: Option<u32>,
}

#[derive(Clone, Copy)]
pub struct Trace {
    pub mark: Option<Mark>,
    pub shape: Key,
    pub hash: u64,
    pub is_uncertain: bool,
    pub instr: Option<InstrId>,
    pub step: Option<u32>,
}

/// One execution of an instruction.
pub struct Step {
    pub instr: InstrId,
    pub reads: Vec<Read>,
    /// What it wrote to registers and to memory, and what it branched on.
    pub results: Vec<(Lanes, u32)>,
    /// It only moves bits.
    pub is_move: bool,
    pub is_branch: bool,
    /// How many of the results, from the first on, are the pieces of its first operand.
    pub named_results: usize,
    /// The bit that is set in the lanes that took part.
    pub lanes: Option<Lanes>,
}

pub struct Read {
    /// `None` for memory, and for a register that no operand names.
    pub operand: Option<u16>,
    /// `None` for memory.
    pub variable: Option<VariableId>,
    pub value: Lanes,
    pub bits: u32,
    /// The number of the step that wrote it.
    pub writer: Option<u32>,
}
