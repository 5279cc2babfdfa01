//! What the world around a function sees of it, which has to be the same for both versions.

use std::collections::BTreeSet;

use isa::{OpcodeFlags, Reg};
use mir::body::RegisterFlags;
use model::{Function, Instr, Operand};
use rustc_hash::FxHashSet;
use semantics::Interface;

/// With `has_gained_frame`, the new version has got its prologue.
pub(crate) fn shared_by(old: &Function, new: &Function, has_gained_frame: bool) -> Interface {
    let stack_pointer = semantics::stack_pointer(old).and(semantics::stack_pointer(new));
    let locals = |function: &Function| {
        let objects = function.frame.objects.iter();
        objects.filter(|it| !it.is_fixed && !it.is_spill_slot).map(|it| it.id).collect::<Vec<_>>()
    };
    Interface {
        callee_saved: callee_saved(old, new, has_gained_frame),
        stack_pointer,
        reserved: reserved(old, new, stack_pointer),
        whole_wave: whole_wave(old, new),
        is_allocated: old.properties.no_vregs,
        left_at_end: if is_fragment(old) {
            Vec::from_iter(results(old).intersection(&results(new)).copied())
        } else {
            Vec::new()
        },
        has_lifetimes: new.instructions().any(|instr| instr.name().starts_with("LIFETIME_")),
        objects_are_renumbered: locals(old).len() == locals(new).len() && locals(old) != locals(new),
    }
}

pub(crate) fn writes_any(function: &Function, regs: &[Reg]) -> bool {
    let written = Written::by(function);
    regs.iter().any(|&reg| written.touches(reg))
}

/// Whether a function has no way out but to run off its end.
pub(crate) fn is_fragment(function: &Function) -> bool {
    let leaves = |instr: Instr| instr.is(OpcodeFlags::RETURN | OpcodeFlags::TRAP) || instr.name() == "S_ENDPGM";
    let just_stops = |block: model::Block| {
        let last = block.instructions().rfind(|instr| !instr.is_debug() && !instr.has(model::Traits::CALL_FRAME));
        block.successors().next().is_none()
            && last.is_some_and(|last| !last.is(OpcodeFlags::CALL | OpcodeFlags::TERMINATOR))
    };
    // A dump is of compiled code, in which a block with no terminator and no successor ends in `unreachable`.
    !function.is_dump() && !function.instructions().any(leaves) && function.blocks().any(just_stops)
}

/// The physical registers that operands name as results.
pub(crate) fn results(function: &Function) -> BTreeSet<Reg> {
    let is_result =
        |operand: &&Operand| operand.is_def() && !operand.is_implicit() && !operand.has(RegisterFlags::DEAD);
    function.operands.iter().filter(is_result).filter_map(Operand::reg).filter(|&reg| reg != Reg::NONE).collect()
}

/// The register units that a function's instructions define.
struct Written<'w> {
    function: &'w Function<'w>,
    units: FxHashSet<isa::Unit>,
}

impl<'w> Written<'w> {
    fn by(function: &'w Function<'w>) -> Written<'w> {
        let regs: FxHashSet<Reg> = function.operands.iter().filter(|it| it.is_def()).filter_map(Operand::reg).collect();
        Written {
            function,
            units: regs.into_iter().flat_map(|reg| function.isa.units(reg)).map(|(unit, _)| unit).collect(),
        }
    }

    fn touches(&self, reg: Reg) -> bool {
        self.function.isa.units(reg).any(|(unit, _)| self.units.contains(&unit))
    }
}

/// The callee-saved registers whose values at a return matter.
///
/// Until the prologue is written, those that the code writes do not matter, as the prologue will save them.
fn callee_saved(old: &Function, new: &Function, has_gained_frame: bool) -> Vec<Reg> {
    if !old.properties.no_vregs {
        return Vec::new();
    }
    let (before, after) = (Written::by(old), Written::by(new));
    let known = old.callee_saved_registers();
    let may_save_more = known.is_none() || saves_more_than_its_convention(old);
    let mut saved = known.unwrap_or_default();
    if may_save_more {
        // A register that the old version left alone may be one.
        let written = new.operands.iter().filter(|it| it.is_def()).filter_map(Operand::reg);
        saved.extend(
            written.filter(|&reg| {
                !before.touches(reg) && old.isa.is_allocatable(reg) && semantics::outlives_calls(old, reg)
            }),
        );
    }
    saved.extend(semantics::return_address(old));
    saved.sort_unstable();
    saved.dedup();
    let is_saved_by_hand =
        |reg| old.blocks().take(1).flat_map(|it| it.live_ins()).any(|live| old.isa.overlap(live.reg, reg));
    // Some passes save only one kind of register, and leave the rest to the prologue.
    let is_set_for_return = |reg| {
        let sets = |it: &Operand| it.is_def() && !it.has(RegisterFlags::RENAMABLE) && it.reg() == Some(reg);
        semantics::return_address(old).any(|it| it == reg)
            && old
                .instructions()
                .any(|it| !it.is(OpcodeFlags::CALL) && !it.is_inline_asm() && it.operands().iter().any(sets))
    };
    let is_kept = |reg| {
        is_set_for_return(reg)
            || has_gained_frame
            || old.has_laid_out_frame()
            || !before.touches(reg)
            || (is_saved_by_hand(reg) && !old.is_dump() && !old.properties.tracks_debug_user_values)
    };
    let is_returned = |reg| {
        let returns = old.instructions().filter(|instr| instr.is(OpcodeFlags::RETURN));
        returns.flat_map(Instr::operands).any(|it| {
            it.is_use() && !it.has(RegisterFlags::UNDEF) && it.reg().is_some_and(|it| old.isa.overlap(it, reg))
        })
    };
    saved.retain(|&reg| {
        (before.touches(reg) || after.touches(reg)) && is_kept(reg) && !(has_gained_frame && is_returned(reg))
    });
    saved
}

/// Scalable vectors in the signature choose another convention, and a feature may add a register to any.
fn saves_more_than_its_convention(function: &Function) -> bool {
    function.ir.is_some_and(|ir| ir.head.contains("vscale") || ir.parameters.contains("vscale"))
        || function.isa.features().any(|feature| feature.starts_with("call-saved-") && function.subtarget.has(feature))
}

/// The vector registers that are written in lanes which need not have been active on entry.
fn whole_wave(old: &Function, new: &Function) -> Vec<Reg> {
    const WIDEN_THE_MASK: [&str; 6] = ["S_NOT", "S_WQM", "S_ORN", "S_NAND", "S_NOR", "S_XNOR"];
    let has_caller = old.properties.no_vregs && !semantics::is_kernel(old);
    let Some(mask) = semantics::execution_mask(old).filter(|_| has_caller) else { return Vec::new() };
    let mut regs = BTreeSet::new();
    for function in [old, new] {
        let mut has_more_lanes = false;
        for instr in function.instructions() {
            let results = instr.operands().iter().filter(|it| it.is_def()).filter_map(Operand::reg);
            if results.clone().any(|reg| function.isa.overlap(reg, mask)) {
                let has_number = instr.operands().iter().any(|it| it.immediate().is_some_and(|number| number != 0));
                has_more_lanes = (has_number && !instr.name().starts_with("V_"))
                    || WIDEN_THE_MASK.iter().any(|start| instr.name().starts_with(start));
            } else if has_more_lanes || matches!(instr.name(), "V_WRITELANE_B32" | "SI_SPILL_S32_TO_VGPR") {
                regs.extend(results.filter(|&reg| semantics::is_per_lane(function, reg)));
            }
        }
    }
    Vec::from_iter(regs)
}

/// The reserved registers, other than the stack pointer, that an instruction sets for the sake of those after it.
fn reserved(old: &Function, new: &Function, stack_pointer: Option<Reg>) -> Vec<Reg> {
    let mut regs = Vec::from_iter(semantics::execution_mask(old));
    for function in [old, new] {
        let instrs = function.instructions().filter(|instr| {
            !instr.is(OpcodeFlags::CALL | OpcodeFlags::RETURN) && !instr.has(model::Traits::CALL_FRAME)
        });
        let written: FxHashSet<Reg> =
            instrs.flat_map(Instr::operands).filter(|it| it.is_def()).filter_map(Operand::reg).collect();
        regs.extend(
            written
                .into_iter()
                .filter(|&reg| function.reserved().contains(reg) && semantics::outlives_calls(function, reg)),
        );
    }
    // A dump may leave open whether a register is reserved, until one version shows that it was handed out.
    let operands = || old.operands.iter().chain(&new.operands);
    let allocated: FxHashSet<Reg> =
        operands().filter(|it| it.has(RegisterFlags::RENAMABLE)).filter_map(Operand::reg).collect();
    regs.retain(|&reg| !allocated.iter().any(|&other| old.isa.overlap(reg, other)));
    regs.retain(|&reg| stack_pointer.is_none_or(|pointer| !old.isa.overlap(reg, pointer)));
    regs.sort_unstable();
    regs.dedup();
    regs
}
