//! Faults that repeat in every block must not cost blocks times blocks.

use serde_json::json;

use crate::*;

const BLOCKS: usize = 700;

fn tracked(blocks: impl IntoIterator<Item = String>) -> Project {
    let blocks = blocks.into_iter().enumerate().map(|(number, lines)| format!("  bb.{number}:\n{lines}"));
    Project::with(format!("{RUN}---\nname: f\ntracksRegLiveness: true\nbody: |\n{}", blocks.collect::<String>()))
}

fn each(line: impl Fn(usize) -> String) -> impl Iterator<Item = String> {
    (0..BLOCKS).map(move |index| format!("    {}\n", line(index)))
}

fn definition(vreg: usize) -> String {
    format!("%{vreg}:vgpr_32 = IMPLICIT_DEF")
}

/// The entry defines `count` registers and reads them with `flag`. Then each is read in a block of its own.
fn read_in_later_blocks(count: usize, flag: &str) -> Project {
    let definitions = (0..count).map(|vreg| format!("    {}\n", definition(vreg)));
    let reads = |flag| (0..count).map(move |vreg| format!("    S_NOP 0, implicit {flag} %{vreg}\n"));
    let entry = definitions.chain(reads(flag)).collect();
    tracked([entry].into_iter().chain(reads("")))
}

/// The visits to blocks that the liveness check logs. Unlike time, they are the same on every run.
fn search_steps(project: &Project) -> usize {
    let log = Run::of(project.command("--format=json a.mir").env("MIRVERIFY_LOG", "trace")).stderr;
    let (_, steps) = log.split_once("across blocks steps=").expect("the log has the steps");
    steps.lines().next().unwrap().parse().unwrap()
}

#[test]
fn live_ins_are_added_to_all_blocks_at_once() {
    let reads = each(|_| "S_NOP 0, implicit $vgpr0, implicit $vgpr1".into());
    let project = tracked(["    liveins: $vgpr0, $vgpr1\n".to_owned()].into_iter().chain(reads));
    let edits = |found: &Value| found["fixes"][0]["edits"].as_array().unwrap().len();
    assert_eq!(project.diagnostics("a.mir").iter().map(edits).sum::<usize>(), 2 * BLOCKS);
    project.run("--fix a.mir").exits(0);
    assert_eq!(project.read("a.mir").matches("liveins: $vgpr0, $vgpr1\n").count(), BLOCKS + 1);
}

#[test]
fn a_phi_reports_only_its_first_missing_inputs() {
    let branches = each(|vreg| format!("{}\n    S_CBRANCH_SCC1 %bb.{BLOCKS}, implicit undef $scc", definition(vreg)));
    let project = tracked(branches.chain(["    %sum:vgpr_32 = PHI %0, %bb.0\n".to_owned()]));
    let [found] = &project.diagnostics("a.mir")[..] else { panic!() };
    assert_eq!(found["llvm_headlines"], json!(["Missing PHI operand"]));
    // JSON lists a headline once, while llc's format repeats it for each input.
    let as_llc = project.command("llc -mtriple=amdgcn -mcpu=gfx900 -run-pass=none -o - a.mir").output().unwrap();
    assert_eq!(String::from_utf8_lossy(&as_llc.stderr).matches("Bad machine code: Missing PHI operand").count(), 16);
}

#[test]
fn every_early_kill_is_found_and_fixed() {
    let project = read_in_later_blocks(BLOCKS, "killed");
    let found = project.diagnostics("a.mir");
    assert_eq!(found.len(), BLOCKS);
    let headlines =
        ["Virtual register killed in block, but needed live out.", "Virtual register defs don't dominate all uses."];
    for each in &found {
        assert_eq!(each["llvm_headlines"], json!(headlines));
    }
    project.run("--fix a.mir").exits(0);
    assert!(!project.read("a.mir").contains("killed"));
}

#[test]
fn the_liveness_search_grows_in_step_with_the_blocks() {
    for flag in ["", "killed"] {
        let [small, large] = [BLOCKS, 2 * BLOCKS].map(|count| search_steps(&read_in_later_blocks(count, flag)));
        // Twice the blocks take twice the steps if the search is linear, and four times if it is quadratic.
        assert!(small > 0 && large < 3 * small, "{small} and {large} steps with the flag {flag:?}");
    }
}

#[test]
fn a_graph_cuts_long_lists_short_and_still_counts_them() {
    let project = tracked(each(definition).chain(each(|vreg| format!("S_NOP 0, implicit %{vreg}"))));
    let dot = project.run("cfg a.mir").exits(0).stdout.clone();
    assert!(dot.matches('%').count() <= 100_000 && dot.contains('…'));
    assert!((1..=BLOCKS).all(|peak| dot.matches(&format!("peak: {peak} VGPR")).count() == 2));
}
