//! What AMDGPU's immediates and register numbers mean, in the assembler's words where it has some.

use isa::{Opcode, Reg, Slot};
use model::spelling::count;
use model::{flag_names, release};

use super::constants::{Number, SlotType};
use super::counters::{self, Field};
use super::gpu::{Gpu, Kind};
use super::names::Format;

pub(super) fn explain(gpu: &Gpu, opcode: Opcode, index: usize, value: i64) -> Option<String> {
    let slot = opcode.slot(index)?;
    let one_of = |names: &str| nth(names, value).map(str::to_owned);
    let for_this_gpu = |explain: &dyn Fn() -> Option<String>| {
        if gpu.function.cpu_is_known { explain() } else { Some("depends on the CPU, which is not known".to_owned()) }
    };
    match (opcode.name().trim_end_matches("_soft"), slot.name().unwrap_or_default()) {
        ("S_WAITCNT", _) => for_this_gpu(&|| Some(waits(value, &counters::waitcnt(gpu.generation)))),
        ("S_WAIT_LOADCNT_DSCNT", _) => Some(waits(value, &counters::LOADCNT_DSCNT)),
        ("S_WAIT_STORECNT_DSCNT", _) => Some(waits(value, &counters::STORECNT_DSCNT)),
        ("S_WAITCNT_DEPCTR", _) => {
            let first = if gpu.has("gfx10_b-encoding") { 0 } else { 1 };
            Some(waits(value, &counters::DEPENDENCIES[first..]))
        }
        ("S_DELAY_ALU", _) => delay(value),
        (name, "simm16") if name.starts_with("S_GETREG") || name.starts_with("S_SETREG") => {
            Some(format!("hwreg({}, {}, {})", value & 63, value >> 6 & 31, (value >> 11 & 31) + 1))
        }
        (_, "dmask") => Some(channels(opcode, value)),
        (_, "dim") => one_of("1D 2D 3D CUBE 1D_ARRAY 2D_ARRAY 2D_MSAA 2D_MSAA_ARRAY"),
        (_, "cpol") => for_this_gpu(&|| Some(cache_policy(gpu, opcode, value))),
        (_, "omod") => one_of("none mul:2 mul:4 div:2"),
        (_, "dst_sel" | "src0_sel" | "src1_sel") => one_of("BYTE_0 BYTE_1 BYTE_2 BYTE_3 WORD_0 WORD_1 DWORD"),
        (_, "dst_unused") => one_of("UNUSED_PAD UNUSED_SEXT UNUSED_PRESERVE"),
        (_, "dpp_ctrl") => Some(dpp_control(gpu, value).unwrap_or_else(|| "not a DPP control".to_owned())),
        (_, "dpp8") => Some(format!("dpp8:[{}]", lanes(value, 8, 3))),
        (_, name) if name.ends_with("_modifiers") => Some(modifiers(gpu, opcode, name, value)),
        _ => constant(gpu, slot, value),
    }
}

fn nth(names: &str, index: i64) -> Option<&str> {
    names.split(' ').nth(usize::try_from(index).ok()?)
}

/// Names for the bits from 0 up.
fn bits(names: &str) -> impl Iterator<Item = (i64, &str)> {
    (0..).map(|bit| 1 << bit).zip(names.split(' '))
}

fn channels(opcode: Opcode, mask: i64) -> String {
    let names = flag_names(mask, bits("R G B A"));
    if Format::GATHER4.has(opcode) {
        return format!("gathers {names} from four texels");
    }
    format!("{}: {names}", count((mask & 15).count_ones() as usize, "channel"))
}

fn waits(value: i64, fields: &[Field]) -> String {
    let awaited = fields.iter().filter_map(|field| Some(format!("{}({})", field.name, field.get(value)?)));
    let awaited: Vec<String> = awaited.collect();
    if awaited.is_empty() { "no wait".to_owned() } else { awaited.join(" ") }
}

fn delay(value: i64) -> Option<String> {
    const DEPENDENCIES: &str = "NO_DEP VALU_DEP_1 VALU_DEP_2 VALU_DEP_3 VALU_DEP_4 TRANS32_DEP_1 TRANS32_DEP_2 \
                                TRANS32_DEP_3 FMA_ACCUM_CYCLE_1 SALU_CYCLE_1 SALU_CYCLE_2 SALU_CYCLE_3";
    let first = format!("instid0({})", nth(DEPENDENCIES, value & 15)?);
    if value >> 4 == 0 {
        return Some(first);
    }
    let skip = nth("SAME NEXT SKIP_1 SKIP_2 SKIP_3 SKIP_4", value >> 4 & 7)?;
    Some(format!("{first} | instskip({skip}) | instid1({})", nth(DEPENDENCIES, value >> 7)?))
}

fn cache_policy(gpu: &Gpu, opcode: Opcode, value: i64) -> String {
    let names: &[(i64, &str)] = match gpu.generation {
        12.. => return temporal_policy(gpu, opcode, value),
        10.. => &[(1, "glc"), (2, "slc"), (4, "dlc")],
        _ if gpu.has("gfx940-insts") && !Format::SMRD.has(opcode) => &[(1, "sc0"), (2, "nt"), (16, "sc1")],
        _ if gpu.is_gfx90a => &[(1, "glc"), (2, "slc"), (16, "scc")],
        _ => &[(1, "glc"), (2, "slc")],
    };
    flag_names(value, names.iter().copied())
}

/// From gfx12 on, the policy is a temporal hint, whose names depend on the kind of access, and a scope.
fn temporal_policy(gpu: &Gpu, opcode: Opcode, value: i64) -> String {
    const SYSTEM: i64 = 3;
    let (hint, scope, rest) = (value & 7, value >> 3 & 3, value & !31);
    let (access, hints) = match opcode.name() {
        name if name.contains("ATOMIC") => {
            ("ATOMIC", "RT RETURN NT NT_RETURN CASCADE_RT CASCADE_RT CASCADE_NT CASCADE_NT")
        }
        name if name.contains("STORE") => ("STORE", "RT NT HT WB NT_RT RT_NT NT_HT NT_WB"),
        _ => ("LOAD", "RT NT HT LU NT_RT RT_NT NT_HT RESERVED"),
    };
    let hint = if (hint, scope) == (3, SYSTEM) && access != "ATOMIC" { Some("BYPASS") } else { nth(hints, hint) };
    let scope = nth("CU SE DEV SYS", scope);
    let policy = format!("th:TH_{access}_{} scope:SCOPE_{}", hint.unwrap_or_default(), scope.unwrap_or_default());
    let extras = if gpu.has("gfx1250-insts") {
        vec![(1 << 5, "nv"), (1 << gpu.scaling_bit(), "scale_offset")]
    } else {
        Vec::new()
    };
    let policy = if rest == 0 { policy } else { format!("{policy} {}", flag_names(rest, extras)) };
    // The assembler has no name for a cascade that returns.
    let is_returning_cascade = access == "ATOMIC" && value & 5 == 5;
    if is_returning_cascade { format!("{policy}, and TH_ATOMIC_RETURN: it returns the old value") } else { policy }
}

fn lanes(value: i64, count: u32, width: u32) -> String {
    let lanes = (0..count).map(|lane| (value >> (lane * width) & ((1 << width) - 1)).to_string());
    lanes.collect::<Vec<_>>().join(",")
}

fn dpp_control(gpu: &Gpu, value: i64) -> Option<String> {
    let (amount, is_rdna) = (value & 15, gpu.generation >= 10);
    let (control, exists) = match value {
        0..=0xff => (format!("quad_perm:[{}]", lanes(value, 4, 2)), true),
        0x101..=0x12f if amount != 0 => (format!("row_{}:{amount}", nth("shl shr ror", value >> 4 & 3)?), true),
        0x130 | 0x134 | 0x138 | 0x13c => (format!("wave_{}:1", nth("shl rol shr ror", amount / 4)?), !is_rdna),
        0x140..=0x143 => {
            (format!("row_{}", nth("mirror half_mirror bcast:15 bcast:31", amount)?), amount < 2 || !is_rdna)
        }
        0x150..=0x15f if gpu.is_gfx90a => (format!("row_newbcast:{amount}"), true),
        0x150..=0x16f => (format!("row_{}:{amount}", if value < 0x160 { "share" } else { "xmask" }), is_rdna),
        _ => return None,
    };
    Some(if exists || !gpu.function.cpu_is_known { control } else { format!("{control}, which this CPU lacks") })
}

fn modifiers(gpu: &Gpu, opcode: Opcode, slot: &str, value: i64) -> String {
    let is_packed = Format::VOP3P.has(opcode);
    let names = match slot {
        _ if is_packed && opcode.name().contains("_MIX") => "neg abs op_sel op_sel_hi",
        _ if is_packed => "neg_lo neg_hi op_sel op_sel_hi",
        // The result has no modifiers of its own, so its bit rides with the first source.
        "src0_modifiers" => "neg abs op_sel dst_op_sel",
        _ => "neg abs op_sel",
    };
    let mut names: Vec<_> = bits(names).collect();
    if gpu.function.has(release::AMDGPU_CHECKS_SELECTORS) {
        names.push((1 << 4, "sext"));
    } else if !is_packed {
        names[0].1 = "neg (sext on an integer)";
    }
    flag_names(value, names)
}

/// The value of a source, read as its slot reads it, and whether it costs a literal.
fn constant(gpu: &Gpu, slot: Slot, value: i64) -> Option<String> {
    let (number, is_inline) = match gpu.types.get(slot) {
        SlotType::Source(number) | SlotType::InlineSource(number) => {
            (number, gpu.types.is_inline_number(number, value))
        }
        SlotType::Literal(16) => (Number::Half, false),
        SlotType::Literal(32) => (Number::Single, false),
        SlotType::Literal(_) => (Number::Double, false),
        _ => return None,
    };
    let single = |bits: u32| format!("{:?}", f32::from_bits(bits));
    let float = match number {
        _ if is_inline && (-16..=64).contains(&value) => None,
        Number::Half => Some(format!("{:?}", half(value as u16))),
        Number::Brain => Some(single((value as u32) << 16)),
        Number::TwoHalves | Number::TwinHalves => {
            Some(format!("low {:?}, high {:?}", half(value as u16), half((value >> 16) as u16)))
        }
        Number::TwoBrains => {
            Some(format!("low {}, high {}", single((value as u32) << 16), single(value as u32 & 0xffff_0000)))
        }
        Number::Single | Number::TwoSingles => Some(single(value as u32)),
        Number::Double => Some(format!("{:?}", f64::from_bits(value as u64))),
        // A move has integer slots, whatever it moves.
        Number::Int32 if !(-0x80_0000..0x80_0000).contains(&(value as i32)) => {
            Some(format!("{} as a float", single(value as u32)))
        }
        Number::Int64 if is_inline => Some(format!("{:?} as a float", f64::from_bits(value as u64))),
        _ => None,
    };
    let cost = if is_inline { "an inline constant" } else { "a literal" };
    Some(float.map_or(cost.to_owned(), |float| format!("{float}, {cost}")))
}

fn half(bits: u16) -> f32 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 31), f32::from(bits & 1023) / 1024.0);
    let magnitude = match exponent {
        0 => fraction * 2f32.powi(-14),
        31 if fraction == 0.0 => f32::INFINITY,
        31 => f32::NAN,
        _ => (1.0 + fraction) * 2f32.powi(exponent - 15),
    };
    if bits >> 15 == 0 { magnitude } else { -magnitude }
}

pub(super) fn explain_field(key: &str, value: i64) -> Option<String> {
    const PIXEL_INPUTS: &str = "PERSP_SAMPLE PERSP_CENTER PERSP_CENTROID PERSP_PULL_MODEL LINEAR_SAMPLE LINEAR_CENTER \
                                LINEAR_CENTROID LINE_STIPPLE_TEX POS_X_FLOAT POS_Y_FLOAT POS_Z_FLOAT POS_W_FLOAT \
                                FRONT_FACE ANCILLARY SAMPLE_COVERAGE POS_FIXED_PT";
    matches!(key, "psInputAddr" | "psInputEnable").then(|| flag_names(value, bits(PIXEL_INPUTS)))
}

/// LLVM's tables mix flags into the number, and leave it 0 for the registers that moved between generations.
pub(super) fn encoding(gpu: &Gpu, reg: Reg) -> Option<u16> {
    let name = gpu.isa.reg_name(reg);
    let generation = gpu.function.cpu_is_known.then_some(gpu.generation);
    let number = gpu.number(reg) as u16;
    let is_numbered = |kind: Kind| name.get(..4).is_some_and(|prefix| prefix.eq_ignore_ascii_case(kind.name()));
    match name {
        "m0" => Some(if generation? >= 11 { 125 } else { 124 }),
        "sgpr_null" | "sgpr_null64" => Some(if generation? >= 11 { 124 } else { 125 }),
        _ if name.starts_with("ttmp") => Some(number + if generation? >= 9 { 108 } else { 112 }),
        _ if [Kind::Sgpr, Kind::Vgpr, Kind::Agpr].into_iter().any(is_numbered) => Some(number),
        _ => Some(gpu.isa.encoding(reg) & 0xff).filter(|&number| number != 0),
    }
}
