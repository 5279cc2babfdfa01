//! Packs registers, classes, sub-register indices, banks and masks.

use zerocopy::little_endian::U16;

use super::{Packer, optional};
use crate::facts::{self, Projection};
use crate::format::*;

impl Packer<'_> {
    pub(super) fn classes(&mut self) {
        let Self { facts, tables } = self;
        for subreg in &facts.subregs {
            tables.subreg_names.push(subreg.name.clone());
            tables.subregs.push(SubRegRecord {
                lanes: subreg.lanes.into(),
                bits: optional(subreg.bits),
                offset: optional(subreg.offset),
            });
        }
        for bank in &facts.banks {
            tables.bank_names.push(bank.name.to_ascii_lowercase());
            tables.banks.push(BankRecord {
                llvm_name: tables.bytes.text(&bank.name),
                classes: tables.bytes.set(bank.classes.iter().copied()),
            });
        }
        for (id, class) in (0..).zip(&facts.classes) {
            let supporting_subclasses = subreg_map(class, tables, |projection, _| projection.supporting_subclass);
            let part_classes = subreg_map(class, tables, |projection, _| projection.part_class);
            let super_classes = subreg_map(class, tables, |projection, tables| {
                let classes = Some(&projection.super_classes).filter(|classes| !classes.is_empty())?;
                Some(tables.class_sets.intern(tables.bytes.set(classes.iter().copied())).get())
            });
            tables.class_names.push(class.name.to_ascii_lowercase());
            tables.class_llvm_names.push(class.name.clone());
            tables.classes.push(ClassRecord {
                members: tables.register_runs.add(runs(&class.members)),
                member_set: tables.bytes.set(class.members.iter().copied()),
                subclasses: tables.bytes.set(class.subclasses.iter().copied().chain([id])),
                types: tables.types.add(class.types.iter().map(|held| TypeRecord {
                    element_bits: held.element_bits.into(),
                    lanes: held.lanes.into(),
                    scalable: held.scalable.into(),
                })),
                supporting_subclasses,
                part_classes,
                super_classes,
                lanes: class.lanes.into(),
                flags: class.flags,
                allocatable: class.allocatable.into(),
            });
        }
    }

    pub(super) fn registers(&mut self) {
        let Self { facts, tables } = self;
        let mut allocatable = vec![false; 1 << 16];
        for &member in facts.classes.iter().filter(|class| class.allocatable).flat_map(|class| &class.members) {
            allocatable[usize::from(member)] = true;
        }
        let mut unit_owners = vec![0_u32; 1 << 16];
        for &(unit, _) in facts.registers.iter().flat_map(|register| &register.units) {
            unit_owners[usize::from(unit)] += 1;
        }

        let none = facts::Register { name: "noreg".into(), ..facts::Register::default() };
        for (id, register) in (0..=u16::MAX).zip([&none].into_iter().chain(&facts.registers)) {
            let units = sorted(&register.units);
            let first_unit = units.first().map_or(0, |&(unit, _)| unit);
            let unit =
                |&(unit, lanes): &(u16, u64)| UnitRecord { offset: (unit - first_unit).into(), lanes: lanes.into() };
            let part = |(subreg, part): (u16, u16)| PartRecord {
                subreg: subreg_position(subreg),
                offset: part.wrapping_sub(id).into(),
            };
            let shape = tables.register_shapes.intern(RegisterShape {
                units: tables.units.add(units.iter().map(unit)),
                parts: tables.parts.add(sorted(&register.sub_regs).into_iter().map(part)),
                minimal_class: optional(register.minimal_class),
                base_class: optional(register.base_class),
                allocatable: allocatable[usize::from(id)].into(),
                constant: register.constant.into(),
                has_aliases: units.iter().any(|&(unit, _)| unit_owners[usize::from(unit)] > 1).into(),
                has_dwarf_number: register.has_dwarf_number.into(),
                ever_reserved: register.ever_reserved.into(),
            });
            tables.register_names.push(register.name.clone());
            tables.registers.push(RegisterRecord {
                shape,
                first_unit: first_unit.into(),
                encoding: register.encoding.into(),
            });
        }
        for mask in &facts.masks {
            tables.mask_names.push(mask.name.clone());
            tables.masks.push(tables.bytes.set(mask.preserved.iter().copied()));
        }
    }
}

/// Where a sub-register index is in its table. The non-index 0 comes out as a position that no table has.
fn subreg_position(subreg: u16) -> U16 {
    subreg.wrapping_sub(1).into()
}

fn sorted<T: Ord + Clone>(items: &[T]) -> Vec<T> {
    let mut items = items.to_vec();
    items.sort();
    items
}

fn subreg_map(
    class: &facts::Class,
    tables: &mut OwnedTables,
    value_of: impl Fn(&Projection, &mut OwnedTables) -> Option<u16>,
) -> SubRegMap {
    let mut projections: Vec<_> = class.projections.iter().collect();
    projections.sort_by_key(|projection| subreg_position(projection.subreg).get());
    let (mut entries, mut values) = (Vec::new(), Vec::new());
    for projection in projections {
        let Some(value) = value_of(projection, tables) else { continue };
        let position = values.iter().position(|&known| known == value).unwrap_or_else(|| {
            values.push(value);
            values.len() - 1
        });
        entries.push(SubRegEntry { subreg: subreg_position(projection.subreg), value: (position as u16).into() });
    }
    SubRegMap { entries: tables.subreg_entries.add(entries), values: tables.halves.ids(&values) }
}

fn runs(mut registers: &[u16]) -> Vec<RegisterRun> {
    let step_of = |pair: &[u16]| i16::try_from(i32::from(pair[1]) - i32::from(pair[0])).ok();
    let mut runs = Vec::new();
    while let Some(&first) = registers.first() {
        let step = registers.get(..2).and_then(step_of).unwrap_or(0);
        let more = registers.windows(2).take(usize::from(u16::MAX) - 1).take_while(|pair| step_of(pair) == Some(step));
        let count = 1 + more.count();
        runs.push(RegisterRun { first: first.into(), step: step.into(), count: (count as u16).into() });
        registers = &registers[count..];
    }
    runs
}
