//! Shows that a new term is one of the values that an old term may have, where they are not the same term.
//!
//! A pair is replaced by pairs of smaller or of earlier terms that together imply it. A pair that comes up again has
//! come around a loop, and holds by induction. No choice is ever taken back, so one pair that fails ends the proof.

use rustc_hash::{FxHashMap, FxHashSet};
use semantics::Operator;
use smallvec::SmallVec;

use super::joins::{Joins, on_edge};
use super::walk::CutPoint;
use crate::terms::{Head, Operands, Term, Terms};

/// How often in a row a pair may be carried back over a cut point where its terms do not both start.
const MAX_CARRIES: u32 = 24;
/// How deep to look in order to choose among ways of pairing operands.
const LOOKAHEAD: u32 = 5;
const MAX_SUBSTITUTION_DEPTH: u32 = 200;

pub(super) struct Obligation {
    pub old: Term,
    pub new: Term,
}

type Pairs = SmallVec<[(Term, Term); 4]>;

pub(super) struct Refinement<'r> {
    pub terms: &'r mut Terms,
    joins: &'r Joins,
    cut_points: &'r [CutPoint],
    seen: FxHashSet<(Term, Term)>,
    /// For each new term, the old ones that it has been paired with.
    pub partners: FxHashMap<Term, SmallVec<[Term; 1]>>,
    substituted: FxHashMap<(Term, u32), Term>,
    budget: usize,
}

impl<'r> Refinement<'r> {
    pub fn new(terms: &'r mut Terms, joins: &'r Joins, cut_points: &'r [CutPoint], budget: usize) -> Refinement<'r> {
        let (seen, partners, substituted) = Default::default();
        Refinement { terms, joins, cut_points, seen, partners, substituted, budget }
    }

    pub fn check(&mut self, old: Term, new: Term) -> Option<()> {
        let mut pending = vec![(old, new, 0)];
        while let Some((old, new, carries)) = pending.pop() {
            if old == new || self.terms.is_undefined(old) || !self.seen.insert((old, new)) {
                continue;
            }
            self.spend(4)?;
            self.partners.entry(new).or_default().push(old);
            if let Some(parts) = self.take_apart(old, new) {
                pending.extend(parts.into_iter().map(|(old, new)| (old, new, carries)));
                continue;
            }
            let cut_point = |term| if let Head::Phi { cut_point, .. } = self.terms.head(term) { cut_point } else { 0 };
            let are_twins = cut_point(old) != 0 && cut_point(old) == cut_point(new);
            let carries = if are_twins { carries } else { carries + 1 };
            let earlier = (carries <= MAX_CARRIES).then(|| self.carry_back(old, new)).flatten();
            if earlier.is_none() {
                tracing::debug!("no proof that {} refines {}", self.terms.show(new, 4), self.terms.show(old, 4));
            }
            pending.extend(earlier?.into_iter().map(|(old, new)| (old, new, carries)));
        }
        Some(())
    }

    fn spend(&mut self, cost: usize) -> Option<()> {
        self.budget = self.budget.checked_sub(cost)?;
        Some(())
    }

    fn take_apart(&mut self, old: Term, new: Term) -> Option<Pairs> {
        use Operator::{Concat, KeptOrZero, Select};
        let terms = &mut *self.terms;
        let (was, now) = (Operands::from_slice(terms.operands(old)), Operands::from_slice(terms.operands(new)));
        let one = |old, new| Some([(old, new)].into_iter().collect());
        if terms.bits(old) != terms.bits(new) {
            return None;
        }
        match (terms.head(old), terms.head(new)) {
            (Head::Poison, Head::Poison) => self.pair_operands(old, new),
            (Head::Poison, _) => one(was[0], new),
            (Head::Apply(KeptOrZero), Head::Constant(0)) => Some(Pairs::new()),
            (Head::Apply(KeptOrZero), Head::Apply(KeptOrZero)) => one(old, now[0]),
            (Head::Apply(KeptOrZero), Head::Phi { .. }) if terms.last_cut_point(new) > terms.last_cut_point(old) => {
                None
            }
            (Head::Apply(KeptOrZero), _) => one(was[0], new),
            (Head::Phi { .. }, Head::Apply(KeptOrZero)) if terms.last_cut_point(old) > terms.last_cut_point(new) => {
                None
            }
            (_, Head::Apply(KeptOrZero)) => {
                Some([(old, now[0]), (old, terms.constant(0, terms.bits(new)))].into_iter().collect())
            }
            (Head::Apply(Concat), _) => Some(self.pair_parts(&was, new, false)),
            (_, Head::Apply(Concat)) => Some(self.pair_parts(&now, old, true)),
            (Head::Apply(Select), _) | (_, Head::Apply(Select)) => self.pair_choices(old, new),
            // Once carried back, a load may skip the writes that the other has not seen.
            (Head::Load(_), Head::Load(_)) if !self.is_alike(was[0], now[0], 1) => None,
            _ => self.pair_operands(old, new),
        }
    }

    /// Each part of a concatenation with the same bits of another term.
    fn pair_parts(&mut self, parts: &[Term], other: Term, are_new: bool) -> Pairs {
        let mut offset = 0;
        let pair = |&part: &Term| {
            let bits = self.terms.bits(part);
            let same_bits = self.terms.extract(other, offset, bits);
            offset += bits;
            if are_new { (same_bits, part) } else { (part, same_bits) }
        };
        parts.iter().map(pair).collect()
    }

    /// At least one of the terms is a choice.
    fn pair_choices(&mut self, old: Term, new: Term) -> Option<Pairs> {
        let [was, now] = [old, new].map(|term| self.terms.applied(Operator::Select, term).map(Operands::from));
        if let (Some(was), Some(now)) = (&was, &now)
            && (self.is_alike(was[0], now[0], LOOKAHEAD) || !self.terms.is_per_lane(was[0]))
            && (was[0] == now[0] || !self.terms.is_undefined(was[2]) || !self.is_alike(was[1], new, LOOKAHEAD))
        {
            return Some(was.iter().copied().zip(now.iter().copied()).collect());
        }
        let (choice, other, is_old) = match (was, now) {
            (Some(was), _) => (was, new, true),
            (None, now) => (now?, old, false),
        };
        // A phi that is later than the choice has first to be traced back to it.
        let own = if is_old { old } else { new };
        let is_later = matches!(self.terms.head(other), Head::Phi { .. })
            && self.terms.last_cut_point(other) > self.terms.last_cut_point(own);
        if !self.terms.is_per_lane(choice[0]) || is_later {
            return None;
        }
        let negation = self.terms.not(choice[0]);
        let arms = [(choice[1], self.terms.within(other, choice[0])), (choice[2], self.terms.within(other, negation))];
        Some(arms.into_iter().map(|(arm, other)| if is_old { (arm, other) } else { (other, arm) }).collect())
    }

    fn pair_operands(&mut self, old: Term, new: Term) -> Option<Pairs> {
        let (head, was, now) = (self.terms.head(old), self.terms.operands(old), self.terms.operands(new));
        if head != self.terms.head(new) || was.len() != now.len() || was.is_empty() {
            return None;
        }
        let commuting = self.commuting(old);
        let (mut pairs, mut left) = (Pairs::new(), Operands::from_slice(&now[..commuting]));
        // Those that have one likely partner choose first.
        let mut unpaired = Operands::from_slice(&was[..commuting]);
        for depth in [None, Some(LOOKAHEAD), Some(1)] {
            unpaired.retain(|&mut operand| {
                let fits = |other: &Term| {
                    depth.map_or(operand == *other, |depth| {
                        !self.terms.is_undefined(operand) && self.is_alike(operand, *other, depth)
                    })
                };
                let partner = left.iter().position(fits).map(|at| left.remove(at));
                pairs.extend(partner.map(|partner| (operand, partner)));
                partner.is_none()
            });
        }
        pairs.extend(unpaired.into_iter().zip(left));
        pairs.extend(was[commuting..].iter().copied().zip(now[commuting..].iter().copied()));
        let is_hopeless = |&(old, new): &(Term, Term)| self.terms.bits(old) != self.terms.bits(new);
        (!pairs.iter().any(is_hopeless)).then_some(pairs)
    }

    /// How many of a term's first operands may be in any order.
    fn commuting(&self, term: Term) -> usize {
        match self.terms.head(term) {
            Head::Apply(operator @ Operator::Float(_)) if operator.is_commutative() => 2,
            Head::Apply(operator) if operator.is_commutative() => self.terms.operands(term).len(),
            _ => 0,
        }
    }

    /// A guess at whether `new` refines `old`, from their first few levels.
    pub fn is_alike(&self, old: Term, new: Term, depth: u32) -> bool {
        let terms = &*self.terms;
        if old == new || terms.bits(old) != terms.bits(new) {
            return old == new;
        }
        let (was, now) = (terms.operands(old), terms.operands(new));
        let is_masked = |term| terms.applied(Operator::Select, term).is_some_and(|it| terms.is_per_lane(it[0]));
        match (terms.head(old), terms.head(new)) {
            (Head::Undefined | Head::Apply(Operator::KeptOrZero), _) => true,
            _ if depth == 0 => true,
            (Head::Phi { cut_point: a, .. }, Head::Phi { cut_point: b, .. }) if a == b => {
                let (was, now) = (&self.joins.incoming[&old], &self.joins.incoming[&new]);
                was.iter().take(3).all(|&(edge, term)| self.is_alike(term, on_edge(now, edge), depth - 1))
            }
            (Head::Poison, head) if head != Head::Poison => self.is_alike(was[0], new, depth),
            _ if is_masked(old) && is_masked(new) => self.is_alike(was[1], now[1], depth - u32::from(depth > 3)),
            _ if is_masked(old) => self.is_alike(was[1], new, depth),
            _ if is_masked(new) => self.is_alike(old, now[1], depth),
            (Head::Apply(Operator::Concat), _) if was.iter().any(|&part| terms.is_undefined(part)) => true,
            (a, b) if a != b || was.len() != now.len() => false,
            _ => {
                let commuting = self.commuting(old);
                let has_partner = |(at, &operand): (usize, &Term)| {
                    let others = if at < commuting { &now[..commuting] } else { &now[at..=at] };
                    others.iter().any(|&other| self.is_alike(operand, other, depth - 1))
                };
                was.iter().enumerate().take(8).all(has_partner)
            }
        }
    }

    /// What a pair was on each edge into the last cut point that it depends on.
    fn carry_back(&mut self, old: Term, new: Term) -> Option<Vec<(Term, Term)>> {
        let cut_point = self.terms.last_cut_point(old).max(self.terms.last_cut_point(new));
        let count = self.cut_points.get((cut_point as usize).checked_sub(1)?)?.predecessors.len() as u32;
        let changes = |term| match self.joins.incoming.get(&term) {
            _ if self.terms.last_cut_point(term) < cut_point => Some(vec![0]),
            incoming => Some(incoming?.iter().map(|&(edge, _)| edge).collect()),
        };
        let edges = changes(old).zip(changes(new)).map_or_else(|| (0..count).collect(), |(a, b)| [a, b].concat());
        self.spend(edges.len())?;
        edges
            .into_iter()
            .map(|edge| Some((self.substitute(old, cut_point, edge, 0)?, self.substitute(new, cut_point, edge, 0)?)))
            .collect()
    }

    fn substitute(&mut self, term: Term, cut_point: u32, edge: u32, depth: u32) -> Option<Term> {
        if self.terms.last_cut_point(term) != cut_point {
            return Some(term);
        }
        if let Head::Phi { .. } = self.terms.head(term) {
            return Some(on_edge(self.joins.incoming.get(&term)?, edge));
        }
        if let Some(&known) = self.substituted.get(&(term, edge)) {
            return Some(known);
        }
        if depth >= MAX_SUBSTITUTION_DEPTH {
            return None;
        }
        self.spend(2)?;
        let mut operands = Operands::from_slice(self.terms.operands(term));
        for operand in &mut operands {
            *operand = self.substitute(*operand, cut_point, edge, depth + 1)?;
        }
        let earlier = self.terms.make(self.terms.head(term), self.terms.bits(term), &operands);
        self.substituted.insert((term, edge), earlier);
        Some(earlier)
    }
}
