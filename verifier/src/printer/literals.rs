//! Regular spellings for what the model keeps only as text.

use std::borrow::Cow;

use mir::Span;
use mir::body;

/// The tokens of `span`, with regular spacing and no comments.
pub(super) fn respaced(text: &str, span: Span) -> Cow<'_, str> {
    if text[span].bytes().all(|byte| byte.is_ascii_alphanumeric() || b"%$@._-".contains(&byte)) {
        return text[span].into();
    }
    let mut line = String::new();
    let mut previous: Option<Span> = None;
    for token in body::tokens(text, span).map(|token| token.span) {
        let has_space = previous.is_some_and(|previous| match (&text[previous], &text[token]) {
            ("(", _) | (_, ")" | ",") => false,
            ("," | "+" | "-" | "=" | "::", _) | (_, "+" | "-" | "=" | "::") => true,
            _ => previous.end < token.start,
        });
        line.extend([if has_space { " " } else { "" }, &text[token]]);
        previous = Some(token);
    }
    line.into()
}

/// Whether the IR can write `name` without quotes.
pub(crate) fn is_bare(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
}

/// A reference such as `@"name" + 4`, without quotes that the name does not need.
pub(super) fn symbol(written: &str) -> String {
    match written.splitn(3, '"').collect::<Vec<_>>()[..] {
        [sigil @ ("@" | "&" | "%ir."), name, rest] if is_bare(name) => [sigil, name, rest].concat(),
        _ => written.to_owned(),
    }
}

/// llc's spelling of a constant such as `float 1.0`. `None` if it is written in its format's own bits already.
pub(super) fn float(written: &str) -> Option<String> {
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
    let (digits, exponent) = short.split_once('e').filter(|_| short.parse() == Ok(value))?;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spacing_is_made_regular_outside_strings() {
        let text = "target-flags( a ,b )   &\"x  ,y\"+4 /* note */ ; comment";
        assert_eq!(respaced(text, Span::new(0, text.len())), "target-flags(a, b) &\"x  ,y\" + 4");
    }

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
            assert_eq!(float(written).as_deref(), Some(expected));
        }
        assert_eq!(float("half 0xH3C00"), None);
    }
}
