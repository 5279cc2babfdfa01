//! Occupancy: the waves that fit in one execution unit, given their registers and their work-group's LDS.

use isa::{OpcodeFlags, Os, Reg};
use model::{Allowance, Occupancy, Operand, release};
use rustc_hash::FxHashSet;

use super::gpu::{Gpu, Kind};
use super::{budget, launch};

/// The most SGPRs for 10 waves, for 9, and so on, in releases that do not go by the size of the register file.
const SGPR_STEPS_FROM_GFX8: &[u32] = &[80, 88, 100];
const SGPR_STEPS_BEFORE_GFX8: &[u32] = &[48, 56, 64, 72, 80];

pub(super) fn of(gpu: &Gpu, peak: &dyn Fn(&str) -> usize, dynamic_lds: u32) -> Option<Occupancy> {
    let function = gpu.function;
    gpu.chip.as_ref()?;
    let named: FxHashSet<Reg> = function.operands.iter().filter_map(Operand::reg).collect();
    let used = |kind: Kind| highest(gpu, &named, kind).max(peak(kind.name()).min(1 << 20) as u32);
    let (sgprs, vgprs, agprs) = (used(Kind::Sgpr), used(Kind::Vgpr), used(Kind::Agpr));
    let number = |key| function.info(key).and_then(|it| u32::try_from(it.integer()?).ok());
    let lds_bytes = number("ldsSize").unwrap_or(0).saturating_add(dynamic_lds);
    let (most_waves, for_groups, special) =
        (budget::most_waves(gpu), launch::occupancy(gpu, 0), special_sgprs(gpu, &named));

    let limits = |[sgprs, vgprs, agprs]: [u32; 3]| {
        [(Kind::Vgpr.name(), for_vectors(gpu, vgprs, agprs)), (Kind::Sgpr.name(), for_scalars(gpu, sgprs + special))]
    };
    let for_lds = launch::occupancy(gpu, lds_bytes);
    // The limits that no register changes. Each includes the one that it is compared with, and counts only if lower.
    let fixed = [
        ("LDS", Some(for_lds).filter(|&waves| waves < for_groups).unwrap_or(most_waves)),
        ("work-group size", for_groups),
        ("amdgpu-waves-per-eu", Some(*budget::waves(gpu).end()).filter(|&waves| waves < for_lds).unwrap_or(most_waves)),
    ];
    let waves_with =
        |counts| limits(counts).into_iter().chain(fixed).map(|(_, waves)| waves).fold(most_waves, u32::min);
    let counts = [sgprs, vgprs, agprs];
    let waves = waves_with(counts);
    let allowance = |kind: Kind, addressable: u32| {
        let waves_at = |count| {
            let mut counts = counts;
            counts[kind as usize] = count;
            waves_with(counts)
        };
        let used = counts[kind as usize];
        Allowance {
            kind: kind.name(),
            used,
            most: addressable,
            drops_above: (used..addressable).find(|&count| waves_at(count + 1) < waves),
            rises_at: (0..used.min(addressable + 1)).rfind(|&count| waves_at(count) > waves),
        }
    };
    let allowances = [
        Some(allowance(Kind::Vgpr, budget::vector_file(gpu).addressable)),
        (agprs > 0).then(|| allowance(Kind::Agpr, 256)),
        (gpu.generation < 10).then(|| allowance(Kind::Sgpr, if gpu.generation >= 8 { 102 } else { 104 })),
    ];
    let lacks_bank = |vreg| {
        function.vreg(vreg).ty.is_some()
            && function.vreg(vreg).bank().is_none()
            && function.vreg(vreg).class().is_none()
    };
    let omissions = [
        ("values that have no register bank yet", function.vregs().any(lacks_bank)),
        ("dynamic LDS", dynamic_lds == 0 && number("dynLDSAlign").is_some_and(|alignment| alignment > 1)),
        ("callees", function.instructions().any(|instr| instr.is(OpcodeFlags::CALL))),
    ];
    let binding = limits(counts).into_iter().chain(fixed).filter(|&(_, limit)| limit == waves && waves < most_waves);
    Some(Occupancy {
        waves,
        most_waves,
        limited_by: binding.map(|(name, _)| name).collect(),
        lds_bytes,
        allowances: allowances.into_iter().flatten().collect(),
        not_counted: omissions.into_iter().filter(|&(_, applies)| applies).map(|(name, _)| name).collect(),
    })
}

/// The hardware gives a wave every register up to the last that it names.
fn highest(gpu: &Gpu, named: &FxHashSet<Reg>, kind: Kind) -> u32 {
    let prefix = kind.name().to_ascii_lowercase();
    let last = |&reg: &Reg| {
        let last = gpu.isa.reg_name(reg).rsplit_once(&prefix)?.1;
        last.split('_').next()?.parse::<u32>().ok()
    };
    named.iter().filter_map(last).max().map_or(0, |last| last + 1)
}

/// The SGPRs that `vcc`, `xnack_mask` and `flat_scratch` take, above those of the code.
fn special_sgprs(gpu: &Gpu, named: &FxHashSet<Reg>) -> u32 {
    let function = gpu.function;
    let names = |prefix| named.iter().any(|&reg| gpu.isa.reg_name(reg).starts_with(prefix));
    let is_initialised = function.subtarget.triple().os() == Os::AmdHsa
        && function.info("argumentInfo").is_some_and(|arguments| arguments.get("flatScratchInit").is_some());
    let writes_flat_scratch =
        |it: &Operand| it.is_def() && it.reg().is_some_and(|reg| gpu.isa.reg_name(reg).starts_with("flat_scr"));
    let has_flat_scratch = names("flat_scr") && (is_initialised || function.operands.iter().any(writes_flat_scratch));
    match gpu.generation {
        8.. if has_flat_scratch || gpu.has("architected-flat-scratch") => 6,
        8.. if gpu.may_use_xnack() => 4,
        _ if has_flat_scratch => 4,
        _ if names("vcc") || function.operands.iter().any(|operand| operand.vreg().is_some()) => 2,
        _ => 0,
    }
}

fn for_vectors(gpu: &Gpu, vgprs: u32, agprs: u32) -> u32 {
    let file = budget::vector_file(gpu);
    let registers = if gpu.is_gfx90a && agprs > 0 { vgprs.next_multiple_of(4) + agprs } else { vgprs.max(agprs) };
    (file.size / registers.max(1).next_multiple_of(file.granule)).max(1)
}

fn for_scalars(gpu: &Gpu, sgprs: u32) -> u32 {
    let sgprs = if gpu.has("sgpr-init-bug") { 96 } else { sgprs };
    let (file, granule, steps) = match gpu.generation {
        10.. => return u32::MAX,
        8.. => (800, 16, SGPR_STEPS_FROM_GFX8),
        _ => (512, 8, SGPR_STEPS_BEFORE_GFX8),
    };
    if !gpu.function.has(release::AMDGPU_SGPR_OCCUPANCY_FOLLOWS_THE_FILE) {
        return 10 - steps.partition_point(|&most| most < sgprs) as u32;
    }
    let for_traps = if gpu.has("trap-handler") { 16 } else { 0 };
    (file / (sgprs.max(1).next_multiple_of(granule) + for_traps)).max(1)
}
