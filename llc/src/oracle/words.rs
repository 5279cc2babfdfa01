//! Reads what llc says when it fails.

use mir::Span;
use mir::log::{Entry, Reader};

use crate::verdict::PlacedReport;

/// How llc names standard input before a line and a column.
const INPUT_NAMES: [&str; 3] = ["<stdin>:", "YAML:", "-:"];

/// llc's parser fails with an empty message in a few places, and then points at the start of the body.
pub(super) const NO_REASON: &str = "llc refuses this, and gives no reason";

pub(super) enum Complaint {
    /// From its verifier.
    Reports {
        function: String,
        reports: Vec<PlacedReport>,
    },
    Words(Words),
}

/// What llc's parser says, or llc as it dies.
pub(super) struct Words {
    /// An offset in the file.
    pub place: Option<u32>,
    pub message: String,
    pub is_crash: bool,
}

impl Complaint {
    /// `said` is llc's standard error for a text with the same lines as `text`.
    pub fn read(said: &[u8], text: &str) -> Complaint {
        let mut reader = Reader::default();
        let entries = reader.feed(said).into_iter().chain(reader.finish());
        let mut excerpts = entries.filter_map(|entry| if let Entry::Excerpt(it) = entry { Some(it) } else { None });
        let reported = excerpts.find(|excerpt| !excerpt.reports.is_empty()).and_then(|excerpt| {
            let (dump, text) = (excerpt.dump.as_ref()?, excerpt.text.as_str());
            Some(Complaint::Reports {
                function: text[dump.name].to_owned(),
                reports: PlacedReport::all(dump, text, &excerpt.reports),
            })
        });
        reported.unwrap_or_else(|| Complaint::Words(plain(said, text)))
    }

    /// The first thing that llc says, as a clause.
    pub fn summary(&self) -> String {
        match self {
            Complaint::Reports { reports, .. } => {
                format!("llc reports: {}", reports.first().map_or("a fault", |report| &report.headline))
            }
            Complaint::Words(words) => words.message.clone(),
        }
    }

    pub fn forget_place(&mut self) {
        if let Complaint::Words(words) = self {
            words.place = None;
        }
    }
}

/// The errors after which llc goes on, in order: the function that each names, and a message with its words.
pub(super) fn by_function(said: &str) -> impl Iterator<Item = (&str, String)> {
    said.lines().filter_map(|line| {
        let (name, words) = line.strip_prefix("error: ")?.split_once(": in function ")?.1.split_once(' ')?;
        Some((name, refusal(words.split_once("): ").map_or(words, |(_, words)| words))))
    })
}

/// Whether llc says of no other failure than those errors.
pub(super) fn has_no_other_failure(said: &str) -> bool {
    let is_failure = |line: &&str| ["error: ", "LLVM ERROR", "Stack dump"].iter().any(|word| line.contains(word));
    said.lines().filter(is_failure).all(|line| by_function(line).next().is_some())
}

/// llc's first error, with its place in `text`.
pub(super) fn plain(said: &[u8], text: &str) -> Words {
    let said = String::from_utf8_lossy(said);
    let Some((before, after)) =
        said.lines().filter(|line| !line.starts_with(' ')).find_map(|line| line.split_once("error: "))
    else {
        let is_reason = |line: &&str| ["LLVM ERROR", "Assertion", "UNREACHABLE"].iter().any(|word| line.contains(word));
        let reason = said.lines().find(is_reason).map(|reason| format!(": {}", reason.trim()));
        let message = format!("llc crashes on this{}", reason.unwrap_or_default());
        return Words { place: None, message, is_crash: true };
    };
    let (position, words) = match (position(before), position(after)) {
        (Some((position, _)), _) => (Some(position), after),
        (None, Some((position, words))) => (Some(position), words),
        (None, None) => (None, after.trim_start_matches("<unknown>:0:0: ").trim_start_matches("<stdin>: ")),
    };
    // What the IR's verifier has found comes first.
    let words = if words.ends_with("module cannot be verified") { said.lines().next().unwrap_or(words) } else { words };
    let place = position.and_then(|position| offset(text, position));
    Words { place, message: refusal(words), is_crash: false }
}

fn refusal(words: &str) -> String {
    match words.trim() {
        "" => NO_REASON.to_owned(),
        words => format!("llc refuses this: {words}"),
    }
}

/// The line and column that `words` start with, and the rest.
fn position(words: &str) -> Option<((usize, usize), &str)> {
    let mut parts = INPUT_NAMES.iter().find_map(|name| words.strip_prefix(name))?.splitn(3, ':');
    Some(((parts.next()?.parse().ok()?, parts.next()?.parse().ok()?), parts.next()?))
}

fn offset(text: &str, (line, column): (usize, usize)) -> Option<u32> {
    let line = text.lines().nth(line.checked_sub(1)?)?;
    let within = (0..column.max(1)).rev().find(|&at| line.is_char_boundary(at))?;
    Some(Span::of(&line[within..], text).start)
}

/// The word at `offset` or the next one in its line, or else the last one before it.
pub(super) fn word_at(text: &str, offset: u32) -> Span {
    let (before, after) = text.split_at(offset as usize);
    let is_word = |word: &&str| !word.is_empty();
    let breaks = |character: char| character.is_whitespace() || character == ',';
    let next = after.split('\n').next().and_then(|rest| rest.split(breaks).find(is_word));
    let last = || before.rsplit('\n').next()?.rsplit(breaks).find(is_word);
    next.or_else(last).map_or(Span::at(offset), |word| Span::of(word, text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_error_is_read() {
        let text = "name: é\nbody: a, b\n";
        for (said, word, message) in [
            ("error: <stdin>:2:7: bad: x\n", Some("a"), "llc refuses this: bad: x"),
            ("warning: w\nerror: YAML:1:8: key\n", Some("é"), "llc refuses this: key"),
            ("YAML:2:99: error: end\n", Some("b"), "llc refuses this: end"),
            ("error: <stdin>:9:1: far\n", None, "llc refuses this: far"),
            ("bad node\nllc: error: '<stdin>': input module cannot be verified\n", None, "llc refuses this: bad node"),
            ("error: <stdin>:2:7: \n", Some("a"), "llc refuses this, and gives no reason"),
            ("llc: error: no target\n", None, "llc refuses this: no target"),
            ("LLVM ERROR: why\nStack dump:\n", None, "llc crashes on this: LLVM ERROR: why"),
            ("", None, "llc crashes on this"),
        ] {
            let Words { place, message: read, .. } = plain(said.as_bytes(), text);
            assert_eq!((place.map(|offset| &text[word_at(text, offset)]), &*read), (word, message));
        }
    }
}
