//! llc's logs: checking them, `passes` and `extract`.

use std::process::Command;

use crate::{NOTHING, Project};

pub const TARGET: &str = "--mtriple=amdgcn --mcpu=gfx900";

pub const SOUND: [&str; 3] =
    ["%0:sreg_32 = S_MOV_B32 1", "%1:vgpr_32 = COPY %0:sreg_32", "S_ENDPGM 0, implicit %1:vgpr_32"];

pub const REPORT: &str = "\
*** Bad machine code: Using an undefined physical register ***
- function:    f
- basic block: %bb.0  (0x55d0)
- instruction: $sgpr1 = COPY $sgpr6
- operand 1:   $sgpr6
LLVM ERROR: Found 1 machine code errors.
";

/// Its code starts on its fourth line, and it has six lines more than its code.
pub fn dump(properties: &str, code: &[&str]) -> String {
    let lines: String = code.iter().map(|line| format!("  {line}\n")).collect();
    format!(
        "# Machine code for function f: {properties}\n\nbb.0.entry:\n{lines}\n# End machine code for function f.\n\n"
    )
}

pub fn after(pass: &str, code: &[&str]) -> String {
    format!("# *** IR Dump After A Title ({pass}) ***:\n{}", dump("IsSSA, TracksLiveness", code))
}

/// `si-fold-operands` drops a definition, in the dump from line 21 on.
pub fn broken_log() -> String {
    let later = ["S_NOP 0", SOUND[1], SOUND[2]];
    let passes: [(_, &[_]); 4] = [
        ("finalize-isel", &SOUND),
        ("machine-cse", &SOUND),
        ("si-fold-operands", &SOUND[1..]),
        ("machine-sink", &later),
    ];
    passes.iter().map(|(pass, code)| after(pass, code)).collect()
}

#[test]
fn a_lasting_fault_is_reported_once_with_its_pass() {
    let project = Project::with(broken_log());
    assert_eq!(project.findings(&format!("{TARGET} a.mir")), ["25:21 undefined-register"]);
    let found = &project.diagnostics(&format!("{TARGET} a.mir"))[0];
    assert_eq!([&found["pass"], &found["function"]], ["si-fold-operands", "f"]);
    project.pipe(&broken_log(), &format!("{TARGET} -")).exits(1).prints("25 |   %1:vgpr_32 = COPY %0:sreg_32");
    assert_eq!(project.pipe(&broken_log(), "--fix -").stdout, broken_log());
}

#[test]
fn the_target_comes_from_a_command_line_or_a_module_or_the_code() {
    let code = dump("NoPHIs, NoVRegs", &["$vgpr0 = V_ADD_U32_e64 $sgpr0, $sgpr1, 0, implicit $exec"]);
    let errors =
        |log: String| Project::with(log).diagnostics("a.mir").iter().filter(|it| it["severity"] == "error").count();
    let module = |cpu| {
        let function = "define void @f() #0 {\n  ret void\n}";
        format!(
            "; ModuleID = 'a'\ntarget triple = \"amdgcn\"\n{function}\nattributes #0 = {{ \"target-cpu\"=\"{cpu}\" }}\n"
        )
    };
    for (cpu, wanted) in [("gfx900", 1), ("gfx1030", 0)] {
        assert_eq!(errors(format!("$ llc -mtriple=amdgcn -mcpu={cpu} a.ll\n{code}")), wanted);
        assert_eq!(errors(format!("{code}0.\tProgram arguments: llc -mtriple=amdgcn -mcpu={cpu}\n")), wanted);
        assert_eq!(errors(module(cpu) + &code), wanted);
    }
    assert_eq!(Project::with(code).findings("a.mir"), ["1:29 unknown-cpu"]);
}

#[test]
fn a_pasted_report_is_placed_or_explained() {
    let log = dump("NoPHIs, TracksLiveness, NoVRegs", &["$sgpr1 = COPY $sgpr6", "S_ENDPGM 0"]) + REPORT;
    let pasted: String = log.lines().map(|line| format!("# | {line}\n")).collect();
    assert_eq!(Project::with(pasted).findings("a.mir"), ["1:33 unknown-cpu", "4:21 undefined-register"]);
    Project::with(REPORT).run("a.mir").exits(1).prints("`mirverify explain undefined-register`");

    let only_llc = log.replace("Using an undefined physical register", "No live segment at use");
    assert_eq!(Project::with(only_llc).findings(&format!("{TARGET} a.mir")), ["4:17 llc-error"]);
}

#[test]
fn what_a_dump_lacks_is_not_guessed() {
    let findings = |log: String| Project::with(log).findings(&format!("{TARGET} a.mir"));
    let late = |code: &[&str]| dump("NoPHIs, TracksLiveness, NoVRegs", code);
    assert_eq!(findings(late(&["$sgpr4 = COPY $sgpr32"])), ["1:29 skipped-check"]);
    assert_eq!(findings(late(&["$sgpr4 = COPY renamable $sgpr32"])), ["4:27 undefined-register"]);
    assert_eq!(
        findings(late(&["[...]", "$sgpr4 = COPY $sgpr6"])).iter().filter(|it| !it.ends_with("skipped-check")).count(),
        0
    );
    let with_ir = "$sgpr4 = S_MOV_B32 target-flags(amdgpu-abs32-lo) @g, debug-location !7; a.c:1:2";
    assert_eq!(findings(late(&[with_ir, "CFI_INSTRUCTION <unserializable cfi directive>"])), NOTHING);
}

#[test]
fn what_llc_lets_pass_between_passes_is_no_error() {
    let findings = |log: String| Project::with(log).findings(&format!("{TARGET} a.mir"));
    let stand_in = ["%0:vgpr_32 = BUFFER_LOAD_DWORD_OFFSET $private_rsrc_reg, 0, 0, 0, 0, implicit $exec"];
    let log = after("amdgpu-isel", &stand_in) + &after("finalize-isel", &stand_in);
    assert_eq!(findings(log), ["2:29 skipped-check", "13:41 operand-register-class"]);
    assert_eq!(findings(after("amdgpu-isel", &SOUND[1..]))[0], "5:21 undefined-register");

    let narrowed = dump("NoPHIs, NoVRegs", &["V_CMP_EQ_U32_e32 0, $vgpr0, implicit-def $vcc_lo, implicit $exec"]);
    let project = Project::with(narrowed);
    assert_eq!(project.findings("--mtriple=amdgcn --mcpu=gfx1030 a.mir"), NOTHING);
    project.run("extract --mtriple=amdgcn --mcpu=gfx1030 a.mir").prints("implicit-def $vcc, implicit $exec");
}

#[test]
fn a_log_with_no_machine_code_is_not_called_clean() {
    Project::with("*** IR Dump After Verifier (verify) ***\n").run("a.mir").exits(2).says("-print-after-all");
    Project::with(crate::test_file(&[])).run("passes a.mir").exits(2).says("not a log");
}

#[test]
fn passes_names_the_first_that_broke_the_code() {
    Project::with(broken_log())
        .run(&format!("passes {TARGET} a.mir"))
        .exits(1)
        .prints(
            "  si-fold-operands  +0 -1    line 21  differs\n  machine-sink      +1 -0    line 30  proved\n  1 more changed nothing",
        )
        .prints("no fault through machine-cse; first broken after si-fold-operands")
        .prints("error[undefined-register]")
        .says("mirverify extract a.mir --before=si-fold-operands --function=f > si-fold-operands.mir")
        .prints("+++ after si-fold-operands (line 21)\n@@ -1,4 +1,3 @@\n bb.0.entry:\n-  %0:sreg_32 = S_MOV_B32 1\n");
    Project::with(after("machine-cse", &SOUND))
        .run(&format!("passes {TARGET} a.mir"))
        .exits(0)
        .prints("no fault through machine-cse; no change to compare\n");
}

#[test]
fn passes_compares_across_every_pass() {
    let code = ["$sgpr0 = S_MOV_B32 1", "$sgpr1 = S_MOV_B32 2", "$sgpr1 = S_MOV_B32 3", "S_ENDPGM 0, implicit $sgpr1"];
    let passes = |pass, order: [usize; 4]| {
        let log = after("machine-cse", &code) + &after(pass, &order.map(|index| code[index]));
        Project::with(log).run(&format!("passes {TARGET} a.mir"))
    };
    passes("postmisched", [1, 2, 0, 3]).exits(0).prints("line 12  proved\n");
    passes("postmisched", [0, 2, 1, 3])
        .exits(1)
        .prints("no fault through machine-cse; first broken after postmisched")
        .prints("`S_ENDPGM` now reads `$sgpr1` from line 18; before, it read the value from line 17")
        .prints("--> a.mir:19:24");
    passes("si-fold-operands", [0, 2, 1, 3]).exits(1).says("1 of 1 change checked (1 not the same), 0 unproven");
}

#[test]
fn a_line_of_the_old_version_is_one_of_the_last_dump_that_has_it() {
    let code = |value| [value, "$sgpr1 = COPY $sgpr0", "S_ENDPGM 0, implicit $sgpr1"];
    let (one, two) = (code("$sgpr0 = S_BREV_B32 $exec_lo"), code("$sgpr0 = S_ABS_I32 $exec_lo, implicit-def $scc"));
    let log = after("a", &[&["S_NOP 0"], &one[..]].concat())
        + &after(&"long".repeat(20), &one)
        + &after("b", &one)
        + &after("c", &two);
    Project::with(log).run(&format!("passes {TARGET} a.mir")).exits(1).prints("on line 26 of the old version");
}

#[test]
fn a_prologue_may_save_a_register_that_is_not_live_in() {
    let saves = |register: &str| {
        let spill = format!("$vgpr40 = SI_SPILL_S32_TO_VGPR {register}, 0, undef $vgpr40(tied-def 0)");
        Project::with(dump("NoPHIs, TracksLiveness, NoVRegs", &[&spill, "SI_RETURN"])).run(&format!("{TARGET} a.mir"))
    };
    saves("$sgpr98").exits(0);
    saves("$sgpr20").exits(1).prints("undefined-register");
}

#[test]
fn passes_follows_values_through_spill_slots() {
    let spilled = |pass, slots: [u32; 2]| {
        let [first, second] = slots.map(|slot| format!("%stack.{slot}, 0 :: (store (s64) into %stack.{slot})"));
        let reload = "$x10 = LD %stack.0, 0 :: (load (s64) from %stack.0)";
        let code = [&format!("SD $x10, {first}"), &format!("SD $x11, {second}"), reload, "PseudoRET implicit $x10"];
        let frame =
            "Frame Objects:\n  fi#0: size=8, align=8, at location [SP]\n  fi#1: size=8, align=8, at location [SP]\n";
        after(pass, &code).replace("IsSSA, TracksLiveness\n", &format!("NoPHIs\n{frame}"))
    };
    let start = after("machine-cse", &["PseudoRET implicit $x10"]).replace("IsSSA, TracksLiveness", "NoPHIs");
    Project::with(start + &spilled("regallocfast", [0, 1]) + &spilled("stack-slot-coloring", [0, 0]))
        .run("passes --mtriple=riscv64 a.mir")
        .exits(1)
        .prints("no fault through regallocfast; first broken after stack-slot-coloring")
        .prints("`PseudoRET` now reads `$x10`");
}

#[test]
fn passes_finds_a_stale_kill_flag() {
    let code = |flag: &str| {
        let code = [
            "successors: %bb.1",
            "liveins: $vgpr0",
            &format!("$vgpr1 = COPY {flag}$vgpr0"),
            "bb.1:",
            "liveins: $vgpr0",
            "S_ENDPGM 0, implicit $vgpr0",
        ];
        dump("NoPHIs, TracksLiveness, NoVRegs", &code)
    };
    let log = format!(
        "*** IR Dump After MachineCSEPass on f ***\n{}*** IR Dump After MachineSinkingPass on f omitted because no change ***\n\
         *** IR Dump After MachineFunction Printer (machineinstr-printer) on f omitted because no change ***\n\
         *** IR Dump After SIFoldOperandsPass on f ***\n{}",
        code(""),
        code("killed ")
    );
    let run = Project::with(log).run(&format!("passes {TARGET} a.mir"));
    run.exits(0).prints("no fault through machine-sink; first broken after si-fold-operands").prints("warning[");
}

#[test]
fn extract_writes_a_test_of_the_code_that_a_pass_was_given() {
    let project = Project::with(broken_log());
    let run = project.run(&format!("extract {TARGET} a.mir --before=si-fold-operands"));
    run.exits(0)
        .prints("# RUN: llc -mtriple=amdgcn -mcpu=gfx900 -run-pass=si-fold-operands -verify-machineinstrs")
        .prints(SOUND[0])
        .says("after machine-cse on line 11. Not recovered:");
    project.write("test.mir", &run.stdout);
    assert_eq!(project.findings("test.mir"), NOTHING);

    let extract = |arguments| project.run(&format!("extract {TARGET} a.mir {arguments}"));
    extract("--after=si-fold-operands").prints("-run-pass=none").says("has 1 error");
    extract("").prints("S_NOP 0");
    extract("--before=si-fold-operand").exits(2).says("did you mean `si-fold-operands`?");
    extract("--before=finalize-isel").exits(2).says("-print-before=finalize-isel");
    extract("--before=machine-cse,1").exits(2);
    extract("--function=g").exits(2).says("`g`");
}

#[test]
fn extract_says_that_it_leaves_out_later_runs() {
    let command = "$ llc -mtriple=amdgcn -mcpu=gfx900 a.ll\n";
    let f = after("machine-cse", &SOUND);
    let g = f.replace("function f", "function g");
    let run = Project::with(format!("{command}{f}{g}")).run("extract a.mir");
    run.exits(0).prints("name: g").says("on line 2, and 1 more. Not recovered:");
    let run = Project::with(format!("{command}{f}{command}{g}")).run("extract a.mir");
    run.exits(0).says("on line 2. Not recovered:").says("the functions of later runs of llc");
    assert!(!run.stdout.contains("name: g"), "{run:#?}");
}

#[test]
fn extract_declares_what_the_code_names() {
    let code = [
        "liveins: $vgpr0",
        "%0:sreg_32 = S_MOV_B32 target-flags(amdgpu-abs32-lo) @g, debug-location !3; a.c:1",
        "BUFFER_STORE_DWORD_OFFEN $vgpr0, %stack.0.slot, $sgpr0_sgpr1_sgpr2_sgpr3, $sgpr32, 0, 0, 0, implicit $exec \
         :: (store (s32) into %ir.slot, addrspace 5)",
    ];
    let tables = "\nFrame Objects:\n  fi#0: size=4, align=4, at location [SP]\nFunction Live Ins: $vgpr0\n";
    let project = Project::with(dump(&format!("IsSSA, TracksLiveness{tables}"), &code));
    let run = project.run(&format!("extract {TARGET} a.mir"));
    run.prints("scratchRSrcReg: '$sgpr0_sgpr1_sgpr2_sgpr3'").says("debug information");
    project.write("test.mir", &run.stdout);
    project.run("test.mir").exits(0);

    let handed_on = ["%0:sgpr_128 = COPY $sgpr0_sgpr1_sgpr2_sgpr3", "$sgpr0_sgpr1_sgpr2_sgpr3 = COPY %0:sgpr_128"];
    Project::with(after("machine-cse", &handed_on)).run(&format!("extract {TARGET} a.mir")).prints("scratchRSrcReg");
}

#[test]
fn what_llc_prints_and_cannot_read_is_read() {
    let code = [
        "DBG_LABEL \"a \"b\", debug-location !7; a.c:2:1",
        "G_TRAP pre-instr-symbol <mcsymbol a> pcsections !7 debug-location !6; a.c:2:1",
        "%0:_(f32) = G_FCONSTANT float +qnan",
        "%1:_(f16) = G_FCONSTANT half -snan(0x1)",
        "%2:_(f64) = G_FCONSTANT double +nan(0x2A)",
        "RET_ReallyLR",
    ];
    let project = Project::with(after("machine-sink", &code).replace("bb.0.entry:", "bb.0.then (b):"));
    assert_eq!(project.findings("--mtriple=aarch64 --llvm=23 a.mir"), NOTHING);
    let run = project.run("extract --mtriple=aarch64 --llvm=23 a.mir");
    run.prints("float f0x7FC00000\n").prints("half f0xFC01\n").prints("double f0x7FF800000000002A\n");
}

#[test]
fn nothing_is_expected_of_passes_that_have_not_run() {
    let rules = |log: String, target: &str| Project::with(log).rules(&format!("{target} a.mir"));
    let stand_in = ["%0:vgpr_32 = BUFFER_LOAD_DWORD_OFFSET $private_rsrc_reg, 0, 0, 0, 0, implicit $exec"];
    let selected = format!("*** MachineFunction at end of ISel ***\n{}", dump("IsSSA, TracksLiveness", &stand_in));
    assert_eq!(rules(selected, TARGET), ["skipped-check"]);

    let arguments = [
        "liveins: $arguments",
        "%0:i32 = CONST_I32 1, implicit-def dead $arguments",
        "%1:i32 = ARGUMENT_i32 0, implicit $arguments",
    ];
    assert_eq!(rules(after("wasm-isel", &arguments), "--mtriple=wasm32"), ["skipped-check"]);
    assert_eq!(rules(after("finalize-isel", &arguments), "--mtriple=wasm32"), ["killed-register"]);

    let unwaited = [
        "$vgpr0 = GLOBAL_LOAD_DWORD $vgpr2_vgpr3, 0, 0, implicit $exec",
        "$vgpr1 = V_NOT_B32_e32 $vgpr0, implicit $exec",
    ];
    let late =
        |properties| format!("# *** IR Dump After A (si-pre-emit-peephole) ***:\n{}", dump(properties, &unwaited));
    assert_eq!(rules(late("NoPHIs, NoVRegs"), TARGET), ["missing-wait"]);
    assert_eq!(rules(late("IsSSA, NoPHIs, NoVRegs"), TARGET), NOTHING);
    let command = "llc -mtriple=amdgcn -mcpu=gfx900 -run-pass=si-pre-emit-peephole a.mir\n";
    assert_eq!(rules(format!("{command}{}", late("NoPHIs, NoVRegs")), ""), NOTHING);
}

#[test]
fn a_pass_goes_by_the_name_that_its_release_gives_it() {
    let code = dump("NoPHIs, TracksLiveness, NoVRegs", &["$sgpr1 = COPY $sgpr6"]);
    let report = format!("# After Prologue/Epilogue Insertion & Frame Finalization\n{code}{REPORT}");
    let pass =
        |log: &str, flags: &str| Project::with(log).diagnostics(&format!("{TARGET} {flags} a.mir"))[0]["pass"].clone();
    assert_eq!(pass(&report, "--llvm=22"), "prologepilog");
    assert_eq!(pass(&report, "--llvm=24"), "prolog-epilog");
    assert_eq!(pass(&format!("$ /usr/lib/llvm-22/bin/llc -mtriple=amdgcn a.ll\n{report}"), ""), "prologepilog");

    for (class, release, name) in [
        ("ProcessImplicitDefsPass", 23, "process-imp-defs"),
        ("ProcessImplicitDefsPass", 24, "process-implicit-defs"),
        ("RegAllocFastPass", 24, "regallocfast"),
    ] {
        Project::with(format!("; *** IR Dump Before {class} on f ***\n{}", dump("IsSSA", &SOUND)))
            .run(&format!("extract {TARGET} --llvm={release} --before={name} a.mir"))
            .prints(&format!(" -passes={name} "));
    }
}

#[test]
fn extract_tells_spill_slots_from_other_objects() {
    let section = |pass: &str, properties: &str, objects: usize, code: &[&str]| {
        let frame: String = (0..objects).map(|id| format!("\n  fi#{id}: size=8, align=8, at location [SP]")).collect();
        after(pass, code).replace("IsSSA, TracksLiveness", &format!("{properties}\nFrame Objects:{frame}"))
    };
    let stores =
        ["SD $x10, %stack.0, 0 :: (store (s64) into %stack.0)", "SD $x10, %stack.1, 0 :: (store (s64) into %stack.1)"];
    let slots = |log: String| {
        let test = Project::with(log).run("extract --mtriple=riscv64 a.mir").stdout;
        Vec::from_iter(
            test.lines().filter(|line| line.contains("{ id: ")).map(|line| line.contains("type: spill-slot")),
        )
    };
    let early = section("machine-cse", "NoPHIs", 1, &stores[..1]);
    assert_eq!(slots(early + &section("greedy", "NoPHIs", 2, &stores)), [false, true]);
    let escapes = ["$x11 = ADDI %stack.0, 0", stores[0], stores[1]];
    assert_eq!(slots(section("machine-cp", "NoPHIs, NoVRegs", 2, &escapes)), [false, true]);
}

#[test]
fn extract_lets_no_text_of_the_log_become_a_command() {
    let log = after("finalize-isel", &["INLINEASM &\"RUN: echo; CHECK: a\" [sideeffect] [attdialect]", "S_ENDPGM 0"]);
    let extract = |log: &str| Project::with(log).run(&format!("extract {TARGET} a.mir"));
    let run = extract(&log);
    run.prints("INLINEASM &\"RUN\\3A echo; CHECK\\3A a\"");
    assert_eq!(run.stdout.matches("RUN:").count(), 1);
    extract(&log.replace("function f", "function RUN: a")).prints("%s\n# END.\n");
}

/// What `LLC` prints in each of its ways has no error, and it loads what is extracted before each pass.
#[test]
#[ignore = "needs llc"]
fn real_logs_are_clean_and_give_tests_that_load() {
    let llc = std::env::var("LLC").expect("LLC must name an llc");
    let project = Project::new();
    project.write("a.ll", include_str!("calls.ll"));
    let run_llc = |arguments: &str| {
        let output = Command::new(&llc).args(arguments.split(' ')).current_dir(project.path("")).output().unwrap();
        assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
        output.stderr
    };
    for target in ["-mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030", "-mtriple=x86_64-linux -frame-pointer=all"] {
        for option in [
            "-print-before=machine-sink",
            "-print-changed",
            "-print-changed=diff",
            "-global-isel -global-isel-abort=0 -print-after-all",
            "-print-after-all",
        ] {
            project.write("log", run_llc(&format!("{target} {option} a.ll -o a.s")));
            project.run("--deny-warnings log").exits(0);
        }
        let table = project.run("passes log --function=caller").stdout;
        let passes: Vec<_> = table
            .lines()
            .filter(|row| row.contains(" line "))
            .filter_map(|row| row.split_whitespace().next())
            .collect();
        assert!(passes.len() > 8, "{table}");
        for pass in &passes[3..] {
            project.write("test.mir", &project.run(&format!("extract log --before={pass}")).exits(0).stdout);
            run_llc("-run-pass=none test.mir -o out.mir");
        }
    }
}

#[test]
fn the_pass_that_spoils_final_code_is_named() {
    let load = "$vgpr0 = GLOBAL_LOAD_DWORD $vgpr2_vgpr3, 0, 0, implicit $exec";
    let read = "$vgpr1 = V_MOV_B32_dpp undef $vgpr1(tied-def 0), $vgpr0, 1, 15, 15, 1, implicit $exec";
    let passes: [(_, &[_]); 5] = [
        ("si-memory-legalizer", &[load, read]),
        ("si-insert-waitcnts", &[load, "S_WAITCNT 3952", read]),
        ("post-RA-hazard-rec", &[load, "S_WAITCNT 3952", "S_NOP 0", read]),
        ("amdgpu-insert-delay-alu", &[load, "S_WAITCNT 3952", read]),
        ("branch-relaxation", &[load, "S_NOP 1", read]),
    ];
    let section = |(pass, code): &(&str, &[&str])| {
        format!("# *** IR Dump After A Title ({pass}) ***:\n{}", dump("NoPHIs, NoVRegs", code))
    };
    let project = Project::with(passes.iter().map(section).collect::<String>());
    let found = project.diagnostics(&format!("{TARGET} a.mir"));
    let blamed = Vec::from_iter(found.iter().map(|it| [&it["rule"], &it["pass"]]));
    assert_eq!(blamed, [["hazard", "amdgpu-insert-delay-alu"], ["missing-wait", "branch-relaxation"]]);
    project
        .run(&format!("passes {TARGET} a.mir"))
        .prints("no fault through post-RA-hazard-rec; first broken after amdgpu-insert-delay-alu");
}

#[test]
fn directives_must_fit_the_layout_once_their_pass_has_run() {
    let code = "\
bb.0:
  successors: %bb.1, %bb.2
  $x2 = frame-setup ADDI $x2, -16
  frame-setup CFI_INSTRUCTION def_cfa_offset 16
  BEQ $x10, $x0, %bb.2

bb.1:
  $x2 = frame-destroy ADDI $x2, 16
  frame-destroy CFI_INSTRUCTION def_cfa_offset 0
  PseudoRET

bb.2:
  PseudoCALL &abort, <regmask $x1 $x8 $x9>, implicit-def dead $x1
";
    let after = |pass: &str| {
        format!(
            "# *** IR Dump After A Title ({pass}) ***:\n# Machine code for function f: NoPHIs, NoVRegs\n\n{code}\n\
             # End machine code for function f.\n\n"
        )
    };
    let project = Project::with(after("livedebugvalues"));
    assert!(!project.rules("--mtriple=riscv64 a.mir").contains(&"wrong-cfi".to_owned()));
    project.write("a.mir", after("livedebugvalues") + &after("cfi-fixup"));
    let run = project.run("passes --mtriple=riscv64 a.mir");
    assert!(run.stdout.contains("first broken after cfi-fixup") && run.stdout.contains("wrong-cfi"), "{run:#?}");
}
