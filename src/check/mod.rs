//! The main command: checks files and prints what is found, in the order of the files.

mod diff;
mod file;
mod schedule;
mod summary;

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{ArgAction, Args, ValueHint, value_parser};
use llc::Llc;
use settings::Finder;

use self::file::{Checker, Outcome};
use self::summary::Summary;
use crate::output::{Format, Printer};
use crate::status_line::StatusLine;
use crate::terminal::{self, Stdout};
use crate::{Status, input};

#[derive(Args)]
#[group(id = "check")]
pub struct Arguments {
    /// MIR files, logs of llc, AMDGPU assembly, folders to search for .mir files, or - for standard input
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
    /// Accept the errors that a file's RUN lines expect (not llc, XFAIL)
    #[arg(long)]
    lit: bool,
    /// Let this llc decide what is an error [env: MIRVERIFY_LLC]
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
    /// Print no summary and no progress; twice, no notes on MIR files either
    #[arg(short, long, action = ArgAction::Count)]
    quiet: u8,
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
    let progress = StatusLine::new(inputs.len() > 1 && arguments.quiet == 0);
    let mut summary = Summary::default();
    let mut complaints = HashSet::new();
    // When run as a filter, the fixed text goes to standard output, so the findings go to standard error.
    let mut findings: &mut (dyn Write + Send) = if is_filter { &mut io::stderr() } else { &mut stdout };
    let mut filtered = None;

    schedule::in_order(
        &inputs,
        arguments.jobs,
        |input| checker.check(input),
        |outcome: Outcome| {
            summary.add(&outcome.summary);
            filtered = outcome.filtered;
            let complaint = outcome.complaint.filter(|complaint| !complaints.contains(complaint));
            complaints.extend(complaint.clone());
            progress.set(format_args!(
                "{} of {} files",
                summary.checked + summary.skipped + summary.failed,
                inputs.len()
            ));
            if outcome.report.is_empty() && complaint.is_none() {
                return Ok(());
            }
            progress.suspend(|| {
                printer.print(&outcome.report, &mut findings)?;
                findings.flush()?;
                if let Some(complaint) = complaint {
                    terminal::complain(complaint);
                }
                Ok(())
            })
        },
    )?;
    progress.finish();
    printer.finish(&mut findings)?;
    stdout.flush()?;
    filtered.map_or(Ok(()), terminal::print_source)?;

    if arguments.quiet == 0
        && !stdout.is_closed
        && arguments.format.is_for_people()
        && let Some(sentences) = summary.sentences(arguments)
    {
        terminal::say(sentences);
    }
    Ok(summary.status)
}
