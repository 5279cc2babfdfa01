//! What an llc has reported about a function, held against our own findings.

use std::borrow::Cow;
use std::collections::hash_map::Entry;

use mir::Span;
use mir::log::{Dump, Report, Site};
use model::diagnostic::{Diagnostic, LlcReport, Rule, Severity, Stage, Subject};
use model::{BlockId, Function, InstrId, rule};
use rustc_hash::{FxHashMap, FxHashSet};

pub static RULES: &[&Rule] = &[&LLC_ERROR];

rule! {
    /// llc reports a fault that no other rule stands for.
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
pub(crate) struct Told {
    headline: String,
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

impl Told {
    /// `dump` and `reports` have their spans in `text`.
    pub fn all(dump: &Dump, text: &str, reports: &[Report]) -> Vec<Told> {
        let sites = if reports.is_empty() { Vec::new() } else { dump.sites(text, reports) };
        let told = |(report, site): (&Report, Site)| Told {
            headline: text[report.headline].to_owned(),
            details: details(report, text),
            site,
            operand: report.operand,
        };
        reports.iter().zip(sites).map(told).collect()
    }

    /// Those that it may mean.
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

/// Adds to `found` what only llc has `told`. If that `is_all` that it has to say, the errors that it lacks are dropped.
pub(crate) fn reconcile(function: &Function, found: &mut Vec<Diagnostic>, told: &[Told], is_all: bool) {
    let theirs: FxHashSet<_> = told.iter().flat_map(|told| told.places().map(|at| (&*told.headline, at))).collect();
    let is_confirmed = |report: &LlcReport| theirs.contains(&(&*report.headline, Place::of(report.subject)));
    if is_all {
        found.retain(|it| it.severity() != Severity::Error || it.llc_reports.iter().any(is_confirmed));
    }
    let reports = found.iter().flat_map(|diagnostic| &diagnostic.llc_reports);
    let ours: FxHashSet<_> = reports.map(|report| (report.headline.to_string(), Place::of(report.subject))).collect();
    let errors = found.iter().enumerate().filter(|(_, diagnostic)| diagnostic.severity() == Severity::Error);
    let mut by_span: FxHashMap<Span, usize> = errors.map(|(index, diagnostic)| (diagnostic.span, index)).collect();
    let mut repeats = FxHashMap::<_, usize>::default();
    for told in told.iter().filter(|told| !told.places().any(|place| ours.contains(&(told.headline.clone(), place)))) {
        // Equal reports of equal instructions come in the order of the instructions.
        let lookalikes = &told.site.instructions;
        let repeat = repeats.entry((&told.headline, told.operand, lookalikes.first())).or_default();
        let (subject, span) = locate(function, told, lookalikes.get(*repeat).or(lookalikes.last()).copied());
        *repeat += 1;
        let report = report(&told.headline, subject);
        match by_span.entry(span) {
            Entry::Occupied(entry) if subject != Subject::Function => found[*entry.get()].llc_reports.push(report),
            entry => {
                entry.or_insert(found.len());
                let doubt = if lookalikes.len() > 1 { "; it may mean an equal instruction of this block" } else { "" };
                let message = format!("llc reports: {}{}{doubt}", told.headline.trim_end_matches('.'), told.details);
                found.push(diagnostic(span, message, report, Some(&function.name)));
            }
        }
    }
    found.sort_by_key(|diagnostic| diagnostic.span.start);
}

fn locate(function: &Function, told: &Told, instruction: Option<usize>) -> (Subject, Span) {
    if let Some(id) = instruction.filter(|&index| index < function.instructions().len()).map(InstrId::new) {
        let instr = function.instr(id);
        return match told.operand.filter(|&index| !instr.is_broken() && index < instr.operands().len()) {
            Some(index) => (Subject::Operand(id, index), instr.operand_span(index)),
            None if instr.opcode_span().is_empty() => (Subject::Instruction(id), instr.syntax().span),
            None => (Subject::Instruction(id), instr.opcode_span()),
        };
    }
    match told.site.block.filter(|&index| index < function.blocks().len()).map(BlockId::new) {
        Some(id) => (Subject::Block(id), function.block(id).syntax().label),
        None => (Subject::Function, function.name_span()),
    }
}

/// What can be said of a report whose function is not shown.
pub(crate) fn explain(told: &Report, text: &str) -> Diagnostic {
    let headline = &text[told.headline];
    let rule = rule_of(headline);
    let meaning = match rule.name == LLC_ERROR.name {
        true => format!("llc reports: {}{}", headline.trim_end_matches('.'), details(told, text)),
        false => format!("{} (see `mirverify explain {}`)", rule.summary.trim_end_matches('.'), rule.name),
    };
    let message = format!("{meaning}. To have the cause found, include the dump that llc prints before its report");
    let function = told.function.map(|name| &text[name]);
    let mut explained = diagnostic(told.headline, message, report(headline, Subject::Function), function);
    let related =
        told.instruction.map(|span| model::diagnostic::Related { span, message: "in this instruction".to_owned() });
    explained.related.extend(related);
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
