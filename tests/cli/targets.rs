//! The choice of target and release.

use crate::*;

const MODULE: &str = "--- |\n  target triple = \"amdgcn-amd-amdpal\"\n  define void @f() #0 { ret void }\n  attributes #0 = { nounwind }\n...\n";

/// What `-v` says, between `target` and the release.
fn chosen(project: &Project, arguments: &str) -> Vec<String> {
    let log = project.run(&format!("-v {arguments} a.mir")).stderr;
    let choice = |line: &str| Some(line.split_once("target ")?.1.split_once("; LLVM")?.0.replace('"', ""));
    log.lines().filter_map(choice).collect()
}

#[test]
fn each_source_wins_over_those_after_it() {
    let code = function("f", &[]);
    let project = Project::with(&code);
    assert_eq!(chosen(&project, ""), ["amdgcn-amd-amdhsa, from the opcodes and registers"]);
    project.write("mirverify.toml", "mtriple = 'amdgcn-mesa-mesa3d'\nmcpu = 'gfx1010'");
    assert_eq!(chosen(&project, ""), ["amdgcn-mesa-mesa3d gfx1010, from mirverify.toml"]);
    project.write("a.mir", format!("{MODULE}{code}"));
    assert_eq!(chosen(&project, ""), ["amdgcn-amd-amdpal gfx1010, from the IR module's triple"]);
    project.write("a.mir", format!("{RUN}{RUN}# RUN: llc -mattr=+xnack %s\n{MODULE}{code}"));
    assert_eq!(chosen(&project, ""), ["amdgcn gfx900, from RUN lines", "amdgcn-amd-amdpal +xnack, from RUN lines"]);
    assert_eq!(chosen(&project, "-mtriple amdgcn--"), ["amdgcn--, from flags"]);
    assert_eq!(chosen(&project, "-march=amdgcn -mcpu=gfx90a"), ["amdgcn-amd-amdpal gfx90a, from flags"]);
}

#[test]
fn a_lone_cpu_or_feature_refines_what_is_found() {
    let project = Project::with(test_file(&[]).replace("-o -", "-mattr=+xnack"));
    assert_eq!(chosen(&project, "--mcpu=gfx906"), ["amdgcn gfx906 +xnack, from RUN lines"]);
    assert_eq!(chosen(&project, "-mattr -xnack --mattr=+dpp"), ["amdgcn gfx900 +xnack,-xnack,+dpp, from RUN lines"]);
}

#[test]
fn a_configured_cpu_is_kept_from_other_targets() {
    let project = Project::with("name: f\nbody: |\n  bb.0:\n    $rax = MOV64ri 0\n    RET64\n");
    project.write("mirverify.toml", "mcpu = 'gfx1010'");
    assert_eq!(
        chosen(&project, ""),
        ["x86_64, from the opcodes and registers", "i386, from the opcodes and registers"]
    );
}

#[test]
fn an_inferred_target_gives_only_errors_that_no_width_explains() {
    let offset = |bits| {
        let code = format!("%0:_(p0) = COPY $x2\n    %1:_(s{bits}) = G_IMPLICIT_DEF\n    %2:_(p0) = G_PTR_ADD %0, %1");
        Project::with(format!("name: f\nbody: |\n  bb.0:\n    {code}\n    PseudoRET\n"))
    };
    offset(32).run("a.mir").exits(0);
    offset(64).run("a.mir").exits(0);
    offset(32).run("--mtriple=riscv64 a.mir").exits(1);
    offset(16).run("a.mir").says(": 1 error,");
}

#[test]
fn names_that_a_target_merely_shares_do_not_choose_it() {
    let project = Project::with("name: f\nbody: |\n  bb.0:\n    $r0 = BMASKI32 $r1, 1\n    $r2 = COPY $r3\n");
    assert_eq!(project.findings("a.mir"), ["1:1 missing-description"]);
}

#[test]
fn a_half_typed_name_does_not_sway_the_choice() {
    let target = |flags, line: &str| {
        let chosen = chosen(&Project::with(format!("name: f\nbody: |\n  bb.0:\n    {line}\n")), flags);
        chosen[0].split([',', '-', ' ']).next().unwrap().to_owned()
    };
    assert_eq!(target("", "$vg"), "unknown");
    assert_eq!(target("", "$vgpr0 = COPY $vg"), "amdgcn");
    assert_eq!(target("", "$vgpr0 = V_MO"), "amdgcn");
    for line in ["", "$vg", "s_end", "%0:vgp"] {
        assert_eq!(target("--mcpu=gfx900", line), "amdgcn", "{line}");
    }
    assert_eq!(target("--mcpu=gfx900", "$q99 = NONESUCH $q98"), "unknown");
}

#[test]
fn a_finding_is_shown_once_and_names_its_cpus_if_not_all() {
    let runs = [RUN, &RUN.replace("gfx900", "gfx906"), "# RUN: llc -mtriple=x86_64 -mcpu=znver4 %s\n"].concat();
    let project = Project::with(format!("{runs}name: f\nbody: |\n  bb.0:\n    RET64\n  bb.1:\n    COPY %bb.7\n"));
    let found = project.diagnostics("--select=unknown-name,undefined-reference a.mir");
    let messages: Vec<&str> = found.iter().map(|found| found["message"].as_str().unwrap()).collect();
    assert_eq!(messages.len(), 2, "{messages:?}");
    assert!(messages[0].contains(" (on gfx900, gfx906)") && !messages[1].contains("(on "), "{messages:?}");
}

#[test]
fn an_unknown_cpu_gets_a_note_unless_the_functions_name_theirs() {
    let text = format!("{MODULE}{}", function("f", &[]));
    assert_eq!(Project::with(&text).findings("a.mir"), ["2:20 unknown-cpu"]);
    assert_eq!(Project::with(text.replace("nounwind", "\"target-cpu\"=\"gfx900\"")).findings("a.mir"), NOTHING);
}

#[test]
fn a_mistyped_cpu_is_refused_in_flags_and_noted_on_a_run_line() {
    let project = Project::with(test_file(&[]).replace("gfx900", "gfx90aa"));
    project.run("--llvm=23 a.mir").exits(0).prints("note[unknown-cpu]").prints("did you mean `gfx90a`?");
    project.run("a.mir").exits(0).prints("warning[undescribed-name]").prints("did you mean `gfx90a`?");
    project.write("b.mir", test_file(&[]));
    let run = project.run("--mcpu=gfx90aa a.mir b.mir");
    assert_eq!((run.status, &*run.stderr), (2, "error: --mcpu: AMDGPU has no CPU `gfx90aa`; did you mean `gfx90a`?\n"));
    // It may be real in a release that we have no description of.
    project.run("--llvm=99 --mcpu=gfx90aa b.mir").exits(0).prints("warning[undescribed-name]");
}

#[test]
fn a_missing_description_gets_one_note() {
    let functions = function("f", &[]) + &function("g", &[]);
    let project = Project::with(format!("{RUN}{}{functions}", RUN.replace("gfx900", "gfx906")));
    assert_eq!(project.findings("--llvm=99 a.mir"), ["1:3 missing-description"]);
    project.write("b.mir", ["csky", "arc"].map(|arch| RUN.replace("amdgcn", arch)).concat() + &functions);
    assert_eq!(project.findings("b.mir"), ["1:3 missing-description"]);
    project.run("--mtriple=csky a.mir").exits(0).prints("mirverify target import").says("1 note");
}

#[test]
fn a_newer_release_may_name_the_gpu_in_the_triple() {
    let project = Project::with(test_file(&[]));
    assert_eq!(chosen(&project, "--llvm=99 --mtriple=amdgpu9.0a-amd-amdhsa"), ["amdgcn-amd-amdhsa gfx90a, from flags"]);
    assert_eq!(chosen(&project, "--llvm=99 --mtriple=amdgpu10.3"), ["amdgcn gfx10-3-generic, from flags"]);
    project.run("--llvm=22 --mtriple=amdgpu9.0a-amd-amdhsa a.mir").exits(2).says("LLVM 22 has no architecture");
}

#[test]
fn a_cpu_that_changes_nothing_is_not_asked_for() {
    let findings = |line: &str| Project::with(format!("name: f\nbody: |\n  bb.0:\n    {line}\n")).findings("a.mir");
    assert_eq!(findings("$r0 = A2_addi $r1, 1"), NOTHING);
    assert_eq!(findings("$x3 = ADDI8 $x4, 1"), ["1:1 unknown-cpu"]);
}

#[test]
fn any_bundled_target_is_inferred() {
    let body = "liveins: $r3\n    $r3 = ADDI $r3, 1\n    BLR implicit $lr, implicit $rm, implicit $r3";
    let project = Project::with(format!("name: f\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    {body}\n"));
    project.run("-v a.mir").exits(0).says("powerpc");
}
