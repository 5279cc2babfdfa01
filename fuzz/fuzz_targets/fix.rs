//! Safe fixes settle, a second run changes nothing, and they never put an error into text that had none.
#![no_main]

use model::diagnostic::{Diagnostic, Severity};
use verifier::{File, Options, fix};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let options = Options::default();
    let diagnose = |text: &str| File::open(text, &options).map(|file| file.check());
    let has_errors = |found: &[Diagnostic]| found.iter().any(|found| found.severity() == Severity::Error);
    let Ok(found) = diagnose(text) else { return };
    let Some((fixed, remaining)) = fix::to_fixpoint(text, &found, |_| true, diagnose).unwrap() else { return };
    assert!(fix::to_fixpoint(&fixed, &remaining, |_| true, diagnose).unwrap().is_none());
    assert!(has_errors(&found) || !has_errors(&remaining));
});
