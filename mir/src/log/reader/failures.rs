//! The lines of llc's reports and crashes.

use super::chatter::command;
use super::{Reader, State};
use crate::Span;
use crate::log::crash::closing_count;
use crate::log::marker::is_quotation;
use crate::log::{Crash, Entry, Excerpt, ILLEGAL_INSTRUCTION, Report};

/// A report belongs to the dump or report before it unless more lines than this stand in between.
const MAX_GAP: usize = 24;
/// The reason for a crash may quote a DAG before the stack dump comes.
const MAX_GAP_IN_CRASH: usize = 500;
/// Nothing marks the end of a report, so it ends after this many lines that are none of its known fields.
const MAX_DETAILS: usize = 6;

impl Reader {
    pub(super) fn open_report(&mut self, line: &str, headline: &str, state: State) {
        self.open_excerpt(state);
        let headline = self.keep(line)(headline);
        self.excerpt.reports.push(Report { headline, ..Report::default() });
        self.has_failed = true;
    }

    /// Opens the crash, or the assembly printer's report, that the line starts. Says whether there is one.
    pub(super) fn start_of_failure(&mut self, line: &str, content: &str) -> bool {
        if content.contains(ILLEGAL_INSTRUCTION)
            && let Some((before, headline)) = content.split_once(ILLEGAL_INSTRUCTION)
            && before.contains("error: ")
            && !is_quotation(before)
        {
            if self.excerpt.dump.is_some() || self.excerpt.reports.is_empty() {
                self.close_excerpt();
            }
            self.margin.set(line.split("error: ").next().unwrap_or_default());
            self.open_report(line, headline, State::BeforeInstruction);
        } else if let Some(crash) = Crash::reported_by(content).filter(|crash| crash.has_reason || !self.has_failed) {
            self.close_excerpt();
            self.close_module();
            self.open_excerpt(State::InCrash);
            let place = self.keep(line);
            let (sign, function) = (place(&content[crash.sign]), crash.function.map(|name| place(&content[name])));
            (self.excerpt.crash, self.has_failed) = (Some(Crash { sign, function, ..crash }), true);
        } else {
            return false;
        }
        true
    }

    /// Says whether the line is part of the crash report.
    pub(super) fn crash_line(&mut self, line: &str, content: &str) -> bool {
        let place = self.excerpt.text.len() as u32 + Span::of(content, line).start;
        if let Some(command @ Entry::CrashedCommand(_)) = command(content) {
            self.crashed_command = Some(command);
        } else if !self.excerpt.crash.as_mut().is_some_and(|crash| crash.locate(content, place)) {
            self.gap_line(line, MAX_GAP_IN_CRASH);
            return false;
        }
        _ = self.keep(line);
        true
    }

    pub(super) fn line_after_dump(&mut self, line: &str, content: &str) {
        if let Some(count) = closing_count(content) {
            _ = self.keep(line);
            self.excerpt.has_all_reports = count == self.excerpt.reports.len();
            return self.close_excerpt();
        }
        if let Some((_, gpu)) = content.split_once(" generated when compiling for ") {
            self.excerpt.gpu = Some(self.keep(line)(gpu.trim_end_matches('.')));
            return self.close_excerpt();
        }
        let has_room = self.excerpt.reports.last().is_some_and(|report| report.details.len() < MAX_DETAILS);
        if self.state == State::AfterDump || !has_room || content.is_empty() || content.starts_with("```") {
            self.state = State::AfterDump;
            return self.gap_line(line, MAX_GAP);
        }
        let content = self.keep(line)(content);
        let Excerpt { text, reports, .. } = &mut self.excerpt;
        match reports.last_mut() {
            Some(report) if self.state == State::BeforeInstruction => {
                (report.instruction, self.state) = (Some(content), State::AfterDump);
            }
            Some(report) => report.read(&text[content.range()], text),
            None => {}
        }
    }

    /// Takes a line that belongs to the excerpt only if more of that follows.
    fn gap_line(&mut self, line: &str, max_gap: usize) {
        if self.gap < max_gap {
            self.excerpt.push(line, &self.shifts);
            self.gap += 1;
        } else {
            self.close_excerpt();
        }
    }
}
