//! Adds to the bundled tables, or replaces or drops some. It needs `zstd`, and for an LLVM a C++ compiler.
//!
//!     cargo run -p mirverify-isa --example remake-tables -- [--target=NAME]... [--drop=RELEASE]... [SOURCE]...
//!
//! A source is an `llvm-config`, an imported description (`.isa`), or the extractor's output (`.json`). Of an LLVM,
//! the targets that `--target` names are taken, or else all. Whatever no source has stays as it is.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use mirverify_isa::facts::Facts;
use mirverify_isa::import::{Llvm, import};
use mirverify_isa::{Description, bundle};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// A target may amend a standard opcode, so the standard description is always made from the same one.
const SOURCE_OF_STANDARD: &str = "AArch64";
const EXTENSION: &str = ".isa.zst";

fn main() {
    if let Err(error) = remake() {
        eprintln!("error: {error}");
        std::process::exit(1);
    }
}

fn remake() -> Result<()> {
    let (mut targets, mut dropped, mut sources) = (Vec::new(), Vec::new(), Vec::new());
    for argument in env::args().skip(1) {
        match argument.split_once('=') {
            Some(("--target", name)) => targets.push(name.to_owned()),
            Some(("--drop", release)) => dropped.push(release.parse()?),
            _ => sources.push(PathBuf::from(argument)),
        }
    }
    if sources.is_empty() && dropped.is_empty() {
        return Err("name the llvm-config of each release to bundle".into());
    }

    let mut by_target = BTreeMap::<String, Vec<Vec<u8>>>::new();
    for source in &sources {
        for file in read(source, &targets).map_err(|error| format!("{}: {error}", source.display()))? {
            let description = Description::from_bytes(&*file)?;
            by_target.entry(description.name().into()).or_default().push(file);
            if description.name() == SOURCE_OF_STANDARD {
                by_target.entry(Facts::STANDARD.into()).or_default().push(Facts::standard(description).pack()?);
            }
        }
    }
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tables");
    if !dropped.is_empty() {
        for entry in fs::read_dir(&folder)? {
            if let Some(target) = entry?.file_name().to_string_lossy().strip_suffix(EXTENSION) {
                by_target.entry(target.into()).or_default();
            }
        }
    }
    for (name, files) in by_target {
        update(&folder.join(name + EXTENSION), files, &dropped)?;
    }
    Ok(())
}

/// The description files that a source gives.
fn read(source: &Path, targets: &[String]) -> Result<Vec<Vec<u8>>> {
    match source.extension().and_then(|extension| extension.to_str()) {
        Some("isa") => return Ok(vec![fs::read(source)?]),
        Some("json") => return Ok(vec![bundle::pack_output(&fs::read(source)?)?]),
        _ => {}
    }
    let (llvm, store) = (Llvm::open(source)?, tempfile::tempdir()?);
    let mut files = Vec::new();
    for outcome in import(&llvm, targets, store.path(), |step| eprintln!("LLVM {}: {step}", llvm.version()))? {
        let imported = outcome?;
        if let Some(warning) = imported.warning {
            return Err(warning.into());
        }
        files.push(fs::read(imported.path)?);
    }
    Ok(files)
}

fn update(path: &Path, mut files: Vec<Vec<u8>>, dropped: &[u32]) -> Result<()> {
    if path.exists() {
        files.insert(0, zstd(&["--decompress"], path)?);
    }
    let Some(merged) = bundle::merge(&files, dropped)? else { return Ok(fs::remove_file(path)?) };
    let plain = tempfile::NamedTempFile::new()?;
    fs::write(&plain, &merged)?;
    let compressed = zstd(&["-19"], plain.path())?;
    eprintln!("{}: {} bytes, and {} in the program", path.display(), compressed.len(), merged.len());
    Ok(fs::write(path, compressed)?)
}

fn zstd(options: &[&str], path: &Path) -> Result<Vec<u8>> {
    let output = Command::new("zstd").arg("--stdout").args(options).arg(path).output();
    match output.map_err(|error| format!("cannot run zstd: {error}"))? {
        output if output.status.success() => Ok(output.stdout),
        output => Err(format!("zstd failed: {}", String::from_utf8_lossy(&output.stderr)).into()),
    }
}
