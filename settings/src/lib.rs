//! Finds the configuration and target descriptions that apply to a MIR file.
//!
//! The command line and the language server both get their [`verifier::Options`] from a [`Finder`], so that they
//! cannot disagree. A finder remembers what it has read; make a new one to see changes.

mod checkout;
mod config;
mod store;

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use isa::{Description, LoadError, Mistake};
use mir::TargetFlags;
use model::diagnostic::{Registry, RuleSet};
use model::release::{Release, ReleaseChoice};
use model::{Interface, Progress};
use verifier::Options;

use crate::checkout::Checkout;
pub use crate::checkout::suggest_llc;
use crate::config::Config;
pub use crate::store::store_folder;

pub const CONFIG_FILE_NAME: &str = "mirverify.toml";

/// Every rule of the program.
pub static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
    Registry::of(verifier::declared_rules().chain(compare::RULES.iter().chain(llc::RULES).copied()))
        .with_kinds(verifier::declared_kinds())
});

/// From the command line or the editor. These win over `mirverify.toml`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Overrides {
    pub flags: TargetFlags,
    pub release: Option<Release>,
    pub stage: Progress,
    /// Is used in place of the nearest `mirverify.toml`.
    pub config: Option<PathBuf>,
    pub target_files: Vec<PathBuf>,
    /// Replaces the configured rules.
    pub select: Option<RuleSet>,
    pub ignore: Option<RuleSet>,
    pub interface: Interface,
}

/// All that applies to one file.
pub struct Settings {
    pub options: Options,
    pub deny_warnings: bool,
    /// The `mirverify.toml` that was read.
    pub config: Option<PathBuf>,
    /// The descriptions that were loaded by name.
    pub target_files: Vec<PathBuf>,
    /// What decided the release, in a few words.
    pub release_source: &'static str,
}

/// A configuration or description file that cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Error {
    pub path: PathBuf,
    /// The line and column, from 1.
    pub position: Option<(usize, usize)>,
    pub message: String,
}

impl Error {
    fn new(path: &Path, message: impl ToString) -> Error {
        Error { path: path.to_owned(), position: None, message: message.to_string() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.position {
            Some((line, column)) => write!(f, "{}:{line}:{column}: {}", self.path.display(), self.message),
            None => write!(f, "{}: {}", self.path.display(), self.message),
        }
    }
}

impl std::error::Error for Error {}

type Found = Result<Arc<Settings>, Error>;

pub struct Finder {
    overrides: Overrides,
    cache: Mutex<Cache>,
}

#[derive(Default)]
struct Cache {
    by_folder: HashMap<PathBuf, Found>,
    by_surroundings: HashMap<Surroundings, Found>,
}

/// What the folders above a file hold.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Surroundings {
    config: Option<PathBuf>,
    checkout: Option<Checkout>,
}

impl Finder {
    pub fn new(overrides: Overrides) -> Finder {
        Finder { overrides, cache: Mutex::default() }
    }

    /// The settings for the file at `path`, which need not exist.
    pub fn settings_for(&self, path: &Path) -> Result<Arc<Settings>, Error> {
        let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let mut cache = self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(found) = cache.by_folder.get(folder) {
            return found.clone();
        }
        let entry = cache.by_surroundings.entry(self.scan(folder));
        let found = entry.or_insert_with_key(|surroundings| self.load(surroundings).map(Arc::new)).clone();
        cache.by_folder.insert(folder.to_owned(), found.clone());
        found
    }

    fn scan(&self, folder: &Path) -> Surroundings {
        let folder = folder.canonicalize().or_else(|_| std::path::absolute(folder)).unwrap_or_default();
        // A link that leads nowhere was meant to configure something, so it must fail to load.
        let is_config = |path: &PathBuf| path.is_file() || (path.is_symlink() && !path.exists());
        let nearest_config = || folder.ancestors().map(|above| above.join(CONFIG_FILE_NAME)).find(is_config);
        Surroundings {
            config: self.overrides.config.clone().or_else(nearest_config),
            checkout: Checkout::around(&folder),
        }
    }

    fn load(&self, surroundings: &Surroundings) -> Result<Settings, Error> {
        let overrides = &self.overrides;
        let config = surroundings.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
        let checkout = surroundings.checkout.as_ref();
        let (release, release_source) = match (overrides.release, config.release, checkout.map(|it| it.release)) {
            (Some(release), ..) => (release.into(), "flags"),
            (_, Some(release), _) => (release.into(), CONFIG_FILE_NAME),
            (.., Some(Release { number, is_newer: true })) => (ReleaseChoice::Main(number), "the LLVM checkout"),
            (.., Some(release)) => (release.into(), "the LLVM checkout"),
            (None, None, None) => (ReleaseChoice::FromText, "the text"),
        };

        let mut catalog = store::catalog()?;
        // Whoever names an exact release wants its verdict, and not that of the tree that the file lies in.
        if let Some(checkout) = checkout
            && overrides.release.or(config.release).is_none_or(|named| named.is_newer)
        {
            catalog.set_build(checkout.build());
        }
        let target_files = [config.target_files, overrides.target_files.clone()].concat();
        for path in &target_files {
            catalog.add(load_description(path)?);
        }
        let mut rules = overrides.select.clone().unwrap_or(config.rules);
        if let Some(ignored) = &overrides.ignore {
            rules.remove(ignored);
        }

        tracing::debug!(config = ?surroundings.config, release = release.number(), release_source, "loaded settings");
        Ok(Settings {
            options: Options {
                flags: overrides.flags.clone(),
                defaults: config.target,
                release,
                shown_stage: Default::default(),
                stage: overrides.stage,
                interface: overrides.interface,
                dumped: None,
                catalog,
                registry: &REGISTRY,
                rules,
            },
            deny_warnings: config.deny_warnings,
            config: surroundings.config.clone(),
            target_files,
            release_source,
        })
    }
}

fn load_description(path: &Path) -> Result<&'static Description, Error> {
    Description::load(path).map_err(|error| match error {
        LoadError::Mistake(Mistake { line, column, message }) => {
            Error { position: Some((line, column)), ..Error::new(path, message) }
        }
        other => Error::new(path, other),
    })
}
