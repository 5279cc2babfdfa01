//! Tells a log from a `.mir` file, by content alone.

use std::borrow::Cow;

use anstream::adapter::strip_bytes;
use memchr::{memchr, memmem, memrchr};

use super::crash::{AFTERMATH, REASONS};
use super::lines::ESCAPE;
use super::{BANNER, DUMP_START, ILLEGAL_INSTRUCTION, REPORT_START};

/// How much of a text [`is_log`] wants to see.
pub const HEAD_SIZE: usize = 1 << 20;

/// UTF-16, archives and programs all have a zero among so many of their first bytes.
const SIGNATURE_SIZE: usize = 256;

/// Whether a text is a log. `text` is all of it, or at least its first [`HEAD_SIZE`] bytes.
pub fn is_log(text: &[u8]) -> bool {
    let head = &text[..text.len().min(HEAD_SIZE)];
    let head = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head);
    let first_code = lines(head).find(|line| !line.is_empty() && !line.starts_with(b"#"));
    if first_code.is_some_and(opens_mir) || head.iter().take(SIGNATURE_SIZE).any(|&byte| byte == 0) {
        return false;
    }
    let head: &[u8] =
        &if memchr(ESCAPE, head).is_some() { strip_bytes(head).into_vec().into() } else { Cow::from(head) };
    let has_key = |key: &[u8]| lines(head).any(|line| line.starts_with(key));
    let has_function = has_key(b"name:") && has_key(b"body:");
    let is_output = |at: usize| {
        let before = head[memrchr(b'\n', &head[..at]).map_or(0, |newline| newline + 1)..at].trim_ascii();
        let is_comment = has_function && before.starts_with(b"#") && before != b"#" && before != b"# |";
        // Assembly and IR may hold the messages of their own program.
        let is_string = before.starts_with(b".asci") || before.starts_with(b"@");
        !is_check_line(before) && !is_comment && !is_string
    };
    // A few are enough to look at, which bounds the cost of a text that is one line of them.
    let has = |marker: &&str| memmem::find_iter(head, marker).take(100).any(is_output);
    [BANNER, DUMP_START, REPORT_START].iter().any(has)
        || (!has_function && REASONS.iter().chain(&AFTERMATH).chain(&[ILLEGAL_INSTRUCTION]).any(has))
        // A build may talk for a long time before llc does.
        || (text.len() >= HEAD_SIZE && first_code.is_some() && !has_function && memmem::find(head, b"--- |").is_none())
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii)
}

fn opens_mir(line: &[u8]) -> bool {
    let after_marker = line.strip_prefix(b"---").map(<[u8]>::trim_ascii_start);
    matches!(after_marker, Some([] | [b'|' | b'>' | b'#' | b'{', ..])) || line.starts_with(b"name:")
}

/// Whether `before` is the start of a FileCheck directive, as in `# CHECK-NEXT: *** Bad machine code`.
fn is_check_line(before: &[u8]) -> bool {
    let [b'#' | b';', comment @ ..] = before else { return false };
    let prefix = comment.trim_ascii_start().split(|&byte| byte == b':').next().unwrap_or_default();
    comment.contains(&b':') && prefix.first().is_some_and(u8::is_ascii_uppercase) && !prefix.contains(&b' ')
}
