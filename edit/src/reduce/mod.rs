//! Makes a file as small as it can be while it stays interesting.
//!
//! Each [step](steps::STEPS) sees the file as a list of parts that it could remove, and a [`Search`] finds those that
//! are needed. A step fixes the code around what it removes, and the verifier then sees the result before the
//! [`Judge`] does. As that costs next to nothing, a candidate that would be invalid is cut back to the parts that can
//! go.

mod cut;
mod definedness;
mod details;
mod edges;
mod inputs;
mod merge;
mod registers;
mod search;
mod soundness;
mod steps;
#[cfg(test)]
mod tests;

use std::hash::{BuildHasher, RandomState};

use model::diagnostic::{Diagnostic, Rule, Severity};
use rustc_hash::FxHashSet;
use verifier::{File, Options, Refusal, Target, TargetSource};

use self::search::Search;
use self::steps::{Choice, DEFINED_STEPS, STEPS, Step};
use crate::text::apply;
use crate::tidy::{Ir, Wishes, rewrite};
use crate::verdict::{self, Fault};

/// Says which candidates are interesting, and hears how the search goes.
pub trait Judge {
    /// Why the search must stop.
    type Stop;

    /// The most candidates that it can judge at once.
    fn width(&self) -> usize;

    /// The position of the first candidate that is interesting.
    fn first_interesting(&mut self, candidates: &[&str]) -> Result<Option<usize>, Self::Stop>;

    /// There is a new best result.
    fn improved(&mut self, text: &str) -> Result<(), Self::Stop>;

    /// Is called often, with what the search is removing.
    fn working_on(&mut self, step: &str) -> Result<(), Self::Stop>;
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("{}", .0.first().map_or("it has no machine function", |obstacle| &obstacle.message))]
    Unreadable(Vec<Diagnostic>),
    #[error("it has no finding of the rule `{0}`")]
    NoFinding(&'static str),
}

/// What every candidate must keep, whatever the [`Judge`] wants.
#[derive(Clone, Copy, Default)]
pub struct Demands {
    /// A finding of this rule. With no other demand, one of the text's errors stays if it has any.
    pub rule: Option<&'static Rule>,
    /// Its behaviour must be no less defined than the original's, so it gets no new warning either.
    pub stays_defined: bool,
}

pub struct Reduction {
    best: String,
    options: Options,
    /// The release of the original. A candidate may lack the keys by which it was recognised.
    release: u32,
    demands: Demands,
    /// The rules that count besides those of errors.
    rules: Vec<&'static Rule>,
    /// The faults of [`Self::best`].
    faults: Vec<Fault>,
    /// The first target, if it was inferred from code that may go.
    inferred: Option<Target>,
    /// The hashes of the texts that were not interesting, or have been improved on.
    rejected: FxHashSet<u64>,
    hasher: RandomState,
}

/// A text that has no new fault.
struct Candidate {
    text: String,
    faults: Vec<Fault>,
}

impl Reduction {
    /// No candidate adds an error.
    pub fn new(text: &str, options: &Options, demands: Demands) -> Result<Reduction, Error> {
        let mut rules = Vec::from_iter(demands.rule);
        if demands.stays_defined {
            rules.extend(options.registry.iter().filter(|rule| rule.severity == Severity::Warning));
        }
        let options = verdict::options(options, &rules);
        let file = File::open(text, &options)?;
        if !file.is_readable() || file.outline.functions.is_empty() {
            return Err(Error::Unreadable(file.file_diagnostics().to_vec()));
        }
        let faults = faults(&file, &rules, demands);
        if let Some(rule) = demands.rule.filter(|rule| faults.iter().all(|fault| fault.rule != rule.name)) {
            return Err(Error::NoFinding(rule.name));
        }
        let inferred = (file.target_source == TargetSource::Inferred).then(|| file.targets[0].clone());
        let (release, rejected, hasher) = (file.release().number, FxHashSet::default(), RandomState::new());
        Ok(Reduction { best: text.to_owned(), options, release, demands, rules, faults, inferred, rejected, hasher })
    }

    /// The smallest interesting text so far.
    pub fn best(&self) -> &str {
        &self.best
    }

    /// The text must be interesting to begin with.
    pub fn run<J: Judge>(&mut self, judge: &mut J) -> Result<(), J::Stop> {
        self.tidy(judge)?;
        let steps: &[Step] = if self.demands.stays_defined { &DEFINED_STEPS } else { &STEPS };
        let mut steps_without_progress = 0;
        for (number, step) in steps.iter().cycle().enumerate() {
            let is_progress = self.sweep(step, number < steps.len(), judge)?;
            steps_without_progress = if is_progress { 0 } else { steps_without_progress + 1 };
            if steps_without_progress == steps.len() {
                break;
            }
        }
        self.tidy(judge)
    }

    /// Tidies the best text, and keeps as little of its IR as the judge accepts.
    fn tidy<J: Judge>(&mut self, judge: &mut J) -> Result<(), J::Stop> {
        judge.working_on("IR")?;
        for ir in [Ir::Stub, Ir::StubWithTarget, Ir::Whole] {
            let file = File::open(&self.best, &self.options.assuming(self.release)).map_err(Into::into);
            let Ok(tidied) = file.and_then(|file| rewrite(&file, &Wishes { ir, run_pass: None })) else { continue };
            let candidate = self.validated(tidied.text).filter(|candidate| !self.was_rejected(candidate));
            let is_best = candidate.as_ref().is_some_and(|candidate| candidate.text == self.best);
            if is_best || self.ask(Vec::from_iter(candidate), judge)?.is_some() {
                break;
            }
        }
        Ok(())
    }

    /// Returns whether anything was removed. The result does not depend on how many candidates are judged at once.
    fn sweep<J: Judge>(&mut self, step: &Step, is_first: bool, judge: &mut J) -> Result<bool, J::Stop> {
        let (start, options) = (self.best.clone(), self.options.clone());
        let Ok(file) = File::open(&start, &options.assuming(self.release)) else { return Ok(false) };
        let mut none = Choice::of(&[]);
        (step.remove)(&file, &mut none);
        let parts = none.asked();
        let mut search = if is_first { Search::hopeful(parts) } else { Search::wary(parts) };

        let mut rejections = 0;
        loop {
            // Candidates are tested in parallel, each on the assumption that those before it are rejected. The more
            // rejections there have been in a row, the more candidates are started at once.
            let (mut candidates, mut searches) = (Vec::new(), Vec::new());
            while candidates.len() < judge.width().min(rejections).max(1) {
                let offer = search.offer(|chosen| {
                    judge.working_on(step.name)?;
                    Ok(self.validated(apply(&start, (step.remove)(&file, &mut Choice::of(chosen)))))
                });
                let Some(candidate) = offer? else { break };
                if candidate.text == self.best {
                    search.accept();
                    continue;
                }
                if !self.was_rejected(&candidate) {
                    candidates.push(candidate);
                    searches.push(search.clone());
                }
                search.reject();
            }
            if candidates.is_empty() {
                return Ok(self.best != start);
            }
            rejections += candidates.len();
            if let Some(taken) = self.ask(candidates, judge)? {
                (search, rejections) = (searches.swap_remove(taken), 0);
                search.accept();
            }
        }
    }

    /// `None` if the text has a new fault, or has lost its target, its last function or the fault that is to stay.
    fn validated(&self, text: String) -> Option<Candidate> {
        let file = File::open(&text, &self.options.assuming(self.release)).ok()?;
        let has_target = self.inferred.as_ref().is_none_or(|target| file.targets[0].triple == target.triple);
        let faults = faults(&file, &self.rules, self.demands);
        let has_error = |faults: &[Fault]| faults.iter().any(|fault| fault.is_error);
        let keeps_fault = match self.demands.rule {
            Some(rule) => faults.iter().any(|fault| fault.rule == rule.name) && self.finds_afresh(rule, &text),
            None => self.demands.stays_defined || has_error(&faults) == has_error(&self.faults),
        };
        let is_valid = keeps_fault && verdict::added(&self.faults, &faults).is_none();
        (is_valid && has_target && !file.outline.functions.is_empty()).then_some(Candidate { text, faults })
    }

    /// Whether a check that lets the text choose its release still gives a finding of the rule.
    fn finds_afresh(&self, rule: &Rule, text: &str) -> bool {
        File::open(text, &self.options).is_ok_and(|file| {
            file.release().number == self.release || file.check().iter().any(|found| found.rule.name == rule.name)
        })
    }

    fn was_rejected(&self, candidate: &Candidate) -> bool {
        self.rejected.contains(&self.hasher.hash_one(&candidate.text))
    }

    /// Takes the first of the candidates that is interesting, and returns its position.
    fn ask<J: Judge>(&mut self, mut candidates: Vec<Candidate>, judge: &mut J) -> Result<Option<usize>, J::Stop> {
        let texts: Vec<&str> = candidates.iter().map(|candidate| &*candidate.text).collect();
        let taken = if texts.is_empty() { None } else { judge.first_interesting(&texts)? };
        self.rejected.extend(texts[..taken.unwrap_or(texts.len())].iter().map(|text| self.hasher.hash_one(text)));
        if let Some(taken) = taken {
            self.rejected.insert(self.hasher.hash_one(&self.best));
            Candidate { text: self.best, faults: self.faults } = candidates.swap_remove(taken);
            judge.improved(&self.best)?;
        }
        Ok(taken)
    }
}

/// The faults of a file that count in a reduction, sorted.
fn faults(file: &File, rules: &[&Rule], demands: Demands) -> Vec<Fault> {
    let mut faults = verdict::faults(file, rules);
    if demands.stays_defined {
        faults.extend(soundness::liberties(file));
        faults.sort();
    }
    faults
}
