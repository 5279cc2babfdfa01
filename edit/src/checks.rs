//! Keeps a test's CHECK lines true when its registers get other numbers or names.
//!
//! CHECK lines match what llc prints, and llc prints [its own numbers](crate::numbering). So a new number in the text
//! changes nothing for them, while taking a register out of `registers`, or giving it a name, does.

use mir::body::tokens;
use mir::yaml::Node;
use mir::{Outline, Span};
use rustc_hash::{FxHashMap, FxHashSet};
use verifier::Edit;

use crate::mentions::{self, Entity, Family, Mention};
use crate::numbering::{Registers, register_name};
use crate::text::{lines, replace};

/// The patterns of a file's CHECK lines.
pub struct Checks<'a> {
    text: &'a str,
    /// By the start of the function that they are about. Under `None` are those that may be about any.
    patterns: FxHashMap<Option<u32>, Vec<Span>>,
}

struct Subject {
    start: u32,
    code: Span,
}

impl<'a> Checks<'a> {
    pub fn of(text: &'a str, outline: &Outline) -> Checks<'a> {
        let mut checks = Checks { text, patterns: FxHashMap::default() };
        let prefixes = prefixes(text);
        let all_lines = lines(text, Span::new(0, text.len()));
        let directives: Vec<_> = all_lines.filter_map(|line| directive(&text[line], &prefixes)).collect();
        if directives.is_empty() {
            return checks;
        }
        let subject = |&span: &Span| {
            let code = mir::Function::parse(text, span).header.root(text).get("body").map(Node::span);
            Subject { start: span.start, code: code.unwrap_or(Span::at(span.end)) }
        };
        let subjects: Vec<Subject> = outline.functions.iter().map(subject).collect();
        let names = outline.functions.iter().enumerate();
        let names: FxHashMap<_, _> =
            names.filter_map(|(at, &span)| Some((mir::Function::name(text, span)?.0, at))).collect();

        // For each prefix, the function that its last label named, and where that label is.
        let mut labels: FxHashMap<&str, Option<(usize, u32)>> = FxHashMap::default();
        for (prefix, suffix, pattern) in directives {
            let span = Span::of(pattern, text);
            let words = pattern.split(|c: char| !c.is_alphanumeric() && !"_.$-".contains(c));
            let named = words.rev().find_map(|word| names.get(word)).map(|&function| (function, span.start));
            let is_heading = pattern.trim_start().starts_with("name:") || pattern.contains("function");
            if suffix == "-LABEL" || (is_heading && named.is_some()) {
                labels.insert(prefix, named);
            }
            let is_last = |function: usize| function + 1 == subjects.len();
            // Lines after a function's code may be about the next one, if their label stood before it.
            let holds = |&(function, at): &(usize, u32)| {
                is_last(function) || !(at..span.start).contains(&subjects[function].code.end)
            };
            let labelled = labels.get(prefix).copied().flatten().filter(holds).map(|(function, _)| &subjects[function]);
            let around = subjects.get(subjects.partition_point(|subject| subject.code.end < span.end));
            let only = subjects.first().filter(|_| is_last(0));
            let subject = around.filter(|subject| subject.code.covers(span)).or(labelled).or(only);
            checks.patterns.entry(subject.map(|subject| subject.start)).or_default().push(span);
        }
        checks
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

    fn mentions(&self, pattern: Span) -> impl Iterator<Item = Mention<'a>> {
        tokens(self.text, pattern).filter_map(|token| mentions::in_token(self.text, token))
    }

    fn refusal(&self, pattern: Span, reason: &str) -> String {
        format!("the check `{}` {reason}", self.text[pattern].trim())
    }

    /// Refuses if a line uses one of the `changing` numbers where llc, which has only `count`, cannot have read it so.
    /// It may be meant for what a pass adds, or for what the text has under that number.
    pub fn vet(&self, function: Span, family: Family, count: usize, changing: &FxHashSet<u32>) -> Result<(), String> {
        for (pattern, _) in self.about(function) {
            for mention in self.mentions(pattern) {
                if let Entity::Numbered(its_family, number) = mention.entity
                    && its_family == family
                    && number as usize >= count
                    && changing.contains(&number)
                {
                    let name = format!("`{}{number}`", family.prefix());
                    let reason = format!("has {name}, but llc gives the {name} of the code another number");
                    return Err(self.refusal(pattern, &reason));
                }
            }
        }
        Ok(())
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
        let gets_name =
            |(old, new): (&String, &Option<&'_ String>)| new.filter(|new| is_number(old) && !is_number(new)).cloned();
        let new_name = changes.iter().find_map(gets_name);

        let mut edits = Vec::new();
        for (pattern, is_certain) in self.about(function) {
            let refuse = |reason: &str| Err(self.refusal(pattern, reason));
            if depends_on_numbers(&self.text[pattern]) {
                return refuse("depends on how llc numbers the registers");
            }
            for mention in self.mentions(pattern) {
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
        let classes =
            line.match_indices("[0-9]").filter(move |&(at, _)| line[..at].trim_end_matches("{{").ends_with('%'));
        classes.map(move |(_, digits)| replace(Span::of(digits, self.text), class))
    }
}

/// Each register as the text names it, and as llc prints it.
fn printed(registers: &Registers) -> impl Iterator<Item = (&str, String)> {
    let printed = |(index, name): (usize, &String)| if is_number(name) { index.to_string() } else { name.clone() };
    registers.iter().map(String::as_str).zip(registers.iter().enumerate().map(printed))
}

fn is_number(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_digit())
}

/// Whether a pattern matches the list of registers, or has a number in a form that cannot be rewritten.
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

/// `CHECK`, and those that the RUN lines give to FileCheck.
fn prefixes(text: &str) -> FxHashSet<&str> {
    let lists = text.split("-check-prefix").skip(1).filter_map(|rest| {
        rest.trim_start_matches("es")
            .trim_start_matches(['=', ' ', '"', '\''])
            .split([' ', '"', '\'', '\r', '\n'])
            .next()
    });
    lists.flat_map(|list| list.split(',')).chain(["CHECK"]).collect()
}

/// The prefix, suffix and pattern of a line such as `; CHECK-NEXT: pattern`.
fn directive<'a>(line: &'a str, prefixes: &FxHashSet<&str>) -> Option<(&'a str, &'a str, &'a str)> {
    const SUFFIXES: [&str; 6] = ["-NEXT", "-SAME", "-NOT", "-DAG", "-LABEL", "-COUNT-"];
    let comment = &line[line.find([';', '#'])?..];
    comment.match_indices(':').find_map(|(colon, _)| {
        let head = comment[..colon].trim_end_matches("{LITERAL}");
        let word = head.rsplit(|c: char| !c.is_alphanumeric() && !"-_".contains(c)).next()?;
        let (prefix, suffix) =
            word.split_at(SUFFIXES.iter().find_map(|suffix| word.rfind(suffix)).unwrap_or(word.len()));
        prefixes.contains(prefix).then_some((prefix, suffix, &comment[colon + 1..]))
    })
}
