//! What other programs put around llc's lines: lit's `# |`, a time stamp, a quoting `>`, colours.

/// The text before one line of llc's. Its numbers and its spacing may differ from line to line.
#[derive(Default)]
pub(super) struct Margin(String);

impl Margin {
    pub fn set(&mut self, text: &str) {
        self.0.clear();
        self.0.push_str(text.trim());
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What follows the margin, if `line` starts with one like it.
    #[inline]
    pub fn strip<'l>(&self, mut line: &'l str) -> Option<&'l str> {
        let is_digit = |c: char| c.is_ascii_digit();
        let mut pattern = self.0.as_str();
        while let Some(wanted) = pattern.chars().next() {
            line = line.trim_start();
            (pattern, line) = if is_digit(wanted) {
                (pattern.trim_start_matches(is_digit), line.strip_prefix(is_digit)?.trim_start_matches(is_digit))
            } else {
                (&pattern[wanted.len_utf8()..], line.strip_prefix(wanted)?)
            };
            pattern = pattern.trim_start();
        }
        Some(line)
    }
}

/// Without the white space and the colour codes at both ends.
#[inline]
pub(super) fn trim(mut line: &str) -> &str {
    let is_code = |c: char| c.is_ascii_digit() || c == ';';
    loop {
        line = line.trim();
        let after_code = || line.strip_prefix("\x1b[")?.trim_start_matches(is_code).strip_prefix('m');
        let before_code = || line.strip_suffix('m')?.trim_end_matches(is_code).strip_suffix("\x1b[");
        match after_code().or_else(before_code) {
            Some(rest) => line = rest,
            None => return line,
        }
    }
}

/// Without the `16B` that numbers a line while llc keeps slot indexes.
#[inline]
pub(super) fn without_slot_index(line: &str) -> &str {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let code = rest.strip_prefix('B').filter(|code| rest.len() < line.len() && code.starts_with(char::is_whitespace));
    code.map_or(line, str::trim_start)
}
