//! Physical registers by unit, against what `liveins`, `killed` and `dead` claim.
//!
//! A block starts with the units of its own `liveins`, so one pass over it gives the state of every unit at each read
//! and at its end, where the `liveins` of its successors count as reads. If each block provides those, so does
//! every path.
//!
//! A tuple may have parts without a value, and those may have served other values meanwhile. So a read is wrong only
//! if none of its units is live, or if a flag ended a part of the very value that it reads.

use fixedbitset::FixedBitSet;
use isa::{LaneMask, OpcodeFlags, Reg, Unit};
use mir::Span;
use mir::body::RegisterFlags;
use model::analysis::liveness::survives;
use model::diagnostic::Report;
use model::{Block, Function, Instr, InstrId, LiveIn, Operand, Traits, rule};
use rustc_hash::FxHashSet;

use super::{PARTLY_UNDEFINED_READ, UNDEFINED_READ, add_undef, wrong_flag};
use crate::rules::MOST_OPERANDS_SEARCHED;
use crate::rules::liveness::{LiveInFixes, pristine};

rule! {
    /// A block lists a live-in that one of its predecessors does not provide.
    ///
    /// llc takes each block's `liveins` on trust. Every predecessor must define the register, or have it as a live-in
    /// itself, and no call may clobber it before the end of the block.
    pub(super) static UNPROVIDED_LIVE_IN: Warning "unprovided-live-in"
    bad "tracksRegLiveness: true\n\nbb.0:\n  $sgpr1 = S_MOV_B32 0\nbb.1:\n  liveins: $sgpr0\n  S_ENDPGM 0, implicit $sgpr0"
    good "tracksRegLiveness: true\n\nbb.0:\n  $sgpr0 = S_MOV_B32 0\nbb.1:\n  liveins: $sgpr0\n  S_ENDPGM 0, implicit $sgpr0"
}

/// The units of sources that may have no value, in instructions with an `early-clobber` result.
pub(super) type Gaps = FxHashSet<(InstrId, Unit)>;

/// `None` if the function does not say enough about its physical registers.
pub(super) fn check<'f>(function: &'f Function<'f>, report: &mut Report) -> Option<Gaps> {
    let pristine = pristine(function)?;
    if !function.properties.tracks_liveness {
        return None;
    }
    let units = pristine.into_iter().flat_map(|reg| function.isa.units(reg));
    let pristine = units.map(|(unit, _)| unit.index()).collect();
    let states = States { places: vec![0; function.isa.unit_count()], set: Vec::new() };
    let live_in_fixes = LiveInFixes::new(function);
    let mut scan = Scan { function, report, pristine, states, values: 0, gaps: Gaps::default(), live_in_fixes };
    for block in function.blocks().filter(|block| function.cfg().is_reachable(block.id())) {
        scan.states.set.clear();
        for live_in in block.live_ins() {
            scan.define(live_in.reg, lanes(live_in));
        }
        let matters = |head: &Instr| head.has(Traits::PHYSICAL | Traits::MASK | Traits::OPENS_BUNDLE);
        for head in block.top_level().filter(matters) {
            scan.step(head);
        }
        // What unwinds to a landing pad leaves from the middle of the block, and the runtime adds registers of its own.
        for successor in block.successors().filter(|successor| !successor.is_entered_abnormally()) {
            for live_in in successor.live_ins() {
                scan.provide(block, successor, live_in);
            }
        }
    }
    Some(scan.gaps)
}

fn lanes(live_in: &LiveIn) -> LaneMask {
    live_in.lanes.unwrap_or(LaneMask::MAX)
}

/// One definition, or one entry of `liveins`.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Origin {
    reg: Reg,
    number: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Unset,
    Live(Origin),
    /// By the `killed`, the `dead` or the mask at this index of an instruction's operands.
    Ended(Origin, InstrId, u32),
}

/// The state of every unit, as a sparse set: a target has thousands of units, and a block touches few.
struct States {
    /// For each unit, where it is in [`Self::set`]. The entry counts only if the unit is found there.
    places: Vec<u16>,
    set: Vec<(Unit, State)>,
}

impl States {
    #[inline]
    fn of(&self, unit: Unit) -> State {
        let entry = self.set.get(usize::from(self.places[unit.index()]));
        entry.filter(|(owner, _)| *owner == unit).map_or(State::Unset, |&(_, state)| state)
    }

    #[inline]
    fn put(&mut self, unit: Unit, state: State) {
        let place = &mut self.places[unit.index()];
        match self.set.get_mut(usize::from(*place)) {
            Some(entry) if entry.0 == unit => entry.1 = state,
            _ => {
                *place = self.set.len() as u16;
                self.set.push((unit, state));
            }
        }
    }
}

/// What is wrong with a read.
enum Fault<'f> {
    Unset,
    PartlyUnset,
    Ended(Instr<'f>, &'f Operand<'f>),
}

struct Scan<'f, 'r> {
    function: &'f Function<'f>,
    report: &'r mut Report,
    /// The units that hold the caller's values wherever the block has not written them.
    pristine: FixedBitSet,
    states: States,
    values: u32,
    gaps: Gaps,
    live_in_fixes: LiveInFixes,
}

impl<'f> Scan<'f, '_> {
    fn units(&self, reg: Reg, lanes: LaneMask) -> impl Iterator<Item = Unit> + Clone + use<> {
        let is_named = move |part: LaneMask| part == 0 || part & lanes != 0;
        self.function.isa.units(reg).filter(move |&(_, part)| is_named(part)).map(|(unit, _)| unit)
    }

    fn define(&mut self, reg: Reg, lanes: LaneMask) {
        self.values += 1;
        for unit in self.units(reg, lanes) {
            self.states.put(unit, State::Live(Origin { reg, number: self.values }));
        }
    }

    fn end(&mut self, unit: Unit, instr: Instr, index: usize) {
        if let State::Live(origin) = self.states.of(unit) {
            self.states.put(unit, State::Ended(origin, instr.id(), index as u32));
        }
    }

    /// As for llc, the reads of a bundle come first, and its live definitions last.
    fn step(&mut self, head: Instr<'f>) {
        let members = head.bundle();
        let mut changes_state = false;
        for instr in members.clone() {
            if let Some(result) = instr.operand(0).filter(|result| result.has(RegisterFlags::EARLY_CLOBBER)) {
                self.find_gaps(instr, result);
            }
            for operand in instr.operands() {
                changes_state |= operand.is_mask();
                let Some(reg) = operand.reg() else { continue };
                changes_state |= operand.has(RegisterFlags::DEF | RegisterFlags::KILLED);
                if operand.reads() && !instr.is_debug() && !instr.is_phi() {
                    self.read(instr, operand, reg);
                }
            }
        }
        if !changes_state {
            return;
        }
        for instr in members.clone() {
            for (index, operand) in instr.operands().iter().enumerate() {
                self.end_values(instr, index, operand);
            }
        }
        let definitions = members.flat_map(Instr::operands).filter(|o| o.is_def() && !o.has(RegisterFlags::DEAD));
        for reg in definitions.filter_map(Operand::reg) {
            self.define(reg, LaneMask::MAX);
        }
    }

    fn find_gaps(&mut self, instr: Instr, result: &Operand) {
        for reg in instr.operands().iter().filter(|operand| operand.reads()).filter_map(Operand::reg) {
            // The allocator may put a part that has no value where an old one still lies, with no flag to end that.
            let first = self.units(reg, LaneMask::MAX).next().map(|unit| self.states.of(unit));
            let is_pieced = self.units(reg, LaneMask::MAX).any(|unit| Some(self.states.of(unit)) != first);
            let is_unsure = is_pieced && result.has(RegisterFlags::RENAMABLE);
            if !self.function.reserved().contains(reg) {
                for unit in self.units(reg, LaneMask::MAX) {
                    if is_unsure || !matches!(self.states.of(unit), State::Live(_)) {
                        self.gaps.insert((instr.id(), unit));
                    }
                }
            }
        }
    }

    #[inline]
    fn end_values(&mut self, instr: Instr<'f>, index: usize, operand: &Operand<'f>) {
        if let Some(reg) = operand.reg() {
            if operand.has(RegisterFlags::DEAD) {
                self.define(reg, LaneMask::MAX);
            } else if !(operand.has(RegisterFlags::KILLED) && operand.reads()) {
                return;
            }
            for unit in self.units(reg, LaneMask::MAX) {
                self.end(unit, instr, index);
            }
        } else if operand.is_mask()
            && let Some(preserves) = operand.preserved(self.function)
        {
            for at in 0..self.states.set.len() {
                if let (unit, State::Live(origin)) = self.states.set[at]
                    && !survives(self.function.isa, origin.reg, unit, &preserves)
                {
                    self.end(unit, instr, index);
                }
            }
        }
    }

    #[inline]
    fn fault(&self, reg: Reg, lanes: LaneMask) -> Option<Fault<'f>> {
        let states = self.units(reg, lanes).map(|unit| self.states.of(unit));
        if states.clone().all(|state| matches!(state, State::Live(_))) || self.function.reserved().may_contain(reg) {
            return None;
        }
        let is_pristine = |unit: Unit| self.states.of(unit) == State::Unset && self.pristine.contains(unit.index());
        if self.units(reg, lanes).any(is_pristine) {
            return None;
        }
        let mut live =
            states.clone().filter_map(|state| if let State::Live(origin) = state { Some(origin) } else { None });
        let first = live.next();
        let is_one_value = live.all(|origin| Some(origin) == first);
        let ended = states.clone().find_map(|state| match state {
            State::Ended(origin, instr, index) if first.is_none_or(|first| is_one_value && first == origin) => {
                let instr = self.function.instr(instr);
                Some(Fault::Ended(instr, &instr.operands()[index as usize]))
            }
            _ => None,
        });
        Some(ended.unwrap_or(if first.is_some() { Fault::PartlyUnset } else { Fault::Unset }))
    }

    /// A reserved register always has a value, but a pass may still move or delete a write to it that is `dead`.
    #[inline]
    fn dead_setting(&self, reader: Instr, reg: Reg) -> Option<Fault<'f>> {
        let unit = self.units(reg, LaneMask::MAX).next()?;
        let State::Ended(origin, by, index) = self.states.of(unit) else { return None };
        let (function, by) = (self.function, self.function.instr(by));
        let flagged = &by.operands()[index as usize];
        if origin.reg != reg || !flagged.has(RegisterFlags::DEAD) || !function.reserved().contains(reg) {
            return None;
        }
        // llc marks many such writes `dead`, which does no harm while something else keeps the instruction in place.
        let anchors = OpcodeFlags::UNMODELED_SIDE_EFFECTS
            | OpcodeFlags::MAY_STORE
            | OpcodeFlags::MAY_LOAD
            | OpcodeFlags::CALL
            | OpcodeFlags::TERMINATOR;
        let is_anchor = |it: &Operand| if it.is_def() { !it.has(RegisterFlags::DEAD) } else { it.reg() == Some(reg) };
        let is_setting = !by.is(anchors)
            && !by.has(Traits::INLINE_ASM | Traits::CALL_FRAME)
            && !by.operands().iter().any(is_anchor)
            && !reader.is(OpcodeFlags::CALL | OpcodeFlags::RETURN)
            && semantics::outlives_calls(function, reg);
        is_setting.then_some(Fault::Ended(by, flagged))
    }

    #[inline]
    fn read(&mut self, instr: Instr<'f>, operand: &Operand, reg: Reg) {
        let Some(fault) = self.fault(reg, LaneMask::MAX).or_else(|| self.dead_setting(instr, reg)) else { return };
        let (span, name) = (operand.span(), &self.function.text[operand.span()]);
        let is_live = |unit: Unit| matches!(self.states.of(unit), State::Live(_));
        // An implicit tuple only keeps what is left of it alive, and says that its parts may be read without a value.
        let is_around = |other: &Operand| {
            other.is_implicit()
                && other.reg().is_some_and(|other| other != reg && self.function.isa.overlap(other, reg))
        };
        if (operand.is_implicit() && self.units(reg, LaneMask::MAX).any(is_live))
            || instr.operands().len() > MOST_OPERANDS_SEARCHED
            || instr.operands().iter().any(is_around)
        {
            return;
        }
        match fault {
            Fault::Ended(by, flagged) if !flagged.is_mask() => {
                wrong_flag(by, flagged, "its value is read later", self.report).related(span, "read here");
            }
            Fault::Ended(_, mask) => {
                self.report
                    .warn(&UNDEFINED_READ, instr, span, format!("`{name}` is read after a call clobbered it"))
                    .related(mask.span(), "this mask does not preserve it");
            }
            Fault::Unset => {
                let message = format!("`{name}` is read, but the block's `liveins` leave out its lanes");
                self.report.warn(&UNDEFINED_READ, instr, span, message).fix(add_undef(operand));
            }
            Fault::PartlyUnset => {
                let message = format!("`{name}` is read, but a part of it has no value");
                self.report.warn(&PARTLY_UNDEFINED_READ, instr, span, message);
            }
        }
    }

    fn provide(&mut self, block: Block<'f>, successor: Block, live_in: &LiveIn) {
        let Some(fault) = self.fault(live_in.reg, lanes(live_in)) else { return };
        let name = format!("${}", self.function.isa.reg_name(live_in.reg));
        let unprovided = |report: &mut Report, why: &str, place: Span, note: &str, fix| {
            let message = format!("`{name}` is live into {}, but {} {why}", successor.name(), block.name());
            report.add(&UNPROVIDED_LIVE_IN, live_in.span, message).related(place, note).fix(fix);
        };
        match fault {
            Fault::Ended(by, flagged) if !flagged.is_mask() => {
                wrong_flag(by, flagged, &format!("{} takes it as a live-in", successor.name()), self.report)
                    .related(live_in.span, "listed here");
            }
            Fault::Ended(_, mask) => {
                unprovided(self.report, "clobbers it", mask.span(), "this mask does not preserve it", None);
            }
            Fault::Unset if self.function.backend.logic.omits_live_ins(block) => {}
            Fault::Unset => {
                let fix = self.live_in_fixes.pass_through(block, live_in.reg);
                unprovided(self.report, "neither defines nor lists it", block.syntax().label, "the predecessor", fix);
            }
            Fault::PartlyUnset => {}
        }
    }
}
