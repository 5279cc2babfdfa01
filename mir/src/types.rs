//! GlobalISel's low-level types.

use std::fmt;

/// A GlobalISel low-level type: `s32`, `f32`, `p1`, `<2 x s16>` or `<vscale x 4 x s8>`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type {
    pub element: Element,
    /// 0 unless the type is a vector.
    pub lanes: u16,
    pub scalable: bool,
    pub kind: ScalarKind,
}

/// What the bits of a scalar stand for. LLVM tells the kinds apart from release 23 on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum ScalarKind {
    /// `s32`, which may stand for any of the others. Pointers have this too.
    #[default]
    Any,
    Integer,
    Float,
    BrainFloat,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Element {
    /// `s0` is the type of a token.
    Scalar {
        bits: u32,
    },
    Pointer {
        address_space: u32,
    },
}

impl Type {
    /// The type of one lane, or the type itself if it is no vector.
    pub fn element_type(self) -> Type {
        Type { lanes: 0, scalable: false, ..self }
    }

    /// `s32` for `f32`.
    pub fn without_kind(self) -> Type {
        Type { kind: ScalarKind::Any, ..self }
    }

    pub fn is_vector(self) -> bool {
        self.lanes != 0
    }

    pub fn is_scalar(self) -> bool {
        !self.is_vector() && !self.has_pointers()
    }

    pub fn is_pointer(self) -> bool {
        !self.is_vector() && self.has_pointers()
    }

    /// Whether this is a pointer or a vector of them.
    pub fn has_pointers(self) -> bool {
        self.address_space().is_some()
    }

    pub fn address_space(self) -> Option<u32> {
        match self.element {
            Element::Pointer { address_space } => Some(address_space),
            Element::Scalar { .. } => None,
        }
    }
}

impl From<Element> for Type {
    fn from(element: Element) -> Type {
        Type { element, lanes: 0, scalable: false, kind: ScalarKind::Any }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_vector() {
            let vscale = if self.scalable { "vscale x " } else { "" };
            return write!(f, "<{vscale}{} x {}>", self.lanes, self.element_type());
        }
        match (self.element, self.kind) {
            (Element::Pointer { address_space }, _) => write!(f, "p{address_space}"),
            (Element::Scalar { bits }, ScalarKind::Any) => write!(f, "s{bits}"),
            (Element::Scalar { bits }, ScalarKind::Integer) => write!(f, "i{bits}"),
            (Element::Scalar { bits }, ScalarKind::Float) => write!(f, "f{bits}"),
            (Element::Scalar { bits }, ScalarKind::BrainFloat) => write!(f, "bf{bits}"),
        }
    }
}
