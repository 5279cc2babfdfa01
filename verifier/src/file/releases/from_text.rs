//! Chooses the release that gives a file the fewest errors, and the newest of those.
//!
//! Each release gets a trial, which counts errors as it goes. The trial that is in the lead goes on until it falls
//! behind, and the first to get through the file wins. A trial starts with the functions that others have failed on, so
//! it seldom gets far unless it is going to win, and the winner's findings are kept.

use std::sync::atomic::{AtomicUsize, Ordering};

use memchr::memmem;
use mir::Span;
use model::diagnostic::Diagnostic;
use rayon::prelude::*;

use super::{bundled, errors};
use crate::file::setup::Setup;
use crate::file::{File, Refusal};
use crate::resolve::HEADER_KEY;

/// A shorter header was written by hand, and its keys seldom tell releases apart.
const WRITTEN_HEADER_BYTES: usize = 512;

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
    /// The file has at least this many.
    errors: usize,
}

/// The setup of the winner, and what it finds in each function.
pub(in crate::file) fn choose(file: &File) -> Result<(Setup, Vec<Vec<Diagnostic>>), Refusal> {
    let mut trials: Vec<_> = bundled().map(|release| Trial::new(release, Standing::Bundled)).collect();
    let imported = file.options.catalog.releases().into_iter().rev().filter(|&it| bundled().all(|other| other != it));
    trials.extend(imported.map(|release| Trial::new(release, Standing::Imported)));
    let mut fewest_gaps = usize::MAX;
    let mut is_suspect = vec![false; file.outline.functions.len()];
    loop {
        let leader = (0..trials.len()).min_by_key(|&index| (trials[index].standing, trials[index].errors));
        let index = leader.expect("some release is bundled");
        let trial = &mut trials[index];
        if trial.setup.is_none() {
            match trial.open(file, &mut fewest_gaps) {
                Err(refusal) if index == 0 => return Err(refusal),
                Err(_) => trial.standing = Standing::Out,
                Ok(()) => {}
            }
        } else if trial.found.iter().any(Option::is_none) {
            trial.advance(file, &mut is_suspect);
        } else if let Some(setup) = trial.setup.take() {
            return Ok((setup, trial.found.drain(..).flatten().collect()));
        }
    }
}

impl Trial {
    fn new(release: u32, standing: Standing) -> Trial {
        Trial { release, standing, setup: None, found: Vec::new(), errors: 0 }
    }

    fn open(&mut self, file: &File, fewest_gaps: &mut usize) -> Result<(), Refusal> {
        let setup = Setup::new(file, self.release)?;
        if !setup.is_described() {
            self.standing = Standing::Undescribed;
        } else if setup.chosen.gaps() > *fewest_gaps {
            self.standing = Standing::Out;
        } else {
            *fewest_gaps = setup.chosen.gaps();
            self.errors = foreign_keys(file, &setup);
        }
        self.found = vec![None; file.outline.functions.len()];
        self.setup = Some(setup);
        Ok(())
    }

    /// Checks functions until the errors have doubled, so that a file full of them takes few turns.
    fn advance(&mut self, file: &File, is_suspect: &mut [bool]) {
        let Some(setup) = &self.setup else { return };
        let so_far = AtomicUsize::new(self.found.iter().flatten().flat_map(|found| errors(found)).count());
        let check = |(found, &function): (&mut Option<Vec<Diagnostic>>, &Span)| {
            if found.is_none() && so_far.load(Ordering::Relaxed) <= 2 * self.errors {
                so_far.fetch_add(errors(found.insert(file.find(setup, function))).count(), Ordering::Relaxed);
            }
        };
        let functions = &file.outline.functions;
        let suspects = self.found.iter_mut().zip(functions).zip(&*is_suspect).filter(|&(_, &is_suspect)| is_suspect);
        for (function, _) in suspects {
            check(function);
        }
        if file.is_worth_threads() {
            self.found.par_iter_mut().zip(functions).for_each(check);
        } else {
            for function in self.found.iter_mut().zip(functions) {
                check(function);
            }
        }
        for (found, is_suspect) in self.found.iter().zip(is_suspect) {
            *is_suspect |= found.iter().any(|found| errors(found).next().is_some());
        }
        self.errors = self.errors.max(so_far.into_inner());
    }
}

/// The keys of the first header that the release lacks. llc writes them all, so they date a file at little cost.
fn foreign_keys(file: &File, setup: &Setup) -> usize {
    let Some(&first) = file.outline.functions.first() else { return 0 };
    let length = memmem::find(file.text[first].as_bytes(), b"\nbody:").filter(|&length| length >= WRITTEN_HEADER_BYTES);
    let header = length.map(|length| Span { end: first.start + length as u32, ..first });
    let found = header.map(|header| file.find(setup, header)).unwrap_or_default();
    errors(&found).filter(|error| error.rule.name == HEADER_KEY.name && error.may_have_changed).count()
}
