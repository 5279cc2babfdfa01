//! The rules that the user wants.

use rustc_hash::FxHashSet;

use super::{Diagnostic, Kind, Rule};

/// The rules whose findings are reported.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RuleSet {
    names: FxHashSet<&'static str>,
    /// Those that the user has named one by one, and not as a part of `default` or `all`.
    singled_out: FxHashSet<&'static str>,
    /// The kinds that the user has asked for by name, and those that the user has switched off.
    kinds: FxHashSet<Kind>,
    ignored_kinds: FxHashSet<Kind>,
    omits_cautions: bool,
}

impl RuleSet {
    pub fn empty() -> RuleSet {
        RuleSet::of([])
    }

    pub fn of(rules: impl IntoIterator<Item = &'static Rule>) -> RuleSet {
        let names = rules.into_iter().map(|rule| rule.name).collect();
        RuleSet { names, ..RuleSet::default() }
    }

    pub fn singling_out(rule: &'static Rule) -> RuleSet {
        RuleSet { singled_out: [rule.name].into_iter().collect(), ..RuleSet::of([rule]) }
    }

    pub fn of_kind(kind: Kind) -> RuleSet {
        RuleSet { kinds: [kind].into_iter().collect(), ..RuleSet::default() }
    }

    /// These rules, less the kinds that are only llc's caution and were not asked for by name.
    pub fn without_cautions(&self) -> RuleSet {
        RuleSet { omits_cautions: true, ..self.clone() }
    }

    pub fn singles_out(&self, rule: &Rule) -> bool {
        self.singled_out.contains(rule.name)
    }

    pub fn add(&mut self, other: &RuleSet) {
        self.names.extend(&other.names);
        self.singled_out.extend(&other.singled_out);
        self.kinds.extend(&other.kinds);
        self.ignored_kinds.retain(|kind| !other.kinds.contains(kind));
    }

    pub fn remove(&mut self, other: &RuleSet) {
        self.names.retain(|name| !other.names.contains(name));
        self.kinds.retain(|kind| !other.names.contains(kind.rule) && !other.kinds.contains(kind));
        self.ignored_kinds.extend(&other.kinds);
    }

    /// Whether any findings of the rule are wanted.
    pub fn contains(&self, rule: &Rule) -> bool {
        self.names.contains(rule.name) || self.kinds.iter().any(|kind| kind.rule == rule.name)
    }

    pub fn contains_kind(&self, kind: Kind) -> bool {
        self.kinds.contains(&kind) || (self.names.contains(kind.rule) && !self.leaves_out(kind))
    }

    /// Whether the kind is off even where its rule is on.
    pub fn leaves_out(&self, kind: Kind) -> bool {
        self.ignored_kinds.contains(&kind) || (self.omits_cautions && kind.is_caution && !self.kinds.contains(&kind))
    }

    pub fn wants(&self, found: &Diagnostic) -> bool {
        found.kind.map_or_else(|| self.names.contains(found.rule.name), |kind| self.contains_kind(kind))
    }

    pub fn contains_any(&self, rules: &[&Rule]) -> bool {
        rules.iter().any(|rule| self.contains(rule))
    }
}
