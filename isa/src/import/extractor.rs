//! Builds and runs the C++ program in `extractor/`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, slice};

use serde::de::DeserializeOwned;
use tempfile::TempDir;

use super::probes::{CORE, PROBES, Probe};
use super::{ImportError, Llvm, Step, cannot_write, run};
use crate::facts::Facts;

pub(super) struct Extractor {
    folder: TempDir,
    /// The probes that are not part of the program.
    left_out: Vec<Loss>,
}

/// A probe that gave no facts.
#[derive(Clone)]
pub(super) struct Loss {
    pub probe: &'static Probe,
    pub reason: String,
}

impl Extractor {
    pub fn build(llvm: &Llvm, targets: &[&str], progress: &mut dyn FnMut(Step<'_>)) -> Result<Self, ImportError> {
        // Everything that may be missing is asked for before the slow steps.
        let flags = llvm.compiler_flags()?;
        let mut components: Vec<_> =
            targets.iter().map(|target| Llvm::library_of(target).to_lowercase() + "codegen").collect();
        components.push("mirparser".into());
        let (linkage, mut libraries) = llvm.libraries(&components)?;
        let (mut probes, mut left_out) = (Vec::new(), Vec::new());
        for probe in PROBES.iter().filter(|probe| targets.iter().any(|target| probe.is_for(target))) {
            if !probe.components.is_empty() {
                let more: Vec<_> =
                    components.iter().cloned().chain(probe.components.iter().map(|&it| it.into())).collect();
                match llvm.libraries_as(linkage, &more)? {
                    Ok(found) => (components, libraries) = (more, found),
                    Err(log) => {
                        left_out.push(Loss::new(
                            probe,
                            "needs a library that is not built (building llvm-mc builds it)",
                            &log,
                        ));
                        continue;
                    }
                }
            }
            probes.push(probe);
        }

        let folder = tempfile::tempdir().map_err(cannot_write(&env::temp_dir()))?;
        write_sources(folder.path(), targets).map_err(cannot_write(folder.path()))?;
        let tools = Tools { folder: folder.path(), flags, library_folder: llvm.library_folder()?, libraries };
        progress(Step::Compiling);
        // LLVM's headers take most of the time, so at first all is compiled as one file.
        let whole = tools.compile("whole", true, &probes)?;
        if whole.is_ok() {
            progress(Step::Linking);
        }
        if !matches!(whole.map(|object| tools.link(&[object])), Ok(Ok(()))) {
            left_out.extend(tools.build_piece_by_piece(&probes)?);
        }
        Ok(Self { folder, left_out })
    }

    pub fn run(&self, target: &str) -> Result<(Facts, Vec<Loss>), ImportError> {
        let mut facts: Facts =
            self.ask(target, "tables").map_err(|log| ImportError::Extract { target: target.into(), log })?;
        let mut losses = Vec::new();
        for probe in PROBES.iter().filter(|probe| probe.is_for(target)) {
            let answer = match self.left_out.iter().find(|loss| loss.probe.name == probe.name) {
                Some(loss) => Err(loss.clone()),
                None => self.ask(target, probe.name).map_err(|log| Loss::new(probe, "failed", &log)),
            };
            match answer {
                Ok(supplement) => facts.add(supplement),
                Err(loss) => losses.push(loss),
            }
        }
        Ok((facts, losses))
    }

    fn ask<T: DeserializeOwned>(&self, target: &str, probe: &str) -> Result<T, String> {
        let mut command = Command::new(self.folder.path().join("extract"));
        let json =
            run(command.current_dir(&self.folder).args([target, probe])).map_err(|error| error.to_string())??;
        serde_json::from_slice(&json).map_err(|error| error.to_string())
    }
}

impl Loss {
    fn new(probe: &'static Probe, what_happened: &str, log: &str) -> Loss {
        let is_telling = |line: &&str| line.contains("error") || line.contains("undefined");
        let line = log.lines().find(is_telling).or(log.lines().next()).unwrap_or_default();
        Loss { probe, reason: format!("{what_happened}: {}", line.trim()) }
    }
}

fn write_sources(folder: &Path, targets: &[&str]) -> std::io::Result<()> {
    fs::create_dir(folder.join("probes"))?;
    for (name, text) in CORE {
        fs::write(folder.join(name), text)?;
    }
    for probe in PROBES {
        fs::write(folder.join(format!("probes/{}.cpp", probe.name)), probe.source)?;
    }
    let list = targets.iter().map(|target| format!("TARGET({target}, {})\n", Llvm::library_of(target)));
    fs::write(folder.join("targets.def"), list.collect::<String>())
}

/// The compiler, set up for one LLVM.
struct Tools<'a> {
    folder: &'a Path,
    flags: Vec<String>,
    library_folder: PathBuf,
    libraries: Vec<String>,
}

impl Tools<'_> {
    /// Builds the program with as many of the probes as will compile and link, and returns the others.
    fn build_piece_by_piece(&self, probes: &[&'static Probe]) -> Result<Vec<Loss>, ImportError> {
        let core = self.compile("core", true, &[])?.map_err(ImportError::Compile)?;
        self.link(slice::from_ref(&core))?;
        let (mut objects, mut left_out) = (vec![core], Vec::new());
        for &probe in probes {
            match self.compile(probe.name, false, &[probe])? {
                Ok(object) => objects.push(object),
                Err(log) => {
                    left_out.push(Loss::new(probe, "does not compile against this LLVM", &log));
                    continue;
                }
            }
            if let Err(ImportError::Link { log, .. }) = self.link(&objects) {
                left_out.push(Loss::new(probe, "does not link", &log));
                objects.pop();
            }
        }
        // A link that fails removes the program.
        self.link(&objects).map(|()| left_out)
    }

    /// The object file, or the compiler's complaint.
    fn compile(&self, name: &str, has_core: bool, probes: &[&Probe]) -> Result<Result<PathBuf, String>, ImportError> {
        let core = if has_core { vec!["extract".to_owned(), "tables".to_owned()] } else { Vec::new() };
        let files = core.into_iter().chain(probes.iter().map(|probe| format!("probes/{}", probe.name)));
        let (source, object) = (self.folder.join(format!("{name}.unit.cpp")), self.folder.join(format!("{name}.o")));
        let text: String = files.map(|file| format!("#include \"{file}.cpp\"\n")).collect();
        fs::write(&source, text).map_err(cannot_write(self.folder))?;
        let mut compile = compiler();
        compile.args(&self.flags).args(["-O1", "-w", "-c"]).arg(source).arg("-o").arg(&object);
        let folder = format!("{}/", self.folder.display());
        Ok(run_compiler(&mut compile)?.map(|_| object).map_err(|log| log.replace(&folder, "")))
    }

    fn link(&self, objects: &[PathBuf]) -> Result<(), ImportError> {
        let mut link = compiler();
        link.args(objects).arg("-o").arg(self.folder.join("extract")).arg("-L").arg(&self.library_folder);
        link.args(["-Xlinker", "-rpath", "-Xlinker"]).arg(&self.library_folder);
        if cfg!(all(target_os = "linux", target_arch = "x86_64")) {
            // GNU ld 2.40 relaxes some of conda-forge's code into a jump to data.
            link.arg("-Wl,--no-relax");
        }
        let mut missing = Vec::new();
        for library in &self.libraries {
            match locate(library, &self.library_folder) {
                Some(argument) => _ = link.arg(argument),
                None => missing.push(library.clone()),
            }
        }
        run_compiler(&mut link)?.map(drop).map_err(|log| ImportError::Link { log, missing })
    }
}

/// `CXX` may have several words, as in `ccache g++`.
fn compiler() -> Command {
    let setting = env::var("CXX").unwrap_or_default();
    let mut words = setting.split_whitespace();
    let mut command = Command::new(words.next().unwrap_or("c++"));
    command.args(words);
    command
}

fn run_compiler(command: &mut Command) -> Result<Result<Vec<u8>, String>, ImportError> {
    run(command)
        .map_err(|cause| ImportError::NoCompiler { compiler: command.get_program().display().to_string(), cause })
}

/// The linker's argument for a library, or `None` if it is not installed.
///
/// llvm-config names every library that any part of LLVM uses. We need few of them, and for those the file that
/// programs load at run time will do, so the user does not have to install development packages for them all.
fn locate(library: &str, llvm_folder: &Path) -> Option<String> {
    let Some(name) = library.strip_prefix("-l") else {
        return (!library.starts_with('/') || Path::new(library).exists()).then(|| library.into());
    };
    if !cfg!(target_os = "linux") || name.starts_with("LLVM") {
        return Some(library.into());
    }
    // The compiler answers with a whole path only for a file that it finds.
    let exists = |file: &String| {
        let answer = run(compiler().arg(format!("-print-file-name={file}")));
        llvm_folder.join(file).exists() || matches!(answer, Ok(Ok(path)) if path.starts_with(b"/"))
    };
    let suffixes = ["so".into(), "so.1".into(), "a".into()].into_iter().chain((2..10).map(|abi| format!("so.{abi}")));
    suffixes.map(|suffix| format!("lib{name}.{suffix}")).find(exists).map(|file| format!("-l:{file}"))
}
