//! `mirverify passes`: for each function of a log, what each pass changed, and the first that broke it.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use clap::builder::styling::{AnsiColor, Style};
use clap::{Args, ValueHint};
use compare::Verdict;
use llc::log::Log;
use llc::log::blame::{Blame, Break, Step, Story};
use model::diagnostic::Severity;
use settings::Finder;

use crate::Status;
use crate::output::{Findings, Format};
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
    let mut blame = Blame::new(&settings.options, function.as_deref());
    super::read_named(path, Log::new(&settings.options), |section| blame.add(section))?;
    let Blame { stories, remarks, .. } = &blame;
    if let Some(wanted) = function {
        ensure!(!stories.is_empty(), "{} has no dump of a function `{wanted}`", path.display());
    }

    let mut stdout = Stdout::new();
    for story in stories {
        print(story, path, &mut stdout)?;
    }
    let rendered = Format::Human.findings(&Findings::of_digest(path, remarks), stdout.has_colour);
    stdout.write_all(rendered.as_str().as_bytes())?;
    stdout.flush()?;
    let broken = stories.iter().filter(|story| !story.breaks.is_empty()).count();
    terminal::say(format_args!("Followed {}: {broken} broken.", count(stories.len(), "function")));
    let fails_from = if settings.deny_warnings { Severity::Warning } else { Severity::Error };
    Ok(if blame.severity() >= Some(fails_from) { Status::Faulty } else { Status::Clean })
}

fn print(story: &Story, path: &Path, out: &mut Stdout) -> std::io::Result<()> {
    let has_colour = out.has_colour;
    let styled = |style: Style| if has_colour { style } else { Style::new() };
    let bold = styled(Style::new().bold());
    writeln!(out, "{bold}{}{bold:#}", harmless(&story.name))?;
    for row in terminal::table(&Vec::from_iter(story.changes.iter().map(row))).lines() {
        writeln!(out, "  {row}")?;
    }
    if story.no_op_passes > 0 {
        writeln!(out, "  {} more changed nothing", story.no_op_passes)?;
    }
    if story.breaks.is_empty() {
        let until = story.extent();
        let limit = if story.is_partly_checked { ", as far as it could be checked" } else { "" };
        return writeln!(out, "{bold}valid {}{bold:#}{limit}\n", harmless(&until));
    }
    for Break { verdict, findings, diff, .. } in &story.breaks {
        let findings = Format::Human.findings(&Findings::of_digest(path, findings), has_colour);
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

fn row(step: &Step) -> [String; 4] {
    let verdict = match step.verdict {
        None => "",
        Some(Verdict::Differs) => "not the same",
        Some(Verdict::Unproven) => "not proved the same",
        Some(Verdict::ProvedIfApart) => "proved the same, if accesses do not overlap",
        Some(Verdict::Proved | Verdict::Unchanged) => "proved the same",
    };
    [step.pass.clone(), step.size.clone(), format!("line {}", step.line), verdict.to_owned()]
}
