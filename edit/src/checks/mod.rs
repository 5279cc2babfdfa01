//! Keeps a test's CHECK lines true when its registers get other numbers or names.
//!
//! CHECK lines match what llc prints, and llc prints [its own numbers](crate::numbering). So a new number in the text
//! changes nothing for them, while taking a register out of `registers`, or giving it a name, does.

mod find;

use mir::body::tokens;
use mir::{Outline, Span};
use model::diagnostic::Edit;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::mentions::{self, Entity, Family, Mention};
use crate::numbering::{Registers, register_name};
use crate::text::replace;

/// The patterns of a file's CHECK lines.
pub struct Checks<'a> {
    text: &'a str,
    /// By the start of the function that they are about. Under `None` are those that may be about any.
    patterns: FxHashMap<Option<u32>, Vec<Span>>,
    /// Under each of those keys, the first pattern that mentions an entity. Searching them all for each function would
    /// take quadratic time.
    first_mentions: FxHashMap<(Option<u32>, Entity<'a>), Span>,
}

impl<'a> Checks<'a> {
    pub fn of(text: &'a str, outline: &Outline) -> Checks<'a> {
        let patterns = find::patterns(text, outline);
        let mut first_mentions = FxHashMap::default();
        for (&function, its_patterns) in &patterns {
            for &pattern in its_patterns {
                for mention in mentions_in(text, pattern) {
                    first_mentions.entry((function, mention.entity)).or_insert(pattern);
                }
            }
        }
        Checks { text, patterns, first_mentions }
    }

    pub fn all(&self) -> impl Iterator<Item = Span> {
        self.patterns.values().flatten().copied()
    }

    /// The patterns that may be about a function, each with whether it certainly is.
    fn about(&self, function: Span) -> impl Iterator<Item = (Span, bool)> {
        let under =
            |key: Option<u32>| self.patterns.get(&key).into_iter().flatten().map(move |&span| (span, key.is_some()));
        under(Some(function.start)).chain(under(None))
    }

    fn refusal(&self, pattern: Span, reason: &str) -> String {
        format!("the check `{}` {reason}", self.text[pattern].trim())
    }

    /// Refuses if a line has one of the `changing` numbers, and it is past the `count` that llc gives out on reading.
    /// Such a line may be meant for what a pass adds, or for what the text has under that number.
    pub fn vet(&self, function: Span, family: Family, count: usize, changing: &FxHashSet<u32>) -> Result<(), String> {
        let first_under = |key| {
            let first_with =
                |&number: &u32| Some((*self.first_mentions.get(&(key, Entity::Numbered(family, number)))?, number));
            changing.iter().filter(|&&number| number as usize >= count).filter_map(first_with).min()
        };
        let Some((pattern, number)) = first_under(Some(function.start)).or_else(|| first_under(None)) else {
            return Ok(());
        };
        let name = format!("`{}{number}`", family.prefix());
        Err(self.refusal(pattern, &format!("has {name}, but llc gives the {name} of the code another number")))
    }

    /// The edits for a change from the registers `before` to those `after`, or why there can be none. `renamed` gives
    /// the new name of each in the text.
    pub fn follow(
        &self,
        function: Span,
        before: &Registers,
        after: &Registers,
        renamed: impl Fn(&str) -> String,
    ) -> Result<Vec<Edit>, String> {
        let new: FxHashMap<&str, String> = printed(after).collect();
        let changes = printed(before).map(|(name, old)| (old, new.get(&*renamed(name))));
        let changes: FxHashMap<String, Option<&String>> = changes.filter(|(old, new)| *new != Some(old)).collect();
        if changes.is_empty() {
            return Ok(Vec::new());
        }
        // Only a rename gives a name, so there is at most one.
        let new_name = changes.iter().find_map(|(old, &new)| new.filter(|new| is_number(old) && !is_number(new)));

        let mut edits = Vec::new();
        for (pattern, is_certain) in self.about(function) {
            let refuse = |reason: &str| Err(self.refusal(pattern, reason));
            if depends_on_numbers(&self.text[pattern]) {
                return refuse("depends on how llc numbers the registers");
            }
            if new_name.is_some() && self.text[pattern].contains("%[[#") {
                return refuse("can match only a register that has a number");
            }
            for mention in mentions_in(self.text, pattern) {
                let Some(old) = register_name(mention.entity) else { continue };
                let new = match (changes.get(&old), old.parse::<usize>()) {
                    (Some(Some(new)), _) => new.to_string(),
                    (Some(None), _) => return refuse(&format!("has `%{old}`, which the code does not use")),
                    // The registers that a pass adds come after all others.
                    (None, Ok(added)) if added >= before.len() => (added - before.len() + after.len()).to_string(),
                    (None, _) => continue,
                };
                if new != old && !is_certain {
                    return refuse("may be about any function; put a CHECK-LABEL before it");
                }
                edits.push(replace(mention.name, new));
            }
            edits.extend(new_name.iter().flat_map(|name| self.admit(pattern, name)));
        }
        Ok(edits)
    }

    /// Lets the regular expressions that match any register's number match `name` too.
    fn admit(&self, pattern: Span, name: &str) -> impl Iterator<Item = Edit> {
        let is_plain = name.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'z' | b'_'));
        let class = if is_plain { "[0-9a-z_]" } else { "[-0-9A-Z_a-z]" };
        let line = &self.text[pattern];
        let classes = line.match_indices("[0-9]").filter(move |&(at, _)| follows_sigil(&line[..at]));
        classes.map(move |(_, digits)| replace(Span::of(digits, self.text), class))
    }
}

fn mentions_in(text: &str, pattern: Span) -> impl Iterator<Item = Mention<'_>> {
    tokens(text, pattern).filter_map(move |token| mentions::in_token(text, token))
}

/// Whether a regular expression that follows `before` starts just after a `%`, as in `%{{` and `%[[NAME:`.
fn follows_sigil(before: &str) -> bool {
    let Some((_, opener)) = before.rsplit_once('%') else { return false };
    let variable = opener.strip_prefix("[[").and_then(|rest| rest.strip_suffix(':'));
    matches!(opener, "" | "{{") || variable.is_some_and(|name| !name.contains(']'))
}

/// Each register as the text names it, and as llc prints it.
fn printed(registers: &Registers) -> impl Iterator<Item = (&str, String)> {
    let printed = |(index, name): (usize, &String)| if is_number(name) { index.to_string() } else { name.clone() };
    registers.iter().map(String::as_str).zip(registers.iter().enumerate().map(printed))
}

fn is_number(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_digit())
}

/// Whether a pattern matches the list of registers, or has a number in a form that cannot be rewritten: `%{{[12]}}`,
/// `%1{{[0-9]}}` or `%[[#N+1]]`.
fn depends_on_numbers(pattern: &str) -> bool {
    let after_sigil = |rest: &str| {
        let after_digits = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let inside = after_digits.trim_start_matches(['{', '[', '(']);
        let is_expression = inside.len() < after_digits.len() && !after_digits.starts_with('(');
        let is_any_number = inside.starts_with("0-9") && after_digits.len() == rest.len();
        let is_sum = inside.starts_with('#') && inside.split("]]").next().is_some_and(|sum| sum.contains(['+', '-']));
        is_expression && (is_sum || (is_number(inside) && !is_any_number))
    };
    (pattern.contains("id:") && pattern.contains("class:")) || pattern.split('%').skip(1).any(after_sigil)
}
