//! Measures checking a large log beside the llc that writes it, in one run, as whole processes.
//!
//! ```text
//! cargo bench --bench log -- LLC [--kernels N] [--passes FILE.ll]
//! ```

use std::fmt::Write;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Parser;
use wait4::Wait4;

#[derive(Parser)]
struct Arguments {
    llc: PathBuf,
    /// Each gives about 6 MB of log.
    #[arg(long, default_value_t = 36)]
    kernels: usize,
    /// Measures `passes` on the `-print-changed=quiet` log of this module instead.
    #[arg(long)]
    passes: Option<PathBuf>,
    #[arg(long, default_value = env!("CARGO_BIN_EXE_mirverify"))]
    mirverify: PathBuf,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let Arguments { llc, kernels, passes, mirverify, .. } = Arguments::parse();
    let folder = tempfile::tempdir()?;
    let log = folder.path().join("log");
    let (mut writer, mut reader) = (Command::new(llc), Command::new(mirverify));
    if let Some(module) = passes {
        writer.arg("-print-changed=quiet").arg(module);
        reader.arg("passes").stdout(Stdio::null());
    } else {
        let module = folder.path().join("a.ll");
        fs::write(&module, (0..kernels).map(kernel).collect::<Result<String, _>>()?)?;
        writer.args(["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-print-after-all"]).arg(module);
    }
    let theirs = run("llc", writer.arg("-filetype=null").stderr(File::create(&log)?))?;
    let ours = run("mirverify", reader.arg(&log))?;
    let megabytes = fs::metadata(log)?.len() / 1_000_000;
    println!("{megabytes} MB of log: {:.1} x in time, {:.1} x in CPU time", theirs[0] / ours[0], theirs[1] / ours[1]);
    Ok(())
}

/// A loop of steps that each load, branch, compute and store.
fn kernel(number: usize) -> Result<String, std::fmt::Error> {
    const STEPS: usize = 16;
    let mut text = format!(
        "define amdgpu_kernel void @kernel{number}(ptr addrspace(1) %data, i32 %count) {{
         entry:
           %lane = call i32 @llvm.amdgcn.workitem.id.x()
           br label %loop
         loop:
           %index = phi i32 [ %lane, %entry ], [ %next, %step{STEPS} ]
           %sum0 = phi float [ {number}.0, %entry ], [ %sum{STEPS}, %step{STEPS} ]
           br label %step0
         step0:\n"
    );
    for (this, next) in (0..STEPS).zip(1..) {
        writeln!(
            text,
            "  %at{this} = mul i32 %index, {}
               %place{this} = getelementptr float, ptr addrspace(1) %data, i32 %at{this}
               %value{this} = load float, ptr addrspace(1) %place{this}
               %is{this} = fcmp ogt float %value{this}, %sum{this}
               br i1 %is{this}, label %then{this}, label %step{next}
             then{this}:
               %ratio{this} = fdiv float %sum{this}, %value{this}
               store float %ratio{this}, ptr addrspace(1) %place{this}
               br label %step{next}
             step{next}:
               %sum{next} = phi float [ %ratio{this}, %then{this} ], [ %value{this}, %step{this} ]",
            number + 3 * next,
        )?;
    }
    Ok(text
        + "  %next = add i32 %index, 64
             %more = icmp slt i32 %next, %count
             br i1 %more, label %loop, label %done
           done:
             ret void
           }\n")
}

/// Prints what a command costs, and gives the seconds of time and of CPU time.
fn run(name: &str, command: &mut Command) -> Result<[f64; 2]> {
    let start = Instant::now();
    let finished = command.spawn()?.wait4()?;
    ensure!(finished.status.success(), "{name} failed");
    let [time, cpu] = [start.elapsed(), finished.rusage.utime + finished.rusage.stime].map(|time| time.as_secs_f64());
    println!("{name:<10}{time:>8.2} s{cpu:>8.2} s of CPU{:>8.1} MB", finished.rusage.maxrss as f64 / 1e6);
    Ok([time, cpu])
}
