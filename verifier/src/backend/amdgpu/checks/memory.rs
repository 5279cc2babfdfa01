//! Loads, stores and atomics.

use isa::OpcodeFlags;
use model::{Instr, Operand, release, rule};

use super::slots::REGISTER_ALIGNMENT;
use super::{Verdict, fault, nonzero};
use crate::backend::amdgpu::gpu::{Gpu, Kind};
use crate::backend::amdgpu::names::*;
use crate::rules::classes::OPERAND_REGISTER_CLASS;

rule! {
    /// AMDGPU: a memory instruction uses an offset, the GDS or offset scaling in a way that its GPU lacks.
    pub(super) static MEMORY_INSTRUCTION: Error "memory-instruction" with "-mtriple=amdgcn -mcpu=gfx803"
    bad "$vgpr0 = FLAT_LOAD_DWORD $vgpr2_vgpr3, 8, 0, implicit $exec, implicit $flat_scr"
    good "$vgpr0 = FLAT_LOAD_DWORD $vgpr2_vgpr3, 0, 0, implicit $exec, implicit $flat_scr"
}

pub(super) fn scalar_store(gpu: &Gpu, instr: Instr) -> Verdict {
    if gpu.generation == 8
        && instr.is(OpcodeFlags::MAY_STORE)
        && let Some(offset) = instr.named(SOFFSET)
        && !gpu.is_named(offset, "m0")
    {
        let message = "on gfx8, the offset of a scalar store must be `$m0`";
        return fault(&MEMORY_INSTRUCTION, offset.span(), "scalar stores must use m0 as offset register", message);
    }
    Ok(())
}

pub(super) fn flat_offset(gpu: &Gpu, instr: Instr) -> Verdict {
    let Some(offset) = nonzero(instr, OFFSET) else { return Ok(()) };
    if gpu.has("flat-inst-offsets") {
        return Ok(());
    }
    let message = "on this GPU, a flat instruction has no offset, so this must be 0";
    fault(&MEMORY_INSTRUCTION, offset.span(), "subtarget does not support offsets in flat instructions", message)
}

pub(super) fn global_data_share(gpu: &Gpu, instr: Instr) -> Verdict {
    let Some(gds) = nonzero(instr, GDS) else { return Ok(()) };
    if gpu.has("gds") {
        return Ok(());
    }
    let headline = "GDS is not supported on this subtarget";
    let message = "this GPU has no GDS, so `gds` must be 0";
    fault(&MEMORY_INSTRUCTION, gds.span(), headline, message)
}

pub(super) fn data_kinds(gpu: &Gpu, instr: Instr) -> Verdict {
    let opcode = instr.opcode();
    if !instr.is(OpcodeFlags::MAY_LOAD | OpcodeFlags::MAY_STORE)
        || (Format::SPILL.has(opcode) && Format::VALU.has(opcode))
    {
        return Ok(());
    }
    let register = |name| instr.named(name).filter(|operand| operand.is_register());
    let (result, data, second) =
        (register(VDST), register(if Format::DS.has(opcode) { DATA0 } else { VDATA }), register(DATA1));
    let is_agpr = |operand: &Operand| gpu.kind_of(operand) == Some(Kind::Agpr);
    if !gpu.is_gfx90a {
        let Some(agpr) = [result, data, second].into_iter().flatten().find(|operand| is_agpr(operand)) else {
            return Ok(());
        };
        let headline = "Invalid register class: agpr loads and stores not supported on this GPU";
        return fault(&OPERAND_REGISTER_CLASS, agpr.span(), headline, "this GPU cannot load or store AGPRs");
    }
    if !gpu.function.has(release::AMDGPU_CHECKS_CLASSES_ITSELF) {
        return Ok(());
    }
    let pairs = [
        (result.zip(data), "Invalid register class: vdata and vdst should be both VGPR or AGPR"),
        (data.zip(second), "Invalid register class: both data operands should be VGPR or AGPR"),
    ];
    for (pair, headline) in pairs {
        if let Some((one, other)) = pair.filter(|(one, other)| is_agpr(one) != is_agpr(other)) {
            let (agpr, vgpr) = if is_agpr(one) { (one, other) } else { (other, one) };
            let message = format!("this and `{}` must both be VGPRs or both be AGPRs", &gpu.function.text[vgpr.span()]);
            return fault(&OPERAND_REGISTER_CLASS, agpr.span(), headline, message);
        }
    }
    Ok(())
}

/// Some operands must be at an even register even if they are just one.
pub(super) fn even_start(gpu: &Gpu, instr: Instr) -> Verdict {
    let (name, headline) = match instr.name() {
        _ if !gpu.needs_alignment => return Ok(()),
        "DS_GWS_INIT" | "DS_GWS_SEMA_BR" | "DS_GWS_BARRIER"
            if gpu.function.has(release::AMDGPU_CHECKS_CLASSES_ITSELF) =>
        {
            (DATA0, "Subtarget requires even aligned vector registers for DS_GWS instructions")
        }
        _ if Format::MIMG.has(instr.opcode()) => {
            (VADDR, "Subtarget requires even aligned vector registers for vaddr operand of image instructions")
        }
        _ => return Ok(()),
    };
    let Some(operand) = instr.named(name) else { return Ok(()) };
    let is_even = match (operand.reg(), gpu.function.class_of(operand)) {
        (Some(reg), _) => gpu.number(reg).is_multiple_of(2),
        (None, Some(class)) => {
            let lane = operand.subreg.and_then(|part| gpu.isa.subreg_offset(part)).unwrap_or(0).div_ceil(32);
            gpu.function.subtarget.class_bits(class) > 32 && gpu.is_aligned(class) && lane.is_multiple_of(2)
        }
        (None, None) => true,
    };
    if is_even {
        return Ok(());
    }
    let message = "on this GPU, this must be an even register, or an even lane of a register of an `_align2` class";
    fault(&REGISTER_ALIGNMENT, operand.span(), headline, message)
}

pub(super) fn offset_scaling(gpu: &Gpu, instr: Instr) -> Verdict {
    let bit = gpu.scaling_bit();
    let is_scaled = |policy: &&Operand| policy.immediate().is_some_and(|bits| bits >> bit & 1 != 0);
    let Some(policy) = instr.named(CPOL).filter(is_scaled) else {
        return Ok(());
    };
    if !gpu.function.has(release::AMDGPU_GFX1250_CHECKS) {
        return Ok(());
    }
    if !gpu.has("gfx1250-insts") {
        let message = format!("bit {bit} of `cpol` scales the offset, which this GPU cannot do");
        return fault(&MEMORY_INSTRUCTION, policy.span(), "Subtarget does not support offset scaling", message);
    }
    let (opcode, has) = (instr.opcode(), |name| instr.opcode().slot_named(name).is_some());
    let is_plain_load =
        opcode.is(OpcodeFlags::MAY_LOAD) && !opcode.is(OpcodeFlags::MAY_STORE) && !opcode.name().contains("BUFFER");
    if (Format::SMRD.has(opcode) && (is_plain_load || !gpu.function.has(release::AMDGPU_SCALES_ONLY_SCALAR_LOADS)))
        || (Format::FLAT.has(opcode) && has(VADDR) && (Format::SCRATCH.has(opcode) || has(SADDR)))
    {
        return Ok(());
    }
    let message = format!("bit {bit} of `cpol` scales the offset, but this opcode has no offset register to scale");
    fault(&MEMORY_INSTRUCTION, policy.span(), "Instruction does not support offset scaling", message)
}
