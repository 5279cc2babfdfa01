//! The scalar ALU.

use super::{bits_of, exec, set_exec, write_bits};
use crate::Operator;
use crate::lift::{Expr, Lifter};
use crate::targets::{Row, row};

pub(super) const ROWS: &[Row] = &[
    row("S_MOV_B{32,64}{,_term,_IMM_PSEUDO}", |l, p| write_bits(l, 0, bits_of(l, 1, p[0].parse().ok()?)?)),
    row("S_CMOV_B{32,64}", |l, p| l.write(0, l.get("scc")?.select(l.operand(1, p[0].parse().ok()?)?, l.read(0)?))),
    row("S_MOVK_I32", |l, _| l.write(0, l.operand(1, 16)?.sext(32))),
    row("S_NOT_B{32,64}", |l, p| write_with_scc(l, !bits_of(l, 1, p[0].parse().ok()?)?)),
    row("S_{AND,OR,XOR,ANDN2,ORN2,NAND,NOR,XNOR}_B{32,64}{,_term}", |l, p| {
        let bits = p[1].parse().ok()?;
        write_with_scc(l, bitwise(l, p[0], bits_of(l, 1, bits)?, bits_of(l, 2, bits)?))
    }),
    row("S_{AND,OR,XOR,ANDN1,ANDN2,ORN2,NAND,NOR,XNOR}_SAVEEXEC_B{32,64}{,_term}", |l, p| {
        let old = exec(l)?;
        let new = bitwise(l, p[0], bits_of(l, 1, p[1].parse().ok()?)?, old);
        set_exec(l, new)?;
        l.set("scc", new.ne(0))?;
        write_bits(l, 0, old)
    }),
    row("S_{ADD,SUB,ADDC,SUBB}_{U,I}32", |l, p| {
        let (a, b) = (l.operand(1, 32)?, l.operand(2, 32)?);
        let carry = if p[0].len() == 4 { l.get("scc")? } else { l.constant(0, 1) };
        let (result, carry, overflow) =
            if p[0].starts_with("ADD") { a.add_with_carry(b, carry) } else { a.sub_with_borrow(b, carry) };
        l.set("scc", if p[1] == "U" { carry } else { overflow })?;
        l.write(0, if p[0] == "ADD" { l.add(a, b) } else { result })
    }),
    row("S_{ADD,SUB,MUL}_U64{,_PSEUDO}", |l, p| {
        let (a, b) = (l.operand(1, 64)?, l.operand(2, 64)?);
        if !p[1].is_empty() {
            l.set("scc", l.undefined(1))?;
        }
        l.write(
            0,
            match p[0] {
                "ADD" => l.add(a, b),
                "SUB" => l.sub(a, b),
                _ => l.mul(a, b),
            },
        )
    }),
    row("S_ADDK_I32", |l, _| {
        let (sum, _, overflow) = l.operand(1, 32)?.add_with_carry(l.operand(2, 16)?.sext(32), l.constant(0, 1));
        l.set("scc", overflow)?;
        l.write(0, sum)
    }),
    row("S_MULK_I32", |l, _| l.write(0, l.operand(1, 32)? * l.operand(2, 16)?.sext(32))),
    row("S_MUL_I32", |l, _| l.write(0, l.mul(l.operand(1, 32)?, l.operand(2, 32)?))),
    row("S_MUL_HI_{U,I}32", |l, p| l.write(0, l.operand(1, 32)?.mul_high(l.operand(2, 32)?, p[0] == "I"))),
    row("S_{LSHL_B,LSHR_B,ASHR_I}{32,64}", |l, p| {
        let value = l.operand(1, p[1].parse().ok()?)?;
        write_with_scc(l, l.shift(shift_operator(p[0]), value, l.operand(2, 32)?.zext(value.bits).modulo_width()))
    }),
    row("S_LSHL{1,2,3,4}_ADD_U32", |l, p| {
        let sum = l.operand(1, 32)?.zext(64).shl(p[0].parse::<u32>().ok()?) + l.operand(2, 32)?.zext(64);
        l.set("scc", sum.extract(32, 32).ne(0))?;
        l.write(0, sum.zext(32))
    }),
    row("S_BFE_{U,I}{32,64}", |l, p| {
        let (value, field) = (l.operand(1, p[1].parse().ok()?)?, l.operand(2, 32)?);
        let (start, width) = (field.zext(value.bits).modulo_width(), field.extract(16, 7).zext(value.bits));
        write_with_scc(l, bit_field(value, start, width.min(value.number(value.bits), false), p[0] == "I"))
    }),
    row("S_{MIN,MAX}_{U,I}32", |l, p| {
        let (a, b) = (l.operand(1, 32)?, l.operand(2, 32)?);
        // Generations differ in what `$scc` is where the two are equal, so it stays uninterpreted.
        l.write(0, if p[0] == "MIN" { a.min(b, p[1] == "I") } else { a.max(b, p[1] == "I") })
    }),
    row("S_CSELECT_B{32,64}", |l, p| {
        let bits = p[0].parse().ok()?;
        write_bits(l, 0, l.get("scc")?.select(bits_of(l, 1, bits)?, bits_of(l, 2, bits)?))
    }),
    row("S_CMP{,K}_{EQ,LG,GT,GE,LT,LE}_{U,I}{32,64}", |l, p| {
        let (bits, is_signed) = (p[3].parse().ok()?, p[2] == "I");
        let b = if p[0] == "K" { l.operand(1, 16)?.extend(32, is_signed) } else { bits_of(l, 1, bits)? };
        l.set("scc", compare(p[1], is_signed, bits_of(l, 0, bits)?, b)?)
    }),
    row("S_BITCMP{0,1}_B{32,64}", |l, p| {
        let value = l.operand(0, p[1].parse().ok()?)?;
        let bit = value.lshr(l.operand(1, 32)?.zext(value.bits).modulo_width()).bit(0);
        l.set("scc", if p[0] == "1" { bit } else { !bit })
    }),
    row("S_BITSET{0,1}_B32", |l, p| {
        let (bit, old) = (l.constant(1, 32).shl(l.operand(1, 32)?.modulo_width()), l.read(2)?);
        l.write(0, if p[0] == "1" { old | bit } else { old & !bit })
    }),
    row("S_SEXT_I32_I{8,16}", |l, p| l.write(0, l.operand(1, p[0].parse().ok()?)?.sext(32))),
    row("S_ABS_I32", |l, _| {
        let value = l.operand(1, 32)?;
        write_with_scc(l, value.sign().select(-value, value))
    }),
    row("S_BREV_B{32,64}", |l, p| l.write(0, l.operand(1, p[0].parse().ok()?)?.unary(Operator::ReverseBits))),
    row("S_BFM_B{32,64}", |l, p| {
        let bits = p[0].parse().ok()?;
        let [width, offset] = [l.operand(1, 32)?, l.operand(2, 32)?].map(|amount| amount.zext(bits).modulo_width());
        l.write(0, (l.constant(1, bits).shl(width) - 1).shl(offset))
    }),
    row("S_BCNT1_I32_B{32,64}", |l, p| {
        write_with_scc(l, l.operand(1, p[0].parse().ok()?)?.unary(Operator::PopCount).zext(32))
    }),
    row("S_{FF1,FLBIT}_I32_B{32,64}", |l, p| l.write(0, find_bit(l.operand(1, p[1].parse().ok()?)?, p[0] == "FLBIT"))),
    row("S_PACK_{L,H}{L,H}_B32_B16", |l, p| {
        let half = |index: usize| Some(l.operand(index, 32)?.extract(if p[index - 1] == "H" { 16 } else { 0 }, 16));
        l.write(0, half(1)?.concat(half(2)?))
    }),
];

fn write_with_scc(l: &Lifter, result: Expr) -> Option<()> {
    l.set("scc", result.ne(0))?;
    write_bits(l, 0, result)
}

pub(super) fn bitwise<'e>(l: &'e Lifter, name: &str, a: Expr<'e>, b: Expr<'e>) -> Expr<'e> {
    match name {
        "AND" => a & b,
        "OR" => l.or(a, b),
        "XOR" => a ^ b,
        "ANDN1" => !a & b,
        "ANDN2" => a & !b,
        "ORN2" => a | !b,
        "NAND" => !(a & b),
        "NOR" => !(a | b),
        _ => !(a ^ b),
    }
}

pub(super) fn shift_operator(name: &str) -> Operator {
    match &name[..4] {
        "LSHL" => Operator::Shl,
        "LSHR" => Operator::LShr,
        _ => Operator::AShr,
    }
}

pub(super) fn compare<'e>(name: &str, is_signed: bool, a: Expr<'e>, b: Expr<'e>) -> Option<Expr<'e>> {
    let name = if name == "LG" { "ne".to_owned() } else { name.to_ascii_lowercase() };
    a.satisfies(&format!("{}{name}", if is_signed { "s" } else { "u" }), b)
}

/// A field that reaches past the top ends there.
pub(super) fn bit_field<'e>(value: Expr<'e>, start: Expr<'e>, width: Expr<'e>, is_signed: bool) -> Expr<'e> {
    let (down, unused) = (if is_signed { Operator::AShr } else { Operator::LShr }, value.number(value.bits) - width);
    value.binary(down, start).shl(unused).binary(down, unused)
}

/// How many zeros come before the first one, from the top or the bottom, or all ones if there is none.
pub(super) fn find_bit(value: Expr, from_top: bool) -> Expr {
    let count = if from_top { value.unary(Operator::LeadingZeros) } else { value.trailing_zeros() };
    value.ne(0).select(count.zext(32), -1)
}
