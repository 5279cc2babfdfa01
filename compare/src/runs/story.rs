//! Relates the steps of the two versions in one run.
//!
//! A step of the new version is *suspect* if the old one has no step of the same opcode on the same values, and none
//! that was replaced gave the same result.

use model::InstrId;
use model::diagnostic::Related;
use rustc_hash::FxHashSet;
use semantics::interpreter::{Lanes, Read, Step, mix};
use semantics::{Key, key};

use super::lockstep::Run;
use super::{Bench, wording};
use crate::pair::{Pair, Version};

pub(super) const OLD: usize = 0;
pub(super) const NEW: usize = 1;
/// What undefined bits count as in a digest.
const UNDEFINED: u128 = 0x6a09_e667_f3bc_c908_bb67_ae85_84ca_a73b;

pub(super) struct Story<'s> {
    pub pair: &'s Pair<'s>,
    pub run: &'s Run,
    pub lane_count: usize,
    /// For each step of each run: its opcode with its constants, and that with the values which it read.
    pub shapes: [Vec<Key>; 2],
    pub signatures: [Vec<Key>; 2],
    pub known: [FxHashSet<Key>; 2],
    /// The results of the old steps that the new run does not have.
    replaced_results: FxHashSet<Key>,
}

impl<'s> Story<'s> {
    pub fn new(bench: &'s Bench<'s>, run: &'s Run) -> Story<'s> {
        let (pair, lane_count) = (bench.pair, bench.lanes.len());
        let versions = [&pair.old, &pair.new];
        let shapes = [OLD, NEW].map(|side| {
            let of_instr: Vec<Key> = versions[side].function.instructions().map(shape).collect();
            run.records[side].steps.iter().map(|step| of_instr[step.instr.index()]).collect::<Vec<_>>()
        });
        let signatures = [OLD, NEW].map(|side| {
            let of_reads = |(step, &shape): (&Step, &Key)| {
                let digests = step.reads.iter().map(|read| digest(step, &read.value, lane_count));
                let commutes = versions[side].instr(step.instr).opcode().is(isa::OpcodeFlags::COMMUTABLE);
                digests.fold(shape, if commutes { Key::wrapping_add } else { mix })
            };
            run.records[side].steps.iter().zip(&shapes[side]).map(of_reads).collect::<Vec<_>>()
        });
        let known = signatures.each_ref().map(|signatures| signatures.iter().copied().collect::<FxHashSet<_>>());
        let replaced = run.records[OLD]
            .steps
            .iter()
            .zip(&signatures[OLD])
            .filter(|(step, it)| !step.is_move && !known[NEW].contains(it));
        let replaced_results = replaced.filter_map(|(step, _)| result_digest(step, lane_count)).collect();
        Story { pair, run, lane_count, shapes, signatures, known, replaced_results }
    }

    pub fn step(&self, side: usize, number: u32) -> &'s Step {
        &self.run.records[side].steps[number as usize]
    }

    pub fn version(&self, side: usize) -> &'s Version<'s> {
        if side == OLD { &self.pair.old } else { &self.pair.new }
    }

    /// Where `old` would be in the new version: at the first of the next few instructions that both versions have.
    pub fn place_after(&self, old: InstrId) -> Option<InstrId> {
        let old = self.pair.old.instr(old);
        let (before, new) = (old.preceding().next().map(text), self.pair.new.function);
        old.following().take(8).find_map(|next| {
            let alike = || new.instructions().filter(|&it| text(it) == text(next));
            let is_in_place = |it: &model::Instr| it.preceding().next().map(text) == before;
            alike()
                .filter(is_in_place)
                .min_by_key(|it| it.id().index().abs_diff(old.id().index()))
                .or(alike().next())
                .map(|it| it.id())
        })
    }

    pub fn is_suspect(&self, number: u32) -> bool {
        !self.known[OLD].contains(&self.signatures[NEW][number as usize])
            && result_digest(self.step(NEW, number), self.lane_count)
                .is_none_or(|result| !self.replaced_results.contains(&result))
    }

    pub fn earliest_suspect(&self, root: u32) -> u32 {
        let (mut earliest, mut pending, mut seen) = (root, vec![root], FxHashSet::default());
        while let Some(number) = pending.pop() {
            for writer in
                self.step(NEW, number).reads.iter().filter_map(|read| read.writer).filter(|&it| seen.insert(it))
            {
                if self.step(NEW, writer).is_move && !self.step(NEW, writer).reads.is_empty() {
                    pending.push(writer);
                } else if self.is_suspect(writer) {
                    earliest = earliest.min(writer);
                    pending.push(writer);
                }
            }
        }
        earliest
    }

    /// The old step that a new one stands for.
    pub fn counterpart(&self, number: u32) -> Option<u32> {
        let (step, own) = (self.step(NEW, number), self.pair.new.instr(self.step(NEW, number).instr));
        let digests =
            |step: &Step| step.reads.iter().map(|read| digest(step, &read.value, self.lane_count)).collect::<Vec<_>>();
        let (reads, own_text) = (digests(step), text(own));
        let score = |candidate: u32| {
            let other = self.step(OLD, candidate);
            let is_alike = self.shapes[OLD][candidate as usize] == self.shapes[NEW][number as usize];
            let is_replaced = !self.known[NEW].contains(&self.signatures[OLD][candidate as usize]);
            let others = digests(other);
            let shared = reads.iter().filter(|read| others.contains(read)).count();
            let old = self.pair.old.instr(other.instr);
            let has_same_result = own
                .operand(0)
                .zip(old.operand(0))
                .is_some_and(|(a, b)| a.is_def() && own.function.text[a.span()] == old.function.text[b.span()]);
            let is_in_place = has_same_result && (shared == reads.len() || neighbours(old).0 == neighbours(own).0);
            let is_same_text = is_alike && text(old) == own_text;
            let fits = (is_alike && (is_replaced || is_same_text))
                || (is_replaced && (is_in_place || (shared == reads.len() && shared > 0)));
            let rank = (is_replaced && (is_same_text || is_in_place), is_same_text, is_alike, shared);
            (fits && !other.is_move || is_same_text).then_some((rank, std::cmp::Reverse(candidate.abs_diff(number))))
        };
        let count = self.run.records[OLD].steps.len() as u32;
        (0..count).filter_map(|candidate| Some((score(candidate)?, candidate))).max().map(|(_, candidate)| candidate)
    }

    /// The steps that a value has come through, the last first. All but the final one are moves.
    pub fn provenance(&self, side: usize, mut read: &'s Read) -> (Vec<u32>, &'s Read) {
        let mut steps = Vec::new();
        while steps.len() < 16
            && let Some(writer) = read.writer
        {
            steps.push(writer);
            let step = self.step(side, writer);
            let is_source = |it: &&Read| {
                it.operand.is_some()
                    && (0..self.lane_count).any(|lane| {
                        (it.value.get(lane).value ^ read.value.get(lane).value)
                            & semantics::mask(it.bits.min(read.bits))
                            == 0
                    })
            };
            match step.reads.iter().find(is_source) {
                Some(source) if step.is_move => read = source,
                _ => break,
            }
        }
        (steps, read)
    }

    /// Where the instruction of an old step now is.
    pub fn place_in_new(&self, old: u32) -> Option<InstrId> {
        let (instr, new) = (self.pair.old.instr(self.step(OLD, old).instr), self.pair.new.function);
        let same_step = self.signatures[NEW].iter().position(|&it| it == self.signatures[OLD][old as usize]);
        let same_text = new
            .instructions()
            .filter(|&it| text(it) == text(instr))
            .min_by_key(|it| it.id().index().abs_diff(instr.id().index()));
        same_text
            .map(|it| it.id())
            .or(same_step.filter(|_| !self.step(OLD, old).is_move).map(|it| self.step(NEW, it as u32).instr))
    }

    pub fn related(&self, instr: InstrId, message: &str) -> Related {
        Related { span: self.pair.new.instr(instr).opcode_span(), message: message.to_owned() }
    }
}

pub(super) fn is_active(step: &Step, lane: usize) -> bool {
    step.lanes.as_ref().is_none_or(|lanes| lanes.get(lane).is_set())
}

/// A hash of some defined bits of a value, in the lanes that took part in a step.
pub(super) fn digest(step: &Step, value: &Lanes, lane_count: usize) -> Key {
    let lanes = (0..lane_count).filter(|&lane| is_active(step, lane)).map(|lane| value.get(lane));
    lanes.map(|bits| bits.value & !bits.undefined | UNDEFINED & bits.undefined).fold(0, |all, bits| {
        if bits >> 64 == 0 { mix(all, bits as u64) } else { mix(mix(all, bits as u64), (bits >> 64) as u64) }
    })
}

fn result_digest(step: &Step, lane_count: usize) -> Option<Key> {
    let pieces = wording::main_result(step).iter().map(|(piece, _)| digest(step, piece, lane_count));
    if step.is_branch { None } else { pieces.reduce(mix) }
}

/// An opcode with its constants.
pub(super) fn shape(instr: model::Instr) -> Key {
    let fixed = instr.operands().iter().filter(|it| !it.is_register() && it.block().is_none() && !it.is_frame_index());
    key((instr.name(), fixed.map(|it| &instr.function.text[it.span()]).collect::<Vec<_>>()))
}

/// What an instruction says, less its flags.
pub(super) fn text(instr: model::Instr) -> Key {
    let explicit = instr.operands().iter().filter(|it| !it.is_implicit());
    key((instr.name(), explicit.map(|it| &instr.function.text[it.span()]).collect::<Vec<_>>()))
}

pub(super) fn neighbours(instr: model::Instr) -> (Option<Key>, Key, Option<Key>) {
    (instr.preceding().next().map(text), text(instr), instr.following().next().map(text))
}
