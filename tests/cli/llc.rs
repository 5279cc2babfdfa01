//! `mirverify llc`. The texts that it should print were taken from llc 21.

use crate::{Project, TYPO, function, test_file};

const LLC: &str = "--llvm=21 llc -mtriple=amdgcn -mcpu=gfx900 -run-pass=none -o -";

/// Standard error, of a run that must end as llc does after its reports.
#[track_caller]
fn reports(text: &str) -> String {
    let output = Project::with(text).command(&format!("{LLC} a.mir")).output().unwrap();
    #[cfg(unix)]
    assert_eq!(std::os::unix::process::ExitStatusExt::signal(&output.status), Some(6), "{output:?}");
    assert!(output.stdout.is_empty());
    String::from_utf8(output.stderr).unwrap()
}

fn headlines(reports: &str) -> Vec<&str> {
    reports.lines().filter_map(|line| line.strip_prefix("*** Bad machine code: ")?.strip_suffix(" ***")).collect()
}

#[test]
fn the_relocation_model_reserves_a_register() {
    let project = Project::with("name: f\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    $r0 = COPY $r9\n");
    let status = |flag| {
        project.command(&format!("llc -mtriple=armv7 -run-pass=none -o - {flag} a.mir")).output().unwrap().status
    };
    assert!(status("-relocation-model=rwpi").success() && !status("-relocation-model=static").success());
}

#[test]
fn reports_follow_a_dump_of_the_function() {
    let text = "\
name: narrow
tracksRegLiveness: true
stack:
  - { id: 4, size: 8, alignment: 4, offset: 16 }
body: |
  bb.7:
    liveins: $vgpr0
    %9:vgpr_32 = COPY $vgpr0
  bb.2:
    $sgpr0 = S_MOV_B32 killed %9
";
    let expected = "
# Machine code for function narrow: IsSSA, NoPHIs, TracksLiveness
Frame Objects:
  fi#0: size=8, align=4, at location [SP+16]

bb.0:
  successors: %bb.1(0x80000000); %bb.1(100.00%)
  liveins: $vgpr0
  %0:vgpr_32 = COPY $vgpr0

bb.1:
; predecessors: %bb.0

  $sgpr0 = S_MOV_B32 killed %0:vgpr_32

# End machine code for function narrow.

*** Bad machine code: Illegal virtual register for instruction ***
- function:    narrow
- basic block: %bb.1  (0x9e)
- instruction: $sgpr0 = S_MOV_B32 killed %0:vgpr_32
- operand 1:   killed %0:vgpr_32
Expected a SReg_32 register, but got a VGPR_32 register
LLVM ERROR: Found 1 machine code errors.
";
    assert_eq!(reports(text), expected.replace("0x9e", &format!("{:#x}", text.find("bb.2").unwrap())));
}

#[test]
fn an_instruction_is_reported_before_its_operands() {
    let code = ["%0:_(s64) = G_IMPLICIT_DEF", "%1:_(<2 x s32>) = G_IMPLICIT_DEF", "%2:_(s32) = G_SHL %0, %1, 0"];
    assert_eq!(
        headlines(&reports(&function("f", &code))),
        [
            "Type mismatch in generic instruction",
            "Shifts and rotates require operands to be either all scalars or all vectors",
            "Extra explicit operand on non-variadic instruction",
        ]
    );
}

#[test]
fn the_inputs_of_a_phi_are_reported_from_left_to_right() {
    let text = "name: f\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    S_CBRANCH_SCC1 %bb.2, implicit undef $scc\n  \
                bb.1:\n  bb.2:\n    %0:sgpr_32 = PHI %1:sgpr_32, %bb.0, %0, %bb.1\n    %1 = COPY %0\n";
    let reports = reports(text);
    let operands: Vec<_> = reports.lines().filter(|line| line.starts_with("- operand")).collect();
    assert_eq!(operands, ["- operand 1:   %1:sgpr_32", "- operand 3:   %0:sgpr_32"]);
}

#[test]
fn only_the_first_bad_function_is_read() {
    let text = function("good", &[]) + &function("bad", &["S_NOP 0, 0"]) + &function("worse", &[TYPO]);
    let reports = reports(&text);
    assert_eq!(headlines(&reports), ["Extra explicit operand on non-variadic instruction"]);
    assert!(!reports.contains("good") && !reports.contains("S_MOVE"), "{reports}");
}

#[test]
fn the_first_parse_error_in_llcs_order_of_reading_is_the_only_one() {
    let first_error = |header: &str, code: &str| {
        let text = format!("name: f\n{header}\nbody: |\n  bb.0:\n    S_NOP 0, 0\n    {code}\n");
        Project::with(text).run(&format!("{LLC} a.mir")).exits(1).stderr.clone()
    };
    let info = "machineFunctionInfo: { frameOffsetReg: '$vgpr3' }";
    let class_error = format!("error: a.mir:2:47: incorrect register class for field\n{info}\n{:46}^\n\n", "");
    assert_eq!(first_error(info, ""), class_error);
    assert_eq!(
        first_error(info, "KILL\t$nowhere"),
        "error: a.mir:6:10: unknown register name 'nowhere'\n    KILL        $nowhere\n                ^\n\n"
    );
    assert_eq!(
        first_error("alignment: wide", TYPO),
        "error: YAML:2:12: invalid number\nalignment: wide\n           ^~~~\n\n"
    );
}

#[test]
fn the_reports_on_a_huge_instruction_are_cut_short() {
    let reports = reports(&function("f", &[&format!("S_NOP 0{}", ", 1000000000".repeat(2000))]));
    assert!(reports.ends_with(" more reports are left out)\nLLVM ERROR: Found 2000 machine code errors.\n"));
}

#[test]
fn other_targets_get_llcs_comments_and_computed_keys() {
    for (triple, code, expected) in [
        ("armv7", "BX_RET 14, $noreg", "BX_RET 14 /* CC::al */, $noreg"),
        ("riscv64", "$x0 = PseudoVSETIVLI 2, 69, implicit-def $vl, implicit-def $vtype", "69 /* e8, mf8, ta, mu */"),
        ("aarch64", "RET_ReallyLR", "maxCallFrameSize: 0\n"),
    ] {
        let project = Project::with(format!("name: f\nbody: |\n  bb.0:\n    {code}\n"));
        project.run(&format!("llc -mtriple={triple} -run-pass=none -o - a.mir")).exits(0).prints(expected);
    }
}

#[test]
fn a_second_function_of_one_name_is_refused() {
    let project = Project::with(function("f", &[]) + &function("f", &[]));
    project.run(&format!("{LLC} a.mir")).exits(1).says("redefinition of machine function 'f'");
}

#[test]
fn options_are_spelled_in_all_of_llcs_ways() {
    let project = Project::with(function("f", &[]));
    let expected = project.run(&format!("{LLC} a.mir")).exits(0).prints("S_ENDPGM 0").stdout.clone();
    for arguments in [
        "llc a.mir --mtriple amdgcn --mcpu=gfx900 -run-pass machineverifier -o=-",
        "llc -verify-machineinstrs -O0 -global-isel -global-isel-abort 2 -mtriple amdgcn -mcpu gfx900 -run-pass=none a.mir -o -",
        "--mtriple=amdgcn llc --mcpu=gfx900 --passes=machine-function(verify) -simplify-mir=false -o - a.mir",
    ] {
        assert_eq!(project.run(&format!("--llvm=21 {arguments}")).exits(0).stdout, expected, "{arguments}");
    }
    project
        .pipe(&function("f", &[]), "llc -x mir -march=amdgcn -run-pass=none")
        .exits(0)
        .prints("ModuleID = '<stdin>'");
    project.run("--llvm=21 llc -mtriple=amdgcn -mcpu=gfx900 -run-pass=none a.mir").exits(0);
    assert_eq!(project.read("a.s"), expected);
}

#[test]
fn what_only_llc_can_do_is_refused() {
    let project = Project::with(function("f", &[]));
    for (arguments, reason) in [
        ("-run-pass=none,si-fold-operands", "cannot run the pass `si-fold-operands`"),
        ("-passes=machine-function(verify,dead-mi-elimination)", "cannot run the pass `dead-mi-elimination`"),
        ("-start-before=greedy", "-start-before runs passes"),
        ("", "give it -run-pass=none"),
        ("-run-pass=none -enable-ipra", "does not have llc's option -enable-ipra"),
        ("-run-pass=none -x ir", "reads only MIR"),
        ("-run-pass=none b.mir", "one input file"),
        ("-run-pass=none -mtriple=csky", "no description of the target `csky`"),
        ("-run-pass", "-run-pass needs a value"),
    ] {
        project.run(&format!("llc -mtriple=amdgcn -o - a.mir {arguments}")).exits(2).says(reason);
    }
}

#[test]
fn neither_run_lines_nor_settings_change_the_verdict() {
    let project = Project::with(test_file(&[&format!("{TYPO} ; mirverify: allow(unknown-name)")]));
    project.write("mirverify.toml", "ignore = [\"unknown-name\"]");
    project.run(&format!("{LLC} a.mir")).exits(1).says("S_MOVE_B32");
    project.write("b.mir", test_file(&[]));
    project.run("llc -run-pass=none -o - b.mir").exits(1).says("has no opcode `S_ENDPGM`");
}

#[test]
fn mir_is_written_with_llcs_numbers_and_defaults() {
    let text = "\
name: f
registers:
  - { id: 8, class: vgpr_32, preferred-register: '%5' }
fixedStack:
  - { id: 1, offset: 4, size: 4 }
  - { id: 2, size: 4, alignment: 16 }
machineFunctionInfo:
  ldsSize: 0x8000
  psInputAddr: 3
  sgprForEXECCopy: '$noreg'
body: |
  bb.4:
    successors: %bb.9(1), %bb.6(3)
    %5:vgpr_32 = V_MOV_B32_e32 %fixed-stack.1, implicit $exec
    %wide:vreg_64 = REG_SEQUENCE %5, 3, %8, %subreg.sub1
    S_CBRANCH_SCC1 %bb.6, implicit $scc
  bb.9:
    INLINEASM &\"s_nop\", 1, 13, 7
  bb.6:
    %2:_(s32) = G_FCONSTANT float 0.5
";
    let project = Project::with(text);
    let run = project.run(&format!("{LLC} -simplify-mir a.mir"));
    run.exits(0)
        .prints("  define void @f() #0 {\n  entry:\n    unreachable\n  }\n")
        .prints("isSSA:           true\n")
        .prints("registers:\n  - { id: 0, class: vgpr_32, preferred-register: '%1' }\n  - { id: 1, class: vgpr_32 }\n")
        .prints("  - { id: 0, size: 4, alignment: 16 }\n  - { id: 1, offset: 4, size: 4, alignment: 1 }\n")
        .prints("  maxKernArgAlign: 1\n  ldsSize:         32768\n  argumentInfo:\n")
        .prints("  psInputAddr:     3\n  occupancy:       8\nbody:");
    let code: Vec<_> = run.stdout.lines().skip_while(|line| !line.starts_with("body")).map(str::trim).collect();
    let expected = [
        "body:             |",
        "bb.0:",
        "successors: %bb.1(0x20000000), %bb.2(0x60000000)",
        "",
        "%1:vgpr_32 = V_MOV_B32_e32 %fixed-stack.1, implicit $exec",
        "%wide:vreg_64 = REG_SEQUENCE %1, %subreg.sub0, %0:vgpr_32, %subreg.sub1",
        "S_CBRANCH_SCC1 %bb.2, implicit $scc",
        "",
        "bb.1:",
        "INLINEASM &s_nop, 1 /* sideeffect attdialect */, 13 /* imm */, 7",
        "",
        "bb.2:",
        "%3:_(s32) = G_FCONSTANT float 5.000000e-01",
        "...",
    ];
    assert_eq!(code, expected);
    project
        .run(&format!("{LLC} a.mir"))
        .prints("  bb.1:\n    successors: %bb.2(0x80000000)\n")
        .prints("  gdsSize:         0\n");
}
