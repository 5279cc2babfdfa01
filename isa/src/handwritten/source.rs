//! The values of a TOML file, each with its place, so that any of them can be blamed.

use std::borrow::Cow;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::spelling;

/// A mistake, at a byte offset.
pub(super) struct Fault {
    pub offset: usize,
    pub message: String,
}

pub(super) type Result<T = ()> = std::result::Result<T, Fault>;

/// A string or a key, or a part of one.
#[derive(Clone, Copy)]
pub(super) struct Text<'a> {
    pub text: &'a str,
    offset: usize,
}

impl<'a> Text<'a> {
    fn new(text: &'a str, start: usize, source: &str) -> Text<'a> {
        // Text with no escapes is borrowed from the source, and then its exact place is known.
        let offset = text.as_ptr().addr().wrapping_sub(source.as_ptr().addr());
        Text { text, offset: if offset < source.len() { offset } else { start } }
    }

    /// `part` must be a slice of this text.
    pub fn part(self, part: &'a str) -> Text<'a> {
        let part = part.trim();
        Text { text: part, offset: self.offset + (part.as_ptr().addr() - self.text.as_ptr().addr()) }
    }

    /// What this text expands to, blamed on the same place.
    pub fn becomes(self, text: &str) -> Text<'_> {
        Text { text, offset: self.offset }
    }

    pub fn split(self, separator: char) -> impl Iterator<Item = Text<'a>> {
        self.text.split(separator).map(move |part| self.part(part))
    }

    pub fn split_once(self, separator: &str) -> Option<(Text<'a>, Text<'a>)> {
        self.text.split_once(separator).map(|(before, after)| (self.part(before), self.part(after)))
    }

    pub fn fault(self, message: impl Into<String>) -> Fault {
        Fault { offset: self.offset, message: message.into() }
    }

    /// Says that this is none of the `known` names of a `what`.
    pub fn unknown<'n>(self, what: &str, known: impl IntoIterator<Item = &'n str>) -> Fault {
        const LISTED: usize = 16;

        let mut known: Vec<_> = known.into_iter().collect();
        known.sort_unstable();
        let hint = match spelling::nearest(self.text, known.iter().copied()) {
            Some(nearest) => format!("; did you mean `{nearest}`?"),
            None if (1..=LISTED).contains(&known.len()) => format!("; expected one of {}", known.join(", ")),
            None => String::new(),
        };
        self.fault(format!("unknown {what} `{}`{hint}", self.text.escape_debug()))
    }

    /// The entry of `table` that this names.
    pub fn among<T: Clone>(self, what: &str, table: &[(&str, T)]) -> Result<T> {
        let entry = table.iter().find(|(name, _)| *name == self.text);
        entry.map(|(_, value)| value.clone()).ok_or_else(|| self.unknown(what, table.iter().map(|(name, _)| *name)))
    }

    /// Refuses what MIR could not spell as one word.
    pub fn name(self) -> Result<&'a str> {
        const MAX_BYTES: usize = 128;

        let is_word = self.text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && self.text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'));
        match self.text {
            long if long.len() > MAX_BYTES => Err(self.fault(format!("a name may have at most {MAX_BYTES} bytes"))),
            name if is_word => Ok(name),
            other => Err(self.fault(format!(
                "`{}` is not a name: use letters, digits, `_` and `-`, and start with a letter or `_`",
                other.escape_debug()
            ))),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Value<'a> {
    value: &'a Spanned<DeValue<'a>>,
    source: &'a str,
}

pub(super) fn parse(source: &str) -> Result<Spanned<DeValue<'_>>> {
    let fault = |error: toml::de::Error| Fault {
        offset: error.span().map_or(0, |span| span.start),
        message: error.message().trim_end().to_owned(),
    };
    Ok(Spanned::new(0..0, DeValue::Table(DeTable::parse(source).map_err(fault)?.into_inner())))
}

impl<'a> Value<'a> {
    pub fn new(value: &'a Spanned<DeValue<'a>>, source: &'a str) -> Value<'a> {
        Value { value, source }
    }

    pub fn fault(self, message: impl Into<String>) -> Fault {
        Fault { offset: self.value.span().start, message: message.into() }
    }

    fn expected(self, wanted: &str) -> Fault {
        let found = self.value.get_ref().type_str();
        let article = if found.starts_with(['a', 'i']) { "an" } else { "a" };
        self.fault(format!("expected {wanted}, but this is {article} {found}"))
    }

    pub fn is_text(self) -> bool {
        self.value.get_ref().is_str()
    }

    pub fn text(self) -> Result<Text<'a>> {
        let text = self.value.get_ref().as_str().ok_or_else(|| self.expected("a string"))?;
        Ok(Text::new(text, self.value.span().start, self.source))
    }

    pub fn boolean(self) -> Result<bool> {
        self.value.get_ref().as_bool().ok_or_else(|| self.expected("`true` or `false`"))
    }

    pub fn integer(self) -> Result<i64> {
        let integer = self.value.get_ref().as_integer().ok_or_else(|| self.expected("an integer"))?;
        i64::from_str_radix(integer.as_str(), integer.radix()).map_err(|_| self.fault("an integer must fit 64 bits"))
    }

    pub fn bits(self) -> Result<u32> {
        const MAX: u32 = 1 << 16;

        let bits = u32::try_from(self.integer()?).ok().filter(|bits| (1..=MAX).contains(bits));
        bits.ok_or_else(|| self.fault(format!("a width is from 1 to {MAX} bits")))
    }

    /// The items of an array. Anything else stands for an array of itself.
    pub fn items(self) -> impl Iterator<Item = Value<'a>> {
        let items = self.value.get_ref().as_array().map_or(std::slice::from_ref(self.value), |array| &array[..]);
        items.iter().map(move |value| Value { value, ..self })
    }

    /// A table whose keys are the user's own names, in the order of the file.
    pub fn entries(self) -> Result<Vec<(Text<'a>, Value<'a>)>> {
        let table = self.value.get_ref().as_table().ok_or_else(|| self.expected("a table"))?;
        let entry = |(key, value): (&'a Spanned<Cow<str>>, _)| {
            (Text::new(key.get_ref(), key.span().start, self.source), Value { value, ..self })
        };
        let mut entries: Vec<_> = table.iter().map(entry).collect();
        entries.sort_by_key(|(key, _)| key.offset);
        Ok(entries)
    }

    /// A table that may have only these keys.
    pub fn fields(self, keys: &[&str]) -> Result<Fields<'a>> {
        match self.entries()?.iter().find(|(key, _)| !keys.contains(&key.text)) {
            Some((stranger, _)) => Err(stranger.unknown("key", keys.iter().copied())),
            None => Ok(Fields(self)),
        }
    }

    pub fn get(self, key: &str) -> Option<Value<'a>> {
        Some(Value { value: self.value.get_ref().get(key)?, ..self })
    }
}

/// A table whose keys have been checked. An absent array or table is empty.
#[derive(Clone, Copy)]
pub(super) struct Fields<'a>(Value<'a>);

impl<'a> Fields<'a> {
    pub fn get(self, key: &str) -> Option<Value<'a>> {
        self.0.get(key)
    }

    pub fn require(self, key: &str) -> Result<Value<'a>> {
        self.get(key).ok_or_else(|| self.0.fault(format!("the key `{key}` is missing")))
    }

    pub fn flag(self, key: &str, default: bool) -> Result<bool> {
        self.get(key).map_or(Ok(default), Value::boolean)
    }

    pub fn items(self, key: &str) -> impl Iterator<Item = Value<'a>> + use<'a> {
        self.get(key).into_iter().flat_map(Value::items)
    }

    pub fn entries(self, key: &str) -> Result<Vec<(Text<'a>, Value<'a>)>> {
        self.get(key).map_or(Ok(Vec::new()), Value::entries)
    }
}
