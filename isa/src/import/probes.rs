//! The parts of the extractor. An import can do without any but the core.

pub(super) struct Probe {
    /// Its file is `probes/NAME.cpp`.
    pub name: &'static str,
    pub source: &'static str,
    /// What an import lacks without it.
    pub facts: &'static str,
    targets: Targets,
    /// The libraries that it needs beside the code generator.
    pub components: &'static [&'static str],
}

enum Targets {
    Only(&'static str),
    AllBut(&'static [&'static str]),
}

impl Probe {
    pub fn is_for(&self, target: &str) -> bool {
        match self.targets {
            Targets::Only(name) => name == target,
            Targets::AllBut(names) => !names.contains(&target),
        }
    }
}

macro_rules! files {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../extractor/", $name)))),*] };
}

pub(super) const CORE: &[(&str, &str)] = files!(
    "extract.cpp",
    "tables.cpp",
    "isolation.h",
    "loading.h",
    "modes.h",
    "plan.h",
    "probe.h",
    "sampling.h",
    "survey.h",
    "versions.h",
    "probes/amdgpu-operand-anchors.tsv"
);

macro_rules! probe {
    ($name:literal, $targets:expr, $facts:literal $(, $component:literal)*) => {
        Probe {
            name: $name,
            source: include_str!(concat!("../../extractor/probes/", $name, ".cpp")),
            facts: $facts,
            targets: $targets,
            components: &[$($component),*],
        }
    };
}

const ALL: Targets = Targets::AllBut(&[]);
const AMDGPU: Targets = Targets::Only("AMDGPU");
/// The answers of these five turn on sizes and counts, which samples cannot cover, so the verifier works them out.
const SAMPLED: Targets = Targets::AllBut(&["AArch64", "AMDGPU", "ARM", "RISCV", "X86"]);

#[rustfmt::skip]
pub(super) const PROBES: &[Probe] = &[
    probe!("branches", ALL, "how its branches end a block"),
    probe!("constants", ALL, "its stack ids and the width of its vector indices"),
    probe!("function-info", ALL, "the keys of its `machineFunctionInfo`"),
    probe!("registers", SAMPLED, "its reserved and callee-saved registers"),
    probe!("commutes", ALL, "which of its operands commute"),
    probe!("reversals", ALL, "the opposites of its branches"),
    probe!("spills", ALL, "its spills and reloads"),
    probe!("moves", ALL, "its register moves"),
    probe!("special-registers", ALL, "its stack pointer and exception registers"),
    probe!("aarch64-offsets", Targets::Only("AArch64"), "the offset ranges of its loads and stores"),
    probe!("amdgpu-operand-names", AMDGPU, "the names of its operands"),
    probe!("amdgpu-images", AMDGPU, "the sizes of its image instructions"),
    probe!("amdgpu-passes", AMDGPU, "the passes of its matrix instructions"),
    probe!("amdgpu-syntax", AMDGPU, "how its assembly is written"),
    probe!("amdgpu-availability", AMDGPU, "the opcodes of each CPU", "amdgpuasmparser", "amdgpudisassembler"),
];
