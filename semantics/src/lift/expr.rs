//! Values with Rust's operators, so that a row reads like the formula in the manual.

use std::cell::{Cell, RefCell};
use std::ops;

use model::InstrId;
use smallvec::SmallVec;

use crate::program::{Kind, Node, Program, Value};
use crate::{FloatOperator, MAX_BITS, Operator, mask};

/// Adds nodes to a program.
#[derive(Default)]
pub(crate) struct Emitter {
    pub program: RefCell<Program>,
    pub instr: Cell<Option<InstrId>>,
    /// Widths did not fit. The text need not be valid, so this is no bug: the instruction just has no known meaning.
    pub is_ill_typed: Cell<bool>,
}

#[derive(Clone, Copy)]
pub(crate) struct Expr<'e> {
    pub value: Value,
    pub bits: u32,
    emitter: &'e Emitter,
}

/// A value of any width, in pieces from the lowest bits up.
pub(crate) type Pieces<'e> = SmallVec<[Expr<'e>; 4]>;

impl Emitter {
    pub fn emit(&self, kind: Kind, bits: u32) -> Expr<'_> {
        self.require(bits <= MAX_BITS);
        let (nodes, bits) = (&mut self.program.borrow_mut().nodes, bits.min(MAX_BITS));
        nodes.push(Node { kind, bits, instr: self.instr.get() });
        Expr { value: nodes.len() as Value - 1, bits, emitter: self }
    }

    pub fn expr(&self, value: Value) -> Expr<'_> {
        Expr { value, bits: self.program.borrow().node(value).bits, emitter: self }
    }

    /// A negative number is extended with its sign.
    pub fn constant(&self, value: impl Into<i128>, bits: u32) -> Expr<'_> {
        self.require(bits > 0);
        self.emit(Kind::Constant(value.into() as u128 & mask(bits)), bits.max(1))
    }

    pub fn undefined(&self, bits: u32) -> Expr<'_> {
        self.require(bits > 0);
        self.emit(Kind::Undefined, bits.max(1))
    }

    pub fn apply(&self, operator: Operator, bits: u32, operands: &[Expr]) -> Expr<'_> {
        self.require((1..=MAX_BITS).contains(&bits));
        if self.is_ill_typed.get() {
            return self.undefined(bits.clamp(1, MAX_BITS));
        }
        match operator.fold(bits, operands.iter().map(|it| Some((it.as_constant()?, it.bits)))) {
            Some(value) => self.emit(Kind::Constant(value), bits),
            None => self.emit(Kind::Apply(operator, operands.iter().map(|it| it.value).collect()), bits),
        }
    }

    pub fn require(&self, is_well_typed: bool) {
        if !is_well_typed {
            self.is_ill_typed.set(true);
        }
    }
}

/// An expression, or a number that takes the width of what it is combined with.
pub(crate) trait IntoExpr<'e>: Copy {
    fn like(self, other: Expr<'e>) -> Expr<'e>;
}

impl<'e> IntoExpr<'e> for Expr<'e> {
    fn like(self, other: Expr<'e>) -> Expr<'e> {
        self.emitter.require(self.bits == other.bits);
        self
    }
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl<'e> IntoExpr<'e> for $number {
            fn like(self, other: Expr<'e>) -> Expr<'e> {
                other.emitter.constant(self as i128, other.bits)
            }
        }
    )*};
}

numbers!(i32, u32, i64, u64, u128);

impl<'e> Expr<'e> {
    pub fn as_constant(self) -> Option<u128> {
        if let Kind::Constant(value) = self.emitter.program.borrow().node(self.value).kind { Some(value) } else { None }
    }

    /// A constant of the same width.
    pub fn number(self, value: impl IntoExpr<'e>) -> Self {
        value.like(self)
    }

    pub fn unary(self, operator: Operator) -> Self {
        self.emitter.apply(operator, self.bits, &[self])
    }

    pub fn binary(self, operator: Operator, other: impl IntoExpr<'e>) -> Self {
        self.emitter.apply(operator, self.bits, &[self, other.like(self)])
    }

    fn compare(self, operator: Operator, other: impl IntoExpr<'e>) -> Self {
        self.emitter.apply(operator, 1, &[self, other.like(self)])
    }

    pub fn shl(self, amount: impl IntoExpr<'e>) -> Self {
        self.binary(Operator::Shl, amount)
    }

    pub fn lshr(self, amount: impl IntoExpr<'e>) -> Self {
        self.binary(Operator::LShr, amount)
    }

    pub fn ashr(self, amount: impl IntoExpr<'e>) -> Self {
        self.binary(Operator::AShr, amount)
    }

    /// The high half of `self:low`, shifted left by `amount` modulo the width.
    pub fn funnel_left(self, low: Self, amount: impl IntoExpr<'e>) -> Self {
        let amount = amount.like(self).modulo_width();
        self.shl(amount) | low.lshr(self.number(self.bits) - amount)
    }

    /// The low half of `high:self`, shifted right by `amount` modulo the width.
    pub fn funnel_right(self, high: Self, amount: impl IntoExpr<'e>) -> Self {
        let amount = amount.like(self).modulo_width();
        self.lshr(amount) | high.shl(self.number(self.bits) - amount)
    }

    pub fn rotate_left(self, amount: impl IntoExpr<'e>) -> Self {
        self.funnel_left(self, amount)
    }

    pub fn rotate_right(self, amount: impl IntoExpr<'e>) -> Self {
        self.funnel_right(self, amount)
    }

    pub fn modulo_width(self) -> Self {
        if self.bits.is_power_of_two() { self & (self.bits - 1) } else { self.binary(Operator::URem, self.bits) }
    }

    pub fn eq(self, other: impl IntoExpr<'e>) -> Self {
        self.compare(Operator::Eq, other)
    }

    pub fn ne(self, other: impl IntoExpr<'e>) -> Self {
        !self.eq(other)
    }

    pub fn ult(self, other: impl IntoExpr<'e>) -> Self {
        self.compare(Operator::Ult, other)
    }

    pub fn slt(self, other: impl IntoExpr<'e>) -> Self {
        self.compare(Operator::Slt, other)
    }

    pub fn less(self, other: Self, is_signed: bool) -> Self {
        if is_signed { self.slt(other) } else { self.ult(other) }
    }

    /// By one of the IR's integer predicates, such as `sge`.
    pub fn satisfies(self, predicate: &str, other: Self) -> Option<Self> {
        let is_signed = predicate.starts_with('s');
        Some(match predicate.trim_start_matches(['s', 'u']) {
            "eq" => self.eq(other),
            "ne" => self.ne(other),
            "lt" => self.less(other, is_signed),
            "ge" => !self.less(other, is_signed),
            "gt" => other.less(self, is_signed),
            "le" => !other.less(self, is_signed),
            _ => return None,
        })
    }

    pub fn min(self, other: Self, is_signed: bool) -> Self {
        self.less(other, is_signed).select(self, other)
    }

    pub fn max(self, other: Self, is_signed: bool) -> Self {
        self.less(other, is_signed).select(other, self)
    }

    /// `self` is one bit.
    pub fn select(self, if_set: Self, if_clear: impl IntoExpr<'e>) -> Self {
        self.emitter.require(self.bits == 1);
        self.emitter.apply(Operator::Select, if_set.bits, &[self, if_set, if_clear.like(if_set)])
    }

    pub fn extract(self, offset: u32, bits: u32) -> Self {
        self.emitter.require(offset.checked_add(bits).is_some_and(|end| end <= self.bits));
        if bits == self.bits { self } else { self.emitter.apply(Operator::Extract(offset as u8), bits, &[self]) }
    }

    pub fn bit(self, index: u32) -> Self {
        self.extract(index, 1)
    }

    pub fn sign(self) -> Self {
        self.bit(self.bits - 1)
    }

    /// With `high` above it.
    pub fn concat(self, high: Self) -> Self {
        self.emitter.apply(Operator::Concat, self.bits + high.bits, &[self, high])
    }

    /// This and the next three also truncate.
    pub fn zext(self, bits: u32) -> Self {
        if bits <= self.bits { self.extract(0, bits) } else { self.concat(self.emitter.constant(0, bits - self.bits)) }
    }

    pub fn sext(self, bits: u32) -> Self {
        if bits <= self.bits { self.extract(0, bits) } else { self.emitter.apply(Operator::SignExtend, bits, &[self]) }
    }

    pub fn anyext(self, bits: u32) -> Self {
        if bits <= self.bits { self.extract(0, bits) } else { self.concat(self.emitter.undefined(bits - self.bits)) }
    }

    pub fn extend(self, bits: u32, is_signed: bool) -> Self {
        if is_signed { self.sext(bits) } else { self.zext(bits) }
    }

    /// With `part` in place of the bits from `offset` up.
    pub fn insert(self, offset: u32, part: Self) -> Self {
        let end = offset.saturating_add(part.bits);
        let low = if offset == 0 { part } else { self.extract(0, offset).concat(part) };
        if end == self.bits { low } else { low.concat(self.extract(end, self.bits.wrapping_sub(end))) }
    }

    pub fn mul_high(self, other: Self, is_signed: bool) -> Self {
        let wide = self.bits * 2;
        (self.extend(wide, is_signed) * other.extend(wide, is_signed)).extract(self.bits, self.bits)
    }

    /// The sum with a carry of one bit, then the carry out of it, and whether it overflows as a signed sum.
    pub fn add_with_carry(self, other: Self, carry: Self) -> (Self, Self, Self) {
        let sum = self + other + carry.zext(self.bits);
        let carry_out = carry.select(!self.ult(sum), sum.ult(self));
        (sum, carry_out, ((sum ^ self) & (sum ^ other)).sign())
    }

    /// The difference less a borrow of one bit, then the borrow out of it, and whether it overflows as a signed one.
    pub fn sub_with_borrow(self, other: Self, borrow: Self) -> (Self, Self, Self) {
        let difference = self - other - borrow.zext(self.bits);
        let borrow_out = borrow.select(!other.ult(self), self.ult(other));
        // In this form, "the sign differs from the overflow" simplifies to the comparison.
        let is_less = borrow.select(!other.slt(self), self.slt(other));
        (difference, borrow_out, is_less ^ difference.sign())
    }

    pub fn swap_bytes(self) -> Self {
        self.emitter.require(self.bits.is_multiple_of(8));
        let bytes = (0..self.bits / 8).rev().map(|index| self.extract(index * 8, 8));
        bytes.reduce(Self::concat).unwrap_or(self)
    }

    /// The width, for zero.
    pub fn trailing_zeros(self) -> Self {
        self.unary(Operator::ReverseBits).unary(Operator::LeadingZeros)
    }

    pub fn negate_float(self) -> Self {
        self ^ (1u128 << (self.bits - 1))
    }

    pub fn abs_float(self) -> Self {
        self & mask(self.bits - 1)
    }

    /// `self` is the floating-point environment.
    pub fn float(self, operator: FloatOperator, bits: u32, operands: &[Self]) -> Self {
        let all: Pieces = operands.iter().copied().chain([self]).collect();
        self.emitter.require(operands.windows(2).all(|pair| pair[0].bits == pair[1].bits));
        self.emitter.apply(Operator::Float(operator), bits, &all)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $operator:ident),*) => {$(
        impl<'e, T: IntoExpr<'e>> ops::$trait<T> for Expr<'e> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(Operator::$operator, other)
            }
        }
    )*};
}

operators!(Add add Add, Mul mul Mul, BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);

impl<'e, T: IntoExpr<'e>> ops::Sub<T> for Expr<'e> {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        self.binary(Operator::Add, -other.like(self))
    }
}

impl ops::Neg for Expr<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self * -1
    }
}

impl ops::Not for Expr<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self ^ -1
    }
}

pub(crate) fn total_bits(pieces: &[Expr]) -> u32 {
    pieces.iter().map(|piece| piece.bits).sum()
}

/// The same bits in pieces of the given widths, for as long as there are bits. The last may come out narrower.
pub(crate) fn recut<'e>(pieces: &[Expr<'e>], widths: impl IntoIterator<Item = u32>) -> Pieces<'e> {
    let (mut cut, mut index, mut used) = (Pieces::new(), 0, 0);
    for mut wanted in widths {
        let mut joined: Option<Expr> = None;
        while let Some(&piece) = pieces.get(index)
            && wanted > 0
        {
            let part = piece.extract(used, wanted.min(piece.bits - used));
            joined = Some(joined.map_or(part, |low| low.concat(part)));
            wanted -= part.bits;
            used += part.bits;
            if used == piece.bits {
                (index, used) = (index + 1, 0);
            }
        }
        let Some(joined) = joined else { break };
        cut.push(joined);
    }
    cut
}

/// The same bits in pieces of one width.
pub(crate) fn lanes_of<'e>(pieces: &[Expr<'e>], bits: u32) -> Pieces<'e> {
    recut(pieces, std::iter::repeat(bits))
}
