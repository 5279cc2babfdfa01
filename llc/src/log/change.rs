//! What a pass did to a function's dump: in numbers, and as a diff.

use std::collections::{HashMap, VecDeque};
use std::fmt;
use std::time::Duration;

use similar::TextDiff;

use super::Section;

/// After this a diff is no longer the shortest one.
const DIFF_TIME: Duration = Duration::from_secs(2);

/// In lines.
#[derive(Debug, PartialEq, Eq)]
pub struct Change {
    added: usize,
    removed: usize,
    moved: usize,
}

impl Change {
    /// Unlike a diff, this is quick even where a pass rewrites every line.
    pub fn between<'a>(old: impl Iterator<Item = &'a str>, new: impl Iterator<Item = &'a str>) -> Change {
        let mut places = HashMap::<_, VecDeque<usize>>::new();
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
