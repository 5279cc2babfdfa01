//! The main command: checks files and prints what is found, in the order of the files.

mod file;
mod fix;
mod schedule;
mod summary;

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::{Args, ValueHint, value_parser};
use indicatif::ProgressBar;
use settings::Finder;
use settings::llc::Llc;

use self::file::{Checker, Outcome};
pub use self::fix::replace_file;
use self::summary::Summary;
use crate::output::{Format, Printer};
use crate::terminal::{self, Stdout};
use crate::{Status, input};

/// A run that is over by then shows no progress bar.
const PROGRESS_DELAY: Duration = Duration::from_millis(500);

#[derive(Args)]
#[group(id = "check")]
pub struct Arguments {
    /// MIR files, logs of llc, folders to search for .mir files, or - for standard input
    #[arg(required = true, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    pub paths: Vec<PathBuf>,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Apply the fixes that keep the meaning, then report what remains
    #[arg(long)]
    fix: bool,
    /// Print what --fix would change, and change nothing
    #[arg(long, conflicts_with = "format")]
    diff: bool,
    /// Let pass the errors that a file's RUN lines expect (not llc, XFAIL)
    #[arg(long)]
    lit: bool,
    /// Give this llc the last word on errors [env: MIRVERIFY_LLC]
    #[arg(long, value_name = "PATH", value_hint = ValueHint::ExecutablePath)]
    llc: Option<OsString>,
    /// Stop a run of that llc after this long
    #[arg(long, value_name = "SECONDS", default_value_t = Llc::DEFAULT_SECONDS, value_parser = value_parser!(u64).range(1..))]
    llc_timeout: u64,
    /// Exit with status 1 on warnings too
    #[arg(long)]
    deny_warnings: bool,
    /// The path that standard input stands for, in findings and in the search for mirverify.toml
    #[arg(long, value_name = "PATH", value_hint = ValueHint::FilePath)]
    stdin_filename: Option<PathBuf>,
    /// Use this many threads [default: all cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Print no summary and no progress bar
    #[arg(short, long)]
    quiet: bool,
}

pub fn run(arguments: &Arguments, finder: &Finder) -> anyhow::Result<Status> {
    let inputs = input::find(&arguments.paths, arguments.stdin_filename.as_deref());
    let is_filter = arguments.fix && !arguments.diff && inputs.iter().any(input::Input::is_stdin);
    anyhow::ensure!(
        !is_filter || inputs.len() == 1,
        "--fix writes standard input to standard output, so it takes no other file with it"
    );

    let mut stdout = Stdout::new();
    let llc = Llc::chosen(arguments.llc.clone().map(PathBuf::from), arguments.llc_timeout);
    let checker = Checker { arguments, finder, llc, has_colour: stdout.has_colour && !is_filter };
    let mut printer = Printer::new(arguments.format);
    let mut progress = Progress::new(inputs.len(), arguments.quiet);
    let mut summary = Summary::default();
    let mut complaints = HashSet::new();
    // As a filter we owe standard output to the text, and the findings go to standard error.
    let mut findings: &mut dyn Write = if is_filter { &mut io::stderr() } else { &mut stdout };
    let mut filtered = None;

    schedule::in_order(
        &inputs,
        arguments.jobs,
        |input| checker.check(input),
        |outcome: Outcome| {
            summary.add(&outcome.summary);
            filtered = outcome.filtered;
            let complaint = outcome.complaint.filter(|complaint| complaints.insert(complaint.clone()));
            progress.advance();
            if outcome.report.is_empty() && complaint.is_none() {
                return Ok(());
            }
            progress.suspend(|| {
                printer.print(&outcome.report, &mut findings)?;
                findings.flush()?;
                complaint.into_iter().for_each(terminal::complain);
                Ok(())
            })
        },
    )?;
    drop(progress);
    printer.finish(&mut findings)?;
    stdout.flush()?;
    filtered.map_or(Ok(()), terminal::print_source)?;

    if !arguments.quiet && !stdout.is_closed && arguments.format.is_for_people() {
        summary.sentences(arguments).into_iter().for_each(terminal::say);
    }
    Ok(summary.status)
}

/// A bar that appears on a terminal once the run has proved long.
struct Progress {
    due: Option<Instant>,
    bar: Option<ProgressBar>,
    done: u64,
    total: u64,
}

impl Progress {
    fn new(total: usize, is_quiet: bool) -> Progress {
        let is_wanted = total > 1 && !is_quiet && io::stderr().is_terminal();
        Progress { due: is_wanted.then(|| Instant::now() + PROGRESS_DELAY), bar: None, done: 0, total: total as u64 }
    }

    fn advance(&mut self) {
        self.done += 1;
        if self.due.is_some_and(|due| due <= Instant::now()) {
            self.bar.get_or_insert_with(|| ProgressBar::new(self.total)).set_position(self.done);
        }
    }

    fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        match &self.bar {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}
