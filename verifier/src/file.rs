//! A file, ready to have its functions checked one by one.

use std::sync::OnceLock;

use mir::ir::Module;
use mir::{Outline, Span};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::model::Function;
use crate::report::Report;
use crate::{Diagnostic, Options, Target, choice, resolve, rules};

pub struct File<'a> {
    pub text: &'a str,
    pub options: &'a Options,
    pub outline: Outline,
    pub module: Option<Module<'a>>,
    /// Never empty.
    pub targets: Vec<Target>,
    functions_by_name: OnceLock<FxHashMap<String, Span>>,
}

impl<'a> File<'a> {
    /// Finds the file's functions and targets. This reads none of the machine code.
    pub fn open(text: &'a str, options: &'a Options) -> File<'a> {
        let outline = Outline::of(text);
        let module = outline.module.map(|span| Module::skim(text, span));
        let targets = choice::targets(module.as_ref(), options);
        File { text, options, outline, module, targets, functions_by_name: OnceLock::new() }
    }

    /// Everything that is wrong with the file, in source order.
    pub fn check(&self) -> Vec<Diagnostic> {
        self.outline.functions.par_iter().flat_map_iter(|&span| self.check_function(span)).collect()
    }

    /// Checks one of the [`Outline::functions`] for every target.
    pub fn check_function(&self, span: Span) -> Vec<Diagnostic> {
        let syntax = mir::Function::parse(self.text, span);
        self.targets.iter().flat_map(|target| self.analyse(&syntax, target).1).collect()
    }

    /// The model of a function for one target, and its faults in source order.
    pub fn analyse<'f>(&'f self, syntax: &'f mir::Function, target: &Target) -> (Function<'f>, Vec<Diagnostic>) {
        let mut report = Report::default();
        let function = resolve::function(self, syntax, target, &mut report);
        rules::run(&function, &mut report);
        let diagnostics = report.finish(&function);
        (function, diagnostics)
    }

    /// The first machine function of this name.
    pub(crate) fn function_named(&self, name: &str) -> Option<Span> {
        let name_of = |span| Some(mir::Function::name(self.text, span)?.0);
        let named = || self.outline.functions.iter().rev().filter_map(|&span| Some((name_of(span)?, span))).collect();
        self.functions_by_name.get_or_init(named).get(name).copied()
    }

    /// The model alone, with no rule run.
    pub fn resolve<'f>(&'f self, syntax: &'f mir::Function, target: &Target) -> Function<'f> {
        resolve::function(self, syntax, target, &mut Report::default())
    }
}
