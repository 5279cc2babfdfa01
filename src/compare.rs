//! `mirverify compare`: does one version of a file compute what another does?

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use clap::{Args, ValueHint};
use compare::{Comparison, Effort, Verdict};
use settings::Finder;

use crate::Status;
use crate::output::{Findings, Format, Printer};
use crate::source::Source;
use crate::terminal::{self, Stdout, harmless};

#[derive(Args)]
pub struct Arguments {
    /// The version that is known to be right, or - for standard input
    #[arg(value_hint = ValueHint::FilePath)]
    before: PathBuf,
    /// The version to check, or - for standard input
    #[arg(value_hint = ValueHint::FilePath)]
    after: PathBuf,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Exit with status 1 on anything short of a proof
    #[arg(long)]
    deny_warnings: bool,
    /// Exit with status 0, and not 3, where a change is unproven
    #[arg(long, conflicts_with = "deny_warnings")]
    allow_unproven: bool,
    /// LDS that each work-group gets at launch, for the occupancy
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    lds: u32,
    /// Print no summary
    #[arg(short, long)]
    quiet: bool,
}

pub fn run(arguments: &Arguments, finder: &Finder) -> anyhow::Result<Status> {
    let Arguments { before, after, format, .. } = arguments;
    ensure!([before, after] != ["-", "-"].map(Path::new), "only one version can come from standard input");
    let (before, after) = (Source::read(before)?, Source::read(after)?);
    // An old version is often a temporary file, far from the settings of its project.
    let settings = finder.settings_for(after.path)?;
    let old = before.open(&settings.options)?;
    let new = after.open(&settings.options.assuming(old.release().number))?;
    let has_summary = !arguments.quiet && format.is_for_people();
    let comparison = Comparison::of(&old, &new, has_summary.then_some(arguments.lds), Effort::ProofAndRuns);

    let (mut stdout, mut printer) = (Stdout::new(), Printer::new(*format));
    let findings = Findings::new(after.path, new.text, &comparison.diagnostics, false).for_release(Some(new.release()));
    printer.print(&format.findings(&findings.with_verdicts(&comparison.functions), stdout.has_colour), &mut stdout)?;
    printer.finish(&mut stdout)?;
    stdout.flush()?;
    if has_summary {
        for line in comparison.summary().iter().chain(&comparison.pressure) {
            terminal::say(harmless(line));
        }
    }
    let needs_proof = arguments.deny_warnings || (settings.deny_warnings && !arguments.allow_unproven);
    Ok(match comparison.verdict() {
        Verdict::Unchanged | Verdict::Proved => Status::Clean,
        Verdict::Tested | Verdict::Unproven if needs_proof => Status::Faulty,
        Verdict::Unproven if !arguments.allow_unproven => Status::Unproven,
        Verdict::Tested | Verdict::Unproven => Status::Clean,
        Verdict::Differs => Status::Faulty,
    })
}
