//! Runs the user's test program on candidates.

use std::ffi::OsString;
use std::fmt;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use tempfile::TempDir;
use wait_timeout::ChildExt;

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

        let log = tempfile::NamedTempFile::new()?;
        let mut first = test.start(text, Some(log.as_file()))?;
        match first.wait(test.limit)? {
            Some(status) if status.success() => {}
            Some(status) => {
                let printed = fs::read(log.path())?;
                let printed = String::from_utf8_lossy(&printed);
                let skipped = printed.lines().count().saturating_sub(SHOWN_LINES);
                let tail: String = printed.lines().skip(skipped).flat_map(|line| ["\n", line]).collect();
                bail!("{} is not interesting: the test must exit with 0, and gave {status}{tail}", input.display());
            }
            None => bail!("the test takes more than {:?} on {}; raise --timeout", test.limit, input.display()),
        }
        test.limit = limit.unwrap_or(LEAST_LIMIT.max(first.started.elapsed() * 10));
        Ok(test)
    }

    /// Runs all at once. Those after the first interesting one are stopped.
    pub fn first_interesting(&mut self, candidates: &[&str]) -> anyhow::Result<Option<usize>> {
        let runs: Vec<Run> = candidates.iter().map(|text| self.start(text, None)).collect::<anyhow::Result<_>>()?;
        for (position, mut run) in runs.into_iter().enumerate() {
            match run.wait(self.limit)? {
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

    fn start(&mut self, text: &str, log: Option<&File>) -> anyhow::Result<Run> {
        let folder = TempDir::with_prefix("mirverify-")?;
        let candidate = folder.path().join(&self.file_name);
        fs::write(&candidate, text)?;
        let output = || log.map_or(Ok(Stdio::null()), |log| log.try_clone().map(Stdio::from));
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).arg(candidate).stdin(Stdio::null()).stdout(output()?).stderr(output()?);
        // A test is mostly a script, and what it starts must stop with it.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let child = command.spawn().with_context(|| format!("cannot run {}", self.program.display()))?;
        self.runs += 1;
        Ok(Run { child, started: Instant::now(), _folder: folder })
    }
}

/// A running test. Dropping it stops it.
struct Run {
    child: Child,
    started: Instant,
    _folder: TempDir,
}

impl Run {
    /// `None` if the time ran out.
    fn wait(&mut self, limit: Duration) -> anyhow::Result<Option<ExitStatus>> {
        loop {
            Interrupted::check()?;
            let left = limit.saturating_sub(self.started.elapsed());
            let status = self.child.wait_timeout(left.min(INTERRUPT_DELAY))?;
            if status.is_some() || left.is_zero() {
                return Ok(status);
            }
        }
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            #[cfg(unix)]
            let _ = nix::sys::signal::killpg(
                nix::unistd::Pid::from_raw(self.child.id().cast_signed()),
                nix::sys::signal::SIGKILL,
            );
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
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
