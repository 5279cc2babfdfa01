//! Conversions, and arithmetic on pointers.

use super::row::*;

pub(super) const BITCAST: Rows = &[
    types(
        1,
        |g| g.ty(0).is_pointer() != g.ty(1).is_pointer(),
        "bitcast cannot convert between pointers and other types",
        "cannot turn {1} into {0}; use G_PTRTOINT or G_INTTOPTR",
    ),
    types(
        1,
        |g| g.ty(0).size() != g.ty(1).size(),
        "bitcast sizes must match",
        "cannot turn {1} into {0}, which has another size",
    ),
    types(
        1,
        |g| g.ty(0).is_identical_to(g.ty(1)),
        "bitcast must change the type",
        "must change the type, but both sides are {0}; use COPY",
    ),
];

pub(super) const INT_TO_POINTER: Rows = &[
    types(0, |g| !g.ty(0).has_pointers(), "inttoptr result type must be a pointer", "gives a pointer, not {0}"),
    types(1, |g| g.ty(1).has_pointers(), "inttoptr source type must not be a pointer", "takes an integer, not {1}"),
];

pub(super) const POINTER_TO_INT: Rows = &[
    types(1, |g| !g.ty(1).has_pointers(), "ptrtoint source type must be a pointer", "takes a pointer, not {1}"),
    types(0, |g| g.ty(0).has_pointers(), "ptrtoint result type must not be a pointer", "gives an integer, not {0}"),
];

pub(super) const ADDRESS_SPACE_CAST: Rows = &[
    stop(types(
        1,
        |g| !g.ty(0).has_pointers() || !g.ty(1).has_pointers(),
        "addrspacecast types must be pointers",
        "converts between pointers, not from {1} to {0}",
    )),
    types(
        1,
        |g| g.ty(0).address_space() == g.ty(1).address_space(),
        "addrspacecast must convert different address spaces",
        "must change the address space, but goes from {1} to {0}",
    ),
];

pub(super) const POINTER_ADD: Rows = &[
    done_if(|g| g.ty(2).is_missing()),
    types(
        1,
        |g| !g.ty(1).has_pointers(),
        "gep first operand must be a pointer",
        "needs a pointer as its base, but this is {1}",
    ),
    types(
        2,
        |g| g.ty(2).has_pointers(),
        "gep offset operand must not be a pointer",
        "needs an integer as its offset, but this is {2}",
    ),
    types(
        2,
        |g| g.index_bits(g.ty(1)).is_some_and(|bits| bits != g.ty(2).element_bits()),
        "gep offset operand must match index size for address space",
        "needs an offset as wide as an index into {1}, but this is {2}",
    ),
];

pub(super) const POINTER_MASK: Rows = &[
    done_if(|g| g.ty(2).is_missing()),
    types(0, |g| !g.ty(0).has_pointers(), "ptrmask result type must be a pointer", "gives a pointer, not {0}"),
    types(
        2,
        |g| g.ty(2).has_pointers(),
        "ptrmask mask type must be an integer",
        "needs an integer as its mask, but this is {2}",
    ),
    stop(types(
        2,
        |g| g.ty(0).is_vector() != g.ty(2).is_vector(),
        ALL_OR_NONE,
        "needs both or neither of {0} and {2} to be vectors",
    )),
    types(2, |g| g.ty(0).shape() != g.ty(2).shape(), SAME_LANES, "needs {0} and {2} to have the same number of lanes"),
];

pub(super) const NO_POINTERS: Rows = &[types(
    1,
    |g| g.ty(0).has_pointers() || g.ty(1).has_pointers(),
    "Generic extend/truncate can not operate on pointers",
    "does not work on pointers, but goes from {1} to {0}",
)];

pub(super) const WIDENS: Rows = &[types(
    1,
    |g| g.ty(0).element_bits() <= g.ty(1).element_bits(),
    "Generic extend has destination type no larger than source",
    "must widen, but goes from {1} to {0}",
)];

pub(super) const NARROWS: Rows = &[types(
    1,
    |g| g.ty(0).element_bits() >= g.ty(1).element_bits(),
    "Generic truncate has destination type no smaller than source",
    "must narrow, but goes from {1} to {0}",
)];
