//! Memory as a chain of writes.
//!
//! A load skips the writes that cannot touch its bytes. Writes that cannot touch each other's are kept in one order,
//! whichever they were made in.

use rustc_hash::FxHashMap;
use semantics::claims::{Claims, Overlap};
use semantics::program::{Mark, Space};
use semantics::{Key, mask};

use super::{Head, Operands, Term, Terms};

/// How many writes an access may pass.
const MAX_PASSED: usize = 256;

pub(crate) type AccessId = u32;

/// All there is to an access but its address and its value.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Access {
    Bytes {
        space: Space,
        count: u32,
        policy: Key,
        claims: Claims,
    },
    /// Its address is the call of an opcode with no known meaning.
    Unknown(Claims),
    /// Its address is the call that leaves it.
    Mark(Mark),
}

#[derive(Default)]
pub(super) struct Accesses {
    all: Vec<Access>,
    ids: FxHashMap<Access, AccessId>,
    /// Writes are sorted by when their places were first met, so that code which has not been reordered needs no
    /// sorting.
    ranks: FxHashMap<(AccessId, Term), u32>,
    /// The greatest rank since the last barrier or phi.
    greatest_ranks: FxHashMap<Term, u32>,
}

impl Access {
    pub fn claims(&self) -> Option<&Claims> {
        match self {
            Access::Bytes { claims, .. } | Access::Unknown(claims) => Some(claims),
            Access::Mark(_) => None,
        }
    }

    pub(super) fn is_private(&self) -> bool {
        matches!(self, Access::Bytes { space: Space::Private, .. })
    }
}

impl Terms {
    pub fn access(&self, id: AccessId) -> &Access {
        &self.memory.all[id as usize]
    }

    pub fn access_id(&mut self, access: Access) -> AccessId {
        let all = &mut self.memory.all;
        *self.memory.ids.entry(access).or_insert_with_key(|access| {
            all.push(access.clone());
            all.len() as AccessId - 1
        })
    }

    pub(super) fn load(&mut self, access: AccessId, bits: u32, operands: &[Term]) -> Option<Term> {
        let (mut memory, address) = (operands[0], operands[1]);
        if self.access(access).claims().is_some_and(|claims| claims.is_constant) {
            memory = self.make(Head::Start, 0, &[]);
        }
        for _ in 0..MAX_PASSED {
            let Head::Write(write) = self.head(memory) else { break };
            if self.conflict((access, address), (write, self.operands(memory)[1])) {
                break;
            }
            memory = self.operands(memory)[0];
        }
        Some(self.plain(Head::Load(access), bits, &[memory, address]))
    }

    pub(super) fn write(&mut self, access: AccessId, operands: &[Term]) -> Option<Term> {
        let place = (access, operands[1]);
        let (rank, mut memory) = (self.rank(place), operands[0]);
        // It goes before the earliest write that it may pass and that ranks above it.
        let (mut passed, mut moved) = (Vec::new(), 0);
        while let Head::Write(other) = self.head(memory)
            && self.memory.greatest_ranks.get(&memory).is_some_and(|&greatest| greatest >= rank)
            && passed.len() < MAX_PASSED
        {
            let other = (other, self.operands(memory)[1]);
            let is_idempotent = matches!(self.access(access), Access::Mark(mark) if mark.is_idempotent());
            if is_idempotent && other == place && self.operands(memory)[2..] == operands[2..] {
                return Some(operands[0]);
            }
            if self.conflict(place, other) {
                break;
            }
            passed.push(memory);
            if self.rank(other) > rank {
                moved = passed.len();
            }
            memory = self.operands(memory)[0];
        }
        let below = moved.checked_sub(1).map_or(operands[0], |last| self.operands(passed[last])[0]);
        let mut memory = self.append(access, below, &operands[1..]);
        for &later in passed[..moved].iter().rev() {
            let Head::Write(access) = self.head(later) else { continue };
            memory = self.append(access, memory, &Operands::from_slice(&self.operands(later)[1..]));
        }
        Some(memory)
    }

    fn append(&mut self, access: AccessId, memory: Term, rest: &[Term]) -> Term {
        let operands: Operands = [memory].into_iter().chain(rest.iter().copied()).collect();
        let (term, rank) = (self.plain(Head::Write(access), 0, &operands), self.rank((access, rest[0])));
        let greatest = self.memory.greatest_ranks.get(&memory).map_or(rank, |&greatest| greatest.max(rank));
        self.memory.greatest_ranks.insert(term, greatest);
        term
    }

    fn rank(&mut self, place: (AccessId, Term)) -> u32 {
        let next = self.memory.ranks.len() as u32;
        *self.memory.ranks.entry(place).or_insert(next)
    }

    /// Whether two accesses, each with its address, have to keep their order if one of them writes.
    fn conflict(&mut self, (a, here): (AccessId, Term), (b, there): (AccessId, Term)) -> bool {
        match (self.access(a), self.access(b)) {
            (Access::Mark(a), Access::Mark(b)) => a == b && !a.is_idempotent(),
            (Access::Mark(mark), _) | (_, Access::Mark(mark)) => matches!(mark, Mark::Lifetime | Mark::CallFrame),
            (a, b) if [a, b].iter().any(|it| it.claims().is_some_and(|claims| claims.may_be_volatile)) => true,
            (first, second) => {
                let claimed = first.claims().zip(second.claims()).is_none_or(|(a, b)| a.overlap(b) != Overlap::None);
                let (
                    &Access::Bytes { space, count, .. },
                    &Access::Bytes { space: other_space, count: other_count, .. },
                ) = (first, second)
                else {
                    return claimed;
                };
                // The addresses themselves outrank what the memory operands claim.
                let all = mask(self.bits(here));
                let ((base, start), (other_base, other_start)) =
                    (self.without_offset(here), self.without_offset(there));
                if space != other_space || base != other_base || self.has_undefined(base) {
                    return claimed;
                }
                other_start.wrapping_sub(start) & all < count.into()
                    || start.wrapping_sub(other_start) & all < other_count.into()
            }
        }
    }
}
