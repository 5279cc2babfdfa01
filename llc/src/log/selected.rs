//! Reads what dumps lack from llc's `.mir` file of the selected code: the IR, and the header keys that passes keep.

use std::ops::Range;

use mir::ir::{Token, decode_name};
use mir::yaml::Node;
use mir::{Outline, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::ir::split_at_name;

/// No pass after instruction selection changes what these keys say, or only in ways that a dump's checks allow for.
const LASTING_KEYS: [&str; 7] = [
    "exposesReturnsTwice",
    "callsEHReturn",
    "callsUnwindInit",
    "hasEHScopes",
    "hasEHFunclets",
    "calleeSavedRegisters",
    "machineFunctionInfo",
];
const LASTING_FRAME_KEYS: [&str; 10] = [
    "isFrameAddressTaken",
    "isReturnAddressTaken",
    "hasStackMap",
    "hasPatchPoint",
    "hasCalls",
    "hasOpaqueSPAdjustment",
    "hasVAStart",
    "hasMustTailInVarArgFunc",
    "hasTailCall",
    "framePointerPolicy",
];

/// A `.mir` file as llc writes it, with one entity of the module on each line but for the bodies of functions.
pub(super) struct Selected {
    text: String,
    /// By their names with the sigil, such as `@f`, `%struct.a`, `#0` and `!3`.
    entities: FxHashMap<String, Range<usize>>,
    /// The triple, the data layout and the flags, and an alias if there is one.
    shared: Vec<Range<usize>>,
    functions: FxHashMap<String, Span>,
}

/// All that is known of one function.
#[derive(Default)]
pub(super) struct Known {
    /// The function with what it refers to, indented for a `.mir` file. Its size does not grow with the module's.
    pub ir: String,
    /// Lines of the header.
    pub header: String,
    /// The node of [`Self::ir`] for each that the dumps name.
    pub nodes: FxHashMap<String, String>,
    /// The keys that a dump lacks, by the object's index.
    pub fixed_objects: FxHashMap<i64, String>,
    /// With their types, by number.
    pub constants: FxHashMap<u32, String>,
    pub jump_table_kind: Option<String>,
}

impl Selected {
    pub fn new(text: String) -> Selected {
        let outline = Outline::of(&text);
        let (mut entities, mut shared) = (FxHashMap::default(), Vec::new());
        let mut has_alias = false;
        let mut lines = outline.module.map_or("", |module| &text[module.range()]).lines().map(str::trim);
        while let Some(line) = lines.next() {
            let mut place = Span::of(line, &text).range();
            if line.starts_with("define ")
                && let Some(last) = lines.find(|&line| line == "}")
            {
                place.end = Span::of(last, &text).end as usize;
            }
            let is_first_alias = !has_alias && line.starts_with('@') && line.contains(" alias ");
            has_alias |= is_first_alias;
            if is_first_alias || line.starts_with("target ") || line.starts_with("!llvm.module.flags") {
                shared.push(place.clone());
            }
            entities.extend(entity_name(line).map(|name| (name, place)));
        }
        let named = |&span: &Span| Some((mir::Function::name(&text, span)?.0, span));
        Selected { functions: outline.functions.iter().filter_map(named).collect(), entities, shared, text }
    }

    pub fn triple(&self) -> Option<&str> {
        let triple = self.shared.iter().find_map(|line| self.text[line.clone()].strip_prefix("target triple = "))?;
        Some(triple.trim_matches('"'))
    }

    pub fn function_count(&self) -> usize {
        self.functions.len()
    }

    /// `first_dump` is the text of the function's first dump.
    pub fn function(&self, name: &str, first_dump: &str) -> Option<Known> {
        let span = *self.functions.get(name)?;
        let (header, body) = self.text[span.range()].split_once("\nbody:")?;
        let nodes = corresponding_nodes(first_dump, body);
        let mut known = Known { ir: self.slice(name, nodes.values())?, nodes, ..Known::default() };
        known.read_header(header, mir::Function::parse(&self.text, span).header.root(&self.text));
        Some(known)
    }

    /// The definition of the function `name`, the `nodes`, and all that they need but the code of other functions.
    fn slice<'a>(&self, name: &str, nodes: impl Iterator<Item = &'a String>) -> Option<String> {
        let own = self.entities.get(&format!("@{name}"))?.clone();
        let mut pending: Vec<_> = nodes.filter_map(|node| self.entities.get(node).cloned()).collect();
        pending.extend(self.shared.iter().chain([&own]).cloned());
        let (mut ir, mut seen) = (String::new(), FxHashSet::default());
        while let Some(place) = pending.pop() {
            if !seen.insert(place.start) {
                continue;
            }
            let (start, whole) = (ir.len(), &self.text[place.clone()]);
            let mut lines = whole.lines().map(str::trim);
            let first = lines.next().unwrap_or_default();
            match first.strip_suffix('{').filter(|_| first.starts_with("define ")) {
                Some(signature) => {
                    ir.extend(["  ", signature.split(" !dbg ").next().unwrap_or(signature), " {\n"]);
                    let body = lines.filter(|line| !line.starts_with("#dbg_"));
                    if place == own {
                        ir.extend(body.flat_map(|line| ["  ", line, "\n"]));
                    } else {
                        ir.push_str("  unreachable\n  }\n");
                    }
                }
                None => ir.extend(["  ", first, "\n"]),
            }
            for (token, _) in mir::ir::tokens(&ir, Span::new(start, ir.len())) {
                let name = match token {
                    Token::Global(name) if place == own => format!("@{}", decode_name(name)),
                    Token::Metadata(name) if first.starts_with('!') => format!("!{name}"),
                    Token::Local(name) => format!("%{name}"),
                    Token::Group(name) => format!("#{}", name.trim_start_matches('#')),
                    _ => continue,
                };
                pending.extend(self.entities.get(&name).cloned());
            }
        }
        Some(ir)
    }
}

impl Known {
    /// `text` is that of `header`.
    fn read_header(&mut self, text: &str, header: Node) {
        let (mut key, mut frame_info) = ("", String::new());
        for line in text.lines() {
            let own_key = line.trim_start().split(':').next().unwrap_or_default();
            if !line.starts_with(' ') {
                key = own_key;
            }
            if LASTING_KEYS.contains(&key) {
                self.header.extend([line, "\n"]);
            } else if key == "frameInfo" && LASTING_FRAME_KEYS.contains(&own_key) {
                frame_info.extend([line, "\n"]);
            }
        }
        self.header.extend((!frame_info.is_empty()).then(|| format!("frameInfo:\n{frame_info}")));

        let value = |item: Node, key: &str| Some(item.get(key)?.string()?.into_owned());
        // Fixed objects are numbered from the newest, which has the lowest index.
        let ids = Vec::from_iter(
            header.list("fixedStack").filter_map(|it| Some((value(it, "id")?.parse::<i64>().ok()?, it))),
        );
        let count = ids.iter().map(|(id, _)| id.saturating_add(1)).max().unwrap_or(0);
        for (id, item) in ids {
            let keys =
                ["isImmutable", "isAliased"].into_iter().filter(|key| value(item, key).as_deref() == Some("true"));
            self.fixed_objects.insert(id.saturating_sub(count), keys.map(|key| format!(", {key}: true")).collect());
        }
        for item in header.list("constants").filter(|&it| value(it, "isTargetSpecific").as_deref() != Some("true")) {
            self.constants.extend(value(item, "id").and_then(|id| id.parse().ok()).zip(value(item, "value")));
        }
        self.jump_table_kind = header.get("jumpTable").and_then(|table| value(table, "kind"));
    }
}

fn entity_name(line: &str) -> Option<String> {
    if line.starts_with('@') || line.starts_with("define ") || line.starts_with("declare ") {
        return Some(format!("@{}", decode_name(split_at_name(line)?.1)));
    }
    let (name, _) = line.strip_prefix("attributes ").unwrap_or(line).split_once(" = ")?;
    name.starts_with(['%', '#', '!']).then(|| name.to_owned())
}

/// A dump and a file may number metadata differently. Two nodes are taken for the same only if they are attached to
/// the same access, and nothing in either text contradicts that.
fn corresponding_nodes(dump: &str, body: &str) -> FxHashMap<String, String> {
    let by_access = unambiguous(attachments(body));
    let pairs = attachments(dump).filter_map(|(access, dumped)| Some((dumped, *by_access.get(&access)?)));
    unambiguous(pairs).into_iter().map(|(dumped, node)| (dumped.to_owned(), node.to_owned())).collect()
}

/// The keys that have only one value.
fn unambiguous<K: Eq + std::hash::Hash, V: PartialEq + Copy>(pairs: impl Iterator<Item = (K, V)>) -> FxHashMap<K, V> {
    let mut all = FxHashMap::default();
    for (key, value) in pairs {
        let known = all.entry(key).or_insert(Some(value));
        if *known != Some(value) {
            *known = None;
        }
    }
    all.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}

/// The metadata of each memory operand that names a pointer, by the direction, the pointer and the kind of metadata.
fn attachments(code: &str) -> impl Iterator<Item = ([&str; 3], &str)> {
    let operands = code.lines().filter_map(|line| line.split_once(" :: ")).flat_map(|(_, all)| all.split("), ("));
    let accesses = operands.filter_map(|operand| {
        [" from ", " into ", " on "].into_iter().find_map(|word| Some((word, operand.split_once(word)?.1)))
    });
    accesses.flat_map(|(direction, rest)| {
        let pointer = rest.split([',', ')']).next().unwrap_or(rest);
        rest.split(", !").skip(1).filter_map(move |attachment| {
            let (kind, node) = attachment.split_once(' ')?;
            Some(([direction, pointer, kind], node.split([',', ')']).next()?))
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = "\
--- |
  target triple = \"x86_64\"
  %pair = type { i32, i32 }
  @used = global %pair zeroinitializer
  @unused = global i8 0
  define void @f(ptr %p) #0 !dbg !9 {
    store i32 0, ptr @used, !noalias !1
    call void @g()
    ret void
  }
  define void @g() {
    store i8 0, ptr @unused
    ret void
  }
  attributes #0 = { nounwind }
  !1 = !{!2}
  !2 = distinct !{!2, !3}
  !3 = distinct !{!3}
  !9 = distinct !DISubprogram(name: \"f\")
...
---
name: f
frameInfo:
  stackSize: 8
  hasCalls: true
fixedStack:
  - { id: 0, size: 4 }
  - { id: 1, size: 4, isImmutable: true }
body: |
  bb.0:
    A :: (store (s32) into @used, !noalias !1)
    B :: (load (s32) from %ir.p, !noalias !1), (load (s32) from %ir.p, !noalias !3)
...
";

    #[test]
    fn a_function_gets_what_it_refers_to_and_no_more() {
        let dump = "A :: (store (s32) into @used, !noalias !40); a.c:1\nB :: (load (s32) from %ir.p, !noalias !41)";
        let known = Selected::new(FILE.to_owned()).function("f", dump).unwrap();
        assert_eq!(Vec::from_iter(known.nodes), [("!40".to_owned(), "!1".to_owned())]);
        for wanted in ["%pair = ", "@used = ", "call void @g", "define void @g", "nounwind", "!3 = ", "target triple"] {
            assert!(known.ir.contains(wanted), "{wanted}\n{}", known.ir);
        }
        assert!(!known.ir.contains("@unused") && !known.ir.contains("!9"), "{}", known.ir);
        assert_eq!(known.header, "frameInfo:\n  hasCalls: true\n");
        assert_eq!([&known.fixed_objects[&-2], &known.fixed_objects[&-1]], ["", ", isImmutable: true"]);
    }
}
