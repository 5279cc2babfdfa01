//! Reserved registers: the special ones, those that the header names, and all beyond the function's budget.
//!
//! The waves that share an execution unit share its register file. The more waves a function must allow, the fewer
//! registers it may use.

use std::ops::RangeInclusive;

use isa::{Os, Reg};
use model::{Reserved, release};

use super::gpu::{Gpu, Kind};
use super::launch;
use crate::backend::{frame, members};

const GRAPHICS_STAGES: [&str; 6] = ["amdgpu_vs", "amdgpu_ls", "amdgpu_hs", "amdgpu_es", "amdgpu_gs", "amdgpu_ps"];

pub(super) fn reserve(gpu: &Gpu, reserved: &mut Reserved) {
    let (function, info) = (gpu.function, gpu.info());
    for &unit in &gpu.lookups.always_reserved {
        reserved.add_unit(unit);
    }
    // A placeholder stands in for each of these until a register is chosen.
    for (stated, placeholder) in
        [(info.scratch_descriptor, "private_rsrc_reg"), (info.frame_pointer, "fp_reg"), (info.stack_pointer, "sp_reg")]
    {
        match stated {
            Some((reg, _)) => reserved.add(reg),
            None => reserved.add_named(placeholder),
        }
    }
    let set_aside = info.sgpr_for_exec_copy.iter().chain(&info.long_branch_register).chain(&info.whole_wave_registers);
    for &(reg, _) in set_aside {
        reserved.add(reg);
    }
    if has_base_pointer(gpu) {
        reserved.add_named("sgpr34");
    }

    let budget = Budget::of(gpu);
    // With an unknown CPU the budget is a guess. Unless an attribute lowers it, no CPU's is below these.
    let is_plain = ["amdgpu-num-vgpr", "amdgpu-num-sgpr", "amdgpu-waves-per-eu"]
        .iter()
        .all(|key| function.attribute(key).is_none());
    for (kind, limit, least) in
        [(Kind::Sgpr, budget.sgprs, 80), (Kind::Vgpr, budget.vgprs, 63), (Kind::Agpr, budget.agprs, 0)]
    {
        if function.cpu_is_known {
            reserved.add_units(gpu.lookups.units_from(kind, limit));
        } else {
            reserved.add_maybe_units(gpu.lookups.units_from(kind, if is_plain { least } else { 0 }));
        }
    }
    let for_agpr_copy = info.vgpr_for_agpr_copy.map(|(reg, _)| reg);
    if !function.cpu_is_known {
        // Whether an implicit `$vcc` is all of it depends on the wave size.
        for reg in gpu.isa.reg_named("vcc").into_iter().chain(for_agpr_copy) {
            reserved.add_maybe(reg);
        }
    } else if let Some(last) = vgpr_for_agpr_copy(gpu) {
        reserved.add(for_agpr_copy.unwrap_or(last));
    }
}

/// The VGPR through which AGPRs are copied if the header names none. Only gfx908 needs one.
pub(super) fn vgpr_for_agpr_copy(gpu: &Gpu) -> Option<Reg> {
    let last = || members(gpu.isa, "vgpr_32").take(Budget::of(gpu).vgprs as usize).last();
    (gpu.has_agprs && !gpu.is_gfx90a).then(last)?
}

fn has_base_pointer(gpu: &Gpu) -> bool {
    let function = gpu.function;
    let is_bottom_of_stack = gpu.info().is_entry_function
        || function.calling_convention().is_some_and(|convention| convention.starts_with("amdgpu_cs_chain"));
    // Where the stack may not be realigned, its objects lose their alignment, but the header's own figure stands.
    let stated = || function.header.get("frameInfo")?.get("maxAlignment")?.integer();
    let alignment = function.attribute("alignstack").and_then(number).unwrap_or(16);
    let is_realigned = if frame::may_be_realigned(function) {
        frame::is_realigned(function, 16)
    } else {
        stated().is_some_and(|stated| stated > alignment.into())
    };
    let needs_one =
        function.has(release::AMDGPU_BASE_POINTER_FOR_ANY_REALIGNMENT) || function.frame.has_fixed_objects();
    is_realigned && needs_one && !is_bottom_of_stack
}

struct Budget {
    sgprs: u32,
    vgprs: u32,
    agprs: u32,
}

impl Budget {
    fn of(gpu: &Gpu) -> Budget {
        let waves = waves(gpu);
        let vectors = vector_budget(gpu, &waves);
        let asked_agprs =
            if gpu.function.has(release::AMDGPU_AGPR_ALLOCATION) { pair(gpu, "amdgpu-agpr-alloc") } else { None };
        let (vgprs, agprs) = match asked_agprs {
            _ if !gpu.is_gfx90a => (vectors, if gpu.has_agprs { vectors } else { 0 }),
            None => (vectors.div_ceil(2), vectors / 2),
            Some((least, most)) => {
                let least = least.min(256).next_multiple_of(4).min(vectors);
                let vgprs = (vectors - least).min(256);
                (vgprs, (vectors - vgprs).min(most.unwrap_or(u32::MAX).max(least)))
            }
        };
        Budget { sgprs: scalar_budget(gpu, &waves), vgprs, agprs }
    }
}

/// An attribute such as `"amdgpu-waves-per-eu"="2,4"`, whose second number is optional.
pub(super) fn pair(gpu: &Gpu, attribute: &str) -> Option<(u32, Option<u32>)> {
    let mut numbers = gpu.function.attribute(attribute)?.split(',').map(number);
    Some((numbers.next()??, numbers.next().flatten()))
}

fn number(written: &str) -> Option<u32> {
    mir::yaml::integer(written.trim())?.try_into().ok()
}

pub(super) fn most_waves(gpu: &Gpu) -> u32 {
    match gpu.generation {
        _ if gpu.is_gfx90a => 8,
        ..10 => 10,
        _ if gpu.has("gfx10-3-insts") => 16,
        _ => 20,
    }
}

pub(super) fn lanes(gpu: &Gpu) -> u32 {
    if gpu.is_wave32 { 32 } else { 64 }
}

/// The numbers of work-items that a work-group may have.
pub(super) fn group_sizes(gpu: &Gpu) -> RangeInclusive<u32> {
    let is_shader = gpu.function.calling_convention().is_some_and(|convention| GRAPHICS_STAGES.contains(&convention));
    match pair(gpu, "amdgpu-flat-work-group-size") {
        Some((least, Some(most))) if (1..=most).contains(&least) && most <= 1024 => least..=most,
        _ if is_shader => 1..=lanes(gpu),
        _ => 1..=1024,
    }
}

/// The execution units over which a work-group spreads.
pub(super) fn execution_units(gpu: &Gpu) -> u32 {
    let has_four_units = gpu.has("gfx1250-insts") && gpu.function.has(release::AMDGPU_GFX1250_CHECKS);
    if gpu.generation >= 10 && gpu.has("cumode") && !has_four_units { 2 } else { 4 }
}

/// The numbers of waves per execution unit that the function must allow.
pub(super) fn waves(gpu: &Gpu) -> RangeInclusive<u32> {
    let lds = pair(gpu, "amdgpu-lds-size").map_or(0, |(least, _)| least);
    let most = launch::occupancy(gpu, lds);
    let least = group_sizes(gpu).end().div_ceil(lanes(gpu)).div_ceil(execution_units(gpu)).min(most);
    match pair(gpu, "amdgpu-waves-per-eu").map(|(low, high)| (low, high.unwrap_or(most_waves(gpu)))) {
        Some((low, high)) if (least..=most).contains(&low) && (low..=most_waves(gpu)).contains(&high) => {
            low..=high.min(most)
        }
        _ => least..=most,
    }
}

fn round_down(value: u32, granule: u32) -> u32 {
    value / granule * granule
}

/// The registers that the waves of one execution unit share, and the steps in which each takes them.
pub(super) struct RegisterFile {
    pub size: u32,
    pub granule: u32,
    pub addressable: u32,
}

/// VGPRs and AGPRs together.
pub(super) fn vector_file(gpu: &Gpu) -> RegisterFile {
    let scale = if gpu.is_wave32 { 2 } else { 1 };
    let (size, granule, addressable) = match gpu.generation {
        _ if gpu.is_gfx90a => (512, 8, 512),
        ..10 => (256, 4 * scale, 256),
        _ if gpu.has("allocate1_5xvgprs") || gpu.has("1536-physical-vgprs") => (768 * scale, 12 * scale, 256),
        _ if gpu.has("1024-addressable-vgprs") => (512 * scale, 8 * scale, 512 * scale),
        _ if gpu.has("gfx10-3-insts") => (512 * scale, 8 * scale, 256),
        _ => (512 * scale, 4 * scale, 256),
    };
    dynamic_block(gpu).map_or(RegisterFile { size, granule, addressable }, |block| RegisterFile {
        size,
        granule: block,
        addressable: 8 * block,
    })
}

fn dynamic_block(gpu: &Gpu) -> Option<u32> {
    let (block, _) = pair(gpu, "amdgpu-dynamic-vgpr-block-size")?;
    if gpu.is_gfx90a {
        return None;
    }
    matches!(block, 16 | 32).then_some(block)
}

fn vector_budget(gpu: &Gpu, waves: &RangeInclusive<u32>) -> u32 {
    let RegisterFile { size: file, granule, addressable } = vector_file(gpu);
    if dynamic_block(gpu).is_some() && gpu.function.has(release::AMDGPU_DYNAMIC_VGPRS_IGNORE_OCCUPANCY) {
        return pair(gpu, "amdgpu-num-vgpr").map_or(addressable, |(asked, _)| asked.min(addressable));
    }
    let share = |waves: u32| round_down(file / waves, granule);
    let most = share(*waves.start()).min(addressable);
    let Some((asked, _)) = pair(gpu, "amdgpu-num-vgpr") else { return most };
    // Occupancy falls in steps as registers are added. The request is raised to the lowest count on the step that
    // has the most waves wanted, or on the last step if the instruction set cannot address that many registers.
    let occupancy = |registers: u32| (file / registers.next_multiple_of(granule)).min(most_waves(gpu));
    let wanted = (*waves.end()).max(occupancy(addressable));
    let least = (1..=addressable)
        .step_by(granule as usize)
        .find(|&registers| share(occupancy(registers)) >= share(wanted))
        .filter(|&registers| registers > 1)
        .unwrap_or(0);
    let asked = if gpu.is_gfx90a && asked != most { asked.saturating_mul(2) } else { asked };
    asked.max(least).min(most)
}

fn scalar_budget(gpu: &Gpu, waves: &RangeInclusive<u32>) -> u32 {
    let (file, granule, allocatable, addressable) =
        if gpu.generation >= 8 { (800, 16, 112, 102) } else { (512, 8, 104, 104) };
    let for_traps = if gpu.has("trap-handler") { 16 } else { 0 };
    let share = |waves: u32| round_down((file / waves).saturating_sub(for_traps), granule);
    let (mut most, least, addressable) = match gpu.generation {
        10.. => (108, 0, 106),
        _ => {
            let least = if *waves.end() >= most_waves(gpu) { 0 } else { (share(waves.end() + 1) + 1).min(addressable) };
            (share(*waves.start()).min(allocatable), least, share(*waves.start()).min(addressable))
        }
    };
    let overhead = scalar_overhead(gpu);
    if let Some((asked, _)) = pair(gpu, "amdgpu-num-sgpr").filter(|&(asked, _)| asked > overhead) {
        most = Some(asked.max(preloaded_sgprs(gpu))).filter(|asked| (least..=most).contains(asked)).unwrap_or(most);
    }
    if gpu.has("sgpr-init-bug") {
        most = 96;
    }
    most.saturating_sub(overhead).min(addressable)
}

/// The SGPRs that `vcc`, `xnack_mask` and `flat_scratch` take from the budget.
fn scalar_overhead(gpu: &Gpu) -> u32 {
    let function = gpu.function;
    let initialises_scratch = matches!(function.calling_convention(), Some("amdgpu_kernel" | "spir_kernel"))
        && matches!(function.subtarget.triple().os(), Os::AmdHsa | Os::Mesa3d)
        && gpu.has("flat-address-space")
        && (function.has(release::AMDGPU_FLAT_SCRATCH_BY_DEFAULT)
            || ["amdgpu-calls", "amdgpu-stack-objects"].iter().any(|key| function.attribute(key).is_some()))
        && function.attribute("amdgpu-no-flat-scratch-init").is_none();
    let has_flat_scratch = initialises_scratch || gpu.has("architected-flat-scratch");
    match gpu.generation {
        10.. => 2,
        8.. if has_flat_scratch => 6,
        7 if has_flat_scratch => 4,
        _ if gpu.may_use_xnack() => 4,
        _ => 2,
    }
}

fn preloaded_sgprs(gpu: &Gpu) -> u32 {
    let function = gpu.function;
    let classes = gpu.info().arguments.iter().filter_map(|&reg| gpu.isa.base_class(reg));
    classes
        .filter(|&class| !gpu.kinds.includes_vectors(class))
        .map(|class| function.subtarget.class_bits(class) / 32)
        .sum()
}
