//! MIR that still has the marks of where it was copied from: a web page, a mail, a diff.
//!
//! Each mark is legal somewhere in YAML, so it is blamed only where it keeps a document from being read.

use memchr::memmem;
use mir::body::{TokenKind, tokens};
use mir::{Outline, Span};
use model::diagnostic::{Diagnostic, Edit, Fix};
use model::rule;

use super::names::Names;

rule! {
    /// The text is MIR inside something else, or only a part of a file.
    ///
    /// This finds Markdown's fences, the `+` of a diff, the `>` of a mail, indented `---` lines, tabs for indentation,
    /// and machine code with no header. Nothing else in the file is checked until it is fixed. `--fix` takes the marks
    /// away if no text is lost by that.
    pub(super) static PASTED_TEXT: Error "pasted-text"
    bad "---\n+name: f\n+alignment: 4\n"
    good "---\nname: f\nalignment: 4\n"
}

const FENCES: [&str; 2] = ["```", "~~~"];

/// Without `has_marks`, no line starts with a fence, a `+`, a `>` or a tab.
pub(super) fn obstacle(text: &str, outline: &Outline, names: &Names, has_marks: bool) -> Option<Diagnostic> {
    let pasted = Pasted { text, content: text.trim_start_matches('\u{feff}'), outline, names, has_marks };
    [Pasted::quoted, Pasted::fenced, Pasted::patch, Pasted::indented, Pasted::headless, Pasted::tabbed]
        .iter()
        .find_map(|find| find(&pasted))
}

struct Pasted<'a> {
    text: &'a str,
    /// Without a byte order mark.
    content: &'a str,
    outline: &'a Outline,
    names: &'a Names,
    has_marks: bool,
}

impl<'a> Pasted<'a> {
    fn quoted(&self) -> Option<Diagnostic> {
        let first = self.lines_starting(">").next()?;
        // To YAML, a first line with `>` opens the IR module.
        self.lines_starting(">").take(2).find(|line| self.is_in_broken_document(line))?;
        let mark =
            |line: &'a str| line.strip_prefix('>').map(|rest| before(line, rest.strip_prefix(' ').unwrap_or(rest)));
        let edits = self.content.lines().filter_map(mark).map(|mark| self.deletion(mark)).collect();
        let fix = Fix { title: "Take away the quoting".into(), safe: self.all_lines_start_with('>'), edits };
        Some(self.blame(first, "the text is quoted with `>`, as in a mail", Some(fix)))
    }

    fn fenced(&self) -> Option<Diagnostic> {
        let mut fences: Vec<&str> = FENCES.iter().flat_map(|fence| self.lines_starting(fence)).collect();
        fences.sort_by_key(|fence| fence.as_ptr());
        let first = *fences.first()?;
        fences.iter().take(2).find(|fence| self.is_in_broken_document(fence))?;
        let whole_line = |line: &str| self.text[self.span(line).start as usize..].split_inclusive('\n').next();
        let (top, bottom) = (self.span(first).start as usize, self.span(whole_line(fences.last()?)?).end as usize);
        let (above, below) = (&self.text[self.span(self.content).start as usize..top], &self.text[bottom..]);
        let is_prose = |part: &str| part.lines().map(str::trim).any(|line| !line.is_empty() && !line.starts_with('#'));
        let fix = match fences.len() {
            2 if is_prose(above) || is_prose(below) => {
                let parts = [above, whole_line(first)?, whole_line(fences[1])?, below];
                let edits = parts.iter().filter(|part| !part.is_empty()).map(|part| self.deletion(part)).collect();
                Some(Fix { title: "Keep only what is between the fences".into(), safe: false, edits })
            }
            1 | 2 => {
                let edits = fences.iter().filter_map(|fence| Some(self.deletion(whole_line(fence)?))).collect();
                Some(Fix { title: "Take away the fences".into(), safe: true, edits })
            }
            _ => None,
        };
        Some(self.blame(first, "this is a Markdown fence, which llc cannot read", fix))
    }

    fn patch(&self) -> Option<Diagnostic> {
        let first = self.lines_starting("+").find(|line| !line.starts_with("+++ "))?;
        self.is_in_broken_document(first).then_some(())?;
        let is_heading = |line: &str| {
            ["diff ", "index ", "new file ", "--- a/", "--- /", "+++ ", "@@ ", "\\ "]
                .iter()
                .any(|it| line.starts_with(it))
        };
        let is_removed = |line: &str| line.starts_with('-') && (!line.starts_with("---") || line.starts_with("----"));
        // Lines that were pasted into a file stand among others that have no mark.
        let has_context = self
            .content
            .lines()
            .all(|line| line.is_empty() || line.starts_with(['+', ' ']) || is_removed(line) || is_heading(line));
        let mut safe = true;
        let mark = |line: &'a str| {
            if has_context && (is_heading(line) || is_removed(line)) {
                safe = false;
                return Some(line);
            }
            safe &= line.starts_with('+') || line.trim().is_empty();
            (line.starts_with('+') || (has_context && line.starts_with(' '))).then(|| &line[..1])
        };
        let edits = self.content.split_inclusive('\n').filter_map(mark).map(|mark| self.deletion(mark)).collect();
        let fix = Fix { title: "Take away the marks of the diff".into(), safe, edits };
        Some(self.blame(first, "this line starts with the `+` of a diff", Some(fix)))
    }

    /// YAML allows a whole document to be indented, but not the lines that part it from the next.
    fn indented(&self) -> Option<Diagnostic> {
        let is_marker = |line: &&str| line.starts_with([' ', '\t']) && matches!(line.trim(), "---" | "--- |" | "...");
        let last_line = || self.content.trim_end().rsplit('\n').next().filter(is_marker);
        let marker = self.lines_holding("---").find(is_marker).or_else(last_line)?;
        let module = self.outline.module.filter(|module| module.covers(self.span(marker)));
        let is_body_key = |line: &str| line.trim_start().strip_prefix("body:").is_some_and(|rest| rest.trim() == "|");
        let is_at_fault = match module {
            Some(module) => self.text[module].lines().any(is_body_key),
            None => self.stumbles_on(marker) || self.document_of(marker).is_some_and(|(_, has_name)| !has_name),
        };
        is_at_fault.then_some(())?;
        let margin = before(marker, marker.trim_start());
        let is_inside = |line: &&str| line.starts_with(margin) || line.trim().is_empty();
        let (above, below) = self.content.split_at(marker.as_ptr().addr() - self.content.as_ptr().addr());
        let above = if module.is_none() { above } else { "" };
        let above = above.lines().rev().take_while(is_inside);
        let lines = above.chain(below.lines().take_while(is_inside)).filter(|line| line.starts_with(margin));
        let mut edits: Vec<_> = lines.map(|line| self.deletion(&line[..margin.len()])).collect();
        edits.sort_by_key(|edit| edit.span);
        let fix = Fix { title: "Move the text to the left margin".into(), safe: true, edits };
        let message = format!("the text is indented, and `{}` counts only at the start of a line", marker.trim());
        Some(self.blame(marker.trim_start(), &message, Some(fix)))
    }

    fn headless(&self) -> Option<Diagnostic> {
        let (&document, _) = self.outline.functions.iter().zip(self.names.iter()).find(|(_, name)| name.is_none())?;
        let mut code = tokens(self.text, document).skip_while(|token| token.kind == TokenKind::Newline);
        let first = code.next()?;
        let mut line = code.take_while(|token| token.kind != TokenKind::Newline);
        let word = &self.text[first.span];
        let is_register = |kind| matches!(kind, TokenKind::PhysicalRegister | TokenKind::VirtualRegister);
        let is_code = match first.kind {
            TokenKind::BlockLabel => true,
            TokenKind::Word if word == "successors" => true,
            TokenKind::Word if word.len() > 2 && word[..3].bytes().all(|byte| !byte.is_ascii_lowercase()) => {
                line.next().is_none_or(|token| token.kind != TokenKind::Colon && token.kind != TokenKind::Word)
                    || line.any(|token| is_register(token.kind))
            }
            TokenKind::Word => line.take(3).any(|token| is_register(token.kind)),
            kind => is_register(kind) && line.any(|token| token.kind == TokenKind::Equal),
        };
        let start = self.text[..document.start as usize].trim_end_matches([' ', '\t']).len();
        let body = &self.text[start..document.end as usize];
        (is_code && !body.lines().any(|line| line.trim_start().starts_with("body:"))).then_some(())?;

        let has_label = first.kind == TokenKind::BlockLabel;
        let (label, indent) = if has_label { ("", "  ") } else { ("  bb.0:\n", "    ") };
        let lines = body.lines().filter(|line| !line.trim().is_empty());
        let mut edits: Vec<_> =
            lines.map(|line| Edit { span: Span::at(self.span(line).start), text: indent.into() }).collect();
        let marker = if start == 0 || self.text[..start].ends_with('\n') { "" } else { "\n" };
        edits.first_mut()?.text = format!("{marker}name: f\nbody: |\n{label}{indent}");
        let fix = Fix { title: "Make it the body of a function `f`".into(), safe: false, edits };
        let message = "this is machine code with no header; it belongs under the `body: |` of a function with a `name`";
        Some(self.blame(word, message, Some(fix)))
    }

    /// llc takes tabs in a header, but one ends the body or the IR module.
    fn tabbed(&self) -> Option<Diagnostic> {
        let mut suspects = self.lines_starting("\t").filter(|line| !line.trim().is_empty()).peekable();
        let mut culprit = None;
        while culprit.is_none()
            && let Some(line) = suspects.next()
        {
            let Some((document, _)) = self.document_of(line) else { continue };
            let mut own = vec![line];
            own.extend(std::iter::from_fn(|| suspects.next_if(|next| document.covers(self.span(next)))));
            let fault = self.first_yaml_error(document);
            culprit = own.into_iter().find(|line| fault.is_some_and(|fault| self.span(line).covers(fault)));
        }
        let (culprit, lines) = (culprit?, self.lines_starting("\t"));
        let spaces = |line: &str| {
            let indent = before(line, line.trim_start());
            // The usual depth of an instruction, which is never less than that of its label.
            Edit { span: self.span(indent), text: indent.replacen('\t', "    ", 1).replace('\t', "  ") }
        };
        let fix = Fix { title: "Indent with spaces".into(), safe: true, edits: lines.map(spaces).collect() };
        Some(self.blame(culprit, "this line is indented with a tab, and YAML counts only spaces", Some(fix)))
    }

    fn lines_starting(&self, mark: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
        let content = if self.has_marks { self.content } else { "" };
        let later = memmem::find_iter(content.as_bytes(), &format!("\n{mark}")).into_owned().map(|newline| newline + 1);
        let starts = content.starts_with(mark).then_some(0).into_iter().chain(later);
        starts.filter_map(move |start| content[start..].lines().next())
    }

    /// The lines in which only blanks come before `needle`.
    fn lines_holding(&self, needle: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
        let content = self.content;
        let starts =
            memmem::find_iter(content.as_bytes(), needle).map(|at| content[..at].trim_end_matches([' ', '\t']));
        starts
            .filter(|above| above.is_empty() || above.ends_with('\n'))
            .filter_map(|above| content[above.len()..].lines().next())
    }

    fn all_lines_start_with(&self, mark: char) -> bool {
        self.content.lines().all(|line| line.starts_with(mark) || line.trim().is_empty())
    }

    /// The function that `line` is in, and whether it has a name.
    fn document_of(&self, line: &str) -> Option<(Span, bool)> {
        let (functions, end) = (&self.outline.functions, self.span(line).end);
        let index = functions.partition_point(|function| function.start < end).checked_sub(1)?;
        (end <= functions[index].end).then(|| (functions[index], self.names.get(index).is_some()))
    }

    fn first_yaml_error(&self, document: Span) -> Option<Span> {
        let function = mir::Function::parse(self.text, document);
        let body = function.header.root(self.text).get("body").and_then(mir::yaml::Node::content);
        function.errors.iter().map(|error| error.span).find(|&span| body.is_none_or(|body| !body.covers(span)))
    }

    fn is_in_broken_document(&self, line: &str) -> bool {
        self.document_of(line)
            .is_some_and(|(document, has_name)| !has_name || self.first_yaml_error(document).is_some())
    }

    fn stumbles_on(&self, line: &str) -> bool {
        let fault = self.document_of(line).and_then(|(document, _)| self.first_yaml_error(document));
        fault.is_some_and(|fault| self.span(line).covers(fault))
    }

    fn span(&self, part: &str) -> Span {
        Span::of(part, self.text)
    }

    fn deletion(&self, part: &str) -> Edit {
        Edit { span: self.span(part), text: String::new() }
    }

    fn blame(&self, place: &str, message: &str, fix: Option<Fix>) -> Diagnostic {
        let mut diagnostic = Diagnostic::new(&PASTED_TEXT, self.span(place), message);
        diagnostic.fixes.extend(fix);
        diagnostic
    }
}

/// What `line` has before its end `rest`.
fn before<'a>(line: &'a str, rest: &str) -> &'a str {
    &line[..line.len() - rest.len()]
}
