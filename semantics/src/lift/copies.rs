//! The standard opcodes that only move bits, and the moves and spills that the description has recorded.

use isa::SubRegIdx;
use model::Operand;

use super::Lifter;
use super::expr::{Pieces, recut, total_bits};
use super::places::Owner;
use crate::Operator;
use crate::program::{Kind, Slice};
use crate::storage::Place;
use crate::targets::Above;

impl Lifter<'_> {
    /// From one operand to another, as `COPY` does.
    pub fn copy(&self, to: usize, from: usize) -> Option<()> {
        let (operand, place) = (self.instr.operand(to)?, self.place(to)?);
        if let Some(wave) = self.context.target.wave
            && (place.bits() == 1) != (self.bits(from)? == 1)
            && let Some(value) = (wave.convert_condition)(self, from, place.bits())
        {
            return self.write(to, value);
        }
        // A part that joins other parts leaves them alone.
        let keeps_rest = operand.subreg.is_some() && operand.reads();
        self.discard_other_parts(to, &place);
        self.copy_into(&place, from, keeps_rest)
    }

    /// Registers of different widths share their low bits.
    pub(super) fn copy_into(&self, place: &Place, from: usize, keeps_rest: bool) -> Option<()> {
        let source = self.place(from)?;
        let mut pieces = self.read_pieces(from)?;
        let missing = place.bits().saturating_sub(total_bits(&pieces));
        // In a copy between classes of one register, the bits above the narrower may be what was there.
        pieces.extend((0..missing).step_by(128).map(|done| self.undefined((missing - done).min(128))));
        self.write_place(place, &pieces);
        if keeps_rest || place.above.is_empty() {
            return Some(());
        }
        let is_physical = self.program.borrow().variables[place.slices[0].variable as usize].register.is_some();
        let container = self.container_bits(place);
        let above = (self.context.target.above)(self.instr, place.bits(), container);
        let is_alike = self.container_bits(&source) == container && source.bits() == place.bits();
        let is_read = self.instr.operand(from).is_some_and(Operand::reads) || self.instr.is_in_bundle();
        let is_zero = self.read_whole_wave(from)?.iter().all(|piece| piece.as_constant() == Some(0));
        for (position, &slice) in place.above.iter().enumerate() {
            let kept = source.above.get(position).filter(|kept| is_alike && kept.bits == slice.bits);
            let get = |&slice: &Slice| self.emit(Kind::Get { slice, operand: None }, slice.bits);
            let value = match (above, kept) {
                (Above::Kept, _) if is_physical => continue,
                (Above::Kept | Above::Undefined, _) => self.undefined(slice.bits),
                _ if !is_read => self.undefined(slice.bits),
                (Above::Zero, Some(kept)) if !is_zero => get(kept).unary(Operator::KeptOrZero),
                (Above::Zero, _) => self.constant(0, slice.bits),
                (Above::Unknown, Some(kept)) => self.approximate(get(kept)),
                (Above::Unknown, None) => self.unknown_above(&pieces, slice.bits),
            };
            self.write_slice(slice, value);
        }
        Some(())
    }

    pub fn define_undefined(&self, index: usize) -> Option<()> {
        let place = self.place(index)?;
        let is_whole_virtual = self.instr.operand(index).is_some_and(|it| it.vreg().is_some() && it.subreg.is_none());
        self.discard_other_parts(index, &place);
        for &slice in place.slices.iter().chain(place.above.iter().filter(|_| is_whole_virtual)) {
            self.write_slice(slice, self.undefined(slice.bits));
        }
        Some(())
    }

    /// Copies an operand into the part of the result that another operand gives the index of.
    pub fn copy_into_part(&self, from: usize, part: usize, keeps_rest: bool) -> Option<()> {
        let place = self.part(0, self.subreg_index(part)?)?;
        self.copy_into(&place, from, keeps_rest)
    }

    /// The part of a register that another operand gives the index of.
    pub fn read_part(&self, index: usize, part: usize) -> Option<Pieces<'_>> {
        Some(self.read_place(&*self.part(index, self.subreg_index(part)?)?, Some(index)))
    }

    /// Whether the part of the result that an operand gives the index of starts its container.
    pub fn is_low_part_of_container(&self, part: usize) -> Option<bool> {
        let (whole, part) = (self.place(0)?, self.part(0, self.subreg_index(part)?)?);
        let above: u32 = part.above.iter().map(|slice| slice.bits).sum();
        Some(part.bits() + above >= whole.bits())
    }

    fn subreg_index(&self, index: usize) -> Option<SubRegIdx> {
        self.function().isa.subreg_numbered(self.immediate(index)?)
    }

    fn part(&self, index: usize, part: SubRegIdx) -> Option<std::rc::Rc<Place>> {
        let operand = self.instr.operand(index).filter(|operand| operand.subreg.is_none())?;
        match operand.vreg() {
            Some(vreg) => self.context.places.of_virtual(self, Owner::Virtual(vreg), Some(part)),
            None => self.context.storage.place(self.function().isa.sub_reg(operand.reg()?, part)?).cloned(),
        }
    }

    /// Leaves an input of a phi for its block to pick up.
    pub(super) fn send_to_phi(&self, input: usize) -> Option<()> {
        let place = self.context.places.of_virtual(self, Owner::PhiInput(self.instr.operand(0)?.vreg()?), None)?;
        if let Some(wave) = self.context.target.wave
            && (place.bits() == 1) != (self.bits(input)? == 1)
            && let Some(value) = (wave.convert_condition)(self, input, place.bits())
        {
            self.write_place(&place, &[value]);
            return Some(());
        }
        self.copy_into(&place, input, false)
    }

    pub(super) fn receive_in_phi(&self) -> Option<()> {
        let from = self.context.places.of_virtual(self, Owner::PhiInput(self.instr.operand(0)?.vreg()?), None)?;
        let to = self.place(0)?;
        let whole = |place: &Place| Place {
            slices: place.slices.iter().chain(&place.above).copied().collect(),
            ..Place::default()
        };
        self.write_place(&whole(&to), &self.read_place(&whole(&from), None));
        if self.is_generic() {
            self.keep_other_promises();
        }
        Some(())
    }

    /// An opcode with which LLVM copies, spills or reloads a whole register.
    pub(super) fn recorded_move(&self) -> Option<()> {
        let opcode = self.instr.opcode();
        let is_plain = |used: &[usize], immediate: &dyn Fn(usize) -> Option<i64>| {
            (0..opcode.slot_count()).filter(|slot| !used.contains(slot)).all(|slot| match immediate(slot) {
                Some(value) => self.immediate(slot) == Some(value),
                None => self.is_absent(slot),
            })
        };
        if let Some(isa::recorded::Move { sources: (first, second) }) = opcode.plain_move() {
            let is_move = is_plain(&[0, first, second.unwrap_or(first)], &|slot| opcode.move_immediate(slot))
                && second.is_none_or(|second| self.are_same(first, second));
            let pieces = recut(&self.read_pieces(first).filter(|_| is_move)?, std::iter::repeat(128));
            return self.write_pieces(0, &pieces);
        }
        let spill = opcode.spill()?;
        let class = self.function().slot_class(opcode.slot(spill.data_slot)?);
        let bits = class.map_or(self.bits(spill.data_slot)?, |class| self.function().subtarget.class_bits(class));
        let is_whole = bits <= spill.bytes * 8
            && is_plain(&[spill.data_slot, spill.frame_slot], &|slot| opcode.spill_immediate(slot));
        // Another spill of the same size may lay the register out in another way.
        let slot = self.slot(spill.frame_slot)?;
        let has_partner = opcode.spill_partner().is_some_and(|it| self.context.spills.contains(&(slot.id, it)));
        (is_whole && (has_partner || !spill.is_reload))
            .then(|| self.spill(spill.data_slot, spill.frame_slot, spill.bytes))?
    }
}
