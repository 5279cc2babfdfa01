//! Chooses how to lift an instruction: by its row, as a recorded move, or as an uninterpreted function.

use isa::OpcodeFlags;
use mir::body::InstructionFlags;
use model::{Instr, Operand};

use super::instruction::{Transfer, Write};
use super::unknown::{INCIDENTAL_FLAGS, is_mark, significant_annotations};
use super::{Context, Lifter, calls, unlisted};
use crate::program::{Effect, Kind, Mark, Role, Slice};
use crate::{Operator, key, targets};

/// What is left to do for an instruction whose reads have been lifted.
#[derive(Default)]
pub(super) struct Lifted {
    pub writes: Vec<Write>,
    pub transfer: Option<Transfer>,
}

impl<'c> Context<'c> {
    /// With `is_fixed_in_place`, the instruction means something else anywhere else.
    pub(super) fn instruction(&'c self, instr: Instr<'c>, is_fixed_in_place: bool) -> Lifted {
        if instr.name() == "BUNDLE" {
            return Lifted::default();
        }
        if let Some(reason) = unlisted::why_unfollowed(instr, self) {
            self.give_up(instr, reason);
        }
        let is_ordinary = !is_fixed_in_place
            && !self.in_more_lanes.contains(&instr.id())
            && significant_annotations(instr).next().is_none()
            && !self.function.backend.logic.is_predicated(instr);
        if is_ordinary {
            let by_row = |lifter: &Lifter| {
                let (row, parts) = targets::row_of(self.function.isa, instr.opcode())?;
                (row.lift)(lifter, parts)?;
                lifter.finish_known()
            };
            let by_record = |lifter: &Lifter| lifter.recorded_move().and_then(|()| lifter.finish_known());
            if let Some(lifted) = self.attempt(instr, by_row).or_else(|| self.attempt(instr, by_record)) {
                return lifted;
            }
        }
        self.require(instr, |lifter| lifter.unknown(is_fixed_in_place))
    }

    /// Like [`Self::attempt`], where there is no other way.
    pub(super) fn require(&'c self, instr: Instr<'c>, lift: impl FnOnce(&Lifter) -> Option<()>) -> Lifted {
        self.attempt(instr, lift).unwrap_or_else(|| {
            self.give_up(instr, "has a register whose bits cannot be followed");
            Lifted::default()
        })
    }

    /// Leaves no node behind if `lift` fails.
    pub(super) fn attempt(&'c self, instr: Instr<'c>, lift: impl FnOnce(&Lifter) -> Option<()>) -> Option<Lifted> {
        let (lifter, start) = (Lifter::new(self, instr), self.emitter.program.borrow().nodes.len());
        let is_lifted = lift(&lifter).is_some();
        lifter.clear_scalable_parts();
        if self.emitter.is_ill_typed.take() || !is_lifted {
            self.emitter.program.borrow_mut().nodes.truncate(start);
            self.side_exits.borrow_mut().clear();
            return None;
        }
        Some(Lifted { writes: lifter.writes.take(), transfer: lifter.transfer.get() })
    }

    pub(super) fn commit(&self, writes: Vec<Write>) {
        for Write { slice, value, lanes } in writes {
            let instr = self.emitter.program.borrow().node(value).instr;
            self.emitter.instr.set(instr);
            self.emitter.emit(Kind::Set { slice, value, lanes }, 0);
        }
    }
}

impl Lifter<'_> {
    /// A generic instruction may lose a flag, but not gain one, whether or not its row knows what it promises.
    pub(super) fn keep_other_promises(&self) {
        let flags = self.instr.syntax().flags
            - self.modelled_flags.get()
            - INCIDENTAL_FLAGS
            - InstructionFlags::NO_FP_EXCEPTION;
        for flag in flags.iter() {
            let is_broken = self.opaque(("promise", flag.bits()), 1);
            for write in self.writes.borrow_mut().iter_mut() {
                write.value = self.poison(self.expr(write.value), is_broken).value;
            }
        }
    }

    /// Handles the definitions that a row has left out. `None` if one shows that the row does not fit.
    fn finish_known(&self) -> Option<()> {
        let (instr, opcode) = (self.instr, self.instr.opcode());
        if self.is_generic() {
            self.keep_other_promises();
        }
        let zero = &self.context.zero_registers;
        let discarded: Vec<_> = (0..instr.operands().len())
            .filter(|&index| instr.operands()[index].is_def())
            .filter(|&index| instr.operands()[index].reg().is_some_and(|reg| zero.contains(&reg)))
            .filter_map(|index| self.place(index))
            .collect();
        let is_discarded =
            |write: &Write| discarded.iter().any(|place| place.slices[0].variable == write.slice.variable);
        self.writes.borrow_mut().retain(|write| !is_discarded(write));
        if opcode.is(OpcodeFlags::CALL | OpcodeFlags::RETURN) || instr.is_debug() {
            return Some(());
        }

        self.clear_scalable_parts();
        let mut call = None;
        for (index, operand) in instr.operands().iter().enumerate() {
            let Some(place) = operand.is_def().then(|| self.place(index)).flatten() else { continue };
            let reg = operand.reg();
            if reg.is_some_and(|reg| zero.contains(&reg) || self.context.is_ambient(reg)) {
                continue;
            }
            let is_declared = !operand.is_implicit() || opcode.implicit_defs().any(|declared| Some(declared) == reg);
            if instr.name() == "KILL" || !is_declared {
                // Tests make up values with implicit operands.
                if !opcode.is_standard()
                    && !is_mark(self, operand)
                    && (reg.is_none() || self.writes.borrow().is_empty())
                {
                    return None;
                }
                self.leave_stale(&place.slices);
            } else if !place.slices.iter().any(|&slice| self.is_written(slice)) {
                let call = match call {
                    Some(call) => call,
                    None => *call.insert(self.call_on_all_reads()?),
                };
                self.define_unknown(call, index, key(index))?;
            }
        }
        Some(())
    }

    /// A write of a NEON register clears the SVE register around it, though passes take those bits to be undefined.
    fn clear_scalable_parts(&self) {
        let parts = &self.context.storage.scalable_parts;
        let around: Vec<_> = self.writes.borrow().iter().filter_map(|write| parts.get(&write.slice.variable)).collect();
        for &slice in around.into_iter().flatten().filter(|&&slice| !self.is_written(slice)) {
            // A standard opcode may come to no instruction at all.
            let value = if self.instr.opcode().is_standard() {
                self.emit(Kind::Get { slice, operand: None }, slice.bits).unary(Operator::KeptOrZero)
            } else {
                self.opaque("cleared", slice.bits)
            };
            self.write_slice(slice, value);
        }
    }

    fn is_written(&self, slice: Slice) -> bool {
        self.writes.borrow().iter().any(|write| write.slice.overlaps(slice))
    }

    /// Liveness takes these bits to be defined from here on, but they keep whatever they held. What that is, another
    /// version may rightly change.
    fn leave_stale(&self, slices: &[Slice]) {
        let is_read = |slice: Slice| {
            let reads = |(index, operand): (usize, &Operand)| {
                let covers =
                    |read: &Slice| read.overlaps(slice) && read.offset + read.bits >= slice.offset + slice.bits;
                operand.is_use() && self.place(index).is_some_and(|place| place.slices.iter().any(covers))
            };
            self.instr.operands().iter().enumerate().any(reads)
        };
        for &slice in slices.iter().filter(|&&slice| !is_read(slice)) {
            let end = slice.offset + slice.bits;
            let writes = self.writes.borrow();
            let written = writes.iter().filter(|write| write.slice.overlaps(slice));
            let start = written.map(|write| write.slice.offset + write.slice.bits).max().unwrap_or(slice.offset);
            drop(writes);
            if start < end {
                let slice = Slice { offset: start, bits: end - start, ..slice };
                let value = self.approximate(self.emit(Kind::Get { slice, operand: None }, slice.bits)).value;
                self.writes.borrow_mut().push(Write { slice, value, lanes: None });
            }
        }
    }

    /// An uninterpreted function of the opcode, its numbers, and all that its row has read.
    fn call_on_all_reads(&self) -> Option<super::Expr<'_>> {
        let operands = self.instr.operands();
        let numbers: Vec<_> = operands.iter().filter_map(Operand::immediate).collect();
        let mut call = calls::plain(key((self.instr.name(), numbers)), Effect::None);
        call.may_commute = self.instr.opcode().is(OpcodeFlags::COMMUTABLE);
        let inputs: Vec<_> = {
            let program = self.program.borrow();
            let own =
                program.nodes.iter().enumerate().rev().take_while(|(_, node)| node.instr == Some(self.instr.id()));
            let is_input = |node: &crate::program::Node| match node.kind {
                Kind::Get { .. } | Kind::Undefined | Kind::Output { .. } => true,
                Kind::Access(_) => node.bits > 0,
                _ => false,
            };
            own.filter(|(_, node)| is_input(node)).map(|(value, _)| value as u32).collect()
        };
        for value in inputs {
            self.pass_pieces(&mut call, &[self.expr(value)], Role::Operand, None);
        }
        // The result may depend on a register that the row had no need of, or on a symbol.
        for (index, operand) in operands.iter().enumerate() {
            let is_ambient = operand.is_implicit() && operand.reg().is_some_and(|reg| self.context.is_ambient(reg));
            if operand.is_use() && !self.is_absent(index) && !is_ambient && !is_mark(self, operand) {
                self.pass_operand(&mut call, index, false)?;
            } else if !operand.is_register() && operand.immediate().is_none() && self.slot(index).is_none() {
                let symbol = self.relocated(index);
                self.pass_pieces(&mut call, symbol.as_slice(), Role::Operand, None);
            }
        }
        Some(self.emit_call(call))
    }

    /// Leaves a mark that is the text of a directive, and the values of the registers that it describes.
    pub fn mark_unwind_directive(&self) -> Option<()> {
        let (text, isa) = (self.instr.operand_text(0), self.function().isa);
        let names = text.split([' ', ',']).filter_map(|word| word.strip_prefix('$'));
        let places = names.filter_map(|name| self.context.storage.place(isa.reg_named(name)?));
        let values: Vec<_> = places.flat_map(|place| self.read_place(place, None)).collect();
        self.call_of(calls::plain(key(text), Effect::Mark(Mark::UnwindDirective)), &values);
        Some(())
    }

    /// Leaves a mark that uses the operands from `first` on.
    pub fn mark_use(&self, first: usize) -> Option<()> {
        let mut call = calls::plain(key("use"), Effect::Mark(Mark::Use));
        for (index, operand) in self.instr.operands().iter().enumerate().skip(first) {
            operand.is_use().then_some(())?;
            self.pass_operand(&mut call, index, false)?;
            if self.is_vector_register(index) {
                call.lanes = self.active().map(|active| active.value);
            }
        }
        if !call.arguments.is_empty() {
            self.emit_call(call);
        }
        Some(())
    }

    pub fn mark_lifetime(&self) -> Option<()> {
        if self.context.interface.has_lifetimes {
            self.call_of(calls::plain(key(self.instr.name()), Effect::Mark(Mark::Lifetime)), &[self.address(0)?]);
        }
        Some(())
    }

    /// Opens or closes the frame of a call.
    pub fn adjust_call_frame(&self, is_opening: bool) -> Option<()> {
        let sizes: Vec<_> = self.instr.operands().iter().filter_map(Operand::immediate).collect();
        // With variable-sized objects, the space cannot be reserved once and for all.
        if self.function().frame.has_variable_sized_objects()
            && self.context.target.wave.is_none()
            && let Some((reg, &size)) = self.context.interface.stack_pointer.zip(sizes.first())
        {
            let name = self.function().isa.reg_name(reg);
            self.set(name, if is_opening { self.get(name)? - size } else { self.get(name)? + size })?;
        }
        if sizes.iter().any(|&size| size != 0) {
            self.call_of(calls::plain(key((is_opening, sizes)), Effect::Mark(Mark::CallFrame)), &[]);
        }
        // Flags that it lists are lost, if it becomes an addition.
        for (index, operand) in self.instr.operands().iter().enumerate() {
            if operand.is_def() && !operand.reg().is_some_and(|reg| self.context.is_ambient(reg)) {
                self.define_undefined(index)?;
            }
        }
        Some(())
    }
}
