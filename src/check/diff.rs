//! `--diff`.

use std::fmt::Write;
use std::ops::Range;
use std::path::Path;

use imara_diff::{Algorithm, Diff, Hunk, InternedInput, Token};

use crate::terminal::harmless;

/// The unchanged lines that are shown on each side of a change.
const CONTEXT: u32 = 3;

/// A patch for `patch -p0` or `git apply -p0`.
pub fn diff(path: &Path, old: &str, new: &str, is_for_terminal: bool) -> String {
    let input = InternedInput::new(old, new);
    let mut changes = Diff::compute(Algorithm::Myers, &input);
    changes.postprocess_no_heuristic(&input);
    let changes: Vec<Hunk> = changes.hunks().collect();

    let name = path.to_string_lossy();
    // The tab ends a name that has spaces.
    let name = format!("{}{}", harmless(&name), if name.contains(' ') { "\t" } else { "" });
    let mut patch = format!("--- {name}\n+++ {name}\n");
    for near in changes.chunk_by(|one, next| next.before.start - one.before.end <= 2 * CONTEXT) {
        write_hunk(&mut patch, &input, near);
    }
    if is_for_terminal { patch.lines().map(|line| harmless(line) + "\n").collect() } else { patch }
}

/// The library's own printer does not mark a last line that has no newline.
fn write_hunk(patch: &mut String, input: &InternedInput<&str>, changes: &[Hunk]) {
    let (first, last) = (&changes[0], &changes[changes.len() - 1]);
    let (lead, trail) = (CONTEXT.min(first.before.start), CONTEXT.min(input.before.len() as u32 - last.before.end));
    let old = first.before.start - lead..last.before.end + trail;
    let new = first.after.start - lead..last.after.end + trail;
    let position = |lines: &Range<u32>| if lines.is_empty() { lines.start } else { lines.start + 1 };
    _ = writeln!(patch, "@@ -{},{} +{},{} @@", position(&old), old.len(), position(&new), new.len());

    let mut write = |mark: char, version: &[Token], lines: Range<u32>| {
        for &token in &version[lines.start as usize..lines.end as usize] {
            let line = input.interner[token];
            _ = write!(
                patch,
                "{mark}{line}{}",
                if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" }
            );
        }
    };
    let mut shown = old.start;
    for change in changes {
        write(' ', &input.before, shown..change.before.start);
        write('-', &input.before, change.before.clone());
        write('+', &input.after, change.after.clone());
        shown = change.before.end;
    }
    write(' ', &input.before, shown..old.end);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distant_changes_get_a_hunk_each_and_a_missing_newline_its_mark() {
        let patch = diff("a".as_ref(), "x\n1\n2\n3\n4\n5\n6\n7\ny", "1\n2\n3\n4\n5\n6\n7\ny\n", false);
        let second = "@@ -6,4 +5,4 @@\n 5\n 6\n 7\n-y\n\\ No newline at end of file\n+y\n";
        assert_eq!(patch, format!("--- a\n+++ a\n@@ -1,4 +1,3 @@\n-x\n 1\n 2\n 3\n{second}"));
    }
}
