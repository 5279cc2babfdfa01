//! The questions that a pair of instructions raises, each with the excuse that a "no" to it would have.

use isa::OpcodeFlags;
use mir::body::RegisterFlags;
use model::{Input, Instr, InstrId};

use super::{Both, Doubt, Proof, Question, Read};
use crate::roles::is_mark;
use crate::values::{Port, ValueId};
use crate::version::Version;

/// No target runs more instructions at once.
const MAX_BUNDLE: usize = 8;
/// The operands that commute are among this many first ports.
const COMMUTING_PORTS: usize = 8;

impl Proof<'_, '_> {
    /// Raises a question for each cell that two instructions of one shape read. A "no" is blamed on `new`, unless the
    /// questions are raised on behalf of another.
    pub(super) fn ask_about_ports(&mut self, old: InstrId, new: InstrId, on_behalf_of: Option<Question>) {
        if !self.asked_instrs.insert((old, new)) {
            return;
        }
        self.is_checked[old.index()] |= on_behalf_of.is_none();
        let (pairing, instr) = (self.pairing, self.old.instr(old));
        let excuse = match () {
            () if pairing.is_added(new) => Some(Doubt::Added(new)),
            () if pairing.is_removed(old) => Some(Doubt::Removed(old)),
            () if pairing.is_guess(old, new) => Some(Doubt::Replaced(new)),
            () => None,
        };
        for &port in self.old.values.ports(old).iter().rev().filter(|port| !port.is_undef) {
            let Some(other) = pairing.port(old, new, port.name) else {
                if matches!(port.name, Input::Operand(at) if !is_mark(instr, &instr.operands()[at])) {
                    self.outcome.doubts.push(Doubt::LostOperand(new));
                }
                continue;
            };
            let excuse = match port.is_mask_of(instr).then(|| self.displacement(old, new)) {
                Some(Displacement::Rematerialised) => continue,
                Some(Displacement::OtherBlock) => Some(Doubt::OtherThreads(new)),
                _ if excuse.is_some() => excuse,
                _ if is_callee_saved(instr, port) => Some(Doubt::CalleeSaved(new)),
                _ => self.is_commuted(old, new, port, other).then_some(Doubt::Commuted(new)),
            };
            if reads_own_bundle(self.new, new, other) && !reads_own_bundle(self.old, old, port) {
                self.outcome.doubts.push(Doubt::Bundled(new));
            }
            self.ask_about_cells((port, other), new, excuse, on_behalf_of);
        }
    }

    pub(super) fn ask_about_cells(
        &mut self,
        (old, new): (Port, Port),
        reader: InstrId,
        excuse: Option<Doubt>,
        on_behalf_of: Option<Question>,
    ) {
        let cells = self.old.values.list(old.values).iter().zip(self.new.values.list(new.values));
        for (&was, &now) in cells.rev() {
            let values = Both { was, now };
            self.reads.push(match on_behalf_of.map(|outer| self.reads[outer.read]) {
                Some(read) => Read { excuse: read.excuse.or(excuse), ..read },
                None => Read { reader, port: new.name, values, excuse },
            });
            self.questions.push(Question {
                values,
                read: self.reads.len() - 1,
                last_move: on_behalf_of.and_then(|outer| outer.last_move),
                stands_for: on_behalf_of.map(|outer| outer.stands_for.unwrap_or(outer.values)),
            });
        }
    }

    fn displacement(&self, old: InstrId, new: InstrId) -> Displacement {
        let (from, to) = (self.old.block_of(old), self.new.block_of(new));
        let instr = self.old.instr(old);
        let defines_virtual = instr.operand(0).is_some_and(|result| result.vreg().is_some());
        let may_repeat = defines_virtual && instr.opcode().is(OpcodeFlags::REMATERIALIZABLE);
        match () {
            () if from == to && (!may_repeat || self.pairing.are_spelled_alike(old, new)) => Displacement::SameBlock,
            () if may_repeat && instr.function.cfg().dominates(from, to) => Displacement::Rematerialised,
            () => Displacement::OtherBlock,
        }
    }

    /// Whether a port seems to have changed places with another. Only the target knows which of them may.
    fn is_commuted(&self, old: InstrId, new: InstrId, port: Port, now: Port) -> bool {
        let agree = |old, new| self.pairing.seem_to_agree(old, new);
        let is_swapped_with = |other: &Port| {
            let is_distinct =
                self.old.values.list(other.values) != self.old.values.list(port.values) && !other.is_undef;
            is_distinct
                && agree(*other, now)
                && self.pairing.port(old, new, other.name).is_some_and(|it| agree(port, it))
        };
        self.old.instr(old).opcode().is(OpcodeFlags::COMMUTABLE)
            && !self.pairing.are_spelled_alike(old, new)
            && self.old.values.ports(old).iter().take(COMMUTING_PORTS).any(is_swapped_with)
    }
}

/// How an instruction has moved, which decides whether it matters that other threads are active there.
enum Displacement {
    SameBlock,
    /// It is run again nearer to its readers, for the threads that are active there.
    Rematerialised,
    OtherBlock,
}

/// Whether a return reads a register only because the caller counts on it. A prologue may be still to come.
fn is_callee_saved(instr: Instr, port: Port) -> bool {
    instr.opcode().is(OpcodeFlags::RETURN)
        && matches!(port.name, Input::Unnamed(reg) if !instr.function.reserved().contains(reg))
}

/// Whether an operand that is not `internal` names what its own bundle writes. On some targets it gets the old value.
fn reads_own_bundle(version: &Version, reader: InstrId, port: Port) -> bool {
    let instr = version.instr(reader);
    let Input::Operand(index) = port.name else { return false };
    let is_from_bundle = |&value: &ValueId| {
        let earlier = instr.preceding().take(MAX_BUNDLE).take_while(|member| member.is_in_bundle());
        earlier.map(Instr::id).any(|member| version.values.node(value).writer() == Some(member))
    };
    instr.is_in_bundle()
        && !instr.operands()[index].has(RegisterFlags::INTERNAL)
        && version.values.list(port.values).iter().all(is_from_bundle)
}
