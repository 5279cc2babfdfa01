//! The language of constraints, such as `gpr32 | 0..15`, and the names that a file defines for it.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::source::{Fields, Result, Text, Value};
use super::template::{self, Bindings, Budget};
use crate::facts::Facts;
use crate::{Case, Choice, ClassId, Condition, Constraint};

/// Checking an operand takes time in proportion to this.
const MAX_SIZE: usize = 1024;

const KEYWORDS: [(&str, Choice); 7] = [
    ("reg", Choice::Register),
    ("noreg", Choice::NoRegister),
    ("imm", Choice::Immediate),
    ("symbol", Choice::Symbol),
    ("stack", Choice::Stack),
    ("block", Choice::Block),
    ("any", Choice::Anything),
];

/// Keywords, classes, sets of values, single values such as `segment.group`, and named constraints.
pub(super) struct Vocabulary<'b> {
    meanings: FxHashMap<String, Arc<Constraint>>,
    triples: Vec<(String, Arc<str>)>,
    budget: &'b Budget,
}

impl<'b> Vocabulary<'b> {
    pub fn read(root: Fields, facts: &Facts, budget: &'b Budget) -> Result<Self> {
        let triples = facts.variants.iter().map(|variant| (variant.triple.clone(), variant.triple[..].into()));
        let keywords = KEYWORDS.map(|(keyword, choice)| (keyword.to_owned(), fixed(vec![choice])));
        let mut this = Vocabulary { meanings: keywords.into_iter().collect(), triples: triples.collect(), budget };

        for (index, (name, _)) in root.entries("classes")?.into_iter().enumerate() {
            this.define(name, fixed(vec![Choice::Class(ClassId::from_index(index), name.text.into())]))?;
        }
        for (set, values) in root.entries("values")? {
            let (set_name, mut choices) = (set.name()?, Vec::new());
            for (name, value) in values.entries()? {
                let choice = Choice::Named(name.name()?.into(), value.integer()?);
                this.meanings.insert(format!("{set_name}.{}", name.text), fixed(vec![choice.clone()]));
                choices.push(choice);
            }
            if choices.is_empty() {
                return Err(set.fault("a set needs at least one value"));
            }
            this.define(set, fixed(choices))?;
        }
        for (names, definition) in root.entries("constraints")? {
            let constraint = this.definition(definition)?;
            for name in template::expand(names, &[], budget)? {
                this.define(names.becomes(&name), constraint.clone())?;
            }
        }
        Ok(this)
    }

    fn define(&mut self, name: Text, meaning: Arc<Constraint>) -> Result {
        check_size(size(&meaning), name)?;
        match self.meanings.insert(name.name()?.to_owned(), meaning) {
            None => Ok(()),
            Some(_) => Err(name.fault(format!("`{}` is already a keyword, class, set or constraint", name.text))),
        }
    }

    /// One string, or an array of cases.
    fn definition(&self, definition: Value) -> Result<Arc<Constraint>> {
        if definition.is_text() {
            return self.constraint(definition.text()?, &[]);
        }
        let mut cases: Vec<Case> = Vec::new();
        for case in definition.items() {
            if cases.last().is_some_and(|last| last.conditions.is_empty()) {
                return Err(case.fault("this case is never reached, as the one before it has no `when`"));
            }
            let case = case.fields(&["when", "is"])?;
            let conditions = case.entries("when")?.into_iter().map(|(subject, values)| self.condition(subject, values));
            let conditions = conditions.collect::<Result<_>>()?;
            let written = case.require("is")?.text()?;
            let constraint = self.constraint(written, &[])?;
            let choices = constraint.fixed().ok_or_else(|| written.fault("a case cannot have cases of its own"))?;
            self.budget.spend(choices.len(), written)?;
            cases.push(Case { conditions, choices: choices.to_vec() });
        }
        match cases.last() {
            Some(last) if last.conditions.is_empty() => Ok(Arc::new(Constraint { cases })),
            _ => Err(definition.fault("the cases must end with one that has no `when`")),
        }
    }

    fn condition(&self, subject: Text, values: Value) -> Result<Condition> {
        let values = values.text()?.split('|');
        if subject.text == "triple" {
            let known: Vec<_> = self.triples.iter().map(|(name, triple)| (&name[..], triple.clone())).collect();
            return values.map(|value| value.among("triple", &known)).collect::<Result<_>>().map(Condition::Triple);
        }
        let (operand, mut choices) = (subject.name()?, Vec::new());
        for value in values {
            let meaning = self.term(value, &format!("{operand}."))?;
            let immediates = meaning.fixed().filter(|choices| choices.iter().all(Choice::is_immediate));
            let immediates = immediates.ok_or_else(|| value.fault("a condition can only ask for an immediate"))?;
            self.budget.spend(immediates.len(), value)?;
            choices.extend_from_slice(immediates);
        }
        Ok(Condition::Operand(operand.into(), choices))
    }

    /// Terms between `|`, of which at most one has cases.
    pub fn constraint(&self, written: Text, bindings: &Bindings) -> Result<Arc<Constraint>> {
        let mut terms = Vec::new();
        for term in written.split('|') {
            for expanded in template::expand(term, bindings, self.budget)? {
                terms.push(self.term(term.becomes(expanded.trim()), "")?);
                check_size(terms.len(), written)?;
            }
        }
        if let [only] = &terms[..] {
            return Ok(only.clone());
        }
        let mut with_cases = terms.iter().filter(|term| term.fixed().is_none());
        let unconditional = fixed(Vec::new());
        let cases = &with_cases.next().unwrap_or(&unconditional).cases;
        if with_cases.next().is_some() {
            return Err(written.fault("only one of the terms may have cases"));
        }
        let total = terms.iter().map(|term| term.fixed().map_or(size(term), |fixed| fixed.len() * cases.len())).sum();
        check_size(total, written)?;
        self.budget.spend(total, written)?;
        let widen = |case: &Case| Case {
            conditions: case.conditions.clone(),
            choices: terms.iter().flat_map(|term| term.fixed().unwrap_or(&case.choices)).cloned().collect(),
        };
        Ok(Arc::new(Constraint { cases: cases.iter().map(widen).collect() }))
    }

    /// A number, a range or a name. Names that start with `scope` may be written without it.
    fn term(&self, term: Text, scope: &str) -> Result<Arc<Constraint>> {
        if term.text.is_empty() {
            return Err(term.fault("expected a class, a range or another constraint"));
        }
        if term.text.starts_with(|c: char| c.is_ascii_digit() || c == '-') {
            let (low, high) = term.split_once("..").unwrap_or((term, term));
            let range = number(low)?..=number(high)?;
            return if range.is_empty() {
                Err(term.fault("a range runs upwards, as in `-8..7`"))
            } else {
                Ok(fixed(vec![Choice::Range(range)]))
            };
        }
        let meaning = self.meanings.get(&[scope, term.text].concat()).or_else(|| self.meanings.get(term.text));
        let known = self.meanings.keys().map(|name| name.strip_prefix(scope).unwrap_or(name));
        let what = if scope.is_empty() { "class or constraint" } else { "value" };
        meaning.cloned().ok_or_else(|| term.unknown(what, known))
    }
}

fn fixed(choices: Vec<Choice>) -> Arc<Constraint> {
    Arc::new(Constraint { cases: vec![Case { conditions: Vec::new(), choices }] })
}

fn number(written: Text) -> Result<i64> {
    let digits = written.text.replace('_', "");
    let parsed = match digits.split_once("0x") {
        Some((sign @ ("" | "-"), hex)) => i64::from_str_radix(&[sign, hex].concat(), 16),
        _ => digits.parse(),
    };
    parsed.map_err(|_| written.fault("expected an integer that fits 64 signed bits"))
}

/// The choices and the values of conditions, in all cases.
fn size(constraint: &Constraint) -> usize {
    let values = |condition: &Condition| match condition {
        Condition::Triple(triples) => triples.len(),
        Condition::Operand(_, values) => values.len(),
    };
    constraint.cases.iter().map(|case| case.choices.len() + case.conditions.iter().map(values).sum::<usize>()).sum()
}

fn check_size(size: usize, at: Text) -> Result {
    if size <= MAX_SIZE { Ok(()) } else { Err(at.fault(format!("a constraint may list at most {MAX_SIZE} things"))) }
}
