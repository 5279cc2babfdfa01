//! Bitwise operators and choices.

use semantics::{Operator, mask};
use smallvec::SmallVec;

use super::{Head, Operands, Term, Terms};

/// A function of up to [`MAX_ATOMS`] bits, with a bit for each of their assignments.
type TruthTable = [u64; 1 << (MAX_ATOMS - 6)];
const MAX_ATOMS: usize = 9;

impl Terms {
    pub fn not(&mut self, term: Term) -> Term {
        let ones = self.constant(u128::MAX, self.bits(term));
        self.apply(Operator::Xor, self.bits(term), &[term, ones])
    }

    /// A bit with any negation stripped, and whether it had one.
    pub fn without_negation(&mut self, bit: Term) -> (Term, bool) {
        self.without_constant(Operator::Xor, bit).map_or((bit, false), |(rest, _)| (rest, true))
    }

    pub(super) fn bitwise(&mut self, operator: Operator, bits: u32, operands: &[Term]) -> Term {
        let identity = if operator == Operator::And { mask(bits) } else { 0 };
        let (mut constant, mut rest) = (identity, Operands::new());
        for operand in self.flattened(operator, operands) {
            if let Some(value) = self.as_constant(operand) {
                constant = operator.evaluate(bits, &[(constant, bits), (value, bits)]).unwrap_or(0);
                continue;
            }
            match (operator, rest.iter().position(|&other| other == operand)) {
                (Operator::Xor, _) if self.is_undefined(operand) => return operand,
                (Operator::Xor, Some(twin)) if !self.has_undefined(operand) => _ = rest.remove(twin),
                (Operator::And | Operator::Or, Some(_)) => {}
                _ => rest.push(operand),
            }
        }
        if operator != Operator::Xor && constant == !identity & mask(bits) {
            return self.constant(constant, bits);
        }
        let simpler = match (operator, &rest[..]) {
            (Operator::And, &[value]) if constant != identity => self.masked(value, constant),
            (Operator::And | Operator::Or, &[a, b]) if constant == identity && bits == 1 => {
                self.strict_comparison(operator, a, b).or_else(|| self.strict_comparison(operator, b, a))
            }
            (Operator::Or, &[a, b]) if constant == identity => self.side_by_side(a, b),
            _ => None,
        };
        simpler.unwrap_or_else(|| {
            let term = self.combined(operator, bits, rest, constant, identity);
            self.equal_part(term, operands).unwrap_or(term)
        })
    }

    /// `value & constant` as a concatenation, if the constant is one run of ones.
    fn masked(&mut self, value: Term, constant: u128) -> Option<Term> {
        let (bits, start, length) = (self.bits(value), constant.trailing_zeros(), constant.count_ones());
        (constant >> start == mask(length)).then(|| {
            let (zero, field) = (self.constant(0, bits), self.extract(value, start, length));
            self.insert(zero, start, field)
        })
    }

    /// `a | b` as a concatenation, if one is zero wherever the other is not.
    fn side_by_side(&mut self, a: Term, b: Term) -> Option<Term> {
        let bits = self.bits(a);
        [(a, b), (b, a)].into_iter().find_map(|(low, high)| {
            let &top = self.applied(Operator::Concat, low)?.last()?;
            let start = (self.as_constant(top) == Some(0)).then(|| bits - self.bits(top))?;
            let below = self.extract(high, 0, start);
            (self.as_constant(below) == Some(0)).then(|| {
                let above = self.extract(high, start, bits - start);
                self.insert(low, start, above)
            })
        })
    }

    /// Conditions spell `x > y` as "not less, and not equal", and `x <= y` as "less, or equal".
    fn strict_comparison(&mut self, operator: Operator, equality: Term, other: Term) -> Option<Term> {
        let (equality, other) =
            if operator == Operator::And { (self.not(equality), self.not(other)) } else { (equality, other) };
        let &[x, y] = self.applied(Operator::Eq, equality)? else { return None };
        for (less, a, b) in [(Operator::Ult, x, y), (Operator::Slt, x, y), (Operator::Ult, y, x), (Operator::Slt, y, x)]
        {
            if self.apply(less, 1, &[a, b]) == other {
                let is_greater = self.apply(less, 1, &[b, a]);
                return Some(if operator == Operator::And { is_greater } else { self.not(is_greater) });
            }
        }
        None
    }

    pub(super) fn select(&mut self, bits: u32, operands: &[Term]) -> Option<Term> {
        let &[condition, a, b] = operands else { return None };
        if let Some(value) = self.as_constant(condition) {
            return Some(if value == 1 { a } else { b });
        }
        if a == b {
            return Some(a);
        }
        if self.is_per_lane(condition) {
            let negation = self.not(condition);
            let arms = [condition, self.within(a, condition), self.within(b, negation)];
            if arms != operands {
                return Some(self.apply(Operator::Select, bits, &arms));
            }
        }
        if let (plain, true) = self.without_negation(condition) {
            return Some(self.apply(Operator::Select, bits, &[plain, b, a]));
        }
        match (self.as_constant(a)?, self.as_constant(b)?) {
            (1, 0) => Some(self.zero_extend(condition, bits)),
            (0, 1) => {
                let negation = self.not(condition);
                Some(self.zero_extend(negation, bits))
            }
            _ => None,
        }
    }

    /// Whether `b` is set wherever `a` is, by their bitwise structure.
    pub fn implies(&mut self, a: Term, b: Term) -> bool {
        if a == b {
            return true;
        }
        if let Some(&known) = self.implications.get(&(a, b)) {
            return known;
        }
        let tables = self.truth_tables(&[a, b], 32);
        let table = |term| tables.iter().find(|(own, _)| *own == term).map(|(_, table)| table);
        let holds = table(a).zip(table(b)).is_some_and(|(a, b)| a.iter().zip(b).all(|(a, b)| a & !b == 0));
        self.implications.insert((a, b), holds);
        holds
    }

    /// A constant or a part of a bitwise term that always equals it. A mask of lanes is restored by such a term.
    fn equal_part(&mut self, term: Term, made_from: &[Term]) -> Option<Term> {
        let bits = self.bits(term);
        if !self.is_bitwise(term) || !self.operands(term).iter().any(|&operand| self.is_bitwise(operand)) {
            return None;
        }
        let roots: Operands = [term].into_iter().chain(made_from.iter().copied()).collect();
        let tables = self.truth_tables(&roots, 10);
        let own = tables.iter().find(|(own, _)| *own == term)?.1;
        if own.iter().all(|&word| word == 0) || own.iter().all(|&word| word == u64::MAX) {
            return Some(self.constant(if own[0] == 0 { 0 } else { u128::MAX }, bits));
        }
        let equal = tables.iter().find(|(_, table)| *table == own)?.0;
        if equal != term {
            return Some(equal);
        }
        // Flattening has merged the mask that was to be restored into a longer conjunction.
        let implied = |table: &TruthTable| own.iter().zip(table).all(|(own, other)| own & !other == 0);
        let conjuncts: SmallVec<[_; 8]> = tables.iter().filter(|(it, table)| *it != term && implied(table)).collect();
        let is_needed = |it: Term| self.applied(Operator::And, it).is_none() && self.as_constant(it).is_none();
        let mut all = [u64::MAX; 1 << (MAX_ATOMS - 6)];
        let mut kept = Operands::new();
        for (conjunct, table) in conjuncts.into_iter().filter(|(it, _)| is_needed(*it)) {
            let narrower: TruthTable = std::array::from_fn(|index| all[index] & table[index]);
            if narrower != all {
                all = narrower;
                kept.push(*conjunct);
            }
        }
        let is_simpler =
            all == own && (self.applied(Operator::And, term).is_none() || kept.len() < self.operands(term).len());
        is_simpler.then(|| self.combined(Operator::And, bits, kept, mask(bits), mask(bits)))
    }

    fn is_bitwise(&self, term: Term) -> bool {
        matches!(self.head(term), Head::Apply(Operator::And | Operator::Or | Operator::Xor))
    }

    /// The tables of `roots` and of their parts, oldest term first. The newest `steps` bitwise terms are looked into.
    fn truth_tables(&self, roots: &[Term], steps: usize) -> Vec<(Term, TruthTable)> {
        let is_trivial =
            |term| self.as_constant(term).is_some_and(|value| value == 0 || value == mask(self.bits(term)));
        let (mut atoms, mut opened) = (SmallVec::<[Term; 16]>::from(roots), SmallVec::<[Term; 16]>::new());
        atoms.sort_unstable();
        atoms.dedup();
        while opened.len() < steps
            && let Some(&newest) = atoms.iter().rfind(|&&atom| self.is_bitwise(atom))
        {
            let mut wider = atoms.clone();
            wider.retain(|atom| *atom != newest);
            wider.extend_from_slice(self.operands(newest));
            wider.sort_unstable();
            wider.dedup();
            // Two mentions of an undefined value need not agree.
            let has_undefined = wider.iter().any(|&atom| self.is_undefined(atom));
            if wider.iter().filter(|&&atom| !is_trivial(atom)).count() > MAX_ATOMS || has_undefined {
                break;
            }
            atoms = wider;
            opened.push(newest);
        }
        if atoms.len() > MAX_ATOMS + 2 || atoms.iter().filter(|&&atom| !is_trivial(atom)).count() > MAX_ATOMS {
            return Vec::new();
        }
        const LOW_ATOMS: [u64; 6] = [
            0xaaaa_aaaa_aaaa_aaaa,
            0xcccc_cccc_cccc_cccc,
            0xf0f0_f0f0_f0f0_f0f0,
            0xff00_ff00_ff00_ff00,
            0xffff_0000_ffff_0000,
            0xffff_ffff_0000_0000,
        ];
        let (mut tables, mut count) = (Vec::<(Term, TruthTable)>::new(), 0);
        for atom in atoms {
            let all_if = |holds: bool| if holds { u64::MAX } else { 0 };
            let word = |index: usize| match LOW_ATOMS.get(count) {
                _ if is_trivial(atom) => all_if(self.as_constant(atom) != Some(0)),
                Some(&pattern) => pattern,
                None => all_if(index >> (count - 6) & 1 == 1),
            };
            tables.push((atom, std::array::from_fn(word)));
            count += usize::from(!is_trivial(atom));
        }
        for &term in opened.iter().rev() {
            let inputs =
                self.operands(term).iter().filter_map(|it| tables.iter().find(|(own, _)| own == it)).map(|it| it.1);
            let combine = |a: TruthTable, b: TruthTable| -> TruthTable {
                std::array::from_fn(|index| match self.head(term) {
                    Head::Apply(Operator::And) => a[index] & b[index],
                    Head::Apply(Operator::Or) => a[index] | b[index],
                    _ => a[index] ^ b[index],
                })
            };
            tables.extend(inputs.reduce(combine).map(|table| (term, table)));
        }
        tables.sort_unstable_by_key(|(term, _)| *term);
        tables
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_restored_mask_is_the_mask_whichever_half_comes_first() {
        for is_reversed in [false, true] {
            let mut terms = Terms::default();
            let [mask, condition] = [1, 2].map(|name| terms.make(Head::Symbol(name), 64, &[]));
            let taken = terms.apply(Operator::And, 64, &[mask, condition]);
            let others = terms.apply(Operator::Xor, 64, &[mask, taken]);
            let halves = if is_reversed { [others, taken] } else { [taken, others] };
            assert_eq!(terms.apply(Operator::Or, 64, &halves), mask);
        }
    }
}
