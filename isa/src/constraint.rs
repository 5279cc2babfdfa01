//! What the operands of a hand-written target accept. LLVM's tables have no place for most of this.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::ClassId;

/// What one operand accepts. It displays as a sentence fragment, such as `gpr32 or an immediate`.
#[derive(Clone, Debug)]
pub struct Constraint {
    pub(crate) cases: Vec<Case>,
}

impl Constraint {
    /// The first whose conditions hold is the one that applies. The last has no conditions.
    pub fn cases(&self) -> &[Case] {
        &self.cases
    }

    /// The choices, if they depend on nothing.
    pub fn fixed(&self) -> Option<&[Choice]> {
        if let [only] = &self.cases[..] { Some(&only.choices) } else { None }
    }
}

#[derive(Clone, Debug)]
pub struct Case {
    pub conditions: Vec<Condition>,
    pub choices: Vec<Choice>,
}

#[derive(Clone, Debug)]
pub enum Condition {
    /// [`crate::Subtarget::described_triple`] is one of these.
    Triple(Vec<Arc<str>>),
    /// The operand of this name, whose own constraint is fixed, is one of these immediates.
    Operand(Arc<str>, Vec<Choice>),
}

/// One thing that an operand may be.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Choice {
    /// With its name.
    Class(ClassId, Arc<str>),
    /// Any register but `$noreg`.
    Register,
    NoRegister,
    /// Any integer or floating-point constant.
    Immediate,
    Range(RangeInclusive<i64>),
    Named(Arc<str>, i64),
    /// An address that the assembler or the linker fills in.
    Symbol,
    Stack,
    Block,
    Anything,
}

impl Choice {
    /// Whether it allows this immediate.
    pub fn allows(&self, value: i64) -> bool {
        match self {
            Self::Range(range) => range.contains(&value),
            Self::Named(_, named) => *named == value,
            other => matches!(other, Self::Immediate | Self::Anything),
        }
    }

    pub fn is_register(&self) -> bool {
        matches!(self, Self::Class(..) | Self::Register | Self::NoRegister)
    }

    pub fn is_immediate(&self) -> bool {
        matches!(self, Self::Immediate | Self::Range(_) | Self::Named(..))
    }

    /// "a gpr32 register or `$noreg`". A long list is cut short.
    pub fn describe_all(choices: &[Choice]) -> String {
        const SHOWN: usize = 12;

        let mut words: Vec<_> = choices.iter().take(SHOWN).map(Choice::to_string).collect();
        if choices.len() > SHOWN {
            words.push(format!("one of {} more", choices.len() - SHOWN));
        }
        let last = words.pop().unwrap_or_default();
        if words.is_empty() { last } else { format!("{} or {last}", words.join(", ")) }
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Class(_, name) => write!(f, "a {name} register"),
            Self::Register => write!(f, "a register"),
            Self::NoRegister => write!(f, "`$noreg`"),
            Self::Immediate => write!(f, "an immediate"),
            Self::Range(range) => match (*range.start(), *range.end()) {
                (low, high) if low == high => write!(f, "{low}"),
                (low, high) => write!(f, "a number from {low} to {high}"),
            },
            Self::Named(name, value) => write!(f, "{value} ({name})"),
            Self::Symbol => write!(f, "a symbol"),
            Self::Stack => write!(f, "a stack object"),
            Self::Block => write!(f, "a block"),
            Self::Anything => write!(f, "anything"),
        }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Triple(triples) => write!(f, "the triple is {}", triples.join(" or ")),
            Self::Operand(name, values) => write!(f, "{name} is {}", Choice::describe_all(values)),
        }
    }
}

impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, case) in self.cases.iter().enumerate() {
            write!(f, "{}{}", if index == 0 { "" } else { "; else " }, Choice::describe_all(&case.choices))?;
            for (index, condition) in case.conditions.iter().enumerate() {
                write!(f, " {} {condition}", if index == 0 { "if" } else { "and" })?;
            }
        }
        Ok(())
    }
}
