//! All that happens to one file.

use std::io::{self, IsTerminal};
use std::panic::{self, AssertUnwindSafe};

use settings::{Finder, Settings};
use verifier::{Diagnostic, File, Omissions, Refusal, Release};

use super::summary::Summary;
use super::{Arguments, fix};
use crate::Status;
use crate::input::Input;
use crate::output::{Findings, Report};

pub struct Checker<'a> {
    pub arguments: &'a Arguments,
    pub finder: &'a Finder,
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

impl Checker<'_> {
    pub fn check(&self, input: &Input) -> Outcome {
        let mut outcome = Outcome::default();
        let Err(error) = contain_panic(|| self.try_check(input, &mut outcome)) else { return outcome };
        let reason = format!("{error:#}");
        let is_shared = error.is::<settings::Error>() || matches!(error.downcast_ref(), Some(Refusal::BadTarget(_)));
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
        let bytes = input.read()?;
        if fix && !diff && input.is_stdin() {
            // Whatever happens next, an editor that pipes its buffer through us gets it back.
            outcome.filtered = Some(bytes.clone());
        }
        let settings = self.finder.settings_for(&input.path)?;
        let (text, encoding_fault) = verifier::decode(&bytes);
        let (mut found, release) = match encoding_fault {
            Some(fault) => (vec![fault], None),
            None => diagnose(&text, &settings).map(|(found, release)| (found, Some(release)))?,
        };

        let wanted = |found: &Diagnostic| !(lit && found.is_expected);
        let fixed = if fix || diff {
            verifier::fix::to_fixpoint(&text, &found, wanted, |text| Ok(diagnose(text, &settings)?.0))?
        } else {
            None
        };
        let (mut shown, mut changed) = (&*text, fixed.iter().len());
        match &fixed {
            None => {}
            Some((fixed, _)) if diff => {
                outcome.report = Report::text(fix::diff(&input.path, &text, fixed, io::stdout().is_terminal()));
            }
            Some((fixed, remaining)) => {
                let written = match &mut outcome.filtered {
                    Some(filtered) => {
                        *filtered = fixed.clone().into_bytes();
                        Ok(())
                    }
                    None => fix::replace_file(&input.path, &text, fixed),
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

        outcome.summary = Summary { changed, ..self.summarise(&found, &settings) };
        if outcome.complaint.is_some() {
            outcome.summary.status = Status::Failed;
        }
        if !diff {
            outcome.report =
                format.findings(&Findings::new(&input.path, shown, &found, lit).for_release(release), self.has_colour);
        }
        Ok(())
    }

    fn summarise(&self, found: &[Diagnostic], settings: &Settings) -> Summary {
        let Omissions { is_skipped, partly_checked, .. } = Omissions::of(found);
        let (checked, skipped) = (usize::from(!is_skipped), usize::from(is_skipped));
        let mut summary = Summary { checked, skipped, partly_checked, ..Summary::default() };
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

fn diagnose(text: &str, settings: &Settings) -> Result<(Vec<Diagnostic>, Release), Refusal> {
    let file = File::open(text, &settings.options)?;
    for target in &file.targets {
        let (release, source) = (file.release(), file.target_source);
        tracing::debug!(
            "target {:?}, from {source}; LLVM {release}, from {}",
            target.to_string(),
            settings.release_source
        );
    }
    Ok((file.check(), file.release()))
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
