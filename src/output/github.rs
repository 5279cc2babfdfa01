//! `--format=github`: workflow commands, which GitHub Actions shows as annotations.

use std::path::Path;

use model::diagnostic::{Diagnostic, Severity};

use super::Findings;
use crate::terminal::harmless;

pub fn findings(findings: &Findings) -> String {
    let file = file_property(findings.path);
    let command = |diagnostic: &Diagnostic| {
        let level = match diagnostic.severity() {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "notice",
        };
        let (start, end) = (findings.positions.at(diagnostic.span.start), findings.positions.at(diagnostic.span.end));
        let mut place = format!("line={},endLine={}", start.line, end.line);
        // GitHub takes columns only within one line.
        if start.line == end.line {
            place += &format!(",col={},endColumn={}", start.column, end.column);
        }
        // The job's log shows only the message, so that says where it is too.
        let message = data(&format!("{}:{}:{}: {}", findings.name(), start.line, start.column, diagnostic.message));
        format!("::{level} file={file},{place},title=mirverify ({})::{message}\n", diagnostic.rule.name)
    };
    findings.unexcused().map(command).collect()
}

pub fn failure(path: &Path, reason: &str) -> String {
    format!("::error file={},title=mirverify::{}\n", file_property(path), data(reason))
}

fn file_property(path: &Path) -> String {
    data(&path.strip_prefix(".").unwrap_or(path).to_string_lossy()).replace(':', "%3A").replace(',', "%2C")
}

fn data(text: &str) -> String {
    harmless(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")).into_owned()
}
