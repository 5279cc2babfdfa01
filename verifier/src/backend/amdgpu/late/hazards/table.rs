//! The hazards that we know. They are those that llc works around; none was tried on hardware.

use model::release;

use super::matrix::*;
use super::row::Gap::{Fixed, Varies};
use super::row::Workaround::{Drain, Other};
use super::row::{Clock, Gap, Gpus, Hazard, Pair, Primer, Side, any, apart, until, with};
use crate::backend::amdgpu::counters::{self, SA_SDST, VA_SDST, VA_VCC, VA_VDST, VM_VSRC};
use crate::backend::amdgpu::gpu::Gpu;
use crate::backend::amdgpu::late::op::{Class as C, Op, Role as R};
use crate::backend::amdgpu::late::place::File as F;
use crate::backend::amdgpu::names::*;

const fn gpus(name: &'static str, include: fn(&Gpu) -> bool) -> Gpus {
    Gpus { name, include }
}

const GFX6: Gpus = gpus("gfx6", |gpu| gpu.generation == 6);
const GFX6_AND_7: Gpus = gpus("gfx6, gfx7", |gpu| gpu.generation <= 7);
const GFX6_TO_9: Gpus = gpus("gfx6 to gfx9", |gpu| gpu.generation <= 9);
const GFX7_TO_9: Gpus = gpus("gfx7 to gfx9", |gpu| matches!(gpu.generation, 7..=9));
const GFX8_AND_9: Gpus = gpus("gfx8, gfx9", |gpu| matches!(gpu.generation, 8 | 9));
const XNACK: Gpus = gpus("gfx8 and gfx9, unless xnack is off", |gpu| gpu.generation <= 9 && gpu.may_use_xnack());
const SCALAR_XNACK: Gpus =
    gpus("gfx8 to gfx10.1, unless xnack is off", |gpu| gpu.generation <= 10 && gpu.may_use_xnack());
const GFX8_TO_10: Gpus = gpus("gfx8 to gfx10.1", |gpu| gpu.has("scalar-stores"));
const GFX9: Gpus = gpus("gfx9", |gpu| gpu.generation == 9);
const GFX908: Gpus = gpus("gfx908", |gpu| gpu.has_agprs && !gpu.is_gfx90a);
const GFX908_TO_950: Gpus = gpus("gfx908 to gfx950", |gpu| gpu.has_agprs);
const GFX90A: Gpus = gpus("gfx90a", |gpu| gpu.is_gfx90a && !gpu.has("gfx940-insts"));
const GFX90A_TO_950: Gpus = gpus("gfx90a to gfx950", |gpu| gpu.is_gfx90a && gpu.generation == 9);
const GFX94X: Gpus = gpus("gfx942, gfx950", |gpu| gpu.has("gfx940-insts"));
const GFX950: Gpus = gpus("gfx950", |gpu| gpu.has("gfx950-insts"));
const GFX10: Gpus = gpus("gfx10", |gpu| gpu.generation == 10);
const GFX101: Gpus = gpus("gfx10.1", |gpu| gpu.has("vmem-to-scalar-write-hazard"));
const CMPX_PERMLANE: Gpus = gpus("gfx10.1, gfx11, gfx12", |gpu| gpu.has("vcmpx-permlane-hazard"));
const GFX110: Gpus = gpus("gfx11.0", |gpu| gpu.has("valu-trans-use-hazard"));
const GFX11_WAVE64: Gpus = gpus("gfx11 in wave64", |gpu| gpu.generation == 11 && !gpu.is_wave32);
const GFX11_AND_12: Gpus = gpus("gfx11, gfx12", |gpu| matches!(gpu.generation, 11 | 12));
const GFX12: Gpus = gpus("gfx12", |gpu| gpu.generation == 12);
const GFX120: Gpus = gpus("gfx12.0", |gpu| {
    gpu.generation == 12 && !gpu.has("gfx1250-insts") && gpu.function.attribute("amdgpu-sgpr-hazard-wait") != Some("0")
});
const GFX125: Gpus = gpus("gfx12.5", |gpu| gpu.has("gfx1250-insts"));

const ALU: C = C::SALU.union(C::VALU);
const VECTOR_UNITS: C = C::VALU.union(C::VECTOR_IO);
const LEAVES: C = C::CALL.union(C::RETURN).union(C::INDIRECT_BRANCH);
const TOUCH: R = R::READ.union(R::WRITE);
const A_OR_B: R = R::A.union(R::B);

const VALU_WRITES_SCALAR: Side = with("a VALU writes a scalar register", C::VALU, R::WRITE, F::SCALAR);
const VALU_WRITES_SGPR: Side = with("a VALU writes an SGPR", C::VALU, R::WRITE, F::SGPR);
const VALU_WRITES_VCC: Side = with("a VALU writes `$vcc`", C::VALU, R::WRITE, F::VCC);
const VALU_WRITES_EXEC: Side = with("a VALU writes `$exec`", C::VALU, R::WRITE, F::EXEC);
const VALU_WRITES_VGPR: Side = with("a VALU writes a VGPR", C::VALU, R::RESULT, F::VGPR);
const PLAIN_VALU_WRITES: Side =
    with("a VALU that is no MFMA or dot product writes a vector register", C::VALU, R::RESULT, F::VECTOR)
        .except(C::MFMA.union(C::DOT));
const SALU_WRITES_SGPR: Side = with("an SALU writes an SGPR or `$vcc`", C::SALU, R::WRITE, F::SGPR_OR_VCC);
const SALU_WRITES_M0: Side = with("an SALU writes `$m0`", C::SALU, R::WRITE, F::M0);
const SETREG: Side = any("`S_SETREG`", C::SETREG);
const CMPX: Side = any("`V_CMPX`", C::CMPX);
const TRANS_WRITES: Side = with("a transcendental writes a VGPR", C::TRANS, R::RESULT, F::VGPR);
const MFMA_WRITES: Side = with("an MFMA writes a register", C::MFMA, R::RESULT, F::VECTOR);
const NARROW_MFMA_WRITES: Side =
    with("an MFMA below 64 bits writes a register", C::MFMA, R::RESULT, F::VECTOR).except(C::MFMA_F64);
const DOUBLE_MFMA_WRITES: Side = with("a 64-bit MFMA writes a register", C::MFMA_F64, R::RESULT, F::VECTOR);
const MFMA_READS_C: Side = with("an MFMA reads a register as C", C::MFMA, R::C, F::VECTOR);
const ACC_WRITES: Side = with("`V_ACCVGPR_WRITE` writes an AGPR", C::ACC_WRITE, R::RESULT, F::AGPR);
const WMMA_WRITES: Side = with("a WMMA writes a register", C::WMMA, R::RESULT, F::VGPR);

const VALU_READS_IT: Side = with("a VALU reads it", C::VALU, R::SOURCE, F::all());
const ALU_READS_IT: Side = with("an ALU reads it", ALU, R::SOURCE, F::all());
const MEMORY_READS_IT: Side = with("vector memory or LDS reads it", C::VMEM_OR_DS, R::SOURCE, F::VECTOR);
const PLAIN_MEMORY_READS_IT: Side = MEMORY_READS_IT.except(C::GDS.union(C::LDS_TRANSFER).union(C::M0_INDEXED));
const MFMA_READS_IT_AS_AB: Side = with("an MFMA reads it as A or B", C::MFMA, R::SOURCE.difference(R::C), F::VECTOR);
const MFMA_READS_IT_AS_C: Side = with("an MFMA reads it as C", C::MFMA, R::C, F::VECTOR);
const ACC_OVERWRITES_IT: Side = with("`V_ACCVGPR_WRITE` overwrites it", C::ACC_WRITE, R::RESULT, F::AGPR);
const OTHER_TOUCHES_IT: Side =
    with("another VALU, memory or an export reads or writes it", VECTOR_UNITS, TOUCH, F::VECTOR).except(C::MFMA);
const PARAMETER_LOAD: Side = with("an LDS parameter load overwrites it", C::PARAMETER_LOAD, R::RESULT, F::VGPR);
const WMMA_READS_IT: Side = with("a WMMA reads it as A or B", C::WMMA, A_OR_B, F::VGPR);
const OTHER_VALU_OVERWRITES_IT: Side = with("another VALU overwrites it", C::VALU, R::RESULT, F::VGPR).except(C::WMMA);
const VCCZ_BRANCH: Side = any("a branch on `vccz`", C::VCC_BRANCH);
const ASYNC_BARRIER: Side = any("`DS_ATOMIC_ASYNC_BARRIER_ARRIVE_B64`", C::ASYNC_BARRIER);
const CALL_OR_RETURN: Side = any("a call or a return", LEAVES);

#[rustfmt::skip]
pub(super) static HAZARDS: &[Hazard] = &[
    apart(GFX6, VALU_WRITES_SCALAR, with("scalar memory reads it", C::SMEM, R::READ, F::SCALAR), Fixed(4))
        .named("hazard-sgpr-smem"),
    apart(GFX6, SALU_WRITES_SGPR, with("a scalar buffer load reads it", C::SCALAR_BUFFER, R::READ, F::SCALAR), Fixed(4))
        .named("hazard-sgpr-smem"),
    apart(GFX6_TO_9, VALU_WRITES_SCALAR, with("it selects a lane", C::SELECTS_LANE, R::B, F::SCALAR), Fixed(4))
        .named("hazard-lane-select"),
    apart(GFX6_TO_9, VALU_WRITES_VCC, any("`V_DIV_FMAS`", C::DIV_FMAS), Fixed(4)).named("hazard-div-fmas"),
    apart(GFX6_TO_9, SETREG, any("`S_GETREG` or `S_SETREG` of that register", C::GETREG.union(C::SETREG)), SETREG_LANDS)
        .named("hazard-setreg"),
    apart(GFX7_TO_9, with("a buffer or flat store sends more than 64 bits", C::WIDE_STORE, R::DATA, F::VECTOR),
        with("a VALU overwrites them", C::VALU, R::RESULT, F::VECTOR), DATA_IS_SENT).named("hazard-store-data"),
    apart(GFX8_AND_9, VALU_WRITES_SCALAR, with("vector memory reads it", C::VMEM, R::READ, F::SCALAR), Fixed(5))
        .named("hazard-sgpr-vmem"),
    apart(GFX8_AND_9, with("a VALU or a load writes a VGPR", VECTOR_UNITS, R::RESULT, F::VGPR),
        with("DPP reads it", C::DPP, R::SOURCE, F::VGPR), Fixed(2)).named("hazard-vgpr-dpp"),
    apart(GFX8_AND_9, VALU_WRITES_EXEC, any("DPP", C::DPP), Fixed(5)).named("hazard-exec-dpp"),
    apart(GFX8_AND_9, SETREG, any("`S_RFE`", C::RFE), TRAP_STATUS_LANDS).named("hazard-setreg-rfe"),
    apart(GFX8_AND_9, SALU_WRITES_M0, any("a message or GDS", C::MESSAGE.union(C::GDS)), Fixed(1))
        .named("hazard-m0-message"),
    apart(GFX9, SALU_WRITES_M0,
        any("a global or scratch load into LDS, an interpolation, `S_MOVREL`, `ADDTID`, `$lds_direct` or a trace", C::LDS_TRANSFER.union(C::M0_INDEXED))
            .except(C::BUFFER), Fixed(1)).named("hazard-m0-index"),
    apart(GFX9, SALU_WRITES_M0, any("a buffer load into LDS", C::LDS_TRANSFER).except(C::FLAT), Fixed(1))
        .caution("hazard-m0-buffer-lds"),
    Hazard {
        ends: |op| op.has(R::WRITE, F::VCC),
        ..until(GFX6_TO_9, any("half of `$vcc` is written", C::WRITES_HALF_OF_VCC), VCCZ_BRANCH,
            Other("a write to all of `$vcc`", &["$vcc = S_MOV_B64 $vcc"]))
    }.named("hazard-vccz"),
    spoils_vccz("scalar memory, with no write to `$vcc` after it", |op| op.has(R::WRITE, F::VCC)).named("hazard-vccz"),
    spoils_vccz("scalar memory, with no wait for it", awaits_scalar_memory).named("hazard-vccz"),
    Hazard {
        ends: |op| op.instr.name().starts_with("S_DCACHE_WB"),
        ..until(GFX8_TO_10, any("a scalar store", C::SCALAR_STORE), any("the program ends", C::END),
            Other("`S_DCACHE_WB`", &["S_DCACHE_WB"]))
    }.caution("hazard-scalar-store"),

    // After a page fault, a whole run of accesses is replayed from its start.
    scalar_run(with("a scalar load reads a register", C::SMEM, R::READ, F::all()).except(C::STORE),
        with("a load in the same run overwrites it", C::SMEM, R::RESULT, F::all())).named("hazard-scalar-clause"),
    scalar_run(with("a scalar load", C::SMEM, R::RESULT, F::all()),
        any("an access in the same run stores, or overwrites its own source", UNREPEATABLE).except(NOT_SCALAR))
        .named("hazard-scalar-clause"),
    scalar_run(any("a scalar load overwrites its own source", C::OVERWRITES_SOURCE).except(NOT_SCALAR),
        any("the run goes on", C::SMEM)).named("hazard-scalar-clause"),
    vector_run(with("a vector load reads a register", C::VMEM, R::READ, F::all()).except(C::STORE),
        with("a load in the same run overwrites it", C::VMEM, R::RESULT, F::all())).named("hazard-vector-clause"),
    vector_run(with("a vector load", C::VMEM, R::RESULT, F::all()),
        any("an access in the same run stores, or overwrites its own source", UNREPEATABLE).except(NOT_VECTOR))
        .named("hazard-vector-clause"),
    vector_run(any("a vector load overwrites its own source", C::OVERWRITES_SOURCE).except(NOT_VECTOR),
        any("the run goes on", C::VMEM)).named("hazard-vector-clause"),

    apart(GFX908_TO_950, VALU_WRITES_EXEC, any("an MFMA", C::MFMA), Fixed(4)).named("hazard-exec-mfma"),
    apart(GFX908, VALU_WRITES_EXEC, any("`V_ACCVGPR_WRITE`", C::ACC_WRITE), Fixed(4)).named("hazard-exec-mfma"),
    apart(GFX908, VALU_WRITES_VGPR,
        with("an MFMA or `V_ACCVGPR_WRITE` reads it", C::MFMA.union(C::ACC_WRITE), R::SOURCE, F::VGPR), Fixed(2))
        .named("hazard-valu-mfma"),
    apart(GFX908, MFMA_WRITES, MFMA_READS_IT_AS_AB, Fixed(4)).named("hazard-mfma-source"),
    apart(GFX908, MFMA_WRITES, MFMA_READS_IT_AS_C, GFX908_RESULT_AS_C).named("hazard-mfma-accumulator"),
    apart(GFX908, MFMA_WRITES, with("`V_ACCVGPR_READ` reads it", C::ACC_READ, R::SOURCE, F::AGPR), PASSES_PLUS_2)
        .named("hazard-mfma-result"),
    apart(GFX908, MFMA_WRITES, ACC_OVERWRITES_IT, PASSES_LESS_1).named("hazard-mfma-result"),
    apart(GFX908, MFMA_READS_C, ACC_OVERWRITES_IT, PASSES_LESS_3).named("hazard-mfma-overwrite"),
    apart(GFX908, ACC_WRITES, MFMA_READS_IT_AS_C, Fixed(1)).named("hazard-accvgpr"),
    apart(GFX908, ACC_WRITES,
        with("`V_ACCVGPR_READ` reads it, or an MFMA as A or B", C::MFMA.union(C::ACC_READ), A_OR_B, F::AGPR), Fixed(3))
        .named("hazard-accvgpr"),
    apart(GFX908, with("`V_ACCVGPR_READ` writes a VGPR", C::ACC_READ, R::RESULT, F::VGPR), PLAIN_MEMORY_READS_IT, Fixed(2))
        .named("hazard-accvgpr-memory"),
    Hazard {
        between: Some((C::ACC_READ.union(C::ACC_WRITE), 1..=u8::MAX)),
        ..apart(GFX908, with("a VALU writes a VGPR, and an AGPR move follows", C::VALU, R::RESULT, F::VGPR),
            PLAIN_MEMORY_READS_IT, Fixed(2))
    }.named("hazard-accvgpr-memory"),

    Hazard {
        between: Some((C::MFMA_F64, 1..=u8::MAX)),
        ..apart(GFX90A, with("a VALU writes a vector register, and a 64-bit MFMA follows", C::VALU, R::RESULT, F::VECTOR),
            MEMORY_READS_IT, Fixed(2))
    }.named("hazard-mfma-f64-memory"),
    apart(GFX90A_TO_950, PLAIN_VALU_WRITES, with("an MFMA reads it", C::MFMA, R::SOURCE, F::VECTOR), Fixed(2))
        .named("hazard-valu-mfma"),
    apart(GFX90A_TO_950, MFMA_WRITES, MFMA_READS_IT_AS_C, RESULT_AS_C).named("hazard-mfma-accumulator"),
    apart(GFX90A_TO_950, NARROW_MFMA_WRITES, MFMA_READS_IT_AS_AB, RESULT_IS_READY).named("hazard-mfma-source"),
    apart(GFX90A_TO_950, NARROW_MFMA_WRITES, OTHER_TOUCHES_IT, RESULT_IS_READY).named("hazard-mfma-result"),
    apart(GFX90A_TO_950, DOUBLE_MFMA_WRITES, MFMA_READS_IT_AS_AB, DOUBLE_IS_READY).named("hazard-mfma-source"),
    apart(GFX90A_TO_950, DOUBLE_MFMA_WRITES, OTHER_TOUCHES_IT, DOUBLE_IS_READY).named("hazard-mfma-result"),
    apart(GFX90A_TO_950, MFMA_READS_C,
        with("another VALU or a load overwrites it", VECTOR_UNITS, R::RESULT, F::VECTOR).except(C::MFMA),
        UNTIL_C_IS_READ).named("hazard-mfma-overwrite"),
    apart(GFX90A_TO_950, any("a 64-bit MFMA", C::MFMA_F64), any("a 64-bit FMA", C::FMA_F64), Fixed(2))
        .named("hazard-mfma-f64-fma"),
    apart(GFX90A_TO_950, with("a dot product writes a VGPR", C::DOT, R::RESULT, F::VGPR), OTHER_TOUCHES_IT, DOT_IS_READY)
        .named("hazard-dot-result"),

    apart(GFX94X, TRANS_WRITES, with("a VALU of another kind reads it", C::VALU, R::SOURCE, F::VGPR).except(C::TRANS), Fixed(1))
        .named("hazard-trans-result"),
    apart(GFX94X, with("SDWA or `op_sel` writes a part of a VGPR", C::PARTIAL, R::RESULT, F::VGPR),
        with("a VALU reads or writes it", C::VALU, TOUCH, F::VGPR), Fixed(1)).named("hazard-partial-write"),
    Hazard {
        habit_of: Some(release::AMDGPU_PADS_PACKED_RESULTS),
        ..apart(GFX94X, with("packed math writes a VGPR", C::PACKED, R::RESULT, F::VGPR),
            with("a VALU reads or writes it", C::VALU, TOUCH, F::VGPR), Fixed(1))
    }.caution("hazard-packed-result"),
    apart(GFX94X, VALU_WRITES_SCALAR, with("a VALU reads it as a number", C::VALU, R::SOURCE.difference(R::MASK), F::all()), Fixed(2))
        .named("hazard-sgpr-valu"),
    apart(GFX94X, VALU_WRITES_SCALAR, with("a VALU reads it as a lane mask", C::VALU, R::MASK, F::all()).except(C::ADDS_CARRY), Fixed(2))
        .named("hazard-mask-valu"),
    apart(GFX94X, VALU_WRITES_SCALAR, with("a VALU reads it as its carry", C::ADDS_CARRY, R::MASK, F::all()), Fixed(2))
        .caution("hazard-carry-in"),
    apart(GFX94X, VALU_WRITES_VGPR, with("a lane of it is read", C::READS_LANE, R::A, F::VGPR), Fixed(1))
        .named("hazard-vgpr-readlane"),
    apart(GFX94X, VALU_WRITES_EXEC, any("a lane is read or written", C::READS_LANE.union(C::SELECTS_LANE)), Fixed(4))
        .named("hazard-exec-lane"),
    apart(GFX950, VALU_WRITES_VGPR, with("`V_PERMLANE` reads it", C::PERMLANE, R::SOURCE, F::VGPR), Fixed(2))
        .named("hazard-vgpr-permlane"),
    apart(GFX950, CMPX, any("`V_PERMLANE`", C::PERMLANE), Fixed(4)).named("hazard-cmpx-permlane"),

    Hazard {
        ends: |op| op.is(C::VALU.union(C::WAIT).union(C::LDS_TRANSFER)),
        ..apart(GFX10, any("a float atomic in memory", C::FLOAT_ATOMIC).except(C::DS),
            any("`S_DENORM_MODE`, with no VALU or wait between", C::DENORM_MODE), Fixed(3))
    }.named("hazard-denorm-mode"),
    apart(GFX101, any("an image instruction lists six addresses or more", C::LONG_ADDRESS_LIST),
        any("a buffer access", C::BUFFER), OFFSET_IS_SAFE).named("hazard-image-buffer"),
    Hazard {
        ends: |op| op.is(C::VALU.union(C::LDS_TRANSFER)),
        ..until(GFX101, with("vector memory or LDS reads a scalar register", C::VMEM_OR_DS, R::READ, F::SCALAR),
            with("the scalar unit overwrites it, with no VALU between", C::SALU.union(C::SMEM), R::RESULT, F::SCALAR),
            Drain(VM_VSRC))
    }.named("hazard-vmem-sgpr-overwrite"),
    Hazard {
        ends: orders_scalar_loads,
        ..until(GFX101, with("scalar memory reads an SGPR", C::SMEM, R::READ, F::SGPR_OR_VCC),
            with("a VALU overwrites it", C::VALU, R::WRITE, F::SGPR_OR_VCC),
            Other("an SALU instruction or `lgkmcnt(0)`", &["$sgpr_null = S_MOV_B32 0"]))
    }.named("hazard-smem-sgpr-overwrite"),
    Hazard {
        ends: |op| op.is(C::VALU) && op.has(R::WRITE, F::SCALAR),
        ..until(GFX101, with("an SALU, memory or an export reads `$exec`", C::SALU.union(C::VECTOR_IO), R::READ, F::EXEC).except(C::LDS_TRANSFER),
            with("a VALU overwrites it", C::VALU, R::WRITE, F::EXEC), Drain(SA_SDST))
    }.named("hazard-exec-overwrite"),
    across_branch(any("LDS or a load into it, and a branch follows", C::DS.union(C::LDS_TRANSFER)), any("vector memory", C::VMEM).except(C::LDS_TRANSFER))
        .named("hazard-lds-branch"),
    across_branch(any("vector memory, and a branch follows", C::VMEM).except(C::LDS_TRANSFER), any("LDS or a load into it", C::DS.union(C::LDS_TRANSFER)))
        .named("hazard-lds-branch"),
    Hazard {
        ends: |op| op.is(C::VALU.union(C::LDS_TRANSFER)) && !op.is(C::V_NOP),
        ..until(CMPX_PERMLANE, CMPX, any("`V_PERMLANE`", C::PERMLANE), Other("a VALU instruction other than `V_NOP`", &[]))
    }.named("hazard-cmpx-permlane"),

    Hazard {
        clock: Clock::Valus, workaround: Drain(VA_VDST), ends: is_vector_io, between: Some((C::TRANS, 0..=1)),
        ..apart(GFX110, TRANS_WRITES,
            with("a VALU reads it within 5 VALUs and 1 transcendental", C::VALU, R::SOURCE, F::VGPR), Fixed(6))
    }.named("hazard-trans-result"),
    Hazard {
        clock: Clock::Valus, workaround: Drain(VA_VDST), ends: is_vector_io,
        between: Some((C::WRITES_EXEC, 1..=u8::MAX)),
        ..apart(GFX11_WAVE64, with("a VALU writes a VGPR, an SALU `$exec`, and a VALU another VGPR", C::VALU, R::RESULT, F::VGPR),
            with("a VALU reads both", C::VALU, R::SOURCE, F::VGPR), BOTH_ARE_FORWARDED)
    }.named("hazard-partial-forwarding"),
    after_mask(with("an SALU overwrites a lane mask that a VALU has read", C::SALU, R::WRITE, F::SGPR_OR_VCC), SA_SDST)
        .named("hazard-mask-overwrite"),
    after_mask(with("a VALU overwrites such a mask in an SGPR", C::VALU, R::WRITE, F::SGPR), VA_SDST)
        .named("hazard-mask-overwrite"),
    after_mask(with("a VALU overwrites such a mask in `$vcc`", C::VALU, R::WRITE, F::VCC), VA_VCC)
        .named("hazard-mask-overwrite"),
    Hazard {
        clock: Clock::Valus, workaround: Drain(VA_VDST), ends: is_vector_io,
        ..apart(GFX11_AND_12, with("a VALU reads or writes a VGPR", C::VALU, TOUCH, F::VGPR).except(C::PARAMETER_LOAD),
            PARAMETER_LOAD, WAITVDST_COVERS)
    }.named("hazard-valu-parameter-load"),
    Hazard {
        clock: Clock::Valus, workaround: Drain(VA_VDST), ends: is_vector_io,
        ..apart(GFX11_AND_12, with("a transcendental reads or writes a VGPR", C::TRANS, TOUCH, F::VGPR), PARAMETER_LOAD, WAITVDST_IS_ZERO)
    }.named("hazard-valu-parameter-load"),
    Hazard {
        clock: Clock::Valus, workaround: Drain(VA_VDST), ends: is_vector_io, between: Some((C::TRANS, 1..=u8::MAX)),
        ..apart(GFX11_AND_12,
            with("a VALU reads or writes a VGPR, and a transcendental follows", C::VALU, TOUCH, F::VGPR).except(C::PARAMETER_LOAD),
            PARAMETER_LOAD, WAITVDST_IS_ZERO)
    }.named("hazard-valu-parameter-load"),
    Hazard {
        gap: WAITVSRC_COVERS, ends: |op| op.is(C::VALU.union(C::EXPORT).union(C::LDS_TRANSFER)),
        ..until(GFX11_AND_12, with("vector memory or LDS uses a VGPR", C::VMEM_OR_DS, TOUCH, F::VGPR),
            PARAMETER_LOAD, Drain(VM_VSRC))
    }.named("hazard-vmem-parameter-load"),
    valus_apart(GFX11_AND_12, WMMA_WRITES, WMMA_READS_IT, Fixed(1)).named("hazard-wmma-source"),
    valus_apart(GFX12, WMMA_WRITES, with("a sparse WMMA reads it as its index", C::SPARSE, R::C, F::VGPR), Fixed(1))
        .named("hazard-wmma-index"),

    after_read(SALU_WRITES_SGPR, ALU_READS_IT, SA_SDST, is_scalar_io).named("hazard-salu-sgpr"),
    after_read(SALU_WRITES_SGPR, CALL_OR_RETURN, SA_SDST, is_scalar_io).named("hazard-salu-sgpr"),
    after_read(VALU_WRITES_SGPR, VALU_READS_IT, VA_SDST, awaits_sgprs).named("hazard-valu-sgpr"),
    after_read(VALU_WRITES_SGPR, CALL_OR_RETURN, VA_SDST, awaits_sgprs).named("hazard-valu-sgpr"),
    after_read(VALU_WRITES_VCC, VALU_READS_IT, VA_VCC, awaits_vcc).named("hazard-valu-vcc"),
    after_read(VALU_WRITES_VCC, CALL_OR_RETURN, VA_VCC, awaits_vcc).named("hazard-valu-vcc"),

    valus_apart(GFX125, TRANS_WRITES, with("a VALU of another kind reads it", C::VALU, R::SOURCE, F::VGPR).except(C::TRANS), Fixed(1))
        .named("hazard-trans-result"),
    valus_apart(GFX125, with("a transcendental reads a VGPR", C::TRANS, R::SOURCE, F::VGPR),
        with("a VALU of another kind overwrites it", C::VALU, R::RESULT, F::VGPR).except(C::TRANS), Fixed(1))
        .named("hazard-trans-overwrite"),
    valus_apart(GFX125, WMMA_WRITES, WMMA_READS_IT, WMMA_IS_OVER).named("hazard-wmma-source"),
    valus_apart(GFX125, WMMA_WRITES, with("another VALU reads it", C::VALU, R::SOURCE, F::VGPR).except(C::WMMA), WMMA_IS_OVER)
        .named("hazard-wmma-result"),
    valus_apart(GFX125, WMMA_WRITES, with("a sparse WMMA reads it as its index", C::SPARSE, R::C, F::VGPR), WMMA_IS_OVER)
        .named("hazard-wmma-index"),
    valus_apart(GFX125, with("a WMMA writes a register, or reads it as A or B", C::WMMA, A_OR_B.union(R::RESULT), F::VGPR),
        OTHER_VALU_OVERWRITES_IT, WMMA_IS_OVER).named("hazard-wmma-overwrite"),
    valus_apart(GFX125, with("a sparse WMMA reads its index", C::SPARSE, R::C, F::VGPR), OTHER_VALU_OVERWRITES_IT, WMMA_IS_OVER)
        .named("hazard-wmma-overwrite"),
    Hazard {
        gap: STATUS_IS_READ, ends: |op| counters::DEPENDENCIES.iter().all(|&field| op.drains(field)),
        ..until(GFX125, any("a VALU", C::VALU), any("`S_GETREG` of the status, the state or the exception flags", C::GETREG),
            Other("`S_WAITCNT_DEPCTR 0`", &["S_WAITCNT_DEPCTR 0"]))
    }.named("hazard-valu-getreg"),
    until(GFX125, any("vector memory or LDS", C::VMEM_OR_DS), ASYNC_BARRIER, Drain(VM_VSRC)).named("hazard-async-barrier"),
    until(GFX125, ASYNC_BARRIER, any("a VALU, vector memory or LDS", VECTOR_UNITS), Drain(VM_VSRC)).named("hazard-async-barrier"),
];

const UNREPEATABLE: C = C::STORE.union(C::OVERWRITES_SOURCE);
const NOT_SCALAR: C = VECTOR_UNITS.union(C::SALU).union(C::CALL).union(C::ASM);
const NOT_VECTOR: C = NOT_SCALAR.difference(C::VMEM).union(C::SMEM);

/// llc looks this far back along a run.
const RUN_LENGTH: Gap = Fixed(5);

const fn scalar_run(producer: Side, consumer: Side) -> Hazard {
    let workaround = Other("an instruction of another kind", &["S_NOP 0"]);
    Hazard { workaround, ends: |op| !op.is(C::SMEM), ..apart(SCALAR_XNACK, producer, consumer, RUN_LENGTH) }
}

const fn vector_run(producer: Side, consumer: Side) -> Hazard {
    Hazard { gpus: XNACK, ends: |op| !op.is(C::VMEM), ..scalar_run(producer, consumer) }
}

/// A scalar load that returns can corrupt `vccz`, and only a later write to `$vcc` restores it.
const fn spoils_vccz(producer: &'static str, ends: fn(&Op) -> bool) -> Hazard {
    let workaround = Other("`lgkmcnt(0)` and then a write to `$vcc`", &["S_WAITCNT 127", "$vcc = S_MOV_B64 $vcc"]);
    Hazard { ends, ..until(GFX6_AND_7, any(producer, C::SMEM), VCCZ_BRANCH, workaround) }
}

const fn valus_apart(gpus: Gpus, producer: Side, consumer: Side, gap: Gap) -> Hazard {
    Hazard { clock: Clock::Valus, ..apart(gpus, producer, consumer, gap) }
}

const fn across_branch(producer: Side, consumer: Side) -> Hazard {
    Hazard {
        between: Some((C::BRANCH, 1..=u8::MAX)),
        ends: |op| op.is(C::VMEM_OR_DS) || (op.instr.name() == "S_WAITCNT_VSCNT" && op.number() == Some(0)),
        ..until(GFX101, producer, consumer, Other("`vscnt(0)`", &["S_WAITCNT_VSCNT undef $sgpr_null, 0"]))
    }
}

const fn after_mask(producer: Side, field: counters::Field) -> Hazard {
    Hazard { primer: Some(Primer::MaskRead), ..until(GFX11_WAVE64, producer, ALU_READS_IT, Drain(field)) }
}

const fn after_read(producer: Side, consumer: Side, field: counters::Field, ends: fn(&Op) -> bool) -> Hazard {
    Hazard { primer: Some(Primer::PairRead), ends, ..until(GFX120, producer, consumer, Drain(field)) }
}

fn is_vector_io(op: &Op) -> bool {
    op.is(C::VECTOR_IO)
}

/// These wait for every write to an SGPR.
fn is_scalar_io(op: &Op) -> bool {
    op.is(C::SMEM | C::BUFFER | C::IMAGE)
}

fn awaits_sgprs(op: &Op) -> bool {
    is_scalar_io(op) || (op.is(C::SALU) && op.has(R::SOURCE, F::SGPR))
}

fn awaits_vcc(op: &Op) -> bool {
    is_scalar_io(op) || (op.is(C::SALU) && op.has(R::SOURCE, F::VCC))
}

fn awaits_scalar_memory(op: &Op) -> bool {
    let [.., lgkmcnt] = counters::waitcnt(6);
    op.instr.name() == "S_WAITCNT" && op.number().and_then(|operand| lgkmcnt.get(operand)) == Some(0)
}

fn orders_scalar_loads(op: &Op) -> bool {
    let [.., lgkmcnt] = counters::waitcnt(10);
    match op.instr.name() {
        "S_WAITCNT" => op.number().and_then(|operand| lgkmcnt.get(operand)) == Some(0),
        "S_WAITCNT_LGKMCNT" => op.number() == Some(0),
        _ => op.is(C::SALU) && !op.is(C::NO_OP) && !Format::SOPP.has(op.instr.opcode()),
    }
}

/// The hardware register that an `S_SETREG` or `S_GETREG` names.
pub(super) fn hardware_register(op: &Op) -> Option<i64> {
    op.instr.named_immediate(SIMM16).map(|operand| operand & 63)
}

const SETREG_LANDS: Gap = Varies {
    words: "2; before gfx8, 1 between two writes",
    most: 2,
    of: |pair| {
        if hardware_register(pair.producer) == hardware_register(pair.consumer) {
            if pair.gpu.generation < 8 && pair.consumer.is(C::SETREG) { 1 } else { 2 }
        } else {
            0
        }
    },
};

const TRAP_STATUS_LANDS: Gap = Varies {
    words: "1 after a write to TRAPSTS",
    most: 1,
    of: |pair| if hardware_register(pair.producer) == Some(3) { 1 } else { 0 },
};

const STATUS_IS_READ: Gap = Varies {
    words: "",
    most: 1,
    of: |pair| if matches!(hardware_register(pair.consumer), Some(2 | 4 | 17 | 18)) { 1 } else { 0 },
};

const DATA_IS_SENT: Gap = Varies {
    words: "1, or 2 from gfx942 on; one less if `soffset` is a register",
    most: 2,
    of: |pair| {
        if pair.producer.instr.named(SOFFSET).is_some_and(|offset| offset.is_register()) {
            u8::from(pair.gpu.has("gfx940-insts"))
        } else if pair.gpu.has("gfx940-insts") {
            2
        } else {
            1
        }
    },
};

const DOT_IS_READY: Gap = Varies {
    words: "3, or 0 if the same opcode accumulates",
    most: 3,
    of: |pair| {
        let accumulates = pair.consumed.is_some_and(|access| access.role.intersects(R::C | R::WRITE));
        if accumulates && pair.producer.instr.opcode() == pair.consumer.instr.opcode() { 0 } else { 3 }
    },
};

const OFFSET_IS_SAFE: Gap = Varies {
    words: "1 if its offset has bit 1 or 2",
    most: 1,
    of: |pair| if pair.consumer.instr.named_immediate(OFFSET).is_some_and(|offset| offset & 6 != 0) { 1 } else { 0 },
};

const WAITVDST_COVERS: Gap = Varies {
    words: "or a `waitvdst` no greater than the number of VALUs between",
    most: 15,
    of: |pair| pair.consumer.instr.named_immediate(WAITVDST).map_or(0, |count| count.clamp(0, 15) as u8),
};

/// Transcendentals finish out of order, so a count proves nothing.
const WAITVDST_IS_ZERO: Gap = Varies {
    words: "a `waitvdst` of 0, or 15 VALUs",
    most: 15,
    of: |pair| if pair.consumer.instr.named_immediate(WAITVDST).is_some_and(|count| count != 0) { 15 } else { 0 },
};

const WAITVSRC_COVERS: Gap = Varies {
    words: "a VALU, or a `waitvsrc` of 0",
    most: 1,
    of: |pair| if pair.consumer.drains(VM_VSRC) { 0 } else { 1 },
};

const BOTH_ARE_FORWARDED: Gap = Varies {
    words: "or more than 2 VALUs between the writes or 4 after them",
    most: 8,
    of: |pair| if straddles_exec_write(pair) { 8 } else { 0 },
};

/// Whether the consumer's latest source was written soon after a change of `$exec`, and the producer's soon before it.
/// This looks only within a block.
fn straddles_exec_write(pair: &Pair) -> bool {
    let (first, last) = (pair.producer.instr, pair.consumer.instr);
    let between = pair.ops.get(first.id().index() + 1..last.id().index());
    let Some(between) = between.filter(|between| between.len() <= 64 && first.block() == last.block()) else {
        return false;
    };
    let writes_source = |op: &Op| {
        let is_source = |place| pair.consumer.accesses(R::SOURCE, F::VGPR).any(|it| it.place.overlaps(place));
        op.is(C::VALU) && op.accesses(R::RESULT, F::VGPR).any(|result| is_source(result.place))
    };
    let rewrites = |op: &Op| {
        op.accesses(R::RESULT, F::VGPR).any(|it| pair.consumed.is_some_and(|source| source.place.overlaps(it.place)))
    };
    let valus = |ops: &[Op]| ops.iter().filter(|op| op.is(C::VALU)).count();
    between.iter().rposition(writes_source).is_some_and(|second| {
        let (gap, after) = (&between[..second], &between[second + 1..]);
        gap.iter().any(|op| op.is(C::WRITES_EXEC))
            && valus(gap) <= 2
            && valus(after) <= 4
            && !between.iter().any(rewrites)
    })
}
