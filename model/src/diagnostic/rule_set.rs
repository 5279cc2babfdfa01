//! The rules that the user wants.

use rustc_hash::FxHashSet;

use super::Rule;

/// The rules whose findings are reported.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RuleSet {
    names: FxHashSet<&'static str>,
    /// Those that the user has named one by one, and not as a part of `default` or `all`.
    singled_out: FxHashSet<&'static str>,
}

impl RuleSet {
    pub fn empty() -> RuleSet {
        RuleSet::of([])
    }

    pub fn of(rules: impl IntoIterator<Item = &'static Rule>) -> RuleSet {
        let names = rules.into_iter().map(|rule| rule.name).collect();
        RuleSet { names, singled_out: FxHashSet::default() }
    }

    pub fn singling_out(rule: &'static Rule) -> RuleSet {
        RuleSet { singled_out: [rule.name].into_iter().collect(), ..RuleSet::of([rule]) }
    }

    pub fn singles_out(&self, rule: &Rule) -> bool {
        self.singled_out.contains(rule.name)
    }

    pub fn add(&mut self, other: &RuleSet) {
        self.names.extend(&other.names);
        self.singled_out.extend(&other.singled_out);
    }

    pub fn remove(&mut self, other: &RuleSet) {
        self.names.retain(|name| !other.names.contains(name));
    }

    pub fn contains(&self, rule: &Rule) -> bool {
        self.names.contains(rule.name)
    }

    pub fn contains_any(&self, rules: &[&Rule]) -> bool {
        rules.iter().any(|rule| self.contains(rule))
    }
}
