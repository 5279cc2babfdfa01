//! `V_DUAL_*`: two operations, X and Y, that share the ports of the register file.

use std::ops::Range;

use isa::Key;
use model::diagnostic::Report;
use model::{Instr, release, rule};

use crate::backend::amdgpu::constants::SlotType;
use crate::backend::amdgpu::gpu::{Gpu, Kind};
use crate::backend::amdgpu::names::*;

rule! {
    /// AMDGPU: the two halves of a `V_DUAL_*` instruction cannot be issued together.
    ///
    /// One result must be an even VGPR and the other an odd one. The first sources must be in different banks (the
    /// register's number modulo 4), and so must the second. Of the addends, one must be even and the other odd. The
    /// halves share one literal.
    ///
    /// From gfx1170 on, two moves may read any banks. On gfx1250, and from LLVM 23 on all of gfx12, both halves may
    /// read the same register. The `_e96` opcodes need only separate results, and addends in different banks.
    pub(super) static DUAL_ISSUE: Warning "dual-issue" with "-mtriple=amdgcn -mcpu=gfx1100"
    bad "$vgpr0, $vgpr2 = V_DUAL_MOV_B32_e32_X_MOV_B32_e32_gfx11 $vgpr4, $vgpr5, implicit $exec"
    good "$vgpr0, $vgpr1 = V_DUAL_MOV_B32_e32_X_MOV_B32_e32_gfx11 $vgpr4, $vgpr5, implicit $exec"
}

/// The slots of a half: its result, its first two sources, and the two names that a third may have.
const HALVES: [[Key; 5]; 2] = [[VDST_X, SRC0_X, VSRC1_X, SRC2_X, VSRC2_X], [VDST_Y, SRC0_Y, VSRC1_Y, SRC2_Y, VSRC2_Y]];
const PORTS: [&str; 4] = ["results", "first sources", "second sources", "addends"];
/// An instruction names a VGPR by 8 bits. Both halves take the bits above those from one mode register.
const GROUP_SIZE: u32 = 256;

pub(super) fn check(gpu: &Gpu, instr: Instr, report: &mut Report) {
    let (chip, opcode) = (gpu.chip.as_ref(), instr.opcode());
    if opcode.def_count() != 2 || opcode.slot_named(VDST_X).is_none() {
        return;
    }
    if let (Some(first), Some(second)) = (instr.named_immediate(IMM_X), instr.named_immediate(IMM))
        && first as u32 != second as u32
        && let Some(operand) = instr.named(IMM)
    {
        let message = format!("both halves share one literal, but X has {first} and Y has {second}");
        report.warn(&DUAL_ISSUE, instr, operand.span(), message);
    }

    let is_extended = Format::VOPD3.has(opcode);
    // Code that an earlier release can read may still be that of a later one.
    let may_be_late = gpu.function.reads(release::AMDGPU_DUAL_ISSUE_SHARES_SOURCES) || !gpu.function.release_is_named;
    let may_share_source = chip.is_none_or(|chip| chip.is_gfx1250 || (chip.generation >= 12 && may_be_late));
    let [x, y] = HALVES.map(|half| ports(gpu, instr, half));
    let is_two_moves = [VSRC1_X, VSRC1_Y].iter().all(|&name| opcode.slot_named(name).is_none());
    let reads_any_bank = is_two_moves && chip.is_none_or(|chip| chip.generation >= 12 || gpu.has("gfx11-7-insts"));
    for (port, (x, y)) in x.into_iter().zip(y).enumerate() {
        let (Some(x), Some(y)) = (x, y) else { continue };
        let (Some(in_x), Some(in_y)) = (vgprs(gpu, instr, x), vgprs(gpu, instr, y)) else { continue };
        let meet_modulo = |banks| in_x.clone().any(|x| in_y.clone().any(|y| x % banks == y % banks));
        let need = match port {
            _ if in_x.start / GROUP_SIZE != in_y.start / GROUP_SIZE => "be in the same group of 256 VGPRs",
            0 if is_extended && meet_modulo(GROUP_SIZE) => "not overlap",
            0 if is_extended => continue,
            1.. if reads_any_bank || (may_share_source && in_x == in_y) => continue,
            0 | 3 if !is_extended && meet_modulo(2) => "be one even and one odd VGPR",
            _ if meet_modulo(4) => "be in different banks (VGPR number modulo 4)",
            _ => continue,
        };
        let (ports, one, other) = (PORTS[port], instr.operand_text(x), instr.operand_text(y));
        let message =
            format!("the {ports} of a dual-issue instruction must {need}, but they are `{one}` and `{other}`");
        report.warn(&DUAL_ISSUE, instr, instr.operand_span(y), message).related(instr.operand_span(x), "the X half's");
        // An accumulator is a result and an addend, and its fault would be reported twice.
        return;
    }
}

/// The operand that a half has on each of the [`PORTS`].
fn ports(gpu: &Gpu, instr: Instr, half: [Key; 5]) -> [Option<usize>; 4] {
    let opcode = instr.opcode();
    let [result, first, second, accumulator, third] = half.map(|name| opcode.slot_named(name));
    // `FMAMK` multiplies by its literal, so the register after that is the addend.
    let before_second = second.and_then(|index| opcode.slot(index.checked_sub(1)?));
    match before_second.map(|slot| gpu.types.get(slot)) {
        Some(SlotType::Literal(_)) => [result, first, None, second],
        _ => [result, first, second, accumulator.or(third)],
    }
}

/// The numbers of the physical VGPRs that an operand names.
fn vgprs(gpu: &Gpu, instr: Instr, index: usize) -> Option<Range<u32>> {
    let operand = instr.operand(index)?;
    let (reg, class) = (operand.reg()?, gpu.function.class_of(operand)?);
    let first = (gpu.kinds.kind(class)? == Kind::Vgpr).then(|| gpu.number(reg))?;
    Some(first..first + gpu.function.subtarget.class_bits(class).div_ceil(32))
}
