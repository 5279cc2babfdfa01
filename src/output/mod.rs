//! The output formats. A file's findings are rendered on the thread that found them, and printed in order later.

mod github;
mod human;
pub mod json;
mod positions;
mod sarif;

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

use clap::ValueEnum;
use compare::Compared;
use llc::log::Digest;
use model::diagnostic::Diagnostic;
use model::release::Release;

use self::positions::Positions;
use crate::terminal::harmless;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// With the source, like rustc
    #[default]
    Human,
    /// One line for each finding
    Short,
    Json,
    /// SARIF 2.1.0
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}

/// What was found in one file.
pub struct Findings<'a> {
    path: &'a Path,
    text: &'a str,
    diagnostics: &'a [Diagnostic],
    positions: Positions,
    line_ending: &'static str,
    /// With `--lit`, the errors that the file's RUN lines expect are excused.
    lets_expected_pass: bool,
    /// `None` if the text could not be read.
    release: Option<Release>,
    /// The verdict on each function, if the findings come from a comparison.
    functions: Option<&'a [Compared]>,
}

impl<'a> Findings<'a> {
    pub fn new(path: &'a Path, text: &'a str, diagnostics: &'a [Diagnostic], lets_expected_pass: bool) -> Findings<'a> {
        let positions = Positions::new(text, diagnostics);
        Findings {
            path,
            text,
            diagnostics,
            positions,
            line_ending: verifier::fix::line_ending(text),
            lets_expected_pass,
            release: None,
            functions: None,
        }
    }

    /// The lines keep the numbers that they have in the log.
    pub fn of_digest(path: &'a Path, digest: &'a Digest) -> Findings<'a> {
        let mut findings = Findings::new(path, &digest.text, &digest.diagnostics, false);
        findings.positions.renumber(&digest.line_numbers);
        findings
    }

    pub fn for_release(self, release: Option<Release>) -> Findings<'a> {
        Findings { release, ..self }
    }

    pub fn with_verdicts(self, functions: &'a [Compared]) -> Findings<'a> {
        Findings { functions: Some(functions), ..self }
    }

    fn name(&self) -> Cow<'a, str> {
        self.path.to_string_lossy()
    }

    fn is_excused(&self, diagnostic: &Diagnostic) -> bool {
        self.lets_expected_pass && diagnostic.is_expected
    }

    fn unexcused(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|diagnostic| !self.is_excused(diagnostic))
    }
}

/// One file's part of the output.
#[derive(Default)]
pub struct Report {
    /// Lines, or the items of a JSON array.
    body: String,
    /// An item of the array that ends a SARIF log.
    notification: Option<serde_json::Value>,
}

impl Report {
    pub fn text(body: String) -> Report {
        Report { body, notification: None }
    }

    pub fn as_str(&self) -> &str {
        &self.body
    }

    pub fn is_empty(&self) -> bool {
        self.body.is_empty() && self.notification.is_none()
    }
}

impl Format {
    pub fn is_for_people(self) -> bool {
        !matches!(self, Format::Json | Format::Sarif)
    }

    pub fn findings(self, findings: &Findings, has_colour: bool) -> Report {
        Report::text(match self {
            Format::Human => human::findings(findings, has_colour),
            Format::Short => short(findings),
            Format::Json => json::findings(findings),
            Format::Sarif => sarif::results(findings),
            Format::Github => github::findings(findings),
        })
    }

    /// For a file that could not be checked. People read the reason on standard error.
    pub fn failure(self, path: &Path, reason: &str) -> Report {
        match self {
            Format::Human | Format::Short => Report::default(),
            Format::Json => Report::text(json::failure(path, reason)),
            Format::Sarif => Report { body: String::new(), notification: Some(sarif::notification(path, reason)) },
            Format::Github => Report::text(github::failure(path, reason)),
        }
    }
}

/// Joins reports into one document.
pub struct Printer {
    format: Format,
    has_begun: bool,
    notifications: Vec<serde_json::Value>,
}

impl Printer {
    pub fn new(format: Format) -> Printer {
        Printer { format, has_begun: false, notifications: Vec::new() }
    }

    pub fn print(&mut self, report: &Report, out: &mut impl Write) -> io::Result<()> {
        self.notifications.extend(report.notification.clone());
        if report.body.is_empty() {
            return Ok(());
        }
        if !self.begin(out)? && !self.format.is_for_people() {
            out.write_all(b",\n")?;
        }
        out.write_all(report.body.as_bytes())
    }

    pub fn finish(mut self, out: &mut impl Write) -> io::Result<()> {
        self.begin(out)?;
        match self.format {
            Format::Json => out.write_all(json::CLOSING.as_bytes()),
            Format::Sarif => out.write_all(sarif::closing(&self.notifications).as_bytes()),
            Format::Human | Format::Short | Format::Github => Ok(()),
        }
    }

    /// Returns false if the document had begun already.
    fn begin(&mut self, out: &mut impl Write) -> io::Result<bool> {
        if std::mem::replace(&mut self.has_begun, true) {
            return Ok(false);
        }
        match self.format {
            Format::Json => out.write_all(json::OPENING.as_bytes())?,
            Format::Sarif => out.write_all(sarif::opening().as_bytes())?,
            Format::Human | Format::Short | Format::Github => {}
        }
        Ok(true)
    }
}

/// The form that compilers use, which editors and terminals turn into links.
fn short(findings: &Findings) -> String {
    let name = findings.name();
    let line = |diagnostic: &Diagnostic| {
        let start = findings.positions.at(diagnostic.span.start);
        let (severity, message, rule) = (diagnostic.severity(), &diagnostic.message, diagnostic.rule.name);
        harmless(&format!("{name}:{}:{}: {severity}: {message} [{rule}]", start.line, start.column)).into_owned() + "\n"
    };
    findings.unexcused().map(line).collect()
}

/// llc's headlines for a fault, each once.
fn headlines(diagnostic: &Diagnostic) -> Vec<&str> {
    let mut distinct = Vec::new();
    for headline in diagnostic.llvm_headlines() {
        if !distinct.contains(&headline) {
            distinct.push(headline);
        }
    }
    distinct
}
