//! All that is wrong in one section of a log.

use mir::Span;
use mir::log::Dump;
use model::diagnostic::{Diagnostic, SKIPPED_CHECK, Severity};
use model::release::Release;
use verifier::{FUNCTION_PROPERTY, File, Options, Refusal};

use super::{MirView, Section, failures};
use crate::verdict;
use crate::verdict::PlacedReport;

/// The findings in source order, with spans in the section's text, and the release that a dump was checked for.
pub(super) fn section(
    section: &Section,
    options: &Options,
    likely_release: Option<u32>,
) -> Result<(Vec<Diagnostic>, Option<Release>), Refusal> {
    let (excerpt, text) = (&section.excerpt, section.excerpt.text.as_str());
    let (own, mut found) = failures::sort_out(section, options);
    let mut release = None;
    if let Some((dump, view)) = excerpt.dump.as_ref().zip(MirView::of(section, options)) {
        let (file, ours) = check_for_best_release(&view, options, likely_release)?;
        found.extend(in_dump(section, dump, &file, ours, &PlacedReport::all(dump, text, &own)).into_iter().map(
            |mut found| {
                view.map_to_log(&mut found);
                found
            },
        ));
        for diagnostic in &mut found {
            diagnostic.function.get_or_insert_with(|| text[dump.name].into());
        }
        release = Some(file.release());
    }
    found.retain(|diagnostic| options.rules.contains(diagnostic.rule));
    found.sort_by_key(|diagnostic| diagnostic.span.start);
    Ok((found, release))
}

/// Tries the release that has fitted the log so far, and lets the text choose only if that one gives an error.
fn check_for_best_release<'a>(
    view: &'a MirView,
    options: &Options,
    likely_release: Option<u32>,
) -> Result<(File<'a>, Vec<Diagnostic>), Refusal> {
    if let Some(file) = likely_release.and_then(|release| view.open(options, Some(release)).ok()) {
        let found = file.check();
        if options.release.is_named() || (file.is_described() && !found.iter().any(stands_for_error)) {
            return Ok((file, found));
        }
    }
    let file = view.open(options, None)?;
    let found = file.check();
    Ok((file, found))
}

/// Also true of an error that a tree newer than the tables has made a warning.
fn stands_for_error(diagnostic: &Diagnostic) -> bool {
    diagnostic.rule.severity == Severity::Error
}

/// Adapts the findings in a dump's MIR view to the dump itself, and reconciles them with llc's reports.
fn in_dump(
    section: &Section,
    dump: &Dump,
    file: &File,
    mut found: Vec<Diagnostic>,
    reports: &[PlacedReport],
) -> Vec<Diagnostic> {
    if dump.property(&section.excerpt.text, "FailsVerification").is_some() {
        return vec![skipped(Span::at(0), "llc does not verify code that is marked `FailsVerification`")];
    }
    for diagnostic in &mut found {
        excuse_spelling(diagnostic);
    }
    if section.is_before_verifying() {
        // WebAssembly's selector marks `$arguments` as dead before the reads that a later pass moves to the top.
        let is_early = |it: &mut Diagnostic| {
            it.severity() == Severity::Warning || it.depends_on_release() || it.rule.name == "killed-register"
        };
        if found.extract_if(.., is_early).count() > 0 {
            found.push(skipped(Span::at(0), "llc verifies nothing before `finalize-isel`: the target's rules"));
        }
    }
    if !reports.is_empty()
        && let Some(&span) = file.outline.functions.first()
    {
        file.with_function(span, |function| {
            verdict::reconcile(function, &mut found, reports, section.excerpt.has_all_reports)
        });
    }
    found
}

/// llc wrote a dump and never reads it, so what its parser would refuse is no fault of the code.
fn excuse_spelling(diagnostic: &mut Diagnostic) {
    if diagnostic.rule.name == FUNCTION_PROPERTY.name {
        // llc printed the properties itself, so blame the code that contradicts them, not the line that lists them.
        if let Some(related) = diagnostic.related.first_mut()
            && diagnostic.llc_reports.is_empty()
        {
            std::mem::swap(&mut diagnostic.span, &mut related.span);
            related.message = "the function's properties".to_owned();
        }
    } else if stands_for_error(diagnostic) && diagnostic.llc_reports.is_empty() {
        *diagnostic = skipped(diagnostic.span, &format!("the dump cannot be read here: {}", diagnostic.message));
    }
}

fn skipped(span: Span, reason: &str) -> Diagnostic {
    Diagnostic::new(&SKIPPED_CHECK, span, format!("not checked, because {reason}"))
}
