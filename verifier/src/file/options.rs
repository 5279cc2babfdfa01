//! What the caller decides about a check.

use std::sync::LazyLock;

use isa::{Catalog, Description, Origin, Triple};
use mir::TargetFlags;
use model::diagnostic::{Registry, RuleSet};
use model::release::ReleaseChoice;
use model::{Coverage, Interface, Progress, Trust};

use super::{Refusal, declared_kinds, declared_rules};
use crate::resolve::Dumped;

/// Everything from outside a file that decides how it is checked.
#[derive(Clone)]
pub struct Options {
    /// From the command line or the editor. These win over the file's RUN lines.
    pub flags: TargetFlags,
    /// From `mirverify.toml`, for a file that names no target.
    pub defaults: TargetFlags,
    pub release: ReleaseChoice,
    /// How far all of the code is known to have come. A comment in the file can say so of one function.
    pub stage: Progress,
    /// What an earlier version of the text showed. It holds for the functions that may be final, but do not show it.
    pub shown_stage: Progress,
    /// Set if the text was written from one of llc's dumps.
    pub dumped: Option<Dumped>,
    pub catalog: Catalog,
    /// The rules that a comment may name.
    pub registry: &'static Registry,
    /// The rules whose findings are reported.
    pub rules: RuleSet,
    pub interface: Interface,
}

/// With the rules of this crate alone.
impl Default for Options {
    fn default() -> Options {
        static REGISTRY: LazyLock<Registry> =
            LazyLock::new(|| Registry::of(declared_rules()).with_kinds(declared_kinds()));
        Options::new(&REGISTRY)
    }
}

impl Options {
    pub fn new(registry: &'static Registry) -> Options {
        Options {
            flags: TargetFlags::default(),
            defaults: TargetFlags::default(),
            release: ReleaseChoice::Exact(isa::NEWEST_BUNDLED),
            stage: Progress::Early,
            shown_stage: Progress::Early,
            dumped: None,
            catalog: Catalog::default(),
            registry,
            rules: registry.defaults(),
            interface: Interface::CommandLine,
        }
    }

    /// These options with `release`, unless the user has named one. Opening a file with them checks nothing.
    pub fn assuming(&self, release: u32) -> Options {
        let release = if self.release.is_named() { self.release } else { ReleaseChoice::Assumed(release) };
        Options { release, ..self.clone() }
    }

    /// Undoes [`Self::assuming`], so that the text chooses again.
    pub fn assuming_nothing(&self) -> Options {
        let release = if self.release.is_named() { self.release } else { ReleaseChoice::FromText };
        Options { release, ..self.clone() }
    }

    pub(super) fn trust(&self, isa: &Description) -> Trust {
        let is_newer = match (isa.origin(), self.release) {
            (Origin::Handwritten, _) => return Trust { coverage: Coverage::Exact, is_newer: false },
            (_, ReleaseChoice::NewerThan(_)) | (Origin::Bundled, ReleaseChoice::Main(_)) => true,
            _ => !(isa::OLDEST_BUNDLED..=isa.release()).contains(&self.release.number()),
        };
        let is_exact = isa.release() == self.release.number() && !is_newer;
        Trust { coverage: if is_exact { Coverage::Exact } else { Coverage::OtherRelease }, is_newer }
    }

    /// Refuses to go on if the stored description for this triple is damaged, as another would give another verdict.
    pub fn check_description(&self, triple: &Triple) -> Result<(), Refusal> {
        match self.catalog.fault_for(triple, self.release.number()) {
            Some((path, error)) => Err(Refusal::BadTarget(format!("{}: {error}", path.display()))),
            None => Ok(()),
        }
    }
}
