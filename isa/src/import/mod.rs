//! Makes descriptions from an installed LLVM, or from a build directory.
//!
//! ```no_run
//! use mirverify_isa::import::{Llvm, import};
//!
//! let llvm = Llvm::open("/usr/lib/llvm-19")?;
//! for outcome in import(&llvm, &["AMDGPU"], "store".as_ref(), |step| eprintln!("{step}"))? {
//!     println!("wrote {}", outcome?.path.display());
//! }
//! # Ok::<(), mirverify_isa::import::ImportError>(())
//! ```

mod extractor;
mod llvm;
mod probes;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fmt, fs};

use self::extractor::{Extractor, Loss};
pub use self::llvm::Llvm;
use crate::PackError;

/// The oldest release that the extractor builds against.
pub const OLDEST_RELEASE: u32 = 19;

const EXTENSION: &str = ".isa";

/// What an import is about to do. There are two steps, and one more for each target.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Step<'a> {
    Compiling,
    Linking,
    Extracting(&'a str),
}

impl fmt::Display for Step<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Compiling => write!(f, "compiling the extractor"),
            Self::Linking => write!(f, "linking the extractor"),
            Self::Extracting(target) => write!(f, "extracting {target}"),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error("cannot run {}: {cause}\n\
         give the path of llvm-config, or of an LLVM install or build directory that has bin/llvm-config", path.display())]
    NoLlvmConfig { path: PathBuf, cause: io::Error },
    #[error("{} does not answer as llvm-config does", .0.display())]
    NotLlvmConfig(PathBuf),
    #[error("this is LLVM {0}, and importing needs LLVM {OLDEST_RELEASE} or later")]
    TooOld(u32),
    #[error("this LLVM has no target `{name}`; it has {}", known.join(", "))]
    UnknownTarget { name: String, known: Vec<String> },
    #[error("cannot run the C++ compiler `{compiler}`: {cause}\ninstall g++ or clang++, or name a compiler in CXX")]
    NoCompiler { compiler: String, cause: io::Error },
    #[error("LLVM's headers are not in {}\n\
         install its development package (llvm-{release}-dev on Debian, llvmdev on conda-forge)", folder.display())]
    NoHeaders { folder: PathBuf, release: u32 },
    #[error(
        "LLVM's libraries are missing:\n{log}\n\
         install its development package (llvm-{release}-dev on Debian, llvmdev on conda-forge), \
         or build llc and llvm-mc in its build directory"
    )]
    NoLibraries { log: String, release: u32 },
    #[error("the extractor does not compile against this LLVM, whose interfaces may have changed:\n{0}")]
    Compile(String),
    #[error("the extractor does not link:\n{log}{}", install_hint(missing))]
    Link { log: String, missing: Vec<String> },
    #[error("the extractor failed on {target}:\n{log}")]
    Extract { target: String, log: String },
    #[error("cannot pack {target}: {cause}")]
    Pack { target: String, cause: PackError },
    #[error("cannot write to {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
}

fn install_hint(libraries: &[String]) -> String {
    match libraries {
        [] => String::new(),
        _ => format!("\nLLVM may need these libraries; install their development packages: {}", libraries.join(", ")),
    }
}

/// A description in a store.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Stored {
    pub target: String,
    pub release: u32,
    pub path: PathBuf,
}

/// A description that was just written.
#[derive(Clone, Debug)]
pub struct Imported {
    pub target: String,
    pub path: PathBuf,
    /// The facts that could not be extracted from this LLVM, for the user to read.
    pub warning: Option<&'static str>,
}

/// Writes `TARGET-RELEASE.isa` into the folder `store` for each of `targets`, or for all if there are none. Names may
/// be in any case. A file is replaced in one step, and a target that fails does not stop the others.
pub fn import(
    llvm: &Llvm,
    targets: &[impl AsRef<str>],
    store: &Path,
    mut progress: impl FnMut(Step<'_>),
) -> Result<Vec<Result<Imported, ImportError>>, ImportError> {
    let targets = llvm.select(targets)?;
    fs::create_dir_all(store).map_err(cannot_write(store))?;
    let extractor = Extractor::build(llvm, &targets, &mut progress)?;
    let import_one = |target: &str| {
        progress(Step::Extracting(target));
        let (facts, losses) = extractor.run(target)?;
        let bytes = facts.pack().map_err(|cause| ImportError::Pack { target: target.into(), cause })?;
        let path = store.join(format!("{target}-{}{EXTENSION}", facts.release));
        replace(&path, store, &bytes).map_err(cannot_write(&path))?;
        Ok(Imported { target: target.into(), path, warning: warning(target, &losses) })
    };
    Ok(targets.into_iter().map(import_one).collect())
}

/// Lists a store by its file names, so that only the descriptions that are needed have to be loaded. A store that
/// does not exist is empty.
pub fn stored(store: &Path) -> io::Result<Vec<Stored>> {
    let entries = match fs::read_dir(store) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?.collect::<io::Result<Vec<_>>>()?,
    };
    let describe = |path: PathBuf| {
        let (target, release) = path.file_name()?.to_str()?.strip_suffix(EXTENSION)?.rsplit_once('-')?;
        Some(Stored { target: target.into(), release: release.parse().ok()?, path })
    };
    let mut found: Vec<_> = entries.iter().filter_map(|entry| describe(entry.path())).collect();
    found.sort();
    Ok(found)
}

/// The text is kept until the program ends, as the description is.
fn warning(target: &str, losses: &[Loss]) -> Option<&'static str> {
    let lines = losses
        .iter()
        .map(|Loss { probe, reason }| format!("\n  {}, as the probe `{}` {reason}", probe.facts, probe.name));
    let text = || format!("{target} was imported without these facts:{}", lines.collect::<String>());
    (!losses.is_empty()).then(|| &*text().leak())
}

fn replace(path: &Path, folder: &Path, bytes: &[u8]) -> io::Result<()> {
    // Created as any other file is, so that a store can be shared: a plain temporary file is private.
    let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

fn cannot_write(path: &Path) -> impl FnOnce(io::Error) -> ImportError {
    move |cause| ImportError::Write { path: path.into(), cause }
}

/// What a program printed, or, if it failed, the start of its complaint.
fn run(command: &mut Command) -> io::Result<Result<Vec<u8>, String>> {
    const LOG_LINES: usize = 20;

    let output = command.stdin(Stdio::null()).output()?;
    if output.status.success() {
        return Ok(Ok(output.stdout));
    }
    let log = String::from_utf8_lossy(&output.stderr).lines().take(LOG_LINES).collect::<Vec<_>>().join("\n");
    Ok(Err(if log.is_empty() { output.status.to_string() } else { log }))
}
