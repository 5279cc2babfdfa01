//! A function's virtual registers, and the physical ones that it reserves.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use isa::{BankId, ClassId, Description, Reg, Unit};
use mir::{Span, Type};

use crate::InstrId;

#[derive(Debug, Clone)]
pub struct VirtualRegister {
    /// `%3`, `%sum`, or the `3` of an `id` in `registers`.
    pub first_mention: Span,
    /// The class or bank, with the text that first gave it.
    pub constraint: Option<(Constraint, Span)>,
    pub ty: Option<Type>,
    /// The operand that first gave the type.
    pub type_span: Span,
    /// The number of operands that define the register.
    pub def_count: u32,
    pub first_def: Option<InstrId>,
    /// A broken line may define the register.
    pub may_have_lost_def: bool,
    /// A reported fault has left the register's class or type unknown.
    pub is_broken: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Constraint {
    Class(ClassId),
    /// A generic register, with its bank unless it is written `_`.
    Bank(Option<BankId>),
}

impl VirtualRegister {
    #[inline]
    pub fn class(&self) -> Option<ClassId> {
        if let Some((Constraint::Class(class), _)) = self.constraint { Some(class) } else { None }
    }

    #[inline]
    pub fn bank(&self) -> Option<BankId> {
        if let Some((Constraint::Bank(bank), _)) = self.constraint { bank } else { None }
    }
}

/// A function's reserved registers, as far as they can be known.
pub struct Reserved {
    isa: &'static Description,
    units: FixedBitSet,
    regs: FixedBitSet,
    maybe_units: FixedBitSet,
}

impl Reserved {
    pub fn none(isa: &'static Description) -> Reserved {
        let units = FixedBitSet::with_capacity(isa.unit_count());
        Reserved { isa, maybe_units: units.clone(), units, regs: FixedBitSet::with_capacity(isa.reg_count()) }
    }

    /// Whether `reg` is certainly reserved.
    #[inline]
    pub fn contains(&self, reg: Reg) -> bool {
        self.regs.contains(reg.index()) || self.touches(&self.units, reg)
    }

    /// Whether `reg` is reserved, or might be for all that is known.
    #[inline]
    pub fn may_contain(&self, reg: Reg) -> bool {
        self.contains(reg) || self.touches(&self.maybe_units, reg)
    }

    #[inline]
    fn touches(&self, units: &FixedBitSet, reg: Reg) -> bool {
        self.isa.units(reg).any(|(unit, _)| units.contains(unit.index()))
    }

    /// Reserves `reg` and everything that overlaps it.
    pub fn add(&mut self, reg: Reg) {
        self.units.extend(self.isa.units(reg).map(|(unit, _)| unit.index()));
    }

    /// Like [`Self::add`], for a register that the release may not have.
    pub fn add_named(&mut self, name: &str) {
        if let Some(reg) = self.isa.reg_named(name) {
            self.add(reg);
        }
    }

    /// Reserves `reg`, but nothing that overlaps it.
    pub fn add_alone(&mut self, reg: Reg) {
        self.regs.insert(reg.index());
    }

    /// Records that `reg` and everything that overlaps it may or may not be reserved.
    pub fn add_maybe(&mut self, reg: Reg) {
        self.maybe_units.extend(self.isa.units(reg).map(|(unit, _)| unit.index()));
    }

    pub fn add_unit(&mut self, unit: Unit) {
        self.units.insert(unit.index());
    }

    pub fn add_units(&mut self, units: Range<usize>) {
        self.units.insert_range(units);
    }

    pub fn add_maybe_units(&mut self, units: Range<usize>) {
        self.maybe_units.insert_range(units);
    }

    pub fn add_maybe_all(&mut self) {
        self.maybe_units.insert_range(..);
    }
}
