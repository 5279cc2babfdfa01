//! What the extractor's optional probes print, and how it joins the [`Facts`].

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::PackError;
use crate::facts::{Facts, Machine};
use crate::recorded::InfoShape;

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
    pub branches: Option<Branches>,
    pub registers: Option<Registers>,
    pub function_info: Option<Vec<InfoKey>>,
    pub constants: Option<Constants>,
    /// By triple.
    pub special_registers: Option<BTreeMap<String, SpecialRegisters>>,
}

/// The facts, and the answers of LLVM for which they have no place.
#[derive(Default)]
pub(crate) struct Extraction {
    pub facts: Facts,
    pub answers: Answers,
}

#[derive(Default)]
pub(crate) struct Answers {
    pub branches: Option<Branches>,
    pub registers: Option<Registers>,
    pub function_info: Option<Vec<InfoKey>>,
    pub constants: Option<Constants>,
    /// By triple.
    pub special_registers: Option<BTreeMap<String, SpecialRegisters>>,
}

/// The role of each opcode is among its facts; see [`crate::recorded::Branches`].
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Branches {
    /// For each role, whether it is a predicated barrier.
    pub predicated: Vec<bool>,
    /// The code of the [`crate::recorded::Ending`] of each sequence of roles, shortest first.
    pub endings: Vec<u32>,
    pub looks_into_bundles: bool,
}

/// Samples of the registers that functions reserve and save.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Registers {
    /// Each is a [`crate::recorded::Circumstance`].
    pub circumstances: Vec<String>,
    pub sets: Vec<Vec<u16>>,
    /// Triples that give the same answers are of one kind.
    pub kinds: BTreeMap<String, u16>,
    pub trials: Vec<Trial>,
}

/// One subtarget.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Trial {
    pub kind: u16,
    /// The value of `-relocation-model`.
    pub relocation: Option<String>,
    pub features: Vec<u16>,
    pub samples: Vec<Sample>,
}

/// One function.
#[derive(Deserialize)]
pub(crate) struct Sample {
    pub circumstances: Vec<usize>,
    /// These are positions in [`Registers::sets`].
    pub reserved: usize,
    pub saved: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct InfoKey {
    pub key: String,
    pub shape: InfoShape,
    /// As llc prints it; empty if it prints none.
    pub default: String,
    #[serde(default)]
    pub stops_branch_analysis: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Constants {
    pub stack_ids: Vec<String>,
    pub allows_register_in_pc_relative_slot: bool,
    pub has_scalar_kinds: Option<bool>,
    pub triples: BTreeMap<String, TripleConstants>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TripleConstants {
    pub vector_index_bits: u16,
    pub local_area_offset: i16,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SpecialRegisters {
    pub stack_pointer: Option<u16>,
    pub exception_pointer: Option<u16>,
    pub exception_selector: Option<u16>,
}

impl Extraction {
    pub fn new(facts: Facts) -> Extraction {
        Extraction { facts, answers: Answers::default() }
    }

    pub fn add(&mut self, supplement: Supplement) {
        let Self { facts, answers } = self;
        for (opcode, name, value) in supplement.opcode_facts {
            facts.opcodes.get_mut(opcode).map(|opcode| opcode.facts.insert(name, value));
        }
        for (opcode, names) in facts.opcodes.iter_mut().zip(supplement.slot_names) {
            let named = opcode.slots.iter_mut().zip(names).filter(|(_, name)| !name.is_empty());
            named.for_each(|(slot, name)| slot.name = Some(name));
        }
        for (opcode, row) in facts.opcodes.iter_mut().zip(supplement.opcode_availabilities) {
            opcode.availability = row.try_into().ok();
        }
        facts.machines.extend(supplement.machines);
        facts.availabilities.extend(supplement.availabilities);
        answers.branches = supplement.branches.or(answers.branches.take());
        answers.registers = supplement.registers.or(answers.registers.take());
        answers.function_info = supplement.function_info.or(answers.function_info.take());
        answers.constants = supplement.constants.or(answers.constants.take());
        answers.special_registers = supplement.special_registers.or(answers.special_registers.take());
    }

    pub fn pack(&self) -> Result<Vec<u8>, PackError> {
        self.facts.pack_answers(&self.answers)
    }
}
