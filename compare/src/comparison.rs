//! Compares two versions of a file, function by function.

use mir::{LineIndex, Span};
use model::analysis::pressure::Pressure;
use model::diagnostic::{Diagnostic, Report, Severity};
use model::spelling::count;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use verifier::{File, TargetSource};

use crate::rules::UNPROVEN;
use crate::{Effort, Outcome, Verdict, obstacles};

pub struct Comparison {
    /// In source order, with their places in the new version. Only those that the user wants to see.
    pub diagnostics: Vec<Diagnostic>,
    /// Lines such as "bb.16: 148 to 152 VGPRs, occupancy 3 (drops above 168)", if they were asked for.
    pub pressure: Vec<String>,
    /// Those of the new version, then those that only the old one has.
    pub functions: Vec<Compared>,
}

pub struct Compared {
    pub name: String,
    pub outcome: Outcome,
    instructions: usize,
    pressure: Vec<String>,
}

impl Comparison {
    /// Whether `new` behaves like `old`. With `dynamic_lds`, this also finds the change in register pressure.
    pub fn of(old: &File, new: &File, dynamic_lds: Option<u32>, effort: Effort) -> Comparison {
        let pairs = pair_by_name(old, new);
        let module = |file: &'_ File| file.outline.module.map(|span| file.text[span].to_owned());
        let has_same_surroundings = module(old) == module(new) && old.targets == new.targets;
        let is_same = |pair: &Pair| {
            has_same_surroundings && pair.was.zip(pair.now).is_some_and(|(was, now)| old.text[was] == new.text[now])
        };
        let changed = pairs.iter().filter(|pair| !is_same(pair)).count();
        let lines = [LineIndex::of(old.text), LineIndex::of(new.text)];
        let versions = Versions { old, new, lines, dynamic_lds, effort, is_one_function: changed == 1 };
        let compare = |pair: Pair| match (pair.was, pair.now) {
            _ if is_same(&pair) => Compared::new(pair.name, Outcome::new(Verdict::Unchanged)),
            (Some(was), Some(now)) => versions.compare(pair.name, was, now),
            (None, Some(now)) => versions.add(pair.name, now),
            (_, None) => Compared::of_lone_function(pair.name, Span::at(0), "this version"),
        };
        let mut functions: Vec<_> = if new.is_worth_threads() && changed > 1 {
            pairs.into_par_iter().map(compare).collect()
        } else {
            pairs.into_iter().map(compare).collect()
        };
        let mut diagnostics: Vec<_> =
            functions.iter_mut().flat_map(|it| std::mem::take(&mut it.outcome.diagnostics)).collect();
        if functions.is_empty() {
            diagnostics.push(Diagnostic::new(&UNPROVEN, Span::at(0), "not compared: neither version has a function"));
        }
        diagnostics.retain(|diagnostic| new.is_wanted(diagnostic));
        diagnostics.sort_by_key(|diagnostic| diagnostic.span.start);
        let lead = |function: &Compared| if changed > 1 { format!("{}, ", function.name) } else { String::new() };
        let pressure = functions.iter().flat_map(|it| it.pressure.iter().map(|line| lead(it) + line)).collect();
        Comparison { diagnostics, pressure, functions }
    }

    /// The worst of the functions' verdicts.
    pub fn verdict(&self) -> Verdict {
        self.functions.iter().map(|function| function.outcome.verdict).max().unwrap_or(Verdict::Unproven)
    }

    /// A sentence for each verdict.
    pub fn summary(&self) -> Vec<String> {
        let verdicts = [Verdict::Differs, Verdict::Unproven, Verdict::Tested, Verdict::Proved, Verdict::Unchanged];
        let sentence = |verdict| {
            let functions: Vec<_> = self.functions.iter().filter(|it| it.outcome.verdict == verdict).collect();
            let subject = match functions[..] {
                [] => return None,
                [only] => format!("`{}`", only.name),
                _ => count(functions.len(), "function"),
            };
            let instructions = count(functions.iter().map(|it| it.instructions).sum(), "instruction");
            let runs = count(functions.iter().map(|it| it.outcome.runs).sum(), "input");
            let trusts = functions.iter().any(|it| it.outcome.trusts_memory_operands);
            let condition = if trusts {
                ", if the old version's memory operands are right and no other thread races with it"
            } else {
                ""
            };
            Some(match verdict {
                Verdict::Differs => format!("Not the same: {subject}."),
                Verdict::Unproven => format!("Not proved: {subject}."),
                Verdict::Tested => format!(
                    "Tested, not proved: {subject} ({instructions}). Both versions agreed on {runs}, and all the code that changed was run."
                ),
                Verdict::Proved => {
                    format!("Proved for {subject} ({instructions}): the same on every input{condition}.")
                }
                Verdict::Unchanged => format!("Unchanged: {subject}."),
            })
        };
        verdicts.into_iter().filter_map(sentence).collect()
    }
}

struct Pair {
    name: String,
    was: Option<Span>,
    now: Option<Span>,
}

/// The functions of the new version, then those that only the old one has. Those that share a name correspond in order.
fn pair_by_name(old: &File, new: &File) -> Vec<Pair> {
    let name = |file: &File, span| mir::Function::name(file.text, span).map(|(name, _)| name).unwrap_or_default();
    let mut unpaired = FxHashMap::<_, Vec<_>>::default();
    for &was in old.outline.functions.iter().rev() {
        unpaired.entry(name(old, was)).or_default().push(was);
    }
    let pair = |&now: &Span| {
        let name = name(new, now);
        Pair { was: unpaired.get_mut(&name).and_then(Vec::pop), now: Some(now), name }
    };
    let mut pairs: Vec<_> = new.outline.functions.iter().map(pair).collect();
    let mut gone: Vec<Span> = unpaired.into_values().flatten().collect();
    gone.sort_unstable();
    pairs.extend(gone.into_iter().map(|was| Pair { name: name(old, was), was: Some(was), now: None }));
    pairs
}

impl Compared {
    fn new(name: String, outcome: Outcome) -> Compared {
        Compared { name, outcome, instructions: 0, pressure: Vec::new() }
    }

    fn of_lone_function(name: String, span: Span, version: &str) -> Compared {
        let mut outcome = Outcome::unproven(span, format_args!("not compared: {version} has no function `{name}`"));
        outcome.diagnostics[0].function = Some(name.clone());
        Compared::new(name, outcome)
    }
}

struct Versions<'v> {
    old: &'v File<'v>,
    new: &'v File<'v>,
    lines: [LineIndex<'v>; 2],
    dynamic_lds: Option<u32>,
    effort: Effort,
    is_one_function: bool,
}

impl Versions<'_> {
    fn add(&self, name: String, now: Span) -> Compared {
        match mir::Function::name(self.new.text, now) {
            Some((_, span)) => Compared::of_lone_function(name, span, "the old version"),
            None => {
                let mut errors = self.new.check_function(now);
                errors.retain(|fault| fault.severity() == Severity::Error);
                Compared::new("(no name)".to_owned(), Outcome::of_findings(errors))
            }
        }
    }

    fn compare(&self, name: String, was: Span, now: Span) -> Compared {
        let Versions { old, new, .. } = *self;
        let syntax = [(old, was), (new, now)].map(|(file, span)| mir::Function::parse_briefly(file.text, span));
        let mut report = Report::default();
        let before = old.resolve(&syntax[0], &old.targets[0]);
        let after = new.resolve_into(&syntax[1], &new.targets[0], &mut report);
        let lines: [crate::LineOf; 2] = [&|span| self.lines[0].line(span), &|span| self.lines[1].line(span)];
        let mut outcome = crate::functions(&before, &after, lines, self.effort, &mut None);
        // Each RUN line may be for a GPU on which the code does something else.
        for (was, now) in
            old.targets.iter().zip(&new.targets).skip(1).take_while(|_| new.target_source != TargetSource::Inferred)
        {
            let other = crate::functions(
                &old.resolve(&syntax[0], was),
                &new.resolve(&syntax[1], now),
                lines,
                self.effort,
                &mut None,
            );
            if other.verdict > outcome.verdict {
                outcome = other;
            }
        }
        let mut pressure = Vec::new();
        match [&before, &after].map(|function| obstacles::unreadable(function).is_none()) {
            [true, true] => {
                if let Some(lds) = self.dynamic_lds {
                    let [before, after] = [&before, &after].map(|function| Pressure::of(function, lds));
                    pressure = after.change_from(&before, self.is_one_function);
                }
            }
            // The edit has broken a line, whose own error says more than that it could not be read.
            [true, false] => {
                let mut errors = report.finish(&after);
                errors.retain(|fault| fault.severity() == Severity::Error);
                if !errors.is_empty() {
                    outcome = Outcome::of_findings(errors);
                }
            }
            [false, _] => {}
        }
        Compared { name, outcome, instructions: after.instructions().len(), pressure }
    }
}
