//! Calls, returns, and what else is an uninterpreted function.

use isa::Reg;
use mir::body::OperandKind;
use model::Operand;

use super::Lifter;
use super::expr::{Expr, lanes_of};
use super::instruction::Transfer;
use crate::program::{Argument, Call, Effect, Kind, Mark, Role, Slice};
use crate::storage::Place;
use crate::{Key, key};

/// A call with no arguments yet, of which nothing is known.
pub(super) fn plain(shape: Key, effect: Effect) -> Call {
    Call {
        shape,
        arguments: Vec::new(),
        effect,
        is_known: false,
        is_ordered_access: false,
        may_commute: false,
        may_trap: false,
        lanes: None,
        crosses_lanes: false,
    }
}

impl Lifter<'_> {
    /// A function that has a name but no formula. Rows that share the name are known to agree.
    pub fn uninterpreted<'e>(&'e self, name: &str, bits: u32, arguments: &[Expr<'e>]) -> Expr<'e> {
        let call = self.call_of(plain(key((name, bits)), Effect::None), arguments);
        self.output(call, 0, bits)
    }

    /// An instruction that no access may pass, and that is known to matter.
    pub fn barrier(&self, name: &str, arguments: &[Expr]) -> Option<()> {
        self.call_of(Call { is_known: true, ..plain(key(name), Effect::Barrier) }, arguments);
        Some(())
    }

    /// Records that the instruction depends on values which its formula leaves out.
    pub fn depend_on(&self, values: &[Expr]) {
        self.call_of(plain(key("dependence"), Effect::Mark(Mark::Dependence)), values);
    }

    /// A call of `callee` with the instruction's implicit operands and register mask.
    pub fn call(&self, callee: Expr) -> Option<()> {
        let call = self.transfer_to(callee, "call", Effect::Barrier)?;
        self.define_results_of_call(call)
    }

    pub fn tail_call(&self, callee: Expr) -> Option<()> {
        self.transfer_to(callee, "tail call", Effect::Return)?;
        self.transfer.set(Some(Transfer::Stop));
        Some(())
    }

    fn transfer_to(&self, callee: Expr, name: &str, effect: Effect) -> Option<Expr<'_>> {
        let operands = self.instr.operands();
        // A pass may turn an instruction into a call of the runtime library, but no other call comes or goes.
        let library = operands.iter().position(|it| matches!(it.kind(), OperandKind::ExternalSymbol));
        let shape = key((name, library.map(|index| self.instr.operand_text(index))));
        let mut call = Call { is_known: library.is_none(), ..plain(shape, effect) };
        call.arguments.push(Argument { value: callee.value, role: Role::Operand, register: None });
        self.pass_registers(&mut call, self.instr.opcode().slot_count())?;
        Some(self.emit_call(call))
    }

    /// A return of the registers in the operands from `first` on. `details` are what else matters about it.
    pub fn return_with(&self, first: usize, details: &[Expr]) -> Option<()> {
        let mut call = Call { is_known: true, ..plain(key("return"), Effect::Return) };
        let detail = |it: &Expr| Argument { value: it.value, role: Role::Operand, register: None };
        call.arguments.extend(details.iter().map(detail));
        self.pass_registers(&mut call, first)?;
        self.emit_call(call);
        self.transfer.set(Some(Transfer::Stop));
        Some(())
    }

    /// The end of a GPU's thread, after which no one sees a register but those that the operands from `first` on name.
    pub fn end_program(&self, first: usize) -> Option<()> {
        let mut call = Call { is_known: true, ..plain(key("end"), Effect::Return) };
        for (index, operand) in self.instr.operands().iter().enumerate().skip(first) {
            if operand.is_use() && !self.is_absent(index) {
                call.lanes = self.active().map(|active| active.value);
                self.pass_operand(&mut call, index, false)?;
            }
        }
        self.emit_call(call);
        self.transfer.set(Some(Transfer::Stop));
        Some(())
    }

    pub(super) fn leave_registers(&self) -> Option<()> {
        let mut call = plain(key("stop"), Effect::Return);
        for &reg in &self.context.interface.left_at_end {
            self.pass_pieces(
                &mut call,
                &self.read_place(self.context.storage.place(reg)?, None),
                Role::Reserved,
                Some(reg),
            );
        }
        self.emit_call(call);
        Some(())
    }

    /// Adds the registers that a callee or the caller gets to see.
    fn pass_registers(&self, call: &mut Call, first: usize) -> Option<()> {
        call.lanes = self.active().map(|active| active.value);
        let declared = |operand: &Operand| self.instr.opcode().implicit_uses().any(|reg| operand.reg() == Some(reg));
        let mut passed: Vec<usize> = (first..self.instr.operands().len()).collect();
        passed.retain(|&index| {
            let operand = &self.instr.operands()[index];
            let is_reserved = operand.reg().is_some_and(|reg| self.context.is_ambient(reg));
            operand.is_use() && !self.is_absent(index) && !is_reserved && !declared(operand)
        });
        passed.sort_by_key(|&index| self.instr.operands()[index].reg());
        for index in passed {
            self.pass_operand(call, index, true)?;
        }
        self.pass_surroundings(call);
        Some(())
    }

    /// With `is_fixed`, it matters which physical register the operand is.
    pub(super) fn pass_operand(&self, call: &mut Call, index: usize, is_fixed: bool) -> Option<()> {
        let pieces = if call.crosses_lanes { self.read_whole_wave(index)? } else { self.read_pieces(index)? };
        let reg = self.instr.operand(index)?.reg().filter(|_| is_fixed);
        self.pass_pieces(call, &pieces, Role::Operand, reg);
        Some(())
    }

    pub(super) fn pass_pieces(&self, call: &mut Call, pieces: &[Expr], role: Role, reg: Option<Reg>) {
        for (position, piece) in lanes_of(pieces, self.context.target.variable_bits).into_iter().enumerate() {
            call.arguments.push(Argument { value: piece.value, role, register: reg.map(|reg| (reg, position as u32)) });
        }
    }

    /// Adds the registers that matter to a call or a return though no operand need name them.
    pub(super) fn pass_surroundings(&self, call: &mut Call) {
        let interface = self.context.interface;
        let saved = if matches!(call.effect, Effect::Return) { &interface.callee_saved[..] } else { &[] };
        let stack_pointer = interface.stack_pointer.iter().map(|&reg| (reg, Role::StackPointer));
        let reserved = interface.reserved.iter().map(|&reg| (reg, Role::Reserved));
        for (reg, role) in stack_pointer.chain(reserved).chain(saved.iter().map(|&reg| (reg, Role::CalleeSaved))) {
            if let Some(place) = self.context.storage.place(reg) {
                self.pass_pieces(call, &self.read_place(place, None), role, Some(reg));
            }
        }
        let Some(active) = self.active().filter(|_| matches!(call.effect, Effect::Return)) else { return };
        for &reg in &interface.whole_wave {
            let inactive =
                |&slice: &Slice| (!active).select(self.emit(Kind::Get { slice, operand: None }, slice.bits), 0);
            let pieces: Vec<_> = self.context.storage.slices(reg).iter().map(inactive).collect();
            self.pass_pieces(call, &pieces, Role::InactiveLanes, Some(reg));
        }
    }

    /// Clobbers what the mask does not keep, and gives the registers that the call defines its results.
    pub(super) fn define_results_of_call(&self, call: Expr) -> Option<()> {
        self.clobber();
        self.change_float_control(call);
        for (index, operand) in self.instr.operands().iter().enumerate() {
            let is_kept = operand.reg().is_some_and(|reg| self.context.is_ambient(reg) && operand.is_implicit());
            if !operand.is_def() || self.is_absent(index) || is_kept {
                continue;
            }
            let place = self.place(index)?;
            self.discard_other_parts(index, &place);
            for (position, &slice) in place.slices.iter().enumerate() {
                // Registers that overlap must get the same bits.
                let variable = self.program.borrow().variables[slice.variable as usize];
                let name = variable.register.map_or(key((index, position)), key);
                let result = self.output(call, name, variable.bits).extract(slice.offset, slice.bits);
                let is_scalar = self.context.target.wave.is_some() && !variable.is_per_lane;
                self.write_slice(slice, if is_scalar { self.of_first_lane(result) } else { result });
            }
        }
        Some(())
    }

    /// Only a `strictfp` function has to expect that others set the rounding mode.
    pub(super) fn change_float_control(&self, call: Expr) {
        let control = crate::float_control(self.function()).filter(|_| self.function().attribute("strictfp").is_some());
        for &slice in control.map_or(&[][..], |reg| self.context.storage.slices(reg)) {
            self.write_slice(slice, self.approximate(self.output(call, key("float control"), slice.bits)));
        }
    }

    /// What lane 0 has, which is the same for the whole wave.
    pub(super) fn of_first_lane<'e>(&'e self, value: Expr<'e>) -> Expr<'e> {
        self.apply(crate::Operator::ReadLane, value.bits, &[value, self.constant(0, 32)])
    }

    pub(super) fn clobber(&self) {
        for mask in self.instr.operands().iter().filter(|operand| operand.is_mask()) {
            for &slice in self.context.clobbered_by(mask).iter() {
                self.write_slice(slice, self.undefined(slice.bits));
            }
        }
    }

    /// Gives the exception registers what the unwinder leaves in them.
    pub(super) fn catch_exception(&self) -> Option<()> {
        let call = self.call_of(plain(key("catch"), Effect::Barrier), &[]);
        for reg in self.function().subtarget.exception_registers() {
            let Some(Place { slices, above }) = self.context.storage.place(reg).map(|place| &**place) else { continue };
            for &slice @ Slice { bits, .. } in slices.iter().chain(above) {
                self.write_slice(slice, self.output(call, key((reg, slice)), bits));
            }
        }
        Some(())
    }

    /// For a comparison that raises an exception on a quiet NaN too.
    pub fn signal_on_quiet_nans(&self, of: &[Expr]) {
        if self.may_raise_float_exception() {
            self.call_of(plain(key("signalling comparison"), Effect::Mark(Mark::FloatException)), of);
        }
    }

    pub(super) fn raise_float_exception(&self, of: &[Expr]) {
        let lanes = self.active().map(|active| active.value);
        self.call_of(Call { lanes, ..plain(key("float exception"), Effect::Mark(Mark::FloatException)) }, of);
    }

    /// What an unknown target leaves above a narrow result.
    pub(super) fn unknown_above(&self, result: &[Expr], bits: u32) -> Expr<'_> {
        let call = self.call_of(plain(key(("above", self.instr.name())), Effect::None), result);
        self.approximate(self.output(call, 0, bits))
    }

    pub(super) fn call_of(&self, mut call: Call, values: &[Expr]) -> Expr<'_> {
        let argument = |it: &Expr| Argument { value: it.value, role: Role::Operand, register: None };
        call.arguments.extend(values.iter().map(argument));
        self.emit_call(call)
    }

    pub(super) fn emit_call(&self, call: Call) -> Expr<'_> {
        let index = self.program.borrow().calls.len() as u32;
        self.program.borrow_mut().calls.push(call);
        self.emit(Kind::Call(index), 0)
    }

    pub(super) fn output(&self, call: Expr, name: Key, bits: u32) -> Expr<'_> {
        self.emit(Kind::Output { call: call.value, name }, bits)
    }
}
