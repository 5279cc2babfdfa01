//! Text to syntax for LLVM Machine IR.
//!
//! This crate knows no target. It always gives a result, with the errors beside it, and everything in the result has
//! a [`Span`] in the file's text. [`Outline`] cuts a file into documents; each is then read on its own, by
//! [`ir::Module::skim`] or [`Function::parse`], so that a caller can work in parallel or on one function only.

pub mod body;
mod flags;
pub mod ir;
mod lines;
pub mod lit;
pub mod log;
mod mapped;
mod outline;
mod release;
mod span;
mod types;
pub mod yaml;

pub use flags::TargetFlags;
pub use lines::LineIndex;
pub use mapped::MappedText;
pub use outline::Outline;
pub use release::Releases;
pub use span::{Run, Span};
pub use types::{Element, ScalarKind, Type};

/// The largest file, in bytes, that may be handed to this crate.
pub const MAX_FILE_SIZE: usize = 1 << 30;

/// The deepest nesting of YAML collections, and of inline metadata, that is read.
pub const MAX_NESTING: usize = 64;

/// Text that does not follow the grammar.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SyntaxError {
    pub span: Span,
    pub message: String,
    /// The fault is a keyword or a literal that the parser does not know, and a later release of LLVM might.
    pub may_be_newer: bool,
}

impl SyntaxError {
    fn new(span: Span, message: impl Into<String>) -> SyntaxError {
        SyntaxError { span, message: message.into(), may_be_newer: false }
    }
}

/// One machine function: a YAML document, and the machine code under its `body` key.
#[derive(Debug)]
pub struct Function {
    pub span: Span,
    pub header: yaml::Document,
    pub body: body::Body,
    pub errors: Vec<SyntaxError>,
}

impl Function {
    /// Parses one of the [`Outline::functions`] of `text`.
    pub fn parse(text: &str, span: Span) -> Function {
        let mut errors = Vec::new();
        let header = yaml::Document::parse(text, span, &mut errors);
        Function::with_header(text, span, header, errors)
    }

    /// Like [`Self::parse`], but faster: each [`yaml::RoutineRegister`] is one node, with no keys of its own.
    pub fn parse_briefly(text: &str, span: Span) -> Function {
        let mut errors = Vec::new();
        let header = yaml::Document::parse_briefly(text, span, &mut errors);
        Function::with_header(text, span, header, errors)
    }

    fn with_header(text: &str, span: Span, header: yaml::Document, mut errors: Vec<SyntaxError>) -> Function {
        let body = match header.root(text).get("body").and_then(yaml::Node::content) {
            Some(code) => body::Body::parse(text, code, &mut errors),
            None => body::Body::default(),
        };
        Function { span, header, body, errors }
    }

    /// The name of one of the [`Outline::functions`], and where it is, without parsing the rest.
    pub fn name(text: &str, span: Span) -> Option<(String, Span)> {
        if let Some(name) = leading_name(&text[span]) {
            return Some((name.to_owned(), Span::of(name, text)));
        }
        let start = span.start as usize;
        let indentation_at = |at: usize| text[..at].bytes().rev().take_while(|byte| b" \t".contains(byte)).count();
        let indentation = indentation_at(start);
        // A stack object has a `name` too.
        let is_outermost = |&at: &usize| {
            at == start || (indentation_at(at) == indentation && text[..at - indentation].ends_with('\n'))
        };
        let keys = memchr::memmem::find_iter(text[span].as_bytes(), "name").map(|at| start + at).filter(is_outermost);
        let name_in = |span| {
            let document = yaml::Document::parse_briefly(text, span, &mut Vec::new());
            let name = document.root(text).get("name")?;
            Some((name.string()?.into_owned(), name.span()))
        };
        // Nearly always, the key and its value make up one line.
        let mut lines = keys.filter_map(|at| text[at..span.end as usize].lines().next());
        let on_one_line = lines.find_map(|line| name_in(Span::of(line, text)));
        on_one_line.filter(|(name, _)| !name.is_empty()).or_else(|| name_in(span))
    }
}

/// The name of a function that starts as nearly all do, with `name:` and one word.
fn leading_name(function: &str) -> Option<&str> {
    let value = function.strip_prefix("name: ")?.trim_start_matches(' ');
    let (name, rest) = value.split_at(value.bytes().position(|byte| !byte.is_ascii_alphanumeric() && byte != b'_')?);
    (!name.is_empty() && rest.starts_with('\n')).then_some(name)
}
