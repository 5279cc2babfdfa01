//! What the registers and the stack hold at one point of the code.

use model::{BlockId, InstrId};
use semantics::program::{Slice, VariableId};
use semantics::{mask, sign_extend};

/// What a value is a constant away from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Base {
    Zero,
    /// What a variable had on entry.
    Entry(VariableId),
    /// What the call has pushed, on X86.
    ReturnAddress,
    /// A place on the stack that an instruction has chosen, as by realigning or by an `alloca`.
    Chosen {
        by: InstrId,
        is_aligned: bool,
    },
    /// The stack pointer at the top of a block whose predecessors disagree about it.
    Joined(BlockId),
    /// Some other value. That a register holds one at a return is a fault.
    Other,
    /// A value that could not be followed, and so may be the right one.
    Unknown,
}

/// A base plus a constant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Value {
    pub base: Base,
    pub offset: i64,
    /// How many of the low bits this describes.
    pub bits: u32,
}

impl Value {
    pub const OTHER: Value = Value { base: Base::Other, offset: 0, bits: 0 };
    pub const UNKNOWN: Value = Value { base: Base::Unknown, offset: 0, bits: 0 };

    pub fn at(base: Base, bits: u32) -> Value {
        Value { base, offset: 0, bits }
    }

    pub fn constant(number: u128, bits: u32) -> Value {
        match bits {
            1..=64 => Value { base: Base::Zero, offset: sign_extend(number, bits) as i64, bits },
            _ => Value::OTHER,
        }
    }

    /// The number, if all of its `bits` are known.
    pub fn as_constant(self, bits: u32) -> Option<u128> {
        (self.base == Base::Zero && self.bits >= bits).then(|| self.offset as u128 & mask(bits))
    }

    pub fn is_followed(self) -> bool {
        !matches!(self.base, Base::Other | Base::Unknown)
    }

    pub fn plus(self, number: i64) -> Value {
        if self.is_followed() {
            Value { offset: self.offset.wrapping_add(number), ..self }.low(self.bits)
        } else {
            self
        }
    }

    pub fn low(self, bits: u32) -> Value {
        let bits = self.bits.min(bits);
        match bits {
            1..64 => Value { offset: sign_extend(self.offset as u128, bits) as i64, bits, ..self },
            _ => Value { bits, ..self },
        }
    }

    /// Whether the low `bits` are those that `variable` had on entry.
    pub fn is_entry_of(self, variable: VariableId, bits: u32) -> bool {
        self.base == Base::Entry(variable) && self.offset == 0 && self.bits >= bits
    }

    pub fn meet(self, other: Value) -> Value {
        if self.base == other.base && self.offset == other.offset {
            self.low(other.bits)
        } else if self.base == Base::Unknown || other.base == Base::Unknown {
            Value::UNKNOWN
        } else {
            Value::OTHER
        }
    }
}

/// A value, and the instruction that put it where it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Held {
    pub value: Value,
    pub by: Option<InstrId>,
}

impl Held {
    /// Of two writes, it keeps one that does not leave the `expected` value.
    fn meet(self, other: Held, expected: Base) -> Held {
        let rank = |held: &Held| {
            (held.value.base == expected && held.value.offset == 0, held.value.bits, held.by.map(InstrId::index))
        };
        Held { value: self.value.meet(other.value), by: std::cmp::min_by_key(self, other, rank).by }
    }
}

/// Some bytes of memory in which a register has been saved.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Slot {
    pub address: Value,
    pub bytes: i64,
    pub held: Held,
}

impl Slot {
    pub fn is_at(&self, address: Value) -> bool {
        self.address.base == address.base && self.address.offset == address.offset
    }
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct State {
    pub variables: Vec<Held>,
    pub slots: Vec<Slot>,
}

impl State {
    pub fn held(&self, variable: VariableId) -> Held {
        self.variables[variable as usize]
    }

    pub fn get(&self, slice: Slice) -> Value {
        let value = self.held(slice.variable).value;
        if slice.offset == 0 {
            return value.low(slice.bits);
        }
        let number = value.as_constant(slice.offset + slice.bits);
        number.map_or(Value::OTHER, |number| Value::constant(number >> slice.offset, slice.bits))
    }

    pub fn set(&mut self, slice: Slice, value: Value, by: Option<InstrId>) {
        let held = &mut self.variables[slice.variable as usize];
        if slice.offset == 0 {
            *held = Held { value: value.low(slice.bits), by };
        } else if let Some((low, high)) = held.value.as_constant(slice.offset).zip(value.as_constant(slice.bits))
            && slice.offset + slice.bits <= 64
        {
            held.value = Value::constant(low | high << slice.offset, slice.offset + slice.bits);
        } else if held.value.bits > slice.offset {
            *held = Held { value: held.value.low(slice.offset), by };
        }
    }

    pub fn slot(&self, address: Value) -> Option<&Slot> {
        self.slots.iter().find(|slot| slot.is_at(address))
    }

    /// The slots that hold what `variable` had on entry.
    pub fn saves_of(&self, variable: VariableId) -> impl Iterator<Item = &Slot> {
        self.slots.iter().filter(move |slot| slot.held.value.is_entry_of(variable, 1))
    }

    /// Spoils the slots that overlap the `bytes` at `address`.
    pub fn overwrite(&mut self, address: Value, bytes: i64, by: InstrId) {
        for slot in &mut self.slots {
            let distance = slot.address.offset.wrapping_sub(address.offset);
            if slot.address.base == address.base && -slot.bytes < distance && distance < bytes {
                slot.held = Held { value: Value::OTHER, by: Some(by) };
            }
        }
    }

    pub fn meet(&mut self, other: &State) {
        for (variable, (own, other)) in (0..).zip(self.variables.iter_mut().zip(&other.variables)) {
            if own != other {
                *own = own.meet(*other, Base::Entry(variable));
            }
        }
        self.slots.retain(|slot| other.slot(slot.address).is_some());
        for slot in &mut self.slots {
            if let Some(other) = other.slot(slot.address) {
                slot.held = slot.held.meet(other.held, Base::ReturnAddress);
            }
        }
    }
}
