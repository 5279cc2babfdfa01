//! Where the cursor is in a function's header. This goes by indentation and brackets, as half-typed YAML has no tree.

use mir::Span;
use model::schema::{Field, Shape};
use model::{Function, schema};

use super::line_at;

pub struct Place<'a> {
    /// The keys that lead to the mapping that holds the cursor.
    pub path: Vec<&'a str>,
    /// The key whose value the cursor is in, if it is not where a key goes.
    pub value_of: Option<&'a str>,
}

/// What encloses the text that follows.
#[derive(Clone, Copy, PartialEq)]
enum Opener<'a> {
    /// With its column, unless it is in brackets.
    Key(&'a str, Option<usize>),
    Bracket(char),
}

/// `None` in a comment.
pub fn place<'a>(function: &Function<'a>, offset: u32) -> Option<Place<'a>> {
    let text = function.text;
    let start = line_at(text, function.syntax.span.start).start;
    let mut open: Vec<Opener> = Vec::new();
    let (mut is_in_value, mut is_in_comment) = (false, false);
    for line in text[Span { start, end: offset }].trim_start_matches('\u{feff}').split('\n') {
        let content = line.trim_start_matches([' ', '\t', '-']);
        let column = line.len() - content.len();
        let is_last = Span::of(line, text).end == offset;
        (is_in_value, is_in_comment) = (false, content.starts_with('#'));
        if is_in_comment || (content.trim().is_empty() && !is_last) {
            continue;
        }
        // A key in the first column also ends any bracket that was left open.
        if column == 0 || !has_bracket(&open) {
            let ended = open.iter().position(|opener| matches!(opener, Opener::Key(_, Some(at)) if *at >= column));
            open.truncate(ended.unwrap_or(open.len()));
        }
        let (mut word_start, mut quote) = (0, None);
        for (at, character) in content.char_indices() {
            match (quote, character) {
                (Some(closer), _) => quote = (character != closer).then_some(closer),
                (_, '\'' | '"') => quote = Some(character),
                (_, '#') => {
                    is_in_comment = true;
                    break;
                }
                (_, ':') if !is_in_value => {
                    open.push(Opener::Key(content[word_start..at].trim(), (!has_bracket(&open)).then_some(column)));
                    is_in_value = true;
                }
                (_, '{' | '[') if open.len() < mir::MAX_NESTING => {
                    open.push(Opener::Bracket(character));
                    (word_start, is_in_value) = (at + 1, false);
                }
                (_, ',' | '}' | ']') => {
                    if let Some(bracket) = open.iter().rposition(|opener| matches!(opener, Opener::Bracket(_))) {
                        open.truncate(if character == ',' { bracket + 1 } else { bracket });
                        (word_start, is_in_value) = (at + 1, false);
                    }
                }
                _ => {}
            }
        }
    }
    is_in_value |= open.last() == Some(&Opener::Bracket('['));
    let keys = open.iter().filter_map(|opener| if let Opener::Key(key, _) = opener { Some(*key) } else { None });
    let mut path: Vec<&str> = keys.collect();
    let value_of = if is_in_value { path.pop() } else { None };
    (!is_in_comment).then_some(Place { path, value_of })
}

fn has_bracket(open: &[Opener]) -> bool {
    open.iter().any(|opener| matches!(opener, Opener::Bracket(_)))
}

impl Place<'_> {
    /// The keys that the mapping may have in the function's release.
    pub fn fields(&self, function: &Function) -> impl Iterator<Item = &'static Field> + use<> {
        let release = function.release;
        let descend = |fields: &'static [Field], key: &&str| {
            let field = fields.iter().find(|field| field.key == *key && field.exists_in(release))?;
            match item_shape(field) {
                Shape::Mapping(fields) => Some(fields),
                Shape::Argument { .. } => Some(schema::ARGUMENT),
                Shape::FunctionInfo => schema::function_info(function.isa),
                _ => None,
            }
        };
        let fields = self.path.iter().try_fold(schema::FUNCTION, descend).unwrap_or_default();
        fields.iter().filter(move |field| field.exists_in(release))
    }

    pub fn field(&self, function: &Function, key: &str) -> Option<&'static Field> {
        self.fields(function).find(|field| field.key == key)
    }
}

/// The shape of the field, or of each item if it is a list.
pub fn item_shape(field: &Field) -> Shape {
    if let Shape::List(item) = field.shape { *item } else { field.shape }
}

/// The meaning and default of a key, as Markdown.
pub fn documentation(field: &Field) -> String {
    match field.default {
        Some(default) => format!("{}\n\nDefault: `{default}`", field.meaning),
        None if field.is_required => format!("{}\n\nRequired.", field.meaning),
        None => field.meaning.to_owned(),
    }
}
