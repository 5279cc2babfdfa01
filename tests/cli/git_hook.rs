//! The plain git hook, taken from the page that documents it.

use std::env;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::*;

#[test]
fn the_hook_judges_what_is_staged() {
    let project = Project::new();
    let binaries = Path::new(env!("CARGO_BIN_EXE_mirverify")).parent().unwrap();
    let git = |arguments: &[&str]| {
        let mut command = project.program("git");
        command.env_clear().env("PATH", format!("{}:{}", binaries.display(), env::var("PATH").unwrap()));
        Run::of(command.args(["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]).args(arguments))
    };
    let commit = || git(&["commit", "--allow-empty", "--message=Change"]);
    git(&["init"]).exits(0);
    let page = include_str!("../../docs/hooks-and-ci.md");
    let script = page.split_once("```sh\n").unwrap().1.split_once("```").unwrap().0;
    project.write(".git/hooks/pre-commit", script);
    fs::set_permissions(project.path(".git/hooks/pre-commit"), fs::Permissions::from_mode(0o755)).unwrap();
    commit().exits(0);

    let name = "tests/it's $é.mir";
    let [good, bad] = [test_file(&[]), test_file(&[TYPO])];
    project.write(name, &bad);
    git(&["add", "tests"]);
    project.write(name, &good);
    commit().exits(1).says(&format!("{name}:6:14"));

    git(&["add", "tests"]);
    project.write(name, &bad);
    commit().exits(0);

    git(&["rm", "--force", name]).exits(0);
    commit().exits(0);
}
