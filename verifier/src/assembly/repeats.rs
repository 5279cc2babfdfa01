//! Groups findings that are alike. Hand-written assembly is unrolled, so one mistake shows many times.

use model::diagnostic::{Diagnostic, Fix, Related};
use rustc_hash::FxHashMap;

/// Fewer findings than this stay apart.
const LEAST_GROUPED: usize = 3;
const MOST_RELATED: usize = 8;

/// Makes one finding of a function's findings that are alike. They are in source order.
pub(crate) fn group(found: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let (mut by_kind, mut kept) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
    for diagnostic in found {
        // Findings with no kind are alike if they differ only in their numbers.
        let without_numbers = || diagnostic.message.replace(|c: char| c.is_ascii_digit(), "");
        let likeness = diagnostic.kind.map_or_else(without_numbers, |kind| kind.name.to_owned());
        by_kind.entry(likeness).or_default().push(diagnostic);
    }
    for mut alike in by_kind.into_values() {
        if alike.len() >= LEAST_GROUPED {
            let fixes =
                alike.iter().map(|it| Some(it.fixes.first()?.edits.first()?.clone())).collect::<Option<Vec<_>>>();
            let others = alike.split_off(1);
            let first = &mut alike[0];
            let name = first.kind.map_or("the like".to_owned(), |kind| format!("`{}`", kind.name));
            first.message.push_str(&format!("; {name} occurs {} more times in this function", others.len()));
            let also = |other: &Diagnostic| Related { span: other.span, message: "also here".to_owned() };
            first.related.extend(others.iter().take(MOST_RELATED).map(also));
            if let Some(mut edits) = fixes {
                edits.sort_by_key(|edit| edit.span);
                first.fixes.push(Fix { title: format!("Fix all {}", edits.len()), safe: false, edits });
            }
        }
        kept.append(&mut alike);
    }
    kept.sort_by(|a, b| (a.span, &*a.message).cmp(&(b.span, &*b.message)));
    kept
}
