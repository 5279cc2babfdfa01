//! The lines of a dump, from its heading to its end.

use super::{Reader, State};
use crate::log::damage::Layout;
use crate::log::margin::without_slot_index;
use crate::log::{Cause, Dump};

impl Reader {
    pub(super) fn open_dump(&mut self, line: &str, heading: &str, words: &str) {
        if self.state != State::AfterBanner {
            self.close_excerpt();
        }
        self.open_excerpt(State::InDump { margin_is_sure: false, has_gap: false });
        let place = self.keep(line);
        let text = self.excerpt.text.as_str();
        self.excerpt.dump = Some(Dump::new(&text[place(heading)], &text[place(words)], text));
        self.excerpt.banner = self.banner.take();
        (self.layout, self.has_failed) = (Layout::new(line, heading), false);
    }

    #[inline]
    pub(super) fn dump_line(&mut self, line: &str, margin_is_sure: bool, has_gap: bool) {
        let stripped = self.margin.strip(line);
        if stripped.is_none() && margin_is_sure {
            let place = self.keep(line)(line.trim());
            return self.layout.add_stray(line, place);
        }
        let content = stripped.unwrap_or(line).trim();
        if ["```", "Stack dump:", "PLEASE submit", "LLVM ERROR"].iter().any(|end| content.starts_with(end)) {
            self.state = State::AfterDump;
            return self.other_line(line);
        }
        if stripped.is_none() && content.starts_with("bb.") {
            // What stood before the heading was no margin.
            self.margin.set("");
        }
        // In a diff, `-` marks the lines that are gone.
        let code = if content.starts_with('-') { &content[..0] } else { content.strip_prefix('+').unwrap_or(content) };
        let code = without_slot_index(code.trim_start());
        let is_gap = is_ellipsis(code);
        let margin_is_sure = margin_is_sure || (stripped.is_some() && !self.margin.is_empty());
        self.state = State::InDump { margin_is_sure, has_gap: has_gap || is_gap };
        let place = self.keep(line)(code);
        if self.layout.add(line, code, place) && code == "}" && self.interruption.is_some() {
            return self.mark_damage(Cause::Interleaved, place);
        }
        if let Some(dump) = self.excerpt.dump.as_mut()
            && !code.is_empty()
            && !is_gap
        {
            dump.lines.push(place);
        }
    }

    pub(super) fn end_dump(&mut self, line: &str, words: &str) {
        let mut is_expected = false;
        if let (State::InDump { has_gap, .. }, Some(dump)) = (self.state, &mut self.excerpt.dump) {
            let name = &self.excerpt.text[dump.name.range()];
            is_expected = words.strip_prefix(name).is_some_and(|rest| matches!(rest, "" | "."));
            dump.is_complete = is_expected && !has_gap;
            self.state = State::AfterDump;
        }
        if !is_expected && self.interruption.is_some() {
            self.damaged_line(line, Cause::Interleaved);
        } else {
            self.keep_if_open(line);
        }
    }
}

/// `...`, `[...]`, `<snip>` and the like, with which people shorten what they paste.
#[inline]
pub(super) fn is_ellipsis(line: &str) -> bool {
    let words = line.trim_start_matches(['[', '(', '<', ' ']);
    words.starts_with("..") || words.starts_with('…') || (words.len() < line.len() && words.starts_with("snip"))
}
