//! `--format=human`: each finding under its source line, as rustc shows them.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use mir::Span;
use model::diagnostic::{Diagnostic, Severity};

use super::{Findings, headlines};
use crate::terminal::harmless;

/// A longer line is clipped. All widths are in characters.
const LINE_WIDTH: usize = 120;
/// Of a clipped line the start is kept up to the end of the opcode, but no more than this.
const HEAD_WIDTH: usize = 80;
/// And at least this much on each side of what is marked.
const CONTEXT_WIDTH: usize = 20;
const MARK_WIDTH: usize = 72;
const MESSAGE_WIDTH: usize = 600;
const MAX_RELATED: usize = 8;
const GAP: &str = "...";

pub fn findings(findings: &Findings, has_colour: bool) -> String {
    // The renderer's own clipping would cut off the opcode, and reads the whole line for each finding.
    let renderer = if has_colour { Renderer::styled() } else { Renderer::plain() }.term_width(1 << 16);
    let render = |diagnostic| {
        let rendered = renderer.render(&groups(findings, diagnostic));
        let mut lines: Vec<&str> = rendered.lines().collect();
        // Where two groups meet, each draws an empty gutter.
        lines.dedup();
        lines.join("\n") + "\n\n"
    };
    findings.unexcused().map(render).collect()
}

/// Each part is a group of its own. In one group the renderer would count the column in the clipped line, and take
/// further snippets to be from other files.
fn groups<'a>(findings: &Findings, diagnostic: &Diagnostic) -> Vec<Group<'a>> {
    let level = match diagnostic.severity() {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let title = level.clone().primary_title(words(&diagnostic.message)).id(diagnostic.rule.name);
    let origin = Origin::path(harmless(&findings.name()).into_owned());
    let is_about_whole_file = diagnostic.span == Span::at(0);
    if is_about_whole_file {
        return vec![title.element(origin)];
    }
    let start = findings.positions.at(diagnostic.span.start);
    let notes =
        headlines(diagnostic).into_iter().map(|headline| Level::NOTE.message(format!("llc says: {}", words(headline))));
    let helps = diagnostic.fixes.iter().map(|fix| {
        Level::HELP.message(format!("{}{}", words(&fix.title), if fix.safe { " (--fix does this)" } else { "" }))
    });
    let footer: Vec<_> = notes.chain(helps).collect();
    let mut groups = vec![title.element(origin.line(start.line).char_column(start.column))];
    groups.extend(
        snippets(findings, diagnostic).into_iter().map(|snippet| Group::with_level(level.clone()).element(snippet)),
    );
    groups.extend((!footer.is_empty()).then(|| Group::with_level(level).elements(footer)));
    groups
}

type Annotated<'a> = Snippet<'a, annotate_snippets::Annotation<'a>>;

/// One for each line that is marked, and one for each mark in a line that is clipped.
fn snippets<'a>(findings: &Findings, diagnostic: &Diagnostic) -> Vec<Annotated<'a>> {
    let related =
        diagnostic.related.iter().take(MAX_RELATED).map(|related| (related.span, Some(words(&related.message))));
    let mut marks: Vec<(Span, Option<String>)> = [(diagnostic.span, None)].into_iter().chain(related).collect();
    marks.sort_by_key(|(span, _)| span.start);

    let mut snippets: Vec<(usize, String, Annotated)> = Vec::new();
    for (span, label) in marks {
        let (start, end) = (findings.positions.at(span.start), findings.positions.at(span.end));
        let (source, marked) = excerpt(findings.text, start.line_start, start.offset..end.offset.max(start.offset));
        let kind = if label.is_none() { AnnotationKind::Primary } else { AnnotationKind::Context };
        let same_line = snippets.pop_if(|(line, other, _)| *line == start.line && *other == source);
        let snippet =
            same_line.map_or_else(|| Snippet::source(source.clone()).line_start(start.line), |(.., snippet)| snippet);
        snippets.push((start.line, source, snippet.annotation(kind.span(marked).label(label))));
    }
    snippets.into_iter().map(|(.., snippet)| snippet).collect()
}

/// The line in which `mark` starts, clipped, and where the mark is in that. The cost does not grow with the line.
fn excerpt(text: &str, line_start: usize, mark: Range<usize>) -> (String, Range<usize>) {
    let before = &text[line_start..mark.start];
    let marked = line_head(&text[mark.clone()], LINE_WIDTH + 1);
    let after = line_head(&text[mark.start + marked.len()..], LINE_WIDTH + 1);
    let width = |part: &str| part.chars().take(LINE_WIDTH + 1).count();
    let (before, marked, after) = if width(before) + width(marked) + width(after) <= LINE_WIDTH {
        (before.to_owned(), marked.to_owned(), after.to_owned())
    } else {
        let start = through_opcode(head(before, HEAD_WIDTH));
        let before = match before.char_indices().nth_back(CONTEXT_WIDTH) {
            Some((tail, _)) if tail > start.len() + 2 * GAP.len() => {
                let whole_words = before[tail..].split_once(' ').map_or(&before[tail..], |(_, rest)| rest);
                format!("{start} {GAP} {whole_words}")
            }
            _ => before.to_owned(),
        };
        let room = LINE_WIDTH.saturating_sub(width(&before) + width(marked)).max(CONTEXT_WIDTH);
        let after = if width(marked) > MARK_WIDTH { String::new() } else { clip(after, room) };
        (before, clip(marked, MARK_WIDTH), after)
    };
    let [before, marked, after] = [&before, &marked, &after].map(|part| harmless(part));
    (format!("{before}{marked}{after}"), before.len()..before.len() + marked.len())
}

/// Up to the end of the first word that has a capital letter.
fn through_opcode(line: &str) -> &str {
    let end = line.find(char::is_uppercase).and_then(|capital| Some(capital + line[capital..].find(' ')?));
    &line[..end.unwrap_or(line.len())]
}

fn head(text: &str, width: usize) -> &str {
    text.char_indices().nth(width).map_or(text, |(end, _)| &text[..end])
}

fn line_head(text: &str, width: usize) -> &str {
    head(text, width).lines().next().unwrap_or_default()
}

fn clip(text: &str, width: usize) -> String {
    let kept = head(text, width);
    format!("{kept}{}", if kept.len() < text.len() { GAP } else { "" })
}

/// A message may quote the file.
fn words(message: &str) -> String {
    harmless(&clip(message, MESSAGE_WIDTH)).into_owned()
}
