//! The number, kinds and flags of operands, against the opcode's slots.

use isa::{OpcodeFlags, Slot, SlotKind};
use mir::Span;
use mir::body::{OperandKind, RegisterFlags};
use model::diagnostic::{Fix, Report, Rule, Subject};
use model::spelling::count;
use model::{Function, Instr, Operand, Traits, release, rule};

use super::MOST_OPERANDS_SEARCHED;

pub(super) static RULES: &[&Rule] = &[&OPERAND_COUNT, &OPERAND_KIND, &OPERAND_FLAG];

rule! {
    /// An instruction has more or fewer explicit operands, or results, than its opcode takes.
    ///
    /// Operands are matched to slots by position, so one that is missing shifts all that follow. Those knock-on faults
    /// are folded into this one.
    pub(crate) static OPERAND_COUNT: Error "operand-count"
    bad "$sgpr0 = S_AND_B32 $sgpr1, implicit-def $scc"
    good "$sgpr0 = S_AND_B32 $sgpr1, 15, implicit-def $scc"
}

rule! {
    /// An operand is not of the kind that its slot takes, such as an immediate where a register belongs.
    pub(crate) static OPERAND_KIND: Error "operand-kind"
    bad "$vgpr0 = V_ADD_U32_e32 $vgpr1, 4, implicit $exec"
    good "$vgpr0 = V_ADD_U32_e32 4, $vgpr1, implicit $exec"
}

rule! {
    /// A register has a flag that makes no sense there: `undef`, `renamable`, `debug-use` or `implicit`.
    pub(super) static OPERAND_FLAG: Error "operand-flag" in_every_release true
    bad "undef %0:sreg_32 = S_MOV_B32 0"
    good "undef %0.sub0:sreg_64 = S_MOV_B32 0"
}

const SURPLUS: &str = "Extra explicit operand on non-variadic instruction";

pub(super) fn check_counts(function: &Function, report: &mut Report) {
    for instr in function.instructions() {
        let (slots, given) = (instr.opcode().slot_count(), instr.operands().len());
        if given < slots {
            report
                .instruction(&OPERAND_COUNT, instr, instr.opcode_span(), "Too few operands", count_message(instr))
                .detail(format!("{slots} operands expected, but {given} given."))
                .explains_instruction();
        }
    }
}

pub(super) fn check(function: &Function, report: &mut Report) {
    for instr in function.instructions() {
        let (opcode, operands) = (instr.opcode(), instr.operands());
        let (is_variadic, slot_count, def_count) =
            (opcode.is(OpcodeFlags::VARIADIC), opcode.slot_count(), opcode.def_count());
        let (mut slots, mut has_surplus) = (opcode.slots(), false);
        for (index, operand) in operands.iter().enumerate() {
            let slot = slots.next();
            match slot {
                Some(_) if index == 0 && !operand.is_register() && instr.name() == "PATCHPOINT" => {}
                Some(slot) if index < def_count => check_result(instr, index, operand, slot, report),
                Some(_) if is_variadic && index + 1 == slot_count => {}
                Some(slot) => check_source(instr, index, operand, slot, report),
                None if is_variadic || may_follow_slots(operand) => {}
                // All surplus operands are reported as one finding, on the first.
                None if std::mem::replace(&mut has_surplus, true) => {
                    _ = report.operand(&OPERAND_COUNT, instr, index, SURPLUS, "")
                }
                None => miscounted(instr, index, SURPLUS, report),
            }
            if slot.is_some_and(Slot::is_early_clobber) && !operand.has(RegisterFlags::EARLY_CLOBBER) {
                check_early_clobber(instr, index, report);
            }
            if operand.has(RegisterFlags::DEBUG_USE | RegisterFlags::UNDEF) {
                check_flags(instr, index, report);
            }
        }
    }
}

/// A physical register is either dead after an instruction or not, so all of its definitions there must agree.
pub(super) fn check_dead_flags(function: &Function, report: &mut Report) {
    if !function.has(release::DEAD_DEFINITIONS_ARE_UNIQUE) || !function.properties.tracks_liveness {
        return;
    }
    for instr in function.instructions_with(Traits::DEAD).filter(|instr| instr.has(Traits::PHYSICAL)) {
        let operands = instr.operands().iter().enumerate().take(MOST_OPERANDS_SEARCHED);
        let defs = operands.filter(|(_, operand)| operand.is_def() && operand.reg().is_some());
        for (index, dead) in defs.clone().filter(|(_, def)| def.has(RegisterFlags::DEAD)) {
            if let Some((_, live)) =
                defs.clone().find(|(_, def)| def.value == dead.value && !def.has(RegisterFlags::DEAD))
            {
                let message = format!(
                    "`{}` is `dead` here, but the instruction also defines it alive",
                    instr.operand_text(index)
                );
                let headline = "Dead def has a live def of the same register on the same instruction";
                report
                    .operand(&OPERAND_FLAG, instr, index, headline, message)
                    .related(live.syntax.span, "the live definition")
                    .may_have_changed()
                    .fix(drop_flag(function, dead, "dead"));
            }
        }
    }
}

/// llc sets the flag on any explicit register in such a slot, so the operand is something else.
#[cold]
fn check_early_clobber(instr: Instr, index: usize, report: &mut Report) {
    if instr.function.has(release::EARLY_CLOBBER_IS_CHECKED) {
        if !instr.operands()[index].is_register() {
            miscounted(instr, index, "Early clobber must be a register", report);
        }
        miscounted(instr, index, "Missing earlyClobber flag", report);
    }
}

fn may_follow_slots(operand: &Operand) -> bool {
    operand.is_implicit()
        || operand.is_mask()
        || matches!(operand.kind(), OperandKind::Metadata | OperandKind::McSymbol)
}

#[inline]
fn check_result(instr: Instr, index: usize, operand: &Operand, slot: Slot, report: &mut Report) {
    if !operand.is_register() {
        miscounted(instr, index, "Explicit definition must be a register", report);
    } else if !operand.is_def() && !slot.is_optional_def() {
        miscounted(instr, index, "Explicit definition marked as use", report);
    } else if operand.is_implicit() {
        miscounted(instr, index, "Explicit definition marked as implicit", report);
    }
}

#[inline]
fn check_source(instr: Instr, index: usize, operand: &Operand, slot: Slot, report: &mut Report) {
    if operand.is_def() && !slot.is_optional_def() && !instr.opcode().is(OpcodeFlags::VARIADIC_OPS_ARE_DEFS) {
        miscounted(instr, index, "Explicit operand marked as def", report);
    }
    if operand.is_implicit() {
        miscounted(instr, index, "Explicit operand marked as implicit", report);
    }
    let (headline, wanted) = match slot.kind() {
        SlotKind::Register if !operand.is_register() && !operand.is_frame_index() => {
            ("Expected a register operand.", "a register")
        }
        SlotKind::Immediate if operand.is_register() => ("Expected a non-register operand.", "an immediate"),
        SlotKind::PcRel
            if operand.is_register() && !instr.function.backend.constants.allows_register_in_pc_relative_slot =>
        {
            ("Expected a non-register operand.", "a block or a symbol")
        }
        _ => return,
    };
    report.operand(&OPERAND_KIND, instr, index, headline, kind_message(instr, index, wanted));
}

pub(crate) fn kind_message(instr: Instr, index: usize, wanted: &str) -> String {
    let found = instr.operand(index).map_or("missing", Operand::describe);
    format!("{} must be {wanted}, but this is {found}", instr.slot_name(index))
}

/// Reports an operand that is in the wrong place, which means that there are too many or too few before it.
#[cold]
fn miscounted(instr: Instr, index: usize, headline: &'static str, report: &mut Report) {
    let (opcode, operand) = (instr.opcode(), &instr.operands()[index]);
    let (slots, explicit) = (opcode.slot_count(), explicit_count(instr));
    let results = instr.operands().iter().take_while(|operand| operand.is_def() && !operand.is_implicit()).count();
    let (rule, span, message) = if results != opcode.def_count() && (index < opcode.def_count() || index < results) {
        let message = format!("{} has {}, not {results}", opcode.name(), count(opcode.def_count(), "result"));
        (&OPERAND_COUNT, if index < results { operand.span() } else { instr.opcode_span() }, message)
    } else if explicit < slots {
        (&OPERAND_COUNT, instr.opcode_span(), count_message(instr))
    } else if index >= slots {
        (&OPERAND_COUNT, operand.syntax.span, count_message(instr))
    } else {
        (
            &OPERAND_FLAG,
            operand.syntax.span,
            format!("{} is a source, so it cannot be a definition", instr.slot_name(index)),
        )
    };
    report.add(rule, span, message).llc(headline, Subject::Operand(instr.id(), index)).explains_instruction();
}

fn explicit_count(instr: Instr) -> usize {
    let slots = instr.opcode().slot_count();
    let counts =
        |(index, operand): &(usize, &Operand)| !operand.is_implicit() && (*index < slots || !may_follow_slots(operand));
    instr.operands().iter().enumerate().filter(counts).count()
}

fn count_message(instr: Instr) -> String {
    let opcode = instr.opcode();
    let results = instr.syntax().result_count as usize;
    if results < opcode.def_count() && !instr.operand(results).is_some_and(Operand::is_def) {
        return format!("{} has {}, not {results}", opcode.name(), count(opcode.def_count(), "result"));
    }
    let sources = || opcode.slots().skip(results);
    let names = sources().map(|slot| slot.name()).collect::<Option<Vec<_>>>().filter(|names| !names.is_empty());
    format!(
        "{} takes {}{}{}, but has {}",
        opcode.name(),
        if opcode.is(OpcodeFlags::VARIADIC) { "at least " } else { "" },
        count(sources().len(), "explicit operand"),
        names.map_or_else(String::new, |names| format!(" ({})", names.join(", "))),
        explicit_count(instr).saturating_sub(results),
    )
}

fn check_flags(instr: Instr, index: usize, report: &mut Report) {
    let operand = &instr.operands()[index];
    if operand.has(RegisterFlags::DEBUG_USE) && !(instr.is_debug() && operand.is_use()) {
        let message = "`debug-use` belongs only on the uses of a debug instruction";
        report
            .operand(&OPERAND_FLAG, instr, index, "Register operand must not be marked debug", message)
            .fix(drop_flag(instr.function, operand, "debug-use"));
    }
    if operand.has(RegisterFlags::UNDEF) && operand.is_def() && operand.vreg().is_some() && operand.subreg.is_none() {
        // With other definitions around, it may be the index that was lost.
        let is_only_definition = operand.vreg().is_some_and(|vreg| instr.function.vreg(vreg).def_count == 1);
        let message =
            "`undef` on a definition says that the register's other parts are unset, so it needs a sub-register index";
        report
            .operand(&OPERAND_FLAG, instr, index, "Undef virtual register def operands require a subregister", message)
            .fix(drop_flag(instr.function, operand, "undef").map(|fix| Fix { safe: is_only_definition, ..fix }));
    }
}

/// The fix that takes a flag off a register.
pub(crate) fn drop_flag(function: &Function, operand: &Operand, flag: &str) -> Option<Fix> {
    let flags = &function.text[Span { start: operand.syntax.span.start, end: operand.span().start }];
    let word = Span::of(flags.split_ascii_whitespace().find(|word| *word == flag)?, function.text);
    let blanks = function.text[word.end as usize..].bytes().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    Some(Fix::safe(format!("Drop `{flag}`"), Span { start: word.start, end: word.end + blanks as u32 }, ""))
}
