//! `--test`: the user's own program says what is interesting.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, bail};
use llc::child::{Child, Output};
use tempfile::TempDir;

use super::test::{Probe, Run, tail};

pub struct Script {
    program: PathBuf,
    arguments: Vec<OsString>,
    /// Each candidate has the input's name, in a folder of its own.
    file_name: OsString,
}

impl Script {
    pub fn new(program: PathBuf, arguments: Vec<OsString>, input: &Path) -> anyhow::Result<Script> {
        // As for llvm-reduce, a bare name may be a file in the working folder.
        let program = if program.is_file() { std::path::absolute(program)? } else { program };
        let file_name = if input.extension().is_some_and(|it| it == "mir") { input.file_name() } else { None };
        Ok(Script { program, arguments, file_name: file_name.unwrap_or("input.mir".as_ref()).to_owned() })
    }
}

impl Probe for Script {
    fn start(&self, text: &str, limit: Duration) -> anyhow::Result<Run> {
        let folder = TempDir::with_prefix("mirverify-")?;
        let candidate = folder.path().join(&self.file_name);
        fs::write(&candidate, text)?;
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).arg(candidate);
        let child = Child::spawn(command, b"", limit);
        Ok(Run::new(child.with_context(|| format!("cannot run {}", self.program.display()))?, Some(folder)))
    }

    fn judge(&mut self, _: &str, output: &Output) -> anyhow::Result<()> {
        if let Some(status) = output.status.filter(|status| !status.success()) {
            bail!("the test must exit with 0, and gave {status}{}{}", tail(&output.stdout), tail(&output.stderr));
        }
        Ok(())
    }
}
