//! A target description, and its tables of names. Registers and opcodes have modules of their own.

use std::fmt;

use crate::format::{IntrinsicRecord, Tables, TargetRecord, VariantRecord};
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
        self.tables.text(self.target.name)
    }

    /// LLVM's major version.
    #[inline]
    pub fn release(&self) -> u32 {
        self.target.release.get()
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
        self.tables.variants.iter().any(|variant| variant.traits.family == triple.traits().family)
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

    pub fn value_named(&self, kind: NameKind, name: &str) -> Option<i64> {
        self.named_values(kind).find(|&(known, _)| known == name).map(|(_, value)| value)
    }

    pub fn cpus(&self) -> impl ExactSizeIterator<Item = &'static str> + Clone {
        self.tables.cpus.iter().map(|cpu| self.tables.text(cpu.name))
    }

    pub fn knows_cpu(&self, cpu: &str) -> bool {
        self.cpu_index(cpu).is_some()
    }

    pub(crate) fn cpu_index(&self, cpu: &str) -> Option<usize> {
        self.tables.find(self.tables.cpu_index, self.tables.cpus, cpu)
    }

    pub fn features(&self) -> impl ExactSizeIterator<Item = &'static str> + Clone {
        self.tables.features.iter().map(|feature| self.tables.text(feature.name))
    }

    pub fn knows_feature(&self, feature: &str) -> bool {
        self.feature_index(feature).is_some()
    }

    #[inline]
    pub(crate) fn feature_index(&self, feature: &str) -> Option<usize> {
        self.tables.find(self.tables.feature_index, self.tables.features, feature)
    }

    /// The intrinsic of any target that has this name, perhaps with type suffixes: `llvm.ctpop.i32`.
    pub fn intrinsic_named(&self, name: &str) -> Option<Intrinsic> {
        // No intrinsic has this many components, and a long name must not be hashed over and over.
        let prefixes = name.match_indices('.').take(32).map(|(end, _)| &name[..end]);
        let find = |prefix| self.tables.find(self.tables.intrinsic_index, self.tables.intrinsics, prefix);
        let longest = self.intrinsic(&self.tables.intrinsics[find(name).or_else(|| prefixes.filter_map(find).last())?]);
        (longest.is_overloaded() || longest.name == name).then_some(longest)
    }

    pub fn intrinsics(&self) -> impl ExactSizeIterator<Item = Intrinsic> + Clone {
        self.tables.intrinsics.iter().map(|record| self.intrinsic(record))
    }

    fn intrinsic(&self, record: &IntrinsicRecord) -> Intrinsic {
        Intrinsic {
            name: self.tables.text(record.name),
            overloaded: record.overloaded != 0,
            convergent: record.convergent != 0,
            accesses_memory: record.accesses_memory != 0,
        }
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

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Intrinsic {
    name: &'static str,
    overloaded: bool,
    convergent: bool,
    accesses_memory: bool,
}

impl Intrinsic {
    /// Without type suffixes.
    pub fn name(self) -> &'static str {
        self.name
    }

    pub fn is_overloaded(self) -> bool {
        self.overloaded
    }

    pub fn is_convergent(self) -> bool {
        self.convergent
    }

    /// This is what LLVM means by an intrinsic with side effects.
    pub fn accesses_memory(self) -> bool {
        self.accesses_memory
    }
}
