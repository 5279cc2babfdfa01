//! Checks that were skipped. A clean result must mean checked, so each gets a note.

use mir::Span;

use super::{Diagnostic, Message, Severity};
use crate::rule;

rule! {
    /// A check was skipped, because something that it depends on is not known.
    ///
    /// The note names the checks and the reason, and the summary counts the functions that have such a note. What is
    /// skipped because of an error gets a note only if that error is switched off.
    pub static SKIPPED_CHECK: Note "skipped-check"
    bad "failedISel: true\n\nS_ENDPGM 0"
    good "failedISel: false\n\nS_ENDPGM 0"
}

/// Why checks are skipped.
#[derive(Debug, Clone)]
pub struct Reason {
    span: Span,
    /// Completes "not checked, because".
    words: Message,
    is_fault: bool,
}

impl Reason {
    /// Something that mirverify cannot know.
    pub fn new(span: Span, words: impl Into<Message>) -> Reason {
        Reason { span, words: words.into(), is_fault: false }
    }

    /// Something that has a finding of its own. While the user sees an error in the function, that says enough.
    pub fn fault(span: Span, words: impl Into<Message>) -> Reason {
        Reason { is_fault: true, ..Reason::new(span, words) }
    }
}

/// The skipped checks of one function, by their reason.
#[derive(Default)]
pub(super) struct Skipped(Vec<(Reason, Vec<&'static str>)>);

impl Skipped {
    /// Only a check's first reason is kept.
    pub fn add(&mut self, check: &'static str, reason: impl FnOnce() -> Reason) {
        if self.0.iter().any(|(_, checks)| checks.contains(&check)) {
            return;
        }
        let reason = reason();
        match self.0.iter_mut().find(|(known, _)| known.words == reason.words) {
            Some((_, checks)) => checks.push(check),
            None => self.0.push((reason, vec![check])),
        }
    }

    pub fn into_notes(self) -> impl Iterator<Item = Diagnostic> {
        self.0.into_iter().map(|(Reason { span, words, is_fault }, checks)| {
            let mut message = words;
            message.prepend("not checked, because ");
            message.push_str(&format!(": {}", checks.join(", ")));
            Diagnostic {
                follows_from_fault: is_fault,
                skipped_checks: checks,
                ..Diagnostic::new(&SKIPPED_CHECK, span, message)
            }
        })
    }
}

/// Drops from one function's diagnostics the notes that its errors make needless.
pub fn drop_needless_notes(found: &mut Vec<Diagnostic>) {
    if found.iter().any(|diagnostic| diagnostic.severity() == Severity::Error) {
        found.retain(|diagnostic| !diagnostic.follows_from_fault);
    }
}
