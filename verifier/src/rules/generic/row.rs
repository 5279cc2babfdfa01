//! What the families of generic opcodes are written in. A row gives the operand to blame, the test for the fault,
//! llc's headline and our message.

use model::diagnostic::Rule;
use model::release::Releases;

use super::view::View;
use super::{GENERIC_OPERAND, GENERIC_TYPE};

pub(super) type Rows = &'static [Row];

/// One demand of an opcode.
pub(super) struct Row {
    pub rule: &'static Rule,
    /// `{op}` stands for the opcode. Empty for a row that only ends the checks.
    pub headline: &'static str,
    /// It follows the opcode's name. `{0}` to `{3}` stand for those operands' types, `{last}` for the last one's, and
    /// `{this}` for that of the one to blame.
    pub message: &'static str,
    pub test: Test,
    /// The rows after it are skipped if it fails.
    pub stops: bool,
    /// llc's report shows the operand to blame.
    pub shows_operand: bool,
    pub releases: Releases,
}

pub(super) enum Test {
    /// Fails, with this operand to blame.
    At(usize, fn(View) -> bool),
    /// Fails once for each operand, from this one on, for which the test holds.
    Each(usize, fn(View, usize) -> bool),
    /// Fails this many times.
    Times(usize, fn(View) -> usize),
}

/// Stand-ins for an operand's index in a [`Test`].
pub(super) const OPCODE: usize = usize::MAX;
pub(super) const MEMORY: usize = usize::MAX - 1;
pub(super) const LAST: usize = usize::MAX - 2;

impl Row {
    pub const fn only_in(self, releases: Releases) -> Row {
        Row { releases, ..self }
    }
}

pub(super) const fn types(blame: usize, fails: fn(View) -> bool, headline: &'static str, message: &'static str) -> Row {
    Row {
        rule: &GENERIC_TYPE,
        headline,
        message,
        test: Test::At(blame, fails),
        stops: false,
        shows_operand: false,
        releases: Releases::ALL,
    }
}

pub(super) const fn operand(
    blame: usize,
    fails: fn(View) -> bool,
    headline: &'static str,
    message: &'static str,
) -> Row {
    Row { rule: &GENERIC_OPERAND, ..types(blame, fails, headline, message) }
}

pub(super) const fn stop(row: Row) -> Row {
    Row { stops: true, ..row }
}

pub(super) const fn shown(row: Row) -> Row {
    Row { shows_operand: true, ..row }
}

pub(super) const fn done_if(test: fn(View) -> bool) -> Row {
    stop(types(OPCODE, test, "", ""))
}

pub(super) const fn like_first_source(headline: &'static str) -> Row {
    let test = Test::Each(2, |g, index| g.ty(index) != g.ty(1));
    Row {
        test,
        ..types(OPCODE, |_| false, headline, "needs sources of one type, but the first is {1} and this is {this}")
    }
}

pub(super) const ALL_OR_NONE: &str = "operand types must be all-vector or all-scalar";

pub(super) const SAME_LANES: &str = "operand types must preserve number of vector elements";

pub(super) const VECTOR_RESULT: Row =
    stop(types(0, |g| !g.ty(0).is_vector(), "Destination type must be a vector", "gives a vector, not {0}"));

pub(super) const BOTH_TYPED: Rows = &[done_if(|g| g.ty(0).is_missing() || g.ty(1).is_missing())];

pub(super) const DONE_IF_SCALAR_CONDITION: Rows = &[done_if(|g| !g.ty(1).is_vector())];

pub(super) const SAME_SHAPE: Rows = &[
    types(
        1,
        |g| g.ty(0).is_vector() != g.ty(1).is_vector(),
        ALL_OR_NONE,
        "needs both or neither of {0} and {1} to be vectors",
    ),
    types(
        1,
        |g| g.ty(0).is_vector() && g.ty(1).is_vector() && g.ty(0).shape() != g.ty(1).shape(),
        SAME_LANES,
        "needs {0} and {1} to have the same number of lanes",
    ),
];
