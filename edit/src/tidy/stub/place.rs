//! Puts the stub in the file, and adds or removes the YAML markers around the module.

use mir::Span;
use mir::ir::tokens;
use model::diagnostic::Edit;
use verifier::File;

use crate::places::line_at;
use crate::text::{YAML, between, insert, lines, lines_of, remove_lines, replace, without_bom};

/// The comments that llc writes in a module.
const LLC_COMMENTS: [&str; 4] = ["; ModuleID =", "; Function Attrs:", "; preds =", "; No predecessors!"];

/// Makes `stub` the file's module. The author's comments in the old one move to before it.
pub fn put_in_place(file: &File, stub: String) -> Vec<Edit> {
    let text = file.text;
    let first_function = file.outline.functions.first().map_or(text.len() as u32, |function| function.start);
    let after_bom = without_bom(text);
    let marker = |marker, within| lines(text, within).filter(|&line| text[line].starts_with(marker)).last();
    let Some(module) = file.outline.module else {
        return match marker("---", Span { end: first_function, ..after_bom }) {
            _ if stub.is_empty() => Vec::new(),
            Some(line) => vec![insert(line.start, format!("--- |\n{stub}...\n"))],
            None => vec![insert(
                line_at(text, first_function).start.max(after_bom.start),
                format!("--- |\n{stub}...\n---\n"),
            )],
        };
    };
    let content = lines_of(text, module);
    let before = Span { end: content.start, ..after_bom };
    let heading =
        Span { start: marker("---", before).or(lines(text, before).last()).unwrap_or(before).start, ..before };
    let mut edits = vec![insert(heading.start, comments(text, module))];
    if stub.is_empty() {
        let end = marker("...", Span { start: content.end, end: first_function.max(content.end) });
        edits.extend([heading].into_iter().chain(end).map(|lines| remove_lines(text, lines, YAML)));
    }
    edits.push(replace(content, stub));
    edits
}

/// As YAML comments, and without those that llc wrote.
fn comments(text: &str, module: Span) -> String {
    let words = [Span::at(module.start)].into_iter().chain(tokens(text, module).map(|word| word.1));
    let words: Vec<Span> = words.chain([Span::at(module.end)]).collect();
    let comments = words.windows(2).flat_map(|pair| text[between(pair[0], pair[1])].lines()).map(str::trim);
    let authors = comments.filter(|comment| !LLC_COMMENTS.iter().any(|start| comment.starts_with(start)));
    authors.filter_map(|comment| Some(format!("#{}\n", comment.strip_prefix(';')?))).collect()
}
