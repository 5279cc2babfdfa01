//! What a "no" amounts to: a misread, or only a doubt if a rewrite may explain it.

use model::InstrId;

use super::{Both, Doubt, Misread, Proof, Question};
use crate::values::{Node, ValueId};
use crate::version::Version;

const MOVES_SHOWN: usize = 8;
/// Keeps a merge of very many ways from costing that much for each of its readers.
const MERGE_INPUTS_SEARCHED: usize = 64;

impl Proof<'_, '_> {
    pub(super) fn refute(&mut self, question: Question) {
        let read = self.reads[question.read];
        let sources = question.stands_for.unwrap_or(question.values);
        let trail = std::iter::successors(question.last_move, |&at| self.trail[at].1);
        let moves: Vec<_> = trail.map(|at| self.trail[at].0).take(MOVES_SHOWN).collect();
        let passes_slot = moves.iter().any(|&instr| self.new.stack.spill(self.new.instr(instr)).is_some());
        let rewrite = [question.values, sources].into_iter().find_map(|it| self.rewrite_behind(it, passes_slot));
        if let Some(doubt) = rewrite.or(read.excuse) {
            return self.outcome.doubts.push(doubt);
        }
        // One lost value is one fault, however many read it.
        let writers = [self.old.values.node(sources.was).writer(), self.new.values.node(sources.now).writer()];
        let is_repeat = writers != [None, None] && !self.reported.insert(writers);
        if self.blamed.insert(read.reader) && !is_repeat {
            self.outcome.misreads.push(Misread { read, sources, moves });
        }
    }

    /// An instruction that only one version has, and that makes one of the values. It may well compute the other.
    fn rewrite_behind(&self, Both { was, now }: Both, passes_slot: bool) -> Option<Doubt> {
        let added = makers(self.new, now).into_iter().find(|&instr| self.pairing.is_added(instr));
        // That the same is computed elsewhere does not show that this one was not folded into a spill or a reload.
        let is_lost = |&instr: &InstrId| {
            self.pairing.is_removed(instr) || (passes_slot && self.pairing.place_of(instr).is_none())
        };
        let removed = || makers(self.old, was).into_iter().find(is_lost);
        added.map(Doubt::Added).or_else(|| removed().map(Doubt::Removed))
    }
}

/// The instruction that makes a value, or those that make the first inputs of a merge.
fn makers(version: &Version, value: ValueId) -> Vec<InstrId> {
    let maker = |&value: &ValueId| version.origin(value).writer().filter(|&instr| version.role(instr).does_work());
    match version.origin(value) {
        Node::Merge { inputs, .. } => {
            version.values.list(inputs).iter().take(MERGE_INPUTS_SEARCHED).filter_map(maker).collect()
        }
        _ => maker(&value).into_iter().collect(),
    }
}
