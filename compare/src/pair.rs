//! Both versions, lifted alike.

use std::collections::BTreeSet;
use std::rc::Rc;

use isa::{OpcodeFlags, Reg};
use mir::Span;
use mir::body::RegisterFlags;
use model::{Function, Instr, InstrId, Operand};
use rustc_hash::FxHashSet;
use semantics::claims::Claims;
use semantics::program::Effect;
use semantics::{Interface, Program, Storage};

use crate::LineOf;

pub(crate) struct Pair<'p> {
    pub old: Version<'p>,
    pub new: Version<'p>,
    pub storage: Storage,
    pub interface: Interface,
    /// The new version has got its prologue, so it has to keep callee-saved registers whatever the old one did.
    pub has_gained_frame: bool,
    /// The new version has got the prologue of a GPU's entry point, which sets up what the old one took for granted.
    pub sets_up_kernel: bool,
    /// If false, only runs can tell.
    pub may_be_proved: bool,
}

pub(crate) struct Version<'v> {
    pub function: &'v Function<'v>,
    pub program: Program,
    line_of: LineOf<'v>,
}

/// The new version of one comparison, which need not be lifted again if it is the old version of the next.
pub struct Lifted {
    program: Program,
    storage: Storage,
    interface: Interface,
}

impl<'p> Pair<'p> {
    pub fn lift(
        old: &'p Function<'p>,
        new: &'p Function<'p>,
        [old_lines, new_lines]: [LineOf<'p>; 2],
        earlier: Option<Lifted>,
    ) -> Pair<'p> {
        let has_gained_frame = old.properties.no_vregs && !old.has_laid_out_frame() && new.has_laid_out_frame();
        let stack_pointer = semantics::stack_pointer(old).and(semantics::stack_pointer(new));
        let locals = |function: &'p Function| {
            function.frame.objects.iter().filter(|it| !it.is_fixed && !it.is_spill_slot).map(|it| it.id)
        };
        let interface = Interface {
            callee_saved: callee_saved(old, new, has_gained_frame),
            stack_pointer,
            reserved: reserved(old, new, stack_pointer),
            left_at_end: if is_fragment(old) {
                Vec::from_iter(results(old).intersection(&results(new)).copied())
            } else {
                Vec::new()
            },
            has_lifetimes: new.instructions().any(|instr| instr.name().starts_with("LIFETIME_")),
            objects_are_renumbered: locals(old).count() == locals(new).count() && !locals(old).eq(locals(new)),
        };
        let (storage, program) = match earlier {
            Some(earlier) if earlier.interface == interface && earlier.storage.covers(new) => {
                (earlier.storage, earlier.program)
            }
            _ => {
                let storage = Storage::of(&[old, new], &interface.registers());
                let program = semantics::lift(old, &storage, &interface);
                (storage, program)
            }
        };
        let old = Version { function: old, program, line_of: old_lines };
        let new = Version { function: new, program: semantics::lift(new, &storage, &interface), line_of: new_lines };
        let has_to_save = has_gained_frame && {
            let changes = Written::by(old.function);
            interface.callee_saved.iter().any(|&reg| changes.touches(reg))
        };
        let sets_up_kernel = has_gained_frame && semantics::is_kernel(old.function);
        Pair { may_be_proved: !has_to_save, sets_up_kernel, old, new, storage, interface, has_gained_frame }
    }

    pub fn into_new(self) -> Lifted {
        Lifted { program: self.new.program, storage: self.storage, interface: self.interface }
    }

    /// Why one of the programs does not do justice to its function, and where to say so.
    pub fn obstacle(&self) -> Option<(Span, String)> {
        if let Some((id, reason)) = self.new.program.obstacle {
            return Some((self.new.span_of(Some(id)), format!("`{}` {reason}", self.new.instr(id).name())));
        }
        let (id, reason) = self.old.program.obstacle?;
        Some((self.new.function.name_span(), format!("{} {reason}", self.in_old(id))))
    }

    /// Whether the new version has an access whose memory operands claim what none of the old one's do, short of
    /// making memory constant.
    pub fn has_other_claims(&self) -> bool {
        let claims = |program: &Program| -> FxHashSet<_> {
            let of_calls = program.calls.iter().filter_map(|call| match &call.effect {
                Effect::Load(claims) | Effect::Store(claims) => Some(claims.clone()),
                _ => None,
            });
            program.accesses.iter().map(|access| access.claims.clone()).chain(of_calls).collect()
        };
        let (was, now) = (claims(&self.old.program), claims(&self.new.program));
        let has_constants = |claims: &FxHashSet<Rc<Claims>>| claims.iter().any(|it| it.is_constant);
        !now.is_subset(&was) && (has_constants(&was) || !has_constants(&now))
    }

    /// "the `ADD` on line 3 of the old version"
    pub fn in_old(&self, id: InstrId) -> String {
        format!("the `{}` on line {} of the old version", self.old.instr(id).name(), self.old.line(id))
    }
}

impl<'v> Version<'v> {
    pub fn instr(&self, id: InstrId) -> Instr<'v> {
        self.function.instr(id)
    }

    pub fn line(&self, id: InstrId) -> usize {
        (self.line_of)(self.instr(id).opcode_span())
    }

    /// That of an opcode, or else of the function's name.
    pub fn span_of(&self, id: Option<InstrId>) -> Span {
        id.map_or_else(|| self.function.name_span(), |id| self.instr(id).opcode_span())
    }
}

/// Whether a function has no way out but to run off its end.
pub(crate) fn is_fragment(function: &Function) -> bool {
    let leaves = |instr: Instr| instr.is(OpcodeFlags::RETURN | OpcodeFlags::TRAP) || instr.name() == "S_ENDPGM";
    let just_stops = |block: model::Block| {
        let last = block.instructions().rfind(|instr| !instr.is_debug() && !instr.has(model::Traits::CALL_FRAME));
        block.successors().next().is_none()
            && last.is_some_and(|last| !last.is(OpcodeFlags::CALL | OpcodeFlags::TERMINATOR))
    };
    // A dump is of compiled code, which stops only where it cannot get to.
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
/// Until the prologue is written, those that the code uses are free, as it will save them.
fn callee_saved(old: &Function, new: &Function, has_gained_frame: bool) -> Vec<Reg> {
    if !old.properties.no_vregs {
        return Vec::new();
    }
    let (before, after) = (Written::by(old), Written::by(new));
    let mut saved = old.callee_saved_registers().unwrap_or_else(|| {
        // With a convention that is not known, a register that the old version left alone may be one.
        let written = new.operands.iter().filter(|it| it.is_def()).filter_map(Operand::reg);
        written
            .filter(|&reg| !before.touches(reg) && old.isa.is_allocatable(reg) && semantics::outlives_calls(old, reg))
            .collect()
    });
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
