//! Everything that is known about a target, as plain data: what the extractor prints and [`Facts::pack`] takes.
//!
//! Things refer to each other by number. Registers and sub-register indices count from 1, as in LLVM, so
//! `registers[0]` is register 1. Everything else counts from 0. Every field may be left at its default, except
//! that a target needs a variant and a mode.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::LaneMask;
use crate::recorded::InfoShape;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Facts {
    /// As LLVM's build system spells it: `AMDGPU`, `X86`.
    pub name: String,
    /// LLVM's major version.
    pub release: u32,
    /// The target was not dumped from LLVM, so it serves every release.
    pub handwritten: bool,
    pub stack_grows_down: bool,
    /// The opcodes that set up and destroy a call frame.
    pub call_frame_opcodes: Option<(u32, u32)>,
    /// The standard opcodes come first; [`Facts::standard`] has them.
    pub opcodes: Vec<Opcode>,
    pub registers: Vec<Register>,
    pub subregs: Vec<SubRegIndex>,
    /// A class comes before its subclasses.
    pub classes: Vec<Class>,
    pub banks: Vec<Bank>,
    pub masks: Vec<Mask>,
    pub direct_target_flags: Vec<(String, i64)>,
    pub bitmask_target_flags: Vec<(String, i64)>,
    pub memory_flags: Vec<(String, i64)>,
    pub target_indices: Vec<(String, i64)>,
    /// Those of all targets.
    pub intrinsics: Vec<Intrinsic>,
    pub features: Vec<Feature>,
    pub cpus: Vec<Cpu>,
    /// The triples of the target. The first is the default.
    pub variants: Vec<Variant>,
    /// Each variant needs the mode that it names.
    pub modes: Vec<Mode>,
    /// Examples from which the packer learns which features choose a mode. With none, the variant decides alone.
    pub samples: Vec<Sample>,
    /// Features to prefer, in this order, when several explain the samples equally well.
    pub suspect_features: Vec<u16>,
    /// The machines on which opcodes were tried.
    pub machines: Vec<Machine>,
    /// Rows for [`Opcode::availability`]. Each says, for every machine, whether it has the opcode, if that is known.
    pub availabilities: Vec<Vec<Option<bool>>>,
    /// Each way to write an opcode in assembly: a mnemonic, a space and a [`crate::recorded::Form::layout`].
    pub assembly_forms: Vec<(u32, String)>,
    // The answers of LLVM's logic. Each comes from a probe of the extractor, which may fail.
    pub branches: Option<Branches>,
    pub register_samples: Option<RegisterSamples>,
    pub function_info: Option<Vec<InfoKey>>,
    pub constants: Option<Constants>,
    /// By triple.
    pub special_registers: Option<BTreeMap<String, SpecialRegisters>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Opcode {
    pub name: String,
    /// The bits of [`crate::OpcodeFlags`].
    pub flags: u64,
    /// LLVM's `TSFlags`.
    pub target_flags: u64,
    /// How many of the first slots are results.
    pub def_count: u16,
    /// Every target has it.
    pub standard: bool,
    /// A standard `G_*` opcode.
    pub generic: bool,
    pub slots: Vec<Slot>,
    pub implicit_uses: Vec<u16>,
    pub implicit_defs: Vec<u16>,
    /// Extras for one target's rules, by name.
    pub facts: BTreeMap<String, i64>,
    /// A row of [`Facts::availabilities`].
    pub availability: Option<u16>,
}

/// The place of one explicit operand.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Slot {
    pub name: Option<String>,
    /// LLVM's operand type; see [`crate::SlotKind::number`].
    pub kind: u8,
    /// The earlier slot that must hold the same register.
    pub tied_to: Option<u16>,
    pub early_clobber: bool,
    pub optional_def: bool,
    pub predicate: bool,
    /// The class as declared, before the subtarget adjusts it.
    pub raw_class: Option<u16>,
    /// The class that is required: no entry for none, one for all modes, or one for each mode.
    pub classes: Vec<Option<u16>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Register {
    /// As MIR spells it, without `$`.
    pub name: String,
    pub encoding: u16,
    /// It always holds the same value.
    pub constant: bool,
    pub has_dwarf_number: bool,
    /// It was reserved on some CPU or in some kind of function.
    pub ever_reserved: bool,
    /// The smallest class that contains it.
    pub minimal_class: Option<u16>,
    pub base_class: Option<u16>,
    /// Its units, each with the lanes of this register that it makes up.
    pub units: Vec<(u16, LaneMask)>,
    /// All its parts, however deep: the index and the register.
    pub sub_regs: Vec<(u16, u16)>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SubRegIndex {
    pub name: String,
    pub bits: Option<u16>,
    pub offset: Option<u16>,
    pub lanes: LaneMask,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Class {
    /// As messages spell it. MIR uses its lower case.
    pub name: String,
    pub allocatable: bool,
    pub lanes: LaneMask,
    /// LLVM's `TSFlags`.
    pub flags: u8,
    pub members: Vec<u16>,
    /// A class is always its own subclass, listed or not.
    pub subclasses: Vec<u16>,
    /// The types that it holds in any mode.
    pub types: Vec<ValueType>,
    pub projections: Vec<Projection>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ValueType {
    /// 0 stands for every type.
    pub element_bits: u32,
    /// 0 for a scalar.
    pub lanes: u32,
    pub scalable: bool,
}

/// How a class and a sub-register index go together.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Projection {
    pub subreg: u16,
    /// The largest subclass whose members all have this part.
    pub supporting_subclass: Option<u16>,
    /// The class of this part of the members.
    pub part_class: Option<u16>,
    /// The classes whose members all have this part in this class.
    pub super_classes: Vec<u16>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Bank {
    /// As messages spell it. MIR uses its lower case.
    pub name: String,
    pub classes: Vec<u16>,
}

/// The registers that survive a call.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mask {
    /// As MIR spells it.
    pub name: String,
    pub preserved: Vec<u16>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Intrinsic {
    pub name: String,
    /// Its name may go on with type suffixes.
    pub overloaded: bool,
    pub convergent: bool,
    pub accesses_memory: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Feature {
    pub name: String,
    /// The packer follows these on to what they imply.
    pub implies: Vec<u16>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cpu {
    pub name: String,
    /// The packer adds what these imply.
    pub features: Vec<u16>,
}

/// A triple of the target. Any other triple is served by the variant that is most like it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Variant {
    pub triple: String,
    /// The mode with the default CPU.
    pub mode: u16,
    pub data_layout: String,
    /// An address space that is not listed is like the first that is.
    pub pointers: Vec<Pointer>,
    /// The registers that a plain function reserves with the default CPU.
    pub reserved: Vec<u16>,
    /// All features with no CPU given.
    pub default_features: Vec<u16>,
    /// All features with the CPU `generic`, which takes more from the triple than others do.
    pub generic_features: Vec<u16>,
    /// What the triple adds to any other CPU.
    pub triple_features: Vec<u16>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pointer {
    pub address_space: u32,
    pub bits: u32,
    pub index_bits: u32,
}

/// One set of the answers that depend on the subtarget. [`Slot::classes`] has the rest.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mode {
    /// One for each class.
    pub class_bits: Vec<u32>,
    /// One for each class.
    pub legal_superclasses: Vec<u16>,
    /// One for each bank.
    pub bank_bits: Vec<u32>,
}

/// A subtarget that was seen to have a mode.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sample {
    pub variant: u16,
    pub features: Vec<u16>,
    pub mode: u16,
}

/// A CPU in one wave size.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Machine {
    pub cpu: u16,
    pub wave_size: u8,
}

impl Facts {
    /// The name of the description that has only what all targets share.
    pub const STANDARD: &str = "Standard";

    /// What all targets of a release share: the standard opcodes and the intrinsics. Other targets can start here.
    pub fn standard(description: &'static crate::Description) -> Facts {
        let slot = |slot: crate::Slot| Slot {
            kind: slot.kind().number(),
            tied_to: slot.tied_to().map(|index| index as u16),
            early_clobber: slot.is_early_clobber(),
            ..Slot::default()
        };
        let opcode = |opcode: crate::Opcode| Opcode {
            name: opcode.name().into(),
            flags: opcode.flags().bits(),
            def_count: opcode.def_count() as u16,
            standard: true,
            generic: opcode.is_generic(),
            slots: opcode.slots().map(slot).collect(),
            ..Opcode::default()
        };
        let intrinsic = |intrinsic: crate::Intrinsic| Intrinsic {
            name: intrinsic.name().into(),
            overloaded: intrinsic.is_overloaded(),
            convergent: intrinsic.is_convergent(),
            accesses_memory: intrinsic.accesses_memory(),
        };
        Facts {
            name: Self::STANDARD.into(),
            release: description.release(),
            stack_grows_down: true,
            opcodes: description.opcodes().filter(|opcode| opcode.is_standard()).map(opcode).collect(),
            intrinsics: description.intrinsics().map(intrinsic).collect(),
            variants: vec![Variant { triple: "unknown-unknown-unknown".into(), ..Variant::default() }],
            modes: vec![Mode::default()],
            ..Facts::default()
        }
    }
}

/// The role of each opcode is among its facts; see [`crate::recorded::Branches`].
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Branches {
    /// For each role, whether it is a predicated barrier.
    pub predicated: Vec<bool>,
    /// The code of the [`crate::recorded::Ending`] of each sequence of roles, shortest first.
    pub endings: Vec<u32>,
    pub looks_into_bundles: bool,
}

/// Samples of the registers that functions reserve and save.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RegisterSamples {
    /// Each is a [`crate::recorded::Circumstance`].
    pub circumstances: Vec<String>,
    pub sets: Vec<Vec<u16>>,
    /// Triples that give the same answers are of one kind.
    pub kinds: BTreeMap<String, u16>,
    pub trials: Vec<Trial>,
}

/// One subtarget.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Trial {
    pub kind: u16,
    /// The value of `-relocation-model`.
    pub relocation: Option<String>,
    pub features: Vec<u16>,
    pub samples: Vec<FunctionSample>,
}

/// One function.
#[derive(Clone, Debug, Deserialize)]
pub struct FunctionSample {
    pub circumstances: Vec<usize>,
    /// These are positions in [`RegisterSamples::sets`].
    pub reserved: usize,
    pub saved: Option<usize>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InfoKey {
    pub key: String,
    pub shape: InfoShape,
    /// As llc prints it; empty if it prints none.
    pub default: String,
    #[serde(default)]
    pub stops_branch_analysis: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Constants {
    pub stack_ids: Vec<String>,
    pub allows_register_in_pc_relative_slot: bool,
    pub has_scalar_kinds: Option<bool>,
    pub triples: BTreeMap<String, TripleConstants>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TripleConstants {
    pub vector_index_bits: u16,
    pub local_area_offset: i16,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SpecialRegisters {
    pub stack_pointer: Option<u16>,
    pub exception_pointer: Option<u16>,
    pub exception_selector: Option<u16>,
}
