//! What a log tells apart from its dumps: that llc crashed, that the log is damaged, and reports whose code is missing.

use mir::log::{Cause, Crash, Damage, Report};
use model::diagnostic::{Diagnostic, Subject};
use model::rule;
use rustc_hash::FxHashSet;
use verifier::Options;

use super::{MirView, Section, Side};
use crate::verdict;

rule! {
    /// A log shows that llc crashed, or stopped with `LLVM ERROR`.
    ///
    /// The message names the pass that was running, if the log tells. `mirverify extract LOG --before=PASS` makes a test
    /// of the code that the pass was given.
    pub(crate) static LLC_CRASH: Error "llc-crash"
    bad "# After Greedy Register Allocator\nLLVM ERROR: ran out of registers during register allocation\n"
    good "# Machine code for function f: NoPHIs\n\nbb.0:\n  S_ENDPGM 0\n\n# End machine code for function f.\n"
}

rule! {
    /// A log was garbled after llc wrote it, so its dumps are not checked from there on.
    ///
    /// | Cause | Avoid it with |
    /// |---|---|
    /// | rustc's threads write at once | `-C codegen-units=1` |
    /// | ThinLTO's do | `-Wl,--thinlto-jobs=1` |
    /// | The jobs of a build do | `-j1` |
    /// | A terminal, a mail or a viewer has wrapped, cut or decorated the lines | `2> FILE` |
    ///
    /// llc's own reports and crashes still count.
    pub(crate) static DAMAGED_LOG: Note "damaged-log"
    bad "# Machine code for function f: NoPHIs\n# Machine code for function g: NoPHIs\n# End machine code for function f.\n"
    good "# Machine code for function f: NoPHIs\n\nbb.0:\n  S_ENDPGM 0\n\n# End machine code for function f.\n"
}

/// The section's pass is the one that crashed, and its author that of the last dump.
pub(super) fn crash(crash: &Crash, section: &Section) -> Diagnostic {
    let (text, running, function) = (section.excerpt.text.as_str(), section.pass.as_ref(), section.crashed_function());
    let place = match (running, &section.author) {
        (Some(pass), _) => format!(" in {}", pass.name()),
        (None, Some(pass)) if pass.side == Side::Before => format!(" in {} or a later pass", pass.name()),
        (None, Some(pass)) => format!(" in a pass {pass}"),
        (None, None) => String::new(),
    };
    let subject = function.map_or(String::new(), |name| format!(", on `{name}`"));
    let reason = if crash.has_reason { format!(": {}", &text[crash.sign]) } else { String::new() };
    let mut diagnostic = Diagnostic::new(&LLC_CRASH, crash.sign, format!("llc crashed{place}{subject}{reason}"));
    diagnostic.function = function.map(str::to_owned);
    diagnostic.pass = running.and_then(|pass| pass.argument.clone());
    diagnostic
}

/// The reports of a section that can be held against its dump, and the findings for all else that it tells.
pub(super) fn sort_out(section: &Section, options: &Options) -> (Vec<Report>, Vec<Diagnostic>) {
    let (excerpt, text) = (&section.excerpt, section.excerpt.text.as_str());
    let cut_dump = excerpt.dump.as_ref().filter(|dump| !dump.is_complete && !excerpt.reports.is_empty());
    let sites = cut_dump.map(|dump| dump.sites(text, &excerpt.reports)).unwrap_or_default();
    let (mut own, mut found) = (Vec::new(), Vec::from_iter(excerpt.damage.map(damage)));
    let mut seen = FxHashSet::default();
    for (index, report) in excerpt.reports.iter().enumerate() {
        let function = report.function.map(|name| &text[name]);
        let is_of_dump = section.function().is_some_and(|name| function.is_none_or(|named| named == name));
        let is_cut_out = report.instruction.is_some() && sites.get(index).is_some_and(|it| it.instructions.is_empty());
        let (instruction, operand) = (report.instruction.map(|code| &text[code]), report.operand.map(|it| it.0));
        if is_of_dump && !is_cut_out {
            own.push(report.clone());
        } else if seen.insert((&text[report.headline], function, report.block, instruction, operand)) {
            found.push(in_instruction(section, report, options).unwrap_or_else(|| verdict::explain(report, text)));
        }
    }
    (own, found)
}

fn damage(Damage { cause, sign, first_line }: Damage) -> Diagnostic {
    let message = format!("no dump is checked from line {first_line} on, because {}", advice(cause));
    Diagnostic::new(&DAMAGED_LOG, sign, message)
}

/// What has happened, and how to avoid it.
pub(super) fn advice(cause: Cause) -> &'static str {
    match cause {
        Cause::Interleaved => {
            "threads or jobs have interleaved their output; use one, with `-C codegen-units=1` for rustc, \
             `-Wl,--thinlto-jobs=1` for ThinLTO, or `-j1` for a build"
        }
        Cause::Wrapped => "long lines are wrapped or cut; have llc write the log itself, with `2> FILE`",
        Cause::Joined => "the ends of the lines are lost; have llc write the log itself, with `2> FILE`",
        Cause::Decorated => {
            "the lines have a prefix or a suffix that cannot be told from the code; have llc write the log itself, \
             with `2> FILE`"
        }
    }
}

/// Our own finding for a report, if its instruction alone shows the fault. Headlines differ between releases.
fn in_instruction(section: &Section, report: &Report, options: &Options) -> Option<Diagnostic> {
    let (text, view) = (section.excerpt.text.as_str(), MirView::of_instruction(section, report.instruction?));
    let is_on_operand = |subject| match (subject, report.operand) {
        (Subject::Operand(_, ours), Some((theirs, _))) => ours == theirs,
        _ => true,
    };
    let is_reported = |found: &Diagnostic| {
        found.llc_reports.iter().any(|ours| ours.headline == text[report.headline] && is_on_operand(ours.subject))
    };
    let releases = if options.release.is_named() { vec![options.release.number()] } else { options.catalog.releases() };
    let mut files = releases.into_iter().rev().filter_map(|release| view.open(options, Some(release)).ok());
    let mut found = files.find_map(|file| file.check().into_iter().find(is_reported))?;
    view.map_to_log(&mut found);
    found.harden();
    found.function = report.function.map(|name| text[name].to_owned());
    Some(found)
}
