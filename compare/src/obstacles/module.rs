//! The parts of the IR module that a function depends on.

use std::collections::{BTreeMap, BTreeSet};

use mir::Span;
use mir::ir::{Module, Token};
use model::Function;
use rustc_hash::FxHashSet;
use semantics::program::Symbol;

use crate::pair::Pair;

/// Describes a change in the module that may affect the function.
pub(super) fn change(pair: &Pair) -> Option<String> {
    let (old, new) = (pair.old.function, pair.new.function);
    if old.calling_convention().unwrap_or("ccc") != new.calling_convention().unwrap_or("ccc") {
        return Some("the calling convention has changed".to_owned());
    }
    // No machine pass changes an attribute.
    let (was, now) = (attributes(old), attributes(new));
    if let Some(key) = was.keys().chain(now.keys()).find(|&key| was.get(key) != now.get(key)) {
        return Some(format!("the attribute `{key}` has changed"));
    }
    let (was, now) = old.module.zip(new.module).filter(|(was, now)| was.text() != now.text())?;
    let changes = [
        (old.ir.map(|ir| &ir.personality) != new.ir.map(|ir| &ir.personality), "the personality".to_owned()),
        (!types(now).is_subset(&types(was)), "a type".to_owned()),
        (was.assembly != now.assembly, "`module asm`".to_owned()),
        (BTreeSet::from_iter(&was.flags) != BTreeSet::from_iter(&now.flags), "a flag".to_owned()),
    ];
    let what = changes.into_iter().find_map(|(has_changed, what)| has_changed.then_some(what));
    let what = what.or_else(|| Some(format!("`@{}`", changed_global(pair, was, now)?)))?;
    Some(format!("{what} has changed in the module"))
}

fn attributes<'f>(function: &Function<'f>) -> BTreeMap<&'f str, &'f str> {
    let all = function.module.zip(function.ir).map(|(module, ir)| module.attributes(ir)).unwrap_or_default();
    // The subtargets have been compared, wherever they come from.
    all.iter().filter(|it| !matches!(it.key, "target-cpu" | "target-features")).map(|it| (it.key, it.value)).collect()
}

fn types<'m>(module: &Module<'m>) -> FxHashSet<&'m str> {
    module.text().lines().map(str::trim).filter(|line| line.starts_with('%') && line.contains("= type ")).collect()
}

/// The name of a changed global, among those that the function can reach and those like `@llvm.global_ctors` that act
/// by themselves.
fn changed_global(pair: &Pair, was: &Module, now: &Module) -> Option<String> {
    let function = pair.new.function;
    let mut pending = BTreeSet::from([function.name.to_string()]);
    for symbol in pair.new.program.symbols.values() {
        if let Symbol::Global(name) = symbol {
            pending.insert(name[1..].to_owned());
        }
    }
    for constant in function.header.list("constants") {
        let value = constant.get("value").and_then(|value| value.string()).unwrap_or_default();
        pending.extend(globals_in(tokens(&value)));
    }
    let is_special = |name: &&str| name.starts_with("llvm.") && was.variable(name).or(now.variable(name)).is_some();
    pending.extend(was.global_names().chain(now.global_names()).filter(is_special).map(str::to_owned));

    let mut seen = pending.clone();
    while let Some(name) = pending.pop_first() {
        let (before, after) = (definition(was, &name), definition(now, &name));
        // A pass may declare a function of the runtime library, or a variable such as the stack's guard.
        let is_declared = before.is_none()
            && (now.function_named(&name).is_some_and(|it| !it.is_definition)
                || now.variable(&name).is_some_and(|it| it.starts_with("external ")));
        if before != after && !is_declared {
            return Some(name);
        }
        // A variable may hold the address of another.
        for other in globals_in(after.into_iter().flatten()) {
            if seen.insert(other.clone()) {
                pending.insert(other);
            }
        }
    }
    None
}

/// What the linker is told of a global, which leaves out a function's body.
fn definition<'m>(module: &Module<'m>, name: &str) -> Option<Vec<Token<'m>>> {
    let text = module.variable(name).or_else(|| Some(module.function_named(&mir::ir::decode_name(name))?.head))?;
    // Metadata is numbered afresh each time that a module is printed.
    Some(tokens(text).filter(|token| !matches!(token, Token::Metadata(_))).collect())
}

fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    mir::ir::tokens(text, Span::new(0, text.len())).map(|(token, _)| token)
}

fn globals_in<'t>(tokens: impl Iterator<Item = Token<'t>>) -> impl Iterator<Item = String> {
    tokens.filter_map(|token| if let Token::Global(name) = token { Some(name.to_owned()) } else { None })
}
