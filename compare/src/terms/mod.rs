//! Symbolic values. Terms are hash-consed and built in a normal form, so most equal values are one term.

mod arithmetic;
mod bits;
mod lanes;
mod logic;
mod memory;

use std::hash::BuildHasher;

use hashbrown::HashTable;
use isa::Reg;
use rustc_hash::{FxBuildHasher, FxHashMap};
use semantics::{Key, Operator, mask};
use smallvec::SmallVec;

pub(crate) use self::memory::{Access, AccessId};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Term(u32);

pub(crate) type Operands = SmallVec<[Term; 4]>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Head {
    Constant(u128),
    /// One term stands for all undefined values of a width, so two of them need not be equal.
    Undefined,
    Symbol(Key),
    /// A variable of a register, on entry to the function.
    Entry {
        reg: Reg,
        part: u32,
        is_per_lane: bool,
    },
    /// What some variables held when a cut point was last entered. Cut points are numbered from 1.
    Phi {
        cut_point: u32,
        id: u32,
        is_per_lane: bool,
    },
    /// An associative operator may have any number of operands.
    Apply(Operator),
    /// A value, and the condition on which it is poison.
    Poison,
    /// An uninterpreted function.
    Call(Key),
    /// A result of a [`Head::Call`], a [`Head::Load`] or a [`Head::Barrier`].
    Output {
        name: Key,
        is_per_lane: bool,
    },
    /// Memory and an address.
    Load(AccessId),
    /// Memory on entry to the function. It and the next two have no bits.
    Start,
    /// Memory, an address, the lanes that take part, and a value.
    Write(AccessId),
    /// Memory, and a call that may see and change all of it.
    Barrier,
}

/// A term, or a request for one that was rewritten to another.
struct Node {
    head: Head,
    bits: u32,
    operands: Operands,
    normal_form: Term,
    facts: Facts,
}

#[derive(Clone, Copy, Default)]
struct Facts {
    /// Some bit comes from an undefined value, so that the term may differ from itself.
    has_undefined: bool,
    is_per_lane: bool,
    /// The greatest cut point that it has a phi of, or 0.
    last_cut_point: u32,
}

#[derive(Default)]
pub(crate) struct Terms {
    nodes: Vec<Node>,
    /// The hash and the position of each of the nodes. So the same request always gives the same term.
    known: HashTable<(u32, u32)>,
    memory: memory::Accesses,
    implications: FxHashMap<(Term, Term), bool>,
    /// How deeply the rewrites that are under way are nested.
    depth: u32,
}

/// Rewrites that reach deeper leave the term as it is.
const MAX_DEPTH: u32 = 48;
/// An associative operator takes in the operands of its operands only up to this many.
const MAX_OPERANDS: usize = 8;

struct Request<'r> {
    head: Head,
    bits: u32,
    operands: &'r [Term],
    hash: u32,
}

impl Request<'_> {
    fn new(head: Head, bits: u32, operands: &[Term]) -> Request<'_> {
        Request { head, bits, operands, hash: FxBuildHasher.hash_one((head, bits, operands)) as u32 }
    }
}

/// The table goes by both the lowest and the highest bits of a hash.
fn widened(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Term {
    /// No term at all.
    pub const NONE: Term = Term(u32::MAX);
}

impl Terms {
    pub fn head(&self, term: Term) -> Head {
        self.nodes[term.0 as usize].head
    }

    pub fn bits(&self, term: Term) -> u32 {
        self.nodes[term.0 as usize].bits
    }

    pub fn operands(&self, term: Term) -> &[Term] {
        &self.nodes[term.0 as usize].operands
    }

    pub fn is_per_lane(&self, term: Term) -> bool {
        self.nodes[term.0 as usize].facts.is_per_lane
    }

    pub fn last_cut_point(&self, term: Term) -> u32 {
        self.nodes[term.0 as usize].facts.last_cut_point
    }

    fn has_undefined(&self, term: Term) -> bool {
        self.nodes[term.0 as usize].facts.has_undefined
    }

    pub fn is_undefined(&self, term: Term) -> bool {
        self.head(term) == Head::Undefined
    }

    pub fn as_constant(&self, term: Term) -> Option<u128> {
        if let Head::Constant(value) = self.head(term) { Some(value) } else { None }
    }

    /// The operands of a term that applies `operator`.
    pub fn applied(&self, operator: Operator, term: Term) -> Option<&[Term]> {
        (self.head(term) == Head::Apply(operator)).then(|| self.operands(term))
    }

    pub fn constant(&mut self, value: u128, bits: u32) -> Term {
        self.make(Head::Constant(value & mask(bits)), bits, &[])
    }

    pub fn undefined(&mut self, bits: u32) -> Term {
        self.make(Head::Undefined, bits, &[])
    }

    pub fn apply(&mut self, operator: Operator, bits: u32, operands: &[Term]) -> Term {
        self.make(Head::Apply(operator), bits, operands)
    }

    /// The normal form of a term.
    pub fn make(&mut self, head: Head, bits: u32, operands: &[Term]) -> Term {
        let request = Request::new(head, bits, operands);
        if let Some(position) = self.find(&request) {
            return self.nodes[position].normal_form;
        }
        let count = self.nodes.len();
        self.depth += 1;
        let rewritten = if self.depth < MAX_DEPTH { self.rewrite(head, bits, operands) } else { None };
        self.depth -= 1;
        debug_assert!(rewritten.is_none_or(|term| self.bits(term) == bits), "{head:?}");
        // The rewrite may have made the term as it stands, in order to look for a simpler one.
        let Some(position) = (self.nodes.len() > count).then(|| self.find(&request)).flatten() else {
            return self.add(&request, rewritten);
        };
        let node = &mut self.nodes[position];
        node.normal_form = rewritten.unwrap_or(node.normal_form);
        node.normal_form
    }

    /// A term that is taken to be in normal form.
    fn plain(&mut self, head: Head, bits: u32, operands: &[Term]) -> Term {
        let request = Request::new(head, bits, operands);
        match self.find(&request) {
            Some(position) => self.nodes[position].normal_form,
            None => self.add(&request, None),
        }
    }

    /// The position of the node for a request that has been made before.
    fn find(&self, request: &Request) -> Option<usize> {
        let is_same = |&(hash, position): &(u32, u32)| {
            hash == request.hash && {
                let node = &self.nodes[position as usize];
                (node.head, node.bits, &node.operands[..]) == (request.head, request.bits, request.operands)
            }
        };
        self.known.find(widened(request.hash), is_same).map(|&(_, position)| position as usize)
    }

    fn add(&mut self, &Request { head, bits, operands, hash }: &Request, rewritten: Option<Term>) -> Term {
        let position = self.nodes.len() as u32;
        let (normal_form, facts) = match rewritten {
            Some(term) => (term, Facts::default()),
            None => (Term(position), self.facts_of(head, operands)),
        };
        self.nodes.push(Node { head, bits, operands: Operands::from_slice(operands), normal_form, facts });
        self.known.insert_unique(widened(hash), (hash, position), |&(hash, _)| widened(hash));
        normal_form
    }

    fn facts_of(&self, head: Head, operands: &[Term]) -> Facts {
        let mut facts = Facts::default();
        for operand in operands {
            let own = self.nodes[operand.0 as usize].facts;
            let is_memory = self.bits(*operand) == 0 && !matches!(self.head(*operand), Head::Call(_));
            facts.has_undefined |= own.has_undefined && !is_memory;
            facts.is_per_lane |= own.is_per_lane && !is_memory;
            facts.last_cut_point = facts.last_cut_point.max(own.last_cut_point);
        }
        match head {
            Head::Undefined | Head::Poison | Head::Apply(Operator::KeptOrZero) => facts.has_undefined = true,
            Head::Phi { cut_point, is_per_lane, .. } => {
                (facts.last_cut_point, facts.is_per_lane) = (cut_point, is_per_lane)
            }
            Head::Entry { is_per_lane, .. } | Head::Output { is_per_lane, .. } => facts.is_per_lane |= is_per_lane,
            Head::Load(access) => facts.is_per_lane |= self.access(access).is_private(),
            Head::Apply(Operator::LaneId | Operator::LaneBit) => facts.is_per_lane = true,
            Head::Apply(Operator::Ballot | Operator::ReadLane) => facts.is_per_lane = false,
            _ => {}
        }
        facts
    }

    fn rewrite(&mut self, head: Head, bits: u32, operands: &[Term]) -> Option<Term> {
        use Operator::*;
        let operator = match head {
            Head::Apply(operator) => operator,
            Head::Poison => return (self.as_constant(operands[1]) == Some(0)).then_some(operands[0]),
            Head::Load(access) => return self.load(access, bits, operands),
            Head::Write(access) => return self.write(access, operands),
            _ => return None,
        };
        let is_associative = matches!(operator, Add | Mul | And | Or | Xor | Concat);
        let constants = operands.iter().map(|&it| Some((self.as_constant(it)?, self.bits(it))));
        if !is_associative && let Some(value) = operator.fold(bits, constants) {
            return Some(self.constant(value, bits));
        }
        match operator {
            Add => Some(self.sum(bits, operands)),
            Mul => Some(self.product(bits, operands)),
            Shl | LShr | AShr => self.shift(operator, bits, operands),
            Eq | Ult | Slt => self.comparison(operator, operands[0], operands[1]),
            And | Or | Xor => Some(self.bitwise(operator, bits, operands)),
            Select => self.select(bits, operands),
            Concat => Some(self.concatenation(bits, operands)),
            Extract(offset) => self.extraction(operands[0], offset.into(), bits),
            SignExtend => self.sign_extension(operands[0], bits),
            KeptOrZero => {
                let is_settled =
                    matches!(self.head(operands[0]), Head::Constant(0) | Head::Undefined | Head::Apply(KeptOrZero));
                is_settled.then_some(operands[0])
            }
            Active | LaneBit | Ballot | ReadLane => self.across_lanes(operator, bits, operands),
            _ if operator.is_commutative() && operands[1] < operands[0] => {
                let mut swapped = Operands::from_slice(operands);
                swapped.swap(0, 1);
                Some(self.apply(operator, bits, &swapped))
            }
            _ => None,
        }
    }

    /// The operands, with those that apply `operator` themselves replaced by theirs.
    fn flattened(&self, operator: Operator, operands: &[Term]) -> Operands {
        let mut all = Operands::new();
        for operand in operands {
            all.extend_from_slice(self.applied(operator, *operand).unwrap_or(std::slice::from_ref(operand)));
        }
        if all.len() > MAX_OPERANDS { operands.into() } else { all }
    }

    /// Sorted operands, and then a constant unless it is `identity`.
    fn combined(
        &mut self,
        operator: Operator,
        bits: u32,
        mut operands: Operands,
        constant: u128,
        identity: u128,
    ) -> Term {
        operands.sort_unstable();
        if constant != identity || operands.is_empty() {
            operands.push(self.constant(constant, bits));
        }
        if let [only] = operands[..] { only } else { self.plain(Head::Apply(operator), bits, &operands) }
    }

    /// The first few levels of a term, for the log.
    pub fn show(&self, term: Term, depth: u32) -> String {
        let head = match self.head(term) {
            Head::Apply(operator) => format!("{operator:?}"),
            Head::Phi { cut_point, id, .. } => format!("phi{id}@{cut_point}"),
            Head::Entry { reg, part, .. } => format!("entry{}.{part}", reg.index()),
            Head::Call(name) | Head::Symbol(name) | Head::Output { name, .. } => format!("f{:x}", name >> 52),
            head => format!("{head:?}"),
        };
        let operands: Vec<_> = match depth {
            0 => return format!("t{}", term.0),
            _ => self.operands(term).iter().map(|&operand| self.show(operand, depth - 1)).collect(),
        };
        format!("{head}:{}({})", self.bits(term), operands.join(", "))
    }
}
