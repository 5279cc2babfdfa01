//! The gaps that depend on how long a matrix instruction runs.

use isa::Key;

use super::row::{Gap, Pair};
use crate::backend::amdgpu::gpu::Gpu;
use crate::backend::amdgpu::late::op::{Class, Op, Role};

/// The feature that tells each matrix unit from those below it, and the facts that give an opcode's passes on it.
const UNITS: [(&str, Key, Key); 6] = [
    ("gfx125x-lowest-rate-wmma", Key::new("passes.gfx1251"), Key::new("passes.gfx1251.narrow")),
    ("gfx1250-insts", Key::new("passes.gfx1250"), Key::new("passes.gfx1250.narrow")),
    ("gfx950-insts", Key::new("passes.gfx950"), Key::new("passes.gfx950.narrow")),
    ("gfx940-insts", Key::new("passes.gfx942"), Key::new("passes.gfx942")),
    ("gfx90a-insts", Key::new("passes.gfx90a"), Key::new("passes.gfx90a")),
    ("mai-insts", Key::new("passes.gfx908"), Key::new("passes.gfx908")),
];

/// The operands that give the formats of A and B, where an opcode takes several. The first two formats have 8 bits.
const FORMATS: [Key; 4] = [Key::new("cbsz"), Key::new("blgp"), Key::new("matrix_a_fmt"), Key::new("matrix_b_fmt")];

/// `None` if the description does not say.
pub(super) fn passes(gpu: &Gpu, op: &Op) -> Option<u8> {
    let &(_, usual, narrow) = UNITS.iter().find(|unit| gpu.has(unit.0))?;
    let is_narrow = FORMATS.iter().filter_map(|&slot| op.instr.named_immediate(slot)).all(|format| format > 1);
    let opcode = op.instr.opcode();
    let passes = match opcode.fact(narrow) {
        Some(passes) if is_narrow => passes,
        _ => opcode.fact(usual)?,
    };
    u8::try_from(passes).ok().filter(|&passes| passes <= 64)
}

/// The pair as the formulas below speak of it.
struct Terms {
    /// The producer's passes.
    p: u8,
    is_double: bool,
    is_gfx94x: bool,
    is_gfx950: bool,
    is_xdl: bool,
    consumer_is_xdl: bool,
}

fn by_passes(pair: &Pair, gap: impl Fn(Terms) -> u8) -> u8 {
    let (is_gfx94x, is_gfx950) = (pair.gpu.has("gfx940-insts"), pair.gpu.has("gfx950-insts"));
    // From gfx942 on, the instructions with 32-bit float sources have left the XDL unit, as the 64-bit ones always had.
    let is_xdl = |op: &Op| {
        let is_single = ["X1F32", "X2F32", "X4F32"].iter().any(|sources| op.instr.name().contains(sources));
        !(op.is(Class::MFMA_F64) || (is_gfx94x && is_single))
    };
    let (is_double, is_xdl, consumer_is_xdl) =
        (pair.producer.is(Class::MFMA_F64), is_xdl(pair.producer), is_xdl(pair.consumer));
    let terms = |p| Terms { p, is_double, is_gfx94x, is_gfx950, is_xdl, consumer_is_xdl };
    passes(pair.gpu, pair.producer).map_or(0, |p| gap(terms(p)))
}

fn is_same_register(pair: &Pair) -> bool {
    pair.consumed.is_some_and(|access| access.place == pair.produced)
}

pub(super) const GFX908_RESULT_AS_C: Gap = Gap::Varies {
    words: "2, or 0 for the very same register",
    most: 2,
    of: |pair| if is_same_register(pair) { 0 } else { 2 },
};
pub(super) const PASSES_PLUS_2: Gap = Gap::Varies { words: "P+2", most: 18, of: |pair| by_passes(pair, |it| it.p + 2) };
pub(super) const PASSES_LESS_1: Gap =
    Gap::Varies { words: "P-1", most: 15, of: |pair| by_passes(pair, |it| it.p.saturating_sub(1)) };
pub(super) const PASSES_LESS_3: Gap =
    Gap::Varies { words: "P-3", most: 13, of: |pair| by_passes(pair, |it| it.p.saturating_sub(3)) };

pub(super) const UNTIL_C_IS_READ: Gap = Gap::Varies {
    words: "P-1; from gfx942 on, 0 unless XDL",
    most: 15,
    of: |pair| by_passes(pair, |it| if it.is_xdl { it.p.saturating_sub(1) } else { 0 }),
};

pub(super) const RESULT_IS_READY: Gap = Gap::Varies {
    words: "P+3; from gfx942 on, P+2 unless XDL; on gfx950, P+4 for XDL above 2 passes",
    most: 20,
    of: |pair| {
        by_passes(pair, |it| {
            if it.is_xdl && it.is_gfx950 && it.p > 2 {
                it.p + 4
            } else if it.is_xdl {
                it.p + 3
            } else {
                it.p + 2
            }
        })
    },
};

pub(super) const DOUBLE_IS_READY: Gap = Gap::Varies {
    words: "6 after 4x4, or 9 if memory reads; 11 after 16x16, or 18 if memory reads, or 19 if an ALU of gfx950 does",
    most: 19,
    of: |pair| {
        let reads = pair.consumed.is_some_and(|access| access.role.intersects(Role::READ));
        by_passes(pair, |it| match (it.p <= 4, reads && pair.consumer.is(Class::VECTOR_IO)) {
            (true, false) => 6,
            (true, true) => 9,
            (false, true) => 18,
            (false, false) if reads && it.is_gfx950 => 19,
            (false, false) => 11,
        })
    },
};

pub(super) const RESULT_AS_C: Gap = Gap::Varies {
    words: "P to P+2, by the units of the two; mostly 0 for the very same register",
    most: 18,
    of: |pair| by_passes(pair, |it| if is_same_register(pair) { accumulating(pair, it) } else { overlapping(it) }),
};

fn accumulating(pair: &Pair, it: Terms) -> u8 {
    let is_small_double = |op: &Op| op.is(Class::MFMA_F64) && op.instr.name().contains("4X4X4");
    match it.p {
        _ if is_small_double(pair.producer) && is_small_double(pair.consumer) => 4,
        2 if it.is_gfx94x => 2,
        _ => 0,
    }
}

fn overlapping(it: Terms) -> u8 {
    match (it.is_xdl, it.consumer_is_xdl) {
        (false, true) => 0,
        (false, false) if it.is_double && it.p > 4 => it.p + 1,
        (false, false) => it.p,
        (true, _) if it.is_gfx94x && it.is_gfx950 && (it.consumer_is_xdl || it.p > 2) => it.p + 2,
        (true, _) if it.is_gfx94x => it.p + 1,
        (true, _) if it.consumer_is_xdl => it.p,
        (true, _) => it.p + 1,
    }
}

/// On gfx1250, other VALU instructions run beside a WMMA whose sources are narrower than 32 bits.
pub(super) const WMMA_IS_OVER: Gap = Gap::Varies {
    words: "half its latency, or a quarter if that is 4 or it is sparse on gfx1250; one more before another WMMA",
    most: 17,
    of: |pair| {
        let has_wide_sources = |op: &Op| ["X4_F32", "X4_F64"].iter().any(|sources| op.instr.name().contains(sources));
        let is_wide = has_wide_sources(pair.producer) || has_wide_sources(pair.consumer);
        let is_sparse = pair.producer.is(Class::SPARSE) && !pair.gpu.has("gfx125x-lowest-rate-wmma");
        let share = |latency| if is_sparse || latency <= 4 { 4 } else { 2 };
        let latency = if is_wide { None } else { passes(pair.gpu, pair.producer) };
        let extra = if pair.consumer.is(Class::WMMA) { 1 } else { 0 };
        latency.map_or(0, |latency| latency.min(32) / share(latency) + extra)
    },
};
