//! Names and strings as the IR writes them.

use std::borrow::Cow;
use std::fmt::Write;

/// Takes the quotes off an IR name and decodes its `\XX` escapes.
pub fn decode_name(written: &str) -> Cow<'_, str> {
    let Some(quoted) = written.strip_prefix('"') else { return written.into() };
    let quoted = quoted.strip_suffix('"').unwrap_or(quoted);
    if !quoted.contains('\\') {
        return quoted.into();
    }
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let mut decoded = Vec::new();
    let mut rest = quoted.as_bytes();
    while let Some(&first) = rest.first() {
        let (byte, length) = match *rest {
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] => digit(high).zip(digit(low)).map_or((first, 1), |(h, l)| ((h * 16 + l) as u8, 3)),
            _ => (first, 1),
        };
        decoded.push(byte);
        rest = &rest[length..];
    }
    String::from_utf8_lossy(&decoded).into_owned().into()
}

/// `name` as llc writes it after its sigil. [`decode_name`] is the inverse.
pub fn encode_name(name: &str) -> Cow<'_, str> {
    if is_bare(name) { name.into() } else { quote(name).into() }
}

/// Whether llc writes `name` without quotes.
pub fn is_bare(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
}

/// `text` as a string, with its quotes.
pub fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for byte in text.bytes() {
        match byte {
            b'\\' => quoted.push_str("\\\\"),
            b' '..=b'~' if byte != b'"' => quoted.push(byte.into()),
            _ => _ = write!(quoted, "\\{byte:02X}"),
        }
    }
    quoted + "\""
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_name_is_read_as_it_was_written(name in r#"[a0$.é "\\\n]{0,6}"#) {
            let written = encode_name(&name);
            prop_assert_eq!(decode_name(&written), &*name);
        }
    }
}
