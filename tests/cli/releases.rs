//! Which LLVM release a file is checked for, and how it is carried to a later one.

use crate::*;

const OLD_FORM: &str = "%1:sreg_64 = SUBREG_TO_REG 0, undef %0:sreg_32, %subreg.sub0";
const NEW_FORM: &str = "%1:sreg_64 = SUBREG_TO_REG undef %0:sreg_32, %subreg.sub0";
const ONLY_21: &str = "frameInfo:\n  savePoint: ''\nbody:";

fn release(project: &Project, arguments: &str) -> String {
    project.run(&format!("--format=json {arguments}")).json()["files"][0]["llvm"].as_str().unwrap().to_owned()
}

#[test]
fn the_release_comes_from_flags_then_configuration_then_the_checkout_then_the_text() {
    let project = Project::new();
    project.write("llvm/test/a.mir", test_file(&[OLD_FORM]));
    assert_eq!(release(&project, "llvm"), "22");
    project.run("-v llvm").says("LLVM 22").says("the text");
    let version = |major, suffix| format!("set(LLVM_VERSION_MAJOR {major})\nset(LLVM_VERSION_SUFFIX {suffix})\n");
    for (major, suffix, expected) in [(23, "", "23"), (24, "git", "24+"), (35, "git", "24+")] {
        project.write("cmake/Modules/LLVMVersion.cmake", version(major, suffix));
        assert_eq!(release(&project, "llvm"), expected);
    }
    for (written, expected) in [("21", "21"), ("'22+'", "22+")] {
        project.write("mirverify.toml", format!("llvm = {written}"));
        assert_eq!(release(&project, "llvm"), expected);
    }
    assert_eq!(release(&project, "--llvm=23 llvm"), "23");
}

#[test]
fn the_text_chooses_the_newest_release_with_the_fewest_errors() {
    let cases = [
        (test_file(&[]), "24", 0),
        (test_file(&[NEW_FORM]), "24", 0),
        (test_file(&[]).replace("body:", ONLY_21), "21", 0),
        (test_file(&[OLD_FORM, TYPO]), "22", 1),
        (
            test_file(&[]) + &function("g", &[OLD_FORM]) + &function("h", &[OLD_FORM]) + &function("i", &[NEW_FORM]),
            "22",
            1,
        ),
    ];
    for (text, expected, errors) in cases {
        let project = Project::with(&text);
        assert_eq!((&*release(&project, "a.mir"), project.findings("a.mir").len()), (expected, errors), "{text}");
        project.run("--fix a.mir");
        assert_eq!(project.read("a.mir"), text, "nothing is upgraded unless a release is named");
    }
}

#[test]
fn a_named_release_says_which_other_would_accept() {
    Project::with(test_file(&[NEW_FORM])).run("--llvm=22 a.mir").exits(1).prints("LLVM 24 accepts this (--llvm=24)");
    let project = Project::with(test_file(&["$sgpr0 = QQ_ONLY_IN_A_FORK 0"]));
    project.run("a.mir").exits(1).prints("mirverify target import");
}

#[test]
fn on_a_tree_that_is_newer_only_what_cannot_have_changed_is_an_error() {
    let project = Project::with(test_file(&[NEW_FORM, "%2:_(f32) = G_IMPLICIT_DEF", "$sgpr0 = S_NOVEL_B32 0"]));
    project.run("--llvm=22+ a.mir").exits(0).prints("warning[operand-count]").prints("tables of LLVM 22");
    for (line, rule) in [
        ("$vgpr0 = COPY %bb.7", "undefined-reference"),
        ("$vgpr0 = COPY $vgpr1, $vgpr2", "operand-count"),
        ("$vgpr0 = COPY undef %0.sub2:vreg_64", "subregister-index"),
    ] {
        project.write("b.mir", test_file(&[line]));
        project.run("--llvm=22+ b.mir").exits(1).prints(&format!("error[{rule}]"));
    }
}

#[test]
fn a_scheduling_graph_after_the_functions_is_set_aside() {
    let graph = "\n========== SCHEDULING DAG ==========\nSU(0):   S_ENDPGM 0\n  # preds left       : 0\n";
    let project = Project::with(test_file(&[]) + graph);
    project.run("a.mir").exits(0);
    project.write("a.mir", test_file(&[TYPO]) + graph);
    assert_eq!(project.findings("a.mir"), ["6:14 unknown-name", "10:1 scheduling-dag"]);
}

#[test]
fn printing_keeps_the_kinds_of_scalars_and_the_names_of_counters() {
    let project = Project::with(test_file(&["%0:_(bf16) = G_IMPLICIT_DEF", "S_WAITCNT .Vmcnt_3"]));
    project.run("print a.mir").exits(0).prints("(bf16) = G_IMPLICIT_DEF").prints("S_WAITCNT .Vmcnt_3");
}

#[test]
fn a_word_of_inline_asm_that_another_release_wrote_passes_unless_a_release_is_named() {
    let project = Project::with(test_file(&["INLINEASM &\"\", 1, 1245194 /* regdef:VGPR_32 */, def %0:vgpr_32"]));
    assert!(project.findings("a.mir").is_empty());
    project.run("--llvm=23 --fix a.mir").exits(0);
    assert!(project.read("a.mir").contains("1, regdef:VGPR_32, def %0"));
}

#[test]
fn the_summary_names_a_release_that_the_text_chose() {
    let project = Project::with(test_file(&[]).replace("body:", "hasEHCatchret: false\nbody:"));
    project.write("b.mir", test_file(&[]));
    assert_eq!(project.run("a.mir").stderr, "Checked 1 file: no errors. The text chose LLVM 20.\n");
    assert_eq!(project.run("b.mir").stderr, "Checked 1 file: no errors.\n");
    project.run("a.mir b.mir").says("The text chose LLVM 20 for 1 file.");
}

#[test]
fn a_check_that_a_later_release_added_gives_a_warning() {
    let twice = "S_NOP 0, implicit-def dead $scc, implicit-def $scc";
    let project = Project::with(test_file(&[twice]).replace("body:", "tracksRegLiveness: true\nbody:"));
    project.run("a.mir").exits(0).prints("warning[").prints("llc 24 refuses this, but llc 23 accepts it");
    project.run("--llvm=24 a.mir").exits(1);
    assert_eq!(project.findings("--llvm=23 a.mir"), NOTHING);
    // What only the tables of a later release refuse is no fault.
    assert_eq!(Project::with(test_file(&[OLD_FORM])).findings("a.mir"), NOTHING);
}

#[test]
fn a_release_that_never_existed_is_refused() {
    let project = Project::with(test_file(&[TYPO]));
    for release in ["0", "2", "2+", "230"] {
        project.run(&format!("--llvm={release} a.mir")).exits(2).says("there is no LLVM");
    }
    project.write("mirverify.toml", "llvm = 2");
    project.run("a.mir").exits(2).says("mirverify.toml:1:8: there is no LLVM 2");
}

#[test]
fn a_mistyped_triple_gets_a_warning() {
    let with_triple = |triple| Project::with(test_file(&[]).replace("amdgcn -mcpu=gfx900", triple));
    for (triple, meant) in [("amdgnc", "amdgcn"), ("x86-64-linux", "x86_64"), ("amdgcn-amd-amdhas", "amdhsa")] {
        with_triple(triple).run("a.mir").prints("warning[mistyped-triple]").prints(&format!("mean `{meant}`"));
    }
    for triple in ["arc", "csky", "spir64", "quuxgpu-vendor"] {
        assert_eq!(with_triple(triple).rules("a.mir"), ["missing-description"], "{triple}");
    }
}

#[test]
fn the_text_of_a_fork_or_of_an_ancient_release_has_only_the_errors_that_every_llvm_has() {
    const ANCIENT: &str = "hasEHCatchret: false\nframeInfo:\n  isFrameAddressTaken: false\n  hasMustTailInVarArgFunc: false\n  \
                           savePoint:       ''\n  restorePoint:    ''\nbody:";
    const MODULE: &str = "--- |\n  define void @f() \"target-cpu\"=\"gfx4711\" { ret void }\n...\n---";
    let signs = [("gfx900", "gfx4711"), ("amdgcn", "quuxgpu"), ("---", MODULE), ("body:", ANCIENT)];
    for (plain, sign) in signs {
        let file = |lines| test_file(lines).replace(plain, sign).replace("name: f", "name: f\nownKey: 1");
        let project = Project::with(file(&[TYPO, "$sgpr0 = S_MOV_B32 0, 0"]));
        project.run("a.mir").exits(0).prints("ownKey");
        project.run("--llvm=21 a.mir").exits(1);
        project.write("a.mir", file(&["S_BRANCH %bb.7"]));
        project.run("a.mir").exits(1).prints("error[undefined-reference]");
    }
    // These are a CPU of earlier releases, a header of LLVM 19, and an old test that has been kept up to date.
    let maintained = ANCIENT.replace("hasEHCatchret: false\n", "");
    let dated = ANCIENT.replace("body:", "  isCalleeSavedInfoValid: false\nbody:");
    for (plain, sign) in [("gfx900", "gfx940"), ("body:", &dated), ("body:", &maintained)] {
        Project::with(test_file(&[TYPO]).replace(plain, sign)).run("a.mir").exits(1);
    }
}

#[test]
fn names_that_two_targets_share_choose_neither() {
    let project = Project::with("name: f\nbody: |\n  bb.0:\n    %0:_(s32) = COPY $d0\n    RET 0, $d0\n");
    assert_eq!(project.rules("a.mir"), ["missing-description"]);
}

#[test]
fn the_oldest_releases_are_chosen_only_for_text_that_shows_its_age() {
    let text = "# RUN: llc -mtriple=aarch64 %s\nname: f\nbody: |\n  bb.0:\n    $x0 = LDRXui $sp, 5000\n";
    Project::with(text).run("a.mir").exits(1).prints("error[aarch64-offset]");
    let project = Project::with(text.replace("body:", "hasEHCatchret: false\nbody:"));
    project.run("a.mir").exits(0).says("The text chose LLVM 19.");
}

#[test]
fn a_header_tells_what_a_fork_with_a_later_cpu_comes_from() {
    let keys = format!("hasEHCatchret: false\n#{:512}\nbody:", "");
    let project = Project::with(test_file(&[TYPO]).replace("gfx900", "gfx1250").replace("body:", &keys));
    project.run("a.mir").exits(0).says("The text chose LLVM 20+.");
}
