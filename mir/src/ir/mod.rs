//! Skims the embedded LLVM IR for what machine code can refer to. Nothing here is verified, so nothing fails.

mod addresses;
mod conventions;
mod locals;
mod quoting;
mod statements;
mod tokens;
mod undefined;

use std::borrow::Cow;
use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use self::locals::Blocks;
pub use self::locals::{Locals, Value};
pub use self::quoting::{decode_name, encode_name, is_bare, quote};
use self::tokens::Tokens;
pub use self::tokens::{Token, tokens};
use crate::Span;
use crate::body::IrName;

#[derive(Debug, Default)]
pub struct Module<'a> {
    source: &'a str,
    /// The rest of the file.
    machine_functions: &'a str,
    pub triple: Option<&'a str>,
    /// The module flag `override-stack-alignment`.
    pub stack_alignment: Option<u64>,
    /// Two globals may be one.
    pub has_aliases: bool,
    /// The strings of `module asm`.
    pub assembly: Vec<&'a str>,
    functions: FxHashMap<Cow<'a, str>, Function<'a>>,
    /// The numbers that stand for the names of some functions, in order.
    unnamed_functions: Vec<&'a str>,
    /// Variables and aliases, each with where its definition starts.
    globals: FxHashMap<Cow<'a, str>, usize>,
    unnamed_globals: u32,
    types: FxHashSet<Cow<'a, str>>,
    attribute_groups: FxHashMap<&'a str, Vec<Attribute<'a>>>,
    metadata: FxHashMap<u32, &'a str>,
    /// The name and the value of each module flag.
    pub flags: Vec<(&'a str, &'a str)>,
    mentions_intrinsics: OnceLock<bool>,
    /// The blocks of each function that a `blockaddress` names.
    addressed: OnceLock<FxHashMap<String, FxHashSet<String>>>,
}

#[derive(Debug, Default)]
pub struct Function<'a> {
    /// What stands before the name, such as the linkage and the type of the result.
    pub head: &'a str,
    convention: Option<&'a str>,
    /// From the opening parenthesis of the parameters to the end of the definition.
    rest: &'a str,
    /// The text between the parentheses.
    pub parameters: &'a str,
    /// The text between the braces.
    body: &'a str,
    attributes: Vec<Attribute<'a>>,
    groups: Vec<&'a str>,
    pub personality: Option<Cow<'a, str>>,
    pub has_subprogram: bool,
    pub is_definition: bool,
    blocks: OnceLock<Blocks>,
}

/// `"key"="value"`, `key=value`, `key(value)` or a lone key, whose value is empty.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Attribute<'a> {
    pub key: &'a str,
    pub value: &'a str,
}

impl<'a> Module<'a> {
    /// Skims the [`Outline::module`](crate::Outline::module) of `text`.
    pub fn skim(text: &'a str, span: Span) -> Module<'a> {
        let source = &text[span];
        let mut module = Module { source, machine_functions: &text[span.end as usize..], ..Module::default() };
        let mut tokens = Tokens::new(source, 0);
        let mut flag_lists = Vec::new();
        while let Some(token) = tokens.next() {
            match token {
                Token::Word("define") => module.function(&mut tokens, true),
                Token::Word("declare") => module.function(&mut tokens, false),
                Token::Word("alias") => module.has_aliases = true,
                Token::Word("module") if tokens.eat(Token::Word("asm")) => {
                    if let Some(Token::String(line)) = tokens.next() {
                        module.assembly.push(line);
                    }
                }
                Token::Word("attributes") => module.attribute_group(&mut tokens),
                Token::Word("triple") if tokens.eat(Token::Punct(b'=')) => {
                    if let Some(Token::String(triple)) = tokens.next() {
                        module.triple = Some(triple).filter(|triple| !triple.is_empty());
                    }
                }
                Token::Global(name) if tokens.eat(Token::Punct(b'=')) => {
                    if is_unnamed(name) {
                        module.unnamed_globals += 1;
                    }
                    module.globals.insert(decode_name(name), tokens.offset());
                }
                Token::Local(name) if tokens.eat(Token::Punct(b'=')) => _ = module.types.insert(decode_name(name)),
                Token::Metadata(name) if tokens.eat(Token::Punct(b'=')) => match (name.parse(), node(&mut tokens)) {
                    (Ok(id), node) => _ = module.metadata.insert(id, node),
                    (_, list) => flag_lists.extend((name == "llvm.module.flags").then_some(list)),
                },
                Token::Punct(opener @ (b'(' | b'[' | b'{')) => _ = tokens.until_closed(opener),
                _ => {}
            }
        }
        let listed: FxHashSet<u32> = (flag_lists.into_iter().flat_map(|list| Tokens::new(list, 0)))
            .filter_map(|token| if let Token::Metadata(id) = token { id.parse().ok() } else { None })
            .collect();
        module.flags = listed.into_iter().filter_map(|id| flag(module.metadata(id)?)).collect();
        module.stack_alignment = module.flag("override-stack-alignment").and_then(|bytes| bytes.parse().ok());
        module
    }

    fn attribute_group(&mut self, tokens: &mut Tokens<'a>) {
        let Some(Token::Group(id)) = tokens.next() else { return };
        let group = self.attribute_groups.entry(id).or_default();
        while let Some(token) = tokens.next().filter(|&token| token != Token::Punct(b'}')) {
            group.extend(attribute(token, tokens));
        }
    }

    fn function(&mut self, tokens: &mut Tokens<'a>, is_definition: bool) {
        let (start, mut convention) = (tokens.offset(), None);
        let (head, name) = loop {
            let head = tokens.since(start);
            match tokens.next() {
                Some(Token::Global(name)) => break (head, name),
                Some(Token::Word(word)) => convention = convention.or_else(|| conventions::starting_with(word, tokens)),
                Some(_) => {}
                None => return,
            }
        };
        let after_name = tokens.offset();
        let parameters = tokens.group(b'(').unwrap_or_default();
        let mut function = Function { head, convention, parameters, is_definition, ..Function::default() };
        while let Some(token) = tokens.peek().filter(|&token| is_definition || !starts_entity(token)) {
            tokens.next();
            match token {
                Token::Punct(b'{') => {
                    function.body = tokens.until_closed(b'{');
                    break;
                }
                Token::Group(id) => function.groups.push(id),
                Token::Metadata("") => _ = tokens.group(b'{'),
                Token::Metadata(kind) => {
                    function.has_subprogram |= kind == "dbg";
                    tokens.group(b'(');
                }
                Token::Word("personality") => function.personality = Some(personality(tokens)),
                Token::Word("prefix" | "prologue") => skip_type_and_aggregate(tokens),
                _ => function.attributes.extend(attribute(token, tokens)),
            }
        }
        function.rest = tokens.since(after_name);
        if is_unnamed(name) {
            self.unnamed_globals += 1;
        }
        self.unnamed_functions.extend(is_unnamed(name).then_some(name));
        self.functions.insert(decode_name(name), function);
    }

    pub fn function_named(&self, name: &str) -> Option<&Function<'a>> {
        self.functions.get(name)
    }

    /// Of the functions that have a number for a name, declarations included, the one at `position`.
    pub fn unnamed_function(&self, position: usize) -> Option<&Function<'a>> {
        self.function_named(self.unnamed_functions.get(position)?)
    }

    /// The functions that have a body, in no order.
    pub fn definitions(&self) -> impl Iterator<Item = &Function<'a>> {
        self.functions.values().filter(|function| function.is_definition)
    }

    pub fn function_names(&self) -> impl Iterator<Item = &str> {
        self.functions.keys().map(|name| &**name)
    }

    /// The names of all functions, variables and aliases.
    pub fn global_names(&self) -> impl Iterator<Item = &str> {
        self.globals.keys().map(|name| &**name).chain(self.function_names())
    }

    /// An intrinsic may exist if any is mentioned, since llc declares, renames and upgrades those that are called.
    pub fn has_global(&self, name: &str) -> bool {
        let is_intrinsic = |token| matches!(token, Token::Global(name) if decode_name(name).starts_with("llvm."));
        let mentions_intrinsics = || Tokens::new(self.source, 0).any(is_intrinsic);
        self.globals.contains_key(name)
            || self.functions.contains_key(name)
            || (name.starts_with("llvm.") && *self.mentions_intrinsics.get_or_init(mentions_intrinsics))
    }

    /// What follows the `=` in the definition of a variable or an alias, whose name is as written.
    pub fn variable(&self, name: &str) -> Option<&'a str> {
        Some(self.source[*self.globals.get(&*decode_name(name))?..].lines().next()?.trim())
    }

    pub fn text(&self) -> &'a str {
        self.source
    }

    /// Whether `@slot` exists.
    pub fn has_unnamed_global(&self, slot: u32) -> bool {
        slot < self.unnamed_globals || self.has_global(&slot.to_string())
    }

    /// The definition of `!id`, after `=` and any `distinct`.
    pub fn metadata(&self, id: u32) -> Option<&'a str> {
        self.metadata.get(&id).copied()
    }

    /// A function's attributes, those of its groups included.
    pub fn attributes(&self, function: &Function<'a>) -> Vec<Attribute<'a>> {
        let grouped = function.groups.iter().filter_map(|id| self.attribute_groups.get(id)).flatten();
        function.attributes.iter().chain(grouped).copied().collect()
    }

    /// The values of `"target-cpu"`, each once.
    pub fn cpus(&self) -> Vec<&'a str> {
        let lists = self.attribute_groups.values().chain(self.functions.values().map(|function| &function.attributes));
        let mut cpus = Vec::from_iter(lists.flatten().filter(|it| it.key == "target-cpu").map(|it| it.value));
        cpus.sort_unstable();
        cpus.dedup();
        cpus
    }

    /// Without this flag, llc drops all debug information.
    pub fn has_debug_info_version(&self) -> bool {
        self.flag("Debug Info Version").is_some()
    }

    /// The value of a module flag, if it is a number or a string.
    pub fn flag(&self, name: &str) -> Option<&'a str> {
        self.flags.iter().find(|(key, _)| *key == name).map(|&(_, value)| value)
    }

    /// Whether a `blockaddress` anywhere in the file may name this block, which is given by its name or its number.
    pub fn takes_address_of(&self, function: &str, block: &str) -> bool {
        let addressed = self.addressed.get_or_init(|| {
            let mut all = FxHashMap::<String, FxHashSet<String>>::default();
            for (owner, block) in self.block_addresses().chain(addresses::in_functions(self.machine_functions)) {
                all.entry(owner.into()).or_default().insert(block.into());
            }
            all
        });
        // Machine code numbers unnamed blocks consecutively, whereas the IR may skip numbers.
        let is_renumbered = || self.function_named(function).is_some_and(|owner| owner.blocks().slots.is_none());
        addressed.get(function).is_some_and(|blocks| blocks.contains(block) || (is_unnamed(block) && is_renumbered()))
    }

    /// The function and block of every `blockaddress` constant.
    pub fn block_addresses(&self) -> impl Iterator<Item = (Cow<'a, str>, Cow<'a, str>)> {
        addresses::in_module(self.source)
    }
}

impl<'a> Function<'a> {
    /// The calling convention's keyword, such as `amdgpu_ps` or `fastcc`, or `cc` for a number that has none.
    pub fn calling_convention(&self) -> Option<&'a str> {
        self.convention
    }

    /// The function's values and blocks. This reads its whole body.
    pub fn locals(&self) -> Locals<'a> {
        Locals::of(self.parameters, self.body)
    }

    fn blocks(&self) -> &Blocks {
        self.blocks.get_or_init(|| self.locals().blocks())
    }

    /// Whether the block that `text` calls `name` may end in a `switch`.
    pub fn may_end_in_switch(&self, name: IrName, text: &str) -> bool {
        match name {
            IrName::Named(name) => self.blocks().switches.contains(&*decode_name(&text[name])),
            IrName::Slot(_) => self.blocks().switches.contains(""),
        }
    }

    /// Whether [`Self::locals`] may have the block that `text` calls `name`. The body is read only once for this.
    pub fn may_have_block(&self, name: IrName, text: &str) -> bool {
        let blocks = self.blocks();
        match name {
            IrName::Named(name) => blocks.names.contains(&*decode_name(&text[name])),
            IrName::Slot(slot) => blocks.slots.as_ref().is_none_or(|slots| slots.contains(&slot)),
        }
    }

    /// The function's text from its parameters on.
    pub fn text(&self) -> &'a str {
        self.rest
    }
}

fn attribute<'a>(first: Token<'a>, tokens: &mut Tokens<'a>) -> Option<Attribute<'a>> {
    let (Token::Word(key) | Token::String(key)) = first else { return None };
    let value = if let Some(arguments) = tokens.group(b'(') {
        arguments
    } else if tokens.eat(Token::Punct(b'=')) {
        let (Token::Word(value) | Token::String(value)) = tokens.next()? else { return None };
        value
    } else {
        ""
    };
    Some(Attribute { key, value })
}

/// Whether `token` ends a declaration, which nothing else does.
fn starts_entity(token: Token) -> bool {
    match token {
        Token::Word(word) => matches!(word, "define" | "declare" | "attributes" | "target" | "module"),
        Token::String(_) | Token::Group(_) => false,
        _ => true,
    }
}

/// Reads what follows the `=` of a metadata definition.
fn node<'a>(tokens: &mut Tokens<'a>) -> &'a str {
    tokens.eat(Token::Word("distinct"));
    tokens.skip_space();
    let start = tokens.offset();
    let opener = if tokens.next() == Some(Token::Metadata("")) { b'{' } else { b'(' };
    tokens.group(opener);
    tokens.since(start)
}

/// The name and the value in a node such as `!{i32 1, !"target-abi", !"lp64d"}`.
fn flag(node: &str) -> Option<(&str, &str)> {
    let mut tokens = Tokens::new(node, 0).skip_while(|&token| token != Token::Punct(b',')).skip(1);
    let (Token::Metadata(name), value) =
        (tokens.next()?, tokens.filter(|token| !matches!(token, Token::Punct(_))).last()?)
    else {
        return None;
    };
    let (Token::Metadata(value) | Token::Word(value)) = value else { return None };
    Some((name.trim_matches('"'), value.trim_matches('"')))
}

/// Reads as much of a typed constant as could be taken for the braces of a function's body.
fn skip_type_and_aggregate(tokens: &mut Tokens) {
    let skip_aggregate = |tokens: &mut Tokens| b"{[<".iter().find_map(|&opener| tokens.group(opener).map(drop));
    if skip_aggregate(tokens).is_none() {
        tokens.next();
    }
    skip_aggregate(tokens);
}

/// The function that a `personality` clause names, through any cast. Empty if it names none.
fn personality<'a>(tokens: &mut Tokens<'a>) -> Cow<'a, str> {
    skip_type_and_aggregate(tokens);
    while !matches!(tokens.peek(), Some(Token::Punct(b'{') | Token::Metadata(_)) | None) {
        if let Some(Token::Global(name)) = tokens.next() {
            return decode_name(name);
        }
    }
    Cow::Borrowed("")
}

fn is_number_type(word: &str) -> bool {
    matches!(word, "half" | "bfloat" | "float" | "double" | "x86_fp80" | "fp128" | "ppc_fp128")
        || word.strip_prefix(['i', 'b']).is_some_and(|bits| bits.parse::<u32>().is_ok())
}

/// Whether `constant` starts with a type, as an IR constant must.
pub fn starts_with_type(constant: &str) -> bool {
    match Tokens::new(constant, 0).next() {
        Some(Token::Word(word)) => {
            is_number_type(word) || matches!(word, "ptr" | "target" | "token" | "void" | "x86_mmx" | "x86_amx")
        }
        Some(Token::Local(_) | Token::Punct(b'<' | b'[' | b'{')) => true,
        _ => false,
    }
}

fn is_unnamed(name: &str) -> bool {
    name == "\"\"" || name.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    const IR: &str = r#"
      target triple = "amdgcn-amd-amdpal"
      @table = global ptr blockaddress(@"a\62", %exit)
      declare void @callee()
      define amdgpu_ps { i32, i32 } @"a\62"(ptr %p, <2 x i32>,
                                            i32 %1) nounwind #0 !dbg !3 {
        %3 = load i32, ptr %p ; a brace: }
        br label %exit
      exit:
        ret { i32, i32 } poison
      }
      define void @one() { ret void } define void @two() { ret void }
      attributes #0 = { memory(argmem: read) "target-cpu"="gfx900" }
      !3 = distinct !DISubprogram(name: "ab")
    "#;

    #[test]
    fn finds_what_machine_code_refers_to() {
        let module = Module::skim(IR, Span::new(0, IR.len()));
        assert_eq!(module.triple, Some("amdgcn-amd-amdpal"));
        assert!(["table", "callee", "ab", "one", "two"].iter().all(|name| module.has_global(name)));
        assert_eq!(module.metadata(3), Some("!DISubprogram(name: \"ab\")"));
        assert_eq!(module.block_addresses().collect::<Vec<_>>(), [("ab".into(), "exit".into())]);

        let function = module.function_named("ab").unwrap();
        assert_eq!(function.calling_convention(), Some("amdgpu_ps"));
        let attributes: Vec<_> = module.attributes(function).iter().map(|a| (a.key, a.value)).collect();
        assert_eq!(attributes, [("nounwind", ""), ("memory", "argmem: read"), ("target-cpu", "gfx900")]);
    }

    #[test]
    fn unnamed_values_and_blocks_share_their_numbers() {
        let module = Module::skim(IR, Span::new(0, IR.len()));
        let locals = module.function_named("ab").unwrap().locals();
        assert!(
            locals.value("p").is_some_and(|pointer| !pointer.is_number())
                && locals.has_block("exit")
                && !locals.has_block("p")
        );
        let slots = |has: &dyn Fn(u32) -> bool| (0..6).filter(|&slot| has(slot)).collect::<Vec<_>>();
        assert_eq!(slots(&|slot| locals.value_in_slot(slot).is_some()), [0, 1, 3]);
        assert_eq!(slots(&|slot| locals.value_in_slot(slot).is_some_and(Value::is_number)), [1, 3]);
        assert_eq!(slots(&|slot| locals.may_have_block_slot(slot)), [2]);
    }
}
