//! Virtual registers across blocks.
//!
//! A block meets a demand if the register is live at its end. Otherwise it must *carry* the register, and demands it
//! from its own predecessors. Carrying is a fault in a block that kills the register, and in the entry block.
//!
//! Each register is followed on its own, which costs the size of its live range. Where the ranges are long, one
//! dataflow problem finds the [`Gaps`] of all registers, and only a demand that may meet one is followed. Where even
//! those are too many, another finds the [`Needs`], and so every faulty kill, but not which read it starves.

use std::cell::LazyCell;

use isa::LaneMask;
use mir::Span;
use mir::body::RegisterFlags;
use model::analysis::dataflow::Direction;
use model::analysis::lane_flow::{Effect, LaneFlow, Transfer};
use model::diagnostic::{Report, Stage, Subject};
use model::{Block, BlockId, Function, Instr, Operand, VReg};

use super::{KILLED_REGISTER, UNDEFINED_REGISTER};
use crate::rules::intent::revive;
use crate::rules::phis;

/// What the scan of the blocks leaves for this stage.
#[derive(Default)]
pub(super) struct Summary<'f> {
    pub events: Vec<(VReg, BlockId, Event<'f>)>,
    pub demands: Vec<Demand<'f>>,
}

#[derive(Clone, Copy)]
pub(super) enum Event<'f> {
    LiveOut,
    Kill(&'f Operand<'f>),
}

/// A read of a register that its block does not have.
#[derive(Clone, Copy)]
pub(super) struct Demand<'f> {
    pub vreg: VReg,
    pub instr: Instr<'f>,
    pub index: usize,
    /// The predecessor that a PHI names. Any other read demands from them all.
    pub from: Option<Block<'f>>,
}

impl Demand<'_> {
    fn reads(self) -> bool {
        self.from.is_none() || self.instr.operands()[self.index].reads()
    }

    /// The text by which everything that follows from the demand is merged. A PHI's faults are all one.
    fn cause(self) -> Span {
        if self.from.is_some() { self.instr.opcode_span() } else { self.instr.operand_span(self.index) }
    }
}

/// What is known of one block. A field counts only while it holds the register that is being followed.
#[derive(Clone, Copy, Default)]
struct Marks<'f> {
    live_out: Option<VReg>,
    kill: Option<(VReg, &'f Operand<'f>)>,
    carries: Option<VReg>,
    /// An earlier search found that the register reaches the block's end.
    available: Option<VReg>,
    /// The number of the last search that came by.
    searched: u32,
}

struct Flow<'f, 'r> {
    function: &'f Function<'f>,
    report: &'r mut Report,
    marks: Vec<Marks<'f>>,
    pending: Vec<Block<'f>>,
    searches: u32,
    /// The visits to blocks so far.
    steps: usize,
    /// Some block has the register that is being followed at its end.
    is_live_out: bool,
}

/// Where to look for the fault of a demand.
#[derive(Clone, Copy)]
enum Search {
    Everywhere,
    /// The demand meets a gap, and without a kill, that can only have begun at the entry.
    EntryOnly,
    /// No search is made, as the [`Needs`] find the fault.
    Nowhere,
}

/// The registers that some path does not bring: it has no definition, or a kill after the last. Each is one bit.
struct Gaps(LaneFlow);

impl Gaps {
    fn of(function: &Function, events: &[(VReg, BlockId, Event)]) -> Gaps {
        tracing::trace!("live ranges are long, so their gaps are found by dataflow");
        let keys = function.vregs().len().div_ceil(LaneMask::BITS as usize);
        let mut transfers = vec![Transfer::default(); function.blocks().len()];
        transfers[0].inside.extend((0..keys).map(|key| Effect { key, clears: 0, sets: LaneMask::MAX }));
        // A register's kills in a block come before the event that says that it is live at the end.
        for &(vreg, block, event) in events {
            let (key, bit) = Gaps::place(vreg);
            let sets = if matches!(event, Event::Kill(_)) { bit } else { 0 };
            transfers[block.index()].inside.push(Effect { key, clears: bit, sets });
        }
        Gaps(LaneFlow::of(function, Direction::Forward, keys, transfers))
    }

    fn place(vreg: VReg) -> (usize, LaneMask) {
        (vreg.index() / LaneMask::BITS as usize, 1 << (vreg.index() % LaneMask::BITS as usize))
    }

    fn may_fail(&self, demand: Demand) -> bool {
        let (key, bit) = Gaps::place(demand.vreg);
        let missing = match demand.from {
            Some(from) => self.0.output(from.id(), key),
            None => self.0.input(demand.instr.block().id(), key),
        };
        missing & bit != 0
    }
}

/// The registers that blocks must have at their ends. Each is one bit.
struct Needs(LaneFlow);

impl Needs {
    fn of(function: &Function, events: &[(VReg, BlockId, Event)], demands: &[Demand]) -> Needs {
        let keys = function.vregs().len().div_ceil(LaneMask::BITS as usize);
        let mut transfers = vec![Transfer::default(); function.blocks().len()];
        for &(vreg, block, _) in events.iter().filter(|(.., event)| matches!(event, Event::LiveOut)) {
            let (key, clears) = Gaps::place(vreg);
            transfers[block.index()].inside.push(Effect { key, clears, sets: 0 });
        }
        for demand in demands.iter().filter(|demand| demand.reads()) {
            let (key, sets) = Gaps::place(demand.vreg);
            let effects = match demand.from {
                Some(from) => &mut transfers[from.id().index()].on_arrival,
                None => &mut transfers[demand.instr.block().id().index()].inside,
            };
            effects.push(Effect { key, clears: 0, sets });
        }
        Needs(LaneFlow::of(function, Direction::Backward, keys, transfers))
    }

    fn at_end(&self, block: BlockId, vreg: VReg) -> bool {
        let (key, bit) = Gaps::place(vreg);
        self.0.input(block, key) & bit != 0
    }
}

pub(super) fn check<'f>(
    function: &'f Function<'f>,
    Summary { mut events, mut demands }: Summary<'f>,
    report: &mut Report,
) {
    for phi in function.blocks().flat_map(phis::leading) {
        for (index, from) in phis::pairs(phi) {
            let input = &phi.operands()[index];
            if let Some(vreg) =
                input.vreg().filter(|&vreg| !input.has(RegisterFlags::UNDEF) && !function.vreg(vreg).may_have_lost_def)
            {
                demands.push(Demand { vreg, instr: phi, index, from: Some(from) });
            }
        }
    }
    if demands.is_empty() {
        return;
    }
    let mut is_demanded = vec![false; function.vregs().len()];
    for demand in &demands {
        is_demanded[demand.vreg.index()] = true;
    }
    events.retain(|(vreg, ..)| is_demanded[vreg.index()]);
    events.sort_by_key(|&(vreg, ..)| vreg);
    // In this order, the search for a PHI's input soon meets the result of an earlier one.
    demands.sort_by_key(|demand| (demand.vreg, demand.from.map(|from| function.cfg().rank(from.id()))));

    let marks = vec![Marks::default(); function.blocks().len()];
    let cheap_steps = 16 * function.instructions().len();
    let most_steps = 2 * cheap_steps + 10_000;
    let mut flow = Flow { function, report, marks, pending: Vec::new(), searches: 0, steps: 0, is_live_out: false };
    let gaps = LazyCell::new(|| Gaps::of(function, &events));
    let needs = LazyCell::new(|| Needs::of(function, &events, &demands));
    let mut later_events = &events[..];
    for demands in demands.chunk_by(|a, b| a.vreg == b.vreg) {
        let own;
        (own, later_events) = later_events.split_at(later_events.partition_point(|event| event.0 == demands[0].vreg));
        flow.mark(own);
        let is_killed = own.iter().any(|(.., event)| matches!(event, Event::Kill(_)));
        let mut starved = None;
        for &demand in demands {
            let search = match () {
                _ if flow.steps < cheap_steps => Search::Everywhere,
                _ if !gaps.may_fail(demand) => continue,
                _ if !is_killed => Search::EntryOnly,
                _ if flow.steps < most_steps => Search::Everywhere,
                _ => Search::Nowhere,
            };
            flow.follow(demand, search);
            starved = starved.or(Some(demand).filter(|demand| matches!(search, Search::Nowhere) && demand.reads()));
        }
        if let Some(demand) = starved {
            let suspects = own.iter().map(|&(_, block, _)| block).chain([BlockId::new(0)]);
            for block in suspects.filter(|&block| needs.at_end(block, demand.vreg)) {
                flow.visit(demand, function.block(block));
            }
        }
    }
    tracing::trace!(steps = flow.steps, "followed virtual registers across blocks");
}

impl<'f> Flow<'f, '_> {
    fn mark(&mut self, events: &[(VReg, BlockId, Event<'f>)]) {
        self.is_live_out = events.iter().any(|(.., event)| matches!(event, Event::LiveOut));
        for &(vreg, block, event) in events {
            match event {
                Event::LiveOut => self.marks[block.index()].live_out = Some(vreg),
                Event::Kill(operand) => self.marks[block.index()].kill = Some((vreg, operand)),
            }
        }
    }

    fn follow(&mut self, demand: Demand<'f>, search: Search) {
        if let Some(from) = demand.from.filter(|from| from.has_successor(demand.instr.block())) {
            self.check_phi_input(demand, from);
        }
        self.carry(demand, search);
    }

    fn check_phi_input(&mut self, demand: Demand<'f>, from: Block<'f>) {
        let (function, cfg) = (self.function, self.function.cfg());
        if !cfg.is_reachable(from.id()) || (self.is_live_out && self.is_available(demand.vreg, from)) {
            return;
        }
        let name = function.vreg_name(demand.vreg);
        let message = if function.properties.tracks_liveness {
            format!("`{name}` is not live at the end of {}", from.name())
        } else {
            "a PHI can have inputs only in a function with `tracksRegLiveness: true`".to_owned()
        };
        let headline = "PHI operand is not live-out from predecessor";
        let finding = self
            .report
            .operand(&UNDEFINED_REGISTER, demand.instr, demand.index, headline, message)
            .at(Stage::Phis)
            .caused_by(demand.cause());
        if let Some((_, kill)) = self.marks[from.id().index()].kill.filter(|&(killed, _)| killed == demand.vreg) {
            finding.related(kill.syntax.span, "killed here");
        }
    }

    /// Whether `vreg` reaches the end of `block` along some path. llc sweeps the blocks once, in reverse post-order,
    /// so a back edge brings only what its source has itself.
    fn is_available(&mut self, vreg: VReg, start: Block<'f>) -> bool {
        let cfg = self.function.cfg();
        self.searches += 1;
        self.pending.clear();
        self.pending.push(start);
        let has_it = |marks: &[Marks], block: Block| marks[block.id().index()].live_out == Some(vreg);
        while let Some(block) = self.pending.pop() {
            self.steps += 1;
            let marks = &mut self.marks[block.id().index()];
            if marks.live_out == Some(vreg) || marks.available == Some(vreg) {
                self.marks[start.id().index()].available = Some(vreg);
                return true;
            }
            if std::mem::replace(&mut marks.searched, self.searches) == self.searches
                || marks.kill.is_some_and(|(killed, _)| killed == vreg)
            {
                continue;
            }
            let reachable = block.predecessors().filter(|from| cfg.is_reachable(from.id()));
            self.pending.extend(
                reachable.filter(|&from| cfg.rank(from.id()) < cfg.rank(block.id()) || has_it(&self.marks, from)),
            );
        }
        false
    }

    fn carry(&mut self, demand: Demand<'f>, search: Search) {
        self.pending.clear();
        match (demand.from, search) {
            _ if !demand.reads() => {}
            (_, Search::Nowhere) => {}
            (_, Search::EntryOnly) => self.pending.extend(self.function.blocks().next()),
            (Some(from), Search::Everywhere) => self.pending.push(from),
            (None, Search::Everywhere) => self.pending.extend(demand.instr.block().predecessors()),
        }
        while let Some(block) = self.pending.pop() {
            self.steps += 1;
            if self.visit(demand, block) {
                self.pending.extend(block.predecessors());
            }
        }
    }

    /// Takes the demand to the end of `block`. Returns whether that has to carry the register, and did not before.
    fn visit(&mut self, demand: Demand<'f>, block: Block<'f>) -> bool {
        let (vreg, marks) = (demand.vreg, &mut self.marks[block.id().index()]);
        if marks.live_out == Some(vreg) || marks.carries.replace(vreg) == Some(vreg) {
            return false;
        }
        if let Some((_, kill)) = marks.kill.filter(|&(killed, _)| killed == vreg) {
            self.report_kill(demand, block, kill);
        }
        if block.is_entry() {
            self.report_no_definition(demand);
        }
        true
    }

    fn report_kill(&mut self, demand: Demand, block: Block, kill: &Operand) {
        let (name, span, cause) =
            (self.function.vreg_name(demand.vreg), demand.instr.operand_span(demand.index), demand.cause());
        let message = format!("`{name}` is killed in {}, on a path to this read", block.name());
        self.report
            .block(&KILLED_REGISTER, block, span, "Virtual register killed in block, but needed live out.", message)
            .at(Stage::Flow)
            .detail(format!("Virtual register %{} is used after the block.", demand.vreg.index()))
            .related(kill.syntax.span, "killed here")
            .fix(revive(self.function, kill))
            .caused_by(cause);
    }

    fn report_no_definition(&mut self, demand: Demand) {
        let (function, cause) = (self.function, demand.cause());
        let message = format!(
            "some path from the entry reaches this read of `{}` with no live definition",
            function.vreg_name(demand.vreg)
        );
        let finding = self.report.add(&UNDEFINED_REGISTER, demand.instr.operand_span(demand.index), message);
        finding
            .at(Stage::Flow)
            .llc("Virtual register defs don't dominate all uses.", Subject::Function)
            .detail(format!("- v. register: %{}", demand.vreg.index()))
            .caused_by(cause);
        match function.first_definition(demand.vreg) {
            Some(def) if def.has(RegisterFlags::DEAD) => {
                finding.related(def.syntax.span, "marked `dead` here").fix(revive(function, def))
            }
            Some(def) => finding.related(def.span(), "defined here"),
            None => finding,
        };
    }
}
