//! Where a reduction's result goes.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use same_file::Handle;

use crate::{replace, terminal};

pub enum Output {
    Stdout,
    Stderr,
    /// It can be replaced with each better result.
    File(PathBuf),
    /// A pipe, a device or an open file, which takes only the last.
    Stream(PathBuf),
}

impl Output {
    /// Refuses a `path` that is one of the files that the reduction `needs`. Each comes with its name for the error.
    pub fn new(path: Option<PathBuf>, needs: &[(&str, &Path)]) -> anyhow::Result<Output> {
        let Some(path) = path.filter(|path| path.as_os_str() != "-") else { return Ok(Output::Stdout) };
        ensure!(!path.is_dir(), "{} is a folder", path.display());
        if !path.exists() {
            return Ok(Output::File(path));
        }
        if !path.is_file() {
            return Ok(Output::Stream(path));
        }
        let file = Handle::from_path(&path).with_context(|| format!("cannot write {}", path.display()))?;
        let is_file = |other: io::Result<Handle>| other.is_ok_and(|other| other == file);
        for &(what, other) in needs {
            let is_stdin = other.as_os_str() == "-";
            let is_same =
                if is_stdin { is_file(Handle::stdin()) } else { other.is_file() && is_file(Handle::from_path(other)) };
            ensure!(!is_same, "the output must not be {what}");
        }
        // A name such as `/dev/stdout` leads to a file that the shell has opened, which may hold other output too.
        Ok(if is_file(Handle::stdout()) {
            Output::Stdout
        } else if is_file(Handle::stderr()) {
            Output::Stderr
        } else if path.starts_with("/dev/fd") || path.starts_with("/proc") {
            Output::Stream(path)
        } else {
            Output::File(path)
        })
    }

    /// The file is never half written, whenever the run ends.
    pub fn keep(&self, text: &str) -> anyhow::Result<()> {
        let Output::File(path) = self else { return Ok(()) };
        replace::write_file(path, text).with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn finish(&self, text: &str) -> anyhow::Result<()> {
        match self {
            Output::Stdout => Ok(terminal::print_source(text)?),
            Output::Stderr => Ok(io::stderr().write_all(text.as_bytes())?),
            Output::File(_) => self.keep(text),
            Output::Stream(path) => {
                let written = File::options().append(true).open(path).and_then(|mut it| it.write_all(text.as_bytes()));
                written.with_context(|| format!("cannot write {}", path.display()))
            }
        }
    }
}
