//! The descriptions that are at hand, and the choice among them.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use crate::facts::Facts;
use crate::import::Stored;
use crate::{Description, LoadError, Origin, Triple};

/// A file of `tables/`, which is opened only if it is needed.
struct Bundled {
    name: &'static str,
    release: u32,
    bytes: &'static [u8],
    opened: OnceLock<Option<Description>>,
}

// Defines `BUNDLED` and `NEWEST_BUNDLED`.
include!(concat!(env!("OUT_DIR"), "/bundled.rs"));

impl Bundled {
    /// `None` only while the tables are being remade in a new format.
    fn open(&'static self) -> Option<&'static Description> {
        self.opened.get_or_init(|| Description::open(self.bytes, Origin::Bundled)).as_ref()
    }
}

fn bundled_targets() -> impl Iterator<Item = &'static Bundled> {
    BUNDLED.iter().filter(|bundled| bundled.name != Facts::STANDARD)
}

/// A file of a store. Loading one takes longer than checking a test, so it too is opened only if it is needed.
#[derive(Debug)]
struct Deferred {
    stored: Stored,
    loaded: OnceLock<Result<&'static Description, LoadError>>,
}

impl Deferred {
    fn open(&self) -> Option<&'static Description> {
        self.loaded.get_or_init(|| Description::load(&self.stored.path)).as_ref().ok().copied()
    }
}

/// Orders releases: the wanted one, then older ones from the newest, then newer ones from the oldest.
fn distance(release: u32, wanted: u32) -> (bool, u32) {
    (release > wanted, release.abs_diff(wanted))
}

/// The bundled descriptions, and any that were added or stored.
#[derive(Clone, Default, Debug)]
pub struct Catalog {
    added: Vec<&'static Description>,
    stored: Vec<Arc<Deferred>>,
}

impl Catalog {
    /// Of descriptions that fit equally well, the one added last is used.
    pub fn add(&mut self, description: &'static Description) {
        self.added.push(description);
    }

    /// The file is loaded when it is first needed. If that fails it counts as absent, and [`Self::fault`] tells.
    pub fn add_stored(&mut self, stored: Stored) {
        self.stored.push(Arc::new(Deferred { stored, loaded: OnceLock::new() }));
    }

    /// A stored description that was needed so far and could not be loaded.
    pub fn fault(&self) -> Option<(&Path, &LoadError)> {
        self.stored.iter().find_map(|file| Some((&*file.stored.path, file.loaded.get()?.as_ref().err()?)))
    }

    /// The description for exactly this release. A hand-written one fits every release and wins, then an imported one.
    pub fn find(&self, triple: &Triple, release: u32) -> Option<&'static Description> {
        let fits = |description: &&Description| {
            (description.release() == release || description.origin() == Origin::Handwritten)
                && description.serves(triple)
        };
        let added = self.added.iter().copied().filter(fits).max_by_key(|description| description.origin());
        let stored = self.stored_for(triple).filter(|file| file.stored.release == release).filter_map(Deferred::open);
        let bundled = bundled_targets().filter(|file| file.release == release).filter_map(Bundled::open);
        added.or_else(|| stored.chain(bundled).find(fits))
    }

    /// The stored files that may serve the triple, as far as their names tell, the likeliest first.
    fn stored_for(&self, triple: &Triple) -> impl Iterator<Item = &Deferred> {
        let serves = |file: &&'static Bundled| file.open().is_some_and(|description| description.serves(triple));
        let name = self.stored.first().and_then(|_| bundled_targets().find(serves)).map(|file| file.name);
        let is_bundled = |file: &&Deferred| BUNDLED.iter().any(|bundled| bundled.name == file.stored.target);
        let files = self.stored.iter().map(|file| &**file);
        let files = files.filter(move |file| name.is_none_or(|name| name == file.stored.target));
        files.clone().filter(move |file| !is_bundled(file)).chain(files.filter(is_bundled))
    }

    /// As [`Self::find`], else for the newest older release, else for the oldest newer one.
    pub fn nearest(&self, triple: &Triple, release: u32) -> Option<&'static Description> {
        self.find(triple, release).or_else(|| {
            let mut others = self.releases();
            others.sort_by_key(|&other| distance(other, release));
            others.into_iter().find_map(|other| self.find(triple, other))
        })
    }

    /// The releases that have a description from LLVM, in ascending order.
    pub fn releases(&self) -> Vec<u32> {
        let imported = self.added.iter().filter(|description| description.origin() != Origin::Handwritten);
        let mut releases: Vec<_> = imported.map(|description| description.release()).collect();
        releases.extend(self.stored.iter().map(|file| file.stored.release));
        releases.extend(BUNDLED.iter().map(|file| file.release));
        releases.sort_unstable();
        releases.dedup();
        releases
    }

    /// Those that were added, then the stored ones, which this loads, then the bundled ones.
    pub fn iter(&self) -> impl Iterator<Item = &'static Description> {
        let stored = self.stored.iter().filter_map(|file| file.open());
        self.added.iter().copied().chain(stored).chain(bundled_targets().filter_map(Bundled::open))
    }
}

impl Description {
    /// What all targets share, in the nearest bundled release: the standard opcodes and the intrinsics, and no
    /// registers. It stands in for a target that has no description.
    pub fn standard(release: u32) -> &'static Description {
        let files = BUNDLED.iter().filter(|file| file.name == Facts::STANDARD);
        let nearest = files.min_by_key(|file| distance(file.release, release));
        nearest.and_then(Bundled::open).expect("the standard description is bundled")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Nothing checks them at run time.
    #[test]
    fn bundled_files_are_sound_and_rightly_named() {
        for file in &BUNDLED {
            Description::check(file.bytes).unwrap();
            let description = file.open().unwrap();
            assert_eq!((description.name(), description.release()), (file.name, file.release));
        }
    }
}
