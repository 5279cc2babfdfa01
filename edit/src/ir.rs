//! The top-level entities of the IR module, as lists of tokens that can be thinned out and written again.

use mir::Span;
use mir::ir::{Token, decode_name, tokens};

use crate::text::between;

/// What one entity calls another.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Name {
    Global(String),
    Type(String),
    Attributes(String),
    Metadata(String),
    Triple,
}

impl Name {
    pub fn of(token: Token) -> Option<Name> {
        Some(match token {
            Token::Global(name) => Name::Global(decode_name(name).into()),
            Token::Local(name) => Name::Type(decode_name(name).into()),
            Token::Group(id) => Name::Attributes(id.into()),
            Token::Metadata(id) => Name::Metadata(id.into()),
            _ => return None,
        })
    }
}

pub type Word<'a> = (Token<'a>, Span);

#[derive(Clone)]
pub struct Entity<'a> {
    pub name: Option<Name>,
    /// With any body.
    pub span: Span,
    /// Without the body of a function.
    pub words: Vec<Word<'a>>,
}

pub fn entities(text: &str, module: Span) -> Vec<Entity<'_>> {
    let all: Vec<Word> = tokens(text, module).collect();
    let mut starts: Vec<usize> = outermost(&all).filter(|&at| starts_entity(&all[at..])).collect();
    starts.push(all.len());
    starts.windows(2).map(|bounds| Entity::new(&all[bounds[0]..bounds[1]])).collect()
}

fn starts_entity(words: &[Word]) -> bool {
    match words {
        [(Token::Word("define" | "declare" | "attributes" | "source_filename" | "module" | "uselistorder"), _), ..] => {
            true
        }
        [(Token::Word("target"), _), (Token::Word("triple" | "datalayout"), _), ..] => true,
        [(Token::Word(comdat), _), (Token::Punct(b'='), _), ..] => comdat.starts_with('$'),
        [(Token::Word("$"), _), (Token::String(_), _), ..] => true,
        [(Token::Global(_) | Token::Local(_) | Token::Metadata(_), _), (Token::Punct(b'='), _), ..] => true,
        _ => false,
    }
}

/// The positions of the words that no bracket encloses. An opening bracket is one, and a closing one is not.
fn outermost(words: &[Word]) -> impl Iterator<Item = usize> {
    let mut depth = 0usize;
    (0..words.len()).filter(move |&at| {
        let is_outermost = depth == 0;
        match words[at].0 {
            Token::Punct(b'(' | b'[' | b'{') => depth += 1,
            Token::Punct(b')' | b']' | b'}') => depth = depth.saturating_sub(1),
            _ => {}
        }
        is_outermost
    })
}

impl<'a> Entity<'a> {
    fn new(words: &[Word<'a>]) -> Entity<'a> {
        let span = words[0].1.to(words[words.len() - 1].1);
        let name = match (words[0].0, words.get(1).map(|word| word.0)) {
            (Token::Word("define" | "declare"), _) => {
                words.iter().find(|it| matches!(it.0, Token::Global(_))).and_then(|it| Name::of(it.0))
            }
            (Token::Word("attributes"), Some(group)) => Name::of(group),
            (_, Some(Token::Word("triple"))) => Some(Name::Triple),
            (first, _) => Name::of(first),
        };
        let body =
            if matches!(words.first(), Some((Token::Word("define"), _))) { outermost(words).last() } else { None };
        Entity { name, span, words: words[..body.unwrap_or(words.len()).max(1)].to_vec() }
    }

    pub fn is_definition(&self) -> bool {
        self.words[0].0 == Token::Word("define")
    }

    pub fn has(&self, word: &str) -> bool {
        self.words.iter().any(|&(token, _)| token == Token::Word(word))
    }

    /// What follows a function's parameters.
    pub fn after_parameters(&self) -> &[Word<'a>] {
        let mut outer = outermost(&self.words).skip_while(|&at| !matches!(self.words[at].0, Token::Global(_)));
        outer.nth(2).map_or(&[], |at| &self.words[at..])
    }

    /// The attributes of a group, or those of the form `"key"="value"` in a function's heading, each with its key.
    pub fn attributes(&self) -> Vec<(&'a str, Span)> {
        if !matches!(self.name, Some(Name::Attributes(_))) {
            let attribute = |words: &[Word<'a>]| match *words {
                [(Token::String(key), start), (Token::Punct(b'='), _), (Token::String(_), end)] => {
                    Some((key, start.to(end)))
                }
                _ => None,
            };
            return self.after_parameters().windows(3).filter_map(attribute).collect();
        }
        let Some(inside) = self.words.get(4..self.words.len() - 1) else { return Vec::new() };
        let key = |at: usize| match inside[at].0 {
            _ if at > 0 && inside[at - 1].0 == Token::Punct(b'=') => None,
            Token::Word(key) | Token::String(key) => Some((key, at)),
            _ => None,
        };
        let keys: Vec<_> = outermost(inside).filter_map(key).chain([("", inside.len())]).collect();
        keys.windows(2).map(|pair| (pair[0].0, inside[pair[0].1].1.to(inside[pair[1].1 - 1].1))).collect()
    }

    /// Takes off the comdat and the metadata, but for the kinds that the back end reads.
    pub fn detach(&mut self) {
        const READ: [&str; 2] = ["absolute_symbol", "reqd_work_group_size"];
        let outer: Vec<usize> = outermost(&self.words).chain([self.words.len()]).collect();
        let mut doomed = vec![false; self.words.len()];
        for (index, &at) in outer.iter().enumerate() {
            let length = match self.words[at..] {
                [(Token::Word("comdat"), _), (Token::Punct(b'('), _), ..] => 2,
                [(Token::Word("comdat"), _), ..] => 1,
                [(Token::Metadata(kind), _), (Token::Metadata(node), _), ..]
                    if !READ.contains(&kind) && kind.parse::<u32>().is_err() =>
                {
                    // `!kind !0`, or `!kind !{...}`, whose braces count as a word.
                    if node.is_empty() { 3 } else { 2 }
                }
                _ => continue,
            };
            let has_comma = at > 0 && self.words[at - 1].0 == Token::Punct(b',');
            let start = if has_comma { at - 1 } else { at };
            doomed[start..outer[(index + length).min(outer.len() - 1)]].fill(true);
        }
        let mut doomed = doomed.into_iter();
        self.words.retain(|_| doomed.next() != Some(true));
    }

    /// Turns a function's definition into a declaration.
    pub fn declare(&mut self) {
        const LINKAGES: [&str; 7] =
            ["private", "internal", "available_externally", "linkonce", "linkonce_odr", "weak", "weak_odr"];
        self.detach();
        let only_of_definitions = |word: &Word| {
            matches!(
                word.0,
                Token::Word("personality" | "prefix" | "prologue") | Token::Metadata("reqd_work_group_size")
            )
        };
        self.words.truncate(self.words.iter().position(only_of_definitions).unwrap_or(self.words.len()));
        self.words[0].0 = Token::Word("declare");
        let is_local = self.has("private") || self.has("internal");
        if let Some((Token::Word(linkage), _)) = self.words.get(1).copied()
            && LINKAGES.contains(&linkage)
        {
            if is_local && !self.has("dso_local") {
                self.words[1].0 = Token::Word("dso_local");
            } else {
                self.words.remove(1);
            }
        }
    }

    /// The words, on one line.
    pub fn written(&self, text: &str) -> String {
        let mut line = String::new();
        for (at, &(token, span)) in self.words.iter().enumerate() {
            let is_apart = at > 0 && !between(self.words[at - 1].1, span).is_empty();
            line += if is_apart && token != Token::Punct(b',') { " " } else { "" };
            line += if let Token::Word(word) = token { word } else { &text[span] };
        }
        line
    }
}
