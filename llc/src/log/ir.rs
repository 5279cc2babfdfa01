//! The top level of an IR module that a log shows, from which a stand-in for the module is written.

use std::fmt::Write;
use std::ops::Range;
use std::sync::OnceLock;

use mir::Span;
use mir::ir::decode_name;
use rustc_hash::FxHashMap;

pub(super) struct Ir {
    text: String,
    /// A log shows a module after many passes, and only the last before a dump is ever looked into.
    index: OnceLock<Index>,
    flags: OnceLock<String>,
}

#[derive(Default)]
struct Index {
    /// The line of each function, variable and alias.
    globals: FxHashMap<String, Range<usize>>,
    /// What stands between the braces, by `#0`.
    groups: FxHashMap<String, Range<usize>>,
    triple: Option<Range<usize>>,
}

impl Ir {
    pub fn new(text: String) -> Ir {
        Ir { text, index: OnceLock::new(), flags: OnceLock::new() }
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let (mut index, place) = (Index::default(), |part| Span::of(part, &self.text).range());
            for line in self.text.lines() {
                if let Some((group, list)) = line.strip_prefix("attributes ").and_then(|it| it.split_once(" = {")) {
                    index.groups.insert(group.to_owned(), place(list.trim_end_matches('}').trim()));
                } else if let Some(triple) = line.strip_prefix("target triple = ") {
                    index.triple = Some(place(triple.trim_matches('"')));
                } else if let Some((_, name, _)) = split_at_name(line)
                    && !line.starts_with(['!', '%'])
                {
                    index.globals.insert(decode_name(name).into_owned(), place(line));
                }
            }
            index
        })
    }

    pub fn has(&self, name: &str) -> bool {
        self.index().globals.contains_key(name)
    }

    /// The name in a text that is one definition.
    pub fn only_name(&self) -> Option<String> {
        Some(decode_name(split_at_name(&self.text)?.1).into_owned())
    }

    pub fn triple(&self) -> Option<&str> {
        self.index().triple.clone().map(|triple| &self.text[triple])
    }

    /// Whether the attributes of its functions are known.
    pub fn is_module(&self) -> bool {
        !self.text.starts_with("define ")
    }

    /// The definitions of named types.
    pub fn types(&self) -> impl Iterator<Item = &str> {
        self.text.split_inclusive('\n').filter(|line| line.starts_with('%') && line.contains(" = type "))
    }

    /// The flags that decide how code is generated.
    pub fn flags(&self) -> &str {
        self.flags.get_or_init(|| self.write_flags())
    }

    fn write_flags(&self) -> String {
        let mut text = String::new();
        let listed = self.text.lines().find_map(|line| line.strip_prefix("!llvm.module.flags = !{"));
        let listed: Vec<&str> = listed.unwrap_or_default().trim_end_matches('}').split(", ").collect();
        let stands_alone = |flag: &str| !flag.contains('@') && !flag.split('!').skip(1).any(starts_with_digit);
        let flags = self.text.lines().filter_map(|line| line.split_once(" = "));
        let flags =
            flags.filter(|(id, flag)| listed.contains(id) && stands_alone(flag) && !flag.contains(" Version\""));
        let mut ids = Vec::new();
        for (id, (_, flag)) in flags.enumerate() {
            _ = writeln!(text, "!{id} = {flag}");
            ids.push(format!("!{id}"));
        }
        if !ids.is_empty() {
            _ = writeln!(text, "!llvm.module.flags = !{{{}}}", ids.join(", "));
        }
        text
    }

    /// `define ... @name(...) ...` up to the body, with the attributes written out and with no metadata.
    pub fn signature(&self, name: &str) -> Option<String> {
        let line = self.line(name)?.strip_suffix(" { unreachable }")?;
        let (before, written, after) = split_at_name(line)?;
        let (parameters, rest) = after.split_at(closing(after));
        let mut signature = format!("{before}@{written}{parameters}");
        // What comes later refers to metadata, or to other globals.
        let ends = [" !", " comdat", " prefix ", " prologue ", " personality "].map(|end| rest.find(end));
        for word in rest[..ends.into_iter().flatten().min().unwrap_or(rest.len())].split_whitespace() {
            let group = self.index().groups.get(word).map(|list| &self.text[list.clone()]);
            signature.extend(group.or((!word.starts_with('#')).then_some(word)).into_iter().flat_map(|it| [" ", it]));
        }
        // This one attribute is spelled differently outside a group.
        if let Some((before, after)) = signature.split_once(" alignstack=") {
            let (bytes, after) = after.split_once(' ').unwrap_or((after, ""));
            signature = format!("{before} alignstack({bytes}) {after}");
        }
        if let Some((_, personality, _)) = rest.split_once(" personality ").and_then(|(_, rest)| split_at_name(rest)) {
            _ = write!(signature, " personality ptr @{personality}");
        }
        Some(signature)
    }

    /// A declaration of the function or variable `name`.
    pub fn declaration(&self, name: &str) -> Option<String> {
        let line = self.line(name)?;
        let (before, written, after) = split_at_name(line)?;
        let has = |word| line.split(' ').any(|other| other == word);
        let is_local = ["dso_local", "internal", "private", "hidden", "protected"].into_iter().any(has);
        let locality = if is_local { "dso_local " } else { "" };
        if !before.is_empty() {
            let convention = before.split(' ').find(|word| word.ends_with("cc") || word.starts_with("amdgpu_"));
            let convention = convention.map_or(String::new(), |convention| format!("{convention} "));
            return (!name.starts_with("llvm.")).then(|| format!("declare {locality}{convention}void @{written}()"));
        }
        let (qualifiers, rest) = [" global ", " constant "]
            .into_iter()
            .find_map(|kind| after.split_once(kind).filter(|(qualifiers, _)| !qualifiers.contains('"')))?;
        let is_kept = |word: &&str| word.starts_with("thread_local") || word.starts_with("addrspace(");
        let kept: String = qualifiers.split(' ').filter(is_kept).flat_map(|word| [word, " "]).collect();
        let is_bracketed = rest.starts_with(['[', '{', '<']) || rest.starts_with("ptr addrspace(");
        let ty = if is_bracketed { &rest[..closing(rest)] } else { rest.split([' ', ',']).next()? };
        let alignment = rest.rsplit_once(", align ").and_then(|(_, rest)| rest.split([',', ' ']).next());
        let alignment = alignment.map_or(String::new(), |bytes| format!(", align {bytes}"));
        Some(format!("@{written} = external {locality}{kept}global {ty}{alignment}"))
    }

    fn line(&self, name: &str) -> Option<&str> {
        self.index().globals.get(name).map(|line| &self.text[line.clone()])
    }
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}

/// The text before the first `@`, the name after it as written, and the rest.
pub(super) fn split_at_name(line: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = line.split_once('@')?;
    let length = match rest.strip_prefix('"') {
        Some(quoted) => quoted.find('"')? + 2,
        None => rest.find(|c: char| !is_name_character(c)).unwrap_or(rest.len()),
    };
    Some((before, &rest[..length], &rest[length..]))
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-.$".contains(character)
}

/// The length of `text` through the bracket that closes its first one.
fn closing(text: &str) -> usize {
    let (mut depth, mut is_quoted) = (0_usize, false);
    for (index, byte) in text.bytes().enumerate() {
        match byte {
            b'"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b'(' | b'[' | b'{' | b'<' => depth += 1,
            b')' | b']' | b'}' | b'>' if depth <= 1 => return index + 1,
            b')' | b']' | b'}' | b'>' => depth -= 1,
            _ => {}
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globals_are_written_so_that_they_stand_alone() {
        let ir = Ir::new(
            "@lds = internal addrspace(3) global [4 x { i8, ptr }] poison, align 16\n\
             define internal fastcc i8 @\"a b\"(ptr byval(<2 x i8>) %p) #1 personality ptr @p !dbg !4 { unreachable }\n\
             attributes #1 = { nounwind \"a\"=\"b\" }\n\
             !llvm.module.flags = !{!7, !8}\n!7 = !{i32 2, !\"Debug Info Version\", i32 3}\n!8 = !{i32 1, !\"k\", i32 5}\n"
                .into(),
        );
        let variable = "@lds = external dso_local addrspace(3) global [4 x { i8, ptr }], align 16";
        let signature =
            "define internal fastcc i8 @\"a b\"(ptr byval(<2 x i8>) %p) nounwind \"a\"=\"b\" personality ptr @p";
        assert_eq!(ir.declaration("lds").unwrap(), variable);
        assert_eq!(ir.declaration("a b").unwrap(), "declare dso_local fastcc void @\"a b\"()");
        assert_eq!(ir.signature("a b").unwrap(), signature);
        assert_eq!(ir.flags(), "!0 = !{i32 1, !\"k\", i32 5}\n!llvm.module.flags = !{!0}\n");
    }
}
