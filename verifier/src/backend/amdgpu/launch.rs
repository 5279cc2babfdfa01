//! How a function is started: the parts of `machineFunctionInfo` that llc works out when the header leaves them open.

use model::release;
use model::schema::tree::{Mapping, Value};

use super::budget;
use super::gpu::Gpu;

/// Where a function that is called finds the values that a kernel gets from the hardware.
const CALLEE_ARGUMENTS: [(&str, &str, Option<u32>); 11] = [
    ("dispatchPtr", "$sgpr4_sgpr5", None),
    ("queuePtr", "$sgpr6_sgpr7", None),
    ("implicitArgPtr", "$sgpr8_sgpr9", None),
    ("dispatchID", "$sgpr10_sgpr11", None),
    ("workGroupIDX", "$sgpr12", None),
    ("workGroupIDY", "$sgpr13", None),
    ("workGroupIDZ", "$sgpr14", None),
    ("LDSKernelId", "$sgpr15", None),
    ("workItemIDX", "$vgpr31", Some(0x3ff)),
    ("workItemIDY", "$vgpr31", Some(0x3ff << 10)),
    ("workItemIDZ", "$vgpr31", Some(0x3ff << 20)),
];

/// The feature for each size of LDS, its bytes, and the step in which they are handed out.
const LDS_SIZES: [(&str, u32, u32); 5] = [
    ("addressablelocalmemorysize32768", 32_768, 256),
    ("addressablelocalmemorysize65536", 65_536, 512),
    ("addressablelocalmemorysize163840", 163_840, 1280),
    ("addressablelocalmemorysize196608", 196_608, 1024),
    ("addressablelocalmemorysize327680", 327_680, 2048),
];

/// Whether the hardware starts a function of this calling convention, and no other function does.
pub(super) fn is_entry_convention(convention: &str) -> bool {
    match convention.strip_prefix("amdgpu_") {
        Some(kind) => !kind.starts_with("gfx") && !kind.starts_with("cs_chain"),
        None => convention == "spir_kernel",
    }
}

fn is_shader_convention(convention: &str) -> bool {
    convention.strip_prefix("amdgpu_").is_some_and(|kind| kind != "kernel" && !kind.starts_with("gfx"))
}

pub(super) fn complete(gpu: &Gpu, info: &mut Mapping) {
    info.fill_and_keep("maxKernArgAlign", Value::word(1));
    for key in ["vgprForAGPRCopy", "sgprForEXECCopy", "longBranchReservedReg"] {
        if matches!(info.scalar(key), Some("$noreg" | "")) {
            info.remove(key);
        }
    }
    if let Some(reg) = budget::vgpr_for_agpr_copy(gpu) {
        info.fill("vgprForAGPRCopy", Value::text(format!("${}", gpu.isa.reg_name(reg))));
    }
    if let Some((size, _)) = budget::pair(gpu, "amdgpu-dynamic-vgpr-block-size") {
        info.fill("dynamicVGPRBlockSize", Value::word(size));
    }
    if info.number("occupancy").unwrap_or(0) == 0 {
        let lds = info.number("ldsSize").unwrap_or(0) as u32;
        info.set("occupancy", Value::word(occupancy(gpu, lds)));
    }
    let convention = gpu.function.calling_convention().unwrap_or("ccc");
    // gfx12 has no IEEE mode bit, so the header's default gives way to that of the calling convention.
    if gpu.generation >= 12 && is_shader_convention(convention) {
        info.edit("mode", |mode| mode.fill("ieee", Value::word(false)));
    }
    info.edit("argumentInfo", |arguments| default_arguments(gpu, convention, arguments));
}

fn default_arguments(gpu: &Gpu, convention: &str, arguments: &mut Mapping) {
    let is_architected = gpu.has("architected-flat-scratch");
    let buffer = |reg| ("privateSegmentBuffer", reg, None);
    let (first, others) = match convention {
        "amdgpu_cs_chain" | "amdgpu_cs_chain_preserve"
            if gpu.function.has(release::AMDGPU_CHAINS_GET_ALL_ARGUMENTS) =>
        {
            let has_flat_scratch = is_architected || gpu.has("enable-flat-scratch");
            (
                buffer(if has_flat_scratch { "$sgpr0_sgpr1_sgpr2_sgpr3" } else { "$sgpr48_sgpr49_sgpr50_sgpr51" }),
                &CALLEE_ARGUMENTS[..],
            )
        }
        "amdgpu_cs_chain" | "amdgpu_cs_chain_preserve" => (buffer("$sgpr48_sgpr49_sgpr50_sgpr51"), &[][..]),
        "amdgpu_gfx" | "amdgpu_gfx_whole_wave" if !is_architected && !gpu.has("enable-flat-scratch") => {
            (buffer("$sgpr0_sgpr1_sgpr2_sgpr3"), &[][..])
        }
        "amdgpu_hs" | "amdgpu_gs" if gpu.generation >= 9 && !is_architected => {
            (("privateSegmentWaveByteOffset", "$sgpr5", None), &[][..])
        }
        _ if convention.starts_with("amdgpu_") || convention == "spir_kernel" => return,
        _ => (buffer("$sgpr0_sgpr1_sgpr2_sgpr3"), &CALLEE_ARGUMENTS[..]),
    };
    for (key, reg, mask) in [first].iter().chain(others) {
        let mut argument = Mapping::default();
        argument.set("reg", Value::text(*reg));
        if let Some(mask) = mask {
            argument.set("mask", Value::word(mask));
        }
        arguments.fill(key, Value::Mapping(argument));
    }
}

/// The most waves per execution unit, given the sizes that a work-group may have and the LDS that each group takes.
pub(super) fn occupancy(gpu: &Gpu, lds_per_group: u32) -> u32 {
    let (units, most) = (budget::execution_units(gpu), budget::most_waves(gpu));
    let slots = units * most;
    // From gfx10 on, a work-group may spread over two compute units.
    let compute_units = if gpu.generation >= 10 && !gpu.has("cumode") { 2 } else { 1 };
    let groups_in_lds = if lds_per_group == 0 {
        slots
    } else {
        let (_, bytes, step) = LDS_SIZES.into_iter().rfind(|(feature, ..)| gpu.has(feature)).unwrap_or(LDS_SIZES[0]);
        let step = if gpu.function.has(release::AMDGPU_OCCUPANCY_ROUNDS_LDS) { step } else { 1 };
        compute_units * bytes / step / lds_per_group.div_ceil(step)
    };
    // A group of one wave needs none of the 16 barriers.
    let groups_of = |waves: u32| {
        let barriers = if waves == 1 { slots } else { 16 * compute_units };
        (slots / waves).min(barriers).min(groups_in_lds)
    };

    let (sizes, lanes) = (budget::group_sizes(gpu), budget::lanes(gpu));
    let (smallest, largest) = (sizes.start().div_ceil(lanes), sizes.end().div_ceil(lanes));
    let (groups, with_largest) = (groups_of(smallest), largest * groups_of(largest));
    // llc looks at the largest groups, and else at the largest of which as many fit as of the smallest.
    let waves = if with_largest >= smallest * groups { with_largest } else { groups * largest.min(slots / groups) };
    waves.div_ceil(units).clamp(1, most)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// On gfx12, llc prints `ieee: true` for the first three and `ieee: false` for the others.
    #[test]
    fn a_whole_wave_function_is_no_shader() {
        let conventions = ["amdgpu_kernel", "amdgpu_gfx", "amdgpu_gfx_whole_wave", "amdgpu_ps", "amdgpu_cs_chain"];
        assert_eq!(conventions.map(is_shader_convention), [false, false, false, true, true]);
    }
}
