//! The descriptions that are at hand, and the choice among them.

use std::sync::OnceLock;

use crate::facts::Facts;
use crate::{Description, Origin, Triple};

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

/// Orders releases: the wanted one, then older ones from the newest, then newer ones from the oldest.
fn distance(release: u32, wanted: u32) -> (bool, u32) {
    (release > wanted, release.abs_diff(wanted))
}

/// The bundled descriptions, and any that were added.
#[derive(Clone, Default, Debug, PartialEq, Eq)]
pub struct Catalog {
    added: Vec<&'static Description>,
}

impl Catalog {
    /// Of descriptions that fit equally well, the one added last is used.
    pub fn add(&mut self, description: &'static Description) {
        self.added.push(description);
    }

    /// The description for exactly this release. A hand-written one fits every release and wins, then an imported one.
    pub fn find(&self, triple: &Triple, release: u32) -> Option<&'static Description> {
        let fits = |description: &&Description| {
            (description.release() == release || description.origin() == Origin::Handwritten)
                && description.serves(triple)
        };
        let added = self.added.iter().copied().filter(fits).max_by_key(|description| description.origin());
        added.or_else(|| bundled_targets().filter(|file| file.release == release).filter_map(Bundled::open).find(fits))
    }

    /// As [`Self::find`], else for the newest older release, else for the oldest newer one.
    pub fn nearest(&self, triple: &Triple, release: u32) -> Option<&'static Description> {
        self.find(triple, release).or_else(|| {
            let serving = self.iter().filter(|description| description.serves(triple));
            self.find(triple, serving.map(Description::release).min_by_key(|&other| distance(other, release))?)
        })
    }

    /// The releases that have a description from LLVM, in ascending order.
    pub fn releases(&self) -> Vec<u32> {
        let imported = self.added.iter().filter(|description| description.origin() != Origin::Handwritten);
        let mut releases: Vec<_> =
            imported.map(|description| description.release()).chain(BUNDLED.iter().map(|file| file.release)).collect();
        releases.sort_unstable();
        releases.dedup();
        releases
    }

    /// Those that were added, then the bundled ones.
    pub fn iter(&self) -> impl Iterator<Item = &'static Description> {
        self.added.iter().copied().chain(bundled_targets().filter_map(Bundled::open))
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
