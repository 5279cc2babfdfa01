//! The types of immediate slots, and the values that each holds.

use std::fmt;

use isa::{Description, Slot, SlotKind};

#[derive(Clone, Copy)]
pub(super) enum SlotType {
    Number(Values),
    /// A number, or the part of an address that a relocation fills in.
    Relocatable(Values),
    /// A number that is coarser the larger it is. The tiers ascend.
    Tiered(&'static [Values]),
    /// A bit position in a register, from this one up.
    BitIndex(i64),
    FloatRounding,
    /// The width of a register.
    RegisterWidth,
    /// The configuration that a `vsetvli` asks for.
    VectorType(Values),
    /// What a fused branch compares with: a register, or any number.
    Comparand,
    /// A fixed-point or a floating-point rounding mode, whichever the instruction needs.
    VectorRounding,
    /// A register, a small number, or -1 for as many elements as fit.
    VectorLength,
    /// A number on whose value llc has no dependable verdict.
    Unchecked,
}

/// The multiples of `step` in some inclusive ranges.
#[derive(Clone, Copy)]
pub(super) enum Values {
    Range { least: i64, most: i64, step: i64, has_zero: bool },
    Ranges { ranges: &'static [(i64, i64)], step: i64 },
}

pub(super) const fn range(least: i64, most: i64) -> Values {
    Values::Range { least, most, step: 1, has_zero: true }
}

const fn ranges(ranges: &'static [(i64, i64)]) -> Values {
    Values::Ranges { ranges, step: 1 }
}

const fn unsigned(bits: u32) -> Values {
    range(0, (1 << bits) - 1)
}

const fn signed(bits: u32) -> Values {
    range(-(1 << (bits - 1)), (1 << (bits - 1)) - 1)
}

pub(super) const FLOAT_ROUNDING_MODES: Values = ranges(&[(0, 4), (7, 7)]);
pub(super) const FIXED_POINT_ROUNDING_MODES: Values = unsigned(2);
pub(super) const VECTOR_LENGTHS: Values = range(-1, 31);
/// As the logarithm of the bits.
pub(super) const ELEMENT_WIDTHS: Values = range(3, 6);
pub(super) const POLICIES: Values = unsigned(2);

/// The `vtype` of a matrix operation: an element width, the alternate format, and a widening that stays within 64 bits.
const MATRIX_TYPES: Values = Values::Ranges {
    ranges: &[(0x200, 0x218), (0x300, 0x318), (0x400, 0x410), (0x500, 0x510), (0x600, 0x608), (0x700, 0x708)],
    step: 8,
};

/// The lengths that a capability can be bounded to.
const BOUNDS: &[Values] = &[
    range(1, 255),
    Values::Range { least: 256, most: 504, step: 8, has_zero: true },
    Values::Range { least: 512, most: 4096, step: 16, has_zero: true },
];

/// LLVM renumbers its operand types in every release, so each is read off an operand that is known to have it. Where
/// a release gives two of these operands one type, the earlier row holds.
#[rustfmt::skip]
const PINS: &[(&str, usize, SlotType)] = {
    use SlotType::*;
    const fn scaled(least: i64, most: i64, step: i64) -> SlotType {
        Number(Values::Range { least, most, step, has_zero: true })
    }
    const fn nonzero(least: i64, most: i64, step: i64) -> SlotType {
        Number(Values::Range { least, most, step, has_zero: false })
    }
    &[
        // Plain fields
        ("SF_VC_FV", 0, Number(unsigned(1))),
        ("C_LBU", 2, Number(unsigned(2))),
        ("InsnR", 2, Number(unsigned(3))),
        ("FENCE", 0, Number(unsigned(4))),
        ("CSRRWI", 2, Number(unsigned(5))),
        ("VROR_VI", 2, Number(unsigned(6))),
        ("InsnR", 1, Number(unsigned(7))),
        ("InsnCIW", 3, Number(unsigned(8))),
        ("MIPS_PREF", 1, Number(unsigned(9))),
        ("MIPS_PREFETCH", 1, Number(unsigned(9))),
        ("QC_SETINTI", 0, Number(unsigned(10))),
        ("CSRRW", 1, Number(unsigned(12))),
        ("Insn16", 0, Number(unsigned(16))),
        ("Insn32", 0, Number(unsigned(32))),
        ("Insn48", 0, Number(unsigned(48))),
        ("Insn64", 0, Number(range(i64::MIN, i64::MAX))),
        ("VOR_VI", 2, Number(signed(5))),
        ("C_LI", 1, Number(signed(6))),
        ("PLI_B", 1, Number(signed(8))),
        ("PLUI_H", 1, Unchecked),
        ("PLI_H", 1, Number(signed(10))),
        ("QC_INSBRI", 2, Number(signed(11))),
        ("QC_INSBRI", 3, Number(signed(11))),
        ("QC_LI", 1, Number(signed(20))),
        ("QC_E_LW", 2, Number(signed(26))),
        ("ADDI", 2, Relocatable(signed(12))),
        ("LUI", 1, Relocatable(unsigned(20))),
        ("AUIPC", 1, Relocatable(unsigned(20))),
        ("QC_E_LI", 1, Relocatable(signed(32))),
        ("CV_SW_ri_inc", 3, Number(signed(12))),
        ("SLLI", 2, BitIndex(0)),
        ("QC_C_BEXTI", 2, BitIndex(1)),
        // Scaled offsets
        ("C_LH", 2, scaled(0, 2, 2)),
        ("QK_C_SHSP", 2, scaled(0, 30, 2)),
        ("QK_C_SH", 2, scaled(0, 62, 2)),
        ("C_LW", 2, scaled(0, 124, 4)),
        ("C_LWSP", 2, scaled(0, 252, 4)),
        ("C_ADDI4SPN", 2, scaled(4, 1020, 4)),
        ("MIPS_LDP", 3, scaled(0, 120, 8)),
        ("C_LD", 2, scaled(0, 248, 8)),
        ("C_LDSP", 2, scaled(0, 504, 8)),
        ("CM_PUSH", 1, scaled(0, 48, 16)),
        ("PREFETCH_R", 1, scaled(-2048, 2016, 32)),
        // Fields in which some encodings mean something else
        ("C_ADDI16SP", 2, nonzero(-512, 496, 16)),
        ("C_NOP_HINT", 0, nonzero(-32, 31, 1)),
        ("BEQI", 1, nonzero(-1, 31, 1)),
        ("QC_BEQI", 1, nonzero(-16, 15, 1)),
        ("QC_E_BEQI", 1, nonzero(-32768, 32767, 1)),
        ("QC_BGEUI", 1, Number(range(1, 31))),
        ("QC_E_BGEUI", 1, Number(range(1, 65535))),
        ("QC_EXT", 2, Number(range(1, 32))),
        ("QC_SHLADD", 3, Number(range(4, 31))),
        ("CM_JALT", 0, Number(range(32, 255))),
        ("C_LUI", 1, Number(ranges(&[(1, 31), (0xfffe0, 0xfffff)]))),
        ("C_ADDI_HINT_IMM_ZERO", 2, Number(range(0, 0))),
        ("TH_LWD", 4, Number(range(3, 3))),
        ("TH_LDD", 4, Number(range(4, 4))),
        ("SATI_RV64", 2, Number(range(1, 64))),
        ("PseudoVMSLT_VI", 2, Number(range(-15, 16))),
        // Enumerations
        ("AES64KS1I", 2, Number(range(0, 10))),
        ("CM_PUSH", 0, Number(range(4, 15))),
        ("QC_CM_PUSHFP", 0, Number(range(5, 15))),
        ("PseudoCCADD", 3, Number(range(0, 5))),
        ("Select_GPR_Using_CC_GPR", 3, Number(range(0, 5))),
        ("PseudoCmpXchg32", 5, Number(ranges(&[(0, 2), (4, 7)]))),
        ("FADD_D", 3, FloatRounding),
        ("FCVTMOD_W_D", 2, Number(range(1, 1))),
        // Vector configuration
        ("VSETIVLI", 2, VectorType(unsigned(10))),
        ("VSETVLI", 2, VectorType(unsigned(11))),
        ("PseudoVAADD_VV_M1", 4, VectorRounding),
        ("PseudoVAADD_VV_M1", 5, VectorLength),
        ("PseudoVAADD_VV_M1", 6, Number(ELEMENT_WIDTHS)),
        ("PseudoVAADD_VV_M1", 7, Number(POLICIES)),
        ("PseudoVLM_V_B1", 4, Number(range(0, 0))),
        ("PseudoSF_VSETTNT", 2, Number(MATRIX_TYPES)),
        ("PseudoSF_VLTE8", 4, Number(ranges(&[(1, 2), (4, 4)]))),
        ("SRLIY", 2, RegisterWidth),
        ("YBNDSWI", 2, Tiered(BOUNDS)),
        ("PseudoCCADD", 6, Comparand),
        // Types on which llc has no dependable verdict
        ("QC_C_EXTU", 2, Unchecked),
        ("QC_C_SYNC", 0, Unchecked),
        ("QC_WRAPI", 2, Unchecked),
        ("QC_INW", 2, Unchecked),
        ("InsnQC_EB", 4, Unchecked),
        ("PSATI_H", 2, Unchecked),
        ("VFBDOTA_VV", 4, Unchecked),
    ]
};

pub(super) struct SlotTypes {
    by_number: [Option<&'static SlotType>; 256],
}

impl SlotTypes {
    pub fn of(isa: &'static Description) -> SlotTypes {
        let mut by_number = [None; 256];
        for (opcode, index, slot_type) in PINS {
            let slot = isa.opcode_named(opcode).and_then(|opcode| opcode.slot(*index));
            if let Some(SlotKind::Target(number)) = slot.map(Slot::kind) {
                by_number[usize::from(number)].get_or_insert(slot_type);
            }
        }
        SlotTypes { by_number }
    }

    pub fn get(&self, slot: Slot) -> Option<SlotType> {
        self.by_number[usize::from(slot.kind().number())].copied()
    }
}

impl Values {
    /// The one of `tiers` that decides on `value`.
    pub fn tier(tiers: &[Values], value: i64) -> Values {
        let is_reached = |tier: &&Values| matches!(tier, Values::Range { least, .. } if *least <= value);
        *tiers.iter().rfind(is_reached).unwrap_or(&tiers[0])
    }

    pub fn contains(self, value: i64) -> bool {
        match self {
            Values::Range { least, most, step, has_zero } => {
                (least..=most).contains(&value) && value % step == 0 && (has_zero || value != 0)
            }
            Values::Ranges { ranges, step } => {
                ranges.iter().any(|&(least, most)| (least..=most).contains(&value)) && value % step == 0
            }
        }
    }
}

/// Completes "must be ...".
impl fmt::Display for Values {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (ranges, step, has_zero) = match *self {
            Values::Range { least, most, step, has_zero } => (&[(least, most)][..], step, has_zero),
            Values::Ranges { ranges, step } => (ranges, step, true),
        };
        if step > 1 {
            write!(f, "a multiple of {step} ")?;
        }
        for (index, (least, most)) in ranges.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { ", or " })?;
            if least == most { write!(f, "{least}")? } else { write!(f, "from {least} to {most}")? }
        }
        f.write_str(if has_zero { "" } else { " other than 0" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_immediate_type_is_always_written() {
        for release in isa::Catalog::default().releases() {
            let isa = isa::Catalog::default().find(&isa::Triple::parse("riscv64"), release).unwrap();
            let types = SlotTypes::of(isa);
            // llc checks none of the types that come after that of a fused branch's comparand.
            let last = isa.opcode_named("PseudoCCADD").unwrap().slot(6).map_or(u8::MAX, |slot| slot.kind().number());
            for opcode in isa.opcodes() {
                let mut own =
                    opcode.slots().filter(|slot| matches!(slot.kind(), SlotKind::Target(number) if number <= last));
                // The one type that is no immediate is that of the optional mask register, which has a class.
                let is_covered = own.all(|slot| types.get(slot).is_some() || slot.raw_class().is_some());
                assert!(is_covered, "{opcode:?} in LLVM {release}");
            }
        }
    }

    #[test]
    fn values_describe_themselves() {
        assert_eq!(signed(12).to_string(), "from -2048 to 2047");
        assert_eq!(FLOAT_ROUNDING_MODES.to_string(), "from 0 to 4, or 7");
        let stack_steps = Values::Range { least: -512, most: 496, step: 16, has_zero: false };
        assert_eq!(stack_steps.to_string(), "a multiple of 16 from -512 to 496 other than 0");
    }
}
