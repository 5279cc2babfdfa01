//! `mirverify extract`: the dumps at one pass of a log, as a `.mir` test.

use std::path::PathBuf;

use anyhow::Context;
use clap::{Args, ValueHint};
use llc::log::{Log, Reproducer, Search, Side};
use settings::Finder;

use crate::Status;
use crate::terminal::{self, count};

#[derive(Args)]
pub struct Arguments {
    /// What llc printed, or - for standard input
    #[arg(value_hint = ValueHint::FilePath)]
    log: PathBuf,
    /// Take the code that this pass is given, and run the pass; PASS,1 is its second run [default: the last dump]
    #[arg(long, value_name = "PASS", conflicts_with = "after")]
    before: Option<String>,
    /// Take the code that this pass leaves
    #[arg(long, value_name = "PASS")]
    after: Option<String>,
    /// Take only this function
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
}

pub fn run(Arguments { log: path, before, after, function }: &Arguments, finder: &Finder) -> anyhow::Result<Status> {
    let settings = finder.settings_for(path)?;
    let wanted =
        before.as_deref().map(|name| (Side::Before, name)).or(after.as_deref().map(|name| (Side::After, name)));
    let mut search = Search::new(wanted, function.as_deref());
    super::read_named(path, Log::unchecked(), |section| search.add(section))?;

    let found = search.found().with_context(|| path.display().to_string())?;
    let to_run = if before.is_some() { search.pass() } else { None };
    let reproducer = Reproducer::of(&found, to_run, &settings.options).with_context(|| path.display().to_string())?;
    terminal::print_source(&reproducer.text)?;

    let place = found[0].pass.as_ref().map_or(String::new(), |pass| format!(" {pass}"));
    let what = format!("Took the dump{place} on line {}", found[0].line());
    // The test leaves out the dumps of later runs of llc, so it may have fewer functions than were found.
    let taken = mir::Outline::of(&reproducer.text).functions.len();
    let others = if taken > 1 { format!(", and {} more", taken - 1) } else { String::new() };
    terminal::say(terminal::harmless(&format!("{what}{others}. Not recovered:")));
    for loss in &reproducer.losses {
        terminal::say(format_args!("  - {loss}"));
    }
    if let Some(pass) = to_run.filter(|pass| pass.argument.is_none()) {
        terminal::warn(format_args!("llc's name for `{}` is not known, so the RUN line runs no pass", pass.title));
    }
    if reproducer.errors > 0 {
        terminal::warn(format_args!("the test has {}, so llc will refuse it", count(reproducer.errors, "error")));
    }
    Ok(Status::Clean)
}
