//! The way back from register units to registers that a reader knows.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;
use isa::{Description, Reg, Unit};

use crate::{Block, Function, Instr, Operand};

/// The units that a function reads, each with the registers that hold it, among those read and their parts.
pub(super) struct Units {
    /// Widest first. Of two with the same units, one that is read by name comes first.
    holders: BTreeMap<Unit, Vec<Reg>>,
}

impl Units {
    pub fn of(function: &Function) -> Units {
        let isa = function.isa;
        let uses = function.instructions().flat_map(Instr::operands).filter(|operand| operand.is_use());
        let named: FixedBitSet = uses.filter_map(Operand::reg).map(Reg::index).collect();
        let mut regs: Vec<Reg> = named.ones().map(Reg::from_index).flat_map(|reg| with_parts(isa, reg)).collect();
        regs.sort_by_key(|&reg| {
            (Reverse((isa.units(reg).len(), named.contains(reg.index()), isa.sub_regs(reg).len())), reg)
        });
        regs.dedup();
        let mut holders = BTreeMap::<_, Vec<_>>::new();
        for reg in regs {
            for (unit, _) in isa.units(reg) {
                holders.entry(unit).or_default().push(reg);
            }
        }
        Units { holders }
    }

    pub fn holders(&self) -> impl Iterator<Item = (Unit, &[Reg])> {
        self.holders.iter().map(|(&unit, holders)| (unit, &holders[..]))
    }

    /// The units that a mask leaves in no preserved register.
    pub fn clobbered(&self, preserves: &impl Fn(Reg) -> bool) -> impl Iterator<Item = Unit> {
        self.holders().filter(|(_, holders)| !holders.iter().any(|&reg| preserves(reg))).map(|(unit, _)| unit)
    }

    /// Registers that cover `live` exactly, wherever some do.
    pub fn gather(&self, block: Block, live: &[Unit]) -> Vec<Reg> {
        let isa = block.function.isa;
        let units = |reg| isa.units(reg).map(|(unit, _)| unit);
        let mut left: BTreeSet<Unit> = live.iter().copied().collect();
        let mut listed = block.live_ins().iter().map(|live_in| live_in.reg).filter(|&reg| reg != Reg::NONE);
        let mut regs = Vec::new();
        while let Some(first) = left.first() {
            let fits = |&reg: &Reg| units(reg).all(|unit| left.contains(&unit));
            let holders = &self.holders[first];
            let reg = listed.find(fits).or(holders.iter().copied().find(fits)).unwrap_or(holders[holders.len() - 1]);
            for unit in units(reg) {
                left.remove(&unit);
            }
            regs.push(reg);
        }
        regs.sort_by_key(|&reg| units(reg).next());
        regs
    }
}

fn with_parts(isa: &Description, reg: Reg) -> impl Iterator<Item = Reg> + use<> {
    std::iter::once(reg).chain(isa.sub_regs(reg).map(|(_, part)| part))
}

/// Whether `unit` of `reg` is in some part of it that a mask preserves.
pub fn survives(isa: &Description, reg: Reg, unit: Unit, preserves: &impl Fn(Reg) -> bool) -> bool {
    with_parts(isa, reg).any(|part| preserves(part) && isa.units(part).any(|(held, _)| held == unit))
}
