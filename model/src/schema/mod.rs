//! The keys of a function's header, as tables. Checking, completion, hover and printing all read them.

mod function;
mod function_info;
pub mod tree;

pub use function::{FUNCTION, Stack};
pub use function_info::function_info;

use crate::release::Releases;

#[derive(Debug, Clone, Copy)]
pub struct Field {
    pub key: &'static str,
    pub shape: Shape,
    /// As llc writes it. `None` if the key has no value when it is absent.
    pub default: Option<&'static str>,
    pub is_required: bool,
    pub meaning: &'static str,
    /// The first release that has the key.
    pub since: u32,
    /// The first release that no longer has it in this shape.
    pub removed_in: u32,
    /// The key's name in the releases that lack this one.
    pub other_name: Option<&'static str>,
    /// The key does not exist if a sibling key has this value.
    pub unless: Option<(&'static str, &'static str)>,
}

#[derive(Debug, Clone, Copy)]
pub enum Shape {
    Bool,
    /// With this many bits.
    Unsigned(u32),
    Signed(u32),
    /// A power of two, in decimal.
    Alignment,
    AlignmentOrZero,
    Text,
    OneOf(&'static [&'static str]),
    List(&'static Shape),
    Mapping(&'static [Field]),
    /// A physical register, or the field's default; of this class, if one is named.
    Register(Option<&'static str>),
    /// `{ reg: R }`, with `R` of this class, or `{ offset: N }`; either with an optional `mask`.
    Argument {
        class: &'static str,
        may_be_on_stack: bool,
    },
    /// `%stack.N` or `%fixed-stack.N`, where `N` is a position in the list and not an `id`.
    FrameIndex,
    /// The target's own keys; see [`function_info`].
    FunctionInfo,
    /// Not checked.
    Any,
}

impl Field {
    pub const fn new(key: &'static str, shape: Shape, default: &'static str, meaning: &'static str) -> Field {
        Field { default: Some(default), ..Field::optional(key, shape, meaning) }
    }

    pub const fn optional(key: &'static str, shape: Shape, meaning: &'static str) -> Field {
        Field {
            key,
            shape,
            default: None,
            is_required: false,
            meaning,
            since: 0,
            removed_in: u32::MAX,
            other_name: None,
            unless: None,
        }
    }

    pub const fn required(key: &'static str, shape: Shape, meaning: &'static str) -> Field {
        Field { is_required: true, ..Field::optional(key, shape, meaning) }
    }

    /// A boolean that is false by default.
    pub const fn flag(key: &'static str, meaning: &'static str) -> Field {
        Field::new(key, Shape::Bool, "false", meaning)
    }

    pub const fn since(self, since: u32) -> Field {
        Field { since, ..self }
    }

    pub const fn removed_in(self, removed_in: u32) -> Field {
        Field { removed_in, ..self }
    }

    pub const fn elsewhere(self, name: &'static str) -> Field {
        Field { other_name: Some(name), ..self }
    }

    pub const fn unless(self, key: &'static str, value: &'static str) -> Field {
        Field { unless: Some((key, value)), ..self }
    }

    pub fn releases(&self) -> Releases {
        Releases { first: self.since, end: self.removed_in }
    }

    pub fn exists_in(&self, release: u32) -> bool {
        self.releases().contains(release)
    }
}

/// The keys of a [`Shape::Argument`].
pub const ARGUMENT: &[Field] = &[
    Field::optional("reg", Shape::Text, "The register that holds the argument."),
    Field::optional("offset", Shape::Unsigned(32), "The argument's offset on the stack."),
    Field::optional("mask", Shape::Unsigned(32), "The bits that hold the argument, if it shares its place."),
];
