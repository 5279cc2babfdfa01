//! Comparisons: small cases, and random programs against an interpreter.

mod cases;
mod pairs;
mod programs;
mod random;
mod types;

use std::sync::LazyLock;

use mir::TargetFlags;
use mirverify_compare::{Comparison, Effort};
use model::diagnostic::Registry;
use verifier::{File, Options};

static REGISTRY: LazyLock<Registry> =
    LazyLock::new(|| Registry::of(verifier::declared_rules().chain(mirverify_compare::RULES.iter().copied())));

/// `target` is a triple, and after a space perhaps a CPU.
fn options(target: &str) -> Options {
    let mut words = target.split(' ').map(str::to_owned);
    Options {
        flags: TargetFlags { triple: words.next(), cpu: words.next(), ..Default::default() },
        ..Options::new(&REGISTRY)
    }
}

fn compare(options: &Options, before: &str, after: &str) -> Comparison {
    let [before, after] = [before, after].map(|text| File::open(text, options).unwrap());
    Comparison::of(&before, &after, None, Effort::ProofAndRuns)
}
