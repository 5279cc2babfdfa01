//! Loads, stores, and the opcodes that make or take an address.

use mir::body::{MemoryFlags, OperandKind, Ordering};
use model::release;

use super::row::*;

pub(super) const ACCESS: Rows = &[
    types(
        1,
        |g| !g.ty(1).is_pointer(),
        "Generic memory instruction must access a pointer",
        "needs a pointer as its address, but this is {1}",
    ),
    stop(operand(
        MEMORY,
        |g| g.memory().len() != 1,
        "Generic instruction accessing memory must have one mem operand",
        "needs exactly one memory operand after `::`",
    )),
];

pub(super) const PLAIN_LOAD: Rows = &[
    types(
        MEMORY,
        |g| g.memory_type(0).surely_reaches(g.ty(0), 8, 1),
        "load memory size cannot exceed result size",
        "reads more than its result, {0}, can hold",
    ),
    types(
        MEMORY,
        |g| {
            g.range_bits().is_some_and(|bits| {
                let (loaded, result) = (g.memory_type(0), g.ty(0));
                !loaded.element().is_scalar()
                    || loaded.element_bits() != bits
                    || loaded.is_scalar() != result.is_scalar()
                    || (result.is_vector() && loaded.lanes() != result.lanes())
            })
        },
        "range is incompatible with the result type",
        "has a `!range` that does not fit what it loads into {0}",
    )
    .only_in(release::RANGE_FITS_MEMORY_TYPE),
];

pub(super) const EXTENDING_LOAD: Rows = &[types(
    MEMORY,
    |g| g.memory_type(0).surely_reaches(g.ty(0), 1, 0),
    "Generic extload must have a narrower memory type",
    "must read less than its result, {0}",
)];

pub(super) const LOAD_ORDERING: Rows = &[operand(
    MEMORY,
    |g| matches!(g.memory()[0].ordering, Some(Ordering::Release | Ordering::AcquireRelease)),
    "atomic load cannot use release ordering",
    "cannot be `release` or `acq_rel`",
)];

pub(super) const STORE: Rows = &[types(
    MEMORY,
    |g| g.memory_type(0).surely_reaches(g.ty(0), 8, 1),
    "store memory size cannot exceed value size",
    "writes more than its value, {0}, has",
)];

pub(super) const TRUNCATING_STORE: Rows = &[types(
    MEMORY,
    |g| g.memory_type(0).surely_reaches(g.ty(0), 1, 0),
    "Generic truncstore must have a narrower memory type",
    "must write less than its value, {0}",
)];

pub(super) const STORE_ORDERING: Rows = &[operand(
    MEMORY,
    |g| matches!(g.memory()[0].ordering, Some(Ordering::Acquire | Ordering::AcquireRelease)),
    "atomic store cannot use acquire ordering",
    "cannot be `acquire` or `acq_rel`",
)];

pub(super) const STACK_ALLOCATION: Rows = &[
    stop(types(0, |g| !g.ty(0).is_pointer(), "dst operand 0 must be a pointer type", "gives a pointer, not {0}")),
    stop(types(
        1,
        |g| !g.is_register(1) || !g.ty(1).is_scalar(),
        "src operand 1 must be a scalar reg type",
        "needs a scalar register as its size",
    )),
    operand(
        2,
        |g| g.imm(2).is_none(),
        "src operand 2 must be an immediate type",
        "takes its alignment as an immediate",
    ),
];

const OTHER_SPACE: &str = "has a memory operand in another address space than this {this}";

pub(super) const MEMORY_COPY: Rows = &[
    stop(operand(
        MEMORY,
        |g| g.memory().len() != 2,
        "memcpy/memmove must have 2 memory operands",
        "needs two memory operands",
    )),
    stop(operand(
        MEMORY,
        |g| !g.only(0, MemoryFlags::STORE) || !g.only(1, MemoryFlags::LOAD),
        "wrong memory operand types",
        "needs a `store`, then a `load`",
    )),
    operand(
        MEMORY,
        |g| g.memory_type(0).bits().div_ceil(8) != g.memory_type(1).bits().div_ceil(8),
        "inconsistent memory operand sizes",
        "needs two memory operands of one size",
    ),
    stop(types(
        0,
        |g| !g.ty(0).is_pointer() || !g.ty(1).is_pointer(),
        "memory instruction operand must be a pointer",
        "copies between pointers, not from {1} to {0}",
    )),
    types(0, |g| g.spaces_differ(0), "inconsistent store address space", OTHER_SPACE),
    types(1, |g| g.spaces_differ(1), "inconsistent load address space", OTHER_SPACE),
];

pub(super) const COPY_TAIL_FLAG: Rows = &[operand(
    3,
    |g| !g.imm_in(3, 0, 1),
    "'tail' flag (operand 3) must be an immediate 0 or 1",
    "needs 0 or 1 here, for a tail call",
)];

pub(super) const MEMORY_SET: Rows = &[
    stop(operand(MEMORY, |g| g.memory().len() != 1, "memset must have 1 memory operand", "needs one memory operand")),
    stop(operand(
        MEMORY,
        |g| !g.only(0, MemoryFlags::STORE),
        "memset memory operand must be a store",
        "needs a `store`",
    )),
    stop(types(0, |g| !g.ty(0).is_pointer(), "memset operand must be a pointer", "needs a pointer, not {0}")),
    types(0, |g| g.spaces_differ(0), "inconsistent memset address space", OTHER_SPACE),
];

pub(super) const INLINE_MEMORY_SET: Rows = &[
    stop(operand(
        MEMORY,
        |g| g.memory().len() != 1,
        "memset_inline must have 1 memory operand",
        "needs one memory operand",
    )),
    stop(operand(
        MEMORY,
        |g| !g.only(0, MemoryFlags::STORE),
        "memset_inline memory operand must be a store",
        "needs a `store`",
    )),
    stop(types(0, |g| !g.ty(0).is_pointer(), "memset_inline operand must be a pointer", "needs a pointer, not {0}")),
    types(0, |g| g.spaces_differ(0), "inconsistent memset_inline address space", OTHER_SPACE),
];

pub(super) const MEMORY_ZERO: Rows = &[
    stop(operand(MEMORY, |g| g.memory().len() != 1, "bzero must have 1 memory operand", "needs one memory operand")),
    stop(operand(
        MEMORY,
        |g| !g.only(0, MemoryFlags::STORE),
        "bzero memory operand must be a store",
        "needs a `store`",
    )),
    stop(types(0, |g| !g.ty(0).is_pointer(), "bzero operand must be a pointer", "needs a pointer, not {0}")),
    types(0, |g| g.spaces_differ(0), "inconsistent bzero address space", OTHER_SPACE),
];

pub(super) const FILL_TAIL_FLAG: Rows = &[operand(
    LAST,
    |g| !g.imm_in(g.count() - 1, 0, 1),
    "'tail' flag (last operand) must be an immediate 0 or 1",
    "needs 0 or 1 here, for a tail call",
)];

pub(super) const PREFETCH: Rows = &[
    stop(shown(types(0, |g| !g.ty(0).is_pointer(), "addr operand must be a pointer", "needs a pointer, not {0}"))),
    stop(shown(operand(
        1,
        |g| !g.imm_in(1, 0, 1),
        "rw operand must be an immediate 0-1",
        "needs 0 (read) or 1 (write) here",
    ))),
    stop(shown(operand(
        2,
        |g| !g.imm_in(2, 0, 3),
        "locality operand must be an immediate 0-3",
        "needs a locality from 0 to 3",
    ))),
    shown(operand(
        3,
        |g| !g.imm_in(3, 0, 1),
        "cache type operand must be an immediate 0-1",
        "needs 0 (instructions) or 1 (data) here",
    )),
];

pub(super) const SIGNED_GLOBAL: Rows = &[shown(types(
    1,
    |g| !g.is_register(1) || !g.ty(1).is_pointer(),
    "addr operand must be a pointer",
    "needs a pointer, not {1}",
))];

pub(super) const CONSTANT_POOL: Rows = &[
    operand(
        1,
        |g| !matches!(g.kind(1), Some(OperandKind::Constant(_))),
        "Src operand 1 must be a constant pool index",
        "takes a `%const`",
    ),
    types(0, |g| !g.ty(0).is_pointer(), "Dst operand 0 must be a pointer", "gives a pointer, not {0}"),
];
