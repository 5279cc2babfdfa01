//! The files in `recorded/`.

use std::fs;
use std::path::PathBuf;

pub const ADVICE: &str = "If the change is meant, judge it and record it anew: \
    MIRVERIFY_RECORD=1 cargo test -p mirverify-semantics --test judge -- --ignored";

fn path(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(format!("tests/judge/recorded/{name}.txt"))
}

pub fn read(name: &str) -> String {
    fs::read_to_string(path(name)).unwrap().replace('\r', "")
}

pub fn write_if_asked(name: &str, text: &str) {
    if std::env::var_os("MIRVERIFY_RECORD").is_some() {
        fs::write(path(name), text).unwrap();
    }
}
