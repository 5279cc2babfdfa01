//! What each generic opcode demands, in the order of llc's reports.

use super::calls::*;
use super::casts::*;
use super::memory::*;
use super::pieces::*;
use super::row::*;
use super::scalars::*;
use super::vectors::*;

pub(super) fn rows(opcode: &str) -> &'static [Rows] {
    match opcode.strip_prefix("G_").unwrap_or(opcode) {
        "ASSERT_SEXT" | "ASSERT_ZEXT" => &[ASSERT_EXTENDED],
        "ASSERT_ALIGN" => &[ASSERT_ALIGN],
        "CONSTANT" => &[SCALAR_CONSTANT, INTEGER_CONSTANT],
        "FCONSTANT" => &[SCALAR_CONSTANT, FLOAT_CONSTANT],
        "LOAD" => &[ACCESS, PLAIN_LOAD, LOAD_ORDERING],
        "SEXTLOAD" | "ZEXTLOAD" | "FPEXTLOAD" => &[ACCESS, EXTENDING_LOAD, LOAD_ORDERING],
        "STORE" => &[ACCESS, STORE, STORE_ORDERING],
        "FPTRUNCSTORE" => &[ACCESS, TRUNCATING_STORE, STORE_ORDERING],
        "PHI" => &[PHI],
        "BITCAST" => &[BOTH_TYPED, BITCAST],
        "INTTOPTR" => &[BOTH_TYPED, SAME_SHAPE, INT_TO_POINTER],
        "PTRTOINT" => &[BOTH_TYPED, SAME_SHAPE, POINTER_TO_INT],
        "ADDRSPACE_CAST" => &[BOTH_TYPED, SAME_SHAPE, ADDRESS_SPACE_CAST],
        "PTR_ADD" => &[BOTH_TYPED, POINTER_ADD],
        "PTRMASK" => &[BOTH_TYPED, POINTER_MASK],
        "SEXT" | "ZEXT" | "ANYEXT" | "FPEXT" => &[BOTH_TYPED, NO_POINTERS, SAME_SHAPE, WIDENS],
        "TRUNC" | "FPTRUNC" | "TRUNC_SSAT_S" | "TRUNC_SSAT_U" | "TRUNC_USAT_U" => {
            &[BOTH_TYPED, NO_POINTERS, SAME_SHAPE, NARROWS]
        }
        "SELECT" => &[BOTH_TYPED, DONE_IF_SCALAR_CONDITION, SAME_SHAPE],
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
        "STEP_VECTOR" => &[STEP],
        "SPLAT_VECTOR" => &[SPLAT],
        "INSERT_SUBVECTOR" => &[INSERT_SUBVECTOR],
        "EXTRACT_SUBVECTOR" => &[EXTRACT_SUBVECTOR],
        "SHUFFLE_VECTOR" => &[SHUFFLE],
        "EXTRACT_VECTOR_ELT" => &[EXTRACT_ELEMENT],
        "INSERT_VECTOR_ELT" => &[INSERT_ELEMENT],
        "DYN_STACKALLOC" => &[STACK_ALLOCATION],
        "MEMCPY" | "MEMMOVE" => &[MEMORY_COPY, COPY_TAIL_FLAG],
        "MEMCPY_INLINE" => &[MEMORY_COPY],
        "MEMSET" => &[MEMORY_SET, FILL_TAIL_FLAG],
        "MEMSET_INLINE" => &[INLINE_MEMORY_SET],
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
