//! The manual's walk from a crash log to a committed test. `walk/crash.log` is the end of what llc 23 printed.

use crate::{Project, Run};

const TARGET: &str = "-mtriple=amdgcn-amd-amdhsa -mcpu=gfx942";

/// Takes the project's `crash.log` and `crashes.sh`, and returns the test that was committed.
fn walk(project: &Project, reduce_says: &str) -> String {
    project.run("passes crash.log").exits(1).prints("no fault before legalizer; llc crashed in legalizer");
    project.write("dump.mir", &project.run("extract crash.log --before=legalizer").exits(0).stdout);
    project.write("whole.mir", &project.run("tidy dump.mir --drop-ir").exits(0).stdout);
    project.run("compare --deny-warnings dump.mir whole.mir").exits(0);
    project.run("reduce dump.mir --test=crashes.sh -o tanh.mir").exits(0).says(reduce_says);
    project.run("tidy tanh.mir --drop-ir --run-pass=legalizer --in-place").exits(0);
    Run::of(project.program("./crashes.sh").arg("tanh.mir")).exits(0);

    let git = |arguments: &str| Run::of(project.program("git").args(arguments.split(' ')));
    git("init").exits(0);
    project.script(".git/hooks/pre-commit", &format!("exec '{}' tanh.mir", env!("CARGO_BIN_EXE_mirverify")));
    git("add tanh.mir").exits(0);
    git("-c user.name=A -c user.email=a@example.org commit -m Test").exits(0).says("no errors");
    git("show HEAD:tanh.mir").stdout
}

fn assert_is_the_manuals(test: &str) {
    assert!(include_str!("../../docs/writing-a-test.md").contains(&format!("```\n{test}```\n")), "{test}");
}

#[test]
fn from_a_recorded_log() {
    let project = Project::new();
    project.write("crash.log", include_str!("walk/crash.log"));
    // The legalizer deletes an instruction whose result is not used.
    project.script("crashes.sh", r#"grep -q G_FTANH "$1" && grep -q G_STORE "$1""#);
    assert_is_the_manuals(&walk(&project, "from 18 instructions"));
}

#[test]
#[ignore = "needs llc 22 or 23"]
fn from_a_real_crash() {
    let llc = std::env::var("LLC").expect("LLC must name an llc");
    let project = Project::new();
    project.write("damp.ll", include_str!("walk/damp.ll"));
    let llc = format!("LLVM_DISABLE_SYMBOLIZATION=1 '{llc}' {TARGET}");
    let compile = format!("{llc} -global-isel -print-before-all damp.ll 2> crash.log; exit 0");
    Run::of(project.program("sh").args(["-c", &compile])).exits(0);
    project.script(
        "crashes.sh",
        &format!(r#"{llc} -run-pass=legalizer -o - "$1" 2>&1 | grep -q 'unable to legalize.*G_FTANH'"#),
    );
    // The manual shows LLVM 23, which writes `f64` where 22 writes `s64`.
    assert_is_the_manuals(&walk(&project, "to 4 instructions").replace("(s64)", "(f64)"));
}
