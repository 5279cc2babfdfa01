//! Reads of virtual registers that no definition reaches, and `dead` definitions that reach a read.
//!
//! Two sets of lanes flow forwards for each register: those that are *unset* on some path, and those that are *set* on
//! some path. Every lane is unset on entry. A definition sets the lanes that it names, and with `undef` it unsets the
//! others. The fixpoint is found in silence, and then each block is replayed once.
//!
//! Most registers need none of this. If there is a single, whole definition, llc's own check is exact but for the
//! order within the entry block. And a read needs no flow if its own block has defined all of the register before.

use std::cell::{LazyCell, OnceCell};

use isa::LaneMask;
use mir::body::RegisterFlags;
use model::analysis::Liveness;
use model::analysis::dataflow::Direction;
use model::analysis::lane_flow::{Effect, LaneFlow, Transfer};
use model::analysis::liveness::{all_lanes, named_lanes};
use model::diagnostic::{Fix, Report};
use model::{Block, BlockId, Function, Instr, Operand, Traits, VReg, rule};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{PARTLY_UNDEFINED_READ, UNDEFINED_READ, add_undef, wrong_flag};
use crate::rules::phis;

rule! {
    /// An instruction reads a virtual register that only it defines.
    pub(super) static SELF_DEFINITION: Warning "self-definition"
    bad "%0:sreg_32 = S_MOV_B32 0\n%1:sreg_32 = S_MUL_I32 %0, %1"
    good "%0:sreg_32 = S_MOV_B32 0\n%1:sreg_32 = S_MUL_I32 %0, %0"
}

pub(super) fn check<'f>(function: &'f Function<'f>, report: &mut Report) {
    if function.vregs().len() == 0 {
        return;
    }
    let scan = Scan::of(function);
    if scan.followed > 0 {
        check_reads(function, &scan, report);
    }
    if function.properties.tracks_liveness && scan.registers.iter().any(|seen| seen.is_dead && seen.is_read) {
        check_dead_definitions(function, report);
    }
}

/// Which registers need a closer look.
struct Scan {
    registers: Vec<Seen>,
    followed: usize,
    /// The distinct sets of lanes that a register's partial definitions write.
    parts: FxHashMap<VReg, SmallVec<[LaneMask; 4]>>,
    /// For each register. Only a fix needs them.
    lanes_read: OnceCell<Vec<LaneMask>>,
}

#[derive(Clone, Copy, Default)]
struct Seen {
    /// The register's position among those that are followed.
    position: Option<u32>,
    is_dead: bool,
    is_read: bool,
    /// llc's check does not settle whether every read has a value.
    is_unchecked: bool,
    /// Some read may find a lane unset, as far as its own block tells.
    is_exposed: bool,
    /// Some definition makes the register anew: it is whole, or `undef`.
    is_started: bool,
    /// The block of the last whole definition.
    whole_in: Option<BlockId>,
}

impl Scan {
    fn of(function: &Function) -> Scan {
        let registers = vec![Seen::default(); function.vregs().len()];
        let mut scan = Scan { registers, followed: 0, parts: FxHashMap::default(), lanes_read: OnceCell::new() };
        for instr in function.instructions() {
            scan.add(instr);
        }
        for seen in scan.registers.iter_mut().filter(|seen| seen.is_unchecked && seen.is_exposed) {
            seen.position = Some(scan.followed as u32);
            scan.followed += 1;
        }
        scan
    }

    #[inline]
    fn add(&mut self, instr: Instr) {
        let (function, block) = (instr.function, instr.block());
        // These read what was there before their bundle, or at the end of another block.
        let reads_elsewhere = instr.has(Traits::PHI | Traits::IN_BUNDLE);
        for operand in instr.operands().iter().filter(|operand| !operand.has(RegisterFlags::DEBUG_USE)) {
            let Some(vreg) = operand.vreg() else { continue };
            let seen = &mut self.registers[vreg.index()];
            if operand.is_def() {
                seen.is_dead |= operand.has(RegisterFlags::DEAD);
                seen.is_unchecked |= !function.properties.tracks_liveness || (seen.is_read && block.is_entry());
            } else {
                seen.is_read |= operand.reads();
                seen.is_unchecked |= function.vreg(vreg).first_def == Some(instr.id()) && !instr.is_phi();
            }
            seen.is_exposed |= operand.reads() && (reads_elsewhere || seen.whole_in != Some(block.id()));
        }
        for def in instr.operands().iter().filter(|operand| operand.is_def()) {
            let Some(vreg) = def.vreg() else { continue };
            let seen = &mut self.registers[vreg.index()];
            seen.is_started |= def.subreg.is_none() || def.has(RegisterFlags::UNDEF);
            if def.subreg.is_none() {
                seen.whole_in = Some(block.id());
            } else {
                seen.is_unchecked = true;
                seen.is_exposed |= def.has(RegisterFlags::UNDEF);
                let (parts, lanes) = (self.parts.entry(vreg).or_default(), written_lanes(instr, vreg, def));
                parts.extend((!parts.contains(&lanes)).then_some(lanes));
            }
        }
    }

    /// The keys of the unset and of the set lanes, if `operand` names a register that is followed.
    #[inline]
    fn keys(&self, operand: &Operand) -> Option<(VReg, [usize; 2])> {
        let vreg = operand.vreg()?;
        let first = 2 * self.registers[vreg.index()].position? as usize;
        Some((vreg, [first, first + 1]))
    }

    /// Whether `lanes` are only ever written together, so that a path that lacks one of them lacks all.
    fn are_inseparable(&self, vreg: VReg, lanes: LaneMask) -> bool {
        self.parts.get(&vreg).into_iter().flatten().all(|part| [0, lanes].contains(&(part & lanes)))
    }

    /// If some lane is read and never written, the definition that started the register has been lost.
    fn defines_all_that_is_read(&self, function: &Function, vreg: VReg) -> bool {
        let read = self.lanes_read.get_or_init(|| {
            let mut read = vec![0; function.vregs().len()];
            let uses = function.instructions().flat_map(Instr::operands).filter(|it| it.is_use() && it.reads());
            for (operand, vreg) in uses.filter_map(|operand| Some((operand, operand.vreg()?))) {
                read[vreg.index()] |= named_lanes(function, vreg, operand);
            }
            read
        });
        self.parts.get(&vreg).into_iter().flatten().fold(read[vreg.index()], |unwritten, part| unwritten & !part) == 0
    }

    /// What the definitions of `head` and its bundle do.
    fn effects(&self, head: Instr, mut emit: impl FnMut(Effect)) {
        let definitions = || head.bundle().flat_map(Instr::operands).filter(|operand| operand.is_def());
        // Of two parts that one step defines, neither undoes the other.
        for (_, [unset, set]) in
            definitions().filter(|def| def.has(RegisterFlags::UNDEF)).filter_map(|def| self.keys(def))
        {
            emit(Effect { key: unset, clears: 0, sets: LaneMask::MAX });
            emit(Effect { key: set, clears: LaneMask::MAX, sets: 0 });
        }
        for (def, (vreg, [unset, set])) in definitions().filter_map(|def| Some((def, self.keys(def)?))) {
            let lanes = written_lanes(head, vreg, def);
            emit(Effect { key: unset, clears: lanes, sets: 0 });
            emit(Effect { key: set, clears: 0, sets: lanes });
        }
    }

    fn solve(&self, function: &Function) -> LaneFlow {
        let transfer = |block: Block| {
            let mut transfer = Transfer::default();
            if block.is_entry() {
                let unset = |position| Effect { key: 2 * position, clears: 0, sets: LaneMask::MAX };
                transfer.on_arrival.extend((0..self.followed).map(unset));
            }
            // Nothing comes out of a block that never runs, or that leads nowhere.
            if function.cfg().is_reachable(block.id()) && block.successors().len() > 0 {
                for head in block.top_level() {
                    self.effects(head, |effect| transfer.inside.push(effect));
                }
            }
            transfer
        };
        LaneFlow::of(function, Direction::Forward, 2 * self.followed, function.blocks().map(transfer).collect())
    }
}

/// With `undef`, an `IMPLICIT_DEF` of one part says that no part's value matters.
fn written_lanes(instr: Instr, vreg: VReg, def: &Operand) -> LaneMask {
    let is_whole = def.has(RegisterFlags::UNDEF) && instr.name() == "IMPLICIT_DEF";
    if is_whole { all_lanes(instr.function, vreg) } else { named_lanes(instr.function, vreg, def) }
}

fn check_reads(function: &Function, scan: &Scan, report: &mut Report) {
    let solution = scan.solve(function);
    // Each entry holds for one block, which spares clearing the table.
    let mut current: Vec<Option<(BlockId, LaneMask)>> = vec![None; 2 * scan.followed];
    let mut judge = Judge { scan, report, reported: FxHashSet::default() };
    for block in function.blocks().filter(|block| function.cfg().is_reachable(block.id())) {
        let lanes = |current: &[Option<_>], key: usize| match current[key] {
            Some((at, lanes)) if at == block.id() => lanes,
            _ => solution.input(block.id(), key),
        };
        for head in block.top_level() {
            for instr in head.bundle().filter(|instr| !instr.is_phi() && !instr.is_debug()) {
                for operand in instr.operands().iter().filter(|operand| operand.reads()) {
                    let Some((vreg, keys)) = scan.keys(operand) else { continue };
                    judge.read(instr, operand, vreg, keys.map(|key| lanes(&current, key)));
                }
            }
            scan.effects(head, |effect| {
                current[effect.key] = Some((block.id(), effect.on(lanes(&current, effect.key))));
            });
        }
        for phi in phis::leading(block) {
            for (index, from) in phis::inputs(phi).filter(|(_, from)| function.cfg().is_reachable(from.id())) {
                let input = &phi.operands()[index];
                let Some((vreg, keys)) = scan.keys(input) else { continue };
                if !input.reads() {
                    continue;
                }
                judge.read(phi, input, vreg, keys.map(|key| solution.output(from.id(), key)));
            }
        }
    }
}

struct Judge<'r> {
    scan: &'r Scan,
    report: &'r mut Report,
    /// A missing definition is one fault, however often it is read.
    reported: FxHashSet<(VReg, &'static str)>,
}

impl Judge<'_> {
    fn read(&mut self, instr: Instr, operand: &Operand, vreg: VReg, [unset, set]: [LaneMask; 2]) {
        let function = instr.function;
        let read = if operand.is_def() { all_lanes(function, vreg) } else { named_lanes(function, vreg, operand) };
        let register = function.vreg(vreg);
        let (rule, fault) = match () {
            _ if read & unset == 0 => return,
            _ if operand.is_def() && read & set != 0 => return,
            _ if operand.is_def() => (&UNDEFINED_READ, "keeps the rest of the register, which has no value yet"),
            _ if register.def_count == 1 && register.first_def == Some(instr.id()) && !instr.is_phi() => {
                (&SELF_DEFINITION, "is read by its only definition")
            }
            _ if read & set == 0 => (&UNDEFINED_READ, "is read before anything defines it"),
            _ if self.scan.are_inseparable(vreg, read) => (&UNDEFINED_READ, "has no value on some path to this read"),
            _ if read & !set != 0 => (&PARTLY_UNDEFINED_READ, "is read, but a part of it has no value"),
            _ => (&PARTLY_UNDEFINED_READ, "is read, but on some path a part of it has no value"),
        };
        if !self.reported.insert((vreg, rule.name)) {
            return;
        }
        let message = format!("`{}` {fault}", &function.text[operand.span()]);
        let finding = self.report.warn(rule, instr, operand.span(), message);
        if read & set == 0 {
            // On a definition the flag only says what is so, unless another one should have come first. On a use it
            // may hide a lost definition.
            let is_alone = || instr.bundle().len() == 1 && !instr.is_in_bundle() && operand.tied_to().is_none();
            let is_first = operand.is_def() && !self.scan.registers[vreg.index()].is_started;
            finding.fix(Fix {
                safe: is_first && is_alone() && self.scan.defines_all_that_is_read(function, vreg),
                ..add_undef(operand)
            });
        }
        if let Some(def) = function.first_definition(vreg)
            && register.first_def != Some(instr.id())
        {
            finding.related(def.span(), "the register's first definition");
        }
    }
}

fn check_dead_definitions<'f>(function: &'f Function<'f>, report: &mut Report) {
    let liveness = Liveness::of(function);
    for block in function.blocks() {
        liveness.replay(block, |head, live_after| {
            let defined_alive: LazyCell<FxHashSet<VReg>, _> = LazyCell::new(|| {
                let defs = head.bundle().flat_map(Instr::operands).filter(|operand| operand.is_def());
                defs.filter(|def| !def.has(RegisterFlags::DEAD)).filter_map(Operand::vreg).collect()
            });
            for instr in head.bundle().filter(|instr| instr.has(Traits::DEAD)) {
                for def in instr.operands().iter().filter(|operand| operand.has(RegisterFlags::DEAD)) {
                    let Some(vreg) = def.vreg() else { continue };
                    if live_after(vreg) & named_lanes(function, vreg, def) != 0 && !defined_alive.contains(&vreg) {
                        wrong_flag(instr, def, "its value is read later", report);
                    }
                }
            }
        });
    }
}
