//! What the warnings on final AMDGPU code say, and what their fixes do.

use crate::*;

const LOAD: &str = "$vgpr0 = GLOBAL_LOAD_DWORD $vgpr2_vgpr3, 0, 0, implicit $exec";
const STORE: &str = "GLOBAL_STORE_DWORD $vgpr2_vgpr3, $vgpr4, 0, 0, implicit $exec";
const READ: &str = "$vgpr1 = V_MOV_B32_e32 $vgpr0, implicit $exec";

/// The message and the fix of the only finding.
#[track_caller]
fn advice(flags: &str, instructions: &[&str]) -> String {
    let found = Project::with(test_file(instructions)).diagnostics(&format!("--stage=final {flags} a.mir"));
    let [only] = &found[..] else { panic!("{found:#?}") };
    format!("{} | {}", only["message"].as_str().unwrap(), only["fixes"][0]["title"].as_str().unwrap_or("no fix"))
}

#[test]
fn a_missing_wait_names_the_load_and_the_weakest_wait() {
    let problem = "`$vgpr0` is read while GLOBAL_LOAD_DWORD may still be writing it";
    for (flags, count, fix) in [
        ("--llvm=22 --mcpu=gfx900 --mattr=-xnack", "vmcnt(1)", "S_WAITCNT 3953"),
        ("--llvm=22 --mcpu=gfx1100", "vmcnt(0)", "S_WAITCNT 1015"),
        ("--llvm=23 --mcpu=gfx1100", "vmcnt(0)", "S_WAITCNT .Vmcnt_0"),
        ("--llvm=22 --mcpu=gfx1200", "loadcnt(0)", "S_WAIT_LOADCNT 0"),
    ] {
        assert_eq!(advice(flags, &[LOAD, STORE, READ]), format!("{problem}; wait for {count} first | Insert `{fix}`"));
    }
}

#[test]
fn a_hazard_names_both_instructions_and_the_gap() {
    let code = [
        "$sgpr4 = V_READFIRSTLANE_B32 $vgpr9, implicit $exec",
        "S_NOP 1",
        "$vgpr0 = BUFFER_LOAD_DWORD_OFFSET $sgpr8_sgpr9_sgpr10_sgpr11, $sgpr4, 0, 0, 0, implicit $exec",
    ];
    assert_eq!(
        advice("", &code),
        "BUFFER_LOAD_DWORD_OFFSET reads `$sgpr4` 2 wait states after V_READFIRSTLANE_B32 writes it, but needs 5 \
         | Insert `S_NOP 2`"
    );
}

#[test]
fn code_that_is_not_final_is_left_alone_and_what_cannot_be_checked_is_noted() {
    assert_eq!(Project::with(test_file(&[LOAD, READ])).findings("a.mir"), NOTHING);
    assert_eq!(
        advice("", &["%0:sreg_32 = S_MOV_B32 0"]),
        "not checked, because the function still has virtual registers: waits, hazards | no fix"
    );
}

#[test]
fn the_offered_fixes_correct_every_fixture() {
    for entry in fs::read_dir("tests/fixtures/amdgpu-late").unwrap() {
        let path = entry.unwrap().path();
        let text = fs::read_to_string(&path).unwrap();
        if path.extension().is_none_or(|extension| extension != "mir")
            || !text.contains("stage(final)")
            || !text.contains("; WARNING")
            || ["LLVM: 23-", "LLVM: 24-"].iter().any(|later| text.contains(later))
        {
            continue;
        }
        let project = Project::with(&text);
        let (fixable, others): (Vec<_>, Vec<_>) =
            project.diagnostics("--llvm=22 a.mir").into_iter().partition(|found| found["fixes"][0].is_object());
        let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
        for edit in fixable.iter().map(|found| &found["fixes"][0]["edits"][0]) {
            let [line, column] = ["line", "column"].map(|key| edit[key].as_u64().unwrap() as usize - 1);
            lines[line].insert_str(column, edit["text"].as_str().unwrap());
        }
        project.write("a.mir", lines.join("\n") + "\n");
        assert!(others.len() <= 1 && !fixable.is_empty(), "{}: {others:#?}", path.display());
        assert_eq!(project.diagnostics("--llvm=22 a.mir").len(), others.len(), "{}", path.display());
    }
}

#[test]
fn a_tangle_of_loops_is_given_up_with_a_note() {
    let block = |number: usize| {
        let load = format!("$vgpr{number} = GLOBAL_LOAD_DWORD $vgpr200_vgpr201, 0, 0, implicit $exec");
        format!("  bb.{number}:\n    {load}\n    S_CBRANCH_SCC1 %bb.{}, implicit undef $scc\n", number.max(2) - 1)
    };
    let findings = |blocks| {
        let body: String = (1..blocks).map(block).collect();
        let text = format!("{RUN}---\nname: f\nbody: |\n  bb.0:\n{body}  bb.{blocks}:\n    S_ENDPGM 0\n");
        Project::with(text).findings("--stage=final a.mir")
    };
    assert_eq!(findings(10), NOTHING);
    assert_eq!(findings(100), ["6:3 skipped-check"]);
}

#[test]
fn a_function_without_waits_is_as_final_as_its_neighbours() {
    let header = "noVRegs: true\ntracksDebugUserValues: true\nframeInfo:\n  isCalleeSavedInfoValid: true\nbody:";
    let finished = |name, code: &[&str]| function(name, code).replace("body:", header);
    let (bare, waiting) = (finished("f", &[LOAD, READ]), finished("g", &[LOAD, "S_WAITCNT 0", READ]));
    assert_eq!(Project::with(format!("{RUN}{bare}")).rules("a.mir"), ["skipped-check"]);
    let project = Project::with(format!("{RUN}{bare}{waiting}"));
    assert_eq!(project.rules("a.mir"), ["missing-wait"]);
    for tidy in ["tidy a.mir", "tidy --drop-ir a.mir"] {
        assert_eq!(Project::with(project.run(tidy).stdout).rules("a.mir"), ["missing-wait"]);
    }
}

#[test]
fn rare_pairs_get_what_llc_23_gives_them() {
    let rules = |name: &str| {
        let path = format!("{}/tests/cli/corners/{name}.mir", env!("CARGO_MANIFEST_DIR"));
        Project::with(fs::read(path).unwrap()).rules("--llvm=23 --stage=final a.mir")
    };
    for name in [
        "dot-then-mfma",
        "wmma-then-f32-wmma",
        "expert-scaled-wmma",
        "expert-cvt-f64",
        "null-export",
        "dual-issue-gfx1170",
        "dual-issue-gfx1200",
    ] {
        assert_eq!(rules(name), NOTHING, "{name}");
    }
    for name in [
        "memory-then-cmpx",
        "branch-then-lds-dma",
        "scalar-clause-gfx10",
        "trans-then-param-load",
        "wmma-then-trans-read",
        "wmma-then-sparse-index",
        "packed-forwarding",
        "vccz-partial-write",
        "scalar-store-write-back",
        "store-then-asm",
    ] {
        assert_eq!(rules(name), ["hazard"], "{name}");
    }
}

#[test]
fn the_entry_that_loads_preloaded_arguments_lists_no_live_ins() {
    let rules = |second_entry: &str| {
        let blocks = format!("  bb.1:\n    S_BRANCH %bb.0\n{second_entry}  bb.0:\n    liveins: $vgpr0\n    {READ}\n");
        Project::with(format!("{RUN}---\nname: f\ntracksRegLiveness: true\nbody: |\n{blocks}    S_ENDPGM 0\n"))
            .rules("a.mir")
    };
    assert_eq!(rules(""), ["unprovided-live-in"]);
    assert_eq!(rules("  bb.2 (align 256):\n"), NOTHING);
}
