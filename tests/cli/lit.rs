//! `--lit`, and tests that rewrite themselves.

use crate::*;

#[test]
fn expected_errors_pass_only_with_lit() {
    let faulty = test_file(&[TYPO]);
    Project::with(&faulty).run("--lit a.mir").exits(1);
    for text in [faulty.replace("llc", "not --crash llc"), format!("# XFAIL: *\n{faulty}")] {
        let project = Project::with(text);
        project.run("a.mir").exits(1);
        assert_eq!(project.run("--lit a.mir").exits(0).says("no unexpected errors, 1 expected error.").stdout, "");
        assert_eq!(project.diagnostics("--lit a.mir")[0]["expected"], true);
        assert_eq!(project.run("--lit --format=sarif a.mir").json()["runs"][0]["results"], serde_json::json!([]));
    }
}

#[test]
fn an_error_is_expected_only_on_the_targets_that_should_fail() {
    let runs = format!("# RUN: not llc -mtriple=x86_64 %s\n{RUN}");
    Project::with(format!("{runs}{}", function("f", &[]))).run("--lit a.mir").exits(0).says("1 expected error");
    Project::with(format!("{runs}{}", function("f", &["S_BRANCH %bb.7"]))).run("--lit a.mir").exits(1);
}

#[test]
fn a_deliberate_error_is_not_fixed() {
    let text = test_file(&["S_NOP\u{a0}0"]).replace("llc", "not llc");
    let project = Project::with(&text);
    project.run("--lit --fix a.mir").exits(0);
    assert_eq!(project.read("a.mir"), text);
}

#[test]
fn a_template_is_skipped_unless_flags_name_the_target() {
    let runs = "# RUN: sed s/OPCODE/S_NOP/ %s > %t.mir\n# RUN: llc -mtriple=amdgcn %t.mir\n";
    let project = Project::with(format!("{runs}{}", function("f", &["OPCODE 0"])));
    assert_eq!(project.findings("a.mir"), ["1:3 skipped-file"]);
    assert_eq!(project.findings("--mtriple=amdgcn a.mir"), ["7:5 unknown-name"]);
}

#[test]
fn a_failure_that_is_expected_on_another_system_is_not_expected_here() {
    Project::with(format!("# XFAIL: system-zos\n{}", test_file(&[TYPO]))).run("--lit a.mir").exits(1);
}

#[test]
fn under_check_lines_only_what_fails_the_test_is_fixed() {
    let checked = |instructions| test_file(instructions).replacen("%s", "%s | FileCheck %s", 1);
    let (warned, refused) = ("%0.sub0:sreg_64 = S_MOV_B32 0", "$vgpr0 = V_MOV_B32_e32 0");
    let (warning, error, both) = ([warned], [refused], [warned, refused]);
    let fixed = |text: &str, arguments: &str| {
        let project = Project::with(text);
        project.run(&format!("--fix {arguments} a.mir"));
        ["undef %0", "implicit $exec"].map(|added| project.read("a.mir").contains(added))
    };
    assert_eq!(fixed(&test_file(&both), ""), [true, true]);
    assert_eq!(fixed(&checked(&both), ""), [false, true]);
    assert_eq!(fixed(&checked(&warning), "--select=all"), [false, false]);
    assert_eq!(fixed(&checked(&warning), "--select=default,undefined-read"), [true, false]);
    assert_eq!(fixed(&checked(&error).replace("llc", "not llc"), ""), [false, false]);
}

#[test]
fn a_finding_that_names_the_cpu_is_reported_once_for_all_run_lines() {
    let runs = ["gfx900", "gfx906"].map(|cpu| format!("# RUN: llc -mtriple=amdgcn -mcpu={cpu} %s\n")).concat();
    let project = Project::with(runs + &function("f", &["$sgpr0_sgpr1 = S_MOV_B64 4294967296"]));
    project.run("a.mir").prints("32 bits on gfx900, so 0x100000000 is encoded as 0x0 (also on gfx906)");
    assert_eq!(project.rules("a.mir"), ["immediate-range"]);
}

#[test]
fn stackrealign_reserves_the_frame_pointer() {
    let test = |option| {
        let code =
            "---\nname: f\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    $rax = COPY $rbp\n    RET 0, $rax\n...\n";
        Project::with(format!("# RUN: llc -mtriple=x86_64 {option} %s -run-pass=none -o -\n{code}")).rules("a.mir")
    };
    assert_eq!(test("-stackrealign"), NOTHING);
    assert_eq!(test("-stackrealign=false"), ["undefined-register"]);
}
