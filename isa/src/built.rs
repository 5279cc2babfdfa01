//! The names in the tables that a build of LLVM has generated. They are read as text, and nothing is run.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use rustc_hash::{FxHashMap, FxHashSet};

/// How long a look at the build folders is cached. A server must notice new builds, but a run over a tree asks once
/// for every function.
const LOOK_AGAIN_AFTER: Duration = Duration::from_secs(2);

/// The build folders of a checkout.
#[derive(Debug)]
pub struct Build {
    /// The checkout's `llvm` folder.
    sources: PathBuf,
    folders: Vec<PathBuf>,
    by_target: Mutex<FxHashMap<String, Looked>>,
}

#[derive(Debug)]
struct Looked {
    at: Instant,
    /// With the time of the build.
    names: Option<(SystemTime, Arc<BuiltNames>)>,
}

/// The names of one target.
#[derive(Debug)]
pub struct BuiltNames {
    opcodes: FxHashSet<String>,
    /// Registers, classes, banks and sub-register indices, in lower case.
    registers: Option<FxHashSet<String>>,
}

impl BuiltNames {
    pub fn has_opcode(&self, name: &str) -> bool {
        self.opcodes.contains(name)
    }

    /// Whether there is such a register, class, bank or sub-register index. `None` if those have not been generated.
    pub fn has_register_name(&self, name: &str) -> Option<bool> {
        Some(self.registers.as_ref()?.contains(name))
    }
}

impl Build {
    pub fn new(sources: PathBuf, folders: Vec<PathBuf>) -> Build {
        Build { sources, folders, by_target: Mutex::default() }
    }

    /// `None` unless some folder has built the target since its sources last changed.
    pub(crate) fn names(&self, target: &str) -> Option<Arc<BuiltNames>> {
        let mut by_target = self.by_target.lock().unwrap_or_else(PoisonError::into_inner);
        if by_target.get(target).is_none_or(|looked| looked.at.elapsed() > LOOK_AGAIN_AFTER) {
            let names = self.look(target, by_target.remove(target).and_then(|looked| looked.names));
            by_target.insert(target.to_owned(), Looked { at: Instant::now(), names });
        }
        by_target[target].names.as_ref().map(|(_, names)| names.clone())
    }

    fn look(
        &self,
        target: &str,
        known: Option<(SystemTime, Arc<BuiltNames>)>,
    ) -> Option<(SystemTime, Arc<BuiltNames>)> {
        let (library, prefix) = match target {
            "PowerPC" => (target, "PPC"),
            "R600" => ("AMDGPU", target),
            _ => (target, target),
        };
        let library = Path::new("lib/Target").join(library);
        let table = |folder: &Path, name: &str| folder.join(&library).join(format!("{prefix}Gen{name}.inc"));
        // TableGen leaves a table alone if its text stays the same, so the build may be later than the table.
        let built_at = |folder: &Path| {
            let llc = folder.join("bin/llc").with_extension(std::env::consts::EXE_EXTENSION);
            let others = [modified(&table(folder, "RegisterInfo")), modified(&llc)];
            Some(others.into_iter().flatten().fold(modified(&table(folder, "InstrInfo"))?, SystemTime::max))
        };
        let (time, folder) = self.folders.iter().filter_map(|folder| Some((built_at(folder)?, folder))).max()?;
        let inputs = [&library, Path::new("include/llvm/Target")].map(|inputs| last_edit(&self.sources.join(inputs)));
        if inputs.iter().any(|&edited| edited > Some(time)) {
            return None;
        }
        if let Some(known) = known.filter(|(read_at, _)| *read_at == time) {
            return Some(known);
        }
        let opcodes = enumerators(&table(folder, "InstrInfo"));
        // The enumerations of registers have had a file of their own since LLVM 22.
        let registers =
            ["RegisterInfo", "RegisterInfoEnums", "RegisterBank"].map(|name| enumerators(&table(folder, name)));
        let registers: FxHashSet<_> = registers.iter().flatten().map(|name| mir_name(name)).collect();
        // A table that lacks its last enumerator is still being written.
        let registers = registers.contains("num_target_regs").then_some(registers);
        opcodes.contains("INSTRUCTION_LIST_END").then(|| (time, Arc::new(BuiltNames { opcodes, registers })))
    }
}

/// Also `None` for a named pipe, which would block its reader.
fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).ok().filter(|found| found.is_file())?.modified().ok()
}

/// When the TableGen sources in a folder were last changed.
fn last_edit(folder: &Path) -> Option<SystemTime> {
    let paths = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|it| it == "td")).filter_map(|path| modified(&path)).max()
}

/// The first word of each line of a table's first section, which holds its enumerations.
fn enumerators(table: &Path) -> FxHashSet<String> {
    let Some(file) = modified(table).and_then(|_| File::open(table).ok()) else { return FxHashSet::default() };
    let lines = BufReader::new(file).lines().map_while(Result::ok).take_while(|line| !line.starts_with("#endif"));
    let first_word = |line: String| line.split([' ', '\t', '=', ',']).find(|word| !word.is_empty()).map(str::to_owned);
    lines.filter_map(first_word).collect()
}

fn mir_name(enumerator: &str) -> String {
    let stem = ["RegClassID", "RegBankID"].iter().find_map(|suffix| enumerator.strip_suffix(suffix));
    stem.unwrap_or(enumerator).to_ascii_lowercase()
}
