//! IEEE 754 arithmetic on the bits of halves, singles and doubles, rounding to nearest.

use std::cmp::Ordering;

use rustc_apfloat::ieee::{Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum FloatOperator {
    Add,
    Sub,
    Mul,
    Div,
    /// `a * b + c`, rounded once.
    FusedMulAdd,
    /// `a * b + c`, rounded twice, with denormals flushed to zero.
    FlushedMulAdd,
    /// This and the next two give one bit.
    Eq,
    Lt,
    Unordered,
    /// To an integral float.
    Floor,
    Ceil,
    Trunc,
    RoundToEven,
    /// To a float of another width.
    Convert,
    FromSigned,
    FromUnsigned,
    /// Towards zero. This and the next saturate, and give zero for a NaN.
    ToSigned,
    ToUnsigned,
}

pub(crate) struct Outcome {
    pub bits: u128,
    /// A NaN was made, or a denormal met. Machines and their modes differ in what comes of that.
    pub depends_on_machine: bool,
}

impl FloatOperator {
    pub fn is_commutative(self) -> bool {
        matches!(self, Self::Add | Self::Mul | Self::Eq | Self::Unordered)
    }

    /// `None` for a width that is no known format.
    pub(crate) fn evaluate(self, bits: u32, operands: &[(u128, u32)]) -> Option<Outcome> {
        let from_integer = matches!(self, Self::FromSigned | Self::FromUnsigned);
        match if from_integer { bits } else { operands.first()?.1 } {
            16 => self.evaluate_in::<Half>(bits, operands),
            32 => self.evaluate_in::<Single>(bits, operands),
            64 => self.evaluate_in::<Double>(bits, operands),
            _ => None,
        }
    }

    fn evaluate_in<F: Float + FloatConvert<Quad>>(self, bits: u32, operands: &[(u128, u32)]) -> Option<Outcome> {
        let &(first, first_bits) = operands.first()?;
        let float = |index: usize| F::from_bits(operands.get(index).map_or(0, |&(value, _)| value));
        let (a, b, c) = (float(0), float(1), float(2));
        let integer = |bits: u128| Outcome { bits, depends_on_machine: false };
        let mut outcome = match self {
            Self::FromSigned => return Some(of_float(F::from_i128(crate::sign_extend(first, first_bits)).value)),
            Self::FromUnsigned => return Some(of_float(F::from_u128(first).value)),
            Self::Add => of_float((a + b).value),
            Self::Sub => of_float((a - b).value),
            Self::Mul => of_float((a * b).value),
            Self::Div => of_float((a / b).value),
            Self::FusedMulAdd => of_float(a.mul_add(b, c).value),
            Self::FlushedMulAdd => {
                let (product, sum) = ((a * b).value, of_float(((a * b).value + c).value));
                Outcome { depends_on_machine: sum.depends_on_machine || product.is_denormal(), ..sum }
            }
            Self::Eq => integer((a.partial_cmp(&b) == Some(Ordering::Equal)).into()),
            Self::Lt => integer((a.partial_cmp(&b) == Some(Ordering::Less)).into()),
            Self::Unordered => integer(a.partial_cmp(&b).is_none().into()),
            Self::Floor => of_float(a.round_to_integral(Round::TowardNegative).value),
            Self::Ceil => of_float(a.round_to_integral(Round::TowardPositive).value),
            Self::Trunc => of_float(a.round_to_integral(Round::TowardZero).value),
            Self::RoundToEven => of_float(a.round_to_integral(Round::NearestTiesToEven).value),
            Self::Convert => narrow(a.convert(&mut false).value, bits)?,
            Self::ToSigned => integer(a.to_i128(bits as usize).value as u128 & crate::mask(bits)),
            Self::ToUnsigned => integer(a.to_u128(bits as usize).value),
        };
        outcome.depends_on_machine |= [a, b, c].iter().any(|operand| operand.is_denormal());
        Some(outcome)
    }
}

/// A quad holds every value of the other formats, so a conversion by way of it rounds once.
fn narrow(exact: Quad, bits: u32) -> Option<Outcome> {
    match bits {
        16 => Some(of_float::<Half>(exact.convert(&mut false).value)),
        32 => Some(of_float::<Single>(exact.convert(&mut false).value)),
        64 => Some(of_float::<Double>(exact.convert(&mut false).value)),
        _ => None,
    }
}

fn of_float<F: Float>(value: F) -> Outcome {
    // Which NaN it is depends on the order of the operands, and llc takes no care of that.
    let value = if value.is_nan() { F::NAN } else { value };
    Outcome { bits: value.to_bits(), depends_on_machine: value.is_nan() || value.is_denormal() }
}

/// The bits of a constant as LLVM's IR writes it: `1.5`, the bits of the same double, or `0xH3C00`.
pub(crate) fn parse(literal: &str, bits: u32) -> Option<u128> {
    if let Some(digits) = literal.strip_prefix("0xH").or(literal.strip_prefix("f0x")) {
        return u128::from_str_radix(digits, 16).ok().filter(|&value| value <= crate::mask(bits));
    }
    let double = match literal.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok()?,
        None => literal.parse::<f64>().ok().filter(|value| !value.is_nan())?.to_bits(),
    };
    let value = Double::from_bits(double.into());
    match bits {
        64 => Some(double.into()),
        _ if value.is_signaling() => None,
        _ => Some(narrow(value.convert(&mut false).value, bits)?.bits),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conversions_saturate() {
        let convert = |operator: FloatOperator, value: f32| operator.evaluate(8, &[(value.to_bits().into(), 32)]);
        assert_eq!(convert(FloatOperator::ToSigned, -1e9).unwrap().bits, 0x80);
        assert_eq!(convert(FloatOperator::ToUnsigned, -3.0).unwrap().bits, 0);
        assert_eq!(convert(FloatOperator::ToUnsigned, 300.0).unwrap().bits, 0xff);
        assert_eq!(convert(FloatOperator::ToSigned, f32::NAN).unwrap().bits, 0);
    }

    #[test]
    fn literals_are_read_in_each_spelling() {
        assert_eq!(parse("-5.000000e-01", 32), Some(0xbf00_0000));
        assert_eq!(parse("0x3FF8000000000000", 32), Some(0x3fc0_0000));
        assert_eq!(parse("0xH3C00", 16), Some(0x3c00));
        assert_eq!(parse("0xK00000000000000000000", 80), None);
    }
}
