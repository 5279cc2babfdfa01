//! The faults of the embedded IR that can be seen without parsing it.

use mir::Span;
use model::diagnostic::Diagnostic;
use rayon::prelude::*;

use super::File;
use crate::resolve::{SYNTAX, UNDEFINED_REFERENCE};

pub(super) fn faults(file: &File) -> Vec<Diagnostic> {
    // The IR beside a dump is our own sketch.
    let Some(module) = file.module.as_ref().filter(|_| file.is_readable && file.options.dumped.is_none()) else {
        return Vec::new();
    };
    let definitions = Vec::from_iter(module.definitions());
    let names: Vec<_> = if file.is_worth_threads() {
        definitions.par_iter().with_max_len(1).filter_map(|function| module.undefined_name(function)).collect()
    } else {
        definitions.iter().filter_map(|function| module.undefined_name(function)).collect()
    };
    let undefined = names.into_iter().map(|name| {
        let owner = if name.starts_with('@') { "module" } else { "function" };
        Diagnostic::new(
            &UNDEFINED_REFERENCE,
            Span::of(name, file.text),
            format!("the IR {owner} does not define `{name}`"),
        )
    });
    let opening = file.outline.module_fault(file.text).map(|error| Diagnostic::new(&SYNTAX, error.span, error.message));
    opening.into_iter().chain(undefined).collect()
}
