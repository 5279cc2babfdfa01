//! Extractions, concatenations and extensions.
//!
//! Low bits are pushed through the operators that allow it, so that a narrow sum and the low half of a wide one are the
//! same. Higher bits are the top of such a truncation. A concatenation glues together what extractions have cut apart.

use semantics::Operator;

use super::{Head, Operands, Term, Terms};

impl Terms {
    pub fn extract(&mut self, term: Term, offset: u32, bits: u32) -> Term {
        if bits == self.bits(term) { term } else { self.apply(Operator::Extract(offset as u8), bits, &[term]) }
    }

    /// `term` with `part` in place of the bits from `offset` up.
    pub fn insert(&mut self, term: Term, offset: u32, part: Term) -> Term {
        let (bits, end, mut parts) = (self.bits(term), offset + self.bits(part), Operands::new());
        if offset > 0 {
            parts.push(self.extract(term, 0, offset));
        }
        parts.push(part);
        if end < bits {
            parts.push(self.extract(term, end, bits - end));
        }
        if let [whole] = parts[..] { whole } else { self.apply(Operator::Concat, bits, &parts) }
    }

    pub(super) fn zero_extend(&mut self, term: Term, bits: u32) -> Term {
        if bits == self.bits(term) {
            return term;
        }
        let zeros = self.constant(0, bits - self.bits(term));
        self.apply(Operator::Concat, bits, &[term, zeros])
    }

    pub(super) fn extraction(&mut self, term: Term, offset: u32, bits: u32) -> Option<Term> {
        use Operator::*;
        let (whole, operands, end) = (self.bits(term), Operands::from_slice(self.operands(term)), offset + bits);
        let operator = match self.head(term) {
            _ if bits == whole => return Some(term),
            Head::Undefined => return Some(self.undefined(bits)),
            Head::Apply(operator) => operator,
            _ => return None,
        };
        match operator {
            Extract(inner) => Some(self.extract(operands[0], u32::from(inner) + offset, bits)),
            Concat => {
                let (mut parts, mut start) = (Operands::new(), 0);
                for &part in &operands {
                    let (from, to) = (offset.max(start), end.min(start + self.bits(part)));
                    if from < to {
                        parts.push(self.extract(part, from - start, to - from));
                    }
                    start += self.bits(part);
                }
                Some(self.apply(Concat, bits, &parts))
            }
            SignExtend => {
                let narrow = self.bits(operands[0]);
                let from = offset.min(narrow - 1);
                let part = self.extract(operands[0], from, end.min(narrow) - from);
                Some(self.apply(SignExtend, bits, &[part]))
            }
            // A choice by lane is a write under a mask, and each part of the register is written alike.
            Select if offset == 0 || self.is_per_lane(operands[0]) => {
                let arms =
                    [operands[0], self.extract(operands[1], offset, bits), self.extract(operands[2], offset, bits)];
                Some(self.apply(Select, bits, &arms))
            }
            KeptOrZero => {
                let part = self.extract(operands[0], offset, bits);
                Some(self.apply(KeptOrZero, bits, &[part]))
            }
            Add | Mul | And | Or | Xor if offset == 0 => {
                let low: Operands = operands.iter().map(|&operand| self.extract(operand, 0, bits)).collect();
                Some(self.apply(operator, bits, &low))
            }
            Add | Mul | And | Or | Xor | Select if end < whole => {
                let low = self.extract(term, 0, end);
                (self.head(low) != Head::Apply(Extract(0))).then(|| self.extract(low, offset, bits))
            }
            Mul => {
                let shifted = self.as_shifted(term)?;
                Some(self.extract(shifted, offset, bits))
            }
            _ => None,
        }
    }

    /// A product with a power of two, as a concatenation.
    pub(super) fn as_shifted(&mut self, term: Term) -> Option<Term> {
        let (bits, (value, factor)) = (self.bits(term), self.without_factor(term));
        let amount = (factor.is_power_of_two() && factor > 1).then(|| factor.ilog2())?;
        let parts = [self.constant(0, amount), self.extract(value, 0, bits - amount)];
        Some(self.plain_concatenation(bits, &parts))
    }

    fn plain_concatenation(&mut self, bits: u32, parts: &[Term]) -> Term {
        let parts = self.parts_of_all(parts);
        if let [only] = parts[..] { only } else { self.plain(Head::Apply(Operator::Concat), bits, &parts) }
    }

    fn parts_of_all(&self, terms: &[Term]) -> Operands {
        let mut parts = Operands::new();
        for term in terms {
            parts.extend_from_slice(self.applied(Operator::Concat, *term).unwrap_or(std::slice::from_ref(term)));
        }
        parts
    }

    pub(super) fn concatenation(&mut self, bits: u32, operands: &[Term]) -> Term {
        // From the top down, as it is the high part of a value that still names the whole.
        let (mut pending, mut done) = (self.parts_of_all(operands), Operands::new());
        while let Some(mut high) = pending.pop() {
            while let Some(glued) = pending.last().and_then(|&low| self.glue(low, high)) {
                pending.pop();
                high = glued;
            }
            done.push(high);
        }
        done.reverse();
        self.plain_concatenation(bits, &done)
    }

    fn glue(&mut self, low: Term, high: Term) -> Option<Term> {
        let (low_bits, bits) = (self.bits(low), self.bits(low) + self.bits(high));
        let operands = Operands::from_slice(self.operands(high));
        match (self.head(low), self.head(high)) {
            (Head::Constant(low), Head::Constant(high)) => Some(self.constant(low | high << low_bits, bits)),
            (Head::Undefined, Head::Undefined) => Some(self.undefined(bits)),
            (Head::Apply(Operator::KeptOrZero), Head::Apply(Operator::KeptOrZero)) => None,
            (_, Head::Apply(Operator::Extract(offset))) => {
                let start = u32::from(offset).checked_sub(low_bits)?;
                if self.extract(operands[0], start, low_bits) == low {
                    return Some(self.extract(operands[0], start, bits));
                }
                self.glue_sign(low, high, high)
            }
            (_, Head::Apply(Operator::SignExtend)) => self.glue_sign(low, high, operands[0]),
            _ => None,
        }
    }

    /// `high` is `extended` with copies of its sign.
    fn glue_sign(&mut self, low: Term, high: Term, extended: Term) -> Option<Term> {
        let (low_bits, bits) = (self.bits(low), self.bits(low) + self.bits(high));
        let whole = if self.extract(low, low_bits - 1, 1) == extended {
            low
        } else {
            (extended != high).then(|| self.glue(low, extended))??
        };
        Some(self.apply(Operator::SignExtend, bits, &[whole]))
    }

    pub(super) fn sign_extension(&mut self, term: Term, bits: u32) -> Option<Term> {
        if self.bits(term) == bits {
            return Some(term);
        }
        if let Some(&[narrow]) = self.applied(Operator::SignExtend, term) {
            return Some(self.apply(Operator::SignExtend, bits, &[narrow]));
        }
        let top = *self.applied(Operator::Concat, term)?.last()?;
        (self.as_constant(top)? >> (self.bits(top) - 1) == 0).then(|| self.zero_extend(term, bits))
    }
}
