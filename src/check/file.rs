//! All that happens to one file.

use std::io::{self, IsTerminal, Read};
use std::panic::{self, AssertUnwindSafe};

use llc::log::{Digest, Log};
use llc::{Llc, Unusable};
use model::diagnostic::{Diagnostic, Severity};
use model::release::{Release, ReleaseChoice};
use settings::{Finder, Settings};
use verifier::{Assembly, File, Omissions, Options, Refusal};

use super::Arguments;
use super::summary::Summary;
use crate::Status;
use crate::input::{Content, Input};
use crate::log;
use crate::output::{Findings, Report};
use crate::replace::replace_file;

pub struct Checker<'a> {
    pub arguments: &'a Arguments,
    pub finder: &'a Finder,
    pub llc: Option<Llc>,
    pub has_colour: bool,
}

#[derive(Default)]
pub struct Outcome {
    pub report: Report,
    /// Why the file could not be checked or fixed. Files that fail for one reason give the same words.
    pub complaint: Option<String>,
    /// Standard input, after `--fix`.
    pub filtered: Option<Vec<u8>>,
    pub summary: Summary,
}

struct Verdict {
    found: Vec<Diagnostic>,
    release: Option<Release>,
    is_readable: bool,
}

impl Checker<'_> {
    pub fn check(&self, input: &Input) -> Outcome {
        let mut outcome = Outcome::default();
        let Err(error) = contain_panic(|| self.try_check(input, &mut outcome)) else { return outcome };
        let reason = format!("{error:#}");
        let is_shared = error.is::<settings::Error>()
            || error.is::<Unusable>()
            || matches!(error.downcast_ref(), Some(Refusal::BadTarget(_)));
        Outcome {
            report: self.arguments.format.failure(&input.path, &reason),
            complaint: Some(if is_shared { reason } else { format!("{}: {reason}", input.path.display()) }),
            filtered: outcome.filtered,
            summary: Summary { status: Status::Failed, failed: 1, ..Summary::default() },
        }
    }

    fn try_check(&self, input: &Input, outcome: &mut Outcome) -> anyhow::Result<()> {
        let Arguments { fix, diff, lit, format, .. } = *self.arguments;
        let _file = tracing::debug_span!("file", path = ?input.path).entered();
        let content = if fix && !diff && input.is_stdin() {
            // Whatever happens next, an editor that pipes its buffer through us gets it back.
            let bytes = outcome.filtered.insert(input.read()?).clone();
            if input.is_log(&bytes) { Content::Log(Box::new(io::Cursor::new(bytes))) } else { Content::Text(bytes) }
        } else {
            input.open()?
        };
        let settings = self.finder.settings_for(&input.path)?;
        let bytes = match content {
            Content::Text(bytes) => bytes,
            Content::Log(source) => return self.check_log(input, source, &settings, outcome),
        };
        anyhow::ensure!(!asm::is_code_object(&bytes), asm::Unsupported::CodeObject);
        // Empty standard input usually means that the previous command in the pipe has failed.
        anyhow::ensure!(fix || !input.is_stdin() || !bytes.is_empty(), "the input is empty");
        let (text, encoding_fault) = verifier::decode(&bytes);
        if input.is_assembly(&text) {
            return self.check_assembly(input, &text, &settings, outcome);
        }
        let Verdict { mut found, release, is_readable } = match encoding_fault {
            Some(fault) => Verdict { found: vec![fault], release: None, is_readable: false },
            None => self.diagnose(&text, input, &settings)?,
        };

        // An unreadable file counts as skipped even if the note that says so is switched off.
        let is_skipped = !is_readable && found.is_empty();

        let wanted = |found: &Diagnostic| !(lit && found.is_expected);
        let again = |text: &str| {
            let checked = self.diagnose(text, input, &settings).map(|verdict| verdict.found);
            checked.map_err(|error| error.downcast().unwrap_or_else(|other| Refusal::BadTarget(other.to_string())))
        };
        let fixed = if fix || diff { verifier::fix::to_fixpoint(&text, &found, wanted, again)? } else { None };
        let (mut shown, mut changed) = (&*text, usize::from(fixed.is_some()));
        match &fixed {
            None => {}
            Some((fixed, _)) if diff => {
                outcome.report = Report::text(super::diff::diff(&input.path, &text, fixed, io::stdout().is_terminal()));
            }
            Some((fixed, remaining)) => {
                let written = match &mut outcome.filtered {
                    Some(filtered) => {
                        *filtered = fixed.clone().into_bytes();
                        Ok(())
                    }
                    None => replace_file(&input.path, &text, fixed),
                };
                match written {
                    Ok(()) => (shown, found) = (fixed, remaining.clone()),
                    Err(error) => {
                        outcome.complaint = Some(format!("{}: cannot write the fixes: {error}", input.path.display()));
                        changed = 0;
                    }
                }
            }
        }

        let mut omissions = Omissions::of(&found);
        omissions.is_skipped |= is_skipped;
        outcome.summary = Summary { changed, ..self.summarise(&found, omissions, release, &settings) };
        if outcome.complaint.is_some() {
            outcome.summary.status = Status::Failed;
        }
        if self.arguments.quiet > 1 {
            found.retain(|diagnostic| diagnostic.severity() != Severity::Note);
        }
        if !diff {
            outcome.report =
                format.findings(&Findings::new(&input.path, shown, &found, lit).for_release(release), self.has_colour);
        }
        Ok(())
    }

    fn diagnose(&self, text: &str, input: &Input, settings: &Settings) -> anyhow::Result<Verdict> {
        let file = match File::open(text, &settings.options) {
            // llc may know a triple or a CPU that the named release does not.
            Err(Refusal::BadTarget(_)) if self.llc.is_some() => {
                let release = ReleaseChoice::NewerThan(settings.options.release.number());
                File::open(text, &Options { release, ..settings.options.clone() })?
            }
            file => file?,
        };
        for target in &file.targets {
            let (release, source) = (file.release(), file.target_source);
            tracing::debug!(
                "target {:?}, from {source}; LLVM {release}, from {}",
                target.to_string(),
                settings.release_source
            );
        }
        let found = match &self.llc {
            Some(llc) => llc.opinion(&file)?.into_all(&file),
            None => {
                let mut found = file.check();
                settings::suggest_llc(&file, &input.path, &mut found);
                found
            }
        };
        Ok(Verdict { found, release: Some(file.release()), is_readable: file.is_readable() })
    }

    /// No fix of assembly is safe, so `--fix` leaves it as it is.
    fn check_assembly(
        &self,
        input: &Input,
        text: &str,
        settings: &Settings,
        outcome: &mut Outcome,
    ) -> anyhow::Result<()> {
        let assembly = Assembly::open(text, &settings.options)?;
        let file = assembly.file()?;
        let found = assembly.check(&file);
        outcome.summary = self.summarise(&found, Omissions::of(&found), None, settings);
        if !self.arguments.diff {
            let findings = Findings::new(&input.path, text, &found, false).for_release(Some(file.release()));
            outcome.report = self.arguments.format.findings(&findings, self.has_colour);
        }
        Ok(())
    }

    fn check_log(
        &self,
        input: &Input,
        source: impl Read,
        settings: &Settings,
        outcome: &mut Outcome,
    ) -> anyhow::Result<()> {
        let (mut digest, mut release, mut partly_checked) = (Digest::default(), None, 0);
        let mut is_damaged = false;
        log::read(source, Log::new(&settings.options), |section| {
            is_damaged |= section.excerpt.damage.is_some();
            release = release.into_iter().chain(section.release).min_by_key(|release: &Release| release.number);
            if section.is_first_partly_checked {
                partly_checked += 1;
            }
            digest.add(&section.excerpt, section.diagnostics);
        })?;
        let mut omissions = Omissions::of(&digest.diagnostics);
        omissions.partly_checked = partly_checked;
        // A damaged log counts as skipped, not as clean, if the part that could be read has no error.
        omissions.is_skipped |= is_damaged && digest.diagnostics.iter().all(|it| it.severity() != Severity::Error);
        outcome.summary = self.summarise(&digest.diagnostics, omissions, release, settings);
        if !self.arguments.diff {
            let findings = Findings::of_digest(&input.path, &digest).for_release(release);
            outcome.report = self.arguments.format.findings(&findings, self.has_colour);
        }
        Ok(())
    }

    fn summarise(
        &self,
        found: &[Diagnostic],
        omissions: Omissions,
        release: Option<Release>,
        settings: &Settings,
    ) -> Summary {
        let Omissions { is_skipped, partly_checked, .. } = omissions;
        let (checked, skipped) = if is_skipped { (0, 1) } else { (1, 0) };
        let mut summary = Summary { checked, skipped, partly_checked, ..Summary::default() };
        if let Some(release) = release
            && release != Release::from(isa::NEWEST_BUNDLED)
            && !settings.options.release.is_named()
            && !is_skipped
        {
            summary.chosen.insert(release, 1);
        }
        for diagnostic in found {
            if self.arguments.lit && diagnostic.is_expected {
                summary.expected += 1;
                continue;
            }
            summary.found.count(diagnostic.severity());
            if diagnostic.fixes.iter().any(|fix| fix.safe) {
                summary.fixable.count(diagnostic.severity());
            }
        }
        let denies_warnings = self.arguments.deny_warnings || settings.deny_warnings;
        if summary.found.errors > 0 || (denies_warnings && summary.found.warnings > 0) {
            summary.status = Status::Faulty;
        }
        summary
    }
}

/// A bug that one file meets must not cost the findings in the others. The panic hook has said where it was.
fn contain_panic(work: impl FnOnce() -> anyhow::Result<()>) -> anyhow::Result<()> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        anyhow::bail!("not checked, because of a bug in mirverify; please report it with this file")
    })
}

#[cfg(test)]
mod tests {
    use rayon::prelude::*;

    use super::*;

    #[test]
    fn a_panic_on_another_thread_becomes_the_files_error() {
        let result = contain_panic(|| {
            (0..100).into_par_iter().for_each(|function| assert_ne!(function, 57));
            Ok(())
        });
        assert!(result.unwrap_err().to_string().contains("a bug in mirverify"));
    }
}
