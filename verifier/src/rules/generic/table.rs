//! What each generic opcode demands, in the order of llc's reports. A row gives the operand to blame, the test for
//! the fault, llc's headline and our message.

use mir::body::{MemoryFlags, OperandKind, Ordering};

use super::view::View;
use super::{GENERIC_OPERAND, GENERIC_TYPE, LAST, MEMORY, OPCODE, Row, Test};
use crate::release::{BUILD_VECTOR_HEADLINE_IS_MENDED, EXTREMA_REFUSE_POINTERS, RANGE_FITS_MEMORY_TYPE, SCALARS_HAVE_KINDS, SHUFFLES_NEED_VECTORS};

type Rows = &'static [Row];

pub(super) fn rows(opcode: &str) -> &'static [Rows] {
    match opcode.strip_prefix("G_").unwrap_or(opcode) {
        "ASSERT_SEXT" | "ASSERT_ZEXT" => &[ASSERT_EXTENDED],
        "ASSERT_ALIGN" => &[ASSERT_ALIGN],
        "CONSTANT" => &[SCALAR_CONSTANT, INTEGER_CONSTANT],
        "FCONSTANT" => &[SCALAR_CONSTANT, FLOAT_CONSTANT],
        "LOAD" => &[ACCESS, PLAIN_LOAD, LOAD_ORDERING],
        "SEXTLOAD" | "ZEXTLOAD" => &[ACCESS, EXTENDING_LOAD, LOAD_ORDERING],
        "STORE" => &[ACCESS, STORE],
        "PHI" => &[PHI],
        "BITCAST" => &[BOTH_TYPED, BITCAST],
        "INTTOPTR" => &[BOTH_TYPED, SAME_SHAPE, INT_TO_POINTER],
        "PTRTOINT" => &[BOTH_TYPED, SAME_SHAPE, POINTER_TO_INT],
        "ADDRSPACE_CAST" => &[BOTH_TYPED, SAME_SHAPE, ADDRESS_SPACE_CAST],
        "PTR_ADD" => &[BOTH_TYPED, POINTER_ADD],
        "PTRMASK" => &[BOTH_TYPED, POINTER_MASK],
        "SEXT" | "ZEXT" | "ANYEXT" | "FPEXT" => &[BOTH_TYPED, NO_POINTERS, SAME_SHAPE, WIDENS],
        "TRUNC" | "FPTRUNC" | "TRUNC_SSAT_S" | "TRUNC_SSAT_U" | "TRUNC_USAT_U" => &[BOTH_TYPED, NO_POINTERS, SAME_SHAPE, NARROWS],
        "SELECT" => &[BOTH_TYPED, SCALAR_CONDITION_IS_FREE, SAME_SHAPE],
        "MERGE_VALUES" => &[MERGE],
        "UNMERGE_VALUES" => &[UNMERGE],
        "BUILD_VECTOR" => &[BUILD_VECTOR],
        "BUILD_VECTOR_TRUNC" => &[BUILD_VECTOR_TRUNC],
        "CONCAT_VECTORS" => &[CONCAT],
        "ICMP" | "FCMP" => &[COMPARE],
        "SCMP" | "UCMP" => &[THREE_WAY_COMPARE],
        "EXTRACT" => &[EXTRACT],
        "INSERT" => &[INSERT],
        "JUMP_TABLE" => &[JUMP_TABLE],
        "BRJT" => &[TABLE_BRANCH],
        "INTRINSIC" => &[INTRINSIC, NO_MEMORY, NOT_CONVERGENT],
        "INTRINSIC_CONVERGENT" => &[INTRINSIC, NO_MEMORY, CONVERGENT],
        "INTRINSIC_W_SIDE_EFFECTS" => &[INTRINSIC, SIDE_EFFECTS, NOT_CONVERGENT],
        "INTRINSIC_CONVERGENT_W_SIDE_EFFECTS" => &[INTRINSIC, SIDE_EFFECTS, CONVERGENT],
        "SEXT_INREG" => &[SEXT_INREG],
        "BSWAP" => &[BYTE_SWAP],
        "VSCALE" => &[VSCALE],
        "STEP_VECTOR" => &[STEP, SCALABLE_RESULT, STEP_ELEMENT],
        "SPLAT_VECTOR" => &[SCALABLE_RESULT, SPLAT],
        "INSERT_SUBVECTOR" => &[INSERT_SUBVECTOR],
        "EXTRACT_SUBVECTOR" => &[EXTRACT_SUBVECTOR],
        "SHUFFLE_VECTOR" => &[SHUFFLE],
        "EXTRACT_VECTOR_ELT" => &[EXTRACT_ELEMENT],
        "INSERT_VECTOR_ELT" => &[INSERT_ELEMENT],
        "DYN_STACKALLOC" => &[STACK_ALLOCATION],
        "MEMCPY" | "MEMMOVE" => &[MEMORY_COPY, COPY_TAIL_FLAG],
        "MEMCPY_INLINE" => &[MEMORY_COPY],
        "MEMSET" => &[MEMORY_SET, FILL_TAIL_FLAG],
        "BZERO" => &[MEMORY_ZERO, FILL_TAIL_FLAG],
        "UBSANTRAP" => &[UBSAN_TRAP],
        "VECREDUCE_SEQ_FADD" | "VECREDUCE_SEQ_FMUL" => &[REDUCTION, SEQUENTIAL_REDUCTION],
        "SMIN" | "SMAX" | "UMIN" | "UMAX" => &[EXTREMUM],
        "SBFX" | "UBFX" => &[BITFIELD],
        "SHL" | "LSHR" | "ASHR" | "ROTL" | "ROTR" => &[SHIFT],
        "LROUND" | "LLROUND" => &[BOTH_TYPED, ROUND, SAME_SHAPE],
        "IS_FPCLASS" => &[FLOAT_CLASS],
        "PREFETCH" => &[PREFETCH],
        "PTRAUTH_GLOBAL_VALUE" => &[SIGNED_GLOBAL],
        "CONSTANT_POOL" => &[CONSTANT_POOL],
        other if other.starts_with("VECREDUCE_") => &[REDUCTION],
        _ => &[],
    }
}

const fn types(blame: usize, fails: fn(View) -> bool, headline: &'static str, message: &'static str) -> Row {
    Row { rule: &GENERIC_TYPE, headline, message, test: Test::At(blame, fails), stops: false, shows_operand: false }
}

const fn operand(blame: usize, fails: fn(View) -> bool, headline: &'static str, message: &'static str) -> Row {
    Row { rule: &GENERIC_OPERAND, ..types(blame, fails, headline, message) }
}

const fn stop(row: Row) -> Row {
    Row { stops: true, ..row }
}

const fn shown(row: Row) -> Row {
    Row { shows_operand: true, ..row }
}

const fn done_if(test: fn(View) -> bool) -> Row {
    stop(types(OPCODE, test, "", ""))
}

const fn like_first_source(headline: &'static str) -> Row {
    let test = Test::Each(2, |g, index| g.ty(index) != g.ty(1));
    Row { test, ..types(OPCODE, |_| false, headline, "needs sources of one type, but the first is {1} and this is {this}") }
}

const ALL_OR_NONE: &str = "operand types must be all-vector or all-scalar";
const SAME_LANES: &str = "operand types must preserve number of vector elements";
const VECTOR_RESULT: Row = stop(types(0, |g| !g.ty(0).is_vector(), "Destination type must be a vector", "gives a vector, not {0}"));

const BOTH_TYPED: Rows = &[done_if(|g| g.ty(0).is_missing() || g.ty(1).is_missing())];
const SCALAR_CONDITION_IS_FREE: Rows = &[done_if(|g| !g.ty(1).is_vector())];
const SAME_SHAPE: Rows = &[
    types(1, |g| g.ty(0).is_vector() != g.ty(1).is_vector(), ALL_OR_NONE, "needs both or neither of {0} and {1} to be vectors"),
    types(1, |g| g.ty(0).is_vector() && g.ty(1).is_vector() && g.ty(0).shape() != g.ty(1).shape(), SAME_LANES, "needs {0} and {1} to have the same number of lanes"),
];

const ASSERT_EXTENDED: Rows = &[
    stop(operand(2, |g| g.imm(2).is_none(), "{op} expects an immediate operand #2", "takes its width as an immediate")),
    stop(operand(2, |g| g.imm(2) < Some(1), "{op} size must be >= 1", "needs a width of at least 1")),
    stop(operand(2, |g| g.imm(2) >= Some(g.ty(1).element_bits() as i64), "{op} size must be less than source bit width", "needs a width less than that of {1}")),
    stop(operand(1, |g| g.changes_bank(), "{op} cannot change register bank", "needs its source to be in the bank of its result")),
    operand(1, |g| g.class(0).is_some() && g.class(0) != g.class(1), "{op} source and destination register classes must match", "needs its source to have the class of its result"),
];
const ASSERT_ALIGN: Rows = &[operand(2, |g| g.imm(2).is_some_and(|alignment| alignment < 1), "alignment immediate must be >= 1", "needs an alignment of at least 1")];

const SCALAR_CONSTANT: Rows = &[types(0, |g| g.ty(0).is_vector(), "Instruction cannot use a vector result type", "cannot define a vector; use G_BUILD_VECTOR")];
const INTEGER_CONSTANT: Rows = &[
    stop(operand(1, |g| g.integer(1).is_none(), "G_CONSTANT operand must be cimm", "takes a typed integer, such as `i32 1`")),
    types(1, |g| g.integer(1).is_some_and(|(bits, _)| bits != g.ty(0).bits()), "inconsistent constant size", "needs a constant as wide as its result, {0}"),
];
const FLOAT_CONSTANT: Rows = &[
    stop(operand(1, |g| g.float_bits(1).is_none(), "G_FCONSTANT operand must be fpimm", "takes a typed float, such as `float 1.0`")),
    types(1, |g| g.float_bits(1) != Some(g.ty(0).bits()), "inconsistent constant size", "needs a constant as wide as its result, {0}"),
];

const ACCESS: Rows = &[
    types(1, |g| !g.ty(1).is_pointer(), "Generic memory instruction must access a pointer", "needs a pointer as its address, but this is {1}"),
    stop(operand(MEMORY, |g| g.memory().len() != 1, "Generic instruction accessing memory must have one mem operand", "needs exactly one memory operand after `::`")),
];
const PLAIN_LOAD: Rows = &[
    types(MEMORY, |g| g.memory_type(0).surely_reaches(g.ty(0), 8, 1), "load memory size cannot exceed result size", "reads more than its result, {0}, can hold"),
    types(MEMORY, |g| g.has(RANGE_FITS_MEMORY_TYPE) && g.range_bits().is_some_and(|bits| {
        let (loaded, result) = (g.memory_type(0), g.ty(0));
        !loaded.element().is_scalar() || loaded.element_bits() != bits || loaded.is_scalar() != result.is_scalar() || (result.is_vector() && loaded.lanes() != result.lanes())
    }), "range is incompatible with the result type", "has a `!range` that does not fit what it loads into {0}"),
];
const EXTENDING_LOAD: Rows = &[
    types(MEMORY, |g| g.memory_type(0).surely_reaches(g.ty(0), 1, 0), "Generic extload must have a narrower memory type", "must read less than its result, {0}"),
];
const LOAD_ORDERING: Rows = &[
    operand(MEMORY, |g| matches!(g.memory()[0].ordering, Some(Ordering::Release | Ordering::AcquireRelease)), "atomic load cannot use release ordering", "cannot be `release` or `acq_rel`"),
];
const STORE: Rows = &[
    types(MEMORY, |g| g.memory_type(0).surely_reaches(g.ty(0), 8, 1), "store memory size cannot exceed value size", "writes more than its value, {0}, has"),
    operand(MEMORY, |g| matches!(g.memory()[0].ordering, Some(Ordering::Acquire | Ordering::AcquireRelease)), "atomic store cannot use acquire ordering", "cannot be `acquire` or `acq_rel`"),
];

const PHI: Rows = &[
    types(0, |g| g.ty(0).is_missing() || (1..g.count()).any(|index| g.is_register(index) && g.ty(index) != g.ty(0)), "Generic Instruction G_PHI has operands with incompatible/missing types", "needs one type for its result, which is {0}, and all of its inputs"),
];

const BITCAST: Rows = &[
    types(1, |g| g.ty(0).is_pointer() != g.ty(1).is_pointer(), "bitcast cannot convert between pointers and other types", "cannot turn {1} into {0}; use G_PTRTOINT or G_INTTOPTR"),
    types(1, |g| g.ty(0).size() != g.ty(1).size(), "bitcast sizes must match", "cannot turn {1} into {0}, which has another size"),
    types(1, |g| g.ty(0) == g.ty(1) && !g.has(SCALARS_HAVE_KINDS), "bitcast must change the type", "must change the type, but both sides are {0}; use COPY"),
];
const INT_TO_POINTER: Rows = &[
    types(0, |g| !g.ty(0).has_pointers(), "inttoptr result type must be a pointer", "gives a pointer, not {0}"),
    types(1, |g| g.ty(1).has_pointers(), "inttoptr source type must not be a pointer", "takes an integer, not {1}"),
];
const POINTER_TO_INT: Rows = &[
    types(1, |g| !g.ty(1).has_pointers(), "ptrtoint source type must be a pointer", "takes a pointer, not {1}"),
    types(0, |g| g.ty(0).has_pointers(), "ptrtoint result type must not be a pointer", "gives an integer, not {0}"),
];
const ADDRESS_SPACE_CAST: Rows = &[
    stop(types(1, |g| !g.ty(0).has_pointers() || !g.ty(1).has_pointers(), "addrspacecast types must be pointers", "converts between pointers, not from {1} to {0}")),
    types(1, |g| g.ty(0).address_space() == g.ty(1).address_space(), "addrspacecast must convert different address spaces", "must change the address space, but goes from {1} to {0}"),
];
const POINTER_ADD: Rows = &[
    done_if(|g| g.ty(2).is_missing()),
    types(1, |g| !g.ty(1).has_pointers(), "gep first operand must be a pointer", "needs a pointer as its base, but this is {1}"),
    types(2, |g| g.ty(2).has_pointers(), "gep offset operand must not be a pointer", "needs an integer as its offset, but this is {2}"),
    types(2, |g| g.index_bits(g.ty(1)).is_some_and(|bits| bits != g.ty(2).element_bits()), "gep offset operand must match index size for address space", "needs an offset as wide as an index into {1}, but this is {2}"),
];
const POINTER_MASK: Rows = &[
    done_if(|g| g.ty(2).is_missing()),
    types(0, |g| !g.ty(0).has_pointers(), "ptrmask result type must be a pointer", "gives a pointer, not {0}"),
    types(2, |g| g.ty(2).has_pointers(), "ptrmask mask type must be an integer", "needs an integer as its mask, but this is {2}"),
    stop(types(2, |g| g.ty(0).is_vector() != g.ty(2).is_vector(), ALL_OR_NONE, "needs both or neither of {0} and {2} to be vectors")),
    types(2, |g| g.ty(0).shape() != g.ty(2).shape(), SAME_LANES, "needs {0} and {2} to have the same number of lanes"),
];

const NO_POINTERS: Rows = &[types(1, |g| g.ty(0).has_pointers() || g.ty(1).has_pointers(), "Generic extend/truncate can not operate on pointers", "does not work on pointers, but goes from {1} to {0}")];
const WIDENS: Rows = &[types(1, |g| g.ty(0).element_bits() <= g.ty(1).element_bits(), "Generic extend has destination type no larger than source", "must widen, but goes from {1} to {0}")];
const NARROWS: Rows = &[types(1, |g| g.ty(0).element_bits() >= g.ty(1).element_bits(), "Generic truncate has destination type no smaller than source", "must narrow, but goes from {1} to {0}")];

const MERGE: Rows = &[
    types(0, |g| g.ty(0).is_vector() || g.ty(1).is_vector(), "G_MERGE_VALUES cannot operate on vectors", "does not work on vectors; use G_BUILD_VECTOR or G_CONCAT_VECTORS"),
    types(0, |g| g.ty(0).bits() != g.ty(1).bits() * g.sources(), "G_MERGE_VALUES result size is inconsistent", "gives {0}, but its {1} sources add up to another size"),
    like_first_source("G_MERGE_VALUES source types do not match"),
];
const UNMERGE_SIZE: &str = "takes {last}, but its {0} results add up to another size";
const UNMERGE: Rows = &[
    types(0, |g| (1..g.count() - 1).any(|index| g.ty(index) != g.ty(0)), "G_UNMERGE_VALUES destination types do not match", "needs all of its results to have one type"),
    types(LAST, |g| {
        let (part, whole) = (g.ty(0), g.last());
        let elements_fit = whole.element() == part.element() || whole.has_pointers();
        part.is_vector() && !(whole.is_vector() && elements_fit && whole.size() == (part.bits() * g.sources(), part.is_scalable()))
    }, "G_UNMERGE_VALUES source operand does not match vector destination operands", "takes {last}, which is not its {0} results end to end"),
    done_if(|g| g.ty(0).is_vector() || g.last().size() == (g.ty(0).bits() * g.sources(), false)),
    types(LAST, |g| g.last().is_vector(), "G_UNMERGE_VALUES vector source operand does not match scalar destination operands", UNMERGE_SIZE),
    types(LAST, |g| !g.last().is_vector(), "G_UNMERGE_VALUES scalar source operand does not match scalar destination operands", UNMERGE_SIZE),
];
const BUILD_VECTOR: Rows = &[
    stop(types(0, |g| !g.ty(0).is_vector() || g.ty(1).is_vector(), "G_BUILD_VECTOR must produce a vector from scalar operands", "makes a vector from scalars, not {0} from {1}")),
    types(1, |g| g.ty(0).element() != g.ty(1), "G_BUILD_VECTOR result element type must match source type", "cannot make {0} from {1}"),
    types(0, |g| g.ty(0).lanes() != g.sources() && !g.has(BUILD_VECTOR_HEADLINE_IS_MENDED), "G_BUILD_VECTOR must have an operand for each elemement", "needs one source for each lane of {0}"),
    types(0, |g| g.ty(0).lanes() != g.sources() && g.has(BUILD_VECTOR_HEADLINE_IS_MENDED), "G_BUILD_VECTOR must have an operand for each element", "needs one source for each lane of {0}"),
    like_first_source("G_BUILD_VECTOR source operand types are not homogeneous"),
];
const BUILD_VECTOR_TRUNC: Rows = &[
    types(0, |g| !g.ty(0).is_vector() || g.ty(1).is_vector(), "G_BUILD_VECTOR_TRUNC must produce a vector from scalar operands", "makes a vector from scalars, not {0} from {1}"),
    like_first_source("G_BUILD_VECTOR_TRUNC source operand types are not homogeneous"),
    types(1, |g| g.ty(1).bits() <= g.ty(0).element_bits(), "G_BUILD_VECTOR_TRUNC source operand types are not larger than dest elt type", "needs sources wider than the elements of {0}, but this is {1}"),
];
const CONCAT: Rows = &[
    types(0, |g| !g.ty(0).is_vector() || !g.ty(1).is_vector(), "G_CONCAT_VECTOR requires vector source and destination operands", "makes a vector from vectors, not {0} from {1}"),
    operand(OPCODE, |g| g.sources() < 2, "G_CONCAT_VECTOR requires at least 2 source operands", "needs at least two sources"),
    like_first_source("G_CONCAT_VECTOR source operand types are not homogeneous"),
    types(0, |g| u64::from(g.ty(0).shape().0) != u64::from(g.ty(1).shape().0) * g.sources() || g.ty(0).is_scalable() != g.ty(1).is_scalable(), "G_CONCAT_VECTOR num dest and source elements should match", "gives {0}, but its {1} sources add up to another number of lanes"),
];

const COMPARE: Rows = &[types(0, |g| g.ty(0).shape() != g.ty(2).shape(), "Generic vector icmp/fcmp must preserve number of lanes", "gives one lane for each lane of {2}, but its result is {0}")];
const THREE_WAY_COMPARE: Rows = &[
    stop(types(1, |g| g.ty(1).has_pointers(), "Generic scmp/ucmp does not support pointers as operands", "compares integers, not {1}")),
    stop(types(0, |g| g.ty(0).has_pointers(), "Generic scmp/ucmp does not support pointers as a result", "gives an integer, not {0}")),
    stop(types(0, |g| g.ty(0).element_bits() < 2, "Result type must be at least 2 bits wide", "gives -1, 0 or 1, which {0} cannot hold")),
    types(0, |g| g.ty(0).shape() != g.ty(1).shape(), "Generic vector scmp/ucmp must preserve number of lanes", "gives one lane for each lane of {1}, but its result is {0}"),
];

const EXTRACT: Rows = &[
    stop(operand(1, |g| !g.is_register(1), "extract source must be a register", "extracts from a register")),
    stop(operand(2, |g| g.imm(2).is_none(), "extract offset must be a constant", "takes its offset as an immediate")),
    types(1, |g| g.ty(0).bits() == g.ty(1).bits(), "extract source must be larger than result", "must take a part, but {0} is as large as {1}"),
    types(2, |g| g.imm(2).is_some_and(|offset| offset.saturating_add(g.ty(0).bits() as i64) > g.ty(1).bits() as i64), "extract reads past end of register", "reads {0} at this offset, which is past the end of {1}"),
];
const INSERT: Rows = &[
    stop(operand(2, |g| !g.is_register(2), "insert source must be a register", "inserts a register")),
    stop(operand(3, |g| g.imm(3).is_none(), "insert offset must be a constant", "takes its offset as an immediate")),
    types(2, |g| g.ty(0).bits() <= g.ty(2).bits(), "inserted size must be smaller than total register", "must replace a part, but {2} is not smaller than {0}"),
    types(3, |g| g.imm(3).is_some_and(|offset| offset.saturating_add(g.ty(2).bits() as i64) > g.ty(0).bits() as i64), "insert writes past end of register", "writes {2} at this offset, which is past the end of {0}"),
];

const JUMP_TABLE: Rows = &[
    operand(1, |g| !matches!(g.kind(1), Some(OperandKind::JumpTable(_))), "G_JUMP_TABLE source operand must be a jump table index", "takes a `%jump-table`"),
    types(0, |g| !g.ty(0).is_pointer(), "G_JUMP_TABLE dest operand must have a pointer type", "gives a pointer, not {0}"),
];
const TABLE_BRANCH: Rows = &[
    types(0, |g| !g.ty(0).is_pointer(), "G_BRJT src operand 0 must be a pointer type", "needs a pointer to the table, but this is {0}"),
    operand(1, |g| !matches!(g.kind(1), Some(OperandKind::JumpTable(_))), "G_BRJT src operand 1 must be a jump table index", "takes a `%jump-table` here"),
    types(2, |g| !g.is_register(2) || g.ty(2).is_pointer(), "G_BRJT src operand 2 must be a scalar reg type", "needs a scalar register as its index"),
];

const INTRINSIC: Rows = &[stop(operand(OPCODE, |g| g.intrinsic().is_none(), "G_INTRINSIC first src operand must be an intrinsic ID", "needs `intrinsic(@llvm...)` as its first source"))];
const NO_MEMORY: Rows = &[stop(operand(OPCODE, |g| g.intrinsic().is_some_and(|it| it.accesses_memory()), "{op} used with intrinsic that accesses memory", "is for intrinsics that do not access memory; this one needs the `_W_SIDE_EFFECTS` opcode"))];
const SIDE_EFFECTS: Rows = &[stop(operand(OPCODE, |g| g.intrinsic().is_some_and(|it| !it.accesses_memory()), "{op} used with readnone intrinsic", "is for intrinsics that access memory; this one needs the opcode without `_W_SIDE_EFFECTS`"))];
const NOT_CONVERGENT: Rows = &[operand(OPCODE, |g| g.intrinsic().is_some_and(|it| it.is_convergent()), "{op} used with a convergent intrinsic", "is for intrinsics that are not convergent; this one needs the `_CONVERGENT` opcode")];
const CONVERGENT: Rows = &[operand(OPCODE, |g| g.intrinsic().is_some_and(|it| !it.is_convergent()), "{op} used with a non-convergent intrinsic", "is for convergent intrinsics; this one needs the opcode without `_CONVERGENT`")];

const SEXT_INREG: Rows = &[
    stop(operand(2, |g| g.imm(2).is_none(), "G_SEXT_INREG expects an immediate operand #2", "takes its width as an immediate")),
    operand(2, |g| g.imm(2) < Some(1), "G_SEXT_INREG size must be >= 1", "needs a width of at least 1"),
    operand(2, |g| g.imm(2) >= Some(g.ty(1).element_bits() as i64), "G_SEXT_INREG size must be less than source bit width", "needs a width less than that of {1}"),
];
const BYTE_SWAP: Rows = &[types(0, |g| g.ty(0).element_bits() % 16 != 0, "G_BSWAP size must be a multiple of 16 bits", "needs an even number of bytes, but this is {0}")];

const VSCALE: Rows = &[
    stop(operand(1, |g| g.integer(1).is_none(), "G_VSCALE operand must be cimm", "takes a typed integer, such as `i64 4`")),
    operand(1, |g| matches!(g.integer(1), Some((_, 0))), "G_VSCALE immediate cannot be zero", "cannot multiply by 0"),
];
const SCALABLE_RESULT: Rows = &[stop(types(0, |g| !g.ty(0).is_scalable(), "Destination type must be a scalable vector", "gives a scalable vector, not {0}"))];
const STEP: Rows = &[
    stop(operand(1, |g| g.integer(1).is_none(), "operand must be cimm", "takes a typed integer, such as `i32 1`")),
    stop(operand(1, |g| matches!(g.integer(1), Some((_, ..=0))), "step must be > 0", "needs a positive step")),
];
const STEP_ELEMENT: Rows = &[
    stop(types(0, |g| g.ty(0).has_pointers(), "Destination element type must be scalar", "gives integers, not {0}")),
    types(1, |g| g.integer(1).is_some_and(|(bits, _)| bits != g.ty(0).element_bits()), "step bitwidth differs from result type element bitwidth", "needs a step as wide as the elements of {0}"),
];
const SPLAT: Rows = &[
    stop(types(1, |g| !g.ty(1).is_scalar() && !g.ty(1).is_pointer(), "Source type must be a scalar or pointer", "repeats a scalar or a pointer, not {1}")),
    types(1, |g| g.ty(0).element_bits() > g.ty(1).bits(), "Element type of the destination must be the same size or smaller than the source type", "needs a source at least as wide as the elements of {0}, but this is {1}"),
];

const INSERT_SUBVECTOR: Rows = &[
    stop(operand(1, |g| !g.is_register(1), "G_INSERT_SUBVECTOR first source must be a register", "inserts into a register")),
    stop(operand(2, |g| !g.is_register(2), "G_INSERT_SUBVECTOR second source must be a register", "inserts a register")),
    stop(operand(3, |g| g.imm(3).is_none(), "G_INSERT_SUBVECTOR index must be an immediate", "takes its index as an immediate")),
    VECTOR_RESULT,
    stop(types(2, |g| !g.ty(2).is_vector(), "Second source must be a vector", "inserts a vector, not {2}")),
    stop(types(2, |g| g.ty(0).element() != g.ty(2).element(), "Element type of vectors must be the same", "cannot insert {2} into {0}, which has other elements")),
    stop(types(2, |g| g.ty(0).is_scalable() != g.ty(2).is_scalable(), "Vector types must both be fixed or both be scalable", "needs both or neither of {2} and {0} to be scalable")),
    stop(types(2, |g| g.ty(2).lanes() > g.ty(0).lanes(), "Second source must be smaller than destination vector", "cannot insert {2} into the smaller {0}")),
    stop(operand(3, |g| g.imm(3).is_some_and(|at| !(at as u64).is_multiple_of(g.ty(2).lanes())), "Index must be a multiple of the second source vector's minimum vector length", "needs an index that is a multiple of the lanes of {2}")),
    operand(3, |g| !g.imm_in(3, 0, (g.ty(0).lanes() - g.ty(2).lanes()) as i64), "Subvector type and index must not cause insert to overrun the vector being inserted into", "writes {2} at this index, which is outside {0}"),
];
const EXTRACT_SUBVECTOR: Rows = &[
    stop(operand(1, |g| !g.is_register(1), "G_EXTRACT_SUBVECTOR first source must be a register", "extracts from a register")),
    stop(operand(2, |g| g.imm(2).is_none(), "G_EXTRACT_SUBVECTOR index must be an immediate", "takes its index as an immediate")),
    VECTOR_RESULT,
    stop(types(1, |g| !g.ty(1).is_vector(), "Source must be a vector", "extracts from a vector, not {1}")),
    stop(types(1, |g| g.ty(0).element() != g.ty(1).element(), "Element type of vectors must be the same", "cannot extract {0} from {1}, which has other elements")),
    stop(types(1, |g| g.ty(0).is_scalable() != g.ty(1).is_scalable(), "Vector types must both be fixed or both be scalable", "needs both or neither of {0} and {1} to be scalable")),
    stop(types(1, |g| g.ty(0).lanes() > g.ty(1).lanes(), "Destination vector must be smaller than source vector", "cannot extract {0} from the smaller {1}")),
    stop(operand(2, |g| g.imm(2).is_some_and(|at| !(at as u64).is_multiple_of(g.ty(0).lanes())), "Index must be a multiple of the destination vector's minimum vector length", "needs an index that is a multiple of the lanes of {0}")),
    operand(2, |g| !g.imm_in(2, 0, (g.ty(1).lanes() - g.ty(0).lanes()) as i64), "Destination type and index must not cause extract to overrun the source vector", "reads {0} at this index, which is outside {1}"),
];
const SHUFFLE: Rows = &[
    stop(operand(3, |g| g.mask().is_none(), "Incorrect mask operand type for G_SHUFFLE_VECTOR", "needs a `shufflemask(...)` here")),
    types(2, |g| g.ty(1) != g.ty(2), "Source operands must be the same type", "needs sources of one type, but they are {1} and {2}"),
    types(1, |g| g.ty(1).element() != g.ty(0).element(), "G_SHUFFLE_VECTOR cannot change element type", "cannot make {0} from {1}"),
    done_if(|g| g.has(SHUFFLES_NEED_VECTORS) && g.ty(1).element() != g.ty(0).element()),
    stop(types(1, |g| g.has(SHUFFLES_NEED_VECTORS) && !g.ty(1).is_vector(), "G_SHUFFLE_VECTOR must have vector src", "shuffles vectors, not {1}")),
    stop(types(0, |g| g.has(SHUFFLES_NEED_VECTORS) && !g.ty(0).is_vector(), "G_SHUFFLE_VECTOR must have vector dst", "gives a vector, not {0}")),
    types(3, |g| g.mask().is_some_and(|mask| mask.len() as u64 != g.ty(0).lanes()), "Wrong result type for shufflemask", "needs one mask entry for each lane of {0}"),
    Row {
        test: Test::Times(3, |g| g.mask().into_iter().flatten().filter(|&&lane| i64::from(lane as i32) >= 2 * g.ty(1).lanes() as i64).count()),
        ..operand(3, |_| false, "Out of bounds shuffle index", "picks a lane that two {1} sources do not have")
    },
];
const VECTOR_INDEX: &str = "needs an index of the target's own width, but this is {last}";
const EXTRACT_ELEMENT: Rows = &[
    stop(types(0, |g| !g.ty(0).is_scalar() && !g.ty(0).is_pointer(), "Destination type must be a scalar or pointer", "gives one element, not {0}")),
    stop(types(1, |g| !g.ty(1).is_vector(), "First source must be a vector", "extracts from a vector, not {1}")),
    types(2, |g| !g.is_vector_index(2), "Index type must match VectorIdxTy", VECTOR_INDEX),
];
const INSERT_ELEMENT: Rows = &[
    VECTOR_RESULT,
    stop(types(1, |g| g.ty(1) != g.ty(0), "Destination type and vector type must match", "needs its vector, {1}, to have the type of its result, {0}")),
    stop(types(2, |g| !g.ty(2).is_scalar() && !g.ty(2).is_pointer(), "Inserted element must be a scalar or pointer", "inserts one element, not {2}")),
    types(3, |g| !g.is_vector_index(3), "Index type must match VectorIdxTy", VECTOR_INDEX),
];

const STACK_ALLOCATION: Rows = &[
    stop(types(0, |g| !g.ty(0).is_pointer(), "dst operand 0 must be a pointer type", "gives a pointer, not {0}")),
    stop(types(1, |g| !g.is_register(1) || !g.ty(1).is_scalar(), "src operand 1 must be a scalar reg type", "needs a scalar register as its size")),
    operand(2, |g| g.imm(2).is_none(), "src operand 2 must be an immediate type", "takes its alignment as an immediate"),
];
const OTHER_SPACE: &str = "has a memory operand in another address space than this {this}";
const MEMORY_COPY: Rows = &[
    stop(operand(MEMORY, |g| g.memory().len() != 2, "memcpy/memmove must have 2 memory operands", "needs two memory operands")),
    stop(operand(MEMORY, |g| !g.only(0, MemoryFlags::STORE) || !g.only(1, MemoryFlags::LOAD), "wrong memory operand types", "needs a `store`, then a `load`")),
    operand(MEMORY, |g| g.memory_type(0).bits().div_ceil(8) != g.memory_type(1).bits().div_ceil(8), "inconsistent memory operand sizes", "needs two memory operands of one size"),
    stop(types(0, |g| !g.ty(0).is_pointer() || !g.ty(1).is_pointer(), "memory instruction operand must be a pointer", "copies between pointers, not from {1} to {0}")),
    types(0, |g| g.spaces_differ(0), "inconsistent store address space", OTHER_SPACE),
    types(1, |g| g.spaces_differ(1), "inconsistent load address space", OTHER_SPACE),
];
const COPY_TAIL_FLAG: Rows = &[operand(3, |g| !g.imm_in(3, 0, 1), "'tail' flag (operand 3) must be an immediate 0 or 1", "needs 0 or 1 here, for a tail call")];
const MEMORY_SET: Rows = &[
    stop(operand(MEMORY, |g| g.memory().len() != 1, "memset must have 1 memory operand", "needs one memory operand")),
    stop(operand(MEMORY, |g| !g.only(0, MemoryFlags::STORE), "memset memory operand must be a store", "needs a `store`")),
    stop(types(0, |g| !g.ty(0).is_pointer(), "memset operand must be a pointer", "needs a pointer, not {0}")),
    types(0, |g| g.spaces_differ(0), "inconsistent memset address space", OTHER_SPACE),
];
const MEMORY_ZERO: Rows = &[
    stop(operand(MEMORY, |g| g.memory().len() != 1, "bzero must have 1 memory operand", "needs one memory operand")),
    stop(operand(MEMORY, |g| !g.only(0, MemoryFlags::STORE), "bzero memory operand must be a store", "needs a `store`")),
    stop(types(0, |g| !g.ty(0).is_pointer(), "bzero operand must be a pointer", "needs a pointer, not {0}")),
    types(0, |g| g.spaces_differ(0), "inconsistent bzero address space", OTHER_SPACE),
];
const FILL_TAIL_FLAG: Rows = &[operand(LAST, |g| !g.imm_in(g.count() - 1, 0, 1), "'tail' flag (last operand) must be an immediate 0 or 1", "needs 0 or 1 here, for a tail call")];

const UBSAN_TRAP: Rows = &[
    stop(shown(operand(0, |g| g.imm(0).is_none(), "Crash kind must be an immediate", "takes an immediate"))),
    shown(operand(0, |g| !g.imm_in(0, -128, 127), "Crash kind must be 8 bit wide", "takes a number from -128 to 127")),
];
const REDUCTION: Rows = &[types(0, |g| !g.ty(0).is_scalar(), "Vector reduction requires a scalar destination type", "gives a scalar, not {0}")];
const SEQUENTIAL_REDUCTION: Rows = &[
    types(1, |g| !g.ty(1).is_scalar(), "Sequential FADD/FMUL vector reduction requires a scalar 1st operand", "starts from a scalar, not {1}"),
    types(2, |g| !g.ty(2).is_vector(), "Sequential FADD/FMUL vector reduction must have a vector 2nd operand", "reduces a vector, not {2}"),
];
const EXTREMUM: Rows = &[types(0, |g| g.has(EXTREMA_REFUSE_POINTERS) && g.ty(0).has_pointers(), "Generic smin/smax/umin/umax does not support pointer operands", "compares integers, not {0}")];
const BITFIELD: Rows = &[types(0, |g| g.ty(0).is_vector(), "Bitfield extraction is not supported on vectors", "does not work on vectors such as {0}")];
const SHIFT: Rows = &[types(2, |g| g.ty(1).is_vector() != g.ty(2).is_vector(), "Shifts and rotates require operands to be either all scalars or all vectors", "needs both or neither of {1} and {2} to be vectors")];
const ROUND: Rows = &[
    stop(types(1, |g| g.ty(1).is_pointer(), "Source operand must not be a pointer type", "rounds a float, not {1}")),
    stop(types(0, |g| g.ty(0).is_pointer(), "Destination operand must not be a pointer type", "gives an integer, not {0}")),
    types(0, |g| g.ty(1).is_scalar() && g.ty(0).is_vector(), "All register operands must have scalar types", "cannot make the vector {0} from {1}"),
    done_if(|g| g.ty(1).is_scalar()),
];
const FLOAT_CLASS: Rows = &[
    stop(types(0, |g| !g.ty(0).element().is_scalar(), "Destination must be a scalar or vector of scalars", "gives booleans, not {0}")),
    stop(types(1, |g| !g.ty(1).element().is_scalar(), "Source must be a scalar or vector of scalars", "tests floats, not {1}")),
    stop(types(1, |g| g.ty(0).is_vector() != g.ty(1).is_vector(), ALL_OR_NONE, "needs both or neither of {0} and {1} to be vectors")),
    stop(types(1, |g| g.ty(0).shape() != g.ty(1).shape(), SAME_LANES, "needs {0} and {1} to have the same number of lanes")),
    stop(operand(2, |g| g.imm(2).is_none(), "floating-point class set (operand 2) must be an immediate", "takes its classes as an immediate")),
    operand(2, |g| !g.imm_in(2, 0, 1023), "Incorrect floating-point class set (operand 2)", "takes a set of classes from 0 to 1023"),
];
const PREFETCH: Rows = &[
    stop(shown(types(0, |g| !g.ty(0).is_pointer(), "addr operand must be a pointer", "needs a pointer, not {0}"))),
    stop(shown(operand(1, |g| !g.imm_in(1, 0, 1), "rw operand must be an immediate 0-1", "needs 0 (read) or 1 (write) here"))),
    stop(shown(operand(2, |g| !g.imm_in(2, 0, 3), "locality operand must be an immediate 0-3", "needs a locality from 0 to 3"))),
    shown(operand(3, |g| !g.imm_in(3, 0, 1), "cache type operand must be an immediate 0-1", "needs 0 (instructions) or 1 (data) here")),
];
const SIGNED_GLOBAL: Rows = &[shown(types(1, |g| !g.is_register(1) || !g.ty(1).is_pointer(), "addr operand must be a pointer", "needs a pointer, not {1}"))];
const CONSTANT_POOL: Rows = &[
    operand(1, |g| !matches!(g.kind(1), Some(OperandKind::Constant(_))), "Src operand 1 must be a constant pool index", "takes a `%const`"),
    types(0, |g| !g.ty(0).is_pointer(), "Dst operand 0 must be a pointer", "gives a pointer, not {0}"),
];
