//! `mirverify passes`: for each function of a log, what each pass changed, and the first that broke it.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use clap::builder::styling::{AnsiColor, Style};
use clap::{Args, ValueEnum, ValueHint};
use compare::Verdict;
use llc::log::Log;
use llc::log::blame::{Blame, Break, Step, Story};
use model::diagnostic::Severity;
use settings::Finder;

use crate::Status;
use crate::output::{Findings, Format, json};
use crate::terminal::{self, Stdout, count, harmless};

#[derive(Args)]
pub struct Arguments {
    /// What llc printed with -print-after-all or the like, or - for standard input
    #[arg(value_hint = ValueHint::FilePath)]
    log: PathBuf,
    /// Show only this function
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// How to print the steps
    #[arg(long, value_enum, default_value_t)]
    format: Output,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Output {
    #[default]
    Human,
    Json,
}

pub fn run(Arguments { log: path, function, format }: &Arguments, finder: &Finder) -> anyhow::Result<Status> {
    let settings = finder.settings_for(path)?;
    let mut blame = Blame::new(&settings.options, function.as_deref());
    super::read_named(path, Log::new(&settings.options), |section| blame.add(section))?;
    let Blame { stories, remarks, .. } = &blame;
    if let Some(wanted) = function {
        ensure!(
            !stories.is_empty() || blame.is_damaged || blame.severity() == Some(Severity::Error),
            "{} has no dump of a function `{wanted}`",
            path.display()
        );
    }

    let mut stdout = Stdout::new();
    match format {
        Output::Human => {
            for story in stories {
                print(story, path, &mut stdout)?;
            }
            let rendered = Format::Human.findings(&Findings::of_digest(path, remarks), stdout.has_colour);
            stdout.write_all(rendered.as_str().as_bytes())?;
            stdout.flush()?;
            let broken = stories.iter().filter(|story| !story.breaks.is_empty()).count();
            let functions = count(stories.len(), "function");
            terminal::say(format_args!(
                "Followed {functions}: {broken} broken; {}.",
                tally(|verdict| blame.count(verdict))
            ));
        }
        Output::Json => {
            writeln!(stdout, "{}", json::passes(path, &blame))?;
            stdout.flush()?;
        }
    }
    let fails_from = if settings.deny_warnings { Severity::Warning } else { Severity::Error };
    let is_faulty = blame.severity() >= Some(fails_from) || blame.count(Verdict::Differs) > 0;
    Ok(match (is_faulty, blame.is_damaged) {
        (true, _) => Status::Faulty,
        (false, true) => Status::Failed,
        (false, false) => Status::Clean,
    })
}

fn print(story: &Story, path: &Path, out: &mut Stdout) -> std::io::Result<()> {
    let has_colour = out.has_colour;
    let styled = |style: Style| if has_colour { style } else { Style::new() };
    let bold = styled(Style::new().bold());
    writeln!(out, "{bold}{}{bold:#}", harmless(&story.name))?;
    for row in
        terminal::table(&Vec::from_iter(story.changes.iter().filter(|step| !step.only_renumbers).map(row))).lines()
    {
        writeln!(out, "  {row}")?;
    }
    let unchanged = story.no_op_passes + story.changes.iter().filter(|step| step.only_renumbers).count();
    if unchanged > 0 {
        writeln!(out, "  {unchanged} more changed nothing, or only numbers")?;
    }
    let tally = tally(|verdict| story.count(verdict));
    if story.breaks.is_empty() {
        let until = story.extent();
        let limit = if story.is_partly_checked { ", as far as it could be checked" } else { "" };
        return writeln!(out, "{bold}no fault {}{bold:#}{limit}; {tally}\n", harmless(&until));
    }
    writeln!(out, "  {tally}")?;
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
    let verdict = match (step.verdict, &step.reason) {
        (None, _) => String::new(),
        (Some(verdict), None) => verdict.to_string(),
        (Some(verdict), Some(reason)) => format!("{verdict} ({reason})"),
    };
    [step.pass.clone(), step.size.clone(), format!("line {}", step.line), verdict]
}

/// "9 of 10 changes checked (7 proved, 2 tested), 1 unproven"
fn tally(count_of: impl Fn(Verdict) -> usize) -> String {
    let [proved, tested, unproven, differs] =
        [Verdict::Proved, Verdict::Tested, Verdict::Unproven, Verdict::Differs].map(count_of);
    let (checked, changes) = (proved + tested + differs, proved + tested + differs + unproven);
    if changes == 0 {
        return "no change to compare".to_owned();
    }
    let parts = [(proved, "proved"), (tested, "tested"), (differs, "not the same")]
        .into_iter()
        .filter(|(number, _)| *number > 0);
    let parts: Vec<_> = parts.map(|(number, verdict)| format!("{number} {verdict}")).collect();
    let parts = if parts.is_empty() { String::new() } else { format!(" ({})", parts.join(", ")) };
    format!("{checked} of {} checked{parts}, {unproven} unproven", count(changes, "change"))
}
