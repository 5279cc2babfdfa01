//! What is not known of a function, and so switches off the checks that depend on it.

use bitflags::bitflags;
use fixedbitset::FixedBitSet;
use isa::Reg;
use mir::body::RegisterFlags;

use crate::diagnostic::{Reason, Report};
use crate::{Function, Instr, Operand, Reserved};

bitflags! {
    /// What checks need to know, beyond the instructions.
    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    pub struct Facts: u8 {
        /// `tracksRegLiveness` and `noPhis`.
        const PROPERTIES = 1 << 0;
        /// Which virtual registers the header declares.
        const DECLARATIONS = 1 << 1;
        /// Which stack objects, constants, jump tables and metadata nodes exist.
        const OBJECTS = 1 << 2;
        /// The values under `frameInfo`.
        const FRAME = 1 << 3;
        /// The values under `machineFunctionInfo`.
        const FUNCTION_INFO = 1 << 4;
        /// Which of the callee-saved registers are saved, or reserved to point into the frame.
        const FRAME_REGISTERS = 1 << 5;
        /// Which of all allocatable registers are reserved.
        const RESERVATIONS = 1 << 6;
        /// What a dump leaves out: an allocatable register that seems to be reserved may not be.
        const SURROUNDINGS = 1 << 7;
    }
}

pub struct Unknown {
    pub facts: Facts,
    /// Other registers that may be reserved.
    pub registers: Vec<Reg>,
    pub reason: Reason,
}

impl Function<'_> {
    /// Marks `facts` as unknown, and `registers` as maybe reserved. Call it before the first [`Self::reserved`].
    pub fn mark_unknown(&mut self, facts: Facts, registers: Vec<Reg>, reason: Reason) {
        if !self.unknown_facts.contains(facts) || !registers.is_empty() {
            self.unknown_facts |= facts;
            self.unknowns.push(Unknown { facts, registers, reason });
        }
    }

    #[inline]
    pub fn knows(&self, facts: Facts) -> bool {
        !self.unknown_facts.intersects(facts)
    }

    /// Whether all of the `facts` that `check` needs are known. If not, it is reported as skipped.
    #[inline]
    pub fn can_check(&self, check: &'static str, facts: Facts, report: &mut Report) -> bool {
        let Some(unknown) = self.unknowns.iter().find(|unknown| unknown.facts.intersects(facts)) else { return true };
        report.skip(check, || unknown.reason.clone());
        false
    }

    /// Adds the registers that may be reserved because of what is unknown.
    pub(crate) fn add_maybe_reserved(&self, reserved: &mut Reserved) {
        for &reg in self.unknowns.iter().flat_map(|unknown| &unknown.registers) {
            reserved.add_maybe(reg);
        }
        if self.knows(Facts::FRAME_REGISTERS | Facts::RESERVATIONS) {
            return;
        }
        // Frame and base pointers must survive calls, so only callee-saved registers can be reserved for them.
        let saved = if self.knows(Facts::RESERVATIONS) { self.backend.logic.callee_saved(self) } else { None };
        let allocatable = || self.isa.regs().filter(|&reg| self.isa.is_allocatable(reg)).collect();
        for reg in saved.unwrap_or_else(allocatable) {
            reserved.add_maybe(reg);
        }
    }

    /// The units of the registers that are `renamable` somewhere, which no reserved register may be.
    pub fn renamed_units(&self) -> FixedBitSet {
        let mut units = FixedBitSet::with_capacity(self.isa.unit_count());
        let renamed = self.operands.iter().filter(|it| it.has(RegisterFlags::RENAMABLE)).filter_map(Operand::reg);
        units.extend(renamed.flat_map(|reg| self.isa.units(reg)).map(|(unit, _)| unit.index()));
        units
    }

    /// Why some registers are only maybe reserved. `None` if the header is not the cause, as with an unknown CPU.
    pub fn why_maybe_reserved(&self) -> Option<&Reason> {
        let concerns_registers = |unknown: &&Unknown| {
            unknown.facts.intersects(Facts::FRAME_REGISTERS | Facts::RESERVATIONS) || !unknown.registers.is_empty()
        };
        self.unknowns.iter().find(concerns_registers).map(|unknown| &unknown.reason)
    }
}

impl Instr<'_> {
    /// A broken instruction as the reason for skipping a check.
    pub fn as_reason(self) -> Reason {
        Reason::fault(self.syntax().span, "this instruction is not understood")
    }
}
