//! What the checks need to find in a description.

use std::ops::Range;

use isa::{ClassId, Description, Reg, Unit};
use model::{PerDescription, SparseTable};

use super::constants::TypesByNumber;
use super::gpu::{Kind, RegisterKinds};
use crate::backend::members;

#[rustfmt::skip]
const ALWAYS_RESERVED: [&str; 24] = [
    "exec", "m0", "mode", "flat_scr", "xnack_mask", "tba", "tma", "sgpr_null64", "lds_direct", "asynccnt", "tensorcnt",
    "src_vccz", "src_execz", "src_scc", "src_pops_exiting_wave_id",
    "src_shared_base", "src_shared_limit", "src_private_base", "src_private_limit",
    "src_flat_scratch_base", "src_flat_scratch_base_lo", "src_flat_scratch_base_hi", "sgpr_null", "sgpr_null_hi",
];

pub(super) struct Lookups {
    pub kinds: RegisterKinds,
    pub slot_types: TypesByNumber,
    /// The classes whose physical members use the constant bus.
    pub scalar_classes: [Option<ClassId>; 2],
    /// These are [`Reg::NONE`] if the description lacks them.
    pub exec: Reg,
    pub vcc: Reg,
    pub vcc_lo: Reg,
    /// The implicit operands that use the constant bus.
    pub implicit_scalars: [Reg; 5],
    pub always_reserved: Vec<Unit>,
    /// For each kind, the units of its first register, and the number of its registers.
    files: [(Range<usize>, usize); 3],
    /// For each register, one bit for each of the families that only some GPUs have.
    pub families: SparseTable<u32>,
}

impl Lookups {
    pub fn of(isa: &'static Description) -> &'static Lookups {
        static ALL: PerDescription<Lookups> = PerDescription::new();
        ALL.get(isa, || Lookups::look_up(isa))
    }

    fn look_up(isa: &'static Description) -> Lookups {
        let reg = |name| isa.reg_named(name).unwrap_or(Reg::NONE);
        let reserved = ALWAYS_RESERVED.into_iter().map(reg).chain(members(isa, "ttmp_32"));
        Lookups {
            files: ["sgpr_32", "vgpr_32", "agpr_32"].map(|class| file(isa, class).unwrap_or_default()),
            families: SparseTable::new(isa.reg_count()),
            kinds: RegisterKinds::of(isa),
            slot_types: TypesByNumber::new(isa),
            scalar_classes: ["sreg_32", "sreg_64"].map(|name| isa.class_named(name)),
            exec: reg("exec"),
            vcc: reg("vcc"),
            vcc_lo: reg("vcc_lo"),
            implicit_scalars: ["vcc", "vcc_lo", "vcc_hi", "m0", "flat_scr"].map(reg),
            always_reserved: reserved.flat_map(|reg| isa.units(reg)).map(|(unit, _)| unit).collect(),
        }
    }

    /// The units of the registers of one kind from number `first` on, which LLVM numbers without gaps.
    pub fn units_from(&self, kind: Kind, first: u32) -> Range<usize> {
        let (units, count) = &self.files[kind as usize];
        let start_of = |number: usize| units.start + number.min(*count) * units.len();
        start_of(first as usize)..start_of(*count)
    }
}

fn file(isa: &Description, class: &str) -> Option<(Range<usize>, usize)> {
    let mut members: Vec<Reg> = isa.class_members(isa.class_named(class)?).collect();
    // From LLVM 23 on, the class of SGPRs ends with the halves of `$vcc`.
    while members.pop_if(|&mut last| !isa.reg_name(last).contains("gpr")).is_some() {}
    let (count, mut units) = (members.len(), isa.units(*members.first()?));
    let (width, start) = (units.len(), units.next()?.0.index());
    // A description from outside need not be as regular as LLVM's.
    (start + count * width <= isa.unit_count()).then_some((start..start + width, count))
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
                let members = members.filter(|&reg| !isa.reg_name(reg).starts_with("vcc"));
                let units: Vec<_> = members.flat_map(|reg| isa.units(reg)).map(|(unit, _)| unit.index()).collect();
                assert_eq!(units, Vec::from_iter(Lookups::of(isa).units_from(kind, 7)));
            }
        }
    }
}
