//! Turns [`Facts`] into the bytes of a description file. The same facts always give the same bytes.

mod answers;
mod choice;
mod opcodes;
mod register_rules;
mod registers;

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use zerocopy::little_endian::{U16, U32};

pub(crate) use self::answers::sequences;
use self::opcodes::FactRow;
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

/// What the packer works out from the facts first. A file of format 1 has these, and not what they came from.
pub(crate) struct Derived {
    /// For each opcode.
    pub opcode_facts: Vec<FactRow>,
    pub choices: Vec<ChoiceRecord>,
}

impl Facts {
    /// The contents of a description file, which [`Description::from_bytes`] accepts.
    pub fn pack(&self) -> Result<Vec<u8>, PackError> {
        self.check_keys()?;
        let row = |opcode: &facts::Opcode| opcode.facts.iter().map(|(name, &value)| (Key::new(name), value)).collect();
        let derived = Derived { opcode_facts: self.opcodes.iter().map(row).collect(), choices: choice::learn(self) };
        self.pack_with(derived)
    }

    pub(crate) fn pack_with(&self, derived: Derived) -> Result<Vec<u8>, PackError> {
        self.check_sizes()?;
        let mut packer = Packer { facts: self, tables: OwnedTables::default() };
        packer.target();
        packer.subtargets(derived.choices);
        packer.answers();
        packer.classes();
        packer.registers();
        packer.opcodes();
        packer.opcode_facts(&derived.opcode_facts);
        packer.assembly_forms();
        packer.intrinsics();
        let bytes = packer.finish()?;
        match Description::check(&bytes) {
            Err(LoadError::Damaged(what)) => Err(PackError::Inconsistent(what)),
            _ => Ok(bytes),
        }
    }

    fn check_sizes(&self) -> Result<(), PackError> {
        let ids = usize::from(ABSENT) - 1;
        let implicit_uses = self.opcodes.iter().map(|opcode| opcode.implicit_uses.len()).max();
        within_limits([
            ("registers", self.registers.len(), ids),
            ("classes", self.classes.len(), ids),
            ("sub-register indices", self.subregs.len(), ids),
            ("banks", self.banks.len(), ids),
            ("modes", self.modes.len(), ids),
            ("CPUs", self.cpus.len(), ids),
            ("machines", self.machines.len(), ids),
            ("features", self.features.len(), FeatureSet::CAPACITY),
            ("implicit uses in one opcode", implicit_uses.unwrap_or(0), ids),
        ])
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

/// Takes what is counted, how many there are, and how many there may be.
fn within_limits(sizes: impl IntoIterator<Item = (&'static str, usize, usize)>) -> Result<(), PackError> {
    match sizes.into_iter().find(|(_, size, limit)| size > limit) {
        Some((what, _, limit)) => Err(PackError::TooMany { what, limit }),
        None => Ok(()),
    }
}

struct Packer<'a> {
    facts: &'a Facts,
    tables: OwnedTables<'static>,
}

fn optional(value: Option<u16>) -> U16 {
    value.unwrap_or(ABSENT).into()
}

/// A node of a decision tree. A question's `if_no` is filled in once its "yes" branch has been laid out.
fn tree_node(question: u8, subject: u16) -> ChoiceRecord {
    ChoiceRecord { question, subject: subject.into(), if_no: 0.into() }
}

/// The `features`, and all that they imply.
fn with_implied(facts: &Facts, features: impl IntoIterator<Item = u16>) -> FeatureSet {
    let (mut set, mut pending) = (FeatureSet::default(), Vec::from_iter(features));
    while let Some(feature) = pending.pop().map(usize::from) {
        if let Some(known) = facts.features.get(feature)
            && !set.contains(feature)
        {
            set.set(feature, true);
            pending.extend(&known.implies);
        }
    }
    set
}

impl Packer<'_> {
    fn target(&mut self) {
        let Self { facts, tables } = self;
        let lists =
            [&facts.direct_target_flags, &facts.bitmask_target_flags, &facts.memory_flags, &facts.target_indices];
        let named_values = lists.map(|list| {
            let record =
                |(name, value): &(String, i64)| NamedValue { name: tables.bytes.text(name), value: (*value).into() };
            tables.named_values.add(list.iter().map(record))
        });
        let units = facts.registers.iter().flat_map(|register| &register.units);
        let families = facts.variants.iter().map(|variant| Triple::parse(&variant.triple).traits().family.get());
        tables.name.text(&facts.name);
        tables.release.push(facts.release.into());
        tables.families.add(families.collect::<BTreeSet<_>>().into_iter().map(U32::new));
        tables.target.push(TargetRecord {
            unit_count: units.map(|&(unit, _)| u32::from(unit) + 1).max().unwrap_or(0).into(),
            call_frame: tables.words.add(facts.call_frame_opcodes.iter().flat_map(|&(a, b)| [a, b]).map(U32::new)),
            handwritten: facts.handwritten.into(),
            stack_grows_down: facts.stack_grows_down.into(),
            named_values,
        });
    }

    fn subtargets(&mut self, choices: Vec<ChoiceRecord>) {
        let Self { facts, tables } = self;
        let closure = |start: &[u16]| {
            let set = with_implied(facts, start.iter().copied());
            (0..facts.features.len() as u16).filter(move |&feature| set.contains(feature.into()))
        };
        for (id, feature) in (0..).zip(&facts.features) {
            tables.feature_names.push(feature.name.clone());
            tables.features.push(tables.bytes.set(closure(&[id])));
        }
        for cpu in &facts.cpus {
            tables.cpu_names.push(cpu.name.clone());
            tables.cpus.push(tables.bytes.set(closure(&cpu.features)));
        }
        for variant in &facts.variants {
            let features = [&variant.default_features, &variant.generic_features, &variant.triple_features];
            tables.variants.push(VariantRecord {
                triple: tables.bytes.text(&variant.triple),
                traits: Triple::parse(&variant.triple).traits(),
                mode: variant.mode.into(),
                data_layout: tables.bytes.text(&variant.data_layout),
                pointers: tables.pointers.add(variant.pointers.iter().map(|pointer| PointerRecord {
                    address_space: pointer.address_space.into(),
                    bits: pointer.bits.into(),
                    index_bits: pointer.index_bits.into(),
                })),
                reserved: tables.bytes.set(variant.reserved.iter().copied()),
                features: features.map(|list| tables.bytes.set(list.iter().copied())),
            });
        }
        for mode in &facts.modes {
            tables.modes.push(ModeRecord {
                class_bits: tables.words.add(mode.class_bits.iter().map(|&bits| bits.into())),
                legal_superclasses: tables.halves.ids(&mode.legal_superclasses),
                bank_bits: tables.words.add(mode.bank_bits.iter().map(|&bits| bits.into())),
            });
        }
        tables.choices.add(choices);
        for machine in &facts.machines {
            tables.machines.push(MachineRecord { cpu: machine.cpu.into(), wave_size: machine.wave_size });
        }
        for row in &facts.availabilities {
            let [present, absent] = [Some(true), Some(false)].map(|wanted| {
                tables
                    .bytes
                    .set((0..ABSENT).zip(row).filter(|(_, answer)| **answer == wanted).map(|(machine, _)| machine))
            });
            tables.availabilities.push(AvailabilityRecord { present, absent });
        }
    }

    fn finish(self) -> Result<Vec<u8>, PackError> {
        let Self { tables, .. } = self;
        let (sections, ids) = (tables.sections(), 1 << 16);
        let largest = sections.iter().map(|(_, section)| section.count).max();
        within_limits([
            ("kinds of operand", tables.slots.len(), ids),
            ("kinds of opcode", tables.opcode_shapes.len(), ids),
            ("combinations of target flags", tables.target_flags.len(), ids),
            ("sets of super classes", tables.class_sets.len(), ids),
            ("entries in one table", largest.unwrap_or(0), MAX_RECORDS),
        ])?;
        Ok(write_file(&[sections]))
    }
}
