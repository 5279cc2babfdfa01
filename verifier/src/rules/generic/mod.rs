//! GlobalISel's `G_*` opcodes: what holds for all of them, and the engine for the [`table`] of each one's demands.

mod calls;
mod casts;
mod memory;
mod pieces;
mod row;
mod scalars;
mod table;
mod vectors;
mod view;

use isa::{OpcodeFlags, SlotKind};
use mir::Type;
use model::diagnostic::{Report, Rule, Subject};
use model::release::Releases;
use model::{Function, Instr, Traits, rule};

use self::row::{LAST, MEMORY, Row, Test};
use self::view::View;

pub(super) static RULES: &[&Rule] = &[&GENERIC_TYPE, &GENERIC_OPERAND];

rule! {
    /// The types in a generic instruction do not fit its opcode or each other.
    static GENERIC_TYPE: Error "generic-type" in_every_release true
    bad "%0:_(s32) = G_IMPLICIT_DEF\n%1:_(s16) = G_ZEXT %0"
    good "%0:_(s32) = G_IMPLICIT_DEF\n%1:_(s64) = G_ZEXT %0"
}

rule! {
    /// An operand or memory operand of a generic instruction is of the wrong kind or out of range.
    static GENERIC_OPERAND: Error "generic-operand" in_every_release true
    bad "%0:_(s32) = G_CONSTANT 7"
    good "%0:_(s32) = G_CONSTANT i32 7"
}

pub(super) fn check(function: &Function, report: &mut Report) {
    for instr in function.instructions_with(Traits::GENERIC).filter(|instr| !instr.is_muted()) {
        check_common(instr, report);
        if instr.operands().len() < instr.opcode().slot_count() {
            continue;
        }
        // A row that stops ends all of the opcode's checks.
        for row in table::rows(instr.name()).iter().copied().flatten() {
            if check_row(View(instr), row, report) && row.stops {
                break;
            }
        }
    }
}

fn check_common(instr: Instr, report: &mut Report) {
    let (function, name, cause) = (instr.function, instr.name(), instr.opcode_span());
    let is_direct_branch = instr.is(OpcodeFlags::BRANCH) && !instr.is(OpcodeFlags::INDIRECT_BRANCH);
    if is_direct_branch && instr.operands().iter().all(|operand| operand.block().is_none()) {
        let headline = "Branch instruction is missing a basic block operand or isIndirectBranch property";
        report.instruction(&GENERIC_OPERAND, instr, cause, headline, format!("{name} needs a block to branch to"));
    }
    // The first operand seen for each type variable.
    let mut bound = [None; 8];
    for (index, (slot, operand)) in instr.opcode().slots().zip(instr.operands()).enumerate() {
        let SlotKind::GenericType(variable) = slot.kind() else { continue };
        let Some(ty) = function.type_of(operand) else {
            report_untyped(instr, index, report);
            continue;
        };
        let (first, wanted) = *bound[usize::from(variable) % 8].get_or_insert((index, ty));
        if !function.types_agree(ty, wanted) {
            report_mismatch(instr, [(index, ty), (first, wanted)], report);
        }
    }
    if instr.has(Traits::PHYSICAL) {
        for index in (0..instr.operands().len()).filter(|&index| instr.operands()[index].reg().is_some()) {
            let headline = "Generic instruction cannot have physical register";
            let message = format!("{name} cannot have a physical register; COPY it to or from a virtual one");
            report.operand(&GENERIC_OPERAND, instr, index, headline, message).caused_by(cause);
        }
    }
}

#[cold]
fn report_mismatch(instr: Instr, [(index, ty), (first, wanted)]: [(usize, Type); 2], report: &mut Report) {
    let (name, this, other) = (instr.name(), instr.operand_text(index), instr.operand_text(first));
    let message = format!("{name} needs `{this}` and `{other}` to have one type, but they are `{ty}` and `{wanted}`");
    report
        .operand(&GENERIC_TYPE, instr, index, "Type mismatch in generic instruction", message)
        .caused_by(instr.opcode_span());
}

#[cold]
fn report_untyped(instr: Instr, index: usize, report: &mut Report) {
    let (name, operand) = (instr.name(), &instr.operands()[index]);
    let finding = if operand.is_register() {
        let headline = "Generic instruction is missing a virtual register type";
        let message = format!("{name} needs a virtual register with a type here");
        report.operand(&GENERIC_TYPE, instr, index, headline, message)
    } else {
        let headline = "generic instruction must use register operands";
        let message = format!("{name} needs a register here, but this is {}", operand.describe());
        report.instruction(&GENERIC_OPERAND, instr, operand.span(), headline, message)
    };
    finding.caused_by(instr.opcode_span());
}

/// Returns whether the row failed.
#[inline]
fn check_row(view: View, row: &Row, report: &mut Report) -> bool {
    if !view.has(row.releases) {
        return false;
    }
    let mut failed = false;
    let mut fail = |blame| {
        failed = true;
        report_row(view, row, blame, report);
    };
    match row.test {
        Test::At(blame, fails) if fails(view) => fail(blame),
        Test::At(..) => {}
        Test::Each(first, fails) => {
            for index in first..view.count() {
                if fails(view, index) {
                    fail(index);
                }
            }
        }
        Test::Times(blame, times) => {
            for _ in 0..times(view) {
                fail(blame);
            }
        }
    }
    failed
}

#[cold]
fn report_row(view: View, row: &Row, blame: usize, report: &mut Report) {
    let View(instr) = view;
    if row.headline.is_empty() {
        return;
    }
    let last = view.count().saturating_sub(1);
    let span = match blame {
        MEMORY => instr.memory().iter().map(|memory| memory.span).reduce(mir::Span::to).unwrap_or(instr.opcode_span()),
        LAST => instr.operand_span(last),
        _ => instr.operand_span(blame),
    };
    let placeholders = [("{0}", 0), ("{1}", 1), ("{2}", 2), ("{3}", 3), ("{last}", last), ("{this}", blame)];
    let message = placeholders
        .into_iter()
        .fold(row.message.to_owned(), |text, (name, index)| text.replace(name, &view.ty(index).to_string()));
    let headline = row.headline.replace("{op}", instr.name());
    let subject =
        if row.shows_operand { Subject::Operand(instr.id(), blame) } else { Subject::Instruction(instr.id()) };
    let finding = report.add(row.rule, span, format!("{} {message}", instr.name()));
    finding.llc(headline, subject).caused_by(instr.opcode_span());
    if row.releases != Releases::ALL {
        finding.may_have_changed();
    }
}
