//! Where the rules differ between LLVM releases.
//!
//! Every such difference is named here, and the rules ask [`Function::has`](crate::model::Function::has). Header keys
//! and keywords carry their release in their own tables.

pub(crate) use mir::Releases;

/// The newest release whose syntax, keys and checks are known. Descriptions of later ones can be imported.
pub(crate) const NEWEST_KNOWN: u32 = 22;

/// The place of the stack protector is checked.
pub(crate) const STACK_PROTECTOR_IS_CHECKED: Releases = Releases::since(20);
/// The `!range` of a load is held against the type in memory. LLVM 20 holds it against the result, which we do not.
pub(crate) const RANGE_FITS_MEMORY_TYPE: Releases = Releases::since(21);
/// The header states `isSSA`, `noPhis`, `noVRegs` and `hasFakeUses`.
pub(crate) const PROPERTIES_ARE_WRITTEN: Releases = Releases::since(20);
/// The `unwind` bit of inline asm is spelled out.
pub(crate) const ASM_UNWIND_IS_SHOWN: Releases = Releases::since(22);
/// `savePoint` and `restorePoint` are lists instead of single blocks.
pub(crate) const SAVE_POINTS_ARE_LISTS: Releases = Releases::since(22);
/// An item of `registers` has the key `flags`.
pub(crate) const REGISTERS_HAVE_FLAGS: Releases = Releases::since(20);
/// `G_SHUFFLE_VECTOR` takes and gives vectors only, so a mask needs two lanes.
pub(crate) const SHUFFLES_NEED_VECTORS: Releases = Releases::since(22);
/// A typed `COPY` accepts a physical register if any of its classes can hold the type, whatever the class's size.
pub(crate) const COPIES_TRUST_CLASS_TYPES: Releases = Releases::since(22);
/// Integer minimum and maximum refuse pointers.
pub(crate) const EXTREMA_REFUSE_POINTERS: Releases = Releases::since(22);
/// An early-clobber slot is checked for its register and its flag.
pub(crate) const EARLY_CLOBBER_IS_CHECKED: Releases = Releases::since(22);
/// The flag word of inline asm has a seventh bit, for unwinding.
pub(crate) const INLINE_ASM_MAY_UNWIND: Releases = Releases::since(22);
/// A headline of `G_BUILD_VECTOR` has a typo, and then no longer.
pub(crate) const BUILD_VECTOR_HEADLINE_HAS_TYPO: Releases = Releases::before(22);
pub(crate) const BUILD_VECTOR_HEADLINE_IS_MENDED: Releases = Releases::since(22);
/// Scalars of one size may differ in kind, as `i32` and `f32` do. The model keeps only the size.
pub(crate) const SCALARS_HAVE_KINDS: Releases = Releases::since(23);

/// The flag words of inline asm may be spelled out, as in `regdef:VGPR_32`.
pub(crate) const ASM_WORDS_HAVE_KEYWORDS: Releases = Releases::since(23);
/// The name in a block's label may be quoted.
pub(crate) const BLOCK_NAMES_MAY_BE_QUOTED: Releases = Releases::since(23);
/// AMDGPU: a triple may name the GPU, as `amdgpu9.42` does.
pub(crate) const AMDGPU_TRIPLES_NAME_THE_GPU: Releases = Releases::since(23);

/// AMDGPU: vector-to-scalar copies are checked.
pub(crate) const AMDGPU_CHECKS_COPIES: Releases = Releases::since(20);
/// AMDGPU: a frame index is no literal.
pub(crate) const AMDGPU_FRAME_INDEX_IS_FREE: Releases = Releases::since(20);
/// AMDGPU: SDWA selectors are checked, and `sext` is bit 4.
pub(crate) const AMDGPU_CHECKS_SELECTORS: Releases = Releases::since(21);
/// AMDGPU: a kernel sets up flat scratch even if no attribute says that it has calls or stack objects.
pub(crate) const AMDGPU_FLAT_SCRATCH_BY_DEFAULT: Releases = Releases::since(21);
/// AMDGPU: `"amdgpu-agpr-alloc"` splits the vector budget.
pub(crate) const AMDGPU_AGPR_ALLOCATION: Releases = Releases::since(21);
/// AMDGPU: a realigned frame has a base pointer even without fixed stack objects.
pub(crate) const AMDGPU_BASE_POINTER_FOR_ANY_REALIGNMENT: Releases = Releases::since(20);
/// AMDGPU: class and alignment are checked in every slot, against the class for the subtarget.
pub(crate) const AMDGPU_CHECKS_EVERY_SLOT: Releases = Releases::since(22);
/// AMDGPU: the limits on 64-bit DPP apply only with the feature `dpp-64bit`.
pub(crate) const AMDGPU_WIDE_DPP_NEEDS_FEATURE: Releases = Releases::since(22);
/// AMDGPU: offset scaling, packed scalar sources and `flat_scratch_base_hi` are checked.
pub(crate) const AMDGPU_GFX1250_CHECKS: Releases = Releases::since(22);

/// AArch64: the offsets of loads and stores are checked.
pub(crate) const AARCH64_CHECKS_OFFSETS: Releases = Releases::since(20);
/// AArch64: immediates that must be 0 or an `msl` shift are checked.
pub(crate) const AARCH64_CHECKS_SLOT_KINDS: Releases = Releases::since(22);
/// AArch64: `reserve-lr-for-ra` reserves `$w30` as well as `$lr`.
pub(crate) const AARCH64_RESERVES_ALL_OF_LR: Releases = Releases::since(22);
/// AArch64: a `swifterror` parameter decides what is saved, whatever the calling convention.
pub(crate) const AARCH64_SWIFT_ERROR_OVERRIDES_CONVENTION: Releases = Releases::since(22);
/// AArch64: a function that changes the streaming mode keeps a frame pointer for the unwinder.
pub(crate) const AARCH64_STREAMING_NEEDS_FRAME_POINTER: Releases = Releases::since(22);

/// X86: each convention has its own tail call opcode, so no operand's class depends on the convention.
pub(crate) const X86_TAIL_CALLS_HAVE_FIXED_CLASSES: Releases = Releases::since(22);
/// X86: Hurd's 32-bit stack is aligned to 16 bytes. Native Client, whose stack was, is gone.
pub(crate) const X86_HURD_ALIGNS_STACK: Releases = Releases::since(22);

/// Arm: the triple alone chooses the ABI, even if the CPU is of another profile.
pub(crate) const ARM_ABI_IGNORES_CPU: Releases = Releases::since(22);

/// RISC-V: the target flags of vector pseudos have the layout that we know.
pub(crate) const RISCV_VECTOR_FLAGS_ARE_KNOWN: Releases = Releases::since(21);
/// RISC-V: only a slot that can be relocated takes a symbol, and an immediate vector length has a range.
pub(crate) const RISCV_CHECKS_OPERAND_KINDS: Releases = Releases::since(22);
/// RISC-V: the class of a vector length may not include `$x0`.
pub(crate) const RISCV_VECTOR_LENGTH_EXCLUDES_X0: Releases = Releases::since(22);
