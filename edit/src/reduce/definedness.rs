//! Finds the reads and the live-ins that a cut leaves without a value.
//!
//! A register is defined where every path has written some part of it, with no `killed` or `dead` since. That is
//! worked out before and after the cut, and only what the cut changes is a loss, so a fault that was there stays.
//! A virtual register with one definition needs none of this.

use isa::{LaneMask, Reg, Unit};
use mir::body::RegisterFlags;
use model::{Block, BlockId, Function, Instr, InstrId, Operand, VReg, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::cut::Cut;
use super::edges::Edges;

#[derive(Default)]
pub struct Losses {
    /// Each is an instruction and the position of an operand.
    pub reads: FxHashSet<(InstrId, usize)>,
    /// Where each starts in its `liveins` line.
    pub live_ins: FxHashSet<u32>,
}

impl Losses {
    pub fn of(function: &Function, cut: &Cut, edges: &Edges) -> Losses {
        let flow = Flow::of(function);
        let predecessors = Vec::from_iter(function.blocks().map(|block| block.predecessors().map(Block::id).collect()));
        let before = flow.undefined(&Cut::default(), &predecessors);
        let after = flow.undefined(cut, &edges.predecessors);
        Losses { reads: &after.reads - &before.reads, live_ins: &after.live_ins - &before.live_ins }
    }
}

/// The defined lanes of each place.
type State = Vec<LaneMask>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Unit(Unit),
    Virtual(VReg),
}

struct Flow<'f> {
    function: &'f Function<'f>,
    /// Positions in a [`State`].
    places: FxHashMap<Place, usize>,
    physical: FxHashSet<Reg>,
}

impl<'f> Flow<'f> {
    fn of(function: &'f Function<'f>) -> Flow<'f> {
        let operands = || function.instructions().flat_map(Instr::operands);
        let live_ins = function.blocks().flat_map(Block::live_ins).map(|live_in| live_in.reg);
        let is_tracked = |&reg: &Reg| function.properties.tracks_liveness && !function.reserved().contains(reg);
        let physical: FxHashSet<Reg> = operands().filter_map(Operand::reg).chain(live_ins).filter(is_tracked).collect();
        let units = physical.iter().flat_map(|&reg| function.isa.units(reg)).map(|(unit, _)| Place::Unit(unit));
        let virtuals = function.vregs().filter(|&vreg| function.vreg(vreg).def_count > 1).map(Place::Virtual);
        let places = FxHashSet::from_iter(units.chain(virtuals)).into_iter().zip(0..).collect();
        Flow { function, places, physical }
    }

    /// Empty for a register that is not followed.
    fn positions(&self, value: Value) -> Vec<usize> {
        let position = |place| self.places.get(&place).copied();
        match value {
            Value::Virtual(vreg) => Vec::from_iter(position(Place::Virtual(vreg))),
            Value::Physical(reg) if self.physical.contains(&reg) => {
                self.function.isa.units(reg).filter_map(|(unit, _)| position(Place::Unit(unit))).collect()
            }
            _ => Vec::new(),
        }
    }

    fn lanes(&self, operand: &Operand) -> LaneMask {
        operand
            .subreg
            .filter(|_| operand.vreg().is_some())
            .map_or(LaneMask::MAX, |it| self.function.isa.subreg_lanes(it))
    }

    fn lacks(&self, state: &State, value: Value, lanes: LaneMask) -> bool {
        let positions = self.positions(value);
        !positions.is_empty() && positions.iter().all(|&at| state[at] & lanes == 0)
    }

    /// Goes round to a fixed point, and returns what the last round found.
    fn undefined(&self, cut: &Cut, predecessors: &[Vec<BlockId>]) -> Losses {
        let mut at_end: Vec<Option<State>> = vec![None; predecessors.len()];
        loop {
            let (mut found, mut is_settled) = (Losses::default(), true);
            for block in self.function.blocks().filter(|block| !cut.blocks.contains(&block.id())) {
                let from = &predecessors[block.id().index()];
                let mut state = self.at_start(block, from, &at_end, &mut found);
                for head in block.top_level().filter(|&head| cut.keeps(head)) {
                    self.step(head, cut, &mut state, &mut found);
                }
                let state = Some(state);
                is_settled &= at_end[block.id().index()] == state;
                at_end[block.id().index()] = state;
            }
            if is_settled {
                return found;
            }
        }
    }

    fn at_start(&self, block: Block, from: &[BlockId], at_end: &[Option<State>], found: &mut Losses) -> State {
        let is_start = block.is_entry() || from.is_empty();
        let mut arriving = vec![if is_start { 0 } else { LaneMask::MAX }; self.places.len()];
        for state in from.iter().filter_map(|predecessor| at_end[predecessor.index()].as_ref()) {
            arriving.iter_mut().zip(state).for_each(|(lanes, other)| *lanes &= other);
        }
        // A physical register arrives only if it is listed.
        let mut state = arriving.clone();
        self.places.iter().filter(|(place, _)| matches!(place, Place::Unit(_))).for_each(|(_, &at)| state[at] = 0);
        for live_in in block.live_ins() {
            let value = Value::Physical(live_in.reg);
            if !is_start && !block.is_entered_abnormally() && self.lacks(&arriving, value, LaneMask::MAX) {
                found.live_ins.insert(live_in.span.start);
            } else {
                self.positions(value).into_iter().for_each(|at| state[at] = LaneMask::MAX);
            }
        }
        state
    }

    /// A bundle reads all that it reads before it writes anything.
    fn step(&self, head: Instr, cut: &Cut, state: &mut State, found: &mut Losses) {
        let members = head.bundle().filter(|&instr| cut.keeps(instr) && !instr.is_debug());
        for instr in members.clone().filter(|instr| !instr.is_phi()) {
            for (at, operand) in instr.operands().iter().enumerate().filter(|(_, operand)| operand.reads()) {
                // A definition of a part reads the rest.
                let lanes = if operand.is_def() { LaneMask::MAX } else { self.lanes(operand) };
                if self.lacks(state, operand.value, lanes) {
                    found.reads.insert((instr.id(), at));
                }
            }
        }
        let operands = || members.clone().flat_map(Instr::operands);
        let mut update = |value, kept: LaneMask, added: LaneMask| {
            self.positions(value).into_iter().for_each(|at| state[at] = state[at] & kept | added);
        };
        for operand in operands() {
            if operand.has(RegisterFlags::KILLED | RegisterFlags::DEAD)
                && (operand.subreg.is_none() || operand.is_use())
            {
                update(operand.value, 0, 0);
            } else if let Some(preserves) = operand.preserved(self.function) {
                self.physical
                    .iter()
                    .filter(|&&reg| !preserves(reg))
                    .for_each(|&reg| update(Value::Physical(reg), 0, 0));
            }
        }
        for def in operands().filter(|operand| operand.is_def() && !operand.has(RegisterFlags::DEAD)) {
            update(def.value, if def.has(RegisterFlags::UNDEF) { 0 } else { LaneMask::MAX }, self.lanes(def));
        }
    }
}
