use std::fmt;

/// A GlobalISel low-level type: `s32`, `p1`, `<2 x s16>` or `<vscale x 4 x s8>`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type {
    pub element: Element,
    /// 0 unless the type is a vector.
    pub lanes: u16,
    pub scalable: bool,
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
        Type { element, lanes: 0, scalable: false }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Element::Scalar { bits } => write!(f, "s{bits}"),
            Element::Pointer { address_space } => write!(f, "p{address_space}"),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Type { lanes: 0, element, .. } => element.fmt(f),
            Type { lanes, element, scalable: false } => write!(f, "<{lanes} x {element}>"),
            Type { lanes, element, scalable: true } => write!(f, "<vscale x {lanes} x {element}>"),
        }
    }
}
