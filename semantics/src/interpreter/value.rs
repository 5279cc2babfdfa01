//! Concrete values, with which of their bits mean anything.

use std::rc::Rc;

use crate::operator::MAX_OPERANDS;
use crate::{MAX_BITS, Operator, mask};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Bits {
    pub value: u128,
    /// The bits that could be anything. They hold junk.
    pub undefined: u128,
    /// The bits that rest on something which may rightly differ between versions, such as an opcode with no known
    /// meaning that only one of them has.
    pub uncertain: u128,
    /// One of the inputs that the value depends on, as an index into [`super::Record::inputs`].
    pub origin: Option<u32>,
}

/// One [`Bits`] for all lanes, or one for each of those that a run models.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Lanes {
    Uniform(Bits),
    Each(Rc<[Bits]>),
}

impl Bits {
    pub fn exact(value: u128) -> Bits {
        Bits { value, ..Bits::default() }
    }

    pub fn is_set(self) -> bool {
        self.value != 0
    }

    pub fn extract(self, offset: u32, bits: u32) -> Bits {
        let part = |all: u128| all >> offset & mask(bits);
        Bits { value: part(self.value), undefined: part(self.undefined), uncertain: part(self.uncertain), ..self }
    }

    pub fn insert(self, offset: u32, bits: u32, part: Bits) -> Bits {
        let merge = |all: u128, part: u128| all & !(mask(bits) << offset) | part << offset;
        Bits {
            value: merge(self.value, part.value),
            undefined: merge(self.undefined, part.undefined),
            uncertain: merge(self.uncertain, part.uncertain),
            origin: if offset == 0 { part.origin } else { self.origin.or(part.origin) },
        }
    }

    /// The bits in which `new` fails to be what this is, and those of them that are certain in both.
    pub fn difference(self, new: Bits) -> (u128, u128) {
        let differing = (self.value ^ new.value) & !self.undefined;
        (differing, differing & !self.uncertain & !new.uncertain)
    }

    /// For an operator whose result [`Operator::evaluate`] gives.
    #[inline]
    pub(super) fn apply(operator: Operator, bits: u32, operands: &[(&Bits, u32)], prefers_last: bool) -> Bits {
        let (mut values, mut marks, mut first, mut last) = ([(0, 1); MAX_OPERANDS], 0, None, None);
        for (value, &(operand, bits)) in values.iter_mut().zip(operands) {
            *value = (operand.value, bits);
            marks |= operand.undefined | operand.uncertain;
            (first, last) = (first.or(operand.origin), operand.origin.or(last));
        }
        let origin = match operator {
            Operator::Select if !prefers_last => operands[if operands[0].0.is_set() { 1 } else { 2 }].0.origin,
            Operator::Active => operands[1].0.origin,
            _ if prefers_last && operator != Operator::Concat => last,
            _ => None,
        };
        let mut result =
            Bits { origin: origin.or(first), ..Bits::exact(operator.evaluate(bits, &values).unwrap_or(0)) };
        if marks != 0 {
            result.undefined = spread(operator, bits, operands, |operand| operand.undefined);
            result.uncertain = spread(operator, bits, operands, |operand| operand.uncertain);
        }
        result
    }
}

/// The bits of a result that depend on the `marked` bits of its operands.
fn spread(operator: Operator, bits: u32, operands: &[(&Bits, u32)], marked: impl Fn(&Bits) -> u128) -> u128 {
    use Operator::*;
    let any = operands.iter().fold(0, |any, (operand, _)| any | marked(operand));
    if any == 0 {
        return 0;
    }
    let mark = |index: usize| marked(operands[index].0);
    let may_be_one = |index: usize| operands[index].0.value | mark(index);
    let may_be_zero = |index: usize| !operands[index].0.value | mark(index);
    let from = |lowest: u32| !mask(lowest.min(MAX_BITS));
    let moved = |second: Option<u128>| {
        let marks = [(mark(0), operands[0].1), second.map_or((0, 1), |it| (it, operands[1].1))];
        operator.evaluate(bits, &marks).unwrap_or(u128::MAX)
    };
    let spread = match operator {
        And => any & may_be_one(0) & may_be_one(1),
        Or => any & may_be_zero(0) & may_be_zero(1),
        Xor | Freeze => any,
        Add => from(any.trailing_zeros()),
        Mul => {
            let lowest = |a: usize, b: usize| mark(a).trailing_zeros() + may_be_one(b).trailing_zeros();
            from(lowest(0, 1).min(lowest(1, 0)))
        }
        Shl | LShr | AShr if mark(1) == 0 => moved(Some(operands[1].0.value)),
        Concat => moved(Some(mark(1))),
        Extract(_) | SignExtend | ReverseBits => moved(None),
        Eq if (operands[0].0.value ^ operands[1].0.value) & !any != 0 => 0,
        Select if mark(0) == 0 => mark(if operands[0].0.is_set() { 1 } else { 2 }),
        Select => mark(1) | mark(2) | (operands[1].0.value ^ operands[2].0.value),
        Active => mark(1),
        _ => u128::MAX,
    };
    spread & mask(bits)
}

impl Lanes {
    /// `lane` is a position among the lanes that the run models.
    #[inline]
    pub fn get(&self, lane: usize) -> Bits {
        *self.lane(lane)
    }

    #[inline]
    pub(super) fn lane(&self, lane: usize) -> &Bits {
        match self {
            Lanes::Uniform(bits) => bits,
            Lanes::Each(each) => &each[lane],
        }
    }

    pub fn is_uniform(&self) -> bool {
        matches!(self, Lanes::Uniform(_))
    }

    /// With `is_uniform`, the first lane stands for all.
    pub(super) fn from_fn(count: usize, is_uniform: bool, mut of_lane: impl FnMut(usize) -> Bits) -> Lanes {
        if is_uniform || count == 1 {
            Lanes::Uniform(of_lane(0))
        } else {
            Lanes::Each((0..count).map(of_lane).collect())
        }
    }

    pub fn map(&self, change: impl Fn(Bits) -> Bits) -> Lanes {
        match self {
            Lanes::Uniform(bits) => Lanes::Uniform(change(*bits)),
            Lanes::Each(each) => Lanes::Each(each.iter().copied().map(change).collect()),
        }
    }
}

/// A number that looks random, and is the same for the same arguments.
#[inline]
pub fn mix(state: u64, more: u64) -> u64 {
    let mut mixed = (state.rotate_left(23) ^ more).wrapping_add(0x9e37_79b9_7f4a_7c15);
    mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}

pub(super) fn mix_wide(state: u64, more: u128) -> u64 {
    mix(mix(state, more as u64), (more >> 64) as u64)
}

pub(super) fn noise(state: u64, bits: u32) -> u128 {
    (u128::from(mix(state, 1)) << 64 | u128::from(mix(state, 2))) & mask(bits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn undefined_bits_spread_only_where_they_matter() {
        let low_byte_defined = (&Bits { value: 0x1234, undefined: 0xff00, ..Bits::default() }, 16);
        let undefined = |operator, other| {
            Bits::apply(operator, 16, &[low_byte_defined, (&Bits::exact(other), 16)], false).undefined
        };
        assert_eq!(undefined(Operator::And, 0x0fff), 0x0f00);
        assert_eq!(undefined(Operator::Mul, 4), 0xfc00);
        assert_eq!(undefined(Operator::LShr, 4), 0x0ff0);
        assert_eq!(undefined(Operator::UDiv, 1), 0xffff);
    }
}
