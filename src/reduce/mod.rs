//! `mirverify reduce`: runs the test for the search in `edit`, shows progress, and keeps the best result.

mod llc;
mod output;
mod script;
mod test;

use std::env;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ::llc::Llc;
use anyhow::{Context, ensure};
use clap::{ArgGroup, Args, ValueHint};
use edit::reduce::{Demands, Judge, Reduction};
use mir::TargetFlags;
use settings::Finder;
use verifier::File;

use self::llc::Goal;
use self::output::Output;
use self::script::Script;
use self::test::{Interrupted, Test};
use crate::Status;
use crate::status_line::StatusLine;
use crate::terminal::{self, count};
use crate::tidy::read_exactly;

#[derive(Args)]
#[command(group(ArgGroup::new("goal").args(["crashes", "miscompiles", "test", "rule"]).required(true).multiple(true)))]
#[command(group(ArgGroup::new("fault_of_llc").args(["crashes", "miscompiles"]).conflicts_with("test")))]
pub struct Arguments {
    /// A .mir file, or - for standard input. It is never changed.
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,
    /// Keep the crash that llc has on the file
    #[arg(long)]
    crashes: bool,
    /// Keep the difference between the file and what llc makes of it
    #[arg(long)]
    miscompiles: bool,
    /// The llc for --crashes and --miscompiles [env: MIRVERIFY_LLC]
    #[arg(long, value_name = "PATH", value_hint = ValueHint::ExecutablePath, requires = "fault_of_llc")]
    llc: Option<PathBuf>,
    /// Options for llc, such as -run-pass=PASS. The file's first RUN line gives the rest.
    #[arg(last = true, value_name = "LLC_OPTIONS", requires = "fault_of_llc")]
    llc_options: Vec<String>,
    /// Gets a candidate as its last argument, and exits with 0 if that is still interesting
    #[arg(long, value_name = "PROGRAM", value_hint = ValueHint::ExecutablePath)]
    test: Option<PathBuf>,
    /// An argument for the test, before the candidate. May be repeated.
    #[arg(long, value_name = "ARGUMENT", allow_hyphen_values = true, requires = "test")]
    test_arg: Vec<OsString>,
    /// Keep a finding of this rule
    #[arg(long, value_name = "RULE")]
    rule: Option<String>,
    /// Write the result here, each time that it improves [default: standard output, at the end]
    #[arg(short, long, value_name = "OUT", value_hint = ValueHint::FilePath)]
    output: Option<PathBuf>,
    /// The most tests to run at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// A test that takes longer is stopped, and is not interesting [default: ten times the first run, at least 10]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Show no progress
    #[arg(short, long)]
    quiet: bool,
}

fn seconds(text: &str) -> anyhow::Result<Duration> {
    let duration = Duration::try_from_secs_f64(text.parse()?)?;
    ensure!(!duration.is_zero(), "it must be more than 0");
    Ok(duration)
}

pub fn run(arguments: Arguments, finder: &Finder) -> anyhow::Result<Status> {
    let Arguments { file: path, crashes, miscompiles, test_arg, timeout, quiet, .. } = &arguments;
    let is_ir = path.extension().is_some_and(|extension| extension == "ll" || extension == "bc");
    ensure!(!is_ir, "{} is IR; `llc -stop-before=PASS` writes the MIR that a pass gets", path.display());
    let mut text = read_exactly(path)?;
    let size = Size::of(&text);
    let rule = arguments.rule.as_ref().map(|name| settings::REGISTRY.find(name)).transpose()?;
    let demands = Demands { rule, stays_defined: *miscompiles };
    let mut options = finder.settings_for(path)?.options.clone();
    let refusal = || format!("{} cannot be reduced", path.display());
    let llc = Llc::chosen(arguments.llc.clone(), Llc::DEFAULT_SECONDS);
    let output = output(&arguments, llc.as_ref())?;

    Interrupted::listen()?;
    let mut test = None;
    if *crashes || *miscompiles {
        let llc = llc.context("name your llc with --llc=PATH")?;
        let goal = if *crashes { Goal::Crash } else { Goal::Miscompile };
        let input = File::open(&text, &options).with_context(refusal)?;
        let (prepared, with_run_line) = llc::prepare(&llc, goal, &arguments.llc_options, &input, *timeout)?;
        drop(input);
        // From here on, the RUN line gives the target.
        (test, text, options.flags) = (Some(prepared), with_run_line, TargetFlags::default());
    }
    let mut reduction = Reduction::new(&text, &options, demands).with_context(refusal)?;
    if let Some(program) = &arguments.test {
        test = Some(Test::new(Script::new(program.clone(), test_arg.clone(), path)?, &text, *timeout)?);
    }

    let jobs = arguments.jobs.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    let progress = StatusLine::new(!quiet);
    let is_logged = !quiet && progress.is_hidden();
    let mut driver = Driver { test, jobs, output, progress, is_logged, step: String::new(), size };
    driver.output.keep(&text)?;
    let outcome = reduction.run(&mut driver);
    driver.progress.finish();

    let description = driver.test.as_ref().map(|test| test.probe.description()).unwrap_or_default();
    let result = edit::tidy::with_comment(reduction.best(), &description);
    driver.size = Size::of(&result);
    driver.output.finish(&result)?;
    if !quiet {
        terminal::say(format_args!("from {size} to {}", driver.summary()));
    }
    outcome.context("the result is the best so far")?;
    Ok(Status::Clean)
}

fn output(arguments: &Arguments, llc: Option<&Llc>) -> anyhow::Result<Output> {
    // A program with a bare name may be in any folder of the PATH.
    let folders = Vec::from_iter(env::split_paths(&env::var_os("PATH").unwrap_or_default()).chain([PathBuf::new()]));
    let programs = arguments.test.as_deref().into_iter().chain(llc.map(Llc::program));
    let programs = Vec::from_iter(programs.flat_map(|program| folders.iter().map(move |folder| folder.join(program))));
    let mut needs = vec![("the input", &*arguments.file)];
    needs.extend(programs.iter().map(|program| ("the program that is run", &**program)));
    needs.extend(arguments.test_arg.iter().map(|argument| ("an argument of the test", Path::new(argument))));
    Output::new(arguments.output.clone(), &needs)
}

struct Driver {
    test: Option<Test>,
    jobs: usize,
    output: Output,
    progress: StatusLine,
    /// There is no terminal, so each improvement gets a line.
    is_logged: bool,
    step: String,
    /// That of the best result.
    size: Size,
}

impl Driver {
    fn summary(&self) -> String {
        match &self.test {
            Some(test) => format!("{}, after {}", self.size, test.tally()),
            None => self.size.to_string(),
        }
    }
}

impl Judge for Driver {
    type Stop = anyhow::Error;

    fn width(&self) -> usize {
        if self.test.is_some() { self.jobs } else { 1 }
    }

    fn first_interesting(&mut self, candidates: &[&str]) -> anyhow::Result<Option<usize>> {
        self.test.as_mut().map_or(Ok(Some(0)), |test| test.first_interesting(candidates))
    }

    fn improved(&mut self, text: &str) -> anyhow::Result<()> {
        self.size = Size::of(text);
        if self.is_logged {
            terminal::say(format_args!("{}: {}", self.step, self.summary()));
        }
        self.output.keep(text)
    }

    fn working_on(&mut self, step: &str) -> anyhow::Result<()> {
        step.clone_into(&mut self.step);
        self.progress.set(format_args!("{step}: {}", self.summary()));
        Ok(Interrupted::check()?)
    }
}

#[derive(Clone, Copy)]
struct Size {
    instructions: usize,
    lines: usize,
}

impl Size {
    fn of(text: &str) -> Size {
        let functions = mir::Outline::of(text).functions.into_iter().map(|span| mir::Function::parse(text, span));
        Size { instructions: functions.map(|it| it.body.instructions.len()).sum(), lines: text.lines().count() }
    }
}

impl std::fmt::Display for Size {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} in {}", count(self.instructions, "instruction"), count(self.lines, "line"))
    }
}
