//! `passes --llc`, with a stand-in for llc that plays recordings, and with the real one.

use crate::logs::{SOUND, dump};
use crate::{Project, Run};

const MODULE: &str = "\
--- |
  target triple = \"amdgcn-amd-amdhsa\"
  define void @f(ptr addrspace(1) %p, ptr addrspace(1) %q) #0 {
    ret void
  }
  attributes #0 = { \"target-cpu\"=\"gfx900\" }
  !0 = !{!1}
  !1 = distinct !{!1, !2}
  !2 = distinct !{!2}
...
---
name: f
machineFunctionInfo:
  ldsSize: 4096
body: |
  bb.0:
    A :: (store (s32) into %ir.p, !alias.scope !0, addrspace 1)
    B :: (store (s32) into %ir.q, !noalias !0, addrspace 1)
...
";

fn changed(pass: &str, code: &[&str]) -> String {
    format!("*** IR Dump After A Title ({pass}) on f ***\n{}", dump("IsSSA, TracksLiveness", code))
}

/// `ending` is what the stand-in does after it has printed `log`.
fn project(log: &str, ending: &str) -> Project {
    let project = Project::new();
    project.write("a b.ll", "");
    project.write("a.ll", "");
    project.write("module", MODULE);
    project.write("recording", log);
    let script = format!(
        r#"echo "$*" >> calls
case "$*" in
  --version) echo 'LLVM version 22.1.0' ;;
  *-stop-after=finalize-isel*) for last; do :; done; cp module "$last" ;;
  *=Arguments*) echo 'Pass Arguments:  -verify -amdgpu-isel -machinedomtree -machine-cse' >&2 ;;
  *=Executions*) echo "0x1 Executing Pass 'Two-Address instruction pass' on Function 'f'..." >&2; {ending} ;;
  *) cat recording >&2; {ending} ;;
esac"#
    );
    project.script("llc", &script);
    project
}

#[test]
fn the_module_keeps_apart_what_a_log_cannot() {
    // The dumps number the scope otherwise than the module does.
    let store = |address: &str, claim: &str| {
        format!(
            "GLOBAL_STORE_DWORD {address}, $vgpr4, 0, 0, implicit $exec :: (store (s32) into {claim} !7, addrspace 1)"
        )
    };
    let (first, second) = (store("$vgpr0_vgpr1", "%ir.p, !alias.scope"), store("$vgpr2_vgpr3", "%ir.q, !noalias"));
    let inputs = "liveins: $vgpr0_vgpr1, $vgpr2_vgpr3, $vgpr4";
    let log = changed("finalize-isel", &[inputs, &first, &second, "SI_RETURN"])
        + &changed("machine-scheduler", &[inputs, &second, &first, "SI_RETURN"]);
    let project = project(&log, "exit 0");
    let verdict = |arguments: &str| {
        project.run(&format!("passes --format=json {arguments}")).exits(0).json()["functions"][0]["steps"][0]["verdict"]
            .clone()
    };
    assert_eq!(verdict("--llc=./llc a.ll --save-log=log -- -O2 -o a.s"), "proved");
    assert_eq!(verdict("log"), "unproven");
    assert!(project.read("calls").ends_with("-O2 -print-changed -filter-passes=,amdgpu-isel,machine-cse a.ll -o -\n"));
    project.run("pressure --llc=./llc a.ll").prints("with 4096 bytes of LDS");
    project.run("passes --llc=./llc a.ll --save-log=recording").exits(2);
    assert_eq!(project.read("recording"), log);
}

#[test]
fn it_ends_with_the_command_that_makes_the_test() {
    let unchanged = "*** IR Dump After A Title (si-fold-operands) on f omitted because no change ***\n";
    let start = changed("finalize-isel", &SOUND) + unchanged;
    let wrong = ["%0:sreg_32 = S_MOV_B32 2", SOUND[1], SOUND[2]];
    let project = project(&(start.clone() + &changed("si-fold-operands", &wrong)), "exit 0");
    Run::of(project.command("passes --llc=./llc --mcpu=gfx900").arg("a b.ll")).exits(1).says(
        "./llc -mcpu=gfx900 -stop-before=si-fold-operands,1 -simplify-mir 'a b.ll' -o - | mirverify reduce --llc=./llc \
         --miscompiles - -o si-fold-operands.mir -- -mcpu=gfx900 -run-pass=si-fold-operands\n",
    );
    project.write("recording", start + &changed("si-fold-operands", &SOUND[1..]));
    project
        .run("passes --llc=./llc a.ll")
        .exits(1)
        .says("--crashes")
        .says("-run-pass=si-fold-operands -verify-machineinstrs");
}

#[test]
fn an_llc_that_fails_is_never_called_clean() {
    let log = changed("finalize-isel", &SOUND);
    for ending in ["echo 'LLVM ERROR: no' >&2; exit 1", "kill -s KILL $$"] {
        let run = project(&log, ending).run("passes --llc=./llc a.ll");
        run.exits(1).prints("llc crashed in twoaddressinstruction").says("--crashes");
    }
    project(&log, "echo 'error: ran out' >&2; exit 1").run("passes --llc=./llc a.ll").exits(2).says("error: ran out");
    project(&log, "sleep 900").run("passes --llc=./llc --llc-timeout=3 a.ll").exits(2).says("its time was up");
    let project = project("", "exit 0");
    project.run("passes --llc=./llc a.ll").exits(2).says("no dump");
    project.run("passes --llc=./none a.ll").exits(2).says("cannot use ./none");
    project.run("passes a.ll").exits(2).says("--llc=PATH");
}

#[test]
fn a_page_holds_the_text_of_the_log_only_as_data() {
    let log = changed("finalize-isel", &SOUND).replace("function f", "function </script><b>");
    let page = Project::with(log).run("passes --format=html --mtriple=amdgcn a.mir");
    page.exits(0).prints(r#""name":"\u003c/script>\u003cb>""#).prints("<script id=\"dump-1\"");
    assert!(!page.stdout.contains("<b>") && !page.stdout.contains("\nimport "));
}

/// What `LLC` makes of sound code has no finding when the module is known.
#[test]
#[ignore = "needs llc"]
fn real_jobs_are_clean() {
    let llc = std::env::var("LLC").expect("LLC must name an llc");
    let project = Project::new();
    project.write("a.ll", include_str!("calls.ll"));
    for target in ["-mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030", "-mtriple=x86_64-linux"] {
        project.run(&format!("passes --llc={llc} a.ll -- {target}")).exits(0).says(": 0 broken");
    }
}

/// Runs the command that `passes` ends with, as a shell would, and gives the test that it writes.
fn test_from_ir(ir: &str, options: &str, pass: &str) -> String {
    let llc = std::env::var("LLC").expect("LLC must name an llc");
    let project = Project::new();
    project.write("a.ll", ir);
    let run = project.run(&format!("passes --llc={llc} a.ll -- {options}"));
    run.exits(1).says(": 1 broken");
    let command = run.stderr.lines().last().unwrap();
    let script = format!("mirverify() {{ '{}' \"$@\"; }}\n{command}", env!("CARGO_BIN_EXE_mirverify"));
    Run::of(project.program("sh").args(["-c", &script])).exits(0);
    project.run(&format!("{pass}.mir")).exits(0);
    let test = project.read(&format!("{pass}.mir"));
    assert!(test.contains(&format!(" -run-pass={pass} ")), "{test}");
    test
}

#[test]
#[ignore = "needs llc 22"]
fn from_ir_to_a_test_of_the_pass_that_miscompiles_it() {
    let ir = "\
define i32 @sound(i32 %a, i32 %b) {
  %sum = add i32 %a, %b
  ret i32 %sum
}
define void @canonical(i64 %address, i64 %tag, ptr addrspace(1) %out) {
  %tagged = xor i64 %address, %tag
  %high = shl i64 %tagged, 16
  %extended = ashr i64 %high, 16
  store i64 %extended, ptr addrspace(1) %out
  ret void
}
";
    let test = test_from_ir(ir, "-mtriple=amdgcn -mcpu=gfx900 -global-isel", "regbankselect");
    assert!(test.contains("# llc miscompiles `canonical`") && test.contains("= G_SEXT_INREG"), "{test}");
    assert!(!test.contains("sound") && !test.contains("G_XOR"), "{test}");
}

#[test]
#[ignore = "needs llc 22 or 23"]
fn from_ir_to_a_test_of_the_pass_that_crashes_on_it() {
    let options = "-mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 -global-isel";
    let test = test_from_ir(include_str!("walk/damp.ll"), options, "legalizer");
    assert!(test.contains("unable to legalize") && test.contains("= G_FTANH") && !test.contains("G_FMUL"), "{test}");
}
