//! Reserved registers: the special ones, the frame's pointers, and those that the mode or the CPU lacks.

use std::ops::Range;

use isa::Os;
use model::{Function, Reserved, release};

use super::is_64_bit;
use crate::backend::frame;

#[rustfmt::skip]
const ALWAYS: [&str; 20] = [
    "rsp", "rip", "ssp", "fpcw", "fpsw", "mxcsr", "cs", "ds", "es", "fs", "gs", "ss",
    "st0", "st1", "st2", "st3", "st4", "st5", "st6", "st7",
];

/// Tile pairs that are reserved while their halves are not.
const TILE_PAIRS: [&str; 2] = ["tmm0_tmm1", "tmm2_tmm3"];

/// Bytes that only 64-bit mode can name, of registers that both modes have.
const BYTES_OF_64_BIT_MODE: [&str; 6] = ["sil", "sih", "dil", "dih", "bpl", "bph"];

/// Numbered registers that need 64-bit mode, and the feature that they need besides.
const EXTENSIONS: [(&str, Range<u32>, Option<&str>); 4] =
    [("r", 8..16, None), ("xmm", 8..16, None), ("r", 16..32, Some("egpr")), ("xmm", 16..32, Some("avx512f"))];

pub(super) fn reserve(function: &Function, reserved: &mut Reserved) {
    let (isa, is_64_bit) = (function.isa, is_64_bit(function));
    for name in &ALWAYS {
        reserved.add_named(name);
    }
    let absent_bytes = if is_64_bit { &[] } else { &BYTES_OF_64_BIT_MODE[..] };
    let alone = TILE_PAIRS.iter().chain(absent_bytes);
    for reg in alone.filter_map(|name| isa.reg_named(name)) {
        reserved.add_alone(reg);
    }

    for (prefix, numbers, feature) in EXTENSIONS {
        let regs = numbers.filter_map(|number| isa.reg_named(&format!("{prefix}{number}")));
        match feature {
            _ if !is_64_bit => {
                for reg in regs {
                    reserved.add(reg);
                }
            }
            Some(_) if !function.cpu_is_known => {
                for reg in regs {
                    reserved.add_maybe(reg);
                }
            }
            Some(feature) if !function.subtarget.has(feature) => {
                for reg in regs {
                    reserved.add(reg);
                }
            }
            _ => {}
        }
    }

    // No CPU has these features of its own.
    let requests = function.machine.features.split(',').filter_map(|entry| entry.strip_prefix("+reserve-"));
    let fits_mode = |name: &str| if is_64_bit { name != "edi" } else { name == "edi" };
    for name in requests.filter(|name| fits_mode(name) && function.subtarget.has(&format!("reserve-{name}"))) {
        reserved.add_named(name);
    }
    if function.subtarget.triple().arch().ends_with("_lfi") {
        for name in &["r11", "r14", "r15"] {
            reserved.add_named(name);
        }
    }
    let is_realigned = is_realigned(function);
    let stack_pointer_moves = function.frame.has_variable_sized_objects() || function.frame.has_opaque_sp_adjustment;
    let unwinds = function.frame.calls_eh_return || function.frame.calls_unwind_init;
    if frame::reserves_pointer(function, is_realigned || stack_pointer_moves || unwinds) {
        reserved.add_named("rbp");
    }
    // Neither of the other two pointers is at a known distance from the locals.
    if is_realigned && stack_pointer_moves {
        reserved.add_named(if is_64_bit { "rbx" } else { "rsi" });
    }
    if function.calling_convention() == Some("graalcc") {
        for name in &["r14", "r15"] {
            reserved.add_named(name);
        }
    }
}

pub(super) fn stack_alignment(function: &Function) -> u64 {
    let triple = function.subtarget.triple();
    let is_wide = is_64_bit(function)
        || matches!(triple.os(), Os::Linux | Os::Darwin)
        || triple.has_component("kfreebsd")
        || triple.has_component(if function.has(release::X86_HURD_ALIGNS_STACK) { "hurd" } else { "nacl" });
    function.module.and_then(|module| module.stack_alignment).unwrap_or(if is_wide { 16 } else { 4 })
}

fn is_realigned(function: &Function) -> bool {
    // In 32-bit mode, an interrupt can arrive with the stack in any state.
    let is_interrupt = !is_64_bit(function) && function.calling_convention() == Some("x86_intrcc");
    frame::is_realigned(function, stack_alignment(function)) || (is_interrupt && frame::may_be_realigned(function))
}
