//! Loads and stores.

use std::rc::Rc;

use mir::body::{MemoryFlags, MemoryOperand, OperandKind};
use model::StackObject;

use super::expr::{Expr, Pieces, lanes_of, total_bits};
use super::places::MAX_PLACE_BITS;
use super::{Lifter, calls};
use crate::claims::Claims;
use crate::program::{Access, Alignment, Call, Effect, Kind, Space, Symbol};
use crate::storage::Place;
use crate::{Key, Operator, key};

/// Where an access goes, and how.
#[derive(Clone, Copy)]
pub(crate) struct Location<'e> {
    pub address: Expr<'e>,
    pub space: Space,
    /// See [`Access::policy`].
    pub policy: Key,
    /// On a GPU, each active lane makes an access of its own.
    pub is_per_lane: bool,
    /// It is a push or a pop, which has no memory operand and yet is not volatile.
    pub is_plain: bool,
}

impl<'e> From<Expr<'e>> for Location<'e> {
    fn from(address: Expr<'e>) -> Location<'e> {
        Location { address, space: Space::Global, policy: 0, is_per_lane: false, is_plain: false }
    }
}

impl Lifter<'_> {
    pub fn load<'e>(&'e self, from: impl Into<Location<'e>>, bits: u32) -> Option<Expr<'e>> {
        self.join(&self.load_pieces(from, bits)?)
    }

    pub fn load_pieces<'e>(&'e self, from: impl Into<Location<'e>>, bits: u32) -> Option<Pieces<'e>> {
        let from = from.into();
        self.check_access(bits)?;
        if let Some(place) = self.slot_at(from, bits) {
            return Some(self.read_place(&place, self.frame_operand()));
        }
        let step = self.context.target.variable_bits;
        let widths = (0..bits).step_by(step as usize).map(|offset| (offset, step.min(bits - offset)));
        if self.is_ordered() {
            let call = self.ordered_access(from, bits, &[]);
            return Some(widths.map(|(offset, bits)| self.output(call, key(offset), bits)).collect());
        }
        let claims = self.claims_of(from);
        Some(widths.map(|(offset, bits)| self.access(from, offset, bits, None, &claims)).collect())
    }

    pub fn store<'e>(&'e self, to: impl Into<Location<'e>>, value: Expr<'e>) -> Option<()> {
        self.store_pieces(to, &[value])
    }

    pub fn store_pieces<'e>(&'e self, to: impl Into<Location<'e>>, pieces: &[Expr<'e>]) -> Option<()> {
        let (to, bits) = (to.into(), total_bits(pieces));
        self.check_access(bits)?;
        if let Some(place) = self.slot_at(to, bits) {
            self.write_place(&place, pieces);
            return Some(());
        }
        let pieces = lanes_of(pieces, self.context.target.variable_bits);
        if self.is_ordered() {
            self.ordered_access(to, bits, &pieces);
            return Some(());
        }
        let (claims, mut offset) = (self.claims_of(to), 0);
        for piece in pieces {
            self.access(to, offset, piece.bits, Some(piece), &claims);
            offset += piece.bits;
        }
        Some(())
    }

    fn check_access(&self, bits: u32) -> Option<()> {
        let is_little_endian = !self.function().subtarget.data_layout().starts_with('E');
        let is_whole_bytes = bits.is_multiple_of(8) && (1..=MAX_PLACE_BITS).contains(&bits);
        (is_little_endian && is_whole_bytes).then_some(())
    }

    fn access<'e>(
        &'e self,
        at: Location<'e>,
        offset: u32,
        bits: u32,
        stored: Option<Expr>,
        claims: &Rc<Claims>,
    ) -> Expr<'e> {
        let access = Access {
            address: if offset == 0 { at.address } else { at.address + offset / 8 }.value,
            bytes: bits / 8,
            stored: stored.map(|it| it.value),
            lanes: self.lanes_of_access(at),
            space: at.space,
            policy: at.policy,
            claims: Rc::clone(claims),
            alignment: if offset == 0 { self.alignment() } else { Alignment::default() },
        };
        let index = self.program.borrow().accesses.len() as u32;
        self.program.borrow_mut().accesses.push(access);
        self.emit(Kind::Access(index), if stored.is_some() { 0 } else { bits })
    }

    pub(super) fn alignment(&self) -> Alignment {
        let memory = self.instr.memory().first();
        let bytes = memory.and_then(|memory| memory.ty).map(|ty| self.function().bits(ty) / 8);
        let of_offset = memory.map_or(0, |memory| 1 << memory.offset.trailing_zeros().min(32));
        let claimed = memory.and_then(|memory| memory.alignment).or(bytes).unwrap_or(0).min(of_offset);
        if self.instr.opcode().is_generic() {
            return Alignment { needed: claimed, claimed };
        }
        let widest = || (0..self.instr.operands().len()).filter_map(|index| self.bits(index)).max().unwrap_or(0) / 8;
        Alignment {
            needed: (self.context.target.needed_alignment)(self.instr, bytes.unwrap_or_else(|| widest().into())),
            claimed,
        }
    }

    fn lanes_of_access(&self, at: Location) -> Option<u32> {
        at.is_per_lane.then(|| self.active()).flatten().map(|active| active.value)
    }

    fn claims_of(&self, at: Location) -> Rc<Claims> {
        let mut claims = Claims::of(self.instr, self.context);
        claims.may_be_volatile &= !at.is_plain;
        let (base, _) = self.base_and_offset(at.address);
        if let Some(Symbol::Constant(_) | Symbol::GotEntry(_)) = base {
            (claims.is_constant, claims.is_dereferenceable, claims.may_be_volatile) = (true, true, false);
        }
        Rc::new(claims)
    }

    /// Whether the instruction is volatile or atomic.
    pub(super) fn is_ordered(&self) -> bool {
        self.instr.memory().iter().any(MemoryOperand::is_ordered)
    }

    fn ordered_access<'e>(&'e self, at: Location<'e>, bits: u32, stored: &[Expr<'e>]) -> Expr<'e> {
        // A pair is one access, and no row may take it for two.
        self.require(!self.has_ordered_access[usize::from(!stored.is_empty())].replace(true));
        let Alignment { needed, claimed } = self.alignment();
        let alignment = (claimed.min(u64::from(bits / 8)), needed > 0 && !self.instr.opcode().is_generic());
        let shape = key(("ordered access", alignment, bits, stored.len(), at.space, at.policy, self.orderings()));
        let values: Pieces = [at.address].into_iter().chain(stored.iter().copied()).collect();
        let lanes = self.lanes_of_access(at);
        self.call_of(Call { lanes, is_ordered_access: true, ..calls::plain(shape, Effect::Barrier) }, &values)
    }

    /// All that the memory operands say of ordering.
    pub(super) fn orderings(&self) -> Key {
        let text = self.function().text;
        let ordering = |memory: &MemoryOperand| {
            let orders = [memory.ordering, memory.failure_ordering].map(|ordering| ordering.map(|it| it as u8));
            (memory.flags.contains(MemoryFlags::VOLATILE), orders, memory.scope.map(|scope| &text[scope]))
        };
        key(self.instr.memory().iter().map(ordering).collect::<Vec<_>>())
    }

    /// The variables that stand for some bytes of a spill slot.
    fn slot_at(&self, at: Location, bits: u32) -> Option<Place> {
        let (Some(Symbol::StackObject(position)), offset) = self.base_and_offset(at.address) else { return None };
        let slot = &self.function().frame.objects[position];
        let fits = offset >= 0 && offset + i128::from(bits / 8) <= i128::from(slot.size.min(4096));
        let place = || self.context.places.of_slot(self, slot.id, at.is_per_lane, offset as u32 * 8, bits);
        (slot.is_spill_slot && fits && slot.alignment >= self.alignment().needed.min(16) && !self.is_ordered())
            .then(place)
    }

    /// The spill slot that an operand names.
    pub(super) fn slot(&self, index: usize) -> Option<&StackObject> {
        let OperandKind::Stack(id) = *self.instr.operand(index)?.kind() else { return None };
        Some(&self.function().frame.objects[*self.context.objects.get(&(false, id))?]).filter(|it| it.is_spill_slot)
    }

    /// Moves a whole register to or from the start of the spill slot in another operand.
    pub fn spill(&self, data: usize, frame: usize, bytes: u32) -> Option<()> {
        let slot = self.slot(frame).filter(|slot| slot.size >= bytes.into() && !self.is_ordered())?;
        let place = self.context.places.of_slot(self, slot.id, self.is_vector_register(data), 0, self.bits(data)?);
        if self.instr.operand(data)?.is_def() {
            return self.write_pieces(data, &self.read_place(&place, Some(frame)));
        }
        self.write_place(&place, &self.read_pieces(data)?);
        Some(())
    }

    /// Like [`Self::spill`], with the inactive lanes.
    pub fn spill_whole_wave(&self, data: usize, frame: usize) -> Option<()> {
        let place = self.context.places.of_slot(self, self.slot(frame)?.id, true, 0, self.bits(data)?);
        if self.instr.operand(data)?.is_def() {
            let pieces: Pieces = place.slices.iter().map(|&slice| self.read_slice(slice, frame)).collect();
            return self.write_whole_wave(data, &pieces);
        }
        self.write_place(&place, &self.read_whole_wave(data)?);
        self.include_inactive_lanes(0);
        Some(())
    }

    fn frame_operand(&self) -> Option<usize> {
        self.instr.operands().iter().position(|operand| operand.is_frame_index())
    }

    /// The symbol that an address is a constant away from.
    fn base_and_offset(&self, address: Expr) -> (Option<Symbol>, i128) {
        let program = self.program.borrow();
        let (mut value, mut offset) = (address.value, 0i128);
        let constant = |value| match program.node(value) {
            crate::program::Node { kind: Kind::Constant(number), bits, .. } => Some(crate::sign_extend(*number, *bits)),
            _ => None,
        };
        loop {
            match &program.node(value).kind {
                Kind::Symbol(name) => return (program.symbols.get(name).cloned(), offset),
                Kind::Apply(Operator::Add, terms) => match (constant(terms[0]), constant(terms[1])) {
                    (Some(number), _) => (value, offset) = (terms[1], offset.wrapping_add(number)),
                    (_, Some(number)) => (value, offset) = (terms[0], offset.wrapping_add(number)),
                    _ => return (None, offset),
                },
                _ => return (None, offset),
            }
        }
    }
}
