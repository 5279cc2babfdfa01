//! Finds the reads and the live-ins that a cut leaves without a value.
//!
//! A register is defined where every path has written some part of it, with no `killed` or `dead` since. That is
//! worked out before and after the cut, and only what the cut changes is a loss, so a fault that was there stays.
//! A virtual register with one definition needs none of this, and neither does one that loses all definitions.

use fixedbitset::FixedBitSet;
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
        let places = Places::of(function, cut);
        let before = Flow { places: &places, cut: &Cut::default(), edges: None }.undefined();
        let after = Flow { places: &places, cut, edges: Some(edges) }.undefined();
        Losses { reads: &after.reads - &before.reads, live_ins: &after.live_ins - &before.live_ins }
    }
}

/// Whether each place is defined.
type State = FixedBitSet;

/// The registers that are followed. A place is a register unit, or some lanes of a virtual register.
struct Places<'f> {
    function: &'f Function<'f>,
    physical: FxHashSet<Reg>,
    /// Their places come first.
    units: FxHashMap<Unit, usize>,
    /// Each lane that a subregister names has a place, and the other lanes share one.
    virtuals: FxHashMap<VReg, Vec<(LaneMask, usize)>>,
    count: usize,
}

impl<'f> Places<'f> {
    fn of(function: &'f Function<'f>, cut: &Cut) -> Places<'f> {
        let operands = || function.instructions().flat_map(Instr::operands);
        let live_ins = function.blocks().flat_map(Block::live_ins).map(|live_in| live_in.reg);
        let is_tracked = |&reg: &Reg| function.properties.tracks_liveness && !function.reserved().contains(reg);
        let physical: FxHashSet<Reg> = operands().filter_map(Operand::reg).chain(live_ins).filter(is_tracked).collect();
        let units = FxHashSet::from_iter(physical.iter().flat_map(|&reg| function.isa.units(reg)).map(|it| it.0));
        let (count, units) = (units.len(), units.into_iter().zip(0..).collect());
        let mut places = Places { function, physical, units, virtuals: FxHashMap::default(), count };

        let left = function.instructions().filter(|&instr| cut.keeps(instr)).flat_map(Instr::operands);
        let defined = left.filter(|operand| operand.is_def()).filter_map(Operand::vreg);
        let mut named_lanes: FxHashMap<VReg, LaneMask> =
            defined.filter(|&vreg| function.vreg(vreg).def_count > 1).map(|vreg| (vreg, 0)).collect();
        for operand in operands().filter(|operand| operand.subreg.is_some()) {
            if let Some(named) = operand.vreg().and_then(|vreg| named_lanes.get_mut(&vreg)) {
                *named |= places.lanes(operand);
            }
        }
        for (vreg, named) in named_lanes {
            let single = (0..LaneMask::BITS).map(|bit| 1 << bit).filter(|lane| named & lane != 0);
            let parts = Vec::from_iter(single.chain([!named]).zip(places.count..));
            places.count += parts.len();
            places.virtuals.insert(vreg, parts);
        }
        places
    }

    /// Empty for a register that is not followed.
    fn positions(&self, value: Value, lanes: LaneMask) -> Vec<usize> {
        match value {
            Value::Virtual(vreg) => {
                let parts = self.virtuals.get(&vreg).into_iter().flatten();
                parts.filter(|&&(part, _)| part & lanes != 0).map(|&(_, at)| at).collect()
            }
            Value::Physical(reg) if self.physical.contains(&reg) => {
                self.function.isa.units(reg).map(|(unit, _)| self.units[&unit]).collect()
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
        let positions = self.positions(value, lanes);
        !positions.is_empty() && positions.iter().all(|&at| !state[at])
    }

    fn set(&self, state: &mut State, value: Value, lanes: LaneMask, is_defined: bool) {
        for at in self.positions(value, lanes) {
            state.set(at, is_defined);
        }
    }

    /// The state at the top of a block, given what is `arriving` on every edge. `is_start` says that there is no edge.
    fn at_start(&self, block: Block, is_start: bool, arriving: &State, found: &mut Losses) -> State {
        // A physical register arrives only if it is listed.
        let mut state = arriving.clone();
        state.remove_range(..self.units.len());
        for live_in in block.live_ins() {
            let value = Value::Physical(live_in.reg);
            if !is_start && !block.is_entered_abnormally() && self.lacks(arriving, value, LaneMask::MAX) {
                found.live_ins.insert(live_in.span.start);
            } else {
                self.set(&mut state, value, LaneMask::MAX, true);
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
        for operand in operands() {
            if operand.has(RegisterFlags::KILLED | RegisterFlags::DEAD)
                && (operand.subreg.is_none() || operand.is_use())
            {
                self.set(state, operand.value, LaneMask::MAX, false);
            } else if let Some(preserves) = operand.preserved(self.function) {
                for &reg in self.physical.iter().filter(|&&reg| !preserves(reg)) {
                    self.set(state, Value::Physical(reg), LaneMask::MAX, false);
                }
            }
        }
        for def in operands().filter(|operand| operand.is_def() && !operand.has(RegisterFlags::DEAD)) {
            if def.has(RegisterFlags::UNDEF) {
                self.set(state, def.value, LaneMask::MAX, false);
            }
            self.set(state, def.value, self.lanes(def), true);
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
        let mut arriving = State::with_capacity(self.places.count);
        arriving.set_range(.., !self.is_start(block));
        for (_, state) in arrivals {
            arriving.intersect_with(state);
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
