//! Carries a test forward to the chosen release: its code, where that gives errors, and its RUN and CHECK lines.

use memchr::{memchr, memmem, memrchr};
use mir::Span;
use mir::lit::Line;
use model::diagnostic::{Clause, Diagnostic, Edit, Fix};
use model::rule;
use model::spelling::count;

use super::changes::{Change, Upgrade};
use crate::file::File;
use crate::file::setup::Setup;
use crate::resolve::{UNDESCRIBED_NAME, UNKNOWN_NAME};
use crate::rules::operands::OPERAND_COUNT;

rule! {
    /// A test's RUN or CHECK lines use a name or a form that the chosen release no longer has, so the test fails.
    ///
    /// The fix rewrites all lines that have the same fault. This is checked only if the release is named, as with
    /// `--llvm=23`.
    pub(in crate::file) static OUTDATED_TEST: Warning "outdated-test" with "--llvm=23"
    bad "# RUN: llc -mtriple=x86_64 -run-pass=prologepilog %s\nname: f\n"
    good "# RUN: llc -mtriple=x86_64 -run-pass=prolog-epilog %s\nname: f\n"
}

/// Calls `visit` with each change that was made in the setup's release or an earlier one.
fn for_each_upgrade(setup: &Setup, mut visit: impl FnMut(Upgrade)) {
    let target = &setup.chosen.targets[0];
    let describe = |release| setup.options.catalog.find(&target.triple, release);
    for upgrade in Upgrade::all(target.description(&setup.options).0, &describe) {
        visit(upgrade);
    }
}

/// Gives the findings that such a change explains their cause and its fix.
pub(in crate::file) fn explain(file: &File, found: &mut [Diagnostic]) {
    for finding in found {
        let is_name = [UNKNOWN_NAME.name, UNDESCRIBED_NAME.name].contains(&finding.rule.name);
        if !is_name && finding.rule.name != OPERAND_COUNT.name {
            continue;
        }
        let mut first = None;
        for_each_upgrade(file.setup(), |upgrade| {
            let place = match upgrade.change {
                Change::Opcode(..) | Change::Registers if is_name => finding.span,
                Change::FillerDropped(_) | Change::ZeroAdded(_) if !is_name => line_at(file.text, finding.span.start),
                _ => return,
            };
            first = first.take().or_else(|| Some((upgrade.since, upgrade.edits(file.text, place).next()?)));
        });
        let Some((since, edit)) = first else { continue };
        // The new spelling is known, so it replaces the "did you mean" guess.
        finding.message.withdraw(Clause::Guess);
        finding.message.push_str(&format!("; {}", describe(file.text, since, &edit)));
        finding.fixes = vec![fix(file.setup(), since, vec![edit])];
    }
}

/// One warning for each change that leaves RUN or CHECK lines behind.
pub(in crate::file) fn outdated_lines(file: &File, setup: &Setup) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    // A test that wants llc to fail may well expect it to quote the old form.
    if !setup.is_named() || file.script.runs.is_empty() || file.script.expects_failure {
        return found;
    }
    for_each_upgrade(setup, |upgrade| {
        let is_of_run_lines = matches!(upgrade.change, Change::Pass(..));
        // A long test has many CHECK lines, and the options are all in one place.
        let searched = if is_of_run_lines { file.script.extent } else { Span::new(0, file.text.len()) };
        let (mut edits, mut failing) = (Vec::new(), 0);
        for line in lines_with(file.text, searched, upgrade.cue()) {
            let kind = file.script.classify(&file.text[line]).filter(|&kind| (kind == Line::Run) == is_of_run_lines);
            let Some(kind) = kind else { continue };
            let so_far = edits.len();
            edits.extend(upgrade.edits(file.text, line));
            if edits.len() > so_far && kind != Line::CheckNot {
                failing += 1;
            }
        }
        if let Some(first) = edits.first()
            && failing > 0
        {
            let lines = count(failing, if is_of_run_lines { "RUN line" } else { "CHECK line" });
            let message = format!("{lines} cannot pass; {}", describe(file.text, upgrade.since, first));
            let warning = Diagnostic::new(&OUTDATED_TEST, first.span, message);
            found.push(Diagnostic { fixes: vec![fix(setup, upgrade.since, edits)], ..warning });
        }
    });
    found
}

fn describe(text: &str, since: u32, edit: &Edit) -> String {
    match [&text[edit.span], &edit.text].map(|words| words.trim_matches([',', ' '])) {
        [old, ""] => format!("since LLVM {since}, the leading `{old}` is gone"),
        ["", new] => format!("since LLVM {since}, the opcode has one more source, for which `{new}` does as before"),
        [old, new] => format!("since LLVM {since}, `{old}` is `{new}`"),
    }
}

fn fix(setup: &Setup, since: u32, edits: Vec<Edit>) -> Fix {
    Fix { title: format!("Write it as LLVM {since} does"), safe: setup.is_named(), edits }
}

fn line_at(text: &str, offset: u32) -> Span {
    let (before, after) = text.as_bytes().split_at(offset as usize);
    let start = memrchr(b'\n', before).map_or(0, |newline| newline + 1);
    Span::new(start, before.len() + memchr(b'\n', after).unwrap_or(after.len()))
}

fn lines_with<'a>(text: &'a str, searched: Span, cue: &'a str) -> impl Iterator<Item = Span> + 'a {
    let (finder, mut from) = (memmem::Finder::new(cue), searched.start as usize);
    std::iter::from_fn(move || {
        let line = line_at(text, (from + finder.find(text.as_bytes().get(from..searched.end as usize)?)?) as u32);
        from = line.end as usize;
        Some(line)
    })
}
