//! The descriptions that are part of the program.

use std::sync::{LazyLock, OnceLock};

use crate::facts::Facts;
use crate::{Description, Origin, Triple};

/// A description in a file of `tables/`. The build script copies its label here, so that only the one that is chosen
/// has to be paged in.
pub(crate) struct Bundled {
    pub name: &'static str,
    pub release: u32,
    families: &'static [u32],
    file: &'static [u8],
    position: usize,
    opened: OnceLock<Box<Description>>,
}

// Defines `BUNDLED`, which is sorted by name and release, `OLDEST_BUNDLED` and `NEWEST_BUNDLED`.
include!(concat!(env!("OUT_DIR"), "/bundled.rs"));

impl Bundled {
    /// All but the standard descriptions.
    pub fn targets() -> impl Iterator<Item = &'static Bundled> {
        BUNDLED.iter().filter(|bundled| bundled.name != Facts::STANDARD)
    }

    /// One for each bundled release, the oldest first.
    pub fn standards() -> &'static [&'static Bundled] {
        static ALL: LazyLock<Vec<&Bundled>> =
            LazyLock::new(|| BUNDLED.iter().filter(|bundled| bundled.name == Facts::STANDARD).collect());
        &ALL
    }

    pub fn serves(&self, triple: &Triple) -> bool {
        self.families.contains(&triple.traits().family.get())
    }

    pub fn open(&'static self) -> &'static Description {
        let open = || Description::open(self.file, self.position, Origin::Bundled).expect("a test checks these files");
        self.opened.get_or_init(|| Box::new(open()))
    }
}

/// Orders releases: the wanted one, then older ones from the newest, then newer ones from the oldest.
pub(crate) fn distance(release: u32, wanted: u32) -> (bool, u32) {
    (release > wanted, release.abs_diff(wanted))
}

impl Description {
    /// What all targets share, in the nearest bundled release: the standard opcodes and the intrinsics, and no
    /// registers. It stands in for a target that has no description.
    pub fn standard(release: u32) -> &'static Description {
        let files = Bundled::standards().iter();
        files.min_by_key(|file| distance(file.release, release)).expect("the standard description is bundled").open()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::Directory;
    use crate::load::checked_body;

    /// Nothing checks the bundled files at run time.
    #[test]
    fn bundled_files_are_sound() {
        for bundled in &BUNDLED {
            let directories = Directory::all(checked_body(bundled.file).unwrap()).unwrap();
            Description::check_tables(directories[bundled.position]).unwrap();
            let description = bundled.open();
            assert_eq!((description.name(), description.release()), (bundled.name, bundled.release));
            assert!(bundled.serves(&Triple::parse(description.default_triple())), "{description:?}");
            // Its intrinsics come from there.
            assert_eq!(Description::standard(bundled.release).release(), bundled.release, "{description:?}");
        }
    }
}
