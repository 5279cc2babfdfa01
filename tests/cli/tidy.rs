//! `mirverify tidy`. What it does to a text is tested in `edit`.

use crate::{Project, RUN, TYPO, test_file};

fn untidy() -> String {
    test_file(&["%7:sreg_32 = S_MOV_B32 0"]).replace("body:", "legalized: false\nbody:")
}

#[test]
fn the_result_is_printed_or_put_in_place() {
    let (project, tidy) = (Project::with(untidy()), test_file(&["%0:sreg_32 = S_MOV_B32 0"]));
    assert_eq!(project.run("tidy a.mir").exits(0).stdout, tidy);
    assert_eq!(project.pipe(&untidy(), "tidy -").exits(0).stdout, tidy);
    assert_eq!(project.read("a.mir"), untidy());
    assert_eq!(project.run("tidy --in-place a.mir").exits(0).stdout, "");
    assert_eq!(project.read("a.mir"), tidy);
    project.pipe(&untidy(), "tidy --in-place -").exits(2).says("needs a file");
}

#[test]
fn a_file_that_cannot_be_read_is_left_alone() {
    let project = Project::with(test_file(&[TYPO]));
    project.run("tidy --in-place --ignore=unknown-name a.mir").exits(1).says("S_MOVE_B32");
    assert_eq!(project.read("a.mir"), test_file(&[TYPO]));
    Project::with(test_file(&[]).replace("bb.0", "bb.0.loop")).run("tidy a.mir").exits(1).says("--drop-ir would");
    Project::with([untidy().as_bytes(), b"# \xe9\n"].concat()).run("tidy a.mir").exits(2).says("UTF-8");
}

#[test]
fn a_run_line_needs_a_target() {
    let project = Project::with(untidy().replace(RUN, ""));
    project.run("tidy --run-pass=machine-cp a.mir").exits(2).says("--mtriple");
    let run = project.run("tidy --run-pass=machine-cp -mtriple=amdgcn -mcpu=gfx942 a.mir");
    run.exits(0).prints("# RUN: llc -mtriple=amdgcn -mcpu=gfx942 -run-pass=machine-cp ");
}

#[test]
fn a_refusal_to_renumber_is_explained() {
    let text = test_file(&["; CHECK: %7:sreg_32 = S_MOV_B32", "%7:sreg_32 = S_MOV_B32 0"]);
    assert_eq!(Project::with(&text).run("tidy a.mir").exits(0).says("keep their numbers: the check `%7").stdout, text);
}
