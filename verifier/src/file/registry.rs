//! The list of this crate's rules.

use model::diagnostic::{Rule, SKIPPED_CHECK};

use super::{allow, names, releases, targets, text};
use crate::{backend, resolve, rules};

/// Every rule that checking a file can report.
pub fn declared_rules() -> impl Iterator<Item = &'static Rule> {
    let of_files = [text::RULES, targets::RULES, names::RULES, allow::RULES].into_iter().flatten();
    resolve::RULES
        .iter()
        .chain(of_files)
        .copied()
        .chain([&SKIPPED_CHECK, &releases::OUTDATED_TEST])
        .chain(rules::declared())
        .chain(backend::rules())
}
