//! Holds the header against the [`schema`] tables.

use isa::spelling;
use mir::Span;
use mir::yaml::{Kind, Node};
use model::diagnostic::{Fix, Reason};
use model::schema;
use model::schema::{Field, Shape};

use super::faults::{HEADER_KEY, HEADER_VALUE};
use super::{Resolver, upgrade};

/// What is wrong with a value: our words, then llc's.
type Mismatch = (String, &'static str);

const NOT_A_LIST: &str = "not a sequence";
const NOT_A_SCALAR: &str = "unexpected scalar";

impl<'f> Resolver<'f, '_> {
    pub(super) fn header_shapes(&mut self) {
        self.mapping(self.function.header, schema::FUNCTION);
    }

    fn mapping(&mut self, mapping: Node<'f>, fields: &'static [Field]) {
        let (release, is_newer) = (self.function.release, self.function.machine.is_newer);
        let applies = |field: &Field| {
            let is_excluded = |(key, value)| mapping.get(key).and_then(Node::raw) == Some(value);
            (field.exists_in(release) || is_newer) && !field.unless.is_some_and(is_excluded)
        };
        // This has one bit for each field, as no table has more than 128.
        let mut seen = 0_u128;
        let mut strangers = Vec::new();
        // Keys mostly come in the table's order, so the search starts after the last one found.
        let mut next = 0;
        // Only the first keys are read: a longer mapping already has unknown or repeated keys among them.
        for (key, value) in mapping.entries().take(2 * u128::BITS as usize) {
            let Some(name) = key.raw() else {
                seen = u128::MAX;
                continue;
            };
            let find = |from: usize| Some(from + fields[from..].iter().position(|it| it.key == name && applies(it))?);
            match find(next).or_else(|| find(0)) {
                Some(at) if seen != u128::MAX && seen & 1 << at != 0 => {
                    if name == "name" && mapping.span() == self.function.header.span() {
                        return self.missing_marker(key);
                    }
                    self.repeated_key(mapping, (key, value), name);
                }
                Some(at) => {
                    (seen, next) = (seen | 1 << at, at + 1);
                    let mut field = &fields[at];
                    if is_newer {
                        // The key may have any of the shapes that it has had.
                        for (index, other) in fields.iter().enumerate().filter(|(_, other)| other.key == name) {
                            seen |= 1 << index;
                            field = if may_have_shape(value, other.shape) { other } else { field };
                        }
                    }
                    self.value(key, value, field, field.shape);
                }
                None => strangers.push((key, value)),
            }
        }
        let is_absent = |&(at, field): &(usize, &Field)| seen & 1 << at == 0 && applies(field);
        for (_, field) in fields.iter().enumerate().filter(|entry| entry.1.is_required && is_absent(entry)) {
            self.missing_key(mapping, field.key, &mut strangers);
        }
        for entry in strangers {
            self.unknown_key(
                mapping,
                entry,
                fields,
                fields.iter().enumerate().filter(is_absent).map(|(_, field)| field.key),
            );
        }
    }

    /// A second `name` starts another function, all of whose keys would seem to be repeats.
    fn missing_marker(&mut self, name: Node) {
        self.report
            .add(&HEADER_KEY, name.span(), "`name` is given twice; a new function must start with a `---` line")
            .fix(Fix::offered("Start a new function here", Span::at(name.span().start), "---\n"))
            .llc_refusal(name.span().start, "duplicated mapping key 'name'");
    }

    fn repeated_key(&mut self, mapping: Node, (key, value): (Node, Node), name: &str) {
        let Some((first, first_value)) = mapping.entry(name) else { return };
        self.report
            .add(&HEADER_KEY, key.span(), format!("`{name}` is given twice"))
            .related(first.span(), "first given here")
            .fix(upgrade::repeated_key(self.text, (key, value), first_value))
            .llc_refusal(key.span().start, format!("duplicated mapping key '{name}'"));
    }

    /// A required key is absent. If one of `strangers` is a slip for it, that is the same fault.
    fn missing_key(&mut self, mapping: Node, name: &str, strangers: &mut Vec<(Node, Node)>) {
        let first = mapping.entries().next().map_or(mapping.span(), |(key, _)| key.span());
        let start = Span { start: mapping.span().start, end: first.end };
        let is_slip = |(key, _): &(Node, Node)| spelling::nearest(key.raw().unwrap_or(""), [name]).is_some();
        let finding = match strangers.iter().position(is_slip).map(|at| strangers.remove(at).0.span()) {
            Some(slip) if !self.text[start.to(slip)].contains('\n') => {
                let message = format!("unknown key `{}`", &self.text[slip]);
                self.report.add(&HEADER_KEY, slip, message).suggest(Some(name.to_owned()))
            }
            slip => {
                let finding = self.report.add(&HEADER_KEY, start, format!("the required key `{name}` is missing"));
                match slip {
                    Some(slip) => finding.related(slip, format!("is this meant to be `{name}`?")),
                    None => finding,
                }
            }
        };
        finding.llc_misses_key(start.start, format!("missing required key '{name}'"));
    }

    fn unknown_key<'n>(
        &mut self,
        mapping: Node,
        (key, value): (Node, Node),
        fields: &[Field],
        absent: impl Iterator<Item = &'n str>,
    ) {
        let (span, name, release) = (key.span(), key.raw().unwrap_or(""), self.function.release);
        let known = fields.iter().find(|field| field.key == name);
        let fix = known
            .and_then(|field| upgrade::foreign_key(self.text, mapping, (key, value), field))
            .map(|fix| self.upgrade(fix));
        let finding = match known {
            Some(Field { unless: Some((sibling, value)), .. }) => {
                self.report.add(&HEADER_KEY, span, format!("`{name}` does not go with `{sibling}: {value}`"))
            }
            Some(field) if field.since > release => {
                let message = format!("`{name}` is new in LLVM {}, and llc {release} does not know it", field.since);
                self.report.add(&HEADER_KEY, span, message)
            }
            Some(_) => {
                self.report.add(&HEADER_KEY, span, format!("`{name}` was removed from LLVM; llc {release} refuses it"))
            }
            None => {
                let nearest = self.nearest(name, "", absent);
                self.unknown_syntax(&HEADER_KEY, span, format!("unknown key `{name}`")).suggest(nearest)
            }
        };
        finding.may_have_changed().fix(fix).llc_refusal(span.start, format!("unknown key '{name}'"));
    }

    fn value(&mut self, key: Node<'f>, value: Node<'f>, field: &Field, shape: Shape) {
        let mismatch = match (shape, value.kind()) {
            (Shape::Any, _) | (_, Kind::Broken) | (Shape::List(_), Kind::Empty) => return,
            (Shape::FunctionInfo, _) => {
                let fields = schema::function_info(self.isa);
                if let Some((first, _)) = value.entries().next()
                    && fields.is_none()
                {
                    let words = || format!("the keys of {} are not known", self.isa.name());
                    self.report.skip("`machineFunctionInfo`", || Reason::new(first.span(), words()));
                }
                return self.value(key, value, field, fields.map_or(Shape::Any, Shape::Mapping));
            }

            (Shape::Mapping(fields), Kind::Mapping | Kind::Empty) => return self.mapping(value, fields),
            (Shape::Argument { .. }, Kind::Mapping | Kind::Empty) => return self.argument(value),
            (Shape::List(item), Kind::Sequence) => {
                let unusual =
                    value.items().filter(|node| node.kind() != Kind::RoutineRegister || field.key != "registers");
                for node in unusual {
                    self.value(key, node, field, *item);
                }
                return;
            }
            (Shape::List(_), _) if matches!(value.raw(), Some("null" | "Null" | "NULL" | "~")) => return,
            // llc's way to say that an optional key has no value.
            _ if field.default.is_none() && !field.is_required && value.raw() == Some("<none>") => return,
            (Shape::Mapping(_) | Shape::Argument { .. }, _) => {
                ("a mapping of keys to values".to_owned(), "not a mapping")
            }
            (Shape::List(_), _) => ("a list".to_owned(), NOT_A_LIST),
            (_, Kind::Scalar(_)) => match scalar_mismatch(value, shape) {
                Some(mismatch) => mismatch,
                None => return,
            },
            _ => ("a single value".to_owned(), NOT_A_SCALAR),
        };
        self.wrong_value(key, value, field, mismatch);
    }

    fn wrong_value(&mut self, key: Node<'f>, value: Node<'f>, field: &Field, (wanted, words): Mismatch) {
        let span = if value.span().is_empty() { key.span() } else { value.span() };
        let since =
            if field.since > 0 && words == NOT_A_LIST { format!(" since LLVM {}", field.since) } else { String::new() };
        let nearest = match field.shape {
            Shape::OneOf(choices) => self.nearest(value.raw().unwrap_or(""), "", choices.iter().copied()),
            Shape::Bool => self.nearest(value.raw().unwrap_or(""), "", ["true", "false"].into_iter()),
            _ => None,
        };
        let message = format!("`{}` takes {wanted}{since}", field.key);
        let is_whole_value = matches!(words, NOT_A_LIST | NOT_A_SCALAR);
        let fix =
            if is_whole_value { upgrade::save_point(self.text, key, value).map(|fix| self.upgrade(fix)) } else { None };
        let finding = match field.shape {
            Shape::OneOf(_) => self.unknown_syntax(&HEADER_VALUE, span, message),
            _ => self.report.add(&HEADER_VALUE, span, message),
        };
        finding.suggest(nearest).fix(fix).llc_refusal(value.span().start, words);
    }

    fn argument(&mut self, argument: Node<'f>) {
        match (argument.entry("reg"), argument.entry("offset")) {
            (Some(_), Some((offset, _))) => {
                self.report
                    .add(&HEADER_KEY, offset.span(), "an argument has either `reg` or `offset`, not both")
                    .llc_refusal(offset.span().start, "unknown key 'offset'");
            }
            (None, None) => {
                self.report
                    .add(&HEADER_KEY, argument.span(), "an argument needs `reg` or `offset`")
                    .llc_misses_key(argument.span().start, "missing required key 'reg' or 'offset'");
            }
            _ => self.mapping(argument, schema::ARGUMENT),
        }
    }
}

fn may_have_shape(value: Node, shape: Shape) -> bool {
    let is_scalar = value.raw().is_some();
    is_scalar != matches!(shape, Shape::List(_)) && scalar_mismatch(value, shape).is_none()
}

fn scalar_mismatch(value: Node, shape: Shape) -> Option<Mismatch> {
    let raw = value.raw()?;
    let in_range = |low: i128, high: i128| {
        let words = match value.integer() {
            Some(number) if (low..=high).contains(&number) => return None,
            Some(number) if number > 0 || low < 0 => "out of range number",
            _ => "invalid number",
        };
        Some((format!("a number from {low} to {high}"), words))
    };
    match shape {
        Shape::Bool if value.boolean().is_none() => Some(("`true` or `false`".to_owned(), "invalid boolean")),
        Shape::Unsigned(bits) => in_range(0, (1 << bits) - 1),
        Shape::Signed(bits) => in_range(-1 << (bits - 1), (1 << (bits - 1)) - 1),
        Shape::Alignment | Shape::AlignmentOrZero => {
            let words = match (raw.parse::<u64>(), shape) {
                (Ok(0), Shape::AlignmentOrZero) => return None,
                (Ok(number), _) if number.is_power_of_two() => return None,
                (Ok(_), Shape::Alignment) => "must be a power of two",
                (Ok(_), _) => "must be 0 or a power of two",
                (Err(_), _) => "invalid number",
            };
            Some(("a power of two, in decimal".to_owned(), words))
        }
        Shape::OneOf(choices) if !choices.contains(&raw) => {
            Some((format!("one of {}", choices.join(", ")), "unknown enumerated scalar"))
        }
        Shape::FrameIndex => frame_index(raw).err().map(|words| ("`%stack.N` or `%fixed-stack.N`".to_owned(), words)),
        _ => None,
    }
}

/// Whether a [`Shape::FrameIndex`] is fixed, and its position; or llc's words for what is wrong with it.
pub(super) fn frame_index(raw: &str) -> Result<(bool, i64), &'static str> {
    let (is_fixed, rest) = match (raw.strip_prefix("%stack."), raw.strip_prefix("%fixed-stack.")) {
        (Some(rest), _) => (false, rest),
        (_, Some(rest)) => (true, rest),
        _ => return Err("Invalid frame index, needs to start with %stack. or %fixed-stack."),
    };
    let number = rest.split(|c: char| !c.is_ascii_digit() && c != '-').next().and_then(|digits| digits.parse().ok());
    Ok((is_fixed, number.ok_or("Invalid frame index, not a valid number")?))
}
