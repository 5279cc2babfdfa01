//! How llc spells a floating-point constant.

/// llc's spelling of a constant such as `float 1.0`. `None` if it is written in its format's own bits already.
pub(super) fn as_double(written: &str) -> Option<String> {
    let (format, literal) = written.split_once(' ')?;
    let value = match literal.strip_prefix("0x") {
        Some(digits) => f64::from_bits(u64::from_str_radix(digits, 16).ok()?),
        None => literal.parse().ok()?,
    };
    let literal = match format {
        "half" => format!("0xH{:04X}", half_bits(value)),
        "bfloat" => format!("0xR{:04X}", (value as f32).to_bits() >> 16),
        _ => exact_decimal(value).unwrap_or_else(|| format!("0x{:X}", value.to_bits())),
    };
    Some(format!("{format} {literal}"))
}

/// `1.500000e+00`, if six digits say all.
fn exact_decimal(value: f64) -> Option<String> {
    let short = format!("{value:.5e}");
    let (digits, exponent) = short.split_once('e')?;
    if short.parse() != Ok(value) {
        return None;
    }
    Some(format!("{digits}0e{:+03}", exponent.parse::<i32>().ok()?))
}

/// The parser has made sure that a half holds `value` exactly.
fn half_bits(value: f64) -> u64 {
    let bits = value.to_bits();
    let (sign, exponent, fraction) = (bits >> 63, (bits >> 52 & 0x7ff) as i64 - 1023, bits >> 42 & 0x3ff);
    let magnitude = match exponent {
        ..-14 => (value.abs() * f64::from(1 << 24)) as u64,
        _ => ((exponent + 15).min(31) as u64) << 10 | fraction,
    };
    sign << 15 | magnitude
}

/// A binary format, by the bits of its exponent and of its fraction.
#[derive(Clone, Copy)]
struct Format(i32, i32);

impl Format {
    fn named(name: &str) -> Option<Format> {
        let formats =
            [("half", Format(5, 10)), ("bfloat", Format(8, 7)), ("float", Format(8, 23)), ("double", Format(11, 52))];
        formats.into_iter().find(|&(known, _)| known == name).map(|(_, format)| format)
    }

    fn bias(self) -> i32 {
        (1 << (self.0 - 1)) - 1
    }

    /// The value of the last bit of the fraction, for a stored exponent.
    fn unit(self, exponent: i32) -> f64 {
        2f64.powi(exponent.max(1) - self.bias()) * 2f64.powi(-self.1)
    }

    /// The bits of the value that is nearest to `value`.
    fn encode(self, value: f64) -> u64 {
        let (Format(exponent_bits, fraction_bits), bits) = (self, value.to_bits());
        let magnitude = if value.is_finite() {
            let exponent = ((bits >> 52 & 0x7ff) as i32 - 1023 + self.bias()).max(1);
            ((exponent as u64 - 1) << fraction_bits) + (value.abs() / self.unit(exponent)).round_ties_even() as u64
        } else {
            ((1 << exponent_bits) - 1) << fraction_bits | (bits << 12 >> (64 - fraction_bits))
        };
        bits >> 63 << (exponent_bits + fraction_bits) | magnitude
    }
}

/// As [`as_double`], for the releases that spell a constant in its own format. `None` if that is wider than a double.
pub(super) fn in_own_format(written: &str) -> Option<String> {
    let (name, literal) = written.split_once(' ')?;
    let format @ Format(exponent_bits, fraction_bits) = Format::named(name)?;
    let hex = |prefix| u64::from_str_radix(literal.strip_prefix(prefix)?, 16).ok();
    let value = || hex("0x").map(f64::from_bits).or_else(|| literal.replace(' ', "").parse().ok());
    let bits = ["f0x", "0xH", "0xR"].into_iter().find_map(hex).or_else(|| Some(format.encode(value()?)))?;
    let (fraction, quiet) = (bits & ((1 << fraction_bits) - 1), 1 << (fraction_bits - 1));
    let exponent = (bits >> fraction_bits) as i32 & ((1 << exponent_bits) - 1);
    let is_negative = bits >> (exponent_bits + fraction_bits) != 0;
    let literal = if exponent == (1 << exponent_bits) - 1 {
        let sign = if is_negative { '-' } else { '+' };
        match fraction {
            0 => format!("{sign}inf"),
            _ if fraction == quiet => format!("{sign}qnan"),
            _ => format!("{sign}{}nan(0x{:X})", if fraction & quiet == 0 { "s" } else { "" }, fraction & !quiet),
        }
    } else {
        let significand = if exponent == 0 { fraction } else { fraction | 1 << fraction_bits };
        let magnitude = significand as f64 * format.unit(exponent);
        let rounded: f64 = format!("{:.5e}", if is_negative { -magnitude } else { magnitude }).parse().ok()?;
        let digits = (exponent_bits + fraction_bits + 1) as usize / 4;
        match exact_decimal(rounded) {
            Some(decimal) if format.encode(rounded) == bits => decimal,
            _ => format!("f0x{bits:0digits$X}"),
        }
    };
    Some(format!("{name} {literal}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_are_spelled_as_llc_spells_them() {
        for (written, expected) in [
            ("float 1.5", "float 1.500000e+00"),
            ("double -0.0", "double -0.000000e+00"),
            ("double 0x3FB999999999999A", "double 1.000000e-01"),
            ("float 16777215.0", "float 0x416FFFFFE0000000"),
            ("float 0x7FF0000000000000", "float 0x7FF0000000000000"),
            ("half -2.5", "half 0xHC100"),
            ("half 0x3E70000000000000", "half 0xH0001"),
            ("bfloat 1.0", "bfloat 0xR3F80"),
        ] {
            assert_eq!(as_double(written).as_deref(), Some(expected));
        }
        assert_eq!(as_double("half 0xH3C00"), None);
    }

    #[test]
    fn later_releases_spell_floats_in_their_own_format() {
        for (written, expected) in [
            ("float 0.1", "float 1.000000e-01"),
            ("half 0xH3C01", "half 1.000980e+00"),
            ("float 0x7FF0000000000000", "float +inf"),
            ("double f0x3FF0000000000001", "double f0x3FF0000000000001"),
            ("bfloat 0xR7FC0", "bfloat +qnan"),
            ("float 16777215.0", "float f0x4B7FFFFF"),
            ("double -0.0", "double -0.000000e+00"),
        ] {
            assert_eq!(in_own_format(written).as_deref(), Some(expected));
        }
    }
}
