//! The rules, and the passes that report them.

mod call_frames;
pub(crate) mod classes;
mod convergence;
mod debug;
pub(crate) mod frame;
mod generic;
mod inline_asm;
pub(crate) mod instructions;
mod intent;
mod lints;
mod liveness;
pub(crate) mod operands;
mod phis;
mod pseudos;
mod statepoints;
mod successors;
mod ties;

use model::diagnostic::{Reason, Report, Rule, Stage};
use model::{Function, Traits};

pub(crate) use self::lints::asm_classes::INLINE_ASM_CLASS;

/// An instruction with more operands than this is not searched, for each undefined read, for one that excuses it.
const MOST_OPERANDS_SEARCHED: usize = 4096;

struct Pass {
    stage: Stage,
    run: fn(&Function, &mut Report),
    /// The rules that are declared beside it.
    rules: &'static [&'static Rule],
}

const fn pass(stage: Stage, run: fn(&Function, &mut Report), rules: &'static [&'static Rule]) -> Pass {
    Pass { stage, run, rules }
}

/// In the order of llc's reports about any one block, instruction or operand.
static PASSES: &[Pass] = &[
    pass(Stage::Edges, successors::check_repeats, &[]),
    pass(Stage::Frames, call_frames::check, call_frames::RULES),
    pass(Stage::Code, successors::check, successors::RULES),
    pass(Stage::Code, instructions::check_order, &[]),
    pass(Stage::Code, operands::check_counts, &[]),
    pass(Stage::Operands, phis::check_positions, &[]),
    pass(Stage::Code, inline_asm::check, inline_asm::RULES),
    pass(Stage::Code, debug::check, debug::RULES),
    pass(Stage::Code, instructions::check, instructions::RULES),
    pass(Stage::Code, generic::check, generic::RULES),
    pass(Stage::Code, |function, report| (function.backend.checks.errors)(function, report), &[]),
    pass(Stage::Code, pseudos::check, pseudos::RULES),
    pass(Stage::Operands, operands::check, operands::RULES),
    pass(Stage::Operands, ties::check, ties::RULES),
    pass(Stage::Operands, operands::check_dead_flags, &[]),
    pass(Stage::Operands, liveness::check, liveness::RULES),
    pass(Stage::Operands, classes::check, classes::RULES),
    pass(Stage::Convergence, convergence::check, convergence::RULES),
    pass(Stage::Phis, phis::check, phis::RULES),
    pass(Stage::Numbers, debug::check_numbers, &[]),
    pass(Stage::Lints, intent::check_unlisted_definitions, &[]),
    pass(Stage::Lints, lints::check, lints::RULES),
    pass(Stage::Lints, frame::check, frame::RULES),
    pass(Stage::Lints, |function, report| (function.backend.checks.warnings)(function, report), &[]),
];

pub(crate) fn run(function: &Function, report: &mut Report) {
    if function.properties.failed_isel {
        let span = function.header.entry("failedISel").map_or(function.name_span(), |(key, _)| key.span());
        return report.skip("all but the syntax", || Reason::new(span, "llc does not verify after `failedISel`"));
    }
    note_unread_code(function, report);
    for pass in PASSES {
        let first = report.len();
        (pass.run)(function, report);
        report.assign(first, pass.stage);
    }
}

/// The passes leave alone the instructions and edges that the resolver did not understand.
fn note_unread_code(function: &Function, report: &mut Report) {
    // A warning of the resolver's says itself what is not checked. An error does not, and may be switched off.
    let needs_note = report.is_empty() || report.has_errors();
    if let Some(muted) = function.instructions_with(Traits::MUTED).next()
        && needs_note
    {
        report.skip("its operands", || muted.as_reason());
    }
    if !function.cfg_is_intact && (function.blocks().len() > 1 || !report.has_errors()) {
        let reason = || Reason::fault(function.name_span(), "a label, an edge or the end of a block is not understood");
        report.skip("successor lists", reason);
        report.skip("values across blocks", reason);
    }
}

pub(crate) fn declared() -> impl Iterator<Item = &'static Rule> {
    PASSES.iter().flat_map(|pass| pass.rules).copied()
}
