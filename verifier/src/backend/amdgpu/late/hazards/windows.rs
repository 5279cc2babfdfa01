//! Follows the dangers that are open at each instruction.
//!
//! A producer opens a window for each hazard that it can cause. Later instructions age the window or close it, and a
//! consumer that falls inside it is a fault. Where paths join, the youngest window counts.

use model::{InstrId, Progress};
use smallvec::SmallVec;

use super::row::{Clock, Gap, Hazard, Pair, Primer, Workaround};
use super::table::{HAZARDS, hardware_register};
use crate::backend::amdgpu::gpu::Gpu;
use crate::backend::amdgpu::late::flow::Simulation;
use crate::backend::amdgpu::late::op::{Access, Class, Op, Role};
use crate::backend::amdgpu::late::place::{File, Place};
use crate::backend::amdgpu::late::stage;

#[derive(Clone, Default, PartialEq)]
pub(super) struct State {
    windows: Vec<Window>,
    /// The SGPRs that meet the GPU's [`Primer`].
    primed: u128,
}

#[derive(Clone, Copy, PartialEq)]
struct Window {
    /// An index into [`Windows::hazards`].
    hazard: usize,
    producer: InstrId,
    /// The operand, if the hazard is about a register.
    operand: Option<usize>,
    place: Place,
    age: u8,
    /// How many instructions of the class in [`Hazard::between`] have passed, up to 2.
    passed: u8,
}

pub(super) struct Fault {
    pub hazard: &'static Hazard,
    pub producer: InstrId,
    pub produced: Option<usize>,
    pub consumer: InstrId,
    pub consumed: Option<usize>,
    pub found: u8,
    pub needed: u8,
}

pub(super) struct Windows<'a> {
    gpu: &'a Gpu<'a>,
    ops: &'a [Op<'a>],
    /// The hazards of this GPU.
    hazards: Vec<&'static Hazard>,
    primer: Option<Primer>,
    /// What other functions are taken to have primed.
    primed_elsewhere: u128,
}

impl<'a> Windows<'a> {
    pub fn new(gpu: &'a Gpu<'a>, ops: &'a [Op<'a>]) -> Windows<'a> {
        // llc works around the hazards that follow a read of an SGPR pair in a later pass than the others.
        let is_due =
            |hazard: &Hazard| hazard.primer != Some(Primer::PairRead) || gpu.function.progress != Progress::HasNops;
        let hazards = Vec::from_iter(HAZARDS.iter().filter(|hazard| hazard.applies(gpu) && is_due(hazard)));
        let primer = hazards.iter().find_map(|hazard| hazard.primer);
        let is_culled = gpu.function.attribute("amdgpu-sgpr-hazard-boundary-cull").is_some();
        let primed_elsewhere = if primer == Some(Primer::PairRead) && !is_culled { u128::MAX } else { 0 };
        Windows { gpu, ops, hazards, primer, primed_elsewhere }
    }

    /// The faults of `op` against one hazard.
    fn faults(&self, state: &State, index: usize, op: &Op) -> impl Iterator<Item = Fault> {
        let hazard = self.hazards[index];
        let fault = move |window: &Window, consumed: Option<Access>| {
            let producer = &self.ops[window.producer.index()];
            let pair = Pair { gpu: self.gpu, ops: self.ops, producer, produced: window.place, consumer: op, consumed };
            let needed = hazard.gap.of(&pair);
            (window.age < needed).then(|| Fault {
                hazard,
                producer: window.producer,
                produced: window.operand,
                consumer: op.instr.id(),
                consumed: consumed.map(|access| access.operand),
                found: window.age,
                needed,
            })
        };
        let open = state.windows.iter().filter(move |window| {
            window.hazard == index && hazard.between.as_ref().is_none_or(|(_, counts)| counts.contains(&window.passed))
        });
        hazard.consumer.roles_of(op).filter_map(move |consumed| match consumed {
            // The latest producer of a register has itself waited for the earlier ones. That does not hold for one on
            // another path, whose longer gap is then missed, as it can be by llc.
            Some(access) => {
                let on_it = open.clone().filter(|window| window.place.overlaps(access.place));
                fault(on_it.min_by_key(|window| window.age)?, consumed)
            }
            None => open.clone().filter_map(|window| fault(window, None)).min_by_key(|fault| fault.found),
        })
    }

    /// Finds the worst fault of `op`, and fixes it.
    fn fix_worst(&self, state: &mut State, op: &Op) -> Option<Fault> {
        let open = state.windows.iter().map(|window| window.hazard);
        let mut concerned: SmallVec<[usize; 16]> =
            open.filter(|&index| self.hazards[index].consumer.admits(op)).collect();
        concerned.sort_unstable();
        concerned.dedup();
        let mut worst: Option<Fault> = None;
        for fault in concerned.into_iter().flat_map(|index| self.faults(state, index, op)) {
            if worst.as_ref().is_none_or(|worst| fault.missing() > worst.missing()) {
                worst = Some(fault);
            }
        }
        let worst = worst?;
        // The workaround acts on every window, as the inserted instructions would.
        state.windows.retain_mut(|window| {
            let hazard = self.hazards[window.hazard];
            match (worst.hazard.workaround, hazard.workaround) {
                (Workaround::Padding, Workaround::Padding) if hazard.clock == worst.hazard.clock => {
                    window.age = window.age.saturating_add(worst.missing());
                    true
                }
                (Workaround::Padding, Workaround::Other(..)) => hazard.clock == Clock::Stopped,
                (Workaround::Padding, _) => true,
                (applied, wanted) => applied != wanted,
            }
        });
        Some(worst)
    }

    fn age(&self, state: &mut State, op: &Op) {
        let wait_states = match op.instr.name() {
            "S_NOP" => op.number().map_or(1, |count| count.clamp(0, 127) as u8 + 1),
            _ if op.is(Class::ASM) => 0,
            _ => 1,
        };
        state.windows.retain_mut(|window| {
            let hazard = self.hazards[window.hazard];
            window.age = window.age.saturating_add(match hazard.clock {
                Clock::WaitStates => wait_states,
                Clock::Valus => u8::from(op.is(Class::VALU | Class::LDS_TRANSFER)),
                Clock::Stopped => 0,
            });
            if hazard.between.as_ref().is_some_and(|(class, _)| op.is(*class)) {
                window.passed = 2.min(window.passed + 1);
            }
            let is_drained = matches!(hazard.workaround, Workaround::Drain(field) if op.drains(field));
            window.age < hazard.gap.most() && !is_drained && !(hazard.ends)(op)
        });
    }

    fn open(&self, state: &mut State, op: &Op) {
        for (index, hazard) in self.hazards.iter().enumerate().filter(|(_, hazard)| hazard.producer.admits(op)) {
            for access in hazard.producer.roles_of(op) {
                let (operand, place) = access.map_or((None, Place::NOWHERE), |it| (Some(it.operand), it.place));
                let is_vcc = hazard.primer.is_some() && place.overlaps(Place::VCC);
                let place = if is_vcc { Place::VCC } else { place };
                if hazard.primer.is_some() && state.primed & place.scalars() == 0 {
                    continue;
                }
                if operand.is_some() || hazard.clock == Clock::Stopped {
                    state.windows.retain(|older| older.hazard != index || !place.covers(older.place));
                }
                state.windows.push(Window {
                    hazard: index,
                    producer: op.instr.id(),
                    operand,
                    place,
                    age: 0,
                    passed: 0,
                });
            }
        }
    }

    /// Opens the windows of `op` on a GPU whose hazards depend on what VALUs have read.
    fn open_primed(&self, state: &mut State, op: &Op, primer: Primer) {
        let (role, group_size) = if primer == Primer::PairRead { (Role::SOURCE, 2) } else { (Role::MASK, 1) };
        let mut read = 0;
        if op.is(Class::VALU) {
            for access in op.accesses(role, File::SGPR_OR_VCC) {
                read |= access.place.rounded(group_size).scalars();
            }
        }
        let mut written = 0;
        for write in op.accesses(Role::WRITE, File::SGPR_OR_VCC) {
            let place = if write.file == File::VCC { Place::VCC } else { write.place };
            state.windows.retain(|older| self.hazards[older.hazard].primer.is_none() || !place.covers(older.place));
            written |= write.place.scalars();
        }
        match primer {
            // An instruction may overwrite its own mask.
            Primer::MaskRead => {
                self.open(state, op);
                state.primed = state.primed & !written | read;
            }
            // llc clears the hardware's memory of reads with a run of `DS_NOP`s.
            Primer::PairRead if op.instr.name() == "DS_NOP" => state.primed = 0,
            Primer::PairRead => {
                state.primed |= read;
                self.open(state, op);
            }
        }
    }
}

impl Fault {
    pub fn missing(&self) -> u8 {
        self.needed - self.found
    }
}

impl Simulation for Windows<'_> {
    type State = State;
    type Finding = Fault;

    fn on_entry(&self) -> State {
        State {
            windows: Vec::new(),
            primed: if stage::is_callable(self.gpu.function) { self.primed_elsewhere } else { 0 },
        }
    }

    fn join(&self, states: &[&State]) -> State {
        // Only the youngest window of each kind is kept, so the kind includes all about the producer that a gap reads.
        let kind = |window: &Window| {
            let producer = &self.ops[window.producer.index()];
            let setting = producer.is(Class::SETREG).then(|| hardware_register(producer));
            let varies = matches!(self.hazards[window.hazard].gap, Gap::Varies { .. });
            (window.hazard, window.place, window.passed, varies.then(|| (producer.instr.opcode().index(), setting)))
        };
        let mut windows: Vec<Window> = states.iter().flat_map(|state| &state.windows).copied().collect();
        windows.sort_unstable_by_key(|window| (kind(window), window.age, window.producer, window.operand));
        windows.dedup_by_key(|window| kind(window));
        State { windows, primed: states.iter().fold(0, |primed, state| primed | state.primed) }
    }

    fn step(&self, state: &mut State, op: &Op, found: &mut Vec<Fault>) {
        if !state.windows.is_empty() {
            found.extend(std::iter::from_fn(|| self.fix_worst(state, op)));
            self.age(state, op);
        }
        if op.is(Class::CALL | Class::OPAQUE) {
            state.windows.clear();
            state.primed |= if op.is(Class::CALL) { self.primed_elsewhere } else { 0 };
        } else if let Some(primer) = self.primer {
            self.open_primed(state, op, primer);
        } else {
            self.open(state, op);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{File, Options};

    /// The write to the register that is read is the older of the two that reach the join.
    const TWO_SETTINGS: &str = "\
# RUN: llc -mtriple=amdgcn -mcpu=gfx900 %s
# mirverify: stage(final)
---
name: f
body: |
  bb.0:
    S_CBRANCH_SCC1 %bb.2, implicit $scc
  bb.1:
    S_SETREG_B32 $sgpr0, 1, implicit-def $mode, implicit $mode
    S_BRANCH %bb.3
  bb.2:
    S_SETREG_B32 $sgpr0, 2, implicit-def $mode, implicit $mode
  bb.3:
    $sgpr1 = S_GETREG_B32 1, implicit $mode
    S_ENDPGM 0
";

    #[test]
    fn a_join_keeps_a_write_to_each_hardware_register() {
        let found = File::open(TWO_SETTINGS, &Options::default()).unwrap().check();
        let hazards = found.iter().filter(|found| found.rule.name == "hazard").map(|found| &*found.message);
        assert_eq!(Vec::from_iter(hazards), ["S_GETREG_B32 comes 1 wait state after S_SETREG_B32, but needs 2"]);
    }
}
