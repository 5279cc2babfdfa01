//! `--fix` and `--diff`.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use similar::TextDiff;
use tempfile::NamedTempFile;
use verifier::{Diagnostic, Edit, Refusal};

use crate::terminal::harmless;

/// Fixes that touch each other take a round each. Only fixes that undo each other come near this.
const MAX_ROUNDS: usize = 500;

/// After this long the diff settles for being right, and no longer tries to be the shortest.
const DIFF_PATIENCE: Duration = Duration::from_secs(2);

/// Applies safe fixes until none is left, as one fix may uncover the next fault. Returns the new text and what is
/// still wrong with it, or `None` if there was nothing to fix.
pub fn to_fixpoint(
    text: &str,
    found: &[Diagnostic],
    is_wanted: impl Fn(&Diagnostic) -> bool,
    diagnose: impl Fn(&str) -> Result<Vec<Diagnostic>, Refusal>,
) -> anyhow::Result<Option<(String, Vec<Diagnostic>)>> {
    let round = |text: &str, found: &[Diagnostic]| {
        let fixes =
            found.iter().filter(|found| is_wanted(found)).filter_map(|found| found.fixes.iter().find(|fix| fix.safe));
        Some(apply(text, fixes.map(|fix| &fix.edits[..]))).filter(|fixed| fixed != text)
    };
    let Some(mut fixed) = round(text, found) else { return Ok(None) };
    for _ in 0..MAX_ROUNDS {
        let remaining = diagnose(&fixed)?;
        match round(&fixed, &remaining) {
            Some(next) => fixed = next,
            None => return Ok(Some((fixed, remaining))),
        }
    }
    anyhow::bail!("left unchanged, because the fixes did not settle in {MAX_ROUNDS} rounds")
}

/// Applies each fix whole, unless it touches an earlier one, which may have made it wrong or needless.
fn apply<'a>(text: &str, fixes: impl Iterator<Item = &'a [Edit]>) -> String {
    let mut accepted: BTreeMap<(u32, usize), &Edit> = BTreeMap::new();
    for edits in fixes {
        let is_free = |edit: &Edit| {
            let before = accepted.range(..=(edit.span.end, usize::MAX)).next_back();
            before.is_none_or(|(_, other)| other.span.end < edit.span.start)
        };
        if edits.iter().all(is_free) {
            accepted.extend(edits.iter().enumerate().map(|(order, edit)| ((edit.span.start, order), edit)));
        }
    }
    let line_ending = crate::output::line_ending(text);
    let mut fixed = String::with_capacity(text.len());
    let mut copied = 0;
    for edit in accepted.values() {
        fixed += &text[copied..edit.span.start as usize];
        fixed += &edit.text.replace('\n', line_ending);
        copied = edit.span.end as usize;
    }
    fixed + &text[copied..]
}

/// A patch for `patch -p0` or `git apply -p0`.
pub fn diff(path: &Path, old: &str, new: &str, is_for_terminal: bool) -> String {
    let [old, new]: [Vec<&str>; 2] = [old, new].map(|text| text.split_inclusive('\n').collect());
    let changes = TextDiff::configure().timeout(DIFF_PATIENCE).newline_terminated(true).diff_slices(&old, &new);
    let name = path.to_string_lossy();
    // The tab ends a name that has spaces.
    let name = format!("{}{}", harmless(&name), if name.contains(' ') { "\t" } else { "" });
    let patch = changes.unified_diff().header(&name, &name).to_string();
    if is_for_terminal { patch.lines().map(|line| harmless(line) + "\n").collect() } else { patch }
}

/// Swaps the new text in all at once, so that no crash or full disk can leave half a file.
pub fn replace_file(path: &Path, old: &str, new: &str) -> anyhow::Result<()> {
    // A symbolic link stays, and what it points to is replaced.
    let path = fs::canonicalize(path)?;
    let metadata = fs::metadata(&path)?;
    anyhow::ensure!(metadata.is_file(), "this is not a regular file");
    let mut file = NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    file.write_all(new.as_bytes())?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may keep another's ownership, and only a member the group.
        let _ = fchown(file.as_file(), Some(metadata.uid()), None);
        let _ = fchown(file.as_file(), None, Some(metadata.gid()));
    }
    file.as_file().set_permissions(metadata.permissions())?;
    file.as_file().sync_all()?;
    let current = fs::read(&path)?;
    // The file may have been named twice, and fixed under its other name.
    anyhow::ensure!(current == old.as_bytes() || current == new.as_bytes(), "the file changed while it was checked");
    file.persist(&path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use mir::Span;

    use super::*;

    fn applied(text: &str, fixes: &[&[(usize, usize, &str)]]) -> String {
        let edit = |&(start, end, text): &(usize, usize, &str)| Edit { span: Span::new(start, end), text: text.into() };
        let fixes: Vec<Vec<Edit>> = fixes.iter().map(|edits| edits.iter().map(edit).collect()).collect();
        apply(text, fixes.iter().map(Vec::as_slice))
    }

    #[test]
    fn a_fix_that_touches_an_earlier_one_waits_whole() {
        assert_eq!(applied("abcdefgh", &[&[(4, 6, "X")], &[(0, 1, "Y"), (5, 7, "Z")], &[(2, 3, "")]]), "abdXgh");
        assert_eq!(applied("ab", &[&[(1, 1, "X")], &[(1, 1, "X")]]), "aXb");
        assert_eq!(applied("abc", &[&[(1, 1, "X"), (1, 2, "Y")], &[(2, 3, "Z")]]), "aXYc");
    }

    #[test]
    fn a_new_line_ends_like_the_others() {
        assert_eq!(applied("a\r\nb\r\n", &[&[(3, 3, "new\n")]]), "a\r\nnew\r\nb\r\n");
    }

    #[test]
    fn a_file_that_changed_meanwhile_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.mir");
        fs::write(&path, "edited").unwrap();
        assert!(replace_file(&path, "as read", "fixed").is_err());
        assert_eq!(fs::read_to_string(&path).unwrap(), "edited");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
