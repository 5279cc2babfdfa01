//! The fields of an instruction's encoding, and the numbers that they hold.

use std::fmt;
use std::ops::RangeInclusive;

/// Each kind has its width in bits.
#[derive(Clone, Copy)]
pub(super) enum Field {
    Unsigned(u32),
    Signed(u32),
    /// A bit pattern, which may be written with or without a sign.
    Bits(u32),
}

impl Field {
    fn range(self) -> RangeInclusive<i64> {
        match self {
            Field::Unsigned(bits) => 0..=(1 << bits) - 1,
            Field::Signed(bits) => -(1 << (bits - 1))..=(1 << (bits - 1)) - 1,
            Field::Bits(bits) => -(1 << (bits - 1))..=(1 << bits) - 1,
        }
    }

    pub fn holds(self, value: i64) -> bool {
        self.range().contains(&value)
    }

    /// What is left of `value` once it is encoded.
    pub fn wrap(self, value: i64) -> i64 {
        match self {
            Field::Unsigned(bits) | Field::Bits(bits) => value & ((1 << bits) - 1),
            Field::Signed(bits) => value << (64 - bits) >> (64 - bits),
        }
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (least, most) = self.range().into_inner();
        match self {
            Field::Bits(bits) => write!(f, "{bits} bits"),
            Field::Unsigned(bits) | Field::Signed(bits) => write!(f, "{bits} bits ({least} to {most})"),
        }
    }
}
