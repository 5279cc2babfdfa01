//! Lifts one instruction. The rows of the targets' tables are written with these methods.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use isa::Reg;
use mir::body::{InstructionFlags, OperandKind, RegisterFlags};
use model::{BlockId, Function, Instr, Operand, Value as Named};
use smallvec::SmallVec;

use super::expr::{Expr, Pieces, lanes_of, recut, total_bits};
use super::places::Owner;
use super::{Context, Emitter};
use crate::program::{Kind, Slice, Value};
use crate::storage::Place;
use crate::targets::Above;
use crate::{MAX_BITS, Operator};

/// Every read sees the registers as they were before the instruction, wherever it stands among the writes.
///
/// On a GPU, reads and writes of vector registers concern only the active lanes, unless they say otherwise.
pub(crate) struct Lifter<'l> {
    pub(super) context: &'l Context<'l>,
    pub instr: Instr<'l>,
    pub(super) writes: RefCell<Vec<Write>>,
    pub(super) transfer: Cell<Option<Transfer>>,
    active: Cell<Option<Value>>,
    /// Whether it has made a volatile or atomic load, and such a store.
    pub(super) has_ordered_access: [Cell<bool>; 2],
    /// The flags whose promises the row has given a meaning.
    pub(super) modelled_flags: Cell<InstructionFlags>,
    /// Reads of one register that are marked `undef` agree within the instruction.
    undefined: RefCell<SmallVec<[(Slice, Value); 2]>>,
    /// The places of the first operands, which are asked for again and again.
    places: [OnceCell<Option<Rc<Place>>>; 8],
}

#[derive(Clone, Copy)]
pub(super) struct Write {
    pub slice: Slice,
    pub value: Value,
    pub lanes: Option<Value>,
}

/// Where control goes after an instruction, if not to the next.
#[derive(Clone, Copy)]
pub(super) enum Transfer {
    Jump(BlockId),
    Branch(Value, BlockId),
    Indirect(Value),
    Stop,
}

impl<'l> std::ops::Deref for Lifter<'l> {
    type Target = Emitter;

    fn deref(&self) -> &Emitter {
        &self.context.emitter
    }
}

impl<'l> Lifter<'l> {
    pub(super) fn new(context: &'l Context<'l>, instr: Instr<'l>) -> Lifter<'l> {
        context.emitter.instr.set(Some(instr.id()));
        let (writes, undefined, places) = Default::default();
        Lifter {
            context,
            instr,
            writes,
            transfer: Cell::new(None),
            active: Cell::new(None),
            has_ordered_access: Default::default(),
            modelled_flags: Cell::new(InstructionFlags::empty()),
            undefined,
            places,
        }
    }

    pub fn function(&self) -> &'l Function<'l> {
        self.context.function
    }

    pub fn pointer_bits(&self) -> u32 {
        self.function().subtarget.pointer_bits(0)
    }

    pub fn has_feature(&self, feature: &str) -> bool {
        self.function().subtarget.has(feature)
    }

    pub fn is_allocated(&self) -> bool {
        self.context.interface.is_allocated
    }

    /// A plain number. One with target flags is not.
    pub fn immediate(&self, index: usize) -> Option<i64> {
        self.instr.operand(index)?.immediate().filter(|_| self.target_flags(index).is_empty())
    }

    /// Whether the operand is `$noreg`.
    pub fn is_absent(&self, index: usize) -> bool {
        self.instr.operand(index).is_some_and(|operand| operand.value == Named::Physical(Reg::NONE))
    }

    /// Whether two operands name the same bits of one register, so that they are equal even if those are undefined.
    pub fn are_same(&self, first: usize, second: usize) -> bool {
        let name = |index| self.instr.operand(index).filter(|it| it.is_register()).map(|it| (it.value, it.subreg));
        name(first).is_some() && name(first) == name(second)
    }

    /// The width of a register operand.
    pub fn bits(&self, index: usize) -> Option<u32> {
        Some(self.place(index)?.bits())
    }

    /// A register operand of no more than [`MAX_BITS`].
    pub fn read(&self, index: usize) -> Option<Expr<'_>> {
        self.join(&self.read_pieces(index)?)
    }

    /// The low bits of a register, or a number or an address of that width.
    pub fn operand(&self, index: usize, bits: u32) -> Option<Expr<'_>> {
        let operand = self.instr.operand(index)?;
        if operand.is_register() {
            return recut(&self.read_pieces(index)?, [bits]).pop().filter(|low| low.bits == bits);
        }
        match (self.immediate(index), *operand.kind()) {
            (Some(value), _) => (self.context.target.encodes)(self, value, bits).then(|| self.constant(value, bits)),
            (_, OperandKind::TypedInteger { .. }) => {
                let literal = self.instr.operand_text(index).split_whitespace().nth(1)?;
                let value = match literal {
                    "true" => 1,
                    "false" => 0,
                    _ => literal.parse::<i128>().ok().or(literal.parse::<u128>().ok().map(|it| it as i128))?,
                };
                Some(self.constant(value, bits))
            }
            (_, OperandKind::Float { bits: own }) if own == bits => {
                let (ty, literal) = self.instr.operand_text(index).split_once(' ')?;
                let value = crate::float::parse(literal.trim(), bits).filter(|_| ty != "bfloat")?;
                Some(self.constant(value as i128, bits))
            }
            _ => Some(self.relocated(index)?.zext(bits)),
        }
    }

    /// The elements of a vector, or any register in pieces of one width.
    pub fn read_lanes(&self, index: usize, bits: u32) -> Option<Pieces<'_>> {
        let pieces = self.read_pieces(index)?;
        ((1..=MAX_BITS).contains(&bits) && total_bits(&pieces).is_multiple_of(bits)).then(|| lanes_of(&pieces, bits))
    }

    pub fn read_pieces(&self, index: usize) -> Option<Pieces<'_>> {
        let mut pieces = self.read_whole_wave(index)?;
        for (piece, slice) in pieces.iter_mut().zip(&self.place(index)?.slices) {
            *piece = self.in_active_lanes(*piece, *slice);
        }
        Some(pieces)
    }

    /// A register operand with its inactive lanes.
    pub fn read_whole_wave(&self, index: usize) -> Option<Pieces<'_>> {
        let (operand, place) = (self.instr.operand(index)?, self.place(index)?);
        let reg = operand.reg().unwrap_or(Reg::NONE);
        if self.context.placeholder_registers.contains(&reg) {
            let name = self.function().isa.reg_name(reg);
            return Some(place.slices.iter().map(|slice| self.opaque((name, slice), slice.bits)).collect());
        }
        if self.context.zero_registers.contains(&reg) {
            return Some(place.slices.iter().map(|slice| self.constant(0, slice.bits)).collect());
        }
        // A reserved register always holds its value, and llc marks reads of it `undef` just to keep liveness quiet.
        let is_undefined = operand.has(RegisterFlags::UNDEF)
            && operand.is_use()
            && !self.context.is_literal
            && !operand.reg().is_some_and(|reg| self.function().reserved().contains(reg));
        if is_undefined && self.is_read_twice(index) {
            return Some(place.slices.iter().map(|slice| self.opaque("read twice", slice.bits)).collect());
        }
        let read = |&slice: &Slice| {
            if is_undefined { self.undefined_read(slice, index) } else { self.read_slice(slice, index) }
        };
        Some(place.slices.iter().map(read).collect())
    }

    /// Two reads of an undefined register agree, which is how `EOR` makes a zero. A widened move needs no such thing.
    fn is_read_twice(&self, index: usize) -> bool {
        let (operands, isa) = (self.instr.operands(), self.function().isa);
        let is_twin = |other: usize| {
            other != index && operands[other].is_use() && !operands[other].is_implicit() && self.are_same(index, other)
        };
        let is_needed_part = |it: &Operand| {
            it.is_use() && it.reads() && it.reg().zip(operands[index].reg()).is_some_and(|(a, b)| isa.overlap(a, b))
        };
        !self.instr.opcode().is_standard() && (0..operands.len()).any(is_twin) && !operands.iter().any(is_needed_part)
    }

    pub(super) fn read_slice(&self, slice: Slice, index: usize) -> Expr<'_> {
        self.emit(Kind::Get { slice, operand: u16::try_from(index).ok() }, slice.bits)
    }

    fn undefined_read(&self, slice: Slice, index: usize) -> Expr<'_> {
        let mut known = self.undefined.borrow_mut();
        if let Some(&(_, value)) = known.iter().find(|(other, _)| *other == slice) {
            return self.expr(value);
        }
        // A widened move names the part that it needs in an implicit operand.
        let mut value = self.read_slice(self.context.places.never_written(self, slice.bits), index);
        for (index, operand) in self.instr.operands().iter().enumerate() {
            let Some(place) =
                (operand.is_implicit() && operand.is_use() && operand.reads()).then(|| self.place(index)).flatten()
            else {
                continue;
            };
            for &part in place.slices.iter().filter(|part| slice.contains(**part)) {
                value = value.insert(part.offset - slice.offset, self.read_slice(part, index));
            }
        }
        known.push((slice, value.value));
        value
    }

    /// A physical register by its name, through the implicit operand that reads it if there is one.
    pub fn get(&self, name: &str) -> Option<Expr<'_>> {
        self.get_register(self.function().isa.reg_named(name)?)
    }

    fn get_register(&self, reg: Reg) -> Option<Expr<'_>> {
        let reads = |operand: &Operand| operand.is_use() && operand.is_implicit() && operand.reg() == Some(reg);
        match self.instr.operands().iter().position(reads) {
            Some(index) => self.read(index),
            None => self.join(&self.read_place(self.context.storage.place(reg)?, None)),
        }
    }

    pub(super) fn read_place(&self, place: &Place, operand: Option<usize>) -> Pieces<'_> {
        let operand = operand.and_then(|index| u16::try_from(index).ok());
        let read = |&slice: &Slice| self.in_active_lanes(self.emit(Kind::Get { slice, operand }, slice.bits), slice);
        place.slices.iter().map(read).collect()
    }

    pub fn join<'e>(&'e self, pieces: &[Expr<'e>]) -> Option<Expr<'e>> {
        (total_bits(pieces) <= MAX_BITS).then(|| pieces.iter().copied().reduce(Expr::concat))?
    }

    /// The value must be as wide as the register.
    pub fn write(&self, index: usize, value: Expr) -> Option<()> {
        self.write_pieces(index, &[value])
    }

    pub fn write_pieces(&self, index: usize, pieces: &[Expr]) -> Option<()> {
        let (operand, place) = (self.instr.operand(index).filter(|it| it.is_def())?, self.place(index)?);
        if total_bits(pieces) != place.bits() {
            return None;
        }
        let above = (self.context.target.above)(self.instr, place.bits(), self.container_bits(&place));
        self.discard_other_parts(index, &place);
        self.write_place(&place, pieces);
        for &slice in &place.above {
            match above {
                Above::Zero => self.write_slice(slice, self.constant(0, slice.bits)),
                Above::Kept if operand.vreg().is_none() || operand.subreg.is_some() => {}
                Above::Kept | Above::Undefined => self.write_slice(slice, self.undefined(slice.bits)),
                Above::Unknown => self.write_slice(slice, self.unknown_above(pieces, slice.bits)),
            }
        }
        Some(())
    }

    /// Writes the inactive lanes too.
    pub fn write_whole_wave(&self, index: usize, pieces: &[Expr]) -> Option<()> {
        let first = self.writes.borrow().len();
        self.write_pieces(index, pieces)?;
        self.include_inactive_lanes(first);
        Some(())
    }

    /// For the writes from the one with this number on.
    pub(super) fn include_inactive_lanes(&self, first: usize) {
        for write in &mut self.writes.borrow_mut()[first..] {
            write.lanes = None;
        }
    }

    /// A physical register by its name.
    pub fn set(&self, name: &str, value: Expr) -> Option<()> {
        let place = self.context.storage.place(self.function().isa.reg_named(name)?)?;
        (place.bits() == value.bits).then(|| self.write_place(place, &[value]))?;
        if (self.context.target.above)(self.instr, place.bits(), self.container_bits(place)) == Above::Zero {
            for &slice in &place.above {
                self.write_slice(slice, self.constant(0, slice.bits));
            }
        }
        Some(())
    }

    /// Like [`Self::set`], with zeros in the bits of the register that `value` has none for, as in a register of flags.
    pub fn set_low(&self, name: &str, value: Expr) -> Option<()> {
        let place = self.context.storage.place(self.function().isa.reg_named(name)?)?;
        self.set(name, value.zext(place.bits()))
    }

    /// `undef` on the definition of a part leaves the rest of a virtual register undefined.
    pub(super) fn discard_other_parts(&self, index: usize, part: &Place) {
        let Some(operand) = self.instr.operand(index).filter(|it| it.subreg.is_some() && it.has(RegisterFlags::UNDEF))
        else {
            return;
        };
        let whole = operand.vreg().and_then(|vreg| self.context.places.of_virtual(self, Owner::Virtual(vreg), None));
        // Another result of the same instruction may be one of those parts.
        for &slice in whole.iter().flat_map(|whole| &whole.slices) {
            let is_written = self.writes.borrow().iter().any(|write| write.slice.variable == slice.variable);
            if !is_written && !part.slices.contains(&slice) {
                self.write_slice(slice, self.undefined(slice.bits));
            }
        }
    }

    pub(super) fn write_place(&self, place: &Place, pieces: &[Expr]) {
        for (value, &slice) in recut(pieces, place.slices.iter().map(|slice| slice.bits)).into_iter().zip(&place.slices)
        {
            self.write_slice(slice, value);
        }
    }

    pub(super) fn write_slice(&self, slice: Slice, value: Expr) {
        self.require(slice.bits == value.bits);
        let lanes = if self.is_per_lane(slice) { self.active().map(|active| active.value) } else { None };
        self.writes.borrow_mut().push(Write { slice, value: value.value, lanes });
    }

    /// The width of the variables that the first bits of a place lie in, and that a write may clear.
    pub(super) fn container_bits(&self, place: &Place) -> u32 {
        place.slices.first().map_or(0, |slice| self.program.borrow().variables[slice.variable as usize].bits)
    }

    pub(super) fn place(&self, index: usize) -> Option<Rc<Place>> {
        match self.places.get(index) {
            Some(place) => place.get_or_init(|| self.find_place(index)).clone(),
            None => self.find_place(index),
        }
    }

    fn find_place(&self, index: usize) -> Option<Rc<Place>> {
        let (operand, context) = (self.instr.operand(index)?, self.context);
        let place = match (operand.vreg(), operand.subreg) {
            (Some(vreg), part) => context.places.of_virtual(self, Owner::Virtual(vreg), part)?,
            (None, Some(part)) => {
                Rc::clone(context.storage.place(context.function.isa.sub_reg(operand.reg()?, part)?)?)
            }
            (None, None) => Rc::clone(context.storage.place(operand.reg()?)?),
        };
        let slot = self.instr.opcode().slot(index).filter(|_| !context.target.narrow_classes.is_empty());
        let class = slot.and_then(|slot| context.function.slot_class(slot));
        Some(match class.and_then(|class| context.places.narrow_bits(class)) {
            Some(bits) if bits < place.bits() => Rc::new(place.narrowed(bits)),
            _ => place,
        })
    }

    pub(super) fn is_per_lane(&self, slice: Slice) -> bool {
        self.program.borrow().variables[slice.variable as usize].is_per_lane
    }

    /// Whether each thread of a wave has a register of its own for the operand.
    pub fn is_vector_register(&self, index: usize) -> bool {
        self.place(index).is_some_and(|place| place.slices.first().is_some_and(|&slice| self.is_per_lane(slice)))
    }

    /// On a GPU, the bit that is set in the lanes which execute the instruction.
    pub fn active(&self) -> Option<Expr<'_>> {
        if self.active.get().is_none() {
            let mask = self.get_register(self.context.execution_mask?)?;
            self.active.set(Some(self.apply(Operator::LaneBit, 1, &[mask]).value));
        }
        self.active.get().map(|value| self.expr(value))
    }

    fn in_active_lanes<'e>(&'e self, value: Expr<'e>, slice: Slice) -> Expr<'e> {
        match self.is_per_lane(slice).then(|| self.active()).flatten() {
            Some(active) => self.apply(Operator::Active, value.bits, &[active, value]),
            None => value,
        }
    }

    pub fn jump(&self, index: usize) -> Option<()> {
        self.transfer.set(Some(Transfer::Jump(self.instr.operand(index)?.block()?)));
        Some(())
    }

    /// To the block in an operand, if one bit is set.
    pub fn branch_if(&self, condition: Expr, index: usize) -> Option<()> {
        self.require(condition.bits == 1);
        self.transfer.set(Some(Transfer::Branch(condition.value, self.instr.operand(index)?.block()?)));
        Some(())
    }

    pub fn jump_to(&self, address: Expr) -> Option<()> {
        self.transfer.set(Some(Transfer::Indirect(address.value)));
        Some(())
    }
}
