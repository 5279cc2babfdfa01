//! Finds out which instruction of the new version is which of the old, block by block.
//!
//! Any pairing of like shapes is sound, as the proof checks every pair. A good one makes the proof succeed where it
//! can, and puts the blame where it belongs. Fingerprints pair all that computes what it did. What is left lies at or
//! after a difference, and is paired in order, by how many operands still agree.

use std::collections::VecDeque;
use std::hash::Hash;

use isa::OpcodeFlags;
use model::{BlockId, Input, InstrId};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::roles::Role;
use super::values::{Node, Port, ValueId};
use super::version::Version;

/// How many of the next instructions of its shape are considered for one that no fingerprint pairs.
const CANDIDATES: usize = 24;

pub(super) struct Pairing<'v, 'f> {
    pub old: &'v Version<'f>,
    pub new: &'v Version<'f>,
    old_of: Vec<Option<InstrId>>,
    new_of: Vec<Option<InstrId>>,
    in_old: Stock,
    in_new: Stock,
    /// The blocks that have gained or lost work.
    rewritten: FxHashSet<BlockId>,
}

/// What one version has, in whichever block.
struct Stock {
    prints: FxHashSet<u64>,
    /// The instructions that have no partner, by their spelling.
    strays: FxHashMap<u64, InstrId>,
}

impl Stock {
    fn of(version: &Version) -> Stock {
        let prints = version.work().map(|instr| version.prints.shallow.of_instr(instr)).collect();
        Stock { prints, strays: FxHashMap::default() }
    }

    /// Whether something here can stand in for an instruction of the other version.
    fn has_like(&self, other: &Version, instr: InstrId) -> bool {
        other.role(instr).is_pure()
            && (self.prints.contains(&other.prints.shallow.of_instr(instr))
                || self.strays.contains_key(&other.spelling(instr)))
    }
}

impl<'v, 'f> Pairing<'v, 'f> {
    pub fn of(old: &'v Version<'f>, new: &'v Version<'f>) -> Pairing<'v, 'f> {
        let mut pairing = Pairing {
            old,
            new,
            old_of: vec![None; new.function.instructions().len()],
            new_of: vec![None; old.function.instructions().len()],
            in_old: Stock::of(old),
            in_new: Stock::of(new),
            rewritten: FxHashSet::default(),
        };
        // If the lines are the same but for their order, names have been kept, and say more than order does.
        let [old_lines, new_lines] = [old, new].map(|version| {
            let mut lines: Vec<_> = version.work().map(|instr| version.spelling(instr)).collect();
            lines.sort_unstable();
            lines
        });
        let are_names_kept = old_lines == new_lines;
        for &block in new.function.cfg().reverse_post_order() {
            pairing.pair_block(block, are_names_kept);
        }
        let old_strays = old.work().filter(|&instr| pairing.new_of(instr).is_none());
        pairing.in_old.strays = old_strays.map(|instr| (old.spelling(instr), instr)).collect();
        let new_strays = new.work().filter(|&instr| pairing.old_of(instr).is_none());
        pairing.in_new.strays = new_strays.map(|instr| (new.spelling(instr), instr)).collect();
        let lost = old.work().filter(|&instr| pairing.is_removed(instr)).map(|instr| old.block_of(instr));
        let gained = new.work().filter(|&instr| pairing.is_added(instr)).map(|instr| new.block_of(instr));
        pairing.rewritten = lost.chain(gained).collect();
        pairing
    }

    pub fn old_of(&self, new: InstrId) -> Option<InstrId> {
        self.old_of[new.index()]
    }

    pub fn new_of(&self, old: InstrId) -> Option<InstrId> {
        self.new_of[old.index()]
    }

    /// Whether the old version has nothing like it, in any block.
    pub fn is_added(&self, new: InstrId) -> bool {
        self.old_of(new).is_none() && !self.in_old.has_like(self.new, new)
    }

    pub fn is_removed(&self, old: InstrId) -> bool {
        self.new_of(old).is_none() && !self.in_new.has_like(self.old, old)
    }

    /// Where a line of the old version now is: with its partner, or in another block.
    pub fn place_of(&self, old: InstrId) -> Option<InstrId> {
        self.new_of(old).or_else(|| self.in_new.strays.get(&self.old.spelling(old)).copied())
    }

    pub fn are_spelled_alike(&self, old: InstrId, new: InstrId) -> bool {
        self.old.spelling(old) == self.new.spelling(new)
    }

    /// Whether the two may have no more in common than their shape, because code around them was rewritten.
    pub fn is_guess(&self, old: InstrId, new: InstrId) -> bool {
        !self.are_spelled_alike(old, new) && self.rewritten.contains(&self.new.block_of(new))
    }

    /// The operand of `new` that stands for one of `old`. An allocator adds implicit operands, and merges some.
    pub fn operand(&self, old: InstrId, new: InstrId, index: usize) -> Option<usize> {
        let (instr, operands) = (self.old.instr(old), self.new.instr(new).operands());
        let operand = instr.operand(index)?;
        let is_alike = |at: &usize| {
            operands
                .get(*at)
                .is_some_and(|it| (it.is_implicit(), it.is_def()) == (operand.is_implicit(), operand.is_def()))
        };
        let Some(reg) = operand.reg().filter(|_| operand.is_implicit()) else { return Some(index).filter(is_alike) };
        let is_same_register = |at: &usize| is_alike(at) && operands[*at].reg() == Some(reg);
        if is_same_register(&index) {
            return Some(index);
        }
        // The hardware and the calling convention fix which register it is. Any other may have been renamed.
        let (opcode, behaviour) = (instr.opcode(), instr.function.backend.behaviour);
        let is_fixed = opcode.implicit_uses().chain(opcode.implicit_defs()).any(|declared| declared == reg)
            || (opcode.is(OpcodeFlags::CALL | OpcodeFlags::RETURN) && !behaviour.ends_program(instr));
        let renamed = Some(index).filter(|at| !is_fixed && is_alike(at));
        let in_place = renamed.filter(|_| instr.operands().len() == operands.len());
        in_place.or_else(|| (0..operands.len()).find(is_same_register)).or(renamed)
    }

    pub fn port(&self, old: InstrId, new: InstrId, name: Input) -> Option<Port> {
        let name = match name {
            Input::Operand(index) => Input::Operand(self.operand(old, new, index)?),
            unnamed => unnamed,
        };
        self.new.values.port(new, name)
    }

    /// Whether two ports look alike, without proof.
    pub fn seem_to_agree(&self, old: Port, new: Port) -> bool {
        let mut cells = self.old.values.list(old.values).iter().zip(self.new.values.list(new.values));
        old.is_undef || cells.all(|(&was, &now)| self.seems_same(was, now))
    }

    fn seems_same(&self, was: ValueId, now: ValueId) -> bool {
        let print = |version: &Version, value| version.prints.shallow.of_value(&version.values, value);
        match (self.old.origin(was), self.new.origin(now)) {
            _ if !self.old.values.is_defined(was) || print(self.old, was) == print(self.new, now) => true,
            (Node::Result { instr: old, cell: a, .. }, Node::Result { instr: new, cell: b, .. }) => {
                self.old_of(new) == Some(old) && a == b
            }
            (Node::Merge { block: a, .. }, Node::Merge { block: b, .. }) => a == b,
            _ => false,
        }
    }

    fn pair_block(&mut self, block: BlockId, are_names_kept: bool) {
        let mut moves =
            [self.old, self.new].map(|it| it.instrs_in(block).filter(|&instr| it.role(instr) == Role::Move).collect());
        self.pair_by(&mut moves, |version, instr| version.spelling(instr), |_, _| true);

        let mut left =
            [self.old, self.new].map(|it| it.instrs_in(block).filter(|&instr| it.role(instr).does_work()).collect());
        let deep = |version: &Version, instr| (version.shape(instr), version.prints.deep.of_instr(instr));
        let shallow = |version: &Version, instr| (version.shape(instr), version.prints.shallow.of_instr(instr));
        let as_many = |old: usize, new: usize| old == new;
        if are_names_kept {
            self.pair_by(&mut left, |version, instr| (deep(version, instr), version.spelling(instr)), as_many);
            self.pair_by(&mut left, |version, instr| (version.shape(instr), version.spelling(instr)), as_many);
        }
        self.pair_by(&mut left, deep, as_many);
        self.pair_by(&mut left, shallow, |old, new| (old, new) == (1, 1));
        self.pair_by_likeness(&left);
    }

    /// Pairs, in order, instructions that have the same key, if their numbers allow it. The others stay in `left`.
    fn pair_by<Key: Hash + Eq>(
        &mut self,
        left: &mut [Vec<InstrId>; 2],
        key: impl Fn(&Version, InstrId) -> Key,
        allows: impl Fn(usize, usize) -> bool,
    ) {
        let mut groups = FxHashMap::<Key, [SmallVec<[InstrId; 2]>; 2]>::default();
        for (side, version) in [self.old, self.new].into_iter().enumerate() {
            left[side].iter().for_each(|&instr| groups.entry(key(version, instr)).or_default()[side].push(instr));
        }
        for [old, new] in groups.into_values().filter(|[old, new]| allows(old.len(), new.len())) {
            old.into_iter().zip(new).for_each(|(old, new)| self.pair(old, new));
        }
        left[0].retain(|&old| self.new_of(old).is_none());
        left[1].retain(|&new| self.old_of(new).is_none());
    }

    fn pair_by_likeness(&mut self, [old_left, new_left]: &[Vec<InstrId>; 2]) {
        let mut by_shape = FxHashMap::<_, VecDeque<_>>::default();
        old_left.iter().for_each(|&old| by_shape.entry(self.old.shape(old)).or_default().push_back(old));
        for &new in new_left {
            let Some(candidates) = by_shape.get_mut(&self.new.shape(new)) else { continue };
            let is_repeat = self.in_old.has_like(self.new, new);
            let rate = |(position, &old): (usize, &InstrId)| {
                let agrees =
                    |port: &&Port| self.port(old, new, port.name).is_some_and(|it| self.seem_to_agree(**port, it));
                let ports = self.old.values.ports(old);
                let faults = ports.len() - ports.iter().filter(agrees).count();
                let is_same_line = self.are_spelled_alike(old, new);
                // Two values that have both been rematerialised have nothing to do with each other.
                let is_related = faults == 0 || is_same_line || !is_repeat || !self.in_new.has_like(self.old, old);
                is_related.then_some((faults > 0, !is_same_line, faults, position))
            };
            let best = candidates.iter().enumerate().take(CANDIDATES).filter_map(rate).min();
            if let Some(old) = best.and_then(|(.., position)| candidates.remove(position)) {
                self.pair(old, new);
            }
        }
    }

    fn pair(&mut self, old: InstrId, new: InstrId) {
        (self.old_of[new.index()], self.new_of[old.index()]) = (Some(old), Some(new));
    }
}
