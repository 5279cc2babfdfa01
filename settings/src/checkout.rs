//! Recognises a checkout of LLVM.

use std::fs;
use std::path::{Path, PathBuf};

use model::Setting;
use model::diagnostic::{Diagnostic, Severity};
use model::release::Release;
use verifier::File;

/// The release of the checkout whose root is `folder`. Main has the suffix `git`, and is newer than the tables.
pub(crate) fn release(folder: &Path) -> Option<Release> {
    let cmake = fs::read_to_string(folder.join("cmake/Modules/LLVMVersion.cmake")).ok()?;
    let value = |name: &str| {
        let rest = cmake.lines().find_map(|line| line.trim().strip_prefix("set(LLVM_VERSION_")?.strip_prefix(name))?;
        Some(rest.split_once(')')?.0.trim().trim_matches('"'))
    };
    Some(Release { number: value("MAJOR")?.parse().ok()?, is_newer: value("SUFFIX") == Some("git") })
}

/// If `found` holds for a tree that is newer than the tables, and that tree has a built llc, says once how to use it.
pub fn suggest_llc(file: &File, path: &Path, found: &mut [Diagnostic]) {
    let is_uncertain = |found: &&mut Diagnostic| match found.severity() {
        Severity::Error => false,
        Severity::Warning => found.rule.severity == Severity::Error || found.rule.name == "undescribed-name",
        Severity::Note => found.rule.name == "missing-description",
    };
    if file.release().is_newer
        && let Some(first) = found.iter_mut().find(is_uncertain)
        && let Some(llc) = built_llc(path)
    {
        let setting = file.options.interface.name(Setting::Llc);
        first.message.push_str(&format!("; `{setting}={}` gives the verdict of your tree", llc.display()));
    }
}

/// The llc in the usual build folder of the checkout that holds `file`.
fn built_llc(file: &Path) -> Option<PathBuf> {
    let file = file.canonicalize().or_else(|_| std::path::absolute(file)).ok()?;
    let root = file.ancestors().find(|folder| release(folder).is_some())?;
    Some(root.join("build/bin/llc").with_extension(std::env::consts::EXE_EXTENSION)).filter(|llc| llc.is_file())
}
