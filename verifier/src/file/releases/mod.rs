//! What a file's release is, and what other releases would say of it, and how to carry it to a later one.

mod added_checks;
mod changes;
mod from_text;
mod hints;
mod newer;
mod others;
mod upgrades;

use memchr::memmem;
use mir::Span;
use model::diagnostic::{Diagnostic, Severity};

pub(super) use self::added_checks::warn_of_added_checks;
pub(super) use self::from_text::choose;
pub(super) use self::hints::add_hints;
pub(super) use self::newer::soften;
pub(super) use self::others::Others;
pub(super) use self::upgrades::{OUTDATED_TEST, explain, outdated_lines};
use crate::file::File;
use crate::file::setup::Setup;
use crate::resolve::{HEADER_KEY, UNDESCRIBED_NAME};
use crate::rules::operands::OPERAND_COUNT;

/// A shorter header was written by hand, and its keys seldom tell releases apart.
const WRITTEN_HEADER_BYTES: usize = 512;

/// The newest first.
fn bundled() -> impl DoubleEndedIterator<Item = u32> {
    (isa::OLDEST_BUNDLED..=isa::NEWEST_BUNDLED).rev()
}

fn errors(found: &[Diagnostic]) -> impl Iterator<Item = &Diagnostic> + Clone {
    found.iter().filter(|found| found.severity() == Severity::Error)
}

/// The errors, and the warnings that would be errors if the tables were those of the user's LLVM.
fn misfits(found: &[Diagnostic]) -> impl Iterator<Item = &Diagnostic> + Clone {
    found.iter().filter(|found| found.rule.severity == Severity::Error || found.rule.name == UNDESCRIBED_NAME.name)
}

/// Whether an error may mean that the text has another release's names or forms, and not that it fails a check.
fn is_of_form(error: &Diagnostic) -> bool {
    let is_unread = error.llc_reports.is_empty() && (error.may_have_changed || !error.rule.holds_in_every_release);
    (is_unread && !error.is_unknown_everywhere) || error.rule.name == OPERAND_COUNT.name
}

/// The header of a function, if llc wrote it.
fn written_header(file: &File, function: Span) -> Option<Span> {
    let length = memmem::find(file.text[function].as_bytes(), b"\nbody:")?;
    (length >= WRITTEN_HEADER_BYTES).then_some(Span { end: function.start + length as u32, ..function })
}

/// The keys of the first header that the release lacks. llc writes them all, so they date a file at little cost.
fn foreign_keys(file: &File, setup: &Setup) -> usize {
    let header = file.outline.functions.first().and_then(|&first| written_header(file, first));
    let found = header
        .map(|header| file.find_in_header(setup.natively().as_ref().unwrap_or(setup), header))
        .unwrap_or_default();
    errors(&found).filter(|error| error.rule.name == HEADER_KEY.name && error.may_have_changed).count()
}
