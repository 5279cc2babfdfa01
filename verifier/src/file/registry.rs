//! The list of all rules.

use super::{allow, names, releases, targets, text, verdict};
use crate::diagnostic::SKIPPED_CHECK;
use crate::{Rule, backend, compare, resolve, rules, spelling};

pub(super) fn declared() -> impl Iterator<Item = &'static Rule> {
    let of_files = [text::RULES, targets::RULES, names::RULES, allow::RULES, verdict::RULES].into_iter().flatten();
    resolve::RULES
        .iter()
        .chain(of_files)
        .chain(compare::RULES)
        .copied()
        .chain([&SKIPPED_CHECK, &releases::OUTDATED_TEST])
        .chain(rules::declared())
        .chain(backend::rules())
}

impl Rule {
    /// Every rule, by name.
    pub fn all() -> impl Iterator<Item = &'static Rule> {
        let mut rules: Vec<_> = declared().collect();
        rules.sort_by_key(|rule| rule.name);
        rules.into_iter()
    }

    pub fn named(name: &str) -> Option<&'static Rule> {
        declared().find(|rule| rule.name == name)
    }

    /// As [`Rule::named`], for a name that a user typed.
    pub fn find(name: &str) -> Result<&'static Rule, UnknownRule> {
        Rule::named(name).ok_or_else(|| UnknownRule {
            name: name.to_owned(),
            nearest: spelling::nearest(name, Rule::all().map(|rule| rule.name)),
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("there is no rule `{name}`; {}", match .nearest {
    Some(nearest) => format!("did you mean `{nearest}`?"),
    None => "`mirverify rules` lists them".to_owned(),
})]
pub struct UnknownRule {
    pub name: String,
    pub nearest: Option<&'static str>,
}
