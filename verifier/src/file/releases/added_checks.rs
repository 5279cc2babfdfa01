//! Keeps the choice of an older release from hiding a fault that a later one has learned to find.

use mir::Span;
use model::diagnostic::{Diagnostic, Severity};
use model::release::ReleaseChoice;
use rustc_hash::FxHashSet;

use super::{errors, is_of_form, others, written_header};
use crate::file::File;
use crate::rules::classes::OPERAND_REGISTER_CLASS;

/// Adds to what was `found` in a function the errors of a later release, as warnings, if that release can read it.
pub(in crate::file) fn warn_of_added_checks(file: &File, function: Span, found: &mut Vec<Diagnostic>) {
    let (own, options) = (file.release(), &file.options);
    // A log keeps its release from dump to dump, so the dump that chose it has had the warning.
    let is_settled = options.dumped.is_some() && options.release != ReleaseChoice::FromText;
    if options.release.is_named() || is_settled || own.is_newer {
        return;
    }
    let Some(later) = others::latest_reader(file) else { return };
    let refused: FxHashSet<Span> = errors(found).map(|error| error.span).collect();
    let mut added = file.find(later, function);
    added.retain(|error| error.severity() == Severity::Error && !refused.contains(&error.span));
    // Code that llc wrote has the register classes of that release, so a wrong class only shows its age.
    let shows_age = |error: &Diagnostic| {
        is_of_form(error)
            || (error.rule.name == OPERAND_REGISTER_CLASS.name && written_header(file, function).is_some())
    };
    if added.is_empty() || added.iter().any(shows_age) {
        return;
    }
    // One of our own warnings may have said as much.
    let said: FxHashSet<_> = found.iter().map(|warning| (warning.span, &warning.message)).collect();
    added.retain(|error| !said.contains(&(error.span, &error.message)));
    for mut error in added {
        error.soften(&format!("llc {} refuses this, but llc {own} accepts it", later.release()));
        found.push(error);
    }
    found.sort_by_key(|diagnostic| diagnostic.span.start);
}
