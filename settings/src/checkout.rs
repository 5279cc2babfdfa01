//! Recognises a checkout of LLVM.

use std::fs;
use std::path::{Path, PathBuf};

use model::release::Release;

/// The release of the checkout whose root is `folder`. Main has the suffix `git`, and has moved on.
pub(crate) fn release(folder: &Path) -> Option<Release> {
    let cmake = fs::read_to_string(folder.join("cmake/Modules/LLVMVersion.cmake")).ok()?;
    let value = |name: &str| {
        let rest = cmake.lines().find_map(|line| line.trim().strip_prefix("set(LLVM_VERSION_")?.strip_prefix(name))?;
        Some(rest.split_once(')')?.0.trim().trim_matches('"'))
    };
    let mut release = Release::from(value("MAJOR")?.parse::<u32>().ok()?);
    release.has_moved_on = value("SUFFIX") == Some("git");
    Some(release)
}

/// The llc in the usual build folder of the checkout that holds `file`.
pub(crate) fn built_llc(file: &Path) -> Option<PathBuf> {
    let file = file.canonicalize().or_else(|_| std::path::absolute(file)).ok()?;
    let root = file.ancestors().find(|folder| release(folder).is_some())?;
    Some(root.join("build/bin/llc").with_extension(std::env::consts::EXE_EXTENSION)).filter(|llc| llc.is_file())
}
