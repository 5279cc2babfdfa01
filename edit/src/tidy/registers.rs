//! Folds `registers` into the code.

use mir::Span;
use mir::body::{OperandKind, RegisterFlags, RegisterOperand, tokens};
use mir::yaml::Node;
use model::Function;
use model::diagnostic::Edit;
use rustc_hash::{FxHashMap, FxHashSet};
use verifier::File;

use crate::checks::Checks;
use crate::header::{Part, prune};
use crate::mentions::{self, Entity, Family};
use crate::numbering::{self, Registers};
use crate::text::{in_functions, insert};

/// This changes llc's numbers, so it is not done in a function whose CHECK lines cannot follow. `before` has the
/// registers of each function that those lines were written for.
pub fn fold(
    file: &File,
    mut before: impl Iterator<Item = Registers>,
    are_folded: &mut Vec<bool>,
    notes: &mut Vec<String>,
) -> Vec<Edit> {
    let checks = Checks::of(file.text, &file.outline);
    in_functions(file, |function, edits| {
        let (span, before, folding) = (function.syntax.span, before.next().unwrap_or_default(), folding(function));
        let written = before.iter().filter_map(|name| name.parse().ok()).collect();
        let after = numbering::registers_after(function, &folding);
        let followed = checks.vet(span, Family::Register, before.len(), &written).and_then(|()| {
            let followed = checks.follow(span, &before, &after, str::to_owned)?;
            match checks.bias() {
                Some(reason) if before != after => Err(reason.to_owned()),
                _ => Ok(followed),
            }
        });
        are_folded.push(followed.is_ok());
        match followed {
            Ok(followed) => edits.extend(folding.into_iter().chain(followed)),
            Err(reason) => notes.push(format!("the registers of `{}` keep their numbers: {reason}", function.name)),
        }
    })
}

fn folding(function: &Function) -> Vec<Edit> {
    let text = function.text;
    let number_in = |span: Span| match mentions::in_token(text, tokens(text, span).next()?)?.entity {
        Entity::Numbered(Family::Register, number) => Some(number),
        _ => None,
    };
    let mut operands: FxHashMap<u32, Vec<RegisterOperand>> = FxHashMap::default();
    for operand in &function.syntax.body.operands {
        if let OperandKind::Register(register) = operand.kind
            && let Some(number) = number_in(register.name)
        {
            operands.entry(number).or_default().push(register);
        }
    }
    let is_unused = |value: Node| value.content().and_then(number_in).is_some_and(|it| !operands.contains_key(&it));
    let id = |item: Node| u32::try_from(item.get("id")?.integer()?).ok();
    // The values that say more of a register than its class.
    let extras = |item| {
        let entries = Node::entries(item).filter(|(key, value)| match key.raw() {
            Some("id" | "class") => false,
            Some("preferred-register") => !is_unused(*value),
            _ => true,
        });
        let values = entries.flat_map(|(_, value)| value.items().chain([value])).filter_map(Node::content);
        values.filter(|value| !value.is_empty())
    };
    let mut staying = FxHashSet::default();
    for item in function.header.list("registers") {
        if let Some(id) = id(item).filter(|id| operands.contains_key(id) && extras(item).next().is_some()) {
            staying.insert(id);
            staying.extend(extras(item).filter_map(number_in).filter(|other| !operands.contains_key(other)));
        }
    }

    let mut edits = Vec::new();
    for item in function.header.list("registers") {
        let mentions = id(item).filter(|id| !staying.contains(id)).and_then(|id| operands.get(&id));
        if let Some((mentions, class)) = mentions.zip(item.get("class").and_then(Node::raw)) {
            // As llc writes it: on each definition, or on each use if there is none.
            let is_def = |register: &RegisterOperand| register.flags.contains(RegisterFlags::DEF);
            let has_def = mentions.iter().any(is_def);
            let bare = mentions.iter().filter(|register| is_def(register) == has_def && register.class.is_empty());
            edits.extend(bare.map(|register| insert(register.name.end.max(register.subreg.end), format!(":{class}"))));
        }
    }
    let is_doomed = |part: Part| match (part.parent, part.key) {
        ("registers", "") => id(part.value).is_some_and(|id| !staying.contains(&id)),
        ("registers", "preferred-register") | ("liveins", "virtual-reg") => is_unused(part.value),
        _ => false,
    };
    prune(function, is_doomed, &mut edits);
    edits
}
