//! The rules' own examples, and the page that is generated from them.

use std::fmt::Write as _;
use std::fs;
use std::process::Command;

use model::diagnostic::{Example, Rule, Severity};

/// The rule of each finding on an example, notes of other rules aside.
fn findings(rule: &Rule, short: &str) -> Vec<String> {
    let input = tempfile::NamedTempFile::with_suffix(".mir").unwrap();
    fs::write(&input, Example::file(short)).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_mirverify"));
    let before = tempfile::NamedTempFile::with_suffix(".mir").unwrap();
    if let Some(short) = rule.example.before {
        fs::write(&before, Example::file(short)).unwrap();
        command.arg("compare").arg(before.path());
    }
    command.arg("--format=json").args(rule.example.target.split_whitespace()).arg(input.path());
    if !rule.on_by_default {
        command.arg(format!("--select={}", rule.name));
    }
    let output = command.output().unwrap();
    let json: serde_json::Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}: {output:?}", rule.name));
    let found = json["files"][0]["diagnostics"].as_array().unwrap().iter();
    found
        .filter(|d| d["severity"] != "note" || d["rule"] == rule.name)
        .map(|d| d["rule"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn each_bad_example_is_bad_and_each_good_one_clean() {
    let mut problems = String::new();
    for rule in settings::REGISTRY.iter() {
        let (bad, good) = (findings(rule, rule.example.bad), findings(rule, rule.example.good));
        if bad.is_empty() || bad.iter().any(|name| name != rule.name) || !good.is_empty() {
            writeln!(problems, "{}: the bad example gives {bad:?}, and the good one {good:?}", rule.name).unwrap();
        }
    }
    assert!(problems.is_empty(), "\n{problems}");
}

#[test]
fn names_are_distinct_and_in_kebab_case() {
    let names: Vec<_> = settings::REGISTRY.iter().map(|rule| rule.name).collect();
    assert!(names.is_sorted_by(|a, b| a < b), "{names:?}");
    assert!(names.iter().all(|name| name.split('-').all(|word| word.starts_with(char::is_lowercase))), "{names:?}");
}

#[test]
fn the_page_is_current() {
    const PAGE: &str = "docs/rules.md";
    let mut page = String::from(
        "# Rules\n\n<!-- Generated from the rules by `UPDATE_DOCS=1 cargo test --test rules`. -->\n\n\
         An **error** means that llc refuses the function. A **warning** means that llc loads it, but it is wrong or \
         will fail later. A **note** says what could not be checked. `mirverify explain RULE` prints a section of \
         this page.\n\n| Rule | Severity | Finds |\n|---|---|---|\n",
    );
    let mut rules: Vec<_> = settings::REGISTRY.iter().collect();
    rules.sort_by_key(|rule| std::cmp::Reverse::<Severity>(rule.severity));
    for rule in &rules {
        let state = if rule.on_by_default { "" } else { ", off by default" };
        writeln!(page, "| [`{0}`](#{0}) | {1}{state} | {2} |", rule.name, rule.severity, rule.summary).unwrap();
    }
    for rule in rules {
        write!(page, "\n## {}\n\n{}", rule.name, rule.documentation()).unwrap();
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(PAGE, &page).unwrap();
    }
    let current = fs::read_to_string(PAGE).unwrap_or_default();
    assert!(current == page, "{PAGE} is stale; run `UPDATE_DOCS=1 cargo test --test rules`");
}
