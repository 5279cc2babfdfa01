//! Renames a virtual register, or renumbers a block or an object of the header. CHECK lines follow.

use mir::body::{OperandKind, TokenKind, tokens};
use mir::yaml::Node;
use mir::{Outline, Span};
use model::Function;
use model::diagnostic::Edit;

use crate::checks::Checks;
use crate::mentions::{self, Entity, Family, Mention, Role};
use crate::numbering::{self, register_name};
use crate::places::{code, line_at};
use crate::text::{insert, lines_of, remove, replace};

/// The text that a rename at `offset` would replace.
pub fn target(function: &Function, offset: u32) -> Option<Span> {
    let mention = mentions::at(&mentions::all(function), offset)?;
    (!matches!(mention.entity, Entity::Physical(_))).then_some(mention.name)
}

/// The edits, in text order, or why there can be none. `typed` may repeat the sigil: `%sum`, `bb.4`.
pub fn rename(function: &Function, offset: u32, typed: &str) -> Result<Vec<Edit>, String> {
    let mut all = mentions::all(function);
    let old = mentions::at(&all, offset).map(|mention| mention.entity);
    let (old, family) = match old {
        Some(old @ Entity::Numbered(family, _)) => (old, family),
        Some(old @ Entity::Named(_)) => (old, Family::Register),
        _ => return Err("only a virtual register, a block or a numbered object can be renamed".to_owned()),
    };
    let name = typed.trim().trim_start_matches('%');
    let name = name.strip_prefix(&family.prefix()[1..]).unwrap_or(name);
    let new = match name.parse() {
        Ok(number) if !name.starts_with('+') => Entity::Numbered(family, number),
        _ if family != Family::Register => return Err(format!("`{}` must be followed by a number", family.prefix())),
        _ if is_register_name(name) => Entity::Named(name),
        _ => return Err(format!("`%{name}` is not a register's name; use letters, digits, `_` and `-`")),
    };
    if new != old && all.iter().any(|mention| mention.entity == new) {
        return Err(format!("the function already has a `{}{name}`", family.prefix()));
    }

    all.retain(|mention| mention.entity == old);
    let mut edits = Vec::new();
    if matches!(new, Entity::Named(_)) {
        edits = leave_header(function, &all)?;
        all.retain(|mention| mention.role != Role::Declaration);
    }
    edits.extend(all.iter().map(|mention| replace(mention.name, name)));
    edits.extend(follow_in_checks(function, old, new, &edits)?);
    edits.sort_by_key(|edit| edit.span);
    Ok(edits)
}

fn follow_in_checks(function: &Function, old: Entity, new: Entity, edits: &[Edit]) -> Result<Vec<Edit>, String> {
    let (text, span) = (function.text, function.syntax.span);
    let checks = Checks::of(text, &Outline::of(text));
    let registers = numbering::registers(text, function.syntax);
    if let Entity::Numbered(family, number) = old {
        let count =
            if family == Family::Register { registers.len() } else { numbering::written(function, family).len() };
        checks.vet(span, family, count, &[number].into_iter().collect())?;
    }
    let (Some(old), Some(new)) = (register_name(old), register_name(new)) else { return Ok(Vec::new()) };
    let renamed = |name: &str| if name == old { new.clone() } else { name.to_owned() };
    checks.follow(span, &registers, &numbering::registers_after(function, edits), renamed)
}

fn is_register_name(name: &str) -> bool {
    let written = format!("%{name}");
    let whole = Span::new(0, written.len());
    let first = tokens(&written, whole).next();
    let is_one_token = first.is_some_and(|token| (token.kind, token.span) == (TokenKind::VirtualRegister, whole));
    // `%bb.sub0` would be read as a block, and so on.
    let is_prefix = ["bb", "ir", "ir-block", "subreg"].contains(&name);
    is_one_token && !is_prefix && !name.starts_with(|c: char| c.is_ascii_digit())
}

/// The header knows registers only by number. So one that gets a name loses its line of `registers`, and its class
/// moves to its first mention in the code.
fn leave_header(function: &Function, mentions: &[Mention]) -> Result<Vec<Edit>, String> {
    let refusal = || "the header says more of this register than its class, and can do so only by number".to_owned();
    let is_in_code = |mention: &&Mention| code(function).is_some_and(|code| code.covers(mention.span));
    let declaration = match mentions.iter().filter(|mention| !is_in_code(mention)).collect::<Vec<_>>()[..] {
        [] => return Ok(Vec::new()),
        [only] if only.role == Role::Declaration => only,
        _ => return Err(refusal()),
    };
    let mut declarations = mentions::declarations(function);
    let (item, _) = declarations.find(|(_, other)| other.span == declaration.span).ok_or_else(refusal)?;
    let says_more = item.list("flags").next().is_some()
        || item.get("preferred-register").and_then(Node::raw).is_some_and(|hint| !hint.is_empty());
    if says_more {
        return Err(refusal());
    }
    let class = item.get("class").and_then(Node::raw).ok_or_else(refusal)?;

    let text = function.text;
    let line = line_at(text, item.span().start);
    if text[line].trim().strip_prefix('-').map(str::trim_start) != Some(&text[item.span()]) {
        return Err("to give this register a name, first remove it from `registers`".to_owned());
    }
    let mut edits = vec![remove(lines_of(text, line))];
    let first = mentions.iter().find(is_in_code).ok_or("the code never mentions this register")?;
    let register = function.syntax.body.operands.iter().find_map(|operand| match operand.kind {
        OperandKind::Register(register) if register.name == first.span => Some(register),
        _ => None,
    });
    if let Some(register) = register.filter(|register| register.class.is_empty()) {
        edits.push(insert(register.name.end.max(register.subreg.end), format!(":{class}")));
    }
    Ok(edits)
}

#[cfg(test)]
mod tests {
    use model::diagnostic::Example;
    use verifier::File;

    use super::*;
    use crate::fixture::options;

    fn renamed(short: &str, name: &str) -> Result<String, String> {
        let marked = Example::file(short);
        let (cursor, mut text, options) = (marked.find('¦').unwrap() as u32, marked.replace('¦', ""), options());
        let file = File::open(&text, &options).unwrap();
        let syntax = mir::Function::parse(&text, file.outline.functions[0]);
        let edits = rename(&file.resolve(&syntax, &file.targets[0]), cursor, name)?;
        for edit in edits.iter().rev() {
            text.replace_range(edit.span.range(), &edit.text);
        }
        Ok(text)
    }

    #[test]
    fn only_the_number_changes() {
        for (before, name, after) in [
            ("%¦1:sreg_64 = COPY %11\nKILL %1.sub0", "%sum", "%sum:sreg_64 = COPY %11\nKILL %sum.sub0"),
            ("bb.0:\n  S_BRANCH %bb¦.1.exit\nbb.1.exit:", "bb.7", "bb.0:\n  S_BRANCH %bb.7.exit\nbb.7.exit:"),
            (
                "stack:\n  - { id: ¦0 }\n\nKILL %stack.0, %fixed-stack.0 :: (load (s32) from %stack.0)",
                "2",
                "stack:\n  - { id: 2 }\n\nKILL %stack.2, %fixed-stack.0 :: (load (s32) from %stack.2)",
            ),
        ] {
            assert_eq!(renamed(before, name), Ok(Example::file(after)));
        }
    }

    #[test]
    fn a_register_that_gets_a_name_takes_its_class_along() {
        let before = "registers:\n  - { id: 0, class: sreg_64, preferred-register: '' }\n  - { id: 1, class: _ }\n\n\
                      undef %0.sub0 = IMPLICIT_DEF\nKILL %¦0";
        let after = "registers:\n  - { id: 1, class: _ }\n\nundef %pair.sub0:sreg_64 = IMPLICIT_DEF\nKILL %pair";
        assert_eq!(renamed(before, "pair"), Ok(Example::file(after)));
    }

    #[test]
    fn check_lines_follow_what_llc_prints() {
        // llc calls the two registers %0 and %1.
        let code =
            |name: &str, checks: &str| format!("; CHECK: {checks}\n%{name}:sreg_32 = COPY $m0\nKILL undef %9:sreg_32");
        for (old, new, before, after) in [
            ("¦5", "7", "%0:sreg_32 = COPY", "%0:sreg_32 = COPY"),
            ("¦5", "sum", "KILL %0, %1", "KILL %sum, %1"),
            ("¦sum", "5", "KILL %sum, %1", "KILL %0, %1"),
            ("¦5", "sum", "[[A:%[0-9]+]] %{{[0-9]+}} {{[0-9]+}}", "[[A:%[0-9a-z_]+]] %{{[0-9a-z_]+}} {{[0-9]+}}"),
            ("¦5", "sum", "%[[A:[0-9]+]] %bb.[[B:[0-9]+]]", "%[[A:[0-9a-z_]+]] %bb.[[B:[0-9]+]]"),
        ] {
            assert_eq!(renamed(&code(old, before), new), Ok(Example::file(&code(new, after))));
        }
        assert!(renamed(&code("¦5", "%5:sreg_32 = COPY"), "7").unwrap_err().contains("another number"));
        assert!(renamed(&code("¦5", "KILL %{{[01]}}"), "a").unwrap_err().contains("how llc numbers"));
        assert!(renamed(&code("¦5", "KILL %[[#A:]]"), "a").unwrap_err().contains("has a number"));
    }

    #[test]
    fn a_rename_that_would_change_the_meaning_is_refused() {
        for (short, name, reason) in [
            ("KILL %¦0, %1", "01", "already has"),
            ("KILL %¦0", "a.b", "not a register's name"),
            ("KILL %¦0", "4294967296", "not a register's name"),
            ("KILL %¦0", "", "not a register's name"),
            ("bb.¦0:", "entry", "must be followed by a number"),
            ("KILL $m¦0", "1", "only a virtual register"),
            ("liveins:\n  - { reg: '$m0', virtual-reg: '%0' }\n\nKILL %¦0", "a", "only by number"),
        ] {
            assert!(renamed(short, name).unwrap_err().contains(reason), "{short} to {name}");
        }
    }
}
