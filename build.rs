//! Trims the start-up of the binary on Linux, which is most of a short run.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is = |key: &str, value: &str| env::var(key).is_ok_and(|found| found == value);
    let is_static = env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") && !is_static {
        // With the unwinder linked in, there is one library less to load.
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
}
