//! Faults that repeat in every block must not cost blocks times blocks.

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
    assert!(found["llvm_headlines"].as_array().unwrap().len() <= 16);
}

#[test]
fn every_early_kill_is_found_and_mended() {
    let first = each(definition).chain(each(|vreg| format!("S_NOP 0, implicit killed %{vreg}"))).collect();
    let project = tracked([first].into_iter().chain(each(|vreg| format!("S_NOP 0, implicit %{vreg}"))));
    let found = project.diagnostics("a.mir");
    assert_eq!(found.len(), BLOCKS);
    assert!(found.iter().all(|each| each["llvm_headlines"] == found[0]["llvm_headlines"]));
    project.run("--fix a.mir").exits(0);
}

#[test]
fn a_graph_cuts_long_lists_short_and_still_counts_them() {
    let project = tracked(each(definition).chain(each(|vreg| format!("S_NOP 0, implicit %{vreg}"))));
    let dot = project.run("cfg a.mir").exits(0).stdout.clone();
    assert!(dot.matches('%').count() <= 100_000 && dot.contains('…'));
    assert!((1..=BLOCKS).all(|peak| dot.matches(&format!("peak: {peak} VGPR")).count() == 2));
}
