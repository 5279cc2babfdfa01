//! Whether a fix is all that the author can have meant.
//!
//! A flag or a list that is out of date looks much like an instruction that was moved or lost. To fix the flag would
//! hide that, so a fix is safe only where the code around it shows no sign of it.

use isa::Reg;
use mir::body::RegisterFlags;
use model::diagnostic::{Fix, Report};
use model::{Function, Instr, Operand, Traits};

use super::operands::drop_flag;

/// How many instructions a search passes before it gives up, and takes the fix to be unsafe.
const REACH: usize = 400;

/// The operands of `instr` that name a part of `reg`.
fn mentions(instr: Instr<'_>, reg: Reg) -> impl Iterator<Item = &Operand<'_>> + Clone {
    let operands = if instr.is_debug() { &[] } else { instr.operands() };
    operands.iter().filter(move |operand| operand.reg().is_some_and(|other| instr.function.isa.overlap(reg, other)))
}

fn is_live_def(operand: &Operand) -> bool {
    operand.is_def() && !operand.has(RegisterFlags::DEAD)
}

/// What a register holds when an instruction is reached.
pub(super) enum Held<'f> {
    Nothing,
    /// The result of this instruction, which nothing has read yet.
    Unread(Instr<'f>),
    /// A value that a later read may be meant for.
    Something,
}

pub(super) fn held_before(instr: Instr<'_>, reg: Reg) -> Held<'_> {
    let is_kill = |operand: &Operand| operand.has(RegisterFlags::KILLED);
    let mut is_read = false;
    for (distance, earlier) in std::iter::once(instr).chain(instr.preceding()).enumerate() {
        let mut operands = mentions(earlier, reg);
        match operands.clone().find(|operand| operand.is_def() && distance > 0) {
            Some(def) if is_live_def(def) && !is_read => return Held::Unread(earlier),
            Some(_) => return Held::Something,
            None if distance == REACH => return Held::Something,
            None if operands.clone().any(is_kill) => return Held::Nothing,
            None => is_read |= operands.any(|operand| operand.reads()),
        }
    }
    let is_listed = instr.block().live_ins().iter().any(|live_in| instr.function.isa.overlap(live_in.reg, reg));
    if is_listed { Held::Something } else { Held::Nothing }
}

/// Whether what `reg` holds after `instr` is read, or listed by a successor. `None` if that is too far to see.
fn is_needed_after(instr: Instr, reg: Reg) -> Option<bool> {
    for (distance, later) in instr.following().enumerate() {
        if mentions(later, reg).next().is_some() {
            return Some(mentions(later, reg).any(|operand| operand.reads()));
        }
        if distance == REACH {
            return None;
        }
    }
    let mut live_ins = instr.block().successors().flat_map(|successor| successor.live_ins());
    Some(live_ins.any(|live_in| instr.function.isa.overlap(live_in.reg, reg)))
}

/// Drops the `killed` or `dead` on `operand`, whose value a later read needs.
///
/// That read may as well have lost a definition of its own, unless the register can only ever have had one.
pub(super) fn revive(function: &Function, operand: &Operand) -> Option<Fix> {
    let fix = drop_flag(function, operand, if operand.is_def() { "dead" } else { "killed" })?;
    Some(Fix { safe: function.properties.is_ssa && operand.vreg().is_some(), ..fix })
}

/// Marks the fix that lists a missing implicit definition as unsafe if the register holds a value for later.
pub(super) fn check_unlisted_definitions(function: &Function, report: &mut Report) {
    for instr in function.instructions_with(Traits::MUTED) {
        let Some(opcode) = instr.written_opcode().filter(|opcode| opcode.def_count() > 0) else { continue };
        let is_unlisted = |&reg: &Reg| !mentions(instr, reg).any(|operand| operand.is_def());
        let cuts_value =
            |reg| !matches!(held_before(instr, reg), Held::Nothing) && is_needed_after(instr, reg) != Some(false);
        if opcode.implicit_defs().filter(is_unlisted).any(cuts_value) {
            report.distrust_fixes(instr.opcode_span());
        }
    }
}
