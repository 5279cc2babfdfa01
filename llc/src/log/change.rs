//! What a pass did to a function's dump: in numbers, and as a diff.

use std::collections::VecDeque;
use std::fmt;
use std::time::Duration;

use rustc_hash::FxHashMap;
use similar::TextDiff;

use super::Section;

/// After this long, the search settles for a diff that may not be the shortest.
const DIFF_TIME: Duration = Duration::from_secs(2);

/// How many lines a pass added, removed and moved.
#[derive(Debug, PartialEq, Eq)]
pub struct Change {
    added: usize,
    removed: usize,
    moved: usize,
}

impl Change {
    /// Unlike a diff, this is quick even where a pass rewrites every line.
    pub fn between<'a>(old: impl Iterator<Item = &'a str>, new: impl Iterator<Item = &'a str>) -> Change {
        let mut places = FxHashMap::<_, VecDeque<usize>>::default();
        for (place, line) in old.enumerate() {
            places.entry(line).or_default().push_back(place);
        }
        let (mut added, mut kept) = (0, 0);
        // The lines that did not move are the longest increasing subsequence of their old positions. `ends[n]` is the
        // smallest position that ends such a subsequence of length n + 1.
        let mut ends: Vec<usize> = Vec::new();
        for line in new {
            let Some(place) = places.get_mut(line).and_then(VecDeque::pop_front) else {
                added += 1;
                continue;
            };
            kept += 1;
            match ends.partition_point(|&end| end < place) {
                length if length == ends.len() => ends.push(place),
                length => ends[length] = place,
            }
        }
        Change { added, removed: places.values().map(VecDeque::len).sum(), moved: kept - ends.len() }
    }

    pub fn is_none(&self) -> bool {
        self.added + self.removed + self.moved == 0
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Change { added, removed, moved } = *self;
        let edited = (added + removed > 0).then(|| format!("+{added} -{removed}"));
        let parts: Vec<_> = edited.into_iter().chain((moved > 0).then(|| format!("{moved} moved"))).collect();
        f.write_str(&parts.join(", "))
    }
}

/// What can be told of two dumps from their words alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Likeness {
    /// Only the numbers of blocks and virtual registers differ.
    Renumbered,
    /// Only those numbers, liveness flags and live-in lists differ. No value depends on them.
    SameCode,
    Other,
}

pub fn likeness(old: &Section, new: &Section) -> Likeness {
    let is_whole = |section: &Section| section.excerpt.dump.as_ref().is_some_and(|dump| dump.is_complete);
    let is_liveness = |word: &&str| ["killed", "dead", "renamable"].contains(word);
    let says_code = |line: &&str| !line.starts_with("liveins:") && !line.starts_with("Function Live Ins:");
    if !is_whole(old) || !is_whole(new) {
        Likeness::Other
    } else if is_renumbering(words(old.lines()), words(new.lines())) {
        Likeness::Renumbered
    } else {
        let [old, new] =
            [old, new].map(|section| words(section.lines().filter(says_code)).filter(|it| !is_liveness(it)));
        if is_renumbering(old, new) { Likeness::SameCode } else { Likeness::Other }
    }
}

/// Words with the punctuation that ends them, and an empty word after each line. A string may hold anything, so its
/// line is one word.
fn words<'a>(lines: impl Iterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    lines.flat_map(|line| {
        let has_string = line.contains('"');
        let pieces = line.split_inclusive(move |it: char| !has_string && (it == ' ' || ",():;=".contains(it)));
        pieces.map(str::trim).filter(|word| !word.is_empty()).chain([""])
    })
}

/// Whether the words are the same, but for numbers of blocks and of virtual registers that correspond one to one.
fn is_renumbering<'a>(mut old: impl Iterator<Item = &'a str>, mut new: impl Iterator<Item = &'a str>) -> bool {
    let numbered = |word: &'a str| {
        let prefix = ["%bb.", "bb.", "%"].into_iter().find(|prefix| word.starts_with(prefix))?;
        let rest = &word[prefix.len()..];
        let (number, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        Some(((prefix != "%", number.parse::<u32>().ok()?), (prefix, rest)))
    };
    let (mut forward, mut backward) = (FxHashMap::default(), FxHashMap::default());
    loop {
        let next = (old.next(), new.next());
        let (Some(was), Some(now)) = next else { return next == (None, None) };
        let is_same = match numbered(was).zip(numbered(now)) {
            Some(((was, old_rest), (now, new_rest))) => {
                old_rest == new_rest
                    && *forward.entry(was).or_insert(now) == now
                    && *backward.entry(now).or_insert(was) == was
            }
            None => was == now,
        };
        if !is_same {
            return false;
        }
    }
}

/// A unified diff of two dumps.
pub fn diff(old: &Section, new: &Section) -> String {
    let heading = |section: &Section| match &section.pass {
        Some(pass) => format!("{pass} (line {})", section.line()),
        None => format!("line {}", section.line()),
    };
    let indented = |section: &Section| -> String {
        section.lines().flat_map(|line| [if line.starts_with("bb.") { "" } else { "  " }, line, "\n"]).collect()
    };
    let (old_text, new_text) = (indented(old), indented(new));
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&old_text, &new_text);
    diff.unified_diff().header(&heading(old), &heading(new)).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_added_removed_or_moved() {
        let change = |old: &str, new: &str| Change::between(old.split(' '), new.split(' ')).to_string();
        assert_eq!(change("a b c", "a b c"), "");
        assert_eq!(change("a b b c", "a x b y c"), "+2 -1");
        assert_eq!(change("a b c d", "b c d a"), "1 moved");
        assert_eq!(change("a b c", "c b x"), "+1 -1, 1 moved");
    }
}
