//! Tells the user when an error may only mean that the file is for another LLVM.

use mir::Span;
use model::Setting;
use model::diagnostic::Diagnostic;
use rustc_hash::FxHashSet;

use super::{bundled, errors, others};
use crate::file::File;
use crate::resolve::UNKNOWN_NAME;

const FORK: &str = "; if this is for a fork of LLVM, `mirverify target import` learns its names";

pub(in crate::file) fn add_hints(file: &File, function: Span, found: &mut [Diagnostic]) {
    if !found.iter().any(Diagnostic::depends_on_release) {
        return;
    }
    // If the release was inferred from the text, the other releases have been tried already.
    let mut rivals = Vec::new();
    if file.options.release.is_named() && others::could_explain(file, file.setup(), function, found) {
        let releases = bundled().filter(|&release| release != file.options.release.number());
        rivals.extend(releases.filter_map(|release| others::setup(file, file.setup(), release)));
    }
    let own: FxHashSet<Span> = errors(found).map(|error| error.span).collect();
    // A release that finds other errors is no evidence, as those may have kept it from reaching ours.
    let verdicts = rivals.iter().filter_map(|setup| {
        let refused: FxHashSet<Span> = errors(&file.find(setup, function)).map(|error| error.span).collect();
        refused.is_subset(&own).then_some((setup.options.release.number(), refused))
    });
    let verdicts: Vec<_> = verdicts.collect();
    let setting = file.options.interface.phrase(Setting::Release);
    let mut strangers = Vec::new();
    for error in found.iter_mut().filter(|error| error.depends_on_release()) {
        match verdicts.iter().find(|(_, refused)| !refused.contains(&error.span)) {
            Some((release, _)) => {
                error.message.push_str(&format!("; LLVM {release} accepts this ({setting}={release})"))
            }
            None if error.rule.name == UNKNOWN_NAME.name && !error.is_by_the_build => strangers.push(error),
            None => {}
        }
    }
    // A single unknown name that is close to a known one is taken for a typo.
    let names: FxHashSet<&str> = strangers.iter().map(|error| &file.text[error.span]).collect();
    if let Some(first) = strangers.first_mut().filter(|first| names.len() > 2 || first.fixes.is_empty()) {
        first.message.push_str(FORK);
    }
}
