//! Numbers registers, blocks and the objects of the header from 0, in llc's order. What llc prints does not change.

use model::diagnostic::Edit;
use rustc_hash::FxHashMap;
use verifier::File;

use crate::checks::Checks;
use crate::mentions::{self, Entity, Family};
use crate::numbering;
use crate::text::{in_functions, replace};

const FAMILIES: [(Family, &str); 6] = [
    (Family::Register, "registers"),
    (Family::Block, "blocks"),
    (Family::Stack, "stack objects"),
    (Family::FixedStack, "fixed stack objects"),
    (Family::Constant, "constants"),
    (Family::JumpTable, "jump tables"),
];

/// Registers are renumbered only in the functions that `are_folded`.
pub fn all(file: &File, are_folded: &[bool], notes: &mut Vec<String>) -> Vec<Edit> {
    let checks = Checks::of(file.text, &file.outline);
    let mut are_folded = are_folded.iter();
    in_functions(file, |function, edits| {
        let is_folded = are_folded.next() == Some(&true);
        let mut numbers = FxHashMap::default();
        for (family, noun) in FAMILIES {
            let written = numbering::written(function, family);
            let changes = || written.iter().copied().zip(0..).filter(|(old, new)| old != new);
            let changing = changes().map(|(old, _)| old).collect();
            let vetted = match family {
                Family::Register if is_folded => Ok(()),
                Family::Register => continue,
                _ => checks.vet(function.syntax.span, family, written.len(), &changing),
            };
            match vetted {
                Ok(()) => numbers.extend(changes().map(|(old, new)| (Entity::Numbered(family, old), new))),
                Err(reason) => notes.push(format!("the {noun} of `{}` keep their numbers: {reason}", function.name)),
            }
        }
        let renumbered =
            |mention: mentions::Mention| Some(replace(mention.name, numbers.get(&mention.entity)?.to_string()));
        edits.extend(mentions::all(function).into_iter().filter_map(renumbered));
    })
}
