//! Putting values together and taking them apart.

use model::release;

use super::row::*;

pub(super) const MERGE: Rows = &[
    types(
        0,
        |g| g.ty(0).is_vector() || g.ty(1).is_vector(),
        "G_MERGE_VALUES cannot operate on vectors",
        "does not work on vectors; use G_BUILD_VECTOR or G_CONCAT_VECTORS",
    ),
    types(
        0,
        |g| g.ty(0).bits() != g.ty(1).bits() * g.sources(),
        "G_MERGE_VALUES result size is inconsistent",
        "gives {0}, but its {1} sources add up to another size",
    ),
    like_first_source("G_MERGE_VALUES source types do not match"),
];

const UNMERGE_SIZE: &str = "takes {last}, but its {0} results add up to another size";

pub(super) const UNMERGE: Rows = &[
    types(
        0,
        |g| (1..g.count() - 1).any(|index| g.ty(index) != g.ty(0)),
        "G_UNMERGE_VALUES destination types do not match",
        "needs all of its results to have one type",
    ),
    types(
        LAST,
        |g| {
            let (part, whole) = (g.ty(0), g.last());
            let elements_fit = whole.element() == part.element() || whole.has_pointers();
            part.is_vector()
                && !(whole.is_vector()
                    && elements_fit
                    && whole.size() == (part.bits() * g.sources(), part.is_scalable()))
        },
        "G_UNMERGE_VALUES source operand does not match vector destination operands",
        "takes {last}, which is not its {0} results end to end",
    ),
    done_if(|g| g.ty(0).is_vector() || g.last().size() == (g.ty(0).bits() * g.sources(), false)),
    types(
        LAST,
        |g| g.last().is_vector(),
        "G_UNMERGE_VALUES vector source operand does not match scalar destination operands",
        UNMERGE_SIZE,
    ),
    types(
        LAST,
        |g| !g.last().is_vector(),
        "G_UNMERGE_VALUES scalar source operand does not match scalar destination operands",
        UNMERGE_SIZE,
    ),
];

pub(super) const BUILD_VECTOR: Rows = &[
    stop(types(
        0,
        |g| !g.ty(0).is_vector() || g.ty(1).is_vector(),
        "G_BUILD_VECTOR must produce a vector from scalar operands",
        "makes a vector from scalars, not {0} from {1}",
    )),
    types(
        1,
        |g| g.ty(0).element() != g.ty(1),
        "G_BUILD_VECTOR result element type must match source type",
        "cannot make {0} from {1}",
    ),
    types(
        0,
        |g| g.ty(0).lanes() != g.sources(),
        "G_BUILD_VECTOR must have an operand for each elemement",
        "needs one source for each lane of {0}",
    )
    .only_in(release::BUILD_VECTOR_HEADLINE_HAS_TYPO),
    types(
        0,
        |g| g.ty(0).lanes() != g.sources(),
        "G_BUILD_VECTOR must have an operand for each element",
        "needs one source for each lane of {0}",
    )
    .only_in(release::BUILD_VECTOR_HEADLINE_IS_FIXED),
    like_first_source("G_BUILD_VECTOR source operand types are not homogeneous"),
];

pub(super) const BUILD_VECTOR_TRUNC: Rows = &[
    types(
        0,
        |g| !g.ty(0).is_vector() || g.ty(1).is_vector(),
        "G_BUILD_VECTOR_TRUNC must produce a vector from scalar operands",
        "makes a vector from scalars, not {0} from {1}",
    ),
    like_first_source("G_BUILD_VECTOR_TRUNC source operand types are not homogeneous"),
    types(
        1,
        |g| g.ty(1).bits() <= g.ty(0).element_bits(),
        "G_BUILD_VECTOR_TRUNC source operand types are not larger than dest elt type",
        "needs sources wider than the elements of {0}, but this is {1}",
    ),
];

pub(super) const CONCAT: Rows = &[
    types(
        0,
        |g| !g.ty(0).is_vector() || !g.ty(1).is_vector(),
        "G_CONCAT_VECTOR requires vector source and destination operands",
        "makes a vector from vectors, not {0} from {1}",
    ),
    operand(
        OPCODE,
        |g| g.sources() < 2,
        "G_CONCAT_VECTOR requires at least 2 source operands",
        "needs at least two sources",
    ),
    like_first_source("G_CONCAT_VECTOR source operand types are not homogeneous"),
    types(
        0,
        |g| {
            u64::from(g.ty(0).shape().0) != u64::from(g.ty(1).shape().0) * g.sources()
                || g.ty(0).is_scalable() != g.ty(1).is_scalable()
        },
        "G_CONCAT_VECTOR num dest and source elements should match",
        "gives {0}, but its {1} sources add up to another number of lanes",
    ),
];

pub(super) const EXTRACT: Rows = &[
    stop(operand(1, |g| !g.is_register(1), "extract source must be a register", "extracts from a register")),
    stop(operand(2, |g| g.imm(2).is_none(), "extract offset must be a constant", "takes its offset as an immediate")),
    types(
        1,
        |g| g.ty(0).bits() == g.ty(1).bits(),
        "extract source must be larger than result",
        "must take a part, but {0} is as large as {1}",
    ),
    types(
        2,
        |g| g.imm(2).is_some_and(|offset| offset.saturating_add(g.ty(0).bits() as i64) > g.ty(1).bits() as i64),
        "extract reads past end of register",
        "reads {0} at this offset, which is past the end of {1}",
    ),
];

pub(super) const INSERT: Rows = &[
    stop(operand(2, |g| !g.is_register(2), "insert source must be a register", "inserts a register")),
    stop(operand(3, |g| g.imm(3).is_none(), "insert offset must be a constant", "takes its offset as an immediate")),
    types(
        2,
        |g| g.ty(0).bits() <= g.ty(2).bits(),
        "inserted size must be smaller than total register",
        "must replace a part, but {2} is not smaller than {0}",
    ),
    types(
        3,
        |g| g.imm(3).is_some_and(|offset| offset.saturating_add(g.ty(2).bits() as i64) > g.ty(0).bits() as i64),
        "insert writes past end of register",
        "writes {2} at this offset, which is past the end of {0}",
    ),
];
