//! `mirverify reduce`, with shell scripts as tests. The search is tested in `edit`.

use std::fs::{self, File, Permissions};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::time::Duration;

use crate::{Project, RUN, Run, test_file};

const CODE: [&str; 4] = ["S_NOP 1", "S_BARRIER", "S_NOP 2", "S_NOP 3"];

fn only(instruction: &str) -> String {
    format!("{RUN}---\nname: f\nbody: |\n  bb.0:\n    {instruction}\n...\n")
}

impl Project {
    fn testing(commands: &str) -> Project {
        let project = Project::with(test_file(&CODE));
        project.script("test.sh", commands);
        project
    }
}

#[test]
fn the_candidate_is_the_last_argument_and_the_input_stays() {
    let project = Project::testing(r#"grep "$1" "$2"; found=$?; echo spoilt > "$2"; exit $found"#);
    let run = project.run("reduce a.mir --test=test.sh --test-arg=S_BARRIER");
    assert_eq!(
        run.exits(0).says("from 5 instructions in 11 lines to 1 instruction in 7 lines").stdout,
        only("S_BARRIER")
    );
    let run = project.run("reduce a.mir -q --test=grep --test-arg=-q --test-arg=S_BARRIER -o out.mir");
    assert_eq!((&*run.exits(0).stdout, &*run.stderr, project.read("out.mir")), ("", "", only("S_BARRIER")));
    project.run("reduce a.mir --test=test.sh -o ./a.mir").exits(2).says("must not be the input");
    assert_eq!(project.read("a.mir"), test_file(&CODE));
}

#[test]
fn the_output_replaces_nothing_that_is_needed_or_protected() {
    let project = Project::testing("true");
    let script = project.read("test.sh");
    project.run("reduce a.mir --test=test.sh -o test.sh").exits(2).says("must not be the program");
    project.run("reduce a.mir --test=sh --test-arg=test.sh -o test.sh").exits(2).says("must not be an argument");
    let input = File::open(project.path("a.mir")).unwrap();
    Run::of(project.command("reduce - --test=test.sh -o a.mir").stdin(input)).exits(2).says("must not be the input");
    assert_eq!((project.read("test.sh"), project.read("a.mir")), (script, test_file(&CODE)));

    project.write("out.mir", "mine");
    let set_mode = |mode| fs::set_permissions(project.path("out.mir"), Permissions::from_mode(mode)).unwrap();
    set_mode(0o400);
    project.run("reduce a.mir --test=test.sh -o out.mir").exits(2).says("cannot write out.mir");
    assert_eq!(project.read("out.mir"), "mine");
    set_mode(0o600);
    project.run("reduce a.mir --test=test.sh -o out.mir").exits(0);
    assert_eq!(fs::metadata(project.path("out.mir")).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_file_that_is_open_as_standard_output_is_added_to() {
    let project = Project::testing(r#"grep -q S_BARRIER "$1""#);
    project.write("log", "earlier\n");
    let log = File::options().append(true).open(project.path("log")).unwrap();
    Run::of(project.command("reduce a.mir --test=test.sh -o /dev/stdout").stdout(log)).exits(0);
    assert_eq!(project.read("log"), format!("earlier\n{}", only("S_BARRIER")));
}

/// The pipe ends only when the test's child, which holds it, is dead.
#[test]
fn what_a_test_has_started_dies_even_if_we_are_killed() {
    let project = Project::testing("sleep 900 > pipe & wait");
    Run::of(project.program("mkfifo").arg("pipe")).exits(0);
    let mut child = project.command("reduce a.mir --test=test.sh").env("TMPDIR", project.path("")).spawn().unwrap();
    let mut pipe = File::open(project.path("pipe")).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(pipe.read(&mut [0]).unwrap(), 0);
}

#[test]
fn the_input_must_be_interesting() {
    let project = Project::testing("echo no such pass >&2; exit 3");
    project.run("reduce a.mir --test=test.sh -o out.mir").exits(2).says("not interesting").says("no such pass");
    assert!(!project.path("out.mir").exists());
    project.run("reduce a.mir --test=./absent").exits(2).says("cannot run ./absent");
    project.run("reduce a.mir --rule=syntax").exits(2).says("no finding of the rule `syntax`");
    project.run("reduce a.mir").exits(2).says("--test");
}

#[test]
fn a_rule_needs_no_program() {
    let faulty = "$sgpr0 = S_MUL_I32 100, 101";
    let project = Project::with(test_file(&["S_NOP 0, 0", faulty, "S_NOP 1"]));
    assert_eq!(project.run("reduce a.mir --rule=scalar-immediate").exits(0).stdout, only(faulty));
}

#[test]
fn a_test_that_hangs_is_not_interesting() {
    let project = Project::testing(r#"grep -q 'S_NOP 3' "$1" || sleep 600"#);
    project.write("a.mir", only("S_NOP 3"));
    assert_eq!(
        project.run("reduce a.mir --test=test.sh --timeout=2").exits(0).says("timed out").stdout,
        only("S_NOP 3")
    );
}

#[test]
fn tests_run_side_by_side() {
    let project = Project::testing(
        r#"cmp -s "$1" a.mir && exit; mkdir busy || { touch met; exit 1; }; [ -e met ] || sleep 0.3; rmdir busy; exit 1"#,
    );
    project.run("reduce a.mir --test=test.sh -j2").exits(0);
    assert!(project.path("met").exists());
}

#[test]
fn an_interrupted_run_keeps_its_best_result() {
    // It lets `S_NOP 3` go, and hangs on the next candidate.
    let project = Project::testing(
        r#"[ -e shrunk ] && { touch hanging; sleep 600; }
        grep -q S_BARRIER "$1" || exit 1
        grep -q 'S_NOP 3' "$1" || touch shrunk"#,
    );
    let mut command = project.command("reduce a.mir --test=test.sh -j1 -o out.mir");
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    while !project.path("hanging").exists() {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(10));
    }
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(child.id().cast_signed()), nix::sys::signal::SIGINT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(2));
    assert_eq!(project.read("out.mir"), test_file(&CODE[..2]));
}
