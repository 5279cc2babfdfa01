//! Floating-point constants.

use super::OperandKind;
use super::lexer::Kind;
use super::parser::{Parser, Result, error, unknown_spelling};
use crate::{SyntaxError, release};

#[derive(Clone, Copy)]
pub(super) struct FloatFormat {
    bits: u32,
    /// The letter after `0x` that gives the format's own bits.
    hex_letter: Option<char>,
    /// The significand's bits and the largest exponent, where a double can be converted to the format.
    precision: Option<(i32, i32)>,
}

pub(super) const FLOAT_FORMATS: [(&str, FloatFormat); 7] = [
    ("half", FloatFormat { bits: 16, hex_letter: Some('H'), precision: Some((11, 15)) }),
    ("bfloat", FloatFormat { bits: 16, hex_letter: Some('R'), precision: Some((8, 127)) }),
    ("float", FloatFormat { bits: 32, hex_letter: None, precision: Some((24, 127)) }),
    ("double", FloatFormat { bits: 64, hex_letter: None, precision: Some((53, 1023)) }),
    ("x86_fp80", FloatFormat { bits: 80, hex_letter: Some('K'), precision: None }),
    ("fp128", FloatFormat { bits: 128, hex_letter: Some('L'), precision: None }),
    ("ppc_fp128", FloatFormat { bits: 128, hex_letter: Some('M'), precision: None }),
];

impl FloatFormat {
    /// Whether `literal` is a value of this format, with no rounding.
    fn holds(self, literal: &str) -> bool {
        let value = match literal.strip_prefix("0x") {
            Some(hex) if hex.starts_with(['H', 'K', 'L', 'M', 'R']) => return hex.chars().next() == self.hex_letter,
            Some(hex) => u64::from_str_radix(hex, 16).ok().map(f64::from_bits),
            None => literal.parse().ok(),
        };
        let (Some(value), Some((digits, max_exponent))) = (value, self.precision) else { return false };
        if value.is_nan() {
            // The payload must fit too.
            return value.to_bits().trailing_zeros() as i32 >= 53 - digits;
        }
        if self.bits == 64 || value == 0.0 || !value.is_finite() {
            return true;
        }
        let exponent = (value.to_bits() >> 52 & 0x7ff) as i32 - 1023;
        let last_place = 2f64.powi(exponent.max(1 - max_exponent) - (digits - 1));
        exponent <= max_exponent && (value / last_place).fract() == 0.0
    }

    /// Whether the decimal `literal` rounds to a value of this format that is neither infinite nor, by rounding, zero.
    fn rounds(self, literal: &str) -> bool {
        let Ok(value) = literal.parse::<f64>().map(f64::abs) else { return false };
        self.precision.is_none_or(|(digits, max_exponent)| {
            let too_large = (2.0 - 2f64.powi(-digits)) * 2f64.powi(max_exponent);
            value == 0.0 || (value < too_large && value > 2f64.powi(1 - max_exponent - digits))
        })
    }
}

impl Parser<'_> {
    pub(super) fn float(&mut self, format: FloatFormat) -> Result<OperandKind> {
        let ty = &self.text[self.bump()];
        let (span, literal) = (self.token.span, self.token_text());
        match (self.token.kind, literal.strip_prefix("f0x")) {
            (Kind::Float | Kind::Hex, _) if format.holds(literal) => {}
            (Kind::Float, _) if format.rounds(literal) => self.note_releases(release::FLOATS_ARE_ROUNDED),
            (Kind::Float | Kind::Hex, _) => {
                return Err(unknown_spelling(span, format!("this is not exactly a value of type `{ty}`")));
            }
            (Kind::Word, Some(digits)) if digits.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                if digits.len() as u32 * 4 != format.bits {
                    return Err(error(span, format!("the bits of a `{ty}` take {} digits", format.bits / 4)));
                }
                self.note_releases(release::FLOATS_ARE_ROUNDED);
            }
            (Kind::Plus | Kind::Minus, _) if self.text[span.end as usize..].starts_with("inf") => {
                self.bump();
                self.note_releases(release::INFINITY_HAS_A_NAME);
            }
            _ => {
                let may_be_newer = !self.at_end_of_operands() && !self.at(Kind::Integer);
                return Err(SyntaxError { may_be_newer, ..self.expected("a floating-point literal such as `1.0`") });
            }
        }
        self.bump();
        Ok(OperandKind::Float { bits: format.bits })
    }
}
