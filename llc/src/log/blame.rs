//! Follows each function through a log: what each pass changed, and the first that broke it.

use std::collections::HashMap;

use compare::Verdict;
use model::diagnostic::{Diagnostic, Severity};
use model::spelling::count;
use verifier::Options;

use super::change::{self, Change};
use super::steps::Steps;
use super::{Digest, Pass, Section, Side};

/// The stories of a log's functions.
pub struct Blame<'a> {
    options: &'a Options,
    /// `None` asks for all of them.
    function: Option<&'a str>,
    /// In the order of their first dumps.
    pub stories: Vec<Story>,
    /// The position of each function's newest story.
    current: HashMap<String, usize>,
    /// Notes, and reports that come with no dump.
    pub remarks: Digest,
}

impl<'a> Blame<'a> {
    pub fn new(options: &'a Options, function: Option<&'a str>) -> Blame<'a> {
        Blame { options, function, stories: Vec::new(), current: HashMap::new(), remarks: Digest::default() }
    }

    /// Takes the next section of the log.
    pub fn add(&mut self, mut section: Section) {
        let name = section.function().map(str::to_owned);
        let is_remark = |found: &mut Diagnostic| name.is_none() || found.severity() == Severity::Note;
        let found = section.diagnostics.extract_if(.., is_remark).collect();
        self.remarks.add(&section.excerpt, found);
        let Some(name) = name.filter(|name| self.function.is_none_or(|wanted| wanted == name)) else { return };
        if section.is_first {
            self.current.insert(name.clone(), self.stories.len());
            self.stories.push(Story::new(name, section));
        } else if let Some(&index) = self.current.get(&name) {
            self.stories[index].add(section, self.options);
        }
    }

    /// That of the gravest finding.
    pub fn severity(&self) -> Option<Severity> {
        let breaks = self.stories.iter().flat_map(|story| &story.breaks).map(|found| found.severity);
        breaks.chain(self.remarks.diagnostics.iter().map(Diagnostic::severity)).max()
    }
}

/// What happened to one function in one run of llc.
pub struct Story {
    pub name: String,
    /// The newest dump, which the next is compared with.
    last: Section,
    /// The newest pass, which may have no dump of its own.
    last_pass: Option<Pass>,
    /// The same two, a step before.
    earlier: Option<Section>,
    earlier_pass: Option<Pass>,
    /// The first dump, and each that differs from the one before.
    pub changes: Vec<Step>,
    steps: Steps,
    /// How many passes changed nothing.
    pub no_op_passes: usize,
    /// The first, and the first error too if that is a warning.
    pub breaks: Vec<Break>,
    pub is_partly_checked: bool,
}

pub struct Step {
    /// The pass that made the dump what it is.
    pub pass: String,
    /// In words: the size of the first dump, and for any other how many lines changed.
    pub size: String,
    /// That of the dump in the log.
    pub line: usize,
    /// `None` if the dump was not compared with the one before.
    pub verdict: Option<Verdict>,
}

/// A dump that has graver findings than all before it.
pub struct Break {
    pub severity: Severity,
    /// Where the function was last good, and where it is first bad.
    pub verdict: String,
    pub findings: Digest,
    /// From the last good dump.
    pub diff: String,
}

impl Story {
    fn new(name: String, mut first: Section) -> Story {
        let found = std::mem::take(&mut first.diagnostics);
        let place = first.pass.as_ref().map_or(String::new(), |pass| format!(", {pass}"));
        let breaks = Break::of(&first, found, format!("broken already in the first dump{place}"), String::new());
        let size = count(first.lines().count(), "line");
        Story {
            name,
            last_pass: first.pass.clone(),
            earlier: None,
            earlier_pass: None,
            changes: vec![Step { pass: label(None, first.pass.as_ref()), size, line: first.line(), verdict: None }],
            steps: Steps::default(),
            no_op_passes: 0,
            breaks: Vec::from_iter(breaks),
            is_partly_checked: first.is_first_partly_checked,
            last: first,
        }
    }

    fn add(&mut self, mut section: Section, options: &Options) {
        let mut found = std::mem::take(&mut section.diagnostics);
        let change = (!section.is_repeat).then(|| Change::between(self.last.lines(), section.lines()));
        match change.filter(|change| !change.is_none()) {
            Some(change) => {
                let pass = label(self.last_pass.as_ref(), section.pass.as_ref());
                let verdict = self.compare(&section, options, &mut found);
                self.changes.push(Step { pass, size: change.to_string(), line: section.line(), verdict });
            }
            None => self.no_op_passes += usize::from(ends_a_pass(self.last_pass.as_ref(), section.pass.as_ref())),
        }

        // llc's verifier dumps again what a pass has left, and what it reports there is that pass's doing.
        let is_echo = section.is_repeat && section.pass.is_some() && section.pass == self.last_pass;
        if found.iter().map(Diagnostic::severity).max() > self.breaks.last().map(|earlier| earlier.severity) {
            let (good, good_pass) = match &self.earlier {
                Some(earlier) if is_echo => (earlier, &self.earlier_pass),
                _ => (&self.last, &self.last_pass),
            };
            let verdict = self.verdict(good, good_pass.as_ref(), &section);
            self.breaks.extend(Break::of(&section, found, verdict, change::diff(good, &section)));
        }
        self.is_partly_checked |= section.is_first_partly_checked;
        if !is_echo {
            self.earlier_pass = std::mem::replace(&mut self.last_pass, section.pass.clone());
            self.earlier = section.excerpt.dump.is_some().then(|| std::mem::replace(&mut self.last, section));
        }
    }

    /// Whether a scheduler or an allocator has kept the values from [`Self::last`] to `section`. Differences are added
    /// to what is `found` there, unless that already has the error that causes them.
    fn compare(&mut self, section: &Section, options: &Options, found: &mut Vec<Diagnostic>) -> Option<Verdict> {
        let pass = author(self.last_pass.as_ref(), section.pass.as_ref())?;
        let (verdict, errors) = self.steps.compare(pass, [&self.last, section], options)?;
        if found.iter().all(|diagnostic| diagnostic.severity() != Severity::Error) {
            found.extend(errors);
        }
        Some(verdict)
    }

    fn verdict(&self, last_good: &Section, good_pass: Option<&Pass>, broken: &Section) -> String {
        let (good, bad) = if self.breaks.is_empty() { ("valid", "first broken") } else { ("no error", "first error") };
        let until = extent(last_good, good_pass);
        let from = broken.pass.as_ref().map_or_else(|| format!("on line {}", broken.line()), Pass::to_string);
        format!("{good} {until}; {bad} {from}")
    }

    /// How far the function has been followed, as in "through greedy".
    pub fn extent(&self) -> String {
        extent(&self.last, self.last_pass.as_ref())
    }
}

impl Break {
    fn of(section: &Section, found: Vec<Diagnostic>, verdict: String, diff: String) -> Option<Break> {
        let severity = found.iter().map(Diagnostic::severity).max()?;
        let mut findings = Digest::default();
        findings.add(&section.excerpt, found);
        Some(Break { severity, verdict, findings, diff })
    }
}

/// How far the pipeline had come at `dump`, or at a later `pass` that left it as it was.
fn extent(dump: &Section, pass: Option<&Pass>) -> String {
    match pass {
        Some(pass) if pass.side == Side::After => format!("through {}", pass.name()),
        Some(pass) => pass.to_string(),
        None => format!("on line {}", dump.line()),
    }
}

/// Whether a pass has run between two dumps, as far as they tell.
fn ends_a_pass(last: Option<&Pass>, next: Option<&Pass>) -> bool {
    next.is_some_and(|next| {
        last != Some(next) && (next.side == Side::After || last.is_some_and(|it| it.side == Side::Before))
    })
}

/// The pass that made the difference between two dumps. A log of dumps before passes shows it in the next one.
fn author<'p>(last: Option<&'p Pass>, next: Option<&'p Pass>) -> Option<&'p Pass> {
    let is_after = next?.side == Side::After;
    if is_after { next } else { last.filter(|last| last.side == Side::Before) }
}

fn label(last: Option<&Pass>, next: Option<&Pass>) -> String {
    let name = author(last, next).map(Pass::name).or(next.map(Pass::to_string));
    name.unwrap_or_else(|| "(no pass is named)".to_owned())
}
