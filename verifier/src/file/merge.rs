//! Makes one list of what was found in a function for each of several targets.

use model::diagnostic::{Diagnostic, Severity};
use rustc_hash::FxHashMap;

use crate::Target;

/// `by_target` has one list for each of `targets`. The result is in source order.
pub(crate) fn across_targets(targets: &[Target], by_target: impl Iterator<Item = Vec<Diagnostic>>) -> Vec<Diagnostic> {
    if targets.len() == 1 {
        return by_target.reduce(|first, _| first).unwrap_or_default();
    }
    let mut merged: Vec<(Diagnostic, Vec<&Target>)> = Vec::new();
    let mut positions = FxHashMap::default();
    for (target, found) in targets.iter().zip(by_target) {
        for diagnostic in found {
            // "gfx900 lacks this" and "gfx906 lacks this" are one finding.
            let message = &diagnostic.message;
            let wording =
                if named_cpu(target, &diagnostic).is_some() { message.without_cpu() } else { message.to_string() };
            let key = (diagnostic.rule.name, diagnostic.span, wording);
            let position = *positions.entry(key).or_insert(merged.len());
            match merged.get_mut(position) {
                Some((first, holders)) => {
                    absorb(first, diagnostic);
                    if holders.last() != Some(&target) {
                        holders.push(target);
                    }
                }
                None => merged.push((diagnostic, vec![target])),
            }
        }
    }
    merged.sort_by_key(|(diagnostic, _)| diagnostic.span.start);
    merged.into_iter().map(|(diagnostic, holders)| qualify(diagnostic, &holders, targets)).collect()
}

/// For targets that are only guesses: the list with the fewest errors. No more lists are made once one is empty.
pub(crate) fn most_lenient(by_target: impl Iterator<Item = Vec<Diagnostic>>) -> Vec<Diagnostic> {
    let mut lists = Vec::new();
    for found in by_target {
        if found.is_empty() {
            return found;
        }
        lists.push(found);
    }
    let errors = |found: &[Diagnostic]| found.iter().filter(|found| found.severity() == Severity::Error).count();
    lists.into_iter().min_by_key(|found| (errors(found), found.len())).unwrap_or_default()
}

/// The target's CPU, if the message names it.
fn named_cpu<'t>(target: &'t Target, diagnostic: &Diagnostic) -> Option<&'t str> {
    target.cpu.as_deref().filter(|&cpu| diagnostic.message.cpu() == Some(cpu))
}

fn absorb(first: &mut Diagnostic, other: Diagnostic) {
    first.is_expected &= other.is_expected;
    for fix in &mut first.fixes {
        fix.safe &= other.fixes.contains(fix);
    }
    for report in other.llc_reports {
        if first.llvm_headlines().all(|headline| headline != report.headline) {
            first.llc_reports.push(report);
        }
    }
}

/// Says which targets the finding holds for, unless that is plain.
fn qualify(mut diagnostic: Diagnostic, holders: &[&Target], targets: &[Target]) -> Diagnostic {
    if holders.len() < targets.len() {
        // What fixes the code for one target may break it for another.
        diagnostic.only_offer_fixes();
    }
    let labels: Vec<String> = holders.iter().map(|target| label(target, targets)).collect();
    let suffix = match named_cpu(holders[0], &diagnostic) {
        Some(cpu) if labels == [cpu] => return diagnostic,
        Some(cpu) if labels[0] == cpu => format!(" (also on {})", labels[1..].join(", ")),
        None if holders.len() == targets.len() => return diagnostic,
        _ => format!(" (on {})", labels.join(", ")),
    };
    diagnostic.message.push_str(&suffix);
    diagnostic
}

/// Just enough to tell `target` from the others.
fn label(target: &Target, targets: &[Target]) -> String {
    let cpu = target.cpu.as_deref().filter(|cpu| !cpu.is_empty());
    let with_same_cpu = || targets.iter().filter(|other| other.cpu == target.cpu);
    let needs_triple = cpu.is_none() || with_same_cpu().any(|other| other.triple != target.triple);
    let needs_features =
        with_same_cpu().any(|other| other.triple == target.triple && other.features != target.features);
    let parts = [
        needs_triple.then(|| target.triple.to_string()),
        cpu.map(str::to_owned),
        needs_features.then(|| match target.features.as_str() {
            "" => "with no -mattr".to_owned(),
            features => format!("with {features}"),
        }),
        target.frame_pointer.map(|kind| format!("-frame-pointer={kind}")),
        target.realigns_stack.then(|| "-stackrealign".to_owned()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use isa::Triple;
    use mir::Span;
    use model::diagnostic::{Fix, Message};

    use super::*;
    use crate::file::names::DUPLICATE_FUNCTION;

    /// Each row is a CPU, its features, and the message of what is found for it. Gives the messages and `safe`.
    fn merged(rows: &[(&str, &str, Option<&str>)]) -> Vec<(String, bool)> {
        let target = |&(cpu, features, _): &(&str, &str, _)| {
            Target::new(Triple::parse("amdgcn"), Some(cpu.into()), features.into())
        };
        let diagnostic = |text: &str| {
            let message = match text.strip_prefix("not on ") {
                Some(cpu) => Message::naming_cpu("not on ", cpu, ""),
                None => Message::from(text),
            };
            let mut diagnostic = Diagnostic::new(&DUPLICATE_FUNCTION, Span::at(0), message);
            diagnostic.fixes.push(Fix::safe("Fix", Span::at(0), ""));
            diagnostic
        };
        let targets: Vec<Target> = rows.iter().map(target).collect();
        let found = across_targets(&targets, rows.iter().map(|row| Vec::from_iter(row.2.map(diagnostic))));
        found.into_iter().map(|found| (found.message.to_string(), found.fixes[0].safe)).collect()
    }

    #[test]
    fn a_fix_is_safe_only_if_every_target_wants_it() {
        assert_eq!(merged(&[("gfx900", "", Some("bad")), ("gfx906", "", Some("bad"))]), [("bad".into(), true)]);
        assert_eq!(merged(&[("gfx900", "", None), ("gfx906", "", Some("bad"))]), [("bad (on gfx906)".into(), false)]);
    }

    #[test]
    fn messages_that_differ_only_in_the_cpu_are_one() {
        let found = merged(&[("gfx900", "", Some("not on gfx900")), ("gfx906", "", Some("not on gfx906"))]);
        assert_eq!(found, [("not on gfx900 (also on gfx906)".into(), true)]);
        assert_eq!(merged(&[("gfx900", "", Some("not on gfx900")), ("gfx906", "", None)])[0].0, "not on gfx900");
    }

    #[test]
    fn a_cpu_that_is_only_part_of_the_words_does_not_split_a_finding() {
        let row = |cpu| (cpu, "", Some("bad since gfx90a"));
        assert_eq!(merged(&[row("gfx90a"), row("gfx942")]), [("bad since gfx90a".into(), true)]);
    }

    #[test]
    fn targets_with_one_cpu_are_told_apart_by_their_features() {
        let found = merged(&[("gfx900", "", Some("a")), ("gfx900", "+xnack", Some("b")), ("", "", Some("b"))]);
        assert_eq!([&found[0].0, &found[1].0], ["a (on gfx900 with no -mattr)", "b (on gfx900 with +xnack, amdgcn)"]);
    }
}
