//! Tells a test's RUN and CHECK lines from its other comments.

use super::Script;
use super::shell::Command;
use crate::{Span, TargetFlags};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Line {
    Run,
    /// Its pattern must match.
    Check,
    CheckNot,
}

/// The prefixes that a FileCheck command looks for.
pub(super) fn check_prefixes(command: &Command) -> Vec<String> {
    let mut prefixes = Vec::new();
    let mut words = command.words.iter().map(String::as_str);
    while let Some(word) = words.next() {
        if let Some(("check-prefix" | "check-prefixes", attached)) = TargetFlags::split(word) {
            prefixes.extend(attached.or_else(|| words.next()).unwrap_or_default().split(',').map(str::to_owned));
        }
    }
    if prefixes.is_empty() { vec!["CHECK".to_owned()] } else { prefixes }
}

/// A line such as `; CHECK-NEXT: pattern`.
#[derive(Clone, Copy)]
pub struct Check<'a> {
    pub prefix: &'a str,
    /// Such as `-NEXT`, or empty.
    pub suffix: &'a str,
    pub pattern: &'a str,
    /// It has the modifier `{LITERAL}`, so brackets in the pattern mean nothing.
    pub is_literal: bool,
}

impl<'a> Check<'a> {
    /// The first directive in the line whose prefix `is_prefix`.
    pub fn find(line: &'a str, is_prefix: impl Fn(&str) -> bool) -> Option<Check<'a>> {
        const SUFFIXES: [&str; 6] = ["-NEXT", "-SAME", "-NOT", "-DAG", "-LABEL", "-EMPTY"];
        let mut start = 0;
        line.match_indices(':').find_map(|(colon, _)| {
            let head = &line[std::mem::replace(&mut start, colon + 1)..colon];
            let modified = head.strip_suffix('}').and_then(|head| head.rsplit_once('{'));
            let (head, is_literal) = modified.map_or((head, false), |(head, list)| (head, list.contains("LITERAL")));
            let word = head.rsplit(|c: char| !c.is_alphanumeric() && !"-_".contains(c)).next()?;
            let counted = word.trim_end_matches(|c: char| c.is_ascii_digit()).strip_suffix("-COUNT-");
            let before_suffix = SUFFIXES.iter().find_map(|suffix| word.strip_suffix(suffix)).or(counted);
            let prefix = [word].into_iter().chain(before_suffix).find(|prefix| is_prefix(prefix))?;
            Some(Check { prefix, suffix: &word[prefix.len()..], pattern: &line[colon + 1..], is_literal })
        })
    }
}

/// The text as one line of a test's comment, in which neither lit, FileCheck nor mirverify finds a directive.
pub fn inert(text: &str) -> String {
    const KEYWORDS: [&str; 7] = ["RUN:", "XFAIL:", "REQUIRES:", "UNSUPPORTED:", "DEFINE:", "RETRIES:", "mirverify:"];
    let mut line = text.replace(char::is_control, " ").replace("CHECK", "check").replace("END.", "END .");
    for keyword in KEYWORDS {
        line = line.replace(keyword, &keyword.replace(':', " :"));
    }
    line
}

impl Script {
    /// `None` unless the line is a comment that starts with a directive.
    pub fn classify(&self, line: &str) -> Option<Line> {
        let comment = line.trim_start().strip_prefix(['#', ';'])?.trim_start_matches(['#', ';', ' ', '\t']);
        match Check::find(line, |word| self.check_prefixes.iter().any(|prefix| prefix == word)) {
            Some(check) if Span::of(check.prefix, line).start == Span::of(comment, line).start => {
                Some(if check.suffix == "-NOT" { Line::CheckNot } else { Line::Check })
            }
            _ => comment.starts_with("RUN:").then_some(Line::Run),
        }
    }
}
