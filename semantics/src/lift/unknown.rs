//! An instruction with no row, as an uninterpreted function of everything about it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use isa::OpcodeFlags;
use mir::body::{AnnotationKind, InstructionFlags, MemoryFlags, OperandKind, RegisterFlags};
use model::{AsmFlags, AsmKind, Instr, Operand};
use smallvec::SmallVec;

use super::expr::{Expr, Pieces};
use super::instruction::Transfer;
use super::{Lifter, calls, unlisted};
use crate::claims::{Claims, stack_object};
use crate::program::{Call, Effect, Kind, Mark, Role};
use crate::storage::Place;
use crate::{Key, key};

/// They say where an instruction came from, or how to lay it out, but nothing of what it does.
pub(super) const INCIDENTAL_FLAGS: InstructionFlags = InstructionFlags::FRAME_SETUP
    .union(InstructionFlags::FRAME_DESTROY)
    .union(InstructionFlags::NO_MERGE)
    .union(InstructionFlags::UNPREDICTABLE)
    .union(InstructionFlags::LIVE_RANGE_SPLIT);

/// The opcode that stands for a conditional branch and its opposite, and whether the instruction is the opposite.
struct Spelling {
    name: &'static str,
    immediate: Option<(usize, i64)>,
    is_reversed: bool,
}

impl Lifter<'_> {
    /// With `is_fixed_in_place`, the instruction means something else anywhere else.
    pub(super) fn unknown(&self, is_fixed_in_place: bool) -> Option<()> {
        let (instr, opcode) = (self.instr, self.instr.opcode());
        let spelling = self.spelling();
        let slots = self.folded_slots();
        let mut call = calls::plain(0, self.effect(is_fixed_in_place, !slots.is_empty()));
        let is_abi = opcode.is(OpcodeFlags::CALL | OpcodeFlags::RETURN);
        let may_keep_result = unlisted::may_keep_result(instr);
        call.may_commute = opcode.is(OpcodeFlags::COMMUTABLE);
        call.may_trap = self.may_trap();
        let is_generic_convergent = opcode.is_generic() && opcode.is(OpcodeFlags::CONVERGENT);
        if let Some(wave) = self.context.target.wave
            && (is_abi || is_generic_convergent || (wave.is_vector)(self))
        {
            call.lanes = self.active().map(|active| active.value);
            call.crosses_lanes = (wave.crosses_lanes)(instr);
        }

        let mut shape = DefaultHasher::new();
        self.hash_opcode(&spelling, &mut shape);
        let mut results = SmallVec::<[usize; 4]>::new();
        let (fixed, is_numbered) = (self.fixed_by_inline_asm(), unlisted::goes_by_register_numbers(instr));
        let mut commuted = SmallVec::<[std::ops::Range<usize>; 2]>::new();
        for (index, operand) in instr.operands().iter().enumerate() {
            // The active lanes are no argument of a function that acts on each lane by itself.
            let is_ambient = operand.is_implicit() && operand.reg().is_some_and(|reg| self.context.is_ambient(reg));
            if (is_ambient && operand.is_use() && (is_abi || call.lanes.is_some())) || is_mark(self, operand) {
                continue;
            }
            let first_argument = call.arguments.len();
            if let Some((_, value)) = spelling.immediate.filter(|&(slot, _)| slot == index) {
                value.hash(&mut shape);
            } else if operand.is_register() && !self.is_absent(index) {
                // The members of a register list go to memory in the order of their numbers.
                let is_listed = opcode.is(OpcodeFlags::VARIADIC)
                    && !opcode.is_standard()
                    && !operand.is_implicit()
                    && index + 1 >= opcode.slot_count();
                let is_fixed =
                    fixed.contains(&index) || is_listed || is_numbered || (is_abi && index >= opcode.slot_count());
                let ty = self.function().type_of(operand).filter(|_| opcode.is_standard());
                (operand.is_def(), self.bits(index)?, ty, self.special_register(index)).hash(&mut shape);
                operand.reg().filter(|_| is_fixed && operand.is_def()).hash(&mut shape);
                if operand.is_def() {
                    results.push(index);
                }
                // A result that the instruction may leave alone is an input too.
                if operand.is_use() || may_keep_result {
                    self.pass_operand(&mut call, index, is_fixed)?;
                }
            } else if let Some((_, place)) = slots.iter().find(|(slot, _)| *slot == index) {
                place.bits().hash(&mut shape);
                self.pass_pieces(&mut call, &self.read_place(place, Some(index)), Role::Operand, None);
            } else if let Some(address) = self.is_address(index).then(|| self.relocated(index)).flatten() {
                self.pass_pieces(&mut call, &[address], Role::Operand, None);
            } else {
                self.hash_operand(index, &mut shape);
            }
            if opcode.commuted_slots().is_some_and(|(a, b)| index == a || index == b) {
                commuted.push(first_argument..call.arguments.len());
            }
        }
        self.commute(&mut call, &commuted);
        if is_abi {
            self.pass_surroundings(&mut call);
        }
        call.shape = shape.finish();
        // A conditional return is lifted in two parts, so that it can end a block of its own.
        let is_return = opcode.is(OpcodeFlags::RETURN);
        if is_return && !self.context.is_taking_return.get() && is_conditional(instr) {
            call.effect = if is_fixed_in_place { Effect::Barrier } else { Effect::None };
            call.arguments.retain(|argument| argument.role == Role::Operand && argument.register.is_none());
            let condition = self.output(self.emit_call(call), key("is taken"), 1);
            self.context.conditional_return.set(Some(condition.value));
            return Some(());
        }

        // Before selection, branches and intrinsics change the active lanes without writing the mask.
        if is_generic_convergent && !matches!(call.effect, Effect::Barrier | Effect::Return) {
            let mark = self.call_of(calls::plain(key("convergence"), Effect::Mark(Mark::Convergence)), &[]);
            self.pass_pieces(&mut call, &[self.output(mark, key("lanes"), 1)], Role::Operand, None);
        }
        let call = self.emit_call(call);
        if self.may_raise_float_exception() {
            self.raise_float_exception(&[self.output(call, key("exceptions"), 1)]);
        }
        if opcode.is(OpcodeFlags::CALL) {
            self.define_results_of_call(call)?;
        } else {
            self.clobber();
            if instr.asm_flags().contains(AsmFlags::SIDE_EFFECTS) {
                self.change_float_control(call);
            }
            for (position, index) in results.into_iter().enumerate() {
                self.define_unknown(call, index, key(position))?;
            }
        }
        if self.accesses().1 {
            for (position, (_, place)) in slots.iter().enumerate() {
                self.write_place(place, &self.outputs(call, key(("slot", position)), place.bits(), false));
            }
        }
        self.transfer.set(if is_return { Some(Transfer::Stop) } else { self.unknown_transfer(call, &spelling) });
        Some(())
    }

    /// Gives a register whatever an uninterpreted function makes.
    pub(super) fn define_unknown(&self, call: Expr, index: usize, name: Key) -> Option<()> {
        let is_uniform = self.context.target.wave.is_some() && !self.is_vector_register(index);
        let mut pieces = self.outputs(call, name, self.bits(index)?, is_uniform);
        // A comparison switches no lane on.
        let masks = self.context.execution_mask.zip(self.instr.operand(index)?.reg());
        if self.instr.name().starts_with("V_CMPX")
            && masks.is_some_and(|(mask, reg)| self.function().isa.overlap(mask, reg))
        {
            let before = self.read_place(&*self.place(index)?, None);
            pieces = pieces.iter().zip(before).map(|(&piece, before)| piece & before).collect();
        }
        let crosses_lanes = match self.program.borrow().node(call.value).kind {
            Kind::Call(call) => self.program.borrow().calls[call as usize].crosses_lanes,
            _ => false,
        };
        match self.context.target.wave {
            Some(wave) if crosses_lanes && (wave.writes_inactive_lanes)(self.instr) => {
                self.write_whole_wave(index, &pieces)
            }
            _ => self.write_pieces(index, &pieces),
        }
    }

    fn outputs(&self, call: Expr, name: Key, bits: u32, is_uniform: bool) -> Pieces<'_> {
        let step = self.context.target.variable_bits;
        // A scalar result of a vector instruction sums up all the active lanes.
        let is_vector = is_uniform && self.context.target.wave.is_some_and(|wave| (wave.is_vector)(self));
        let piece = |offset: u32| {
            let output = self.output(call, key((name, offset)), step.min(bits - offset));
            let Some(active) = self.active().filter(|_| is_vector) else { return output };
            let summary =
                Call { lanes: Some(active.value), crosses_lanes: true, ..calls::plain(key("summary"), Effect::None) };
            let summary = self.call_of(summary, &[active.select(output, 0)]);
            self.of_first_lane(self.output(summary, 0, output.bits))
        };
        (0..bits).step_by(step as usize).map(piece).collect()
    }

    /// Makes the two arguments that LLVM may swap independent of their order.
    fn commute(&self, call: &mut Call, slots: &[std::ops::Range<usize>]) {
        let [first, second] = slots else { return };
        let bits = |index: usize| self.expr(call.arguments[index].value).bits;
        if first.len() != 1 || second.len() != 1 || bits(first.start) != bits(second.start) {
            return;
        }
        // The lesser of two values and their exclusive or determine the pair, but not its order. Operands of several
        // pieces are left alone, as they commute only as a whole.
        let [a, b] = [first.start, second.start].map(|index| self.expr(call.arguments[index].value));
        call.arguments[first.start].value = a.binary(crate::Operator::Least, b).value;
        call.arguments[second.start].value = (a ^ b).value;
    }

    fn hash_opcode(&self, spelling: &Spelling, shape: &mut DefaultHasher) {
        let (instr, function) = (self.instr, self.function());
        (spelling.name, self.context.in_more_lanes.contains(&instr.id())).hash(shape);
        // Once selected, an instruction does the same whatever it promises.
        if instr.opcode().is_generic() {
            (instr.syntax().flags - INCIDENTAL_FLAGS).bits().hash(shape);
        }
        // The opcode of a generic access does not give its size.
        if instr.opcode().is(OpcodeFlags::PRE_ISEL) {
            for memory in instr.memory() {
                (memory.ty, memory.address_space, memory.alignment).hash(shape);
            }
        }
        if self.is_ordered() {
            self.orderings().hash(shape);
        }
        for note in significant_annotations(instr) {
            function.text[note.span].hash(shape);
        }
    }

    fn hash_operand(&self, index: usize, shape: &mut DefaultHasher) {
        let (operand, function) = (&self.instr.operands()[index], self.function());
        match (self.immediate(index), operand.kind()) {
            (Some(value), _) => value.hash(shape),
            // Where a branch goes is an edge of the CFG, and a mask shows in what it clobbers.
            _ if operand.block().is_some() || operand.is_mask() => {}
            (_, OperandKind::Metadata) => {
                let text = self.instr.operand_text(index);
                let node = text.strip_prefix('!').and_then(|id| function.module?.metadata(id.parse().ok()?));
                // Inline asm has only its place in the source there.
                (!self.instr.is_inline_asm()).then_some((text, node)).hash(shape);
            }
            _ => self.instr.operand_text(index).hash(shape),
        }
    }

    fn is_address(&self, index: usize) -> bool {
        use OperandKind::*;
        let kind = self.instr.operands()[index].kind();
        matches!(kind, Stack(_) | FixedStack(_) | Constant(_) | JumpTable(_) | BlockAddress | Global)
    }

    /// A register that no allocator would choose may be there for its name, and not for its value.
    fn special_register(&self, index: usize) -> Option<isa::Reg> {
        let (isa, reg) = (self.function().isa, self.instr.operand(index)?.reg()?);
        let is_zero = self.context.zero_registers.contains(&reg);
        // An atomic into the zero register does not acquire, and as a vector length that register stands for the
        // greatest.
        let means_more =
            self.is_ordered() || self.instr.name().contains("VSETVL") || self.instr.name().starts_with("CSRR");
        (if is_zero { means_more } else { !isa.is_allocatable(reg) }).then_some(reg)
    }

    /// The operands of inline asm that are bound to one physical register.
    fn fixed_by_inline_asm(&self) -> SmallVec<[usize; 4]> {
        let groups = self.instr.is_inline_asm().then(|| self.instr.asm_groups()).into_iter().flatten();
        let fixed = groups.filter(|(_, group)| {
            let is_register = group.kind().is_some_and(|kind| kind.is_allocated() || kind == AsmKind::Clobber);
            is_register && group.tied_to().is_none() && group.class(self.function().isa).is_none()
        });
        fixed.flat_map(|(word, group)| word + 1..=word + group.size()).collect()
    }

    /// The spill slots that an access has been folded into, each with the operand that names it.
    fn folded_slots(&self) -> SmallVec<[(usize, Place); 1]> {
        let (function, (loads, stores)) = (self.function(), self.accesses());
        let is_per_lane = self.context.target.wave.is_some_and(|wave| (wave.is_vector)(self));
        let folded = |index: usize| {
            let slot = self.slot(index).filter(|slot| (1..=4096).contains(&slot.size))?;
            let memory = self.instr.memory().iter().find(|it| stack_object(function, it) == Some((false, slot.id)));
            // Sharing may make a slot larger than what is in it.
            let used = memory.filter(|it| it.offset == 0).and_then(|it| it.ty).map(|ty| function.bits(ty).div_ceil(8));
            let end = memory.and_then(|it| Some(it.offset.saturating_add_unsigned(function.bits(it.ty?).div_ceil(8))));
            if end.is_some_and(|end| end > slot.size as i64) || slot.alignment < self.alignment().needed.min(16) {
                return None;
            }
            let is_big_endian = function.subtarget.data_layout().starts_with('E');
            let bytes = used.filter(|_| !is_big_endian).map_or(slot.size, |used| used.clamp(1, slot.size));
            Some((index, self.context.places.of_slot(self, slot.id, is_per_lane, 0, bytes as u32 * 8)))
        };
        if loads || stores { (0..self.instr.operands().len()).filter_map(folded).collect() } else { SmallVec::new() }
    }

    /// Whether the instruction may load, and whether it may store.
    fn accesses(&self) -> (bool, bool) {
        let (opcode, asm) = (self.instr.opcode(), self.instr.asm_flags());
        (
            opcode.is(OpcodeFlags::MAY_LOAD) || asm.contains(AsmFlags::MAY_LOAD),
            opcode.is(OpcodeFlags::MAY_STORE) || asm.contains(AsmFlags::MAY_STORE),
        )
    }

    fn effect(&self, is_fixed_in_place: bool, has_slots: bool) -> Effect {
        let (instr, opcode, (loads, stores)) = (self.instr, self.instr.opcode(), self.accesses());
        let is_plain_branch = opcode.is(OpcodeFlags::BRANCH) && !opcode.is(OpcodeFlags::CALL) && !stores;
        let has_side_effects = (opcode.is(OpcodeFlags::UNMODELED_SIDE_EFFECTS | OpcodeFlags::TRAP) && !is_plain_branch)
            || instr.asm_flags().intersects(AsmFlags::SIDE_EFFECTS | AsmFlags::UNWINDS)
            || instr.name().ends_with("_LABEL")
            || (opcode.is(OpcodeFlags::TERMINATOR) && !is_plain_branch && self.instr.result_count() == 0);
        // Only where the active lanes are an argument is it known which threads a convergent instruction joins.
        let is_convergent = opcode.is(OpcodeFlags::CONVERGENT) || instr.asm_flags().contains(AsmFlags::CONVERGENT);
        let is_anchored = is_fixed_in_place
            || significant_annotations(instr).next().is_some()
            || (is_convergent && self.context.target.wave.is_none());
        let function = self.function();
        let is_slot = |(is_fixed, id)| {
            self.context.objects.get(&(is_fixed, id)).is_some_and(|&at| function.frame.objects[at].is_spill_slot)
        };
        let touches_only_slots =
            has_slots && instr.memory().iter().all(|it| stack_object(function, it).is_some_and(is_slot));
        if opcode.is(OpcodeFlags::RETURN) {
            Effect::Return
        } else if opcode.is(OpcodeFlags::CALL) || has_side_effects || is_anchored || self.is_ordered() {
            Effect::Barrier
        } else if touches_only_slots || !(loads || stores) {
            Effect::None
        } else {
            let claims = Rc::new(Claims::of(instr, self.context));
            let is_read_only = instr.memory().iter().all(|it| !it.flags.contains(MemoryFlags::STORE));
            if stores && !(claims.is_constant && is_read_only) { Effect::Store(claims) } else { Effect::Load(claims) }
        }
    }

    /// No flag says that an opcode divides, so this goes by its name.
    fn may_trap(&self) -> bool {
        let name = self.instr.name().to_ascii_uppercase();
        let divides = ["DIV", "REM", "MOD"].iter().any(|part| name.contains(part))
            || ["DR", "DL", "DS"].iter().any(|start| name.starts_with(start));
        self.instr.is_inline_asm() || (divides && self.context.target.wave.is_none())
    }

    fn spelling(&self) -> Spelling {
        let opcode = self.instr.opcode();
        let own = Spelling { name: self.instr.name(), immediate: None, is_reversed: false };
        let Some(reversed) = opcode.reversed_branch(|slot| self.immediate(slot)) else { return own };
        let own_condition = reversed.immediate.and_then(|(slot, _)| self.immediate(slot));
        let opposite = Spelling { name: reversed.opcode.name(), immediate: reversed.immediate, is_reversed: true };
        if (opposite.name, opposite.immediate.map(|(_, value)| value)) < (own.name, own_condition) {
            opposite
        } else {
            own
        }
    }

    fn unknown_transfer(&self, call: Expr, spelling: &Spelling) -> Option<Transfer> {
        let (instr, opcode) = (self.instr, self.instr.opcode());
        let mut targets = instr.operands().iter().filter_map(Operand::block);
        match (targets.next(), targets.next()) {
            (Some(target), None) if opcode.is(OpcodeFlags::BRANCH) && !is_conditional(instr) => {
                Some(Transfer::Jump(target))
            }
            (Some(target), None) if opcode.is(OpcodeFlags::TERMINATOR) && is_conditional(instr) => {
                let condition = self.output(call, key("is taken"), 1);
                Some(Transfer::Branch(if spelling.is_reversed { !condition } else { condition }.value, target))
            }
            (Some(_), _) => {
                for (position, target) in instr.operands().iter().filter_map(Operand::block).enumerate() {
                    let condition = self.output(call, key(("leads to", position)), 1);
                    self.context.side_exits.borrow_mut().push((condition.value, target));
                }
                (opcode.is(OpcodeFlags::TERMINATOR) && !is_conditional(instr)).then_some(Transfer::Stop)
            }
            (None, _) if opcode.is(OpcodeFlags::BRANCH | OpcodeFlags::INDIRECT_BRANCH) => {
                Some(Transfer::Indirect(self.output(call, key("target"), 64).value))
            }
            (None, _) => (opcode.is(OpcodeFlags::TERMINATOR) && !is_conditional(instr)).then_some(Transfer::Stop),
        }
    }
}

/// Whether control may go on to the next instruction.
fn is_conditional(instr: Instr) -> bool {
    !instr.opcode().is(OpcodeFlags::BARRIER) || instr.function.backend.logic.is_predicated(instr)
}

/// The annotations that give the instruction's address a name or a meaning.
pub(super) fn significant_annotations(instr: Instr<'_>) -> impl Iterator<Item = &mir::body::Annotation> {
    use AnnotationKind::*;
    let notes = instr.syntax().annotations.of(&instr.function.syntax.body.annotations).iter();
    notes.filter(|note| matches!(note.kind, PreSymbol | PostSymbol | DeactivationSymbol | CfiType))
}

/// Whether an implicit operand only tells liveness about the register around an explicit one.
pub(super) fn is_mark(lifter: &Lifter, operand: &Operand) -> bool {
    let (instr, isa) = (lifter.instr, lifter.function().isa);
    let opcode = instr.opcode();
    if !operand.is_implicit() || !operand.is_register() {
        return false;
    }
    let is_declared = |reg| opcode.implicit_defs().chain(opcode.implicit_uses()).any(|declared| declared == reg);
    let overlaps = |other: &Operand| match operand.reg().zip(other.reg()) {
        Some((reg, other)) => isa.overlap(reg, other),
        None => operand.vreg().is_some() && operand.value == other.value,
    };
    let named = if instr.is_inline_asm() { usize::MAX } else { opcode.slot_count() };
    let mut explicit = instr.operands().iter().take(named).filter(|other| !other.is_implicit());
    let is_in_asm_group = || {
        let index = instr.operands().iter().position(|it| std::ptr::eq(it, operand));
        instr.asm_groups().any(|(word, group)| index.is_some_and(|index| (word..=word + group.size()).contains(&index)))
    };
    let is_unread =
        operand.is_use() && operand.has(RegisterFlags::UNDEF) && !opcode.is(OpcodeFlags::CALL | OpcodeFlags::RETURN);
    // A predicated instruction lists the value that it may leave alone.
    let is_result = |other: &Operand| {
        other.is_def() && !other.is_implicit() && (other.value, other.subreg) == (operand.value, operand.subreg)
    };
    let is_kept = operand.is_use() && !is_unread && instr.operands().iter().any(is_result);
    let matters = is_kept
        || operand.reg().is_some_and(is_declared)
        || opcode.is(OpcodeFlags::CALL | OpcodeFlags::RETURN)
        || (instr.is_inline_asm() && is_in_asm_group())
        || (lifter.context.target.indexes_registers)(instr);
    !matters && (is_unread || explicit.any(|other| (other.is_def() || !operand.is_def()) && overlaps(other)))
}
