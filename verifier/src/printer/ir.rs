//! What llc's text shows of the IR that machine code refers to: debug information, and the types of pointers.

use mir::body::AnnotationKind;
use model::{Function, Instr};
use rustc_hash::FxHashMap;

/// The text of the node that `written` refers to, or is.
pub(super) fn node<'f>(function: &Function<'f>, written: &'f str) -> Option<&'f str> {
    match written.strip_prefix('!')?.parse() {
        Ok(id) => function.module?.metadata(id),
        Err(_) => Some(written),
    }
}

/// The value of a field of a node such as `!DILocation(line: 3, scope: !7)`, without quotes.
pub(super) fn field<'f>(node: &'f str, name: &str) -> Option<&'f str> {
    let label = format!("{name}:");
    let (at, _) = node.match_indices(&label).find(|&(at, _)| node[..at].ends_with(['(', ' ', ',']))?;
    let value = node[at + label.len()..].trim_start();
    value.strip_prefix('"').map_or_else(|| value.split([',', ')']).next(), |quoted| quoted.split('"').next())
}

/// Whether a dump shows the name and the line of the instruction's variable.
pub(super) fn shows_variable(instr: Instr) -> bool {
    matches!(instr.name(), "DBG_VALUE" | "DBG_VALUE_LIST" | "DBG_INSTR_REF")
}

/// The comment that ends an instruction in a dump: its place in the source, and that of its variable.
pub(super) fn source_comment(instr: Instr) -> String {
    let function = instr.function;
    let written = instr.annotation(AnnotationKind::DebugLocation).map(|location| &function.text[location.value]);
    let location = written.and_then(|written| node(function, written));
    let places: Vec<_> = std::iter::successors(location, |&inner| node(function, field(inner, "inlinedAt")?))
        .take(mir::MAX_NESTING)
        .map(|location| place(function, location))
        .collect();
    let mut comment = places.join(" @[ ") + &" ]".repeat(places.len().saturating_sub(1));

    let mut nodes = (0..instr.operands().len()).filter_map(|index| node(function, instr.operand_text(index)));
    if shows_variable(instr)
        && let Some(variable) = nodes.find(|node| node.starts_with("!DILocalVariable"))
    {
        let space = if comment.is_empty() { "" } else { " " };
        put!(comment, "{space}line no:{}", field(variable, "line").unwrap_or("0"));
    }
    if comment.is_empty() { comment } else { format!("; {comment}") }
}

fn place<'f>(function: &Function<'f>, location: &'f str) -> String {
    let follow = |from: &'f str, name| node(function, field(from, name)?);
    let file = follow(location, "scope").and_then(|scope| field(follow(scope, "file")?, "filename"));
    let column = field(location, "column").filter(|&column| column != "0").map(|column| format!(":{column}"));
    format!("{}:{}{}", file.unwrap_or_default(), field(location, "line").unwrap_or("0"), column.unwrap_or_default())
}

/// The address spaces other than 0 of the values in some IR. A use of a value repeats its type, so the uses tell.
pub(super) fn address_spaces(ir: &str) -> FxHashMap<&str, u32> {
    let is_attribute =
        |word: &&str| word.starts_with(|first: char| first.is_ascii_alphanumeric()) && !word.ends_with(',');
    let typed_values = ir.lines().flat_map(|line| line.split("addrspace(").skip(1)).filter_map(|rest| {
        let (space, rest) = rest.split_once(')')?;
        let value = rest.trim_start_matches('*').split_ascii_whitespace().find(|word| !is_attribute(word))?;
        Some((value.split([',', ')']).next().filter(|name| name.starts_with(['%', '@']))?, space.parse().ok()?))
    });
    typed_values.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pointers_address_space_is_read_off_its_uses() {
        let ir = "(ptr addrspace(1) noalias align 4 %in, ptr %flat) {\n  %slot = alloca i32, addrspace(5)\n  \
                  %far = load ptr addrspace(4), ptr %flat\n  store i32 0, ptr addrspace(3) @lds, align 4";
        assert_eq!(address_spaces(ir), FxHashMap::from_iter([("%in", 1), ("@lds", 3)]));
    }
}
