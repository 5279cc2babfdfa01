//! Once live ranges are long, liveness errors are found another way. It must find the same ones.

use std::fmt::Debug;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use mirverify_verifier::{File, Options};
use model::diagnostic::Severity;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tracing::field::Field;
use tracing::{Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

const BLOCKS: usize = 6;

/// A block's two successors, the predecessor that its PHI names, and what it does to which register.
type Block = ([usize; 2], Option<usize>, Vec<(&'static str, usize)>);

fn blocks() -> impl Strategy<Value = Vec<Block>> {
    let access =
        (prop::sample::select(&["implicit-def", "implicit-def dead", "implicit", "implicit killed"][..]), 0..3_usize);
    let block = ([0..BLOCKS, 0..BLOCKS], prop::option::weighted(0.2, 0..BLOCKS), prop::collection::vec(access, 0..3));
    prop::collection::vec(block, BLOCKS)
}

/// The errors in `blocks`, when they follow 100 registers that cross 100 blocks to a read with `flag`.
fn errors(blocks: &[Block], flag: &str) -> Vec<(usize, String)> {
    let operands = |flags: &str| (0..100).map(|vreg| format!(", {flags} %{vreg}:sreg_32")).collect::<String>();
    let mut lines = vec![format!("bb.100:\n    S_NOP 0{}", operands("implicit-def"))];
    // The budget for searching grows with the instructions. These make it enough for `blocks` alone.
    lines.extend((0..100).map(|_| "  S_NOP 0".to_owned()));
    lines.extend((101..200).map(|block| format!("bb.{block}:")));
    lines.push(format!("  S_NOP 0{}", operands(&format!("implicit {flag}"))));
    for (number, ([first, second], phi, accesses)) in blocks.iter().enumerate() {
        lines.push(format!("bb.{number}:"));
        lines.extend(phi.map(|from| format!("  %phi{number}:sreg_32 = PHI %r0:sreg_32, %bb.{from}")));
        lines.extend(accesses.iter().map(|(flags, vreg)| format!("  S_NOP 0, {flags} %r{vreg}:sreg_32")));
        lines.push(format!("  S_CBRANCH_SCC0 %bb.{first}, implicit undef $scc\n    S_BRANCH %bb.{second}"));
    }
    let header = "# RUN: llc -mtriple=amdgcn -mcpu=gfx900 %s\n---\nname: f\ntracksRegLiveness: true\nbody: |";
    let text = format!("{header}\n  {}\n", lines.join("\n  "));
    let found = File::open(&text, &Options::default()).unwrap().check();
    let errors = found.into_iter().filter(|found| found.severity() == Severity::Error);
    errors.map(|error| (text.len() - error.span.start as usize, error.message.to_string())).collect()
}

/// Notes when the verifier logs that it has turned to dataflow.
struct DataflowWatch(Arc<AtomicBool>);

impl<S: Subscriber> Layer<S> for DataflowWatch {
    fn on_event(&self, event: &Event, _: Context<S>) {
        event.record(&mut |_: &Field, value: &dyn Debug| {
            if format!("{value:?}").contains("gaps are found by dataflow") {
                self.0.store(true, Ordering::Relaxed);
            }
        });
    }
}

/// The result of `check`, and whether it used dataflow.
fn watched<T>(check: impl FnOnce() -> T) -> (T, bool) {
    let used_dataflow = Arc::new(AtomicBool::new(false));
    let subscriber = tracing_subscriber::registry().with(DataflowWatch(used_dataflow.clone()));
    let result = tracing::subscriber::with_default(subscriber, check);
    (result, used_dataflow.load(Ordering::Relaxed))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn long_ranges_elsewhere_change_no_error(blocks in blocks()) {
        let (long, long_used_dataflow) = watched(|| errors(&blocks, ""));
        let (short, short_used_dataflow) = watched(|| errors(&blocks, "undef"));
        prop_assert!(long_used_dataflow, "the long ranges were only searched");
        prop_assert!(!short_used_dataflow, "the short ranges were not only searched");
        prop_assert_eq!(long, short);
    }
}
