//! Registers that stand where the instruction cannot take them.

use isa::{OpcodeFlags, SlotKind};
use mir::body::RegisterFlags;
use model::analysis::liveness::named_lanes;
use model::diagnostic::Report;
use model::{Instr, Operand, Traits, Value, rule};

use super::physical::Gaps;
use crate::rules::operands::kind_message;

rule! {
    /// An `early-clobber` result shares a register with a source.
    ///
    /// The instruction writes such a result before it has read all its sources. It may lie on a part of a source that
    /// has no value.
    pub(super) static EARLY_CLOBBER_OVERLAP: Warning "early-clobber-overlap"
    bad "early-clobber $vgpr1_vgpr2 = V_QSAD_PK_U16_U8_e64 $vgpr0_vgpr1, 0, 0, 0, implicit $exec"
    good "early-clobber $vgpr2_vgpr3 = V_QSAD_PK_U16_U8_e64 $vgpr0_vgpr1, 0, 0, 0, implicit $exec"
}

rule! {
    /// A register is in a slot that takes only immediates.
    ///
    /// llc notices this only in slots of the plain immediate type, and not in those of a target's own types, such as
    /// AMDGPU's source modifiers.
    pub(super) static REGISTER_AS_IMMEDIATE: Warning "register-as-immediate"
    bad "$vgpr0 = V_MUL_F32_e64 0, $vgpr1, $vgpr2, 0, 0, 0, implicit $mode, implicit $exec"
    good "$vgpr0 = V_MUL_F32_e64 0, $vgpr1, 0, $vgpr2, 0, 0, implicit $mode, implicit $exec"
}

/// Only inline asm can have more, and comparing each with every source would take quadratic time.
const MOST_EARLY_CLOBBERS: usize = 64;

#[inline]
pub(super) fn check(instr: Instr, gaps: Option<&Gaps>, report: &mut Report) {
    if instr.has(Traits::EARLY_CLOBBER) {
        let is_early = |(_, it): &(usize, &Operand)| it.has(RegisterFlags::EARLY_CLOBBER) && !it.is_implicit();
        for (index, _) in instr.operands().iter().enumerate().filter(is_early).take(MOST_EARLY_CLOBBERS) {
            check_early_clobber(instr, index, gaps, report);
        }
    }
    if instr.has(Traits::TARGETS_OWN) && instr.function.backend.constants.gives_registers_a_class {
        check_immediate_slots(instr, report);
    }
}

fn check_early_clobber(instr: Instr, index: usize, gaps: Option<&Gaps>, report: &mut Report) {
    let (function, result) = (instr.function, &instr.operands()[index]);
    let in_place = function
        .backend
        .logic
        .accumulator(instr)
        .filter(|source| source.reg().is_some() && source.value == result.value);
    let is_source = |operand: &&Operand| operand.is_use() && operand.reads() && !operand.is_implicit();
    let may_overlap =
        |source: &Operand| source.tied_to() == Some(index) || in_place.is_some_and(|it| std::ptr::eq(it, source));
    let mut sources = instr.operands().iter().filter(is_source).filter(|source| !may_overlap(source));
    if let Some(source) = sources.find(|source| clobbers(instr, result, source, gaps)) {
        let [result_name, source_name] = [result, source].map(|operand| &function.text[operand.span()]);
        let message = format!("`{result_name}` is written early, so it must not overlap the source `{source_name}`");
        report.warn(&EARLY_CLOBBER_OVERLAP, instr, result.span(), message).related(source.span(), "read after that");
    }
}

/// Whether `result` lies on a part of `source` that has a value.
fn clobbers(instr: Instr, result: &Operand, source: &Operand, gaps: Option<&Gaps>) -> bool {
    let (function, isa) = (instr.function, instr.function.isa);
    match (result.value, source.value) {
        (Value::Physical(result), Value::Physical(source)) if isa.overlap(result, source) => {
            let is_written = |unit| isa.units(result).any(|(written, _)| written == unit);
            let units = || isa.units(source).map(|(unit, _)| unit);
            units().all(is_written)
                || match gaps {
                    Some(gaps) => units().any(|unit| is_written(unit) && !gaps.contains(&(instr.id(), unit))),
                    None => !function.properties.tracks_liveness,
                }
        }
        (Value::Virtual(vreg), _) if result.value == source.value => {
            named_lanes(function, vreg, result) & named_lanes(function, vreg, source) != 0
        }
        _ => false,
    }
}

fn check_immediate_slots(instr: Instr, report: &mut Report) {
    let (isa, opcode) = (instr.function.isa, instr.opcode());
    for (index, (slot, operand)) in opcode.slots().zip(instr.operands()).enumerate().skip(opcode.def_count()) {
        if (operand.reg().is_none() && operand.vreg().is_none()) || slot.raw_class().is_some() {
            continue;
        }
        let is_for_immediates = match slot.kind() {
            SlotKind::Target(_) => true,
            // ARM's predicates end in a slot for the flags, which has no class.
            SlotKind::Unknown if slot.is_predicate() => operand.reg().is_none_or(|reg| isa.is_allocatable(reg)),
            // A pseudo-instruction may leave a slot untyped because it takes anything.
            SlotKind::Unknown | SlotKind::Memory => !opcode.is(OpcodeFlags::PSEUDO | OpcodeFlags::VARIADIC),
            _ => false,
        };
        if is_for_immediates && isa.slot_class_everywhere(slot).all(|class| class.is_none()) {
            report.warn(&REGISTER_AS_IMMEDIATE, instr, operand.span(), kind_message(instr, index, "an immediate"));
        }
    }
}
