//! `mirverify passes`: for each function of a log, what each pass changed, and the first that broke it.

use std::io::Write;
use std::path::PathBuf;

use anyhow::bail;
use clap::{Args, ValueEnum, ValueHint};
use compare::Verdict;
use llc::log::blame::{Blame, Story};
use model::diagnostic::Severity;
use settings::Finder;

use super::origin::{self, Origin};
use super::page::Page;
use super::{next, stories};
use crate::Status;
use crate::output::json;
use crate::terminal::{self, Stdout, count, harmless};

#[derive(Args)]
pub struct Arguments {
    /// What llc printed with -print-after-all or the like, or - for standard input; with --llc, the file to compile
    #[arg(value_hint = ValueHint::FilePath)]
    input: PathBuf,
    /// Show only this function
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// How to print the steps
    #[arg(long, value_enum, default_value_t)]
    format: Output,
    #[command(flatten)]
    origin: origin::Arguments,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Output {
    #[default]
    Human,
    Json,
    /// One page for a browser, with each pass's diff
    Html,
}

pub fn run(Arguments { input, function, format, origin }: &Arguments, finder: &Finder) -> anyhow::Result<Status> {
    let (settings, origin, function) = (finder.settings_for(input)?, Origin::new(origin, input)?, function.as_deref());
    let (mut blame, mut page) = (Blame::new(&settings.options, function), Page::default());
    let failure = origin.read(&settings.options, function, |section| {
        if *format == Output::Html && function.is_none_or(|wanted| section.function() == Some(wanted)) {
            page.add(&section, &settings.options);
        }
        blame.add(section);
    })?;
    if blame.stories.is_empty() && !blame.is_damaged && blame.severity() < Some(Severity::Error) {
        if let Some(failure) = failure {
            bail!(failure);
        }
        let subject = function.map_or("machine code".to_owned(), |name| format!("a function `{name}`"));
        bail!("{} gives no dump of {subject}", input.display());
    }

    let job = origin.job(&settings.options, function);
    let command = |story: &Story| next::command(story, input, job.as_ref());
    let broken = blame.stories.iter().filter(|story| !story.breaks.is_empty());
    let (functions, tally) = (count(blame.stories.len(), "function"), stories::tally(|verdict| blame.count(verdict)));
    let summary = format!("Followed {functions}: {} broken; {tally}.", broken.clone().count());
    let mut stdout = Stdout::new();
    match format {
        Output::Human => stories::print(&blame, origin.log_name(), &mut stdout)?,
        Output::Json => writeln!(stdout, "{}", json::passes(origin.log_name(), &blame, command))?,
        Output::Html => {
            let summary = failure.as_ref().map_or(summary.clone(), |failure| format!("{failure}. {summary}"));
            page.write([&input.to_string_lossy(), &summary], &blame, command, &mut stdout)?;
        }
    }
    stdout.flush()?;
    if *format != Output::Json {
        terminal::say(summary);
        let tests = broken.filter_map(|story| Some((story.breaks.last()?.severity, &story.name, command(story)?)));
        if let Some((_, name, command)) = tests.rev().max_by_key(|(severity, ..)| *severity) {
            terminal::say(format_args!("To make a test of `{}`:\n  {}", harmless(name), harmless(&command)));
        }
    }
    if let Some(failure) = &failure {
        terminal::complain(failure);
    }

    let fails_from = if settings.deny_warnings { Severity::Warning } else { Severity::Error };
    Ok(if blame.severity() >= Some(fails_from) || blame.count(Verdict::Differs) > 0 {
        Status::Faulty
    } else if blame.is_damaged || failure.is_some() {
        Status::Failed
    } else {
        Status::Clean
    })
}
