//! What llc checks of each RISC-V instruction. Like llc, this stops at an instruction's first fault.

use model::diagnostic::Report;
use model::{Function, Instr, Operand, release, rule};

use super::immediates::{self, SlotType, SlotTypes, Values};
use super::register_bits;
use crate::backend::fault::{Verdict, fault, report_first};
use crate::rules::classes::OPERAND_REGISTER_CLASS;
use crate::rules::operands::OPERAND_KIND;

rule! {
    /// RISC-V: an immediate does not fit its field.
    ///
    /// That includes the operands that configure a vector pseudo: its length, its element width (written as a
    /// logarithm, so 5 means 32 bits), its policy and its rounding mode.
    pub(super) static RISCV_IMMEDIATE: Error "riscv-immediate"
    with "-mtriple=riscv64"
    bad "$x10 = ADDI $x0, 2048"
    good "$x10 = ADDI $x0, 2047"
}

rule! {
    /// RISC-V: a vector instruction has the dynamic rounding mode, 7, but does not read `$frm`.
    ///
    /// Without the operand, nothing keeps the instruction on its side of a write to `$frm`.
    pub(super) static RISCV_ROUNDING_MODE: Error "riscv-rounding-mode"
    with "-mtriple=riscv64 -mattr=+v"
    bad "$v8 = PseudoVFADD_VV_M1_E32 undef $v8, $v9, $v10, 7, 4, 5, 0"
    good "$v8 = PseudoVFADD_VV_M1_E32 undef $v8, $v9, $v10, 7, 4, 5, 0, implicit $frm"
}

const DYNAMIC_ROUNDING: i64 = 7;

bitflags::bitflags! {
    /// The bits of an opcode's target flags that say which configuration operands end a vector pseudo.
    #[derive(Clone, Copy)]
    struct Trailer: u64 {
        const ELEMENT_WIDTH = 1 << 12;
        const LENGTH = 1 << 13;
        const POLICY = 1 << 14;
        const ROUNDING = 1 << 18;
        const FIXED_POINT = 1 << 19;
        /// A matrix operation has this in place of a policy, and up to two more dimensions around its length.
        const WIDENING = 1 << 29;
        const ROWS = 1 << 30;
        const DEPTH = 1 << 31;
    }
}

/// Where a vector pseudo has its configuration.
#[derive(Default)]
pub(super) struct Configuration {
    float_rounding: Option<usize>,
    length: Option<usize>,
    pub element_width: Option<usize>,
    pub policy: Option<usize>,
}

impl Configuration {
    pub fn of(instr: Instr) -> Configuration {
        let opcode = instr.opcode();
        let shift = if release::RISCV_FLAGS_FORCE_TAIL_POLICY.contains(instr.function.isa.release()) { 1 } else { 0 };
        let trailer = Trailer::from_bits_truncate(opcode.target_flags() >> shift);
        let mut slots = (0..opcode.slot_count()).rev();
        let mut take = |part| if trailer.contains(part) { slots.next() } else { None };
        let (_, policy, element_width) = (take(Trailer::WIDENING), take(Trailer::POLICY), take(Trailer::ELEMENT_WIDTH));
        let (_, length, _) = (take(Trailer::DEPTH), take(Trailer::LENGTH), take(Trailer::ROWS));
        let rounding = take(Trailer::ROUNDING);
        let float_rounding = if trailer.contains(Trailer::FIXED_POINT) { None } else { rounding };
        Configuration { float_rounding, length, element_width, policy }
    }
}

pub(super) fn run(function: &Function, report: &mut Report) {
    let types = function.machine.backend_view(|machine| SlotTypes::of(machine.isa()));
    report_first(function, report, |instr| {
        let configuration = Configuration::of(instr);
        for (index, slot) in instr.opcode().slots().enumerate() {
            types.get(slot).map_or(Ok(()), |slot_type| typed_slot(instr, index, slot_type, &configuration))?;
        }
        if instr.operands().len() < instr.opcode().slot_count() {
            return Ok(());
        }
        configuration.length.map_or(Ok(()), |index| length(instr, index))?;
        configuration.element_width.map_or(Ok(()), |index| element_width(instr, index))?;
        configuration.policy.map_or(Ok(()), |index| policy(instr, index))?;
        configuration.float_rounding.map_or(Ok(()), |index| dynamic_rounding(instr, index))
    });
}

fn typed_slot(instr: Instr, index: usize, slot: SlotType, vector: &Configuration) -> Verdict {
    let is_strict = instr.function.has(release::RISCV_CHECKS_OPERAND_KINDS);
    let operand = instr.operand(index);
    let Some(value) = operand.and_then(Operand::immediate) else {
        // llc reads on past the last operand, and takes the blank memory there for a register.
        let is_register = operand.is_none_or(Operand::is_register);
        return match slot {
            SlotType::VectorLength | SlotType::Comparand if is_strict && !is_register => {
                wrong_kind(instr, index, "a register or an immediate", "Expected a register or immediate operand.")
            }
            SlotType::VectorLength | SlotType::Comparand => Ok(()),
            _ if is_strict && !matches!(slot, SlotType::Relocatable(_)) => {
                wrong_kind(instr, index, "an immediate", "Expected an immediate operand.")
            }
            _ if is_register && instr.function.has(release::RISCV_IMMEDIATES_REFUSE_REGISTERS) => {
                wrong_kind(instr, index, "an immediate", "Expected a non-register operand.")
            }
            _ => Ok(()),
        };
    };
    let (values, value) = match slot {
        SlotType::VectorType(_) if instr.function.has(release::RISCV_CHECKS_VECTOR_TYPES) && !is_vector_type(value) => {
            let message = format!("{value} is no `vtype`: its element width, grouping or alternate format is reserved");
            return fault(&RISCV_IMMEDIATE, instr.operand_span(index), "Invalid immediate", message);
        }
        SlotType::Number(values) | SlotType::Relocatable(values) | SlotType::VectorType(values) => (values, value),
        SlotType::Tiered(tiers) => (Values::tier(tiers, value), value),
        SlotType::RegisterWidth => {
            (immediates::range(register_bits(instr.function).into(), register_bits(instr.function).into()), value)
        }
        SlotType::BitIndex(least) => (immediates::range(least, i64::from(register_bits(instr.function)) - 1), value),
        SlotType::VectorRounding if vector.float_rounding.is_none() => (immediates::FIXED_POINT_ROUNDING_MODES, value),
        // llc looks at the low half only.
        SlotType::FloatRounding | SlotType::VectorRounding => (immediates::FLOAT_ROUNDING_MODES, (value as u32).into()),
        SlotType::VectorLength if is_strict => (immediates::VECTOR_LENGTHS, value),
        SlotType::VectorLength | SlotType::Comparand | SlotType::Unchecked => return Ok(()),
    };
    fits(instr, index, value, values, "Invalid immediate")
}

/// Elements have at most 64 bits, and only those of 8 and 16 have an alternate format.
fn is_vector_type(value: i64) -> bool {
    let (grouping, width, is_alternate) = (value & 7, 8 << (value >> 3 & 7), value >> 8 & 1 != 0);
    grouping != 4 && width <= if is_alternate { 16 } else { 64 }
}

fn length(instr: Instr, index: usize) -> Verdict {
    let (function, operand) = (instr.function, &instr.operands()[index]);
    if !operand.is_register() && operand.immediate().is_none() {
        return wrong_kind(instr, index, "a register or an immediate", "Invalid operand type for VL operand");
    }
    let wanted = if function.has(release::RISCV_VECTOR_LENGTH_EXCLUDES_X0) { "gprnox0" } else { "gpr" };
    let class = operand.vreg().and_then(|vreg| function.vreg(vreg).class());
    match class.zip(function.isa.class_named(wanted)) {
        Some((class, wanted)) if !function.isa.is_subclass(class, wanted) => {
            let (wanted, class) = (function.describe_class(wanted), function.isa.class_name(class));
            let message = format!("the vector length needs {wanted}, but this one is {class}");
            fault(&OPERAND_REGISTER_CLASS, operand.span(), "Invalid register class for VL operand", message)
        }
        _ => Ok(()),
    }
}

fn element_width(instr: Instr, index: usize) -> Verdict {
    match instr.operands()[index].immediate() {
        None => wrong_kind(instr, index, "an immediate", "SEW value expected to be an immediate"),
        // The width of an operation on masks.
        Some(0) => Ok(()),
        Some(value) => fits(instr, index, value, immediates::ELEMENT_WIDTHS, "Unexpected SEW value"),
    }
}

fn policy(instr: Instr, index: usize) -> Verdict {
    let Some(value) = instr.operands()[index].immediate() else {
        return wrong_kind(instr, index, "an immediate", "Policy operand expected to be an immediate");
    };
    fits(instr, index, value, immediates::POLICIES, "Invalid Policy Value")?;
    let result = &instr.operands()[0];
    if result.is_def() && result.tied_to().is_some() {
        return Ok(());
    }
    // The fault is in the operand that should have been tied.
    let pass_through =
        if result.is_def() { instr.opcode().slots().position(|slot| slot.tied_to() == Some(0)) } else { None };
    let message = format!("{} has a policy, so it needs a result that is tied to a register", instr.name());
    fault(&OPERAND_KIND, instr.operand_span(pass_through.unwrap_or(0)), "policy operand w/o tied operand?", message)
}

fn dynamic_rounding(instr: Instr, index: usize) -> Verdict {
    let is_frm = |operand: &Operand| operand.is_use() && operand.reg() == instr.function.isa.reg_named("frm");
    if instr.operands()[index].immediate() != Some(DYNAMIC_ROUNDING) || instr.operands().iter().any(is_frm) {
        return Ok(());
    }
    let message = "rounding mode 7 takes the mode from `$frm`, so the instruction needs `implicit $frm`";
    fault(&RISCV_ROUNDING_MODE, instr.operand_span(index), "dynamic rounding mode should read FRM", message)
}

fn fits(instr: Instr, index: usize, value: i64, values: Values, headline: &'static str) -> Verdict {
    if values.contains(value) {
        return Ok(());
    }
    let message = format!("{} must be {values}, but this is {}", instr.slot_name(index), instr.operand_text(index));
    fault(&RISCV_IMMEDIATE, instr.operand_span(index), headline, message)
}

fn wrong_kind(instr: Instr, index: usize, wanted: &str, headline: &'static str) -> Verdict {
    let found = instr.operand(index).map_or("missing", Operand::describe);
    let message = format!("{} must be {wanted}, but this is {found}", instr.slot_name(index));
    fault(&OPERAND_KIND, instr.operand_span(index), headline, message)
}
