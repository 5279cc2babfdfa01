//! Takes from the module's entities what the back end does not read, or gets from llc's options.

use mir::Span;
use mir::ir::Token;
use rustc_hash::FxHashSet;
use verifier::{File, Target};

use crate::ir::{Entity, Name, entities};

/// Attributes that only passes over the IR read.
const IR_ATTRIBUTES: [&str; 18] = [
    "alwaysinline",
    "argmemonly",
    "inlinehint",
    "memory",
    "mustprogress",
    "nocallback",
    "nocreateundeforpoison",
    "noduplicate",
    "nofree",
    "nomerge",
    "norecurse",
    "nosync",
    "readnone",
    "readonly",
    "speculatable",
    "willreturn",
    "writeonly",
    "no-trapping-math",
];

/// The module's entities without metadata, comdats, [`IR_ATTRIBUTES`] and the attributes that are `supplied`.
pub fn thinned_entities<'f>(file: &File<'f>, supplied: &[String]) -> Vec<Entity<'f>> {
    let Some(module) = file.outline.module else { return Vec::new() };
    let is_no_op =
        |key: &str, span: Span| IR_ATTRIBUTES.contains(&key) || supplied.iter().any(|it| *it == file.text[span]);
    let mut entities = entities(file.text, module);
    let mut groups = FxHashSet::default();
    for entity in &mut entities {
        let (no_op, kept): (Vec<_>, Vec<_>) =
            entity.attributes().into_iter().partition(|&(key, span)| is_no_op(key, span));
        entity.words.retain(|word| !no_op.iter().any(|(_, span)| span.covers(word.1)));
        match &entity.name {
            Some(name @ Name::Attributes(_)) if !kept.is_empty() => _ = groups.insert(name.clone()),
            Some(Name::Global(_)) => entity.detach(),
            _ => {}
        }
    }
    let is_empty_group =
        |token| matches!(token, Token::Group(_)) && Name::of(token).is_some_and(|it| !groups.contains(&it));
    for entity in &mut entities {
        entity.words.retain(|word| !is_empty_group(word.0));
    }
    entities
}

/// The attributes that llc gives to every function because of its options, as it writes them.
pub fn supplied_attributes(targets: &[Target]) -> Vec<String> {
    let of = |target: &Target| {
        let values = [("target-cpu", target.cpu.as_deref().unwrap_or_default()), ("target-features", &target.features)];
        values.map(|(key, value)| format!("\"{key}\"=\"{value}\""))
    };
    of(&targets[0])
        .into_iter()
        .filter(|attribute| targets.iter().all(|target| of(target).contains(attribute)))
        .collect()
}
