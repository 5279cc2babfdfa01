//! Holds a document against the version that the user has chosen.

use compare::Verdict::*;
use model::diagnostic::Diagnostic;
use verifier::File;

use super::extensions::{Comparison, Verdict};

/// Adds the differences to what a check has `found` in `new`.
pub fn of(old: &str, new: &File, found: &mut Vec<Diagnostic>) -> Comparison {
    let old = File::open(old, &new.options.assuming(new.release().number)).ok();
    let Some(old) = old.filter(|old| old.is_readable() && new.is_readable()) else {
        let version = if new.is_readable() { "the old version" } else { "this version" };
        return Comparison {
            verdict: Verdict::Unproven,
            summary: vec![format!("Not compared: {version} cannot be read.")],
        };
    };
    let outcome = compare::Comparison::of(&old, new, Some(0));
    let verdict = match outcome.verdict() {
        Unchanged => Verdict::Unchanged,
        Proved => Verdict::Proved,
        Differs => Verdict::Differs,
        ProvedIfApart | Unproven => Verdict::Unproven,
    };
    let summary = [outcome.summary(), outcome.pressure].concat();
    // The check has given the findings of all other rules.
    found.extend(outcome.diagnostics.into_iter().filter(|diagnostic| diagnostic.rule.compares()));
    Comparison { verdict, summary }
}
