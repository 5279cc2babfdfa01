//! Immediates that AMDGPU spells by name.

use isa::Opcode;
use smallvec::SmallVec;

use super::counters::{self, Field};
use super::gpu::Gpu;

const NO_WAIT: &str = ".AllOff";

/// The counters that `opcode` can name, in the order in which llc writes them.
pub(super) fn counters_of(gpu: &Gpu, opcode: Opcode) -> Option<SmallVec<[Field; 7]>> {
    let [hold, sa_sdst, va_vdst, va_sdst, va_ssrc, va_vcc, vm_vsrc] = counters::DEPENDENCIES;
    Some(match opcode.name() {
        "S_WAITCNT" | "S_WAITCNT_soft" => counters::waitcnt(gpu.generation)[..].into(),
        "S_WAIT_LOADCNT_DSCNT" => counters::LOADCNT_DSCNT[..].into(),
        "S_WAITCNT_DEPCTR" => {
            let can_hold = gpu.has("gfx10-3-insts") || !gpu.function.cpu_is_known;
            let all = [va_vdst, va_sdst, va_ssrc, hold, vm_vsrc, va_vcc, sa_sdst];
            all.into_iter().filter(|&field| can_hold || field != hold).collect()
        }
        _ => return None,
    })
}

/// `VaVdst` for `va_vdst`.
fn capitalised(field: Field) -> String {
    field.name.split('_').flat_map(|word| [word[..1].to_ascii_uppercase(), word[1..].to_owned()]).collect()
}

/// The operand of a wait, such as `.Vmcnt_0_Lgkmcnt_1`. How far a counter goes depends on the GPU.
pub(super) fn wait(fields: &[Field], written: &str, knows_limits: bool) -> Result<i64, String> {
    let mut operand = counters::no_wait(fields);
    if written == NO_WAIT {
        return Ok(operand);
    }
    let mut words = written[1..].trim_end_matches('_').split('_');
    while let Some(name) = words.next() {
        let Some(&field) = fields.iter().find(|&&field| capitalised(field) == name) else {
            let names: Vec<_> = fields.iter().map(|&field| capitalised(field)).collect();
            return Err(format!("`{name}` is not a counter of this wait, which has {}", names.join(", ")));
        };
        let count: u64 = words
            .next()
            .and_then(|digits| digits.parse().ok())
            .ok_or_else(|| format!("expected a number after `{name}_`"))?;
        if count >= field.greatest().into() && knows_limits {
            return Err(format!("on this GPU `{name}` goes up to {}, but this is {count}", field.greatest() - 1));
        }
        operand = field.set(operand, count.min(field.greatest().into()) as u8);
    }
    Ok(operand)
}

pub(super) fn spell_wait(fields: &[Field], operand: i64) -> String {
    let awaited = fields.iter().filter_map(|&field| Some(format!("{}_{}", capitalised(field), field.get(operand)?)));
    awaited.reduce(|all, next| all + "_" + &next).map_or(NO_WAIT.to_owned(), |all| format!(".{all}"))
}

/// The waits for all of one counter, for all of every counter, and for nothing.
pub(super) fn full_waits(fields: &[Field]) -> Vec<String> {
    let for_one = fields.iter().map(|field| field.set(counters::no_wait(fields), 0));
    for_one.chain([0, counters::no_wait(fields)]).map(|operand| spell_wait(fields, operand)).collect()
}

/// The operand of `S_DELAY_ALU`: `.id0_D` or `.id0_D_skip_S_id1_D`.
pub(super) fn delay(written: &str) -> Result<i64, String> {
    let parse = || {
        let rest = written.strip_prefix(".id0_")?;
        let Some((first, rest)) = rest.split_once("_skip_") else { return dependency(rest) };
        let (skip, second) = rest.split_once("_id1_")?;
        let skip = match skip {
            "SAME" => 0,
            "NEXT" => 1,
            _ => numbered(skip, "SKIP_")? + 1,
        };
        Some(dependency(first)? | skip << 4 | leading_dependency(second)? << 7)
    };
    parse().ok_or_else(|| {
        "expected `.id0_D` or `.id0_D_skip_S_id1_D`, where D is NONE, VALU_DEP_n, TRANS32_DEP_n or SALU_CYCLE_n, \
         and S is SAME, NEXT or SKIP_n"
            .to_owned()
    })
}

pub(super) fn spell_delay(value: i64) -> String {
    let dependency = |id: i64| match id {
        0 => "NONE".to_owned(),
        1..5 => format!("VALU_DEP_{id}"),
        5..8 => format!("TRANS32_DEP_{}", id - 4),
        _ => format!("SALU_CYCLE_{}", id - 8),
    };
    let (first, second) = (dependency(value & 15), dependency(value >> 7 & 15));
    match value >> 4 & 7 {
        0 if second == "NONE" => format!(".id0_{first}"),
        0 => format!(".id0_{first}_skip_SAME_id1_{second}"),
        1 => format!(".id0_{first}_skip_NEXT_id1_{second}"),
        skip => format!(".id0_{first}_skip_SKIP_{}_id1_{second}", skip - 1),
    }
}

fn dependency(name: &str) -> Option<i64> {
    const BASES: [(&str, i64); 3] = [("VALU_DEP_", 0), ("TRANS32_DEP_", 4), ("SALU_CYCLE_", 8)];
    if name == "NONE" { Some(0) } else { BASES.iter().find_map(|(prefix, base)| Some(numbered(name, prefix)? + base)) }
}

/// llc ignores whatever follows the last dependency.
fn leading_dependency(text: &str) -> Option<i64> {
    (1..=text.len().min(24)).rev().find_map(|length| dependency(text.get(..length)?))
}

fn numbered(name: &str, prefix: &str) -> Option<i64> {
    name.strip_prefix(prefix)?.parse::<i32>().ok().map(i64::from)
}
