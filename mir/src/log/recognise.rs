//! Tells a log from a `.mir` file, by content alone.

use memchr::{memmem, memrchr};

use super::{BANNER, DUMP_START, REPORT_START};

/// How much of a text [`is_log`] wants to see.
pub const HEAD_SIZE: usize = 1 << 20;

const CRASH_WORDS: [&str; 2] = ["LLVM ERROR: ", "Stack dump:"];

/// Whether a text is a log. `text` is all of it, or at least its first [`HEAD_SIZE`] bytes.
pub fn is_log(text: &[u8]) -> bool {
    let head = &text[..text.len().min(HEAD_SIZE)];
    let head = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head);
    let lines = || head.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let first_code = lines().find(|line| !line.is_empty() && !line.starts_with(b"#"));
    // UTF-16 has its own message.
    if first_code.is_some_and(opens_mir) || head.iter().take(4).any(|&byte| byte == 0) {
        return false;
    }
    let has_function = lines().any(|line| line.starts_with(b"name:")) && lines().any(|line| line.starts_with(b"body:"));
    let is_output = |at: usize| {
        let before = head[memrchr(b'\n', &head[..at]).map_or(0, |newline| newline + 1)..at].trim_ascii();
        let is_comment = has_function && before.starts_with(b"#") && before != b"#" && before != b"# |";
        !is_check_line(before) && !is_comment
    };
    // A few are enough to look at, which bounds the cost of a text that is one line of them.
    let has = |marker: &&str| memmem::find_iter(head, marker).take(100).any(is_output);
    [BANNER, DUMP_START, REPORT_START].iter().any(has)
        || (!has_function && CRASH_WORDS.iter().any(has))
        // A build may talk for a long time before llc does.
        || (text.len() >= HEAD_SIZE && first_code.is_some() && !has_function && memmem::find(head, b"--- |").is_none())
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
