//! Both kinds of target description are refused or accepted, whatever is in them.
#![no_main]

use isa::Description;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(text) = str::from_utf8(bytes) {
        _ = Description::check_toml(text);
    }
    let mut packed = bytes.to_vec();
    Description::reseal(&mut packed);
    _ = Description::check(&packed);
});
