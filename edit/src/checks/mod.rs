//! Keeps a test's CHECK lines true when its registers get other numbers or names.
//!
//! CHECK lines match what llc prints, and llc prints [its own numbers](crate::numbering). So a new number in the text
//! changes nothing for them, while taking a register out of `registers`, or giving it a name, does.
//!
//! Only what is fully understood is rewritten. For anything else that may see the numbers, the change is refused.

mod commands;
mod find;
mod pattern;

use mir::body::tokens;
use mir::lit::Script;
use mir::{Outline, Span};
use model::diagnostic::Edit;
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::commands::passes;
pub use self::find::directives;
use self::pattern::{Pattern, Piece};
use crate::mentions::{self, Entity, Family, Mention};
use crate::numbering::{Registers, register_name};
use crate::text::replace;

/// The patterns of a file's CHECK lines.
pub struct Checks<'a> {
    text: &'a str,
    /// By the start of the function that they are about. Under `None` are those that may be about any.
    patterns: FxHashMap<Option<u32>, Vec<Pattern<'a>>>,
    /// Under each of those keys, the first pattern that mentions an entity. Searching them all for each function would
    /// take quadratic time.
    first_mentions: FxHashMap<(Option<u32>, Entity<'a>), Span>,
    /// Why no function's registers can get other numbers.
    obstacle: Option<String>,
    bias: Option<String>,
    runs_passes: bool,
}

impl<'a> Checks<'a> {
    pub fn of(text: &'a str, outline: &Outline) -> Checks<'a> {
        let script = Script::read(text);
        let patterns = find::patterns(text, outline, &script);
        let mut first_mentions = FxHashMap::default();
        for (&function, its_patterns) in &patterns {
            for pattern in its_patterns {
                for mention in mentions_in(text, pattern) {
                    first_mentions.entry((function, mention.entity)).or_insert(Span::of(pattern.text, text));
                }
            }
        }
        let obstacle = commands::unseen_reader(&script).or_else(|| shared_variable(&patterns));
        let bias = if patterns.is_empty() { None } else { commands::biased_run(&script) };
        let runs_passes = script.commands.iter().any(|command| command.is_llc() && passes(command) != ["none"]);
        Checks { text, patterns, first_mentions, obstacle, bias, runs_passes }
    }

    pub fn all(&self) -> impl Iterator<Item = &'a str> {
        self.patterns.values().flatten().map(|pattern| pattern.text)
    }

    /// Whether the test wants more than that llc reads the file.
    pub fn test_anything(&self) -> bool {
        self.runs_passes || self.obstacle.is_some() || !self.patterns.is_empty()
    }

    /// Why llc may make other code of registers that have other numbers, if the checks would see that.
    pub fn bias(&self) -> Option<&str> {
        self.bias.as_deref()
    }

    /// The patterns that may be about a function, each with whether it certainly is.
    fn about(&self, function: Span) -> impl Iterator<Item = (&Pattern<'a>, bool)> {
        let under = |key: Option<u32>| self.patterns.get(&key).into_iter().flatten().map(move |it| (it, key.is_some()));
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
        if let Some(obstacle) = &self.obstacle {
            return Err(obstacle.clone());
        }
        // Only a rename gives a name, so there is at most one.
        let new_name = changes.iter().find_map(|(old, &new)| new.filter(|new| is_number(old) && !is_number(new)));

        let mut edits = Vec::new();
        for (pattern, is_certain) in self.about(function) {
            let span = Span::of(pattern.text, self.text);
            let refuse = |reason: &str| Err(self.refusal(span, reason));
            if !pattern.is_understood() {
                return refuse("may depend on how llc numbers the registers");
            }
            if new_name.is_some() && pattern.text.contains("%[[#") {
                return refuse("can match only a register that has a number");
            }
            for mention in mentions_in(self.text, pattern) {
                let Some(old) = register_name(mention.entity) else { continue };
                let after_mention = &self.text[Span { start: mention.span.end, ..span }];
                let is_open = after_mention.is_empty() || after_mention.starts_with("{{.");
                if is_open && old.parse().is_ok_and(|number: usize| number > 0 && number < before.len().div_ceil(10)) {
                    return refuse(&format!("has `%{old}`, which also matches the start of `%{old}0`"));
                }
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
            edits.extend(new_name.iter().flat_map(|name| self.admit(span, name)));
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

/// A pattern is no machine code, so each mention is read by itself.
fn mentions_in<'a>(text: &'a str, pattern: &Pattern<'a>) -> Vec<Mention<'a>> {
    let mut found = Vec::new();
    for piece in &pattern.pieces {
        let Piece::Text(piece) = *piece else { continue };
        let labels = piece.match_indices("bb.").filter(|&(at, _)| !piece[..at].ends_with('%'));
        for (at, _) in piece.match_indices("%").chain(labels) {
            let first = tokens(text, Span::of(&piece[at..], text)).next();
            found.extend(first.and_then(|token| mentions::in_token(text, token)));
        }
    }
    found
}

/// A variable that holds a register of one function, and is used for another, needs the numbers of both to agree.
fn shared_variable(patterns: &FxHashMap<Option<u32>, Vec<Pattern>>) -> Option<String> {
    let of_registers: FxHashSet<&str> = patterns.values().flatten().flat_map(Pattern::register_variables).collect();
    let mut shared = Vec::new();
    for of_function in patterns.values() {
        let mut defined = FxHashSet::default();
        for piece in of_function.iter().flat_map(|pattern| &pattern.pieces) {
            match *piece {
                Piece::Regex { name: Some(name), .. } => _ = defined.insert(name),
                Piece::Use(name) if of_registers.contains(name) && !defined.contains(name) => shared.push(name),
                _ => {}
            }
        }
    }
    shared.into_iter().min().map(|name| format!("the checks of several functions share `[[{name}]]`"))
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
