//! Compiles functions with llc, and runs them for real.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::RELEASE;
use crate::cpus::Cpu;
use crate::interpret::Target;
use crate::state::{ADDRESS, State};

/// `language` is `mir` or `ir`.
pub fn llc(target: Target, language: &str, text: &str, options: &[&str]) -> Vec<u8> {
    let folder = TempDir::new().unwrap();
    let input = folder.path().join("input");
    fs::write(&input, text).unwrap();
    let mut llc = Command::new(format!("llc-{RELEASE}"));
    output(llc.args(target.flags()).args(options).args(["-x", language, "-o", "-"]).arg(input))
}

fn output(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let errors: String = String::from_utf8_lossy(&output.stderr).chars().take(1800).collect();
    assert!(output.status.success(), "{command:?} failed:\n{errors}");
    output.stdout
}

/// The state after each run, which is a call of the function `f{number}` of the objects.
///
/// The error is the position of a run that has crashed.
pub fn execute(cpu: &Cpu, objects: &[Vec<u8>], runs: &[(usize, State)]) -> Result<Vec<State>, usize> {
    let folder = TempDir::new().unwrap();
    let [program, before, after] = ["program", "before", "after"].map(|name| folder.path().join(name));
    link(cpu, objects, runs.iter().map(|&(number, _)| number).max().unwrap(), &program);

    let words = runs.iter().flat_map(|(number, state)| state.iter().copied().chain([*number as u64]));
    fs::write(&before, words.flat_map(u64::to_le_bytes).collect::<Vec<u8>>()).unwrap();
    let mut command = Command::new(cpu.emulator.first().map_or(program.as_path(), Path::new));
    if let [_, options @ ..] = cpu.emulator {
        command.args(options).arg(&program);
    }
    // A crash may leave a core file where the program runs.
    command.current_dir(&folder).stdin(File::open(&before).unwrap()).stdout(File::create(&after).unwrap());
    command.status().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));

    let state =
        |bytes: &[u8]| std::array::from_fn(|word| u64::from_le_bytes(bytes[word * 8..][..8].try_into().unwrap()));
    let states: Vec<State> = fs::read(&after).unwrap().chunks_exact(size_of::<State>()).map(state).collect();
    if states.len() == runs.len() { Ok(states) } else { Err(states.len()) }
}

fn link(cpu: &Cpu, objects: &[Vec<u8>], last_function: usize, program: &Path) {
    let table: String = (0..=last_function).map(|number| format!(".quad f{number}\n")).collect();
    let (driver, size) = (program.with_extension("s"), size_of::<State>());
    let data = format!(".section .state,\"aw\"\nstate: .zero SIZE + 8\nfunctions:\n{table}");
    fs::write(&driver, format!(".set SIZE, {size}\n{}\n{data}", cpu.driver)).unwrap();
    let mut clang = Command::new(format!("clang-{RELEASE}"));
    clang.arg(format!("--target={}", cpu.target.triple)).arg(format!("--ld-path=ld.lld-{RELEASE}"));
    clang.args(["-nostdlib", "-static", &format!("-Wl,--section-start=.state={ADDRESS:#x}")]);
    for (number, object) in objects.iter().enumerate() {
        let path = program.with_extension(format!("{number}.o"));
        fs::write(&path, object).unwrap();
        clang.arg(path);
    }
    output(clang.arg(driver).arg("-o").arg(program));
}
