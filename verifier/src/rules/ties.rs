//! Tied operands: a use that must be in the same register as a result.

use mir::body::RegisterFlags;
use model::diagnostic::{Report, Rule, Subject};
use model::{Function, Instr, Operand, Traits, release, rule};

use super::MOST_OPERANDS_SEARCHED;

pub(super) static RULES: &[&Rule] = &[&TIED_OPERAND];

rule! {
    /// A tie between a result and a source is broken, or is not the one that the opcode has.
    ///
    /// A two-address opcode overwrites one of its sources, so after register allocation both operands must name the
    /// same register.
    static TIED_OPERAND: Error "tied-operand"
    bad "$sgpr0 = S_ADDK_I32 $sgpr1, 4, implicit-def $scc"
    good "$sgpr0 = S_ADDK_I32 $sgpr0, 4, implicit-def $scc"
}

// llc reports these two against the result.
const COUNTERPART: &str = "Tied counterpart must be a register";
const MISMATCH: &str = "Tied physical registers must match.";

/// llc's headline, and our message.
type Fault = (&'static str, String);

pub(super) fn check(function: &Function, report: &mut Report) {
    for instr in function.instructions_with(Traits::TIE) {
        let opcode = instr.opcode();
        for (index, operand) in instr.operands().iter().enumerate() {
            let wanted = if index >= opcode.def_count() { opcode.slot(index).map(|slot| slot.tied_to()) } else { None };
            if wanted.flatten().is_none() && operand.tied_to().is_none() {
                continue;
            }
            let against_slot = wanted.and_then(|wanted| against_slot(instr, index, operand, wanted));
            let partner = if operand.reg().is_some() || operand.vreg().is_some() { operand.tied_to() } else { None };
            let against_partner = partner.map(|partner| against_partner(instr, index, partner)).unwrap_or_default();
            if operand.has(RegisterFlags::UNDEF) && function.has(release::UNDEFINED_TIES_ARE_UNIQUE) {
                check_undefined(instr, index, report);
            }
            // Both ends of a tie are reported, but the use is where it was written.
            let written_at = if operand.is_def() { operand.tied_to().unwrap_or(index) } else { index };
            for (headline, message) in against_slot.into_iter().chain(against_partner) {
                let is_against_result = [COUNTERPART, MISMATCH].contains(&headline);
                let subject = if is_against_result { wanted.flatten().unwrap_or(index) } else { index };
                report
                    .add(&TIED_OPERAND, instr.operand_span(written_at), message)
                    .caused_by(instr.first_mention(written_at))
                    .llc(headline, Subject::Operand(instr.id(), subject));
            }
        }
    }
}

/// Rewriting the tie would give the two reads different registers, and so different values.
fn check_undefined(instr: Instr, index: usize, report: &mut Report) {
    let operand = &instr.operands()[index];
    let is_rewritten =
        operand.tied_to().and_then(|def| instr.operand(def)).is_some_and(|def| def.value != operand.value);
    let is_twin = |&(at, other): &(usize, &Operand)| {
        at != index
            && other.is_use()
            && other.has(RegisterFlags::UNDEF)
            && (other.value, other.subreg) == (operand.value, operand.subreg)
    };
    let mut others = instr.operands().iter().enumerate().take(MOST_OPERANDS_SEARCHED);
    if is_rewritten
        && operand.is_use()
        && operand.vreg().is_some()
        && let Some((_, twin)) = others.find(is_twin)
    {
        let message =
            "this is tied and `undef`, so the instruction may not read it a second time; define it with IMPLICIT_DEF";
        let headline = "Tied undef use shares a virtual register with another read";
        report
            .operand(&TIED_OPERAND, instr, index, headline, message)
            .related(twin.span(), "the other read")
            .may_have_changed();
    }
}

fn against_slot(instr: Instr, index: usize, operand: &Operand, wanted: Option<usize>) -> Option<Fault> {
    let name = instr.slot_name(index);
    let Some(def) = wanted else {
        return Some(("Explicit operand should not be tied", format!("{name} is not tied to any result")));
    };
    let result = instr.operand(def)?;
    let (headline, problem) = if !operand.is_register() {
        ("Tied use must be a register", format!("it must be a register, not {}", operand.describe()))
    } else if operand.tied_to().is_none() {
        ("Operand should be tied", "it must be an explicit use".to_owned())
    } else if operand.tied_to() != Some(def) {
        ("Tied def doesn't match MCInstrDesc", "`tied-def` cannot name another operand".to_owned())
    } else if operand.reg().is_some() && !result.is_register() {
        (COUNTERPART, "that must be a register too".to_owned())
    } else if operand.reg().zip(result.reg()).is_some_and(|(used, defined)| used != defined) {
        (MISMATCH, "both must be the same register".to_owned())
    } else {
        return None;
    };
    Some((headline, format!("{name} is tied to the result `{}`, so {problem}", instr.operand_text(def))))
}

fn against_partner(instr: Instr, index: usize, partner: usize) -> Vec<Fault> {
    let (opcode, operand) = (instr.opcode(), &instr.operands()[index]);
    let Some(other) = instr.operand(partner) else { return Vec::new() };
    let is_result = index < opcode.def_count();
    let must_be_identical = instr.function.properties.ties_are_rewritten && operand.is_use();
    let faults = [
        (!other.is_register(), "Must be tied to a register", "only two registers can be tied"),
        (other.tied_to().is_none(), "Missing tie flags on tied operand", "only two registers can be tied"),
        (other.tied_to() != Some(index), "Inconsistent tie links", "the result is also tied to another operand"),
        (
            is_result && opcode.slot(partner).is_some_and(|slot| slot.tied_to().is_none()),
            "Explicit def tied to explicit use without tie constraint",
            "the opcode does not tie this operand to its result",
        ),
        (
            is_result && opcode.slot(partner).is_none() && !other.is_implicit(),
            "Explicit def should be tied to implicit use",
            "beyond the opcode's own operands, only an implicit use can be tied to a result",
        ),
        (
            must_be_identical && operand.value != other.value,
            "Two-address instruction operands must be identical",
            "the function is in two-address form, so this must be the register that it is tied to",
        ),
    ];
    faults.into_iter().filter(|fault| fault.0).map(|(_, headline, message)| (headline, message.to_owned())).collect()
}
