//! A file's faults, in a form that stays the same while the text around them changes.

use model::diagnostic::{Diagnostic, Rule, RuleSet, Severity};
use verifier::{File, Options};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fault {
    pub rule: &'static str,
    function: Option<String>,
    /// Of the instruction that it is on, or empty.
    opcode: String,
    headlines: Vec<String>,
    pub is_error: bool,
}

impl Fault {
    /// One that no rule reports.
    pub fn new(kind: &'static str, function: &str, opcode: &str) -> Fault {
        Fault {
            rule: kind,
            function: Some(function.to_owned()),
            opcode: opcode.to_owned(),
            headlines: Vec::new(),
            is_error: false,
        }
    }
}

/// The options under which [`faults`] sees all that it should. Switching a rule off does not make a text valid.
pub fn options(options: &Options, also: &[&'static Rule]) -> Options {
    let mut options = options.clone();
    let errors = options.registry.iter().filter(|rule| rule.severity == Severity::Error);
    options.rules = RuleSet::empty();
    for rule in errors.chain(also.iter().copied()) {
        options.rules.add(&RuleSet::singling_out(rule));
    }
    options
}

/// The errors, and the findings of some more rules. They are sorted.
pub fn faults(file: &File, also: &[&Rule]) -> Vec<Fault> {
    let counts =
        |found: &Diagnostic| found.severity() == Severity::Error || also.iter().any(|it| it.name == found.rule.name);
    let mut parsed: Option<mir::Function> = None;
    let fault = |found: Diagnostic| {
        let functions = &file.outline.functions;
        let around = functions.get(functions.partition_point(|function| function.end < found.span.start));
        if parsed.as_ref().map(|function| &function.span) != around {
            parsed = around.map(|&span| mir::Function::parse(file.text, span));
        }
        let instructions = parsed.as_ref().map_or(&[][..], |function| &function.body.instructions);
        let instr = instructions.get(instructions.partition_point(|instr| instr.span.end < found.span.start));
        let opcode = instr.filter(|instr| instr.span.touches(found.span.start)).map_or("", |it| &file.text[it.opcode]);
        let mut headlines: Vec<_> = found.llvm_headlines().map(str::to_owned).collect();
        headlines.sort();
        headlines.dedup();
        let is_error = found.severity() == Severity::Error;
        Fault { rule: found.rule.name, function: found.function, opcode: opcode.to_owned(), headlines, is_error }
    };
    let mut faults: Vec<_> = file.check().into_iter().filter(counts).map(fault).collect();
    faults.sort();
    faults
}

/// The first of the `new` faults that is not among the `old` ones, or is there less often. Both are sorted.
pub fn added<'a>(old: &[Fault], new: &'a [Fault]) -> Option<&'a Fault> {
    let mut old = old.iter();
    new.iter().find(|&fault| !old.any(|other| other == fault))
}
