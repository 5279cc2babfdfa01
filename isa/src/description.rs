//! A target description, and its tables of names. Registers and opcodes have modules of their own.

use std::fmt;

use crate::features::FeatureSet;
use crate::format::{BitSet, Tables, TargetRecord, VariantRecord};
use crate::handwritten::Constraints;
use crate::{Triple, triple};

/// The tables of one target in one LLVM release.
pub struct Description {
    pub(crate) tables: Tables<'static>,
    pub(crate) target: &'static TargetRecord,
    pub(crate) origin: Origin,
    /// Only of a hand-written target. Such a target is never stored, so the file format has no place for these.
    pub(crate) constraints: Constraints,
}

/// Where a description came from. Where several fit, the greatest is used.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Origin {
    Bundled,
    Imported,
    Handwritten,
}

/// The lists of names that a target adds to MIR's syntax.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum NameKind {
    /// The first name in `target-flags(...)`.
    DirectTargetFlag,
    /// Any name in `target-flags(...)`.
    BitmaskTargetFlag,
    /// A quoted flag of a memory operand.
    MemoryFlag,
    /// The name in `target-index(...)`.
    TargetIndex,
}

impl Description {
    /// As LLVM's build system spells it: `AMDGPU`, `X86`, `AArch64`, `RISCV`, `ARM`.
    #[inline]
    pub fn name(&self) -> &'static str {
        str::from_utf8(self.tables.name).unwrap_or_default()
    }

    /// LLVM's major version.
    #[inline]
    pub fn release(&self) -> u32 {
        self.tables.release[0].get()
    }

    #[inline]
    pub fn origin(&self) -> Origin {
        self.origin
    }

    pub fn default_triple(&self) -> &'static str {
        self.tables.text(self.tables.variants[0].triple)
    }

    /// Whether this is the target of the triple's architecture.
    pub fn serves(&self, triple: &Triple) -> bool {
        self.tables.families.contains(&triple.traits().family)
    }

    /// The first of the variants that are most like the triple.
    pub(crate) fn variant(&self, triple: &Triple) -> &'static VariantRecord {
        let variants = self.tables.variants;
        let best = variants.iter().rev().max_by_key(|variant| triple::likeness(variant.traits, triple.traits()));
        best.unwrap_or(&variants[0])
    }

    #[inline]
    pub fn stack_grows_down(&self) -> bool {
        self.target.stack_grows_down != 0
    }

    pub fn names(&self, kind: NameKind) -> impl Iterator<Item = &'static str> + Clone {
        self.named_values(kind).map(|(name, _)| name)
    }

    pub fn named_values(&self, kind: NameKind) -> impl Iterator<Item = (&'static str, i64)> + Clone {
        let records = self.target.named_values[kind as usize].of(self.tables.named_values);
        records.iter().map(|record| (self.tables.text(record.name), record.value.get()))
    }

    pub fn cpus(&self) -> impl ExactSizeIterator<Item = &'static str> + Clone {
        self.tables.cpu_names.iter()
    }

    pub fn knows_cpu(&self, cpu: &str) -> bool {
        self.cpu_index(cpu).is_some()
    }

    pub(crate) fn cpu_index(&self, cpu: &str) -> Option<usize> {
        self.tables.cpu_names.position(cpu)
    }

    pub fn features(&self) -> impl ExactSizeIterator<Item = &'static str> + Clone {
        self.tables.feature_names.iter()
    }

    pub fn knows_feature(&self, feature: &str) -> bool {
        self.feature_index(feature).is_some()
    }

    #[inline]
    pub(crate) fn feature_index(&self, feature: &str) -> Option<usize> {
        self.tables.feature_names.position(feature)
    }

    #[inline]
    pub(crate) fn has_feature(&self, features: &FeatureSet, name: &str) -> bool {
        self.feature_index(name).is_some_and(|feature| features.contains(feature))
    }

    pub(crate) fn feature_set(&self, set: BitSet) -> FeatureSet {
        set.members(self.tables.bytes).collect()
    }

    /// An unknown CPU has none.
    pub(crate) fn cpu_features(&self, cpu: Option<usize>) -> FeatureSet {
        cpu.map(|cpu| self.feature_set(self.tables.cpus[cpu])).unwrap_or_default()
    }

    /// Switches features on with all that they imply, and off with all that imply them, as a list like `+a,-b` says.
    pub(crate) fn apply_features(&self, mut features: FeatureSet, string: &str) -> FeatureSet {
        let known = self.tables.features;
        for entry in string.split(',').filter(|entry| !entry.is_empty()) {
            let name = entry.strip_prefix(['+', '-']).unwrap_or(entry);
            let Some(feature) = self.feature_index(&name.to_ascii_lowercase()) else { continue };
            if !entry.starts_with('-') {
                features = features.union(&self.feature_set(known[feature]));
                continue;
            }
            for other in (0..known.len()).filter(|&other| self.tables.contains(known[other], feature)) {
                features.set(other, false);
            }
        }
        features
    }
}

impl fmt::Debug for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} ({:?})", self.name(), self.release(), self.origin)
    }
}

/// Descriptions are never copied, so one equals only itself.
impl PartialEq for Description {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Description {}
