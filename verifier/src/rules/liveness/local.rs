//! The live set within each block.
//!
//! Adding or removing a physical register also adds or removes its sub-registers, and nothing else. A bundle is one
//! step: its reads see the set as it was before, and its live definitions beat its kills.

use fixedbitset::FixedBitSet;
use isa::Reg;
use mir::Span;
use mir::body::RegisterFlags;
use model::diagnostic::{Reason, Report, Stage, Subject};
use model::{Block, BlockId, Function, Instr, Operand, Traits, VReg, Value};

use super::flow::{Demand, Event, Summary};
use super::{KILLED_REGISTER, LiveInFixes, UNDEFINED_REGISTER};
use crate::rules::intent::{Held, held_before, revive};
use crate::rules::{MOST_OPERANDS_SEARCHED, phis};

/// How far back, in instructions, to look for the reason why a register is not live.
const LOOK_BACK: usize = 400;

const PHYSICAL: &str = "liveness of physical registers";

pub(super) fn scan<'f>(function: &'f Function<'f>, report: &mut Report) -> Summary<'f> {
    let mut scan = Scan {
        function,
        report,
        physical: FixedBitSet::with_capacity(function.isa.reg_count()),
        unknown: None,
        virtuals: vec![VirtualState::default(); function.vregs().len()],
        defined: Vec::new(),
        summary: Summary::default(),
        live_in_fixes: LiveInFixes::new(function),
    };
    let tracks = function.properties.tracks_liveness;
    let pristine = if tracks { pristine(function) } else { Some(Vec::new()) };
    let mut wanted = wanted_at_ends(function).into_iter().peekable();
    for block in function.blocks() {
        if tracks {
            scan.enter(block, pristine.as_deref());
            for instr in block.top_level() {
                scan.step(instr);
            }
            scan.leave(block);
        }
        while let Some((_, reg, want)) = wanted.next_if(|(from, ..)| *from == block.id()) {
            scan.check_wanted(block, reg, want);
        }
    }
    scan.summary
}

/// The callee-saved registers that the prologue leaves alone. `None` if the calling convention is not known.
pub(crate) fn pristine(function: &Function) -> Option<Vec<Reg>> {
    if !function.frame.saves_are_known {
        return Some(Vec::new());
    }
    let mut regs = function.callee_saved_registers()?;
    for saved in function.frame.objects.iter().filter_map(|object| object.callee_saved) {
        regs.retain(|&reg| reg != saved && function.isa.sub_regs(saved).all(|(_, part)| part != reg));
    }
    Some(regs)
}

/// Why a physical register has to be live at the end of a block.
#[derive(Clone, Copy)]
enum Want<'f> {
    /// A flag-like register in a successor's `liveins`.
    LiveIn(Block<'f>, Span),
    PhiInput(Instr<'f>, usize),
}

fn wanted_at_ends<'f>(function: &'f Function<'f>) -> Vec<(BlockId, Reg, Want<'f>)> {
    let isa = function.isa;
    let mut wanted = Vec::new();
    if !function.cfg_is_intact {
        return wanted;
    }
    for block in function.blocks() {
        for live_in in block.live_ins() {
            let reg = live_in.reg;
            if function.properties.tracks_liveness
                && reg != Reg::NONE
                && !isa.has_aliases(reg)
                && !isa.is_allocatable(reg)
                && !function.reserved().may_contain(reg)
            {
                wanted.extend(block.predecessors().map(|from| (from.id(), reg, Want::LiveIn(block, live_in.span))));
            }
        }
        for phi in phis::leading(block) {
            for (index, from) in phis::inputs(phi) {
                let input = &phi.operands()[index];
                if let Value::Physical(reg) = input.value
                    && !input.has(RegisterFlags::UNDEF)
                    && [block, from].iter().all(|block| function.cfg().is_reachable(block.id()))
                {
                    wanted.push((from.id(), reg, Want::PhiInput(phi, index)));
                }
            }
        }
    }
    wanted.sort_by_key(|&(from, ..)| from);
    wanted
}

/// Holding the block in place of a flag spares clearing the table for each block.
#[derive(Clone, Copy, Default)]
struct VirtualState<'f> {
    /// The block that has defined the register, and has not ended its value since.
    live_within: Option<BlockId>,
    demanded_by: Option<BlockId>,
    /// The last kill, in whichever block.
    kill: Option<(BlockId, &'f Operand<'f>)>,
}

/// Why it is not known which physical registers hold a value.
#[derive(Clone, Copy)]
enum Unknown<'f> {
    /// Which registers still hold the caller's values.
    Convention,
    LiveIns(Block<'f>),
    Broken(Instr<'f>),
}

struct Scan<'f, 'r> {
    function: &'f Function<'f>,
    report: &'r mut Report,
    physical: FixedBitSet,
    /// Something that was not understood may have defined any physical register.
    unknown: Option<Unknown<'f>>,
    virtuals: Vec<VirtualState<'f>>,
    /// The virtual registers that the current block has defined.
    defined: Vec<VReg>,
    summary: Summary<'f>,
    live_in_fixes: LiveInFixes,
}

impl<'f> Scan<'f, '_> {
    fn enter(&mut self, block: Block<'f>, pristine: Option<&[Reg]>) {
        self.physical.clear();
        let live_ins = (!block.live_ins_are_intact()).then_some(Unknown::LiveIns(block));
        self.unknown = live_ins.or(pristine.is_none().then_some(Unknown::Convention));
        for reg in block.live_ins().iter().map(|live_in| live_in.reg).chain(pristine.into_iter().flatten().copied()) {
            self.set_physical(reg, true);
        }
    }

    fn leave(&mut self, block: Block) {
        let still_live =
            self.defined.drain(..).filter(|vreg| self.virtuals[vreg.index()].live_within == Some(block.id()));
        self.summary.events.extend(still_live.map(|vreg| (vreg, block.id(), Event::LiveOut)));
    }

    #[inline]
    fn set_physical(&mut self, reg: Reg, is_live: bool) {
        self.physical.set(reg.index(), is_live);
        for (_, part) in self.function.isa.sub_regs(reg) {
            self.physical.set(part.index(), is_live);
        }
    }

    fn step(&mut self, head: Instr<'f>) {
        if head.has(Traits::OPENS_BUNDLE) {
            self.step_over(head.block().id(), head.bundle().filter(|instr| !instr.is_debug()));
        } else if !head.is_debug() {
            self.step_over(head.block().id(), std::iter::once(head));
        }
    }

    #[inline]
    fn step_over(&mut self, block: BlockId, members: impl Iterator<Item = Instr<'f>> + Clone) {
        let mut ends_values = false;
        for instr in members.clone().filter(|instr| !instr.is_broken()) {
            ends_values |= instr.has(Traits::KILLED | Traits::DEAD | Traits::MASK);
            for (index, operand) in instr.operands().iter().enumerate() {
                match operand.value {
                    Value::Physical(reg) if reg != Reg::NONE && operand.reads() => {
                        self.read_physical(instr, index, reg)
                    }
                    Value::Virtual(vreg)
                        if self.virtuals[vreg.index()].live_within != Some(block) && operand.reads() =>
                    {
                        self.read_absent(instr, index, vreg)
                    }
                    _ => {}
                }
            }
        }
        if ends_values {
            for operand in members.clone().flat_map(Instr::operands) {
                self.end_values(block, operand);
            }
        }
        for instr in members {
            let is_broken = instr.is_broken();
            if is_broken && may_hide_physical_def(instr) {
                self.unknown = Some(Unknown::Broken(instr));
            }
            let defines = |operand: &&Operand| is_broken || (operand.is_def() && !operand.has(RegisterFlags::DEAD));
            for operand in instr.operands().iter().filter(defines) {
                match operand.value {
                    Value::Physical(reg) => self.set_physical(reg, true),
                    Value::Virtual(vreg) => {
                        self.virtuals[vreg.index()].live_within = Some(block);
                        self.defined.push(vreg);
                    }
                    _ => {}
                }
            }
        }
    }

    fn end_values(&mut self, block: BlockId, operand: &'f Operand<'f>) {
        let is_kill = operand.has(RegisterFlags::KILLED) && operand.reads();
        let ends = is_kill || operand.has(RegisterFlags::DEAD);
        match operand.value {
            Value::Physical(reg) if ends => self.set_physical(reg, false),
            Value::Virtual(vreg) if ends => {
                let state = &mut self.virtuals[vreg.index()];
                state.live_within = None;
                if is_kill {
                    state.kill = Some((block, operand));
                    self.summary.events.push((vreg, block, Event::Kill(operand)));
                }
            }
            Value::Other => {
                let Some(preserves) = operand.preserved(self.function) else { return };
                let clobbered: Vec<_> = self.physical.ones().filter(|&reg| !preserves(Reg::from_index(reg))).collect();
                for reg in clobbered {
                    self.physical.remove(reg);
                }
            }
            _ => {}
        }
    }

    #[inline]
    fn read_physical(&mut self, instr: Instr<'f>, index: usize, reg: Reg) {
        let isa = self.function.isa;
        let is_covered_by =
            |other: Reg| other != reg && isa.units(reg).all(|(unit, _)| isa.units(other).any(|(u, _)| u == unit));
        let is_excused = self.physical.contains(reg.index())
            || self.function.reserved().contains(reg)
            || isa.sub_regs(reg).any(|(_, part)| self.physical.contains(part.index()))
            || (instr.operands().iter().take(MOST_OPERANDS_SEARCHED))
                .any(|other| other.is_implicit() && other.reg().is_some_and(is_covered_by));
        if is_excused || self.skips_as_unknown(reg, instr.operand_span(index)) {
            return;
        }
        if instr.operands().len() > MOST_OPERANDS_SEARCHED {
            let words = || format!("this instruction has more than {MOST_OPERANDS_SEARCHED} operands");
            return self.report.skip(PHYSICAL, || Reason::new(instr.opcode_span(), words()));
        }
        report_physical(instr, index, reg, &mut self.live_in_fixes, self.report);
    }

    /// Whether `reg`, which has no value at `span` as far as we see, may be fine all the same. That gets a note.
    #[cold]
    fn skips_as_unknown(&mut self, reg: Reg, span: Span) -> bool {
        let function = self.function;
        let unknown = match self.unknown {
            // Status flags and other unallocatable registers without aliases are never callee-saved.
            Some(Unknown::Convention) if !function.isa.has_aliases(reg) && !function.isa.is_allocatable(reg) => None,
            unknown => unknown,
        };
        if unknown.is_none() && !function.reserved().may_contain(reg) {
            return false;
        }
        let name = function.isa.reg_name(reg);
        let reason = || match (unknown, function.why_maybe_reserved()) {
            (Some(Unknown::Broken(instr)), _) => instr.as_reason(),
            (Some(Unknown::LiveIns(block)), _) => {
                Reason::fault(block.syntax().label, "its `liveins` are not understood")
            }
            (Some(Unknown::Convention), _) => {
                Reason::new(span, format!("it is not known if `${name}` is callee-saved"))
            }
            (None, Some(reason)) => reason.clone(),
            (None, None) => Reason::new(span, format!("it is not known if `${name}` is reserved")),
        };
        // An unknown CPU has a note for the whole file.
        if function.cpu_is_known {
            self.report.skip(PHYSICAL, reason);
        }
        true
    }

    /// A read of a virtual register that the block does not have.
    fn read_absent(&mut self, instr: Instr<'f>, index: usize, vreg: VReg) {
        let (function, block) = (self.function, instr.block().id());
        let (state, register) = (&mut self.virtuals[vreg.index()], function.vreg(vreg));
        if register.may_have_lost_def {
            return;
        }
        let name = || function.vreg_name(vreg);
        if register.def_count == 0 {
            let message = format!("`{}` is never defined", name());
            self.report.operand(&UNDEFINED_REGISTER, instr, index, "Reading virtual register without a def", message);
        } else if let Some((_, kill)) = state.kill.filter(|&(at, _)| at == block) {
            let message = format!("`{}` is read after it was killed", name());
            self.report
                .operand(&KILLED_REGISTER, instr, index, "Using a killed virtual register", message)
                .related(kill.syntax.span, "killed here")
                .fix(revive(function, kill));
        } else if !instr.is_phi() && state.demanded_by.replace(block) != Some(block) {
            self.summary.demands.push(Demand { vreg, instr, index, from: None });
        }
    }

    fn check_wanted(&mut self, block: Block, reg: Reg, want: Want) {
        if self.physical.contains(reg.index())
            || (self.unknown.is_some() && self.skips_as_unknown(reg, block.syntax().label))
        {
            return;
        }
        let name = format!("${}", self.function.isa.reg_name(reg));
        let message = format!("`{name}` is not live at the end of the predecessor {}", block.name());
        let finding = match want {
            Want::LiveIn(successor, span) => {
                let headline = "Live in register not found to be live out from predecessor.";
                let (name, number) = (name[1..].to_uppercase(), block.id().index());
                let finding = self.report.block(&UNDEFINED_REGISTER, successor, span, headline, message);
                finding.at(Stage::Flow).detail(format!("{name} not found to be live out from %bb.{number}"))
            }
            Want::PhiInput(phi, index) => {
                let headline = "PHI operand is not live-out from predecessor";
                self.report.operand(&UNDEFINED_REGISTER, phi, index, headline, message).at(Stage::Phis)
            }
        };
        if let Some((_, end)) = last_end(block.instructions().rev(), reg) {
            finding.related(end.syntax.span, "its value ends here");
        }
    }
}

/// Whether a broken line might define a physical register other than those that it names.
fn may_hide_physical_def(instr: Instr) -> bool {
    let is_unresolved =
        |operand: &Operand| matches!(operand.kind(), mir::body::OperandKind::Register(_)) && !operand.is_register();
    instr.opcode_span().is_empty()
        || instr.operands().iter().any(is_unresolved)
        || instr.written_opcode().is_none_or(|opcode| opcode.implicit_defs().next().is_some())
}

/// The kill, dead definition or mask that last ended the value of `reg`, among instructions in reverse order.
fn last_end<'f>(earlier: impl Iterator<Item = Instr<'f>>, reg: Reg) -> Option<(Instr<'f>, &'f Operand<'f>)> {
    let mut was_clobbered_by = None;
    for instr in earlier.take(LOOK_BACK).filter(|instr| !instr.is_debug()) {
        let function = instr.function;
        let overlapping =
            || instr.operands().iter().filter(|o| o.reg().is_some_and(|other| function.isa.overlap(reg, other)));
        let flagged = overlapping()
            .find(|o| o.has(RegisterFlags::DEAD))
            .or_else(|| overlapping().find(|o| o.has(RegisterFlags::KILLED) && o.reads()));
        if flagged.is_some() || overlapping().any(|operand| operand.is_def()) {
            return was_clobbered_by.or(flagged.map(|operand| (instr, operand)));
        }
        let clobbers = |operand: &&Operand| operand.preserved(function).is_some_and(|preserves| !preserves(reg));
        was_clobbered_by = was_clobbered_by.or_else(|| Some((instr, instr.operands().iter().find(clobbers)?)));
    }
    was_clobbered_by
}

#[cold]
fn report_physical(instr: Instr, index: usize, reg: Reg, live_in_fixes: &mut LiveInFixes, report: &mut Report) {
    let (function, block) = (instr.function, instr.block());
    let name = format!("${}", function.isa.reg_name(reg));
    let position = instr.id().index() - block.syntax().instructions.range().start;
    let end = last_end(instr.preceding(), reg);
    let span = instr.operand_span(index);
    let overwritten = end.filter(|(_, end)| end.is_def()).map(|(by, _)| held_before(by, reg));
    let finding = match (end, overwritten) {
        (Some((_, mask)), _) if mask.is_mask() => report
            .add(&KILLED_REGISTER, span, format!("`{name}` is read after a call clobbered it"))
            .related(mask.span(), "this mask does not preserve it"),
        (Some((by, end)), Some(Held::Unread(source))) => {
            let message = format!("{} overwrites the `{name}` of {} before it is read here", by.name(), source.name());
            report
                .add(&KILLED_REGISTER, span, message)
                .related(source.opcode_span(), "nothing reads this result")
                .related(end.syntax.span, "overwritten here, and marked `dead`")
                .fix(revive(function, end))
        }
        (Some((_, end)), _) => {
            let flag = if end.is_def() { "dead" } else { "killed" };
            report
                .add(&KILLED_REGISTER, span, format!("`{name}` is read after it was marked `{flag}`"))
                .related(end.syntax.span, format!("marked `{flag}` here"))
                .fix(revive(function, end))
        }
        (None, _) => report
            .add(
                &UNDEFINED_REGISTER,
                span,
                format!("`{name}` is neither defined earlier in the block nor in its `liveins`"),
            )
            .fix((position <= LOOK_BACK).then(|| live_in_fixes.for_read(instr, reg)).flatten()),
    };
    finding
        .llc("Using an undefined physical register", Subject::Operand(instr.id(), index))
        .caused_by(instr.first_mention(index));
}
