//! Builds and runs the C++ program in `extractor/`.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

use super::{ImportError, Llvm, Step, cannot_write, run};
use crate::facts::Facts;

macro_rules! sources {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../extractor/", $name)))),*] };
}

const SOURCES: &[(&str, &str)] = &sources!(
    "extract.cpp",
    "probe.h",
    "survey.h",
    "aarch64.h",
    "amdgpu.h",
    "availability.h",
    "amdgpu-operand-anchors.tsv"
);

pub(super) struct Extractor {
    folder: TempDir,
}

impl Extractor {
    pub fn build(llvm: &Llvm, targets: &[&str], progress: &mut dyn FnMut(Step<'_>)) -> Result<Self, ImportError> {
        let mut list: String = targets.iter().map(|target| format!("TARGET({target})\n")).collect();
        let mut components: Vec<_> = targets.iter().map(|target| target.to_lowercase() + "codegen").collect();
        components.push("mirparser".into());
        if targets.contains(&"AMDGPU") {
            list += "#define WITH_AMDGPU\n";
            components.extend(["amdgpuasmparser".into(), "amdgpudisassembler".into()]);
        }
        // Everything that may be missing is asked for before the slow steps.
        let (flags, libraries) = (llvm.compiler_flags()?, llvm.libraries(&components)?);
        let library_folder = llvm.library_folder()?;

        let folder = tempfile::tempdir().map_err(cannot_write(&env::temp_dir()))?;
        let file = |name| folder.path().join(name);
        for (name, text) in SOURCES.iter().chain([&("targets.def", list.as_str())]) {
            fs::write(folder.path().join(name), text).map_err(cannot_write(folder.path()))?;
        }

        progress(Step::Compiling);
        let mut compile = compiler();
        compile.args(flags).args(["-O1", "-w", "-c"]).arg(file("extract.cpp")).arg("-o").arg(file("extract.o"));
        run_compiler(&mut compile)?.map_err(ImportError::Compile)?;

        progress(Step::Linking);
        let mut link = compiler();
        link.arg(file("extract.o")).arg("-o").arg(file("extract")).arg("-L").arg(&library_folder);
        link.args(["-Xlinker", "-rpath", "-Xlinker"]).arg(&library_folder);
        if cfg!(all(target_os = "linux", target_arch = "x86_64")) {
            // GNU ld 2.40 relaxes some of conda-forge's code into a jump to data.
            link.arg("-Wl,--no-relax");
        }
        let mut missing = Vec::new();
        for library in libraries {
            match locate(&library, &library_folder) {
                Some(argument) => _ = link.arg(argument),
                None => missing.push(library),
            }
        }
        run_compiler(&mut link)?.map_err(|log| ImportError::Link { log, missing })?;
        Ok(Self { folder })
    }

    pub fn run(&self, target: &str) -> Result<Facts, ImportError> {
        let failed = |log: String| ImportError::Extract { target: target.into(), log };
        let mut command = Command::new(self.folder.path().join("extract"));
        command.arg(target).arg(self.folder.path().join("amdgpu-operand-anchors.tsv"));
        let json = run(&mut command).map_err(|error| failed(error.to_string()))?.map_err(failed)?;
        serde_json::from_slice(&json).map_err(|error| failed(error.to_string()))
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
    ["so", "so.1", "a"]
        .map(|suffix| format!("lib{name}.{suffix}"))
        .into_iter()
        .find(exists)
        .map(|file| format!("-l:{file}"))
}
