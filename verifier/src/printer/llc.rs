//! One run of `llc -run-pass=none`: functions are read and verified in turn, until the first that is bad.

use mir::Span;
use model::Function;
use model::diagnostic::{Diagnostic, Severity, Stage};

use super::module::{self, StandIn};
use super::{Defaults, Dialect, Printer, dump};
use crate::File;

const TAB_WIDTH: usize = 8;

/// How llc fails, and what it writes to standard error.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LlcFailure {
    /// Its parser refuses the text, and it exits with status 1.
    Refusal(String),
    /// Its verifier refuses a function, and it aborts.
    Abort(String),
}

/// What llc writes for the file's first target, if it is called `path`. With no `output`, the text is empty.
pub fn llc(file: &File, path: &str, output: Option<Defaults>) -> Result<String, LlcFailure> {
    let mut file_faults = file.file_diagnostics().iter().filter(|found| is_error(found) || !file.is_readable());
    let file_fault = file_faults.next();
    let mut stand_in = StandIn::new(file, path);
    let mut documents = Vec::new();
    let functions = if file.is_readable() { &file.outline.functions[..] } else { &[] };
    for &span in functions {
        if file_fault.is_some_and(|fault| fault.span.start < span.end) {
            break;
        }
        let syntax = mir::Function::parse(file.text, span);
        let (function, mut found) = file.analyse(&syntax, &file.targets[0]);
        found.retain(is_error);
        if let Some(failure) = failure(&function, &found, path) {
            return Err(failure);
        }
        if let Some(defaults) = output {
            stand_in.define(&function);
            let place_in_module = function.ir.map(|ir| Span::of(ir.text(), file.text));
            documents.push((place_in_module, Printer::new(&function, Dialect::Llc).document(defaults)));
        }
    }
    if let Some(fault) = file_fault {
        return Err(LlcFailure::refusing(file.text, path, fault));
    }
    if output.is_none() {
        return Ok(String::new());
    }
    documents.sort_by_key(|&(place_in_module, _)| place_in_module);
    let mut text = module::own(file).unwrap_or_else(|| stand_in.document());
    text.extend(documents.into_iter().map(|(_, document)| document));
    Ok(text)
}

fn is_error(diagnostic: &Diagnostic) -> bool {
    diagnostic.severity() == Severity::Error
}

fn failure(function: &Function, errors: &[Diagnostic], path: &str) -> Option<LlcFailure> {
    // The resolver finds errors in the body kind by kind, but llc stops at the first one in the text.
    let first = errors.iter().min_by_key(|error| match error.origin {
        (stage @ (Stage::Labels | Stage::Instructions), _) => (stage, error.span.start),
        origin => origin,
    })?;
    if first.origin.0.is_parsing() {
        return Some(LlcFailure::refusing(function.text, path, first));
    }
    let mut reports: Vec<_> = errors.iter().flat_map(|error| &error.llc_reports).collect();
    reports.sort_by_key(|report| report.order);
    Some(LlcFailure::Abort(match reports[..] {
        // llc crashes on such a fault before it can say anything.
        [] => located(function.text, path, first),
        _ => dump::with_reports(function, &reports),
    }))
}

impl LlcFailure {
    /// Says `fault` as llc's parser would.
    pub fn refusing(text: &str, path: &str, fault: &Diagnostic) -> LlcFailure {
        LlcFailure::Refusal(located(text, path, fault))
    }
}

/// The message, then its line with a caret below.
fn located(text: &str, path: &str, fault: &Diagnostic) -> String {
    let refusal = fault.llc_refusal.as_ref();
    let (offset, words) = refusal.map_or((fault.span.start, &*fault.message), |it| (it.offset, &it.words));
    let before = &text.as_bytes()[..text.len().min(offset as usize)];
    let line_start = memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1);
    let (number, column) = (memchr::memchr_iter(b'\n', before).count() + 1, before.len() - line_start);
    let line = text[line_start..].lines().next().unwrap_or_default();

    // llc's YAML reader knows no file name, and underlines a scalar.
    let is_yaml = fault.origin.0 == Stage::Yaml;
    let is_underlined = is_yaml && offset == fault.span.start && refusal.is_some_and(|it| !it.is_missing_key);
    let width = if is_underlined { fault.span.range().len().min(line.len().saturating_sub(column)) } else { 0 };
    let indentation = without_tabs(line.get(..column).unwrap_or(line)).chars().count();
    format!(
        "error: {}:{number}:{}: {words}\n{}\n{}^{}\n\n",
        if is_yaml { "YAML" } else { path },
        column + 1,
        without_tabs(line),
        " ".repeat(indentation),
        "~".repeat(width.saturating_sub(1)),
    )
}

fn without_tabs(line: &str) -> String {
    let mut expanded = String::new();
    for character in line.chars() {
        match character {
            '\t' => expanded.extend(std::iter::repeat_n(' ', TAB_WIDTH - expanded.len() % TAB_WIDTH)),
            _ => expanded.push(character),
        }
    }
    expanded
}
