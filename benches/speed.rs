//! Measures mirverify beside llc, in one run, as whole processes.
//!
//! ```text
//! cargo bench --bench speed -- LLC PATH... [--target PREFIX]
//! cargo bench --bench speed -- LLC BEFORE AFTER --compare
//! cargo bench --bench speed -- LLVM_MC --assembly
//! ```
//!
//! A file is checked several times on one thread, a large one on all cores too, and the median is shown. A folder is
//! checked on all cores: by one mirverify, and by one llc per file. `--target` keeps a folder's files whose triple
//! starts with the prefix. First comes the growth of time and memory with a function's size, which needs no llc.
//!
//! With `--compare`, it is `mirverify compare` whose growth is measured, and which is set beside llc reading AFTER.
//!
//! With `--assembly`, a generated kernel of 50,000 lines is checked, and assembled by llvm-mc.

use std::fs;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use rayon::prelude::*;
use verifier::{File, Options};
use wait4::Wait4;

#[derive(Parser)]
struct Arguments {
    llc: PathBuf,
    paths: Vec<PathBuf>,
    #[arg(long, default_value = "")]
    target: String,
    #[arg(long)]
    compare: bool,
    #[arg(long)]
    assembly: bool,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    wall: Duration,
    cpu: Duration,
    peak_bytes: u64,
}

fn main() -> Result<()> {
    let Arguments { llc, paths, target, compare: is_comparison, assembly: is_assembly, .. } = Arguments::parse();
    if is_assembly {
        return assembly(&llc);
    }
    if is_comparison {
        return comparisons(&llc, &paths);
    }
    // A child's peak memory starts from its parent's, so the work that keeps this process small comes first.
    println!("a function of small loops");
    compare(("5,000 blocks", loops(5_000)?), ("50,000 blocks", loops(50_000)?));
    for path in &paths {
        let (ours, theirs) = if path.is_dir() { folder(&llc, path, &target)? } else { file(&llc, path, &["-j1"])? };
        println!("{}", path.display());
        compare(("mirverify", ours), ("llc", theirs));
        if path.is_file() && fs::metadata(path)?.len() >= verifier::PARALLEL_FROM_BYTES as u64 {
            let (ours, theirs) = file(&llc, path, &[])?;
            compare(("on all cores", ours), ("llc", theirs));
        }
    }

    Ok(())
}

fn compare(small: (&str, Cost), large: (&str, Cost)) {
    let figures =
        |cost: Cost| [cost.wall.as_secs_f64() * 1e3, cost.cpu.as_secs_f64() * 1e3, cost.peak_bytes as f64 / 1048576.0];
    for (name, cost) in [small, large] {
        let [wall, cpu, peak] = figures(cost);
        println!("  {name:<14}{wall:>10.1} ms{cpu:>10.1} ms of CPU{peak:>8.1} MiB");
    }
    let [wall, cpu, peak] = [0, 1, 2].map(|index| figures(large.1)[index] / figures(small.1)[index]);
    println!("  {:<14}{wall:>10.1} x {cpu:>10.1} x {peak:>15.1} x", "ratio");
}

fn comparisons(llc: &Path, paths: &[PathBuf]) -> Result<()> {
    let [before, after] = paths else { anyhow::bail!("--compare takes two files") };
    for (shape, blocks) in [("one block", (|_| 1) as fn(usize) -> usize), ("small loops", |pairs| pairs / 2)] {
        println!("a comparison of {shape}, in instructions");
        compare(("8,000", schedule(4_000, blocks(4_000))?), ("80,000", schedule(40_000, blocks(40_000))?));
    }
    // llc cannot read the scheduling DAG with which Triton ends a dump.
    let (plain, flags) = (tempfile::NamedTempFile::with_suffix(".mir")?, llc_flags(after)?);
    fs::write(&plain, fs::read_to_string(after)?.split("\n---\n=====").next().unwrap_or_default())?;
    ensure!(llc_on(llc, &flags, plain.path()).status()?.success(), "llc cannot read {}", after.display());
    let round =
        |_| Ok((run(mirverify().arg("compare").args([before, after]))?, run(&mut llc_on(llc, &flags, plain.path()))?));
    let (ours, theirs): (Vec<_>, Vec<_>) = (0..21).map(round).collect::<Result<_>>()?;
    println!("{}", after.display());
    compare(("mirverify", median(ours)), ("llc", median(theirs)));
    Ok(())
}

/// Compares loops of `pairs` additions and stores in all, with the same in which each pair is swapped.
fn schedule(pairs: usize, blocks: usize) -> Result<Cost> {
    let write = |is_swapped: bool| {
        let file = tempfile::NamedTempFile::with_suffix(".mir")?;
        let mut text = BufWriter::new(file.reopen()?);
        writeln!(text, "# RUN: llc -mtriple=amdgcn -mcpu=gfx900 %s\nname: f\nbody: |\n  bb.0:")?;
        writeln!(text, "    %0:vgpr_32 = COPY $vgpr0")?;
        for (block, first) in (1..).zip((0..pairs).step_by(pairs / blocks)) {
            writeln!(text, "  bb.{block}:")?;
            for old in first..first + pairs / blocks {
                let add = format!("%{}:vgpr_32 = V_ADD_U32_e32 %{old}, %0, implicit $exec", old + 1);
                let store = format!("DS_WRITE_B32_gfx9 %0, %{old}, 0, 0, implicit $exec");
                let [first, second] = if is_swapped { [store, add] } else { [add, store] };
                writeln!(text, "    {first}\n    {second}")?;
            }
            writeln!(text, "    S_CBRANCH_SCC0 %bb.{block}, implicit $scc")?;
        }
        writeln!(text, "  bb.{}:\n    S_ENDPGM 0", blocks + 1)?;
        text.flush().map(|()| file)
    };
    let (before, after) = (write(false)?, write(true)?);
    let command = || {
        let mut command = mirverify();
        command.args(["compare", "--deny-warnings"]).args([before.path(), after.path()]);
        command
    };
    ensure!(command().output()?.status.success(), "the generated schedule is not proved");
    (0..5).map(|_| run(&mut command())).collect::<Result<_>>().map(median)
}

/// A loop of matrix multiplication, unrolled to 50,000 lines.
fn assembly(llvm_mc: &Path) -> Result<()> {
    let kernel = tempfile::NamedTempFile::with_suffix(".s")?;
    let mut text = BufWriter::new(kernel.as_file());
    writeln!(text, ".amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"\n.text\nkernel:")?;
    for round in 0..500 {
        writeln!(text, ".Lround{round}:")?;
        for tile in 0..8 {
            let (data, last, address, offset) = (16 + 4 * tile, 19 + 4 * tile, 64 + tile, 256 * tile + round % 16 * 16);
            let sum = format!("a[{}:{}]", 4 * tile, 4 * tile + 3);
            writeln!(
                text,
                "\tbuffer_load_dwordx4 v[{data}:{last}], v{address}, s[8:11], 0 offen offset:{offset} ; tile {tile}
\tv_add_u32_e32 v{address}, s4, v{address}
\ts_waitcnt vmcnt(0)
\tds_write_b128 v1, v[{data}:{last}] offset:{offset}
\tds_read_b64 v[4:5], v2 offset:{offset}
\tds_read_b64 v[6:7], v3 offset:{offset}
\tv_fma_f32 v8, -v9, v10, v8
\tv_cvt_f16_f32_e32 v11, v8
\tv_lshl_add_u64 v[12:13], v[14:15], 1, s[6:7]
\ts_add_u32 s12, s12, {offset}
\ts_waitcnt lgkmcnt(0)
\tv_mfma_f32_16x16x16_f16 {sum}, v[4:5], v[6:7], {sum}"
            )?;
        }
        writeln!(text, "\ts_barrier\n\ts_cmp_lt_u32 s12, s13\n\ts_cbranch_scc1 .Lround{round}")?;
    }
    writeln!(text, "\ts_endpgm")?;
    text.flush()?;
    let (mut check, mut assemble) = (mirverify(), Command::new(llvm_mc));
    check.args(["-j1", "--quiet", "--deny-warnings"]).arg(kernel.path());
    assemble.args(["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-filetype=obj", "-o", "/dev/null"]).arg(kernel.path());
    let found = check.output()?;
    ensure!(found.status.success() && found.stdout.is_empty(), "the generated kernel is not clean");
    ensure!(assemble.status()?.success(), "the generated kernel does not assemble");
    let rounds = (0..11).map(|_| Ok((run(&mut check)?, run(&mut assemble)?)));
    let (ours, theirs): (Vec<_>, Vec<_>) = rounds.collect::<Result<_>>()?;
    println!("a kernel of 50,000 lines");
    compare(("mirverify", median(ours)), ("llvm-mc", median(theirs)));
    Ok(())
}

fn file(llc: &Path, path: &Path, options: &[&str]) -> Result<(Cost, Cost)> {
    let flags = llc_flags(path)?;
    // Taking turns spreads any disturbance over both.
    let rounds = (0..41).map(|_| Ok((run(mirverify().args(options).arg(path))?, run(&mut llc_on(llc, &flags, path))?)));
    let (ours, theirs): (Vec<_>, Vec<_>) = rounds.collect::<Result<_>>()?;
    Ok((median(ours), median(theirs)))
}

fn folder(llc: &Path, folder: &Path, triple: &str) -> Result<(Cost, Cost)> {
    let paths = ignore::Walk::new(folder).filter_map(|entry| Some(entry.ok()?.into_path()));
    let mut files = Vec::new();
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "mir")) {
        let flags = llc_flags(&path).ok().filter(|flags| flags[0].starts_with(&format!("-mtriple={triple}")));
        files.extend(flags.map(|flags| (path, flags)));
    }
    ensure!(!files.is_empty(), "no such file in {}", folder.display());
    let ours = (0..7).map(|_| run(mirverify().args(files.iter().map(|(path, _)| path)))).collect::<Result<_>>()?;

    let start = Instant::now();
    let costs: Vec<Cost> =
        files.par_iter().map(|(path, flags)| run(&mut llc_on(llc, flags, path))).collect::<Result<_>>()?;
    let peak_bytes = costs.iter().map(|cost| cost.peak_bytes).max().unwrap_or(0);
    println!("{} files of", files.len());
    Ok((median(ours), Cost { wall: start.elapsed(), cpu: costs.iter().map(|cost| cost.cpu).sum(), peak_bytes }))
}

/// Loops of two blocks, with a PHI each, and with registers that are live from the first block to the last.
fn loops(blocks: usize) -> Result<Cost> {
    let input = tempfile::NamedTempFile::with_suffix(".mir")?;
    let mut text = BufWriter::new(input.as_file());
    writeln!(text, "# RUN: llc -mtriple=amdgcn -mcpu=gfx900 -run-pass=none %s")?;
    writeln!(text, "name: loops\ntracksRegLiveness: true\nbody: |\n  bb.0:")?;
    writeln!(text, "    %0:sreg_32 = S_MOV_B32 0\n    %step:sreg_32 = S_MOV_B32 1")?;
    for head in (1..blocks).step_by(2) {
        let (before, latch) = (head - 1, head + 1);
        writeln!(text, "  bb.{head}:\n    %{head}:sreg_32 = PHI %{before}, %bb.{before}, %{latch}, %bb.{latch}")?;
        writeln!(text, "  bb.{latch}:\n    %{latch}:sreg_32 = S_ADD_U32 %{head}, %step, implicit-def $scc")?;
        writeln!(text, "    S_CBRANCH_SCC0 %bb.{head}, implicit $scc")?;
    }
    writeln!(text, "  bb.{}:\n    S_ENDPGM 0, implicit %0, implicit %step", blocks + 1)?;
    text.flush()?;
    let check = || {
        let mut command = mirverify();
        command.args(["-j1", "--quiet", "--deny-warnings"]).arg(input.path());
        command
    };
    ensure!(check().status()?.success(), "the generated function is not clean");
    (0..9).map(|_| run(&mut check())).collect::<Result<_>>().map(median)
}

/// The flags for the first target that the file's RUN lines name. mirverify checks it for all of them.
fn llc_flags(path: &Path) -> Result<[String; 3]> {
    let (text, options) = (fs::read_to_string(path)?, Options::default());
    let target = File::open(&text, &options)?.targets.remove(0);
    let cpu = target.cpu.unwrap_or_default();
    Ok([format!("-mtriple={}", target.triple), format!("-mcpu={cpu}"), format!("-mattr={}", target.features)])
}

/// A copy, as users install it. The linker writes its file in small pieces, which makes each start fault in more pages.
fn mirverify() -> Command {
    static INSTALLED: LazyLock<PathBuf> = LazyLock::new(|| {
        let copy = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mirverify");
        fs::copy(env!("CARGO_BIN_EXE_mirverify"), &copy).expect("the binary can be copied");
        copy
    });
    Command::new(&*INSTALLED)
}

fn llc_on(llc: &Path, flags: &[String], path: &Path) -> Command {
    let mut command = Command::new(llc);
    // Otherwise llc spends most of a failing run on its stack trace.
    command.env("LLVM_DISABLE_SYMBOLIZATION", "1").args(flags).args(["-run-pass=none", "-o", "/dev/null"]).arg(path);
    command
}

fn run(command: &mut Command) -> Result<Cost> {
    let start = Instant::now();
    let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    let usage = child.with_context(|| format!("cannot run {:?}", command.get_program()))?.wait4()?.rusage;
    Ok(Cost { wall: start.elapsed(), cpu: usage.utime + usage.stime, peak_bytes: usage.maxrss })
}

fn median(mut costs: Vec<Cost>) -> Cost {
    costs.sort();
    costs[costs.len() / 2]
}
