//! Constants, comparisons and arithmetic.

use model::release;

use super::row::*;

pub(super) const ASSERT_EXTENDED: Rows = &[
    stop(operand(2, |g| g.imm(2).is_none(), "{op} expects an immediate operand #2", "takes its width as an immediate")),
    stop(operand(2, |g| g.imm(2) < Some(1), "{op} size must be >= 1", "needs a width of at least 1")),
    stop(operand(
        2,
        |g| g.imm(2) >= Some(g.ty(1).element_bits() as i64),
        "{op} size must be less than source bit width",
        "needs a width less than that of {1}",
    )),
    stop(operand(
        1,
        |g| g.changes_bank(),
        "{op} cannot change register bank",
        "needs its source to be in the bank of its result",
    )),
    operand(
        1,
        |g| g.class(0).is_some() && g.class(0) != g.class(1),
        "{op} source and destination register classes must match",
        "needs its source to have the class of its result",
    ),
];

pub(super) const ASSERT_ALIGN: Rows = &[operand(
    2,
    |g| g.imm(2).is_some_and(|alignment| alignment < 1),
    "alignment immediate must be >= 1",
    "needs an alignment of at least 1",
)];

pub(super) const SCALAR_CONSTANT: Rows = &[types(
    0,
    |g| g.ty(0).is_vector(),
    "Instruction cannot use a vector result type",
    "cannot define a vector; use G_BUILD_VECTOR",
)];

pub(super) const INTEGER_CONSTANT: Rows = &[
    stop(operand(
        1,
        |g| g.integer(1).is_none(),
        "G_CONSTANT operand must be cimm",
        "takes a typed integer, such as `i32 1`",
    )),
    types(
        1,
        |g| g.integer(1).is_some_and(|(bits, _)| bits != g.ty(0).bits()),
        "inconsistent constant size",
        "needs a constant as wide as its result, {0}",
    ),
];

pub(super) const FLOAT_CONSTANT: Rows = &[
    stop(operand(
        1,
        |g| g.float_bits(1).is_none(),
        "G_FCONSTANT operand must be fpimm",
        "takes a typed float, such as `float 1.0`",
    )),
    types(
        1,
        |g| g.float_bits(1) != Some(g.ty(0).bits()),
        "inconsistent constant size",
        "needs a constant as wide as its result, {0}",
    ),
];

pub(super) const PHI: Rows = &[types(
    0,
    |g| g.ty(0).is_missing() || (1..g.count()).any(|index| g.is_register(index) && g.ty(index) != g.ty(0)),
    "Generic Instruction G_PHI has operands with incompatible/missing types",
    "needs one type for its result, which is {0}, and all of its inputs",
)];

pub(super) const COMPARE: Rows = &[types(
    0,
    |g| g.ty(0).shape() != g.ty(2).shape(),
    "Generic vector icmp/fcmp must preserve number of lanes",
    "gives one lane for each lane of {2}, but its result is {0}",
)];

pub(super) const THREE_WAY_COMPARE: Rows = &[
    stop(types(
        1,
        |g| g.ty(1).has_pointers(),
        "Generic scmp/ucmp does not support pointers as operands",
        "compares integers, not {1}",
    )),
    stop(types(
        0,
        |g| g.ty(0).has_pointers(),
        "Generic scmp/ucmp does not support pointers as a result",
        "gives an integer, not {0}",
    )),
    stop(types(
        0,
        |g| g.ty(0).element_bits() < 2,
        "Result type must be at least 2 bits wide",
        "gives -1, 0 or 1, which {0} cannot hold",
    ))
    .only_in(release::THREE_WAY_RESULTS_ARE_WIDE),
    types(
        0,
        |g| g.ty(0).shape() != g.ty(1).shape(),
        "Generic vector scmp/ucmp must preserve number of lanes",
        "gives one lane for each lane of {1}, but its result is {0}",
    ),
];

pub(super) const SEXT_INREG: Rows = &[
    stop(operand(
        2,
        |g| g.imm(2).is_none(),
        "G_SEXT_INREG expects an immediate operand #2",
        "takes its width as an immediate",
    )),
    operand(2, |g| g.imm(2) < Some(1), "G_SEXT_INREG size must be >= 1", "needs a width of at least 1"),
    operand(
        2,
        |g| g.imm(2) >= Some(g.ty(1).element_bits() as i64),
        "G_SEXT_INREG size must be less than source bit width",
        "needs a width less than that of {1}",
    ),
];

pub(super) const BYTE_SWAP: Rows = &[types(
    0,
    |g| g.ty(0).element_bits() % 16 != 0,
    "G_BSWAP size must be a multiple of 16 bits",
    "needs an even number of bytes, but this is {0}",
)];

pub(super) const EXTREMUM: Rows = &[types(
    0,
    |g| g.ty(0).has_pointers(),
    "Generic smin/smax/umin/umax does not support pointer operands",
    "compares integers, not {0}",
)
.only_in(release::EXTREMA_REFUSE_POINTERS)];

pub(super) const BITFIELD: Rows = &[types(
    0,
    |g| g.ty(0).is_vector(),
    "Bitfield extraction is not supported on vectors",
    "does not work on vectors such as {0}",
)];

pub(super) const SHIFT: Rows = &[types(
    2,
    |g| g.ty(1).is_vector() != g.ty(2).is_vector(),
    "Shifts and rotates require operands to be either all scalars or all vectors",
    "needs both or neither of {1} and {2} to be vectors",
)];

pub(super) const ROUND: Rows = &[
    stop(types(1, |g| g.ty(1).is_pointer(), "Source operand must not be a pointer type", "rounds a float, not {1}")),
    stop(types(
        0,
        |g| g.ty(0).is_pointer(),
        "Destination operand must not be a pointer type",
        "gives an integer, not {0}",
    )),
    types(
        0,
        |g| g.ty(1).is_scalar() && g.ty(0).is_vector(),
        "All register operands must have scalar types",
        "cannot make the vector {0} from {1}",
    ),
    done_if(|g| g.ty(1).is_scalar()),
];

pub(super) const FLOAT_CLASS: Rows = &[
    stop(types(
        0,
        |g| !g.ty(0).element().is_scalar(),
        "Destination must be a scalar or vector of scalars",
        "gives booleans, not {0}",
    )),
    stop(types(
        1,
        |g| !g.ty(1).element().is_scalar(),
        "Source must be a scalar or vector of scalars",
        "tests floats, not {1}",
    )),
    stop(types(
        1,
        |g| g.ty(0).is_vector() != g.ty(1).is_vector(),
        ALL_OR_NONE,
        "needs both or neither of {0} and {1} to be vectors",
    )),
    stop(types(
        1,
        |g| g.ty(0).shape() != g.ty(1).shape(),
        SAME_LANES,
        "needs {0} and {1} to have the same number of lanes",
    )),
    stop(operand(
        2,
        |g| g.imm(2).is_none(),
        "floating-point class set (operand 2) must be an immediate",
        "takes its classes as an immediate",
    )),
    operand(
        2,
        |g| !g.imm_in(2, 0, 1023),
        "Incorrect floating-point class set (operand 2)",
        "takes a set of classes from 0 to 1023",
    ),
];
