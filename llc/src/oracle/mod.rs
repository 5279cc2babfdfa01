//! Gives an llc the last word on a file's errors.
//!
//! What llc does not confirm is dropped, and what only llc reports is put on its line. Warnings and notes stay ours.

mod inquiry;
mod questions;
mod words;

use mir::Span;
use model::diagnostic::{Diagnostic, SKIPPED_CHECK, Severity, drop_needless_notes};
use rustc_hash::FxHashSet;
use verifier::{File, SYNTAX, UNDESCRIBED_NAME};

use self::inquiry::{EMPTY_FUNCTION, Finding, Inquiry};
use self::questions::Question;
use self::words::{Complaint, Words};
use crate::verdict::{self, LLC_ERROR};

/// How one run of llc ended.
pub enum Answer {
    Accepted,
    /// It failed or crashed, with this on its standard error.
    Failed(Vec<u8>),
    /// There is no verdict. The words say why, as in "it printed too much".
    Missing(String),
}

/// Runs llc with some arguments on a text, which it gets on standard input.
pub type Ask<'a, E> = dyn FnMut(&[String], &str) -> Result<Answer, E> + 'a;

/// What is found in a file once llc has been heard.
pub struct Opinion {
    /// These come on top of [`File::file_diagnostics`].
    pub about_file: Vec<Diagnostic>,
    /// For each of the outline's functions, what takes the place of [`File::check_function`].
    pub by_function: Vec<Vec<Diagnostic>>,
    /// We blame a marker that ends the file with no newline, and this llc reads such a file.
    accepts_end: bool,
}

impl Opinion {
    pub fn of<E>(file: &File, ask: &mut Ask<E>) -> Result<Opinion, E> {
        let functions = if file.is_readable() { &file.outline.functions[..] } else { &[] };
        let (mut about_file, mut accepts_end) = (Vec::new(), false);
        let mut heard: Vec<Vec<(bool, Finding)>> = functions.iter().map(|_| Vec::new()).collect();
        let has_content = file.is_readable() && (!functions.is_empty() || file.module.is_some());
        let questions = if has_content { questions::of(file) } else { Vec::new() };
        for question in questions {
            let (mut findings, mut obstacle) = match &question {
                Question { arguments: Ok(arguments), .. } => Inquiry::run(file, arguments, ask)?,
                Question { arguments: Err(reason), .. } => (Vec::new(), Some(unasked(Span::at(0), reason))),
            };
            if let Ok(arguments) = &question.arguments
                && !accepts_end
                && file.file_diagnostics().iter().any(blames_end)
            {
                accepts_end = matches!(ask(arguments, EMPTY_FUNCTION.trim_end())?, Answer::Accepted);
            }
            if !question.left_out.is_empty() {
                about_file.extend(distrust(file, &question.left_out, &mut findings, &mut obstacle));
            }
            about_file.extend(obstacle.map(|obstacle| expecting(obstacle, question.expects_failure)));
            let findings = findings.into_iter().chain(std::iter::repeat_with(|| Finding::Unheard));
            for (heard, finding) in heard.iter_mut().zip(findings) {
                heard.push((question.expects_failure, finding));
            }
        }
        let by_function = functions.iter().zip(heard).map(|(&function, heard)| weigh(file, function, heard));
        let mut opinion = Opinion { by_function: by_function.collect(), about_file: distinct(about_file), accepts_end };
        for found in opinion.by_function.iter_mut().chain([&mut opinion.about_file]) {
            found.retain(|diagnostic| file.is_wanted(diagnostic));
            drop_needless_notes(found);
        }
        Ok(opinion)
    }

    /// What takes the place of [`File::check`].
    pub fn into_all(self, file: &File) -> Vec<Diagnostic> {
        let mut found = file.file_diagnostics().to_vec();
        found.retain(|ours| !(self.accepts_end && blames_end(ours)));
        found.extend(self.about_file);
        found.extend(self.by_function.into_iter().flatten());
        found.sort_by_key(|diagnostic| diagnostic.span.start);
        found
    }
}

/// Turns llc's refusals into notes, as it might not refuse with the options that it has not been given.
fn distrust(
    file: &File,
    options: &[String],
    findings: &mut [Finding],
    obstacle: &mut Option<Diagnostic>,
) -> Vec<Diagnostic> {
    let note = |span, words: &str| {
        unasked(span, &format!("it is not given `{}`, which may matter; without that, {words}", options.join(" ")))
    };
    let in_module = obstacle.take_if(|obstacle| obstacle.severity() == Severity::Error);
    let mut notes = Vec::from_iter(in_module.map(|error| note(error.span, &error.message.to_string())));
    for (finding, &function) in findings.iter_mut().zip(&file.outline.functions) {
        if let Finding::Refused(complaint) = finding {
            let name = mir::Function::name(file.text, function);
            notes.push(note(name.map_or(Span::at(function.start), |(_, span)| span), &complaint.summary()));
            *finding = Finding::Unheard;
        }
    }
    notes
}

/// Whether one of the [`File::file_diagnostics`] is about how the file ends, going by its rule alone.
fn blames_end(ours: &Diagnostic) -> bool {
    ours.rule.name == SYNTAX.name
}

/// Joins our findings in a function and llc's for each target, with whether the test expects it to fail there.
fn weigh(file: &File, function: Span, heard: Vec<(bool, Finding)>) -> Vec<Diagnostic> {
    let ours = file.raw_findings(function);
    if heard.iter().all(|(_, finding)| matches!(finding, Finding::Unheard)) {
        return ours;
    }
    let is_partly_unheard = heard.iter().any(|(_, finding)| matches!(finding, Finding::Unheard));
    let (claims, mut found): (Vec<_>, Vec<_>) =
        ours.into_iter().partition(|it| it.rule.severity == Severity::Error || it.rule.name == UNDESCRIBED_NAME.name);
    let mut firm = claims.clone();
    firm.retain(|claim| claim.rule.severity == Severity::Error);
    for claim in &mut firm {
        claim.harden();
    }
    for (expects_failure, finding) in heard {
        let errors = match finding {
            Finding::Accepted | Finding::Unheard => continue,
            Finding::Refused(Complaint::Reports { reports, .. }) => {
                let mut errors = firm.clone();
                file.with_function(function, |function| verdict::reconcile(function, &mut errors, &reports, true));
                errors
            }
            Finding::Refused(Complaint::Words(words)) => refusal(file, function, &firm, words),
        };
        found.extend(errors.into_iter().map(|error| expecting(error, expects_failure)));
    }
    // Checks were skipped because of errors that llc does not confirm. llc has run its own in their place, but
    // nothing has looked for warnings.
    let notes: Vec<_> = found.extract_if(.., |note| note.follows_from_fault).collect();
    if let Some(mut note) = notes.into_iter().next() {
        note.message =
            "not checked, because mirverify does not take what llc accepts here: some warnings".to_owned().into();
        found.push(note);
    }
    if is_partly_unheard {
        found.extend(claims);
    }
    distinct(found)
}

/// The errors for llc's refusal to read a function: those of `ours` that say the same, or else its own words.
fn refusal(file: &File, function: Span, ours: &[Diagnostic], said: Words) -> Vec<Diagnostic> {
    let word = said.place.map(|offset| words::word_at(file.text, offset));
    let is_on_line = |error: &Diagnostic, word: Span| !file.text[word.to(Span::at(error.span.start))].contains('\n');
    let quoted = said.message.split('\'').nth(1).filter(|quoted| !quoted.is_empty());
    let says_the_same = |error: &&Diagnostic| match word {
        _ if said.message == words::NO_REASON => true,
        // llc may point elsewhere in the line, as for an operand that is missing. Then what it quotes must be ours.
        Some(word) if error.depends_on_release() => {
            let quotes_the_same = quoted.is_some_and(|quoted| error.message.to_string().contains(quoted));
            (error.span.start <= word.end && word.start <= error.span.end)
                || (is_on_line(error, word) && quotes_the_same)
        }
        Some(word) => is_on_line(error, word),
        None => !error.depends_on_release(),
    };
    // A crash may match any of our errors, but a message with a line and column matches only a parser error.
    let is_of_stage = |error: &&Diagnostic| error.llc_reports.is_empty() || said.is_crash;
    let same: Vec<_> = ours.iter().filter(is_of_stage).filter(says_the_same).cloned().collect();
    if !same.is_empty() {
        return same;
    }
    let name = mir::Function::name(file.text, function);
    let span = word.or(name.as_ref().map(|(_, span)| *span)).unwrap_or(Span::at(function.start));
    let mut error = Diagnostic::new(&LLC_ERROR, span, said.message);
    error.function = name.map(|(name, _)| name);
    vec![error]
}

fn unasked(span: Span, reason: &str) -> Diagnostic {
    Diagnostic::new(&SKIPPED_CHECK, span, format!("not checked by llc, because {reason}"))
}

fn expecting(mut diagnostic: Diagnostic, expects_failure: bool) -> Diagnostic {
    diagnostic.is_expected = expects_failure && diagnostic.severity() == Severity::Error;
    diagnostic
}

/// In source order. Of equal findings for several targets, one that a test does not expect is kept.
fn distinct(mut found: Vec<Diagnostic>) -> Vec<Diagnostic> {
    found.sort_by_key(|diagnostic| (diagnostic.span.start, diagnostic.is_expected));
    let mut seen = FxHashSet::default();
    found.retain(|diagnostic| seen.insert((diagnostic.span, diagnostic.message.clone())));
    found
}
