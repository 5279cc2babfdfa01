//! Swaps a file's new text in all at once, so that no crash or full disk can leave half a file.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use tempfile::TempPath;

/// For a file that was read as `old`, and must still be so.
pub fn replace_file(path: &Path, old: &str, new: &str) -> anyhow::Result<()> {
    swap(path, new, || {
        let current = fs::read(path)?;
        // The file may have been named twice, and fixed under its other name.
        let is_as_read = current == old.as_bytes() || current == new.as_bytes();
        anyhow::ensure!(is_as_read, "the file changed while it was checked");
        Ok(())
    })
}

/// For a file that need not exist.
pub fn write_file(path: &Path, text: &str) -> anyhow::Result<()> {
    if !path.exists() {
        File::create(path)?;
    }
    swap(path, text, || Ok(()))
}

/// `before_rename` runs once the new text is on disk. If it fails, the file is left as it was.
fn swap(path: &Path, new: &str, before_rename: impl Fn() -> anyhow::Result<()>) -> anyhow::Result<()> {
    // A symbolic link stays, and what it points to is replaced.
    let path = fs::canonicalize(path)?;
    let metadata = fs::metadata(&path)?;
    anyhow::ensure!(metadata.is_file(), "this is not a regular file");
    // Replacing a file asks only for the folder's permission, and root needs none at all.
    anyhow::ensure!(!metadata.permissions().readonly(), "the file is read-only");
    File::options().write(true).open(&path)?;

    let draft = draft(path.parent().unwrap_or(&path), |mut file| {
        file.write_all(new.as_bytes())?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // These may fail: only root can set another owner, and only root or a member can set the group.
            let _ = fchown(file, Some(metadata.uid()), None);
            let _ = fchown(file, None, Some(metadata.gid()));
        }
        file.set_permissions(metadata.permissions())?;
        file.sync_all()?;
        before_rename()
    })?;
    Ok(draft.persist(&path)?)
}

/// A new file in `folder`. Where the system allows it, the file gets a name only once `fill` is done, so that a run
/// that is interrupted or killed leaves nothing behind.
fn draft(folder: &Path, fill: impl Fn(&File) -> anyhow::Result<()>) -> anyhow::Result<TempPath> {
    let mut names = tempfile::Builder::new();
    names.prefix(".mirverify-");
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{AtFlags, CWD, linkat};
        let file = tempfile::tempfile_in(folder)?;
        fill(&file)?;
        let handle = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&file));
        // Some file systems, such as NFS, cannot do this.
        if let Ok(named) = names.make_in(folder, |name| Ok(linkat(CWD, &handle, CWD, name, AtFlags::SYMLINK_FOLLOW)?)) {
            return Ok(named.into_temp_path());
        }
    }
    let file = names.tempfile_in(folder)?;
    fill(file.as_file())?;
    Ok(file.into_temp_path())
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

    #[test]
    #[cfg(target_os = "linux")]
    fn a_draft_has_no_name_while_it_is_written() {
        let folder = tempfile::tempdir().unwrap();
        let entries = || fs::read_dir(folder.path()).unwrap().count();
        let _draft = draft(folder.path(), |_| (entries() == 0).then_some(()).ok_or(anyhow::anyhow!("named"))).unwrap();
        assert_eq!(entries(), 1);
    }
}
