//! `mirverify reduce`: runs the test for the search in `edit`, shows progress, and keeps the best result.

mod test;

use std::fs;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use clap::{ArgGroup, Args, ValueHint};
use edit::reduce::{Judge, Reduction};
use settings::Finder;

use self::test::{Interrupted, Test};
use crate::Status;
use crate::status_line::StatusLine;
use crate::terminal::{self, count};
use crate::tidy::read_exactly;

#[derive(Args)]
#[command(group(ArgGroup::new("goal").args(["test", "rule"]).required(true).multiple(true)))]
pub struct Arguments {
    /// A .mir file, or - for standard input. It is never changed.
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,
    /// Gets a candidate as its last argument, and exits with 0 if that is still interesting
    #[arg(long, value_name = "PROGRAM", value_hint = ValueHint::ExecutablePath)]
    test: Option<PathBuf>,
    /// An argument for the test, before the candidate. May be repeated.
    #[arg(long, value_name = "ARGUMENT", allow_hyphen_values = true, requires = "test")]
    test_arg: Vec<std::ffi::OsString>,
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
    let Arguments { file: path, test, test_arg, rule, output, jobs, timeout, quiet } = arguments;
    let text = read_exactly(&path)?;
    let output = Output::new(output, &path)?;
    let rule = rule.map(|name| settings::REGISTRY.find(&name)).transpose()?;
    let reduction = Reduction::new(&text, &finder.settings_for(&path)?.options, rule);
    let mut reduction = reduction.with_context(|| format!("{} cannot be reduced", path.display()))?;

    Interrupted::listen()?;
    let test = test.map(|program| Test::new(program, test_arg, &path, &text, timeout)).transpose()?;
    let jobs = jobs.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    let progress = StatusLine::new(!quiet);
    let is_logged = !quiet && progress.is_hidden();
    let mut driver = Driver { test, jobs, output, progress, is_logged, step: String::new(), size: Size::of(&text) };
    driver.output.keep(&text)?;
    let outcome = reduction.run(&mut driver);
    driver.progress.finish();

    driver.output.finish(reduction.best())?;
    if !quiet {
        terminal::say(format_args!("from {} to {}", Size::of(&text), driver.summary()));
    }
    outcome.context("the result is the best so far")?;
    Ok(Status::Clean)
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

enum Output {
    Stdout,
    /// It can be replaced with each better result.
    File(PathBuf),
    /// A pipe or a device, which takes only the last.
    Stream(PathBuf),
}

impl Output {
    fn new(path: Option<PathBuf>, input: &Path) -> anyhow::Result<Output> {
        let Some(path) = path.filter(|path| path.as_os_str() != "-") else { return Ok(Output::Stdout) };
        ensure!(!path.is_dir(), "{} is a folder", path.display());
        if path.exists() && !path.is_file() {
            return Ok(Output::Stream(path));
        }
        let path = fs::canonicalize(&path).unwrap_or(path);
        ensure!(fs::canonicalize(input).ok().as_ref() != Some(&path), "the output must not be the input");
        Ok(Output::File(path))
    }

    /// The file is never half written, whenever the run ends.
    fn keep(&self, text: &str) -> anyhow::Result<()> {
        let Output::File(path) = self else { return Ok(()) };
        let write = || -> anyhow::Result<()> {
            let mut builder = tempfile::Builder::new();
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
            let mut file = builder.tempfile_in(path.parent().unwrap_or(path))?;
            file.write_all(text.as_bytes())?;
            Ok(file.persist(path).map(drop)?)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }

    fn finish(&self, text: &str) -> anyhow::Result<()> {
        match self {
            Output::Stdout => Ok(terminal::print_source(text)?),
            Output::File(_) => Ok(()),
            Output::Stream(path) => fs::write(path, text).with_context(|| format!("cannot write {}", path.display())),
        }
    }
}
