//! Decides one question, or turns it into questions about earlier values.

use model::{BlockId, Input, InstrId};

use super::{Both, Doubt, Proof, Question, Read};
use crate::aliasing::{Access, Overlap};
use crate::roles::Role;
use crate::values::{Node, Port, ValueId};
use crate::version::Version;

/// Keeps a huge `REG_SEQUENCE` from costing the square of its size. Beyond this, its readers get the blame.
const COPY_PORTS_SEARCHED: usize = 64;

impl Proof<'_, '_> {
    pub(super) fn answer(&mut self, question: Question) {
        let Both { was, now } = question.values;
        if !self.old.values.is_defined(was) {
            return;
        }
        match (self.old.values.node(was), self.new.values.node(now)) {
            (Node::Entry(a), Node::Entry(b)) if a == b => {}
            (Node::Result { instr: old, operand, cell }, Node::Result { instr: new, operand: other, cell: at })
                if cell == at
                    && self.old.shape(old) == self.new.shape(new)
                    && self.pairing.operand(old, new, operand as usize) == Some(other as usize) =>
            {
                self.compare_results(old, new, question);
            }
            _ if !self.asked_values.insert(question.values) => {}
            (Node::Copy { instr: old, source: was }, Node::Copy { instr: new, source: now }) => {
                self.pass_copies((old, new), Both { was, now }, question);
            }
            (Node::Copy { source, .. }, _) => self.ask(Both { was: source, now }, question),
            (_, Node::Copy { instr, source }) => self.pass_move(instr, Both { was, now: source }, question),
            (old, new) => self.open_merges(old, new, question),
        }
    }

    fn ask(&mut self, values: Both, question: Question) {
        self.questions.push(Question { values, ..question });
    }

    fn pass_move(&mut self, instr: InstrId, values: Both, mut question: Question) {
        if question.stands_for.is_none() {
            self.trail.push((instr, question.last_move));
            question.last_move = Some(self.trail.len() - 1);
        }
        self.ask(values, question);
    }

    /// If both versions have the very same copy, it is the one that reads the wrong value, and not its readers.
    fn pass_copies(&mut self, (old, new): (InstrId, InstrId), sources: Both, question: Question) {
        if self.pairing.old_of(new) != Some(old) || question.stands_for.is_some() {
            return self.pass_move(new, sources, question);
        }
        let excuse = self.reads[question.read].excuse;
        let mask = self.old.values.ports(old).iter().find(|port| matches!(port.name, Input::Unnamed(_)));
        if let Some(ports) = mask.and_then(|&port| Some((port, self.new.values.port(new, port.name)?)))
            && self.asked_instrs.insert((old, new))
        {
            self.ask_about_cells(ports, new, excuse, None);
        }
        let holds_source = |port: &&Port| self.new.values.list(port.values).contains(&sources.now);
        let Some(port) = self.new.values.ports(new).iter().take(COPY_PORTS_SEARCHED).find(holds_source) else {
            return self.pass_move(new, sources, question);
        };
        self.reads.push(Read { reader: new, port: port.name, values: sources, excuse });
        self.ask(sources, Question { read: self.reads.len() - 1, last_move: None, ..question });
    }

    fn compare_results(&mut self, old: InstrId, new: InstrId, question: Question) {
        let (role, are_partners) = (self.old.role(old), self.pairing.old_of(new) == Some(old));
        if are_partners && (self.trusts_pairing || !role.is_pure()) {
            return;
        }
        if role == Role::Load {
            return self.compare_loads(old, new, question);
        }
        if !role.is_pure() || !(are_partners || self.new.role(new).is_pure()) {
            return self.refute(question);
        }
        if role == Role::Pinned && self.old.block_of(old) != self.new.block_of(new) {
            return match self.pairing.old_of(new) {
                Some(_) => self.refute(question),
                None => self.outcome.doubts.push(Doubt::LeftBlock(new)),
            };
        }
        // Both have partners, so they are the same only if the old version computed this twice.
        let print = |instr| self.old.prints.deep.of_instr(instr);
        let twin = self.pairing.old_of(new).filter(|_| self.trusts_pairing && self.pairing.new_of(old).is_some());
        if twin.is_some_and(|twin| print(twin) != print(old)) {
            return self.refute(question);
        }
        // A line that has moved to another block has no partner, and answers for itself.
        let has_moved = self.pairing.old_of(new).is_none() && self.pairing.are_spelled_alike(old, new);
        let is_own = question.stands_for.is_none() && (has_moved || !self.trusts_pairing);
        self.ask_about_ports(old, new, (!is_own).then_some(question));
    }

    /// A load can stand in for another from the same address, if nothing between the two writes there.
    fn compare_loads(&mut self, old: InstrId, new: InstrId, question: Question) {
        let twin = self.pairing.old_of(new).filter(|&twin| self.old.block_of(twin) == self.old.block_of(old));
        let print = |instr| self.old.prints.deep.of_instr(instr);
        let Some(twin) = twin.filter(|&twin| print(twin) == print(old)) else { return self.refute(question) };
        if self.asked_instrs.contains(&(old, new)) {
            return;
        }
        let (load, between) = (Access::of(self.old, old), twin.min(old).index() + 1..twin.max(old).index());
        if !self.spend(between.len()) {
            return;
        }
        let overlap = |instr| match self.old.role(instr) {
            Role::Barrier => Overlap::Certain,
            Role::Store => load.overlap(&Access::of(self.old, instr)),
            _ => Overlap::None,
        };
        match between.map(InstrId::new).map(overlap).max().unwrap_or(Overlap::None) {
            Overlap::Certain => return self.refute(question),
            Overlap::Possible => self.outcome.doubts.push(Doubt::OtherLoad(new)),
            Overlap::None => {}
        }
        self.ask_about_ports(old, new, Some(question));
    }

    /// Both values are made on every path to the reader, so one is made later. If that is a merge, the other already
    /// exists on each way into its block.
    fn open_merges(&mut self, old: Node, new: Node, question: Question) {
        let Both { was, now } = question.values;
        let (old_values, new_values) = (&self.old.values, &self.new.values);
        let (old_time, new_time) = (birth(self.old, old), birth(self.new, new));
        let origins = Both { was: old_values.origin(was), now: new_values.origin(now) };
        let ways: Vec<Both> = match (old, new) {
            (Node::Merge { inputs: a, .. }, Node::Merge { inputs: b, .. }) if old_time == new_time => {
                old_values.list(a).iter().zip(new_values.list(b)).map(|(&was, &now)| Both { was, now }).collect()
            }
            _ if origins != question.values => vec![origins],
            (Node::Merge { inputs, .. }, _) if old_time > new_time || is_constant(self.new, new) => {
                old_values.list(inputs).iter().map(|&was| Both { was, now }).collect()
            }
            (_, Node::Merge { inputs, .. }) if new_time > old_time || is_constant(self.old, old) => {
                new_values.list(inputs).iter().map(|&now| Both { was, now }).collect()
            }
            _ => return self.refute(question),
        };
        ways.into_iter().rev().for_each(|values| self.ask(values, question));
    }
}

/// Orders the values that lie on one path through the dominator tree. A block's merges come before its instructions.
fn birth(version: &Version, node: Node) -> Option<(u32, bool)> {
    let rank = |block: BlockId| version.function.cfg().rank(block);
    match node {
        Node::Merge { block, .. } => Some((rank(block), false)),
        _ => node.writer().map(|instr| (rank(version.block_of(instr)), true)),
    }
}

/// Whether a value is the same wherever it is made.
fn is_constant(version: &Version, node: Node) -> bool {
    let Node::Result { instr, .. } = node else { return false };
    let is_given = |&value: &ValueId| matches!(version.origin(value), Node::Entry(_));
    let is_fixed = |port: &Port| {
        port.is_undef || port.is_mask_of(version.instr(instr)) || version.values.list(port.values).iter().all(is_given)
    };
    version.role(instr) == Role::Free && version.values.ports(instr).iter().all(is_fixed)
}
