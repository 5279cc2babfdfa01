//! The list of this crate's rules.

use model::diagnostic::{Kind, Rule, SKIPPED_CHECK};

use super::{allow, names, releases, targets, text};
use crate::assembly::descriptor;
use crate::{backend, resolve, rules};

/// Every rule that checking a file can report.
pub fn declared_rules() -> impl Iterator<Item = &'static Rule> {
    let of_files = [text::RULES, targets::RULES, names::RULES, allow::RULES].into_iter().flatten();
    resolve::RULES
        .iter()
        .chain(of_files)
        .copied()
        .chain([&SKIPPED_CHECK, &releases::OUTDATED_TEST, &descriptor::UNDECLARED_REGISTER])
        .chain(rules::declared())
        .chain(backend::rules())
}

/// The parts of those rules that have names of their own.
pub fn declared_kinds() -> impl Iterator<Item = Kind> {
    backend::amdgpu::kinds()
}
