//! What AMDGPU's subtarget decides in C++ and the extractor cannot record: the wave size, how global memory is
//! addressed, and which features leave the instruction set alone.
//!
//! It goes by the names of features and not of the target, so it holds for a fork too, and does nothing elsewhere.

use crate::features::FeatureSet;
use crate::{Description, Opcode};

const WAVE32: &str = "wavefrontsize32";
const WAVE64: &str = "wavefrontsize64";
const FLAT_FOR_GLOBAL: &str = "flat-for-global";

/// Features that are switched on and off without making another instruction set.
#[rustfmt::skip]
const OPTIONS: &[&str] = &[
    WAVE32, WAVE64, "wavefrontsize16", "xnack", "sramecc", "cumode", "tgsplit", "real-true16", "precise-memory",
    FLAT_FOR_GLOBAL, "enable-flat-scratch", "promote-alloca", "load-store-opt", "enable-ds128", "trap-handler",
    "unaligned-access-mode", "enable-prt-strict-null", "max-private-element-size-4", "max-private-element-size-8",
    "max-private-element-size-16",
];

/// [`Description::apply_features`] with AMDGPU's amendments. `stock` is what the CPU and the triple give.
pub(super) fn features(description: &Description, cpu: Option<usize>, stock: FeatureSet, string: &str) -> FeatureSet {
    let mut features = match description.feature_index(WAVE32).zip(description.feature_index(WAVE64)) {
        None => description.apply_features(stock, string),
        // Asking for a wave size drops the CPU's own, and 64 wins over 32. Exactly one of the two stays on.
        Some((wave32, wave64)) => {
            // The triple may bring a wave size too, which is only for a CPU that has none of its own.
            let wave32_by_default = stock.contains(wave32) && !description.cpu_features(cpu).contains(wave64);
            let mut features = stock;
            features.set(wave32, false);
            features.set(wave64, false);
            features = description.apply_features(features, string);
            let is_wave32 = !features.contains(wave64) && (features.contains(wave32) || wave32_by_default);
            features.set(wave32, is_wave32);
            features.set(wave64, !is_wave32);
            features
        }
    };
    // Unless told otherwise, a GPU that has only one way to address global memory uses that one.
    if let Some(flat) = description.feature_index(FLAT_FOR_GLOBAL)
        && !string.contains(FLAT_FOR_GLOBAL)
    {
        let has = |name| description.has_feature(&features, name);
        let is_flat = (features.contains(flat) || has("gfx8-insts")) && has("flat-address-space");
        features.set(flat, is_flat);
    }
    features
}

/// How a subtarget relates to the machines on which opcodes were tried.
#[derive(Clone, Copy)]
pub(super) struct Machines {
    /// Its CPU in its wave size, and in the other.
    pub this: Option<usize>,
    pub other_wave_size: Option<usize>,
    /// Whether the feature string gave the CPU features that it lacks, or took some away.
    extended: bool,
    reduced: bool,
}

impl Machines {
    pub fn find(description: &Description, cpu: Option<usize>, mut stock: FeatureSet, features: &FeatureSet) -> Self {
        let machines = description.tables.machines;
        let mut tried = machines.iter().map(|machine| usize::from(machine.cpu.get()));
        // From LLVM 24 on, a name such as `tahiti` is an alias, and was tried under its other name.
        let cpu = cpu.filter(|&cpu| tried.clone().any(|other| other == cpu)).or_else(|| {
            let features = |cpu: usize| description.tables.cpus[cpu].members(description.tables.bytes);
            cpu.and_then(|cpu| tried.find(|&other| features(other).eq(features(cpu))))
        });
        let wave_sizes = if description.has_feature(features, WAVE32) { [32, 64] } else { [64, 32] };
        let [this, other_wave_size] = wave_sizes.map(|wave_size| {
            machines.iter().position(|machine| Some(machine.cpu.get().into()) == cpu && machine.wave_size == wave_size)
        });
        if this.is_none() || *features == stock {
            return Self { this, other_wave_size, extended: false, reduced: false };
        }
        for option in OPTIONS.iter().filter_map(|name| description.feature_index(name)) {
            stock.set(option, features.contains(option));
        }
        Self { this, other_wave_size, extended: !features.is_subset(&stock), reduced: !stock.is_subset(features) }
    }

    #[inline]
    pub fn supports(&self, description: &Description, machine: Option<usize>, opcode: Opcode) -> Option<bool> {
        let (tables, machine) = (&description.tables, machine?);
        let row = tables.availabilities.get(tables.opcode_availabilities.get(opcode.index()).checked_sub(1)?)?;
        if tables.contains(row.present, machine) {
            (!self.reduced).then_some(true)
        } else {
            (tables.contains(row.absent, machine) && !self.extended).then_some(false)
        }
    }
}
