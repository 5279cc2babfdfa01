//! GlobalISel's opcodes, on scalars, pointers and fixed vectors.

use mir::Type;
use mir::body::{InstructionFlags, OperandKind};

use super::{Row, row};
use crate::lift::{Expr, Lifter, Location, Pieces, lanes_of};
use crate::{FloatOperator, Operator};

pub(super) const ROWS: &[Row] = &[
    row("G_{CONSTANT,FCONSTANT}", |l, _| l.write(0, l.operand(1, element_bits(l, 0)?)?)),
    row("G_{FRAME_INDEX,CONSTANT_POOL,JUMP_TABLE,BLOCK_ADDR}", |l, _| l.write(0, l.address(1)?.zext(l.bits(0)?))),
    // Other address spaces are laid out by the compiler, which then puts a number in the symbol's place.
    row("G_GLOBAL_VALUE", |l, _| {
        matches!(type_of(l, 0)?.address_space(), Some(0 | 1 | 4)).then_some(())?;
        l.write(0, l.operand(1, l.bits(0)?)?)
    }),
    row("G_{BITCAST,CONSTANT_FOLD_BARRIER}", |l, _| {
        let is_big_endian = l.function().subtarget.data_layout().starts_with('E');
        (!is_big_endian).then_some(())?;
        l.write_pieces(0, &whole(l, 1)?)
    }),
    // Two freezes of one value may differ, and so may one freeze in each round of a loop. So each is tagged with its
    // result's name and its block.
    row("G_FREEZE", |l, _| {
        let tag = l.constant(crate::key((l.instr.operand_text(0), l.instr.block().syntax().number)), 32);
        each(l, 1, |it, bits| (bits <= 96).then(|| it[0].concat(tag).unary(Operator::Freeze).extract(0, bits)))
    }),
    row("G_{TRUNC,ZEXT,SEXT,ANYEXT,PTRTOINT,INTTOPTR}", |l, p| {
        each(l, 1, |it, bits| Some(resize(l, p[0], it[0], bits)))
    }),
    row("G_SEXT_INREG", |l, _| {
        let from = u32::try_from(l.immediate(2)?).ok()?;
        each(l, 1, |it, bits| Some(it[0].extract(0, from).sext(bits)))
    }),
    row("G_ASSERT_{SEXT,ZEXT}", |l, p| {
        let from = u32::try_from(l.immediate(2)?).ok()?;
        each(l, 1, |it, bits| Some(l.poison(it[0], it[0].extract(0, from).extend(bits, p[0] == "SEXT").ne(it[0]))))
    }),
    row("G_ASSERT_ALIGN", |l, _| {
        let low_bits = l.immediate(2)?.checked_sub(1)?;
        each(l, 1, |it, _| Some(l.poison(it[0], (it[0] & low_bits).ne(0))))
    }),
    row("G_{ADD,SUB,MUL,AND,OR,XOR,PTR_ADD,PTRMASK,SMIN,SMAX,UMIN,UMAX,UMULH,SMULH,ABDS,ABDU}", |l, p| {
        each(l, 2, |it, _| arithmetic(l, p[0], it[0], it[1]))
    }),
    row("G_{S,U}{DIV,REM}", |l, p| each(l, 2, |it, _| Some(divide(l, p[0] == "S", p[1] == "DIV", it[0], it[1])))),
    row("G_{S,U}DIVREM", |l, p| {
        let (a, b) = (scalar(l, 2)?, scalar(l, 3)?);
        l.write(0, divide(l, p[0] == "S", true, a, b))?;
        l.write(1, divide(l, p[0] == "S", false, a, b))
    }),
    row("G_{SHL,LSHR,ASHR}", |l, p| {
        let operator = match p[0] {
            "SHL" => Operator::Shl,
            "LSHR" => Operator::LShr,
            _ => Operator::AShr,
        };
        each(l, 2, |it, bits| {
            let is_too_far = !it[1].zext(it[1].bits.max(8)).ult(bits);
            Some(l.poison(l.shift(operator, it[0], it[1].zext(bits)), is_too_far))
        })
    }),
    row("G_ROT{L,R}", |l, p| each(l, 2, |it, _| funnel(p[0], it[0], it[0], it[1]))),
    row("G_FSH{L,R}", |l, p| each(l, 3, |it, _| funnel(p[0], it[0], it[1], it[2]))),
    row("G_{S,U}BFX", |l, p| {
        each(l, 3, |it, bits| {
            let (start, width) = (it[1].zext(bits), it[2].zext(bits));
            let (all, top) = (it[0].number(bits), it[0].shl(it[0].number(bits) - start - width));
            let field = top.binary(if p[0] == "S" { Operator::AShr } else { Operator::LShr }, all - width);
            Some(l.poison(width.ne(0).select(field, 0), !start.ult(all) | all.ult(width) | all.ult(start + width)))
        })
    }),
    row("G_{ABS,CTPOP,BSWAP,BITREVERSE}", |l, p| {
        each(l, 1, |it, bits| {
            Some(match p[0] {
                "ABS" => it[0].sign().select(-it[0], it[0]),
                "CTPOP" => it[0].unary(Operator::PopCount).zext(bits),
                "BSWAP" => it[0].swap_bytes(),
                _ => it[0].unary(Operator::ReverseBits),
            })
        })
    }),
    row("G_CT{L,T}Z{,_ZERO_UNDEF,_ZERO_POISON}", |l, p| {
        each(l, 1, |it, bits| {
            let count = if p[0] == "L" { it[0].unary(Operator::LeadingZeros) } else { it[0].trailing_zeros() };
            Some(if p[1].is_empty() { count.zext(bits) } else { l.poison(count.zext(bits), it[0].eq(0)) })
        })
    }),
    row("G_{S,U}{ADD,SUB,MUL}{O,E}", overflowing),
    row("G_{S,U}{ADD,SUB}SAT", |l, p| {
        each(l, 2, |it, bits| {
            let (result, overflows) = with_overflow(p[0] == "S", p[1], it[0], it[1], l.constant(0, 1))?;
            let limit = match (p[0], p[1]) {
                ("S", _) => it[0].sign().sext(bits) ^ crate::mask(bits - 1),
                (_, "ADD") => result.number(-1),
                _ => result.number(0),
            };
            Some(overflows.select(limit, result))
        })
    }),
    row("G_{I,F}CMP", compare),
    row("G_SELECT", |l, _| {
        let (conditions, [a, b]) = (elements(l, 1)?, [elements(l, 2)?, elements(l, 3)?]);
        let conditions = conditions.iter().map(|&condition| truth(l, condition)).cycle();
        let chosen: Pieces =
            conditions.zip(a.iter().zip(&b)).map(|(condition, (&a, &b))| condition.select(a, b)).collect();
        l.write_pieces(0, &chosen)
    }),
    row("G_F{NEG,ABS}", |l, p| {
        each(l, 1, |it, bits| {
            (bits <= 64).then(|| if p[0] == "NEG" { it[0].negate_float() } else { it[0].abs_float() })
        })
    }),
    row("G_FCOPYSIGN", |l, _| each(l, 2, |it, bits| (bits <= 64).then(|| it[0].insert(bits - 1, it[1].sign())))),
    row(
        "G_{FADD,FSUB,FMUL,FDIV,FMA,FFLOOR,FCEIL,INTRINSIC_TRUNC,INTRINSIC_ROUNDEVEN,FPEXT,FPTRUNC,SITOFP,UITOFP}",
        floating,
    ),
    row("G_FPTO{S,U}I{,_SAT}", float_to_integer),
    row("G_{MERGE_VALUES,BUILD_VECTOR,BUILD_VECTOR_TRUNC,CONCAT_VECTORS}", |l, p| {
        let mut all = Pieces::new();
        for source in 1..l.instr.operands().len() {
            match p[0] {
                "BUILD_VECTOR_TRUNC" => all.push(scalar(l, source)?.zext(element_bits(l, 0)?)),
                _ => all.extend(whole(l, source)?),
            }
        }
        l.write_pieces(0, &all)
    }),
    row("G_UNMERGE_VALUES", |l, _| {
        let count = l.instr.result_count();
        let (all, bits) = (whole(l, count)?, l.bits(0)?);
        // Pieces this wide divide a result, and are not too wide to be values.
        let step = (1..=bits.min(crate::MAX_BITS)).rfind(|step| bits.is_multiple_of(*step))?;
        let pieces = lanes_of(&all, step);
        for (index, part) in pieces.chunks((bits / step) as usize).enumerate().take(count) {
            l.write_pieces(index, part)?;
        }
        Some(())
    }),
    row("G_EXTRACT", |l, _| {
        l.write(0, l.join(&whole(l, 1)?)?.extract(u32::try_from(l.immediate(2)?).ok()?, l.bits(0)?))
    }),
    row("G_INSERT", |l, _| l.write(0, l.join(&whole(l, 1)?)?.insert(u32::try_from(l.immediate(3)?).ok()?, l.read(2)?))),
    row("G_EXTRACT_VECTOR_ELT", |l, _| {
        let (all, index) = (elements(l, 1).filter(|all| all.len() <= 64)?, scalar(l, 2)?);
        let chosen = (0..).zip(&all).skip(1).fold(all[0], |others, (at, &it)| index.eq(at as u32).select(it, others));
        l.write(0, l.poison(chosen, !index.ult(all.len() as u32)))
    }),
    row("G_INSERT_VECTOR_ELT", |l, _| {
        let (all, new, index) = (elements(l, 1)?, scalar(l, 2)?, scalar(l, 3)?);
        let is_outside = !index.ult(all.len() as u32);
        let element = |(at, &old): (u32, _)| l.poison(index.eq(at).select(new.zext(all[0].bits), old), is_outside);
        l.write_pieces(0, &(0..).zip(&all).map(element).collect::<Pieces>())
    }),
    row("G_SHUFFLE_VECTOR", |l, _| {
        let OperandKind::ShuffleMask(mask) = *l.instr.operand(3)?.kind() else { return None };
        let all: Pieces = elements(l, 1)?.into_iter().chain(elements(l, 2)?).collect();
        let element = |&lane: &i64| usize::try_from(lane).ok().and_then(|lane| all.get(lane).copied());
        let lanes = mask.of(&l.function().syntax.body.shuffle_lanes).iter();
        l.write_pieces(
            0,
            &lanes.map(|lane| element(lane).unwrap_or_else(|| l.undefined(all[0].bits))).collect::<Pieces>(),
        )
    }),
    row("G_{,SEXT,ZEXT}LOAD", |l, p| load(l, p[0], scalar(l, 1)?)),
    row("G_STORE", |l, _| store(l, 0, scalar(l, 1)?)),
    row("G_INDEXED_{,SEXT,ZEXT}LOAD", |l, p| load(l, p[0], indexed(l, 1, 2)?)),
    row("G_INDEXED_STORE", |l, _| store(l, 1, indexed(l, 0, 2)?)),
    row("G_BR", |l, _| l.jump(0)),
    row("G_BRCOND", |l, _| {
        let condition = truth(l, scalar(l, 0)?);
        let is_set_anywhere = |active: Expr| l.apply(Operator::Ballot, 64, &[active & condition]).ne(0);
        l.branch_if(l.active().filter(|_| l.is_vector_register(0)).map_or(condition, is_set_anywhere), 1)
    }),
    row("G_BRINDIRECT", |l, _| l.jump_to(scalar(l, 0)?)),
    row("G_BRJT", |l, _| l.jump_to(l.jump_table_target(1, scalar(l, 2)?)?)),
];

fn type_of(l: &Lifter, index: usize) -> Option<Type> {
    l.function().type_of(l.instr.operand(index)?).filter(|ty| !ty.scalable)
}

pub(super) fn element_bits(l: &Lifter, index: usize) -> Option<u32> {
    u32::try_from(l.function().element_bits(type_of(l, index)?))
        .ok()
        .filter(|bits| (1..=crate::MAX_BITS).contains(bits))
}

/// A scalar counts as one.
pub(super) fn elements<'e>(l: &'e Lifter, index: usize) -> Option<Pieces<'e>> {
    l.read_lanes(index, element_bits(l, index)?)
}

pub(super) fn scalar<'e>(l: &'e Lifter, index: usize) -> Option<Expr<'e>> {
    type_of(l, index).filter(|ty| !ty.is_vector()).and_then(|_| l.read(index))
}

fn whole<'e>(l: &'e Lifter, index: usize) -> Option<Pieces<'e>> {
    type_of(l, index).and_then(|_| l.read_pieces(index))
}

/// Computes each element of the result, whose width it is given, from those of the `count` operands that follow it.
pub(super) fn each<'e>(
    l: &'e Lifter,
    count: usize,
    compute: impl Fn(&[Expr<'e>], u32) -> Option<Expr<'e>>,
) -> Option<()> {
    each_of(l, 1, count, compute)
}

fn each_of<'e>(
    l: &'e Lifter,
    first: usize,
    count: usize,
    compute: impl Fn(&[Expr<'e>], u32) -> Option<Expr<'e>>,
) -> Option<()> {
    let operands: Vec<Pieces> = (first..first + count).map(|index| elements(l, index)).collect::<Option<_>>()?;
    let (bits, mut results) = (element_bits(l, 0)?, Pieces::new());
    for lane in 0..operands[0].len() {
        let arguments: Pieces = operands.iter().map(|operand| operand.get(lane).copied()).collect::<Option<_>>()?;
        results.push(compute(&arguments, bits).filter(|result| result.bits == bits)?);
    }
    l.write_pieces(0, &results)
}

fn resize<'e>(l: &'e Lifter, how: &str, value: Expr<'e>, bits: u32) -> Expr<'e> {
    match how {
        "SEXT" => value.sext(bits),
        "ANYEXT" | "" => value.anyext(bits),
        "TRUNC" => {
            let low = value.zext(bits);
            let checked = l.promised(InstructionFlags::NO_SIGNED_WRAP, low, || low.sext(value.bits).ne(value));
            l.promised(InstructionFlags::NO_UNSIGNED_WRAP, checked, || low.zext(value.bits).ne(value))
        }
        _ => l.promised(InstructionFlags::NON_NEGATIVE, value.zext(bits), || value.sign()),
    }
}

fn arithmetic<'e>(l: &'e Lifter, name: &str, a: Expr<'e>, b: Expr<'e>) -> Option<Expr<'e>> {
    let is_signed = name.starts_with('S') || name == "ABDS";
    Some(match name {
        "ADD" => l.add(a, b),
        "PTR_ADD" => l.promised(InstructionFlags::NO_UNSIGNED_WRAP, a + b, || (a + b).ult(a)),
        "SUB" => l.sub(a, b),
        "MUL" => l.mul(a, b),
        "AND" | "PTRMASK" => a & b,
        "OR" => l.or(a, b),
        "XOR" => a ^ b,
        "SMIN" | "UMIN" => a.min(b, is_signed),
        "SMAX" | "UMAX" => a.max(b, is_signed),
        "SMULH" | "UMULH" => a.mul_high(b, is_signed),
        _ => a.max(b, is_signed) - a.min(b, is_signed),
    })
}

fn divide<'e>(l: &'e Lifter, is_signed: bool, wants_quotient: bool, a: Expr<'e>, b: Expr<'e>) -> Expr<'e> {
    let (divide, remain) = if is_signed { (Operator::SDiv, Operator::SRem) } else { (Operator::UDiv, Operator::URem) };
    l.trap_if(if is_signed { b.eq(0) | (b.eq(-1) & a.eq(1u128 << (a.bits - 1))) } else { b.eq(0) });
    match wants_quotient {
        true => l.promised(InstructionFlags::EXACT, a.binary(divide, b), || a.binary(remain, b).ne(0)),
        false => a.binary(remain, b),
    }
}

fn funnel<'e>(direction: &str, high: Expr<'e>, low: Expr<'e>, amount: Expr<'e>) -> Option<Expr<'e>> {
    // Cutting an amount short keeps it the same only modulo a power of two.
    let amount = (amount.bits <= high.bits || high.bits.is_power_of_two()).then(|| amount.zext(high.bits))?;
    Some(if direction == "L" { high.funnel_left(low, amount) } else { low.funnel_right(high, amount) })
}

fn with_overflow<'e>(
    is_signed: bool,
    name: &str,
    a: Expr<'e>,
    b: Expr<'e>,
    carry: Expr<'e>,
) -> Option<(Expr<'e>, Expr<'e>)> {
    let (result, unsigned, signed) = match name {
        "ADD" => a.add_with_carry(b, carry),
        "SUB" => a.sub_with_borrow(b, carry),
        _ => (a * b, a.mul_high(b, false).ne(0), a.mul_high(b, true).ne((a * b).sign().sext(a.bits))),
    };
    Some((result, if is_signed { signed } else { unsigned }))
}

fn overflowing(l: &Lifter, parts: &[&str]) -> Option<()> {
    let carry = if parts[2] == "E" { truth(l, scalar(l, 4)?) } else { l.constant(0, 1) };
    let (result, overflows) = with_overflow(parts[0] == "S", parts[1], scalar(l, 2)?, scalar(l, 3)?, carry)?;
    l.write(0, result)?;
    l.write(1, boolean(l, overflows, l.bits(1)?, false)?)
}

/// How a target widens a truth value. `None` if that is not known.
fn boolean<'e>(l: &'e Lifter, bit: Expr<'e>, bits: u32, is_vector: bool) -> Option<Expr<'e>> {
    match (l.function().isa.name(), is_vector) {
        _ if bits == 1 => Some(bit),
        ("AArch64" | "X86", true) => Some(bit.sext(bits)),
        ("AArch64" | "X86" | "AMDGPU" | "RISCV" | "ARM" | "Mips", false) => Some(bit.zext(bits)),
        _ => None,
    }
}

/// A wide condition has to be false or true as the target spells them. Only its lowest bit is then sure to be read.
fn truth<'e>(l: &'e Lifter, condition: Expr<'e>) -> Expr<'e> {
    let is_odd = || condition.ne(0) & condition.ne(1) & condition.ne(-1);
    if condition.bits == 1 { condition } else { l.poison(condition.bit(0), is_odd()) }
}

fn compare(l: &Lifter, parts: &[&str]) -> Option<()> {
    let predicate = l.instr.operand_text(1).split_once('(')?.1.trim_end_matches(')').trim();
    let is_vector = type_of(l, 0)?.is_vector();
    each_of(l, 2, 2, |it, bits| {
        let holds = match parts[0] {
            "I" => {
                let holds = it[0].satisfies(predicate, it[1])?;
                l.promised(InstructionFlags::SAME_SIGN, holds, || it[0].sign() ^ it[1].sign())
            }
            _ => l.compare_floats(predicate, ieee(l, 2, it[0])?, it[1])?,
        };
        boolean(l, holds, bits, is_vector)
    })
}

/// `None` unless an operand's elements are halves, singles or doubles.
fn ieee<'e>(l: &Lifter, index: usize, value: Expr<'e>) -> Option<Expr<'e>> {
    (matches!(value.bits, 16 | 32 | 64) && type_of(l, index)?.kind != mir::ScalarKind::BrainFloat).then_some(value)
}

fn floating(l: &Lifter, parts: &[&str]) -> Option<()> {
    let (operator, count) = match parts[0] {
        "FADD" => (FloatOperator::Add, 2),
        "FSUB" => (FloatOperator::Sub, 2),
        "FMUL" => (FloatOperator::Mul, 2),
        "FDIV" => (FloatOperator::Div, 2),
        "FMA" => (FloatOperator::FusedMulAdd, 3),
        "FFLOOR" => (FloatOperator::Floor, 1),
        "FCEIL" => (FloatOperator::Ceil, 1),
        "INTRINSIC_TRUNC" => (FloatOperator::Trunc, 1),
        "INTRINSIC_ROUNDEVEN" => (FloatOperator::RoundToEven, 1),
        "SITOFP" => (FloatOperator::FromSigned, 1),
        "UITOFP" => (FloatOperator::FromUnsigned, 1),
        _ => (FloatOperator::Convert, 1),
    };
    each(l, count, |it, bits| {
        if !parts[0].ends_with("TOFP") {
            ieee(l, 1, it[0])?;
        }
        let result = ieee(l, 0, l.float(operator, bits, it))?;
        Some(l.promised(InstructionFlags::NON_NEGATIVE, result, || it[0].sign()))
    })
}

fn float_to_integer(l: &Lifter, parts: &[&str]) -> Option<()> {
    let is_signed = parts[0] == "S";
    each(l, 1, |it, bits| {
        let (value, operator) =
            (ieee(l, 1, it[0])?, if is_signed { FloatOperator::ToSigned } else { FloatOperator::ToUnsigned });
        let result = l.float(operator, bits, &[value]);
        if !parts[1].is_empty() {
            return Some(result);
        }
        // With two more bits there is room to see whether the value fits.
        let wider = l.float(FloatOperator::ToSigned, bits + 2, &[value]);
        let is_outside =
            wider.ne(result.extend(bits + 2, is_signed)) | l.float(FloatOperator::Unordered, 1, &[value, value]);
        Some(l.poison(result, is_outside))
    })
}

/// Writes the new base of a pre- or post-indexed access, and gives the address that is accessed.
fn indexed<'e>(l: &'e Lifter, result: usize, base: usize) -> Option<Expr<'e>> {
    let (old, offset) = (scalar(l, base)?, scalar(l, base + 1)?);
    l.write(result, old + offset)?;
    Some(if l.immediate(base + 2)? == 0 { old } else { old + offset })
}

/// Where a generic access goes, and the type of what is in memory.
fn location<'e>(l: &'e Lifter, address: Expr<'e>, is_per_lane: bool) -> Option<(Location<'e>, Type)> {
    let [memory] = l.instr.memory() else { return None };
    let mut types = l.instr.operands().iter().filter_map(|operand| l.function().type_of(operand));
    let space = types.rfind(|ty| ty.is_pointer())?.address_space()?;
    let location = match super::of(l.function().isa).wave {
        Some(wave) => (wave.locate)(address, space, is_per_lane)?,
        None => (space == 0).then_some(address)?.into(),
    };
    Some((location, memory.ty.filter(|ty| !ty.scalable)?))
}

fn load<'e>(l: &'e Lifter, extension: &str, address: Expr<'e>) -> Option<()> {
    let (from, ty) = location(l, address, l.is_vector_register(0))?;
    let (bits, result) = (u32::try_from(l.function().bits(ty)).ok()?, type_of(l, 0)?);
    // A `!range` lets a pass assume things of the value.
    let range = l.instr.memory()[0].metadata(&l.function().syntax.body, mir::body::MemoryMetadata::Range);
    let range = range.map(|id| (id, l.function().module.and_then(|module| module.metadata(id))));
    let hedged = |value| range.map_or(value, |range| l.under_promise(value, range));
    if bits == l.bits(0)? {
        let loaded: Pieces = l.load_pieces(from, bits)?.into_iter().map(hedged).collect();
        return l.write_pieces(0, &loaded);
    }
    (!result.is_vector()).then_some(())?;
    l.write(0, resize(l, extension, hedged(l.load(from, bits)?), l.bits(0)?))
}

fn store<'e>(l: &'e Lifter, value: usize, address: Expr<'e>) -> Option<()> {
    let (to, ty) = location(l, address, true)?;
    let bits = u32::try_from(l.function().bits(ty)).ok()?;
    match bits == l.bits(value)? {
        true => l.store_pieces(to, &whole(l, value)?),
        false => l.store(to, scalar(l, value)?.extract(0, bits)),
    }
}
