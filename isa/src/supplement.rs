//! What the extractor's optional probes print, and how it joins the [`Facts`].

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::facts::{Branches, Constants, Facts, InfoKey, Machine, RegisterSamples, SpecialRegisters};

/// Each probe fills in a few of the fields.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Supplement {
    /// The opcode, the name of the fact, and its value.
    pub opcode_facts: Vec<(usize, String, i64)>,
    /// For each slot of each opcode; empty if it has no name.
    pub slot_names: Vec<Vec<String>>,
    pub machines: Vec<Machine>,
    pub availabilities: Vec<Vec<Option<bool>>>,
    /// For each opcode, its row of `availabilities`, or -1.
    pub opcode_availabilities: Vec<i32>,
    pub assembly_forms: Vec<(u32, String)>,
    pub branches: Option<Branches>,
    pub registers: Option<RegisterSamples>,
    pub function_info: Option<Vec<InfoKey>>,
    pub constants: Option<Constants>,
    /// By triple.
    pub special_registers: Option<BTreeMap<String, SpecialRegisters>>,
}

impl Facts {
    pub(crate) fn add(&mut self, supplement: Supplement) {
        for (opcode, name, value) in supplement.opcode_facts {
            if let Some(opcode) = self.opcodes.get_mut(opcode) {
                opcode.facts.insert(name, value);
            }
        }
        for (opcode, names) in self.opcodes.iter_mut().zip(supplement.slot_names) {
            let named = opcode.slots.iter_mut().zip(names).filter(|(_, name)| !name.is_empty());
            for (slot, name) in named {
                slot.name = Some(name);
            }
        }
        for (opcode, row) in self.opcodes.iter_mut().zip(supplement.opcode_availabilities) {
            opcode.availability = row.try_into().ok();
        }
        self.machines.extend(supplement.machines);
        self.availabilities.extend(supplement.availabilities);
        self.assembly_forms.extend(supplement.assembly_forms);
        self.branches = supplement.branches.or(self.branches.take());
        self.register_samples = supplement.registers.or(self.register_samples.take());
        self.function_info = supplement.function_info.or(self.function_info.take());
        self.constants = supplement.constants.or(self.constants.take());
        self.special_registers = supplement.special_registers.or(self.special_registers.take());
    }
}
