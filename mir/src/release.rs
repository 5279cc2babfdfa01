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

    /// Those that read a keyword of the body.
    pub fn of_keyword(keyword: &str) -> Releases {
        KEYWORDS.iter().find(|(known, _)| *known == keyword).map_or(Releases::ALL, |&(_, releases)| releases)
    }

    #[inline]
    pub const fn contains(self, release: u32) -> bool {
        self.first <= release && release < self.end
    }
}

/// The keywords that not every release reads.
const KEYWORDS: &[(&str, Releases)] = &[
    ("!noalias.addrspace", Releases::since(22)),
    ("!mem.cache_hint", Releases::since(24)),
    ("atomGroup", Releases::since(21)),
    ("atomRank", Releases::since(21)),
    ("cleanup-funclet-entry", Releases::since(24)),
    ("deactivation-symbol", Releases::since(22)),
    ("ehcont-target", Releases::since(24)),
    ("ehscope-entry", Releases::since(22)),
    ("foldable", Releases::since(24)),
    ("inbounds", Releases::since(22)),
    ("irlayers", Releases::since(24)),
    ("lanemask", Releases::since(22)),
    ("llvm_register_pair", Releases::since(23)),
    ("llvm_set_ra_state", Releases::since(24)),
    ("llvm_vector_offset", Releases::since(23)),
    ("llvm_vector_register_mask", Releases::since(23)),
    ("llvm_vector_registers", Releases::since(23)),
    ("lr-split", Releases::since(23)),
    ("max-bytes-for-alignment", Releases::since(24)),
    ("mmra", Releases::since(23)),
    ("negate_ra_sign_state_with_pc", Releases::since(20)),
    ("nomerge", Releases::since(23)),
    ("nonnull", Releases::since(24)),
    ("nusw", Releases::since(20)),
    ("samesign", Releases::since(20)),
];

/// A `BUNDLE` may have memory operands before its `{`.
pub(crate) const BUNDLES_HAVE_MEMORY: Releases = Releases::since(22);

/// A float may be given by its bits, as `f0x3F800000`, and a decimal one is rounded to its type.
pub(crate) const FLOATS_ARE_ROUNDED: Releases = Releases::since(23);

/// `+inf` and `-inf` are floats.
pub(crate) const INFINITY_HAS_A_NAME: Releases = Releases::since(24);

/// A comma or a point may part the two numbers of a `bb_id`.
pub(crate) const BLOCK_IDS_HAVE_SEPARATORS: Releases = Releases::since(23);

/// After a `bb_id` of one number, a comma starts the next attribute, and not yet the second number.
pub(crate) const COMMAS_MAY_END_BLOCK_IDS: Releases = Releases::before(23);

/// A negative number passes for an unsigned one.
pub(crate) const SIGNS_ARE_OVERLOOKED: Releases = Releases::before(23);

/// The name of a block may be quoted.
pub(crate) const BLOCK_NAMES_MAY_BE_QUOTED: Releases = Releases::since(24);

/// `machineMetadataNodes` may hold any node that the IR can, and not just lists of strings and other nodes.
pub(crate) const MACHINE_METADATA_IS_IR: Releases = Releases::since(24);
