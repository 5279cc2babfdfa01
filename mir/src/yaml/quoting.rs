//! Strings as llc writes them in YAML.

/// `text` as a YAML scalar that can only be read as this string.
pub fn quote(text: &str) -> String {
    const RESERVED: [&str; 4] = ["null", "true", "false", "~"];
    if text.contains(|c: char| c.is_control() && c != '\t') {
        let escape = |c: char| match c {
            '"' | '\\' => format!("\\{c}"),
            _ if c.is_control() => format!("\\x{:02X}", u32::from(c)),
            _ => c.to_string(),
        };
        return format!("\"{}\"", text.chars().map(escape).collect::<String>());
    }
    let is_plain = text.starts_with(|first: char| first != '-' && first != ' ')
        && !text.ends_with(' ')
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-^. ".contains(&byte))
        && !RESERVED.iter().any(|word| text.eq_ignore_ascii_case(word))
        && !text.bytes().all(|byte| byte.is_ascii_digit());
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', "''")) }
}
