//! Functions that pass floats in registers that their CPU lacks.

use model::diagnostic::{Report, Stage};
use model::{Function, release, rule};

rule! {
    /// Arm: the calling convention passes floats in floating-point registers, which the CPU lacks.
    ///
    /// llc refuses this from LLVM 24 on. Name a CPU or a feature that has the registers, or use a soft-float triple.
    pub(super) static ARM_HARD_FLOAT: Error "arm-hard-float"
    with "--llvm=24 -mtriple=thumbv7m-none-eabihf"
    bad "tBX_RET 14, $noreg"
    good "--- |\n  define arm_aapcscc void @f() { ret void }\n...\n---\nname: f\nbody: |\n  bb.0:\n    tBX_RET 14, $noreg"
}

pub(super) fn check(function: &Function, report: &mut Report) {
    if !function.has(release::ARM_CHECKS_HARD_FLOAT) || !function.cpu_is_known || !function.triple_is_known {
        return;
    }
    let has = |feature| function.subtarget.has(feature);
    let has_registers = has("fpregs") && (has("thumb2") || !has("thumb-mode"));
    if !has_registers && is_hard_float(function) {
        let message = "this function passes floats in floating-point registers, which its CPU lacks";
        report.add(&ARM_HARD_FLOAT, function.name_span(), message).at(Stage::Name);
    }
}

fn is_hard_float(function: &Function) -> bool {
    let is_by_default = || {
        let is_overridden = function.subtarget.has("soft-float")
            || function.module.is_some_and(|module| module.flag("float-abi").or(module.flag("target-abi")).is_some());
        function.subtarget.triple().as_str().ends_with("eabihf") && !is_overridden
    };
    let is_variadic = function.ir.is_some_and(|ir| ir.parameters.trim_end().ends_with("..."));
    match function.convention_keyword() {
        Some("arm_aapcs_vfpcc" | "swiftcc" | "swifttailcc") => !is_variadic,
        Some("ccc" | "tailcc") => !is_variadic && is_by_default(),
        _ => false,
    }
}
