//! Cuts a file into its YAML documents without reading them.

use memchr::memmem;

use crate::lines::line_end;
use crate::yaml::{block_header, block_scalar};
use crate::{Span, SyntaxError};

/// Triton follows a kernel with a document that starts so. It is no MIR.
const SCHEDULING_DAG: &[u8] = b"========== SCHEDULING DAG";

/// Where a file's documents are.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Outline {
    /// The embedded LLVM IR.
    pub module: Option<Span>,
    /// One span per machine function, from its first key to the end of its document.
    pub functions: Vec<Span>,
    /// The document with Triton's scheduling DAG, from its heading on.
    pub scheduling_dag: Option<Span>,
}

impl Outline {
    pub fn of(text: &str) -> Outline {
        let bytes = text.as_bytes();
        let mut outline = Outline::default();
        let mut start = text.len() - text.trim_start_matches('\u{feff}').len();
        for marker in markers(bytes, start).into_iter().chain([text.len()]) {
            outline.add_document(&bytes[..marker], start);
            start = marker + "---".len();
        }
        outline
    }

    /// What is wrong with the line that opens the module.
    pub fn module_fault(&self, text: &str) -> Option<SyntaxError> {
        let line = text[..self.module?.start as usize].lines().next_back()?;
        block_header(text, Span::of(line, text).start as usize + line.find(['|', '>'])?).err()
    }

    /// Adds the document that runs from `start` to the end of `bytes`, unless it is empty.
    fn add_document(&mut self, bytes: &[u8], start: usize) {
        let Some(start) = first_content(bytes, start) else { return };
        if bytes[start..].starts_with(SCHEDULING_DAG) {
            self.scheduling_dag = Some(Span::new(start, bytes.len()));
        } else if matches!(bytes[start], b'|' | b'>') && self.module.is_none() && self.functions.is_empty() {
            let module = block_scalar(bytes, start, 1);
            self.module = Some(module);
            // llc lets the first function follow the module with no marker in between.
            self.add_document(bytes, module.end as usize);
        } else {
            self.functions.push(Span::new(start, bytes.len()));
        }
    }
}

/// The offsets of the `---` and `...` lines, in order.
fn markers(bytes: &[u8], start: usize) -> Vec<usize> {
    let at_line_start =
        |needle| memmem::find_iter(bytes, needle).filter(|&at| at == start || bytes[..at].ends_with(b"\n"));
    let stands_alone = |&at: &usize| bytes.get(at + "---".len()).is_none_or(u8::is_ascii_whitespace);
    let mut markers: Vec<usize> = at_line_start("---").chain(at_line_start("...")).filter(stands_alone).collect();
    markers.sort_unstable();
    markers
}

/// Skips white space, comments, directives, and the document's own tag and anchor.
fn first_content(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        match *bytes.get(at)? {
            b'#' => at = line_end(bytes, at),
            b'%' if bytes[at..].starts_with(b"%YAML") || bytes[at..].starts_with(b"%TAG") => at = line_end(bytes, at),
            b'!' | b'&' => {
                let end = at + bytes[at..].iter().take_while(|byte| !byte.is_ascii_whitespace()).count();
                match bytes[end..].iter().find(|byte| !matches!(byte, b' ' | b'\t')) {
                    // It belongs to the first key.
                    Some(b'a'..=b'z' | b'\'' | b'"') => return Some(at),
                    _ => at = end,
                }
            }
            byte if byte.is_ascii_whitespace() => at += 1,
            _ => return Some(at),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn documents(text: &str) -> (Option<&str>, Vec<&str>) {
        let outline = Outline::of(text);
        (
            outline.module.map(|span| text[span].trim()),
            outline.functions.iter().map(|&span| text[span].trim()).collect(),
        )
    }

    #[test]
    fn markers_are_optional_where_llc_allows_it() {
        assert_eq!(documents("name: a\n...\nname: b\n"), (None, vec!["name: a", "name: b"]));
        assert_eq!(documents("--- |\n  ir\nname: a\n"), (Some("ir"), vec!["name: a"]));
    }

    #[test]
    fn empty_documents_and_a_byte_order_mark_are_skipped() {
        assert_eq!(documents("\u{feff}--- # none\n...\n...\n---\r\nname: a\r\n---"), (None, vec!["name: a"]));
    }
}
