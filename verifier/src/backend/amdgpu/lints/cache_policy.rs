//! The `cpol` operand of memory instructions.

use isa::Opcode;
use model::diagnostic::{Fix, Message, Report};
use model::{Instr, rule};

use crate::backend::amdgpu::gpu::{Chip, Gpu};
use crate::backend::amdgpu::names::*;

rule! {
    /// AMDGPU: the cache policy has a bit that the GPU lacks, or one that contradicts the opcode.
    ///
    /// Before gfx12 the bits are glc (1), slc (2), dlc (4, from gfx10) and scc (16, on gfx90a, gfx942 and gfx950).
    /// Scalar instructions have only glc and dlc, and none before gfx8. gfx12 has a temporal hint (bits 0 to 2) and a
    /// scope (3 and 4), to which gfx1250 adds nv (32) and offset scaling (2048, or 512 from LLVM 24 on).
    ///
    /// On an atomic, bit 0 asks for the old value. The `_RTN` opcodes need it, and the others must not have it.
    pub(super) static CACHE_POLICY: Warning "cache-policy"
    bad "$vgpr0 = GLOBAL_ATOMIC_ADD_RTN $vgpr2_vgpr3, $vgpr1, 0, 0, implicit $exec"
    good "$vgpr0 = GLOBAL_ATOMIC_ADD_RTN $vgpr2_vgpr3, $vgpr1, 0, 1, implicit $exec"
}

const GLC: i64 = 1;
const SLC: i64 = 2;
const DLC: i64 = 4;
const SCC: i64 = 16;
const HINT_AND_SCOPE: i64 = 31;
const NON_VOLATILE: i64 = 32;
/// Not for the hardware: it carries an intrinsic's `volatile` to the memory legalizer. The field is signed.
const VOLATILE: i64 = i32::MIN as i64;

pub(super) fn check(gpu: &Gpu, instr: Instr, report: &mut Report) {
    let (chip, opcode) = (gpu.chip.as_ref(), instr.opcode());
    let Some((operand, policy)) = instr.named(CPOL).and_then(|operand| Some((operand, operand.immediate()?))) else {
        return;
    };
    let surplus = chip.map_or(0, |chip| policy & !known_bits(gpu, chip, opcode) & !VOLATILE);
    let return_bit = match chip {
        Some(Chip { generation: 12.., .. }) => "TH_ATOMIC_RETURN (1)",
        _ => "glc (1)",
    };
    // An image atomic may have a result and leave it unwritten.
    let must_return = Format::ATOMIC_WITH_RESULT.has(opcode) && !Format::IMAGE.has(opcode);
    let (message, fixed) = match chip {
        Some(chip) if surplus != 0 => {
            let bit = match surplus & surplus.wrapping_neg() {
                GLC => "glc (1)".to_owned(),
                SLC => "slc (2)".to_owned(),
                DLC => "dlc (4)".to_owned(),
                SCC => "scc (16)".to_owned(),
                other => format!("bit {}", other.trailing_zeros()),
            };
            let family = if Format::SMRD.has(opcode) { "scalar" } else { "vector" };
            let words = format!("cache policy {policy} has {bit}, which {family} memory instructions lack on ");
            (Message::naming_cpu(&words, &chip.name, ""), policy ^ surplus)
        }
        _ if must_return && policy & GLC == 0 => (
            format!("this atomic has a result, so its cache policy needs {return_bit}, but it is {policy}").into(),
            policy | GLC,
        ),
        _ if Format::ATOMIC_WITHOUT_RESULT.has(opcode) && policy & GLC != 0 => (
            format!("this atomic has no result, but cache policy {policy} asks for one with {return_bit}").into(),
            policy ^ GLC,
        ),
        _ => return,
    };
    let fix = Fix::offered(format!("Change the cache policy to {fixed}"), operand.span(), fixed.to_string());
    report.warn(&CACHE_POLICY, instr, operand.span(), message).fix(fix);
}

fn known_bits(gpu: &Gpu, chip: &Chip, opcode: Opcode) -> i64 {
    match (chip.generation, Format::SMRD.has(opcode)) {
        _ if chip.is_gfx1250 => HINT_AND_SCOPE | NON_VOLATILE | 1 << gpu.scaling_bit(),
        (12.., _) => HINT_AND_SCOPE,
        (10.., true) => GLC | DLC,
        (10.., false) => GLC | SLC | DLC,
        (8.., true) => GLC,
        (_, true) => 0,
        (_, false) if gpu.is_gfx90a => GLC | SLC | SCC,
        (_, false) => GLC | SLC,
    }
}
