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
    /// From here on, `facts` are not known. This must come before the first call of [`Self::reserved`].
    pub fn doubt(&mut self, facts: Facts, registers: Vec<Reg>, reason: Reason) {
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
        let obstacle = self.unknowns.iter().find(|unknown| unknown.facts.intersects(facts));
        obstacle.map(|unknown| report.skip(check, || unknown.reason.clone())).is_none()
    }

    /// Adds the registers that may be reserved because of what is unknown.
    pub(crate) fn doubt_registers(&self, reserved: &mut Reserved) {
        self.unknowns.iter().flat_map(|unknown| &unknown.registers).for_each(|&reg| reserved.doubt(reg));
        if self.knows(Facts::FRAME_REGISTERS | Facts::RESERVATIONS) {
            return;
        }
        // A register that points into the frame has to survive calls.
        let saved = self.backend.logic.callee_saved(self).filter(|_| self.knows(Facts::RESERVATIONS));
        let allocatable = || self.isa.regs().filter(|&reg| self.isa.is_allocatable(reg)).collect();
        saved.unwrap_or_else(allocatable).into_iter().for_each(|reg| reserved.doubt(reg));
    }

    /// The units of the registers that are `renamable` somewhere, which no reserved register may be.
    pub fn renamed_units(&self) -> FixedBitSet {
        let mut units = FixedBitSet::with_capacity(self.isa.unit_count());
        let renamed = self.operands.iter().filter(|it| it.has(RegisterFlags::RENAMABLE)).filter_map(Operand::reg);
        units.extend(renamed.flat_map(|reg| self.isa.units(reg)).map(|(unit, _)| unit.index()));
        units
    }

    /// Why [`Reserved`] is in doubt about a register, if that is not for want of knowing the target.
    pub fn reason_to_doubt_registers(&self) -> Option<&Reason> {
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
