//! The verifier takes any text, for whichever target the text names, and its findings lie inside the text.
#![no_main]

use std::hint::black_box;

use model::release::ReleaseChoice;
use verifier::{File, Options};

libfuzzer_sys::fuzz_target!(|text: &str| {
    // The last of these releases is newer than any description.
    let release = ReleaseChoice::Exact(isa::NEWEST_BUNDLED - 1 + text.len() as u32 % 3);
    let options = Options { release, ..Options::default() };
    let Ok(file) = File::open(text, &options) else { return };
    let in_functions = file.outline.functions.iter().flat_map(|&span| file.check_function(span));
    for found in in_functions.chain(file.file_diagnostics().iter().cloned()) {
        let spans = found.related.iter().map(|place| place.span).chain([found.span]);
        for span in spans {
            black_box(&text[span]);
        }
    }
});
