//! `mirverify.toml`, the choice of rules, and `allow` comments.

use crate::*;

const TWO_FAULTS: [&str; 2] = [TYPO, "$vgpr0 = V_MOV_B32_e32 0"];
const ALLOW: &str = "mirverify: allow(unknown-name)";

#[test]
fn flags_choose_rules_and_win_over_the_configuration() {
    let project = Project::with(test_file(&TWO_FAULTS));
    assert_eq!(project.rules("--select=unknown-name,syntax a.mir"), ["unknown-name"]);
    assert_eq!(project.rules("--select=all --ignore=unknown-name a.mir"), ["missing-implicit-operand"]);
    project.write("mirverify.toml", "\u{feff}version = 1\r\nignore = ['unknown-name']\r\n");
    assert_eq!(project.rules("a.mir"), ["missing-implicit-operand"]);
    assert_eq!(project.rules("--ignore=missing-implicit-operand a.mir"), ["skipped-check"]);
    assert_eq!(project.rules("--select=default a.mir"), ["unknown-name", "missing-implicit-operand"]);
    project.write("other.toml", "select = ['unknown-name']");
    assert_eq!(project.rules("--config=other.toml a.mir"), ["unknown-name"]);
    project.run("--ignore=unknown-nmae a.mir").exits(2).says("did you mean `unknown-name`?");
}

#[test]
fn each_file_gets_the_nearest_configuration() {
    let project = Project::new();
    project.write("mirverify.toml", "ignore = ['unknown-name']");
    project.write("strict/mirverify.toml", "");
    for name in ["lax/deep/a.mir", "strict/deep/a.mir"] {
        project.write(name, test_file(&[TYPO]));
    }
    project.run("--format=short .").says("Checked 2 files: 1 error, 1 note.").prints("strict");
}

#[test]
fn warnings_fail_a_run_only_when_denied() {
    let project = Project::with(test_file(&["S_NOP 0 ; mirverify: allow(unknown-nmae)"]));
    project.run("a.mir").exits(0).prints("warning[invalid-allow]").prints("did you mean `unknown-name`?");
    project.run("--deny-warnings a.mir").exits(1);
    project.write("mirverify.toml", "deny-warnings = true");
    project.run("a.mir").exits(1);
}

#[test]
fn a_fault_in_the_configuration_is_reported_once_at_its_line() {
    let project = Project::with(function("f", &[]));
    project.write("b.mir", function("f", &[]));
    let cases = [
        ("llvm = 21\ntriple = 'amdgcn'", "mirverify.toml:2:1: unknown field `triple`, expected one of"),
        ("\nllvm = 'new'", "mirverify.toml:2:8: expected a release"),
        ("ignore = [\n  'syntax',\n  'sintax',\n]", "mirverify.toml:3:3: there is no rule `sintax`; did you mean"),
        ("new-key = 1\nversion = 2", "mirverify.toml:2:11: this mirverify reads only version 1"),
        ("mcpu = 'gfx90aa'", "mirverify.toml: AMDGPU has no CPU `gfx90aa`"),
        ("target-files = ['a.mir']", "a.mir: this is not a mirverify target description"),
    ];
    for (configuration, complaint) in cases {
        project.write("mirverify.toml", configuration);
        assert_eq!(project.run("a.mir b.mir").exits(2).says(complaint).stderr.lines().count(), 1);
    }
    project.run("--config=gone.toml a.mir").exits(2).says("gone.toml: ");
}

#[test]
fn a_damaged_description_in_the_store_is_named_if_it_is_needed() {
    let project = Project::with(test_file(&[]));
    for unneeded in ["X86-22", "AMDGPU-19"] {
        project.write(&format!("data/targets/{unneeded}.isa"), "not a description");
    }
    project.run("a.mir").exits(0);
    project.write("inferred.mir", "---\nname: f\nbody: |\n  bb.0:\n    S_ENDPGM 0\n...\n");
    project.run("inferred.mir").exits(0);
    project.run("target list").exits(0).prints("AMDGPU").says("X86-22.isa: ").says("AMDGPU-19.isa: ");
    project.write("data/targets/AMDGPU-22.isa", "not a description");
    project.run("--llvm=22 a.mir").exits(2).says("AMDGPU-22.isa: ");
}

#[test]
fn a_comment_allows_a_rule_for_a_line() {
    let (trailing, above) = (format!("{TYPO} ; {ALLOW} on purpose"), format!("; {ALLOW}"));
    let text = test_file(&[&trailing, TYPO, &above, "; CHECK: x", TYPO, TYPO, &above, TWO_FAULTS[1]]);
    for text in [text.replace('\n', "\r\n"), text] {
        assert_eq!(Project::with(&text).rules("a.mir"), ["unknown-name", "unknown-name", "missing-implicit-operand"]);
        assert_eq!(Project::with(&text).findings("a.mir")[..2], ["7:14 unknown-name", "11:14 unknown-name"]);
    }
}

#[test]
fn a_comment_allows_a_rule_for_a_function_or_the_file() {
    let text = RUN.to_owned() + &["f", "g", "h"].map(|name| function(name, &[TYPO])).concat();
    let remaining = |place: &str, replacement: String| {
        let found = Project::with(text.replace(place, &replacement)).diagnostics("--ignore=skipped-check a.mir");
        found.iter().map(|found| found["function"].as_str().unwrap()).collect::<String>()
    };
    assert_eq!(remaining("name: g", format!("name: g # {ALLOW}")), "fh");
    assert_eq!(remaining("name: g", format!("name: g\n# {ALLOW}")), "fh");
    assert_eq!(remaining("g\nbody: |", format!("g\nbody: |\n  ; {ALLOW}")), "fh");
    assert_eq!(remaining("...\n---\nname: g", format!("# {ALLOW}\n---\nname: g")), "fh");
    assert_eq!(remaining("name: f", format!("# {ALLOW}\nname: f")), "gh");
    assert_eq!(remaining(RUN, format!("{RUN}# {ALLOW}\n")), "");
}
