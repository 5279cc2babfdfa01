//! The descriptions that are at hand, and the choice among them.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use crate::bundled::{Bundled, distance};
use crate::import::Stored;
use crate::store::StoredFile;
use crate::{Build, BuiltNames, Description, LoadError, Origin, Triple};

/// The bundled descriptions, and any that were added or stored.
#[derive(Clone, Default, Debug)]
pub struct Catalog {
    added: Vec<&'static Description>,
    stored: Vec<Arc<StoredFile>>,
    build: Option<Arc<Build>>,
}

impl Catalog {
    /// Of descriptions that fit equally well, the one added last is used.
    pub fn add(&mut self, description: &'static Description) {
        self.added.push(description);
    }

    /// The file is loaded when it is first needed. If that fails it counts as absent; see [`Self::fault_for`].
    pub fn add_stored(&mut self, stored: Stored) {
        self.stored.push(Arc::new(StoredFile::new(stored)));
    }

    /// The build of the user's own LLVM.
    pub fn set_build(&mut self, build: Build) {
        self.build = Some(Arc::new(build));
    }

    /// The names that the user's own build has for this target, if they are known.
    pub fn built_names(&self, description: &Description) -> Option<Arc<BuiltNames>> {
        self.build.as_ref()?.names(description.name())
    }

    /// The stored descriptions that were tried so far, for whatever reason, and could not be loaded.
    pub fn faults(&self) -> impl Iterator<Item = (&Path, &LoadError)> {
        self.stored.iter().filter_map(|file| file.fault())
    }

    /// A stored description that cannot be loaded, and that [`Self::nearest`] would or might have chosen otherwise.
    pub fn fault_for(&self, triple: &Triple, release: u32) -> Option<(&Path, &LoadError)> {
        let chosen = self.nearest(triple, release);
        if chosen.is_none() && triple.arch() == "unknown" {
            // The target may have gone unrecognised for lack of its description.
            return self.stored.iter().filter(|file| !is_bundled(file)).find_map(|file| file.fault());
        }
        let would_win = |file: &&StoredFile| {
            let Some(chosen) = chosen else { return true };
            let rank = |of, origin| (distance(of, release), origin == Origin::Bundled);
            chosen.origin() != Origin::Handwritten
                && chosen.name() == file.stored.target
                && rank(file.stored.release, Origin::Imported) < rank(chosen.release(), chosen.origin())
        };
        self.stored_for(triple, |file| file.fault().is_some()).find(would_win)?.fault()
    }

    /// The description for exactly this release. A hand-written one fits every release and wins, then an imported one.
    pub fn find(&self, triple: &Triple, release: u32) -> Option<&'static Description> {
        let fits = |description: &&Description| {
            (description.release() == release || description.origin() == Origin::Handwritten)
                && description.serves(triple)
        };
        let added = self.added.iter().copied().filter(fits).max_by_key(|description| description.origin());
        let stored = self.stored_for(triple, |file| file.stored.release == release).filter_map(StoredFile::open);
        let bundled = Bundled::targets().filter(|file| file.release == release && file.serves(triple));
        added.or_else(|| stored.chain(bundled.map(Bundled::open)).find(fits))
    }

    /// Of the stored files that are `wanted`, those that may serve the triple. The files of other targets are passed
    /// over by their names if the triple is of a bundled target, and else by their labels.
    fn stored_for(&self, triple: &Triple, wanted: impl Fn(&StoredFile) -> bool) -> impl Iterator<Item = &StoredFile> {
        let bundled = self.stored.first().and_then(|_| Bundled::targets().find(|file| file.serves(triple)));
        let may_serve = move |file: &StoredFile| match bundled {
            Some(bundled) => bundled.name == file.stored.target,
            None => file.serves(triple).unwrap_or_else(|| !is_bundled(file)),
        };
        self.stored.iter().map(|file| &**file).filter(move |file| wanted(file) && may_serve(file))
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
        releases.extend(Bundled::standards().iter().map(|file| file.release));
        releases.sort_unstable();
        releases.dedup();
        releases
    }

    /// Those that were added, then the stored ones, which this loads, then the bundled ones.
    pub fn iter(&self) -> impl Iterator<Item = &'static Description> {
        let stored = self.stored.iter().filter_map(|file| file.open());
        self.added.iter().copied().chain(stored).chain(Bundled::targets().map(Bundled::open))
    }

    /// For each target that was added or whose name `is_wanted`, the description that [`Self::nearest`] gives. Unlike
    /// [`Self::iter`], it opens no others.
    pub fn in_use(&self, release: u32, is_wanted: impl Fn(&str) -> bool) -> Vec<&'static Description> {
        let stored = self.stored.iter().map(|file| &*file.stored.target);
        let names: BTreeSet<_> =
            stored.chain(Bundled::targets().map(|file| file.name)).filter(|name| is_wanted(name)).collect();
        let nearest_named = |name: &str| {
            let mut stored: Vec<_> = self.stored.iter().filter(|file| file.stored.target == name).collect();
            stored.sort_by_key(|file| distance(file.stored.release, release));
            let bundled = Bundled::targets().filter(|file| file.name == name);
            let bundled = bundled.min_by_key(|file| distance(file.release, release));
            let is_as_near = |of| bundled.is_none_or(|file| distance(of, release) <= distance(file.release, release));
            let mut stored = stored.into_iter().filter(|file| is_as_near(file.stored.release));
            stored.find_map(|file| file.open()).or_else(|| bundled.map(Bundled::open))
        };
        let candidates = self.added.iter().copied().chain(names.into_iter().filter_map(nearest_named));
        let is_chosen = |&description: &&'static Description| {
            self.nearest(&Triple::parse(description.default_triple()), release) == Some(description)
        };
        candidates.filter(is_chosen).collect()
    }
}

/// Whether some release of its target is bundled.
fn is_bundled(file: &StoredFile) -> bool {
    Bundled::targets().any(|bundled| bundled.name == file.stored.target)
}
