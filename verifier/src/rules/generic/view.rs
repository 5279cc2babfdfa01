//! The vocabulary of the [`table`](super::table): questions about a generic instruction that never fail.

use std::fmt;

use isa::{BankId, ClassId, Intrinsic};
use mir::Type;
use mir::body::{MemoryFlags, MemoryMetadata, MemoryOperand, OperandKind};
use model::release::Releases;
use model::{Function, Instr, Operand};

#[derive(Clone, Copy)]
pub(super) struct View<'f>(pub Instr<'f>);

/// An operand's type, if it has one. Without one it is no scalar, pointer or vector, and has no bits.
#[derive(Clone, Copy)]
pub(super) struct Ty<'f> {
    ty: Option<Type>,
    function: &'f Function<'f>,
}

impl<'f> View<'f> {
    pub fn has(self, change: Releases) -> bool {
        self.0.function.has(change)
    }

    pub fn count(self) -> usize {
        self.0.operands().len()
    }

    /// The number of operands after the first.
    pub fn sources(self) -> u64 {
        self.count().saturating_sub(1) as u64
    }

    /// Asked for the type of an immediate, llc finds that of the register before it, and its verdict follows from that.
    #[inline]
    pub fn ty(self, index: usize) -> Ty<'f> {
        let function = self.0.function;
        let so_far = self.0.operands().get(..=index.min(self.count())).unwrap_or_default();
        let register = so_far.iter().rev().take(8).find(|operand| operand.is_register());
        Ty { ty: register.and_then(|operand| function.type_of(operand)), function }
    }

    pub fn last(self) -> Ty<'f> {
        self.ty(self.count().wrapping_sub(1))
    }

    pub fn kind(self, index: usize) -> Option<&'f OperandKind> {
        self.0.operand(index).map(Operand::kind)
    }

    pub fn is_register(self, index: usize) -> bool {
        self.0.operand(index).is_some_and(Operand::is_register)
    }

    pub fn imm(self, index: usize) -> Option<i64> {
        self.0.operand(index)?.immediate()
    }

    pub fn imm_in(self, index: usize, low: i64, high: i64) -> bool {
        self.imm(index).is_some_and(|value| (low..=high).contains(&value))
    }

    /// The width and value of an operand such as `i32 7`.
    pub fn integer(self, index: usize) -> Option<(u64, i64)> {
        match *self.kind(index)? {
            OperandKind::TypedInteger { bits, value } => Some((bits.into(), value)),
            _ => None,
        }
    }

    pub fn float_bits(self, index: usize) -> Option<u64> {
        if let OperandKind::Float { bits } = *self.kind(index)? { Some(bits.into()) } else { None }
    }

    pub fn mask(self) -> Option<&'f [i64]> {
        let OperandKind::ShuffleMask(lanes) = *self.kind(3)? else { return None };
        Some(lanes.of(&self.0.function.syntax.body.shuffle_lanes))
    }

    pub fn intrinsic(self) -> Option<Intrinsic> {
        let OperandKind::Intrinsic(name) = *self.kind(self.0.result_count())? else { return None };
        self.0.function.isa.intrinsic_named(&mir::ir::decode_name(&self.0.function.text[name]))
    }

    pub fn memory(self) -> &'f [MemoryOperand] {
        self.0.memory()
    }

    /// Whether memory operand `index` does `access` and nothing else.
    pub fn only(self, index: usize, access: MemoryFlags) -> bool {
        self.memory()[index].flags & (MemoryFlags::LOAD | MemoryFlags::STORE) == access
    }

    pub fn memory_type(self, index: usize) -> Ty<'f> {
        // No check compares the kind of a type in memory.
        Ty { ty: self.memory()[index].ty.map(Type::without_kind), function: self.0.function }
    }

    /// Whether a pointer operand is known to be in another address space than its memory operand.
    pub fn spaces_differ(self, index: usize) -> bool {
        let memory = &self.memory()[index];
        // The address space of an IR pointer is in its type, which is not skimmed.
        let space = memory.address_space.or(memory.pointer.is_none().then_some(0));
        space.is_some_and(|space| self.ty(index).address_space() != Some(space))
    }

    /// The width of the integers in the `!range` of a load.
    pub fn range_bits(self) -> Option<u64> {
        let id = self.memory()[0].metadata(&self.0.function.syntax.body, MemoryMetadata::Range)?;
        let node = self.0.function.module?.metadata(id)?;
        node.strip_prefix("!{")?.split_ascii_whitespace().next()?.strip_prefix('i')?.parse().ok()
    }

    pub fn index_bits(self, pointer: Ty) -> Option<u64> {
        let function = self.0.function;
        if function.isa.reg_count() > 1 {
            pointer.address_space().map(|space| function.subtarget.index_bits(space).into())
        } else {
            None
        }
    }

    pub fn is_vector_index(self, index: usize) -> bool {
        let function = self.0.function;
        function.subtarget.vector_index_bits().is_none_or(|bits| self.ty(index).bits() == u64::from(bits))
    }

    pub fn class(self, index: usize) -> Option<ClassId> {
        self.0.function.vreg(self.0.operand(index)?.vreg()?).class()
    }

    /// Whether the result has a bank, written or implied by its class, that the source certainly lacks.
    pub fn changes_bank(self) -> bool {
        let isa = self.0.function.isa;
        let banks = |index| -> Vec<BankId> {
            let Some(operand) = self.0.operand(index) else { return Vec::new() };
            match self.0.function.class_of(operand) {
                Some(class) if isa.banks().any(|bank| isa.bank_covers(bank, class)) => {
                    isa.banks().filter(|&bank| isa.bank_covers(bank, class)).collect()
                }
                Some(_) => isa.banks().collect(),
                None => operand.vreg().and_then(|vreg| self.0.function.vreg(vreg).bank()).into_iter().collect(),
            }
        };
        let (result, source) = (banks(0), banks(1));
        !result.is_empty() && !result.iter().any(|bank| source.contains(bank))
    }
}

impl<'f> Ty<'f> {
    /// Unlike `==`, this tells `s32` from `i32`.
    pub fn is_identical_to(self, other: Self) -> bool {
        self.ty == other.ty
    }

    pub fn is_missing(self) -> bool {
        self.ty.is_none()
    }

    pub fn is_scalar(self) -> bool {
        self.ty.is_some_and(Type::is_scalar)
    }

    pub fn is_pointer(self) -> bool {
        self.ty.is_some_and(Type::is_pointer)
    }

    pub fn is_vector(self) -> bool {
        self.ty.is_some_and(Type::is_vector)
    }

    pub fn is_scalable(self) -> bool {
        self.ty.is_some_and(|ty| ty.scalable)
    }

    pub fn has_pointers(self) -> bool {
        self.address_space().is_some()
    }

    pub fn address_space(self) -> Option<u32> {
        self.ty?.address_space()
    }

    pub fn element(self) -> Self {
        Ty { ty: self.ty.map(Type::element_type), ..self }
    }

    /// 1 for anything but a vector.
    pub fn lanes(self) -> u64 {
        self.ty.map_or(1, |ty| ty.lanes.max(1).into())
    }

    /// The lanes, and whether they are scalable; 0 for anything but a vector.
    pub fn shape(self) -> (u16, bool) {
        self.ty.map_or((0, false), |ty| (ty.lanes, ty.scalable))
    }

    /// Whether this vector has more lanes than `other`, for every `vscale`.
    pub fn is_surely_longer(self, other: Self) -> bool {
        self.lanes() > other.lanes() && (self.is_scalable() || !other.is_scalable())
    }

    /// The last lane of this vector at which `part` may start. A part of fixed length may reach into the scaled lanes.
    pub fn last_index_for(self, part: Self) -> i64 {
        self.lanes() as i64 - if self.is_scalable() == part.is_scalable() { part.lanes() as i64 } else { 1 }
    }

    pub fn bits(self) -> u64 {
        self.ty.map_or(0, |ty| self.function.bits(ty))
    }

    pub fn size(self) -> (u64, bool) {
        (self.bits(), self.is_scalable())
    }

    pub fn element_bits(self) -> u64 {
        self.element().bits()
    }

    /// Whether this is at least as large as `other` in units of `unit` bits, plus `margin`, for every `vscale`.
    /// A memory operand of unknown size is larger than anything.
    pub fn surely_reaches(self, other: Self, unit: u64, margin: u64) -> bool {
        let is_comparable = self.is_scalable() || !other.is_scalable();
        self.is_missing() || (is_comparable && self.bits().div_ceil(unit) >= other.bits().div_ceil(unit) + margin)
    }
}

impl PartialEq for Ty<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.ty.zip(other.ty).map_or(self.ty == other.ty, |(one, other)| self.function.types_agree(one, other))
    }
}

impl fmt::Display for Ty<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ty {
            Some(ty) => write!(f, "`{ty}`"),
            None => f.write_str("untyped"),
        }
    }
}
