//! A short cut for the commonest operands, where they are written exactly as llc writes them.
//!
//! It reads bytes instead of tokens, and never reports anything: whatever it declines goes to the grammar.

use super::parser::Parser;
use super::{Operand, OperandKind, RegisterFlags, RegisterOperand};
use crate::{Element, ScalarKind, Span, Type};

impl<'a> Parser<'a> {
    /// Reads the results and their `=`, and gives their number. It reads all of them or none.
    #[inline]
    pub(super) fn fast_results(&mut self) -> Option<u32> {
        let (mut scanner, first) = (self.scanner(), self.body.operands.len());
        while let Some(result @ Operand { kind: OperandKind::Register(_), .. }) = scanner.operand(RegisterFlags::DEF) {
            self.body.operands.push(result);
            if scanner.eat(b" =") {
                self.resume_after(scanner.offset());
                return Some((self.body.operands.len() - first) as u32);
            }
            if !scanner.eat(b", ") {
                break;
            }
        }
        self.body.operands.truncate(first);
        None
    }

    /// Reads operands and their commas, for as long as they are of the common kinds.
    #[inline]
    pub(super) fn fast_operands(&mut self) {
        let (mut scanner, mut end) = (self.scanner(), None);
        while let Some(operand) = scanner.operand(RegisterFlags::empty()) {
            let has_comma = scanner.eat(b",");
            if has_comma || matches!(scanner.rest, [b'\n', ..] | [b' ', b':', b':', ..]) {
                self.body.operands.push(operand);
                end = Some(scanner.offset());
            }
            if !has_comma || !scanner.eat(b" ") {
                break;
            }
        }
        if let Some(end) = end {
            self.resume_after(end);
        }
    }

    #[inline]
    fn scanner(&self) -> Scanner<'a> {
        Scanner { text: self.text, rest: &self.text.as_bytes()[self.token.span.start as usize..] }
    }
}

struct Scanner<'a> {
    text: &'a str,
    /// The end of `text` that has not been read.
    rest: &'a [u8],
}

impl Scanner<'_> {
    /// The caller must check that the operand ends here.
    #[inline(always)]
    fn operand(&mut self, mut flags: RegisterFlags) -> Option<Operand> {
        let start = self.offset();
        let kind = loop {
            match *self.rest {
                [b'%' | b'$', ..] => break OperandKind::Register(self.register(flags)?),
                [b'-' | b'0'..=b'9', ..] if flags.is_empty() => break OperandKind::Immediate(self.integer()?),
                [b'i', b'1'..=b'9', ..] if flags.is_empty() => break self.typed_integer()?,
                _ => flags |= self.flag().filter(|&flag| !flags.intersects(flag))?,
            }
        };
        Some(Operand { span: Span::new(start, self.offset()), kind })
    }

    fn flag(&mut self) -> Option<RegisterFlags> {
        let word = self.span_of(|byte| byte.is_ascii_lowercase() || byte == b'-');
        let flag = RegisterFlags::from_keyword(&self.text[word])?;
        self.eat(b" ").then_some(flag)
    }

    #[inline(always)]
    fn register(&mut self, flags: RegisterFlags) -> Option<RegisterOperand> {
        let misplaced = if flags.contains(RegisterFlags::DEF) { RegisterFlags::KILLED } else { RegisterFlags::DEAD };
        if flags.contains(misplaced) {
            return None;
        }
        let (start, mut register) = (self.offset(), RegisterOperand { flags, ..RegisterOperand::default() });
        if self.eat(b"$") {
            self.word()?;
            return Some(RegisterOperand { name: Span::new(start, self.offset()), ..register });
        }
        self.eat(b"%");
        self.number()?;
        register.name = Span::new(start, self.offset());
        if self.eat(b".") {
            register.subreg = self.word()?;
        }
        if self.eat(b":") {
            register.class = self.word()?;
        }
        if self.eat(b"(") {
            register.ty = Some(self.element()?);
            if !self.eat(b")") {
                return None;
            }
        }
        Some(register)
    }

    #[inline(always)]
    fn element(&mut self) -> Option<Type> {
        let kind = if self.eat(b"i") { ScalarKind::Integer } else { ScalarKind::Any };
        let is_scalar = kind == ScalarKind::Integer || self.eat(b"s");
        if !is_scalar && !self.eat(b"p") {
            return None;
        }
        let number = u16::try_from(self.number()?).ok()?.into();
        let element =
            if is_scalar { Element::Scalar { bits: number } } else { Element::Pointer { address_space: number } };
        Some(Type { kind, ..element.into() })
    }

    fn typed_integer(&mut self) -> Option<OperandKind> {
        self.eat(b"i");
        let bits = self.number().filter(|&bits| bits <= 64 && self.eat(b" "))? as u32;
        Some(OperandKind::TypedInteger { bits, value: self.integer()? << (64 - bits) >> (64 - bits) })
    }

    #[inline]
    fn integer(&mut self) -> Option<i64> {
        if self.eat(b"-") { self.number().map(|number| -number) } else { self.number() }
    }

    /// Few enough digits that they cannot overflow.
    #[inline(always)]
    fn number(&mut self) -> Option<i64> {
        let (before, mut number) = (self.rest.len(), 0_i64);
        while let [digit @ b'0'..=b'9', rest @ ..] = self.rest {
            (number, self.rest) = (number.wrapping_mul(10).wrapping_add((digit - b'0').into()), rest);
        }
        (1..=18).contains(&(before - self.rest.len())).then_some(number)
    }

    #[inline(always)]
    fn word(&mut self) -> Option<Span> {
        let is_word = matches!(self.rest, [b'a'..=b'z' | b'_', ..]);
        is_word.then(|| self.span_of(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_')))
    }

    #[inline(always)]
    fn span_of(&mut self, accept: impl Fn(u8) -> bool) -> Span {
        let start = self.offset();
        while let [byte, rest @ ..] = self.rest
            && accept(*byte)
        {
            self.rest = rest;
        }
        Span::new(start, self.offset())
    }

    #[inline(always)]
    fn eat<const LENGTH: usize>(&mut self, literal: &[u8; LENGTH]) -> bool {
        let after = self.rest.split_first_chunk().filter(|(first, _)| *first == literal);
        let Some((_, rest)) = after else { return false };
        self.rest = rest;
        true
    }

    #[inline(always)]
    fn offset(&self) -> usize {
        self.text.len() - self.rest.len()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use crate::Span;
    use crate::body::Body;

    const OPERAND: &str = "((dead|killed|undef|def|implicit|implicit-def|renamable|kil) ){0,2}\
        (%[0-9]{0,2}(\\.(sub0|bb|0|A))?(:(_|vgpr|a\\.b|))?(\\((s|i|p|)(0|32|65535|65536|)\\)?)?|\\$(m0|A|)(:a)?\
        |(i(0|1|8|64|65) )?-?([0-9]{0,3}|9{18,20}|1\\.0|0x1))";

    proptest! {
        #[test]
        fn the_short_cut_agrees_with_the_grammar(
            results in prop::collection::vec(OPERAND, 1..3), first in OPERAND, last in OPERAND
        ) {
            // Both have the same offsets, and tabs keep the second off the short cut.
            let [fast, general] = [(" ", ", ", "\n\t"), ("\t", "\t,", "\t\n")].map(|(gap, comma, end)| {
                let text = format!("bb.0:\n{}{gap}= A {first}{comma}{last}{end}", results.join(comma));
                let mut errors = Vec::new();
                let body = Body::parse(&text, Span::new(0, text.len()), &mut errors);
                (errors.len(), errors.is_empty().then(|| format!("{:?}", body.operands)))
            });
            prop_assert_eq!(fast, general);
        }
    }
}
