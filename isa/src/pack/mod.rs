//! Turns [`Facts`] into the bytes of a description file. The same facts always give the same bytes.

mod choice;
mod pool;

use rustc_hash::FxHashMap;
use zerocopy::little_endian::{U16, U32};

use self::pool::{Pools, index};
use crate::facts::{self, Facts};
use crate::features::FeatureSet;
use crate::format::*;
use crate::{Description, Key, LoadError, Triple};

/// Why facts cannot be packed.
#[derive(Debug, thiserror::Error)]
pub enum PackError {
    #[error("the target has more than {limit} {what}")]
    TooMany { what: &'static str, limit: usize },
    #[error("the names `{0}` and `{1}` have the same hash; rename one of them")]
    KeyCollision(String, String),
    #[error("the facts disagree with each other about {0}")]
    Inconsistent(&'static str),
}

impl Facts {
    /// The contents of a description file, which [`Description::from_bytes`] accepts.
    pub fn pack(&self) -> Result<Vec<u8>, PackError> {
        self.check_sizes()?;
        self.check_keys()?;
        let mut packer = Packer { facts: self, pools: Pools::default(), tables: OwnedTables::default() };
        packer.target();
        packer.subtargets();
        packer.classes();
        packer.registers();
        packer.opcodes();
        let bytes = packer.finish();
        match Description::check(&bytes) {
            Err(LoadError::Damaged(what)) => Err(PackError::Inconsistent(what)),
            _ => Ok(bytes),
        }
    }

    fn check_sizes(&self) -> Result<(), PackError> {
        let ids = usize::from(ABSENT) - 1;
        let sizes = [
            ("registers", self.registers.len(), ids),
            ("classes", self.classes.len(), ids),
            ("sub-register indices", self.subregs.len(), ids),
            ("banks", self.banks.len(), ids),
            ("modes", self.modes.len(), ids),
            ("CPUs", self.cpus.len(), ids),
            ("machines", self.machines.len(), ids),
            ("features", self.features.len(), FeatureSet::CAPACITY),
        ];
        match sizes.into_iter().find(|(_, size, limit)| size > limit) {
            Some((what, _, limit)) => Err(PackError::TooMany { what, limit }),
            None => Ok(()),
        }
    }

    fn check_keys(&self) -> Result<(), PackError> {
        let mut seen = FxHashMap::default();
        for opcode in &self.opcodes {
            for name in opcode.slots.iter().filter_map(|slot| slot.name.as_ref()).chain(opcode.facts.keys()) {
                let first = *seen.entry(Key::new(name)).or_insert(name);
                if first != name {
                    return Err(PackError::KeyCollision(first.clone(), name.clone()));
                }
            }
        }
        Ok(())
    }
}

struct Packer<'a> {
    facts: &'a Facts,
    pools: Pools,
    tables: OwnedTables,
}

fn optional(value: Option<u16>) -> U16 {
    value.unwrap_or(ABSENT).into()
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

impl Packer<'_> {
    fn target(&mut self) {
        let Self { facts, pools, tables } = self;
        let lists =
            [&facts.direct_target_flags, &facts.bitmask_target_flags, &facts.memory_flags, &facts.target_indices];
        let named_values = lists.map(|list| {
            let start = tables.named_values.len();
            let records =
                list.iter().map(|(name, value)| NamedValue { name: pools.text(name), value: (*value).into() });
            tables.named_values.extend(records);
            Span::new(start, list.len())
        });
        let units = facts.registers.iter().flat_map(|register| &register.units);
        tables.target.push(TargetRecord {
            name: pools.text(&facts.name),
            release: facts.release.into(),
            unit_count: units.map(|&(unit, _)| u32::from(unit) + 1).max().unwrap_or(0).into(),
            call_frame: pools.words.add(facts.call_frame_opcodes.iter().flat_map(|&(a, b)| [a, b]).map(U32::new)),
            handwritten: facts.handwritten.into(),
            stack_grows_down: facts.stack_grows_down.into(),
            named_values,
        });
    }

    fn subtargets(&mut self) {
        let Self { facts, pools, tables } = self;
        let closure = |start: &[u16]| {
            let (mut set, mut pending) = (FeatureSet::default(), start.to_vec());
            while let Some(feature) = pending.pop().map(usize::from) {
                if let Some(known) = facts.features.get(feature).filter(|_| !set.contains(feature)) {
                    set.set(feature, true);
                    pending.extend(&known.implies);
                }
            }
            set
        };
        for (id, feature) in (0..).zip(&facts.features) {
            tables.features.push(FeaturesRecord { name: pools.text(&feature.name), features: closure(&[id]) });
        }
        for cpu in &facts.cpus {
            tables.cpus.push(FeaturesRecord { name: pools.text(&cpu.name), features: closure(&cpu.features) });
        }
        for variant in &facts.variants {
            let features = [&variant.default_features, &variant.generic_features, &variant.triple_features];
            tables.variants.push(VariantRecord {
                triple: pools.text(&variant.triple),
                traits: Triple::parse(&variant.triple).traits(),
                mode: variant.mode.into(),
                data_layout: pools.text(&variant.data_layout),
                pointers: pools.pointers.add(variant.pointers.iter().map(|pointer| PointerRecord {
                    address_space: pointer.address_space.into(),
                    bits: pointer.bits.into(),
                    index_bits: pointer.index_bits.into(),
                })),
                reserved: pools.set(variant.reserved.iter().copied()),
                features: pools.feature_sets.add(features.map(|list| list.as_slice().into())),
            });
        }
        for mode in &facts.modes {
            tables.modes.push(ModeRecord {
                class_bits: pools.words.add(mode.class_bits.iter().map(|&bits| bits.into())),
                legal_superclasses: pools.ids(&mode.legal_superclasses),
                bank_bits: pools.words.add(mode.bank_bits.iter().map(|&bits| bits.into())),
            });
        }
        tables.choices = choice::learn(facts);
        for machine in &facts.machines {
            tables.machines.push(MachineRecord { cpu: machine.cpu.into(), wave_size: machine.wave_size });
        }
        for row in &facts.availabilities {
            let [present, absent] = [Some(true), Some(false)].map(|wanted| {
                pools.set((0..ABSENT).zip(row).filter(|(_, answer)| **answer == wanted).map(|(machine, _)| machine))
            });
            tables.availabilities.push(AvailabilityRecord { present, absent });
        }
    }

    fn classes(&mut self) {
        let Self { facts, pools, tables } = self;
        for subreg in &facts.subregs {
            tables.subregs.push(SubRegRecord {
                name: pools.text(&subreg.name),
                lanes: subreg.lanes.into(),
                bits: optional(subreg.bits),
                offset: optional(subreg.offset),
            });
        }
        for bank in &facts.banks {
            tables.banks.push(BankRecord {
                name: pools.text(&bank.name.to_ascii_lowercase()),
                llvm_name: pools.text(&bank.name),
                classes: pools.set(bank.classes.iter().copied()),
            });
        }
        for (id, class) in (0..).zip(&facts.classes) {
            let projection = |projection: &facts::Projection| ProjectionRecord {
                subreg: subreg_position(projection.subreg),
                supporting_subclass: optional(projection.supporting_subclass),
                part_class: optional(projection.part_class),
                super_classes: pools.ids(&sorted(&projection.super_classes)),
            };
            let mut projections: Vec<_> = class.projections.iter().map(projection).collect();
            projections.sort_by_key(|projection| projection.subreg.get());
            tables.classes.push(ClassRecord {
                name: pools.text(&class.name.to_ascii_lowercase()),
                llvm_name: pools.text(&class.name),
                members: pools.ids(&class.members),
                member_set: pools.set(class.members.iter().copied()),
                subclasses: pools.set(class.subclasses.iter().copied().chain([id])),
                types: pools.types.add(class.types.iter().map(|held| TypeRecord {
                    element_bits: held.element_bits.into(),
                    lanes: held.lanes.into(),
                    scalable: held.scalable.into(),
                })),
                projections: pools.projections.add(projections),
                lanes: class.lanes.into(),
                flags: class.flags,
                allocatable: class.allocatable.into(),
            });
        }
    }

    fn registers(&mut self) {
        let Self { facts, pools, tables } = self;
        let mut allocatable = vec![false; 1 << 16];
        for &member in facts.classes.iter().filter(|class| class.allocatable).flat_map(|class| &class.members) {
            allocatable[usize::from(member)] = true;
        }
        let mut unit_owners = vec![0_u32; 1 << 16];
        for &(unit, _) in facts.registers.iter().flat_map(|register| &register.units) {
            unit_owners[usize::from(unit)] += 1;
        }

        let none = facts::Register { name: "noreg".into(), ..facts::Register::default() };
        for (id, register) in (0..).zip([&none].into_iter().chain(&facts.registers)) {
            let units = sorted(&register.units);
            let first_unit = units.first().map_or(0, |&(unit, _)| unit);
            let unit =
                |&(unit, lanes): &(u16, u64)| UnitRecord { offset: (unit - first_unit).into(), lanes: lanes.into() };
            let part = |(subreg, part): (u16, u16)| PartRecord {
                subreg: subreg_position(subreg),
                offset: part.wrapping_sub(id).into(),
            };
            tables.registers.push(RegisterRecord {
                name: pools.text(&register.name),
                units: pools.units.add(units.iter().map(unit)),
                parts: pools.parts.add(sorted(&register.sub_regs).into_iter().map(part)),
                first_unit: first_unit.into(),
                encoding: register.encoding.into(),
                minimal_class: optional(register.minimal_class),
                base_class: optional(register.base_class),
                allocatable: allocatable[usize::from(id)].into(),
                constant: register.constant.into(),
                has_aliases: units.iter().any(|&(unit, _)| unit_owners[usize::from(unit)] > 1).into(),
                has_dwarf_number: register.has_dwarf_number.into(),
                ever_reserved: register.ever_reserved.into(),
            });
        }
        for mask in &facts.masks {
            let preserved = pools.set(mask.preserved.iter().copied());
            tables.masks.push(MaskRecord { name: pools.text(&mask.name), preserved });
        }
    }

    fn opcodes(&mut self) {
        let Self { facts, pools, tables } = self;
        for opcode in &facts.opcodes {
            let slots: Vec<_> = opcode.slots.iter().map(|slot| pack_slot(slot, facts.modes.len(), pools)).collect();
            let fact =
                |(name, &value): (&String, &i64)| FactRecord { key: Key::new(name).0.into(), value: value.into() };
            tables.opcodes.push(OpcodeRecord {
                name: pools.text(&opcode.name),
                flags: opcode.flags.into(),
                target_flags: opcode.target_flags.into(),
                slots: pools.slots.add(slots),
                implicit_uses: pools.ids(&opcode.implicit_uses),
                implicit_defs: pools.ids(&opcode.implicit_defs),
                facts: pools.facts.add(opcode.facts.iter().map(fact)),
                def_count: opcode.def_count.into(),
                availability: optional(opcode.availability),
                standard: opcode.standard.into(),
                generic: opcode.generic.into(),
            });
        }
        for intrinsic in &facts.intrinsics {
            tables.intrinsics.push(IntrinsicRecord {
                name: pools.text(&intrinsic.name),
                overloaded: intrinsic.overloaded.into(),
                convergent: intrinsic.convergent.into(),
                accesses_memory: intrinsic.accesses_memory.into(),
            });
        }
    }

    fn finish(self) -> Vec<u8> {
        let Self { pools, tables, .. } = self;
        let bytes = pools.bytes.items;
        OwnedTables {
            bank_index: index(&tables.banks, &bytes),
            mask_index: index(&tables.masks, &bytes),
            cpu_index: index(&tables.cpus, &bytes),
            feature_index: index(&tables.features, &bytes),
            subreg_index: index(&tables.subregs, &bytes),
            class_index: index(&tables.classes, &bytes),
            register_index: index(&tables.registers, &bytes),
            opcode_index: index(&tables.opcodes, &bytes),
            intrinsic_index: index(&tables.intrinsics, &bytes),
            bytes,
            halves: pools.halves.items,
            words: pools.words.items,
            pointers: pools.pointers.items,
            feature_sets: pools.feature_sets.items,
            types: pools.types.items,
            projections: pools.projections.items,
            units: pools.units.items,
            parts: pools.parts.items,
            slots: pools.slots.items,
            facts: pools.facts.items,
            ..tables
        }
        .write()
    }
}

fn pack_slot(slot: &facts::Slot, mode_count: usize, pools: &mut Pools) -> SlotRecord {
    let name = slot.name.as_deref().unwrap_or_default();
    let classes = match slot.classes[..] {
        [] => vec![None; mode_count],
        [class] => vec![class; mode_count],
        _ => slot.classes.clone(),
    };
    SlotRecord {
        name: pools.text(name),
        key: Key::new(name).0.into(),
        classes: pools.halves.add(classes.into_iter().map(optional)),
        raw_class: optional(slot.raw_class),
        tied_to: optional(slot.tied_to),
        kind: slot.kind,
        early_clobber: slot.early_clobber.into(),
        optional_def: slot.optional_def.into(),
        predicate: slot.predicate.into(),
    }
}
