//! `--fix` and `--diff`.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use similar::TextDiff;
use tempfile::NamedTempFile;

use crate::terminal::harmless;

/// After this long the diff settles for being right, and no longer tries to be the shortest.
const DIFF_PATIENCE: Duration = Duration::from_secs(2);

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
    use super::*;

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
