//! What the unit tests share.

use mir::TargetFlags;
use verifier::Options;

pub fn options() -> Options {
    let flags = TargetFlags { triple: Some("amdgcn".into()), cpu: Some("gfx900".into()), ..TargetFlags::default() };
    Options { flags, ..Options::default() }
}
