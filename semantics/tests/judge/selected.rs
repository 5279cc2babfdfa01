//! Holds the interpreter, on the code that llc makes of an IR function for AMDGPU, to native runs of that function.
//!
//! No GPU takes part. A row agrees here with what llc takes its opcodes to do.

use std::collections::{BTreeMap, BTreeSet};

use crate::cpus::X86;
use crate::functions::{self, Case, Convention};
use crate::interpret::{Binding, Lifted, Outcome, Target, each_function};
use crate::state::{BASE, State, WINDOW, states};
use crate::{assert_none, recording, table, tools};

const LANES: [u8; 4] = [0, 1, 2, 3];

/// A CPU, whether GlobalISel selects, and the pass to stop after.
const PIPELINES: [(&str, bool, &str); 9] = [
    ("gfx900", false, "amdgpu-isel"),
    ("gfx900", false, "branch-relaxation"),
    ("gfx700", false, "branch-relaxation"),
    ("gfx942", false, "branch-relaxation"),
    ("gfx1100", false, "branch-relaxation"),
    ("gfx900", true, "irtranslator"),
    ("gfx900", true, "regbankselect"),
    ("gfx1100", true, "instruction-select"),
    ("gfx1201", true, "branch-relaxation"),
];

pub const fn target(cpu: &'static str) -> Target {
    Target { triple: "amdgcn-amd-amdpal", cpu, features: "" }
}

/// The code of a function, and the digest of the native runs that it has agreed with.
struct Entry {
    cpu: &'static str,
    digest: u32,
    body: String,
}

#[test]
fn amdgpu_runs_as_recorded() {
    let (states, mut faults) = (some_states(), Vec::new());
    each_recorded(|entry, lifted| {
        let outcomes = run(lifted, &states);
        if digest(outcomes.iter().flatten().map(|outcome| (outcome, &outcome.state))) != entry.digest {
            faults.push(format!("on {}, this does not run as recorded:\n{}", entry.cpu, entry.body));
        }
    });
    assert_none(&faults, recording::ADVICE);
}

#[test]
#[ignore = "needs llc, clang, lld and an x86-64 machine with AVX2"]
fn amdgpu_runs_as_its_source_does() {
    let (cases, states) = (functions::cases(), some_states());
    let native = run_natively(&cases, &states);
    let (mut agreed, mut faults) = (Vec::new(), Vec::new());
    for (cpu, is_global, pass) in PIPELINES {
        for convention in [Convention::VectorRegisters, Convention::ScalarRegisters] {
            // A function that GlobalISel cannot select is left empty, or goes to the other selector.
            let options = [
                &format!("-global-isel={is_global}"),
                &format!("-stop-after={pass}"),
                "-global-isel-abort=0",
                "-simplify-mir",
            ];
            let bodies = bodies(&tools::llc(target(cpu), "ir", &functions::module(&cases, convention), &options));
            assert_eq!(bodies.len(), cases.len());
            each_body(cpu, bodies.iter(), |number, lifted| {
                let (outcomes, body) = (run(lifted, &states), bodies[number].clone());
                let runs =
                    || outcomes.iter().zip(&native[number]).filter_map(|(own, real)| Some((own.as_ref()?, real)));
                if let Some((difference, run)) =
                    runs().zip(0..).find_map(|((own, real), run)| Some((own.difference(real)?, run)))
                {
                    if is_miscompiled(&cases[number], is_global) {
                        return;
                    }
                    let operands = &states[run / LANES.len()][..3];
                    faults
                        .push(format!("{cpu}, {pass}: {}\n{body}{difference}, for {operands:x?}", cases[number].code));
                } else if runs().any(|(own, _)| own.known[..2] == halves(u64::MAX)) {
                    agreed.push((lifted.used_opcodes(), Entry { cpu, digest: digest(runs()), body }));
                }
            });
        }
    }
    assert_none(&faults, "A row is wrong, or llc is.");
    println!("amdgpu: {} of {} functions have a known result", agreed.len(), cases.len() * PIPELINES.len() * 2);

    // The shortest function with each opcode is enough for the recording.
    agreed.sort_by_key(|(_, entry)| entry.body.len());
    let (mut seen, mut text) = (BTreeSet::new(), String::new());
    for (opcodes, Entry { cpu, digest, body }) in agreed {
        if !opcodes.is_subset(&seen) {
            text += &format!("= {cpu} {digest:08x}\n{body}");
            seen.extend(opcodes);
        }
    }
    recording::write_if_asked("amdgpu", &text);
}

fn is_miscompiled(case: &Case, is_global: bool) -> bool {
    let selector = if is_global { "GlobalISel" } else { "SelectionDAG" };
    table::cases(include_str!("miscompiled.txt")).iter().any(|(own, code)| own == selector && *code == case.code)
}

/// There are many functions, and each runs in several lanes.
fn some_states() -> Vec<State> {
    states()[..48].to_vec()
}

pub fn judged_opcodes() -> BTreeSet<&'static str> {
    let mut opcodes = BTreeSet::new();
    each_recorded(|_, lifted| opcodes.extend(lifted.used_opcodes()));
    opcodes
}

fn each_recorded(mut read: impl FnMut(&Entry, &Lifted)) {
    let mut entries = BTreeMap::<&str, Vec<Entry>>::new();
    for text in format!("\n{}", recording::read("amdgpu")).split("\n= ").skip(1) {
        let (heading, body) = text.split_once('\n').unwrap();
        let (cpu, digest) = heading.split_once(' ').unwrap();
        let (cpu, ..) = PIPELINES.into_iter().find(|(known, ..)| *known == cpu).unwrap();
        let digest = u32::from_str_radix(digest, 16).unwrap();
        entries.entry(cpu).or_default().push(Entry { cpu, digest, body: body.to_owned() });
    }
    for (cpu, entries) in entries {
        each_body(cpu, entries.iter().map(|entry| &entry.body), |number, lifted| read(&entries[number], lifted));
    }
}

fn each_body<'b>(cpu: &'static str, bodies: impl Iterator<Item = &'b String>, read: impl FnMut(usize, &Lifted)) {
    let function = |(number, body): (usize, &String)| {
        format!("---\nname: f{number}\nbody: |\n  {}\n...\n", body.trim_end().replace('\n', "\n  "))
    };
    let inputs = [bind("vgpr", 8), bind("sgpr", 8)].concat();
    each_function(target(cpu), &bodies.enumerate().map(function).collect::<String>(), &inputs, read);
}

/// The body of each function that llc has printed, made to stand without its header and the IR.
fn bodies(mir: &[u8]) -> Vec<String> {
    let body = |text: &str| {
        let lines = text.lines().skip(1).take_while(|line| *line != "...").map(str::trim);
        lines
            .filter(|line| !line.is_empty() && !line.starts_with("liveins:"))
            .map(|line| standalone(line) + "\n")
            .collect()
    };
    str::from_utf8(mir).unwrap().split("\nbody:").skip(1).map(body).collect()
}

fn standalone(line: &str) -> String {
    if let Some(label) = line.strip_prefix("bb.") {
        return format!("bb.{}:", label.split(|it: char| !it.is_ascii_digit()).next().unwrap());
    }
    if line.starts_with("SI_RETURN_TO_EPILOG") {
        return "SI_RETURN implicit $vgpr0, implicit $vgpr1".to_owned();
    }
    line.replace("renamable ", "").replace("killed ", "")
}

/// The outcome of each lane of each state, with the halves of the result in its first two words.
fn run(lifted: &Lifted, states: &[State]) -> Vec<Option<Outcome>> {
    let (outputs, mut outcomes) = (bind("vgpr", 2), Vec::new());
    for state in states {
        let mut split = *state;
        for (position, word) in [0, 1, 2, BASE].into_iter().enumerate() {
            split[position * 2..][..2].copy_from_slice(&halves(state[word]));
        }
        let mut lanes = lifted.run(&split, &outputs, &LANES).into_iter().flatten();
        for _ in LANES {
            let mut outcome = lanes.next();
            if let Some(outcome) = &mut outcome {
                outcome.known[WINDOW].fill(0);
            }
            outcomes.push(outcome);
        }
    }
    outcomes
}

/// For each case, what [`run`] should give.
fn run_natively(cases: &[Case], states: &[State]) -> Vec<Vec<State>> {
    let target = Target { cpu: "x86-64-v3", ..X86.target };
    let object = tools::llc(target, "ir", &functions::module(cases, Convention::Native), &["-filetype=obj"]);
    let word_of = |name| X86.general.iter().position(|reg| *reg == name).unwrap();
    let mut runs = Vec::new();
    for number in 0..cases.len() {
        for (state, lane) in states.iter().flat_map(|state| LANES.map(|lane| (state, lane))) {
            let (mut passed, arguments) = (*state, [state[0], state[1], state[2], state[BASE], lane.into()]);
            for (name, argument) in ["rdi", "rsi", "rdx", "rcx", "r8"].into_iter().zip(arguments) {
                passed[word_of(name)] = argument;
            }
            X86.spread_flags(&mut passed);
            runs.push((number, passed));
        }
    }
    let mut real =
        tools::execute(&X86, &[object], &runs).unwrap_or_else(|run| panic!("`{}` crashed", cases[runs[run].0].code));
    for state in &mut real {
        let result = halves(state[word_of("rax")]);
        state[..2].copy_from_slice(&result);
    }
    real.chunks(states.len() * LANES.len()).map(<[_]>::to_vec).collect()
}

fn bind(bank: &str, count: usize) -> Vec<Binding> {
    (0..count).map(|word| (format!("{bank}{word}"), word)).collect()
}

fn halves(word: u64) -> [u64; 2] {
    [word & u64::from(u32::MAX), word >> 32]
}

fn digest<'r>(runs: impl Iterator<Item = (&'r Outcome, &'r State)>) -> u32 {
    (runs.fold(0, |digest, (outcome, state)| outcome.digest(digest, state)) >> 32) as u32
}
