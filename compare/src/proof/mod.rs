//! Proves that the new version does nothing that the old one could not.
//!
//! **The walk.** Both programs are run symbolically, side by side. Each goes on until it comes to a join or a branch.
//! Branches are paired, and have to test the same thing. The pairs of blocks that this reaches are *cut points*, so one
//! old block may be paired with several new ones. Calls and stores add to a term that stands for memory, and the two
//! such terms have to agree when the function ends.
//!
//! **Joins.** Where paths meet at a cut point, the variables of both versions that have the same terms on each path get
//! one [phi](crate::terms::Head::Phi). Around a loop that is a guess: the first round assumes that nothing changes, and
//! each later round separates the variables that the last one found to differ, until the guess holds.
//!
//! **What remains** are pairs of terms that are not the same term, mostly because the old one has undefined parts.
//! Those are taken apart by [`refinement`]. Last, the new version may [trap](traps) only where the old one would.
//!
//! **Precision is lost** in that every path counts as feasible, and in that a branch never matches a select.

mod execute;
mod joins;
mod refinement;
mod state;
mod traps;
mod walk;

use self::walk::Walk;
use crate::pair::Pair;
use crate::terms::Terms;

/// Each round finds at least one more variable that a loop changes.
const MAX_ROUNDS: usize = 40;

pub(crate) struct Proof {
    /// Accesses have moved, and only the claims of the memory operands show that they may.
    pub trusts_memory_operands: bool,
}

pub(crate) fn prove(pair: &Pair) -> Option<Proof> {
    // A claim is part of its access, so one that is only spelled otherwise would stand in the way.
    attempt(pair, true).or_else(|| if pair.has_other_claims() { attempt(pair, false) } else { None })
}

fn attempt(pair: &Pair, uses_claims: bool) -> Option<Proof> {
    let mut terms = Terms::default();
    let mut walk = Walk::new(pair, &mut terms, uses_claims);
    for round in 0..MAX_ROUNDS {
        walk.round(round == 0)?;
        if walk.close_loops() && !walk.has_paired_constants {
            let trusts_memory_operands = uses_claims && walk.has_moved_accesses;
            return walk.conclude().map(|()| Proof { trusts_memory_operands });
        }
    }
    None
}
