//! Memory as one thread sees it.
//!
//! What has not been written comes from the [`Inputs`]. A barrier may change all that others can reach, so after it
//! that comes from new inputs. Others reach the function's own stack only through an address that it has given away.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::inputs::{Input, Inputs};
use super::layout::Layout;
use super::value::{Bits, mix, noise};
use crate::program::{Space, Symbol};

/// How far below the stack pointer a function that calls nothing may keep values.
const RED_ZONE: u64 = 128;

/// The lane of an access that the whole wave makes together.
pub const WHOLE_WAVE: u8 = u8::MAX;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Address {
    pub space: Space,
    pub lane: u8,
    pub offset: u64,
}

#[derive(Clone, Copy)]
pub struct Byte {
    value: u8,
    undefined: u8,
    uncertain: u8,
    origin: Option<u32>,
    /// The number of the step that stored it.
    pub writer: Option<u32>,
}

pub struct Memory<'m> {
    layout: &'m Layout,
    inputs: &'m Inputs,
    /// What has been written since the last barrier, outside the function's own stack.
    shared: FxHashMap<Address, Byte>,
    stack: FxHashMap<Address, Byte>,
    outgoing: Vec<Address>,
    /// Which of the layout's objects have had their addresses given away.
    escaped: FixedBitSet,
    /// Those that a barrier has since had the chance to write.
    exposed: FixedBitSet,
    barriers: u32,
    junk: u64,
}

impl Byte {
    pub fn bits(self) -> Bits {
        Bits {
            value: self.value.into(),
            undefined: self.undefined.into(),
            uncertain: self.uncertain.into(),
            origin: self.origin,
        }
    }

    fn of(bits: Bits, writer: Option<u32>) -> Byte {
        Byte {
            value: bits.value as u8,
            undefined: bits.undefined as u8,
            uncertain: bits.uncertain as u8,
            origin: bits.origin,
            writer,
        }
    }
}

impl Address {
    pub fn plus(self, bytes: u32) -> Address {
        Address { offset: self.offset.wrapping_add(bytes.into()), ..self }
    }
}

impl<'m> Memory<'m> {
    pub(super) fn new(layout: &'m Layout, inputs: &'m Inputs, junk: u64) -> Memory<'m> {
        let none = FixedBitSet::with_capacity(layout.objects.len());
        let (shared, stack, outgoing) = Default::default();
        Memory { layout, inputs, shared, stack, outgoing, escaped: none.clone(), exposed: none, barriers: 0, junk }
    }

    /// The value, the step that stored its first byte, and the input that this byte comes from if none did.
    pub(super) fn load(&self, from: Address, bytes: u32, is_constant: bool) -> (Bits, Option<u32>, Option<Input>) {
        if from.space == Space::Global
            && let Some(value) = self.fixed_data(from.offset, bytes)
        {
            return (value, None, None);
        }
        let (mut value, mut word) = (Bits::default(), None);
        let (first, input) = self.byte(from, is_constant, &mut word);
        for index in 0..bytes {
            let byte = if index == 0 { first } else { self.byte(from.plus(index), is_constant, &mut word).0 };
            value = value.insert(index * 8, 8, byte.bits());
        }
        (value, first.writer, input)
    }

    pub fn byte_at(&self, address: Address) -> Byte {
        self.byte(address, false, &mut None).0
    }

    /// `word` keeps the last input that was worked out.
    fn byte(&self, at: Address, is_constant: bool, word: &mut Option<(Input, u128)>) -> (Byte, Option<Input>) {
        let is_own = self.layout.is_own_stack(at.space, at.offset);
        let written = if is_own { &self.stack } else { &self.shared };
        if let Some(&byte) = written.get(&at).filter(|_| is_own || !is_constant) {
            return (byte, None);
        }
        if is_own && !self.layout.object_at(at.offset).is_some_and(|object| self.exposed.contains(object)) {
            let value = noise(mix(self.junk, at.offset), 8);
            return (Byte::of(Bits { value, undefined: 0xff, ..Bits::default() }, None), None);
        }
        let barriers = if is_constant { 0 } else { self.barriers };
        let input = Input::Memory { space: at.space, address: at.offset & !7, barriers };
        let value = match *word {
            Some((known, value)) if known == input => value,
            _ => word.insert((input, self.inputs.value(input, 0, 64))).1,
        };
        (Byte::of(Bits::exact(value >> (at.offset % 8 * 8)), None), Some(input))
    }

    /// What the compiler itself has put in memory.
    fn fixed_data(&self, address: u64, bytes: u32) -> Option<Bits> {
        let (symbol, offset) = self.layout.symbol_at(address)?;
        let value = match symbol {
            Symbol::Constant(Some(all)) if offset + u64::from(bytes) <= all.len() as u64 => {
                all[offset as usize..][..bytes as usize].iter().rfold(0, |high, &byte| high << 8 | u128::from(byte))
            }
            Symbol::Constant(_) => {
                return Some(Bits {
                    value: noise(address, bytes * 8),
                    uncertain: crate::mask(bytes * 8),
                    ..Bits::default()
                });
            }
            Symbol::GotEntry(target) => self.layout.address(*target).unbounded_shr(offset as u32 * 8).into(),
            // Entries of any width are numbered alike.
            Symbol::JumpTable(code) => (self.layout.address(*code) + offset / u64::from(bytes) * 4).into(),
            _ => return None,
        };
        Some(Bits::exact(value & crate::mask(bytes * 8)))
    }

    pub(super) fn store(&mut self, to: Address, bytes: u32, value: Bits, writer: Option<u32>) {
        for index in 0..bytes {
            let at = to.plus(index);
            let written =
                if self.layout.is_own_stack(at.space, at.offset) { &mut self.stack } else { &mut self.shared };
            written.insert(at, Byte::of(value.extract(index * 8, 8), writer));
        }
        // Saving an address in a spill slot gives nothing away.
        let object = self.layout.object_at(to.offset).filter(|_| to.space == self.layout.stack_space);
        if object.is_none() && self.layout.is_own_stack(to.space, to.offset) {
            self.outgoing.extend((0..bytes).map(|index| to.plus(index)));
        }
        if object.is_none_or(|object| !self.layout.objects[object].is_spill_slot) {
            self.give_away(value.value);
        }
    }

    /// Lets others reach the object that a value points into, or just past, if it is an address on the stack.
    pub(super) fn give_away(&mut self, value: u128) {
        let address = if self.layout.stack_space == Space::Private { u64::from(value as u32) } else { value as u64 };
        if self.layout.is_own_stack(self.layout.stack_space, address) {
            let object = self.layout.object_at(address).or(self.layout.object_at(address.wrapping_sub(1)));
            self.escaped.extend(object.filter(|&object| !self.layout.objects[object].is_spill_slot));
        }
    }

    pub(super) fn has_given_away_objects(&self) -> bool {
        !self.escaped.is_clear()
    }

    /// Makes a stack object undefined, as the start and the end of its lifetime do.
    pub(super) fn forget_object(&mut self, address: u64) {
        if let Some(object) = self.layout.object_at(address) {
            let extent = &self.layout.objects[object].extent;
            self.stack.retain(|at, _| !extent.contains(&at.offset));
            self.exposed.remove(object);
        }
    }

    /// The written bytes that others can see, less those on the stack if the function is about to end.
    pub fn visible(&self, is_leaving: bool) -> impl Iterator<Item = Address> {
        let has_escaped = move |at: &&Address| {
            !is_leaving && self.layout.object_at(at.offset).is_some_and(|object| self.escaped.contains(object))
        };
        self.shared.keys().chain(self.stack.keys().filter(has_escaped)).copied()
    }

    /// What has been written since the last call to the stack but to no object, which is where arguments go.
    pub fn outgoing(&self) -> &[Address] {
        &self.outgoing
    }

    /// On a CPU, a callee overwrites what is below the stack pointer.
    pub(super) fn pass_call(&mut self, stack_pointer: Option<u64>) {
        if let Some(top) = stack_pointer.filter(|_| self.layout.stack_space == Space::Global) {
            self.stack.retain(|at, _| at.offset >= top || top - at.offset > RED_ZONE);
        }
        self.outgoing.clear();
    }

    /// Whether others may see or change a byte.
    pub(super) fn is_reachable(&self, at: Address) -> bool {
        !self.layout.is_own_stack(at.space, at.offset)
            || self.layout.object_at(at.offset).is_some_and(|object| self.escaped.contains(object))
    }

    /// Lets a barrier change all that others can reach. It gives a measure of the work.
    pub(super) fn pass_barrier(&mut self) -> usize {
        let (layout, escaped) = (self.layout, &self.escaped);
        self.barriers += 1;
        self.shared.clear();
        self.stack.retain(|at, _| layout.object_at(at.offset).is_none_or(|object| !escaped.contains(object)));
        self.exposed.union_with(escaped);
        self.stack.len()
    }
}
