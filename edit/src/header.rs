//! Removes keys and items from a function's header.

use mir::Span;
use mir::yaml::{Kind, Node};
use model::diagnostic::Edit;
use model::schema::{Field, Shape};
use model::{Function, schema};

use crate::places::line_at;
use crate::text::{YAML, between, comment, remove, remove_items, remove_lines, replace};

/// A key with its value, or an item of a list.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    /// The key of the mapping or list that holds the part. It is empty at the top.
    pub parent: &'a str,
    /// Empty for an item.
    pub key: &'a str,
    pub value: Node<'a>,
    /// `None` for an item, and for a key that is not known.
    pub field: Option<&'static Field>,
}

/// Shows every part but the code to `is_doomed`, and removes those that it picks, and what they leave empty.
pub fn prune<'a>(function: &Function<'a>, mut is_doomed: impl FnMut(Part<'a>) -> bool, edits: &mut Vec<Edit>) {
    let mut pruner = Pruner { function, is_doomed: &mut is_doomed, edits };
    pruner.collection("", function.header, Shape::Mapping(schema::FUNCTION));
}

/// Whether a value is a scalar, or a list or mapping with nothing in it.
pub fn is_leaf(value: Node) -> bool {
    value.items().next().is_none() && value.entries().next().is_none()
}

struct Pruner<'p, 'a> {
    function: &'p Function<'a>,
    is_doomed: &'p mut dyn FnMut(Part<'a>) -> bool,
    edits: &'p mut Vec<Edit>,
}

impl<'a> Pruner<'_, 'a> {
    /// Returns whether `node` has lost all that was in it. Then removing it is left to the caller.
    fn collection(&mut self, parent: &'a str, node: Node<'a>, shape: Shape) -> bool {
        let start = self.edits.len();
        let mut children = Vec::new();
        for item in node.items() {
            let item_shape = if let Shape::List(&shape) = shape { shape } else { Shape::Any };
            let is_doomed = self.part(Part { parent, key: "", value: item, field: None }, item_shape);
            children.push((item.span(), is_doomed));
        }
        for (key_node, value) in node.entries() {
            let key = key_node.raw().unwrap_or_default();
            let mut fields = self.fields(shape).iter();
            let field = fields.find(|field| field.key == key && field.exists_in(self.function.release));
            let is_doomed = (parent, key) != ("", "body")
                && self.part(Part { parent, key, value, field }, field.map_or(Shape::Any, |field| field.shape));
            let span = if value.kind() == Kind::Empty { self.with_colon(key_node) } else { value.span() };
            children.push((key_node.span().to(span), is_doomed));
        }
        let doomed = children.iter().filter(|&&(_, is_doomed)| is_doomed).count();
        if doomed == 0 {
            return false;
        }
        if doomed == children.len() {
            self.edits.truncate(start);
            return true;
        }
        if self.function.text[node.span()].starts_with(['{', '[']) {
            self.remove_in_brackets(&children, node.span());
        } else {
            self.remove_in_block(&children, node.kind());
        }
        false
    }

    /// Returns whether the part is to go, because it was picked or has been emptied.
    fn part(&mut self, part: Part<'a>, shape: Shape) -> bool {
        let (is_doomed, start) = ((self.is_doomed)(part), self.edits.len());
        let is_emptied = self.collection(if part.key.is_empty() { part.parent } else { part.key }, part.value, shape);
        if is_doomed {
            self.edits.truncate(start);
        }
        is_doomed || is_emptied
    }

    fn fields(&self, shape: Shape) -> &'static [Field] {
        match shape {
            Shape::Mapping(fields) => fields,
            Shape::Argument { .. } => schema::ARGUMENT,
            Shape::FunctionInfo => schema::function_info(self.function.isa).unwrap_or_default(),
            _ => &[],
        }
    }

    fn with_colon(&self, key: Node) -> Span {
        let rest = &self.function.text[key.span().end as usize..];
        Span { end: key.span().end + rest.find(':').map_or(0, |colon| colon as u32 + 1), ..key.span() }
    }

    /// What is left goes on one line. With a comment among them, all stay.
    fn remove_in_brackets(&mut self, children: &[(Span, bool)], all: Span) {
        let text = self.function.text;
        if text[all].lines().any(|line| comment(line, YAML).is_some()) {
            return;
        }
        remove_items(children, all, self.edits);
        let last_kept = children.iter().rposition(|&(_, is_doomed)| !is_doomed).unwrap_or(0);
        let after_kept = children[..=last_kept].windows(2).filter(|pair| !pair[0].1);
        let breaks = after_kept.map(|pair| between(pair[0].0, pair[1].0)).filter(|&gap| text[gap].contains('\n'));
        self.edits.extend(breaks.filter(|&gap| text[gap].trim() == ",").map(|gap| replace(gap, ", ")));
    }

    fn remove_in_block(&mut self, children: &[(Span, bool)], kind: Kind) {
        let text = self.function.text;
        let mut children = children;
        // The first key of an item shares its line with the `-`, so the first that stays moves up.
        if let ([(first, true), ..], Kind::Mapping) = (children, kind)
            && !text[Span { end: first.start, ..line_at(text, first.start) }].trim().is_empty()
        {
            children = &children[children.iter().take_while(|&&(_, is_doomed)| is_doomed).count()..];
            let leading = Span { end: children[0].0.start, ..*first };
            self.edits.extend((!text[leading].contains(YAML)).then(|| remove(leading)));
        }
        for &(mut span, _) in children.iter().filter(|&&(_, is_doomed)| is_doomed) {
            if kind == Kind::Sequence {
                span.start = text[..span.start as usize]
                    .trim_end()
                    .strip_suffix('-')
                    .map_or(span.start, |before| before.len() as u32);
            }
            self.edits.push(remove_lines(text, span, YAML));
        }
    }
}
