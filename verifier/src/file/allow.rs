//! Comments that switch rules off, `; mirverify: allow(RULE, ...)`, or on: `# mirverify: stage(final)`.

use std::cmp::Reverse;

use memchr::{memmem, memrchr};
use mir::{Outline, Span};
use model::diagnostic::{Diagnostic, Fix, Registry, Rule};
use model::rule;

pub(crate) static RULES: &[&Rule] = &[&INVALID_ALLOW];

rule! {
    /// A `mirverify: allow(...)` comment names no known rule, or a `stage(...)` no known stage.
    ///
    /// After code, `; mirverify: allow(RULE, ...)` switches rules off for that line, and on a line of its own for the
    /// next line of code. Anywhere above a function's first block it holds for the function, and above the file's first
    /// `---` for the file. Outside a body the comment starts with `#`.
    pub(super) static INVALID_ALLOW: Warning "invalid-allow"
    bad "# mirverify: allow(unknown-cpus)\n---\nname: f\n"
    good "# mirverify: allow(unknown-cpu)\n---\nname: f\n"
}

const KEYWORD: &str = "mirverify:";
/// The scopes that are declared final are stored like those of a rule with this name.
const FINAL: &str = "stage(final)";

pub(crate) struct Allowances {
    /// By rule, then in text order. No two of one rule overlap.
    scopes: Vec<(&'static str, Span)>,
}

impl Allowances {
    /// Faulty comments are added to `found`.
    pub fn read(text: &str, outline: &Outline, registry: &Registry, found: &mut Vec<Diagnostic>) -> Allowances {
        let mut scopes = Vec::new();
        let mut finder =
            ScopeFinder { text, outline, preamble_end: None, next_code: Span::default(), header: Span::default() };
        let mut line = Span::default();
        for at in memmem::find_iter(text.as_bytes(), KEYWORD) {
            if at < line.end as usize {
                continue;
            }
            line = line_around(text, at);
            let Some(code) = text[line.start as usize..at].trim_end().strip_suffix([';', '#']) else { continue };
            let directive = text[at + KEYWORD.len()..line.end as usize].trim();
            if directive.starts_with("allow") {
                let scope = finder.scope(line, !is_code(code));
                scopes.extend(rules_in(directive, text, registry, found).into_iter().map(|name| (name, scope)));
            } else if directive.starts_with("stage") && says_final(directive, text, found) {
                let scope = finder.scope(line, !is_code(code));
                scopes.push((FINAL, finder.whole_functions(scope)));
            }
        }
        scopes.sort_unstable_by_key(|&(rule, scope)| (rule, scope.start, Reverse(scope.end)));
        scopes.dedup_by(|inner, outer| inner.0 == outer.0 && outer.1.covers(inner.1));
        Allowances { scopes }
    }

    pub fn cover(&self, diagnostic: &Diagnostic) -> bool {
        let place = Span::at(diagnostic.span.start);
        self.allow(diagnostic.rule.name, place) || diagnostic.kind.is_some_and(|kind| self.allow(kind.name, place))
    }

    pub fn declare_final(&self, function: Span) -> bool {
        self.allow(FINAL, Span::at(function.start))
    }

    /// The rules that are off in all of `span`, and the stage if one is declared.
    pub fn covering(&self, span: Span) -> impl Iterator<Item = &'static str> {
        let next_rule = |&rule: &&str| self.scopes.get(self.scopes.partition_point(|&(name, _)| name <= rule));
        let rules = std::iter::successors(self.scopes.first(), move |(rule, _)| next_rule(rule));
        rules.map(|&(rule, _)| rule).filter(move |rule| self.allow(rule, span))
    }

    fn allow(&self, rule: &str, span: Span) -> bool {
        let after = self.scopes.partition_point(|&(name, scope)| (name, scope.start) <= (rule, span.start));
        self.scopes[..after].last().is_some_and(|&(name, scope)| name == rule && scope.covers(span))
    }
}

fn says_final(directive: &str, text: &str, found: &mut Vec<Diagnostic>) -> bool {
    let is_final = argument(directive, "stage").is_some_and(|stage| stage.trim() == "final");
    if !is_final {
        found.push(Diagnostic::new(&INVALID_ALLOW, Span::of(directive, text), format!("expected `{FINAL}`")));
    }
    is_final
}

/// What stands in the parentheses after `word`. A reason may follow them.
fn argument<'a>(directive: &'a str, word: &str) -> Option<&'a str> {
    Some(directive.strip_prefix(word)?.trim_start().strip_prefix('(')?.split_once(')')?.0)
}

fn rules_in(directive: &str, text: &str, registry: &Registry, found: &mut Vec<Diagnostic>) -> Vec<&'static str> {
    let Some(list) = argument(directive, "allow").filter(|list| !list.trim().is_empty()) else {
        found.push(Diagnostic::new(&INVALID_ALLOW, Span::of(directive, text), "expected `allow(RULE, ...)`"));
        return Vec::new();
    };
    let mut rules = Vec::new();
    for name in list.split(',').map(str::trim).filter(|name| !name.is_empty()) {
        match registry.kind_named(name).map_or_else(|| registry.find(name).map(|rule| rule.name), |kind| Ok(kind.name))
        {
            Ok(name) => rules.push(name),
            Err(unknown) => {
                let span = Span::of(name, text);
                let mut diagnostic = Diagnostic::new(&INVALID_ALLOW, span, unknown.to_string());
                diagnostic
                    .fixes
                    .extend(unknown.nearest.map(|name| Fix::offered(format!("Replace with `{name}`"), span, name)));
                found.push(diagnostic);
            }
        }
    }
    rules
}

/// Finds the scopes of comments in text order, and remembers its last answers so that no text is searched twice.
struct ScopeFinder<'a> {
    text: &'a str,
    outline: &'a Outline,
    /// Where the first `---` or the first code is.
    preamble_end: Option<u32>,
    next_code: Span,
    /// From the start of a function to its first block.
    header: Span,
}

impl ScopeFinder<'_> {
    /// Widens a scope inside a function to all of it.
    fn whole_functions(&self, scope: Span) -> Span {
        let functions = &self.outline.functions;
        let around = functions[..functions.partition_point(|function| function.start <= scope.start)].last();
        around.filter(|function| !scope.covers(**function)).copied().unwrap_or(scope)
    }

    fn scope(&mut self, line: Span, is_alone: bool) -> Span {
        let (text, functions) = (self.text, &self.outline.functions);
        let preamble_end = *self.preamble_end.get_or_insert_with(|| {
            let first = text.lines().find(|line| is_code(line) || line.starts_with("---"));
            first.map_or(u32::MAX, |line| Span::of(line, text).start)
        });
        if line.start < preamble_end {
            return Span::new(0, text.len());
        }
        if is_alone && self.next_code.start <= line.start {
            let next = text[line.end as usize..].lines().find(|line| is_code(line));
            self.next_code = next.map_or(Span::at(text.len() as u32), |next| Span::of(next, text));
        }
        let code = if is_alone { self.next_code } else { line };
        let index = functions.partition_point(|function| function.start <= code.end);
        let Some(&function) = functions[..index].last() else { return Span::new(0, text.len()) };
        if self.header.is_empty() || self.header.start != function.start {
            let first_block = text[function].lines().find(|line| line.trim_start().starts_with("bb."));
            self.header = first_block.map_or(function, |line| Span { end: Span::of(line, text).start, ..function });
        }
        let names_function = ["name:", "body:"].iter().any(|key| text[line].starts_with(key));
        if line.start < self.header.end && (is_alone || names_function) { function } else { code }
    }
}

fn line_around(text: &str, at: usize) -> Span {
    let start = memrchr(b'\n', &text.as_bytes()[..at]).map_or(0, |newline| newline + 1);
    Span::of(text[start..].lines().next().unwrap_or_default(), text)
}

fn is_code(line: &str) -> bool {
    let line = line.trim_start_matches('\u{feff}').trim();
    !line.is_empty() && !["#", ";", "---", "..."].iter().any(|start| line.starts_with(start))
}
