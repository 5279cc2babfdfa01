//! The data of an image instruction, against its `dmask`.

use isa::{ClassId, Opcode};
use mir::body::OperandKind;
use model::diagnostic::{Edit, Fix, Report};
use model::spelling::count;
use model::{Instr, Operand, rule};

use crate::backend::amdgpu::checks::images::{DataSize, declared_width};
use crate::backend::amdgpu::gpu::Gpu;
use crate::backend::amdgpu::names::*;

rule! {
    /// AMDGPU: the data of an image instruction has more or fewer registers than its `dmask` selects.
    ///
    /// llc only checks that the result of a load is large enough. The assembler wants the sizes equal, and the hardware
    /// goes by `dmask`: a larger result stays partly unwritten, and a smaller store reads the registers after its data.
    /// An empty `dmask` counts as one channel. A gather needs exactly one bit, and an atomic needs 1, 3 or 15.
    pub(super) static IMAGE_DATA_SIZE: Warning "image-data-size"
    bad "$vgpr0_vgpr1 = IMAGE_LOAD_V2_V1 $vgpr2, $sgpr0_sgpr1_sgpr2_sgpr3_sgpr4_sgpr5_sgpr6_sgpr7, 1, 0, 0, 0, 0, 0, 0, 0, implicit $exec :: (load (s32))"
    good "$vgpr0 = IMAGE_LOAD_V1_V1 $vgpr2, $sgpr0_sgpr1_sgpr2_sgpr3_sgpr4_sgpr5_sgpr6_sgpr7, 1, 0, 0, 0, 0, 0, 0, 0, implicit $exec :: (load (s32))"
}

pub(super) fn check(gpu: &Gpu, instr: Instr, report: &mut Report) {
    let opcode = instr.opcode();
    let (Some(dmask), Some(data)) = (instr.named(DMASK), opcode.slot_named(VDATA)) else { return };
    let Some(bits) = dmask.immediate().map(|bits| bits & 15) else { return };
    let wanted = match () {
        _ if Format::GATHER4.has(opcode) && bits.count_ones() != 1 => Some("a gather reads one channel: 1, 2, 4 or 8"),
        _ if Format::ATOMIC.has(opcode) && !matches!(bits, 1 | 3 | 15) => Some("an atomic needs 1, 3 or 15"),
        _ => None,
    };
    if let Some(wanted) = wanted {
        report.warn(&IMAGE_DATA_SIZE, instr, dmask.span(), format!("dmask is {bits}, but {wanted}"));
        return;
    }

    let size = DataSize::of(gpu, instr, bits.max(1));
    let Some(room) = declared_width(gpu, instr, data).filter(|&room| room != size.registers) else { return };
    // Some GPUs do not pack 16-bit data, and some need room as if they did not.
    let padding = if Format::GATHER4.has(opcode) { "image-gather4-d16-bug" } else { "image-store-d16-bug" };
    let is_load = opcode.def_count() > 0;
    let may_be_padded = gpu.has(padding) && (Format::GATHER4.has(opcode) || !is_load) && room > size.registers;
    if instr.named_immediate(D16).is_some_and(|d16| d16 != 0) && (gpu.chip.is_none() || may_be_padded) {
        return;
    }

    let outcome = match (room > size.registers, is_load) {
        (true, true) => "the rest is never written",
        (true, false) => "the rest is not stored",
        (false, _) => "the hardware also uses the registers after it",
    };
    let cause = if bits == 0 { "dmask 0 counts as 1; " } else { "" };
    let message = format!(
        "{cause}{size}, so the data takes {}, but this opcode's has {room}: {outcome}",
        count(size.registers, "VGPR")
    );
    let fix = resize(gpu, instr, room, size.registers);
    if let Some(fix) = &fix {
        report.add_fix_to_error([dmask.span(), instr.operand_span(data)], fix.clone());
    }
    report.warn(&IMAGE_DATA_SIZE, instr, dmask.span(), message).fix(fix);
}

/// Picks the opcode whose data has `needed` registers, and resizes the data to match.
fn resize(gpu: &Gpu, instr: Instr, room: usize, needed: usize) -> Option<Fix> {
    let name = instr.name().replacen(&format!("_V{room}_V"), &format!("_V{needed}_V"), 1);
    let opcode = gpu.isa.opcode_named(&name).filter(|&opcode| opcode != instr.opcode())?;
    let mut fix = Fix::safe(format!("Use {name}"), instr.opcode_span(), name);
    for (operand, class) in data_operands(gpu, instr, opcode) {
        let bits = match operand.subreg {
            Some(part) => gpu.isa.subreg_bits(part),
            None => gpu.function.class_of(operand).map(|class| gpu.function.subtarget.class_bits(class)),
        };
        if bits != Some(32 * needed as u32) {
            fix.safe = false;
            fix.edits.extend(resize_register(gpu, operand, class).into_iter().flatten());
        }
    }
    fix.edits.sort_by_key(|edit| edit.span);
    fix.edits.dedup();
    Some(fix)
}

/// The data and any separate result, each with the class that `opcode` wants there.
fn data_operands<'f>(gpu: &Gpu, instr: Instr<'f>, opcode: Opcode) -> impl Iterator<Item = (&'f Operand<'f>, ClassId)> {
    [VDST, VDATA].into_iter().filter_map(move |name| {
        let index = opcode.slot_named(name)?;
        Some((instr.operand(index)?, gpu.function.slot_class(opcode.slot(index)?)?))
    })
}

/// A physical register becomes the member of `class` that starts where it does. A virtual one gets that class.
fn resize_register(gpu: &Gpu, operand: &Operand, class: ClassId) -> Option<Vec<Edit>> {
    let OperandKind::Register(written) = operand.kind() else { return None };
    let isa = gpu.isa;
    if let Some(old) = operand.reg() {
        let start = |reg| isa.units(reg).next().map(|(unit, _)| unit);
        let new = isa.class_members(class).find(|&reg| start(reg) == start(old))?;
        return Some(vec![Edit { span: written.name, text: format!("${}", isa.reg_name(new)) }]);
    }
    let (_, declared) = gpu.function.vreg(operand.vreg()?).constraint?;
    if operand.subreg.is_some() {
        return None;
    }
    let mentions = [declared, written.class].into_iter().filter(|span| !span.is_empty());
    Some(mentions.map(|span| Edit { span, text: isa.class_mir_name(class).to_owned() }).collect())
}
