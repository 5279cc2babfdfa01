//! How far a function has come. No key of the header says so, and most tests have no waits yet.

use model::{Function, Instr, Progress, Traits};

use crate::backend::amdgpu::counters::{SA_SDST, VA_SDST, VA_VCC};
use crate::backend::amdgpu::gpu::Gpu;
use crate::backend::amdgpu::launch;

pub(crate) fn progress(gpu: &Gpu) -> Progress {
    if gpu.function.progress > Progress::Early { gpu.function.progress } else { proven(gpu) }
}

/// Whether nothing speaks against the function being final.
pub(crate) fn may_be_final(function: &Function) -> bool {
    super::is_amdgpu(function) && has_final_header(function) && !function.instructions().any(is_early)
}

fn has_final_header(function: &Function) -> bool {
    function.properties.no_vregs && function.properties.tracks_debug_user_values && function.frame.saves_are_known
}

/// What the text proves.
fn proven(gpu: &Gpu) -> Progress {
    let function = gpu.function;
    if !has_final_header(function) {
        return Progress::Early;
    }
    // Whoever calls an intrinsic gets its instruction long before the pass that would otherwise make it.
    let may_be_asked_for = |intrinsics: &[&str]| {
        function.module.is_some_and(|module| intrinsics.iter().any(|name| module.function_named(name).is_some()))
    };
    let shows_workarounds = || {
        let trusts_nops = !may_be_asked_for(&["llvm.amdgcn.s.nop"]);
        function.instructions().any(|instr| is_workaround(gpu, instr, trusts_nops))
    };
    let shows_waits = || {
        // llc has a callable function wait for all of its caller's work before it touches a register.
        if is_callable(function) {
            let first = function.instructions().find(|instr| is_wait(*instr) || has_explicit_register(*instr));
            return first
                .is_some_and(|first| is_wait(first) && first.operand(0).and_then(|it| it.immediate()) == Some(0));
        }
        let trusts_waits = !may_be_asked_for(&WAIT_INTRINSICS);
        let is_sign =
            |instr: Instr| instr.name() == "S_CLAUSE" || (trusts_waits && is_wait(instr) && !instr.is_in_bundle());
        function.instructions().any(is_sign) || shows_workarounds()
    };
    if !shows_waits() || function.instructions().any(is_early) {
        Progress::Early
    } else if shows_workarounds() {
        Progress::Final
    } else {
        Progress::HasWaits
    }
}

const WAIT_INTRINSICS: [&str; 8] = [
    "llvm.amdgcn.s.waitcnt",
    "llvm.amdgcn.s.wait.loadcnt",
    "llvm.amdgcn.s.wait.storecnt",
    "llvm.amdgcn.s.wait.dscnt",
    "llvm.amdgcn.s.wait.kmcnt",
    "llvm.amdgcn.s.wait.expcnt",
    "llvm.amdgcn.s.wait.samplecnt",
    "llvm.amdgcn.s.wait.bvhcnt",
];

/// Whether other code calls the function, and may leave work pending. By default nothing calls it.
pub(super) fn is_callable(function: &Function) -> bool {
    if function.calling_convention().is_some_and(launch::is_entry_convention) {
        return false;
    }
    let stated = function.info("isEntryFunction").and_then(|value| value.boolean());
    stated.map_or_else(
        || function.instructions().any(|instr| ["S_SETPC_B64_return", "SI_RETURN"].contains(&instr.name())),
        |is_entry| !is_entry,
    )
}

fn has_explicit_register(instr: Instr) -> bool {
    !instr.has(Traits::META) && instr.operands().iter().any(|operand| operand.reg().is_some() && !operand.is_implicit())
}

/// A wait of a kind that llc inserts of its own accord.
fn is_wait(instr: Instr) -> bool {
    let counter = instr.name().strip_prefix("S_WAIT_").filter(|rest| !["ASYNCCNT", "TENSORCNT", "XCNT"].contains(rest));
    counter.is_some_and(|counter| counter.ends_with("CNT")) || ["S_WAITCNT", "S_WAITCNT_VSCNT"].contains(&instr.name())
}

/// An instruction that llc inserts no earlier than its last workaround for a hazard.
fn is_workaround(gpu: &Gpu, instr: Instr, trusts_nops: bool) -> bool {
    match instr.name() {
        "S_DELAY_ALU" => true,
        // A nop before the end of the program comes with the waits.
        "S_NOP" => {
            let is_last = |next: Instr| next.name().starts_with("S_ENDPGM");
            trusts_nops && gpu.generation <= 10 && instr.following().next().is_some_and(|next| !is_last(next))
        }
        "S_WAITCNT_DEPCTR" => {
            let operand = instr.operand(0).and_then(|operand| operand.immediate()).unwrap_or(-1);
            gpu.generation < 12 || [SA_SDST, VA_SDST, VA_VCC].iter().any(|field| field.get(operand).is_some())
        }
        _ => false,
    }
}

/// An instruction that is gone by the time that the waits are in.
fn is_early(instr: Instr) -> bool {
    let name = instr.name();
    ["COPY", "PHI", "ATOMIC_FENCE", "S_WAITCNT_lds_direct"].contains(&name)
        || name.starts_with("SI_SPILL")
        || name.ends_with("_term")
        || name.ends_with("_soft")
}
