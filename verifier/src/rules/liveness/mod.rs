//! Liveness as llc's verifier sees it, with all of its leniency. [`model::analysis`] has the exact kind.
//!
//! llc follows register *names*, not lanes or units, through one block at a time ([`local`]). A virtual register that
//! a block reads without having it is then demanded from the block's predecessors ([`flow`]). Physical registers do
//! not flow at all: a block has those of its own `liveins`.

mod flow;
mod live_ins;
mod local;

use model::diagnostic::{Report, Rule};
use model::{Facts, Function, Traits, rule};

pub(super) use self::live_ins::LiveInFixes;
pub(super) use self::local::pristine;

pub(super) static RULES: &[&Rule] = &[&UNDEFINED_REGISTER, &KILLED_REGISTER];

rule! {
    /// A register is read where it has no value.
    ///
    /// A physical register must be defined earlier in the block, be in its `liveins`, or be reserved. A virtual one
    /// must be defined on every path to the read. This is checked with `tracksRegLiveness: true`, which a function
    /// with PHIs needs. Write `undef` on a read whose value does not matter.
    static UNDEFINED_REGISTER: Error "undefined-register" in_every_release true
    bad "tracksRegLiveness: true\n\n$vgpr0 = COPY $vgpr1"
    good "tracksRegLiveness: true\n\nliveins: $vgpr1\n$vgpr0 = COPY $vgpr1"
}

rule! {
    /// A register is read after it was marked `killed` or `dead`, or after a call clobbered it.
    static KILLED_REGISTER: Error "killed-register" in_every_release true
    bad "tracksRegLiveness: true\n\nliveins: $vgpr1\n$vgpr0 = COPY killed $vgpr1\n$vgpr2 = COPY $vgpr1"
    good "tracksRegLiveness: true\n\nliveins: $vgpr1\n$vgpr0 = COPY $vgpr1\n$vgpr2 = COPY killed $vgpr1"
}

pub(super) fn check(function: &Function, report: &mut Report) {
    if !function.can_check("liveness", Facts::PROPERTIES, report) {
        return;
    }
    // Without `tracksRegLiveness`, only the inputs of PHIs are followed.
    if !function.properties.tracks_liveness && !function.traits.contains(Traits::PHI) {
        return;
    }
    let summary = local::scan(function, report);
    if function.cfg_is_intact {
        flow::check(function, summary, report);
    }
}
