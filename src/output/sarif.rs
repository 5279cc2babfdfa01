//! `--format=sarif`: a SARIF 2.1.0 log with one run.

use std::path::{MAIN_SEPARATOR, Path};

use mir::Span;
use model::diagnostic::{Diagnostic, Edit, Fix, Rule};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

use super::{Findings, headlines};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Up to the first result.
pub fn opening() -> String {
    let rule = |rule: &Rule| {
        let in_full =
            [rule.summary].into_iter().chain(rule.explanation.split_whitespace()).collect::<Vec<_>>().join(" ");
        json!({
            "id": rule.name,
            "shortDescription": message(rule.summary),
            "fullDescription": message(&in_full),
            "help": {"text": escape(&in_full), "markdown": escape(&rule.documentation())},
            "defaultConfiguration": {"level": rule.severity.to_string(), "enabled": rule.on_by_default},
        })
    };
    let rules: Vec<Value> = settings::REGISTRY.iter().map(rule).collect();
    let tool = json!({"driver": {"name": "mirverify", "version": env!("CARGO_PKG_VERSION"), "rules": rules}});
    format!(
        r#"{{"version":"2.1.0","$schema":"{SCHEMA}","runs":[{{"tool":{tool},"columnKind":"unicodeCodePoints","results":["#
    ) + "\n"
}

/// From the last result on.
pub fn closing(notifications: &[Value]) -> String {
    let invocation =
        json!({"executionSuccessful": notifications.is_empty(), "toolExecutionNotifications": notifications});
    format!("\n],\"invocations\":[{invocation}]}}]}}\n")
}

pub fn results(findings: &Findings) -> String {
    let artifact = artifact(findings.path);
    let region = |span: Span| {
        let (start, end) = (findings.positions.at(span.start), findings.positions.at(span.end));
        json!({"startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column})
    };
    let place = |span| json!({"artifactLocation": artifact, "region": region(span)});
    let replacement = |edit: &Edit| {
        let text = edit.text.replace('\n', findings.line_ending);
        json!({"deletedRegion": region(edit.span), "insertedContent": {"text": text}})
    };
    let fix = |fix: &Fix| {
        let replacements: Vec<Value> = fix.edits.iter().map(replacement).collect();
        json!({
            "description": message(&fix.title),
            "artifactChanges": [{"artifactLocation": artifact, "replacements": replacements}],
            "properties": {"safe": fix.safe},
        })
    };
    let result = |diagnostic: &Diagnostic| {
        let related = diagnostic.related.iter().enumerate().map(|(id, related)| {
            json!({"id": id, "physicalLocation": place(related.span), "message": message(&related.message)})
        });
        let functions: Value =
            diagnostic.function.iter().map(|name| json!({"name": name, "kind": "function"})).collect();
        let result = json!({
            "ruleId": diagnostic.rule.name,
            "level": diagnostic.severity().to_string(),
            "message": message(&diagnostic.message),
            "locations": [{"physicalLocation": place(diagnostic.span), "logicalLocations": functions}],
            "relatedLocations": Value::from_iter(related),
            "fixes": Value::from_iter(diagnostic.fixes.iter().map(fix)),
            "suppressions": [],
            "properties": {"llvmHeadlines": headlines(diagnostic)},
        });
        result.to_string()
    };
    // Code scanning would show a suppressed result like any other.
    findings.unexcused().map(result).collect::<Vec<_>>().join(",\n")
}

pub fn notification(path: &Path, reason: &str) -> Value {
    json!({
        "level": "error",
        "message": message(reason),
        "locations": [{"physicalLocation": {"artifactLocation": artifact(path)}}],
    })
}

fn artifact(path: &Path) -> Value {
    let bytes = path.strip_prefix(".").unwrap_or(path).as_os_str().as_encoded_bytes();
    let segments = bytes.split(|&byte| byte == b'/' || char::from(byte) == MAIN_SEPARATOR);
    let uri =
        segments.map(|segment| percent_encode(segment, ESCAPED_IN_PATHS).to_string()).collect::<Vec<_>>().join("/");
    json!({"uri": if path.is_absolute() { format!("file:///{}", uri.trim_start_matches('/')) } else { uri }})
}

fn message(text: &str) -> Value {
    // `[text](target)` would be a link.
    let text =
        if text.contains("](") { &text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]") } else { text };
    json!({"text": escape(text)})
}

/// Single braces mark placeholders.
fn escape(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}
