//! Logs as they arrive: from threads, terminals and mail, and from an llc that has failed.

use crate::logs::{REPORT, SOUND, TARGET, after, broken_log, dump};
use crate::{NOTHING, Project};

const LOAD: &str = "%2:vgpr_32 = GLOBAL_LOAD_DWORD undef %3:vreg_64, 0, 0, implicit $exec :: (load (s32), addrspace 1)";

fn clean_log() -> String {
    ["finalize-isel", "machine-cse", "machine-sink"]
        .map(|pass| after(pass, &[LOAD, SOUND[0], SOUND[1], SOUND[2]]))
        .concat()
}

fn each_line(log: &str, change: impl Fn(usize, &str) -> String) -> String {
    log.lines().enumerate().map(|(number, line)| change(number, line) + "\n").collect()
}

/// Two logs that take turns, `size` bytes or lines at a time.
fn interleaved<T: Clone>(logs: [&[T]; 2], size: usize) -> Vec<T> {
    let (mut turns, mut all) = (logs.map(|log| log.chunks(size)), Vec::new());
    while let turn @ ([Some(_), _] | [_, Some(_)]) = [turns[0].next(), turns[1].next()] {
        all.extend(turn.into_iter().flatten().flatten().cloned());
    }
    all
}

#[track_caller]
fn assert_damaged(log: impl AsRef<[u8]>, cause: &str) {
    let project = Project::with(log);
    assert_eq!(project.rules(&format!("{TARGET} a.mir")), ["damaged-log"], "{}", project.read("a.mir"));
    project.run(&format!("{TARGET} a.mir")).exits(0).prints(cause).says("Skipped 1 file.");
    project.run(&format!("passes {TARGET} a.mir")).exits(2).prints(cause);
    project.run(&format!("extract {TARGET} a.mir")).exits(2).says(cause);
}

#[test]
fn threads_are_named_and_give_no_error() {
    let ours = clean_log();
    for theirs in [ours.clone(), ours.replace("function f", "function g")] {
        let lines = [&ours, &theirs].map(|log| Vec::from_iter(log.split_inclusive('\n')));
        for size in [1, 3, 7] {
            assert_damaged(interleaved([&lines[0], &lines[1]], size).concat(), "-C codegen-units=1");
        }
        // llc writes a word at a time.
        let words = [&ours, &theirs].map(|log| Vec::from_iter(log.split_inclusive([',', '\n'])));
        assert_damaged(interleaved([&words[0], &words[1]], 5).concat(), "--thinlto-jobs=1");
    }
    let optimiser = ours.replacen("  S_ENDPGM", "  ret void\n}\n  S_ENDPGM", 1);
    assert_damaged(format!("define void @g() {{\n{optimiser}"), "threads");
}

#[test]
fn a_dump_that_was_only_cut_short_spoils_no_other() {
    let cut = after("amdgpu-isel", &SOUND).replace("function f", "function g");
    let log = format!("{}{}", &cut[..cut.find("  S_ENDPGM").unwrap()], broken_log());
    let rules = Project::with(log).rules(&format!("{TARGET} a.mir"));
    assert!(
        rules.contains(&"undefined-register".to_owned()) && !rules.contains(&"damaged-log".to_owned()),
        "{rules:?}"
    );
}

#[test]
fn wrapped_and_decorated_lines_are_named() {
    let log = clean_log();
    let wrapped = |log: &str, at: fn(&str) -> usize| {
        each_line(log, |_, line| {
            if line.len() > 80 { format!("{}\n{}", &line[..at(line)], &line[at(line)..]) } else { line.into() }
        })
    };
    assert_damaged(wrapped(&log, |_| 80), "wrapped");
    assert_damaged(wrapped(&log, |line| line[..80].rfind(' ').unwrap() + 1), "wrapped");
    assert_damaged(wrapped(&each_line(&log, |_, line| format!("# | {line}")), |_| 80), "wrapped");
    assert_damaged(wrapped(&log.replace("A Title", &"Title ".repeat(12)), |_| 80), "wrapped");
    assert_damaged(log.replace('\n', "\\n"), "the ends of the lines are lost");
    assert_damaged(each_line(&log, |_, line| format!("{{\"log\":\"{line}\"}}")), "a prefix or a suffix");
    assert_damaged(each_line(&log, |number, line| format!("{} {line}", "z".repeat(1 + number % 3))), "a prefix");

    let findings = |log: String| Project::with(log).findings(&format!("{TARGET} a.mir"));
    assert_eq!(findings(each_line(&log, |_, line| line.trim().into())), NOTHING);
}

#[test]
fn colours_and_prefixes_hide_no_fault() {
    let forms: [fn(usize, &str) -> String; 4] = [
        |_, line| format!("\x1b[0K{line}\x1b[0m\x1b[K"),
        |_, line| line.replace("COPY", "\x1b[01;31m\x1b[KCOPY\x1b[m\x1b[K"),
        |number, line| format!("[{:08x}] {line}", (number as u32).wrapping_mul(0x9e37_79b1)),
        |number, line| format!("{number}-{line}"),
    ];
    for form in forms {
        let found = Project::with(each_line(&broken_log(), form)).diagnostics(&format!("{TARGET} a.mir"));
        let brief = Vec::from_iter(found.iter().map(|it| format!("{} {} {}", it["line"], it["rule"], it["pass"])));
        assert_eq!(brief, [r#"25 "undefined-register" "si-fold-operands""#]);
    }
}

#[test]
fn a_crash_is_an_error_of_the_pass_that_was_running() {
    let stack = "PLEASE submit a bug report\nStack dump:\n0.\tProgram arguments: llc -mtriple=amdgcn -mcpu=gfx900 a.ll\n\
                 1.\tRunning pass 'Function Pass Manager' on module 'a.ll'.\n\
                 2.\tRunning pass 'SI Fold Operands' on function '@f'\n #0 0x7f00 abort\nAborted (core dumped)\n";
    let good = after("machine-cse", &SOUND);
    for reason in ["", "LLVM ERROR: out of luck\n", "llc: a.cpp:3: void f(): Assertion `Reg' failed.\n"] {
        let project = Project::with(format!("{good}{reason}{stack}"));
        let [found] = &project.diagnostics("a.mir")[..] else { panic!("{:#?}", project.run("a.mir")) };
        assert_eq!([&found["rule"], &found["pass"], &found["function"]], ["llc-crash", "si-fold-operands", "f"]);
        project.run("passes a.mir").exits(1).prints("no fault through machine-cse; llc crashed in si-fold-operands");
        project.run("extract a.mir --before=si-fold-operands").exits(0).prints("-run-pass=si-fold-operands");
    }
    let run = |log: String| Project::with(log).run(&format!("{TARGET} a.mir"));
    run(format!("{good}Segmentation fault\n")).exits(1).prints("llc crashed in a pass after machine-cse");
    run(format!("{}rustc-LLVM ERROR: no\n", good.replace("After", "Before")))
        .prints("in machine-cse or a later pass: LLVM ERROR: no");
    run("fatal error: error in backend: Cannot select\n".to_owned()).exits(1).prints("error[llc-crash]");
    run(format!("@text = constant [12 x i8] c\"LLVM ERROR: \"\n{good}")).exits(0);
    // The verifier's report is the reason.
    run(format!("{REPORT}{stack}")).exits(1).says(": 1 error.");
}

#[test]
fn an_illegal_instruction_is_checked_by_itself() {
    let report = "error: Illegal instruction detected: Operand has incorrect register class.\n\
                  renamable $vgpr4 = V_MOV_B32_e32 killed $vgpr2_vgpr3, implicit $exec\n";
    let log = format!("[3/9] hipcc -c a.cpp\n{report}{report}2 errors generated when compiling for gfx90a.\n");
    assert_eq!(Project::with(log).findings("a.mir"), ["3:41 operand-register-class"]);
    Project::with(report.replace("Operand has incorrect register class.", "Something new"))
        .run("a.mir")
        .exits(1)
        .prints("llc reports: Something new")
        .prints("V_MOV_B32_e32");
}

#[test]
fn a_report_shows_its_instruction_when_that_is_cut_out_of_the_dump() {
    let cut = dump("NoPHIs, TracksLiveness, NoVRegs", &["S_NOP 0", "[...]"]);
    for log in [REPORT.to_owned(), cut + REPORT] {
        let run = Project::with(log).run(&format!("{TARGET} a.mir"));
        run.exits(1).prints("$sgpr1 = COPY $sgpr6").prints("in this instruction").prints("this operand");
    }
}

#[test]
fn a_dump_of_too_many_lines_is_cut_short() {
    let log = dump("NoPHIs", &vec![";"; 400_009]);
    Project::with(log).run(&format!("{TARGET} a.mir")).exits(0).prints("a part of the dump is missing");
}
