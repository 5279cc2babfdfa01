//! `mirverify passes`: for each function of a log, what each pass changed, and the first that broke it.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use clap::builder::styling::{AnsiColor, Style};
use clap::{Args, ValueHint};
use model::diagnostic::{Diagnostic, Severity};
use settings::Finder;
use verifier::Options;
use verifier::comparison::Verdict;
use verifier::log::{Log, Pass, Section, Side, Steps};

use super::change::{self, Change};
use super::digest::Digest;
use crate::Status;
use crate::output::Format;
use crate::terminal::{self, Stdout, count, harmless};

#[derive(Args)]
pub struct Arguments {
    /// What llc printed with -print-after-all or the like, or - for standard input
    #[arg(value_hint = ValueHint::FilePath)]
    log: PathBuf,
    /// Show only this function
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
}

pub fn run(Arguments { log: path, function }: &Arguments, finder: &Finder) -> anyhow::Result<Status> {
    let settings = finder.settings_for(path)?;
    let mut stories: Vec<Story> = Vec::new();
    let mut current = HashMap::new();
    // Notes, and reports that come with no dump.
    let mut remarks = Digest::default();
    super::read_named(path, Log::new(&settings.options), |mut section| {
        let name = section.function().map(str::to_owned);
        let is_remark = |found: &mut Diagnostic| name.is_none() || found.severity() == Severity::Note;
        let found = section.diagnostics.extract_if(.., is_remark).collect();
        remarks.add(&section.excerpt, found);
        let Some(name) = name.filter(|name| function.as_ref().is_none_or(|wanted| wanted == name)) else { return };
        if section.is_first {
            current.insert(name.clone(), stories.len());
            stories.push(Story::new(name, section));
        } else if let Some(&index) = current.get(&name) {
            stories[index].add(section, &settings.options);
        }
    })?;
    if let Some(wanted) = function {
        ensure!(!stories.is_empty(), "{} has no dump of a function `{wanted}`", path.display());
    }

    let mut stdout = Stdout::new();
    for story in &stories {
        story.print(path, &mut stdout)?;
    }
    let rendered = Format::Human.findings(&remarks.findings(path), stdout.has_colour);
    stdout.write_all(rendered.as_str().as_bytes())?;
    stdout.flush()?;
    let broken = stories.iter().filter(|story| !story.breaks.is_empty()).count();
    terminal::say(format_args!("Followed {}: {broken} broken.", count(stories.len(), "function")));
    let breaks = stories.iter().flat_map(|story| &story.breaks).map(|found| found.severity);
    let worst = breaks.chain(remarks.diagnostics.iter().map(Diagnostic::severity)).max();
    let fails_from = if settings.deny_warnings { Severity::Warning } else { Severity::Error };
    Ok(if worst >= Some(fails_from) { Status::Faulty } else { Status::Clean })
}

/// What happened to one function in one run of llc.
struct Story {
    name: String,
    /// The newest dump, which the next is compared with.
    last: Section,
    /// The newest pass, which may have no dump of its own.
    last_pass: Option<Pass>,
    /// The same two, a step before.
    earlier: Option<Section>,
    earlier_pass: Option<Pass>,
    /// For the first dump and each that differs from the one before: the pass, how much it changed, where, and
    /// whether it kept the values.
    changes: Vec<[String; 4]>,
    steps: Steps,
    idle_passes: usize,
    /// The first, and the first error too if that is a warning.
    breaks: Vec<Break>,
    is_partly_checked: bool,
}

struct Break {
    severity: Severity,
    verdict: String,
    findings: Digest,
    diff: String,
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
            changes: vec![[label(None, first.pass.as_ref()), size, format!("line {}", first.line()), String::new()]],
            steps: Steps::default(),
            idle_passes: 0,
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
                let label = label(self.last_pass.as_ref(), section.pass.as_ref());
                let outcome = self.compare(&section, options, &mut found).to_owned();
                self.changes.push([label, change.to_string(), format!("line {}", section.line()), outcome]);
            }
            None => self.idle_passes += usize::from(ends_a_pass(self.last_pass.as_ref(), section.pass.as_ref())),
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
    fn compare(&mut self, section: &Section, options: &Options, found: &mut Vec<Diagnostic>) -> &'static str {
        let pass = author(self.last_pass.as_ref(), section.pass.as_ref());
        let Some((verdict, errors)) = pass.and_then(|it| self.steps.compare(it, [&self.last, section], options)) else {
            return "";
        };
        if found.iter().all(|diagnostic| diagnostic.severity() != Severity::Error) {
            found.extend(errors);
        }
        match verdict {
            Verdict::Differs => "not the same",
            Verdict::Unproven => "not proved the same",
            Verdict::ProvedIfApart => "proved the same, if accesses do not overlap",
            _ => "proved the same",
        }
    }

    fn verdict(&self, last_good: &Section, good_pass: Option<&Pass>, broken: &Section) -> String {
        let (good, bad) = if self.breaks.is_empty() { ("valid", "first broken") } else { ("no error", "first error") };
        let until = extent(last_good, good_pass);
        let from = broken.pass.as_ref().map_or_else(|| format!("on line {}", broken.line()), Pass::to_string);
        format!("{good} {until}; {bad} {from}")
    }

    fn print(&self, path: &Path, out: &mut Stdout) -> std::io::Result<()> {
        let has_colour = out.has_colour;
        let styled = |style: Style| if has_colour { style } else { Style::new() };
        let bold = styled(Style::new().bold());
        writeln!(out, "{bold}{}{bold:#}", harmless(&self.name))?;
        terminal::table(&self.changes).lines().try_for_each(|row| writeln!(out, "  {row}"))?;
        if self.idle_passes > 0 {
            writeln!(out, "  {} more changed nothing", self.idle_passes)?;
        }
        if self.breaks.is_empty() {
            let until = extent(&self.last, self.last_pass.as_ref());
            let limit = if self.is_partly_checked { ", as far as it could be checked" } else { "" };
            return writeln!(out, "{bold}valid {}{bold:#}{limit}\n", harmless(&until));
        }
        for Break { verdict, findings, diff, .. } in &self.breaks {
            let findings = Format::Human.findings(&findings.findings(path), has_colour);
            write!(out, "{bold}{}{bold:#}\n\n{}", harmless(verdict), findings.as_str())?;
            for line in diff.lines() {
                let style = styled(match line.as_bytes().first() {
                    Some(b'+') => AnsiColor::Green.on_default(),
                    Some(b'-') => AnsiColor::Red.on_default(),
                    _ => Style::new(),
                });
                writeln!(out, "{style}{}{style:#}", harmless(line))?;
            }
            out.write_all(if diff.is_empty() { b"" } else { b"\n" })?;
        }
        Ok(())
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
