//! What the unit tests share.

use verifier::{Options, TargetFlags};

pub fn options() -> Options {
    let flags = TargetFlags { triple: Some("amdgcn".into()), cpu: Some("gfx900".into()), ..TargetFlags::default() };
    Options { flags, ..Options::default() }
}
