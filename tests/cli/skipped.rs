//! A clean result must mean checked.

use crate::*;

fn tracked(header: &str, instructions: &[&str]) -> String {
    test_file(instructions).replace("body:", &format!("tracksRegLiveness: true\n{header}\nbody:"))
}

#[test]
fn a_fault_in_the_header_hides_only_what_depends_on_it() {
    for header in [
        "novelty: 1",
        "alignment: 3",
        "frameInfo:\n  novelty: none",
        "frameInfo:\n  stackSize: many",
        "machineFunctionInfo:\n  novelty: '$vgpr9'",
        "stack:\n  - { id: 0, size: 4, novelty: 1 }",
    ] {
        let project =
            Project::with(tracked(header, &["$sgpr0 = S_CSELECT_B32 0, 1, implicit $scc", "S_NOP 0, implicit $vgpr1"]));
        assert_eq!(project.rules("a.mir")[1..], ["undefined-register"; 2], "{header}");
    }
}

#[test]
fn what_an_unknown_key_may_reserve_is_noted_once_the_error_is_out_of_sight() {
    for (header, register) in
        [("machineFunctionInfo:\n  novelty: '$vgpr9'", "$vgpr9"), ("frameInfo:\n  novelty: 1", "$sgpr34")]
    {
        let project = Project::with(tracked(header, &[&format!("S_NOP 0, implicit {register}")]));
        assert_eq!(project.rules("a.mir"), ["header-key"]);
        let run = project.run("--ignore=header-key a.mir");
        run.exits(0).prints("not checked, because `novelty` is not understood: liveness of physical registers");
        run.says("1 function was only partly checked.");
    }
}

#[test]
fn a_mistyped_key_leaves_unknown_what_was_meant() {
    let project = Project::with(tracked("registres:\n  - { id: 0, class: sreg_32 }", &["%0 = S_MOV_B32 0"]));
    assert_eq!(project.rules("a.mir"), ["header-key"]);
}

#[test]
fn a_note_on_the_file_counts_for_each_function() {
    let project = Project::with(function("f", &[]) + &function("g", &[]));
    project.run("a.mir").exits(0).says("no errors, 1 note. 2 functions were only partly checked.");
    assert_eq!(project.run("--mcpu=gfx900 a.mir").stderr, "Checked 1 file: no errors.\n");
}

#[test]
fn a_skipped_file_is_not_called_checked() {
    let project = Project::with("fn main() -> () {\n}\n");
    for arguments in ["a.mir", "--select=syntax a.mir", "--ignore=skipped-file a.mir"] {
        assert_eq!(project.run(arguments).exits(0).stderr, "Skipped 1 file.\n");
    }
}

#[test]
fn an_instruction_whose_error_is_switched_off_is_not_called_checked() {
    Project::with(test_file(&[TYPO])).run("--ignore=unknown-name a.mir").exits(0).says("only partly checked");
}

#[test]
fn a_softened_error_is_not_said_to_be_switched_off() {
    let run = Project::with(test_file(&["%0:vgpr_32 = S_MOV_B32 0"])).run("--llvm=24+ a.mir");
    run.exits(0).prints("not checked, because of what is found here");
}

#[test]
fn tokens_that_nest_too_deeply_get_a_note() {
    let anchors = (0..130).map(|token| format!("%{token}:sreg_64 = CONVERGENCECTRL_ANCHOR"));
    let uses = (0..130).rev().map(|token| format!("S_BARRIER implicit %{token}"));
    let tokens: Vec<_> = anchors.chain(["bb.1:".to_owned()]).chain(uses).collect();
    let text = test_file(&Vec::from_iter(tokens.iter().map(String::as_str)));
    Project::with(text).run("a.mir").exits(0).prints("the regions of convergence tokens");
}

#[test]
fn a_function_with_no_name_counts_as_partly_checked() {
    let text = format!("{RUN}---\nname: ''\nfailedISel: true\nbody: |\n  bb.0:\n...\n");
    Project::with(text).run("a.mir").exits(0).says("1 function was only partly checked.");
}
