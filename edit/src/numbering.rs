//! The numbers that llc gives to what a function holds. They follow the order of the text, whatever numbers it uses.

use mir::Span;
use mir::body::tokens;
use mir::yaml::Node;
use model::Function;
use model::diagnostic::Edit;
use rustc_hash::FxHashSet;

use crate::mentions::{self, Entity, Family};
use crate::places::line_at;
use crate::text::apply_within;

/// A function's virtual registers in llc's order, each as the text names it: `7` or `sum`.
pub type Registers = Vec<String>;

/// llc numbers a register when it first meets it: in `registers`, then in `liveins`, then in the code.
pub fn registers(text: &str, syntax: &mir::Function) -> Registers {
    let header = syntax.header.root(text);
    let named_in = |node: Option<Node>| {
        let tokens = node.and_then(Node::content).into_iter().flat_map(|span| tokens(text, span));
        tokens.filter_map(|token| register_name(mentions::in_token(text, token)?.entity))
    };
    let declared = header.list("registers").flat_map(|item| {
        let id = item.get("id").and_then(Node::integer).map(|id| id.to_string());
        id.into_iter().chain(named_in(item.get("preferred-register")))
    });
    let live_ins = header.list("liveins").flat_map(|item| named_in(item.get("virtual-reg")));
    let mut seen = FxHashSet::default();
    declared.chain(live_ins).chain(named_in(header.get("body"))).filter(|name| seen.insert(name.clone())).collect()
}

/// The [`registers`] that the function would have after `edits`.
pub fn registers_after(function: &Function, edits: &[Edit]) -> Registers {
    let span = function.syntax.span;
    let from_line_start = Span { start: line_at(function.text, span.start).start, ..span };
    let edited = apply_within(function.text, from_line_start, edits.to_vec());
    let outline = mir::Outline::of(&edited);
    outline.functions.first().map_or_else(Vec::new, |&span| registers(&edited, &mir::Function::parse(&edited, span)))
}

/// `None` for what is no virtual register.
pub fn register_name(entity: Entity) -> Option<String> {
    match entity {
        Entity::Numbered(Family::Register, number) => Some(number.to_string()),
        Entity::Named(name) => Some(name.to_owned()),
        _ => None,
    }
}

/// The numbers that the text gives to the members of a family, in llc's order.
pub fn written(function: &Function, family: Family) -> Vec<u32> {
    match family {
        Family::Register => {
            registers(function.text, function.syntax).iter().filter_map(|name| name.parse().ok()).collect()
        }
        Family::Block => function.blocks().filter_map(|block| block.syntax().number).collect(),
        _ => {
            let number = |entity| match entity {
                Entity::Numbered(its_family, number) if its_family == family => Some(number),
                _ => None,
            };
            mentions::declarations(function).filter_map(|(_, mention)| number(mention.entity)).collect()
        }
    }
}
