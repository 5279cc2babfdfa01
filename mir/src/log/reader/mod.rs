//! Finds the entries of a log, line by line.

mod chatter;
mod dumps;
mod failures;

use memchr::memchr;

use super::damage::{Layout, MIN_WRAP_WIDTH};
use super::lines::{ESCAPE, Pending, Shift, without_escapes};
use super::margin::Margin;
use super::marker::Marker;
use super::{Banner, Cause, DUMP_END, Damage, Entry, Excerpt};
use crate::Span;

/// A dump is cut off here, and so is the top level of a module.
const MAX_ENTRY_SIZE: usize = 64 << 20;
/// However short a line is, checking it can take some kilobytes.
const MAX_DUMP_LINES: usize = 400_000;
/// For so many bytes after an [`Interruption`], entries are held back until it is clear what they are worth.
const MAX_HELD_SIZE: u64 = 32 << 20;

#[derive(Default)]
pub struct Reader {
    entries: Vec<Entry>,
    pending: Pending,
    lines_read: usize,
    bytes_read: u64,
    /// Those of the line that is being read.
    shifts: Vec<Shift>,
    margin: Margin,
    state: State,
    excerpt: Excerpt,
    layout: Layout,
    /// How much of the excerpt's text is known to belong to it.
    kept: usize,
    /// The lines that it has gained since.
    gap: usize,
    /// The banner that waits for its dump.
    banner: Option<Banner>,
    /// The command line that the crash in the excerpt has given.
    crashed_command: Option<Entry>,
    module: Option<String>,
    is_in_ir_function: bool,
    /// A report or a crash has come since the last dump, so the signs of llc's death start no new crash.
    has_failed: bool,
    interruption: Option<Interruption>,
    is_damaged: bool,
}

/// A dump or an IR function has broken off for something else. It may have been cut short, but if its end turns up
/// later, then two threads are writing.
struct Interruption {
    /// The number of the first line that it affects.
    line: usize,
    bytes_read: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    /// There is no excerpt.
    #[default]
    Outside,
    /// The excerpt is a banner, the line before this one.
    AfterBanner,
    InDump {
        /// More than the first line has the margin, so a line that lacks it is another program's.
        margin_is_sure: bool,
        has_gap: bool,
    },
    InReport,
    /// The report is one of the assembly printer's, whose second line is the instruction.
    BeforeInstruction,
    /// More reports may follow.
    AfterDump,
    InCrash,
}

impl Reader {
    /// Reads the next `bytes` of the log, which may end anywhere, and gives the entries that are now complete.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Entry> {
        let mut pending = std::mem::take(&mut self.pending);
        pending.feed(bytes, |line, size| self.line(line, size));
        self.pending = pending;
        let is_recent = |it: &Interruption| self.bytes_read - it.bytes_read < MAX_HELD_SIZE;
        if !self.is_damaged && self.interruption.as_ref().is_some_and(is_recent) {
            return Vec::new();
        }
        std::mem::take(&mut self.entries)
    }

    /// The last entries.
    pub fn finish(mut self) -> Vec<Entry> {
        std::mem::take(&mut self.pending).finish(|line, size| self.line(line, size));
        self.close_excerpt();
        self.close_module();
        self.entries
    }

    fn line(&mut self, bytes: &[u8], size: u64) {
        let line = str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into);
        if memchr(ESCAPE, bytes).is_none() {
            self.read(&line);
        } else {
            let plain;
            (plain, self.shifts) = without_escapes(&line);
            self.read(&plain);
            self.shifts.clear();
        }
        self.lines_read += 1;
        self.bytes_read += size;
    }

    fn read(&mut self, line: &str) {
        let Excerpt { text, dump, .. } = &self.excerpt;
        if text.len() > MAX_ENTRY_SIZE || dump.as_ref().is_some_and(|dump| dump.lines.len() > MAX_DUMP_LINES) {
            self.close_excerpt();
        }
        match (Marker::find(line), self.state) {
            (Some((margin, marker)), _) => self.marked_line(line, margin, marker),
            (None, State::InDump { margin_is_sure, has_gap }) => self.dump_line(line, margin_is_sure, has_gap),
            (None, _) => self.other_line(line),
        }
    }

    fn marked_line(&mut self, line: &str, margin: &str, marker: Marker) {
        // `-print-changed=diff` shows the old heading too.
        if margin == "-" || (margin.ends_with('-') && self.margin.strip(margin).is_some_and(|it| it.trim() == "-")) {
            return self.keep_if_open(line);
        }
        let is_in_whole_dump = matches!(self.state, State::InDump { has_gap: false, .. });
        let may_end_dump = matches!(marker, Marker::DumpEnd(_) | Marker::Report(_));
        if self.is_in_ir_function || (is_in_whole_dump && !may_end_dump) {
            let line = 1 + if is_in_whole_dump { self.excerpt.lines_before } else { self.lines_read };
            self.interruption.get_or_insert(Interruption { line, bytes_read: self.bytes_read });
        }
        if self.state == State::InCrash {
            self.close_excerpt();
        }
        self.close_module();
        self.margin.set(margin.trim_start_matches('\u{feff}').trim_end_matches('+'));
        if !may_end_dump && line.contains(DUMP_END) {
            return self.damaged_line(line, Cause::Joined);
        }
        match marker {
            Marker::CutBanner if line.len() >= MIN_WRAP_WIDTH && line.ends_with('\n') => {
                self.damaged_line(line, Cause::Wrapped);
            }
            Marker::CutBanner => self.open_banner(line, None),
            Marker::Banner(banner) => self.open_banner(line, banner),
            Marker::NoOpPass((banner, function)) => {
                self.open_banner(line, None);
                (self.excerpt.banner, self.excerpt.unchanged) = (Some(banner), Some(function.to_owned()));
                self.close_excerpt();
            }
            Marker::DumpStart(heading, words) => self.open_dump(line, heading, words),
            Marker::DumpEnd(words) => self.end_dump(line, words),
            Marker::Report(headline) => {
                self.open_report(line, headline, State::InReport);
                self.excerpt.banner = self.excerpt.banner.take().or(self.banner.take());
            }
        }
    }

    fn open_banner(&mut self, line: &str, banner: Option<Banner>) {
        self.close_excerpt();
        self.banner = banner;
        self.open_excerpt(State::AfterBanner);
        _ = self.keep(line);
    }

    /// Reads a line that is neither a marker nor part of a dump.
    fn other_line(&mut self, line: &str) {
        let content = self.margin.strip(line).unwrap_or(line).trim();
        if self.start_of_failure(line, content) || (self.state == State::InCrash && self.crash_line(line, content)) {
            return;
        }
        match self.state {
            State::InReport | State::BeforeInstruction | State::AfterDump => self.line_after_dump(line, content),
            State::AfterBanner => self.close_excerpt(),
            _ => {}
        }
        self.chatter(line, content);
    }

    /// Takes a line that shows damage by itself.
    fn damaged_line(&mut self, line: &str, cause: Cause) {
        self.open_excerpt(State::AfterDump);
        let sign = self.keep(line)(line.trim());
        self.mark_damage(cause, sign);
    }

    /// Withdraws the dumps that cannot be trusted, unless that has been done. `sign` is in the excerpt.
    fn mark_damage(&mut self, cause: Cause, sign: Span) {
        if std::mem::replace(&mut self.is_damaged, true) {
            return;
        }
        // Interleaved output can look like any other damage, so after an interruption it is taken for the cause.
        let (cause, first_line) = match &self.interruption {
            Some(interruption) => (Cause::Interleaved, interruption.line),
            None => (cause, self.excerpt.lines_before + 1),
        };
        self.excerpt.damage = Some(Damage { cause, sign, first_line });
        self.entries.retain_mut(|entry| match entry {
            Entry::Excerpt(excerpt) if excerpt.lines_before + 1 >= first_line => {
                excerpt.drop_code();
                !excerpt.is_empty()
            }
            _ => true,
        });
    }

    fn open_excerpt(&mut self, state: State) {
        if std::mem::replace(&mut self.state, state) == State::Outside {
            (self.excerpt.lines_before, self.excerpt.bytes_before) = (self.lines_read, self.bytes_read);
        }
    }

    /// Adds `line` to the excerpt. The result tells where a slice of the line is in that.
    #[inline]
    fn keep<'l>(&mut self, line: &'l str) -> impl Fn(&str) -> Span + use<'l> {
        let start = self.excerpt.text.len();
        self.excerpt.push(line, &self.shifts);
        (self.kept, self.gap) = (self.excerpt.text.len(), 0);
        move |part| {
            let within = Span::of(part, line).range();
            Span::new(start + within.start, start + within.end)
        }
    }

    fn keep_if_open(&mut self, line: &str) {
        if self.state != State::Outside {
            _ = self.keep(line);
        }
    }

    fn close_excerpt(&mut self) {
        self.state = State::Outside;
        let Excerpt { text, dump, .. } = &self.excerpt;
        if let Some((cause, sign)) = dump.as_ref().and_then(|dump| self.layout.damage(text, &dump.lines)) {
            self.mark_damage(cause, sign);
        }
        if self.is_damaged {
            self.excerpt.drop_code();
        }
        if self.excerpt.is_empty() {
            self.excerpt.text.clear();
            return self.excerpt.shifts.clear();
        }
        // The next dump is most likely of the same function.
        let text = String::with_capacity(self.kept + self.kept / 16);
        let mut excerpt = std::mem::replace(&mut self.excerpt, Excerpt { text, ..Excerpt::default() });
        excerpt.text.truncate(self.kept);
        if excerpt.text.capacity() > 2 * self.kept {
            excerpt.text.shrink_to_fit();
        }
        self.entries.push(Entry::Excerpt(excerpt));
        self.entries.extend(self.crashed_command.take());
    }
}
