//! The kinds of finding within one rule.

/// A part of a rule that users can name as they name a rule. Its findings are still those of the rule.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Kind {
    /// Stable. It starts with the name of the rule.
    pub name: &'static str,
    pub rule: &'static str,
    /// llc works around it, but the hardware is not known to need that. It is off by default in assembly.
    pub is_caution: bool,
}
