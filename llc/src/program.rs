//! The user's own llc, which has the last word on errors.
//!
//! It is only ever named by the user: no file in a repository can have a program run.

use std::fs::File as Handle;
use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;
use std::{env, fmt};

use verifier::File;
use wait_timeout::ChildExt;

use crate::oracle::{Answer, Opinion};

/// The rest of what llc prints is not read.
const MAX_OUTPUT_SIZE: u64 = 256 << 20;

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

    pub fn opinion(&self, file: &File) -> Result<Opinion, Unusable> {
        let unusable = |error| Unusable(format!("cannot use {} as llc: {error}", self.program.display()));
        Opinion::of(file, &mut |arguments, text| self.ask(arguments, text)).map_err(unusable)
    }

    /// With files in place of pipes, neither side can block, and a process that llc leaves behind holds nothing up.
    fn ask(&self, arguments: &[String], text: &str) -> io::Result<Answer> {
        let (mut input, output, errors) = (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
        input.write_all(text.as_bytes())?;
        input.rewind()?;
        let mut command = Command::new(&self.program);
        command.args(arguments).stdin(input).stdout(output.try_clone()?).stderr(errors.try_clone()?);
        // llc aborts on every fault, and would spend most of its time on the stack trace.
        command.envs([("LLVM_DISABLE_SYMBOLIZATION", "1"), ("LLVM_DISABLE_CRASH_REPORT", "1")]);
        tracing::debug!(program = ?self.program, ?arguments, "asking llc");
        let mut child = command.spawn()?;
        match child.wait_timeout(self.time_limit)? {
            None => {
                child.kill()?;
                child.wait()?;
                Ok(Answer::TimedOut(format!("{} s", self.time_limit.as_secs())))
            }
            Some(status) if !status.success() => Ok(Answer::Failed(contents(errors, MAX_OUTPUT_SIZE)?)),
            // The output must look like MIR, or any program that exits with 0 would clear a file of its errors.
            Some(_) if contents(output, 3)? == b"---" => Ok(Answer::Accepted),
            Some(_) => Err(io::Error::other("it succeeded, but wrote no MIR")),
        }
    }
}

fn contents(mut file: Handle, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}
