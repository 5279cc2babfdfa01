//! Integer expressions, with the precedence of the GNU assembler.

use rustc_hash::FxHashMap;

/// What `.set` has defined so far.
pub(crate) type Symbols<'a> = FxHashMap<&'a str, i64>;

const DEEPEST: u32 = 64;

/// The longer operators come first. A higher number binds tighter.
#[rustfmt::skip]
const OPERATORS: [(&str, u8); 19] = [
    ("||", 1), ("&&", 2), ("==", 3), ("!=", 3), ("<>", 3), ("<=", 3), (">=", 3), ("<<", 6), (">>", 6), ("<", 3),
    (">", 3), ("+", 4), ("-", 4), ("|", 5), ("^", 5), ("&", 5), ("*", 6), ("/", 6), ("%", 6),
];

/// `None` if the text is no expression, or needs a symbol that has no value yet.
pub(crate) fn evaluate(text: &str, symbols: &Symbols) -> Option<i64> {
    let mut parser = Parser { rest: text, symbols };
    let value = parser.binary(0, 0)?;
    parser.rest.trim().is_empty().then_some(value)
}

pub(crate) fn is_name_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '$')
}

/// The name or number that the text starts with, and the rest.
pub(crate) fn split_name(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().position(|byte| !is_name_part(byte.into())).unwrap_or(text.len()))
}

struct Parser<'a> {
    rest: &'a str,
    symbols: &'a Symbols<'a>,
}

impl Parser<'_> {
    fn eat(&mut self, token: &str) -> bool {
        let Some(rest) = self.rest.trim_start().strip_prefix(token) else { return false };
        self.rest = rest;
        true
    }

    fn binary(&mut self, above: u8, depth: u32) -> Option<i64> {
        let mut left = self.unary(depth)?;
        while !self.rest.is_empty()
            && let Some(&(operator, rank)) = OPERATORS.iter().find(|row| self.rest.trim_start().starts_with(row.0))
            && rank > above
        {
            self.eat(operator);
            left = apply(operator, left, self.binary(rank, depth + 1)?)?;
        }
        Some(left)
    }

    fn unary(&mut self, depth: u32) -> Option<i64> {
        let (name, rest) = split_name(self.rest.trim_start());
        if depth > DEEPEST {
            None
        } else if !name.is_empty() {
            self.rest = rest;
            number(name).or_else(|| self.symbols.get(name).copied())
        } else if self.eat("(") {
            let value = self.binary(0, depth + 1)?;
            self.eat(")").then_some(value)
        } else if self.eat("-") {
            Some(self.unary(depth + 1)?.wrapping_neg())
        } else if self.eat("~") {
            Some(!self.unary(depth + 1)?)
        } else if self.eat("!") {
            Some((self.unary(depth + 1)? == 0).into())
        } else if self.eat("+") {
            self.unary(depth + 1)
        } else {
            None
        }
    }
}

fn number(word: &str) -> Option<i64> {
    let (digits, radix) = match word.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&word[2..], 16),
        [b'0', b'b' | b'B', ..] => (&word[2..], 2),
        [b'0', ..] => (word, 8),
        _ => (word, 10),
    };
    u64::from_str_radix(digits, radix).ok().map(|bits| bits as i64)
}

fn apply(operator: &str, left: i64, right: i64) -> Option<i64> {
    let truth = |holds: bool| if holds { -1 } else { 0 };
    Some(match operator {
        "||" => (left != 0 || right != 0).into(),
        "&&" => (left != 0 && right != 0).into(),
        "==" => truth(left == right),
        "!=" | "<>" => truth(left != right),
        "<=" => truth(left <= right),
        ">=" => truth(left >= right),
        "<" => truth(left < right),
        ">" => truth(left > right),
        "<<" => left.checked_shl(right.try_into().ok()?)?,
        ">>" => (left as u64).checked_shr(right.try_into().ok()?)? as i64,
        "+" => left.wrapping_add(right),
        "-" => left.wrapping_sub(right),
        "|" => left | right,
        "^" => left ^ right,
        "&" => left & right,
        "*" => left.wrapping_mul(right),
        "/" => left.checked_div(right)?,
        _ => left.checked_rem(right)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bit_operators_bind_tighter_than_sums() {
        let symbols = Symbols::from_iter([("base", 8)]);
        let value = |text: &str| evaluate(text, &symbols);
        assert_eq!(value("base + 1 << 2"), Some(12));
        assert_eq!(value("1 + 2 & 2"), Some(3));
        assert_eq!(value("(0x10 - 010) * -2 - 1 - 1"), Some(-18));
        for text in ["1 / 0", "other", "1 << 64", "(1", "1.5", &"(".repeat(100_000)] {
            assert_eq!(value(text), None);
        }
    }
}
