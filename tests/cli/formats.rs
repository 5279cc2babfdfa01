//! The output formats.

use serde_json::json;

use crate::*;

#[test]
fn human_output_underlines_the_fault_and_shows_related_places() {
    let text = format!("{}{}", test_file(&[]), function("f", &[]));
    let expected = "\
error[duplicate-function]: there is already a function named `f`
 --> a.mir:9:7
  |
3 | name: f
  |       - first defined here
  |
9 | name: f
  |       ^

";
    assert_eq!(Project::with(text).run("a.mir").stdout, expected);
}

#[test]
fn a_long_line_is_clipped_to_its_opcode_and_the_fault() {
    let operands = ", implicit $exec".repeat(500);
    let run = Project::with(test_file(&[&format!("S_NOP 0{operands}, implicit $exce{operands}")])).run("a.mir");
    run.prints("--> a.mir:6:8023\n").prints("= help: ");
    let lines: Vec<&str> = run.stdout.lines().collect();
    assert!(
        lines[3].starts_with("6 |     S_NOP ... ") && lines[3].ends_with("...") && lines[3].len() < 140,
        "{run:#?}"
    );
    assert_eq!(lines[3].find("$exce"), lines[4].find("^^^^^"));
}

#[test]
fn output_grows_in_step_with_the_findings_on_one_line() {
    let project = Project::with(test_file(&[&format!("S_NOP 0 ; mirverify: allow({})", "é-nope, ".repeat(5000))]));
    let run = project.run("a.mir");
    run.says("5000 warnings").prints(&format!("a.mir:6:{}\n", 32 + 8 * 4999));
    assert!(run.stdout.len() < 5000 * 600);
}

#[test]
fn llcs_headlines_are_given() {
    let project = Project::with(test_file(&["$vgpr0 = S_MOV_B32 0"]));
    let headline = "Illegal physical register for instruction";
    project.run("a.mir").prints(&format!("= note: llc says: {headline}"));
    assert!(project.diagnostics("a.mir")[0]["llvm_headlines"].as_array().unwrap().contains(&headline.into()));
}

#[test]
fn colour_is_off_in_a_pipe_and_with_no_color() {
    let project = Project::with(test_file(&[TYPO]));
    let has_colour = |command: &mut Command| Run::of(command).stdout.contains('\x1b');
    assert!(!has_colour(&mut project.command("a.mir")));
    assert!(has_colour(project.command("a.mir").env("CLICOLOR_FORCE", "1")));
    assert!(!has_colour(project.command("a.mir").env("CLICOLOR_FORCE", "1").env("NO_COLOR", "1")));
}

#[test]
fn text_from_the_file_stays_text() {
    let twice = function("\"\x1b[2J\\n::error::100% {0} [a](b)\" # \x1b[2J\u{202e}", &[]).repeat(2);
    let project = Project::with(format!("{RUN}{twice}"));
    for format in ["human", "short", "github"] {
        let run = project.run(&format!("--select=duplicate-function --format={format} a.mir"));
        run.exits(1).prints("\u{241b}[2J");
        assert!(!run.stdout.contains(['\x1b', '\u{202e}']) && !run.stdout.contains("\n::error::"), "{run:#?}");
    }
    project.run("--format=github a.mir").prints("%0A::error::100%25 {0}");
    let log = project.run("--select=duplicate-function --format=sarif a.mir").json();
    assert!(log["runs"][0]["results"][0]["message"]["text"].as_str().unwrap().ends_with("{{0}} \\[a\\](b)`"));
}

#[test]
fn json_has_the_documented_fields_and_counts_characters() {
    let project = Project::with(test_file(&["/* é */ $sgpr0 = S_MOVE_B32 0"]));
    let mut output = project.run("--format=json a.mir").exits(1).json();
    let found = &mut output["files"][0]["diagnostics"][0];
    assert!(found["message"].take().as_str().unwrap().contains("S_MOVE_B32"));
    assert!(found["fixes"][0]["title"].take().as_str().unwrap().contains("S_MOV_B32"));
    let expected = json!({"version": 1, "files": [{"path": "a.mir", "llvm": isa::NEWEST_BUNDLED.to_string(), "diagnostics": [{
        "rule": "unknown-name", "severity": "error", "message": null, "function": "f",
        "line": 6, "column": 22, "end_line": 6, "end_column": 32,
        "llvm_headlines": [], "related": [], "expected": false,
        "fixes": [{"title": null, "safe": false, "edits": [
            {"line": 6, "column": 22, "end_line": 6, "end_column": 32, "text": "S_MOV_B32"}
        ]}],
    }]}]});
    assert_eq!(output, expected);
}

#[test]
fn sarif_gives_regions_rules_and_failures() {
    let project = Project::with(test_file(&[]));
    assert_eq!(project.run("--format=sarif a.mir").json()["runs"][0]["results"], json!([]));
    project.write("t/é #1.mir", test_file(&[TYPO]));
    project.write("t/ü.mir", test_file(&[TYPO]));
    let log = project.run("--format=sarif a.mir t gone.mir").exits(2).json();
    let run = &log["runs"][0];
    assert_eq!(log["version"], "2.1.0");
    assert_eq!(run["results"].as_array().unwrap().len(), 2);
    let expected = json!({
        "artifactLocation": {"uri": "t/%C3%A9%20%231.mir"},
        "region": {"startLine": 6, "startColumn": 14, "endLine": 6, "endColumn": 24},
    });
    assert_eq!(run["results"][0]["locations"][0]["physicalLocation"], expected);
    assert!(
        run["tool"]["driver"]["rules"].as_array().unwrap().iter().any(|rule| rule["id"] == run["results"][0]["ruleId"])
    );
    let is_described =
        |rule: &Value| rule["help"]["text"].as_str().is_some_and(|it| it.len() > 9 && !it.contains('\n'));
    assert!(run["tool"]["driver"]["rules"].as_array().unwrap().iter().all(is_described));
    assert_eq!(run["invocations"][0]["executionSuccessful"], false);
}

#[test]
fn github_annotations_escape_their_properties() {
    let project = Project::new();
    project.write("a,b%.mir", test_file(&[TYPO]));
    let annotation = "::error file=a%2Cb%25.mir,line=6,endLine=6,col=14,endColumn=24,title=mirverify (unknown-name)::";
    project.run("--format=github .").exits(1).prints(annotation);
}
