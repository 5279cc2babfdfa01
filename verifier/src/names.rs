//! The names of a file's functions, found without parsing the functions.

use std::collections::hash_map::Entry;

use memchr::memmem;
use mir::{Outline, Span};
use rustc_hash::FxHashMap;

use crate::rules::rule;
use crate::{Diagnostic, Related, Rule};

pub(crate) static RULES: &[&Rule] = &[&DUPLICATE_FUNCTION];

rule! {
    /// Two machine functions have one name.
    ///
    /// llc loads each function into the module under its `name`, and refuses the file with "redefinition of machine
    /// function" when the name is taken. This is usually a copied test case that was not renamed.
    pub(crate) static DUPLICATE_FUNCTION: Error "duplicate-function"
    bad "---\nname: f\n...\n---\nname: f\n...\n"
    good "---\nname: f\n...\n---\nname: g\n...\n"
}

pub(crate) struct Name {
    pub text: String,
    pub span: Span,
}

/// One for each of the [`Outline::functions`].
pub(crate) fn of_functions(text: &str, outline: &Outline) -> Vec<Option<Name>> {
    outline.functions.iter().map(|&function| name(text, function)).collect()
}

fn name(text: &str, function: Span) -> Option<Name> {
    let indentation_at = |at: usize| text[..at].bytes().rev().take_while(|&byte| byte == b' ').count();
    let start = function.start as usize;
    let indentation = indentation_at(start);
    let is_outermost_key =
        |&at: &usize| at == start || (indentation_at(at) == indentation && text[..at - indentation].ends_with('\n'));
    let keys = memmem::find_iter(text[function].as_bytes(), "name").map(|at| start + at).filter(is_outermost_key);
    keys.filter_map(|at| text[at..function.end as usize].lines().next()).find_map(|line| {
        let entry = mir::Function::parse(text, Span::of(line, text));
        let value = entry.header.root(text).get("name")?;
        Some(Name { text: value.string()?.into_owned(), span: value.span() })
    })
}

pub(crate) fn duplicates(names: &[Option<Name>]) -> Vec<Diagnostic> {
    let mut firsts = FxHashMap::default();
    let mut found = Vec::new();
    // llc makes a new function for each empty name.
    for name in names.iter().flatten().filter(|name| !name.text.is_empty()) {
        match firsts.entry(&*name.text) {
            Entry::Vacant(entry) => drop(entry.insert(name.span)),
            Entry::Occupied(first) => {
                let message = format!("there is already a function named `{}`", name.text);
                let mut diagnostic = Diagnostic::new(&DUPLICATE_FUNCTION, name.span, message);
                diagnostic.function = Some(name.text.clone());
                diagnostic.related.push(Related { span: *first.get(), message: "first defined here".into() });
                let refusal = format!("redefinition of machine function '{}'", name.text);
                diagnostic.llc_refusal = Some((name.span.start, refusal));
                found.push(diagnostic);
            }
        }
    }
    found
}
