//! One case for each thing that a comparison knows. `cases.txt` describes their form.

use mirverify_compare::Verdict;
use model::diagnostic::Example;

#[test]
fn each_case_gives_its_findings() {
    let cases = include_str!("cases.txt").replace("\r\n", "\n");
    let mut faults = Vec::new();
    for case in cases.split("\n=== ").skip(1) {
        let (heading, lines) = case.trim_end().split_once('\n').unwrap();
        let version = |sign: char| {
            let kept = lines.lines().filter(|line| line.is_empty() || line.starts_with([' ', sign]));
            Example::file(&Vec::from_iter(kept.map(|line| line.get(2..).unwrap_or_default())).join("\n"))
        };
        let (options, after) = (crate::options(heading.split(": ").next().unwrap()), version('+'));
        let comparison = crate::compare(&options, &version('-'), &after);
        let found = comparison.diagnostics.iter().map(|found| {
            let line = after[..found.span.start as usize].matches('\n').count() + 1;
            format!("{line} {}: {}", found.rule.name, found.message)
        });
        let found = found.chain((comparison.verdict() == Verdict::Tested).then(|| "tested".to_owned()));
        let expected = Vec::from_iter(lines.lines().filter_map(|line| line.strip_prefix("> ")));
        if !found.clone().eq(expected) {
            faults.push(format!("=== {heading}\n{}", String::from_iter(found.map(|line| format!("> {line}\n")))));
        }
    }
    assert!(faults.is_empty(), "these cases give other findings:\n{}", faults.join("\n"));
}
