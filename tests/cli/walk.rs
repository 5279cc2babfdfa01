//! The manual's walk from a crash log to a committed test. `walk/crash.log` is the end of what llc 23 printed.

use crate::{Project, Run};

const TARGET: &str = "-mtriple=amdgcn-amd-amdhsa -mcpu=gfx942";

/// Takes the project's `crash.log` and `llc`, and returns the test that was committed.
fn walk(project: &Project, reduce_says: &str) -> String {
    project.run("passes crash.log").exits(1).prints("no fault before legalizer; llc crashed in legalizer");
    project.write("dump.mir", &project.run("extract crash.log --before=legalizer").exits(0).stdout);
    project.write("whole.mir", &project.run("tidy dump.mir --drop-ir").exits(0).stdout);
    project.run("compare --deny-warnings dump.mir whole.mir").exits(0);
    project.run("reduce --llc=./llc --crashes dump.mir -o tanh.mir").exits(0).says(reduce_says);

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
    let llc = r#"text=$(cat); echo "$text" | grep -q G_STORE && tanh=$(echo "$text" | grep -o '%.*G_FTANH.*') || exit 0
        echo "LLVM ERROR: unable to legalize instruction: $tanh (in function: damp)" >&2; exit 1"#;
    project.script("llc", llc);
    assert_is_the_manuals(&walk(&project, "from 18 instructions"));
}

#[test]
#[ignore = "needs llc 22 or 23"]
fn from_a_real_crash() {
    let llc = std::env::var("LLC").expect("LLC must name an llc");
    let project = Project::new();
    project.write("damp.ll", include_str!("walk/damp.ll"));
    project.script("llc", &format!(r#"LLVM_DISABLE_SYMBOLIZATION=1 exec '{llc}' "$@""#));
    let compile = format!("./llc {TARGET} -global-isel -print-before-all damp.ll 2> crash.log; exit 0");
    Run::of(project.program("sh").args(["-c", &compile])).exits(0);
    // The manual shows LLVM 23, which writes `f64` where 22 writes `s64`.
    assert_is_the_manuals(&walk(&project, "to 4 instructions").replace("(s64)", "(f64)"));
}
