//! AArch64: integers, scalar floats, and the plainest of NEON.

use std::ops::Range;

use super::generic::{each, element_bits, elements, scalar};
use super::{Above, PLAIN, Row, Target, row};
use crate::lift::{Expr, Lifter, Pieces};
use crate::{FloatOperator, Operator, mask};

pub(super) static TARGET: Target = Target {
    rows: &[INTEGER, MEMORY, FLOAT, VECTOR, CONTROL],
    container_classes: &["gpr64all", "fpr128"],
    scalable_class: "zpr",
    above: |_, _, _| Above::Zero,
    zero_registers: &["wzr", "xzr"],
    return_address: &["lr"],
    float_control: "fpcr",
    relocate,
    ..PLAIN
};

const INTEGER: &[Row] = &[
    row("{ADD,SUB}{,S}{W,X}{ri,rr,rs,rx,rx64}", add),
    row("{ADC,SBC}{,S}{W,X}r", |l, p| {
        let (a, b, carry) = (l.read(1)?, l.read(2)?, l.get("nzcv")?.bit(C));
        let (result, carry, overflow) = a.add_with_carry(if p[0] == "ADC" { b } else { !b }, carry);
        if p[1] == "S" {
            l.set_low("nzcv", flags(result, result.eq(0), carry, overflow))?;
        }
        l.write(0, result)
    }),
    row("{AND,ORR,EOR,BIC,ORN,EON}{,S}{W,X}{ri,rr,rs}", logical),
    row("MOVi{32,64}imm", |l, _| l.write(0, l.operand(1, l.bits(0)?)?)),
    row("MOV{Z,N}{W,X}i", |l, p| {
        let (half, at) = placed_half(l, 1)?;
        let value = half.zext(size(p[1])).shl(at);
        l.write(0, if p[0] == "N" { !value } else { value })
    }),
    row("MOVK{W,X}i", |l, _| {
        let (half, at) = placed_half(l, 2)?;
        l.write(0, l.read(1)?.insert(at, half))
    }),
    row("ADRP", |l, _| l.write(0, l.operand(1, 64)?)),
    row("MOVaddr{,JT,CP,BA,EXT}", |l, _| l.write(0, l.operand(1, 64)? + l.operand(2, 64)?)),
    row("LOADgot", |l, _| l.write(0, l.address(1).filter(|_| l.target_flags(1) == "aarch64-got")?)),
    row("{S,U,}BFM{W,X}ri", bit_field),
    row("EXTR{W,X}rri", |l, _| l.write(0, l.read(2)?.funnel_right(l.read(1)?, l.immediate(3)?))),
    row("{LSL,LSR,ASR,ROR}V{W,X}r", |l, p| {
        let kind = ["LSL", "LSR", "ASR", "ROR"].iter().position(|name| *name == p[0])?;
        l.write(0, shift(l.read(1)?, kind as i64, l.read(2)?.modulo_width())?)
    }),
    row("{,S,U}M{ADD,SUB}{W,X,L}rrr", |l, p| {
        let factor = |index| Some(l.read(index)?.extend(l.bits(0)?, p[0] == "S"));
        let product = factor(1)? * factor(2)?;
        l.write(0, if p[1] == "ADD" { l.read(3)? + product } else { l.read(3)? - product })
    }),
    row("{S,U}MULHrr", |l, p| l.write(0, l.read(1)?.mul_high(l.read(2)?, p[0] == "S"))),
    row("{S,U}DIV{W,X}r", |l, p| {
        l.write(0, l.read(1)?.binary(if p[0] == "S" { Operator::SDiv } else { Operator::UDiv }, l.read(2)?))
    }),
    row("{CLZ,RBIT,REV}{W,X}r", |l, p| {
        let value = l.read(1)?;
        l.write(
            0,
            match p[0] {
                "CLZ" => value.unary(Operator::LeadingZeros),
                "RBIT" => value.unary(Operator::ReverseBits),
                _ => value.swap_bytes(),
            },
        )
    }),
    row("CS{EL,INC,INV,NEG}{W,X}r", |l, p| {
        let other = l.read(2)?;
        let other = match p[0] {
            "EL" => other,
            "INC" => other + 1,
            "INV" => !other,
            _ => -other,
        };
        l.write(0, condition(l, 3)?.select(l.read(1)?, other))
    }),
    row("CCM{P,N}{W,X}{i,r}", |l, p| {
        is_encodable(l, 1, 0..32)?;
        let (_, compared) = add_or_subtract(l, p[0] == "N", l.read(0)?, l.operand(1, size(p[1]))?);
        l.set_low("nzcv", condition(l, 3)?.select(compared, l.immediate(2)?))
    }),
];

const MEMORY: &[Row] = &[
    row("{LD,ST}{R,UR}{BB,HH,SBW,SBX,SHW,SHX,SW,W,X,B,H,S,D,Q}{ui,i,roX,roW,pre,post}", transfer),
    row("{LD,ST}P{SW,W,X,S,D,Q}{i,pre,post}", |l, p| {
        let (bits, first) = (memory_bits(p[1]), usize::from(p[2] != "i"));
        is_encodable(l, first + 3, -64..64)?;
        let (base, offset) = (l.operand(first + 2, 64)?, l.immediate(first + 3)?.checked_mul((bits / 8).into())?);
        let address = write_back(l, p[2], base, offset)?;
        move_register(l, p[0], p[1], first, address)?;
        move_register(l, p[0], p[1], first + 1, address + bits / 8)
    }),
];

const FLOAT: &[Row] = &[
    row("FMOV{H,S,D,WS,SW,XD,DX}r", |l, _| l.write(0, l.read(1)?)),
    row("FMOV{H,S,D}0", |l, p| l.write(0, l.constant(0, size(p[0])))),
    row("FMOV{H,S,D}i", |l, p| l.write(0, l.constant(expand_float(l.immediate(1)?, size(p[0])), size(p[0])))),
    row("F{NEG,ABS}{H,S,D}r", |l, p| {
        l.write(0, if p[0] == "NEG" { l.read(1)?.negate_float() } else { l.read(1)?.abs_float() })
    }),
    row("F{ADD,SUB,MUL,DIV}{H,S,D}rr", |l, p| {
        l.write(0, l.float(float_operator(p[0]), size(p[1]), &[l.read(1)?, l.read(2)?]))
    }),
    row("F{,N}M{ADD,SUB}{H,S,D}rrr", |l, p| {
        let (a, c) = (l.read(1)?, l.read(3)?);
        let a = if (p[0] == "N") == (p[1] == "ADD") { a.negate_float() } else { a };
        let c = if p[0] == "N" { c.negate_float() } else { c };
        l.write(0, l.float(FloatOperator::FusedMulAdd, size(p[2]), &[a, l.read(2)?, c]))
    }),
    row("FRINT{M,P,Z,N}{H,S,D}r", |l, p| l.write(0, l.float(float_operator(p[0]), size(p[1]), &[l.read(1)?]))),
    row("FCVT{H,S,D}{H,S,D}r", |l, p| l.write(0, l.float(FloatOperator::Convert, size(p[0]), &[l.read(1)?]))),
    row("FCVTZ{S,U}U{W,X}{H,S,D}r", |l, p| {
        let operator = if p[0] == "S" { FloatOperator::ToSigned } else { FloatOperator::ToUnsigned };
        l.write(0, l.float(operator, size(p[1]), &[l.read(1)?]))
    }),
    row("{S,U}CVTF{UWH,UWS,UWD,UXH,UXS,UXD,v1i32,v1i64}{,ri}", |l, p| {
        let operator = if p[0] == "S" { FloatOperator::FromSigned } else { FloatOperator::FromUnsigned };
        l.write(0, l.float(operator, l.bits(0)?, &[l.read(1)?]))
    }),
    // With bits of fraction. Scaling a single or a double by a power of two is exact here.
    row("{S,U}CVTFS{W,X}{S,D}ri", |l, p| {
        let operator = if p[0] == "S" { FloatOperator::FromSigned } else { FloatOperator::FromUnsigned };
        let (bits, scale) = (size(p[2]), 0.5f64.powi(small(l, 2).filter(|&count| count <= 64)? as i32));
        let scale = l.constant(if bits == 32 { (scale as f32).to_bits().into() } else { scale.to_bits() }, bits);
        l.write(0, l.float(FloatOperator::Mul, bits, &[l.float(operator, bits, &[l.read(1)?]), scale]))
    }),
    row("FCMP{,E}{H,S,D}r{r,i}", |l, p| {
        let b = if p[2] == "r" { l.read(1)? } else { l.constant(0, size(p[1])) };
        if p[0] == "E" {
            l.signal_on_quiet_nans(&[l.read(0)?, b]);
        }
        l.set_low("nzcv", float_flags(l, l.read(0)?, b)?)
    }),
    row("FCCMP{,E}{H,S,D}rr", |l, p| {
        if p[0] == "E" {
            l.signal_on_quiet_nans(&[l.read(0)?, l.read(1)?]);
        }
        l.set_low("nzcv", condition(l, 3)?.select(float_flags(l, l.read(0)?, l.read(1)?)?, l.immediate(2)?))
    }),
    row("FCSEL{H,S,D}rrr", |l, _| l.write(0, condition(l, 3)?.select(l.read(1)?, l.read(2)?))),
];

const VECTOR: &[Row] = &[
    row("{AND,ORR,EOR,BIC,ORN}v{8,16}i8", |l, p| l.write(0, bitwise(l, p[0], l.read(1)?, l.read(2)?))),
    row("NOTv{8,16}i8", |l, _| l.write(0, !l.read(1)?)),
    row("{ADD,SUB,MUL}v{1,2,4,8,16}i{8,16,32,64}", |l, p| {
        lane_by_lane(l, p[2], |a, b| match p[0] {
            "ADD" => a + b,
            "SUB" => a - b,
            _ => a * b,
        })
    }),
    row("F{ADD,SUB,MUL,DIV}v{2,4,8}f{16,32,64}", |l, p| {
        lane_by_lane(l, p[2], |a, b| l.float(float_operator(p[0]), a.bits, &[a, b]))
    }),
    row("CNTv{8,16}i8", |l, _| {
        l.write_pieces(0, &l.read_lanes(1, 8)?.iter().map(|lane| lane.unary(Operator::PopCount)).collect::<Pieces>())
    }),
    row("{ADD,UADDL}Vv{4,8,16}i{8,16,32}v", |l, p| l.write(0, sum(&l.read_lanes(1, p[2].parse().ok()?)?, l.bits(0)?)?)),
    row("DUPv{2,4,8,16}i{8,16,32,64}gpr", |l, p| splat(l, l.operand(1, p[1].parse().ok()?)?)),
    row("DUPv{2,4,8,16}i{8,16,32,64}lane", |l, p| splat(l, lane(l, 1, p[1])?)),
    row("{UMOVv,DUP}i{8,16,32,64}{,_idx0}", |l, p| l.write(0, lane(l, 1, p[1])?.zext(l.bits(0)?))),
    row("INSvi{8,16,32,64}{gpr,lane}", |l, p| {
        let new = if p[1] == "gpr" { l.operand(3, p[0].parse().ok()?)? } else { lane(l, 3, p[0])? };
        l.write(0, l.read(1)?.insert(small(l, 2)?.checked_mul(new.bits)?, new))
    }),
    row("MOVIv{2i32,4i32,4i16,8i16}", |l, p| {
        let bits = if p[0].ends_with("32") { 32 } else { 16 };
        splat(l, l.operand(1, 8)?.zext(bits).shl(small(l, 2).filter(|&shift| shift < bits)?))
    }),
    row("MOVIv{8,16}b_ns", |l, _| splat(l, l.operand(1, 8)?)),
    row("MOVI{D,v2d_ns}", |l, _| {
        let bits = l.immediate(1)?;
        splat(
            l,
            l.constant((0..8).filter(|byte| bits >> byte & 1 == 1).map(|byte| 0xff_u64 << (8 * byte)).sum::<u64>(), 64),
        )
    }),
    row("G_DUP", |l, _| splat(l, scalar(l, 1)?.zext(element_bits(l, 0)?))),
    row("G_UADDLV", |l, _| l.write(0, sum(&elements(l, 1)?, element_bits(l, 0)?)?.zext(l.bits(0)?))),
    row("G_ADD_LOW", |l, _| l.write(0, scalar(l, 1)? + l.operand(2, 64)?)),
    row("G_V{LSHR,ASHR}", |l, p| {
        let amount = l.immediate(2)?;
        each(l, 1, |it, _| Some(if p[0] == "LSHR" { it[0].lshr(amount) } else { it[0].ashr(amount) }))
    }),
];

const CONTROL: &[Row] = &[
    row("B", |l, _| l.jump(0)),
    row("Bcc", |l, _| l.branch_if(condition(l, 0)?, 1)),
    row("CB{Z,NZ}{W,X}", |l, p| l.branch_if(if p[0] == "Z" { l.read(0)?.eq(0) } else { l.read(0)?.ne(0) }, 1)),
    row("TB{Z,NZ}{W,X}", |l, p| {
        let bit = l.read(0)?.bit(small(l, 1)?);
        l.branch_if(if p[0] == "Z" { !bit } else { bit }, 2)
    }),
    // The second result is scratch.
    row("JumpTableDest{8,16,32}", |l, _| {
        l.define_undefined(1)?;
        l.write(0, l.jump_table_target(4, l.read(3)?)? + (l.read(2)? - l.address(4)?))
    }),
    row("BR", |l, _| l.jump_to(l.read(0)?)),
    row("BL{,R,RNoIP}", |l, _| l.call(l.operand(0, 64)?)),
    row("TCRETURN{di,ri,riALL,rix16x17,rix17,rinotx16}", |l, _| {
        l.tail_call(l.operand(0, 64).filter(|_| l.immediate(1) == Some(0))?)
    }),
    row("RET_ReallyLR", |l, _| l.return_with(0, &[])),
    row("RET", |l, _| l.return_with(1, &[]).filter(|()| l.instr.operand_text(0) == "$lr")),
    row("ADJCALLSTACK{DOWN,UP}", |l, p| l.adjust_call_frame(p[0] == "DOWN")),
];

/// The bits of `$nzcv`.
const V: u32 = 0;
const C: u32 = 1;
const Z: u32 = 2;
const N: u32 = 3;

fn flags<'e>(result: Expr<'e>, is_zero: Expr<'e>, carry: Expr<'e>, overflow: Expr<'e>) -> Expr<'e> {
    overflow.concat(carry).concat(is_zero).concat(result.sign())
}

fn float_flags<'e>(l: &'e Lifter, a: Expr<'e>, b: Expr<'e>) -> Option<Expr<'e>> {
    let less = l.compare_floats("olt", a, b)?;
    Some(flags(less, l.compare_floats("oeq", a, b)?, !less, l.compare_floats("uno", a, b)?))
}

/// Whether the condition code in an operand holds.
fn condition<'e>(l: &'e Lifter, index: usize) -> Option<Expr<'e>> {
    let (code, flags) = (l.immediate(index)?, l.get("nzcv")?);
    let is_not_less = || !(flags.bit(N) ^ flags.bit(V));
    let holds = match code / 2 {
        0 => flags.bit(Z),
        1 => flags.bit(C),
        2 => flags.bit(N),
        3 => flags.bit(V),
        4 => flags.bit(C) & !flags.bit(Z),
        5 => is_not_less(),
        6 => is_not_less() & !flags.bit(Z),
        7 => return Some(l.constant(1, 1)),
        _ => return None,
    };
    Some(if code % 2 == 0 { holds } else { !holds })
}

fn size(letter: &str) -> u32 {
    match letter {
        "B" => 8,
        "H" => 16,
        "W" | "S" => 32,
        "Q" => 128,
        _ => 64,
    }
}

fn small(l: &Lifter, index: usize) -> Option<u32> {
    u32::try_from(l.immediate(index)?).ok().filter(|&value| value <= 128)
}

/// `None` if an operand is a number outside the range of its field. llc does not check that, and emits another number.
fn is_encodable(l: &Lifter, index: usize, range: Range<i64>) -> Option<()> {
    l.immediate(index).is_none_or(|value| range.contains(&value)).then_some(())
}

/// Sixteen bits in one operand, and their place in the result in the next.
fn placed_half<'e>(l: &'e Lifter, index: usize) -> Option<(Expr<'e>, u32)> {
    is_encodable(l, index, 0..0x1_0000)?;
    let bits = l.bits(0)?;
    Some((l.operand(index, 16)?, small(l, index + 1).filter(|&at| at % 16 == 0 && at < bits)?))
}

fn shift<'e>(value: Expr<'e>, kind: i64, amount: Expr<'e>) -> Option<Expr<'e>> {
    match kind {
        0 => Some(value.shl(amount)),
        1 => Some(value.lshr(amount)),
        2 => Some(value.ashr(amount)),
        3 => Some(value.rotate_right(amount)),
        _ => None,
    }
}

/// Operand 2, shifted as operand 3 says.
fn shifted<'e>(l: &'e Lifter, bits: u32) -> Option<Expr<'e>> {
    let (value, code) = (l.operand(2, bits)?, l.immediate(3)?);
    shift(value, code >> 6, value.number(code & 63)).filter(|_| code & 63 < bits.into())
}

/// The result and the flags.
fn add_or_subtract<'e>(l: &'e Lifter, adds: bool, a: Expr<'e>, b: Expr<'e>) -> (Expr<'e>, Expr<'e>) {
    if adds {
        let (sum, carry, overflow) = a.add_with_carry(b, l.constant(0, 1));
        return (l.add(a, b), flags(sum, sum.eq(0), carry, overflow));
    }
    let (difference, borrow, overflow) = a.sub_with_borrow(b, l.constant(0, 1));
    (l.sub(a, b), flags(difference, a.eq(b), !borrow, overflow))
}

fn add(l: &Lifter, parts: &[&str]) -> Option<()> {
    let bits = size(parts[2]);
    let b = match parts[3] {
        "rr" => l.read(2)?,
        "ri" => {
            is_encodable(l, 2, 0..4096)?;
            shifted(l, bits).filter(|_| matches!(l.immediate(3), Some(0 | 12)))?
        }
        "rs" => {
            // An addition cannot rotate.
            is_encodable(l, 3, 0..3 << 6)?;
            shifted(l, bits)?
        }
        _ => {
            let (code, value) = (l.immediate(3).filter(|code| code & 7 <= 4)?, l.read(2)?);
            value.zext(value.bits.min(8 << (code >> 3 & 3))).extend(bits, code >> 5 & 1 == 1).shl(code & 7)
        }
    };
    let (result, flags) = add_or_subtract(l, parts[0] == "ADD", l.operand(1, bits)?, b);
    if parts[1] == "S" {
        // A pass that drops a comparison relies on the promise that there is no overflow.
        let is_broken = flags.bit(V);
        l.set_low("nzcv", l.promised(mir::body::InstructionFlags::NO_SIGNED_WRAP, flags, || is_broken))?;
    }
    l.write(0, result)
}

fn bitwise<'e>(l: &'e Lifter, name: &str, a: Expr<'e>, b: Expr<'e>) -> Expr<'e> {
    match name {
        "AND" => a & b,
        "ORR" => l.or(a, b),
        "EOR" => a ^ b,
        "BIC" => a & !b,
        "ORN" => a | !b,
        _ => a ^ !b,
    }
}

fn logical(l: &Lifter, parts: &[&str]) -> Option<()> {
    let bits = size(parts[2]);
    let b = match parts[3] {
        "ri" => l.constant(expand_bit_mask(l.immediate(2)?, bits)?, bits),
        "rs" => shifted(l, bits)?,
        _ => l.read(2)?,
    };
    let result = bitwise(l, parts[0], l.read(1)?, b);
    if parts[1] == "S" {
        l.set_low("nzcv", flags(result, result.eq(0), l.constant(0, 1), l.constant(0, 1)))?;
    }
    l.write(0, result)
}

/// A logical immediate is a run of ones, rotated within an element that is then repeated.
fn expand_bit_mask(code: i64, bits: u32) -> Option<u64> {
    let (is_wide, rotation, length) = (code >> 12 & 1, (code >> 6 & 63) as u32, (code & 63) as u32);
    let element = 1 << ((is_wide as u32) << 6 | (!length & 63)).checked_ilog2()?;
    let (run, rotation) = (mask(length % element + 1), rotation % element);
    let rotated = (run >> rotation | run << (element - rotation)) & mask(element);
    (element <= bits).then(|| (0..bits / element).map(|index| (rotated as u64) << (index * element)).sum())
}

/// Eight bits hold a sign, three bits of exponent and four of fraction.
fn expand_float(code: i64, bits: u32) -> u64 {
    let exponent_bits = match bits {
        16 => 5,
        32 => 8,
        _ => 11,
    };
    let (code, bias) = (code as u64, (1 << (exponent_bits - 1)) - 1);
    let exponent = bias - 3 + ((code >> 4 & 7) ^ 4);
    (code >> 7 & 1) << (bits - 1) | exponent << (bits - 1 - exponent_bits) | (code & 15) << (bits - 5 - exponent_bits)
}

fn bit_field(l: &Lifter, parts: &[&str]) -> Option<()> {
    let (bits, source) = (size(parts[1]), if parts[0].is_empty() { 2 } else { 1 });
    let (value, rotation, top) = (l.read(source)?, small(l, source + 1)?, small(l, source + 2)?);
    let (field, at) = match top.checked_sub(rotation) {
        Some(width) => (value.extract(rotation, width + 1), 0),
        None => (value.extract(0, top + 1), bits.checked_sub(rotation)?),
    };
    l.write(
        0,
        match parts[0] {
            "" => l.read(1)?.insert(at, field),
            "U" if at + field.bits == bits => value.shl(at),
            kind => field.extend(bits, kind == "S").shl(at),
        },
    )
}

/// The width in memory, from the part of a load's or a store's name that says what it moves, such as `SHW`.
fn memory_bits(kind: &str) -> u32 {
    size(if kind.len() > 1 { &kind[1..2] } else { kind })
}

fn transfer(l: &Lifter, parts: &[&str]) -> Option<()> {
    let (bytes, first) = (memory_bits(parts[2]) / 8, usize::from(parts[3].starts_with('p')));
    let base = l.operand(first + 1, 64)?;
    let address = match parts[3] {
        // The linker scales the low bits of a symbol to fit.
        "ui" => {
            is_encodable(l, 2, 0..4096)?;
            base + l.immediate(2).map_or_else(|| l.operand(2, 64), |it| Some(base.number(it) * bytes))?
        }
        "roX" | "roW" => {
            let index = l.read(2)?.extend(64, l.immediate(3)? != 0);
            base + index * if l.immediate(4)? == 0 { 1 } else { bytes }
        }
        mode => {
            is_encodable(l, first + 2, -256..256)?;
            write_back(l, mode, base, l.immediate(first + 2)?)?
        }
    };
    move_register(l, parts[0], parts[2], first, address)
}

/// Updates the base of a pre- or post-indexed access, and gives the address.
fn write_back<'e>(l: &'e Lifter, mode: &str, base: Expr<'e>, offset: i64) -> Option<Expr<'e>> {
    if mode != "i" {
        l.write(0, base + offset)?;
    }
    Some(if mode == "post" { base } else { base + offset })
}

fn move_register<'e>(l: &'e Lifter, direction: &str, kind: &str, index: usize, address: Expr<'e>) -> Option<()> {
    let bits = memory_bits(kind);
    match direction {
        "ST" => l.store(address, l.operand(index, bits)?),
        _ => l.write(index, l.load(address, bits)?.extend(l.bits(index)?, kind.starts_with('S'))),
    }
}

fn float_operator(name: &str) -> FloatOperator {
    match name {
        "ADD" => FloatOperator::Add,
        "SUB" => FloatOperator::Sub,
        "MUL" => FloatOperator::Mul,
        "DIV" => FloatOperator::Div,
        "M" => FloatOperator::Floor,
        "P" => FloatOperator::Ceil,
        "Z" => FloatOperator::Trunc,
        _ => FloatOperator::RoundToEven,
    }
}

fn lane_by_lane<'e>(l: &'e Lifter, bits: &str, compute: impl Fn(Expr<'e>, Expr<'e>) -> Expr<'e>) -> Option<()> {
    let (a, b) = (l.read_lanes(1, bits.parse().ok()?)?, l.read_lanes(2, bits.parse().ok()?)?);
    l.write_pieces(0, &a.into_iter().zip(b).map(|(a, b)| compute(a, b)).collect::<Pieces>())
}

/// The lane of one operand that the next gives the number of.
fn lane<'e>(l: &'e Lifter, index: usize, bits: &str) -> Option<Expr<'e>> {
    l.read_lanes(index, bits.parse().ok()?)?.get(small(l, index + 1)? as usize).copied()
}

fn splat(l: &Lifter, element: Expr) -> Option<()> {
    l.write_pieces(0, &vec![element; (l.bits(0)? / element.bits) as usize])
}

fn sum<'e>(lanes: &[Expr<'e>], bits: u32) -> Option<Expr<'e>> {
    lanes.iter().map(|lane| lane.zext(bits)).reduce(|sum, lane| sum + lane)
}

fn relocate<'e>(l: &'e Lifter, index: usize, flags: &str) -> Option<Expr<'e>> {
    let mut flags: Vec<&str> = flags.split(',').map(str::trim).filter(|flag| *flag != "aarch64-nc").collect();
    let address = match flags.pop_if(|flag| *flag == "aarch64-got") {
        Some(_) => l.got_entry(index)?,
        None => l.address(index)?,
    };
    let low = address.extract(0, 12).zext(address.bits);
    match flags[..] {
        ["aarch64-page"] => Some(address - low),
        ["aarch64-pageoff"] => Some(low),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn immediates_are_expanded() {
        assert_eq!(expand_bit_mask(0x1003, 64), Some(0xf));
        assert_eq!(expand_bit_mask(0x3c, 32), Some(0x5555_5555));
        assert_eq!(expand_bit_mask(0x40, 32), Some(0x8000_0000));
        assert_eq!(expand_float(0x70, 64), 1f64.to_bits());
        assert_eq!(expand_float(0x84, 32), u64::from((-2.5f32).to_bits()));
    }
}
