//! `--fix` and `--diff`.

use crate::*;

/// The second fault shows only once the first is fixed. The typo's fix is not safe.
const BEFORE: [&str; 2] = ["$vgpr0 =\u{a0}V_MOV_B32_e32 0 ; a\u{a0}b ", TYPO];
const AFTER: [&str; 2] = ["$vgpr0 = V_MOV_B32_e32 0, implicit $exec ; a\u{a0}b ", TYPO];

#[test]
fn safe_fixes_are_applied_to_a_fixpoint_and_every_other_byte_stays() {
    let save = |instructions| format!("\u{feff}{}", test_file(instructions).replace('\n', "\r\n").trim_end());
    let project = Project::with(save(&BEFORE));
    project.run("--fix --format=short a.mir").exits(1).prints("a.mir:7:14: error").says("1 error. Fixed 1 file.");
    assert_eq!(project.read("a.mir"), save(&AFTER));
    assert_eq!(project.run("--fix a.mir").stderr, "Checked 1 file: 1 error.\n");
    assert_eq!(project.read("a.mir"), save(&AFTER));
}

#[test]
fn an_unknown_opcode_gets_the_opcodes_that_fit_its_operands() {
    let offered = |target: &str, line: &str| {
        let project = Project::with(test_file(&[line]).replace("    S_ENDPGM 0\n", ""));
        let found = project.diagnostics(&format!("{target} a.mir"));
        let message = found.iter().find(|found| found["rule"] == "unknown-name").unwrap()["message"].as_str().unwrap();
        message.split_once("did you mean ").map_or(String::new(), |(_, names)| names.replace(['`', '?'], ""))
    };
    for (line, meant) in [
        ("$vgpr0 = V_MOV_B32 0, implicit $exec", "V_MOV_B32_e32 or V_MOV_B32_e64"),
        ("%0:vgpr_32 = V_MOVE_B32 0, implicit $exec", "V_MOV_B32_e32 or V_MOV_B32_e64"),
        ("$sgpr0 = V_MOV_B32 0", "S_MOV_B32"),
        ("$vgpr0 = V_ADD_U32 0, $vgpr1, implicit $exec", "V_ADD_U32_e32"),
        ("$vgpr0 = V_ADD_U32 0, $sgpr1, 0, implicit $exec", "V_ADD_U32_e64"),
        ("$sgpr0_sgpr1 = S_MOV 0", "S_MOV_B64, S_MOV_B64_term or S_MOV_B64_IMM_PSEUDO"),
        ("$vgpr0 = V_MOV_B32", "V_MOV_B32_dpp, V_MOV_B32_e32, V_MOV_B32_e64 or V_MOV_B32_sdwa"),
        ("NOTHING_LIKE_IT 0", ""),
    ] {
        assert_eq!(offered("", line), meant, "{line}");
    }
    assert_eq!(offered("--mtriple=x86_64", "$eax = MOV32 $ebx"), "MOV32rr or MOV32rr_REV");
    assert_eq!(offered("--mtriple=aarch64", "$w0 = ADDW $w1, $w2"), "ADDWrr");
}

#[test]
fn an_ignored_rule_is_not_fixed() {
    let text = test_file(&["$vgpr0 = V_MOV_B32_e32 0"]);
    let project = Project::with(&text);
    project.run("--fix --ignore=missing-implicit-operand a.mir").exits(0);
    assert_eq!(project.read("a.mir"), text);
}

#[test]
fn diff_prints_a_patch_and_writes_nothing() {
    let project = Project::with(test_file(&BEFORE));
    let run = project.run("--diff a.mir");
    run.exits(1).says("Would fix 1 file.").prints("--- a.mir\n+++ a.mir\n@@ -3,7 +3,7 @@\n");
    run.prints(&format!("\n-    {}\n+    {}\n", BEFORE[0], AFTER[0]));
    assert_eq!(project.read("a.mir"), test_file(&BEFORE));
}

#[test]
fn standard_input_comes_back_on_standard_output_whatever_happens() {
    let project = Project::new();
    let comment = "# \x1b[1m\n";
    let [before, after] = [BEFORE, AFTER].map(|instructions| test_file(&instructions) + comment);
    assert_eq!(project.pipe(&before, "--fix -").exits(1).says("unknown-name").stdout, after);
    assert_eq!(project.pipe(&after, "--fix -").stdout, after);
    assert_eq!(project.pipe(&before, "--fix --mcpu=wrong -").exits(2).stdout, before);
}

#[cfg(unix)]
#[test]
fn permissions_and_symbolic_links_stay() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let project = Project::with(test_file(&BEFORE));
    fs::set_permissions(project.path("a.mir"), fs::Permissions::from_mode(0o751)).unwrap();
    symlink("a.mir", project.path("link.mir")).unwrap();
    project.run("--fix link.mir").exits(1);
    assert!(project.path("link.mir").is_symlink());
    assert_eq!(project.read("a.mir"), test_file(&AFTER));
    assert_eq!(fs::metadata(project.path("a.mir")).unwrap().permissions().mode() & 0o777, 0o751);
    assert_eq!(fs::read_dir(project.path("")).unwrap().count(), 2);
}

#[test]
fn a_read_only_file_is_reported_and_left_alone() {
    let project = Project::with(test_file(&BEFORE));
    let mut permissions = fs::metadata(project.path("a.mir")).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(project.path("a.mir"), permissions).unwrap();
    project.run("--fix a.mir").exits(2).says("the file is read-only").prints("invalid-character");
    assert_eq!(project.read("a.mir"), test_file(&BEFORE));
}

#[test]
fn the_summary_says_what_can_be_fixed() {
    let project = Project::with(test_file(&["$vgpr0 = V_MOV_B32_e32 0", TYPO]));
    assert_eq!(project.run("a.mir").stderr, "Checked 1 file: 2 errors. --fix can correct 1 error.\n");
}

/// `script` gives a command a terminal.
#[cfg(target_os = "linux")]
#[test]
fn a_terminal_gets_no_escape_sequence_from_the_file() {
    let project = Project::with(test_file(&["INLINEASM &\"\x1b]0;title\x07\", 1"]));
    for arguments in ["print a.mir", "--fix - <a.mir", "llc -mtriple=amdgcn -run-pass=none -o - a.mir"] {
        let line = format!("'{}' {arguments}", env!("CARGO_BIN_EXE_mirverify"));
        let run = Run::of(project.program("script").args(["-qec", &line, "/dev/null"]));
        assert!(!run.exits(0).prints("]0;title").stdout.contains("\x1b]"), "{run:#?}");
    }
}
