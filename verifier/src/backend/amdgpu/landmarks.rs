//! What the checks need to find in a description. It is looked up once, as most functions are too small to pay for that.

use std::sync::{PoisonError, RwLock};

use isa::{ClassId, Description, Reg, Unit};

use super::constants::{self, SlotType};
use super::gpu::{Kind, RegisterKinds};

#[rustfmt::skip]
const ALWAYS_RESERVED: [&str; 24] = [
    "exec", "m0", "mode", "flat_scr", "xnack_mask", "tba", "tma", "sgpr_null64", "lds_direct", "asynccnt", "tensorcnt",
    "src_vccz", "src_execz", "src_scc", "src_pops_exiting_wave_id",
    "src_shared_base", "src_shared_limit", "src_private_base", "src_private_limit",
    "src_flat_scratch_base", "src_flat_scratch_base_lo", "src_flat_scratch_base_hi", "sgpr_null", "sgpr_null_hi",
];

pub(super) struct Landmarks {
    isa: &'static Description,
    pub kinds: RegisterKinds,
    /// By LLVM's number for the operand type.
    pub slot_types: [SlotType; 256],
    /// The classes whose physical members use the constant bus.
    pub scalar_classes: [Option<ClassId>; 2],
    /// These are [`Reg::NONE`] if the description lacks them.
    pub exec: Reg,
    pub vcc: Reg,
    pub vcc_lo: Reg,
    /// The implicit operands that use the constant bus.
    pub implicit_scalars: [Reg; 5],
    pub always_reserved: Vec<Unit>,
}

impl Landmarks {
    pub fn of(isa: &'static Description) -> &'static Landmarks {
        // Descriptions are few, and live as long as the program.
        static KNOWN: RwLock<Vec<&Landmarks>> = RwLock::new(Vec::new());
        let find = |known: &[&'static Landmarks]| known.iter().copied().find(|known| std::ptr::eq(known.isa, isa));
        if let Some(found) = find(&KNOWN.read().unwrap_or_else(PoisonError::into_inner)) {
            return found;
        }
        let fresh = Box::leak(Box::new(Landmarks::look_up(isa)));
        KNOWN.write().unwrap_or_else(PoisonError::into_inner).push(fresh);
        fresh
    }

    fn look_up(isa: &'static Description) -> Landmarks {
        let reg = |name| isa.reg_named(name).unwrap_or(Reg::NONE);
        let traps = isa.class_named("ttmp_32").into_iter().flat_map(|class| isa.class_members(class));
        let reserved = ALWAYS_RESERVED.into_iter().map(reg).chain(traps);
        Landmarks {
            isa,
            kinds: RegisterKinds::of(isa),
            slot_types: constants::slot_types(isa),
            scalar_classes: ["sreg_32", "sreg_64"].map(|name| isa.class_named(name)),
            exec: reg("exec"),
            vcc: reg("vcc"),
            vcc_lo: reg("vcc_lo"),
            implicit_scalars: ["vcc", "vcc_lo", "vcc_hi", "m0", "flat_scr"].map(reg),
            always_reserved: reserved.flat_map(|reg| isa.units(reg)).map(|(unit, _)| unit).collect(),
        }
    }

    /// The units of the registers of one kind from number `first` on, which LLVM numbers without gaps.
    pub fn units_from(&self, kind: Kind, first: u32) -> std::ops::Range<usize> {
        let isa = self.isa;
        let Some(class) = isa.class_named(["sgpr_32", "vgpr_32", "agpr_32"][kind as usize]) else { return 0..0 };
        let units = |reg: Option<Reg>| reg.into_iter().flat_map(|reg| isa.units(reg)).map(|(unit, _)| unit.index());
        let (start, last) =
            (units(isa.class_members(class).nth(first as usize)).min(), units(isa.class_members(class).last()).max());
        start.zip(last).map_or(0..0, |(start, last)| start..last + 1)
    }
}

#[cfg(test)]
mod tests {
    use isa::Catalog;

    use super::*;

    #[test]
    fn the_units_of_each_kind_have_no_gaps() {
        for isa in Catalog::default().iter().filter(|isa| isa.name() == "AMDGPU") {
            for (kind, class) in [(Kind::Sgpr, "sgpr_32"), (Kind::Vgpr, "vgpr_32"), (Kind::Agpr, "agpr_32")] {
                let members = isa.class_members(isa.class_named(class).unwrap()).skip(7);
                let units: Vec<_> = members.flat_map(|reg| isa.units(reg)).map(|(unit, _)| unit.index()).collect();
                assert_eq!(units, Vec::from_iter(Landmarks::of(isa).units_from(kind, 7)));
            }
        }
    }
}
