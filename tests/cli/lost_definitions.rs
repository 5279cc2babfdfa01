//! A seeded property: whichever definition is deleted from allocated code, `--fix` leaves the error that this causes.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::*;

const PROGRAMS: usize = 1000;
const REGISTERS: u8 = 5;

/// `$sgprRESULT = S_MOV_B32 $sgprSOURCE`, or of a constant.
#[derive(Debug, Clone, Copy)]
struct Move {
    result: u8,
    source: Option<u8>,
    /// Passes may drop a `killed` flag, but never a `dead` one.
    keeps_kill: bool,
}

/// It falls through, and may also branch.
type Block = (Vec<Move>, Option<Index>);

fn programs() -> impl Strategy<Value = (Vec<Block>, Index)> {
    let parts = (0..REGISTERS, proptest::option::of(0..REGISTERS), any::<bool>());
    let moves = parts.prop_map(|(result, source, keeps_kill)| Move { result, source, keeps_kill });
    let block = (proptest::collection::vec(moves, 1..5), any::<Option<Index>>());
    (proptest::collection::vec(block, 1..5), any::<Index>())
}

/// The lines of the function, with the exact `liveins` and flags. A last block reads `$sgpr0` and `$sgpr1`.
fn lines(blocks: &[Block]) -> Vec<String> {
    let mut live_ins = vec![BTreeSet::new(); blocks.len()];
    live_ins.push(BTreeSet::from([0, 1]));
    loop {
        let before = live_ins.clone();
        let mut lines = vec!["    S_ENDPGM 0, implicit $sgpr0, implicit $sgpr1".to_owned()];
        lines.push(format!("  bb.{}:\n    liveins: $sgpr0, $sgpr1", blocks.len()));
        for (number, (moves, branch)) in blocks.iter().enumerate().rev() {
            let mut live = live_ins[number + 1].clone();
            if let Some(target) = branch.map(|target| 1 + target.index(blocks.len())) {
                live.extend(&live_ins[target]);
                lines.push(format!("    S_CBRANCH_SCC1 %bb.{target}, implicit undef $scc"));
            }
            for &Move { result, source, keeps_kill } in moves.iter().rev() {
                let dead = if live.remove(&result) { "" } else { "dead " };
                let kill = if source.is_some_and(|source| live.insert(source)) && keeps_kill { "killed " } else { "" };
                let source = source.map_or("7".to_owned(), |source| format!("{kill}$sgpr{source}"));
                lines.push(format!("    {dead}$sgpr{result} = S_MOV_B32 {source}"));
            }
            let list = Vec::from_iter(live.iter().map(|reg| format!("$sgpr{reg}"))).join(", ");
            lines.push(format!("  bb.{number}:\n    liveins: {list}"));
            live_ins[number] = live;
        }
        if live_ins == before {
            return lines.into_iter().rev().collect();
        }
    }
}

fn faulty_files(project: &Project, arguments: &str) -> BTreeSet<String> {
    let report = project.run(&format!("--format=json --llvm=23 {arguments}")).json();
    let is_faulty = |file: &&Value| file["diagnostics"].as_array().unwrap().iter().any(|it| it["severity"] != "note");
    report["files"].as_array().unwrap().iter().filter(is_faulty).map(|file| file["path"].to_string()).collect()
}

#[test]
fn fixes_hide_no_lost_definition() {
    let (project, mut runner) = (Project::new(), TestRunner::deterministic());
    let file = |lines: &[String]| format!("{RUN}name: f\ntracksRegLiveness: true\nbody: |\n{}\n", lines.join("\n"));
    for number in 0..PROGRAMS {
        let (blocks, victim) = programs().new_tree(&mut runner).unwrap().current();
        let mut lines = lines(&blocks);
        project.write(&format!("whole/{number}.mir"), file(&lines));
        let definitions = Vec::from_iter((0..lines.len()).filter(|&at| lines[at].contains(" = ")));
        lines.remove(*victim.get(&definitions));
        project.write(&format!("cut/{number}.mir"), file(&lines));
    }
    assert_eq!(faulty_files(&project, "whole"), BTreeSet::new());
    let faulty = faulty_files(&project, "cut");
    assert!(faulty.len() >= 200, "only {} deletions show", faulty.len());
    let remaining = faulty_files(&project, "--fix cut");
    assert_eq!(Vec::from_iter(faulty.difference(&remaining)), Vec::<&String>::new());
}
