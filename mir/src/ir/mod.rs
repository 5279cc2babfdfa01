//! Skims the embedded LLVM IR for what machine code can refer to. Nothing here is verified, so nothing fails.

mod locals;
mod tokens;

use std::borrow::Cow;
use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use self::locals::Blocks;
pub use self::locals::{Locals, Value};
use self::tokens::Tokens;
pub use self::tokens::{Token, tokens};
use crate::Span;
use crate::body::IrName;
use crate::lines::line_end;

#[derive(Debug, Default)]
pub struct Module<'a> {
    source: &'a str,
    pub triple: Option<&'a str>,
    /// The module flag `override-stack-alignment`.
    pub stack_alignment: Option<u64>,
    functions: FxHashMap<Cow<'a, str>, Function<'a>>,
    /// Variables and aliases.
    globals: FxHashSet<Cow<'a, str>>,
    unnamed_globals: u32,
    attribute_groups: FxHashMap<&'a str, Vec<Attribute<'a>>>,
    metadata: FxHashMap<u32, &'a str>,
    has_debug_info_version: bool,
    /// The blocks of each function that a `blockaddress` names.
    addressed: OnceLock<FxHashMap<String, FxHashSet<String>>>,
}

#[derive(Debug, Default)]
pub struct Function<'a> {
    /// The words before the name: linkage, calling convention and return type.
    prefix: &'a str,
    /// From the opening parenthesis of the parameters to the end of the definition.
    rest: &'a str,
    /// The text between the parentheses.
    pub parameters: &'a str,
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
        let mut module = Module { source, ..Module::default() };
        let mut at = 0;
        while at < source.len() {
            let mut tokens = Tokens::new(source, at);
            let ends_in_this_line = module.entity(&mut tokens);
            at = if ends_in_this_line { tokens.offset() } else { line_end(source.as_bytes(), tokens.offset()) + 1 };
        }
        module
    }

    /// Reads the top-level entity at `tokens`, if it is one of interest. Returns true if it was read to its end.
    fn entity(&mut self, tokens: &mut Tokens<'a>) -> bool {
        match tokens.next() {
            Some(Token::Word("define")) => return self.function(tokens, true),
            Some(Token::Word("declare")) => return self.function(tokens, false),
            Some(Token::Word("target")) if tokens.eat(Token::Word("triple")) && tokens.eat(Token::Punct(b'=')) => {
                if let Some(Token::String(triple)) = tokens.next() {
                    self.triple = Some(triple).filter(|triple| !triple.is_empty());
                }
            }
            Some(Token::Word("attributes")) => {
                if let Some(Token::Group(id)) = tokens.next() {
                    let group = self.attribute_groups.entry(id).or_default();
                    while let Some(token) = tokens.next().filter(|&token| token != Token::Punct(b'}')) {
                        group.extend(attribute(token, tokens));
                    }
                }
            }
            Some(Token::Global(name)) if tokens.eat(Token::Punct(b'=')) => {
                self.unnamed_globals += u32::from(is_unnamed(name));
                self.globals.insert(decode_name(name));
            }
            Some(Token::Metadata(id)) if tokens.eat(Token::Punct(b'=')) => {
                if let Ok(id) = id.parse() {
                    let node = tokens.rest_of_line().trim();
                    if let Some((_, value)) = node.split_once("!\"override-stack-alignment\", i32 ") {
                        self.stack_alignment = value.split('}').next().and_then(|bytes| bytes.trim().parse().ok());
                    }
                    let node = node.strip_prefix("distinct").unwrap_or(node).trim_start();
                    self.has_debug_info_version |= node.starts_with("!{") && node.contains("!\"Debug Info Version\"");
                    self.metadata.insert(id, node);
                }
            }
            _ => {}
        }
        false
    }

    fn function(&mut self, tokens: &mut Tokens<'a>, is_definition: bool) -> bool {
        let start = tokens.offset();
        let Some(Token::Global(name)) = tokens.find(|token| matches!(token, Token::Global(_))) else { return false };
        let after_name = tokens.offset();
        let prefix = &self.source[start..after_name - name.len() - 1];
        let parameters = if tokens.eat(Token::Punct(b'(')) { tokens.until_closed() } else { "" };
        let mut function = Function { prefix, parameters, is_definition, ..Function::default() };
        while !(if is_definition { tokens.eat(Token::Punct(b'{')) } else { tokens.at_end_of_line() }) {
            match tokens.next() {
                None => break,
                Some(Token::Group(id)) => function.groups.push(id),
                Some(Token::Metadata("dbg")) => function.has_subprogram = true,
                Some(Token::Word("personality")) => function.personality = Some(personality(tokens)),
                Some(token) => function.attributes.extend(attribute(token, tokens)),
            }
        }
        if is_definition {
            tokens.skip_body();
        }
        function.rest = &self.source[after_name..tokens.offset()];
        self.unnamed_globals += u32::from(is_unnamed(name));
        self.functions.insert(decode_name(name), function);
        true
    }

    pub fn function_named(&self, name: &str) -> Option<&Function<'a>> {
        self.functions.get(name)
    }

    pub fn function_names(&self) -> impl Iterator<Item = &str> {
        self.functions.keys().map(|name| &**name)
    }

    /// The names of all functions, variables and aliases.
    pub fn global_names(&self) -> impl Iterator<Item = &str> {
        self.globals.iter().map(|name| &**name).chain(self.function_names())
    }

    pub fn has_global(&self, name: &str) -> bool {
        self.globals.contains(name) || self.functions.contains_key(name)
    }

    /// Whether `@slot` exists.
    pub fn has_unnamed_global(&self, slot: u32) -> bool {
        slot < self.unnamed_globals || self.has_global(&slot.to_string())
    }

    /// The first line of the definition of `!id`, after `=` and any `distinct`.
    pub fn metadata(&self, id: u32) -> Option<&'a str> {
        self.metadata.get(&id).copied()
    }

    /// A function's attributes, those of its groups included.
    pub fn attributes(&self, function: &Function<'a>) -> Vec<Attribute<'a>> {
        let grouped = function.groups.iter().filter_map(|id| self.attribute_groups.get(id)).flatten();
        function.attributes.iter().chain(grouped).copied().collect()
    }

    /// Without this flag, llc drops all debug information.
    pub fn has_debug_info_version(&self) -> bool {
        self.has_debug_info_version
    }

    /// Whether one of the [`Self::block_addresses`] names this block.
    pub fn takes_address_of(&self, function: &str, block: &str) -> bool {
        let addressed = self.addressed.get_or_init(|| {
            let mut all = FxHashMap::<String, FxHashSet<String>>::default();
            self.block_addresses()
                .for_each(|(owner, block)| _ = all.entry(owner.into()).or_default().insert(block.into()));
            all
        });
        addressed.get(function).is_some_and(|blocks| blocks.contains(block))
    }

    /// The function and block of every `blockaddress` constant.
    pub fn block_addresses(&self) -> impl Iterator<Item = (Cow<'a, str>, Cow<'a, str>)> {
        let source = self.source;
        memchr::memmem::find_iter(source.as_bytes(), "blockaddress").filter_map(move |at| {
            let mut tokens = Tokens::new(source, at);
            match (tokens.nth(2)?, tokens.nth(1)?) {
                (Token::Global(function), Token::Local(block)) => Some((decode_name(function), decode_name(block))),
                _ => None,
            }
        })
    }
}

impl<'a> Function<'a> {
    /// The calling convention's keyword, such as `amdgpu_ps` or `fastcc`, or `cc` for a numbered one.
    pub fn calling_convention(&self) -> Option<&'a str> {
        const FAMILIES: [&str; 9] =
            ["amdgpu_", "aarch64_", "arm_", "riscv_", "x86_", "spir_", "ptx_", "avr_", "intel_"];
        const TYPES: [&str; 3] = ["x86_fp80", "x86_mmx", "x86_amx"];
        let is_convention = |word: &&str| {
            let is_numbered = word.strip_prefix("cc").is_some_and(|number| number.bytes().all(|b| b.is_ascii_digit()));
            is_numbered
                || word.ends_with("cc")
                || (FAMILIES.iter().any(|f| word.starts_with(f)) && !TYPES.contains(word))
        };
        self.prefix.split_ascii_whitespace().find(is_convention)
    }

    /// The function's values and blocks. This reads its whole body.
    pub fn locals(&self) -> Locals<'a> {
        Locals::of(self.rest)
    }

    /// Whether [`Self::locals`] may have the block that `text` calls `name`. The body is read only once for this.
    pub fn may_have_block(&self, name: IrName, text: &str) -> bool {
        let blocks = self.blocks.get_or_init(|| self.locals().blocks());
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
    let value = if tokens.eat(Token::Punct(b'(')) {
        tokens.until_closed()
    } else if tokens.eat(Token::Punct(b'=')) {
        let (Token::Word(value) | Token::String(value)) = tokens.next()? else { return None };
        value
    } else {
        ""
    };
    Some(Attribute { key, value })
}

/// The function that a `personality` clause names, through any cast. Empty if it names none.
fn personality<'a>(tokens: &mut Tokens<'a>) -> Cow<'a, str> {
    while tokens.clone().next() != Some(Token::Punct(b'{')) {
        match tokens.next() {
            Some(Token::Global(name)) => return decode_name(name),
            Some(_) => {}
            None => break,
        }
    }
    Cow::Borrowed("")
}

fn is_number_type(word: &str) -> bool {
    matches!(word, "half" | "bfloat" | "float" | "double" | "x86_fp80" | "fp128" | "ppc_fp128")
        || word.strip_prefix('i').is_some_and(|bits| bits.parse::<u32>().is_ok())
}

/// Whether `constant` starts with a type, as an IR constant must.
pub fn starts_with_type(constant: &str) -> bool {
    match Tokens::new(constant, 0).next() {
        Some(Token::Word(word)) => {
            is_number_type(word) || matches!(word, "ptr" | "target" | "token" | "void" | "x86_mmx")
        }
        Some(Token::Local(_) | Token::Punct(b'<' | b'[' | b'{')) => true,
        _ => false,
    }
}

fn is_unnamed(name: &str) -> bool {
    name == "\"\"" || name.bytes().all(|byte| byte.is_ascii_digit())
}

/// Takes the quotes off an IR name and decodes its `\XX` escapes.
pub fn decode_name(written: &str) -> Cow<'_, str> {
    let Some(quoted) = written.strip_prefix('"') else { return written.into() };
    let quoted = quoted.strip_suffix('"').unwrap_or(quoted);
    if !quoted.contains('\\') {
        return quoted.into();
    }
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let mut decoded = Vec::new();
    let mut rest = quoted.as_bytes();
    while let Some(&first) = rest.first() {
        let (byte, length) = match *rest {
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] => digit(high).zip(digit(low)).map_or((first, 1), |(h, l)| ((h * 16 + l) as u8, 3)),
            _ => (first, 1),
        };
        decoded.push(byte);
        rest = &rest[length..];
    }
    String::from_utf8_lossy(&decoded).into_owned().into()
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
