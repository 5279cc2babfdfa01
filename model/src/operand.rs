//! An operand, with its names resolved.

use isa::{Reg, SubRegIdx};
use mir::Span;
use mir::body::{self, OperandKind, RegisterFlags};

use crate::{BlockId, VReg};

#[derive(Debug, Clone, Copy)]
pub struct Operand<'a> {
    pub value: Value,
    /// As written, plus those that the opcode implies. Empty unless the operand is a register.
    pub flags: RegisterFlags,
    pub subreg: Option<SubRegIdx>,
    pub tied_to: Option<u16>,
    pub syntax: &'a body::Operand,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Value {
    /// `$noreg` is [`Reg::NONE`].
    Physical(Reg),
    Virtual(VReg),
    /// A number, a `%subreg` index or a target's mnemonic.
    Immediate(i64),
    Block(BlockId),
    /// Anything else, for which see the syntax; or a name that could not be resolved.
    Other,
}

impl<'a> Operand<'a> {
    #[inline]
    pub fn kind(&self) -> &'a OperandKind {
        &self.syntax.kind
    }

    /// `$noreg` included.
    #[inline]
    pub fn is_register(&self) -> bool {
        matches!(self.value, Value::Physical(_) | Value::Virtual(_))
    }

    /// The physical register, unless it is `$noreg`.
    #[inline]
    pub fn reg(&self) -> Option<Reg> {
        match self.value {
            Value::Physical(reg) if reg != Reg::NONE => Some(reg),
            _ => None,
        }
    }

    #[inline]
    pub fn vreg(&self) -> Option<VReg> {
        if let Value::Virtual(vreg) = self.value { Some(vreg) } else { None }
    }

    #[inline]
    pub fn immediate(&self) -> Option<i64> {
        if let Value::Immediate(value) = self.value { Some(value) } else { None }
    }

    #[inline]
    pub fn block(&self) -> Option<BlockId> {
        if let Value::Block(block) = self.value { Some(block) } else { None }
    }

    pub fn is_frame_index(&self) -> bool {
        matches!(self.kind(), OperandKind::Stack(_) | OperandKind::FixedStack(_))
    }

    #[inline]
    pub fn is_mask(&self) -> bool {
        self.value == Value::Other && matches!(self.kind(), OperandKind::NamedMask | OperandKind::CustomMask(_))
    }

    #[inline]
    pub fn has(&self, flag: RegisterFlags) -> bool {
        self.flags.intersects(flag)
    }

    #[inline]
    pub fn is_def(&self) -> bool {
        self.has(RegisterFlags::DEF)
    }

    #[inline]
    pub fn is_use(&self) -> bool {
        self.is_register() && !self.is_def()
    }

    #[inline]
    pub fn is_implicit(&self) -> bool {
        self.has(RegisterFlags::IMPLICIT)
    }

    /// Whether the register's earlier value matters: to a use, and to a definition of only a part of it.
    #[inline]
    pub fn reads(&self) -> bool {
        (self.is_use() || self.subreg.is_some()) && !self.has(RegisterFlags::UNDEF | RegisterFlags::INTERNAL)
    }

    /// The index of the operand at the other end of this one's tie.
    #[inline]
    pub fn tied_to(&self) -> Option<usize> {
        self.tied_to.map(usize::from)
    }

    /// The text to blame: of a register, its name and sub-register index only.
    pub fn span(&self) -> Span {
        match self.kind() {
            OperandKind::Register(register) if register.subreg.is_empty() => register.name,
            OperandKind::Register(register) => register.name.to(register.subreg),
            _ => self.syntax.span,
        }
    }

    /// What the operand is, to complete "this is ...".
    pub fn describe(&self) -> &'static str {
        match self.kind() {
            OperandKind::Register(_) if self.is_implicit() => "an implicit register",
            OperandKind::Register(_) => "a register",
            OperandKind::Immediate(_) | OperandKind::Mnemonic | OperandKind::AsmKeywords => "an immediate",
            OperandKind::TypedInteger { .. } => "a typed integer",
            OperandKind::Float { .. } => "a floating-point constant",
            OperandKind::Block(_) => "a block",
            OperandKind::Stack(_) | OperandKind::FixedStack(_) => "a stack object",
            OperandKind::Constant(_) => "a constant-pool entry",
            OperandKind::JumpTable(_) => "a jump table",
            OperandKind::Global | OperandKind::ExternalSymbol | OperandKind::McSymbol => "a symbol",
            OperandKind::BlockAddress => "a block address",
            OperandKind::TargetIndex => "a target index",
            OperandKind::SubRegIndex(_) => "a sub-register index",
            OperandKind::Intrinsic(_) => "an intrinsic",
            OperandKind::Metadata => "metadata",
            OperandKind::Cfi => "a CFI directive",
            OperandKind::NamedMask | OperandKind::CustomMask(_) | OperandKind::LiveOut => "a register mask",
            OperandKind::LaneMask(_) => "a lane mask",
            OperandKind::Predicate => "a predicate",
            OperandKind::ShuffleMask(_) => "a shuffle mask",
            OperandKind::InstructionReference => "an instruction reference",
        }
    }

    /// The registers that a mask preserves. It is `None` for any other operand.
    pub fn preserved(&self, function: &'a crate::Function<'a>) -> Option<impl Fn(Reg) -> bool + use<'a>> {
        let (isa, text) = (function.isa, function.text);
        let (named, mut listed) = match *self.kind() {
            OperandKind::NamedMask => (Some(isa.mask_named(&text[self.syntax.span])?), Vec::new()),
            OperandKind::CustomMask(run) => {
                let names = run.of(&function.syntax.body.references).iter();
                (None, names.filter_map(|name| isa.reg_named(&text[name.span.skip(1)])).collect())
            }
            _ => return None,
        };
        listed.sort_unstable();
        Some(move |reg| named.map_or_else(|| listed.binary_search(&reg).is_ok(), |mask| mask.preserves(reg)))
    }
}
