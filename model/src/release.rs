//! Where the rules differ between LLVM releases.
//!
//! Every such difference is named here, and the rules ask [`Function::has`](crate::Function::has). Header keys
//! and keywords carry their release in their own tables.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

pub use mir::Releases;

/// A release of LLVM, `23`, or a tree newer than one, `24+`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Release {
    pub number: u32,
    pub is_newer: bool,
}

/// LLVM 4 was the first release that one number names. The upper end leaves room for future releases.
const PLAUSIBLE: RangeInclusive<u32> = 4..=99;

impl From<u32> for Release {
    fn from(number: u32) -> Release {
        Release { number, is_newer: false }
    }
}

impl FromStr for Release {
    type Err = String;

    fn from_str(text: &str) -> Result<Release, String> {
        let digits = text.strip_suffix('+').unwrap_or(text);
        let number =
            digits.parse().map_err(|_| format!("expected a release such as `23` or `24+`, but found `{text}`"))?;
        if !PLAUSIBLE.contains(&number) {
            let (oldest, newest) = (isa::OLDEST_BUNDLED, isa::NEWEST_BUNDLED);
            return Err(format!("there is no LLVM {number}; mirverify has the tables of {oldest} to {newest}"));
        }
        Ok(Release { number, is_newer: digits != text })
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.number, if self.is_newer { "+" } else { "" })
    }
}

/// Which LLVM's verdict is wanted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReleaseChoice {
    /// The user has named none, so the release that gives the text the fewest errors is chosen.
    FromText,
    /// The user has named none, and this one has been chosen, perhaps by an earlier version of the text.
    Assumed(u32),
    Exact(u32),
    /// A tree that is newer than any description of this release.
    NewerThan(u32),
    /// LLVM's main branch on its way to this release. It is newer than any description but an imported one.
    Main(u32),
}

impl ReleaseChoice {
    /// Until the text has chosen, this is the newest bundled release.
    pub fn number(self) -> u32 {
        match self {
            Self::FromText => isa::NEWEST_BUNDLED,
            Self::Assumed(number) | Self::Exact(number) | Self::NewerThan(number) | Self::Main(number) => number,
        }
    }

    /// Whether the user named the release, be it by a flag, a setting or the enclosing checkout.
    pub fn is_named(self) -> bool {
        !matches!(self, Self::FromText | Self::Assumed(_))
    }

    /// The same kind of choice, of another release.
    pub fn with_number(self, number: u32) -> ReleaseChoice {
        match self {
            Self::FromText | Self::Assumed(_) => Self::Assumed(number),
            Self::Exact(_) => Self::Exact(number),
            Self::NewerThan(_) => Self::NewerThan(number),
            Self::Main(_) => Self::Main(number),
        }
    }
}

impl From<Release> for ReleaseChoice {
    fn from(Release { number, is_newer }: Release) -> ReleaseChoice {
        if is_newer { Self::NewerThan(number) } else { Self::Exact(number) }
    }
}

/// The newest release whose syntax, keys and checks are known. Descriptions of later ones can be imported.
pub const NEWEST_KNOWN: u32 = 24;

// The text and the header.

/// The header states `isSSA`, `noPhis`, `noVRegs` and `hasFakeUses`.
pub const PROPERTIES_ARE_WRITTEN: Releases = Releases::since(20);
/// An item of `registers` has the key `flags`.
pub const REGISTERS_HAVE_FLAGS: Releases = Releases::since(20);
/// `savePoint` and `restorePoint` are lists instead of single blocks.
pub const SAVE_POINTS_ARE_LISTS: Releases = Releases::since(22);
/// `...` or `---` may end a file with no newline after it.
pub const MARKER_MAY_END_FILE: Releases = Releases::since(23);
/// `frameInfo` has `framePointerPolicy`.
pub const FRAME_POINTER_POLICY_IS_WRITTEN: Releases = Releases::since(23);
/// Scalars of one size may differ in kind, as `i32` and `f32` do.
pub const SCALARS_HAVE_KINDS: Releases = Releases::since(23);
/// The flag words of inline asm may be spelled out, as in `regdef:VGPR_32`.
pub const ASM_WORDS_HAVE_KEYWORDS: Releases = Releases::since(23);
/// An operand of inline asm may start with any word, as `i64 7` does. Later, a word is the keyword of a group.
pub const ASM_TAKES_ANY_WORD: Releases = Releases::before(23);
/// A type on the use of a physical register is ignored. Later releases refuse it.
pub const PHYSICAL_USES_MAY_HAVE_TYPES: Releases = Releases::before(23);
/// An empty `name` stands for the next IR function that has none.
pub const FUNCTIONS_MAY_BE_UNNAMED: Releases = Releases::since(23);
/// `<1 x s32>` is a type.
pub const VECTORS_MAY_HAVE_ONE_LANE: Releases = Releases::before(24);
/// A call site gives its block as `%bb.N`, and no longer by position.
pub const CALLS_NAME_THEIR_BLOCK: Releases = Releases::since(24);
/// A call site gives the position of its block.
pub const CALLS_GIVE_THEIR_POSITION: Releases = Releases::before(24);

// What is printed.

/// The `unwind` bit of inline asm is spelled out.
pub const ASM_UNWIND_IS_SHOWN: Releases = Releases::since(22);
/// A float is printed as the nearest decimal, by name, or as its own bits.
pub const FLOATS_ARE_PRINTED_IN_THEIR_FORMAT: Releases = Releases::since(23);
/// `foldable` is spelled out in the words of inline asm.
pub const ASM_FOLDABLE_IS_SHOWN: Releases = Releases::since(24);

// The checks that all targets share.

/// The place of the stack protector is checked.
pub const STACK_PROTECTOR_IS_CHECKED: Releases = Releases::since(20);
/// A naked function has no frame pointer, whatever its frame holds.
pub const NAKED_FUNCTIONS_HAVE_NO_FRAME: Releases = Releases::since(20);
/// On AArch64 and X86, the attribute or the system can reserve a frame pointer that the function does not set up.
pub const UNUSED_FRAME_POINTERS_ARE_RESERVED: Releases = Releases::since(21);
/// The `!range` of a load is held against the type in memory. LLVM 20 holds it against the result, which we do not.
pub const RANGE_FITS_MEMORY_TYPE: Releases = Releases::since(21);
/// A subvector must lie within the whole, at a multiple of its own length.
pub const SUBVECTORS_ARE_BOUNDED: Releases = Releases::since(20);
/// The result of a three-way comparison needs two bits.
pub const THREE_WAY_RESULTS_ARE_WIDE: Releases = Releases::since(20);
/// `G_SHUFFLE_VECTOR` takes and gives vectors only, so a mask needs two lanes.
pub const SHUFFLES_NEED_VECTORS: Releases = Releases::since(22);
/// A typed `COPY` accepts a physical register if any of its classes can hold the type, whatever the class's size.
pub const COPIES_TRUST_CLASS_TYPES: Releases = Releases::since(22);
/// Integer minimum and maximum refuse pointers.
pub const EXTREMA_REFUSE_POINTERS: Releases = Releases::since(22);
/// An early-clobber slot is checked for its register and its flag.
pub const EARLY_CLOBBER_IS_CHECKED: Releases = Releases::since(22);
/// The flag word of inline asm has a seventh bit, for unwinding.
pub const INLINE_ASM_MAY_UNWIND: Releases = Releases::since(22);
/// A headline of `G_BUILD_VECTOR` has a typo.
pub const BUILD_VECTOR_HEADLINE_HAS_TYPO: Releases = Releases::before(22);
/// That headline of `G_BUILD_VECTOR` is spelled correctly.
pub const BUILD_VECTOR_HEADLINE_IS_FIXED: Releases = Releases::since(22);
/// A subvector is scalable if and only if the whole is.
pub const SUBVECTORS_AGREE_ON_SCALING: Releases = Releases { first: 20, end: 23 };
/// A subvector of fixed length may be part of a scalable vector.
pub const FIXED_SUBVECTORS_FIT_SCALABLE_ONES: Releases = Releases::since(23);
/// A sub-register is held against the register's own class, and not against its widest superclass.
pub const PARTS_ARE_CHECKED_IN_THEIR_CLASS: Releases = Releases::since(23);
/// `SUBREG_TO_REG` has lost the immediate that was its first source.
pub const SUBREG_TO_REG_HAS_NO_FILLER: Releases = Releases::since(23);
/// One instruction may not define a physical register both dead and alive.
pub const DEAD_DEFINITIONS_ARE_UNIQUE: Releases = Releases::since(24);
/// An `undef` use that is tied may not share its register with another.
pub const UNDEFINED_TIES_ARE_UNIQUE: Releases = Releases::since(24);
/// `G_SPLAT_VECTOR` gives only scalable vectors.
pub const SPLATS_ARE_SCALABLE: Releases = Releases::before(24);

// AMDGPU.

/// Vector-to-scalar copies are checked.
pub const AMDGPU_CHECKS_COPIES: Releases = Releases::since(20);
/// A frame index is no literal.
pub const AMDGPU_FRAME_INDEX_IS_NO_LITERAL: Releases = Releases::since(20);
/// A realigned frame has a base pointer even without fixed stack objects.
pub const AMDGPU_BASE_POINTER_FOR_ANY_REALIGNMENT: Releases = Releases::since(20);
/// SDWA selectors are checked, and `sext` is bit 4.
pub const AMDGPU_CHECKS_SELECTORS: Releases = Releases::since(21);
/// A kernel sets up flat scratch even if no attribute says that it has calls or stack objects.
pub const AMDGPU_FLAT_SCRATCH_BY_DEFAULT: Releases = Releases::since(21);
/// `"amdgpu-agpr-alloc"` splits the vector budget.
pub const AMDGPU_AGPR_ALLOCATION: Releases = Releases::since(21);
/// Class and alignment are checked in every slot, against the class for the subtarget.
pub const AMDGPU_CHECKS_EVERY_SLOT: Releases = Releases::since(22);
/// The limits on 64-bit DPP apply only with the feature `dpp-64bit`.
pub const AMDGPU_WIDE_DPP_NEEDS_FEATURE: Releases = Releases::since(22);
/// Offset scaling, packed scalar sources and `flat_scratch_base_hi` are checked.
pub const AMDGPU_GFX1250_CHECKS: Releases = Releases::since(22);
/// A triple may name the GPU, as `amdgpu9.42` does.
pub const AMDGPU_TRIPLES_NAME_THE_GPU: Releases = Releases::since(23);
/// A scalar second source of DPP passes on every GPU.
pub const AMDGPU_OVERLOOKS_DPP_SOURCE: Releases = Releases::before(23);
/// Both halves of a dual-issue instruction may read one VGPR on all of gfx12, and not only on gfx1250.
pub const AMDGPU_DUAL_ISSUE_SHARES_SOURCES: Releases = Releases::since(23);
/// The last operand of a load into LDS says whether it is asynchronous.
pub const AMDGPU_TRANSFERS_MAY_BE_ASYNC: Releases = Releases::since(23);
/// Occupancy counts LDS in the steps in which it is handed out.
pub const AMDGPU_OCCUPANCY_ROUNDS_LDS: Releases = Releases::since(23);
/// The counters of a wait may be spelled out, as in `.Vmcnt_0_Lgkmcnt_1`.
pub const AMDGPU_WAITS_HAVE_NAMES: Releases = Releases::since(23);
/// 64-bit literals, source modifiers and the second source of DPP are checked.
pub const AMDGPU_CHECKS_WIDE_LITERALS: Releases = Releases::since(23);
/// Spills and `V_MOV_B64_PSEUDO` take tuples that are not aligned.
pub const AMDGPU_SPILLS_NEED_NO_ALIGNMENT: Releases = Releases::since(23);
/// Of the scalar instructions, only loads from a pointer can scale their offset.
pub const AMDGPU_SCALES_ONLY_SCALAR_LOADS: Releases = Releases::since(23);
/// With dynamic VGPRs, the number of waves puts no limit on them.
pub const AMDGPU_DYNAMIC_VGPRS_IGNORE_OCCUPANCY: Releases = Releases::since(23);
/// The waves that SGPRs allow follow from the size of their file, and are no longer read from a table.
pub const AMDGPU_SGPR_OCCUPANCY_FOLLOWS_THE_FILE: Releases = Releases::since(23);
/// A chain function has the implicit arguments of any other callee.
pub const AMDGPU_CHAINS_GET_ALL_ARGUMENTS: Releases = Releases::since(23);
/// The result of packed math is taken for a write to a part of a register, and gets a wait state.
pub const AMDGPU_PADS_PACKED_RESULTS: Releases = Releases::before(24);
/// The module flag `amdgpu.xnack` switches xnack off.
pub const AMDGPU_XNACK_IS_A_MODULE_FLAG: Releases = Releases::since(24);
/// The target checks classes and alignment. Later releases leave them to the checks that all targets share.
pub const AMDGPU_CHECKS_CLASSES_ITSELF: Releases = Releases::before(24);
/// Offset scaling is bit 9 of the cache policy, and no longer bit 11.
pub const AMDGPU_SCALING_BIT_HAS_MOVED: Releases = Releases::since(24);

// AArch64.

/// The offsets of loads and stores are checked.
pub const AARCH64_CHECKS_OFFSETS: Releases = Releases::since(20);
/// Immediates that must be 0 or an `msl` shift are checked.
pub const AARCH64_CHECKS_SLOT_KINDS: Releases = Releases::since(22);
/// `reserve-lr-for-ra` reserves `$w30` as well as `$lr`.
pub const AARCH64_RESERVES_ALL_OF_LR: Releases = Releases::since(22);
/// A `swifterror` parameter decides what is saved, whatever the calling convention.
pub const AARCH64_SWIFT_ERROR_OVERRIDES_CONVENTION: Releases = Releases::since(22);
/// A function that changes the streaming mode keeps a frame pointer for the unwinder.
pub const AARCH64_STREAMING_NEEDS_FRAME_POINTER: Releases = Releases::since(22);
/// The last upper half of each kind is reserved like the others.
pub const AARCH64_RESERVES_EVERY_UPPER_HALF: Releases = Releases::since(23);
/// Immediates of five and eight bits are checked.
pub const AARCH64_CHECKS_SMALL_FIELDS: Releases = Releases::since(23);
/// Immediates of one and four bits are checked.
pub const AARCH64_CHECKS_TINY_FIELDS: Releases = Releases::since(24);

// X86.

/// Each convention has its own tail call opcode, so no operand's class depends on the convention.
pub const X86_TAIL_CALLS_HAVE_FIXED_CLASSES: Releases = Releases::since(22);
/// Hurd's 32-bit stack is aligned to 16 bytes. Native Client, whose stack was, is gone.
pub const X86_HURD_ALIGNS_STACK: Releases = Releases::since(22);

// Arm.

/// ARMv6 reserves `$r9` under iOS 2 and earlier.
pub const ARM_EARLY_IOS_RESERVES_R9: Releases = Releases::since(22);
/// The triple alone chooses the ABI, even if the CPU is of another profile.
pub const ARM_ABI_IGNORES_CPU: Releases = Releases::since(22);
/// A function with funclets has a base pointer.
pub const ARM_FUNCLETS_NEED_BASE_POINTER: Releases = Releases::since(23);
/// A function that passes floats in floating-point registers is refused on a CPU that has none.
pub const ARM_CHECKS_HARD_FLOAT: Releases = Releases::since(24);

// RISC-V.

/// The target flags have a bit that forces the tail policy, below those that describe a vector pseudo's operands.
pub const RISCV_FLAGS_FORCE_TAIL_POLICY: Releases = Releases::before(21);
/// An immediate slot refuses a register.
pub const RISCV_IMMEDIATES_REFUSE_REGISTERS: Releases = Releases::since(20);
/// Only a slot that can be relocated takes a symbol, and an immediate vector length has a range.
pub const RISCV_CHECKS_OPERAND_KINDS: Releases = Releases::since(22);
/// The class of a vector length may not include `$x0`.
pub const RISCV_VECTOR_LENGTH_EXCLUDES_X0: Releases = Releases::since(22);
/// The `vtype` of a `vsetvli` must be one that the hardware has.
pub const RISCV_CHECKS_VECTOR_TYPES: Releases = Releases::since(23);
/// A register that the user reserves takes the views of its low bits with it.
pub const RISCV_RESERVES_VIEWS: Releases = Releases::since(23);
/// A call frame beyond the reach of an offset needs a frame pointer.
pub const RISCV_LARGE_CALL_FRAMES_NEED_POINTER: Releases = Releases::since(23);
