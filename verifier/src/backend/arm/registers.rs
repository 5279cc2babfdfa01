//! Reserved and callee-saved registers.

use isa::Reg;
use model::{Function, Reserved, release};

use super::platform::Platform;
use crate::backend::{frame, members};

/// The status registers overlap others that hold only their flags, and those are not reserved.
const STATUS: [&str; 3] = ["apsr_nzcv", "fpscr", "fpscr_rm"];

pub(super) fn reserve(function: &Function, reserved: &mut Reserved) {
    let (isa, platform) = (function.isa, Platform::of(function));
    let has = |feature| function.subtarget.has(feature);
    for name in &["sp", "pc", "zr"] {
        reserved.add_named(name);
    }
    for reg in STATUS.iter().filter_map(|name| isa.reg_named(name)) {
        reserved.add_alone(reg);
    }

    let is_thumb = has("thumb-mode");
    let is_realigned = frame::is_realigned(function, platform.stack_alignment());
    let has_frame_pointer =
        frame::sets_up_pointer(function, is_realigned) || frame::attribute_reserves_pointer(function);
    let chains_through_r7 = platform.is_darwin() || is_thumb && !platform.is_windows() && !has("aapcs-frame-chain");
    let upper_doubles = || members(isa, "dpr").filter(|&reg| isa.encoding(reg) >= 16);
    if function.cpu_is_known {
        let named = [
            (if chains_through_r7 { "r7" } else { "r11" }, has_frame_pointer),
            ("r6", has_base_pointer(function, is_realigned)),
            ("r9", has("reserve-r9") || platform.is_mach_o() && !has("v6") || platform.is_early_ios()),
        ];
        for (name, _) in named.iter().filter(|(_, is_reserved)| *is_reserved) {
            reserved.add_named(name);
        }
        if !has("d32") {
            for reg in upper_doubles() {
                reserved.add(reg);
            }
        }
    } else {
        // The CPU has a say in the instruction set and the stack's alignment, and so in all of these.
        let may_have_pointers = has_frame_pointer || platform.is_mach_o() || !has_fixed_stack_pointer(function, true);
        let named = [
            ("r6", may_have_pointers),
            ("r7", may_have_pointers),
            ("r11", may_have_pointers),
            ("r9", has("reserve-r9") || platform.is_mach_o()),
        ];
        let named = named.iter().filter(|(_, is_possible)| *is_possible).filter_map(|(name, _)| isa.reg_named(name));
        for reg in named.chain(upper_doubles()) {
            reserved.add_maybe(reg);
        }
    }
}

fn is_thumb1(function: &Function) -> bool {
    function.subtarget.has("thumb-mode") && !function.subtarget.has("thumb2")
}

/// Whether neither the stack pointer nor the frame pointer reaches the whole frame.
fn has_base_pointer(function: &Function, is_realigned: bool) -> bool {
    let is_thumb = function.subtarget.has("thumb-mode");
    let is_thumb1 = is_thumb1(function);
    // Below the frame pointer, Thumb-1 reaches nothing and Thumb-2 little.
    let is_out_of_reach =
        is_thumb && function.frame.has_variable_sized_objects() && function.frame.local_frame_size >= 128;
    let has_funclets = function.frame.has_eh_funclets && function.has(release::ARM_FUNCLETS_NEED_BASE_POINTER);
    is_out_of_reach || has_funclets || (is_realigned || is_thumb1) && !has_fixed_stack_pointer(function, is_thumb1)
}

/// Room for outgoing arguments is made once, in the prologue, unless it would use up half the reach of an offset.
fn has_fixed_stack_pointer(function: &Function, is_thumb1: bool) -> bool {
    let size = function.frame.max_call_frame_size.unwrap_or(0);
    size < if is_thumb1 { 510 } else { 2047 } && !function.frame.has_variable_sized_objects()
}

pub(super) fn callee_saved(function: &Function) -> Option<Vec<Reg>> {
    let is_darwin = Platform::of(function).is_darwin();
    let either = |darwin, other| if is_darwin { darwin } else { other };
    let mask = match function.convention_keyword()? {
        "ghccc" => return Some(Vec::new()),
        _ if splits_windows_frame(function) => "csr_win_splitfp",
        "cfguard_checkcc" => "csr_win_aapcs_cfguard_check",
        "swifttailcc" => either("csr_ios_swifttail", "csr_aapcs_swifttail"),
        _ if function.attribute("interrupt").is_some() => interrupt_mask(function)?,
        _ if function.has_swift_error() => either("csr_ios_swifterror", "csr_aapcs_swifterror"),
        "cxx_fast_tlscc" => either("csr_ios_cxx_tls", "csr_aapcs"),
        _ => either("csr_ios", "csr_aapcs"),
    };
    frame::preserved(function, mask, &["gpr", "dpr", "fp_status_regs"])
}

/// Windows unwind codes can describe a frame of unknown size only if the frame record is pushed last.
fn splits_windows_frame(function: &Function) -> bool {
    let platform = Platform::of(function);
    let is_realigned =
        frame::is_realigned(function, platform.stack_alignment()) && function.attribute("naked").is_none();
    let has_unknown_size = is_realigned || function.frame.has_variable_sized_objects();
    platform.is_windows() && frame::unwinds(function) && has_unknown_size && !is_thumb1(function)
}

fn interrupt_mask(function: &Function) -> Option<&'static str> {
    let has = |feature| function.subtarget.has(feature);
    // Without floating point, with it, and with NEON too.
    let masks = match function.attribute("interrupt") {
        _ if !function.cpu_is_known => return None,
        // The hardware saves what a function may clobber.
        _ if has("mclass") => ["csr_aapcs", "csr_aapcs_fp", "csr_aapcs_fp"],
        Some("FIQ") => ["csr_fiq", "csr_fiq_fp", "csr_fiq_fp_neon"],
        _ => ["csr_genericint", "csr_genericint_fp", "csr_genericint_fp_neon"],
    };
    let saves_floats = has("fpregs") && function.attribute("save-fp").is_some();
    Some(if !saves_floats {
        masks[0]
    } else if has("neon") {
        masks[2]
    } else {
        masks[1]
    })
}
