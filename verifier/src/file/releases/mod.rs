//! What a file's release is, and what other releases would say of it, and how to carry it to a later one.

mod changes;
mod from_text;
mod hints;
mod newer;
mod upgrades;

use model::diagnostic::{Diagnostic, Severity};

pub(super) use self::from_text::choose;
pub(super) use self::hints::add_hints;
pub(super) use self::newer::soften;
pub(super) use self::upgrades::{OUTDATED_TEST, explain, outdated_lines};

/// The newest first.
fn bundled() -> impl Iterator<Item = u32> {
    isa::Catalog::default().releases().into_iter().rev()
}

fn errors(found: &[Diagnostic]) -> impl Iterator<Item = &Diagnostic> + Clone {
    found.iter().filter(|found| found.severity() == Severity::Error)
}
