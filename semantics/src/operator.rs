//! The pure operators on bit-vectors, and their values.

use crate::FloatOperator;

/// The widest value. A wider register is read and written in pieces.
pub const MAX_BITS: u32 = 128;

/// A fused multiply-add has the most: three numbers, and the floating-point environment.
pub const MAX_OPERANDS: usize = 4;

/// Unless it says otherwise, the operands of an operator are as wide as its result. Every operator is total.
///
/// On a GPU a value has a lane for each thread of the wave, and all but the last four operators act lane by lane.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Mul,
    /// Division by zero gives zero, and so does its remainder.
    UDiv,
    SDiv,
    URem,
    SRem,
    And,
    Or,
    Xor,
    /// The lesser, as unsigned numbers.
    Least,
    /// A shift by the width or more shifts all bits out.
    Shl,
    LShr,
    AShr,
    /// This and the next two give one bit.
    Eq,
    Ult,
    Slt,
    /// One bit, the value if it is set, and the value if it is not.
    Select,
    /// The low part, then the high part.
    Concat,
    /// The bits from this offset up.
    Extract(u8),
    SignExtend,
    PopCount,
    /// The width, for zero.
    LeadingZeros,
    ReverseBits,
    /// The last operand is the floating-point environment, which is zero by default.
    Float(FloatOperator),
    /// The operand, made to be the same at every use if it is undefined.
    Freeze,
    /// What a narrow copy leaves above its result: the operand, if the copy is elided, or else zero.
    KeptOrZero,
    /// One bit, and a value that matters only in the lanes where that is set.
    Active,
    /// The number of each lane.
    LaneId,
    /// For each lane, its bit of a mask.
    LaneBit,
    /// The mask of the lanes where one bit is set.
    Ballot,
    /// A value, and the 32-bit number of the lane that all lanes get it from.
    ReadLane,
}

impl Operator {
    pub fn is_commutative(self) -> bool {
        use Operator::*;
        match self {
            Float(operator) => operator.is_commutative(),
            _ => matches!(self, Add | Mul | And | Or | Xor | Least | Eq),
        }
    }

    /// The result, if each of the operands is a constant with its width.
    #[inline]
    pub fn fold(self, bits: u32, operands: impl Iterator<Item = Option<(u128, u32)>>) -> Option<u128> {
        let mut constants = [(0, 1); MAX_OPERANDS];
        for (constant, operand) in constants.iter_mut().zip(operands) {
            *constant = operand?;
        }
        self.evaluate(bits, &constants)
    }

    /// The result for `operands`, each with its width. `None` if it depends on more than those, as on other lanes.
    #[inline]
    pub fn evaluate(self, bits: u32, operands: &[(u128, u32)]) -> Option<u128> {
        use Operator::*;
        let operand = |index: usize| operands.get(index).copied().unwrap_or((0, 1));
        let ((a, a_bits), (b, b_bits), (c, _)) = (operand(0), operand(1), operand(2));
        let signed = || (sign_extend(a, a_bits), sign_extend(b, b_bits));
        let amount = || b.min(MAX_BITS.into()) as u32;
        let result = match self {
            Add => a.wrapping_add(b),
            Mul => a.wrapping_mul(b),
            UDiv | SDiv | URem | SRem if b == 0 => 0,
            UDiv => a / b,
            URem => a % b,
            SDiv => signed().0.wrapping_div(signed().1) as u128,
            SRem => signed().0.wrapping_rem(signed().1) as u128,
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            Least => a.min(b),
            Shl => a.unbounded_shl(amount()),
            LShr => a.unbounded_shr(amount()),
            AShr => signed().0.unbounded_shr(amount()) as u128,
            Eq => (a == b).into(),
            Ult => (a < b).into(),
            Slt => (signed().0 < signed().1).into(),
            Select if a != 0 => b,
            Select => c,
            Concat => a | b << a_bits,
            Extract(offset) => a >> offset,
            SignExtend => signed().0 as u128,
            PopCount => a.count_ones().into(),
            LeadingZeros => (a.leading_zeros() - (MAX_BITS - bits)).into(),
            ReverseBits => a.reverse_bits() >> (MAX_BITS - bits),
            Freeze => a,
            Active => b,
            Float(_) | KeptOrZero | LaneId | LaneBit | Ballot | ReadLane => return None,
        };
        Some(result & mask(bits))
    }
}

/// The lowest `bits` bits.
#[inline]
pub fn mask(bits: u32) -> u128 {
    !u128::MAX.unbounded_shl(bits)
}

pub fn sign_extend(value: u128, bits: u32) -> i128 {
    (value as i128) << (MAX_BITS - bits) >> (MAX_BITS - bits)
}

#[cfg(test)]
mod tests {
    use super::Operator::*;

    #[test]
    fn corners_have_the_documented_values() {
        assert_eq!(SDiv.evaluate(8, &[(0x80, 8), (0xff, 8)]), Some(0x80));
        assert_eq!(URem.evaluate(8, &[(7, 8), (0, 8)]), Some(0));
        assert_eq!(AShr.evaluate(8, &[(0x80, 8), (200, 8)]), Some(0xff));
        assert_eq!(Shl.evaluate(128, &[(1, 128), (128, 128)]), Some(0));
        assert_eq!(LeadingZeros.evaluate(12, &[(0, 12)]), Some(12));
        assert_eq!(Concat.evaluate(12, &[(0xa, 4), (0xcb, 8)]), Some(0xcba));
    }
}
