//! Seeded property tests: however a fixture is edited, nothing panics and every span is inside the text.

use std::convert::Infallible;
use std::path::Path;
use std::sync::LazyLock;

use edit::reduce::{Demands, Judge, Reduction};
use edit::tidy::{Wishes, tidy};
use mir::{Outline, Span};
use model::release::ReleaseChoice;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use verifier::{File, Options};

/// Each function of each fixture, after the comments and the IR that its file starts with.
static SAMPLES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let walk = ignore::WalkBuilder::new("tests/fixtures").standard_filters(false).sort_by_file_path(Path::cmp).build();
    let paths =
        walk.map(|entry| entry.unwrap().into_path()).filter(|path| path.extension().is_some_and(|e| e == "mir"));
    let mut samples = Vec::new();
    for text in paths.map(|path| std::fs::read_to_string(path).unwrap()) {
        let functions = Outline::of(&text).functions;
        samples
            .extend(functions.iter().map(|&span| [&text[..functions[0].start as usize], &text[span.range()]].concat()));
    }
    samples
});

#[rustfmt::skip]
const SNIPPETS: &[&str] = &[
    "\n", "\r\n", "\t", " ", ",", ":", " :: ", "=", ".", "(", ")", "{", "}", "[", "]", "'", "\"", "`", "#", ";", "/*", "|", "- ",
    "\n---\n", "\n...\n", "\n  bb.9:\n", "%bb.0", "%0", "%4000000000", "$noreg", "_", "0", "-1", "18446744073709551615",
    "-9223372036854775808", "implicit ", "implicit-def ", "killed ", "undef ", "dead ", "(tied-def 0)", "(s0)", "(<65535 x p1>)",
    "%stack.0", "@f", "!0", "i1 1", "é", "\u{a0}", "\u{feff}", "𝛑", "\0",
];

/// Replaces some characters, from a position on, with a snippet or with a piece of the same text.
#[derive(Debug, Clone)]
struct Edit {
    at: Index,
    removed: usize,
    inserted: Result<&'static str, (Index, usize)>,
}

fn edits() -> impl Strategy<Value = Vec<Edit>> {
    let inserted = prop::result::maybe_ok(prop::sample::select(SNIPPETS), (any::<Index>(), 0..40_usize));
    let edit = (any::<Index>(), prop_oneof![0..2_usize, 0..30_usize], inserted);
    prop::collection::vec(edit.prop_map(|(at, removed, inserted)| Edit { at, removed, inserted }), 1..4)
}

fn apply(text: &str, edits: &[Edit]) -> String {
    let mut chars: Vec<char> = text.chars().collect();
    for Edit { at, removed, inserted } in edits {
        let piece = |start: &Index, length: usize| {
            let start = start.index(chars.len() + 1);
            start..chars.len().min(start + length)
        };
        let inserted = match inserted {
            Ok(snippet) => snippet.chars().collect(),
            Err((start, length)) => chars[piece(start, *length)].to_vec(),
        };
        chars.splice(piece(at, *removed), inserted);
    }
    chars.into_iter().collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 10_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_edit_gives_findings_inside_the_text(sample: Index, edits in edits(), release in 19..=24_u32) {
        let text = apply(&SAMPLES[sample.index(SAMPLES.len())], &edits);
        let options = Options { release: ReleaseChoice::Exact(release), ..Options::default() };
        let is_inside = |span: Span| text.get(span.range()).is_some();
        for found in File::open(&text, &options).unwrap().check() {
            prop_assert!(is_inside(found.span) && found.related.iter().all(|place| is_inside(place.span)), "{found:?} in\n{text}");
            for fix in &found.fixes {
                prop_assert!(fix.edits.iter().all(|edit| is_inside(edit.span)), "{fix:?} in\n{text}");
                prop_assert!(fix.edits.is_sorted_by(|a, b| a.span.end <= b.span.start), "{fix:?} in\n{text}");
            }
        }
    }
}

/// Finds the candidates of even length interesting.
struct Whim;

impl Judge for Whim {
    type Stop = Infallible;

    fn width(&self) -> usize {
        1
    }

    fn first_interesting(&mut self, candidates: &[&str]) -> Result<Option<usize>, Infallible> {
        Ok(candidates.iter().position(|text| text.len() % 2 == 0))
    }

    fn improved(&mut self, _: &str) -> Result<(), Infallible> {
        Ok(())
    }

    fn working_on(&mut self, _: &str) -> Result<(), Infallible> {
        Ok(())
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 0, ..ProptestConfig::default() })]

    #[test]
    fn tidying_settles_and_reducing_ends(sample: Index, edits in edits(), drops_ir: bool) {
        let text = apply(&SAMPLES[sample.index(SAMPLES.len())], &edits[..1]);
        let (options, wishes) = (Options { release: ReleaseChoice::Exact(23), ..Options::default() }, Wishes::new(drops_ir, None));
        if let Ok(once) = tidy(&text, &options, &wishes) {
            prop_assert_eq!(tidy(&once.text, &options, &wishes).ok().map(|twice| twice.text), Some(once.text), "{}", text);
        }
        if let Ok(mut reduction) = Reduction::new(&text, &options, Demands::default()) {
            let Ok(()) = reduction.run(&mut Whim);
        }
    }
}
