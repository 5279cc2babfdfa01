//! The types of source slots, and the constants that each can hold inline.

use std::sync::OnceLock;

use isa::{Description, Slot, SlotKind};
use model::{Machine, Operand};

use super::lookups::Lookups;

/// What a slot does with an immediate.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum SlotType {
    /// A register, an inline constant or a literal.
    Source(Number),
    /// A register or an inline constant.
    InlineSource(Number),
    BarrierId,
    /// Always a literal, of this many bits.
    Literal(u32),
    /// The immediate of a pseudo move, which is split later.
    PseudoImmediate,
    /// The `neg`, `abs` and `op_sel` bits of a source.
    Modifiers,
    /// One of LLVM's own kinds, or a field such as `clamp`.
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Number {
    Int16,
    Int32,
    Int64,
    Half,
    Brain,
    Single,
    Double,
    TwoInt16,
    TwoInt32,
    TwoHalves,
    /// From gfx11 on, an inline constant goes to both halves.
    TwinHalves,
    TwoBrains,
    TwoSingles,
    /// Two integers or floats of 64 bits.
    TwoWide,
    NeverInline,
}

/// LLVM renumbers its operand types in every release, so each is read off an operand that is known to have it.
#[rustfmt::skip]
const PINS: [(&str, usize, SlotType); 36] = {
    use Number::*;
    use SlotType::*;
    [
        ("S_OR_B32", 1, Source(Int32)),
        ("S_OR_B64", 1, Source(Int64)),
        ("V_ADD_U16_e64", 1, Source(Int16)),
        ("V_ADD_F32_e32", 1, Source(Single)),
        ("V_ADD_F64_e64", 2, Source(Double)),
        ("V_DOT2_BF16_BF16_e64", 6, Source(Brain)),
        ("V_ADD_F16_e64", 2, Source(Half)),
        ("V_DOT2_F32_BF16", 2, Source(TwoBrains)),
        ("V_PK_ADD_F16", 2, Source(TwoHalves)),
        ("V_PK_FMAC_F16_e32", 1, Source(TwinHalves)),
        ("V_PK_ADD_U16", 2, Source(TwoInt16)),
        ("V_PK_MOV_B32", 2, Source(TwoInt32)),
        ("V_PK_ADD_F32", 2, Source(TwoSingles)),
        ("V_ADD_U16_sdwa", 2, InlineSource(Int16)),
        ("V_OR_B32_sdwa", 2, InlineSource(Int32)),
        ("S_CBRANCH_G_FORK", 0, InlineSource(Int64)),
        ("V_DOT2_BF16_BF16_e64_dpp", 7, InlineSource(Brain)),
        ("V_FMA_MIX_F32", 2, InlineSource(Half)),
        ("V_ADD_F32_sdwa", 2, InlineSource(Single)),
        ("V_MFMA_F64_4X4X4F64_vgprcd_e64", 3, InlineSource(Double)),
        ("V_DOT2_F32_BF16_dpp", 5, InlineSource(TwoBrains)),
        ("V_DOT2_F32_F16_dpp", 5, InlineSource(TwoHalves)),
        ("V_MFMA_I32_4X4X4I8_e64", 3, InlineSource(Int32)),
        ("V_MFMA_F32_4X4X1F32_e64", 3, InlineSource(Single)),
        ("V_MFMA_F64_4X4X4F64_e64", 3, InlineSource(Double)),
        ("S_BARRIER_SIGNAL_IMM", 0, BarrierId),
        ("V_FMAAK_F16", 3, Literal(16)),
        ("V_FMAAK_F32", 3, Literal(32)),
        ("V_FMAAK_F64", 3, Literal(64)),
        ("V_CVT_PK_FP8_F16_gfx1250_e64", 2, Source(NeverInline)),
        ("V_CVT_PK_FP8_F16_e32", 1, Source(NeverInline)),
        ("V_S_EXP_F16_noinline_e64", 2, Source(NeverInline)),
        ("V_PK_ADD_NC_U64", 2, Source(TwoWide)),
        ("V_PK_ADD_F64", 2, Source(TwoWide)),
        ("V_ADD_F32_e64", 1, Modifiers),
        ("AV_MOV_B64_IMM_PSEUDO", 1, PseudoImmediate),
    ]
};

/// ±0.5, ±1, ±2 and ±4 without their sign bit, then 1/(2π), which is positive only.
const HALVES: [u64; 5] = [0x3800, 0x3c00, 0x4000, 0x4400, 0x3118];
const BRAINS: [u64; 5] = [0x3f00, 0x3f80, 0x4000, 0x4080, 0x3e22];
const SINGLES: [u64; 5] = [0x3f00_0000, 0x3f80_0000, 0x4000_0000, 0x4080_0000, 0x3e22_f983];
const DOUBLES: [u64; 5] = [0x3fe0 << 48, 0x3ff0 << 48, 0x4000 << 48, 0x4010 << 48, 0x3fc4_5f30_6dc9_c882];

/// The type that each of LLVM's numbers stands for. The opcodes of [`PINS`] lie all over the description, and
/// touching them all would take a tenth of a short run, so each number is looked up when it is first met.
pub(super) struct TypesByNumber {
    isa: &'static Description,
    known: [OnceLock<SlotType>; 256],
}

impl TypesByNumber {
    pub fn new(isa: &'static Description) -> TypesByNumber {
        TypesByNumber { isa, known: [const { OnceLock::new() }; 256] }
    }

    /// An earlier row wins, because a later one may be of a type that an older release does not tell apart.
    #[inline]
    fn get(&self, number: u8) -> SlotType {
        *self.known[usize::from(number)].get_or_init(|| {
            let kind = |opcode, index| Some(self.isa.opcode_named(opcode)?.slot(index)?.kind());
            let pin =
                PINS.into_iter().find(|&(opcode, index, _)| kind(opcode, index) == Some(SlotKind::Target(number)));
            pin.map_or(SlotType::Other, |(.., ty)| ty)
        })
    }
}

pub(super) struct SlotTypes {
    by_number: &'static TypesByNumber,
    has_inverse_two_pi: bool,
    has_16_bit_floats: bool,
    /// `None` if the CPU is not known.
    has_twin_halves: Option<bool>,
}

impl SlotTypes {
    pub fn of(machine: &Machine, lookups: &'static Lookups) -> SlotTypes {
        let by_number = &lookups.slot_types;
        let may_have = |feature| !machine.cpu_is_known || machine.subtarget.has(feature);
        let has_inverse_two_pi = may_have("inv-2pi-inline-imm");
        let has_16_bit_floats = has_inverse_two_pi && may_have("16-bit-insts");
        let has_twin_halves = machine.cpu_is_known.then(|| machine.subtarget.has("gfx11-insts"));
        SlotTypes { by_number, has_inverse_two_pi, has_16_bit_floats, has_twin_halves }
    }

    #[inline]
    pub fn get(&self, slot: Slot) -> SlotType {
        if let SlotKind::Target(number) = slot.kind() { self.by_number.get(number) } else { SlotType::Other }
    }

    /// Whether `operand` is a constant that `slot` encodes without a literal.
    pub fn is_inline(&self, slot: Slot, operand: &Operand) -> bool {
        let Some(value) = operand.immediate() else { return false };
        match self.get(slot) {
            SlotType::Source(number) | SlotType::InlineSource(number) => self.is_inline_number(number, value),
            SlotType::BarrierId => self.is_inline_number(Number::Int32, value),
            SlotType::Literal(_) => false,
            SlotType::PseudoImmediate => {
                [value, value >> 32].iter().all(|&half| self.is_inline_number(Number::Int32, half))
            }
            SlotType::Modifiers | SlotType::Other => true,
        }
    }

    pub fn is_inline_number(&self, number: Number, value: i64) -> bool {
        let is_small = |value: i64| (-16..=64).contains(&value);
        let is_float = |bits: u64, width: u32, [magnitudes @ .., inverse_two_pi]: [u64; 5], has_inverse: bool| {
            magnitudes.contains(&(bits & !(1 << (width - 1)))) || (has_inverse && bits == inverse_two_pi)
        };
        let (word, is_small_word) = (u64::from(value as u32), is_small((value as i32).into()));
        let is_short_float = |floats| {
            let is_inline = is_small((value as i16).into()) || is_float((value as u16).into(), 16, floats, true);
            self.has_16_bit_floats && (-0x8000..=0xffff).contains(&value) && is_inline
        };
        match number {
            Number::Int16 => is_small(value),
            Number::Int32 | Number::Single | Number::TwoInt32 | Number::TwoSingles => {
                is_small_word || is_float(word, 32, SINGLES, self.has_inverse_two_pi)
            }
            Number::Int64 | Number::Double | Number::TwoWide => {
                is_small(value) || is_float(value as u64, 64, DOUBLES, self.has_inverse_two_pi)
            }
            Number::Half => is_short_float(HALVES),
            Number::Brain => is_short_float(BRAINS),
            Number::TwoInt16 => is_small_word || is_float(word, 32, SINGLES, true),
            Number::TwoHalves => is_small_word || is_float(word, 16, HALVES, true),
            Number::TwinHalves => {
                let (low, high) = (word & 0xffff, word >> 16);
                let is_twin = low == high && self.is_inline_number(Number::TwoHalves, low as i64);
                (self.has_twin_halves != Some(false) && (is_small_word || is_twin))
                    || (self.has_twin_halves != Some(true) && self.is_inline_number(Number::TwoHalves, value))
            }
            Number::TwoBrains => is_small_word || is_float(word, 16, BRAINS, true),
            Number::NeverInline => false,
        }
    }
}
