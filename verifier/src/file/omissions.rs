//! How much of a file was not fully checked.

use model::diagnostic::{Diagnostic, SKIPPED_CHECK, Severity};
use rustc_hash::FxHashSet;

use super::text::SKIPPED_FILE;
use crate::resolve::UNDESCRIBED_NAME;

/// What a file's diagnostics say was left out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Omissions {
    /// Nothing in the file was checked.
    pub is_skipped: bool,
    /// The functions in which some check was skipped.
    pub partly_checked: usize,
}

impl Omissions {
    pub fn of(found: &[Diagnostic]) -> Omissions {
        let omits = |it: &&Diagnostic| {
            it.severity() == Severity::Note || it.rule.name == UNDESCRIBED_NAME.name || it.functions_affected > 0
        };
        let notes = found.iter().filter(omits);
        let named: FxHashSet<&str> = notes.clone().filter_map(|note| note.function.as_deref()).collect();
        // Functions with no name cannot be told apart, so they count as one.
        let has_unnamed = notes.clone().any(|note| note.function.is_none() && note.rule.name == SKIPPED_CHECK.name);
        let functions = if has_unnamed { named.len() + 1 } else { named.len() };
        Omissions {
            is_skipped: notes.clone().any(|note| note.rule.name == SKIPPED_FILE.name),
            partly_checked: notes.map(|note| note.functions_affected).fold(functions, usize::max),
        }
    }
}
