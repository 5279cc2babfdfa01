//! `--format=json`. Scripts rely on these fields: add to them, and never change one.

use std::borrow::Cow;
use std::path::Path;

use compare::Verdict;
use llc::log::blame::{self, Blame};
use mir::Span;
use serde::Serialize;

use super::{Findings, headlines};

pub const OPENING: &str = "{\"version\":1,\"files\":[\n";
pub const CLOSING: &str = "\n]}\n";

#[derive(Serialize)]
struct File<'a> {
    path: Cow<'a, str>,
    diagnostics: Vec<Diagnostic<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    llvm: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    functions: Option<Vec<Compared<'a>>>,
}

#[derive(Serialize)]
struct Compared<'a> {
    name: &'a str,
    verdict: Verdict,
    trusts_memory_operands: bool,
    runs: usize,
}

#[derive(Serialize)]
struct Passes<'a> {
    version: u32,
    path: Cow<'a, str>,
    functions: Vec<Story<'a>>,
    /// The notes, and the findings that belong to no function.
    diagnostics: Vec<Diagnostic<'a>>,
}

#[derive(Serialize)]
struct Story<'a> {
    name: &'a str,
    steps: Vec<Step<'a>>,
    checked: usize,
    unproven: usize,
    diagnostics: Vec<Diagnostic<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<String>,
}

#[derive(Serialize)]
struct Step<'a> {
    pass: &'a str,
    line: usize,
    verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
}

#[derive(Serialize)]
struct Diagnostic<'a> {
    rule: &'a str,
    severity: String,
    message: &'a str,
    function: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pass: Option<&'a str>,
    #[serde(flatten)]
    range: Range,
    llvm_headlines: Vec<&'a str>,
    related: Vec<Related<'a>>,
    fixes: Vec<Fix<'a>>,
    expected: bool,
}

#[derive(Serialize)]
struct Range {
    line: usize,
    column: usize,
    end_line: usize,
    end_column: usize,
}

#[derive(Serialize)]
struct Related<'a> {
    #[serde(flatten)]
    range: Range,
    message: &'a str,
}

#[derive(Serialize)]
struct Fix<'a> {
    title: &'a str,
    safe: bool,
    edits: Vec<Edit>,
}

#[derive(Serialize)]
struct Edit {
    #[serde(flatten)]
    range: Range,
    text: String,
}

pub fn findings<'a>(findings: &Findings<'a>) -> String {
    let compared = |function: &'a compare::Compared| Compared {
        name: &function.name,
        verdict: function.outcome.verdict,
        trusts_memory_operands: function.outcome.trusts_memory_operands,
        runs: function.outcome.runs,
    };
    render(&File {
        path: findings.name(),
        diagnostics: diagnostics(findings),
        llvm: findings.release.map(|release| release.to_string()),
        failure: None,
        functions: findings.functions.map(|functions| functions.iter().map(compared).collect()),
    })
}

/// `command` gives the shell command that makes a test of a story's fault.
pub fn passes<'a>(path: &'a Path, blame: &'a Blame, command: impl Fn(&blame::Story) -> Option<String>) -> String {
    let step = |step: &'a blame::Step| {
        Some(Step { pass: &step.pass, line: step.line, verdict: step.verdict?, reason: step.reason.as_deref() })
    };
    let story = |story: &'a blame::Story| {
        let steps: Vec<_> = story.changes.iter().filter_map(step).collect();
        let unproven = story.count(Verdict::Unproven);
        let found = story.breaks.iter().flat_map(|it| diagnostics(&Findings::of_digest(path, &it.findings)));
        Story {
            name: &story.name,
            checked: [Verdict::Proved, Verdict::Tested, Verdict::Differs].map(|it| story.count(it)).iter().sum(),
            unproven,
            steps,
            diagnostics: found.collect(),
            command: command(story),
        }
    };
    render(&Passes {
        version: 1,
        path: path.to_string_lossy(),
        functions: blame.stories.iter().map(story).collect(),
        diagnostics: diagnostics(&Findings::of_digest(path, &blame.remarks)),
    })
}

fn diagnostics<'a>(findings: &Findings<'a>) -> Vec<Diagnostic<'a>> {
    let range = |span: Span| {
        let (start, end) = (findings.positions.at(span.start), findings.positions.at(span.end));
        Range { line: start.line, column: start.column, end_line: end.line, end_column: end.column }
    };
    let related =
        |related: &'a model::diagnostic::Related| Related { range: range(related.span), message: &related.message };
    let edit = |edit: &model::diagnostic::Edit| Edit {
        range: range(edit.span),
        text: edit.text.replace('\n', findings.line_ending),
    };
    let fix = |fix: &'a model::diagnostic::Fix| Fix {
        title: &fix.title,
        safe: fix.safe,
        edits: fix.edits.iter().map(edit).collect(),
    };
    let diagnostic = |found: &'a model::diagnostic::Diagnostic| Diagnostic {
        rule: found.rule.name,
        severity: found.severity().to_string(),
        message: &found.message,
        function: found.function.as_deref(),
        pass: found.pass.as_deref(),
        range: range(found.span),
        llvm_headlines: headlines(found),
        related: found.related.iter().map(related).collect(),
        fixes: found.fixes.iter().map(fix).collect(),
        expected: found.is_expected,
    };
    findings.diagnostics.iter().map(diagnostic).collect()
}

pub fn failure(path: &Path, reason: &str) -> String {
    render(&File {
        path: path.to_string_lossy(),
        diagnostics: Vec::new(),
        llvm: None,
        failure: Some(reason),
        functions: None,
    })
}

fn render(document: &impl Serialize) -> String {
    serde_json::to_string(document).expect("every key is a string")
}
