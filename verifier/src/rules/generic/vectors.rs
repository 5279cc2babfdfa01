//! Vectors and their lanes.

use model::release;

use super::row::*;

pub(super) const VSCALE: Rows = &[
    stop(operand(
        1,
        |g| g.integer(1).is_none(),
        "G_VSCALE operand must be cimm",
        "takes a typed integer, such as `i64 4`",
    )),
    operand(1, |g| matches!(g.integer(1), Some((_, 0))), "G_VSCALE immediate cannot be zero", "cannot multiply by 0"),
];

const SCALABLE_RESULT: Row = stop(types(
    0,
    |g| !g.ty(0).is_scalable(),
    "Destination type must be a scalable vector",
    "gives a scalable vector, not {0}",
));

pub(super) const STEP: Rows = &[
    stop(operand(1, |g| g.integer(1).is_none(), "operand must be cimm", "takes a typed integer, such as `i32 1`")),
    stop(operand(1, |g| matches!(g.integer(1), Some((_, ..=0))), "step must be > 0", "needs a positive step")),
    SCALABLE_RESULT,
    stop(types(0, |g| g.ty(0).has_pointers(), "Destination element type must be scalar", "gives integers, not {0}")),
    types(
        1,
        |g| g.integer(1).is_some_and(|(bits, _)| bits != g.ty(0).element_bits()),
        "step bitwidth differs from result type element bitwidth",
        "needs a step as wide as the elements of {0}",
    ),
];

pub(super) const SPLAT: Rows = &[
    SCALABLE_RESULT.only_in(release::SPLATS_ARE_SCALABLE),
    VECTOR_RESULT,
    stop(types(
        1,
        |g| !g.ty(1).is_scalar() && !g.ty(1).is_pointer(),
        "Source type must be a scalar or pointer",
        "repeats a scalar or a pointer, not {1}",
    )),
    types(
        1,
        |g| g.ty(0).element_bits() > g.ty(1).bits(),
        "Element type of the destination must be the same size or smaller than the source type",
        "needs a source at least as wide as the elements of {0}, but this is {1}",
    ),
];

pub(super) const INSERT_SUBVECTOR: Rows = &[
    stop(operand(
        1,
        |g| !g.is_register(1),
        "G_INSERT_SUBVECTOR first source must be a register",
        "inserts into a register",
    )),
    stop(operand(
        2,
        |g| !g.is_register(2),
        "G_INSERT_SUBVECTOR second source must be a register",
        "inserts a register",
    )),
    stop(operand(
        3,
        |g| g.imm(3).is_none(),
        "G_INSERT_SUBVECTOR index must be an immediate",
        "takes its index as an immediate",
    )),
    VECTOR_RESULT,
    stop(types(2, |g| !g.ty(2).is_vector(), "Second source must be a vector", "inserts a vector, not {2}")),
    stop(types(
        2,
        |g| g.ty(0).element() != g.ty(2).element(),
        "Element type of vectors must be the same",
        "cannot insert {2} into {0}, which has other elements",
    )),
    stop(types(
        2,
        |g| g.ty(0).is_scalable() != g.ty(2).is_scalable(),
        "Vector types must both be fixed or both be scalable",
        "needs both or neither of {2} and {0} to be scalable",
    ))
    .only_in(release::SUBVECTORS_AGREE_ON_SCALING),
    stop(types(
        2,
        |g| g.ty(2).is_scalable() && !g.ty(0).is_scalable(),
        "Cannot insert a scalable vector into a fixed length vector",
        "cannot insert {2} into {0}, whose length is fixed",
    ))
    .only_in(release::FIXED_SUBVECTORS_FIT_SCALABLE_ONES),
    stop(types(
        2,
        |g| g.ty(2).is_surely_longer(g.ty(0)),
        "Second source must be smaller than destination vector",
        "cannot insert {2} into the smaller {0}",
    ))
    .only_in(release::SUBVECTORS_ARE_BOUNDED),
    stop(operand(
        3,
        |g| g.imm(3).is_some_and(|at| !(at as u64).is_multiple_of(g.ty(2).lanes())),
        "Index must be a multiple of the second source vector's minimum vector length",
        "needs an index that is a multiple of the lanes of {2}",
    ))
    .only_in(release::SUBVECTORS_ARE_BOUNDED),
    operand(
        3,
        |g| !g.imm_in(3, 0, g.ty(0).last_index_for(g.ty(2))),
        "Subvector type and index must not cause insert to overrun the vector being inserted into",
        "writes {2} at this index, which is outside {0}",
    )
    .only_in(release::SUBVECTORS_ARE_BOUNDED),
];

pub(super) const EXTRACT_SUBVECTOR: Rows = &[
    stop(operand(
        1,
        |g| !g.is_register(1),
        "G_EXTRACT_SUBVECTOR first source must be a register",
        "extracts from a register",
    )),
    stop(operand(
        2,
        |g| g.imm(2).is_none(),
        "G_EXTRACT_SUBVECTOR index must be an immediate",
        "takes its index as an immediate",
    )),
    VECTOR_RESULT,
    stop(types(1, |g| !g.ty(1).is_vector(), "Source must be a vector", "extracts from a vector, not {1}")),
    stop(types(
        1,
        |g| g.ty(0).element() != g.ty(1).element(),
        "Element type of vectors must be the same",
        "cannot extract {0} from {1}, which has other elements",
    )),
    stop(types(
        1,
        |g| g.ty(0).is_scalable() != g.ty(1).is_scalable(),
        "Vector types must both be fixed or both be scalable",
        "needs both or neither of {0} and {1} to be scalable",
    ))
    .only_in(release::SUBVECTORS_AGREE_ON_SCALING),
    stop(types(
        1,
        |g| g.ty(0).is_scalable() && !g.ty(1).is_scalable(),
        "Cannot extract a scalable vector from a fixed length vector",
        "cannot extract {0} from {1}, whose length is fixed",
    ))
    .only_in(release::FIXED_SUBVECTORS_FIT_SCALABLE_ONES),
    stop(types(
        1,
        |g| g.ty(0).is_surely_longer(g.ty(1)),
        "Destination vector must be smaller than source vector",
        "cannot extract {0} from the smaller {1}",
    ))
    .only_in(release::SUBVECTORS_ARE_BOUNDED),
    stop(operand(
        2,
        |g| g.imm(2).is_some_and(|at| !(at as u64).is_multiple_of(g.ty(0).lanes())),
        "Index must be a multiple of the destination vector's minimum vector length",
        "needs an index that is a multiple of the lanes of {0}",
    ))
    .only_in(release::SUBVECTORS_ARE_BOUNDED),
    operand(
        2,
        |g| !g.imm_in(2, 0, g.ty(1).last_index_for(g.ty(0))),
        "Destination type and index must not cause extract to overrun the source vector",
        "reads {0} at this index, which is outside {1}",
    )
    .only_in(release::SUBVECTORS_ARE_BOUNDED),
];

pub(super) const SHUFFLE: Rows = &[
    stop(operand(
        3,
        |g| g.mask().is_none(),
        "Incorrect mask operand type for G_SHUFFLE_VECTOR",
        "needs a `shufflemask(...)` here",
    )),
    types(
        2,
        |g| g.ty(1) != g.ty(2),
        "Source operands must be the same type",
        "needs sources of one type, but they are {1} and {2}",
    ),
    types(
        1,
        |g| g.ty(1).element() != g.ty(0).element(),
        "G_SHUFFLE_VECTOR cannot change element type",
        "cannot make {0} from {1}",
    ),
    done_if(|g| g.ty(1).element() != g.ty(0).element()).only_in(release::SHUFFLES_NEED_VECTORS),
    stop(types(1, |g| !g.ty(1).is_vector(), "G_SHUFFLE_VECTOR must have vector src", "shuffles vectors, not {1}"))
        .only_in(release::SHUFFLES_NEED_VECTORS),
    stop(types(0, |g| !g.ty(0).is_vector(), "G_SHUFFLE_VECTOR must have vector dst", "gives a vector, not {0}"))
        .only_in(release::SHUFFLES_NEED_VECTORS),
    types(
        3,
        |g| g.mask().is_some_and(|mask| mask.len() as u64 != g.ty(0).lanes()),
        "Wrong result type for shufflemask",
        "needs one mask entry for each lane of {0}",
    ),
    Row {
        test: Test::Times(3, |g| {
            g.mask().into_iter().flatten().filter(|&&lane| i64::from(lane as i32) >= 2 * g.ty(1).lanes() as i64).count()
        }),
        ..operand(3, |_| false, "Out of bounds shuffle index", "picks a lane that two {1} sources do not have")
    },
];

const VECTOR_INDEX: &str = "needs an index of the target's own width, but this is {last}";

pub(super) const EXTRACT_ELEMENT: Rows = &[
    stop(types(
        0,
        |g| !g.ty(0).is_scalar() && !g.ty(0).is_pointer(),
        "Destination type must be a scalar or pointer",
        "gives one element, not {0}",
    )),
    stop(types(1, |g| !g.ty(1).is_vector(), "First source must be a vector", "extracts from a vector, not {1}")),
    types(2, |g| !g.is_vector_index(2), "Index type must match VectorIdxTy", VECTOR_INDEX),
];

pub(super) const INSERT_ELEMENT: Rows = &[
    VECTOR_RESULT,
    stop(types(
        1,
        |g| g.ty(1) != g.ty(0),
        "Destination type and vector type must match",
        "needs its vector, {1}, to have the type of its result, {0}",
    )),
    stop(types(
        2,
        |g| !g.ty(2).is_scalar() && !g.ty(2).is_pointer(),
        "Inserted element must be a scalar or pointer",
        "inserts one element, not {2}",
    )),
    types(3, |g| !g.is_vector_index(3), "Index type must match VectorIdxTy", VECTOR_INDEX),
];

pub(super) const REDUCTION: Rows = &[types(
    0,
    |g| !g.ty(0).is_scalar(),
    "Vector reduction requires a scalar destination type",
    "gives a scalar, not {0}",
)];

pub(super) const SEQUENTIAL_REDUCTION: Rows = &[
    types(
        1,
        |g| !g.ty(1).is_scalar(),
        "Sequential FADD/FMUL vector reduction requires a scalar 1st operand",
        "starts from a scalar, not {1}",
    ),
    types(
        2,
        |g| !g.ty(2).is_vector(),
        "Sequential FADD/FMUL vector reduction must have a vector 2nd operand",
        "reduces a vector, not {2}",
    ),
];
