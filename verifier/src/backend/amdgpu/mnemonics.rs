//! Immediates that AMDGPU spells by name.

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
