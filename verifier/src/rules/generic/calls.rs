//! Intrinsics, traps and jump tables.

use mir::body::OperandKind;

use super::row::*;

pub(super) const JUMP_TABLE: Rows = &[
    operand(
        1,
        |g| !matches!(g.kind(1), Some(OperandKind::JumpTable(_))),
        "G_JUMP_TABLE source operand must be a jump table index",
        "takes a `%jump-table`",
    ),
    types(
        0,
        |g| !g.ty(0).is_pointer(),
        "G_JUMP_TABLE dest operand must have a pointer type",
        "gives a pointer, not {0}",
    ),
];

pub(super) const TABLE_BRANCH: Rows = &[
    types(
        0,
        |g| !g.ty(0).is_pointer(),
        "G_BRJT src operand 0 must be a pointer type",
        "needs a pointer to the table, but this is {0}",
    ),
    operand(
        1,
        |g| !matches!(g.kind(1), Some(OperandKind::JumpTable(_))),
        "G_BRJT src operand 1 must be a jump table index",
        "takes a `%jump-table` here",
    ),
    types(
        2,
        |g| !g.is_register(2) || g.ty(2).is_pointer(),
        "G_BRJT src operand 2 must be a scalar reg type",
        "needs a scalar register as its index",
    ),
];

pub(super) const INTRINSIC: Rows = &[stop(operand(
    OPCODE,
    |g| g.intrinsic().is_none(),
    "G_INTRINSIC first src operand must be an intrinsic ID",
    "needs `intrinsic(@llvm...)` as its first source",
))];

pub(super) const NO_MEMORY: Rows = &[stop(operand(
    OPCODE,
    |g| g.intrinsic().is_some_and(|it| it.accesses_memory()),
    "{op} used with intrinsic that accesses memory",
    "is for intrinsics that do not access memory; this one needs the `_W_SIDE_EFFECTS` opcode",
))];

pub(super) const SIDE_EFFECTS: Rows = &[stop(operand(
    OPCODE,
    |g| g.intrinsic().is_some_and(|it| !it.accesses_memory()),
    "{op} used with readnone intrinsic",
    "is for intrinsics that access memory; this one needs the opcode without `_W_SIDE_EFFECTS`",
))];

pub(super) const NOT_CONVERGENT: Rows = &[operand(
    OPCODE,
    |g| g.intrinsic().is_some_and(|it| it.is_convergent()),
    "{op} used with a convergent intrinsic",
    "is for intrinsics that are not convergent; this one needs the `_CONVERGENT` opcode",
)];

pub(super) const CONVERGENT: Rows = &[operand(
    OPCODE,
    |g| g.intrinsic().is_some_and(|it| !it.is_convergent()),
    "{op} used with a non-convergent intrinsic",
    "is for convergent intrinsics; this one needs the opcode without `_CONVERGENT`",
)];

pub(super) const UBSAN_TRAP: Rows = &[
    stop(shown(operand(0, |g| g.imm(0).is_none(), "Crash kind must be an immediate", "takes an immediate"))),
    shown(operand(0, |g| !g.imm_in(0, -128, 127), "Crash kind must be 8 bit wide", "takes a number from -128 to 127")),
];
