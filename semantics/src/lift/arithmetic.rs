//! Arithmetic that an instruction's flags bear on: promises such as `nsw`, traps, and floats.

use isa::OpcodeFlags;
use mir::body::InstructionFlags;
use model::Operand;

use super::{Expr, Lifter};
use crate::program::Kind;
use crate::{FloatOperator, Operator};

impl Lifter<'_> {
    /// `value`, unless the instruction has `flag` and `is_broken` holds.
    pub fn promised<'e>(
        &'e self,
        flag: InstructionFlags,
        value: Expr<'e>,
        is_broken: impl FnOnce() -> Expr<'e>,
    ) -> Expr<'e> {
        self.modelled_flags.set(self.modelled_flags.get() | flag);
        if self.instr.has_flag(flag) { self.poison(value, is_broken()) } else { value }
    }

    pub fn poison<'e>(&'e self, value: Expr<'e>, condition: Expr<'e>) -> Expr<'e> {
        self.require(condition.bits == 1);
        if condition.as_constant() == Some(0) {
            return value;
        }
        let is_selected = !self.is_generic();
        self.emit(Kind::Poison { value: value.value, condition: condition.value, is_selected }, value.bits)
    }

    /// Whether the instruction is yet to be selected. A `COPY` is if its result has a type.
    pub(super) fn is_generic(&self) -> bool {
        let has_type = || self.instr.operand(0).and_then(|result| self.function().type_of(result)).is_some();
        self.instr.opcode().is_generic() || (self.instr.opcode().is_standard() && has_type())
    }

    /// `a + b`, with the instruction's `nsw` and `nuw`. The next four are alike.
    pub fn add<'e>(&'e self, a: Expr<'e>, b: Expr<'e>) -> Expr<'e> {
        let sum = a + b;
        let checked = self.promised(InstructionFlags::NO_SIGNED_WRAP, sum, || ((sum ^ a) & (sum ^ b)).sign());
        self.promised(InstructionFlags::NO_UNSIGNED_WRAP, checked, || sum.ult(a))
    }

    pub fn sub<'e>(&'e self, a: Expr<'e>, b: Expr<'e>) -> Expr<'e> {
        let difference = a - b;
        let checked = self.promised(InstructionFlags::NO_SIGNED_WRAP, difference, || a.slt(b) ^ difference.sign());
        self.promised(InstructionFlags::NO_UNSIGNED_WRAP, checked, || a.ult(b))
    }

    pub fn mul<'e>(&'e self, a: Expr<'e>, b: Expr<'e>) -> Expr<'e> {
        let product = a * b;
        let overflows = || a.mul_high(b, true).ne(product.sign().sext(a.bits));
        let checked = self.promised(InstructionFlags::NO_SIGNED_WRAP, product, overflows);
        self.promised(InstructionFlags::NO_UNSIGNED_WRAP, checked, || a.mul_high(b, false).ne(0))
    }

    pub fn or<'e>(&'e self, a: Expr<'e>, b: Expr<'e>) -> Expr<'e> {
        self.promised(InstructionFlags::DISJOINT, a | b, || (a & b).ne(0))
    }

    /// `operator` is one of the three shifts.
    pub fn shift<'e>(&'e self, operator: Operator, value: Expr<'e>, amount: Expr<'e>) -> Expr<'e> {
        let shifted = value.binary(operator, amount);
        if operator != Operator::Shl {
            return self.promised(InstructionFlags::EXACT, shifted, || shifted.shl(amount).ne(value));
        }
        let checked = self.promised(InstructionFlags::NO_SIGNED_WRAP, shifted, || shifted.ashr(amount).ne(value));
        self.promised(InstructionFlags::NO_UNSIGNED_WRAP, checked, || shifted.lshr(amount).ne(value))
    }

    pub fn trap_if(&self, condition: Expr) {
        self.require(condition.bits == 1);
        if condition.as_constant() != Some(0) {
            let condition = self.active().map_or(condition, |active| active & condition);
            self.emit(Kind::Trap(condition.value), 0);
        }
    }

    /// An operation in the environment that the target's control register gives, if the instruction reads that.
    pub fn float<'e>(&'e self, operator: FloatOperator, bits: u32, operands: &[Expr<'e>]) -> Expr<'e> {
        let control = self.function().isa.reg_named(self.context.target.float_control);
        let reads = |operand: &Operand| operand.is_use() && operand.reg().is_some() && operand.reg() == control;
        let environment = self.instr.operands().iter().position(reads).and_then(|index| self.read(index));
        self.float_in(environment.unwrap_or_else(|| self.constant(0, 1)), operator, bits, operands)
    }

    /// The default environment is zero.
    pub fn float_in<'e>(
        &'e self,
        environment: Expr<'e>,
        operator: FloatOperator,
        bits: u32,
        operands: &[Expr<'e>],
    ) -> Expr<'e> {
        use InstructionFlags as Flags;
        let result = environment.float(operator, bits, operands);
        if self.may_raise_float_exception() {
            self.raise_float_exception(&[result]);
        }
        let fast_math = Flags::NO_NANS | Flags::NO_INFINITIES | Flags::NO_SIGNED_ZEROS | Flags::RECIPROCAL;
        let flags = self.instr.syntax().flags & (fast_math | Flags::CONTRACT | Flags::APPROXIMATE | Flags::REASSOCIATE);
        self.modelled_flags.set(self.modelled_flags.get() | flags);
        // All that `contract` allows is fusing, which runs take account of by themselves.
        let is_exact = flags.is_empty() || (flags == Flags::CONTRACT && !self.instr.opcode().is_generic());
        if is_exact { result } else { self.under_promise(result, flags.bits()) }
    }

    /// By one of the IR's floating-point predicates, such as `ult`.
    pub fn compare_floats<'e>(&'e self, predicate: &str, a: Expr<'e>, b: Expr<'e>) -> Option<Expr<'e>> {
        let less = |a, b| self.float(FloatOperator::Lt, 1, &[a, b]);
        let equal = || self.float(FloatOperator::Eq, 1, &[a, b]);
        Some(match predicate {
            "false" => self.constant(0, 1),
            "oeq" => equal(),
            "olt" => less(a, b),
            "ogt" => less(b, a),
            "ole" => less(a, b) | equal(),
            "oge" => less(b, a) | equal(),
            "one" => less(a, b) | less(b, a),
            "uno" => self.float(FloatOperator::Unordered, 1, &[a, b]),
            _ => {
                const OPPOSITES: [(&str, &str); 8] = [
                    ("true", "false"),
                    ("une", "oeq"),
                    ("uge", "olt"),
                    ("ule", "ogt"),
                    ("ugt", "ole"),
                    ("ult", "oge"),
                    ("ueq", "one"),
                    ("ord", "uno"),
                ];
                !self.compare_floats(OPPOSITES.iter().find(|(name, _)| *name == predicate)?.1, a, b)?
            }
        })
    }

    /// A value that another version may rightly have otherwise, so that no counterexample may rest on it.
    pub fn approximate<'e>(&'e self, value: Expr<'e>) -> Expr<'e> {
        self.emit(Kind::Approximate { value: value.value, promise: None }, value.bits)
    }

    /// Like [`Self::approximate`], for a promise that is not modelled. A generic instruction may lose it but not gain
    /// it.
    pub fn under_promise<'e>(&'e self, value: Expr<'e>, promise: impl std::hash::Hash) -> Expr<'e> {
        let promise = self.instr.opcode().is_generic().then(|| crate::key(promise));
        self.emit(Kind::Approximate { value: value.value, promise }, value.bits)
    }

    pub(super) fn may_raise_float_exception(&self) -> bool {
        self.instr.opcode().is(OpcodeFlags::MAY_RAISE_FP_EXCEPTION)
            && !self.instr.has_flag(InstructionFlags::NO_FP_EXCEPTION)
    }
}
