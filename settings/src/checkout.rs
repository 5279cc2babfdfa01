//! Recognises a checkout of LLVM.

use std::fs;
use std::path::Path;

/// The major version of the checkout whose root is `folder`.
pub(crate) fn release(folder: &Path) -> Option<u32> {
    let cmake = fs::read_to_string(folder.join("cmake/Modules/LLVMVersion.cmake")).ok()?;
    cmake.lines().find_map(|line| {
        let value = line.trim().strip_prefix("set(LLVM_VERSION_MAJOR")?;
        value.split_once(')')?.0.trim().parse().ok()
    })
}
