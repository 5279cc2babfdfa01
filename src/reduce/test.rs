//! Runs a program on candidates, several at once.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use llc::child::{Child, Output};
use tempfile::TempDir;

use crate::terminal::count;

/// Without `--timeout`, the first run gets this long.
const FIRST_LIMIT: Duration = Duration::from_secs(600);
const LEAST_LIMIT: Duration = Duration::from_secs(10);

/// A wait is cut into pieces of this length, between which Ctrl-C is noticed.
const INTERRUPT_DELAY: Duration = Duration::from_millis(50);

/// How much of what the program printed is shown if the input is not interesting.
const SHOWN_LINES: usize = 10;

/// A program, and what it must make of an interesting text.
pub trait Probe {
    fn start(&self, text: &str, limit: Duration) -> anyhow::Result<Run>;

    /// Fails, with the reason, unless the run shows that the text is interesting.
    fn judge(&mut self, text: &str, output: &Output) -> anyhow::Result<()>;

    /// What is wrong with the last text that was interesting, for a comment.
    fn description(&self) -> Vec<String> {
        Vec::new()
    }
}

pub struct Test {
    pub probe: Box<dyn Probe>,
    limit: Duration,
    runs: usize,
    timeouts: usize,
}

impl Test {
    /// Fails unless the input's `text` is interesting.
    pub fn new(mut probe: impl Probe + 'static, text: &str, limit: Option<Duration>) -> anyhow::Result<Test> {
        let (started, first_limit) = (Instant::now(), limit.unwrap_or(FIRST_LIMIT));
        let first = probe.start(text, first_limit)?.finish()?;
        ensure!(first.status.is_some(), "the test takes more than {first_limit:?} on the input; raise --timeout");
        let limit = limit.unwrap_or(LEAST_LIMIT.max(started.elapsed() * 10));
        probe.judge(text, &first).context("the input is not interesting")?;
        Ok(Test { probe: Box::new(probe), limit, runs: 1, timeouts: 0 })
    }

    /// Runs all at once. Those after the first interesting one are stopped.
    pub fn first_interesting(&mut self, candidates: &[&str]) -> anyhow::Result<Option<usize>> {
        let runs = candidates.iter().map(|text| self.probe.start(text, self.limit));
        let runs: Vec<Run> = runs.collect::<anyhow::Result<_>>()?;
        self.runs += runs.len();
        for (position, run) in runs.into_iter().enumerate() {
            let output = run.finish()?;
            if output.status.is_none() {
                self.timeouts += 1;
            } else if self.probe.judge(candidates[position], &output).is_ok() {
                return Ok(Some(position));
            }
        }
        Ok(None)
    }

    /// "12 tests (1 timed out)"
    pub fn tally(&self) -> String {
        let timeouts = if self.timeouts > 0 { format!(" ({} timed out)", self.timeouts) } else { String::new() };
        count(self.runs, "test") + &timeouts
    }
}

/// A running test. Dropping it stops it.
pub struct Run {
    child: Child,
    /// It holds the candidate, and goes once the program has been stopped.
    _folder: Option<TempDir>,
}

impl Run {
    pub fn new(child: Child, folder: Option<TempDir>) -> Run {
        Run { child, _folder: folder }
    }

    fn finish(mut self) -> anyhow::Result<Output> {
        while !self.child.wait(INTERRUPT_DELAY)? {
            Interrupted::check()?;
        }
        Ok(self.child.finish()?)
    }
}

/// The last lines, each after a newline.
pub fn tail(printed: &[u8]) -> String {
    let printed = String::from_utf8_lossy(printed);
    let skipped = printed.lines().count().saturating_sub(SHOWN_LINES);
    printed.lines().skip(skipped).flat_map(|line| ["\n", line]).collect()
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
