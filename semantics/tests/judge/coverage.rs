//! No row goes unjudged unless `unjudged.txt` says why.

use std::collections::{BTreeMap, BTreeSet};

use crate::cpus::{AARCH64, RISCV, X86};
use crate::{assert_none, executed, selected, table};

#[test]
fn every_row_is_judged_or_excused() {
    let mut targets = Vec::from([&AARCH64, &RISCV, &X86].map(|cpu| (cpu.target, executed::judged_opcodes(cpu))));
    targets.push((selected::target("gfx900"), selected::judged_opcodes()));

    // For each owner of rows and each row, how many opcodes it has and how many of those are judged.
    let mut rows = BTreeMap::<(&str, &str), [BTreeSet<&str>; 2]>::new();
    for (target, judged) in &targets {
        let isa = target.isa();
        for opcode in isa.opcodes() {
            let Some(pattern) = mirverify_semantics::family(isa, opcode) else { continue };
            let owner = if opcode.is_standard() { "Standard" } else { isa.name() };
            let [all, of_those] = rows.entry((owner, pattern)).or_default();
            all.insert(opcode.name());
            of_those.extend(judged.get(opcode.name()));
        }
    }
    for owner in rows.keys().map(|&(owner, _)| owner).collect::<BTreeSet<_>>() {
        let own: Vec<_> = rows.iter().filter(|(key, _)| key.0 == owner).map(|(_, opcodes)| opcodes).collect();
        let [all, judged] = [0, 1].map(|which| own.iter().map(|opcodes| opcodes[which].len()).sum::<usize>());
        let judged_rows = own.iter().filter(|[_, judged]| !judged.is_empty()).count();
        println!("{owner}: {judged_rows} of {} rows, {judged} of {all} opcodes", own.len());
    }

    let unjudged = rows.iter().filter(|(_, [_, judged])| judged.is_empty());
    let unjudged: BTreeSet<String> = unjudged.map(|((owner, pattern), _)| format!("{owner} {pattern}")).collect();
    let excused: BTreeSet<String> = table::lines(include_str!("unjudged.txt")).map(str::to_owned).collect();
    assert_none(
        &Vec::from_iter(unjudged.difference(&excused).cloned()),
        "Judge these rows, or list them in unjudged.txt.",
    );
    assert_none(&Vec::from_iter(excused.difference(&unjudged).cloned()), "Take these out of unjudged.txt.");
}
