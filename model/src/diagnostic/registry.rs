//! The rules that a user can name.

use super::{Kind, Rule, RuleSet};

/// Several crates declare rules, so the program gathers them here and hands the list down.
pub struct Registry {
    /// Sorted by name.
    rules: Vec<&'static Rule>,
    kinds: Vec<Kind>,
}

impl Registry {
    pub fn of(rules: impl IntoIterator<Item = &'static Rule>) -> Registry {
        let mut rules = Vec::from_iter(rules);
        rules.sort_unstable_by_key(|rule| rule.name);
        Registry { rules, kinds: Vec::new() }
    }

    pub fn with_kinds(self, kinds: impl IntoIterator<Item = Kind>) -> Registry {
        Registry { kinds: Vec::from_iter(kinds), ..self }
    }

    pub fn kind_named(&self, name: &str) -> Option<Kind> {
        self.kinds.iter().find(|kind| kind.name == name).copied()
    }

    /// Every rule, by name.
    pub fn iter(&self) -> impl Iterator<Item = &'static Rule> {
        self.rules.iter().copied()
    }

    pub fn named(&self, name: &str) -> Option<&'static Rule> {
        let index = self.rules.binary_search_by_key(&name, |rule| rule.name).ok()?;
        Some(self.rules[index])
    }

    /// As [`Self::named`], for a name that a user typed.
    pub fn find(&self, name: &str) -> Result<&'static Rule, UnknownRule> {
        self.named(name).ok_or_else(|| UnknownRule {
            name: name.to_owned(),
            nearest: isa::spelling::nearest(
                name,
                self.iter().map(|rule| rule.name).chain(self.kinds.iter().map(|kind| kind.name)),
            ),
        })
    }

    /// The rules that are on unless the user says otherwise.
    pub fn defaults(&self) -> RuleSet {
        RuleSet::of(self.iter().filter(|rule| rule.on_by_default))
    }

    /// The named rules and kinds. `default` and `all` each stand for many.
    pub fn select<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Result<RuleSet, UnknownRule> {
        let mut set = RuleSet::empty();
        for name in names {
            set.add(&match name {
                "all" => RuleSet::of(self.iter()),
                "default" => self.defaults(),
                _ => match self.kind_named(name) {
                    Some(kind) => RuleSet::of_kind(kind),
                    None => RuleSet::singling_out(self.find(name)?),
                },
            });
        }
        Ok(set)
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
