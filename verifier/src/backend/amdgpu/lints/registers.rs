//! Registers that the GPU lacks, or that an encoding cannot name.

use fixedbitset::FixedBitSet;
use isa::Reg;
use model::diagnostic::{Message, Report};
use model::{Instr, VReg, Value, rule};

use crate::backend::amdgpu::gpu::{Chip, Gpu, Kind};
use crate::backend::amdgpu::names::*;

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
    /// The encoding has no field for the result, so the compare overwrites `$vcc` and leaves the named register as it
    /// was.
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
    named("agpr", |gpu, _| gpu.has_agprs, AGPRS),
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

pub(super) struct Registers<'g> {
    gpu: &'g Gpu<'g>,
    /// The virtual registers whose class the GPU lacks, and that have not been reported yet.
    homeless: FixedBitSet,
}

impl<'g> Registers<'g> {
    pub fn new(gpu: &'g Gpu<'g>) -> Self {
        let function = gpu.function;
        let is_agpr = |&vreg: &VReg| function.vreg(vreg).class().and_then(|c| gpu.kinds.kind(c)) == Some(Kind::Agpr);
        let mut homeless = FixedBitSet::new();
        if !gpu.has_agprs {
            homeless.extend(function.vregs().filter(is_agpr).map(VReg::index));
        }
        Registers { gpu, homeless }
    }

    pub fn has_homeless(&self) -> bool {
        !self.homeless.is_clear()
    }

    #[inline]
    pub fn check(&mut self, instr: Instr, report: &mut Report) {
        let Some(chip) = &self.gpu.chip else { return };
        for operand in instr.operands().iter().take_while(|operand| !operand.is_implicit()) {
            let message = match operand.value {
                Value::Physical(reg) if !instr.is_debug() => {
                    let Some(family) = missing_family(self.gpu, chip, reg) else { continue };
                    let lack = format!(" does not have `${}`: {}", self.gpu.isa.reg_name(reg), family.needs);
                    Message::naming_cpu("", &chip.name, &lack)
                }
                Value::Virtual(vreg) if self.homeless.contains(vreg.index()) => {
                    self.homeless.remove(vreg.index());
                    let lack = format!("`{}` cannot be allocated on ", instr.function.vreg_name(vreg));
                    Message::naming_cpu(&lack, &chip.name, &format!(": {AGPRS}"))
                }
                _ => continue,
            };
            report.warn(&UNAVAILABLE_REGISTER, instr, operand.span(), message);
        }
    }
}

#[inline]
fn missing_family(gpu: &Gpu, chip: &Chip, reg: Reg) -> Option<&'static Family> {
    let by_name = || {
        let name = gpu.isa.reg_name(reg);
        FAMILIES.iter().rfold(0, |bits, family| bits << 1 | u32::from(family.includes(name)))
    };
    let bits = *gpu.lookups.families.get(reg.index(), by_name);
    let own = FAMILIES.iter().enumerate().take_while(|(at, _)| bits >> at != 0).filter(|(at, _)| bits >> at & 1 != 0);
    own.map(|(_, family)| family).find(|family| !(family.exists)(gpu, chip.generation))
}

pub(super) fn check_sdwa_result(gpu: &Gpu, instr: Instr, report: &mut Report) {
    if let Some(chip) = gpu.chip.as_ref().filter(|chip| chip.generation == 8)
        && let Some(result) = instr.named(SDST)
        && !gpu.is_named(result, "vcc")
        && !gpu.has("sdwa-sdst")
    {
        let written = &gpu.function.text[result.span()];
        let outcome = format!(" an SDWA compare always writes `$vcc`, so `{written}` gets no result");
        let message = Message::naming_cpu("on ", &chip.name, &outcome);
        report.warn(&SDWA_COMPARE_RESULT, instr, result.span(), message);
    }
}
