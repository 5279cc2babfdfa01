//! Chooses the release that gives a file the fewest errors, and the newest of those.
//!
//! The newest goes first, and wins unopposed unless it finds an error that another release could explain. Then each
//! release gets a trial, which counts errors as it goes. The trial that is in the lead goes on until it falls behind,
//! and the first to get through the file wins. A trial starts with the functions that others have failed on, so it
//! seldom gets far unless it is going to win, and the winner's findings are kept.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use mir::Span;
use model::diagnostic::Diagnostic;
use rayon::prelude::*;

use super::{bundled, foreign_keys, is_of_form, misfits, others};
use crate::file::setup::Setup;
use crate::file::targets::dating;
use crate::file::{File, Refusal};

/// Older releases lack many checks, so they compete only if the text shows its age by its names or forms.
const FIRST_RECENT: u32 = isa::NEWEST_BUNDLED - 3;

/// How good a claim a release has, whatever its errors. The best comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Bundled,
    /// Only for a target that no bundled release describes.
    Imported,
    Undescribed,
    /// It lacks a triple or a CPU that a later release has, and would win by checking less.
    Out,
}

struct Trial {
    release: u32,
    standing: Standing,
    /// Made when the trial first leads.
    setup: Option<Setup>,
    /// For each function that has been checked.
    found: Vec<Option<Vec<Diagnostic>>>,
    /// The file has at least this many errors.
    errors: usize,
    /// The unknown keys of the first header that a fork or an ancient release is excused for. They still date the text.
    excused_keys: usize,
    /// One of the errors may only mean that the text is of another release.
    has_form_error: bool,
}

/// Of the trials that know the most about the file's targets, the best so far.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct BestInformed {
    gaps: usize,
    foreign_keys: usize,
}

/// The setup of the winner, and what it finds in each function.
pub(in crate::file) fn choose(file: &File) -> Result<(Setup, Vec<Vec<Diagnostic>>), Refusal> {
    let mut trials: Vec<_> = bundled().map(|release| Trial::new(release, Standing::Bundled)).collect();
    if dating::ancient_header(file.text, &file.outline, &file.script).is_some() {
        trials.reverse();
    }
    let imported = file.options.catalog.releases().into_iter().rev().filter(|&it| bundled().all(|other| other != it));
    trials.extend(imported.map(|release| Trial::new(release, Standing::Imported)));
    let mut best = BestInformed { gaps: usize::MAX, foreign_keys: 0 };
    let mut is_suspect = vec![false; file.outline.functions.len()];
    trials[0].open(file, &mut best)?;
    if trials[0].is_unopposed(file, &mut is_suspect) {
        trials.truncate(1);
    }
    loop {
        let trial = leader(&mut trials);
        if trial.setup.is_none() {
            if trial.open(file, &mut best).is_err() {
                trial.standing = Standing::Out;
            }
        } else if trial.found.iter().any(Option::is_none) {
            trial.advance(file, &mut is_suspect);
        } else if let Some(setup) = trial.setup.take() {
            return Ok((setup, trial.found.drain(..).flatten().collect()));
        }
    }
}

fn leader(trials: &mut [Trial]) -> &mut Trial {
    let rank = |trial: &Trial| (trial.standing, trial.errors);
    let is_recent = |trial: &Trial| trial.release >= FIRST_RECENT;
    let best_recent = trials.iter().filter(|trial| is_recent(trial)).min_by_key(|trial| rank(trial));
    let may_be_old =
        !is_recent(&trials[0]) || best_recent.is_some_and(|it| it.has_form_error || it.standing > Standing::Bundled);
    let running = trials.iter_mut().filter(|trial| may_be_old || is_recent(trial));
    running.min_by_key(|trial| rank(trial)).expect("the first trial is always running")
}

impl Trial {
    fn new(release: u32, standing: Standing) -> Trial {
        Trial { release, standing, setup: None, found: Vec::new(), errors: 0, excused_keys: 0, has_form_error: false }
    }

    fn open(&mut self, file: &File, best: &mut BestInformed) -> Result<(), Refusal> {
        let setup = Setup::new(file, self.release)?;
        let gaps = setup.chosen.gaps();
        if !setup.is_described() {
            self.standing = Standing::Undescribed;
        } else if gaps > best.gaps && best.foreign_keys == 0 {
            self.standing = Standing::Out;
        } else {
            let foreign_keys = foreign_keys(file, &setup);
            // A fork may have a later release's CPU, but the header tells what it is a fork of.
            if gaps > best.gaps && foreign_keys >= best.foreign_keys {
                self.standing = Standing::Out;
            }
            *best = BestInformed { gaps, foreign_keys }.min(*best);
            (self.errors, self.has_form_error) = (foreign_keys, foreign_keys > 0);
            self.excused_keys = if setup.release().is_newer { foreign_keys } else { 0 };
        }
        self.found = vec![None; file.outline.functions.len()];
        self.setup = Some(setup);
        Ok(())
    }

    /// Checks functions until one has an error that another release could explain, and returns true if none has.
    fn is_unopposed(&mut self, file: &File, is_suspect: &mut [bool]) -> bool {
        if self.standing != Standing::Bundled || self.errors > 0 {
            return false;
        }
        let is_opposed =
            |setup: &Setup, function, found: &[Diagnostic]| others::could_explain(file, setup, function, found);
        !self.check_until(file, is_suspect, is_opposed)
    }

    /// Checks functions until the errors have doubled, so that a file full of them takes few turns.
    fn advance(&mut self, file: &File, is_suspect: &mut [bool]) {
        let (so_far, limit) = (AtomicUsize::new(self.misfits().count()), 2 * self.errors);
        self.check_until(file, is_suspect, |_, _, found| {
            let more = misfits(found).count();
            so_far.fetch_add(more, Ordering::Relaxed) + more > limit
        });
    }

    /// Returns whether `is_enough` said so of some function.
    fn check_until(
        &mut self,
        file: &File,
        is_suspect: &mut [bool],
        is_enough: impl Fn(&Setup, Span, &[Diagnostic]) -> bool + Sync,
    ) -> bool {
        let Some(setup) = &self.setup else { return false };
        let is_over = AtomicBool::new(false);
        let check = |(found, &function): (&mut Option<Vec<Diagnostic>>, &Span)| {
            if found.is_none()
                && !is_over.load(Ordering::Relaxed)
                && is_enough(setup, function, found.insert(file.find(setup, function)))
            {
                is_over.store(true, Ordering::Relaxed);
            }
        };
        let functions = &file.outline.functions;
        let suspects = self.found.iter_mut().zip(functions).zip(&*is_suspect).filter(|&(_, &is_suspect)| is_suspect);
        for (function, _) in suspects {
            check(function);
        }
        if file.is_worth_threads() {
            self.found.par_iter_mut().zip(functions).with_max_len(1).for_each(check);
        } else {
            for function in self.found.iter_mut().zip(functions) {
                check(function);
            }
        }
        for (found, is_suspect) in self.found.iter().zip(is_suspect) {
            *is_suspect |= found.iter().any(|found| misfits(found).next().is_some());
        }
        self.errors = self.errors.max(self.excused_keys + self.misfits().count());
        self.has_form_error = self.has_form_error || self.misfits().any(is_of_form);
        is_over.into_inner()
    }

    fn misfits(&self) -> impl Iterator<Item = &Diagnostic> {
        self.found.iter().flatten().flat_map(|found| misfits(found))
    }
}
