//! The names of a file's functions.

use mir::ir::{self, Module};
use mir::{Outline, Span};
use model::diagnostic::{Diagnostic, LlcRefusal, Related, Rule};
use model::rule;
use rustc_hash::FxHashMap;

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

pub struct Names {
    /// One for each of the [`Outline::functions`].
    written: Vec<Option<(String, Span)>>,
    /// The first function of each name.
    positions: FxHashMap<String, usize>,
    /// The functions whose name is `''`.
    unnamed: Vec<usize>,
}

impl Names {
    pub(super) fn of(text: &str, outline: &Outline) -> Names {
        let written: Vec<_> = outline.functions.iter().map(|&function| mir::Function::name(text, function)).collect();
        let named = || written.iter().enumerate().filter_map(|(index, name)| Some((&name.as_ref()?.0, index)));
        let unnamed = named().filter(|(name, _)| name.is_empty()).map(|(_, index)| index).collect();
        let positions = named().rev().map(|(name, index)| (name.clone(), index)).collect();
        Names { written, positions, unnamed }
    }

    /// The IR of the function at `index`. Those with no name are paired in order, as in llc.
    pub fn ir<'m>(&self, index: usize, module: &'m Module<'m>) -> Option<&'m ir::Function<'m>> {
        match self.unnamed.binary_search(&index) {
            Ok(position) => module.unnamed_function(position),
            Err(_) => module.function_named(self.get(index)?),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Option<&str>> {
        self.written.iter().map(|name| Some(&*name.as_ref()?.0))
    }

    pub fn get(&self, index: usize) -> Option<&str> {
        Some(&self.written[index].as_ref()?.0)
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    pub(super) fn duplicates(&self) -> impl Iterator<Item = Diagnostic> {
        self.written.iter().flatten().filter_map(|(name, span)| {
            let (_, first) = self.written[self.position(name)?].as_ref()?;
            // llc makes a new function for each empty name.
            if first == span || name.is_empty() {
                return None;
            }
            let message = format!("there is already a function named `{name}`");
            let mut diagnostic = Diagnostic::new(&DUPLICATE_FUNCTION, *span, message);
            diagnostic.function = Some(name.clone());
            diagnostic.related.push(Related { span: *first, message: "first defined here".into() });
            diagnostic.llc_refusal = Some(LlcRefusal {
                offset: span.start,
                words: format!("redefinition of machine function '{name}'"),
                is_missing_key: false,
            });
            Some(diagnostic)
        })
    }
}
