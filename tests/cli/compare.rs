//! `compare` and `pressure`.

use crate::{Project, RUN, function, test_file};

const FIRST: &str = "%0:vreg_512 = GLOBAL_LOAD_DWORD $vgpr0_vgpr1, 0, 0, implicit $exec";
const SECOND: &str = "%1:vreg_512 = GLOBAL_LOAD_DWORD $vgpr0_vgpr1, 64, 0, implicit $exec";
const USES: [&str; 2] = ["S_NOP 0, implicit %0", "S_NOP 1, implicit %1"];

fn project(after: &[&str]) -> Project {
    let project = Project::with(test_file(&[FIRST, USES[0], SECOND, USES[1]]));
    project.write("b.mir", test_file(after));
    project
}

#[test]
fn a_harmless_move_is_proved_and_its_cost_is_reported() {
    let project = project(&[FIRST, SECOND, USES[0], USES[1]]);
    let run = project.run("compare --deny-warnings a.mir b.mir");
    run.exits(0).says("Proved for `f` (5 instructions)");
    run.says("bb.0: 18 to 32 VGPRs, occupancy 10 to 8 (rises at 28)\n");
    assert_eq!(project.run("compare -q a.mir b.mir").stderr, "");
    project.pipe(&project.read("a.mir"), "compare - a.mir").exits(0).says("Unchanged: `f`.");
    let saved_on_windows = format!("\u{feff}{}", project.read("b.mir").replace('\n', "\r\n"));
    project.pipe(&saved_on_windows, "compare a.mir -").exits(0).says("Proved for `f`");
}

#[test]
fn a_difference_is_an_error_in_the_new_version() {
    let project = project(&[USES[0], FIRST, SECOND, USES[1]]);
    project.run("compare a.mir b.mir").exits(1).prints("--> b.mir:6:23").says("Not the same: `f`.");
    let file = &project.run("compare --format=json a.mir b.mir").exits(1).json()["files"][0];
    let found = &file["diagnostics"][0];
    assert_eq!((&file["path"], &found["rule"]), (&"b.mir".into(), &"changed-value".into()));
    assert_eq!((&found["line"], &found["related"][1]["line"]), (&6.into(), &7.into()));
    project.run("compare --ignore=changed-value a.mir b.mir").exits(1).says("Not the same");
}

#[test]
fn what_only_runs_have_checked_is_called_tested() {
    let shift = |line: &str| test_file(&[line, "S_NOP 0, implicit $sgpr0"]);
    let project = Project::with(shift("$sgpr0 = S_BFE_U32 $sgpr1, 65567, implicit-def dead $scc"));
    project.write(
        "b.mir",
        test_file(&[
            "$sgpr0 = S_MIN_U32 $sgpr1, 2147483648, implicit-def $scc",
            "$sgpr0 = S_LSHR_B32 $sgpr0, 31, implicit-def $scc",
            "S_NOP 0, implicit $sgpr0",
        ]),
    );
    project.run("compare a.mir b.mir").exits(0).says("Tested, not proved: `f`");
    let report = project.run("compare --deny-warnings --format=json a.mir b.mir").exits(1).json();
    assert_eq!(report["files"][0]["functions"][0]["verdict"], "tested");
}

#[test]
fn what_cannot_be_compared_is_never_passed_in_silence() {
    let project = project(&[FIRST, "S_NOPP 0"]);
    project.run("compare a.mir b.mir").exits(1).prints("error[unknown-name]");
    project.run("compare b.mir a.mir").exits(3).prints("line 7 of the old version could not be read");
    project.run("compare --allow-unproven b.mir a.mir").exits(0);
    project.run("compare --ignore=unproven b.mir a.mir").exits(3);
    project.write("empty.mir", "");
    project.run("compare a.mir empty.mir").exits(3).prints("this version has no function `f`");
    project.write("c.mir", format!("{RUN}{}", function("g", &[])));
    let run = project.run("compare --deny-warnings a.mir c.mir");
    run.exits(1).prints("this version has no function `f`").prints("the old version has no function `g`");
    project.write("d.mir", "define void @f() {\n  ret void\n}\n");
    project.run("compare a.mir d.mir").exits(1).prints("error[syntax]");
    project.write("e.mir", b"\xff\xfen\0");
    project.run("compare a.mir e.mir").exits(2).says("e.mir: the file is UTF-16");
    project.write("f.mir", project.read("a.mir").replace("    S_NOP 1", "S_NOP 1"));
    project.run("compare a.mir f.mir").exits(1).prints("error[");
    project.run("compare missing.mir a.mir").exits(2).says("missing.mir: ");
    project.run("compare - -").exits(2).says("standard input");
}

#[test]
fn in_final_code_a_use_may_not_pass_its_wait() {
    let load = "$vgpr0 = GLOBAL_LOAD_DWORD $vgpr2_vgpr3, 0, 0, implicit $exec";
    let (wait, copy) = ("S_WAITCNT 0", "$vgpr1 = V_MOV_B32_e32 $vgpr0, implicit $exec");
    let project = Project::with(test_file(&[load, wait, copy]));
    project.write("b.mir", test_file(&[load, copy, wait]));
    project.run("compare --stage=final a.mir b.mir").exits(1).prints("`$vgpr0`").says("Not the same");
    project.run("compare --stage=final --deny-warnings b.mir a.mir").exits(0);

    // Fixing one use does not excuse moving another.
    let other = "$vgpr4 = V_NOT_B32_e32 $vgpr0, implicit $exec";
    project.write("a.mir", test_file(&[load, other, wait, copy]));
    project.write("b.mir", test_file(&[load, copy, wait, other]));
    project.run("compare --stage=final a.mir b.mir").exits(1).prints("--> b.mir:7:28");
}

#[test]
fn pressure_shows_peaks_and_occupancy() {
    let project = project(&[FIRST, SECOND, USES[0], USES[1]]);
    let run = project.run("pressure b.mir");
    run.exits(0)
        .prints("occupancy 8 of 10, limited by VGPRs")
        .prints("32 VGPRs: occupancy drops above 32, rises at 28");
    run.prints("peak of 32 VGPRs in bb.0, at line 7:\n    %0(16) line 6   %1(16) line 7\n");
    let function = &project.run("pressure --format=json --lds=65536 b.mir").json()["functions"][0];
    assert_eq!(function["peaks"][0]["live"][1], serde_json::json!({ "name": "%1", "registers": 16, "line": 7 }));
    assert_eq!(function["blocks"][0]["peaks"][0], serde_json::json!({ "kind": "VGPR", "registers": 32, "line": 7 }));
    assert_eq!((&function["occupancy"]["waves"], &function["occupancy"]["limited_by"][0]), (&4.into(), &"LDS".into()));
    project.run("pressure --function=g b.mir").exits(2).says("has no function `g`");
}
