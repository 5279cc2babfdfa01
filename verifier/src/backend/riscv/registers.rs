//! Reserved and callee-saved registers.

use isa::Reg;
use model::{Function, Reserved, release};

use super::register_bits;
use crate::backend::{frame, members};

#[rustfmt::skip]
const ALWAYS: [&str; 14] = [
    "x0", "x2", "x3", "x4", "dummy_reg_pair_with_x0",
    "vl", "vlenb", "vtype", "vxrm", "vxsat", "frm", "fflags", "ssp", "sf_vcix_state",
];

const FRAME_POINTER: &str = "x8";
const BASE_POINTER: &str = "x9";
/// GraalVM's thread pointer and heap base.
const GRAAL: [&str; 2] = ["x23", "x27"];

pub(super) fn reserve(function: &Function, reserved: &mut Reserved) {
    let (isa, subtarget) = (function.isa, &function.subtarget);
    for name in &ALWAYS {
        reserved.add_named(name);
    }
    // The matrix tiles.
    for reg in members(isa, "tr") {
        reserved.add(reg);
    }

    let is_embedded = subtarget.has("e");
    let has_requests = function.machine.features.contains("reserve-");
    let is_requested = |reg| has_requests && subtarget.has(&format!("reserve-{}", isa.reg_name(reg)));
    for reg in members(isa, "gpr").filter(|&reg| is_requested(reg)) {
        if function.has(release::RISCV_RESERVES_VIEWS) {
            reserved.add(reg)
        } else {
            reserve_whole(function, reg, reserved)
        }
    }
    for reg in members(isa, "gpr").filter(|&reg| is_embedded && isa.encoding(reg) >= 16) {
        reserved.add(reg);
    }

    let is_realigned = frame::is_realigned(function, stack_alignment(function));
    let is_variable = function.frame.has_variable_sized_objects();
    let has_large_calls =
        function.has(release::RISCV_LARGE_CALL_FRAMES_NEED_POINTER) && function.frame.max_call_frame_size > Some(2047);
    let has_frame_pointer = frame::sets_up_pointer(function, is_realigned || has_large_calls);
    if has_frame_pointer {
        reserved.add_named(FRAME_POINTER);
    }

    // A frame that may hold vectors keeps no room for outgoing arguments, so the stack pointer moves at each call.
    let may_pass_on_stack = function.frame.max_call_frame_size != Some(0);
    if is_realigned && (is_variable || has_frame_pointer && may_pass_on_stack && subtarget.has("zve32x")) {
        if let Some(reg) = isa.reg_named(BASE_POINTER) {
            reserve_whole(function, reg, reserved);
        }
    } else if is_realigned
        && may_pass_on_stack
        && !function.cpu_is_known
        && let Some(reg) = isa.reg_named(BASE_POINTER)
    {
        reserved.add_maybe(reg);
    }

    match function.convention_keyword() {
        Some("graalcc") => {
            for name in &GRAAL {
                reserved.add_named(name);
            }
        }
        Some(_) => {}
        None => {
            for reg in GRAAL.iter().filter_map(|name| isa.reg_named(name)) {
                reserved.add_maybe(reg);
            }
        }
    }
}

pub(super) fn stack_alignment(function: &Function) -> u64 {
    if Abi::of(function) == Abi::Embedded { u64::from(register_bits(function) / 8) } else { 16 }
}

/// Reserves a register and its pair, but not the views of its low bits such as `$x9_w`.
fn reserve_whole(function: &Function, reg: Reg, reserved: &mut Reserved) {
    let isa = function.isa;
    let pairs = members(isa, "gprpair");
    for reg in pairs.filter(|&pair| isa.overlap(pair, reg)).chain([reg]) {
        reserved.add_alone(reg);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Abi {
    Embedded,
    Integer,
    Single,
    Double,
}

impl Abi {
    /// Each with the letter that ends its name, and the feature that makes it the default.
    const ALL: [(Abi, &str); 4] = [(Abi::Embedded, "e"), (Abi::Double, "d"), (Abi::Single, "f"), (Abi::Integer, "")];

    /// The one that is asked for, unless it contradicts the machine; else the widest that the features allow.
    fn of(function: &Function) -> Abi {
        let has = |feature| function.subtarget.has(feature);
        let base = if register_bits(function) == 64 { "lp64" } else { "ilp32" };
        let asked = function.module.and_then(|module| module.flag("target-abi")).or(function.attribute("target-abi"));
        let letter = if has("e") { None } else { asked.and_then(|name| name.strip_prefix(base)) };
        let named = Abi::ALL.into_iter().find(|&(_, own)| Some(own) == letter);
        named.or_else(|| Abi::ALL.into_iter().find(|&(_, feature)| has(feature))).map_or(Abi::Integer, |(abi, _)| abi)
    }
}

pub(super) fn callee_saved(function: &Function) -> Option<Vec<Reg>> {
    let convention = function.convention_keyword()?;
    if !function.cpu_is_known {
        return None;
    }
    let has = |feature| function.subtarget.has(feature);
    let embedded = if has("e") { "_rve" } else { "" };
    let vectors = if has("zve32x") { "_v" } else { "" };
    let floats = match (has("d"), has("f")) {
        (true, _) => "_f64",
        (_, true) => "_f32",
        _ => "",
    };
    let abi = match Abi::of(function) {
        Abi::Embedded => "ilp32e_lp64e",
        Abi::Integer => "ilp32_lp64",
        Abi::Single => "ilp32f_lp64f",
        Abi::Double => "ilp32d_lp64d",
    };
    let mask = match convention {
        "ghccc" => return Some(Vec::new()),
        "preserve_mostcc" => format!("csr_rt_mostregs{embedded}"),
        _ if function.attribute("interrupt").is_some() => {
            let base = if floats.is_empty() && vectors.is_empty() { "" } else { "_xlen" };
            format!("csr{base}{floats}{vectors}_interrupt{embedded}")
        }
        "riscv_vector_cc" if Abi::of(function) != Abi::Embedded => format!("csr_{abi}{vectors}"),
        _ => format!("csr_{abi}"),
    };
    frame::preserved(function, &mask, &["gpr", "fpr32", "fpr64", "vr", "vrm2", "vrm4", "vrm8"])
}
