//! What a target makes of the kinds of scalars, such as `i32` and `f32`.

use mir::body::MemoryOperand;
use mir::{Element, ScalarKind, Type};

use crate::Function;

impl Function<'_> {
    /// The type of an access as llc holds it. `None` for `unknown-size`.
    pub fn memory_type(&self, memory: &MemoryOperand) -> Option<Type> {
        memory.ty.map(|ty| self.as_held(ty))
    }

    /// What llc makes of a type in the text. Most targets read `i32` and `f32` as `s32`.
    #[inline]
    pub fn as_held(&self, written: Type) -> Type {
        let is_kept = written.kind == ScalarKind::BrainFloat || self.backend.constants.has_scalar_kinds != Some(false);
        if is_kept && written.element != (Element::Scalar { bits: 0 }) { written } else { written.without_kind() }
    }

    /// Whether llc takes two types for the same. Unlike `==`, this lets `s32` stand for `f32`.
    #[inline]
    pub fn types_agree(&self, one: Type, other: Type) -> bool {
        let is_open =
            || [one.kind, other.kind].contains(&ScalarKind::Any) || self.backend.constants.has_scalar_kinds.is_none();
        one == other || (one.without_kind() == other.without_kind() && is_open())
    }
}
