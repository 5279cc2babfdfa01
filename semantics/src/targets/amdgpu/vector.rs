//! The vector ALU. An operation has one formula, whichever encoding gives it its operands.

use model::{PerDescription, SparseTable};

use super::scalar::{bit_field, bitwise, compare, find_bit, shift_operator};
use super::{ballot, exec, field, lane_bit, set_exec, slot, vcc, wave_size, write_bits};
use crate::lift::{Expr, Lifter, Pieces};
use crate::targets::{Row, generic, pattern, row};
use crate::{FloatOperator, Operator};

pub(super) const ROWS: &[Row] = &[
    row("{V_READLANE_B32,SI_RESTORE_S32_FROM_VGPR}", |l, _| {
        let lane = l.operand(2, 32)? & (wave_size(l) - 1);
        l.write(0, l.apply(Operator::ReadLane, 32, &[l.join(&l.read_whole_wave(1)?)?, lane]))
    }),
    row("{V_WRITELANE_B32,SI_SPILL_S32_TO_VGPR}", |l, _| {
        let is_chosen = l.apply(Operator::LaneId, 32, &[]).eq(l.operand(2, 32)? & (wave_size(l) - 1));
        l.write_whole_wave(0, &[is_chosen.select(l.operand(1, 32)?, l.join(&l.read_whole_wave(3)?)?)])
    }),
    // With no active lane it reads lane 0, which is undefined until registers are allocated.
    row("V_READFIRSTLANE_B32", |l, _| {
        let value = if l.is_allocated() { l.join(&l.read_whole_wave(1)?)? } else { l.operand(1, 32)? };
        l.write(0, first_lane(l, value)?)
    }),
    row("G_AMDGPU_READANYLANE", |l, _| l.write(0, first_lane(l, generic::scalar(l, 1)?)?)),
    row("WWM_COPY", |l, _| l.write_whole_wave(0, &l.read_whole_wave(1)?)),
    row("AV_MOV_B{32,64}_IMM_PSEUDO", |l, p| l.write(0, l.operand(1, p[0].parse().ok()?)?)),
    row("V_ACCVGPR_{READ,WRITE,MOV}_B32{,_e64}", |l, _| l.write(0, l.operand(1, 32)?)),
    // What `$vcc` then holds depends on how it is expanded.
    row("V_{ADD,SUB}_U64_PSEUDO", |l, p| {
        let (a, b) = (l.operand(1, 64)?, l.operand(2, 64)?);
        l.set(vcc(l), l.undefined(wave_size(l)))?;
        l.write(0, if p[0] == "ADD" { a + b } else { a - b })
    }),
    // It is how a pair is copied: the low half of the first source, and the high half of the second.
    row("V_PK_MOV_B32", |l, _| {
        let half = |source: &str| {
            let (index, modifiers) = (slot(l, source)?, field(l, &format!("{source}_modifiers"))?);
            let is_high = modifiers & OP_SEL != 0;
            let is_plain = modifiers & (NEG | ABS) == 0 && (!is_high || l.instr.operand(index)?.is_register());
            is_plain.then(|| Some(l.operand(index, 64)?.extract(if is_high { 32 } else { 0 }, 32)))?
        };
        (field(l, "clamp")? == 0).then_some(())?;
        l.write(0, half("src0")?.concat(half("src1")?))
    }),
    row("V_PK_{ADD,MUL,FMA}_F32", packed_floats),
    row("G_AMDGPU_MAD_{U64_U32,I64_I32}", |l, p| {
        let factor = |index| Some(generic::scalar(l, index)?.extend(64, p[0].starts_with('I')));
        l.write(0, factor(2)? * factor(3)? + generic::scalar(l, 4)?)
    }),
    row("G_AMDGPU_FFB{H_U32,L_B32}", |l, p| l.write(0, find_bit(generic::scalar(l, 1)?, p[0] == "H_U32"))),
    row("G_AMDGPU_CVT_F32_UBYTE{0,1,2,3}", |l, p| l.write(0, byte_to_float(l, generic::scalar(l, 1)?, p[0])?)),
    row("V_DUAL_*", |l, _| {
        let [x, y] = formulas(l) else { return None };
        operate(l, x, DUAL[0])?;
        operate(l, y, DUAL[1])
    }),
    row("V_*", |l, _| operate(l, formulas(l).first()?, SINGLE)),
];

/// A formula that fits the name of an operation.
struct Match {
    name: &'static str,
    formula: &'static Formula,
    parts: Vec<&'static str>,
}

/// One for each operation of the instruction, or none.
fn formulas(l: &Lifter) -> &'static [Match] {
    static MATCHES: PerDescription<SparseTable<Vec<Match>>> = PerDescription::new();
    let (isa, opcode) = (l.function().isa, l.instr.opcode());
    let fit = |name: &'static str| {
        FORMULAS
            .iter()
            .find_map(|formula| Some(Match { name, formula, parts: pattern::matches(formula.pattern, name)? }))
    };
    let find = || {
        let name = opcode.name().strip_prefix("V_")?;
        let Some(both) = name.strip_prefix("DUAL_") else { return Some(vec![fit(without_encoding(name))?]) };
        let (x, y) = both.split_once("_e32_X_")?;
        let (y, encoding) = y.split_once("_e32_")?;
        if encoding.contains("e96") { None } else { Some(vec![fit(x)?, fit(y)?]) }
    };
    MATCHES.get(isa, || SparseTable::new(isa.opcodes().len())).get(opcode.index(), || find().unwrap_or_default())
}

fn without_encoding(mut name: &str) -> &str {
    for suffix in
        ["_term", "_e32", "_e64", "_sdwa", "_nosdst", "_t16", "_fake16", "_opsel", "_pseudo", "_PSEUDO", "_gfx11"]
    {
        name = name.strip_suffix(suffix).unwrap_or(name);
    }
    name
}

/// `name` is that of an opcode, less `V_`.
pub(crate) fn formula_pattern(name: &str) -> Option<&'static str> {
    FORMULAS.iter().map(|it| it.pattern).find(|it| pattern::matches(it, without_encoding(name)).is_some())
}

/// The bits of a source's modifiers.
const NEG: i64 = 1;
const ABS: i64 = 2;
const OP_SEL: i64 = 4;
/// In a packed operation these two are for the high half of the result.
const NEG_HI: i64 = ABS;
const OP_SEL_HI: i64 = 8;
const SEXT: i64 = 16;

/// What SDWA selects: four bytes, two words, then the whole.
const WHOLE: i64 = 6;

struct Formula {
    /// The name, less `V_` and the encoding.
    pattern: &'static str,
    compute: for<'e> fn(&Operation<'e>, &[&str]) -> Option<Expr<'e>>,
}

const fn formula(pattern: &'static str, compute: for<'e> fn(&Operation<'e>, &[&str]) -> Option<Expr<'e>>) -> Formula {
    Formula { pattern, compute }
}

const FORMULAS: &[Formula] = &[
    formula("MOV_B{16,32,64}", |o, p| o.integer(0, p[0])),
    formula("CNDMASK_B{16,32}", |o, p| Some(o.condition()?.select(o.float(1, p[0])?, o.float(0, p[0])?))),
    formula("NOT_B{16,32}", |o, p| Some(!o.integer(0, p[0])?)),
    formula("BFREV_B32", |o, _| Some(o.word(0)?.unary(Operator::ReverseBits))),
    formula("{AND,OR,XOR,XNOR}_B{16,32}", |o, p| Some(bitwise(o.l, p[0], o.integer(0, p[1])?, o.integer(1, p[1])?))),
    formula("{OR3,XOR3,AND_OR,BFI}_B32", |o, p| {
        let (a, b, c) = (o.word(0)?, o.word(1)?, o.word(2)?);
        Some(match p[0] {
            "OR3" => a | b | c,
            "XOR3" => a ^ b ^ c,
            "AND_OR" => (a & b) | c,
            _ => (a & b) | (!a & c),
        })
    }),
    formula("{ADD,SUB,SUBREV}{,_NC}_{U,I}{16,32,64}", |o, p| {
        let (a, b) = (o.integer(0, p[3])?, o.integer(1, p[3])?);
        Some(match p[0] {
            "ADD" => o.l.add(a, b),
            "SUB" => o.l.sub(a, b),
            _ => o.l.sub(b, a),
        })
    }),
    formula("{ADD_CO,SUB_CO,SUBREV_CO,ADDC,SUBB,SUBBREV}_U32", |o, p| {
        let (a, b) = if p[0].contains("REV") { (o.word(1)?, o.word(0)?) } else { (o.word(0)?, o.word(1)?) };
        let carry = if p[0].ends_with("_CO") { o.l.constant(0, 1) } else { o.condition()? };
        let (result, carry, _) =
            if p[0].starts_with("ADD") { a.add_with_carry(b, carry) } else { a.sub_with_borrow(b, carry) };
        o.write_mask(carry)?;
        Some(result)
    }),
    formula("ADD3_U32", |o, _| Some(o.word(0)? + o.word(1)? + o.word(2)?)),
    formula("XAD_U32", |o, _| Some((o.word(0)? ^ o.word(1)?) + o.word(2)?)),
    formula("{LSHL_ADD_U,LSHL_OR_B,ADD_LSHL_U}32", |o, p| {
        let (a, b, c) = (o.word(0)?, o.word(1)?, o.word(2)?);
        Some(match p[0] {
            "LSHL_ADD_U" => a.shl(b.modulo_width()) + c,
            "LSHL_OR_B" => a.shl(b.modulo_width()) | c,
            _ => (a + b).shl(c.modulo_width()),
        })
    }),
    // The hardware has only the shifts up to four.
    formula("LSHL_ADD_U64", |o, _| {
        let amount = o.word(1)?.zext(64);
        Some(amount.ult(5).select(o.integer(0, "64")?.shl(amount), o.l.undefined(64)) + o.integer(2, "64")?)
    }),
    formula("{LSHL,LSHR,ASHR}{,REV}_{B,I}{16,32,64}", |o, p| {
        let (value, amount) = if p[1] == "REV" { (1, 0) } else { (0, 1) };
        let (value, amount) = (o.integer(value, p[3])?, o.integer(amount, if p[3] == "16" { "16" } else { "32" })?);
        Some(o.l.shift(shift_operator(p[0]), value, amount.zext(value.bits).modulo_width()))
    }),
    formula("MUL_LO_U{16,32}", |o, p| Some(o.integer(0, p[0])? * o.integer(1, p[0])?)),
    formula("MUL_U64", |o, _| Some(o.integer(0, "64")? * o.integer(1, "64")?)),
    formula("MUL_HI_{U,I}32", |o, p| Some(o.word(0)?.mul_high(o.word(1)?, p[0] == "I"))),
    formula("{MUL,MUL_HI,MAD}_{U32_U,I32_I}24", |o, p| {
        let bits = if p[0] == "MUL_HI" { 64 } else { 32 };
        let factor = |source| Some(o.word(source)?.zext(24).extend(bits, p[1].starts_with('I')));
        let product = (factor(0)? * factor(1)?).extract(bits - 32, 32);
        Some(if p[0] == "MAD" { product + o.word(2)? } else { product })
    }),
    formula("MAD_{U64_U,I64_I}32", |o, p| {
        let factor = |source| Some(o.word(source)?.extend(64, p[0].starts_with('I')));
        Some(factor(0)? * factor(1)? + o.integer(2, "64")?)
    }),
    formula("{MIN,MAX}{,3}_{U,I}{16,32}", |o, p| {
        let sources: Pieces = (0..2 + p[1].len()).map(|source| o.integer(source, p[3])).collect::<Option<_>>()?;
        sources.into_iter().reduce(|a, b| if p[0] == "MIN" { a.min(b, p[2] == "I") } else { a.max(b, p[2] == "I") })
    }),
    formula("BFE_{U,I}32", |o, p| {
        Some(bit_field(o.word(0)?, o.word(1)?.modulo_width(), o.word(2)?.modulo_width(), p[0] == "I"))
    }),
    formula("ALIGNBIT_B32", |o, _| Some(o.word(1)?.funnel_right(o.word(0)?, o.integer(2, "16")?.zext(32)))),
    formula("MBCNT_{LO,HI}_U32_B32", |o, p| {
        let below = o.l.constant(1, 64).shl(o.l.apply(Operator::LaneId, 32, &[]).zext(64)) - 1;
        let counted = o.word(0)? & below.extract(if p[0] == "LO" { 0 } else { 32 }, 32);
        Some(counted.unary(Operator::PopCount) + o.word(1)?)
    }),
    formula("BCNT_U32_B32", |o, _| Some(o.word(0)?.unary(Operator::PopCount) + o.word(1)?)),
    formula("FFB{H_U,L_B}32", |o, p| Some(find_bit(o.word(0)?, p[0] == "H_U"))),
    formula("PERM_B32", |o, _| {
        let (bytes, selectors) = (o.word(1)?.concat(o.word(0)?), o.word(2)?);
        let byte = |index: u32| {
            let selector = selectors.extract(index * 8, 8).zext(64);
            let sign = bytes.lshr((selector - 8) * 16 + 15).bit(0).sext(8);
            let special = selector.ult(12).select(sign, selector.ne(12).sext(8));
            selector.ult(8).select(bytes.lshr(selector * 8).zext(8), special)
        };
        o.l.join(&[0, 1, 2, 3].map(byte))
    }),
    formula("CVT_{U32_U,I32_I}16", |o, p| Some(o.integer(0, "16")?.extend(32, p[0].starts_with('I')))),
    formula("CMP{,X}_{EQ,NE,GT,GE,LT,LE}_{U,I}{16,32,64}", |o, p| {
        o.write_comparison(p[0], compare(p[1], p[2] == "I", o.integer(0, p[3])?, o.integer(1, p[3])?)?)
    }),
    formula("CMP{,X}_{,N}{EQ,LG,GT,GE,LT,LE,O,U}_F{16,32,64}", |o, p| {
        let predicate = match p[2] {
            "LG" => "one".to_owned(),
            "O" => "ord".to_owned(),
            "U" => "uno".to_owned(),
            name => format!("o{}", name.to_ascii_lowercase()),
        };
        let holds = o.l.compare_floats(&predicate, o.float(0, p[3])?, o.float(1, p[3])?)?;
        o.write_comparison(p[0], if p[1] == "N" { !holds } else { holds })
    }),
    formula("{ADD,SUB,SUBREV,MUL}_F{16,32,64}", |o, p| {
        let (a, b) = (o.float(0, p[1])?, o.float(1, p[1])?);
        Some(match p[0] {
            "ADD" => o.l.float(FloatOperator::Add, a.bits, &[a, b]),
            "SUB" => o.l.float(FloatOperator::Sub, a.bits, &[a, b]),
            "SUBREV" => o.l.float(FloatOperator::Sub, a.bits, &[b, a]),
            _ => o.l.float(FloatOperator::Mul, a.bits, &[a, b]),
        })
    }),
    formula("{FMA,FMAC,MAD,MAC}_F{32,64}", |o, p| {
        Some(o.multiply_add(p[0], [o.float(0, p[1])?, o.float(1, p[1])?, o.float(2, p[1])?]))
    }),
    formula("{FMA,MAD}{A,M}K_F32", |o, p| {
        let (a, b, constant) = (o.word(0)?, o.word(1)?, o.l.operand(slot(o.l, o.names.literal)?, 32)?);
        Some(o.multiply_add(p[0], if p[1] == "A" { [a, b, constant] } else { [a, constant, b] }))
    }),
    formula("{FLOOR,CEIL,TRUNC,RNDNE}_F{32,64}", |o, p| {
        let operator = match p[0] {
            "FLOOR" => FloatOperator::Floor,
            "CEIL" => FloatOperator::Ceil,
            "TRUNC" => FloatOperator::Trunc,
            _ => FloatOperator::RoundToEven,
        };
        Some(o.l.float(operator, p[1].parse().ok()?, &[o.float(0, p[1])?]))
    }),
    formula("CVT_F{32,64}_{U,I}32", |o, p| {
        let operator = if p[1] == "I" { FloatOperator::FromSigned } else { FloatOperator::FromUnsigned };
        Some(o.l.float(operator, p[0].parse().ok()?, &[o.word(0)?]))
    }),
    formula("CVT_{U,I}32_F{32,64}", |o, p| {
        Some(o.l.float(
            if p[0] == "I" { FloatOperator::ToSigned } else { FloatOperator::ToUnsigned },
            32,
            &[o.float(0, p[1])?],
        ))
    }),
    formula("CVT_F{16,32,64}_F{16,32,64}", |o, p| {
        Some(o.l.float(FloatOperator::Convert, p[0].parse().ok()?, &[o.float(0, p[1])?]))
    }),
    formula("CVT_F32_UBYTE{0,1,2,3}", |o, p| byte_to_float(o.l, o.word(0)?, p[0])),
    // These are approximations, which every encoding makes alike.
    formula("{RCP,RCP_IFLAG,RSQ,SQRT,EXP,LOG,SIN,COS,FRACT}_F32", |o, p| {
        Some(o.l.uninterpreted(p[0], 32, &[o.float(0, "32")?, o.l.get("mode")?]))
    }),
    formula("{MIN,MAX}_F{32,64}", |o, p| {
        let (a, b) = (o.float(0, p[1])?, o.float(1, p[1])?);
        Some(o.l.uninterpreted(p[0], a.bits, &[a.binary(Operator::Least, b), a ^ b, o.l.get("mode")?]))
    }),
];

/// One operation of an instruction. A dual instruction has two.
struct Operation<'e> {
    l: &'e Lifter<'e>,
    names: &'e Names,
}

/// The names of an operation's operands. Those of a dual instruction end in `X` or `Y`.
struct Names {
    result: &'static str,
    literal: &'static str,
    /// For each source, the two names that it may have and that of its modifiers.
    sources: [[&'static str; 3]; 3],
}

macro_rules! names {
    ($end:literal) => {
        &Names {
            result: concat!("vdst", $end),
            literal: concat!("imm", $end),
            sources: [names!("src0", $end), names!("src1", $end), names!("src2", $end)],
        }
    };
    ($source:literal, $end:literal) => {
        [concat!($source, $end), concat!("v", $source, $end), concat!($source, $end, "_modifiers")]
    };
}

const SINGLE: &Names = names!("");
const DUAL: [&Names; 2] = [names!("X"), names!("Y")];

fn operate<'e>(l: &'e Lifter<'e>, Match { name, formula, parts }: &Match, names: &'e Names) -> Option<()> {
    for modifier in ["clamp", "omod", "op_sel"] {
        (field(l, modifier)? == 0).then_some(())?;
    }

    let result = (formula.compute)(&Operation { l, names }, parts)?;
    if name.starts_with("CMP") {
        return Some(());
    }
    let index = slot(l, names.result)?;
    let result = match slot(l, "dst_sel").map_or(Some(WHOLE), |index| l.immediate(index))? {
        WHOLE => result,
        selected => {
            const PADS: i64 = 0;
            const EXTENDS: i64 = 1;
            let ((offset, bits), unused) = (part(selected)?, field(l, "dst_unused")?);
            matches!(unused, PADS | EXTENDS).then(|| result.zext(bits).extend(32, unused == EXTENDS).shl(offset))?
        }
    };
    // Before gfx10 the oldest 16-bit operations clear the high half. The others keep it, which llc takes as losing it.
    let is_newer = ["ADD_I16", "SUB_I16", "MIN3", "MAX3"].iter().any(|start| name.starts_with(start));
    let clears = !l.has_feature("gfx10-insts") && !is_newer;
    l.write(index, if clears { result.zext(l.bits(index)?) } else { result.anyext(l.bits(index)?) })
}

fn packed_floats(l: &Lifter, parts: &[&str]) -> Option<()> {
    let (operator, count) = match parts[0] {
        "ADD" => (FloatOperator::Add, 2),
        "MUL" => (FloatOperator::Mul, 2),
        _ => (FloatOperator::FusedMulAdd, 3),
    };
    let source = |number: usize, selects_high: i64, negates: i64| {
        let [name, _, modifiers] = SINGLE.sources[number];
        let (index, modifiers) = (slot(l, name)?, field(l, modifiers)?);
        // gfx1250 reads one word of a scalar source, for both halves.
        let is_high = modifiers & selects_high != 0 && (l.is_vector_register(index) || !l.has_feature("gfx1250-insts"));
        let value = if is_high { l.read(index)?.extract(32, 32) } else { l.operand(index, 32)? };
        Some(if modifiers & negates == 0 { value } else { value.negate_float() })
    };
    let half = |selects_high, negates| {
        let sources = (0..count).map(|number| source(number, selects_high, negates)).collect::<Option<Pieces>>()?;
        Some(l.float(operator, 32, &sources))
    };
    (field(l, "clamp")? == 0).then_some(())?;
    l.write_pieces(0, &[half(OP_SEL, NEG)?, half(OP_SEL_HI, NEG_HI)?])
}

/// The offset and the width of what SDWA selects.
fn part(selected: i64) -> Option<(u32, u32)> {
    match selected {
        0..4 => Some((selected as u32 * 8, 8)),
        4..WHOLE => Some(((selected as u32 - 4) * 16, 16)),
        _ => None,
    }
}

impl<'e> Operation<'e> {
    fn word(&self, source: usize) -> Option<Expr<'e>> {
        self.integer(source, "32")
    }

    fn integer(&self, source: usize, bits: &str) -> Option<Expr<'e>> {
        let (value, modifiers) = self.source(source, bits.parse().ok()?)?;
        (modifiers == 0).then_some(value)
    }

    fn float(&self, source: usize, bits: &str) -> Option<Expr<'e>> {
        let (value, modifiers) = self.source(source, bits.parse().ok()?)?;
        let value = if modifiers & ABS == 0 { value } else { value.abs_float() };
        (modifiers & !(NEG | ABS) == 0).then(|| if modifiers & NEG == 0 { value } else { value.negate_float() })
    }

    /// The bits that a source selects, and its other modifiers.
    fn source(&self, source: usize, bits: u32) -> Option<(Expr<'e>, i64)> {
        let l = self.l;
        let [name, other_name, modifiers] = self.names.sources[source];
        let (index, modifiers) = (slot(l, name).or_else(|| slot(l, other_name))?, field(l, modifiers)?);
        match slot(l, ["src0_sel", "src1_sel", "src2_sel"][source]).map_or(Some(WHOLE), |index| l.immediate(index))? {
            WHOLE if modifiers & OP_SEL != 0 && bits == 16 && l.bits(index) == Some(32) => {
                Some((l.read(index)?.extract(16, 16), modifiers & !OP_SEL))
            }
            WHOLE => Some((l.operand(index, bits)?, modifiers & !SEXT)),
            selected => {
                let (offset, width) = part(selected)?;
                Some((
                    l.operand(index, 32)?.extract(offset, width).extend(bits, modifiers & SEXT != 0),
                    modifiers & !SEXT,
                ))
            }
        }
    }

    /// The third source, or else `$vcc`.
    fn condition(&self) -> Option<Expr<'e>> {
        match slot(self.l, "src2") {
            Some(index) => lane_bit(self.l, index),
            None => Some(self.l.apply(Operator::LaneBit, 1, &[self.l.get(vcc(self.l))?])),
        }
    }

    /// To the scalar result, or else `$vcc`.
    fn write_mask(&self, bit: Expr<'e>) -> Option<()> {
        let (l, mask) = (self.l, ballot(self.l, bit)?);
        match slot(l, "sdst") {
            Some(index) if l.bits(index).is_some_and(|bits| bits > mask.bits) => l.write(index, mask.anyext(64)),
            Some(index) => write_bits(l, index, mask),
            None => l.set(vcc(l), mask),
        }
    }

    fn write_comparison(&self, kind: &str, holds: Expr<'e>) -> Option<Expr<'e>> {
        if kind == "X" {
            set_exec(self.l, ballot(self.l, holds)?)?;
        }
        if !self.l.instr.name().contains("_nosdst") {
            self.write_mask(holds)?;
        }
        Some(holds)
    }

    fn multiply_add(&self, name: &str, [a, b, c]: [Expr<'e>; 3]) -> Expr<'e> {
        let l = self.l;
        if name.starts_with('F') {
            return l.float(FloatOperator::FusedMulAdd, a.bits, &[a, b, c]);
        }
        l.float(FloatOperator::FlushedMulAdd, a.bits, &[a, b, c])
    }
}

fn first_lane<'e>(l: &'e Lifter, value: Expr<'e>) -> Option<Expr<'e>> {
    let lane = exec(l)?.trailing_zeros().modulo_width().zext(32);
    Some(l.apply(Operator::ReadLane, value.bits, &[value, lane]))
}

fn byte_to_float<'e>(l: &'e Lifter, word: Expr<'e>, byte: &str) -> Option<Expr<'e>> {
    Some(l.float(FloatOperator::FromUnsigned, 32, &[word.extract(byte.parse::<u32>().ok()? * 8, 8).zext(32)]))
}
