//! Applies the safe fixes of diagnostics to their text.

use std::collections::BTreeMap;

use mir::lit::Script;
use model::diagnostic::{Diagnostic, Edit, Rule, Severity};

use crate::Refusal;

/// Fixes that touch each other take a round each. Only fixes that undo each other come near this.
const MAX_ROUNDS: usize = 500;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("left unchanged, because the fixes did not settle in {MAX_ROUNDS} rounds")]
    Unsettled,
}

/// Applies safe fixes until none is left, as one fix may uncover the next fault. Returns the new text and what is
/// still wrong with it, or `None` if there was nothing to fix.
pub fn to_fixpoint(
    text: &str,
    found: &[Diagnostic],
    is_wanted: impl Fn(&Diagnostic) -> bool,
    diagnose: impl Fn(&str) -> Result<Vec<Diagnostic>, Refusal>,
) -> Result<Option<(String, Vec<Diagnostic>)>, Error> {
    let round = |text: &str, found: &[Diagnostic]| {
        let fixes =
            found.iter().filter(|found| is_wanted(found)).filter_map(|found| found.fixes.iter().find(|fix| fix.safe));
        Some(apply(text, fixes.map(|fix| &fix.edits[..]))).filter(|fixed| fixed != text)
    };
    let Some(mut fixed) = round(text, found) else { return Ok(None) };
    for _ in 0..MAX_ROUNDS {
        let remaining = diagnose(&fixed)?;
        match round(&fixed, &remaining) {
            Some(next) => fixed = next,
            None => return Ok(Some((fixed, remaining))),
        }
    }
    Err(Error::Unsettled)
}

/// A test that passes has CHECK lines for the text as it is, faults and all. So only an error that the test does not
/// expect has a safe fix, unless its rule `is_exempt`.
pub(super) fn spare_checks(script: &Script, found: &mut [Diagnostic], is_exempt: impl Fn(&Rule) -> bool) {
    if script.check_prefixes.is_empty() {
        return;
    }
    for diagnostic in found {
        let fails_test = diagnostic.severity() == Severity::Error && !diagnostic.is_expected;
        if !fails_test && !is_exempt(diagnostic.rule) {
            diagnostic.only_offer_fixes();
        }
    }
}

/// Applies each fix whole, unless it touches an earlier one, which may have made it wrong or needless.
pub fn apply<'a>(text: &str, fixes: impl Iterator<Item = &'a [Edit]>) -> String {
    let mut accepted: BTreeMap<(u32, usize), &Edit> = BTreeMap::new();
    for edits in fixes {
        let is_free = |edit: &Edit| {
            let before = accepted.range(..=(edit.span.end, usize::MAX)).rev().map(|(_, other)| other);
            before.take_while(|other| other.span.end >= edit.span.start).all(|other| extend_one_list(edit, other))
        };
        if edits.iter().all(is_free) {
            for edit in edits {
                accepted.insert((edit.span.start, accepted.len()), edit);
            }
        }
    }
    let line_ending = line_ending(text);
    let mut fixed = String::with_capacity(text.len());
    let mut copied = 0;
    for edit in accepted.values() {
        fixed += &text[copied..edit.span.start as usize];
        fixed += &edit.text.replace('\n', line_ending);
        copied = edit.span.end as usize;
    }
    fixed + &text[copied..]
}

/// Whether both append to the same list, each an item of its own.
fn extend_one_list(one: &Edit, other: &Edit) -> bool {
    let appends = |edit: &Edit| edit.span.is_empty() && edit.text.starts_with(", ");
    appends(one) && appends(other) && one.text != other.text
}

/// What a newline in an edit stands for in this text.
pub fn line_ending(text: &str) -> &'static str {
    if text.split_inclusive('\n').next().is_some_and(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" }
}

#[cfg(test)]
mod tests {
    use mir::Span;

    use super::*;

    fn applied(text: &str, fixes: &[&[(usize, usize, &str)]]) -> String {
        let edit = |&(start, end, text): &(usize, usize, &str)| Edit { span: Span::new(start, end), text: text.into() };
        let fixes: Vec<Vec<Edit>> = fixes.iter().map(|edits| edits.iter().map(edit).collect()).collect();
        apply(text, fixes.iter().map(Vec::as_slice))
    }

    #[test]
    fn a_fix_that_touches_an_earlier_one_waits_whole() {
        assert_eq!(applied("abcdefgh", &[&[(4, 6, "X")], &[(0, 1, "Y"), (5, 7, "Z")], &[(2, 3, "")]]), "abdXgh");
        assert_eq!(applied("ab", &[&[(1, 1, "X")], &[(1, 1, "X")]]), "aXb");
        assert_eq!(applied("abc", &[&[(1, 1, "X"), (1, 2, "Y")], &[(2, 3, "Z")]]), "aXYc");
    }

    #[test]
    fn items_are_appended_to_one_list_together() {
        assert_eq!(applied("a", &[&[(1, 1, ", b")], &[(1, 1, ", c")], &[(1, 1, ", b")]]), "a, b, c");
    }

    #[test]
    fn a_new_line_ends_like_the_others() {
        assert_eq!(applied("a\r\nb\r\n", &[&[(3, 3, "new\n")]]), "a\r\nnew\r\nb\r\n");
    }
}
