//! Reads a header into a tree, and puts the tree in the order of the [`schema`] tables.

use mir::yaml::{Kind, Node, Style};
use model::schema::tree::{Entry, Mapping, Value};
use model::schema::{Field, Shape};
use model::{Function, schema};

use super::Defaults;

/// The one list that says something by being there and empty.
const MEANINGFUL_WHEN_EMPTY: &str = "calleeSavedRegisters";

/// All that the header says, with each value in its regular spelling.
pub(super) fn read(function: &Function) -> Mapping {
    let mut header = Schema(function).read_mapping(function.header, schema::FUNCTION);
    header.remove("body");
    header
}

/// Orders the keys, and adds or removes those with default values. Keys that the tables lack come last.
pub(super) fn arrange(function: &Function, mut header: Mapping, defaults: Defaults) -> Mapping {
    Schema(function).arrange_mapping(&mut header, schema::FUNCTION, defaults);
    header
}

/// The tables for one function's target and release.
#[derive(Clone, Copy)]
struct Schema<'f>(&'f Function<'f>);

impl Schema<'_> {
    fn existing(self, fields: &'static [Field]) -> impl Iterator<Item = &'static Field> {
        let release = self.0.release;
        fields.iter().filter(move |field| field.exists_in(release))
    }

    /// The keys of a shape that is a mapping, as far as they are known.
    fn fields_of(self, shape: Shape) -> Option<&'static [Field]> {
        match shape {
            Shape::Mapping(fields) => Some(fields),
            Shape::Argument { .. } => Some(schema::ARGUMENT),
            Shape::FunctionInfo => Some(schema::function_info(self.0.isa).unwrap_or_default()),
            _ => None,
        }
    }

    fn read_mapping(self, mapping: Node, fields: &'static [Field]) -> Mapping {
        let entries = mapping.entries().filter_map(|(key, value)| {
            let key = key.string()?.into_owned();
            let field = self.existing(fields).find(|field| field.key == key);
            let may_be_absent = field.is_some_and(|field| field.default.is_none() && !field.is_required);
            if may_be_absent && value.raw() == Some("<none>") {
                return None;
            }
            let value = self.read_value(value, field.map_or(Shape::Any, |field| field.shape));
            Some(Entry { key, value, is_always_written: false })
        });
        Mapping { entries: entries.collect() }
    }

    fn read_value(self, node: Node, shape: Shape) -> Value {
        match (shape, node.kind(), self.fields_of(shape)) {
            (Shape::List(item), ..) => Value::List(node.items().map(|node| self.read_value(node, *item)).collect()),
            (_, Kind::Sequence, _) => Value::List(node.items().map(|node| self.read_value(node, Shape::Any)).collect()),
            (_, Kind::Scalar(style), _) => scalar(node, style, shape),
            (_, Kind::Mapping, fields) | (_, _, fields @ Some(_)) => {
                Value::Mapping(self.read_mapping(node, fields.unwrap_or_default()))
            }
            _ => Value::word(""),
        }
    }

    fn arrange_mapping(self, mapping: &mut Mapping, fields: &'static [Field], defaults: Defaults) {
        let is_excluded = |field: &Field| field.unless.is_some_and(|(key, value)| mapping.scalar(key) == Some(value));
        let fields: Vec<_> = self.existing(fields).filter(|field| !is_excluded(field)).collect();
        let mut arranged = Vec::new();
        for field in fields {
            let absent =
                || Some(Entry { key: field.key.to_owned(), value: self.default(field)?, is_always_written: false });
            let Some(mut entry) = mapping.take(field.key).or_else(absent) else { continue };
            self.arrange_value(&mut entry.value, field.shape, defaults);
            let has_default = match &entry.value {
                Value::List(items) => items.is_empty() && field.key != MEANINGFUL_WHEN_EMPTY,
                Value::Mapping(inner) => inner.entries.is_empty(),
                scalar => scalar.spelling().as_deref() == field.default,
            };
            let shows_default = defaults == Defaults::Shown && field.default.is_some();
            if !has_default || shows_default || field.is_required || entry.is_always_written {
                arranged.push(entry);
            }
        }
        mapping.entries.splice(..0, arranged);
    }

    fn arrange_value(self, value: &mut Value, shape: Shape, defaults: Defaults) {
        match (value, shape, self.fields_of(shape)) {
            (Value::List(items), Shape::List(&shape), _) => {
                for item in items.iter_mut() {
                    self.arrange_value(item, shape, defaults);
                }
            }
            (Value::Mapping(mapping), _, Some(fields)) => self.arrange_mapping(mapping, fields, defaults),
            _ => {}
        }
    }

    /// The value that means the same as leaving the key out.
    fn default(self, field: &Field) -> Option<Value> {
        match (field.shape, self.fields_of(field.shape)) {
            (_, Some(fields)) => fields.iter().all(|key| !key.is_required).then(|| Value::Mapping(Mapping::default())),
            (Shape::List(_), _) => field.default.map(|_| Value::List(Vec::new())),
            _ => field.default.map(Value::word),
        }
    }
}

fn scalar(node: Node, style: Style, shape: Shape) -> Value {
    let text = node.string().unwrap_or_default();
    let lines = || text.lines().map(str::trim);
    let is_word = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-+.<>~".contains(&byte));
    let regular = match shape {
        Shape::Bool => node.boolean().map(Value::word),
        Shape::Unsigned(_) | Shape::Signed(_) => node.integer().map(Value::word),
        Shape::Alignment | Shape::AlignmentOrZero => text.parse::<u64>().ok().map(Value::word),
        Shape::OneOf(_) if is_word(&text) => Some(Value::word(&text)),
        // Without quotes it may be a number or a boolean.
        Shape::Any if style == Style::Plain && is_word(&text) => Some(Value::word(&text)),
        _ => None,
    };
    regular.unwrap_or_else(|| match style {
        Style::Block => Value::text(lines().flat_map(|line| [line, "\n"]).collect::<String>()),
        _ if node.raw().is_some_and(|raw| raw.contains('\n')) => Value::text(lines().collect::<Vec<_>>().join(" ")),
        _ => Value::text(&*text),
    })
}
