//! Finds the CHECK lines of a file, and the function that each is about.
//!
//! More lines count as CHECK lines here than in the verifier: those after code, and those of any prefix that the text
//! names. A line that is overlooked here would silently stop matching.

use mir::lit::{Check, Script};
use mir::yaml::Node;
use mir::{Outline, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::pattern::Pattern;
use crate::text::lines;

/// A directive that names a function, so that those after it are about that function.
#[derive(Clone, Copy)]
struct Label {
    /// Its position among the file's functions.
    function: usize,
    offset: u32,
}

/// The patterns, by the start of the function that they are about. Under `None` are those that may be about any.
pub fn patterns<'a>(text: &'a str, outline: &Outline, script: &Script) -> FxHashMap<Option<u32>, Vec<Pattern<'a>>> {
    let mut patterns: FxHashMap<_, Vec<_>> = FxHashMap::default();
    let directives = directives(text, script);
    if directives.is_empty() {
        return patterns;
    }
    let functions = &outline.functions;
    let bodies: Vec<Span> = functions.iter().map(|&function| body(text, function)).collect();
    let by_name: FxHashMap<_, _> =
        functions.iter().enumerate().filter_map(|(at, &span)| Some((mir::Function::name(text, span)?.0, at))).collect();

    // The last label of each prefix, or `None` if that named no function.
    let mut labels: FxHashMap<&str, Option<Label>> = FxHashMap::default();
    for check @ Check { prefix, suffix, pattern, .. } in directives {
        let span = Span::of(pattern, text);
        let words = pattern.split(|c: char| !c.is_alphanumeric() && !"_.$-".contains(c));
        let named = words.rev().find_map(|word| by_name.get(word));
        let is_heading = pattern.trim_start().starts_with("name:") || pattern.contains("function");
        if suffix == "-LABEL" || (is_heading && named.is_some()) {
            labels.insert(prefix, named.map(|&function| Label { function, offset: span.start }));
        }
        let subject = subject(span, labels.get(prefix).copied().flatten(), &bodies);
        patterns.entry(subject.map(|at| functions[at].start)).or_default().push(Pattern::of_check(&check));
    }
    patterns
}

pub fn directives<'a>(text: &'a str, script: &Script) -> Vec<Check<'a>> {
    let mut prefixes = prefixes(text);
    prefixes.extend(script.check_prefixes.iter().map(String::as_str));
    let all_lines = lines(text, Span::new(0, text.len()));
    all_lines.filter_map(|line| Check::find(&text[line], |word| prefixes.contains(word))).collect()
}

fn body(text: &str, function: Span) -> Span {
    let syntax = mir::Function::parse(text, function);
    syntax.header.root(text).get("body").map_or(Span::at(function.end), Node::span)
}

/// The position of the function that a pattern is about: the one whose body holds it, or else that of its label, or
/// else the only one.
fn subject(pattern: Span, label: Option<Label>, bodies: &[Span]) -> Option<usize> {
    let next = bodies.partition_point(|body| body.end < pattern.end);
    let around = bodies.get(next).is_some_and(|body| body.covers(pattern)).then_some(next);
    // Lines after a function's code may be about the next one, if their label stood before that code's end.
    let still_holds = |label: &Label| {
        label.function + 1 == bodies.len() || !(label.offset..pattern.start).contains(&bodies[label.function].end)
    };
    let labelled = label.filter(still_holds).map(|label| label.function);
    around.or(labelled).or((bodies.len() == 1).then_some(0))
}

/// `CHECK`, and those that the text gives to FileCheck, even in a RUN line that is switched off.
fn prefixes(text: &str) -> FxHashSet<&str> {
    let lists = text.split("-check-prefix").skip(1).filter_map(|rest| {
        rest.trim_start_matches("es")
            .trim_start_matches(['=', ' ', '"', '\''])
            .split([' ', '"', '\'', '\r', '\n'])
            .next()
    });
    lists.flat_map(|list| list.split(',')).chain(["CHECK"]).collect()
}
