//! What a compiler, and the shell that started it, print when it dies.

use super::marker::is_quotation;
use crate::Span;

/// Each starts or is part of a line that says why.
pub(super) const REASONS: [&str; 5] =
    ["LLVM ERROR: ", "error in backend: ", "Assertion `", "Assertion failed", "UNREACHABLE executed"];

/// These follow a reason, or stand alone if a signal gave none.
pub(super) const AFTERMATH: [&str; 7] = [
    "PLEASE submit a bug report",
    "Stack dump:",
    "interrupted by SIG",
    "failed due to signal",
    "ERROR: AddressSanitizer",
    "Segmentation fault",
    "(core dumped)",
];

#[derive(Debug, Clone, Default)]
pub struct Crash {
    /// The first words in the log that show the crash.
    pub sign: Span,
    /// The sign says why.
    pub has_reason: bool,
    /// The title of the pass that was running, or under the new pass manager its name.
    pub pass: Option<Span>,
    pub function: Option<Span>,
}

impl Crash {
    /// The crash that `line` reports, with its spans in the line.
    pub(super) fn reported_by(line: &str) -> Option<Crash> {
        // The strings of a module may hold anything.
        if line.starts_with(['%', '@', '!', ';']) {
            return None;
        }
        let words = REASONS.iter().chain(&AFTERMATH).find(|&words| line.contains(words))?;
        let at = line.find(words)?;
        if is_quotation(&line[..at]) {
            return None;
        }
        let has_reason = REASONS.contains(words) && closing_count(line).is_none();
        // GlobalISel names the function when it gives up.
        let function = line.strip_suffix(')').and_then(|line| line.rsplit_once(" (in function: "));
        let function = function.map(|(_, name)| Span::of(name, line));
        Some(Crash { sign: Span::new(at, line.len()), has_reason, function, pass: None })
    }

    /// Takes in `line`, which stands at `place`, and says whether it tells where the crash was.
    pub(super) fn locate(&mut self, line: &str, place: u32) -> bool {
        let span = |part| {
            let Span { start, end } = Span::of(part, line);
            Some(Span { start: place + start, end: place + end })
        };
        if let Some((pass, function)) = running_pass(line) {
            // The stack dump lists a pass below its pass manager, so the last one listed is the one that crashed.
            self.pass = span(pass);
            self.function = function.and_then(span).or(self.function);
        } else if let Some((_, function)) = line.split_once("In function: ") {
            self.function = span(function);
        } else {
            return false;
        }
        true
    }
}

/// Reads `2. Running pass 'Greedy Register Allocator' on function '@f'`.
fn running_pass(line: &str) -> Option<(&str, Option<&str>)> {
    let words = line.split_once("Running pass ")?.1.strip_prefix(['\'', '"'])?;
    let (pass, unit) = words.split_once("' on ").or_else(|| words.split_once("\" on "))?;
    let function = unit.strip_prefix("function ").map(|name| {
        let name = name.trim_matches('\'');
        name.strip_prefix('@').unwrap_or(name).trim_matches('"')
    });
    Some((pass, function))
}

/// The number in `LLVM ERROR: Found 2 machine code errors.`
pub(super) fn closing_count(line: &str) -> Option<usize> {
    line.strip_suffix(" machine code errors.")?.rsplit_once("Found ")?.1.parse().ok()
}
