//! `mirverify passes --format=html`: one file with the stories, their dumps, and the script that shows them.
//!
//! `page/src/data.js` reads these types.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use compare::Verdict;
use llc::log::Section;
use llc::log::blame::{self, Blame};
use miniz_oxide::deflate::compress_to_vec_zlib;
use mir::Span;
use model::diagnostic::{Diagnostic, Severity};
use serde::Serialize;
use verifier::Options;

const TEMPLATE: &str = include_str!("../../page/src/page.html");
const STYLE: &str = include_str!("../../page/src/page.css");
/// Each comes after those that it imports, as they are joined into one.
const MODULES: [&str; 5] = [
    include_str!("../../page/src/data.js"),
    include_str!("../../page/src/align.js"),
    include_str!("../../page/src/diff.js"),
    include_str!("../../page/src/chart.js"),
    include_str!("../../page/src/main.js"),
];

/// Higher levels are far slower, and gain little on machine code.
const COMPRESSION_LEVEL: u8 = 3;

/// Gathers the dumps of a log.
#[derive(Default)]
pub struct Page {
    /// By the name of the function, and by the line in the log.
    dumps: HashMap<String, BTreeMap<usize, Dump>>,
}

struct Dump {
    /// Its code, line for line with the log, in zlib and base 64.
    packed: String,
    /// The line of the last dump that repeats this one, which a comparison calls the old version.
    last_line: usize,
    /// Where each line of code stands in the section.
    rows: Vec<Span>,
    peaks: BTreeMap<&'static str, usize>,
    occupancy: Option<u32>,
    /// Its findings, and those of the dumps that repeat it.
    findings: Vec<Finding>,
}

#[derive(Serialize)]
struct Report<'a> {
    source: &'a str,
    summary: &'a str,
    remarks: Vec<Finding>,
    functions: Vec<Story<'a>>,
}

#[derive(Serialize)]
struct Story<'a> {
    name: &'a str,
    verdicts: Vec<String>,
    tally: String,
    command: Option<String>,
    remarks: Vec<Finding>,
    steps: Vec<Step<'a>>,
}

#[derive(Serialize)]
struct Step<'a> {
    pass: &'a str,
    size: &'a str,
    line: usize,
    last_line: usize,
    verdict: Option<Verdict>,
    reason: Option<&'a str>,
    fault: Option<String>,
    peaks: &'a BTreeMap<&'static str, usize>,
    occupancy: Option<u32>,
    findings: Vec<Finding>,
}

#[derive(Clone, Serialize)]
struct Finding {
    rule: &'static str,
    severity: String,
    message: String,
    details: Vec<String>,
    place: Option<Place>,
    #[serde(skip)]
    level: Severity,
}

#[derive(Clone, Copy, Serialize)]
struct Place {
    row: usize,
    start: u32,
    end: u32,
}

impl Page {
    /// Takes the next section of the log.
    pub fn add(&mut self, section: &Section, options: &Options) {
        let (Some(name), Some(dump)) = (section.function(), &section.excerpt.dump) else { return };
        let dumps = self.dumps.entry(name.to_owned()).or_default();
        if !section.is_repeat {
            let pressure = section.pressure(options, 0);
            let peaks = pressure.iter().flat_map(|it| &it.peaks).map(|it| (it.peak.kind, it.peak.registers)).collect();
            let occupancy = pressure.and_then(|it| it.occupancy).map(|it| it.waves);
            let packed = pack(&section.excerpt.text, &dump.lines);
            dumps.insert(
                section.line(),
                Dump { packed, last_line: 0, rows: dump.lines.clone(), peaks, occupancy, findings: Vec::new() },
            );
        }
        if let Some(newest) = dumps.values_mut().next_back() {
            newest.last_line = section.line();
            let faults = section.diagnostics.iter().filter(|found| found.severity() > Severity::Note);
            newest.findings.extend(faults.map(|found| Finding::of(found, &dump.lines)));
        }
    }

    /// `command` gives the shell command that makes a test of a story's fault.
    pub fn write(
        &self,
        [source, summary]: [&str; 2],
        blame: &Blame,
        command: impl Fn(&blame::Story) -> Option<String>,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let functions = Vec::from_iter(blame.stories.iter().map(|story| self.story(story, command(story))));
        let remarks = blame.remarks.diagnostics.iter().map(|found| Finding::of(found, &[])).collect();
        let report = Report { source, summary, remarks, functions };

        let (head, rest) = TEMPLATE.split_once("<!-- style -->").expect("the template has a place for the style");
        let (body, end) = rest.split_once("<!-- data -->").expect("the template has a place for the data");
        // Only a `<` could end the element, and JSON has one only in a string.
        let json = serde_json::to_string(&report)?.replace('<', "\\u003c");
        write!(
            out,
            "{head}<style>\n{STYLE}</style>{body}<script id=\"report\" type=\"application/json\">{json}</script>"
        )?;
        for story in &report.functions {
            for Step { line, .. } in &story.steps {
                let packed = &self.dumps[story.name][line].packed;
                write!(out, "\n<script id=\"dump-{line}\" type=\"text/plain\">{packed}</script>")?;
            }
        }
        writeln!(out, "\n<script type=\"module\">")?;
        for line in MODULES.iter().flat_map(|module| module.lines()).filter(|line| !line.starts_with("import ")) {
            writeln!(out, "{line}")?;
        }
        write!(out, "</script>{end}")
    }

    fn story<'a>(&'a self, story: &'a blame::Story, command: Option<String>) -> Story<'a> {
        let dumps = &self.dumps[&story.name];
        let mut steps = Vec::new();
        for (index, step) in story.changes.iter().enumerate() {
            // A dump in which only the properties have changed is no step, and has the rows of the one before.
            let end = story.changes.get(index + 1).map_or(story.last_line() + 1, |next| next.line);
            let dump = &dumps[&step.line];
            let mut findings = Vec::from_iter(dumps.range(step.line..end).flat_map(|(_, it)| &it.findings).cloned());
            let mut fault = findings.iter().map(|found| found.level).max();
            if step.verdict == Some(Verdict::Differs) {
                fault = Some(Severity::Error);
            }
            findings.extend(step.differences.iter().map(|found| Finding::of(found, &dump.rows)));
            steps.push(Step {
                pass: &step.pass,
                size: &step.size,
                line: step.line,
                last_line: dumps.range(step.line..end).next_back().map_or(step.line, |(_, it)| it.last_line),
                verdict: step.verdict,
                reason: step.reason.as_deref(),
                fault: fault.map(|severity| severity.to_string()),
                peaks: &dump.peaks,
                occupancy: dump.occupancy,
                findings,
            });
        }
        let crashes = story.breaks.iter().filter(|it| it.is_crash).flat_map(|it| &it.findings.diagnostics);
        let mut verdicts = Vec::from_iter(story.breaks.iter().map(|it| it.verdict.clone()));
        verdicts.extend(story.breaks.is_empty().then(|| super::stories::all_clear(story)));
        Story {
            name: &story.name,
            verdicts,
            tally: super::stories::tally(|verdict| story.count(verdict)),
            command,
            remarks: crashes.map(|found| Finding::of(found, &[])).collect(),
            steps,
        }
    }
}

impl Finding {
    /// `rows` are the lines of code of the section that `found` has its span in.
    fn of(found: &Diagnostic, rows: &[Span]) -> Finding {
        let row = rows.partition_point(|row| row.end < found.span.start);
        let place = rows.get(row).filter(|code| code.start <= found.span.start).map(|code| Place {
            row,
            start: found.span.start - code.start,
            end: found.span.end.min(code.end) - code.start,
        });
        let (level, message) = (found.severity(), found.message.to_string());
        // A remark on another line would make no sense here.
        let on_its_line = found.related.iter().filter(|it| rows.get(row).is_some_and(|code| code.covers(it.span)));
        let details = on_its_line.map(|related| related.message.clone()).collect();
        Finding { rule: found.rule.name, severity: level.to_string(), message, details, place, level }
    }
}

/// The lines of `text` that have no code are left empty, so that the page can count the lines of the log.
fn pack(text: &str, rows: &[Span]) -> String {
    let (mut code, mut end) = (String::with_capacity(text.len()), 0);
    for row in rows {
        code.extend(text[end..row.start as usize].matches('\n').chain([&text[row.range()]]));
        end = row.end as usize;
    }
    BASE64_STANDARD.encode(compress_to_vec_zlib(code.as_bytes(), COMPRESSION_LEVEL))
}
