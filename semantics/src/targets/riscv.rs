//! RISC-V: the base set, M, F, D, Zba, Zbb, Zbs and Zicond.

use mir::body::InstructionFlags;

use super::generic::{each, scalar};
use super::{Above, PLAIN, Row, Target, row};
use crate::lift::{Expr, Lifter};
use crate::{FloatOperator, Operator};

pub(super) static TARGET: Target = Target {
    rows: &[INTEGER, FLOAT, CONTROL],
    // A narrow float is boxed in ones, but nothing that llc emits looks at them.
    above: |_, _, _| Above::Undefined,
    zero_registers: &["x0"],
    return_address: &["x1"],
    unnamed_registers: &["frm"],
    float_control: "frm",
    relocate,
    ..PLAIN
};

const INTEGER: &[Row] = &[
    row("LUI", |l, _| l.write(0, l.operand(1, 32)?.shl(12).sext(xlen(l)?))),
    row("PseudoMovImm", |l, _| l.write(0, l.operand(1, xlen(l)?)?)),
    row("PseudoMovAddr", |l, _| l.write(0, l.operand(1, 32)?.shl(12).sext(xlen(l)?) + l.operand(2, xlen(l)?)?)),
    row("PseudoLLA", |l, _| l.write(0, l.address(1)?)),
    row("PseudoLGA", |l, _| l.write(0, l.address(1)?)),
    row("{ADD,SUB,AND,OR,XOR,ANDN,ORN,XNOR,SLL,SRL,SRA,ROL,ROR,SLT,MIN,MAX,MUL,MULH,MULHS,DIV,REM}{,I}{,U}{,W}", alu),
    row("{BCLR,BSET,BINV,BEXT}{,I}", |l, p| {
        let (value, index) = (l.read(1)?, l.operand(2, xlen(l)?)?.modulo_width());
        let bit = value.number(1).shl(index);
        l.write(
            0,
            match p[0] {
                "BCLR" => value & !bit,
                "BSET" => value | bit,
                "BINV" => value ^ bit,
                _ => value.lshr(index) & 1,
            },
        )
    }),
    row("{,SH1,SH2,SH3}ADD{,_UW}", |l, p| {
        let index = if p[1].is_empty() { l.read(1)? } else { l.operand(1, 32)?.zext(64) };
        l.write(0, index.shl(p[0].strip_prefix("SH").map_or(Some(0), |it| it.parse::<u32>().ok())?) + l.read(2)?)
    }),
    row("SLLI_UW", |l, _| l.write(0, l.operand(1, 32)?.zext(64).shl(l.immediate(2)?))),
    row("{CLZ,CTZ,CPOP}{,W}", |l, p| {
        let value = l.operand(1, if p[1] == "W" { 32 } else { xlen(l)? })?;
        l.write(0, count(p[0], value).zext(xlen(l)?))
    }),
    row("SEXT_{B,H}", |l, p| l.write(0, l.operand(1, size(p[0]))?.sext(xlen(l)?))),
    row("ZEXT_H_RV{32,64}", |l, _| l.write(0, l.operand(1, 16)?.zext(xlen(l)?))),
    row("REV8_RV{32,64}", |l, _| l.write(0, l.read(1)?.swap_bytes())),
    row("CZERO_{EQZ,NEZ}", |l, p| {
        let is_zero = l.read(2)?.eq(0);
        l.write(0, if p[0] == "EQZ" { !is_zero } else { is_zero }.select(l.read(1)?, 0))
    }),
    row("Select_{GPR,FPR16,FPR32,FPR64}_Using_CC_GPR", |l, _| {
        let predicate = ["eq", "ne", "slt", "sge", "ult", "uge"].get(usize::try_from(l.immediate(3)?).ok()?)?;
        l.write(0, l.read(1)?.satisfies(predicate, l.read(2)?)?.select(l.read(4)?, l.read(5)?))
    }),
    row("L{B,H,W,D}{,U}", |l, p| l.write(0, l.load(address(l)?, size(p[0]))?.extend(xlen(l)?, p[1].is_empty()))),
    row("S{B,H,W,D}", |l, p| l.store(address(l)?, l.operand(0, size(p[0]))?)),
    row("G_{SLL,SRL,SRA,ROL,ROR}W", |l, p| {
        each(l, 2, |it, _| Some(operate(l, p[0], false, it[0].zext(32), it[1].zext(32))?.sext(64)))
    }),
    row("G_{CLZ,CTZ}W", |l, p| l.write(0, count(p[0], scalar(l, 1)?.zext(32)).zext(64))),
];

const FLOAT: &[Row] = &[
    row("FL{H,W,D}", |l, p| l.write(0, l.load(address(l)?, size(p[0]))?)),
    row("FS{H,W,D}", |l, p| l.store(address(l)?, l.operand(0, size(p[0]))?)),
    row("FMV_{H,W,D}_X", |l, p| l.write(0, l.operand(1, size(p[0]))?)),
    row("FMV_X_{H,W,D}", |l, _| l.write(0, l.read(1)?.sext(xlen(l)?))),
    row("FSGNJ{,N,X}_{H,S,D}", |l, p| {
        let (a, b) = (l.read(1)?, l.read(2)?);
        let sign = match p[0] {
            "" => b.sign(),
            "N" => !b.sign(),
            _ => a.sign() ^ b.sign(),
        };
        l.write(0, if p[0].is_empty() && l.are_same(1, 2) { a } else { a.insert(a.bits - 1, sign) })
    }),
    row("F{ADD,SUB,MUL,DIV}_{H,S,D}", |l, p| {
        let operator = match p[0] {
            "ADD" => FloatOperator::Add,
            "SUB" => FloatOperator::Sub,
            "MUL" => FloatOperator::Mul,
            _ => FloatOperator::Div,
        };
        l.write(0, l.float_in(environment(l, 3)?, operator, size(p[1]), &[l.read(1)?, l.read(2)?]))
    }),
    row("F{,N}M{ADD,SUB}_{H,S,D}", |l, p| {
        let (a, c) = (l.read(1)?, l.read(3)?);
        let a = if p[0] == "N" { a.negate_float() } else { a };
        let c = if (p[0] == "N") == (p[1] == "ADD") { c.negate_float() } else { c };
        l.write(0, l.float_in(environment(l, 4)?, FloatOperator::FusedMulAdd, size(p[2]), &[a, l.read(2)?, c]))
    }),
    row("F{EQ,LT,LE}_{H,S,D}", |l, p| {
        let predicate = format!("o{}", p[0].to_ascii_lowercase());
        l.write(0, l.compare_floats(&predicate, l.read(1)?, l.read(2)?)?.zext(xlen(l)?))
    }),
    row("FCVT_{H,S,D}_{H,S,D}", |l, p| {
        l.write(0, l.float_in(environment(l, 2)?, FloatOperator::Convert, size(p[0]), &[l.read(1)?]))
    }),
    row("FCVT_{H,S,D}_{W,L}{,U}", |l, p| {
        let operator = if p[2] == "U" { FloatOperator::FromUnsigned } else { FloatOperator::FromSigned };
        l.write(0, l.float_in(environment(l, 2)?, operator, size(p[0]), &[l.operand(1, size(p[1]))?]))
    }),
    row("FCVT_{W,L}{,U}_{H,S,D}", |l, p| {
        const TOWARDS_ZERO: i64 = 1;
        let (value, bits) = (l.read(1).filter(|_| l.immediate(2) == Some(TOWARDS_ZERO))?, size(p[0]));
        let (operator, greatest) = match p[1] {
            "U" => (FloatOperator::ToUnsigned, crate::mask(bits)),
            _ => (FloatOperator::ToSigned, crate::mask(bits - 1)),
        };
        let is_number = !l.float(FloatOperator::Unordered, 1, &[value, value]);
        l.write(0, is_number.select(l.float(operator, bits, &[value]), greatest).sext(xlen(l)?))
    }),
];

const CONTROL: &[Row] = &[
    row("PseudoBR", |l, _| l.jump(0)),
    row("B{EQ,NE,LT,GE}{,U}", |l, p| {
        let predicate = format!("{}{}", if p[1] == "U" { "u" } else { "s" }, p[0].to_ascii_lowercase());
        l.branch_if(l.read(0)?.satisfies(&predicate, l.read(1)?)?, 2)
    }),
    row("PseudoBRIND{,NonX7,X7}", |l, _| l.jump_to(l.read(0)? + l.immediate(1)?)),
    row("PseudoCALL{,Indirect,IndirectNonX7,IndirectX7}", |l, _| l.call(l.operand(0, l.pointer_bits())?)),
    row("PseudoTAIL{,Indirect,IndirectNonX7,IndirectX7}", |l, _| l.tail_call(l.operand(0, l.pointer_bits())?)),
    row("PseudoRET", |l, _| l.return_with(0, &[])),
    row("ADJCALLSTACK{DOWN,UP}", |l, p| l.adjust_call_frame(p[0] == "DOWN")),
];

/// The width of the result, which is a general register.
fn xlen(l: &Lifter) -> Option<u32> {
    l.bits(0)
}

fn size(letter: &str) -> u32 {
    match letter {
        "B" => 8,
        "H" => 16,
        "W" | "S" => 32,
        _ => 64,
    }
}

fn address<'e>(l: &'e Lifter) -> Option<Expr<'e>> {
    Some(l.operand(1, l.pointer_bits())? + l.operand(2, l.pointer_bits())?)
}

fn count<'e>(name: &str, value: Expr<'e>) -> Expr<'e> {
    match name {
        "CLZ" => value.unary(Operator::LeadingZeros),
        "CTZ" => value.trailing_zeros(),
        _ => value.unary(Operator::PopCount),
    }
}

fn alu(l: &Lifter, parts: &[&str]) -> Option<()> {
    let bits = if parts[3] == "W" { 32 } else { xlen(l)? };
    let result = operate(l, parts[0], parts[2] == "U", l.operand(1, bits)?, l.operand(2, bits)?)?;
    l.write(0, result.sext(xlen(l)?))
}

fn operate<'e>(l: &'e Lifter, name: &str, is_unsigned: bool, a: Expr<'e>, b: Expr<'e>) -> Option<Expr<'e>> {
    let (divide, remain) =
        if is_unsigned { (Operator::UDiv, Operator::URem) } else { (Operator::SDiv, Operator::SRem) };
    Some(match name {
        // A `disjoint` addition was an `or`.
        "ADD" => l.promised(InstructionFlags::DISJOINT, l.add(a, b), || (a & b).ne(0)),
        "SUB" => l.sub(a, b),
        "MUL" => l.mul(a, b),
        "AND" => a & b,
        "OR" => l.or(a, b),
        "XOR" => a ^ b,
        "ANDN" => a & !b,
        "ORN" => a | !b,
        "XNOR" => !(a ^ b),
        "SLL" => l.shift(Operator::Shl, a, b.modulo_width()),
        "SRL" => l.shift(Operator::LShr, a, b.modulo_width()),
        "SRA" => l.shift(Operator::AShr, a, b.modulo_width()),
        "ROL" => a.rotate_left(b),
        "ROR" => a.rotate_right(b),
        "SLT" => a.less(b, !is_unsigned).zext(a.bits),
        "MIN" => a.min(b, !is_unsigned),
        "MAX" => a.max(b, !is_unsigned),
        "MULH" => a.mul_high(b, !is_unsigned),
        "MULHS" => (a.sext(a.bits * 2) * b.zext(a.bits * 2)).extract(a.bits, a.bits),
        "DIV" => b.ne(0).select(a.binary(divide, b), -1),
        "REM" => b.eq(0).select(a, a.binary(remain, b)),
        _ => return None,
    })
}

/// The rounding mode in an operand has to be "to nearest", or the dynamic one.
fn environment<'e>(l: &'e Lifter, mode: usize) -> Option<Expr<'e>> {
    match l.immediate(mode)? {
        0 => Some(l.constant(0, 1)),
        7 => l.get("frm"),
        _ => None,
    }
}

fn relocate<'e>(l: &'e Lifter, index: usize, flags: &str) -> Option<Expr<'e>> {
    let address = l.address(index)?;
    match flags {
        "riscv-call" | "riscv-plt" => Some(address),
        "riscv-lo" => Some(address.extract(0, 12).sext(address.bits)),
        "riscv-hi" => Some((address + 0x800).lshr(12)),
        _ => None,
    }
}
