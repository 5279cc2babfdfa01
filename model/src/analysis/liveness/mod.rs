//! Exact liveness: a value is live where some path reads it before writing it.
//!
//! It is worked out from reads and writes alone. `liveins`, `killed` and `dead` are claims, and play no part.
//!
//! **Facts.** A virtual register is live by lane, and a physical one by register unit. Reserved registers are left
//! out, as they need no definition. Facts flow backwards and are united where paths meet; [`super::lane_flow`] finds
//! the fixpoint.
//!
//! **Transfer.** A bundle, or a lone instruction, is one step. Going backwards, its writes end liveness and then its
//! reads start it.
//! - A use reads the lanes that it names, unless it is `undef` or `internal`. Debug instructions read nothing.
//! - A definition of a part writes those lanes, and lets the others pass. With `undef` it ends them all.
//! - A register mask writes the units that it does not preserve.
//! - A PHI reads each input at the end of the block beside it, and not in its own.
//! - A broken instruction counts with those of its operands that were understood.
//!
//! **Precision** is lost in that every path is taken to be feasible, and in that a caller's use of callee-saved
//! registers is seen only where a return names them.

mod pressure;
mod units;

use std::cell::OnceCell;

use isa::{LaneMask, Unit};
use mir::body::RegisterFlags;
use rustc_hash::FxHashMap;

pub use self::pressure::Peak;
use self::pressure::{Gauge, Weights};
use self::units::Units;
pub use self::units::survives;
use super::dataflow::Direction;
use super::lane_flow::{Effect, LaneFlow, Transfer};
use crate::{Block, Function, Instr, Operand, VReg, Value};

pub struct Liveness<'f> {
    steps: Steps<'f>,
    solution: LaneFlow,
    weights: OnceCell<Weights>,
}

impl<'f> Liveness<'f> {
    /// The lanes of a register that is live as a whole.
    pub const WHOLE: LaneMask = LaneMask::MAX;

    pub fn of(function: &'f Function<'f>) -> Liveness<'f> {
        let steps = Steps { function, units: Units::of(function) };
        let mut transfers = vec![Transfer::default(); function.blocks().len()];
        for head in function.blocks().flat_map(Block::top_level).rev() {
            let inside = &mut transfers[head.block().id().index()].inside;
            steps.effects(head, |effect| inside.push(effect));
            if !head.is_phi() {
                continue;
            }
            for pair in head.operands().get(1..).unwrap_or_default().chunks_exact(2) {
                if let Some(from) = pair[1].block().filter(|&from| function.block(from).has_successor(head.block())) {
                    steps.read(&pair[0], &mut |effect| transfers[from.index()].on_arrival.push(effect));
                }
            }
        }
        let keys = function.vregs().len() + function.isa.unit_count();
        let solution = LaneFlow::of(function, Direction::Backward, keys, transfers);
        Liveness { steps, solution, weights: OnceCell::new() }
    }

    /// What is live at the top of a block, before its PHIs: physical registers, then virtual ones.
    ///
    /// The lanes are [`Self::WHOLE`] unless only a part of a virtual register is live. Live units are gathered into
    /// the registers that the block lists, or else the widest that the function names.
    pub fn live_in(&self, block: Block) -> Vec<(Value, LaneMask)> {
        self.first_live_in(block, usize::MAX)
    }

    /// As [`Self::live_in`], with at most this many virtual registers.
    pub fn first_live_in(&self, block: Block, most_virtuals: usize) -> Vec<(Value, LaneMask)> {
        let (mut units, mut virtuals) = (Vec::new(), Vec::new());
        let first_unit = block.function.vregs().len();
        let keys = self.solution.outputs_from(block.id(), 0).take_while(|&(key, _)| key < first_unit);
        for (key, lanes) in keys.take(most_virtuals).chain(self.solution.outputs_from(block.id(), first_unit)) {
            match self.steps.place(key) {
                Place::Unit(unit) => units.push(unit),
                Place::Virtual(vreg) => {
                    let is_whole = lanes == all_lanes(block.function, vreg);
                    virtuals.push((Value::Virtual(vreg), if is_whole { Self::WHOLE } else { lanes }));
                }
            }
        }
        let physical = self.steps.units.gather(block, &units);
        physical.into_iter().map(|reg| (Value::Physical(reg), Self::WHOLE)).chain(virtuals).collect()
    }

    /// Whether any part of a register is live just after an instruction, or after the bundle that it is in.
    pub fn is_live_after(&self, instr: Instr<'f>, value: Value) -> bool {
        let keys: Vec<usize> = match value {
            Value::Virtual(vreg) => vec![vreg.index()],
            Value::Physical(reg) => instr.function.isa.units(reg).map(|(unit, _)| self.steps.key(unit)).collect(),
            _ => return false,
        };
        let block = instr.block();
        let mut live: Vec<_> = keys.iter().map(|&key| self.solution.input(block.id(), key)).collect();
        for head in block.top_level().rev().take_while(|head| head.id() > instr.id()) {
            self.steps.effects(head, |effect| {
                if let Ok(at) = keys.binary_search(&effect.key) {
                    live[at] = effect.on(live[at]);
                }
            });
        }
        live.iter().any(|&lanes| lanes != 0)
    }

    /// For each kind of register, by name, the most that are live at once between the instructions of a block.
    ///
    /// The kinds are the target's own, such as "VGPR", or else banks and widest classes.
    pub fn peak_pressure(&self, block: Block<'f>) -> Vec<(String, usize)> {
        self.peaks([block]).flatten().map(Peak::by_name).collect()
    }

    /// The peaks of each of `blocks`, with their places. In reverse order, what lives through them costs nothing.
    pub fn peaks(&self, blocks: impl IntoIterator<Item = Block<'f>>) -> impl Iterator<Item = Vec<Peak>> {
        let (mut gauge, mut previous) = (self.gauge(), None);
        blocks.into_iter().map(move |block| {
            self.solution.changes(previous.replace(block.id()), block.id(), |effect| gauge.apply(effect));
            for head in block.top_level().rev() {
                gauge.record(Some(head.id()));
                self.steps.effects(head, |effect| gauge.apply(effect));
            }
            gauge.record(None);
            gauge.take_peaks()
        })
    }

    /// The registers that make up a peak, each with its live lanes and the number that it counts for.
    pub fn live_at(&self, block: Block<'f>, peak: &Peak) -> Vec<(Value, LaneMask, usize)> {
        let mut gauge = self.gauge();
        self.solution.changes(None, block.id(), |effect| gauge.apply(effect));
        for head in block.top_level().rev().take_while(|head| Some(head.id()) != peak.after) {
            self.steps.effects(head, |effect| gauge.apply(effect));
        }
        gauge.live(peak.kind)
    }

    fn gauge(&self) -> Gauge<'_> {
        self.weights.get_or_init(|| Weights::of(&self.steps)).gauge()
    }

    /// Goes backwards over a block, and gives each step with the lanes of virtual registers that are live after it.
    pub fn replay(&self, block: Block<'f>, mut visit: impl FnMut(Instr<'f>, &dyn Fn(VReg) -> LaneMask)) {
        let at_end = |key| self.solution.input(block.id(), key);
        let mut changed = FxHashMap::default();
        for head in block.top_level().rev() {
            visit(head, &|vreg| changed.get(&vreg.index()).copied().unwrap_or_else(|| at_end(vreg.index())));
            self.steps.effects(head, |effect| {
                let lanes = changed.entry(effect.key).or_insert_with(|| at_end(effect.key));
                *lanes = effect.on(*lanes);
            });
        }
    }
}

/// Every lane that a virtual register has.
#[inline]
pub fn all_lanes(function: &Function, vreg: VReg) -> LaneMask {
    function.vreg(vreg).class().map_or(LaneMask::MAX, |class| function.isa.class_lanes(class))
}

/// The lanes of `vreg` that `operand` names.
#[inline]
pub fn named_lanes(function: &Function, vreg: VReg, operand: &Operand) -> LaneMask {
    all_lanes(function, vreg) & operand.subreg.map_or(LaneMask::MAX, |part| function.isa.subreg_lanes(part))
}

/// What a key of the solution stands for. The virtual registers come first.
enum Place {
    Virtual(VReg),
    Unit(Unit),
}

/// The transfer rules.
struct Steps<'f> {
    function: &'f Function<'f>,
    units: Units,
}

impl<'f> Steps<'f> {
    fn key(&self, unit: Unit) -> usize {
        self.function.vregs().len() + unit.index()
    }

    fn place(&self, key: usize) -> Place {
        match key.checked_sub(self.function.vregs().len()) {
            Some(unit) => Place::Unit(Unit::from_index(unit)),
            None => Place::Virtual(VReg::new(key)),
        }
    }

    /// What going backwards over `head` and its bundle does.
    fn effects(&self, head: Instr<'f>, mut emit: impl FnMut(Effect)) {
        let members = head.bundle().filter(|instr| !instr.is_debug());
        for operand in members.clone().flat_map(Instr::operands) {
            self.write(operand, &mut emit);
        }
        let readers = members.filter(|instr| !instr.is_phi());
        for operand in readers.flat_map(Instr::operands) {
            self.read(operand, &mut emit);
        }
    }

    fn write(&self, operand: &Operand<'f>, emit: &mut impl FnMut(Effect)) {
        let mut end = |key, clears| emit(Effect { key, clears, sets: 0 });
        match operand.value {
            Value::Virtual(vreg) if operand.is_def() => {
                let ends_all = operand.has(RegisterFlags::UNDEF);
                end(vreg.index(), if ends_all { LaneMask::MAX } else { named_lanes(self.function, vreg, operand) });
            }
            Value::Physical(reg) if operand.is_def() => {
                for (unit, _) in self.function.isa.units(reg) {
                    end(self.key(unit), 1);
                }
            }
            Value::Other => {
                let Some(preserves) = operand.preserved(self.function) else { return };
                for unit in self.units.clobbered(&preserves) {
                    end(self.key(unit), 1);
                }
            }
            _ => {}
        }
    }

    fn read(&self, operand: &Operand, emit: &mut impl FnMut(Effect)) {
        let mut start = |key, sets| emit(Effect { key, clears: 0, sets });
        match operand.value {
            _ if operand.is_def() || !operand.reads() => {}
            Value::Virtual(vreg) => start(vreg.index(), named_lanes(self.function, vreg, operand)),
            Value::Physical(reg) if !self.function.reserved().contains(reg) => {
                for (unit, _) in self.function.isa.units(reg) {
                    start(self.key(unit), 1);
                }
            }
            _ => {}
        }
    }
}
