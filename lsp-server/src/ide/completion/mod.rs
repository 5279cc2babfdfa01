//! Completion of what fits where the cursor is.
//!
//! [`in_code`] and [`in_header`] decide which kinds of word fit, and [`names`] lists the words of a kind.

mod in_code;
mod in_header;
mod names;
#[cfg(test)]
mod tests;

use mir::Span;
use mir::body::tokens;
use model::Function;
use verifier::File;

use super::skeleton::skeleton;
use super::{function_at, header, is_in_code, line, line_at};

/// A target has tens of thousands of opcodes. The editor asks again as the word grows.
const MAX_ITEMS: usize = 200;

pub struct Completions {
    pub replaces: Span,
    /// The best first.
    pub items: Vec<Item>,
}

pub struct Item {
    pub label: String,
    pub kind: Kind,
    pub detail: String,
    /// Markdown.
    pub documentation: Option<String>,
    /// What to insert, if not the label.
    pub template: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Opcode,
    Register,
    Class,
    Subregister,
    Block,
    Object,
    Keyword,
    Key,
    Skeleton,
}

/// The words that fit, after the [`skeleton`] if one fits too. `has_placeholders` is for that.
pub fn in_file(file: &File, offset: u32, has_placeholders: bool) -> Option<Completions> {
    let in_function = |span| file.with_function(span, |function| complete(function, offset));
    let words = function_at(file, offset).and_then(in_function);
    let Some(mut list) = skeleton(file, offset, has_placeholders) else { return words };
    list.items.extend(words.into_iter().flat_map(|words| words.items));
    Some(list)
}

pub fn complete(function: &Function, offset: u32) -> Option<Completions> {
    let text = function.text;
    let before = &text[Span { start: line_at(text, offset).start, end: offset }];
    let lead = before.trim_end_matches(is_word_character);
    let mut list = List { function, typed: &before[lead.len()..], items: Vec::new() };
    if is_in_code(function, offset) {
        list.code(line::place(function, offset)?, lead);
    } else if !lead.ends_with(':') {
        list.header(&header::place(function, offset)?);
    }
    let List { typed, mut items, .. } = list;
    // A word that is complete comes first, so that accepting the list does not change it.
    items.sort_by_key(|item| (item.label != typed, position_in(&item.label, typed) != Some(0)));
    items.truncate(MAX_ITEMS);
    let typed = Span::of(typed, text);
    // Between two words, the cursor is before a new one.
    let is_inside_word = lead.len() < before.len() || lead.ends_with(':');
    Some(Completions { replaces: if is_inside_word { with_tail(text, typed) } else { typed }, items })
}

/// The whole of the word that starts with `typed`.
fn with_tail(text: &str, typed: Span) -> Span {
    let mut rest = tokens(text, Span { start: typed.start, end: line_at(text, typed.end).end });
    let is_word = |span: &Span| text[*span].chars().all(is_word_character);
    let word = rest.next().map(|token| token.span).filter(|span| span.start == typed.start).filter(is_word);
    Span { end: word.map_or(typed.end, |word| word.end.max(typed.end)), ..typed }
}

fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-.$%@".contains(character)
}

/// Where `typed` occurs in `label`, in either case.
fn position_in(label: &str, typed: &str) -> Option<usize> {
    let last = label.len().checked_sub(typed.len())?;
    (0..=last).find(|&at| label.as_bytes()[at..at + typed.len()].eq_ignore_ascii_case(typed.as_bytes()))
}

/// What has been offered so far. Only labels that hold the typed text get in.
struct List<'f> {
    function: &'f Function<'f>,
    /// The part of the word before the cursor.
    typed: &'f str,
    items: Vec<Item>,
}

impl List<'_> {
    fn offer(&mut self, kind: Kind, label: impl Into<String>, detail: impl Into<String>) {
        let label = label.into();
        if position_in(&label, self.typed).is_some() {
            self.items.push(Item { label, kind, detail: detail.into(), documentation: None, template: None });
        }
    }

    fn keywords<'k>(&mut self, words: impl IntoIterator<Item = &'k str>) {
        for word in words {
            self.offer(Kind::Keyword, word, "");
        }
    }
}
