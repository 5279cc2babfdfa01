//! `--llc`, with scripts that answer as llc does.

use crate::{NOTHING, Project, RUN, TYPO, function, test_file};

/// Refuses `NEWLY_BAD` in its parser and `S_NOP 7` in its verifier, crashes on `S_NOP 8`, and accepts all else.
const LLC: &str = r##"
echo "$@" >>"$0.calls"
awk '
  /^name: / { name = $2 }
  /NEWLY_BAD/ { printf "error: <stdin>:%d:5: unknown machine instruction name\n", NR >"/dev/stderr"; exit 1 }
  /S_NOP 8/ { exit 139 }
  /S_NOP 7/ {
    print "# Machine code for function " name ": NoPHIs\n\nbb.0:\n  S_NOP 0\n  S_NOP 7\n  S_ENDPGM 0\n" >"/dev/stderr"
    print "# End machine code for function " name ".\n\n*** Bad machine code: A new check ***" >"/dev/stderr"
    print "- function:    " name "\n- basic block: %bb.0 \n- instruction: S_NOP 7\n- operand 0:   7" >"/dev/stderr"
    exit 134
  }
' && echo ---
"##;

impl Project {
    fn with_llc(content: &str, script: &str) -> Project {
        let project = Project::with(content);
        project.script("my llc;", script);
        std::os::unix::fs::symlink("my llc;", project.path("llc")).unwrap();
        project
    }
}

#[test]
fn an_error_that_llc_does_not_confirm_is_dropped() {
    let project = Project::with_llc(&test_file(&[TYPO]), LLC);
    project.run("a.mir").exits(1);
    project.run("--llc=./llc a.mir").exits(0);
    assert!(project.read("llc.calls").starts_with("-mtriple=amdgcn -mcpu=gfx900 -run-pass=none "));
    crate::Run::of(project.command("a.mir").env("MIRVERIFY_LLC", "./my llc;")).exits(0);
    crate::Run::of(project.command("--llc= a.mir").env("MIRVERIFY_LLC", "./llc")).exits(1);
}

#[test]
fn llc_gets_the_harmless_options_that_have_a_say() {
    let options = "-exception-model sjlj -stackrealign -O0 -stress-regalloc=2 -pass-remarks-output=x -run-pass";
    let project = Project::with_llc(&test_file(&["S_NOP 8"]).replace("-run-pass", options), LLC);
    assert_eq!(project.rules("--llc=./llc a.mir"), ["llc-error"]);
    let passed = "-mtriple=amdgcn -mcpu=gfx900 -stackrealign=true -exception-model=sjlj -O0 -run-pass=none ";
    assert!(project.read("llc.calls").starts_with(passed));
}

#[test]
fn a_refusal_is_only_a_note_if_llc_lacks_an_option_that_may_matter() {
    let project = Project::with_llc(&test_file(&["S_NOP 8"]).replace("-run-pass", "-load=my.so -run-pass"), LLC);
    project.run("--llc=./llc a.mir").exits(0).prints("it is not given `-load=my.so`").prints("llc crashes");
    assert!(!project.read("llc.calls").contains("my.so"));
}

#[test]
fn an_error_that_llc_confirms_keeps_its_fix() {
    let script = r#"grep -q exec && echo --- || { echo "error: <stdin>:6:29: no 'implicit \$exec'" >&2; exit 1; }"#;
    let project = Project::with_llc(&test_file(&["$vgpr0 = V_MOV_B32_e32 0"]), script);
    assert_eq!(project.rules("--llc=./llc a.mir"), ["missing-implicit-operand"]);
    project.run("--llc=./llc --fix a.mir").exits(0);
    assert_eq!(project.read("a.mir"), test_file(&["$vgpr0 = V_MOV_B32_e32 0, implicit $exec"]));
}

#[test]
fn llc_decides_how_a_file_may_end() {
    let project = Project::with_llc(test_file(&[]).trim_end(), LLC);
    project.run("--llvm=21 a.mir").exits(1);
    project.run("--llvm=21 --llc=./llc a.mir").exits(0);
    let early = Project::with_llc(test_file(&[]).trim_end(), r#"[ "$(tail -c 1)" != . ] && echo ---"#);
    early.run("--llvm=21 --llc=./llc a.mir").exits(1).prints("it needs a newline");
}

#[test]
fn each_function_gets_llcs_verdict() {
    let bodies: [&[&str]; 5] = [&["S_NOP 0", "S_NOP 7"], &[], &["S_NOP 8"], &["NEWLY_BAD"], &["S_NOP 0", "S_NOP 7"]];
    let functions: String = bodies.iter().zip('a'..).map(|(code, name)| function(&name.to_string(), code)).collect();
    let project = Project::with_llc(&format!("{RUN}{functions}"), LLC);
    let wanted = ["7:11 llc-error", "17:7 llc-error", "27:5 unknown-name", "35:11 llc-error"];
    assert_eq!(project.findings("--llc=./llc a.mir"), wanted);
    assert_eq!(project.findings("--llc=./llc --llvm=24+ a.mir")[..2], wanted[..2]);
    project.run("--llc=./llc a.mir").prints("llc reports: A new check").prints("llc crashes on this");
    assert_eq!(project.findings("--llc=./llc --ignore=llc-error,unknown-name,skipped-check a.mir"), NOTHING);
}

#[test]
fn errors_after_which_llc_goes_on_are_placed_by_their_function() {
    let script =
        "for name in a c; do echo \"error: <unknown>:0:0: in function $name void (): no floats\" >&2; done; exit 1";
    let functions: String = ["a", "b", "c", "d"].map(|name| function(name, &[])).concat();
    let project = Project::with_llc(&format!("{RUN}{functions}"), script);
    assert_eq!(project.findings("--llc=./llc a.mir"), ["3:7 llc-error", "15:7 llc-error"]);
    project.run("--llc=./llc a.mir").prints("llc refuses this: no floats");
}

#[test]
fn a_refusal_without_words_keeps_our_own_error() {
    let script = "grep -q S_ENDPGM && echo 'error: <stdin>:4:1: ' >&2 && exit 1; echo ---";
    assert_eq!(Project::with_llc(&test_file(&["S_NOP .foo"]), script).rules("--llc=./llc a.mir"), ["syntax"]);
    Project::with_llc(&test_file(&[]), script).run("--llc=./llc a.mir").prints("llc refuses this, and gives no reason");
}

#[test]
fn a_module_that_llc_refuses_gets_one_error() {
    let script = "if grep -q define; then echo 'bad node\nllc: error: input module cannot be verified' >&2; exit 1; fi; echo ---";
    for functions in [function("f", &[]), String::new()] {
        let text = format!("{RUN}--- |\n  define void @f() {{ ret void }}\n...\n{functions}");
        Project::with_llc(&text, script)
            .run("--llc=./llc a.mir")
            .exits(1)
            .prints("bad node (the fault is in the IR module)");
    }
}

#[test]
fn an_llc_that_gives_no_verdict_leaves_ours() {
    for (script, reason) in
        [("exec sleep 600", "no answer within 1 s"), ("echo 'llc: error: no target' >&2; exit 1", "no target")]
    {
        let project = Project::with_llc(&test_file(&[TYPO]), script);
        project.run("--llc=./llc --llc-timeout=1 a.mir").exits(1).prints("error[unknown-name]").prints(reason);
    }
}

#[test]
fn a_program_that_is_no_llc_fails_the_run() {
    let project = Project::with_llc(&test_file(&[TYPO]), "true");
    project.run("--llc=./llc a.mir").exits(2).says("wrote no MIR");
    project.run("--llc=./none a.mir").exits(2).says("cannot use ./none as llc");
}

#[test]
fn a_built_checkout_is_pointed_out_and_not_run() {
    let project = Project::with(test_file(&[TYPO]));
    project.write("cmake/Modules/LLVMVersion.cmake", "set(LLVM_VERSION_MAJOR 24)\nset(LLVM_VERSION_SUFFIX git)\n");
    assert!(!project.run("a.mir").stdout.contains("--llc"));
    project.write("build/bin/llc", "");
    project.run("a.mir").exits(0).prints("/build/bin/llc` gives the verdict of your tree");
}
