//! The user's own llc, which has the last word on errors.
//!
//! It is only ever named by the user: no file in a repository can have a program run.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fmt, io};

use verifier::File;

use crate::child::{Child, Stream};
use crate::oracle::{Answer, Opinion};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Llc {
    program: PathBuf,
    time_limit: Duration,
}

/// The program cannot be run, or is no llc.
#[derive(Debug)]
pub struct Unusable(String);

impl fmt::Display for Unusable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Unusable {}

impl Llc {
    pub const VARIABLE: &str = "MIRVERIFY_LLC";
    pub const DEFAULT_SECONDS: u64 = 60;

    /// The one that the user has `named`, or else that in [`Self::VARIABLE`]. An empty name is none. A run that takes
    /// more than `seconds` is stopped.
    pub fn chosen(named: Option<PathBuf>, seconds: u64) -> Option<Llc> {
        let program = named.or_else(|| env::var_os(Llc::VARIABLE).map(PathBuf::from));
        let program = program.filter(|program| !program.as_os_str().is_empty())?;
        Some(Llc { program, time_limit: Duration::from_secs(seconds) })
    }

    /// The same llc, with another limit for a run.
    pub fn within(&self, time_limit: Duration) -> Llc {
        Llc { program: self.program.clone(), time_limit }
    }

    pub fn program(&self) -> &Path {
        &self.program
    }

    pub fn opinion(&self, file: &File) -> Result<Opinion, Unusable> {
        Opinion::of(file, &mut |arguments, text| self.ask(arguments, text)).map_err(|error| self.unusable(error))
    }

    /// Starts llc with `input` on its standard input.
    pub fn spawn(&self, arguments: &[impl AsRef<OsStr>], input: &[u8]) -> Result<Child, Unusable> {
        Child::spawn(self.command(arguments), input, self.time_limit).map_err(|error| self.unusable(error))
    }

    /// The same, for reading its standard error as it comes.
    pub fn stream(&self, arguments: &[impl AsRef<OsStr>], input: &[u8]) -> Result<Stream, Unusable> {
        Child::stream(self.command(arguments), input, self.time_limit).map_err(|error| self.unusable(error))
    }

    fn command(&self, arguments: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new(&self.program);
        // llc aborts on every fault, and would spend most of its time on the stack trace.
        command.args(arguments).envs([("LLVM_DISABLE_SYMBOLIZATION", "1"), ("LLVM_DISABLE_CRASH_REPORT", "1")]);
        command
    }

    fn unusable(&self, error: io::Error) -> Unusable {
        Unusable(format!("cannot use {} as llc: {error}", self.program.display()))
    }

    fn ask(&self, arguments: &[String], text: &str) -> io::Result<Answer> {
        let output = Child::spawn(self.command(arguments), text.as_bytes(), self.time_limit)?.finish()?;
        match output.status {
            None => Ok(Answer::Missing(format!("it gave no answer within {} s", self.time_limit.as_secs()))),
            Some(status) if !status.success() && output.is_cut => Ok(Answer::Missing("it printed too much".to_owned())),
            Some(status) if !status.success() => Ok(Answer::Failed(output.stderr)),
            // The output must look like MIR, or any program that exits with 0 would clear a file of its errors.
            Some(_) if output.stdout.starts_with(b"---") => Ok(Answer::Accepted),
            Some(_) => Err(io::Error::other("it succeeded, but wrote no MIR")),
        }
    }
}
