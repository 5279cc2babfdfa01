//! One line on a terminal that says how a long job is getting on.

use std::fmt::Write;
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressState, ProgressStyle};

use crate::terminal::harmless;

/// A job that ends within this time shows no status line.
const DELAY: Duration = Duration::from_millis(500);
const INTERVAL: Duration = Duration::from_millis(100);

/// The line is cleared when this is dropped.
pub struct StatusLine(Option<ProgressBar>);

impl StatusLine {
    /// Hidden unless it `is_wanted` and standard error is a terminal.
    pub fn new(is_wanted: bool) -> StatusLine {
        if !is_wanted || ProgressDrawTarget::stderr().is_hidden() {
            return StatusLine(None);
        }
        let seconds = |state: &ProgressState, out: &mut dyn Write| _ = write!(out, "{}", state.elapsed().as_secs());
        let style = ProgressStyle::with_template("{msg} ({seconds} s)").expect("the template is valid");
        let bar =
            ProgressBar::hidden().with_style(style.with_key("seconds", seconds)).with_finish(ProgressFinish::AndClear);
        let handle = bar.downgrade();
        thread::spawn(move || {
            thread::sleep(DELAY);
            if let Some(bar) = handle.upgrade().filter(|bar| !bar.is_finished()) {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                bar.enable_steady_tick(INTERVAL);
            }
        });
        StatusLine(Some(bar))
    }

    pub fn is_hidden(&self) -> bool {
        self.0.is_none()
    }

    pub fn set(&self, message: impl ToString) {
        if let Some(bar) = &self.0 {
            bar.set_message(harmless(&message.to_string()).into_owned());
        }
    }

    /// Keeps the line out of the way of what `print` writes.
    pub fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        match &self.0 {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }

    /// Clears the line for good.
    pub fn finish(&self) {
        if let Some(bar) = &self.0 {
            bar.finish_and_clear();
        }
    }
}
