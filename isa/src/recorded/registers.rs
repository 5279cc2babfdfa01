//! Which registers a function reserves, and which it must save.
//!
//! Registers that always fare alike share a rule: a decision tree over the triple, the features and the function.

use crate::format::{ChoiceRecord, Question, RegisterRuleRecord, Verdict};
use crate::{Reg, Subtarget};

// Description files hold these numbers.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Duty {
    Reserved,
    CalleeSaved,
}

/// Something that may be true of a function.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Circumstance<'a> {
    /// The IR function has the attribute, and with this value if there is one.
    Attribute(&'a str, Option<&'a str>),
    Convention(&'a str),
    /// This key of the header is true.
    Header(&'a str),
    /// This key of `frameInfo` is true.
    Frame(&'a str),
    /// The frame needs at least so many bytes of alignment.
    Alignment(u64),
    VariableSized,
    SizedFrame,
    SwiftError,
    /// llc is given this `-relocation-model`.
    Relocation(&'a str),
}

impl<'a> Circumstance<'a> {
    /// `None` for one that a later extractor knows.
    pub(crate) fn parse(name: &'a str) -> Option<Self> {
        let (kind, rest) = name.split_once(':').unwrap_or((name, ""));
        Some(match (kind, rest.split_once('=')) {
            ("attribute", Some((key, value))) => Self::Attribute(key, Some(value)),
            ("attribute", None) => Self::Attribute(rest, None),
            ("convention", _) => Self::Convention(rest),
            ("header", _) => Self::Header(rest),
            ("frame", _) => Self::Frame(rest),
            ("alignment", _) => Self::Alignment(rest.parse().ok()?),
            ("variable-sized", _) => Self::VariableSized,
            ("sized-frame", _) => Self::SizedFrame,
            ("swifterror", _) => Self::SwiftError,
            ("relocation", _) => Self::Relocation(rest),
            _ => return None,
        })
    }
}

/// What is known of a function, beyond its subtarget.
pub trait Situation {
    fn holds(&self, circumstance: Circumstance) -> Option<bool>;

    fn knows_cpu(&self) -> bool;

    /// Whether the ABI is the one that goes with the triple.
    fn knows_abi(&self) -> bool;
}

#[derive(Clone, Copy)]
pub struct RegisterRule<'s> {
    subtarget: &'s Subtarget,
    record: &'static RegisterRuleRecord,
}

impl Subtarget {
    /// A register that is in no rule never has the duty.
    pub fn register_rules(&self, duty: Duty) -> Option<impl Iterator<Item = RegisterRule<'_>>> {
        let tables = &self.description().tables;
        let rules = tables.duties.get(duty as usize)?.of(tables.register_rules);
        Some(rules.iter().map(|record| RegisterRule { subtarget: self, record }))
    }
}

impl RegisterRule<'_> {
    pub fn registers(self) -> impl Iterator<Item = Reg> {
        self.record.registers.members(self.subtarget.description().tables.bytes).map(Reg::from_index)
    }

    /// Whether the registers have the duty. `None` if that depends on something that is not known.
    pub fn applies(self, situation: &impl Situation) -> Option<bool> {
        let nodes = self.record.decisions.of(self.subtarget.description().tables.decisions);
        // Where a question has no answer both branches are walked, and all the leaves that are reached must agree.
        let (mut at, mut passed_over, mut verdict) = (0, Vec::new(), None);
        loop {
            let node = nodes.get(at)?;
            let next = if node.question == Question::LEAF {
                if *verdict.get_or_insert(node.subject) != node.subject || node.subject == Verdict::MAYBE {
                    return None;
                }
                let Some(next) = passed_over.pop() else { return Some(node.subject == Verdict::YES) };
                next
            } else {
                let (answer, if_no) = (self.answer(node, situation), node.if_no.get() as usize);
                passed_over.extend(answer.is_none().then_some(if_no));
                if answer == Some(false) { if_no } else { at + 1 }
            };
            // A tree is laid out in the order of this walk, so only a damaged one leads back.
            at = Some(next).filter(|&next| next > at)?;
        }
    }

    fn answer(self, node: &ChoiceRecord, situation: &impl Situation) -> Option<bool> {
        let (description, subject) = (self.subtarget.description(), usize::from(node.subject.get()));
        let tables = &description.tables;
        match node.question {
            Question::HAS_FEATURE => Some(self.subtarget.features.contains(subject)),
            Question::HAS_FEATURE_OF_CPU => situation.knows_cpu().then(|| self.subtarget.features.contains(subject)),
            Question::TRIPLE_IS_OF_KIND if situation.knows_abi() => {
                let kind = crate::format::present(self.subtarget.answers_in(description)?.kind)?;
                Some(usize::from(kind) == subject)
            }
            Question::CIRCUMSTANCE_HOLDS => {
                situation.holds(Circumstance::parse(tables.text(*tables.circumstances.get(subject)?))?)
            }
            _ => None,
        }
    }
}
