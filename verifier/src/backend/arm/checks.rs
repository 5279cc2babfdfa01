//! What llc checks of each Arm instruction. Like llc, this stops at an instruction's first fault.

use model::diagnostic::Report;
use model::{Function, Instr, Operand, rule};

use crate::backend::fault::{Verdict, fault, report_first};

rule! {
    /// Arm: the offset of a Thumb-2 or MVE load or store is out of range, or `MVE_VMOV_q_rr` has mismatched lanes.
    pub(super) static ARM_IMMEDIATE: Error "arm-immediate"
    with "-mtriple=thumbv7m"
    bad "$r0 = t2LDRi12 $sp, 4096, 14, $noreg"
    good "$r0 = t2LDRi12 $sp, 4092, 14, $noreg"
}

rule! {
    /// Arm: an instruction does not exist in this form.
    ///
    /// - A Thumb-1 push or pop names a register that it has no bit for.
    /// - A `tMOVr` between two low registers comes before ARMv6.
    /// - A flag-setting pseudo such as `ADDSri` has outlived instruction selection.
    pub(super) static ARM_INSTRUCTION: Error "arm-instruction"
    with "-mtriple=thumbv6m"
    bad "tPUSH 14, $noreg, $r8, implicit-def $sp, implicit $sp"
    good "tPUSH 14, $noreg, $r7, implicit-def $sp, implicit $sp"
}

#[rustfmt::skip]
const SELECTION_PSEUDOS: [&str; 29] = [
    "ADDSri", "ADDSrr", "ADDSrsi", "ADDSrsr", "SUBSri", "SUBSrr", "SUBSrsi", "SUBSrsr", "RSBSri", "RSBSrsi", "RSBSrsr",
    "tADDSi3", "tADDSi8", "tADDSrr", "tADCS", "tSUBSi3", "tSUBSi8", "tSUBSrr", "tSBCS", "tRSBS", "tLSLSri",
    "t2ADDSri", "t2ADDSrr", "t2ADDSrs", "t2SUBSri", "t2SUBSrr", "t2SUBSrs", "t2RSBSri", "t2RSBSrs",
];

/// The offsets of an addressing mode.
struct Offsets {
    /// An opcode that has the mode.
    like: &'static str,
    least: i32,
    most: i32,
    step: i32,
}

const OFFSETS: [Offsets; 8] = [
    Offsets { like: "t2LDRi12", least: 0, most: 4095, step: 1 },
    Offsets { like: "t2LDRi8", least: -255, most: -1, step: 1 },
    Offsets { like: "t2LDRT", least: 0, most: 255, step: 1 },
    Offsets { like: "t2LDRB_PRE", least: -255, most: 255, step: 1 },
    Offsets { like: "t2LDRDi8", least: -1020, most: 1020, step: 4 },
    Offsets { like: "MVE_VLDRBU8", least: -127, most: 127, step: 1 },
    Offsets { like: "MVE_VLDRHU16", least: -254, most: 254, step: 2 },
    Offsets { like: "MVE_VLDRWU32", least: -508, most: 508, step: 4 },
];

/// The bits of an opcode's target flags that number its addressing mode.
const ADDRESSING_MODE: u64 = 0x1f;

pub(super) fn run(function: &Function, report: &mut Report) {
    super::hard_float::check(function, report);
    let mode = |opcode: isa::Opcode| (opcode.target_flags() & ADDRESSING_MODE) as usize;
    let mut offsets_by_mode = [None; ADDRESSING_MODE as usize + 1];
    for offsets in &OFFSETS {
        if let Some(opcode) = function.isa.opcode_named(offsets.like) {
            offsets_by_mode[mode(opcode)] = Some(offsets);
        }
    }
    report_first(function, report, |instr| match instr.name() {
        "tMOVr" => low_move(instr),
        "tPUSH" => register_list(instr, Some("lr")),
        "tPOP" => register_list(instr, None),
        "tPOP_RET" => register_list(instr, Some("pc")),
        "MVE_VMOV_q_rr" => lane_pair(instr),
        name if SELECTION_PSEUDOS.contains(&name) => {
            let headline = "Pseudo flag setting opcodes only exist in Selection DAG";
            let message =
                format!("{name} exists only during selection; use the plain opcode and have it define `$cpsr`");
            fault(&ARM_INSTRUCTION, instr.opcode_span(), headline, message)
        }
        _ => offsets_by_mode[mode(instr.opcode())].map_or(Ok(()), |offsets| offset(instr, offsets)),
    });
}

fn is_in_class(instr: Instr, operand: &Operand, class: &str) -> bool {
    let isa = instr.function.isa;
    isa.class_named(class).zip(operand.reg()).is_some_and(|(class, reg)| isa.class_contains(class, reg))
}

fn low_move(instr: Instr) -> Verdict {
    let function = instr.function;
    let is_high = |operand| is_in_class(instr, operand, "hgpr");
    if !function.cpu_is_known || function.subtarget.has("v6") || instr.operands().iter().take(2).any(is_high) {
        return Ok(());
    }
    let message = "before ARMv6, one side of a tMOVr must be a high register, `$r8` or above";
    fault(&ARM_INSTRUCTION, instr.opcode_span(), "Non-flag-setting Thumb1 mov is v6-only", message)
}

/// After the predicate come low registers, and perhaps one `extra`.
fn register_list(instr: Instr, extra: Option<&str>) -> Verdict {
    let is_extra = |operand: &Operand| operand.reg().is_some_and(|reg| Some(instr.function.isa.reg_name(reg)) == extra);
    let mut listed = instr.operands().iter().skip(2).filter(|operand| operand.is_register() && !operand.is_implicit());
    let Some(stray) = listed.find(|operand| !is_in_class(instr, operand, "tgpr") && !is_extra(operand)) else {
        return Ok(());
    };
    let extra = extra.map(|name| format!(" and `${name}`")).unwrap_or_default();
    let message = format!("{} takes only `$r0` to `$r7`{extra}", instr.name());
    fault(&ARM_INSTRUCTION, stray.span(), "Unsupported register in Thumb1 push/pop", message)
}

fn lane_pair(instr: Instr) -> Verdict {
    let Some([upper, lower]) = instr.operands().get(4..6) else { return Ok(()) };
    let blamed = match (upper.immediate(), lower.immediate()) {
        (Some(2), Some(0)) | (Some(3), Some(1)) => return Ok(()),
        (Some(2 | 3), _) => lower,
        _ => upper,
    };
    let message = "the lanes must be 2 and 0, or 3 and 1";
    fault(&ARM_IMMEDIATE, blamed.span(), "Incorrect array index for MVE_VMOV_q_rr", message)
}

/// llc takes the first immediate for the offset, wherever it stands, and looks at its low half only.
fn offset(instr: Instr, &Offsets { least, most, step, .. }: &Offsets) -> Verdict {
    let first = instr.operands().iter().find_map(|operand| Some((operand.span(), operand.immediate()?)));
    let (span, value) = first.unwrap_or((instr.opcode_span(), 0));
    if (least..=most).contains(&(value as i32)) && value as i32 % step == 0 {
        return Ok(());
    }
    let multiple = if step > 1 { format!("a multiple of {step} ") } else { String::new() };
    let message = format!("the offset of {} must be {multiple}from {least} to {most}, but it is {value}", instr.name());
    fault(&ARM_IMMEDIATE, span, "Incorrect AddrMode Imm for instruction", message)
}
