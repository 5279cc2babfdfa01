//! The commands that check no file.

use crate::*;

#[test]
fn rules_are_listed_and_explained() {
    let project = Project::new();
    let list = project.run("rules").stdout;
    assert_eq!(list.lines().count(), settings::REGISTRY.iter().count());
    assert!(list.lines().any(|line| line.starts_with("merge-conflict ") && line.contains(" error ")));
    project.run("explain merge-conflict").exits(0).prints("<<<<<<< HEAD");
    project.run("explain merge-conflicts").exits(2).says("did you mean `merge-conflict`?");
}

#[test]
fn completions_know_the_options() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        Project::new().run(&format!("completions {shell}")).exits(0).prints("deny-warnings");
    }
}

#[test]
fn wrong_usage_exits_with_2() {
    for arguments in ["", "--lit", "--format=xml a.mir", "-j0 a.mir", "--llvm=new a.mir", "--fix - a.mir"] {
        Project::with("").run(arguments).exits(2);
    }
}

#[test]
fn targets_are_listed_and_shown() {
    let project = Project::new();
    project.run("target list").exits(0).prints("AMDGPU       21 ").prints("bundled");
    project.run("--llvm=21 target show V_MOV_B32_e32").prints("in LLVM 21").prints("vdst  VGPR_32").prints("$exec");
    project.run("target show V_MAD_F32 --mtriple=x86_64").exits(2);
    project.run("target show $vcc").prints("sub0 = $vcc_lo");
    project.run("target show VReg_160").prints("vreg_160").prints("$vgpr0_vgpr1_vgpr2_vgpr3_vgpr4,");
    project.run("target show S_ENDPMG").exits(2).says("did you mean `S_ENDPGM`?");
}

#[test]
fn import_says_what_it_needs() {
    Project::new().run("target import --llvm-config ./gone").exits(2).says("cannot run ./gone");
}

#[test]
fn an_option_of_the_check_is_refused_before_a_command() {
    let project = Project::with(test_file(&[]));
    project
        .run("--deny-warnings compare a.mir a.mir")
        .exits(2)
        .says("`--deny-warnings` has no effect before `compare`");
    project.run("--mcpu=gfx900 compare --deny-warnings a.mir a.mir").exits(0);
}

#[test]
fn a_program_called_llc_is_not_the_command() {
    let run = Project::new().run("--llc llc -mtriple=amdgcn missing.mir");
    assert!(run.stderr.contains("missing.mir"), "{}", run.stderr);
}
