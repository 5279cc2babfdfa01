//! Reloads of the parts of a spill slot that hold no value.
//!
//! Two sets of a slot's pieces flow forwards: those that some path has *written*, and those that *hold* a value on
//! some path. They differ after the spill of a register that has only some of its parts defined. The allocator does
//! that on purpose and reloads the register whole, so such a reload is a fault only once an empty part is used.
//!
//! A slot is followed only if some store leaves a part of it empty, and if all its uses are plain spills and reloads.

use std::ops::Range;

use isa::{LaneMask, SubRegIdx};
use mir::body::{MemoryFlags, OperandKind, RegisterFlags};
use model::analysis::dataflow::Direction;
use model::analysis::lane_flow::{Effect, LaneFlow, Transfer};
use model::analysis::liveness::{all_lanes, named_lanes};
use model::diagnostic::Report;
use model::{Function, Instr, InstrId, Operand, Traits, VReg, rule};
use rustc_hash::{FxHashMap, FxHashSet};

use super::stack::{Access, Objects, describe};

rule! {
    /// A part of a spill slot is reloaded, although it holds no value on any path.
    ///
    /// Either the spill was narrower than the reload, or a register with only some of its parts defined was spilled
    /// whole and the rest is used after the reload.
    pub(super) static UNDEFINED_RELOAD: Warning "undefined-reload" with "-mtriple=x86_64"
    bad "stack: [{ id: 0, type: spill-slot, size: 8 }]\n\nMOV32mr %stack.0, 1, $noreg, 0, $noreg, $esi :: (store (s32) into %stack.0)\n$rax = MOV64rm %stack.0, 1, $noreg, 0, $noreg :: (load (s64) from %stack.0)"
    good "stack: [{ id: 0, type: spill-slot, size: 8 }]\n\nMOV64mr %stack.0, 1, $noreg, 0, $noreg, $rsi :: (store (s64) into %stack.0)\n$rax = MOV64rm %stack.0, 1, $noreg, 0, $noreg :: (load (s64) from %stack.0)"
}

/// One bit for each byte of a slot, or for each few bytes of a large one.
type Pieces = LaneMask;

/// A spill or a reload.
struct Move<'a> {
    access: &'a Access<'a>,
    /// How many bytes a piece has.
    grain: u64,
    pieces: Pieces,
    /// Those that a spill writes from parts that have no value.
    gaps: Pieces,
}

pub(super) fn check(function: &Function, objects: &Objects, accesses: &[Access], report: &mut Report) {
    let mut moves = Vec::from_iter(accesses.iter().filter_map(|access| Move::of(function, access)));
    if !moves.is_empty() && function.traits.contains(Traits::SUBREGISTER) {
        find_gaps(function, &mut moves);
    }
    let partial = moves.iter().filter(|it| it.access.is_store() && (it.gaps != 0 || !it.is_whole()));
    let mut followed: FxHashSet<usize> = partial.map(|it| it.access.object).collect();
    if followed.is_empty() {
        return;
    }
    let mut moves: FxHashMap<InstrId, Move> = moves.into_iter().map(|it| (it.access.instr.id(), it)).collect();
    for instr in function.instructions().filter(|instr| !instr.is_debug()) {
        let moved = moves.get(&instr.id()).map(|it| it.access.object);
        let named = stack_ids(instr).filter_map(|id| objects.numbered(id));
        for object in named.filter(|&object| Some(object) != moved) {
            followed.remove(&object);
        }
    }
    for access in accesses.iter().filter(|access| !moves.contains_key(&access.instr.id())) {
        followed.remove(&access.object);
    }
    moves.retain(|_, it| followed.contains(&it.access.object));
    Replay { moves: &moves, spoilers: FxHashMap::default(), reloaded: FxHashMap::default(), report }.run(function);
}

/// Whether a spill's register is wider than its memory operand says, so that it may write more.
fn understates(function: &Function, access: &Access) -> bool {
    let sources = access.instr.operands().iter().filter(|it| access.is_store() && it.is_use() && !it.is_implicit());
    let widest = sources
        .filter(|it| it.subreg.is_none())
        .filter_map(|it| function.class_of(it))
        .map(|class| function.subtarget.class_bits(class))
        .max();
    widest.zip(access.memory.ty).is_some_and(|(bits, ty)| u64::from(bits) > function.bits(ty))
}

fn stack_ids(instr: Instr) -> impl Iterator<Item = u32> {
    instr.operands().iter().filter_map(|it| if let OperandKind::Stack(id) = *it.kind() { Some(id) } else { None })
}

impl<'a> Move<'a> {
    fn of(function: &Function, access: &'a Access<'a>) -> Option<Move<'a>> {
        let (slot, instr) = (&function.frame.objects[access.object], access.instr);
        let is_plain = slot.is_spill_slot
            && instr.memory().len() == 1
            && !access.memory.flags.contains(MemoryFlags::LOAD | MemoryFlags::STORE)
            && stack_ids(instr).eq([slot.id])
            && !understates(function, access);
        let bytes =
            access.bytes.clone().filter(|bytes| is_plain && bytes.start >= 0 && bytes.end as u64 <= slot.size)?;
        let grain = slot.size.div_ceil(Pieces::BITS.into());
        Some(Move { access, grain, pieces: pieces(bytes.start as u64..bytes.end as u64, grain)?, gaps: 0 })
    }

    fn is_whole(&self) -> bool {
        u64::from(self.pieces.count_ones()) * self.grain
            == self.access.instr.function.frame.objects[self.access.object].size
    }

    /// The virtual register that is moved as it is.
    fn register(&self) -> Option<VReg> {
        let (function, bits) = (self.access.instr.function, 8 * self.grain * u64::from(self.pieces.count_ones()));
        let mut explicit = self.access.instr.operands().iter().filter(|it| !it.is_implicit() && it.vreg().is_some());
        let only = explicit.next().filter(|it| explicit.next().is_none() && it.subreg.is_none())?;
        let vreg = only.vreg()?;
        let class = function.class_of(only)?;
        (u64::from(function.subtarget.class_bits(class)) == bits).then_some(vreg)
    }

    /// Where a part of [`Self::register`] is in the slot.
    fn pieces_of(&self, part: SubRegIdx) -> Option<Pieces> {
        let isa = self.access.instr.function.isa;
        let start = self.access.memory.offset as u64 + u64::from(isa.subreg_offset(part)? / 8);
        Some(pieces(start..start + u64::from(isa.subreg_bits(part)? / 8), self.grain)? & self.pieces)
    }

    /// The keys of the pieces that are written, and of those that hold a value.
    fn keys(&self) -> [usize; 2] {
        [2 * self.access.object, 2 * self.access.object + 1]
    }

    fn effects(&self) -> [Effect; 2] {
        let [written, held] = self.keys();
        [
            Effect { key: written, clears: 0, sets: self.pieces },
            Effect { key: held, clears: self.pieces, sets: self.pieces & !self.gaps },
        ]
    }

    /// The first run of `pieces`, in words.
    fn describe(&self, pieces: Pieces) -> String {
        let (first, slot) = (pieces.trailing_zeros(), &self.access.instr.function.frame.objects[self.access.object]);
        let [start, end] =
            [first, first + (pieces >> first).trailing_ones()].map(|at| i64::from(at) * self.grain as i64);
        format!("{} of `%stack.{}`", describe(&(start..end)), slot.id)
    }
}

/// `None` unless `bytes` are whole pieces of a slot.
fn pieces(bytes: Range<u64>, grain: u64) -> Option<Pieces> {
    let is_aligned = !bytes.is_empty() && bytes.start.is_multiple_of(grain) && bytes.end.is_multiple_of(grain);
    let spare = u64::from(Pieces::BITS).checked_sub(bytes.end.checked_div(grain)?)?;
    if !is_aligned {
        return None;
    }
    Some(Pieces::MAX >> spare & Pieces::MAX << (bytes.start / grain))
}

/// A register has the lanes that its block has defined since an `undef` definition, or else those of all definitions.
fn find_gaps(function: &Function, moves: &mut [Move]) {
    let definitions = |instr: Instr<'_>| {
        let defined =
            |def: &Operand| Some((def.vreg()?, named_lanes(function, def.vreg()?, def), def.has(RegisterFlags::UNDEF)));
        instr.operands().iter().filter(|it| it.is_def()).filter_map(defined).collect::<smallvec::SmallVec<[_; 2]>>()
    };
    let mut anywhere = vec![0; function.vregs().len()];
    for (vreg, lanes, _) in function.instructions().flat_map(definitions) {
        anywhere[vreg.index()] |= lanes;
    }
    let mut spills = moves.iter_mut().filter(|it| it.access.is_store()).peekable();
    let mut nearby = vec![None; anywhere.len()];
    for instr in function.instructions() {
        let block = instr.block().id();
        if let Some(spill) = spills.next_if(|spill| spill.access.instr.id() == instr.id())
            && let Some(vreg) = spill.register()
            && let Some(class) = function.vreg(vreg).class()
        {
            let defined = nearby[vreg.index()].filter(|&(at, _)| at == block).map_or(anywhere[vreg.index()], |it| it.1);
            if defined != 0 && all_lanes(function, vreg) & !defined != 0 {
                let isa = function.isa;
                let empty = isa.subregs().filter(|&part| isa.subreg_lanes(part) & defined == 0);
                let own = empty.filter(|&part| isa.subreg_class(class, part).is_some());
                spill.gaps = own.filter_map(|part| spill.pieces_of(part)).fold(0, |gaps, part| gaps | part);
            }
        }
        for (vreg, lanes, is_fresh) in definitions(instr) {
            match &mut nearby[vreg.index()] {
                entry if is_fresh && !instr.is_in_bundle() => *entry = Some((block, lanes)),
                Some((_, defined)) => *defined |= lanes,
                None => {}
            }
        }
    }
}

/// Goes over the code once the flow is known, each block after those that dominate it.
struct Replay<'a> {
    moves: &'a FxHashMap<InstrId, Move<'a>>,
    /// For each slot, the latest spill with gaps, and the pieces whose values it destroyed.
    spoilers: FxHashMap<usize, (&'a Move<'a>, Pieces)>,
    reloaded: FxHashMap<VReg, Reloaded<'a>>,
    report: &'a mut Report,
}

/// A register that a reload has left with empty parts.
struct Reloaded<'a> {
    reload: &'a Move<'a>,
    empty: Pieces,
    spoiler: Option<(&'a Move<'a>, Pieces)>,
}

impl<'a> Replay<'a> {
    fn run(&mut self, function: &Function) {
        let transfer = |block: model::Block| {
            let spills =
                block.instructions().filter_map(|it| self.moves.get(&it.id())).filter(|it| it.access.is_store());
            Transfer { inside: spills.flat_map(Move::effects).collect(), ..Transfer::default() }
        };
        let keys = 2 * function.frame.objects.len();
        let flow = LaneFlow::of(function, Direction::Forward, keys, function.blocks().map(transfer).collect());
        for &block in function.cfg().reverse_post_order() {
            let mut changed = FxHashMap::default();
            for instr in function.block(block).instructions().filter(|instr| !instr.is_debug()) {
                self.follow_registers(instr);
                let Some(moved) = self.moves.get(&instr.id()) else { continue };
                let before =
                    moved.keys().map(|key| changed.get(&key).copied().unwrap_or_else(|| flow.input(block, key)));
                if !moved.access.is_store() {
                    self.reload(moved, before);
                    continue;
                }
                if moved.gaps != 0 {
                    self.spoilers.insert(moved.access.object, (moved, moved.gaps & before[1]));
                }
                changed
                    .extend(moved.effects().into_iter().zip(before).map(|(effect, was)| (effect.key, effect.on(was))));
            }
        }
    }

    fn reload(&mut self, reload: &'a Move<'a>, [written, held]: [Pieces; 2]) {
        let (unwritten, empty) = (reload.pieces & !written, reload.pieces & !held);
        // The allocator leaves out the spill of an undefined register, but not its reloads.
        if written == 0 || empty == 0 {
            return;
        }
        if unwritten != 0 {
            let message = format!("this reloads {}, which no spill has written", reload.describe(unwritten));
            self.report.warn(&UNDEFINED_RELOAD, reload.access.instr, reload.access.memory.span, message);
        } else if let Some(vreg) = reload.register() {
            let spoiler = self.spoilers.get(&reload.access.object).copied();
            self.reloaded.insert(vreg, Reloaded { reload, empty, spoiler });
        }
    }

    /// Warns if `instr` reads a part of a reloaded register for which the stack slot held no value.
    fn follow_registers(&mut self, instr: Instr) {
        for operand in instr.operands().iter().filter(|operand| operand.is_use() && operand.reads()) {
            let Some(vreg) = operand.vreg() else { continue };
            let Some(&Reloaded { reload, empty, spoiler }) = self.reloaded.get(&vreg) else { continue };
            // In another block, a register with several definitions may no longer hold what was reloaded.
            let holds_reloaded_value =
                instr.block() == reload.access.instr.block() || instr.function.vreg(vreg).def_count == 1;
            let read = operand.subreg.map_or(Some(reload.pieces), |part| reload.pieces_of(part)).unwrap_or(0);
            let empty_read = read & empty;
            if !holds_reloaded_value || empty_read == 0 {
                continue;
            }
            // A read that also takes defined parts is a fault only if it computes with a part whose value a later spill
            // overwrote. Copies and spills only pass parts on, and any instruction may ignore a part never set.
            let reads_only_empty_parts = empty_read == read;
            let computes =
                instr.has(Traits::TARGETS_OWN) && !operand.is_implicit() && stack_ids(instr).next().is_none();
            let reads_overwritten_part = spoiler.is_some_and(|(_, lost)| empty_read & lost != 0);
            let is_fault = reads_only_empty_parts || (computes && reads_overwritten_part);
            if !is_fault {
                continue;
            }
            let message = format!("this reloads {}, where there is no value", reload.describe(empty_read));
            let finding = self.report.warn(&UNDEFINED_RELOAD, reload.access.instr, reload.access.memory.span, message);
            if let Some((spill, _)) = spoiler {
                finding.related(spill.access.instr.opcode_span(), "this spills a register that lacks that part");
            }
            finding.related(operand.span(), "the part is used here");
            self.reloaded.remove(&vreg);
        }
        let defined = instr.operands().iter().filter(|operand| operand.is_def()).filter_map(Operand::vreg);
        for vreg in defined {
            self.reloaded.remove(&vreg);
        }
    }
}
