//! The lines by which llc starts or ends something.

use memchr::memchr2_iter;

use super::{BANNER, Banner, DUMP_END, DUMP_START, REPORT_START};

/// `-debug-only=isel` prints this.
const END_OF_SELECTION: &str = "*** MachineFunction at end of ISel ***";

pub(super) enum Marker<'l> {
    /// `None` if no dump follows.
    Banner(Option<Banner>),
    /// It lacks its closing stars.
    CutBanner,
    /// With the name of the function.
    NoOpPass((Banner, &'l str)),
    /// The heading, and its words after `for function `.
    DumpStart(&'l str, &'l str),
    /// With its words after `for function `.
    DumpEnd(&'l str),
    Report(&'l str),
}

impl Marker<'_> {
    /// The marker in `line`, with the text before it.
    #[inline]
    pub fn find(line: &str) -> Option<(&str, Marker<'_>)> {
        let found = memchr2_iter(b'#', b'*', line.as_bytes()).find_map(|at| {
            let (margin, rest) = line.split_at(at);
            let after = |start| rest.strip_prefix(start).map(str::trim);
            let marker = if let Some(words) = after(DUMP_START) {
                Marker::DumpStart(rest.trim(), words)
            } else if let Some(words) = after(DUMP_END) {
                Marker::DumpEnd(words)
            } else if let Some(words) = after(REPORT_START) {
                Marker::Report(words.strip_suffix("***").unwrap_or(words).trim_end())
            } else if let Some(words) = after(BANNER) {
                let margin = margin.strip_suffix("# ").or(margin.strip_suffix("; ")).unwrap_or(margin);
                return Some((margin, Marker::of_banner(words)));
            } else if rest.starts_with("# After ") || rest.starts_with("# Before ") {
                Marker::Banner(Banner::of_verifier(after("# ")?))
            } else if rest.starts_with(END_OF_SELECTION) {
                Marker::Banner(Some(Banner::of_selector()))
            } else {
                return None;
            };
            Some((margin, marker))
        });
        found.filter(|(margin, _)| !is_quotation(margin))
    }

    fn of_banner(words: &str) -> Marker<'_> {
        match Banner::of_no_op_pass(words) {
            Some(pass) => Marker::NoOpPass(pass),
            None if words.contains(" ***") => Marker::Banner(Banner::of_printer(words)),
            None => Marker::CutBanner,
        }
    }
}

/// Whether what follows `before` in a line only quotes llc. The text of inline asm may hold anything, and FileCheck
/// shows the lines that it did not find.
pub(super) fn is_quotation(before: &str) -> bool {
    ["INLINEASM", " asm ", "CHECK"].iter().any(|word| before.contains(word))
}
