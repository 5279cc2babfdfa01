//! The descriptions that this user has imported.

use std::env;
use std::path::PathBuf;

use isa::Catalog;

use crate::Error;

/// Where `target import` puts descriptions. `None` if the user has no home.
pub fn store_folder() -> Option<PathBuf> {
    let chosen = env::var_os("MIRVERIFY_DATA_DIR").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    Some(chosen.or_else(|| Some(dirs::data_local_dir()?.join("mirverify")))?.join("targets"))
}

/// The bundled and the stored descriptions.
pub(crate) fn catalog() -> Result<Catalog, Error> {
    let mut catalog = Catalog::default();
    // A sandbox or a hook may run with a home that it cannot enter.
    if let Some(folder) = store_folder().filter(|folder| folder.is_dir()) {
        let files = isa::import::stored(&folder).map_err(|error| Error::new(&folder, error))?;
        for stored in files {
            catalog.add_stored(stored);
        }
    }
    Ok(catalog)
}
