//! Values that differ by lane. A write under a mask is a choice, by lane, between the new value and the old.

use semantics::{Operator, mask};

use super::{Head, Operands, Term, Terms};

impl Terms {
    /// A term that equals `term` in the lanes where `active` is set.
    pub fn within(&mut self, term: Term, active: Term) -> Term {
        if self.is_per_lane(term) { self.apply(Operator::Active, self.bits(term), &[active, term]) } else { term }
    }

    pub(super) fn across_lanes(&mut self, operator: Operator, bits: u32, operands: &[Term]) -> Option<Term> {
        match operator {
            Operator::Active => Some(self.active_part(operands[0], operands[1])),
            Operator::LaneBit => self.lane_bit(operands[0]),
            Operator::Ballot => match (self.as_constant(operands[0]), self.without_negation(operands[0])) {
                (Some(bit), _) => Some(self.constant(bit.wrapping_neg(), bits)),
                (None, (plain, true)) => {
                    let opposite = self.apply(Operator::Ballot, bits, &[plain]);
                    Some(self.not(opposite))
                }
                _ => {
                    self.applied(Operator::LaneBit, operands[0]).map(|it| it[0]).filter(|&mask| self.bits(mask) == bits)
                }
            },
            _ => self.read_lane(operands[0], operands[1]),
        }
    }

    fn active_part(&mut self, active: Term, term: Term) -> Term {
        let (bits, operands) = (self.bits(term), Operands::from_slice(self.operands(term)));
        match self.head(term) {
            Head::Apply(Operator::Select) if self.is_per_lane(operands[0]) => {
                let (condition, negation) = (operands[0], self.not(operands[0]));
                if self.implies(active, condition) {
                    return self.within(operands[1], active);
                }
                if self.implies(active, negation) {
                    return self.within(operands[2], active);
                }
                // The lanes that were not written last are those that an earlier write may cover.
                let others = self.apply(Operator::And, 1, &[active, negation]);
                let arms = [condition, operands[1], self.within(operands[2], others)];
                self.apply(Operator::Select, bits, &arms)
            }
            Head::Apply(Operator::Concat) => {
                let parts: Operands = operands.iter().map(|&part| self.within(part, active)).collect();
                self.apply(Operator::Concat, bits, &parts)
            }
            _ => term,
        }
    }

    fn lane_bit(&mut self, lanes: Term) -> Option<Term> {
        let operands = Operands::from_slice(self.operands(lanes));
        match self.head(lanes) {
            Head::Constant(value) if value == 0 || value == mask(self.bits(lanes)) => Some(self.constant(value, 1)),
            Head::Apply(Operator::Ballot) => Some(operands[0]),
            Head::Apply(operator @ (Operator::And | Operator::Or | Operator::Xor)) => {
                let bits: Operands = operands.iter().map(|&it| self.apply(Operator::LaneBit, 1, &[it])).collect();
                Some(self.apply(operator, 1, &bits))
            }
            _ => None,
        }
    }

    fn read_lane(&mut self, term: Term, lane: Term) -> Option<Term> {
        if !self.is_per_lane(term) {
            return Some(term);
        }
        let &[condition, a, b] = self.applied(Operator::Select, term)? else { return None };
        let &[id, written] = self.applied(Operator::Eq, condition)? else { return None };
        self.applied(Operator::LaneId, id)?;
        let is_same = self.as_constant(written)? == self.as_constant(lane)?;
        Some(self.apply(Operator::ReadLane, self.bits(term), &[if is_same { a } else { b }, lane]))
    }
}
