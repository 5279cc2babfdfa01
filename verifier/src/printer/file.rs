//! A whole file as MIR that keeps its author's names.

use mir::Span;
use model::diagnostic::{Diagnostic, Report, Severity};
use rayon::prelude::*;

use super::{Defaults, Dialect, Printer, module};
use crate::File;

/// The file in a regular form that means the same to llc, or else the errors that keep llc from reading it.
///
/// Nothing is added that depends on the CPU, so the text suits every target that the file did.
pub fn file(file: &File, defaults: Defaults) -> Result<String, Vec<Diagnostic>> {
    if !file.is_readable() {
        return Err(file.file_diagnostics().to_vec());
    }
    let is_error = |diagnostic: &Diagnostic| diagnostic.severity() == Severity::Error;
    let documents = file.outline.functions.par_iter().map(|&span| function(file, span, defaults));

    let mut text = module::opening_comments(file) + &module::own(file).unwrap_or_default();
    let mut faults = file.file_diagnostics().to_vec();
    for document in documents.collect::<Vec<_>>() {
        match document {
            Ok(document) => text += &document,
            Err(found) => faults.extend(found),
        }
    }
    faults.retain(is_error);
    faults.sort_by_key(|fault| fault.span);
    if faults.is_empty() { Ok(text) } else { Err(faults) }
}

/// Any target that can read the function will do. If none can, the errors are those of the first.
fn function(file: &File, span: Span, defaults: Defaults) -> Result<String, Vec<Diagnostic>> {
    let syntax = mir::Function::parse(file.text, span);
    let mut faults = None;
    for target in &file.targets {
        let mut report = Report::default();
        let function = file.resolve_into(&syntax, target, &mut report);
        if !report.has_errors() {
            return Ok(Printer::new(&function, Dialect::Faithful).document(defaults));
        }
        faults.get_or_insert_with(|| report.finish(&function));
    }
    Err(faults.unwrap_or_default())
}
