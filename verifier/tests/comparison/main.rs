//! Comparisons and register pressure: small cases, and random programs against an interpreter.

mod cases;
mod pressure;
mod programs;
mod random;

use mirverify_verifier::comparison::Comparison;
use mirverify_verifier::{File, Options, TargetFlags};

/// `target` is a triple, and after a space perhaps a CPU.
fn options(target: &str) -> Options {
    let mut words = target.split(' ').map(str::to_owned);
    Options {
        flags: TargetFlags { triple: words.next(), cpu: words.next(), ..Default::default() },
        ..Options::default()
    }
}

fn compare(options: &Options, before: &str, after: &str) -> Comparison {
    let [before, after] = [before, after].map(|text| File::reopen(text, options, options.release).unwrap());
    Comparison::of(&before, &after, Some(0))
}
