//! Remakes the bundled tables. It needs a C++ compiler and `zstd`.
//!
//!     cargo run -p mirverify-isa --example remake-tables -- llvm-config-21 llvm-config-22

use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use mirverify_isa::Description;
use mirverify_isa::facts::Facts;
use mirverify_isa::import::{Llvm, import, stored};

const TARGETS: &[&str] = &["AArch64", "AMDGPU", "ARM", "RISCV", "X86"];

fn main() {
    if let Err(error) = remake() {
        eprintln!("error: {error}");
        std::process::exit(1);
    }
}

fn remake() -> Result<(), Box<dyn Error>> {
    let llvms = env::args_os().skip(1).map(Llvm::open).collect::<Result<Vec<_>, _>>()?;
    if llvms.is_empty() {
        return Err("name the llvm-config of each release to bundle".into());
    }
    let store = tempfile::tempdir()?;
    for llvm in &llvms {
        let outcomes = import(llvm, TARGETS, store.path(), |step| eprintln!("LLVM {}: {step}", llvm.version()))?;
        let imported = outcomes.into_iter().collect::<Result<Vec<_>, _>>()?;
        if let Some(warning) = imported.iter().find_map(|target| target.warning) {
            return Err(warning.into());
        }
        let standard = Facts::standard(Description::load(&imported[0].path)?);
        fs::write(store.path().join(format!("{}-{}.isa", standard.name, standard.release)), standard.pack()?)?;
    }

    let mut zstd = Command::new("zstd");
    zstd.args(["-19", "--quiet", "--force", "--output-dir-flat"])
        .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tables"));
    zstd.args(stored(store.path())?.iter().map(|file| &file.path));
    match zstd.status().map_err(|error| format!("cannot run zstd: {error}"))? {
        status if status.success() => Ok(()),
        status => Err(format!("zstd failed: {status}").into()),
    }
}
