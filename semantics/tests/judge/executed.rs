//! Holds the interpreter to real runs of each form.

use std::collections::{BTreeMap, BTreeSet};

use crate::cpus::{self, Cpu};
use crate::forms::{self, Form};
use crate::interpret::{Lifted, Outcome, each_function};
use crate::state::{State, VECTORS, states};
use crate::{assert_none, recording, table, tools};

#[test]
fn x86_runs_as_recorded() {
    check_recording(&cpus::X86);
}

#[test]
fn aarch64_runs_as_recorded() {
    check_recording(&cpus::AARCH64);
}

#[test]
fn riscv_runs_as_recorded() {
    check_recording(&cpus::RISCV);
}

#[test]
#[ignore = "needs llc, clang, lld and an x86-64 machine with AVX2"]
fn x86_runs_as_the_machine_does() {
    judge(&cpus::X86);
}

#[test]
#[ignore = "needs llc, clang, lld and qemu-user"]
fn aarch64_runs_as_qemu_does() {
    judge(&cpus::AARCH64);
}

#[test]
#[ignore = "needs llc, clang, lld and qemu-user"]
fn riscv_runs_as_qemu_does() {
    judge(&cpus::RISCV);
}

#[test]
fn rows_decline_numbers_that_have_no_encoding() {
    let mut taken = Vec::new();
    for cpu in [&cpus::AARCH64, &cpus::X86] {
        let mut forms = Vec::new();
        for (name, code) in table::cases(include_str!("declined.txt")) {
            if name == cpu.name {
                forms.push(Form { name, code, outputs: cpu.bindings() });
            }
        }
        each_form(cpu, &forms, |number, lifted| {
            if lifted.is_understood() {
                taken.push(forms[number].code.clone());
            }
        });
    }
    assert_none(&taken, "A row takes these.");
}

/// The opcodes that the forms have.
pub fn judged_opcodes(cpu: &Cpu) -> BTreeSet<&'static str> {
    let mut opcodes = BTreeSet::new();
    each_form(cpu, &forms::forms(cpu), |_, lifted| opcodes.extend(lifted.opcodes()));
    opcodes
}

fn each_form(cpu: &Cpu, forms: &[Form], read: impl FnMut(usize, &Lifted)) {
    let text: String = forms.iter().enumerate().map(|(number, form)| forms::function(cpu, number, form)).collect();
    each_function(cpu.target, &text, &cpu.bindings(), read);
}

/// Calls `read` with the number of each form, each state that it does not trap on, and what comes of that.
fn interpret(cpu: &Cpu, forms: &[Form], mut read: impl FnMut(usize, State, Outcome)) {
    let (states, mut faults) = (states(), Vec::new());
    let mut never_run: BTreeSet<_> = forms.iter().map(|form| &form.name).collect();
    each_form(cpu, forms, |number, lifted| {
        for mut state in states.iter().copied() {
            (cpu.prepare)(&forms[number], &mut state);
            if let Some(mut outcomes) = lifted.run(&state, &forms[number].outputs, &[0]) {
                read(number, state, outcomes.remove(0));
                never_run.remove(&forms[number].name);
            }
        }
        // What these leave above their result is an uninterpreted function.
        let is_scan = ["BSF32", "BSR32"].iter().any(|start| forms[number].name.starts_with(start));
        if !lifted.is_understood() && !is_scan {
            faults.push(forms[number].code.clone());
        }
    });
    assert_none(&faults, "No row takes these forms.");
    assert_none(&Vec::from_iter(never_run.into_iter().cloned()), "No form of these ever returns.");
}

/// A line for each name of a form.
fn lines(digests: &BTreeMap<&str, u64>) -> Vec<String> {
    digests.iter().map(|(name, digest)| format!("{name} {:08x}", digest >> 32)).collect()
}

fn check_recording(cpu: &Cpu) {
    let (forms, mut digests) = (forms::forms(cpu), BTreeMap::new());
    interpret(cpu, &forms, |number, _, outcome| {
        let digest = digests.entry(forms[number].name.as_str()).or_default();
        *digest = outcome.digest(*digest, &outcome.state);
    });
    let recorded: BTreeSet<String> = recording::read(cpu.name).lines().map(str::to_owned).collect();
    let interpreted = BTreeSet::from_iter(lines(&digests));
    let names: BTreeSet<_> =
        recorded.symmetric_difference(&interpreted).filter_map(|it| it.split(' ').next()).collect();
    let faults: Vec<_> = names.iter().map(|name| format!("{name} does not run as recorded")).collect();
    assert_none(&faults, recording::ADVICE);
}

fn judge(cpu: &Cpu) {
    let (forms, mut runs, mut outcomes) = (forms::forms(cpu), Vec::new(), Vec::new());
    let objects = compile(cpu, &forms);
    interpret(cpu, &forms, |number, mut state, outcome| {
        cpu.spread_flags(&mut state);
        runs.push((number, state));
        outcomes.push(outcome);
    });
    let real =
        tools::execute(cpu, &objects, &runs).unwrap_or_else(|run| panic!("`{}` crashed", forms[runs[run].0].code));

    let (mut digests, mut faults) = (BTreeMap::new(), BTreeMap::new());
    for (((number, before), outcome), mut after) in runs.iter().zip(&outcomes).zip(real) {
        let form = &forms[*number];
        cpu.gather_flags(&mut after);
        let digest = digests.entry(form.name.as_str()).or_default();
        *digest = outcome.digest(*digest, &after);
        if let Some(difference) = outcome.difference(&after) {
            let fault = || format!("{}\n  {difference}\n  after {:x?}", form.code, &before[..VECTORS.end]);
            faults.entry(&form.name).or_insert_with(fault);
        }
    }
    assert_none(&Vec::from_iter(faults.into_values()), "Their rows are wrong.");
    println!("{}: {} forms, {} runs", cpu.name, forms.len(), runs.len());
    recording::write_if_asked(cpu.name, &(lines(&digests).join("\n") + "\n"));
}

fn compile(cpu: &Cpu, forms: &[Form]) -> Vec<Vec<u8>> {
    let mut objects = Vec::new();
    for (is_generic, start) in [(false, "-start-before=finalize-isel"), (true, "-start-before=legalizer")] {
        let chosen = forms.iter().enumerate().filter(|(_, form)| form.is_generic() == is_generic);
        let text: String = chosen.map(|(number, form)| forms::function(cpu, number, form)).collect();
        let selector = format!("-global-isel={is_generic}");
        if !text.is_empty() {
            objects.push(tools::llc(
                cpu.target,
                "mir",
                &text,
                &["-O0", "-filetype=obj", start, &selector, "-global-isel-abort=1"],
            ));
        }
    }
    objects
}
