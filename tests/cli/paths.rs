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
}

#[test]
fn a_run_that_finds_nothing_to_check_fails() {
    let project = Project::with(test_file(&[]));
    project.write("empty/notes.txt", "");
    project.run("--quiet empty").exits(2).says("error: empty: this folder has no .mir files");
    assert!(project.run("--format=json empty").exits(2).json()["files"][0]["failure"].is_string());
    project.run("a.mir empty").exits(0).says("warning: empty: this folder has no .mir files");
}

#[cfg(unix)]
#[test]
fn links_that_lead_nowhere_fail_the_run() {
    for (link, target) in [("t/x.mir", "gone"), ("t/x.mir", "x.mir"), ("t/mirverify.toml", "gone")] {
        let project = Project::new();
        project.write("t/a.mir", test_file(&[]));
        std::os::unix::fs::symlink(target, project.path(link)).unwrap();
        project.run("t").exits(2).says(link);
    }
}

#[cfg(unix)]
#[test]
fn a_folder_that_cannot_be_entered_or_listed_fails_the_run() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::os::unix::process::CommandExt;

    let project = Project::with(test_file(&[]));
    let set_mode = |name, mode| fs::set_permissions(project.path(name), fs::Permissions::from_mode(mode)).unwrap();
    let folders = [("listed", 0o444), ("shut", 0), ("too", 0)];
    for (folder, mode) in folders {
        project.write(&format!("{folder}/b.mir"), test_file(&[]));
        set_mode(folder, mode);
    }
    let mut command = project.command("");
    if project.path("").metadata().unwrap().uid() == 0 {
        // Nothing is shut to root, and another user may not reach the build folder.
        set_mode("", 0o755);
        assert!(project.program("cp").args([env!("CARGO_BIN_EXE_mirverify"), "copy"]).status().unwrap().success());
        command = project.program("./copy");
        command.uid(65534);
    }
    let run = Run::of(command.arg("."));
    for (folder, _) in folders {
        set_mode(folder, 0o755);
    }
    run.exits(2).says("listed/b.mir: Permission denied").says("shut: cannot search").says("too: cannot search");
}

#[test]
fn a_mistyped_command_is_named() {
    let project = Project::with(test_file(&[]));
    for arguments in ["pritn a.mir", "pritn --simplify a.mir", "--llvm 22 pritn a.mir"] {
        project.run(arguments).exits(2).says("`pritn` is neither a command nor a file; did you mean `print`?");
    }
    project.run("check a.mir").exits(2).says("checking needs no command");
    project.run("frobnicate a.mir").exits(2).says("no such file, folder or command").says("Checked 1 file");
}

#[test]
fn a_lone_path_may_be_named_like_a_command() {
    let project = Project::new();
    project.run("print").exits(2).says("<FILE>");
    project.write("print/a.mir", test_file(&[TYPO]));
    project.run("print").exits(1).prints("unknown-name");
}

#[test]
fn odd_paths_are_listed_as_given() {
    let project = Project::new();
    let names = ["with space/é ü.mir", "-mcpu=x.mir", "rules", "a,b%[1].mir"];
    for name in &names {
        project.write(name, test_file(&[TYPO]));
    }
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
fn a_file_of_megabytes_is_read_to_its_end() {
    let text = format!("{}{}", "# padding\n".repeat(300_000), test_file(&[TYPO]));
    assert_eq!(Project::with(text).findings("a.mir"), ["300006:14 unknown-name"]);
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
