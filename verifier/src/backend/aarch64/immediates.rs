//! The immediates that llc checks.

use isa::{Key, SlotKind};
use model::diagnostic::Report;
use model::release::Releases;
use model::{Function, Instr, release, rule};

use crate::backend::fault::{Verdict, fault, report_first};

rule! {
    /// The offset of an AArch64 load or store is out of range.
    ///
    /// Most opcodes count the offset in units of what they access, not in bytes. An offset from a stack object may
    /// be anything, as it is rewritten when the frame is laid out.
    pub(super) static OFFSET: Error "aarch64-offset"
    with "-mtriple=aarch64"
    bad "$x0 = LDRXui $x1, -1"
    good "$x0 = LDURXi $x1, -8"
}

rule! {
    /// An AArch64 immediate is not one of the few values that its opcode allows.
    ///
    /// The slice offset of a 128-bit tile is always 0. A shift that brings in ones (`msl`) is written 264 for 8 bits
    /// and 272 for 16. llc checks these from LLVM 22, and some narrow fields of SVE and `FMOV` from 23 and 24.
    pub(super) static IMMEDIATE: Error "aarch64-immediate"
    with "--llvm=22 -mtriple=aarch64"
    bad "$d0 = MOVIv2s_msl 1, 8"
    good "$d0 = MOVIv2s_msl 1, 264"
}

const OFFSET_SLOT: Key = Key::new("offset.slot");
const OFFSET_MIN: Key = Key::new("offset.min");
const OFFSET_MAX: Key = Key::new("offset.max");
const OFFSET_SCALE: Key = Key::new("offset.scale");

/// A kind of slot that allows few values.
struct Restriction {
    /// An opcode and a slot of this kind. The kind's own number changes between releases.
    example: (&'static str, usize),
    releases: Releases,
    allows: fn(i64) -> bool,
    expected: &'static str,
    headline: &'static str,
}

const RESTRICTIONS: [Restriction; 6] = [
    Restriction {
        example: ("EXTRACT_ZPMXI_H_Q", 5),
        releases: release::AARCH64_CHECKS_SLOT_KINDS,
        allows: |value| value == 0,
        expected: "0",
        headline: "OPERAND_IMPLICIT_IMM_0 should be 0",
    },
    Restriction {
        example: ("MOVIv2s_msl", 2),
        releases: release::AARCH64_CHECKS_SLOT_KINDS,
        // Three bits of kind, then six of amount.
        allows: |value| matches!(value & 0x1ff, 264 | 272),
        expected: "264 (`msl #8`) or 272 (`msl #16`)",
        headline: "OPERAND_SHIFT_MSL should be msl shift of 8 or 16",
    },
    Restriction {
        example: ("CNTB_XPiI", 1),
        releases: release::AARCH64_CHECKS_SMALL_FIELDS,
        allows: |value| (0..=31).contains(&value),
        expected: "from 0 to 31",
        headline: "OPERAND_IMM_UINT5 should be in the range 0 to 31",
    },
    Restriction {
        example: ("FMOVv8f16_ns", 1),
        releases: release::AARCH64_CHECKS_SMALL_FIELDS,
        allows: |value| (0..=255).contains(&value),
        expected: "from 0 to 255",
        headline: "OPERAND_IMM_UINT8 should be in the range 0 to 255",
    },
    Restriction {
        example: ("FSUB_ZPmI_S", 3),
        releases: release::AARCH64_CHECKS_TINY_FIELDS,
        allows: |value| (0..=1).contains(&value),
        expected: "from 0 to 1",
        headline: "OPERAND_IMM_UINT1 should be 0 or 1",
    },
    Restriction {
        example: ("CNTB_XPiI", 2),
        releases: release::AARCH64_CHECKS_TINY_FIELDS,
        allows: |value| (1..=16).contains(&value),
        expected: "from 1 to 16",
        headline: "OPERAND_IMM_UINT4plus1 should be in the range 1 to 16",
    },
];

pub(super) fn check(function: &Function, report: &mut Report) {
    if !function.has(release::AARCH64_CHECKS_OFFSETS) {
        return;
    }
    let kinds = function.machine.backend_view(|machine| {
        RESTRICTIONS.each_ref().map(|&Restriction { example: (opcode, slot), releases, .. }| {
            let kind = machine.isa().opcode_named(opcode)?.slot(slot)?.kind();
            (function.has(releases) && matches!(kind, SlotKind::Target(_))).then_some(kind)
        })
    });
    report_first(function, report, |instr| offset(instr).and_then(|()| restricted_slots(instr, kinds)));
}

fn offset(instr: Instr) -> Verdict {
    let fact = |key| instr.opcode().fact(key);
    let Some(slot) = fact(OFFSET_SLOT).and_then(|slot| usize::try_from(slot).ok()) else { return Ok(()) };
    let (Some([.., base, offset]), Some(min), Some(max)) =
        (instr.operands().get(..=slot), fact(OFFSET_MIN), fact(OFFSET_MAX))
    else {
        return Ok(());
    };
    let Some(value) = offset.immediate().filter(|value| !base.is_frame_index() && !(min..=max).contains(value)) else {
        return Ok(());
    };
    let unit = match fact(OFFSET_SCALE).unwrap_or(1) {
        0 => "vector lengths".to_owned(),
        1 => "bytes".to_owned(),
        bytes => format!("units of {bytes} bytes"),
    };
    let message = format!("the offset of {} must be from {min} to {max}, in {unit}, but this is {value}", instr.name());
    fault(&OFFSET, offset.span(), "Unexpected immediate on load/store instruction", message)
}

fn restricted_slots(instr: Instr, kinds: &[Option<SlotKind>]) -> Verdict {
    for (index, (slot, operand)) in instr.opcode().slots().zip(instr.operands()).enumerate() {
        if let Some((_, restriction)) = kinds.iter().zip(&RESTRICTIONS).find(|&(&kind, _)| kind == Some(slot.kind()))
            && !operand.immediate().is_some_and(restriction.allows)
        {
            let message = format!("{} must be {}", instr.slot_name(index), restriction.expected);
            return fault(&IMMEDIATE, operand.span(), restriction.headline, message);
        }
    }
    Ok(())
}
