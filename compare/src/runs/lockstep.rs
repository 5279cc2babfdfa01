//! One run of both versions, compared at each barrier.

use model::InstrId;
use semantics::Key;
use semantics::interpreter::{Event, Inputs, Machine, Record, Setting, Stop};
use semantics::program::Effect;

use super::Bench;
use super::difference::{Difference, What};

/// How many times the old version's work the new one may do before it counts as hanging.
const HANG_FACTOR: usize = 16;

pub(super) struct Run {
    pub ending: Ending,
    /// Of the old version, and of the new.
    pub records: [Record; 2],
    /// How many of the blocks in each record had run when the versions last agreed.
    pub agreed_blocks: [usize; 2],
    /// The barriers that each version met, in order.
    pub events: [Vec<Barrier>; 2],
    pub work: usize,
}

pub(super) struct Barrier {
    pub shape: Key,
    pub instr: Option<InstrId>,
    pub step: Option<u32>,
}

impl Barrier {
    fn of(event: &Event) -> Barrier {
        Barrier { shape: event.call.shape, instr: event.instr, step: event.step }
    }
}

#[expect(clippy::large_enum_variant, reason = "a run has only one")]
pub(super) enum Ending {
    Agreed,
    /// They agreed for as long as they were allowed to run.
    TooLong,
    /// The old version does something undefined.
    Undefined,
    Differs(Difference),
}

/// What to do at a difference.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Then {
    Stop,
    /// Let each version run to its end, to see what it does later.
    Finish,
}

impl Bench<'_> {
    pub(super) fn run(&self, inputs: &Inputs, setting: Setting, then: Then) -> Run {
        let pair = self.pair;
        let mut machines = [(&pair.old, true), (&pair.new, false)]
            .map(|(it, is_old)| Machine::new(it.function, &it.program, setting, inputs, is_old));
        let (mut agreed_blocks, mut events) = ([0, 0], [Vec::new(), Vec::new()]);
        let mut goes_on = [true; 2];
        let ending = loop {
            let [old, new] = &mut machines;
            let was = old.run(self.budget.run);
            match was {
                Stop::Undefined | Stop::Trap { .. } => break Ending::Undefined,
                Stop::OutOfSteps => break Ending::TooLong,
                Stop::Event(_) | Stop::End => {}
            }
            let now = new.run(HANG_FACTOR * old.work + self.budget.run);
            for (side, stop) in [&was, &now].into_iter().enumerate() {
                goes_on[side] = matches!(stop, Stop::Event(event) if !matches!(event.call.effect, Effect::Return));
                if let Stop::Event(event) = stop {
                    events[side].push(Barrier::of(event));
                }
            }
            if let Some(mut difference) = self.compare([&was, &now], [old, new], setting) {
                if old.record.has_guessed && !self.edit.keeps_cfg {
                    break Ending::Undefined;
                }
                difference.is_certain &= !old.record.is_uncertain
                    && !new.record.is_uncertain
                    && !old.record.has_more_undefined_uses(&new.record);
                difference.is_certain &= !self.pair.sets_up_kernel && !old.record.has_guessed;
                // The old version may be on its way to the same trap.
                if matches!(difference.what, What::Trap) && goes_on[0] && !self.finish(old, &mut Vec::new()) {
                    break Ending::Undefined;
                }
                goes_on[0] &= !matches!(difference.what, What::Trap);
                break Ending::Differs(difference);
            }
            agreed_blocks = [old.record.blocks.len(), new.record.blocks.len()];
            if !goes_on[0] {
                break Ending::Agreed;
            }
        };
        if then == Then::Finish && matches!(ending, Ending::Differs(_)) {
            for side in (0..2).filter(|&side| goes_on[side]) {
                self.finish(&mut machines[side], &mut events[side]);
            }
        }
        let work = machines[0].work + machines[1].work;
        Run { ending, records: machines.map(|machine| machine.record), agreed_blocks, events, work }
    }

    /// False if the machine does something undefined.
    fn finish(&self, machine: &mut Machine, events: &mut Vec<Barrier>) -> bool {
        loop {
            match machine.run(self.budget.run) {
                Stop::Event(event) => {
                    events.push(Barrier::of(&event));
                    if matches!(event.call.effect, Effect::Return) {
                        return true;
                    }
                }
                Stop::End | Stop::OutOfSteps => return true,
                Stop::Undefined | Stop::Trap { .. } => return false,
            }
        }
    }
}
