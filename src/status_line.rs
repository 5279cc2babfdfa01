//! One line on a terminal that says how a long job is getting on.
//!
//! The usual crate for this needs `libm`, and loading that is a twentieth of a short run.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use console::Term;

use crate::terminal::harmless;

/// A job that is over by then shows nothing.
const DELAY: Duration = Duration::from_millis(500);
const INTERVAL: Duration = Duration::from_millis(100);

pub struct StatusLine(Option<Arc<Mutex<State>>>);

#[derive(Default)]
struct State {
    message: String,
    is_drawn: bool,
    is_over: bool,
}

impl StatusLine {
    /// Hidden unless it `is_wanted` and standard error is a terminal.
    pub fn new(is_wanted: bool) -> StatusLine {
        let is_shown = is_wanted && Term::stderr().is_term() && !console::is_dumb();
        let state = is_shown.then(Arc::default);
        if let Some(state) = state.clone() {
            thread::spawn(move || keep_drawing(&state));
        }
        StatusLine(state)
    }

    pub fn is_hidden(&self) -> bool {
        self.0.is_none()
    }

    pub fn set(&self, message: impl ToString) {
        if let Some(state) = &self.0 {
            lock(state).message = message.to_string();
        }
    }

    /// Keeps the line out of the way of what `print` writes.
    pub fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        let mut state = self.0.as_deref().map(lock);
        state.iter_mut().for_each(|state| state.clear());
        print()
    }

    /// Clears the line for good, as dropping it does.
    pub fn finish(&self) {
        if let Some(mut state) = self.0.as_deref().map(lock) {
            state.clear();
            state.is_over = true;
        }
    }
}

impl Drop for StatusLine {
    fn drop(&mut self) {
        self.finish();
    }
}

impl State {
    fn clear(&mut self) {
        if std::mem::take(&mut self.is_drawn) {
            _ = Term::stderr().clear_line();
        }
    }
}

fn keep_drawing(state: &Mutex<State>) {
    let (start, terminal) = (Instant::now(), Term::stderr());
    thread::sleep(DELAY);
    loop {
        let mut state = lock(state);
        if state.is_over {
            return;
        }
        let line = format!("{} ({} s)", harmless(&state.message), start.elapsed().as_secs());
        // A line that wraps could not be cleared.
        let width = usize::from(terminal.size().1).saturating_sub(1);
        state.clear();
        state.is_drawn = terminal.write_str(&console::truncate_str(&line, width, "")).is_ok();
        drop(state);
        thread::sleep(INTERVAL);
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}
