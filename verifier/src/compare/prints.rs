//! Fingerprints: hashes of what an instruction computes, which ignore names, copies and order.
//!
//! They only suggest which instructions correspond. The proof relies on none of them.

use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::lower::{is_mark, ways_in};
use super::roles::Role;
use super::shapes::Shape;
use super::values::{Node, Port, ValueId, Values};
use crate::model::{BlockId, Function, Input, Instr, InstrId};

/// Two counters that start alike are told apart if they differ within this many trips around their loops.
const TRIPS: usize = 5;

pub(super) struct Prints {
    /// As if no loop were repeated. A fault late in a loop leaves the start of the loop alone.
    pub shallow: Round,
    pub deep: Round,
}

#[derive(Clone)]
pub(super) struct Round {
    instrs: Vec<u64>,
    /// By value. Only those of merges are kept.
    merges: Vec<u64>,
}

impl Prints {
    pub fn of(function: &Function, roles: &[Role], shapes: &[Shape], values: &Values) -> Prints {
        let cfg = function.cfg();
        let is_forward = |block| {
            let ways = ways_in(function.block(block)).into_iter();
            ways.map(|from| from.is_none_or(|from| cfg.rank(from) < cfg.rank(block))).collect::<Vec<_>>()
        };
        let telling = |instr: Instr| {
            let tells = |port: &&Port| match port.name {
                Input::Operand(index) => !is_mark(instr, &instr.operands()[index]) && !port.is_mask_of(instr),
                Input::Unnamed(_) => false,
            };
            values.ports(instr.id()).iter().filter(tells).copied().collect::<Vec<_>>()
        };
        let plan = |&block: &BlockId| {
            let work = function.block(block).instructions().filter(|instr| roles[instr.id().index()].does_work());
            // Two calls or volatile loads that look alike give different results.
            let mut barriers = FxHashMap::<Shape, u64>::default();
            let step = |instr: Instr| {
                let (shape, role) = (shapes[instr.id().index()], roles[instr.id().index()]);
                let ordinal =
                    (role == Role::Barrier).then(|| *barriers.entry(shape).and_modify(|it| *it += 1).or_insert(1));
                (instr.id(), mix(shape.into(), ordinal.unwrap_or(0)), telling(instr))
            };
            (block, is_forward(block), work.map(step).collect::<Vec<_>>())
        };
        let plans: Vec<_> = cfg.reverse_post_order().iter().map(plan).collect();
        let advance = |round: &mut Round, follows_back_edges: bool| {
            for (block, is_forward, work) in &plans {
                round.merge(values, *block, |way| follows_back_edges || is_forward[way]);
                for (instr, start, ports) in work {
                    let port =
                        |port: &Port| if port.is_undef { 0 } else { round.of_all(values, values.list(port.values)) };
                    round.instrs[instr.index()] = ports.iter().map(port).fold(*start, mix);
                }
            }
        };
        let mut shallow = Round { instrs: vec![0; roles.len()], merges: vec![0; values.len()] };
        advance(&mut shallow, false);
        let mut deep = shallow.clone();
        if plans.iter().any(|(_, is_forward, _)| is_forward.contains(&false)) {
            (0..TRIPS).for_each(|_| advance(&mut deep, true));
        }
        Prints { shallow, deep }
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
