//! Fingerprints: hashes of what an instruction computes, which ignore names, copies and order.
//!
//! They only suggest which instructions correspond. The proof relies on none of them.

use std::hash::{BuildHasher, Hash};

use model::{Block, BlockId, Function, Input, Instr, InstrId};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::roles::{Role, is_mark};
use super::shapes::Shape;
use super::values::{Node, Port, ValueId, Values, ways_in};

/// Two counters that start alike are told apart if they differ within this many trips around their loops.
const TRIPS: usize = 5;

pub(super) struct Fingerprints {
    /// As if no loop were repeated. A fault late in a loop leaves the start of the loop alone.
    pub shallow: Round,
    pub deep: Round,
}

/// The fingerprints after some number of sweeps over the blocks.
#[derive(Clone)]
pub(super) struct Round {
    instrs: Vec<u64>,
    /// By value. Only those of merges are kept.
    merges: Vec<u64>,
}

/// What a sweep needs to know of a block.
struct Plan {
    block: BlockId,
    /// For each way into it, whether that is no back edge.
    is_forward: Vec<bool>,
    steps: Vec<Step>,
}

/// An instruction that does work.
struct Step {
    instr: InstrId,
    /// Its fingerprint, but for what it reads.
    seed: u64,
    /// Those that say something of what it computes.
    ports: Vec<Port>,
}

impl Fingerprints {
    pub fn of(function: &Function, roles: &[Role], shapes: &[Shape], values: &Values) -> Fingerprints {
        let order = function.cfg().reverse_post_order().iter();
        let plans: Vec<_> = order.map(|&block| Plan::of(function.block(block), roles, shapes, values)).collect();
        let mut shallow = Round { instrs: vec![0; roles.len()], merges: vec![0; values.len()] };
        shallow.sweep(&plans, values, false);
        let mut deep = shallow.clone();
        if plans.iter().any(|plan| plan.is_forward.contains(&false)) {
            (0..TRIPS).for_each(|_| deep.sweep(&plans, values, true));
        }
        Fingerprints { shallow, deep }
    }
}

impl Plan {
    fn of(block: Block, roles: &[Role], shapes: &[Shape], values: &Values) -> Plan {
        let cfg = block.function.cfg();
        let is_forward = |from: Option<BlockId>| from.is_none_or(|from| cfg.rank(from) < cfg.rank(block.id()));
        // Two calls or volatile loads that look alike give different results.
        let mut barriers = FxHashMap::<Shape, u64>::default();
        let step = |instr: Instr| {
            let (shape, role) = (shapes[instr.id().index()], roles[instr.id().index()]);
            let ordinal =
                (role == Role::Barrier).then(|| *barriers.entry(shape).and_modify(|it| *it += 1).or_insert(1));
            let tells = |port: &Port| match port.name {
                Input::Operand(index) => !is_mark(instr, &instr.operands()[index]) && !port.is_mask_of(instr),
                Input::Unnamed(_) => false,
            };
            let ports = values.ports(instr.id()).iter().copied().filter(tells).collect();
            Step { instr: instr.id(), seed: mix(shape.into(), ordinal.unwrap_or(0)), ports }
        };
        let work = block.instructions().filter(|instr| roles[instr.id().index()].does_work());
        Plan {
            block: block.id(),
            is_forward: ways_in(block).into_iter().map(is_forward).collect(),
            steps: work.map(step).collect(),
        }
    }
}

impl Round {
    pub fn of_instr(&self, instr: InstrId) -> u64 {
        self.instrs[instr.index()]
    }

    /// 0 if it is undefined.
    pub fn of_value(&self, values: &Values, value: ValueId) -> u64 {
        let origin = values.origin(value);
        match values.node(origin) {
            Node::Entry(grain) => hash(grain) | 1,
            Node::Result { instr, operand, cell } => {
                mix(self.of_instr(instr), u64::from(operand) << 32 | u64::from(cell))
            }
            Node::Merge { .. } => self.merges[origin.index()],
            Node::Undefined(_) | Node::Copy { .. } => 0,
        }
    }

    fn of_all(&self, values: &Values, list: &[ValueId]) -> u64 {
        list.iter().map(|&value| self.of_value(values, value)).fold(0, mix)
    }

    fn sweep(&mut self, plans: &[Plan], values: &Values, follows_back_edges: bool) {
        for Plan { block, is_forward, steps } in plans {
            self.merge(values, *block, |way| follows_back_edges || is_forward[way]);
            for Step { instr, seed, ports } in steps {
                let port = |port: &Port| if port.is_undef { 0 } else { self.of_all(values, values.list(port.values)) };
                self.instrs[instr.index()] = ports.iter().map(port).fold(*seed, mix);
            }
        }
    }

    /// The merges of a block take their inputs all at once, so the order in which they were made plays no part.
    fn merge(&mut self, values: &Values, block: BlockId, counts: impl Fn(usize) -> bool) {
        let print = |&merge: &ValueId| {
            let Node::Merge { inputs, .. } = values.node(merge) else { return (merge, 0) };
            let ways = values.list(inputs).iter().enumerate().filter(|&(way, _)| counts(way));
            let inputs = ways.map(|(_, &input)| self.of_value(values, input));
            let mut defined = inputs.clone().filter(|&input| input != 0);
            let first = defined.next().unwrap_or(0);
            (merge, if defined.all(|other| other == first) { first } else { inputs.fold(block.index() as u64, mix) })
        };
        let prints: Vec<_> = values.merges(block).iter().map(print).collect();
        prints.into_iter().for_each(|(merge, print)| self.merges[merge.index()] = print);
    }
}

fn hash(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

/// A step of a multiply-and-fold hash. A linear one would confuse `a + b + c` with `a + c + b`.
fn mix(state: u64, word: u64) -> u64 {
    let product = u128::from(state ^ 0x9e37_79b9_7f4a_7c15) * u128::from(word ^ 0xd1b5_4a32_d192_ed03);
    (product >> 64) as u64 ^ product as u64
}
