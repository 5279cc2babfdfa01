//! Tells a test's RUN and CHECK lines from its other comments.

use super::Script;
use super::shell::Command;
use crate::TargetFlags;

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

impl Script {
    pub fn classify(&self, line: &str) -> Option<Line> {
        let comment = line.trim_start().strip_prefix(['#', ';'])?.trim_start_matches(['#', ';', ' ', '\t']);
        let (directive, _) = comment.split_once(':')?;
        let mut suffixes = self.check_prefixes.iter().filter_map(|prefix| directive.strip_prefix(prefix.as_str()));
        let kind = suffixes.find_map(|suffix| match suffix.trim_end_matches(|c: char| c.is_ascii_digit()) {
            "" | "-NEXT" | "-SAME" | "-DAG" | "-LABEL" | "-COUNT-" => Some(Line::Check),
            "-NOT" => Some(Line::CheckNot),
            _ => None,
        });
        kind.or((directive == "RUN").then_some(Line::Run))
    }
}
