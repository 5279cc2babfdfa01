//! What each pass did to each function, for people.

use std::io::Write;
use std::path::Path;

use clap::builder::styling::{AnsiColor, Style};
use compare::Verdict;
use llc::log::blame::{Blame, Break, Step, Story};

use crate::output::{Findings, Format};
use crate::terminal::{self, Stdout, count, harmless};

/// `path` is that of the log.
pub fn print(blame: &Blame, path: &Path, out: &mut Stdout) -> std::io::Result<()> {
    for story in &blame.stories {
        print_story(story, path, out)?;
    }
    let remarks = Format::Human.findings(&Findings::of_digest(path, &blame.remarks), out.has_colour);
    out.write_all(remarks.as_str().as_bytes())
}

fn print_story(story: &Story, path: &Path, out: &mut Stdout) -> std::io::Result<()> {
    let has_colour = out.has_colour;
    let styled = |style: Style| if has_colour { style } else { Style::new() };
    let bold = styled(Style::new().bold());
    writeln!(out, "{bold}{}{bold:#}", harmless(&story.name))?;
    for row in
        terminal::table(&Vec::from_iter(story.changes.iter().filter(|step| !step.only_renumbers).map(row))).lines()
    {
        writeln!(out, "  {row}")?;
    }
    let unchanged = story.no_op_passes + story.changes.iter().filter(|step| step.only_renumbers).count();
    if unchanged > 0 {
        writeln!(out, "  {unchanged} more changed nothing, or only numbers")?;
    }
    let tally = tally(|verdict| story.count(verdict));
    if story.breaks.is_empty() {
        return writeln!(out, "{bold}{}{bold:#}; {tally}\n", harmless(&all_clear(story)));
    }
    writeln!(out, "  {tally}")?;
    for Break { verdict, findings, diff, .. } in &story.breaks {
        let findings = Format::Human.findings(&Findings::of_digest(path, findings), has_colour);
        write!(out, "{bold}{}{bold:#}\n\n{}", harmless(verdict), findings.as_str())?;
        for line in diff.lines() {
            let style = styled(match line.as_bytes().first() {
                Some(b'+') => AnsiColor::Green.on_default(),
                Some(b'-') => AnsiColor::Red.on_default(),
                _ => Style::new(),
            });
            writeln!(out, "{style}{}{style:#}", harmless(line))?;
        }
        out.write_all(if diff.is_empty() { b"" } else { b"\n" })?;
    }
    Ok(())
}

/// The verdict on a function that no pass broke.
pub fn all_clear(story: &Story) -> String {
    let limit = if story.is_partly_checked { ", as far as it could be checked" } else { "" };
    format!("no fault {}{limit}", story.extent())
}

fn row(step: &Step) -> [String; 4] {
    let verdict = match (step.verdict, &step.reason) {
        (None, _) => String::new(),
        (Some(verdict), None) => verdict.to_string(),
        (Some(verdict), Some(reason)) => format!("{verdict} ({reason})"),
    };
    [step.pass.clone(), step.size.clone(), format!("line {}", step.line), verdict]
}

/// "9 of 10 changes checked (7 proved, 2 tested), 1 unproven"
pub fn tally(count_of: impl Fn(Verdict) -> usize) -> String {
    let [proved, tested, unproven, differs] =
        [Verdict::Proved, Verdict::Tested, Verdict::Unproven, Verdict::Differs].map(count_of);
    let (checked, changes) = (proved + tested + differs, proved + tested + differs + unproven);
    if changes == 0 {
        return "no change to compare".to_owned();
    }
    let parts = [(proved, "proved"), (tested, "tested"), (differs, "not the same")]
        .into_iter()
        .filter(|(number, _)| *number > 0);
    let parts: Vec<_> = parts.map(|(number, verdict)| format!("{number} {verdict}")).collect();
    let parts = if parts.is_empty() { String::new() } else { format!(" ({})", parts.join(", ")) };
    format!("{checked} of {} checked{parts}, {unproven} unproven", count(changes, "change"))
}
