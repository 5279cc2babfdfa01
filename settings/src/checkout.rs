//! Recognises a checkout of LLVM.

use std::fs;
use std::path::{Path, PathBuf};

use isa::Build;
use model::Setting;
use model::diagnostic::{Diagnostic, Severity};
use model::release::Release;
use verifier::File;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Checkout {
    root: PathBuf,
    /// Main has the suffix `git`, and is newer than the tables.
    pub release: Release,
}

impl Checkout {
    /// The one that holds `folder`, which is absolute.
    pub fn around(folder: &Path) -> Option<Checkout> {
        folder.ancestors().find_map(|root| Some(Checkout { release: release(root)?, root: root.to_owned() }))
    }

    pub fn build(&self) -> Build {
        Build::new(self.root.join("llvm"), self.build_folders())
    }

    /// Those at the root or in `llvm` whose names start with `build`, in the order of their paths.
    fn build_folders(&self) -> Vec<PathBuf> {
        let entries =
            [self.root.clone(), self.root.join("llvm")].into_iter().flat_map(fs::read_dir).flatten().flatten();
        let builds = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with("build"));
        let mut folders: Vec<_> = builds.map(|entry| entry.path()).collect();
        folders.sort();
        folders
    }
}

fn release(root: &Path) -> Option<Release> {
    // The version has had a file of its own since LLVM 19.
    let in_llvm = || fs::read_to_string(root.join("llvm/CMakeLists.txt"));
    let cmake = fs::read_to_string(root.join("cmake/Modules/LLVMVersion.cmake")).or_else(|_| in_llvm()).ok()?;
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

/// The llc in a build folder of the checkout that holds `file`.
fn built_llc(file: &Path) -> Option<PathBuf> {
    let file = file.canonicalize().or_else(|_| std::path::absolute(file)).ok()?;
    let folders = Checkout::around(&file)?.build_folders();
    let llc_in = |folder: &PathBuf| folder.join("bin/llc").with_extension(std::env::consts::EXE_EXTENSION);
    folders.iter().map(llc_in).find(|llc| llc.is_file())
}
