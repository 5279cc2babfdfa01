//! Reserved registers: the special ones, the frame's pointers, and those that the system or the user keeps.

use isa::{Os, Reg};
use model::{Function, Reserved, release};

use super::function_info::Info;
use crate::backend::frame;

const ALWAYS: [&str; 6] = ["sp", "xzr", "vg", "fpcr", "fpmr", "fpsr"];

/// State that is reserved where a feature gives it a meaning.
const STATE: [(&str, &str); 3] = [("ffr", "sve"), ("za", "sme"), ("zt0", "sme2")];

/// Besides the upper sixteen vectors, these have no counterpart in the x86-64 code that Arm64EC runs beside.
const UNUSABLE_IN_ARM64EC: [&str; 5] = ["w13", "w14", "w23", "w24", "w28"];

pub(super) const STACK_ALIGNMENT: u64 = 16;
/// The bytes that the shortest offset of a load or store reaches.
const SHORT_REACH: u32 = 255;

pub(super) fn reserve(function: &Function, reserved: &mut Reserved) {
    let (isa, subtarget) = (function.isa, &function.subtarget);
    let triple = subtarget.triple();
    for name in &ALWAYS {
        reserved.add_named(name);
    }
    for reg in upper_halves(function) {
        reserved.add_alone(reg);
    }
    let mut reserve_if = |name: &str, holds: Option<bool>| match (isa.reg_named(name), holds) {
        (Some(reg), Some(true)) => reserved.add(reg),
        (Some(reg), None) => reserved.add_maybe(reg),
        _ => {}
    };

    for (name, feature) in STATE {
        reserve_if(name, has(function, feature));
    }
    reserve_if("w29", reserves_frame_pointer(function));
    reserve_if("w19", has_base_pointer(function));
    let has_platform_register = matches!(triple.os(), Os::Darwin | Os::Windows | Os::Fuchsia)
        || ["android", "ohos", "liteos"].iter().any(|name| triple.has_component(name));
    reserve_if("w18", Some(has_platform_register));
    reserve_if("w16", Some(function.attribute("speculative_load_hardening").is_some()));

    // No CPU has these features of its own.
    let features = function.machine.features.split(',').map(|entry| entry.trim_start_matches('+'));
    for number in features.filter_map(|feature| feature.strip_prefix("reserve-x")) {
        reserve_if(&format!("w{number}"), Some(subtarget.has(&format!("reserve-x{number}"))));
    }
    if subtarget.has("reserve-lr-for-ra")
        && let Some(lr) = isa.reg_named("lr")
    {
        if function.has(release::AARCH64_RESERVES_ALL_OF_LR) {
            reserved.add_named("w30");
        } else {
            reserved.add_alone(lr);
        }
    }
    if triple.arch() == "arm64ec" {
        for name in &UNUSABLE_IN_ARM64EC {
            reserved.add_named(name);
        }
        for number in 16..32 {
            reserved.add_named(&format!("b{number}"));
        }
    }
    // The sandbox keeps its base and some scratch registers, and the link register until allocation is over.
    if triple.arch() == "aarch64_lfi" {
        for number in 25..=28 {
            reserved.add_named(&format!("w{number}"));
        }
        if !function.properties.no_vregs {
            reserved.add_named("w30");
        }
    }
    if function.calling_convention() == Some("graalcc") {
        for name in &["w27", "w28"] {
            reserved.add_named(name);
        }
    }
}

/// The upper halves that exist only to tell a register from its lower half. Early releases miss the last of each kind.
fn upper_halves(function: &Function) -> impl Iterator<Item = Reg> {
    let (isa, last) = (function.isa, if function.has(release::AARCH64_RESERVES_EVERY_UPPER_HALF) { 1 } else { 0 });
    let runs = [("w0_hi", 30), ("b0_hi", 31), ("h0_hi", 31), ("s0_hi", 31), ("d0_hi", 31), ("q0_hi", 31)];
    runs.into_iter()
        .filter_map(move |(first, count)| Some(isa.regs().skip(isa.reg_named(first)?.index()).take(count + last)))
        .flatten()
}

/// `None` if it depends on a CPU that is not known.
fn has(function: &Function, feature: &str) -> Option<bool> {
    let has = function.subtarget.has(feature);
    (has || function.cpu_is_known).then_some(has)
}

fn reserves_frame_pointer(function: &Function) -> Option<bool> {
    let is_needed = function.frame.max_call_frame_size.is_none_or(|size| size > SHORT_REACH)
        || frame::is_realigned(function, STACK_ALIGNMENT);
    // These systems walk the chain of frames at any time.
    let os = function.subtarget.triple().os();
    if os == Os::Darwin
        || (os == Os::Windows && function.has(release::UNUSED_FRAME_POINTERS_ARE_RESERVED))
        || frame::reserves_pointer(function, is_needed)
    {
        return Some(true);
    }
    if !frame::reserves_pointer(function, vector_length_changes_under_frame(function)) {
        return Some(false);
    }
    // Only an unwinder needs the pointer then. Debug information anywhere in the module may call for one too.
    frame::unwinds(function).then_some(true)
}

/// Whether scalable stack objects may be laid out for another vector length than the one that an unwinder finds.
fn vector_length_changes_under_frame(function: &Function) -> bool {
    let changes_mode =
        Info::of(function).changes_streaming_mode || function.attribute("aarch64_pstate_sm_body").is_some();
    changes_mode && function.has(release::AARCH64_STREAMING_NEEDS_FRAME_POINTER) && may_have_scalable_objects(function)
}

fn may_have_scalable_objects(function: &Function) -> bool {
    Info::of(function).scalable_size != Some(0)
}

/// With a stack pointer that moves, there is one if the locals are out of the frame pointer's reach.
fn has_base_pointer(function: &Function) -> Option<bool> {
    if !function.frame.has_variable_sized_objects() && !function.frame.has_eh_funclets {
        return Some(false);
    }
    let has_any = |attributes: &[&str]| attributes.iter().any(|key| function.attribute(key).is_some());
    let is_streaming = has_any(&["aarch64_pstate_sm_enabled", "aarch64_pstate_sm_body"]);
    if function.frame.local_frame_size > SHORT_REACH
        || frame::is_realigned(function, STACK_ALIGNMENT)
        || (is_streaming && may_have_scalable_objects(function))
    {
        return Some(true);
    }
    // With SVE and SME but not FA64, a frame that streaming code may use has padding between vectors and integers.
    let may_stream = is_streaming || has_any(&["aarch64_pstate_sm_compatible"]);
    let may_be_padded = may_stream && !function.subtarget.has("sme-fa64");
    Some(has(function, "sve")? && (may_have_scalable_objects(function) || (may_be_padded && has(function, "sme")?)))
}
