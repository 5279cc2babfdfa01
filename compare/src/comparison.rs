//! Compares two versions of a file, function by function.

use mir::{LineIndex, Span};
use model::Function;
use model::analysis::pressure::Pressure;
use model::diagnostic::{Diagnostic, Report, Severity};
use model::spelling::count;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use verifier::File;

use crate::{MEMORY_ORDER, UNPROVEN};

/// What a move can break in final code without changing a value.
const TIMING_RULES: [&str; 2] = ["missing-wait", "hazard"];

pub struct Comparison {
    /// In source order, with their places in the new version.
    pub diagnostics: Vec<Diagnostic>,
    /// Lines such as "bb.16: 148 to 152 VGPRs, occupancy 3 (drops above 168)", if they were asked for.
    pub pressure: Vec<String>,
    functions: Vec<Outcome>,
}

struct Outcome {
    name: String,
    verdict: Verdict,
    instructions: usize,
    found: Vec<Diagnostic>,
    pressure: Vec<String>,
}

/// The gravest comes last. A verdict stands whether or not the user wants to see the findings behind it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// The text is the same.
    Unchanged,
    Proved,
    /// Proved, if some accesses that may overlap do not.
    ProvedIfApart,
    Unproven,
    Differs,
}

impl Verdict {
    pub fn of(found: &[Diagnostic]) -> Verdict {
        let verdict = |diagnostic: &Diagnostic| match diagnostic.severity() {
            Severity::Error => Verdict::Differs,
            _ if diagnostic.rule.name == MEMORY_ORDER.name => Verdict::ProvedIfApart,
            _ => Verdict::Unproven,
        };
        found.iter().map(verdict).max().unwrap_or(Verdict::Proved)
    }
}

impl Comparison {
    /// Whether `new` computes what `old` does. With `dynamic_lds`, this also finds the change in register pressure.
    pub fn of(old: &File, new: &File, dynamic_lds: Option<u32>) -> Comparison {
        let pairs = pair_by_name(old, new);
        let is_same = |pair: &Pair| pair.was.zip(pair.now).is_some_and(|(was, now)| old.text[was] == new.text[now]);
        let changed = pairs.iter().filter(|pair| !is_same(pair)).count();
        let lines = [LineIndex::of(old.text), LineIndex::of(new.text)];
        let versions = Versions { old, new, lines, dynamic_lds, is_one_function: changed == 1 };
        let compare = |pair: Pair| match (pair.was, pair.now) {
            _ if is_same(&pair) => Outcome::new(pair.name, Verdict::Unchanged),
            (Some(was), Some(now)) => versions.compare(pair.name, was, now),
            (None, Some(now)) => versions.add(pair.name, now),
            (_, None) => Outcome::of_lone_function(pair.name, Span::at(0), "this version"),
        };
        let mut functions: Vec<_> = match new.is_worth_threads() && changed > 1 {
            true => pairs.into_par_iter().map(compare).collect(),
            false => pairs.into_iter().map(compare).collect(),
        };
        let mut diagnostics: Vec<_> = functions.iter_mut().flat_map(|it| std::mem::take(&mut it.found)).collect();
        diagnostics.retain(|diagnostic| new.is_wanted(diagnostic));
        diagnostics.sort_by_key(|diagnostic| diagnostic.span.start);
        let lead = |outcome: &Outcome| if changed > 1 { format!("{}, ", outcome.name) } else { String::new() };
        let pressure = functions.iter().flat_map(|it| it.pressure.iter().map(|line| lead(it) + line)).collect();
        Comparison { diagnostics, pressure, functions }
    }

    pub fn verdict(&self) -> Verdict {
        self.functions.iter().map(|outcome| outcome.verdict).max().unwrap_or(Verdict::Unchanged)
    }

    /// What was proved, and what was not.
    pub fn summary(&self) -> Vec<String> {
        let with = |verdict| self.functions.iter().filter(move |outcome| outcome.verdict == verdict);
        let subject = |verdict| match (with(verdict).count(), with(verdict).next()) {
            (1, Some(only)) => Some(format!("`{}`", only.name)),
            (number, first) => first.map(|_| count(number, "function")),
        };
        let proved = |verdict, rest| {
            let instructions = count(with(verdict).map(|outcome| outcome.instructions).sum(), "instruction");
            let subject = subject(verdict)?;
            Some(format!("Proved for {subject} ({instructions}): each reads the values that it read, {rest}."))
        };
        let sentences = [
            self.functions.is_empty().then(|| "Neither version has a function.".to_owned()),
            subject(Verdict::Differs).map(|it| format!("Not the same: {it}.")),
            subject(Verdict::Unproven).map(|it| format!("Not proved: {it}.")),
            proved(Verdict::ProvedIfApart, "if the accesses that may overlap do not"),
            proved(Verdict::Proved, "and accesses keep their order where it matters"),
            subject(Verdict::Unchanged).map(|it| format!("Unchanged: {it}.")),
        ];
        sentences.into_iter().flatten().collect()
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
    old.outline.functions.iter().rev().for_each(|&was| unpaired.entry(name(old, was)).or_default().push(was));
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

impl Outcome {
    fn new(name: String, verdict: Verdict) -> Outcome {
        Outcome { name, verdict, instructions: 0, found: Vec::new(), pressure: Vec::new() }
    }

    fn of_lone_function(name: String, span: Span, version: &str) -> Outcome {
        let mut warning = Diagnostic::new(&UNPROVEN, span, format!("not compared: {version} has no function `{name}`"));
        warning.function = Some(name.clone());
        Outcome { found: vec![warning], ..Outcome::new(name, Verdict::Unproven) }
    }
}

struct Versions<'v> {
    old: &'v File<'v>,
    new: &'v File<'v>,
    lines: [LineIndex<'v>; 2],
    dynamic_lds: Option<u32>,
    is_one_function: bool,
}

impl Versions<'_> {
    fn add(&self, name: String, now: Span) -> Outcome {
        match mir::Function::name(self.new.text, now) {
            Some((_, span)) => Outcome::of_lone_function(name, span, "the old version"),
            None => {
                let mut found = self.new.check_function(now);
                found.retain(|fault| fault.severity() == Severity::Error);
                Outcome { found, ..Outcome::new("(no name)".to_owned(), Verdict::Unproven) }
            }
        }
    }

    fn compare(&self, name: String, was: Span, now: Span) -> Outcome {
        let Versions { old, new, .. } = *self;
        let syntax = [(old, was), (new, now)].map(|(file, span)| mir::Function::parse_briefly(file.text, span));
        let mut report = Report::default();
        let before = old.resolve(&syntax[0], &old.targets[0]);
        let after = new.resolve_into(&syntax[1], &new.targets[0], &mut report);
        let mut found =
            crate::functions(&before, &after, [&|span| self.lines[0].line(span), &|span| self.lines[1].line(span)]);
        let is_intact = |function: &Function| {
            function.syntax.errors.is_empty() && function.cfg_is_intact && function.blocks().all(|it| it.is_intact())
        };
        let mut pressure = Vec::new();
        if is_intact(&before) && is_intact(&after) {
            found.extend(if after.properties.no_vregs { self.new_timing_faults(was, now) } else { Vec::new() });
            if let Some(lds) = self.dynamic_lds {
                let [before, after] = [&before, &after].map(|function| Pressure::of(function, lds));
                pressure = after.change_from(&before, self.is_one_function);
            }
        } else if is_intact(&before) {
            // The edit has broken a line, whose own error says more than that it could not be read.
            let mut errors = report.finish(&after);
            errors.retain(|fault| fault.severity() == Severity::Error);
            found = if errors.is_empty() { found } else { errors };
        }
        let verdict = Verdict::of(&found);
        Outcome { name, verdict, instructions: after.instructions().len(), found, pressure }
    }

    /// The missing waits and hazards of the new version, on each opcode that has more of them than in the old.
    fn new_timing_faults(&self, was: Span, now: Span) -> Vec<Diagnostic> {
        let faults = |file: &File, span| {
            let mut found = file.check_function(span);
            found.retain(|diagnostic| TIMING_RULES.contains(&diagnostic.rule.name));
            found
        };
        // Registers may have been renamed, so the opcode stands for the instruction.
        let kind = |file: &File, fault: &Diagnostic| {
            let line = file.text[..fault.span.start as usize].rfind('\n').map_or(0, |newline| newline + 1);
            let opcode = file.text[line..].split_ascii_whitespace().find(|word| word.starts_with(char::is_uppercase));
            (fault.rule.name, opcode.map(str::to_owned))
        };
        let mut found = faults(self.new, now);
        if found.is_empty() {
            return found;
        }
        let mut surplus = FxHashMap::<_, isize>::default();
        found.iter().for_each(|fault| *surplus.entry(kind(self.new, fault)).or_default() += 1);
        faults(self.old, was).iter().for_each(|fault| *surplus.entry(kind(self.old, fault)).or_default() -= 1);
        found.retain(|fault| surplus[&kind(self.new, fault)] > 0);
        found
    }
}
