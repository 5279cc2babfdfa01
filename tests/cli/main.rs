//! Drives the real binary, as a user would.

mod assembly;
mod bad_input;
mod checkout;
mod commands;
mod compare;
mod configuration;
mod damaged_logs;
mod fixes;
mod formats;
#[cfg(unix)]
mod git_hook;
mod growth;
#[cfg(unix)]
mod jobs;
mod late;
mod lit;
mod llc;
mod logs;
mod lost_definitions;
#[cfg(unix)]
mod oracle;
mod pasted;
mod paths;
mod pressure;
mod print;
#[cfg(unix)]
mod reduce;
#[cfg(unix)]
mod reduce_llc;
mod releases;
mod skipped;
mod targets;
mod tidy;
#[cfg(unix)]
mod walk;

use std::fs;
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

const RUN: &str = "# RUN: llc -mtriple=amdgcn -mcpu=gfx900 -run-pass=none -o - %s\n";

/// An error of the rule `unknown-name`, whose fix is only offered.
const TYPO: &str = "$sgpr0 = S_MOVE_B32 0";

/// A function whose instructions start on its fifth line.
fn function(name: &str, instructions: &[&str]) -> String {
    let lines: String = instructions.iter().map(|instruction| format!("    {instruction}\n")).collect();
    format!("---\nname: {name}\nbody: |\n  bb.0:\n{lines}    S_ENDPGM 0\n...\n")
}

/// A test for gfx900, whose instructions start on line 6.
fn test_file(instructions: &[&str]) -> String {
    format!("{RUN}{}", function("f", instructions))
}

/// An empty folder to work in, with a store of its own.
struct Project(TempDir);

impl Project {
    fn new() -> Project {
        Project(TempDir::new().unwrap())
    }

    /// One that holds `a.mir`.
    fn with(content: impl AsRef<[u8]>) -> Project {
        let project = Project::new();
        project.write("a.mir", content);
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Writes a shell script that can be run.
    #[cfg(unix)]
    fn script(&self, name: &str, commands: &str) {
        use std::os::unix::fs::PermissionsExt;

        // A program that this process had open for writing could not be run while another test forks.
        self.write("script", format!("#!/bin/sh\n{commands}\n"));
        assert!(self.program("cp").args(["script", name]).status().unwrap().success());
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env("MIRVERIFY_DATA_DIR", self.path("data"));
        for variable in ["MIRVERIFY_LLC", "MIRVERIFY_LOG", "NO_COLOR", "CLICOLOR_FORCE"] {
            command.env_remove(variable);
        }
        command
    }

    /// `arguments` are split at spaces.
    fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_mirverify"));
        command.args(arguments.split_whitespace());
        command
    }

    fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    fn pipe(&self, input: &str, arguments: &str) -> Run {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_bytes()).unwrap();
        file.rewind().unwrap();
        Run::of(self.command(arguments).stdin(file))
    }

    /// The first file's diagnostics.
    fn diagnostics(&self, arguments: &str) -> Vec<Value> {
        self.run(&format!("--format=json {arguments}")).json()["files"][0]["diagnostics"].as_array().unwrap().clone()
    }

    /// The rule of each.
    fn rules(&self, arguments: &str) -> Vec<String> {
        self.diagnostics(arguments).iter().map(|found| found["rule"].as_str().unwrap().to_owned()).collect()
    }

    /// Each as `line:column rule`.
    fn findings(&self, arguments: &str) -> Vec<String> {
        let brief =
            |found: &Value| format!("{}:{} {}", found["line"], found["column"], found["rule"].as_str().unwrap());
        self.diagnostics(arguments).iter().map(brief).collect()
    }
}

#[derive(Debug)]
struct Run {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Run {
    fn of(command: &mut Command) -> Run {
        let Output { status, stdout, stderr } = command.output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Run { status: status.code().unwrap(), stdout, stderr }
    }

    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }

    #[track_caller]
    fn exits(&self, status: i32) -> &Run {
        assert_eq!(self.status, status, "{self:#?}");
        self
    }

    #[track_caller]
    fn prints(&self, text: &str) -> &Run {
        assert!(self.stdout.contains(text), "no {text:?} in {self:#?}");
        self
    }

    #[track_caller]
    fn says(&self, text: &str) -> &Run {
        assert!(self.stderr.contains(text), "no {text:?} in {self:#?}");
        self
    }
}

const NOTHING: [&str; 0] = [];
