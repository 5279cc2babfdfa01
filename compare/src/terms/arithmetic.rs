//! Sums, products, shifts and comparisons.

use semantics::{Operator, mask};
use smallvec::SmallVec;

use super::{Head, Operands, Term, Terms};

impl Terms {
    /// A sum has each summand once, times a constant.
    pub(super) fn sum(&mut self, bits: u32, operands: &[Term]) -> Term {
        let (mut constant, mut summands) = (0u128, SmallVec::<[(Term, u128); 8]>::new());
        for operand in self.flattened(Operator::Add, operands) {
            if self.is_undefined(operand) {
                return operand;
            }
            if let Some(value) = self.as_constant(operand) {
                constant = constant.wrapping_add(value);
                continue;
            }
            let (term, factor) = self.without_factor(operand);
            match summands.iter_mut().find(|(other, _)| *other == term && !self.has_undefined(term)) {
                Some((_, total)) => *total = total.wrapping_add(factor),
                None => summands.push((term, factor)),
            }
        }
        let mut scaled = Operands::new();
        for (term, factor) in summands.into_iter().filter(|(_, factor)| factor & mask(bits) != 0) {
            let factor = self.constant(factor, bits);
            scaled.push(self.apply(Operator::Mul, bits, &[term, factor]));
        }
        self.combined(Operator::Add, bits, scaled, constant & mask(bits), 0)
    }

    /// A term as another times a constant.
    pub(super) fn without_factor(&mut self, term: Term) -> (Term, u128) {
        self.without_constant(Operator::Mul, term).unwrap_or((term, 1))
    }

    /// A term as another plus a constant.
    pub(super) fn without_offset(&mut self, term: Term) -> (Term, u128) {
        match self.as_constant(term) {
            Some(value) => (self.constant(0, self.bits(term)), value),
            None => self.without_constant(Operator::Add, term).unwrap_or((term, 0)),
        }
    }

    /// `to - from`, if that is a constant.
    pub fn distance(&mut self, from: Term, to: Term) -> Option<i128> {
        let ((base, start), (other_base, end)) = (self.without_offset(from), self.without_offset(to));
        (base == other_base)
            .then(|| semantics::sign_extend(end.wrapping_sub(start) & mask(self.bits(from)), self.bits(from)))
    }

    pub fn mentions(&self, term: Term, part: Term, depth: u32) -> bool {
        let is_memory = self.bits(term) == 0 && !matches!(self.head(term), Head::Call(_));
        term == part
            || (depth > 0 && !is_memory && self.operands(term).iter().any(|&it| self.mentions(it, part, depth - 1)))
    }

    /// Whether an address is a base plus more than a constant.
    pub fn is_indexed(&self, address: Term) -> bool {
        self.applied(Operator::Add, address)
            .is_some_and(|terms| terms.iter().filter(|&&it| self.as_constant(it).is_none()).count() > 1)
    }

    pub(super) fn without_constant(&mut self, operator: Operator, term: Term) -> Option<(Term, u128)> {
        let (&last, rest) = self.applied(operator, term)?.split_last()?;
        let (constant, rest) = (self.as_constant(last)?, Operands::from_slice(rest));
        Some((self.combined(operator, self.bits(term), rest, 0, 0), constant))
    }

    pub(super) fn product(&mut self, bits: u32, operands: &[Term]) -> Term {
        let (mut constant, mut factors) = (1u128, Operands::new());
        for operand in self.flattened(Operator::Mul, operands) {
            match self.as_constant(operand) {
                Some(value) => constant = constant.wrapping_mul(value) & mask(bits),
                None => factors.push(operand),
            }
        }
        if constant == 0 {
            return self.constant(0, bits);
        }
        if let [only] = factors[..]
            && constant != 1
            && let Some(summands) = self.applied(Operator::Add, only).map(Operands::from)
        {
            let factor = self.constant(constant, bits);
            let scaled: Operands = summands.iter().map(|&it| self.apply(Operator::Mul, bits, &[it, factor])).collect();
            return self.apply(Operator::Add, bits, &scaled);
        }
        self.combined(Operator::Mul, bits, factors, constant, 1)
    }

    /// A constant shift to the left is a product, and one to the right an extraction.
    pub(super) fn shift(&mut self, operator: Operator, bits: u32, operands: &[Term]) -> Option<Term> {
        let (value, amount) = (operands[0], self.as_constant(operands[1])?.min(bits.into()) as u32);
        Some(match operator {
            Operator::Shl => {
                let factor = self.constant(1u128.unbounded_shl(amount), bits);
                self.apply(Operator::Mul, bits, &[value, factor])
            }
            Operator::LShr if amount == bits => self.constant(0, bits),
            Operator::LShr => {
                let top = self.extract(value, amount, bits - amount);
                self.zero_extend(top, bits)
            }
            _ => {
                let amount = amount.min(bits - 1);
                let top = self.extract(value, amount, bits - amount);
                self.apply(Operator::SignExtend, bits, &[top])
            }
        })
    }

    /// A constant comes second.
    pub(super) fn comparison(&mut self, operator: Operator, a: Term, b: Term) -> Option<Term> {
        let bits = self.bits(a);
        if a == b && !self.has_undefined(a) {
            return Some(self.constant((operator == Operator::Eq).into(), 1));
        }
        match (operator, self.as_constant(a), self.as_constant(b)) {
            (Operator::Eq, None, Some(constant)) => self.equality(a, constant),
            (Operator::Eq, first, _) => (first.is_some() || b < a).then(|| self.apply(operator, 1, &[b, a])),
            (_, Some(constant), _) if constant == mask(if operator == Operator::Ult { bits } else { bits - 1 }) => {
                Some(self.constant(0, 1))
            }
            (_, Some(constant), _) => {
                let next = self.constant(constant.wrapping_add(1), bits);
                let is_below = self.apply(operator, 1, &[b, next]);
                Some(self.not(is_below))
            }
            (Operator::Ult, _, Some(0)) => Some(self.constant(0, 1)),
            (Operator::Ult, _, Some(1)) => Some(self.equals(a, 0)),
            (Operator::Slt, _, Some(0)) => Some(self.extract(a, bits - 1, 1)),
            _ => None,
        }
    }

    fn equals(&mut self, term: Term, constant: u128) -> Term {
        let constant = self.constant(constant, self.bits(term));
        self.apply(Operator::Eq, 1, &[term, constant])
    }

    fn equality(&mut self, term: Term, constant: u128) -> Option<Term> {
        if self.bits(term) == 1 {
            return Some(if constant == 1 { term } else { self.not(term) });
        }
        if let Some(&[condition, a, b]) = self.applied(Operator::Select, term)
            && self.as_constant(a).and(self.as_constant(b)).is_some()
        {
            let outcomes = [condition, self.equals(a, constant), self.equals(b, constant)];
            return Some(self.apply(Operator::Select, 1, &outcomes));
        }
        if let (Some(&[narrow]), 0) = (self.applied(Operator::SignExtend, term), constant) {
            return Some(self.equals(narrow, 0));
        }
        if let Some((rest, offset)) = self.without_constant(Operator::Add, term) {
            return Some(self.equals(rest, constant.wrapping_sub(offset)));
        }
        // Constant parts either match or decide the comparison.
        let parts = Operands::from_slice(self.applied(Operator::Concat, term)?);
        let (mut kept, mut wanted, mut kept_bits, mut offset) = (Operands::new(), 0, 0, 0);
        for &part in &parts {
            let own = constant >> offset & mask(self.bits(part));
            offset += self.bits(part);
            match self.as_constant(part) {
                Some(value) if value == own => {}
                Some(_) => return Some(self.constant(0, 1)),
                None => {
                    wanted |= own << kept_bits;
                    kept_bits += self.bits(part);
                    kept.push(part);
                }
            }
        }
        (kept.len() < parts.len() && kept_bits > 0).then(|| {
            let rest = self.apply(Operator::Concat, kept_bits, &kept);
            self.equals(rest, wanted)
        })
    }
}
