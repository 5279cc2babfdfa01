//! A description narrowed to one triple, CPU and feature string.

use std::fmt;
use std::sync::Arc;

use crate::features::FeatureSet;
use crate::format::{ModeRecord, PointerRecord, Question, VariantRecord, present};
use crate::registers::optional_class;
use crate::{BankId, ClassId, Description, Opcode, Reg, Slot, Triple};

const WAVE32: &str = "wavefrontsize32";
const WAVE64: &str = "wavefrontsize64";
const FLAT_FOR_GLOBAL: &str = "flat-for-global";

/// AMDGPU features that are switched on and off without making another instruction set.
#[rustfmt::skip]
const OPTIONS: &[&str] = &[
    WAVE32, WAVE64, "wavefrontsize16", "xnack", "sramecc", "cumode", "tgsplit", "real-true16", "precise-memory",
    FLAT_FOR_GLOBAL, "enable-flat-scratch", "promote-alloca", "load-store-opt", "enable-ds128", "trap-handler",
    "unaligned-access-mode", "enable-prt-strict-null", "max-private-element-size-4", "max-private-element-size-8",
    "max-private-element-size-16",
];

#[derive(Clone)]
pub struct Subtarget {
    description: &'static Description,
    triple: Triple,
    cpu: Arc<str>,
    variant: &'static VariantRecord,
    features: FeatureSet,
    mode: usize,
    /// This CPU among the description's machines, in this wave size and in the other.
    machines: [Option<usize>; 2],
    /// Whether the feature string gave the CPU features that it lacks, or took some away.
    extended: bool,
    reduced: bool,
}

impl Subtarget {
    /// An empty `cpu` is llc's default for the triple, and an unknown one has no features of its own. `features` is
    /// a list such as `+a,-b`, in which later entries win and unknown ones are ignored. As with `-mattr`, an entry
    /// with no sign turns its feature on.
    pub fn new(description: &'static Description, triple: &Triple, cpu: &str, features: &str) -> Subtarget {
        let tables = &description.tables;
        let variant = description.variant(triple);
        let cpu_index = description.cpu_index(cpu);
        let sets = variant.features.of(tables.feature_sets);
        let stock = match cpu {
            "" => sets[0],
            "generic" => sets[1],
            _ => cpu_index.map_or(sets[2], |index| tables.cpus[index].features.union(&sets[2])),
        };
        let mut subtarget = Subtarget {
            description,
            triple: triple.clone(),
            cpu: cpu.into(),
            variant,
            features: stock,
            mode: 0,
            machines: [None; 2],
            extended: false,
            reduced: false,
        };
        subtarget.apply(features, cpu_index);
        subtarget.mode = subtarget.choose_mode();
        subtarget.find_machines(cpu_index, stock);
        subtarget
    }

    fn apply(&mut self, features: &str, cpu: Option<usize>) {
        let known = self.description.tables.features;
        let waves = self.description.feature_index(WAVE32).zip(self.description.feature_index(WAVE64));
        // The triple may bring a wave size too, which is only for a CPU that has none of its own.
        let own = cpu.map(|cpu| self.description.tables.cpus[cpu].features).unwrap_or_default();
        let wave32_by_default = self.has(WAVE32) && waves.is_some_and(|(_, wave64)| !own.contains(wave64));
        if let Some((wave32, wave64)) = waves {
            self.features.set(wave32, false);
            self.features.set(wave64, false);
        }

        for entry in features.split(',').filter(|entry| !entry.is_empty()) {
            let name = entry.strip_prefix(['+', '-']).unwrap_or(entry);
            let Some(feature) = self.description.feature_index(&name.to_ascii_lowercase()) else { continue };
            if !entry.starts_with('-') {
                self.features = self.features.union(&known[feature].features);
                continue;
            }
            for (other, _) in known.iter().enumerate().filter(|(_, other)| other.features.contains(feature)) {
                self.features.set(other, false);
            }
        }

        // Asking for a wave size drops the CPU's own, and 64 wins over 32. Exactly one of the two stays on.
        if let Some((wave32, wave64)) = waves {
            let is_wave32 = !self.features.contains(wave64) && (self.features.contains(wave32) || wave32_by_default);
            self.features.set(wave32, is_wave32);
            self.features.set(wave64, !is_wave32);
        }
        // Unless told otherwise, a GPU that has only one way to address global memory uses that one.
        if let Some(flat) = self.description.feature_index(FLAT_FOR_GLOBAL)
            && !features.contains(FLAT_FOR_GLOBAL)
        {
            let wanted = self.features.contains(flat) || self.has("gfx8-insts");
            self.features.set(flat, wanted && self.has("flat-address-space"));
        }
    }

    fn choose_mode(&self) -> usize {
        let mut node = 0;
        loop {
            let choice = &self.description.tables.choices[node];
            let yes = match choice.question {
                Question::HAS_FEATURE => self.features.contains(choice.subject.get().into()),
                Question::VARIANT_DEFAULTS_TO_MODE => self.variant.mode == choice.subject,
                _ => return choice.subject.get().into(),
            };
            node = if yes { node + 1 } else { choice.if_no.get() as usize };
        }
    }

    fn find_machines(&mut self, cpu: Option<usize>, mut stock: FeatureSet) {
        let machines = self.description.tables.machines;
        let wave_sizes = if self.has(WAVE32) { [32, 64] } else { [64, 32] };
        self.machines = wave_sizes.map(|wave_size| {
            machines.iter().position(|machine| Some(machine.cpu.get().into()) == cpu && machine.wave_size == wave_size)
        });
        if self.machines[0].is_some() && self.features != stock {
            for option in OPTIONS.iter().filter_map(|name| self.description.feature_index(name)) {
                stock.set(option, self.features.contains(option));
            }
            self.extended = !self.features.is_subset(&stock);
            self.reduced = !stock.is_subset(&self.features);
        }
    }

    #[inline]
    pub fn description(&self) -> &'static Description {
        self.description
    }

    #[inline]
    pub fn triple(&self) -> &Triple {
        &self.triple
    }

    /// Of the description's own triples, the one that stands in for [`Self::triple`].
    pub fn described_triple(&self) -> &'static str {
        self.description.tables.text(self.variant.triple)
    }

    /// As it was given, so empty for the default.
    #[inline]
    pub fn cpu(&self) -> &str {
        &self.cpu
    }

    /// False for a feature that this release lacks. On AMDGPU exactly one of `wavefrontsize32` and
    /// `wavefrontsize64` is on: the size that llc goes by.
    #[inline]
    pub fn has(&self, feature: &str) -> bool {
        self.description.feature_index(feature).is_some_and(|feature| self.features.contains(feature))
    }

    /// The class that the slot requires here.
    #[inline]
    pub fn slot_class(&self, slot: Slot) -> Option<ClassId> {
        optional_class(*slot.classes().get(self.mode)?)
    }

    #[inline]
    fn mode(&self) -> &'static ModeRecord {
        &self.description.tables.modes[self.mode]
    }

    #[inline]
    pub fn class_bits(&self, class: ClassId) -> u32 {
        self.mode().class_bits.of(self.description.tables.words)[class.index()].get()
    }

    /// Whether the class holds this scalar (`lanes` is 0) or vector type here.
    pub fn class_holds_type(&self, class: ClassId, element_bits: u32, lanes: u32, scalable: bool) -> bool {
        // The tables list the types of all modes together. A class that changes size holds those of its size.
        let (tables, bits) = (&self.description.tables, self.class_bits(class));
        let has_one_size =
            tables.modes.iter().all(|mode| mode.class_bits.of(tables.words)[class.index()].get() == bits);
        self.description.class_holds_type(class, element_bits, lanes, scalable)
            && (has_one_size || element_bits * lanes.max(1) == bits)
    }

    #[inline]
    pub fn largest_legal_superclass(&self, class: ClassId) -> ClassId {
        ClassId(self.mode().legal_superclasses.of(self.description.tables.halves)[class.index()].get())
    }

    /// The width of the widest register in the bank.
    #[inline]
    pub fn bank_bits(&self, bank: BankId) -> u32 {
        self.mode().bank_bits.of(self.description.tables.words)[bank.index()].get()
    }

    #[inline]
    fn pointer(&self, address_space: u32) -> Option<&'static PointerRecord> {
        let pointers = self.variant.pointers.of(self.description.tables.pointers);
        pointers.iter().find(|pointer| pointer.address_space == address_space).or(pointers.first())
    }

    /// 64, LLVM's default, if the description does not say.
    #[inline]
    pub fn pointer_bits(&self, address_space: u32) -> u32 {
        self.pointer(address_space).map_or(64, |pointer| pointer.bits.get())
    }

    /// The width of an offset that is added to a pointer.
    #[inline]
    pub fn index_bits(&self, address_space: u32) -> u32 {
        self.pointer(address_space).map_or(64, |pointer| pointer.index_bits.get())
    }

    /// That of the description's closest triple: mangling and alignments may differ from llc's, pointer sizes don't.
    pub fn data_layout(&self) -> &'static str {
        self.description.tables.text(self.variant.data_layout)
    }

    /// Whether a plain function reserves the register on this triple's default CPU. The real set also depends on
    /// the CPU, the function's attributes and its frame.
    #[inline]
    pub fn reserved_by_default(&self, reg: Reg) -> bool {
        self.description.tables.contains(self.variant.reserved, reg.index())
    }

    /// Whether the CPU has the instruction. That is known only on AMDGPU, for a named CPU, and not for pseudo
    /// instructions that a later pass expands.
    #[inline]
    pub fn supports(&self, opcode: Opcode) -> Option<bool> {
        self.machine_supports(self.machines[0]?, opcode)
    }

    /// Whether the CPU is known to have the instruction in the wave size that is not in use.
    #[inline]
    pub fn supports_in_other_wave_size(&self, opcode: Opcode) -> bool {
        self.machines[1].and_then(|machine| self.machine_supports(machine, opcode)) == Some(true)
    }

    #[inline]
    fn machine_supports(&self, machine: usize, opcode: Opcode) -> Option<bool> {
        let tables = &self.description.tables;
        let row = tables.availabilities.get(usize::from(present(opcode.record.availability)?))?;
        if tables.contains(row.present, machine) {
            (!self.reduced).then_some(true)
        } else {
            (tables.contains(row.absent, machine) && !self.extended).then_some(false)
        }
    }
}

impl fmt::Debug for Subtarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} for {} {}", self.description, self.triple, self.cpu)
    }
}
