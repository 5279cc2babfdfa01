//! Faults of the text as a whole. Each gets one diagnostic, in place of the hundreds that parsing would give.

use std::borrow::Cow;

use memchr::{memchr_iter, memmem};
use mir::lit::Rewriter;
use mir::{Outline, Span};
use model::diagnostic::{Diagnostic, Edit, Fix, Rule};
use model::release::Release;
use model::{release, rule};

use crate::file::names::Names;
use crate::file::pasted;
use crate::resolve::SYNTAX;

pub(crate) static RULES: &[&Rule] =
    &[&INVALID_CHARACTER, &MERGE_CONFLICT, &DEBUG_DUMP, &pasted::PASTED_TEXT, &SKIPPED_FILE, &SCHEDULING_DAG];

rule! {
    /// The text is not UTF-8, or has invisible characters outside comments and strings.
    ///
    /// llc reads only UTF-8, even in comments. Text that is pasted from a web page or a chat often has no-break spaces
    /// or zero-width characters, which look right and which llc refuses with a misleading message. `--fix` replaces
    /// them all. Nothing else in the file is checked until this is fixed.
    static INVALID_CHARACTER: Error "invalid-character"
    bad "S_ENDPGM\u{a0}0"
    good "S_ENDPGM 0"
}

rule! {
    /// The file has the markers of an unresolved merge.
    ///
    /// Nothing else in the file is checked until the conflict is resolved. This fails a run even with `--lit`.
    pub(crate) static MERGE_CONFLICT: Error "merge-conflict"
    bad "---\n<<<<<<< HEAD\nname: f\n=======\nname: g\n>>>>>>> topic\n"
    good "---\nname: g\n"
}

rule! {
    /// A dump from `-print-after` or `-debug` stands where MIR is needed.
    ///
    /// A dump looks like a function's body, but it lacks the YAML around it and spells some operands in ways that llc
    /// cannot read back. A log is checked as such, but not once it has been pasted into a `.mir` file.
    /// `mirverify extract LOG` turns a dump into MIR.
    static DEBUG_DUMP: Error "debug-dump"
    bad "---\n# Machine code for function f: NoPHIs\n\nbb.0:\n  S_ENDPGM 0\n\n# End machine code for function f.\n"
    good "S_ENDPGM 0"
}

rule! {
    /// The file cannot be read as Machine IR as it stands, so it was not checked.
    ///
    /// rustc also writes files that end in `.mir`, and a few lit tests of plain IR are so named. A file may also hold
    /// nothing but comments.
    ///
    /// Some lit tests are templates, which a RUN line passes through `sed`,
    /// `split-file` or a script before llc sees them; with `--mtriple` such a test is checked as it stands. And lines
    /// must end in LF or CRLF, though llc also takes a bare CR.
    pub(super) static SKIPPED_FILE: Note "skipped-file" with ""
    bad "# RUN: sed s/CODE/0/ %s | llc -x mir -mtriple=amdgcn -run-pass=none\nname: f\nbody: |\n  bb.0:\n    S_ENDPGM CODE\n"
    good "# RUN: llc -mtriple=amdgcn -run-pass=none %s\nname: f\nbody: |\n  bb.0:\n    S_ENDPGM 0\n"
}

rule! {
    /// A dump from Triton ends with its scheduling DAG, which is not MIR.
    ///
    /// mirverify sets it aside, but llc and `TRITON_SWAP_MIR` refuse the file until it is cut off.
    static SCHEDULING_DAG: Note "scheduling-dag"
    bad "---\nname: f\n...\n---\n========== SCHEDULING DAG ==========\nregion 0 0\n"
    good "---\nname: f\n...\n"
}

const BYTE_ORDER_MARK: char = '\u{feff}';

/// The text of a file. If it is not UTF-8, it comes with the error, and is good only for showing that.
pub fn decode(bytes: &[u8]) -> (Cow<'_, str>, Option<Diagnostic>) {
    let at = match str::from_utf8(bytes) {
        Ok(text) => return (text.into(), None),
        Err(error) => error.valid_up_to(),
    };
    let shown = String::from_utf8_lossy(&bytes[..bytes.len().min(at + 256)]);
    let diagnostic = wide_encoding(bytes).or_else(|| binary_format(bytes)).unwrap_or_else(|| {
        let message = format!(
            "byte {:#04x} is not valid UTF-8; the usual causes are another encoding such as UTF-16, compression, or a \
             binary file",
            bytes[at]
        );
        Diagnostic::new(&INVALID_CHARACTER, Span::new(at, at + char::REPLACEMENT_CHARACTER.len_utf8()), message)
    });
    (shown, Some(diagnostic))
}

/// PowerShell's `>` writes UTF-16. Without a byte order mark that is even valid UTF-8.
fn wide_encoding(bytes: &[u8]) -> Option<Diagnostic> {
    let encoding = match bytes {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => "UTF-32",
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..=127, 0, 1..=127, 0, ..] | [0, 1..=127, 0, 1..=127, ..] => "UTF-16",
        _ => return None,
    };
    Some(Diagnostic::new(&INVALID_CHARACTER, Span::at(0), format!("the file is {encoding}; save it as UTF-8")))
}

fn binary_format(bytes: &[u8]) -> Option<Diagnostic> {
    const FORMATS: [(&[u8], &str); 8] = [
        (b"\x1f\x8b", "compressed with gzip; unpack it"),
        (b"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it"),
        (b"\xfd7zXZ", "compressed with xz; unpack it"),
        (b"BZh", "compressed with bzip2; unpack it"),
        (b"PK\x03\x04", "a compressed zip archive; unpack it"),
        (b"BC\xc0\xde", "LLVM bitcode, a binary; `llc -stop-after=PASS` makes MIR of it"),
        (b"\x7fELF", "an ELF binary"),
        (b"\xcf\xfa\xed\xfe", "a Mach-O binary"),
    ];
    let (_, format) = FORMATS.iter().find(|(signature, _)| bytes.starts_with(signature))?;
    Some(Diagnostic::new(&INVALID_CHARACTER, Span::at(0), format!("the file is not UTF-8 text, but {format}")))
}

/// What keeps the file's functions from being checked, if anything.
pub(crate) fn obstacle(
    text: &str,
    outline: &Outline,
    names: &Names,
    rewriter: Option<&Rewriter>,
) -> Option<Diagnostic> {
    let has_marks = has_marks(text);
    wide_encoding(text.as_bytes())
        .or_else(|| has_marks.then(|| merge_conflict(text))?)
        .or_else(|| rewriter.map(template))
        .or_else(|| rust_mir(text))
        .or_else(|| ir_test(text))
        .or_else(|| has_marks.then(|| bare_carriage_return(text))?)
        .or_else(|| debug_dump(text, outline, names))
        .or_else(|| has_marks.then(|| invisible_characters(text, outline))?)
        .or_else(|| pasted::obstacle(text, outline, names, has_marks))
}

/// llc accepts a file with nothing in it, but "no errors" would claim that some code was checked.
pub(crate) fn nothing_to_check(outline: &Outline) -> Option<Diagnostic> {
    let is_empty = outline.module.is_none() && outline.functions.is_empty();
    is_empty.then(|| Diagnostic::new(&SKIPPED_FILE, Span::at(0), "skipped, because there is no function in it"))
}

/// The cut is only offered, as the author may still be reading the graph.
pub(crate) fn scheduling_dag(text: &str, outline: &Outline) -> Option<Diagnostic> {
    let dag = outline.scheduling_dag?;
    let message = "the scheduling DAG is no MIR; cut it off before llc or `TRITON_SWAP_MIR` reads the file";
    let mut diagnostic = Diagnostic::new(&SCHEDULING_DAG, Span::of(text[dag].lines().next()?, text), message);
    let before = &text[..dag.start as usize];
    let kept = before.trim_end().strip_suffix("---").filter(|kept| kept.ends_with('\n')).unwrap_or(before);
    diagnostic.fixes.push(Fix::offered("Cut off the scheduling DAG", Span { start: kept.len() as u32, ..dag }, ""));
    Some(diagnostic)
}

/// An early llc takes `...` and `---` for markers only if something follows them.
pub(crate) fn unended_marker(text: &str, names: &Names, release: Release) -> Option<Diagnostic> {
    if release.is_newer || release::MARKER_MAY_END_FILE.contains(release.number) {
        return None;
    }
    let marker = ["\n...", "\n---"].into_iter().find(|marker| text.ends_with(marker))?.trim_start();
    let message =
        format!("llc {} cannot read `{marker}` at the very end of a file; it needs a newline", release.number);
    let end = Span::new(text.len() - marker.len(), text.len());
    let mut diagnostic = Diagnostic::new(&SYNTAX, end, message);
    diagnostic.function = names.iter().last().flatten().map(str::to_owned);
    diagnostic.fixes.push(Fix::safe("End the line", Span::at(end.end), "\n"));
    Some(diagnostic)
}

/// Whether a line starts like the marks of a merge or of pasted text, or a character is a CR or no ASCII. This one pass
/// spares a clean file many searches.
fn has_marks(text: &str) -> bool {
    const STRIDE: usize = 256;
    let bytes = text.as_bytes();
    let is_odd = |byte: u8| (byte == b'\r') | !byte.is_ascii();
    let is_mark =
        |byte: u8| (byte.wrapping_sub(b'<') < 3) | (byte == b'\t') | (byte == b'+') | (byte == b'`') | (byte == b'~');
    let Some((&first, rest)) = bytes.split_first() else { return false };
    // With no branch inside a stride, this compiles to vector instructions.
    let has_one = |(befores, afters): (&[u8], &[u8])| {
        let is_suspect = |(&before, &after): (&u8, &u8)| ((before == b'\n') & is_mark(after)) | is_odd(after);
        befores.iter().zip(afters).fold(false, |found, pair| found | is_suspect(pair))
    };
    is_mark(first) || is_odd(first) || bytes.chunks(STRIDE).zip(rest.chunks(STRIDE)).any(has_one)
}

fn first_line_with<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let text = text.trim_start_matches(BYTE_ORDER_MARK);
    let start = memmem::find_iter(text.as_bytes(), prefix).find(|&at| at == 0 || text[..at].ends_with('\n'))?;
    text[start..].lines().next()
}

fn merge_conflict(text: &str) -> Option<Diagnostic> {
    let line_with =
        |marker: &str| first_line_with(text, marker).filter(|line| !line[marker.len()..].starts_with(&marker[..1]));
    let marker = ["<<<<<<<", "=======", ">>>>>>>"].into_iter().find_map(line_with)?;
    Some(Diagnostic::new(&MERGE_CONFLICT, Span::of(marker, text), "this marks an unresolved merge conflict"))
}

fn template(rewriter: &Rewriter) -> Diagnostic {
    let message = format!("skipped, because `{}` rewrites this file before llc reads it", rewriter.program);
    Diagnostic::new(&SKIPPED_FILE, rewriter.span, message)
}

/// A lit test of plain IR, which llc reads as such from its standard input whatever the file is called.
fn ir_test(text: &str) -> Option<Diagnostic> {
    let run = text.trim_start_matches(BYTE_ORDER_MARK).starts_with(';').then(|| first_line_with(text, "; RUN:"))??;
    let is_ir = first_line_with(text, "define ").is_some() && first_line_with(text, "body:").is_none();
    let message = "skipped, because this is a test of LLVM IR, not of Machine IR";
    is_ir.then(|| Diagnostic::new(&SKIPPED_FILE, Span::of(run, text), message))
}

fn rust_mir(text: &str) -> Option<Diagnostic> {
    const OPENINGS: [&str; 4] = ["// WARNING: This output format", "// MIR for ", "// MIR FOR CTFE", "fn "];
    let start = text.trim_start_matches(BYTE_ORDER_MARK).trim_start();
    let message = "skipped, because this is rustc's MIR, not LLVM's Machine IR";
    let is_rust = OPENINGS.iter().any(|opening| start.starts_with(opening));
    is_rust.then(|| Diagnostic::new(&SKIPPED_FILE, Span::at(0), message))
}

/// To llc this ends a line. To git, grep and our parser it does not.
fn bare_carriage_return(text: &str) -> Option<Diagnostic> {
    let bytes = text.as_bytes();
    let at = memchr_iter(b'\r', bytes).find(|at| !matches!(bytes.get(at + 1), None | Some(b'\r' | b'\n')))?;
    let message = "skipped, because a line ends in a bare carriage return; save the file with LF or CRLF line endings";
    Some(Diagnostic::new(&SKIPPED_FILE, Span::new(at, at + 1), message))
}

fn debug_dump(text: &str, outline: &Outline, names: &Names) -> Option<Diagnostic> {
    // To YAML the banner is a comment, which real MIR may have too.
    let mut nameless = outline.functions.iter().zip(names.iter()).filter(|(_, name)| name.is_none());
    let (document, _) = nameless.next()?;
    let banner = first_line_with(&text[..document.end as usize], "# Machine code for function ")?;
    let has_body = first_line_with(&text[*document], "body").is_some();
    let message = "this is a dump from `-print-after` or `-debug`, which llc cannot read; \
                   `mirverify extract` turns a log into MIR";
    (!has_body).then(|| Diagnostic::new(&DEBUG_DUMP, Span::of(banner, text), message))
}

/// What a character that looks like a space, or like nothing, is called and what it should be.
fn impostor(character: char) -> Option<(&'static str, &'static str)> {
    Some(match character {
        '\u{a0}' | '\u{2007}' | '\u{202f}' => ("no-break space", " "),
        '\u{2000}'..='\u{200a}' | '\u{205f}' | '\u{3000}' => ("typographic space", " "),
        '\u{200b}'..='\u{200f}' | '\u{2060}' => ("zero-width character", ""),
        '\u{ad}' => ("soft hyphen", ""),
        BYTE_ORDER_MARK => ("stray byte order mark", ""),
        _ => return None,
    })
}

fn invisible_characters(text: &str, outline: &Outline) -> Option<Diagnostic> {
    let content = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    if content.is_ascii() {
        return None;
    }
    let mut edits = Vec::new();
    let mut first_fault = None;
    // A function's name may hold anything.
    for line in content.lines().filter(|line| !line.is_ascii() && !line.starts_with("name: ")) {
        let span = Span::of(line, text);
        let is_ir = outline.module.is_some_and(|module| module.covers(span));
        for (at, character) in code_characters(line, is_ir) {
            let Some((name, replacement)) = impostor(character) else { continue };
            let span = Span::of(&line[at..at + character.len_utf8()], text);
            edits.push(Edit { span, text: replacement.into() });
            first_fault.get_or_insert((span, name, character));
        }
    }
    let (span, name, character) = first_fault?;
    let mut message = format!("llc cannot read this {name} (U+{:04X})", u32::from(character));
    if edits.len() > 1 {
        message += &format!("; the file has {} such invisible characters", edits.len());
    }
    let mut diagnostic = Diagnostic::new(&INVALID_CHARACTER, span, message);
    diagnostic.fixes.push(Fix { title: "Replace the invisible characters".into(), safe: true, edits });
    Some(diagnostic)
}

/// The characters of a line that are in no comment and no string, with their offsets.
fn code_characters(line: &str, is_ir: bool) -> impl Iterator<Item = (usize, char)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let character = line[at..].chars().next()?;
            let (opening, closing) = match character {
                ';' => return None,
                '#' if !is_ir => return None,
                '"' => ("\"", "\""),
                '\'' if !is_ir => ("'", "'"),
                '/' if line[at..].starts_with("/*") => ("/*", "*/"),
                _ => {
                    at += character.len_utf8();
                    return Some((at - character.len_utf8(), character));
                }
            };
            at += opening.len();
            at += line[at..].find(closing)? + closing.len();
        }
    })
}
