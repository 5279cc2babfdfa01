//! A description narrowed to one triple, CPU and feature string.

mod amdgpu;

use std::fmt;
use std::sync::Arc;

use self::amdgpu::Machines;
use crate::features::FeatureSet;
use crate::format::{ModeRecord, PointerRecord, Question, VariantRecord};
use crate::registers::optional_class;
use crate::{BankId, ClassId, Description, Opcode, Reg, Slot, Triple};

#[derive(Clone)]
pub struct Subtarget {
    description: &'static Description,
    triple: Triple,
    cpu: Arc<str>,
    pub(crate) variant: &'static VariantRecord,
    pub(crate) features: FeatureSet,
    mode: usize,
    machines: Machines,
}

impl Subtarget {
    /// An empty `cpu` is llc's default for the triple, and an unknown one has no features of its own. `features` is
    /// a list such as `+a,-b`, in which later entries win and unknown ones are ignored. As with `-mattr`, an entry
    /// with no sign turns its feature on.
    pub fn new(description: &'static Description, triple: &Triple, cpu: &str, features: &str) -> Subtarget {
        let variant = description.variant(triple);
        let cpu_index = description.cpu_index(cpu);
        let [default, generic, of_triple] = variant.features;
        let stock = match cpu {
            "" => description.feature_set(default),
            "generic" => description.feature_set(generic),
            _ => description.cpu_features(cpu_index).union(&description.feature_set(of_triple)),
        };
        let features = amdgpu::features(description, cpu_index, stock, features);
        Subtarget {
            description,
            triple: triple.clone(),
            cpu: cpu.into(),
            variant,
            features,
            mode: choose_mode(description, variant, &features),
            machines: Machines::find(description, cpu_index, stock, &features),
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
        self.description.has_feature(&self.features, feature)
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
        self.machines.supports(self.description, self.machines.this, opcode)
    }

    /// Whether the CPU is known to have the instruction in the wave size that is not in use.
    #[inline]
    pub fn supports_in_other_wave_size(&self, opcode: Opcode) -> bool {
        self.machines.supports(self.description, self.machines.other_wave_size, opcode) == Some(true)
    }
}

fn choose_mode(description: &Description, variant: &VariantRecord, features: &FeatureSet) -> usize {
    let mut node = 0;
    loop {
        let choice = &description.tables.choices[node];
        let yes = match choice.question {
            Question::HAS_FEATURE => features.contains(choice.subject.get().into()),
            Question::VARIANT_DEFAULTS_TO_MODE => variant.mode == choice.subject,
            _ => return choice.subject.get().into(),
        };
        node = if yes { node + 1 } else { choice.if_no.get() as usize };
    }
}

impl fmt::Debug for Subtarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} for {} {}", self.description, self.triple, self.cpu)
    }
}
