//! Keystroke to diagnostics in the real server, as a ratio to llc on the same file; and memory over many edits.
//!
//! `cargo bench --bench editor -- LLC FILE [EDITS]`. Memory is read from `/proc`, so this needs Linux.

#[path = "../tests/lsp/client.rs"]
mod client;

use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use crate::client::Client;

/// How many instructions are typed in. They are spread evenly, so a function counts as much as it is long.
const PLACES: usize = 100;
const LLC_RUNS: usize = 5;

fn main() -> anyhow::Result<()> {
    let arguments: Vec<String> = env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let [llc, path, rest @ ..] = &arguments[..] else {
        println!("usage: cargo bench --bench editor -- LLC FILE [EDITS]");
        return Ok(());
    };
    let edits: usize = rest.first().map_or(Ok(10_000), |edits| edits.parse())?;
    let text = fs::read_to_string(path).with_context(|| path.clone())?;
    let places = opcode_places(&text);
    ensure!(!places.is_empty(), "{path} has no instructions");

    let mut client = Client::spawn();
    client.initialize(json!({"general": {"positionEncodings": ["utf-8"]}}), Value::Null);
    let (opening, at_rest) = timed(|| {
        client.open(&text);
        client.diagnostics()
    });
    let llc_time = time_llc(llc, path, &client.notification("mirverify/status")["targets"][0])?;
    let report = |what: &str, time: Duration| {
        println!("{what:<28}{:8.2} ms {:7.1} x", time.as_secs_f64() * 1e3, llc_time.div_duration_f64(time));
    };
    println!("{path}: {} bytes, {} diagnostics", text.len(), at_rest.len());
    report(&format!("llc, best of {LLC_RUNS}"), llc_time);
    report("opening", opening);

    // One keystroke breaks an opcode, and the next fixes it. Each must change the diagnostics accordingly.
    let mut keystrokes = Vec::new();
    for &(line, column) in &places {
        for (end, typed) in [(column, "Q"), (column + 1, "")] {
            let (time, found) = timed(|| {
                client.edit(line, column, end, typed);
                client.diagnostics()
            });
            ensure!((found == at_rest) == typed.is_empty(), "wrong diagnostics after an edit of line {}", line + 1);
            keystrokes.push(time);
        }
    }
    keystrokes.sort();
    report("keystroke, median", keystrokes[keystrokes.len() / 2]);
    report("keystroke, mean", keystrokes.iter().sum::<Duration>() / keystrokes.len() as u32);
    report("keystroke, 95th percentile", keystrokes[keystrokes.len() * 95 / 100]);

    // Every other edit makes a text that the server has never seen.
    for pair in 0..edits / 2 {
        let ((line, column), typed) = (places[pair % places.len()], format!("Q{pair}"));
        for (end, typed) in [(column, &*typed), (column + typed.len(), "")] {
            client.edit(line, column, end, typed);
            client.diagnostics();
        }
        if (pair + 1) % (edits / 10).max(1) == 0 {
            println!("memory after {:>6} edits {:>12}", 2 * (pair + 1), resident_memory(&client)?);
        }
    }
    Ok(())
}

fn timed<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let start = Instant::now();
    let result = work();
    (start.elapsed(), result)
}

/// The lines and columns at which some opcodes end.
fn opcode_places(text: &str) -> Vec<(usize, usize)> {
    let functions = mir::Outline::of(text).functions.into_iter().map(|span| mir::Function::parse(text, span));
    let ends: Vec<_> =
        functions.flat_map(|function| function.body.instructions).map(|instr| instr.opcode.end).collect();
    let place = |&end: &u32| {
        let before = &text[..end as usize];
        (before.matches('\n').count(), before.rsplit('\n').next().map_or(0, str::len))
    };
    ends.iter().step_by(ends.len().div_ceil(PLACES).max(1)).map(place).collect()
}

/// llc stops at the first error, so only a file that it accepts makes a fair comparison.
fn time_llc(llc: &str, path: &str, target: &Value) -> anyhow::Result<Duration> {
    let mut command = Command::new(llc);
    for (flag, key) in [("-mtriple", "triple"), ("-mcpu", "cpu"), ("-mattr", "features")] {
        command.arg(format!("{flag}={}", target[key].as_str().context("the file names no target")?));
    }
    command.args(["-run-pass=none", "-o", "/dev/null", path]);
    let mut best = Duration::MAX;
    for _ in 0..LLC_RUNS {
        let (time, output) = timed(|| command.output());
        ensure!(output.with_context(|| llc.to_owned())?.status.success(), "{llc} refuses {path}");
        best = best.min(time);
    }
    Ok(best)
}

fn resident_memory(client: &Client) -> anyhow::Result<String> {
    let status = fs::read_to_string(format!("/proc/{}/status", client.process.id()))?;
    Ok(status.lines().find_map(|line| line.strip_prefix("VmRSS:")).context("no VmRSS")?.trim().to_owned())
}
