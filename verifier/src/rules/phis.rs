//! The position and form of `PHI` and `G_PHI`. Whether their inputs arrive is a matter of
//! [`liveness`](super::liveness).

use mir::body::RegisterFlags;
use model::diagnostic::{Report, Rule};
use model::{Block, Function, Instr, Operand, Traits, rule};

use crate::resolve::FUNCTION_PROPERTY;

pub(super) static RULES: &[&Rule] = &[&PHI];

/// No more of one PHI's missing inputs are reported, as there may be blocks times PHIs of them.
const MOST_MISSING_INPUTS: usize = 16;

rule! {
    /// A PHI is not at the top of its block, or does not have one register for each predecessor.
    static PHI: Error "phi" in_every_release true
    bad "tracksRegLiveness: true\n\nbb.0:\n  %0:sreg_32 = S_MOV_B32 0\nbb.1:\n  %1:sreg_32 = PHI %0, %bb.0\n  S_BRANCH %bb.1"
    good "tracksRegLiveness: true\n\nbb.0:\n  %0:sreg_32 = S_MOV_B32 0\nbb.1:\n  %1:sreg_32 = PHI %0, %bb.0, %1, %bb.1\n  S_BRANCH %bb.1"
}

/// The unbroken run of PHIs at the top of a block.
pub(super) fn leading(block: Block<'_>) -> impl Iterator<Item = Instr<'_>> {
    block.top_level().take_while(|instr| instr.is_phi() || instr.is_broken()).filter(|instr| instr.is_phi())
}

/// The [`pairs`] whose block is a predecessor.
pub(super) fn inputs(phi: Instr<'_>) -> impl Iterator<Item = (usize, Block<'_>)> {
    pairs(phi).filter(move |(_, from)| from.has_successor(phi.block()))
}

/// The index of each input that is a register, with the block beside it.
pub(super) fn pairs(phi: Instr<'_>) -> impl Iterator<Item = (usize, Block<'_>)> {
    (1..phi.operands().len()).step_by(2).filter_map(move |index| {
        let from = phi.function.block(phi.operand(index + 1)?.block()?);
        phi.operands()[index].is_register().then_some((index, from))
    })
}

pub(super) fn check_positions(function: &Function, report: &mut Report) {
    if !function.traits.contains(Traits::PHI) {
        return;
    }
    for block in function.blocks() {
        let mut first_other: Option<Instr> = None;
        for instr in block.instructions().filter(|instr| !instr.is_broken()) {
            if !instr.is_phi() {
                first_other.get_or_insert(instr);
                continue;
            }
            if function.properties.no_phis {
                let headline = "Found PHI instruction with NoPHIs property set";
                let message = "a PHI cannot be in a bundle";
                report.instruction(&FUNCTION_PROPERTY, instr, instr.opcode_span(), headline, message);
            }
            if let Some(other) = first_other {
                let message = "PHIs must come before all other instructions of their block";
                report
                    .instruction(&PHI, instr, instr.opcode_span(), "Found PHI instruction after non-PHI", message)
                    .related(other.opcode_span(), "this comes first");
            }
            if !function.cfg_is_intact {
                continue;
            }
            for (index, operand) in instr.operands().iter().enumerate() {
                if let Some(from) =
                    operand.block().map(|id| function.block(id)).filter(|from| !from.has_successor(block))
                {
                    report
                        .operand(&PHI, instr, index, "PHI operand is not in the CFG", not_a_predecessor(from, block))
                        .caused_by(instr.opcode_span());
                }
            }
        }
    }
}

fn not_a_predecessor(from: Block, block: Block) -> String {
    format!("{} is not a predecessor of {}", from.name(), block.name())
}

pub(super) fn check(function: &Function, report: &mut Report) {
    if !function.traits.contains(Traits::PHI) {
        return;
    }
    let mut covered_by = vec![None; function.blocks().len()];
    for block in function.blocks() {
        for phi in leading(block) {
            if !check_form(phi, report) || !function.cfg_is_intact || !function.cfg().is_reachable(block.id()) {
                continue;
            }
            for (_, from) in inputs(phi) {
                covered_by[from.id().index()] = Some(phi.id());
            }
            let uncovered = block.predecessors().filter(|from| covered_by[from.id().index()] != Some(phi.id()));
            for missing in uncovered.take(MOST_MISSING_INPUTS) {
                let message = format!("this PHI has no input for the predecessor {}", missing.name());
                report
                    .instruction(&PHI, phi, phi.opcode_span(), "Missing PHI operand", message)
                    .detail(format!("%bb.{} is a predecessor according to the CFG.", missing.id().index()));
            }
        }
    }
}

/// Returns whether llc goes on to look for missing inputs.
fn check_form(phi: Instr, report: &mut Report) -> bool {
    let (function, operands) = (phi.function, phi.operands());
    let mut fault = |index, headline: &'static str, message: &str| {
        report.operand(&PHI, phi, index, headline, message).caused_by(phi.opcode_span());
    };
    let Some(result) = operands.first().filter(|result| result.is_def()) else {
        if !operands.is_empty() {
            fault(0, "Expected first PHI operand to be a register def", "a PHI needs a result");
        }
        return false;
    };
    let has_flag = |operand: &Operand| {
        let flags =
            RegisterFlags::IMPLICIT | RegisterFlags::INTERNAL | RegisterFlags::EARLY_CLOBBER | RegisterFlags::DEBUG_USE;
        operand.has(flags) || operand.tied_to().is_some()
    };
    let flag_message = "an operand of a PHI cannot be tied, `implicit`, `internal`, `early-clobber` or `debug-use`";
    if has_flag(result) {
        fault(0, "Unexpected flag on PHI operand", flag_message);
    }
    if result.vreg().is_none() {
        fault(0, "Expected first PHI operand to be a virtual register", "the result of a PHI must be virtual");
    }
    for index in (1..operands.len()).step_by(2) {
        if !operands[index].is_register() {
            let headline = "Expected PHI operand to be a register";
            let message = "a PHI takes pairs of a register and a block; expected the register";
            fault(index, headline, message);
            continue;
        }
        if has_flag(&operands[index]) {
            fault(index, "Unexpected flag on PHI operand", flag_message);
        }
        match operands.get(index + 1).and_then(Operand::block).map(|id| function.block(id)) {
            None => {
                let at = (index + 1).min(operands.len() - 1);
                let headline = "Expected PHI operand to be a basic block";
                let message = "a PHI takes pairs of a register and a block; expected the block";
                fault(at, headline, message);
            }
            Some(from) if function.cfg_is_intact && !from.has_successor(phi.block()) => {
                fault(index + 1, "PHI input is not a predecessor block", &not_a_predecessor(from, phi.block()));
            }
            Some(_) => {}
        }
    }
    true
}
