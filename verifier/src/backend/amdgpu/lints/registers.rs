//! Registers that the GPU lacks, or that an encoding cannot name.

use fixedbitset::FixedBitSet;
use isa::Reg;

use super::Chip;
use crate::backend::amdgpu::gpu::{Gpu, Kind};
use crate::backend::amdgpu::names::*;
use crate::model::{Instr, Operand, VReg, Value};
use crate::report::Report;
use crate::rules::rule;

rule! {
    /// AMDGPU: an operand names a register that the GPU does not have.
    ///
    /// llc emits the register's number all the same, and there it means another register or none: on gfx803, `$sgpr102`
    /// is `flat_scratch_lo`. The aperture registers (`$src_shared_base`, `$src_shared_limit`, `$src_private_base` and
    /// `$src_private_limit`) need the feature `aperture-regs`, which GPUs have from gfx9 on.
    ///
    /// Implicit operands are not encoded, so they may name any register.
    pub(super) static UNAVAILABLE_REGISTER: Warning "unavailable-register" with "-mtriple=amdgcn -mcpu=gfx803"
    bad "$sgpr0_sgpr1 = S_MOV_B64 $src_shared_base"
    good "$sgpr0_sgpr1 = S_MOV_B64 $flat_scr"
}

rule! {
    /// AMDGPU: on gfx8, an SDWA compare has a result other than `$vcc`.
    ///
    /// The encoding has no field for the result, so the compare overwrites `$vcc` and leaves the named register as it was.
    pub(super) static SDWA_COMPARE_RESULT: Warning "sdwa-compare-result" with "-mtriple=amdgcn -mcpu=gfx803"
    bad "$sgpr0_sgpr1 = V_CMP_EQ_F32_sdwa 0, $vgpr0, 0, $vgpr1, 0, 6, 6, implicit $mode, implicit $exec"
    good "$vcc = V_CMP_EQ_F32_sdwa 0, $vgpr0, 0, $vgpr1, 0, 6, 6, implicit $mode, implicit $exec"
}

/// Registers that only some GPUs have.
struct Family {
    /// How their names start.
    prefix: &'static str,
    /// Of a numbered family, the first member that is meant.
    from: Option<u32>,
    exists: fn(&Gpu, u32) -> bool,
    needs: &'static str,
}

const fn named(prefix: &'static str, exists: fn(&Gpu, u32) -> bool, needs: &'static str) -> Family {
    Family { prefix, from: None, exists, needs }
}

const fn numbered(prefix: &'static str, from: u32, exists: fn(&Gpu, u32) -> bool, needs: &'static str) -> Family {
    Family { prefix, from: Some(from), exists, needs }
}

const APERTURES: &str = "aperture registers need the feature `aperture-regs` (gfx9 and later)";
const AGPRS: &str = "AGPRs need the feature `mai-insts` (gfx908, gfx90a, gfx942 and gfx950)";

#[rustfmt::skip]
const FAMILIES: [Family; 17] = [
    numbered("vgpr", 256, |gpu, _| gpu.has("1024-addressable-vgprs"), "its VGPRs end at 255"),
    numbered("sgpr", 102, |_, generation| !matches!(generation, 8 | 9), "its SGPRs end at 101"),
    numbered("sgpr", 104, |_, generation| generation >= 10, "its SGPRs end at 103"),
    numbered("ttmp", 12, |_, generation| generation >= 9, "its trap registers end at 11"),
    named("agpr", |gpu, _| gpu.has("mai-insts"), AGPRS),
    named("src_shared_", |gpu, _| gpu.has("aperture-regs"), APERTURES),
    named("src_private_", |gpu, _| gpu.has("aperture-regs"), APERTURES),
    named("src_flat_scratch_base", |gpu, _| gpu.has("globally-addressable-scratch"), "it needs the feature `globally-addressable-scratch` (gfx1250)"),
    named("src_pops_", |_, generation| matches!(generation, 9 | 10), "only gfx9 and gfx10 have it"),
    named("src_vccz", |_, generation| generation <= 10, "gfx11 dropped it"),
    named("src_execz", |_, generation| generation <= 10, "gfx11 dropped it"),
    named("lds_direct", |gpu, generation| generation <= 10 && !gpu.is_gfx90a, "gfx90a and gfx11 dropped it"),
    named("flat_scr", |_, generation| matches!(generation, 7..=9), "it is an operand only on gfx7 to gfx9"),
    named("xnack_mask", |gpu, generation| generation <= 9 && gpu.has("xnack-support"), "it is an operand only on gfx8 and gfx9 with `xnack-support`"),
    named("sgpr_null", |_, generation| generation >= 10, "it came with gfx10"),
    named("tba", |_, generation| generation <= 8, "gfx9 dropped it"),
    named("tma", |_, generation| generation <= 8, "gfx9 dropped it"),
];

impl Family {
    fn includes(&self, name: &str) -> bool {
        // A tuple is named for all its members, and the last is the highest.
        let last = || name.rsplit('_').find_map(|member| member.strip_prefix(self.prefix)?.parse::<u32>().ok());
        name.starts_with(self.prefix) && self.from.is_none_or(|from| last().is_some_and(|last| last >= from))
    }
}

/// Judges each register by its name, once for each function.
pub(super) struct Registers<'g> {
    gpu: &'g Gpu<'g>,
    chip: &'g Chip<'g>,
    /// The families that this GPU lacks.
    missing: Vec<&'static Family>,
    present: FixedBitSet,
    /// The virtual registers whose class the GPU lacks, and that have not been reported yet.
    homeless: FixedBitSet,
}

impl<'g> Registers<'g> {
    pub fn new(gpu: &'g Gpu<'g>, chip: &'g Chip<'g>) -> Self {
        let function = gpu.function;
        let is_agpr = |&vreg: &VReg| function.vreg(vreg).class().and_then(|c| gpu.kinds.kind(c)) == Some(Kind::Agpr);
        Registers {
            gpu,
            chip,
            missing: FAMILIES.iter().filter(|family| !(family.exists)(gpu, chip.generation)).collect(),
            present: FixedBitSet::with_capacity(gpu.isa.reg_count()),
            homeless: match gpu.has("mai-insts") {
                true => FixedBitSet::new(),
                false => function.vregs().filter(is_agpr).map(VReg::index).collect(),
            },
        }
    }

    #[inline]
    pub fn check(&mut self, instr: Instr, report: &mut Report) {
        for operand in instr.operands().iter().take_while(|operand| !operand.is_implicit()) {
            match operand.value {
                Value::Physical(reg) if !self.present.contains(reg.index()) => self.judge(instr, operand, reg, report),
                Value::Virtual(vreg) if self.homeless.contains(vreg.index()) => {
                    self.homeless.remove(vreg.index());
                    let (name, cpu) = (self.gpu.function.vreg_name(vreg), self.chip.name);
                    let message = format!("`{name}` cannot be allocated on {cpu}: {AGPRS}");
                    report.warn(&UNAVAILABLE_REGISTER, instr, operand.span(), message);
                }
                _ => {}
            }
        }
    }

    fn judge(&mut self, instr: Instr, operand: &Operand, reg: Reg, report: &mut Report) {
        let name = self.gpu.isa.reg_name(reg);
        match self.missing.iter().find(|family| family.includes(name)) {
            None => self.present.insert(reg.index()),
            Some(_) if instr.is_debug() => {}
            Some(family) => {
                let message = format!("{} does not have `${name}`: {}", self.chip.name, family.needs);
                report.warn(&UNAVAILABLE_REGISTER, instr, operand.span(), message);
            }
        }
    }
}

pub(super) fn check_sdwa_result(gpu: &Gpu, chip: Option<&Chip>, instr: Instr, report: &mut Report) {
    if let Some(chip) = chip.filter(|chip| chip.generation == 8)
        && let Some(result) = instr.named(SDST)
        && !gpu.is_named(result, "vcc")
        && !gpu.has("sdwa-sdst")
    {
        let written = &gpu.function.text[result.span()];
        let message = format!("on {} an SDWA compare always writes `$vcc`, so `{written}` gets no result", chip.name);
        report.warn(&SDWA_COMPARE_RESULT, instr, result.span(), message);
    }
}
