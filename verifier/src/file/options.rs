//! What the caller decides about a check.

use std::path::Path;
use std::sync::LazyLock;

use isa::{Catalog, Description, Fit, LoadError, Origin, Triple};
use model::diagnostic::{Registry, RuleSet};
use model::{Coverage, Trust};

use super::{Refusal, declared_rules};

/// Everything from outside a file that decides how it is checked.
#[derive(Clone)]
pub struct Options {
    /// From the command line or the editor. These win over the file's RUN lines.
    pub flags: TargetFlags,
    /// From `mirverify.toml`, for a file that names no target.
    pub defaults: TargetFlags,
    /// The LLVM release whose verdict is wanted. If the catalog leaves its [`Fit`] open, the text decides instead.
    pub release: u32,
    pub catalog: Catalog,
    /// The rules that a comment may name.
    pub registry: &'static Registry,
    /// The rules whose findings are reported.
    pub rules: RuleSet,
}

/// With the rules of this crate alone.
impl Default for Options {
    fn default() -> Options {
        static REGISTRY: LazyLock<Registry> = LazyLock::new(|| Registry::of(declared_rules()));
        Options::new(&REGISTRY)
    }
}

impl Options {
    pub fn new(registry: &'static Registry) -> Options {
        Options {
            flags: TargetFlags::default(),
            defaults: TargetFlags::default(),
            release: isa::NEWEST_BUNDLED,
            catalog: Catalog::default(),
            registry,
            rules: registry.defaults(),
        }
    }

    pub(super) fn trust(&self, isa: &Description) -> Trust {
        let has_moved_on = match (isa.origin(), self.catalog.fit()) {
            (Origin::Handwritten, _) => return Trust { coverage: Coverage::Exact, has_moved_on: false },
            (_, Fit::MovedOn) | (Origin::Bundled, Fit::Main) => true,
            _ => self.release > isa.release(),
        };
        let is_exact = isa.release() == self.release && !has_moved_on;
        Trust { coverage: if is_exact { Coverage::Exact } else { Coverage::OtherRelease }, has_moved_on }
    }

    /// Refuses to go on if any stored description was found to be damaged so far.
    pub fn check_catalog(&self) -> Result<(), Refusal> {
        refuse_damaged(self.catalog.fault())
    }

    /// Refuses to go on if the stored description for this triple is damaged, as another would give another verdict.
    pub fn check_description(&self, triple: &Triple) -> Result<(), Refusal> {
        refuse_damaged(self.catalog.fault_for(triple, self.release))
    }
}

fn refuse_damaged(fault: Option<(&Path, &LoadError)>) -> Result<(), Refusal> {
    fault.map_or(Ok(()), |(path, error)| Err(Refusal::BadTarget(format!("{}: {error}", path.display()))))
}

/// llc's `-mtriple`, `-march`, `-mcpu` and `-mattr`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct TargetFlags {
    pub triple: Option<String>,
    pub arch: Option<String>,
    pub cpu: Option<String>,
    pub features: Option<String>,
}

impl TargetFlags {
    /// Whether the flags decide the target, and do not just refine one.
    pub(crate) fn names_target(&self) -> bool {
        self.triple.is_some() || self.arch.is_some()
    }
}
