//! Target triples, read as leniently as llc reads them.

use std::fmt;
use std::sync::Arc;

use crate::format::TripleTraits;
use crate::{Description, Key, spelling};

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Triple {
    text: Arc<str>,
    os: Os,
    traits: TripleTraits,
}

// Description files hold these numbers.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Os {
    /// None is named, or none that LLVM knows.
    Unknown,
    Linux,
    /// Any of Apple's.
    Darwin,
    Windows,
    AmdHsa,
    AmdPal,
    Mesa3d,
    Fuchsia,
    Uefi,
    Aix,
    Zos,
    Other,
}

/// By how a component starts, as a version may follow.
#[rustfmt::skip]
const SYSTEMS: &[(Os, &[&str])] = &[
    (Os::Linux, &["linux"]),
    (Os::Darwin, &["darwin", "macos", "ios", "tvos", "watchos", "bridgeos", "driverkit", "xros", "visionos"]),
    (Os::Windows, &["windows", "win32", "mingw", "cygwin", "msys"]),
    (Os::AmdHsa, &["amdhsa"]),
    (Os::AmdPal, &["amdpal"]),
    (Os::Mesa3d, &["mesa3d"]),
    (Os::Fuchsia, &["fuchsia"]),
    (Os::Uefi, &["uefi"]),
    (Os::Aix, &["aix"]),
    (Os::Zos, &["zos"]),
    (Os::Other, &[
        "freebsd", "kfreebsd", "netbsd", "openbsd", "dragonfly", "solaris", "haiku", "hurd", "rtems", "nacl", "cuda",
        "nvcl", "ps4", "ps5", "lv2", "elfiamcu", "hermit", "wasi", "emscripten", "liteos", "serenity", "vulkan",
    ]),
];

/// Other spellings of architectures, after the one that the extractor uses. Those of ARM follow a pattern instead.
const ARCH_SYNONYMS: &[(&str, &[&str])] = &[
    ("i386", &["i486", "i586", "i686", "i786", "i886", "i986"]),
    ("x86_64", &["amd64", "x86_64h"]),
    ("aarch64", &["arm64"]),
    ("aarch64_be", &["arm64eb"]),
    ("aarch64_32", &["arm64_32"]),
    ("armv5te", &["xscale"]),
    ("armebv5te", &["xscaleeb"]),
    ("powerpc", &["ppc", "ppc32", "powerpcspe"]),
    ("powerpcle", &["ppcle", "ppc32le"]),
    ("powerpc64", &["ppc64", "ppu"]),
    ("powerpc64le", &["ppc64le"]),
    ("s390x", &["systemz"]),
    ("sparcv9", &["sparc64"]),
    ("mips", &["mipseb", "mipsallegrex"]),
    ("mipsel", &["mipsallegrexel"]),
    ("mips64", &["mips64eb", "mipsn32"]),
    ("mips64el", &["mipsn32el"]),
    ("mipsisa32r6", &["mipsr6"]),
    ("mipsisa32r6el", &["mipsr6el"]),
    ("mipsisa64r6", &["mips64r6", "mipsn32r6"]),
    ("mipsisa64r6el", &["mips64r6el", "mipsn32r6el"]),
    ("bpfel", &["bpf", "bpf_le"]),
    ("bpfeb", &["bpf_be"]),
];

/// What LLVM's triples can name beside the targets of its usual builds.
#[rustfmt::skip]
const UNDESCRIBED_ARCHS: &[&str] = &[
    "unknown", "amdil", "amdil64", "arc", "csky", "hsail", "hsail64", "kalimba", "le32", "le64", "renderscript32",
    "renderscript64", "riscv32be", "riscv64be", "shave", "spir", "spir64", "tce", "tcele",
];

/// Object formats, which may stand where a system does, and which look like one.
const FORMATS: &[&str] = &["macho"];

const ARM_VERSION_SYNONYMS: &[(&str, &[&str])] = &[
    ("v5t", &["v5"]),
    ("v5te", &["v5e"]),
    ("v6", &["v6j"]),
    ("v6k", &["v6hl"]),
    ("v6kz", &["v6z", "v6zk"]),
    ("v6m", &["v6sm"]),
    ("v7a", &["v7", "v7l", "v7hl"]),
    ("v8a", &["v8", "v8l"]),
    ("v9a", &["v9"]),
];

// The environments that change a target's tables.
const NARROW_POINTERS: u8 = 1;
const ANDROID: u8 = 2;

impl Triple {
    /// Any text is a triple; it may just name no target.
    pub fn parse(text: &str) -> Triple {
        let text = text.trim();
        let mut components = text.split('-');
        let arch = components.next().unwrap_or_default();
        let system = |component: &str| {
            SYSTEMS.iter().find(|(_, names)| names.iter().any(|name| component.starts_with(name))).map(|&(os, _)| os)
        };
        // A system in its proper place, after the vendor, wins over one that is out of place.
        let os = components.clone().nth(1).and_then(system).or_else(|| components.clone().find_map(system));
        let os = os.unwrap_or(Os::Unknown);
        let environment = components.find_map(|component| match component {
            "gnux32" | "muslx32" | "gnu_ilp32" | "gnuabin32" | "muslabin32" => Some(NARROW_POINTERS),
            _ => component.starts_with("android").then_some(ANDROID),
        });
        // ILP32 is described for one byte order only, and no check depends on that.
        let is_big_ilp32 = arch == "aarch64_be" && environment == Some(NARROW_POINTERS);
        let (family, arch) = classify(if is_big_ilp32 { "aarch64" } else { arch });
        let traits = TripleTraits {
            family: family.0.into(),
            arch: arch.0.into(),
            os: os as u8,
            environment: environment.unwrap_or(0),
        };
        Triple { text: text.into(), os, traits }
    }

    /// The triple that `-march` alone gives. llc takes the rest from its host, which we take to be Linux.
    pub fn from_march(march: &str) -> Triple {
        Triple::parse("unknown-unknown-linux-gnu").with_march(march)
    }

    /// The triple that `-march` makes of this one.
    pub fn with_march(&self, march: &str) -> Triple {
        let arch = match march {
            "x86" => "i386",
            "x86-64" => "x86_64",
            other => other,
        };
        Triple::parse(&format!("{arch}{}", &self.text[self.arch().len()..]))
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The first component, as written.
    pub fn arch(&self) -> &str {
        self.text.split('-').next().unwrap_or_default()
    }

    pub fn os(&self) -> Os {
        self.os
    }

    /// Whether any component after the architecture starts with `prefix`.
    pub fn has_component(&self, prefix: &str) -> bool {
        self.text.split('-').skip(1).any(|component| component.starts_with(prefix))
    }

    /// Whether the architecture is one of LLVM's own for which no description is bundled.
    pub fn is_of_undescribed_target(&self) -> bool {
        UNDESCRIBED_ARCHS.contains(&self.arch())
    }

    /// The architecture of one of `described` that this one, which none serves, is a slip for or the start of.
    pub fn meant_arch(&self, described: &[&'static Description]) -> Option<&'static str> {
        if self.is_of_undescribed_target() {
            return None;
        }
        let triples = described.iter().flat_map(|description| description.distinct_triples());
        let synonyms = ARCH_SYNONYMS.iter().flat_map(|(usual, others)| [usual].into_iter().chain(*others));
        let mut archs = triples.filter_map(|triple| triple.split('-').next()).chain(synonyms.copied());
        let is_start_of = |arch: &&str| self.arch().len() > 2 && arch.starts_with(self.arch());
        spelling::nearest(self.arch(), archs.clone()).or_else(|| archs.find(is_start_of))
    }

    /// A component that is one keystroke from the name of a system, and that name, in a triple that has no system.
    pub fn mistyped_system(&self) -> Option<(&str, &'static str)> {
        if self.os != Os::Unknown {
            return None;
        }
        let systems = || SYSTEMS.iter().flat_map(|(_, names)| names.iter().copied()).filter(|name| name.len() > 4);
        let mut components = self.text.split('-').skip(1).filter(|component| !FORMATS.contains(component));
        components.find_map(|written| Some((written, systems().find(|name| strsim::osa_distance(written, name) == 1)?)))
    }

    pub(crate) fn traits(&self) -> TripleTraits {
        self.traits
    }
}

impl fmt::Display for Triple {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// How well a description's variant stands in for the triple that is wanted. Greater is better.
pub(crate) fn likeness(variant: TripleTraits, wanted: TripleTraits) -> impl Ord {
    let narrow = |traits: TripleTraits| traits.environment == NARROW_POINTERS;
    (
        variant.family == wanted.family,
        variant.arch == wanted.arch,
        narrow(variant) == narrow(wanted),
        variant.os == wanted.os,
        variant.os == Os::Unknown as u8,
        variant.environment == wanted.environment,
    )
}

fn canonical<'a>(name: &'a str, synonyms: &[(&'a str, &[&str])]) -> &'a str {
    synonyms.iter().find(|(_, others)| others.contains(&name)).map_or(name, |&(canonical, _)| canonical)
}

/// The keys of an architecture without and with its version.
fn classify(arch: &str) -> (Key, Key) {
    let arch = canonical(arch, ARCH_SYNONYMS);
    let family = match arch {
        "arm64e" | "arm64ec" | "aarch64_lfi" => "aarch64",
        // Releases after 22 put the GPU's version in the architecture: `amdgpu9.0a`.
        _ if arch.starts_with("amdgpu") => "amdgcn",
        // These may end in a version: `spirv1.6`, `spirv64v1.3`, `dxilv1.0`.
        _ => ["spirv32", "spirv64", "spirv", "dxil"].into_iter().find(|name| arch.starts_with(name)).unwrap_or(arch),
    };
    classify_arm(arch).unwrap_or((Key::new(family), Key::new(arch)))
}

/// `arm` or `thumb`, then a version, with `eb` before or after it.
fn classify_arm(arch: &str) -> Option<(Key, Key)> {
    let (set, rest) = ["arm", "thumb"].into_iter().find_map(|set| Some((set, arch.strip_prefix(set)?)))?;
    let (order, version) = rest.strip_prefix("eb").or(rest.strip_suffix("eb")).map_or(("", rest), |rest| ("eb", rest));
    let version = canonical(version, ARM_VERSION_SYNONYMS);
    (version.is_empty() || version.starts_with('v'))
        .then(|| (Key::new(&[set, order].concat()), Key::new(&[set, order, version].concat())))
}
