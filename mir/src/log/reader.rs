//! Finds the entries of a log, line by line.

use memchr::{memchr, memchr2_iter};

use super::margin::{Margin, trim, without_slot_index};
use super::{BANNER, Banner, DUMP_END, DUMP_START, Dump, Entry, Excerpt, REPORT_START, Report};
use crate::Span;

/// The rest of a longer line is not read.
const MAX_LINE_SIZE: usize = 16 << 20;
/// A dump is cut off here, and so is the top level of a module.
const MAX_ENTRY_SIZE: usize = crate::MAX_FILE_SIZE / 4;
/// A report belongs to the dump or report before it unless more lines than this stand in between.
const MAX_GAP: usize = 24;
/// Nothing marks the end of a report, so it ends after this many lines that are none of its known fields.
const MAX_DETAILS: usize = 6;

#[derive(Default)]
pub struct Reader {
    entries: Vec<Entry>,
    pending: PendingLine,
    lines_read: usize,
    bytes_read: u64,
    margin: Margin,
    state: State,
    excerpt: Excerpt,
    /// How much of the excerpt's text is known to belong to it.
    kept: usize,
    /// The lines that it has gained since.
    gap: usize,
    /// The banner that waits for its dump.
    banner: Option<Banner>,
    module: Option<String>,
    is_in_ir_function: bool,
}

/// A line whose end has not come yet.
#[derive(Default)]
struct PendingLine {
    /// No more than [`MAX_LINE_SIZE`] bytes of it.
    start: Vec<u8>,
    /// Of all that has come.
    size: u64,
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
    /// More reports may follow.
    AfterDump,
}

/// A line by which llc starts or ends something.
enum Marker<'l> {
    Banner(Option<Banner>),
    /// With the name of the function.
    NoOpPass((Banner, &'l str)),
    /// The heading, and its words after `for function `.
    DumpStart(&'l str, &'l str),
    DumpEnd,
    Report(&'l str),
}

impl Reader {
    /// Reads the next `bytes` of the log, which may end anywhere, and gives the entries that are now complete.
    pub fn feed(&mut self, mut bytes: &[u8]) -> Vec<Entry> {
        while !bytes.is_empty() {
            let (line, rest) = bytes.split_at(memchr(b'\n', bytes).map_or(bytes.len(), |newline| newline + 1));
            let is_whole = line.ends_with(b"\n");
            if is_whole && self.pending.size == 0 && line.len() <= MAX_LINE_SIZE {
                self.line(line, line.len() as u64);
            } else {
                let PendingLine { start, size } = &mut self.pending;
                start.extend_from_slice(&line[..line.len().min(MAX_LINE_SIZE.saturating_sub(start.len()))]);
                *size += line.len() as u64;
                if is_whole {
                    start.extend((!start.ends_with(b"\n")).then_some(b'\n'));
                    self.pending_line();
                }
            }
            bytes = rest;
        }
        std::mem::take(&mut self.entries)
    }

    /// The last entries.
    pub fn finish(mut self) -> Vec<Entry> {
        self.pending_line();
        self.close_excerpt();
        self.close_module();
        self.entries
    }

    fn pending_line(&mut self) {
        let PendingLine { start, size } = std::mem::take(&mut self.pending);
        self.line(&start, size);
    }

    fn line(&mut self, bytes: &[u8], size: u64) {
        match str::from_utf8(bytes) {
            Ok(line) => self.read(line),
            Err(_) => self.read(&String::from_utf8_lossy(bytes)),
        }
        self.lines_read += 1;
        self.bytes_read += size;
    }

    fn read(&mut self, line: &str) {
        if self.excerpt.text.len() > MAX_ENTRY_SIZE {
            self.close_excerpt();
        }
        match (marker(line), self.state) {
            (Some((margin, marker)), _) => self.marked_line(line, margin, marker),
            (None, State::InDump { margin_is_sure, has_gap }) => self.dump_line(line, margin_is_sure, has_gap),
            (None, state) => {
                let content = trim(self.margin.strip(line).unwrap_or(line));
                match state {
                    State::InReport | State::AfterDump => self.line_after_dump(line, content),
                    State::AfterBanner => self.close_excerpt(),
                    _ => {}
                }
                self.chatter(content);
            }
        }
    }

    fn marked_line(&mut self, line: &str, margin: &str, marker: Marker) {
        // `-print-changed=diff` shows the old heading too.
        if margin.ends_with('-') {
            return self.keep_if_open(line);
        }
        self.close_module();
        self.margin.set(trim(margin.trim_start_matches('\u{feff}').trim_end_matches('+')));
        match marker {
            Marker::Banner(banner) => {
                self.close_excerpt();
                self.banner = banner;
                self.open_excerpt(State::AfterBanner);
                _ = self.keep(line);
            }
            Marker::NoOpPass((banner, function)) => {
                self.close_excerpt();
                self.open_excerpt(State::AfterBanner);
                _ = self.keep(line);
                (self.banner, self.excerpt.banner) = (None, Some(banner));
                self.excerpt.unchanged = Some(function.to_owned());
                self.close_excerpt();
            }
            Marker::DumpStart(heading, words) => {
                if self.state != State::AfterBanner {
                    self.close_excerpt();
                }
                self.open_excerpt(State::InDump { margin_is_sure: false, has_gap: false });
                let place = self.keep(line);
                let text = self.excerpt.text.as_str();
                self.excerpt.dump = Some(Dump::new(&text[place(heading)], &text[place(words)], text));
                self.excerpt.banner = self.banner.take();
            }
            Marker::DumpEnd => {
                if let (State::InDump { has_gap, .. }, Some(dump)) = (self.state, &mut self.excerpt.dump) {
                    dump.is_complete = !has_gap;
                    self.state = State::AfterDump;
                }
                self.keep_if_open(line);
            }
            Marker::Report(headline) => {
                self.open_excerpt(State::InReport);
                let headline = self.keep(line)(headline);
                self.excerpt.banner = self.excerpt.banner.take().or(self.banner.take());
                self.excerpt.reports.push(Report { headline, ..Report::default() });
            }
        }
    }

    #[inline]
    fn dump_line(&mut self, line: &str, margin_is_sure: bool, has_gap: bool) {
        let stripped = self.margin.strip(line);
        let content = match stripped {
            None if margin_is_sure => "",
            _ => trim(stripped.unwrap_or(line)),
        };
        if ["```", "Stack dump:", "PLEASE submit", "LLVM ERROR"].iter().any(|end| content.starts_with(end)) {
            self.state = State::AfterDump;
            return self.line_after_dump(line, content);
        }
        // In a diff, `-` marks the lines that are gone.
        let code = if content.starts_with('-') { "" } else { content.strip_prefix('+').map_or(content, trim) };
        let code = without_slot_index(code);
        let is_gap = is_ellipsis(code);
        let margin_is_sure = margin_is_sure || (stripped.is_some() && !self.margin.is_empty());
        self.state = State::InDump { margin_is_sure, has_gap: has_gap || is_gap };
        let place = self.keep(line);
        if let Some(dump) = self.excerpt.dump.as_mut()
            && !code.is_empty()
            && !is_gap
        {
            dump.lines.push(place(code));
        }
    }

    fn line_after_dump(&mut self, line: &str, content: &str) {
        if let Some(count) = closing_count(content) {
            _ = self.keep(line);
            self.excerpt.has_all_reports = count == self.excerpt.reports.len();
            return self.close_excerpt();
        }
        let has_room = self.excerpt.reports.last().is_some_and(|report| report.details.len() < MAX_DETAILS);
        if self.state == State::InReport && has_room && !content.is_empty() && !content.starts_with("```") {
            let content = self.keep(line)(content);
            let Excerpt { text, reports, .. } = &mut self.excerpt;
            if let Some(report) = reports.last_mut() {
                report.read(&text[content.range()], text);
            }
        } else if self.gap < MAX_GAP {
            self.excerpt.text.push_str(line);
            (self.state, self.gap) = (State::AfterDump, self.gap + 1);
        } else {
            self.close_excerpt();
        }
    }

    /// Looks for IR and command lines in what is neither a dump nor a report.
    fn chatter(&mut self, content: &str) {
        if self.is_in_ir_function {
            self.is_in_ir_function = content != "}";
        } else if content.starts_with("; ModuleID = ") || (self.module.is_none() && content.starts_with("target ")) {
            self.close_excerpt();
            self.close_module();
            (self.banner, self.module) = (None, Some(format!("{content}\n")));
        } else if let Some(signature) = content.strip_suffix('{')
            && content.starts_with("define ")
        {
            let definition = format!("{signature}{{ unreachable }}\n");
            self.close_excerpt();
            (self.banner, self.is_in_ir_function) = (None, true);
            match &mut self.module {
                Some(module) if module.len() < MAX_ENTRY_SIZE => module.push_str(&definition),
                _ => self.entries.push(Entry::Definition(definition)),
            }
        } else if let Some(module) = self.module.as_mut()
            && is_top_level_ir(content)
        {
            if module.len() < MAX_ENTRY_SIZE {
                module.extend([content, "\n"]);
            }
        } else if let Some(command) = command(content) {
            self.close_excerpt();
            self.close_module();
            self.entries.push(command);
        }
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
        self.excerpt.text.push_str(line);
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
        if self.excerpt.dump.is_none() && self.excerpt.reports.is_empty() && self.excerpt.unchanged.is_none() {
            return self.excerpt.text.clear();
        }
        // The next dump is most likely of the same function.
        let text = String::with_capacity(self.kept + self.kept / 16);
        let mut excerpt = std::mem::replace(&mut self.excerpt, Excerpt { text, ..Excerpt::default() });
        excerpt.text.truncate(self.kept);
        if excerpt.text.capacity() > 2 * self.kept {
            excerpt.text.shrink_to_fit();
        }
        self.entries.push(Entry::Excerpt(excerpt));
    }

    fn close_module(&mut self) {
        self.is_in_ir_function = false;
        self.entries.extend(self.module.take().map(Entry::Module));
    }
}

/// The marker in `line`, with the text before it.
#[inline]
fn marker(line: &str) -> Option<(&str, Marker<'_>)> {
    let found = memchr2_iter(b'#', b'*', line.as_bytes()).find_map(|at| {
        let (margin, rest) = line.split_at(at);
        let after = |start| rest.strip_prefix(start).map(trim);
        let marker = if let Some(words) = after(DUMP_START) {
            Marker::DumpStart(trim(rest), words)
        } else if rest.starts_with(DUMP_END) {
            Marker::DumpEnd
        } else if let Some(words) = after(REPORT_START) {
            Marker::Report(words.strip_suffix("***").unwrap_or(words).trim_end())
        } else if let Some(words) = after(BANNER) {
            let margin = margin.strip_suffix("# ").or(margin.strip_suffix("; ")).unwrap_or(margin);
            let no_op = Banner::of_no_op_pass(words).map(Marker::NoOpPass);
            return Some((margin, no_op.unwrap_or_else(|| Marker::Banner(Banner::of_printer(words)))));
        } else if rest.starts_with("# After ") || rest.starts_with("# Before ") {
            Marker::Banner(Banner::of_verifier(after("# ")?))
        } else {
            return None;
        };
        Some((margin, marker))
    });
    // The text of inline asm may hold anything, and FileCheck quotes the lines that it did not find.
    found.filter(|(margin, _)| !margin.contains("INLINEASM") && !margin.contains("CHECK"))
}

/// `...`, `[...]`, `<snip>` and the like, with which people shorten what they paste.
#[inline]
fn is_ellipsis(line: &str) -> bool {
    let words = line.trim_start_matches(['[', '(', '<', ' ']);
    words.starts_with("..") || words.starts_with('…') || (words.len() < line.len() && words.starts_with("snip"))
}

/// The number in `LLVM ERROR: Found 2 machine code errors.`
fn closing_count(line: &str) -> Option<usize> {
    line.strip_suffix(" machine code errors.")?.rsplit_once("Found ")?.1.parse().ok()
}

fn is_top_level_ir(line: &str) -> bool {
    // Debug information is most of a module, and only a module's flags are of use.
    let is_flag = line.starts_with("!llvm.module.flags") || (line.starts_with('!') && line.contains(" = !{i32 "));
    is_flag || ["target ", "declare ", "attributes #", "@", "%"].iter().any(|start| line.starts_with(start))
}

fn command(line: &str) -> Option<Entry> {
    if let Some((_, command)) = line.split_once("Program arguments: ") {
        return Some(Entry::CrashedCommand(command.to_owned()));
    }
    let runs_compiler = (line.contains("llc") && line.contains(" -")) || line.contains("-cc1");
    runs_compiler.then(|| Entry::Command(line.to_owned()))
}
