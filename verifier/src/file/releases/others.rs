//! The releases beside the file's own, and whether asking them can be worth its cost.

use std::sync::OnceLock;

use mir::Span;
use model::diagnostic::Diagnostic;

use super::{foreign_keys, misfits};
use crate::file::File;
use crate::file::setup::Setup;

const BUNDLED: usize = (isa::NEWEST_BUNDLED - isa::OLDEST_BUNDLED + 1) as usize;

/// Each setup is made when it is first needed, as that pages in another description.
#[derive(Default)]
pub(in crate::file) struct Others {
    bundled: [OnceLock<Option<Setup>>; BUNDLED],
    latest_reader: OnceLock<Option<u32>>,
}

/// The setup of a bundled release, unless it knows less of the file's targets than `own` does.
pub(super) fn setup<'f>(file: &'f File, own: &Setup, release: u32) -> Option<&'f Setup> {
    let slot = file.others.bundled.get(release.checked_sub(isa::OLDEST_BUNDLED)? as usize)?;
    let setup = slot.get_or_init(|| Setup::new(file, release).ok()).as_ref()?;
    (setup.is_described() && setup.chosen.gaps() <= own.chosen.gaps()).then_some(setup)
}

/// The newest release after the file's own that knows its targets and the keys of its first header.
pub(super) fn latest_reader<'f>(file: &'f File) -> Option<&'f Setup> {
    let own = file.setup();
    let reads = |&release: &u32| setup(file, own, release).is_some_and(|setup| foreign_keys(file, setup) == 0);
    let later = own.options.release.number() + 1..=isa::NEWEST_BUNDLED;
    setup(file, own, (*file.others.latest_reader.get_or_init(|| later.rev().find(reads)))?)
}

/// Whether another release finds fewer errors in a function than `own` has `found`.
///
/// LLVM adds and drops checks, but does not bring one back. So the releases are asked from the farthest inwards, and
/// once one has the very same complaints from its verifier, those in between are not asked.
pub(super) fn could_explain(file: &File, own: &Setup, function: Span, found: &[Diagnostic]) -> bool {
    let suspects: Vec<_> = misfits(found).filter(|error| may_pass_elsewhere(error, file.text)).collect();
    if suspects.is_empty() {
        return false;
    }
    // A name or a key can come and go within the bundled releases.
    let are_of_verifier = suspects.iter().all(|error| !error.llc_reports.is_empty());
    let does_better = |releases: &mut dyn Iterator<Item = u32>| {
        for other in releases.filter_map(|release| setup(file, own, release)) {
            let theirs = file.find(other, function);
            if misfits(&theirs).count() < misfits(found).count() {
                return true;
            }
            if are_of_verifier && suspects.iter().all(|error| has_same(&theirs, error)) {
                break;
            }
        }
        false
    };
    let release = own.options.release.number();
    does_better(&mut (isa::OLDEST_BUNDLED..release)) || does_better(&mut (release + 1..=isa::NEWEST_BUNDLED).rev())
}

fn may_pass_elsewhere(error: &Diagnostic, text: &str) -> bool {
    // Whether a physical register needs a value depends on whether the release reserves it.
    let is_on_physical = text[error.span].starts_with('$');
    !error.is_unknown_everywhere && (error.may_have_changed || !error.rule.holds_in_every_release || is_on_physical)
}

/// `found` is in source order.
fn has_same(found: &[Diagnostic], error: &Diagnostic) -> bool {
    let from_there = &found[found.partition_point(|other| other.span.start < error.span.start)..];
    let mut there = from_there.iter().take_while(|other| other.span.start == error.span.start);
    there.any(|other| other.message == error.message)
}
