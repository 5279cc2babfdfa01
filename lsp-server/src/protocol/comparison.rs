//! Holds a document against the version that the user has chosen.

use compare::{Effort, Verdict};
use model::diagnostic::Diagnostic;
use verifier::File;

use super::extensions::Comparison;

/// Adds the differences to what a check has `found` in `new`.
pub fn of(old: &str, new: &File, effort: Effort, found: &mut Vec<Diagnostic>) -> Comparison {
    let old = File::open(old, &new.options.assuming(new.release().number)).ok();
    let Some(old) = old.filter(|old| old.is_readable() && new.is_readable()) else {
        let version = if new.is_readable() { "the old version" } else { "this version" };
        return Comparison {
            verdict: Verdict::Unproven,
            is_pending: false,
            summary: vec![format!("Not compared: {version} cannot be read.")],
        };
    };
    let outcome = compare::Comparison::of(&old, new, Some(0), effort);
    let is_pending = outcome.functions.iter().any(|function| function.outcome.awaits_runs);
    let verdict = outcome.verdict();
    let summary = [outcome.summary(), outcome.pressure].concat();
    // The check has given the findings of the other rules, unless it could not tell that the code is final.
    let is_new = |it: &Diagnostic| {
        it.rule.compares() || !found.iter().any(|old| (old.rule.name, old.span) == (it.rule.name, it.span))
    };
    let differences: Vec<_> = outcome.diagnostics.into_iter().filter(is_new).collect();
    found.extend(differences);
    Comparison { verdict, is_pending, summary }
}
