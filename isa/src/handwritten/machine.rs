//! Registers, classes, masks, triples, CPUs and features.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::make_room;
use super::source::{Fields, Result, Text, Value};
use super::template::{self, Bindings, Budget};
use crate::Triple;
use crate::facts::{self, Facts};
use crate::features::FeatureSet;

const MAX_REGISTERS: usize = 16_384;
const MAX_CLASSES: usize = 256;
const MAX_MASKS: usize = 256;
const MAX_TRIPLES: usize = 64;
const MAX_CPUS: usize = 1024;

/// The number of each register, by name.
#[derive(Default)]
pub(super) struct Registers(FxHashMap<String, u16>);

pub(super) fn read(root: Fields, budget: &Budget, facts: &mut Facts) -> Result<Registers> {
    let mut registers = Registers::default();
    let mut class_bits = Vec::new();
    for (name, class) in root.entries("classes")? {
        make_room(facts.classes.len(), MAX_CLASSES, "classes", name)?;
        if facts.classes.iter().any(|other| other.name.eq_ignore_ascii_case(name.text)) {
            return Err(name.fault("MIR spells a class in lower case, so this name is taken"));
        }
        let class = class.fields(&["bits", "registers", "allocatable"])?;
        class_bits.push(class.require("bits")?.bits()?);
        let members = registers.declare(class.require("registers")?, budget, facts)?;
        facts.classes.push(facts::Class {
            name: name.name()?.to_owned(),
            allocatable: class.flag("allocatable", true)?,
            lanes: 1,
            members,
            types: vec![facts::ValueType::default()],
            ..facts::Class::default()
        });
    }
    relate_classes(facts, &class_bits);
    let legal_superclasses = (0..class_bits.len() as u16).collect();
    facts.modes = vec![facts::Mode { class_bits, legal_superclasses, bank_bits: Vec::new() }];

    for (name, preserved) in root.entries("masks")? {
        make_room(facts.masks.len(), MAX_MASKS, "masks", name)?;
        let preserved = registers.list(preserved.items(), &[], budget)?;
        facts.masks.push(facts::Mask { name: name.name()?.to_ascii_lowercase(), preserved });
    }
    let reserved = registers.list(root.items("reserved"), &[], budget)?;
    for &reg in &reserved {
        facts.registers[usize::from(reg) - 1].ever_reserved = true;
    }
    facts.variants = triples(root.require("triples")?, &reserved)?;

    template::for_each(root.items("cpus"), &[], budget, |name| {
        facts.cpus.push(facts::Cpu { name: name.text.to_owned(), features: Vec::new() });
        make_room(facts.cpus.len() - 1, MAX_CPUS, "CPUs", name)
    })?;
    template::for_each(root.items("features"), &[], budget, |name| {
        facts.features.push(facts::Feature { name: name.text.to_ascii_lowercase(), implies: Vec::new() });
        make_room(facts.features.len() - 1, FeatureSet::CAPACITY, "features", name)
    })?;
    Ok(registers)
}

impl Registers {
    /// The members of a class. A register exists from its first mention in one.
    fn declare(&mut self, members: Value, budget: &Budget, facts: &mut Facts) -> Result<Vec<u16>> {
        let declare_one = |written: Text| {
            let name = spelling(written);
            if let Some(&reg) = self.0.get(&name) {
                return Ok(reg);
            }
            if written.becomes(&name).name()? == "noreg" {
                return Err(written.fault("`$noreg` belongs to no class"));
            }
            make_room(facts.registers.len(), MAX_REGISTERS, "registers", written)?;
            let unit = facts.registers.len() as u16;
            self.0.insert(name.clone(), unit + 1);
            let units = vec![(unit, u64::MAX)];
            facts.registers.push(facts::Register { name, has_dwarf_number: true, units, ..Default::default() });
            Ok(unit + 1)
        };
        distinct(members.items(), &[], budget, declare_one)
    }

    pub fn list<'a>(
        &self,
        items: impl Iterator<Item = Value<'a>>,
        bindings: &Bindings,
        budget: &Budget,
    ) -> Result<Vec<u16>> {
        distinct(items, bindings, budget, |written| {
            let name = spelling(written);
            let known = self.0.keys().map(String::as_str);
            self.0.get(&name).copied().ok_or_else(|| written.becomes(&name).unknown("register", known))
        })
    }
}

/// As MIR has it, but without the `$`.
fn spelling(register: Text) -> String {
    register.text.strip_prefix('$').unwrap_or(register.text).to_ascii_lowercase()
}

/// The registers that the templates among `items` name, each once.
fn distinct<'a>(
    items: impl Iterator<Item = Value<'a>>,
    bindings: &Bindings,
    budget: &Budget,
    mut number: impl FnMut(Text) -> Result<u16>,
) -> Result<Vec<u16>> {
    let (mut list, mut seen) = (Vec::new(), rustc_hash::FxHashSet::default());
    template::for_each(items, bindings, budget, |name| {
        let reg = number(name)?;
        if seen.insert(reg) {
            list.push(reg);
        }
        Ok(())
    })?;
    Ok(list)
}

/// Finds each class's subclasses and each register's smallest class.
fn relate_classes(facts: &mut Facts, bits: &[u32]) {
    let set_of = |class: &facts::Class| class.members.iter().map(|&reg| usize::from(reg)).collect::<FixedBitSet>();
    let sets: Vec<_> = facts.classes.iter().map(set_of).collect();
    let sizes: Vec<_> = facts.classes.iter().map(|class| class.members.len()).collect();
    for (id, class) in facts.classes.iter_mut().enumerate() {
        let is_subclass = |&other: &usize| bits[other] == bits[id] && sets[other].is_subset(&sets[id]);
        class.subclasses = (0..sets.len()).filter(is_subclass).map(|other| other as u16).collect();
        for &member in &class.members {
            let minimal = &mut facts.registers[usize::from(member) - 1].minimal_class;
            if minimal.is_none_or(|other| sizes[id] < sizes[usize::from(other)]) {
                *minimal = Some(id as u16);
            }
        }
    }
}

fn triples(table: Value, reserved: &[u16]) -> Result<Vec<facts::Variant>> {
    let mut variants: Vec<facts::Variant> = Vec::new();
    for (triple, fields) in table.entries()? {
        make_room(variants.len(), MAX_TRIPLES, "triples", triple)?;
        let traits = Triple::parse(triple.text).traits();
        if let Some(other) = variants.iter().find(|other| Triple::parse(&other.triple).traits() == traits) {
            return Err(triple.fault(format!("this has the same architecture and system as `{}`", other.triple)));
        }
        let fields = fields.fields(&["pointer-bits", "address-spaces"])?;
        let pointer = |address_space, bits| facts::Pointer { address_space, bits, index_bits: bits };
        // The first stands for all that are not listed, so it must be one that nothing can name.
        let mut pointers = vec![pointer(u32::MAX, fields.require("pointer-bits")?.bits()?)];
        for (space, bits) in fields.entries("address-spaces")? {
            let number = space.text.parse().map_err(|_| space.fault("an address space is a number"))?;
            pointers.push(pointer(number, bits.bits()?));
        }
        let (triple, reserved) = (triple.text.to_owned(), reserved.to_vec());
        variants.push(facts::Variant { triple, pointers, reserved, ..facts::Variant::default() });
    }
    if variants.is_empty() { Err(table.fault("a target needs at least one triple")) } else { Ok(variants) }
}
