//! An LLVM, as its `llvm-config` describes it.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::{ImportError, OLDEST_RELEASE, run};

#[derive(Clone, Debug)]
pub struct Llvm {
    config: PathBuf,
    version: String,
    release: u32,
    targets: Vec<String>,
}

impl Llvm {
    /// `path` is `llvm-config` itself, which may be on `PATH`, or an install or build directory.
    pub fn open(path: impl AsRef<Path>) -> Result<Llvm, ImportError> {
        let path = path.as_ref();
        let config = if path.is_dir() { path.join("bin/llvm-config") } else { path.into() };
        let mut llvm = Llvm { config, version: String::new(), release: 0, targets: Vec::new() };
        llvm.version = llvm.ask("--version")?;
        let major = llvm.version.split_once('.').and_then(|(major, _)| major.parse().ok());
        llvm.release = major.ok_or_else(|| ImportError::NotLlvmConfig(llvm.config.clone()))?;
        if llvm.release < OLDEST_RELEASE {
            return Err(ImportError::TooOld(llvm.release));
        }
        llvm.targets = llvm.ask("--targets-built")?.split_whitespace().map(String::from).collect();
        if let Some(position) = llvm.targets.iter().position(|target| target == "AMDGPU") {
            llvm.targets.insert(position + 1, "R600".into());
        }
        Ok(llvm)
    }

    /// Such as `22.1.8` or `23.0.0git`.
    pub fn version(&self) -> &str {
        &self.version
    }

    pub fn release(&self) -> u32 {
        self.release
    }

    pub fn targets(&self) -> &[String] {
        &self.targets
    }

    /// The wanted targets as LLVM spells them, each once; all of them if none is wanted.
    pub fn select(&self, wanted: &[impl AsRef<str>]) -> Result<Vec<&str>, ImportError> {
        let is = |target: &str, name: &dyn AsRef<str>| target.eq_ignore_ascii_case(name.as_ref());
        if let Some(name) = wanted.iter().find(|name| !self.targets.iter().any(|target| is(target, name))) {
            return Err(ImportError::UnknownTarget { name: name.as_ref().into(), known: self.targets.clone() });
        }
        let all = self.targets.iter().map(String::as_str);
        Ok(all.filter(|target| wanted.is_empty() || wanted.iter().any(|name| is(target, name))).collect())
    }

    /// The name under which LLVM builds the target.
    pub(super) fn library_of(target: &str) -> &str {
        if target == "R600" { "AMDGPU" } else { target }
    }

    pub(super) fn compiler_flags(&self) -> Result<Vec<String>, ImportError> {
        let folder = PathBuf::from(self.ask("--includedir")?);
        if !folder.join("llvm/CodeGen/TargetInstrInfo.h").is_file() {
            return Err(ImportError::NoHeaders { folder, release: self.release });
        }
        let mut flags = split_flags(&self.ask("--cxxflags")?);
        // Some of LLVM's classes have more members when assertions are on.
        if self.ask("--assertion-mode")? == "OFF" {
            flags.push("-DNDEBUG".into());
        }
        Ok(flags)
    }

    pub(super) fn library_folder(&self) -> Result<PathBuf, ImportError> {
        self.ask("--libdir").map(PathBuf::from)
    }

    /// How the components can be linked, and [the arguments](Self::libraries_as) to do it. Static libraries are
    /// preferred, because the shared one hides AMDGPU's own functions.
    pub(super) fn libraries(&self, components: &[String]) -> Result<(&'static str, Vec<String>), ImportError> {
        let mut complaint = None;
        for linkage in ["--link-static", "--link-shared"] {
            match self.libraries_as(linkage, components)? {
                Ok(libraries) => return Ok((linkage, libraries)),
                Err(log) => _ = complaint.get_or_insert(log),
            }
        }
        Err(ImportError::NoLibraries { log: complaint.unwrap_or_default(), release: self.release })
    }

    /// The linker's arguments for the components and the system libraries that they need, or what is missing.
    pub(super) fn libraries_as(
        &self,
        linkage: &str,
        components: &[String],
    ) -> Result<Result<Vec<String>, String>, ImportError> {
        let options = [linkage, "--libs", "--system-libs"];
        Ok(self
            .query(options.into_iter().chain(components.iter().map(String::as_str)))?
            .map(|flags| split_flags(&flags)))
    }

    fn ask(&self, option: &str) -> Result<String, ImportError> {
        self.query([option])?.map_err(|_| ImportError::NotLlvmConfig(self.config.clone()))
    }

    fn query<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Result<Result<String, String>, ImportError> {
        let answer = run(Command::new(&self.config).args(arguments))
            .map_err(|cause| ImportError::NoLlvmConfig { path: self.config.clone(), cause })?;
        Ok(answer.map(|bytes| String::from_utf8_lossy(&bytes).trim().into()))
    }
}

/// llvm-config does not quote, so a word that starts neither an option nor a path is the rest of a path with spaces.
fn split_flags(text: &str) -> Vec<String> {
    let mut flags = Vec::<String>::new();
    for word in text.split_whitespace() {
        match flags.last_mut() {
            Some(last) if !word.starts_with(['-', '/']) && last.contains('/') => last.extend([" ", word]),
            _ => flags.push(word.into()),
        }
    }
    flags
}

#[cfg(test)]
mod tests {
    #[test]
    fn paths_with_spaces_stay_whole() {
        let flags = super::split_flags("-I/my llvm/include  -std=c++17\n/usr/lib/libz3.so -framework Foundation");
        assert_eq!(flags, ["-I/my llvm/include", "-std=c++17", "/usr/lib/libz3.so", "-framework", "Foundation"]);
    }
}
