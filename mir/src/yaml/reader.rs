//! Recursive descent over one document. After an error it resumes at the next top-level key.

use memchr::memrchr;

use super::{Entry, Kind, Node, RoutineRegister, Style, key_bit};
use crate::body::is_name_byte;
use crate::lines::{line_end, skip_indented_lines};
use crate::{MAX_NESTING, Span, SyntaxError};

type Result<T = ()> = std::result::Result<T, SyntaxError>;

pub(super) fn read(text: &str, span: Span, is_brief: bool, errors: &mut Vec<SyntaxError>) -> Vec<Entry> {
    let text = &text[..span.end as usize];
    let at = span.start as usize;
    let line_start = memrchr(b'\n', &text.as_bytes()[..at]).map_or(text.len() - without_bom(text).len(), |n| n + 1);
    let mut reader = Reader {
        text,
        bytes: text.as_bytes(),
        at,
        line_start,
        depth: 0,
        bracket_end: 0,
        is_brief,
        entries: Vec::with_capacity(64),
    };
    reader.document(errors);
    reader.entries
}

fn starts_like_key(line: &[u8]) -> bool {
    line.first().is_some_and(u8::is_ascii_alphabetic) && line.iter().find(|&&byte| !is_name_byte(byte)) == Some(&b':')
}

fn without_bom(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

/// The lines of the block scalar whose `|` is at `header`, which are indented by at least `least_indent`.
pub(crate) fn block_scalar(bytes: &[u8], header: usize, least_indent: usize) -> Span {
    let explicit = bytes[header + 1..].iter().take(2).find(|byte| byte.is_ascii_digit());
    let mut indent = explicit.map(|digit| usize::from(digit - b'0'));
    let start = bytes.len().min(line_end(bytes, header) + 1);
    let mut line = start;
    while line < bytes.len() {
        let spaces = bytes[line..].iter().take_while(|&&byte| byte == b' ').count();
        let is_blank = matches!(bytes.get(line + spaces), None | Some(b'\n' | b'\r'));
        if !is_blank && (spaces < least_indent || spaces < *indent.get_or_insert(spaces)) {
            break;
        }
        line = match indent {
            Some(indent) if indent.max(least_indent) <= 2 => skip_indented_lines(bytes, line + spaces),
            _ => line_end(bytes, line + spaces) + 1,
        };
    }
    Span::new(start, line.min(bytes.len()))
}

/// Refuses what follows the `|` at `header` on its line, unless that is its indicators and a comment.
pub(crate) fn block_header(text: &str, header: usize) -> Result {
    const CHOMPING: [char; 2] = ['+', '-'];
    let line = &text[header + 1..line_end(text.as_bytes(), header)];
    let is_indentation = |c: char| matches!(c, '1'..='9');
    let rest = match line.strip_prefix(CHOMPING) {
        Some(rest) => rest.strip_prefix(is_indentation).unwrap_or(rest),
        None => line.strip_prefix(is_indentation).map_or(line, |rest| rest.strip_prefix(CHOMPING).unwrap_or(rest)),
    };
    match rest.trim_ascii() {
        rest if rest.is_empty() || rest.starts_with('#') => Ok(()),
        rest => {
            let message = format!("only a `#` comment may follow `{}` on its line", &text[header..=header]);
            Err(SyntaxError::new(Span::of(rest, text), message))
        }
    }
}

struct Reader<'a> {
    text: &'a str,
    bytes: &'a [u8],
    at: usize,
    line_start: usize,
    depth: usize,
    /// The end of the last `]` or `}`.
    bracket_end: u32,
    /// Whether a [`RoutineRegister`] is left unopened.
    is_brief: bool,
    entries: Vec<Entry>,
}

impl Reader<'_> {
    fn document(&mut self, errors: &mut Vec<SyntaxError>) {
        if self.peek() == Some(b'{') {
            if let Err(error) = self.flow_node() {
                self.entries = vec![Entry::leaf(Kind::Broken, error.span)];
                errors.push(error);
            }
            return;
        }
        let column = self.column();
        let root = self.open(Kind::Mapping);
        while self.skip_to_content() {
            let (key, start) = (self.entries.len(), self.at);
            if let Err(error) = self.mapping_entry(column) {
                // Keeping the key tells later stages that its value is unknown, not absent.
                self.entries.truncate(key + 1);
                if self.entries.len() == key {
                    self.leaf(Kind::Broken, error.span);
                }
                self.leaf(Kind::Broken, error.span);
                errors.push(error);
                self.depth = 0;
                self.resume(start, column);
            }
        }
        self.close(root);
    }

    /// Moves to the first key at `column` on a line after `start`.
    fn resume(&mut self, start: usize, column: usize) {
        self.at = start;
        loop {
            self.at = line_end(self.bytes, self.at);
            if !self.skip_to_content() || (self.column() == column && self.at_key()) {
                return;
            }
        }
    }

    fn mapping_entry(&mut self, column: usize) -> Result {
        if self.column() != column {
            return Err(self.error_on_line("this line is not indented like the lines before it"));
        }
        self.skip_properties();
        if !self.at_key() {
            return Err(self.error_on_line("expected `key: value`"));
        }
        self.scalar(false)?;
        self.skip_blanks();
        self.at += 1;
        self.block_value(column, true)
    }

    /// Reads what follows the `:` of a key, or the `-` of an item, that stands at column `parent`.
    fn block_value(&mut self, parent: usize, after_key: bool) -> Result {
        let (empty, line) = (Span::new(self.at, self.at), self.line_start);
        self.skip_to_content();
        self.skip_properties();
        let own_line = self.line_start != line;
        let is_nested = self.column() > parent || (after_key && self.column() == parent && self.at_item());
        let is_block_scalar = matches!(self.peek(), Some(b'|' | b'>'));
        if self.peek().is_none() || (own_line && !is_nested && !is_block_scalar) {
            self.leaf(Kind::Empty, empty);
        } else if is_block_scalar {
            block_header(self.text, self.at)?;
            let span = block_scalar(self.bytes, self.at, parent + 1);
            let drops_newline = self.bytes[self.at + 1..].iter().take(2).any(|&byte| byte == b'-');
            let word =
                if drops_newline { Some(self.text[span].trim()).filter(|text| !text.contains('\n')) } else { None };
            self.leaf(Kind::Scalar(Style::Block), word.map_or(span, |word| Span::of(word, self.text)));
            (self.at, self.line_start) = (span.end as usize, span.end as usize);
        } else if self.at_item() {
            self.block_sequence()?;
        } else if (own_line || !after_key) && self.at_key() {
            self.block_mapping()?;
        } else {
            self.inline_value(parent)?;
        }
        Ok(())
    }

    fn inline_value(&mut self, parent: usize) -> Result {
        if matches!(self.peek(), Some(b'[' | b'{')) {
            self.flow_node()?;
        } else {
            self.scalar(false)?;
            self.continue_plain_scalar(parent + 1, false);
        }
        self.skip_blanks();
        match self.peek() {
            None | Some(b'\n' | b'#') => Ok(()),
            Some(_) => Err(self.error_on_line("unexpected text after the value")),
        }
    }

    fn block_mapping(&mut self) -> Result {
        let column = self.column();
        self.collection(Kind::Mapping, |reader| {
            while reader.skip_to_content() && reader.column() >= column {
                reader.mapping_entry(column)?;
            }
            Ok(())
        })
    }

    fn block_sequence(&mut self) -> Result {
        let column = self.column();
        self.collection(Kind::Sequence, |reader| {
            while reader.skip_to_content() && reader.column() == column && reader.at_item() {
                if !(reader.is_brief && reader.routine_registers()) {
                    reader.at += 1;
                    reader.block_value(column, false)?;
                }
            }
            Ok(())
        })
    }

    /// Reads the items from this `-` on for as long as they are [`RoutineRegister`]s, and says whether there was one.
    fn routine_registers(&mut self) -> bool {
        let (first, mut dash) = (self.entries.len(), self.at);
        // Nearly always, the next line is indented in the same way.
        let is_usual = self.column() == 2;
        while self.bytes[dash..].starts_with(b"- ")
            && let Some(span) = RoutineRegister::recognise(self.bytes, dash + 2)
        {
            self.leaf(Kind::RoutineRegister, span);
            self.at = span.end as usize;
            if !is_usual || !self.bytes[self.at..].starts_with(b"\n  ") {
                break;
            }
            dash = self.at + "\n  ".len();
        }
        self.entries.len() > first
    }

    fn flow_node(&mut self) -> Result {
        self.skip_to_content();
        self.skip_properties();
        match self.peek() {
            Some(b'[') => self.flow_collection(Kind::Sequence, b']', Self::flow_node),
            Some(b'{') => self.flow_collection(Kind::Mapping, b'}', Self::flow_entry),
            None | Some(b',' | b']' | b'}') => {
                self.leaf(Kind::Empty, Span::new(self.at, self.at));
                Ok(())
            }
            _ if self.at_item() => self.collection(Kind::Sequence, |reader| {
                while reader.skip_to_content() && reader.at_item() {
                    reader.at += 1;
                    reader.flow_node()?;
                }
                Ok(())
            }),
            _ => {
                self.scalar(true)?;
                self.continue_plain_scalar(1, true);
                Ok(())
            }
        }
    }

    fn flow_entry(&mut self) -> Result {
        self.scalar(true)?;
        self.skip_blanks();
        if self.peek() == Some(b':') {
            self.at += 1;
            return self.flow_node();
        }
        self.leaf(Kind::Empty, Span::new(self.at, self.at));
        Ok(())
    }

    fn flow_collection(&mut self, kind: Kind, closer: u8, element: fn(&mut Self) -> Result) -> Result {
        let (index, opener) = (self.entries.len(), Span::new(self.at, self.at + 1));
        let unclosed = || SyntaxError::new(opener, format!("no `{}` closes this", char::from(closer)));
        self.collection(kind, |reader| {
            reader.at += 1;
            let mut separated = true;
            loop {
                reader.skip_to_content();
                match reader.peek() {
                    Some(byte) if byte == closer => return Ok(()),
                    Some(b',') => (reader.at, separated) = (reader.at + 1, true),
                    None | Some(b']' | b'}') => return Err(unclosed()),
                    Some(_) if separated => {
                        element(reader)?;
                        separated = false;
                    }
                    Some(_) => return Err(reader.error_on_line(format!("expected `,` or `{}`", char::from(closer)))),
                }
            }
        })?;
        self.at += 1;
        self.bracket_end = self.at as u32;
        self.entries[index].span.end = self.bracket_end;
        Ok(())
    }

    fn scalar(&mut self, in_flow: bool) -> Result {
        let start = self.at;
        let (style, end) = match self.peek() {
            Some(b'\'') => (Style::SingleQuoted, self.quoted_end()),
            Some(b'"') => (Style::DoubleQuoted, self.quoted_end()),
            Some(b'*') => return Err(self.error_on_line("llc does not read YAML aliases")),
            Some(first @ (b'%' | b'@' | b'`' | b',' | b'[' | b']' | b'{' | b'}' | b'|' | b'>')) => {
                return Err(
                    self.error_on_line(format!("a value that starts with `{}` needs quotes", char::from(first)))
                );
            }
            _ => (Style::Plain, Some(self.plain_end(in_flow))),
        };
        let end = end.ok_or_else(|| self.error_on_line("this quote is never closed"))?;
        if end == start {
            return Err(self.error_on_line("expected a value"));
        }
        if style != Style::Plain
            && let Some(newline) = self.bytes[start..end].iter().rposition(|&byte| byte == b'\n')
        {
            self.line_start = start + newline + 1;
        }
        self.at = end;
        self.leaf(Kind::Scalar(style), Span::new(start, end));
        Ok(())
    }

    /// Extends the scalar just read, if it is plain, over following lines with at least `indent`.
    fn continue_plain_scalar(&mut self, indent: usize, in_flow: bool) {
        let last = self.entries.len() - 1;
        while self.entries[last].kind == Kind::Scalar(Style::Plain) && self.peek() != Some(b',') {
            let before = (self.at, self.line_start);
            let advanced = self.skip_to_content() && self.line_start != before.1;
            if !advanced || self.column() < indent || self.at_key() || self.plain_end(in_flow) == self.at {
                (self.at, self.line_start) = before;
                return;
            }
            self.at = self.plain_end(in_flow);
            self.entries[last].span.end = self.at as u32;
        }
    }

    fn plain_end(&self, in_flow: bool) -> usize {
        let ends_flow = |byte: u8| in_flow && matches!(byte, b',' | b'[' | b']' | b'{' | b'}');
        let mut end = self.at;
        for (&byte, at) in self.bytes[self.at..].iter().zip(self.at..) {
            match byte {
                _ if is_name_byte(byte) => end = at + 1,
                b' ' | b'\t' | b'\r' => {}
                b'\n' => break,
                b'#' if at > end => break,
                b':' if self.bytes.get(at + 1).is_none_or(|&next| next.is_ascii_whitespace() || ends_flow(next)) => {
                    break;
                }
                _ if ends_flow(byte) => break,
                _ => end = at + 1,
            }
        }
        end
    }

    fn quoted_end(&self) -> Option<usize> {
        let quote = self.bytes[self.at];
        let mut at = self.at + 1;
        loop {
            match *self.bytes.get(at)? {
                b'\\' if quote == b'"' => at += 2,
                b'\'' if quote == b'\'' && self.bytes.get(at + 1) == Some(&quote) => at += 2,
                byte if byte == quote => return Some(at + 1),
                // No continuation line starts like a top-level key, so the quote was left open.
                b'\n' if starts_like_key(&self.bytes[at + 1..]) => return None,
                _ => at += 1,
            }
        }
    }

    fn at_key(&self) -> bool {
        let end = match self.peek() {
            Some(b'\'' | b'"') => self.quoted_end(),
            Some(b'[' | b'{') | None => None,
            Some(_) => Some(self.plain_end(false)),
        };
        end.is_some_and(|end| self.bytes[end..].iter().find(|byte| !matches!(byte, b' ' | b'\t')) == Some(&b':'))
    }

    fn at_item(&self) -> bool {
        self.peek() == Some(b'-') && self.bytes.get(self.at + 1).is_none_or(u8::is_ascii_whitespace)
    }

    /// Skips anchors and tags, which mean nothing to llc.
    fn skip_properties(&mut self) {
        while matches!(self.peek(), Some(b'&' | b'!')) {
            self.at += self.bytes[self.at..].iter().take_while(|byte| !byte.is_ascii_whitespace()).count();
            self.skip_to_content();
        }
    }

    fn skip_blanks(&mut self) {
        while matches!(self.peek(), Some(b' ' | b'\t' | b'\r')) {
            self.at += 1;
        }
    }

    /// Skips white space and comments, and says whether anything is left.
    #[inline]
    fn skip_to_content(&mut self) -> bool {
        loop {
            match self.peek() {
                Some(b' ' | b'\t' | b'\r') => self.at += 1,
                Some(b'\n') => (self.at, self.line_start) = (self.at + 1, self.at + 1),
                Some(b'#') => self.at = line_end(self.bytes, self.at),
                next => return next.is_some(),
            }
        }
    }

    #[inline]
    fn peek(&self) -> Option<u8> {
        self.bytes.get(self.at).copied()
    }

    fn column(&self) -> usize {
        self.at.saturating_sub(self.line_start)
    }

    fn collection(&mut self, kind: Kind, contents: impl FnOnce(&mut Self) -> Result) -> Result {
        if self.depth == MAX_NESTING {
            return Err(self.error_on_line(format!("YAML nested more than {MAX_NESTING} levels deep is not read")));
        }
        let index = self.open(kind);
        self.depth += 1;
        contents(self)?;
        self.depth -= 1;
        self.close(index);
        Ok(())
    }

    fn open(&mut self, kind: Kind) -> usize {
        self.leaf(kind, Span::new(self.at, self.at));
        self.entries.len() - 1
    }

    fn close(&mut self, index: usize) {
        let last = self.entries[self.entries.len() - 1].span;
        let size = (self.entries.len() - index) as u32;
        let entry = &mut self.entries[index];
        (entry.span, entry.size) = (Span { end: last.end.max(self.bracket_end), ..last }.to(entry.span), size);
        let keys = Node { text: self.text, subtree: &self.entries[index..] }.entries().filter_map(|(key, _)| key.raw());
        self.entries[index].key_bits = keys.fold(0, |bits, key| bits | key_bit(key.as_bytes()));
    }

    #[inline]
    fn leaf(&mut self, kind: Kind, span: Span) {
        self.entries.push(Entry::leaf(kind, span));
    }

    fn error_on_line(&self, message: impl Into<String>) -> SyntaxError {
        let rest = self.text[self.at..line_end(self.bytes, self.at)].trim_end();
        SyntaxError::new(Span::of(rest, self.text), message)
    }
}
