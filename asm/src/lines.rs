//! Comments and labels.

use memchr::{memchr, memmem};

use crate::expression::split_name;

/// The text with spaces in place of its comments, so that every offset stays.
pub(crate) fn without_comments(text: &str) -> String {
    let mut bytes = text.as_bytes().to_vec();
    let (mut at, mut starts_line) = (0, true);
    if text.starts_with('\u{feff}') {
        bytes[..3].fill(b' ');
    }
    while at < bytes.len() {
        let rest = &bytes[at..];
        let line = || memchr(b'\n', rest).unwrap_or(rest.len());
        let comment = match rest {
            [b';', ..] | [b'/', b'/', ..] => line(),
            [b'#', ..] if starts_line && !is_for_preprocessor(rest) => line(),
            [b'/', b'*', inside @ ..] => memmem::find(inside, b"*/").map_or(rest.len(), |end| end + 4),
            [b'"', inside @ ..] => {
                let end = inside.iter().position(|byte| matches!(byte, b'"' | b'\n'));
                at += end.map_or(rest.len(), |end| end + 2);
                continue;
            }
            [first, ..] if first.is_ascii_whitespace() => {
                starts_line |= *first == b'\n';
                at += 1;
                continue;
            }
            _ => {
                starts_line = false;
                at += 1 + rest[1..].iter().take_while(|byte| !matches!(byte, b';' | b'/' | b'"' | b'\n')).count();
                continue;
            }
        };
        for byte in bytes[at..at + comment].iter_mut().filter(|byte| **byte != b'\n') {
            *byte = b' ';
        }
        at += comment;
    }
    // Comments start and end at ASCII characters, so no other character is cut.
    String::from_utf8(bytes).unwrap_or_default()
}

pub(crate) fn is_for_preprocessor(line: &[u8]) -> bool {
    ["#include", "#define", "#if ", "#ifdef", "#ifndef"].iter().any(|start| line.starts_with(start.as_bytes()))
}

/// The label that a trimmed line starts with, and the rest.
pub(crate) fn split_label(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = match line.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"')?,
        None => split_name(line),
    };
    let rest = rest.trim_start();
    // llvm-objdump writes `0000000000000100 <name>:`.
    if name.bytes().all(|byte| byte.is_ascii_hexdigit()) && rest.starts_with('<') {
        return Some((rest[1..].strip_suffix(">:")?, &rest[rest.len()..]));
    }
    Some((name, rest.strip_prefix(':')?.trim_start())).filter(|_| !name.is_empty())
}

/// The address in the comment that llvm-objdump puts after an instruction.
pub(crate) fn address(after_code: &str) -> Option<u64> {
    let (digits, _) = after_code.trim_start().strip_prefix("// ")?.split_once(':')?;
    u64::from_str_radix(digits, 16).ok()
}
