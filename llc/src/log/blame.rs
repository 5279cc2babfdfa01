//! Follows each function through a log: what each pass changed, and the first that broke it.

use std::collections::HashMap;

use compare::{Outcome, Verdict};
use model::diagnostic::{Diagnostic, Severity};
use model::spelling::count;
use verifier::Options;

use super::change::{self, Change};
use super::parsed::Parsed;
use super::steps::{self, FrameHistory, Kept};
use super::{Digest, Pass, Section, Side};

/// The stories of a log's functions.
pub struct Blame<'a> {
    options: &'a Options,
    /// The only function to follow. `None` asks for all of them.
    function: Option<&'a str>,
    /// In the order of their first dumps.
    pub stories: Vec<Story>,
    /// The position of each function's newest story.
    current: HashMap<String, usize>,
    /// Notes, and reports that come with no dump.
    pub remarks: Digest,
    /// The stories end where the log can no longer be trusted.
    pub is_damaged: bool,
    /// The position of one story, and the parsed form of its newest dump, which the next comparison reuses.
    kept: (usize, Kept),
}

impl<'a> Blame<'a> {
    pub fn new(options: &'a Options, function: Option<&'a str>) -> Blame<'a> {
        Blame {
            options,
            function,
            stories: Vec::new(),
            current: HashMap::new(),
            remarks: Digest::default(),
            is_damaged: false,
            kept: Default::default(),
        }
    }

    /// Takes the next section of the log.
    pub fn add(&mut self, mut section: Section) {
        let parsed = section.parsed.take();
        if let Some(&index) = section.crashed_function().and_then(|name| self.current.get(name)) {
            return self.stories[index].crash(section);
        }
        self.is_damaged |= section.excerpt.damage.is_some();
        let name = section.function().map(str::to_owned);
        let is_remark = |found: &mut Diagnostic| name.is_none() || found.severity() == Severity::Note;
        let found = section.diagnostics.extract_if(.., is_remark).collect();
        self.remarks.add(&section.excerpt, found);
        let Some(name) = name.filter(|name| self.function.is_none_or(|wanted| wanted == name)) else { return };
        if section.is_first {
            self.current.insert(name.clone(), self.stories.len());
            self.kept = (self.stories.len(), Kept { parsed, lifted: None });
            self.stories.push(Story::new(name, section));
        } else if let Some(&index) = self.current.get(&name) {
            if self.kept.0 != index {
                self.kept = (index, Kept::default());
            }
            self.stories[index].add(section, parsed, &mut self.kept.1, self.options);
        }
    }

    /// How many changes of all functions got a verdict.
    pub fn count(&self, verdict: Verdict) -> usize {
        self.stories.iter().map(|story| story.count(verdict)).sum()
    }

    /// The severity of the gravest finding.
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
    /// What `last` and `last_pass` were one step earlier.
    earlier: Option<Section>,
    earlier_pass: Option<Pass>,
    /// The first dump, and each that differs from the one before.
    pub changes: Vec<Step>,
    frame: FrameHistory,
    /// How many passes changed nothing.
    pub no_op_passes: usize,
    /// The first dump with a fault. If that fault is only a warning, the first dump with an error follows.
    pub breaks: Vec<Break>,
    pub is_partly_checked: bool,
}

pub struct Step {
    /// The pass that made the dump what it is.
    pub pass: String,
    /// In words: the size of the first dump, and for any other how many lines changed.
    pub size: String,
    /// The line of the log on which the dump starts.
    pub line: usize,
    /// `None` for the first dump.
    pub verdict: Option<Verdict>,
    /// Why the verdict is no better, or what a proof takes on trust.
    pub reason: Option<String>,
    /// Only the numbers of blocks and registers have changed.
    pub only_renumbers: bool,
    /// What the comparison has found, with spans in the dump's section.
    pub differences: Vec<Diagnostic>,
}

/// A dump that has graver findings than all before it.
pub struct Break {
    pub severity: Severity,
    /// Where the function was last good, and where it is first bad.
    pub verdict: String,
    /// `None` if the first dump is broken, or the log does not tell.
    pub pass: Option<Pass>,
    pub is_crash: bool,
    pub findings: Digest,
    /// The diff from the last good dump to this one.
    pub diff: String,
}

impl Story {
    fn new(name: String, mut first: Section) -> Story {
        let found = std::mem::take(&mut first.diagnostics);
        let place =
            first.pass.as_ref().filter(|pass| !pass.is_verifier()).map_or(String::new(), |pass| format!(", {pass}"));
        let breaks = Break::of(&first, found, format!("broken already in the first dump{place}"), String::new());
        let size = count(first.lines().count(), "line");
        Story {
            name,
            last_pass: first.pass.clone(),
            earlier: None,
            earlier_pass: None,
            changes: vec![Step {
                pass: label(first.author.as_ref(), first.pass.as_ref()),
                size,
                line: first.line(),
                verdict: None,
                reason: None,
                only_renumbers: false,
                differences: Vec::new(),
            }],
            frame: FrameHistory::default(),
            no_op_passes: 0,
            breaks: Vec::from_iter(breaks),
            is_partly_checked: first.is_first_partly_checked,
            last: first,
        }
    }

    fn add(&mut self, mut section: Section, parsed: Option<Parsed>, kept: &mut Kept, options: &Options) {
        let mut found = std::mem::take(&mut section.diagnostics);
        let change = (!section.is_repeat).then(|| Change::between(self.last.lines(), section.lines()));
        match change.filter(|change| !change.is_none()) {
            Some(change) => {
                let step = self.step(&section, change, parsed, kept, options, &mut found);
                self.changes.push(step);
            }
            None => self.no_op_passes += usize::from(ends_a_pass(self.last_pass.as_ref(), section.pass.as_ref())),
        }

        // llc's verifier dumps again what a pass has left, and what it reports there is that pass's doing.
        let is_verifier = section.pass.as_ref().is_some_and(Pass::is_verifier);
        let is_echo = section.is_repeat && section.pass.is_some() && (section.pass == self.last_pass || is_verifier);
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

    /// Compares `section` with [`Self::last`]. Differences are added to what is `found` there, unless that already has
    /// the error that causes them.
    fn step(
        &mut self,
        section: &Section,
        change: Change,
        parsed: Option<Parsed>,
        kept: &mut Kept,
        options: &Options,
        found: &mut Vec<Diagnostic>,
    ) -> Step {
        let pass = section.author.as_ref();
        let likeness = change::likeness(&self.last, section);
        let outcome = if likeness == change::Likeness::Other {
            steps::compare(pass, [&self.last, section], parsed, &mut self.frame, kept, options)
        } else {
            *kept = Kept { parsed, lifted: None };
            Outcome::new(Verdict::Proved)
        };
        let trust = outcome.trusts_memory_operands.then(|| "if the memory operands are right".to_owned());
        let first = outcome.diagnostics.first().filter(|_| outcome.verdict == Verdict::Unproven);
        let reason = first.map(|it| it.message.to_string()).or(trust);
        // llc knows more than a dump shows, so what is only unproven is no reason to blame a pass.
        if found.iter().all(|diagnostic| diagnostic.severity() != Severity::Error) {
            let errors = outcome.diagnostics.iter().filter(|it| it.severity() == Severity::Error).cloned();
            found.extend(errors.filter(|it| options.rules.contains(it.rule)));
        }
        Step {
            pass: label(pass, section.pass.as_ref()),
            size: change.to_string(),
            line: section.line(),
            verdict: Some(outcome.verdict),
            reason,
            only_renumbers: likeness == change::Likeness::Renumbered,
            differences: outcome.diagnostics,
        }
    }

    fn verdict(&self, last_good: &Section, good_pass: Option<&Pass>, broken: &Section) -> String {
        let (good, bad) =
            if self.breaks.is_empty() { ("no fault", "first broken") } else { ("no error", "first error") };
        let until = extent(last_good, good_pass);
        let culprit = broken.author.as_ref().or(broken.pass.as_ref().filter(|pass| !pass.is_verifier()));
        let from =
            culprit.or(self.last_pass.as_ref()).map_or_else(|| format!("on line {}", broken.line()), Pass::to_string);
        format!("{good} {until}; {bad} {from}")
    }

    fn crash(&mut self, mut section: Section) {
        let found = std::mem::take(&mut section.diagnostics);
        let until = if self.breaks.is_empty() { format!("no fault {}; ", self.extent()) } else { String::new() };
        let place = section.pass.as_ref().map_or(String::new(), |pass| format!(" in {}", pass.name()));
        self.breaks.extend(Break::of(&section, found, format!("{until}llc crashed{place}"), String::new()));
    }

    /// How far the function has been followed, as in "through greedy".
    pub fn extent(&self) -> String {
        extent(&self.last, self.last_pass.as_ref())
    }

    /// The line of the log on which the newest dump starts.
    pub fn last_line(&self) -> usize {
        self.last.line()
    }

    /// How many changes got a verdict.
    pub fn count(&self, verdict: Verdict) -> usize {
        self.changes.iter().filter(|step| step.verdict == Some(verdict) && !step.only_renumbers).count()
    }
}

impl Break {
    fn of(section: &Section, found: Vec<Diagnostic>, verdict: String, diff: String) -> Option<Break> {
        let severity = found.iter().map(Diagnostic::severity).max()?;
        let mut findings = Digest::default();
        findings.add(&section.excerpt, found);
        let is_crash = section.excerpt.crash.is_some();
        let pass = if is_crash {
            &section.pass
        } else if section.is_first {
            &None
        } else {
            &section.author
        };
        Some(Break { severity, verdict, pass: pass.clone(), is_crash, findings, diff })
    }
}

/// How far the pipeline had come at `dump`, or at a later `pass` that left it as it was.
fn extent(dump: &Section, pass: Option<&Pass>) -> String {
    match pass {
        Some(pass) if pass.is_verifier() => format!("on line {}", dump.line()),
        Some(pass) if pass.side == Side::After => format!("through {}", pass.name()),
        Some(pass) => pass.to_string(),
        None => format!("on line {}", dump.line()),
    }
}

/// Whether a pass has run between two dumps, as far as they tell.
fn ends_a_pass(last: Option<&Pass>, next: Option<&Pass>) -> bool {
    next.is_some_and(|next| {
        last != Some(next)
            && !next.is_verifier()
            && (next.side == Side::After || last.is_some_and(|it| it.side == Side::Before))
    })
}

pub(super) fn label(author: Option<&Pass>, banner: Option<&Pass>) -> String {
    let name = author.map(Pass::name).or(banner.filter(|pass| !pass.is_verifier()).map(Pass::to_string));
    name.unwrap_or_else(|| "(no pass is named)".to_owned())
}
