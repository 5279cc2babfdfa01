//! Finds the reads and the live-ins that a cut leaves without a value.
//!
//! A register is defined where every path has written some part of it, with no `killed` or `dead` since. That is
//! worked out before and after the cut, and only what the cut changes is a loss, so a fault that was there stays.
//! A virtual register with one definition needs none of this.

use isa::{LaneMask, Reg, Unit};
use mir::body::RegisterFlags;
use model::analysis::dataflow::{Direction, Problem, Solution};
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
        let places = Places::of(function);
        let before = Flow { places: &places, cut: &Cut::default(), edges: None }.undefined();
        let after = Flow { places: &places, cut, edges: Some(edges) }.undefined();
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

/// The registers that are followed.
struct Places<'f> {
    function: &'f Function<'f>,
    /// Positions in a [`State`].
    positions: FxHashMap<Place, usize>,
    physical: FxHashSet<Reg>,
}

impl<'f> Places<'f> {
    fn of(function: &'f Function<'f>) -> Places<'f> {
        let operands = || function.instructions().flat_map(Instr::operands);
        let live_ins = function.blocks().flat_map(Block::live_ins).map(|live_in| live_in.reg);
        let is_tracked = |&reg: &Reg| function.properties.tracks_liveness && !function.reserved().contains(reg);
        let physical: FxHashSet<Reg> = operands().filter_map(Operand::reg).chain(live_ins).filter(is_tracked).collect();
        let units = physical.iter().flat_map(|&reg| function.isa.units(reg)).map(|(unit, _)| Place::Unit(unit));
        let virtuals = function.vregs().filter(|&vreg| function.vreg(vreg).def_count > 1).map(Place::Virtual);
        let positions = FxHashSet::from_iter(units.chain(virtuals)).into_iter().zip(0..).collect();
        Places { function, positions, physical }
    }

    /// Empty for a register that is not followed.
    fn positions(&self, value: Value) -> Vec<usize> {
        let position = |place| self.positions.get(&place).copied();
        match value {
            Value::Virtual(vreg) => Vec::from_iter(position(Place::Virtual(vreg))),
            Value::Physical(reg) if self.physical.contains(&reg) => {
                self.function.isa.units(reg).filter_map(|(unit, _)| position(Place::Unit(unit))).collect()
            }
            _ => Vec::new(),
        }
    }

    fn lanes(&self, operand: &Operand) -> LaneMask {
        match (operand.vreg(), operand.subreg) {
            (Some(_), Some(part)) => self.function.isa.subreg_lanes(part),
            _ => LaneMask::MAX,
        }
    }

    fn lacks(&self, state: &State, value: Value, lanes: LaneMask) -> bool {
        let positions = self.positions(value);
        !positions.is_empty() && positions.iter().all(|&at| state[at] & lanes == 0)
    }

    /// The state at the top of a block, given what is `arriving` on every edge. `is_start` says that there is no edge.
    fn at_start(&self, block: Block, is_start: bool, arriving: &State, found: &mut Losses) -> State {
        // A physical register arrives only if it is listed.
        let mut state = arriving.clone();
        for (place, &at) in &self.positions {
            if matches!(place, Place::Unit(_)) {
                state[at] = 0;
            }
        }
        for live_in in block.live_ins() {
            let value = Value::Physical(live_in.reg);
            if !is_start && !block.is_entered_abnormally() && self.lacks(arriving, value, LaneMask::MAX) {
                found.live_ins.insert(live_in.span.start);
            } else {
                for at in self.positions(value) {
                    state[at] = LaneMask::MAX;
                }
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
            for at in self.positions(value) {
                state[at] = state[at] & kept | added;
            }
        };
        for operand in operands() {
            if operand.has(RegisterFlags::KILLED | RegisterFlags::DEAD)
                && (operand.subreg.is_none() || operand.is_use())
            {
                update(operand.value, 0, 0);
            } else if let Some(preserves) = operand.preserved(self.function) {
                for &reg in self.physical.iter().filter(|&&reg| !preserves(reg)) {
                    update(Value::Physical(reg), 0, 0);
                }
            }
        }
        for def in operands().filter(|operand| operand.is_def() && !operand.has(RegisterFlags::DEAD)) {
            update(def.value, if def.has(RegisterFlags::UNDEF) { 0 } else { LaneMask::MAX }, self.lanes(def));
        }
    }
}

/// The flow of definedness through a function as a cut leaves it.
struct Flow<'a, 'f> {
    places: &'a Places<'f>,
    cut: &'a Cut,
    /// `None` stands for the function's own.
    edges: Option<&'a Edges<'f>>,
}

impl<'f> Flow<'_, 'f> {
    fn undefined(mut self) -> Losses {
        let (function, edges) = (self.places.function, self.edges);
        let solution = Solution::along(function, |block| edges_of(block, edges), &mut self);
        let mut found = Losses::default();
        for block in function.blocks().filter(|block| !self.cut.blocks.contains(&block.id())) {
            self.through(block, solution.input(block.id()), &mut found);
        }
        found
    }

    fn is_start(&self, block: Block<'f>) -> bool {
        block.is_entry() || edges_of(block, self.edges).0.is_empty()
    }

    fn through(&self, block: Block<'f>, arriving: &State, found: &mut Losses) -> State {
        let mut state = self.places.at_start(block, self.is_start(block), arriving, found);
        for head in block.top_level().filter(|&head| self.cut.keeps(head)) {
            self.places.step(head, self.cut, &mut state, found);
        }
        state
    }
}

impl<'f> Problem<'f> for Flow<'_, 'f> {
    type Fact = State;

    fn direction(&self) -> Direction {
        Direction::Forward
    }

    fn meet(&mut self, block: Block<'f>, arrivals: &[(Block<'f>, &State)]) -> State {
        let mut arriving = vec![if self.is_start(block) { 0 } else { LaneMask::MAX }; self.places.positions.len()];
        for (_, state) in arrivals {
            for (lanes, other) in arriving.iter_mut().zip(*state) {
                *lanes &= other;
            }
        }
        arriving
    }

    fn transfer(&mut self, block: Block<'f>, arriving: &State) -> State {
        self.through(block, arriving, &mut Losses::default())
    }
}

/// The predecessors and the successors.
fn edges_of<'a>(block: Block<'a>, edited: Option<&'a Edges>) -> (&'a [BlockId], &'a [BlockId]) {
    let index = block.id().index();
    edited.map_or(block.edges(), |edges| (&edges.predecessors[index], &edges.successors[index]))
}
