//! The line that says at which pass a dump was made.

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Banner {
    pub side: Side,
    /// `SI Fold Operands`, or under the new pass manager `SIFoldOperandsPass`.
    pub title: String,
    /// `si-fold-operands`. Only the legacy pass manager's `-print` options show it.
    pub argument: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Side {
    Before,
    After,
}

impl Banner {
    /// The title of the dump that instruction selection makes of its own result.
    pub const SELECTOR: &str = "instruction selection";

    pub(super) fn of_selector() -> Banner {
        Banner { side: Side::After, title: Banner::SELECTOR.to_owned(), argument: None }
    }

    /// Reads what follows `*** IR Dump `. `None` if no dump follows such a line.
    pub(super) fn of_printer(words: &str) -> Option<Banner> {
        let (words, _) = words.rsplit_once(" ***")?;
        if ["omitted because no change", "filtered out", "(invalidated)"].iter().any(|end| words.ends_with(end)) {
            return None;
        }
        let Banner { side, title: words, .. } = Banner::of_verifier(words)?;
        // A title and a function's name may both hold anything, but an argument is one word in parentheses.
        let ends = words.match_indices(')').map(|(at, _)| at);
        let mut ends = ends.filter(|&at| words[at + 1..].is_empty() || words[at + 1..].starts_with(" on "));
        let legacy = ends.next().and_then(|end| words[..end].rsplit_once(" (")).filter(|(_, word)| !word.contains(' '));
        let (title, argument) = match legacy {
            Some((title, argument)) => (title, Some(argument.to_owned()).filter(|argument| !argument.is_empty())),
            None => (without_number(words.split(" on ").next()?), None),
        };
        Some(Banner { side, title: title.to_owned(), argument })
    }

    /// Reads the same for a pass that changed nothing, and gives the name of the function too.
    pub(super) fn of_no_op_pass(words: &str) -> Option<(Banner, &str)> {
        let words = words.strip_suffix(" omitted because no change ***")?;
        let banner = Banner::of_printer(&format!("{words} ***"))?;
        let (_, function) = words.split_once(&banner.title)?.1.split_once(" on ")?;
        Some((banner, function))
    }

    /// Reads `After SI Fold Operands`.
    pub(super) fn of_verifier(words: &str) -> Option<Banner> {
        let (side, title) = match words.split_once(' ')? {
            ("Before", title) => (Side::Before, title),
            ("After", title) => (Side::After, title),
            _ => return None,
        };
        Some(Banner { side, title: title.trim_end_matches(['.', ':']).to_owned(), argument: None })
    }
}

/// `-print-before-pass-number` and its kin write `12-MachineCSEPass`.
fn without_number(title: &str) -> &str {
    title.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix('-').unwrap_or(title)
}
