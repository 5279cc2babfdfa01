//! What other programs put before llc's lines: lit's `# |`, a time stamp, the id of a job, a quoting `>`.

/// The text before one line of llc's. Its numbers, ids and spacing may differ from line to line.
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
        let mut pattern = self.0.as_str();
        while !pattern.is_empty() {
            let ((wanted, rest_of_pattern), (found, rest)) = (first_token(pattern), first_token(line));
            if !are_alike(wanted, found) {
                return None;
            }
            (pattern, line) = (rest_of_pattern, rest);
        }
        Some(line)
    }
}

/// A word or one other character, and the rest.
fn first_token(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    let word = text.bytes().take_while(u8::is_ascii_alphanumeric).count();
    text.split_at(if word > 0 { word } else { text.chars().next().map_or(0, char::len_utf8) })
}

fn are_alike(wanted: &str, found: &str) -> bool {
    let all = |word: &str, test: fn(&u8) -> bool| !word.is_empty() && word.as_bytes().iter().all(test);
    let letters = |word| str::bytes(word).filter(|byte| !byte.is_ascii_digit());
    if !all(wanted, u8::is_ascii_alphanumeric) || !all(found, u8::is_ascii_alphanumeric) {
        // grep marks the lines that match with one, and those around them with the other.
        return wanted == found || [wanted, found].iter().all(|mark| [":", "-"].contains(mark));
    }
    let is_id = all(found, u8::is_ascii_hexdigit) || !all(wanted, u8::is_ascii_digit);
    letters(wanted).eq(letters(found)) || (wanted.len() == found.len() && is_id)
}

/// Without the `16B` that numbers a line while llc keeps slot indexes.
#[inline]
pub(super) fn without_slot_index(line: &str) -> &str {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let code = rest.strip_prefix('B').filter(|code| rest.len() < line.len() && code.starts_with(char::is_whitespace));
    code.map_or(line, str::trim_start)
}
