//! Files, folders, standard input, order and exit status.

use std::process::Stdio;

use crate::*;

fn listed(run: &Run) -> Vec<String> {
    let files = run.json()["files"].as_array().unwrap().clone();
    files.iter().map(|file| file["path"].as_str().unwrap().replace('\\', "/")).collect()
}

#[test]
fn a_clean_file_gets_only_the_summary() {
    let run = Project::with(test_file(&[])).run("a.mir");
    assert_eq!((run.status, &*run.stdout, &*run.stderr), (0, "", "Checked 1 file: no errors.\n"));
}

#[test]
fn a_missing_file_does_not_stop_the_others() {
    let project = Project::with(test_file(&[TYPO]));
    project.run("gone.mir a.mir").exits(2).says("error: gone.mir: ").says("1 error").prints("a.mir:6:14");
    let run = project.run("--format=json gone.mir a.mir");
    assert_eq!(listed(&run), ["gone.mir", "a.mir"]);
    assert!(run.json()["files"][0]["failure"].is_string());
}

#[test]
fn folders_are_searched_in_order_and_gitignore_is_honoured() {
    let project = Project::new();
    for name in ["t/b.mir", "t/a/z.mir", "t/a.ll", "t/build/x.mir", "t/.hidden/x.mir", "t/c.mir/d.mir"] {
        project.write(name, test_file(&[]));
    }
    project.write("t/.gitignore", "build/\n");
    assert_eq!(listed(&project.run("--format=json t")), ["t/a/z.mir", "t/b.mir", "t/c.mir/d.mir"]);
    assert_eq!(listed(&project.run("--format=json t/build/x.mir t/a.ll t/a.ll")), ["t/build/x.mir", "t/a.ll"]);
    project.write("empty/notes.txt", "");
    project.run("empty").exits(0).says("Found no .mir files.");
}

#[test]
fn odd_paths_are_listed_as_given() {
    let project = Project::new();
    let names = ["with space/é ü.mir", "-mcpu=x.mir", "rules", "a,b%[1].mir"];
    names.iter().for_each(|name| project.write(name, test_file(&[TYPO])));
    assert_eq!(listed(Run::of(project.command("--format=json --").args(names)).exits(1)), names);
}

#[test]
fn standard_input_can_stand_for_a_file() {
    let project = Project::new();
    project.write("quiet/mirverify.toml", "ignore = ['unknown-name']");
    let text = test_file(&[TYPO]);
    project.pipe(&text, "--format=short -").exits(1).prints("-:6:14: error: ");
    project.pipe(&text, "--format=short --stdin-filename=b.mir -").exits(1).prints("b.mir:6:14: error: ");
    project.pipe(&text, "--stdin-filename=quiet/b.mir -").exits(0);
}

#[test]
fn threads_do_not_change_the_output() {
    let project = Project::new();
    for file in 0..24 {
        // The first files are the largest, so that they finish last.
        let functions: String = (0..(24 - file) * 10).map(|index| function(&format!("f{index}"), &[TYPO])).collect();
        project.write(&format!("t/{file:02}.mir"), format!("{RUN}{functions}"));
    }
    let alone = project.run("--format=short -j1 t");
    alone.says("Checked 24 files: 3000 errors.");
    assert!(alone.stdout == project.run("--format=short -j4 t").stdout);
}

#[test]
fn a_closed_pipe_is_met_with_silence() {
    let project = Project::with(test_file(&[TYPO]));
    for (arguments, status) in [("a.mir", 1), ("--format=sarif a.mir", 1), ("rules", 0), ("completions bash", 0)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        // Another test's child may hold the pipe open for a moment, and then the summary is due.
        let run = Run::of(project.command("--quiet").args(arguments.split(' ')).stdout(Stdio::from(writer)));
        assert_eq!((run.status, &*run.stderr), (status, ""), "{arguments}");
    }
}

#[test]
fn a_file_past_the_limit_is_refused() {
    let project = Project::new();
    let file = fs::File::create(project.path("huge.mir")).unwrap();
    file.set_len(mir::MAX_FILE_SIZE as u64 + 1).unwrap();
    project.run("huge.mir").exits(2).says("huge.mir: the file is larger than the limit of 1024 MiB");
    // It is open only for writing, so this passes only if it is refused unread.
    Run::of(project.command("-").stdin(file)).exits(2).says("larger than the limit");
}
