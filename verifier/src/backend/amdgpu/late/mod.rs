//! The faults of code that is ready to emit: missing waits, and hazards.
//!
//! Both checks decode the function into [`Op`]s, and run a model of the hardware over them with [`flow`].

mod flow;
mod hazards;
mod insert;
mod op;
mod place;
mod stage;
mod waits;

use model::diagnostic::{Kind, Message, Reason, Report, Rule};
use model::{Function, Instr, Progress, Setting, Traits, Waiting};

use self::hazards::HAZARD;
pub(crate) use self::insert::title_of_insertion;
use self::op::Op;
pub(crate) use self::stage::may_be_final;
pub(super) use self::stage::progress;
use self::waits::{MISSING_WAIT, UNAWAITED_WRITE_BACK};
use super::gpu::Gpu;

pub(super) static RULES: &[&Rule] = &[&MISSING_WAIT, &UNAWAITED_WRITE_BACK, &HAZARD];

pub(crate) fn kinds() -> impl Iterator<Item = Kind> {
    hazards::kinds().chain([waits::LDS_OVERWRITE])
}

/// LLVM's support for later GPUs is not finished, so it is no judge of them.
const NEWEST_GENERATION: u32 = 12;

pub(super) fn run(gpu: &Gpu, report: &mut Report) {
    let rules = gpu.function.rules;
    if rules.contains_any(RULES) && awaits_expansion(gpu.function).is_none() {
        check(gpu, progress(gpu), &|rule| rules.contains(rule), report);
    }
}

/// How far a function has come, if it can be checked only once its inline asm is written as instructions.
pub(crate) fn awaits_expansion(function: &Function) -> Option<Progress> {
    if !has_inline_code(function) {
        return None;
    }
    let gpu = Gpu::of(function);
    Some(progress(&gpu)).filter(|&progress| {
        progress > Progress::Early && function.rules.contains_any(RULES) && obstacle(&gpu).is_none()
    })
}

pub(crate) fn has_inline_code(function: &Function) -> bool {
    let mut inline_asm = function.instructions_with(Traits::INLINE_ASM);
    is_amdgpu(function) && inline_asm.any(|instr| op::has_code(instr.operand_text(0)))
}

fn is_amdgpu(function: &Function) -> bool {
    function.isa.name() == "AMDGPU"
}

/// Notes that a function which may be final was not checked for waits, unless that check would find nothing.
pub(crate) fn note_unknown_stage(function: &Function, report: &mut Report) {
    let (gpu, mut if_final) = (Gpu::of(function), Report::default());
    check(&gpu, Progress::HasWaits, &|rule| function.rules.contains(rule), &mut if_final);
    if !if_final.is_empty() {
        let words = "nothing shows whether this code is final (if it is, say `# mirverify: stage(final)`)";
        report.skip("waits", || Reason::new(function.name_span(), words));
    }
}

pub(super) fn check(gpu: &Gpu, progress: Progress, is_wanted: &dyn Fn(&'static Rule) -> bool, report: &mut Report) {
    let wants = |rule, least| progress >= least && is_wanted(rule);
    let wants_waits = wants(&MISSING_WAIT, Progress::HasWaits) || wants(&UNAWAITED_WRITE_BACK, Progress::HasWaits);
    let wants_hazards = wants(&HAZARD, Progress::HasNops);
    if !(wants_waits || wants_hazards) {
        return;
    }
    if let Some(obstacle) = obstacle(gpu) {
        if wants_waits {
            report.skip("waits", || obstacle.clone());
        }
        if wants_hazards {
            report.skip("hazards", || obstacle.clone());
        }
        return;
    }
    let ops = Op::all(gpu);
    if wants_waits {
        waits::check(gpu, &ops, report);
    }
    if wants_hazards {
        hazards::check(gpu, &ops, report);
    }
}

fn obstacle(gpu: &Gpu) -> Option<Reason> {
    let (function, span) = (gpu.function, gpu.function.name_span());
    // A line that was not understood may be the very wait.
    if let Some(broken) = function.instructions_with(Traits::BROKEN).next() {
        return Some(broken.as_reason());
    }
    let has_virtual_registers = || function.operands.iter().any(|operand| operand.vreg().is_some());
    Some(match &gpu.chip {
        _ if !function.cfg_is_intact => Reason::fault(span, "the control flow is not understood"),
        None => {
            Reason::new(span, format!("no GPU is named; give one with `{}`", function.interface.name(Setting::Cpu)))
        }
        Some(chip) if chip.generation > NEWEST_GENERATION => {
            Reason::new(span, Message::naming_cpu("the timing of ", &chip.name, " is not known"))
        }
        Some(_) if has_virtual_registers() => Reason::new(span, "the function still has virtual registers"),
        Some(_) => return None,
    })
}

/// Before a function has any wait, no load has a place where it is awaited.
pub(super) fn waiting(gpu: &Gpu, instr: Instr) -> Option<Waiting> {
    let has_waits = gpu.function.instructions().any(|instr| instr.name().starts_with("S_WAIT"));
    (has_waits && gpu.chip.as_ref().is_some_and(|chip| chip.generation <= NEWEST_GENERATION))
        .then(|| waits::waiting(gpu, &Op::all(gpu), instr))?
}
