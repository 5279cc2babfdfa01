//! Rules, and what is found against them.

mod kind;
mod message;
mod registry;
mod report;
mod rule;
mod rule_set;
mod skipped;
mod stage;
mod subject;

use std::borrow::Cow;
use std::fmt;

use mir::Span;

pub use self::kind::Kind;
pub use self::message::{Clause, Message};
pub use self::registry::{Registry, UnknownRule};
pub use self::report::{Finding, Report};
pub use self::rule::{Example, Rule};
pub use self::rule_set::RuleSet;
pub use self::skipped::{Reason, SKIPPED_CHECK, drop_needless_notes};
pub use self::stage::Stage;
pub use self::subject::{BlockId, InstrId, Subject};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Something that could not be checked, and why.
    Note,
    /// llc accepts it, but it is wrong or will fail later.
    Warning,
    /// llc refuses the function, or crashes while reading it.
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Severity::Note => "note",
            Severity::Warning => "warning",
            Severity::Error => "error",
        })
    }
}

/// One fault, on the narrowest text that is wrong.
#[derive(Debug, Clone)]
pub struct Diagnostic {
    pub rule: &'static Rule,
    pub kind: Option<Kind>,
    pub message: Message,
    pub span: Span,
    pub function: Option<String>,
    /// In a log, llc's name for the pass whose dump first shows the fault, such as `si-fold-operands`.
    pub pass: Option<String>,
    pub related: Vec<Related>,
    pub fixes: Vec<Fix>,
    /// What llc's verifier says about the fault. It is empty for what llc's parser refuses.
    pub llc_reports: Vec<LlcReport>,
    /// What llc's parser says, for the faults where tests match on its words.
    pub llc_refusal: Option<LlcRefusal>,
    /// This is an error in a lit test that means llc to fail.
    pub is_expected: bool,
    /// The stage that found it, and its rank among the function's findings.
    pub origin: (Stage, u32),
    /// This is a note on what another finding keeps from being checked.
    pub follows_from_fault: bool,
    /// For a note on skipped checks, their names.
    pub skipped_checks: Vec<&'static str>,
    /// For a finding about the file, the number of functions in which it leaves something unchecked.
    pub functions_affected: usize,
    /// That of the rule, unless a change in LLVM could explain the finding.
    pub severity: Severity,
    /// It depends on the release, though most findings of its rule do not.
    pub may_have_changed: bool,
    /// It is about a name that no release at hand has.
    pub is_unknown_everywhere: bool,
    /// It follows from the tables of the user's own build, so it holds even if the bundled tables differ.
    pub is_by_the_build: bool,
}

impl Diagnostic {
    pub fn new(rule: &'static Rule, span: Span, message: impl Into<Message>) -> Diagnostic {
        Diagnostic {
            rule,
            kind: None,
            message: message.into(),
            span,
            function: None,
            pass: None,
            related: Vec::new(),
            fixes: Vec::new(),
            llc_reports: Vec::new(),
            llc_refusal: None,
            is_expected: false,
            origin: Default::default(),
            follows_from_fault: false,
            skipped_checks: Vec::new(),
            functions_affected: 0,
            severity: rule.severity,
            may_have_changed: false,
            is_unknown_everywhere: false,
            is_by_the_build: false,
        }
    }

    pub fn mark_expected(&mut self) {
        self.is_expected = self.severity() == Severity::Error;
    }

    pub fn only_offer_fixes(&mut self) {
        for fix in &mut self.fixes {
            fix.safe = false;
        }
    }

    /// Whether this is an error that a change in LLVM could explain.
    pub fn depends_on_release(&self) -> bool {
        self.severity == Severity::Error && (self.may_have_changed || !self.rule.holds_in_every_release)
    }

    /// Makes an error a warning, because the user's LLVM may accept the code. `caveat` says why.
    pub fn soften(&mut self, caveat: &str) {
        self.severity = Severity::Warning;
        self.message.push_clause(Clause::Caveat, &format!(" ({caveat})"));
        self.only_offer_fixes();
    }

    /// Undoes [`Self::soften`], for a finding that llc may confirm. Its fixes stay offers.
    pub fn harden(&mut self) {
        self.severity = self.rule.severity;
        self.message.withdraw(Clause::Caveat);
    }

    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// The text between `*** Bad machine code: ` and ` ***` in each of llc's reports.
    pub fn llvm_headlines(&self) -> impl Iterator<Item = &str> {
        self.llc_reports.iter().map(|report| &*report.headline)
    }
}

/// Another place that explains a diagnostic.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Related {
    pub span: Span,
    pub message: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fix {
    pub title: String,
    /// The fix keeps the meaning, so it may be applied without asking.
    pub safe: bool,
    /// In text order, and not overlapping.
    pub edits: Vec<Edit>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

impl Fix {
    pub fn safe(title: impl Into<String>, span: Span, text: impl Into<String>) -> Fix {
        Fix { title: title.into(), safe: true, edits: vec![Edit { span, text: text.into() }] }
    }

    /// A fix that may change the meaning, so the user has to choose it.
    pub fn offered(title: impl Into<String>, span: Span, text: impl Into<String>) -> Fix {
        Fix { safe: false, ..Fix::safe(title, span, text) }
    }
}

/// An error of llc's parser.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LlcRefusal {
    /// Where llc puts its caret.
    pub offset: u32,
    pub words: String,
    /// The fault is a missing key, so llc has no text to underline.
    pub is_missing_key: bool,
}

/// One `*** Bad machine code ***` report.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LlcReport {
    pub headline: Cow<'static, str>,
    pub subject: Subject,
    /// The lines that llc prints after those that name the subject.
    pub detail: Option<String>,
    /// Other instructions that llc prints last, each with the words before it.
    pub quoted: Vec<(String, InstrId)>,
    /// Sorting a function's reports by this gives llc's order.
    pub order: [u32; 5],
}
