//! Ranges of LLVM releases, and which of them read each part of the grammar.

/// The releases that have some spelling, key, check or behaviour.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Releases {
    pub first: u32,
    /// The first that no longer has it.
    pub end: u32,
}

impl Releases {
    pub const ALL: Releases = Releases { first: 0, end: u32::MAX };

    pub const fn since(first: u32) -> Releases {
        Releases { first, ..Releases::ALL }
    }

    pub const fn before(end: u32) -> Releases {
        Releases { end, ..Releases::ALL }
    }

    #[inline]
    pub const fn contains(self, release: u32) -> bool {
        self.first <= release && release < self.end
    }
}

/// The keywords that not every release reads.
const KEYWORDS: &[(&str, Releases)] = &[
    ("!noalias.addrspace", Releases::since(22)),
    ("deactivation-symbol", Releases::since(22)),
    ("ehscope-entry", Releases::since(22)),
    ("inbounds", Releases::since(22)),
    ("lanemask", Releases::since(22)),
    ("llvm_register_pair", Releases::since(23)),
    ("llvm_vector_offset", Releases::since(23)),
    ("llvm_vector_register_mask", Releases::since(23)),
    ("llvm_vector_registers", Releases::since(23)),
    ("mmra", Releases::since(23)),
    ("nomerge", Releases::since(23)),
];

/// A `BUNDLE` may have memory operands before its `{`.
pub(crate) const BUNDLES_HAVE_MEMORY: Releases = Releases::since(22);

/// `i32`, `f32` and `bf16` are types.
pub(crate) const SCALARS_HAVE_KINDS: Releases = Releases::since(23);

pub(crate) fn of_keyword(keyword: &str) -> Releases {
    KEYWORDS.iter().find(|(known, _)| *known == keyword).map_or(Releases::ALL, |&(_, releases)| releases)
}
