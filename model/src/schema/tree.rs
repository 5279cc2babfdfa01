//! A header as a tree of values, and its text in llc's layout of YAML.

use std::fmt::Write;

use mir::yaml::quote;

/// A flow collection goes on in a new line once it has passed this column.
const WRAP_COLUMN: usize = 70;
/// The values of short keys start this far from the start of the key.
const VALUE_COLUMN: usize = 17;

/// The keys whose items or values are written between braces.
#[rustfmt::skip]
const HAVE_FLOW_MAPPINGS: [&str; 9] = [
    "registers", "liveins", "fixedStack", "stack", "entry_values", "callSites", "debugValueSubstitutions",
    "calledGlobals", "argumentInfo",
];
/// The keys whose lists are written between brackets.
const HAVE_FLOW_LISTS: [&str; 5] = ["calleeSavedRegisters", "blocks", "prefetch-targets", "params", "results"];

#[derive(Clone)]
pub enum Value {
    /// A number, a keyword, or whatever else is ready to be written.
    Word(String),
    /// A string, which gets quotes if it needs them.
    Text(String),
    List(Vec<Value>),
    Mapping(Mapping),
}

#[derive(Clone, Default)]
pub struct Mapping {
    pub entries: Vec<Entry>,
}

#[derive(Clone)]
pub struct Entry {
    pub key: String,
    pub value: Value,
    /// It is written even if it has its default value.
    pub is_always_written: bool,
}

impl Value {
    pub fn word(word: impl ToString) -> Value {
        Value::Word(word.to_string())
    }

    pub fn text(text: impl Into<String>) -> Value {
        Value::Text(text.into())
    }

    /// A scalar as it is written.
    pub fn spelling(&self) -> Option<String> {
        match self {
            Value::Word(word) => Some(word.clone()),
            Value::Text(text) => Some(quote(text)),
            _ => None,
        }
    }
}

impl Mapping {
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.entries.iter().find(|entry| entry.key == key).map(|entry| &entry.value)
    }

    /// A scalar's text, without quotes.
    pub fn scalar(&self, key: &str) -> Option<&str> {
        if let Value::Word(scalar) | Value::Text(scalar) = self.get(key)? { Some(scalar) } else { None }
    }

    pub fn number(&self, key: &str) -> Option<u64> {
        self.scalar(key)?.parse().ok()
    }

    pub fn set(&mut self, key: &str, value: Value) {
        self.entry(key, || Value::word("")).value = value;
    }

    /// Gives `key` a value unless it has one.
    pub fn fill(&mut self, key: &str, value: Value) {
        self.entry(key, || value);
    }

    /// Like [`Self::fill`], and the key is written even where defaults are left out.
    pub fn fill_and_keep(&mut self, key: &str, value: Value) {
        self.entry(key, || value).is_always_written = true;
    }

    pub fn remove(&mut self, key: &str) -> Option<Value> {
        self.take(key).map(|entry| entry.value)
    }

    pub fn take(&mut self, key: &str) -> Option<Entry> {
        Some(self.entries.remove(self.entries.iter().position(|entry| entry.key == key)?))
    }

    /// Changes the mapping under `key`, which is added if it is absent.
    pub fn edit(&mut self, key: &str, edit: impl FnOnce(&mut Mapping)) {
        if let Value::Mapping(mapping) = &mut self.entry(key, || Value::Mapping(Mapping::default())).value {
            edit(mapping);
        }
    }

    /// The items of the list under `key`.
    pub fn items(&mut self, key: &str) -> &mut [Value] {
        match self.entries.iter_mut().find(|entry| entry.key == key) {
            Some(Entry { value: Value::List(items), .. }) => items,
            _ => &mut [],
        }
    }

    pub fn mappings(&mut self, key: &str) -> impl Iterator<Item = &mut Mapping> {
        self.items(key).iter_mut().filter_map(|item| if let Value::Mapping(inner) = item { Some(inner) } else { None })
    }

    fn entry(&mut self, key: &str, value: impl FnOnce() -> Value) -> &mut Entry {
        let index = self.entries.iter().position(|entry| entry.key == key).unwrap_or(self.entries.len());
        if index == self.entries.len() {
            self.entries.push(Entry { key: key.to_owned(), value: value(), is_always_written: false });
        }
        &mut self.entries[index]
    }

    pub fn write(&self, out: &mut String) {
        Writer { out }.block_mapping(self, 0, false);
        out.push('\n');
    }
}

struct Writer<'a> {
    out: &'a mut String,
}

impl Writer<'_> {
    fn column(&self) -> usize {
        self.out.bytes().rev().take_while(|&byte| byte != b'\n').count()
    }

    fn new_line(&mut self, indentation: usize) {
        _ = write!(self.out, "\n{:indentation$}", "");
    }

    /// The first key goes where the output stands.
    fn block_mapping(&mut self, mapping: &Mapping, indentation: usize, has_flow_values: bool) {
        for (index, Entry { key, value, .. }) in mapping.entries.iter().enumerate() {
            if index > 0 {
                self.new_line(indentation);
            }
            let (key, has_flow_mappings) = (quote(key), HAVE_FLOW_MAPPINGS.contains(&&**key));
            _ = write!(self.out, "{key}:");
            match value {
                Value::Mapping(inner) if !inner.entries.is_empty() && !has_flow_values => {
                    self.new_line(indentation + 2);
                    self.block_mapping(inner, indentation + 2, has_flow_mappings);
                }
                Value::List(items) if !items.is_empty() && !HAVE_FLOW_LISTS.contains(&&*key) => {
                    self.block_list(items, indentation + 2, has_flow_mappings);
                }
                _ => {
                    _ = write!(self.out, "{:1$}", "", VALUE_COLUMN.saturating_sub(key.len() + 1).max(1));
                    match value {
                        Value::List(_) if !HAVE_FLOW_LISTS.contains(&&*key) => self.out.push_str("[]"),
                        _ => self.flow(value),
                    }
                }
            }
        }
    }

    fn block_list(&mut self, items: &[Value], indentation: usize, has_flow_mappings: bool) {
        for item in items {
            self.new_line(indentation);
            self.out.push_str("- ");
            match item {
                Value::Mapping(mapping) if !mapping.entries.is_empty() && !has_flow_mappings => {
                    self.block_mapping(mapping, indentation + 2, false);
                }
                _ => self.flow(item),
            }
        }
    }

    fn flow(&mut self, value: &Value) {
        let start = self.column();
        match value {
            Value::List(items) => self.enclosed(["[ ", " ]"], items, Self::flow),
            Value::Mapping(mapping) if mapping.entries.is_empty() => self.out.push_str("{}"),
            Value::Mapping(mapping) => self.enclosed(["{ ", " }"], &mapping.entries, |writer, entry| {
                _ = write!(writer.out, "{}: ", quote(&entry.key));
                match &entry.value {
                    Value::List(items) if entry.key == "fwdArgRegs" && items.is_empty() => writer.out.push_str("[]"),
                    // Standard YAML forbids a block list in a flow mapping, but llc writes one and tests expect it.
                    Value::List(items) if entry.key == "fwdArgRegs" => writer.block_list(items, start + 2, true),
                    value => writer.flow(value),
                }
            }),
            scalar => self.out.extend(scalar.spelling()),
        }
    }

    fn enclosed<T>(&mut self, [opening, closing]: [&str; 2], items: &[T], write: impl Fn(&mut Self, &T)) {
        let start = self.column();
        self.out.push_str(opening);
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                self.out.push_str(", ");
                if self.column() > WRAP_COLUMN {
                    self.new_line(start + 2);
                }
            }
            write(self, item);
        }
        self.out.push_str(closing);
    }
}
