//! `mirverify print`.

use crate::{Project, RUN, TYPO, function, test_file};

fn shader() -> String {
    let info = "machineFunctionInfo: { psInputEnable: 0x2, psInputAddr: 3, memoryBound: no, mode: { ieee: false } }";
    let code = "  bb.5:\n    %7:vgpr_32   =   V_MOV_B32_e32 implicit $exec,1 ; one\n";
    format!("{RUN}---\n{info}\nname: \"main\"\nlegalized: false\ncalleeSavedRegisters: []\nbody: |\n{code}")
}

#[test]
fn defaults_are_filled_in() {
    let run = Project::with(shader()).run("print a.mir");
    run.exits(0)
        .prints("legalized:       false\nregBankSelected: false\n")
        .prints("  maxCallFrameSize: 4294967295\n")
        .prints("  memoryBound:     false\n  waveLimiter:     false\n")
        .prints("  psInputAddr:     3\n  psInputEnable:   2\n")
        .prints("  mode:\n    ieee:            false\n    dx10-clamp:      true\n");
}

#[test]
fn simplifying_leaves_only_what_says_something() {
    let expected = "\
---
name:            main
calleeSavedRegisters: [  ]
machineFunctionInfo:
  psInputAddr:     3
  psInputEnable:   2
  mode:
    ieee:            false
body:             |
  bb.5:
    %7:vgpr_32 = V_MOV_B32_e32 1, implicit $exec
...
";
    let project = Project::with(shader());
    assert_eq!(project.run("print --simplify a.mir").exits(0).stdout, format!("{RUN}{expected}"));
    let full = project.run("print a.mir").stdout;
    assert_eq!(project.pipe(&full, "print --simplify -").stdout, format!("{RUN}{expected}"));
    assert_eq!(project.pipe(&shader().replace('\n', "\r\n"), "print -").stdout, full);
}

#[test]
fn a_target_with_no_description_loses_nothing() {
    let info = "machineFunctionInfo:\n  inputs: [ i32, 'true' ]\n  nested: { depth: 0x10, note: 'a, b' }";
    let text = format!("name: f\n{info}\nbody: |\n  bb.3:\n    liveins: $r1\n    %4:gpr=ADD_I_LO  $r1,7\n");
    Project::with(text)
        .run("print --simplify --mtriple=csky a.mir")
        .exits(0)
        .prints(
            "  inputs:\n    - i32\n    - 'true'\n  nested:\n    depth:           0x10\n    note:            'a, b'\n",
        )
        .prints("  bb.3:\n    liveins: $r1\n\n    %4:gpr = ADD_I_LO $r1, 7\n");
}

#[test]
fn the_signature_of_webassembly_stays_between_brackets() {
    let text = "name: f\nmachineFunctionInfo:\n  params: [i32,f32]\nbody: |\n  bb.0:\n";
    Project::with(text)
        .run("print --simplify --mtriple=wasm32 a.mir")
        .exits(0)
        .prints("  params:          [ i32, f32 ]\n");
}

#[test]
fn the_ir_module_is_passed_through() {
    let ir = "--- |\n  ; kept\n  define void @f() {\n    ret void\n  }\n...\n";
    Project::with(format!("{RUN}{ir}{}", function("f", &[]))).run("print a.mir").exits(0).prints(ir);
}

#[test]
fn a_file_that_llc_cannot_parse_is_not_printed_at_all() {
    let project = Project::with(test_file(&[]) + &function("g", &[TYPO]));
    assert_eq!(project.run("print --ignore=unknown-name a.mir").exits(1).says("S_MOVE_B32").stdout, "");
}

#[test]
fn a_function_that_only_fails_the_verifier_is_printed() {
    Project::with(test_file(&["S_NOP 0, 0"])).run("print a.mir").exits(0).prints("S_NOP 0, 0\n");
}
