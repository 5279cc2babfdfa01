//! Collects a function's findings and turns them into one diagnostic per fault.
//!
//! Rules report every symptom that llc would, and need not know of each other. Symptoms on the same text are merged
//! here, and those of an instruction that could not be understood are dropped.

use std::borrow::Cow;

use mir::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::skipped::Skipped;
use super::{
    BlockId, Clause, Diagnostic, Fix, InstrId, Kind, LlcRefusal, LlcReport, Message, Reason, Related, Rule, Severity,
    Stage, Subject,
};

#[derive(Default)]
pub struct Report {
    findings: Vec<Finding>,
    /// Fixes for errors that other passes report, each with the texts that such an error may blame.
    pending_fixes: Vec<([Span; 2], Fix)>,
    /// The places whose findings have no safe fix, whatever their own pass thought.
    distrusted: FxHashSet<Span>,
    skipped: Skipped,
}

pub struct Finding {
    diagnostic: Diagnostic,
    /// `None` until the step that made the finding is over.
    stage: Option<Stage>,
    instruction: Option<InstrId>,
    /// Findings with the same cause are one fault.
    cause: Span,
    explains_instruction: bool,
}

impl Report {
    /// A finding for which llc's verifier has no headline: one of its parser's errors, or a warning.
    pub fn add(&mut self, rule: &'static Rule, span: Span, message: impl Into<Message>) -> &mut Finding {
        let diagnostic = Diagnostic::new(rule, span, message);
        let finding = Finding { diagnostic, stage: None, instruction: None, cause: span, explains_instruction: false };
        let index = self.findings.len();
        self.findings.push(finding);
        &mut self.findings[index]
    }

    /// Gives `fix` to the error on the first of `causes` that has one, if any does.
    pub fn add_fix_to_error(&mut self, causes: [Span; 2], fix: Fix) {
        self.pending_fixes.push((causes, fix));
    }

    /// The fixes of what is found at `span` are only offered.
    pub fn distrust_fixes(&mut self, span: Span) {
        self.distrusted.insert(span);
    }

    /// Records that `check`, a noun such as "liveness", was skipped in all or a part of the function.
    pub fn skip(&mut self, check: &'static str, reason: impl FnOnce() -> Reason) {
        self.skipped.add(check, reason);
    }

    /// Drops the notes on skipped checks, for a function whose file has one note that covers them all.
    pub fn forget_skipped(&mut self) {
        self.skipped = Skipped::default();
    }

    /// The findings from number `first` on.
    pub fn since(&self, first: usize) -> impl Iterator<Item = &Diagnostic> {
        self.findings[first..].iter().map(|finding| &finding.diagnostic)
    }

    pub fn len(&self) -> usize {
        self.findings.len()
    }

    pub fn is_empty(&self) -> bool {
        self.findings.is_empty()
    }

    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(Finding::is_error)
    }

    /// Gives `stage` to the findings from number `first` on, unless they have one of their own.
    pub fn assign(&mut self, first: usize, stage: Stage) {
        for finding in &mut self.findings[first..] {
            finding.stage.get_or_insert(stage);
        }
    }

    /// Drops the findings on the instructions that are `muted`.
    pub fn drop_within(&mut self, muted: impl Fn(InstrId) -> bool) {
        self.findings.retain(|finding| !finding.instruction.is_some_and(&muted));
    }

    pub fn into_diagnostics(self, function: &str, block_of: impl Fn(InstrId) -> BlockId) -> Vec<Diagnostic> {
        let mut findings = self.findings;
        let faulty: FxHashSet<_> = findings.iter().filter(|f| f.is_error()).filter_map(|f| f.instruction).collect();
        findings.retain(|finding| finding.is_error() || finding.instruction.is_none_or(|id| !faulty.contains(&id)));
        for (sequence, finding) in findings.iter_mut().enumerate() {
            finding.rank(sequence as u32, &block_of);
        }

        // A fault gets the message of its first finding, so those that explain a whole instruction go first.
        findings.sort_by_key(|finding| !finding.explains_instruction);
        let mut diagnostics: Vec<Diagnostic> = Vec::new();
        let mut by_cause = FxHashMap::default();
        let mut by_instruction = FxHashMap::default();
        for Finding { diagnostic, instruction, cause, explains_instruction, .. } in findings {
            // Warnings of different rules stay apart, as each can be switched off.
            let key = (cause, (diagnostic.severity() != Severity::Error).then_some(diagnostic.rule.name));
            if let Some(&index) = by_instruction.get(&instruction) {
                absorb(&mut diagnostics[index], diagnostic, false);
            } else if let Some(&index) = by_cause.get(&key) {
                absorb(&mut diagnostics[index], diagnostic, true);
            } else {
                by_cause.insert(key, diagnostics.len());
                if explains_instruction && instruction.is_some() {
                    by_instruction.insert(instruction, diagnostics.len());
                }
                diagnostics.push(diagnostic);
            }
        }
        for (causes, fix) in self.pending_fixes {
            if let Some(&index) = causes.iter().find_map(|&cause| by_cause.get(&(cause, None))) {
                diagnostics[index].fixes.push(fix);
            }
        }
        diagnostics.extend(self.skipped.into_notes());
        for diagnostic in &mut diagnostics {
            diagnostic.function = Some(function.to_owned()).filter(|name| !name.is_empty());
            diagnostic.llc_reports.sort_by_key(|report| report.order);
            if self.distrusted.contains(&diagnostic.span) {
                diagnostic.only_offer_fixes();
            }
        }
        diagnostics.sort_by_key(|diagnostic| diagnostic.span);
        diagnostics
    }
}

/// Adds another symptom of the same fault to its diagnostic.
fn absorb(diagnostic: &mut Diagnostic, symptom: Diagnostic, worth_telling: bool) {
    if worth_telling && symptom.rule.name != diagnostic.rule.name && diagnostic.related.len() < 4 {
        diagnostic.related.push(Related { span: symptom.span, message: format!("also, {}", symptom.message) });
    }
    if worth_telling && diagnostic.fixes.is_empty() {
        diagnostic.fixes = symptom.fixes;
    }
    diagnostic.llc_reports.extend(symptom.llc_reports);
    diagnostic.origin = diagnostic.origin.min(symptom.origin);
}

impl Finding {
    /// Adds one of llc's reports.
    pub fn llc(&mut self, headline: impl Into<Cow<'static, str>>, subject: Subject) -> &mut Self {
        if let Subject::Instruction(id) | Subject::Operand(id, _) = subject {
            self.instruction = Some(id);
        }

        self.diagnostic.llc_reports.push(LlcReport {
            headline: headline.into(),
            subject,
            detail: None,
            quoted: Vec::new(),
            order: [0; 5],
        });
        self
    }

    /// The lines that llc prints at the end of the report added last, without the final newline.
    pub fn detail(&mut self, lines: impl Into<String>) -> &mut Self {
        if let Some(report) = self.diagnostic.llc_reports.last_mut() {
            report.detail = Some(lines.into());
        }
        self
    }

    /// llc goes on in the report added last with `lead` and this instruction.
    pub fn quoting(&mut self, instr: InstrId, lead: impl Into<String>) -> &mut Self {
        if let Some(report) = self.diagnostic.llc_reports.last_mut() {
            report.quoted.push((lead.into(), instr));
        }
        self
    }

    /// What llc's parser says, and the offset that it points at.
    pub fn llc_refusal(&mut self, offset: u32, words: impl Into<String>) -> &mut Self {
        self.diagnostic.llc_refusal = Some(LlcRefusal { offset, words: words.into(), is_missing_key: false });
        self
    }

    /// Like [`Self::llc_refusal`], for the mapping at `offset`, which lacks a required key.
    pub fn llc_misses_key(&mut self, offset: u32, words: impl Into<String>) -> &mut Self {
        self.diagnostic.llc_refusal = Some(LlcRefusal { offset, words: words.into(), is_missing_key: true });
        self
    }

    pub fn of_kind(&mut self, kind: Kind) -> &mut Self {
        self.diagnostic.kind = Some(kind);
        self
    }

    pub fn related(&mut self, span: Span, message: impl Into<String>) -> &mut Self {
        self.diagnostic.related.push(Related { span, message: message.into() });
        self
    }

    pub fn fix(&mut self, fix: impl Into<Option<Fix>>) -> &mut Self {
        self.diagnostic.fixes.extend(fix.into());
        self
    }

    /// Offers each of `names` in place of the finding's text.
    pub fn suggest(&mut self, names: impl IntoIterator<Item = String>) -> &mut Self {
        let names = Vec::from_iter(names);
        if let Some((last, others)) = names.split_last() {
            let others = if others.is_empty() { String::new() } else { format!("`{}` or ", others.join("`, `")) };
            self.diagnostic.message.push_clause(Clause::Guess, &format!("; did you mean {others}`{last}`?"));
        }
        for name in names {
            self.fix(Fix::offered(format!("Replace with `{name}`"), self.diagnostic.span, name));
        }
        self
    }

    /// For a finding that llc comes upon at another stage than the rest of its pass.
    pub fn at(&mut self, stage: Stage) -> &mut Self {
        self.stage = Some(stage);
        self
    }

    /// Another release may judge this otherwise, although the rule is one of those that hold in all.
    pub fn may_have_changed(&mut self) -> &mut Self {
        self.diagnostic.may_have_changed = true;
        self
    }

    /// Says whether every release at hand lacks the name, so that none need be tried for it.
    pub fn unknown_everywhere(&mut self, is_so: bool) -> &mut Self {
        self.diagnostic.is_unknown_everywhere = is_so;
        self
    }

    /// The tables of the user's own build say so.
    pub fn by_the_build(&mut self) -> &mut Self {
        self.diagnostic.is_by_the_build = true;
        self
    }

    /// The finding shares the fate of this instruction: it is dropped if that is muted.
    pub fn within(&mut self, instruction: InstrId) -> &mut Self {
        self.instruction = Some(instruction);
        self
    }

    /// Merges this with the other findings whose text, or cause, is `span`.
    pub fn caused_by(&mut self, span: Span) -> &mut Self {
        self.cause = span;
        self
    }

    /// Whatever else is found on the instruction is a symptom of this, as when its operands have shifted.
    pub fn explains_instruction(&mut self) -> &mut Self {
        self.explains_instruction = true;
        self
    }

    fn is_error(&self) -> bool {
        self.diagnostic.severity() == Severity::Error
    }

    /// Places the finding and its reports in llc's order.
    fn rank(&mut self, sequence: u32, block_of: impl Fn(InstrId) -> BlockId) {
        let stage = self.stage.unwrap_or_default();
        self.diagnostic.origin = (stage, sequence);
        for report in &mut self.diagnostic.llc_reports {
            let block_of = |id| block_of(id).index();
            // A PHI's missing inputs are reported after those that it has.
            let whole = if stage == Stage::Phis { usize::MAX } else { 0 };
            let [block, instr, operand] = match (stage, report.subject) {
                (Stage::Edges | Stage::Code, Subject::Block(id)) => [id.index(), 0, 0],
                (Stage::Code, Subject::Operand(id, _)) => [block_of(id), id.index() + 1, 0],
                (Stage::Code | Stage::Operands | Stage::Phis, Subject::Instruction(id)) => {
                    [block_of(id), id.index() + 1, whole]
                }
                (Stage::Operands | Stage::Phis, Subject::Operand(id, index)) => {
                    [block_of(id), id.index() + 1, index + 1]
                }
                _ => [0; 3],
            };
            let stage = if stage == Stage::Operands { Stage::Code } else { stage };
            report.order = [stage as u32, block as u32, instr as u32, operand as u32, sequence];
        }
    }
}
