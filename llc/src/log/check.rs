//! All that is wrong in one section of a log.

use mir::Span;
use mir::log::Dump;
use model::Function;
use model::diagnostic::{Diagnostic, SKIPPED_CHECK, Severity};
use verifier::{FUNCTION_PROPERTY, Options, Refusal};

use super::parsed::Parsed;
use super::{MirView, Section, failures};
use crate::verdict;
use crate::verdict::PlacedReport;

pub(super) struct Checked {
    /// In source order, with spans in the section's text.
    pub found: Vec<Diagnostic>,
    /// `None` if the section has no dump.
    pub parsed: Option<Parsed>,
}

pub(super) fn section(section: &Section, options: &Options, likely_release: Option<u32>) -> Result<Checked, Refusal> {
    let (excerpt, text) = (&section.excerpt, section.excerpt.text.as_str());
    let (own, mut found) = failures::sort_out(section, options);
    let mut parsed = None;
    if let Some(dump) = &excerpt.dump
        && let Some((model, ours)) = check_for_best_release(section, options, likely_release)?
    {
        for mut diagnostic in in_dump(section, dump, model.function(), ours, &PlacedReport::all(dump, text, &own)) {
            model.view().map_to_log(&mut diagnostic);
            found.push(diagnostic);
        }
        for diagnostic in &mut found {
            diagnostic.function.get_or_insert_with(|| text[dump.name].into());
        }
        parsed = Some(model);
    }
    found.retain(|diagnostic| options.rules.contains(diagnostic.rule));
    found.sort_by_key(|diagnostic| diagnostic.span.start);
    Ok(Checked { found, parsed })
}

/// Tries the release that has fitted the log so far, and lets the text choose only if that one gives an error.
fn check_for_best_release(
    section: &Section,
    options: &Options,
    likely_release: Option<u32>,
) -> Result<Option<(Parsed, Vec<Diagnostic>)>, Refusal> {
    let check = |release| MirView::of(section, options).map(|view| Parsed::check(view, options, release)).transpose();
    if let Ok(Some((parsed, found))) = check(likely_release.or(Some(options.release.number())))
        && (options.release.is_named() || (parsed.file().is_described() && !found.iter().any(stands_for_error)))
    {
        return Ok(Some((parsed, found)));
    }
    check(None)
}

/// Also true of an error that a tree newer than the tables has made a warning.
fn stands_for_error(diagnostic: &Diagnostic) -> bool {
    diagnostic.rule.severity == Severity::Error
}

/// Adapts the findings in a dump's MIR view to the dump itself, and reconciles them with llc's reports.
fn in_dump(
    section: &Section,
    dump: &Dump,
    function: &Function,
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
    if !reports.is_empty() {
        verdict::reconcile(function, &mut found, reports, section.excerpt.has_all_reports);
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
