//! Whole files, for what a header, a module or a RUN line adds to the code. `pairs/verdicts.tsv` has the verdicts.

use std::fs;
use std::path::Path;

use verifier::Options;

#[test]
fn each_pair_gets_its_verdict() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/comparison/pairs");
    let mut faults = Vec::new();
    for row in include_str!("pairs/verdicts.tsv").lines() {
        let (name, expected) = row.split_once('\t').unwrap();
        let [before, after] =
            ["before", "after"].map(|side| fs::read_to_string(folder.join(format!("{name}.{side}.mir"))).unwrap());
        let verdict = crate::compare(&Options::new(&crate::REGISTRY), &before, &after).verdict().to_string();
        if verdict != expected {
            faults.push(format!("{name}\t{verdict}"));
        }
    }
    assert!(faults.is_empty(), "these pairs get other verdicts:\n{}", faults.join("\n"));
}
