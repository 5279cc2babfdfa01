//! Runs the user's test program on candidates.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{fmt, fs};

use anyhow::{Context, bail};
use llc::child::{Child, Output};
use tempfile::TempDir;

use crate::terminal::count;

/// Without `--timeout`, the first run gets this long.
const FIRST_LIMIT: Duration = Duration::from_secs(600);
const LEAST_LIMIT: Duration = Duration::from_secs(10);

/// A wait is cut into pieces of this length, between which Ctrl-C is noticed.
const INTERRUPT_DELAY: Duration = Duration::from_millis(50);

/// How much of what the test printed is shown if the input is not interesting.
const SHOWN_LINES: usize = 10;

pub struct Test {
    program: PathBuf,
    arguments: Vec<OsString>,
    /// Each candidate has the input's name, in a folder of its own.
    file_name: OsString,
    limit: Duration,
    runs: usize,
    timeouts: usize,
}

impl Test {
    /// Fails unless the input's `text` is interesting.
    pub fn new(
        program: PathBuf,
        arguments: Vec<OsString>,
        input: &Path,
        text: &str,
        limit: Option<Duration>,
    ) -> anyhow::Result<Test> {
        // As for llvm-reduce, a bare name may be a file in the working folder.
        let program = if program.is_file() { std::path::absolute(program)? } else { program };
        let file_name = if input.extension().is_some_and(|it| it == "mir") { input.file_name() } else { None };
        let file_name = file_name.unwrap_or("input.mir".as_ref()).to_owned();
        let mut test =
            Test { program, arguments, file_name, limit: limit.unwrap_or(FIRST_LIMIT), runs: 0, timeouts: 0 };

        let started = Instant::now();
        let first = test.start(text)?.finish()?;
        match first.status {
            Some(status) if status.success() => {}
            Some(status) => {
                let printed = [first.stdout, first.stderr].concat();
                let printed = String::from_utf8_lossy(&printed);
                let skipped = printed.lines().count().saturating_sub(SHOWN_LINES);
                let tail: String = printed.lines().skip(skipped).flat_map(|line| ["\n", line]).collect();
                bail!("{} is not interesting: the test must exit with 0, and gave {status}{tail}", input.display());
            }
            None => bail!("the test takes more than {:?} on {}; raise --timeout", test.limit, input.display()),
        }
        test.limit = limit.unwrap_or(LEAST_LIMIT.max(started.elapsed() * 10));
        Ok(test)
    }

    /// Runs all at once. Those after the first interesting one are stopped.
    pub fn first_interesting(&mut self, candidates: &[&str]) -> anyhow::Result<Option<usize>> {
        let runs: Vec<Run> = candidates.iter().map(|text| self.start(text)).collect::<anyhow::Result<_>>()?;
        for (position, run) in runs.into_iter().enumerate() {
            match run.finish()?.status {
                Some(status) if status.success() => return Ok(Some(position)),
                Some(_) => {}
                None => self.timeouts += 1,
            }
        }
        Ok(None)
    }

    /// "12 tests (1 timed out)"
    pub fn tally(&self) -> String {
        let timeouts = if self.timeouts > 0 { format!(" ({} timed out)", self.timeouts) } else { String::new() };
        count(self.runs, "test") + &timeouts
    }

    fn start(&mut self, text: &str) -> anyhow::Result<Run> {
        let folder = TempDir::with_prefix("mirverify-")?;
        let candidate = folder.path().join(&self.file_name);
        fs::write(&candidate, text)?;
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).arg(candidate);
        let child = Child::spawn(command, b"", self.limit);
        self.runs += 1;
        Ok(Run { child: child.with_context(|| format!("cannot run {}", self.program.display()))?, _folder: folder })
    }
}

/// A running test. Dropping it stops it.
struct Run {
    child: Child,
    _folder: TempDir,
}

impl Run {
    fn finish(mut self) -> anyhow::Result<Output> {
        while !self.child.wait(INTERRUPT_DELAY)? {
            Interrupted::check()?;
        }
        Ok(self.child.finish()?)
    }
}

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

#[derive(Debug)]
pub struct Interrupted;

impl Interrupted {
    /// From now on, Ctrl-C and requests to terminate make [`Self::check`] fail.
    pub fn listen() -> Result<(), ctrlc::Error> {
        ctrlc::set_handler(|| IS_INTERRUPTED.store(true, Ordering::Relaxed))
    }

    pub fn check() -> Result<(), Interrupted> {
        if IS_INTERRUPTED.load(Ordering::Relaxed) { Err(Interrupted) } else { Ok(()) }
    }
}

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}
