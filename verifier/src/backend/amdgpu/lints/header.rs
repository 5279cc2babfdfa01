//! Values of `machineFunctionInfo` that llc takes on trust.

use isa::{Os, Reg};
use model::diagnostic::{Message, Report};
use model::{Facts, rule};

use crate::backend::amdgpu::function_info::{Info, Stated};
use crate::backend::amdgpu::gpu::{Chip, Gpu, Kind};

rule! {
    /// AMDGPU: the input masks of a pixel shader hang the GPU, or contradict each other.
    ///
    /// `psInputAddr` needs an interpolation mode: one of the perspective ones (bits 0 to 3) or the linear ones (4 to
    /// 6). With POS_W (bit 11) it needs a perspective one. On `amdpal` the same holds for `psInputEnable`, which may
    /// never have a bit that `psInputAddr` lacks. Instruction selection sees to all this, but llc copies masks that it
    /// reads from a file into the shader's registers unchanged.
    ///
    /// A function that has neither key is not reported.
    pub(super) static PIXEL_SHADER_INPUTS: Warning "pixel-shader-inputs"
    bad "--- |\n  define amdgpu_ps void @shader() { ret void }\n...\n---\nname: shader\nmachineFunctionInfo:\n  psInputAddr: 256\n  psInputEnable: 256\nbody: |\n  bb.0:\n    S_ENDPGM 0"
    good "--- |\n  define amdgpu_ps void @shader() { ret void }\n...\n---\nname: shader\nmachineFunctionInfo:\n  psInputAddr: 257\n  psInputEnable: 257\nbody: |\n  bb.0:\n    S_ENDPGM 0"
}

rule! {
    /// AMDGPU: a value in `machineFunctionInfo` cannot work.
    ///
    /// `ldsSize` must fit the GPU's local data share. A register that is set aside for a purpose must be of the kind
    /// that serves it, and the stack and frame pointers must lie outside `scratchRSrcReg`.
    pub(super) static FUNCTION_INFO_VALUE: Warning "function-info-value"
    bad "machineFunctionInfo:\n  ldsSize: 65537\n\nS_ENDPGM 0"
    good "machineFunctionInfo:\n  ldsSize: 65536\n\nS_ENDPGM 0"
}

const PERSPECTIVE_MODES: i128 = 0xf;
const INTERPOLATION_MODES: i128 = 0x7f;
const POS_W: i128 = 1 << 11;

pub(super) fn check(gpu: &Gpu, report: &mut Report) {
    let function = gpu.function;
    if !function.can_check("`machineFunctionInfo`", Facts::FUNCTION_INFO, report) {
        return;
    }
    let info = gpu.info();
    if function.calling_convention() == Some("amdgpu_ps") {
        pixel_inputs(gpu, info, report);
    }
    if let Some(chip) = &gpu.chip {
        lds_size(gpu, chip, info, report);
    }
    reserved_kinds(gpu, info, report);
    stack_registers(gpu, info, report);
}

fn pixel_inputs(gpu: &Gpu, info: &Info, report: &mut Report) {
    let (addressed, enabled) = (info.addressed_pixel_inputs, info.enabled_pixel_inputs);
    let (Some((_, addressed_at)), Some((_, enabled_at))) = (addressed.or(enabled), enabled.or(addressed)) else {
        return;
    };
    let [addressed, enabled] = [addressed, enabled].map(|stated| stated.map_or(0, |(mask, _)| mask));
    let lack = |mask: i128| match mask {
        _ if mask & INTERPOLATION_MODES == 0 => Some("has no interpolation mode (bits 0 to 6)"),
        _ if mask & POS_W != 0 && mask & PERSPECTIVE_MODES == 0 => {
            Some("has POS_W (bit 11) but no perspective mode (bits 0 to 3)")
        }
        _ => None,
    };
    let mut warn = |span, message: String| _ = report.add(&PIXEL_SHADER_INPUTS, span, message);
    if let Some(lack) = lack(addressed) {
        warn(addressed_at, format!("psInputAddr {addressed:#x} {lack}, which hangs the GPU"));
    }
    let surplus = enabled & !addressed;
    if surplus != 0 {
        let message =
            format!("psInputEnable has bits that psInputAddr lacks ({surplus:#x}), so those inputs get no VGPRs");
        warn(enabled_at, message);
    } else if let (None, Some(lack)) = (lack(addressed), lack(enabled))
        && gpu.function.subtarget.triple().os() == Os::AmdPal
    {
        warn(enabled_at, format!("psInputEnable {enabled:#x} {lack}, which hangs the GPU"));
    }
}

fn lds_size(gpu: &Gpu, chip: &Chip, info: &Info, report: &mut Report) {
    const SMALLEST: i128 = 32768;
    let Some((size, span)) = info.lds_size.filter(|&(size, _)| size > SMALLEST) else { return };
    let limit_of = |feature: &str| feature.strip_prefix("addressablelocalmemorysize")?.parse::<i128>().ok();
    let limit =
        gpu.isa.features().filter(|feature| limit_of(feature).is_some() && gpu.has(feature)).filter_map(limit_of).max();
    if let Some(limit) = limit.filter(|&limit| size > limit) {
        let has_only = format!(" has only {limit} bytes of LDS for a work-group");
        let message = Message::naming_cpu(&format!("ldsSize is {size}, but "), &chip.name, &has_only);
        report.add(&FUNCTION_INFO_VALUE, span, message);
    }
}

fn reserved_kinds(gpu: &Gpu, info: &Info, report: &mut Report) {
    // Each key with its registers, the kinds that they may be of, and what to call those.
    let reservations: [(_, &[Stated<Reg>], &[Kind], _); 5] = [
        ("vgprForAGPRCopy", info.vgpr_for_agpr_copy.as_slice(), &[Kind::Vgpr], "a VGPR"),
        ("spillPhysVGPRs", &info.spill_vgprs, &[Kind::Vgpr], "VGPRs"),
        ("wwmReservedRegs", &info.whole_wave_registers, &[Kind::Vgpr, Kind::Agpr], "vector registers"),
        ("sgprForEXECCopy", info.sgpr_for_exec_copy.as_slice(), &[Kind::Sgpr], "a scalar register"),
        ("longBranchReservedReg", info.long_branch_register.as_slice(), &[Kind::Sgpr], "a pair of SGPRs"),
    ];
    for (key, registers, kinds, wanted) in reservations {
        for &(reg, span) in registers {
            let kind = gpu.isa.base_class(reg).and_then(|class| gpu.kinds.kind(class));
            if let Some(kind) = kind.filter(|kind| !kinds.contains(kind)) {
                let (name, kind) = (gpu.isa.reg_name(reg), kind.name());
                let message = format!("{key} needs {wanted}, not the {kind} `${name}`");
                report.add(&FUNCTION_INFO_VALUE, span, message);
            }
        }
    }
}

fn stack_registers(gpu: &Gpu, info: &Info, report: &mut Report) {
    let Some((descriptor, descriptor_at)) = info.scratch_descriptor else { return };
    for (stated, role) in [(info.stack_pointer, "stack"), (info.frame_pointer, "frame")] {
        if let Some((pointer, span)) = stated.filter(|&(pointer, _)| gpu.isa.overlap(pointer, descriptor)) {
            let name = gpu.isa.reg_name(pointer);
            let message =
                format!("the {role} pointer `${name}` is part of scratchRSrcReg, so setting one corrupts the other");
            report.add(&FUNCTION_INFO_VALUE, span, message).related(descriptor_at, "the descriptor");
        }
    }
}
