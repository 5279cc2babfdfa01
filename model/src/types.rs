//! Types with the kind of their scalars, which LLVM tells apart from release 23 on.

use std::fmt;

use mir::{Element, Type};

use crate::{Function, Operand, VReg};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ScalarKind {
    /// `s32`, which may stand for any of the others. Pointers have this too.
    #[default]
    Any,
    Integer,
    Float,
    BrainFloat,
}

impl ScalarKind {
    /// The kind of the type that `text` ends with, before any `>` and `)`.
    #[inline]
    pub fn at_end_of(text: &str) -> ScalarKind {
        let mut letters = text.bytes().rev().skip_while(|byte| !byte.is_ascii_lowercase());
        match letters.next() {
            Some(b'i') => ScalarKind::Integer,
            Some(b'f') if letters.next() == Some(b'b') => ScalarKind::BrainFloat,
            Some(b'f') => ScalarKind::Float,
            _ => ScalarKind::Any,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FullType {
    pub ty: Type,
    pub kind: ScalarKind,
}

impl fmt::Display for FullType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let element = match self.ty.element {
            Element::Scalar { bits } => format!("{}{bits}", ["s", "i", "f", "bf"][self.kind as usize]),
            pointer => pointer.to_string(),
        };
        match self.ty {
            Type { lanes: 0, .. } => f.write_str(&element),
            Type { lanes, scalable, .. } => {
                write!(f, "<{}{lanes} x {element}>", if scalable { "vscale x " } else { "" })
            }
        }
    }
}

impl Function<'_> {
    #[inline]
    pub fn full_type(&self, vreg: VReg) -> Option<FullType> {
        let kind = self.scalar_kinds.get(vreg.index()).copied().unwrap_or_default();
        Some(FullType { ty: self.vreg(vreg).ty?, kind })
    }

    #[inline]
    pub fn full_type_of(&self, operand: &Operand) -> Option<FullType> {
        self.full_type(operand.vreg()?)
    }

    /// A register's type as MIR writes it. [`Type`] alone does not tell `i32` from `f32`.
    pub fn spell_type(&self, vreg: VReg) -> Option<String> {
        self.full_type(vreg).map(|ty| ty.to_string())
    }

    pub fn memory_type(&self, memory: &mir::body::MemoryOperand) -> Option<FullType> {
        let ty = memory.ty?;
        Some(FullType { ty, kind: self.as_held(self.written_memory_kind(memory), ty) })
    }

    pub fn written_memory_kind(&self, memory: &mir::body::MemoryOperand) -> ScalarKind {
        let after_scope = memory.scope.map_or(memory.span.start, |scope| scope.end) + 1;
        let before_pointer = memory.pointer.map_or(memory.span.end, |pointer| pointer.start);
        let in_parentheses = self
            .text
            .get(after_scope as usize..before_pointer as usize)
            .and_then(|text| text.split_once('(')?.1.split_once(')'));
        in_parentheses.map_or(ScalarKind::Any, |(ty, _)| ScalarKind::at_end_of(ty))
    }

    /// The kind that llc gives a type that is written with `kind`. Most targets read `i32` and `f32` as `s32`.
    #[inline]
    pub fn as_held(&self, kind: ScalarKind, ty: Type) -> ScalarKind {
        let is_kept = kind == ScalarKind::BrainFloat || self.backend.constants.has_scalar_kinds != Some(false);
        if is_kept && ty.element != (Element::Scalar { bits: 0 }) { kind } else { ScalarKind::Any }
    }

    /// Whether llc takes two types for the same.
    #[inline]
    pub fn types_agree(&self, one: FullType, other: FullType) -> bool {
        let is_open =
            || [one.kind, other.kind].contains(&ScalarKind::Any) || self.backend.constants.has_scalar_kinds.is_none();
        one.ty == other.ty && (one.kind == other.kind || is_open())
    }
}
