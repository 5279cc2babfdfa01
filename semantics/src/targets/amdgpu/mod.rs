//! AMDGPU: a whole wave under `$exec`.

mod control;
mod memory;
mod scalar;
mod vector;

use isa::{Key, OpcodeFlags, Reg};
use mir::body::RegisterFlags;
use model::{Function, Instr};

pub(super) use self::vector::formula_pattern;
use super::{Above, PLAIN, Target, Wave};
use crate::Operator;
use crate::lift::{Expr, Lifter};

pub(super) static TARGET: Target = Target {
    rows: &[control::ROWS, memory::ROWS, scalar::ROWS, vector::ROWS],
    container_classes: &["vgpr_32", "agpr_32", "sreg_32"],
    variable_bits: 32,
    above,
    zero_registers: &["sgpr_null", "sgpr_null64"],
    placeholder_registers: &["private_rsrc_reg", "sp_reg", "fp_reg"],
    unnamed_registers: &["exec", "vcc", "scc"],
    ambient_registers: &["exec", "exec_lo"],
    return_address: &["sgpr30", "sgpr31"],
    float_control: "mode",
    stack_address_space: 5,
    relocate: control::relocate,
    encodes,
    reach: memory::reach,
    needed_alignment: memory::needed_alignment,
    governs: control::governs,
    indexes_registers: |instr| ["MOVREL", "INDIRECT", "_indirect"].iter().any(|part| instr.name().contains(part)),
    is_per_lane: |name| name.starts_with("vgpr") || name.starts_with("agpr"),
    wave: Some(&Wave {
        execution_mask,
        uniform_registers: control::mask_registers,
        is_vector,
        crosses_lanes,
        writes_inactive_lanes: |instr| WRITE_INACTIVE_LANES.iter().any(|part| instr.name().contains(part)),
        convert_condition: |l, index, bits| match bits {
            1 => lane_bit(l, index).filter(|_| l.bits(index) == Some(wave_size(l))),
            _ => (bits == wave_size(l)).then(|| ballot(l, l.read(index)?))?,
        },
        in_more_lanes: control::in_more_lanes,
        locate: memory::locate,
        ends_code: control::ends_code,
        in_order_of_effect: control::in_order_of_effect,
        joins_lanes: control::joins_lanes,
    }),
    ..PLAIN
};

/// Parts of the names of the opcodes in which one lane sees another, whatever their flags say.
const CROSS_LANES: [&str; 19] = [
    "_dpp",
    "PERMLANE",
    "READLANE",
    "WRITELANE",
    "SWIZZLE",
    "PERMUTE",
    "MFMA",
    "WMMA",
    "SWMMAC",
    "INTERP",
    "IMAGE_SAMPLE",
    "IMAGE_GATHER",
    "IMAGE_GET_LOD",
    "WQM",
    "WWM",
    "SET_INACTIVE",
    "_TR",
    "DS_PARAM",
    "DS_DIRECT",
];
const WRITE_INACTIVE_LANES: [&str; 6] = ["WRITELANE", "MFMA", "WMMA", "SWMMAC", "WWM", "SET_INACTIVE"];

fn crosses_lanes(instr: Instr) -> bool {
    let name = instr.name();
    (instr.opcode().is(OpcodeFlags::CONVERGENT) && !name.starts_with("V_CMP"))
        || instr.is_inline_asm()
        || CROSS_LANES.iter().any(|part| name.contains(part))
}

/// Only VGPRs have moves of 16 bits, and before gfx9 those take no SGPR. Other copies move the whole register.
fn above(instr: Instr, _: u32, _: u32) -> Above {
    let file =
        |index| instr.operand(index).and_then(|it| it.reg()).and_then(|reg| instr.function.isa.reg_name(reg).get(..4));
    let is_narrow = match (file(0), file(1)) {
        (Some("vgpr"), Some("sgpr")) => instr.function.subtarget.has("gfx9-insts"),
        (to, _) => to.is_none_or(|file| file == "vgpr"),
    };
    if instr.name() != "COPY" || is_narrow { Above::Kept } else { Above::Undefined }
}

/// A literal has 32 bits. They are the high half of a double, and the low half of an integer, whose type says how it is
/// extended. llc drops the rest without a word.
fn encodes(l: &Lifter, value: i64, bits: u32) -> bool {
    const INVERSE_OF_TWO_PI: i64 = 0x3fc4_5f30_6dc9_c882;
    let name = l.instr.name();
    if bits != 64 || !(name.starts_with("S_") || name.starts_with("V_")) || name.ends_with("_PSEUDO") {
        return true;
    }
    let is_inline = (-16..=64).contains(&value)
        || value == INVERSE_OF_TWO_PI
        || [0.5, 1.0, 2.0, 4.0].contains(&f64::from_bits(value as u64).abs());
    let fits = if name.contains("_F64") {
        value as u32 == 0
    } else if name.contains("_I64") {
        i32::try_from(value).is_ok()
    } else {
        u32::try_from(value).is_ok()
    };
    is_inline || fits || l.has_feature("64-bit-literals")
}

fn is_vector(l: &Lifter) -> bool {
    let reads_mask =
        |it: &model::Operand| it.is_use() && it.is_implicit() && l.function().text[it.span()].starts_with("$exec");
    l.instr.operands().iter().any(reads_mask) || (0..l.instr.operands().len()).any(|index| l.is_vector_register(index))
}

/// Whether a register of an AMDGPU function has been handed out like any other.
pub(super) fn allocates(function: &Function, reg: Reg) -> bool {
    let mut renamed = function.operands.iter().filter(|it| it.has(RegisterFlags::RENAMABLE)).filter_map(|it| it.reg());
    function.isa.name() == "AMDGPU" && renamed.any(|other| function.isa.overlap(reg, other))
}

fn execution_mask(function: &Function) -> &'static str {
    if function.subtarget.has("wavefrontsize32") { "exec_lo" } else { "exec" }
}

fn wave_size(l: &Lifter) -> u32 {
    if execution_mask(l.function()) == "exec" { 64 } else { 32 }
}

fn exec<'e>(l: &'e Lifter) -> Option<Expr<'e>> {
    l.get(execution_mask(l.function()))
}

fn set_exec(l: &Lifter, mask: Expr) -> Option<()> {
    l.set(execution_mask(l.function()), mask)
}

fn vcc(l: &Lifter) -> &'static str {
    if wave_size(l) == 64 { "vcc" } else { "vcc_lo" }
}

/// The mask of the active lanes in which a bit is set.
fn ballot<'e>(l: &'e Lifter, bit: Expr<'e>) -> Option<Expr<'e>> {
    Some(exec(l)? & l.apply(Operator::Ballot, wave_size(l), &[bit]))
}

/// An operand of this width, for which a register of one bit for each lane stands as the mask of those bits.
fn bits_of<'e>(l: &'e Lifter, index: usize, bits: u32) -> Option<Expr<'e>> {
    match l.bits(index) {
        Some(1) => Some(l.apply(Operator::Ballot, bits, &l.read_whole_wave(index)?)),
        _ => l.operand(index, bits),
    }
}

/// The inverse of [`bits_of`].
fn write_bits(l: &Lifter, index: usize, value: Expr) -> Option<()> {
    match l.bits(index)? {
        1 => l.write(index, l.apply(Operator::LaneBit, 1, &[value])),
        _ => l.write(index, value),
    }
}

/// Each lane's bit of the mask in an operand.
fn lane_bit<'e>(l: &'e Lifter, index: usize) -> Option<Expr<'e>> {
    match l.bits(index) {
        Some(1) => l.read(index),
        _ => Some(l.apply(Operator::LaneBit, 1, &[l.operand(index, wave_size(l))?])),
    }
}

/// The index of the operand with this name.
fn slot(l: &Lifter, name: &str) -> Option<usize> {
    l.instr.opcode().slot_named(Key::new(name))
}

/// The immediate with this name, or zero if the opcode has none.
fn field(l: &Lifter, name: &str) -> Option<i64> {
    slot(l, name).map_or(Some(0), |index| l.immediate(index))
}
