//! Targets of the user's own, through the real binary.

use std::fs;
use std::process::Command;

use isa::Description;
use isa::facts::Facts;
use tempfile::TempDir;

const HSAIL: &str = include_str!("../isa/examples/hsail.toml");

/// Runs in a folder that holds `files` and the store `data/targets`. Gives the exit status and all that is printed.
fn run(files: &[(&str, &[u8])], arguments: &str) -> (i32, String) {
    let folder = TempDir::new().unwrap();
    fs::create_dir_all(folder.path().join("data/targets")).unwrap();
    for (name, content) in files {
        fs::write(folder.path().join(name), content).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_mirverify"));
    command.current_dir(&folder).env("MIRVERIFY_DATA_DIR", "data").args(arguments.split_whitespace());
    let output = command.output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn function(instruction: &str) -> Vec<u8> {
    format!("name: f\nbody: |\n  bb.0:\n    {instruction}\n").into_bytes()
}

#[test]
fn the_manual_prints_what_it_says() {
    let page = include_str!("../docs/describing-a-target.md");
    let block = |language| page.split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0;
    let (command, promised) = block("console").split_once('\n').unwrap();
    let files = [("toy.toml", block("toml").as_bytes()), ("a.mir", &function("$r0 = ADD $r1, 200"))];
    let (status, printed) = run(&files, command.strip_prefix("$ mirverify").unwrap());
    assert!(status == 1 && printed.starts_with(promised), "{printed}");
}

#[test]
fn the_configuration_can_name_a_target_file() {
    let files = [
        ("mirverify.toml", &b"mtriple = \"hsail64\"\ntarget-files = [\"hsail.toml\"]"[..]),
        ("hsail.toml", HSAIL.as_bytes()),
        ("a.mir", &function("$s0 = LD_U32 $noreg, $d0, 0, 3, 3, 3, 1, 0")),
    ];
    let (status, printed) = run(&files, "--format=short a.mir");
    let wanted = "a.mir:4:26: error: with segment 3 (group), pointer needs a gpr32 register or `$noreg`, but `$d0` is";
    assert!(status == 1 && printed.starts_with(wanted), "{printed}");
}

#[test]
fn an_inferred_target_gets_no_error_that_depends_on_the_triple() {
    let status = |pointer, segment| {
        let code = function(&format!("$s0 = LD_U32 $noreg, {pointer}, 0, 3, {segment}, 3, 1, 0"));
        run(&[("hsail.toml", HSAIL.as_bytes()), ("a.mir", &code)], "--target-file=hsail.toml a.mir").0
    };
    assert_eq!([status("$s0", 1), status("$d0", 1), status("$d0", 3)], [0, 0, 1]);
}

#[test]
fn a_mistake_in_a_target_file_is_reported_at_its_place() {
    let files = [("t.toml", &b"version = 1\n  nmae = \"T\""[..]), ("a.mir", &function("RET"))];
    let (status, printed) = run(&files, "--target-file=t.toml a.mir");
    assert!(status == 2 && printed.contains("t.toml:2:3: unknown key `nmae`; did you mean `name`?"), "{printed}");
}

/// A description as an import would write it, of a target with no opcodes of its own.
fn imported(release: u32) -> Vec<u8> {
    let mut facts = Facts { name: "Toy".into(), release, ..Facts::standard(Description::standard(release)) };
    facts.variants[0].triple = "toy".into();
    facts.pack().unwrap()
}

#[test]
fn an_import_settles_names_but_not_keywords() {
    let check = |instruction| {
        let files = [("data/targets/Toy-99.isa", &imported(99)[..]), ("a.mir", &function(instruction))];
        run(&files, "--llvm=99 --mtriple=toy --format=short a.mir")
    };
    let (status, printed) = check("NOVEL");
    assert!(status == 1 && printed.contains("[unknown-name]"), "{printed}");
    let (status, printed) = check("novel KILL");
    assert!(status == 0 && printed.contains("[undescribed-name]") && !printed.contains("import"), "{printed}");
}

#[test]
fn a_damaged_or_newer_description_is_refused() {
    let good = imported(22);
    let mut newer = good.clone();
    newer[8] += 1;
    for (bytes, words) in [(&good[..good.len() / 2], "is damaged"), (&newer, "upgrade mirverify")] {
        let files = [("data/targets/Toy-22.isa", bytes), ("a.mir", &function("KILL"))];
        let (status, printed) = run(&files, "--llvm=22 --mtriple=toy a.mir");
        assert!(status == 2 && printed.contains("Toy-22.isa") && printed.contains(words), "{printed}");
    }
}
