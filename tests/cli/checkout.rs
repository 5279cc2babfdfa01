//! In a checkout of LLVM, the tables that its build has generated say which names exist.

use std::time::{Duration, SystemTime};

use crate::*;

const OPCODES: &str = "build-debug/lib/Target/AMDGPU/AMDGPUGenInstrInfo.inc";

fn checkout(suffix: &str) -> Project {
    let project = Project::new();
    let version = format!("set(LLVM_VERSION_MAJOR 24)\nset(LLVM_VERSION_SUFFIX {suffix})\n");
    project.write("cmake/Modules/LLVMVersion.cmake", version);
    project.write(
        OPCODES,
        "#ifdef GET_INSTRINFO_ENUM\nnamespace llvm::AMDGPU {\n  enum {\n    COPY\t= 0,\n    S_ENDPGM  = 1, // SOP.td:7\n    \
         S_MOV_B32 = 2,\n    S_NOVEL_B32 = 3,\n    INSTRUCTION_LIST_END = 4\n  };\n}\n#endif\nS_MOVE_B32 = 0\n",
    );
    project.write(
        "build-debug/lib/Target/AMDGPU/AMDGPUGenRegisterInfoEnums.inc",
        "enum {\n  SGPR0 = 1,\n  NOVEL0 = 2,\n  NUM_TARGET_REGS // 3\n};\nenum {\n  Novel_32RegClassID = 0,\n};\n\
         enum {\n  novel_half,\t// 1\n};\n",
    );
    project
}

/// The severity and the rule of each finding.
fn judge(project: &Project, arguments: &str, line: &str) -> Vec<String> {
    project.write("llvm/test/a.mir", test_file(&[line]));
    let brief = |found: &Value| format!("{} {}", found["severity"], found["rule"]).replace('"', "");
    project.diagnostics(&format!("{arguments} llvm/test/a.mir")).iter().map(brief).collect()
}

#[test]
fn a_name_that_the_build_lacks_is_an_error() {
    let project = checkout("git");
    for line in
        [TYPO, "S_NOP 0", "$sgrp0 = S_MOV_B32 0", "%0:sreg_23 = S_MOV_B32 0", "undef %0.sbu0:sreg_64 = S_MOV_B32 0"]
    {
        assert_eq!(judge(&project, "", line), ["error unknown-name"], "{line}");
    }
    assert_eq!(judge(&project, "", "$sgpr0 = S_MOV_B32 0"), NOTHING);
    assert_eq!(judge(&project, "--llvm=24", "S_NOP 0"), NOTHING);
}

#[test]
fn a_name_that_only_the_build_has_is_left_unchecked() {
    let lines = ["$sgpr0 = S_NOVEL_B32 0", "$novel0 = S_MOV_B32 0", "%0:novel_32 = S_MOV_B32 0"];
    for project in [checkout("git"), checkout("")] {
        for line in lines.into_iter().chain(["undef %0.novel_half:sreg_64 = S_MOV_B32 0"]) {
            let mut found = judge(&project, "", line);
            found.dedup();
            assert_eq!(found, ["note skipped-check"], "{line}");
        }
    }
}

#[test]
fn tables_that_are_stale_or_cut_short_say_nothing() {
    let project = checkout("git");
    let source = "llvm/lib/Target/AMDGPU/SOPInstructions.td";
    project.write(source, "");
    let edit_at =
        |time| fs::File::options().write(true).open(project.path(source)).unwrap().set_modified(time).unwrap();
    edit_at(SystemTime::now() + Duration::from_secs(60));
    assert_eq!(judge(&project, "", TYPO), ["warning undescribed-name"]);
    edit_at(SystemTime::UNIX_EPOCH);
    assert_eq!(judge(&project, "", TYPO), ["error unknown-name"]);
    project.write(OPCODES, "enum {\n    COPY = 0,\n");
    assert_eq!(judge(&project, "", TYPO), ["warning undescribed-name"]);
}

#[test]
fn an_old_checkout_has_its_version_in_another_file() {
    let project = Project::new();
    project.write("llvm/CMakeLists.txt", "if(NOT DEFINED LLVM_VERSION_MAJOR)\n  set(LLVM_VERSION_MAJOR 17)\nendif()\n");
    assert_eq!(judge(&project, "", TYPO), ["note missing-description", "warning undescribed-name"]);
}

#[test]
fn the_hook_shows_warnings_and_nothing_else() {
    let hook = include_str!("../../.pre-commit-hooks.yaml");
    assert!(hook.contains("verbose: true"), "pre-commit hides the output of a hook that passes");
    let arguments = hook.lines().find_map(|line| line.trim().strip_prefix("entry: mirverify")).unwrap();
    let project = checkout("git");
    project.write("a.mir", test_file(&["$sgpr0 = S_NOVEL_B32 0"]));
    let run = project.run(&format!("{arguments} a.mir"));
    assert_eq!((run.status, &*run.stdout, &*run.stderr), (0, "", ""));
    project.write("a.mir", test_file(&["$sgpr0 = S_MOV_B32 0, 0"]));
    project.run(&format!("{arguments} a.mir")).exits(0).prints("warning[operand-count]");
}
