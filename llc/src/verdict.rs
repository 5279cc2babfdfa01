//! What an llc has reported about a function, held against our own findings.

use std::borrow::Cow;

use mir::Span;
use mir::log::{Dump, Report, Site};
use model::diagnostic::{Diagnostic, LlcReport, Related, Rule, Severity, Stage, Subject};
use model::{BlockId, Function, InstrId, rule};
use rustc_hash::{FxHashMap, FxHashSet};

rule! {
    /// llc reports a fault that no other rule covers.
    ///
    /// The report is one in a log, or comes from the llc that `--llc` names. It may be of a check that is newer than
    /// mirverify, or of one that needs more than the code, such as those of live intervals.
    pub(crate) static LLC_ERROR: Error "llc-error"
    bad "# After Greedy Register Allocator\n*** Bad machine code: No live segment at use ***\n- function:    f\n"
    good "# Machine code for function f: NoPHIs\n\nbb.0:\n  S_ENDPGM 0\n\n# End machine code for function f.\n"
}

/// Each line is a headline, a tab, and the rule that the fixtures show it under.
const HEADLINES: &str = include_str!("headlines.tsv");

/// One of llc's reports, with its place in the function.
pub(crate) struct PlacedReport {
    pub headline: String,
    details: String,
    site: Site,
    operand: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Function,
    Block(usize),
    Instruction(usize),
}

impl PlacedReport {
    /// `dump` and `reports` have their spans in `text`.
    pub fn all(dump: &Dump, text: &str, reports: &[Report]) -> Vec<PlacedReport> {
        let sites = if reports.is_empty() { Vec::new() } else { dump.sites(text, reports) };
        let place = |(report, site): (&Report, Site)| PlacedReport {
            headline: text[report.headline].to_owned(),
            details: details(report, text),
            site,
            operand: report.operand.map(|(index, _)| index),
        };
        reports.iter().zip(sites).map(place).collect()
    }

    /// The places that the report may refer to. llc quotes an instruction's text, which several may share.
    fn places(&self) -> impl Iterator<Item = Place> {
        let wider = self.site.instructions.is_empty().then(|| self.site.block.map_or(Place::Function, Place::Block));
        self.site.instructions.iter().copied().map(Place::Instruction).chain(wider)
    }
}

impl Place {
    fn of(subject: Subject) -> Place {
        match subject {
            Subject::Function => Place::Function,
            Subject::Block(id) => Place::Block(id.index()),
            Subject::Instruction(id) | Subject::Operand(id, _) => Place::Instruction(id.index()),
        }
    }
}

/// Brings our findings for a function in line with llc's reports on it.
///
/// A report that matches none of our findings is added to `found`. If `has_all_reports`, then llc reported nothing
/// else, so our errors that match no report are dropped. A match has the same headline and the same place.
pub(crate) fn reconcile(
    function: &Function,
    found: &mut Vec<Diagnostic>,
    reports: &[PlacedReport],
    has_all_reports: bool,
) {
    if has_all_reports {
        drop_unconfirmed_errors(found, reports);
    }
    add_unmatched_reports(function, found, reports);
    found.sort_by_key(|diagnostic| diagnostic.span.start);
}

fn drop_unconfirmed_errors(found: &mut Vec<Diagnostic>, reports: &[PlacedReport]) {
    let mut reported = FxHashSet::default();
    for report in reports {
        reported.extend(report.places().map(|place| (&*report.headline, place)));
    }
    let is_confirmed = |ours: &LlcReport| reported.contains(&(&*ours.headline, Place::of(ours.subject)));
    found.retain(|it| it.severity() != Severity::Error || it.llc_reports.iter().any(is_confirmed));
}

fn add_unmatched_reports(function: &Function, found: &mut Vec<Diagnostic>, reports: &[PlacedReport]) {
    let predicted = found.iter().flat_map(|diagnostic| &diagnostic.llc_reports);
    let predicted: FxHashSet<_> = predicted.map(|ours| (ours.headline.to_string(), Place::of(ours.subject))).collect();
    let errors = found.iter().enumerate().filter(|(_, diagnostic)| diagnostic.severity() == Severity::Error);
    let mut by_span: FxHashMap<Span, usize> = errors.map(|(index, diagnostic)| (diagnostic.span, index)).collect();
    let mut times_seen = FxHashMap::<_, usize>::default();
    for placed in reports {
        if placed.places().any(|place| predicted.contains(&(placed.headline.clone(), place))) {
            continue;
        }
        // When several instructions have the quoted text, the nth such report is about the nth of them.
        let candidates = &placed.site.instructions;
        let seen = times_seen.entry((&placed.headline, placed.operand, candidates.first())).or_default();
        let (subject, span) = locate(function, placed, candidates.get(*seen).or(candidates.last()).copied());
        *seen += 1;

        let report = report(&placed.headline, subject);
        // An error on the same text is taken to be the same fault, and gains the headline.
        if subject != Subject::Function
            && let Some(&index) = by_span.get(&span)
        {
            found[index].llc_reports.push(report);
            continue;
        }
        by_span.entry(span).or_insert(found.len());
        let caveat = if candidates.len() > 1 { "; it may mean an equal instruction of this block" } else { "" };
        let message = format!("llc reports: {}{}{caveat}", placed.headline.trim_end_matches('.'), placed.details);
        found.push(diagnostic(span, message, report, Some(&function.name)));
    }
}

fn locate(function: &Function, theirs: &PlacedReport, instruction: Option<usize>) -> (Subject, Span) {
    if let Some(id) = instruction.filter(|&index| index < function.instructions().len()).map(InstrId::new) {
        let instr = function.instr(id);
        return match theirs.operand.filter(|&index| !instr.is_broken() && index < instr.operands().len()) {
            Some(index) => (Subject::Operand(id, index), instr.operand_span(index)),
            None if instr.opcode_span().is_empty() => (Subject::Instruction(id), instr.syntax().span),
            None => (Subject::Instruction(id), instr.opcode_span()),
        };
    }
    match theirs.site.block.filter(|&index| index < function.blocks().len()).map(BlockId::new) {
        Some(id) => (Subject::Block(id), function.block(id).syntax().label),
        None => (Subject::Function, function.name_span()),
    }
}

/// The diagnostic for a report that comes without a dump of its function.
pub(crate) fn explain(theirs: &Report, text: &str) -> Diagnostic {
    let headline = &text[theirs.headline];
    let rule = rule_of(headline);
    let meaning = if rule.name == LLC_ERROR.name {
        format!("llc reports: {}{}", headline.trim_end_matches('.'), details(theirs, text))
    } else {
        format!("{} (see `mirverify explain {}`)", rule.summary.trim_end_matches('.'), rule.name)
    };
    let message = match theirs.function {
        Some(_) => {
            format!("{meaning}. To have the cause found, include all of the dump that llc prints before its report")
        }
        None => format!("{meaning}. To have the pass found, compile with `-mllvm -print-after-all`"),
    };
    let function = theirs.function.map(|name| &text[name]);
    let mut explained = diagnostic(theirs.headline, message, report(headline, Subject::Function), function);
    let places = [(theirs.instruction, "in this instruction"), (theirs.operand.map(|(_, span)| span), "this operand")];
    for (span, message) in places {
        explained.related.extend(span.map(|span| Related { span, message: message.to_owned() }));
    }
    explained
}

fn details(report: &Report, text: &str) -> String {
    let words = |&line: &Span| text[line].trim_start_matches("- ").split_whitespace().collect::<Vec<_>>().join(" ");
    let details: Vec<_> = report.details.iter().map(words).collect();
    if details.is_empty() { String::new() } else { format!(" ({})", details.join("; ").trim_end_matches('.')) }
}

fn rule_of(headline: &str) -> &'static Rule {
    let row = HEADLINES.lines().filter_map(|line| line.split_once('\t')).find(|&(known, _)| known == headline);
    row.and_then(|(_, name)| verifier::declared_rules().find(|rule| rule.name == name)).unwrap_or(&LLC_ERROR)
}

fn report(headline: &str, subject: Subject) -> LlcReport {
    LlcReport { headline: Cow::Owned(headline.to_owned()), subject, detail: None, quoted: Vec::new(), order: [0; 5] }
}

fn diagnostic(span: Span, message: String, report: LlcReport, function: Option<&str>) -> Diagnostic {
    let mut diagnostic = Diagnostic::new(rule_of(&report.headline), span, message);
    diagnostic.function = function.map(str::to_owned);
    diagnostic.origin = (Stage::Code, 0);
    diagnostic.llc_reports.push(report);
    diagnostic
}
