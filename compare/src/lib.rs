//! Decides whether a new version of a function behaves like the old one.
//!
//! The steps go from the cheapest to the most expensive:
//!
//! 1. [`obstacles`] compares the headers, and [`pair`] lifts both versions to the IR of [`semantics`].
//! 2. [`proof`] runs them symbolically, on [`terms`] in a normal form. It either succeeds or says nothing.
//! 3. [`runs`] runs them on concrete inputs. Only this can refute, so every difference has an input that shows it.
//! 4. [`timing`] looks for the waits and nops that final code has lost, which change no value.
//!
//! The new version may define what was undefined, but not the reverse. Whatever is not known to be irrelevant is part
//! of what is compared.

mod comparison;
mod interface;
mod obstacles;
mod pair;
mod proof;
mod rules;
mod runs;
mod terms;
mod timing;

use std::fmt;

use mir::Span;
use model::Function;
use model::diagnostic::{Diagnostic, Severity};
use serde::{Deserialize, Serialize};

pub use self::comparison::{Compared, Comparison};
pub use self::pair::Lifted;
use self::pair::Pair;
pub use self::rules::RULES;
use self::rules::UNPROVEN;

/// The worst comes last. A verdict stands whether or not the user wants to see the findings behind it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// The code, and all that it depends on, are the same.
    Unchanged,
    /// It behaves the same on every input.
    Proved,
    /// Both versions were run and agreed, and the runs reached all the code that changed.
    Tested,
    /// It could be neither proved, nor tested, nor shown to be wrong.
    Unproven,
    /// The new version has been shown to be wrong.
    Differs,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["unchanged", "proved", "tested", "unproven", "differs"][*self as usize])
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effort {
    /// Try for a proof, and leave the rest unproven. It is quick enough to follow keystrokes.
    Proof,
    /// For one of the many steps of a log. Only a new schedule, which should have been proved, gets all the runs.
    ProofAndFewRuns,
    ProofAndRuns,
}

pub struct Outcome {
    pub verdict: Verdict,
    /// In source order, with their places in the new version.
    pub diagnostics: Vec<Diagnostic>,
    /// Accesses have moved, and the proof takes the old version's memory operands to be right.
    pub trusts_memory_operands: bool,
    /// How many inputs both versions were run on.
    pub runs: usize,
    /// There is no proof, and [`Effort::Proof`] has left it at that.
    pub awaits_runs: bool,
}

/// The number of the line on which the user sees a span.
pub type LineOf<'l> = &'l dyn Fn(Span) -> usize;

impl Outcome {
    pub fn new(verdict: Verdict) -> Outcome {
        Outcome { verdict, diagnostics: Vec::new(), trusts_memory_operands: false, runs: 0, awaits_runs: false }
    }

    pub fn unproven(span: Span, reason: impl fmt::Display) -> Outcome {
        Outcome::of_findings(vec![Diagnostic::new(&UNPROVEN, span, reason.to_string())])
    }

    fn of_findings(diagnostics: Vec<Diagnostic>) -> Outcome {
        let is_error = diagnostics.iter().any(|diagnostic| diagnostic.severity() == Severity::Error);
        Outcome { diagnostics, ..Outcome::new(if is_error { Verdict::Differs } else { Verdict::Unproven }) }
    }
}

/// Compares two versions of one function.
///
/// `lines` gives the line numbers of the old version, and of the new. `lifted` is a cache for a chain of comparisons:
/// it may hold the old version, as the previous comparison lifted it, and it receives the new one.
pub fn functions<'f>(
    old: &'f Function<'f>,
    new: &'f Function<'f>,
    lines: [LineOf; 2],
    effort: Effort,
    lifted: &mut Option<Lifted>,
) -> Outcome {
    let earlier = lifted.take();
    let mut outcome = match obstacles::to_comparing(old, new, lines[0]) {
        Some((span, reason)) => Outcome::unproven(span, format_args!("not compared: {reason}")),
        None => {
            let pair = Pair::lift(old, new, lines, earlier);
            let outcome = values(&pair, effort);
            *lifted = Some(pair.into_new());
            outcome
        }
    };
    let lost = if outcome.verdict == Verdict::Differs { Vec::new() } else { timing::new_faults(old, new) };
    if !lost.is_empty() {
        outcome = Outcome::of_findings([outcome.diagnostics, lost].concat());
    }
    outcome.diagnostics.sort_by_key(|diagnostic| diagnostic.span.start);
    for diagnostic in &mut outcome.diagnostics {
        diagnostic.function = Some(new.name.to_string());
    }
    outcome
}

fn values(pair: &Pair, effort: Effort) -> Outcome {
    if let Some((span, reason)) = pair.obstacle() {
        return Outcome::unproven(span, format_args!("not compared: {reason}"));
    }
    let proof = if pair.may_be_proved { proof::prove(pair) } else { None };
    let outcome = match proof {
        Some(proof) => {
            Outcome { trusts_memory_operands: proof.trusts_memory_operands, ..Outcome::new(Verdict::Proved) }
        }
        None if effort == Effort::Proof => return Outcome { awaits_runs: true, ..Outcome::new(Verdict::Unproven) },
        None => runs::run(pair, effort),
    };
    if outcome.verdict < Verdict::Unproven
        && let Some((span, reason)) = obstacles::to_passing(pair)
    {
        return Outcome::unproven(span, format_args!("not proved: {reason}"));
    }
    outcome
}
