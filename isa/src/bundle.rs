//! Makes the files of `tables/`, each of which holds the releases of one target. It is public only for
//! `examples/remake-tables.rs` and the tests.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;

use serde::Deserialize;

use crate::facts::Facts;
use crate::format::names::{STARTS, SharedText, TEXT};
use crate::format::{Directory, Names, Sections, Table, write_file};
use crate::load::{checked_body, upgraded};
use crate::{Description, LoadError};

const DAMAGED: LoadError = LoadError::Damaged("its table sizes");

/// One file with the descriptions in `files`, which are all of one target, less those of the `dropped` releases; or
/// `None` if none is left. Of two for one release the later is kept.
///
/// The releases share the text of their names, and any table that is the same in several. Only the standard
/// description keeps its intrinsics, as all targets of a release have the same.
pub fn merge(files: &[Vec<u8>], dropped: &[u32]) -> Result<Option<Vec<u8>>, LoadError> {
    let files = files.iter().map(|file| upgraded(file.into())).collect::<Result<Vec<_>, _>>()?;
    let mut releases = BTreeMap::new();
    for file in &files {
        for directory in Directory::all(checked_body(file)?).ok_or(DAMAGED)? {
            Description::check_tables(directory)?;
            releases.insert(directory.label().ok_or(DAMAGED)?.release, directory);
        }
    }
    releases.retain(|release, _| !dropped.contains(release));

    let mut descriptions = Vec::new();
    for directory in releases.values() {
        let is_standard = directory.label().ok_or(DAMAGED)?.name == Facts::STANDARD;
        let mut sections = directory.sections().ok_or(DAMAGED)?;
        sections.retain(|(name, _)| is_standard || !name.starts_with("intrinsic"));
        // Small tables lie together, in an order that does not depend on the file that they came from.
        sections.sort_by_cached_key(|(name, table)| {
            (if name.ends_with(TEXT) { usize::MAX } else { table.count }, name.clone())
        });
        descriptions.push(sections);
    }
    share_names(&Vec::from_iter(releases.into_values()), &mut descriptions)?;
    Ok((!descriptions.is_empty()).then(|| write_file(&descriptions)))
}

/// Gives each list of names one text for all `descriptions`, which were read from `directories`.
fn share_names(directories: &[Directory], descriptions: &mut [Sections]) -> Result<(), LoadError> {
    let lists = descriptions.iter().flatten().filter_map(|(name, _)| Some(name.strip_suffix(TEXT)?.to_owned()));
    for list in lists.collect::<BTreeSet<_>>() {
        let read = |&directory| Names::read(directory, &list).ok_or(DAMAGED);
        let of_releases = directories.iter().map(read).collect::<Result<Vec<_>, _>>()?;
        let text = SharedText::of(of_releases.iter().flat_map(|names| names.iter()));
        for (sections, names) in descriptions.iter_mut().zip(of_releases) {
            for (name, section) in sections {
                match name.strip_prefix(&list) {
                    Some(TEXT) => *section = text.section(),
                    Some(STARTS) => *section = text.starts(names.iter()),
                    _ => {}
                }
            }
        }
    }
    Ok(())
}

/// The description file for what the extractor printed: the output of the probe `tables`, and then that of any others.
pub fn pack_output(json: &[u8]) -> Result<Vec<u8>, Box<dyn Error>> {
    let mut reader = serde_json::Deserializer::from_slice(json);
    let mut facts = Facts::deserialize(&mut reader)?;
    for supplement in reader.into_iter() {
        facts.add(supplement?);
    }
    Ok(facts.pack()?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::Numbers;
    use crate::{Origin, facts};

    fn toy(release: u32, opcodes: &[&str]) -> Vec<u8> {
        let opcode = |&name: &&str| facts::Opcode { name: name.into(), ..facts::Opcode::default() };
        let standard = Facts::standard(Description::standard(release));
        Facts { name: "Toy".into(), release, opcodes: opcodes.iter().map(opcode).collect(), ..standard }.pack().unwrap()
    }

    fn merged(files: &[Vec<u8>], dropped: &[u32]) -> Vec<u8> {
        merge(files, dropped).unwrap().unwrap()
    }

    #[test]
    fn releases_share_their_text_and_keep_their_own_names() {
        let releases = [(21, ["SHIFT", "MOVE", "MOVE_WIDE"]), (22, ["MOVE_WIDE", "ADD", "SHIFT_LEFT"])];
        let file = merged(&releases.map(|(release, names)| toy(release, &names)), &[]).leak();
        assert_eq!(file.windows(4).filter(|text| text == b"MOVE").count(), 1);
        for (position, (release, names)) in releases.into_iter().enumerate() {
            let toy = &*Box::leak(Box::new(Description::open(file, position, Origin::Bundled).unwrap()));
            assert_eq!(toy.opcodes().map(|opcode| opcode.name()).collect::<Vec<_>>(), names);
            for name in releases.iter().flat_map(|(_, names)| names) {
                assert_eq!(toy.opcode_named(name).map(|found| found.index()), names.iter().position(|own| own == name));
            }
            assert_eq!(toy.tables.intrinsic_names.len(), 0);
            assert!(toy.intrinsics().eq(Description::standard(release).intrinsics()));
        }
    }

    #[test]
    fn the_file_does_not_depend_on_the_steps_that_made_it() {
        let [old, new, replaced] = [toy(21, &["A", "B"]), toy(22, &["B", "C"]), toy(22, &["D"])];
        let both = merged(&[old.clone(), new.clone()], &[]);
        assert!(merged(&[merged(&[replaced, old.clone()], &[]), new], &[]) == both);
        assert!(merge(std::slice::from_ref(&both), &[21, 22]).unwrap().is_none());
        assert!(merged(&[both], &[22]) == merged(&[old], &[]));
    }

    #[test]
    fn a_table_of_a_later_program_is_passed_over_and_kept() {
        let file = toy(22, &["A"]);
        let mut sections = Directory::all(checked_body(&file).unwrap()).unwrap()[0].sections().unwrap();
        sections.push(("novel".into(), Numbers::encode(&[5, 6])));
        let file = write_file(&[sections]);
        assert!(Description::from_bytes(&*file).unwrap().opcode_named("A").is_some());

        let file = merged(&[file], &[]);
        let directory = Directory::all(checked_body(&file).unwrap()).unwrap()[0];
        assert_eq!(Numbers::read(directory, "novel").unwrap().get(1), 6);
    }
}
