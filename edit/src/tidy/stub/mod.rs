//! Replaces the IR module with the little of it that the machine code needs, or with nothing.
//!
//! That is the globals that the code names, the headings of the functions, the module's flags, and all that those
//! name in turn.

mod place;
mod thin;
mod write;

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use mir::body::{IrName, Referent};
use mir::ir::{Token, decode_name, tokens};
use mir::yaml::Node;
use mir::{Span, TargetFlags};
use model::diagnostic::Edit;
use rustc_hash::{FxHashMap, FxHashSet};
use verifier::{File, Options, TargetSource};

use self::place::put_in_place;
use self::thin::{supplied_attributes, thinned_entities};
use super::pointers::Pointer;
use crate::ir::{Entity, Name, Word};
use crate::text::{insert, replace};

/// Module flags that do not change the code.
const NO_OP_FLAGS: [&str; 6] =
    ["Debug Info Version", "Dwarf Version", "CodeView", "wchar_size", "SDK Version", "debug-info-assignment-tracking"];

/// Words in a signature that change which registers a function saves or reserves.
const TELLING_WORDS: [&str; 6] = ["...", "swifterror", "swiftself", "swiftasync", "vscale", "sret"];

/// Goes before the number of a block that had no name, as the stub cannot keep the numbers.
const NUMBERED_BLOCK: &str = "block.";

/// The same for a value.
const NUMBERED_VALUE: &str = "value.";

/// If the module declares one of these, a wait or a nop may be the author's own, and so is no sign of finished code.
const TELLING_INTRINSICS: [&str; 2] = ["llvm.amdgcn.s.wait", "llvm.amdgcn.s.nop"];

/// The triple stays unless each RUN line has one. `keeps_target` keeps it, the CPU and the features.
pub fn replace_module(file: &File, keeps_target: bool) -> Vec<Edit> {
    // Flags may be giving the target today, but the file must not lose it.
    let options = Options { flags: TargetFlags::default(), ..file.options.clone() };
    let alone = File::open(file.text, &options.assuming(file.release().number));
    let supplied = match &alone {
        Ok(alone) if alone.target_source == TargetSource::RunLines && !keeps_target => {
            supplied_attributes(&alone.targets)
        }
        _ => Vec::new(),
    };
    let runs = &file.script.runs;
    let needs_triple = keeps_target || runs.is_empty() || runs.iter().any(|run| run.flags.triple.is_none());
    Stub::of(file, &supplied).edits(needs_triple && file.module.as_ref().is_some_and(|module| module.triple.is_some()))
}

struct Stub<'f> {
    file: &'f File<'f>,
    entities: Vec<Entity<'f>>,
    /// The position of each named entity in [`Self::entities`].
    positions: FxHashMap<Name, usize>,
    needed: FxHashSet<Name>,
    /// Needed, and not yet searched for what they need.
    pending: Vec<Name>,
    /// The functions that must have a body, each with the blocks of it that a `blockaddress` names.
    defined: FxHashMap<Name, BTreeSet<String>>,
    /// For each function, the instructions that memory operands still name, by their names.
    pointers: FxHashMap<Name, BTreeMap<String, String>>,
    /// The edits that make the machine functions agree with the stub.
    edits: Vec<Edit>,
}

impl<'f> Stub<'f> {
    fn of(file: &'f File<'f>, supplied: &[String]) -> Stub<'f> {
        let entities = thinned_entities(file, supplied);
        let positions =
            entities.iter().enumerate().filter_map(|(at, entity)| Some((entity.name.clone()?, at))).collect();
        let (needed, pending, defined, pointers, edits) = Default::default();
        Stub { file, entities, positions, needed, pending, defined, pointers, edits }
    }

    fn edits(mut self, keeps_triple: bool) -> Vec<Edit> {
        let text = self.file.text;
        let function =
            |&span: &Span| Some((Name::Global(mir::Function::name(text, span)?.0), mir::Function::parse(text, span)));
        let functions: Vec<_> = self.file.outline.functions.iter().filter_map(function).collect();
        for (name, function) in &functions {
            self.defined.entry(name.clone()).or_default();
            self.need_for_function(function);
            self.need_for_pointers(name, function);
        }
        let is_late = |function: &mir::Function| function.header.root(text).get("tracksDebugUserValues").is_some();
        if let Some(module) = &self.file.module
            && functions.iter().any(|(_, function)| is_late(function))
        {
            for name in module.function_names().filter(|name| TELLING_INTRINSICS.iter().any(|it| name.starts_with(it)))
            {
                self.need(Name::Global(name.to_owned()));
            }
        }
        let flags = self.module_flags();
        for &id in &flags {
            self.need(Name::Metadata(id.to_owned()));
        }
        if keeps_triple {
            self.need(Name::Triple);
        }
        // Without a module, llc makes up a plain function for each machine function.
        if !self.needed.is_empty() || functions.iter().any(|(name, _)| self.says_something(name)) {
            for (name, _) in &functions {
                self.need(name.clone());
            }
        }
        while let Some(name) = self.pending.pop() {
            self.need_for_entity(&name);
        }
        for (name, function) in &functions {
            self.fix_taken_addresses(name, function);
        }

        let module = self.written(&flags);
        self.edits.extend(put_in_place(self.file, module));
        self.edits
    }

    fn entity(&self, name: &Name) -> Option<&Entity<'f>> {
        self.positions.get(name).map(|&at| &self.entities[at])
    }

    fn need(&mut self, name: Name) {
        if self.needed.insert(name.clone()) {
            self.pending.push(name);
        }
    }

    /// Returns the labels that the body must have.
    fn need_body(&mut self, function: Name) -> &mut BTreeSet<String> {
        // A definition names more than the declaration that may have been searched, such as a personality.
        if !self.defined.contains_key(&function) {
            self.needed.remove(&function);
        }
        self.need(function.clone());
        self.defined.entry(function).or_default()
    }

    fn need_for_function(&mut self, function: &mir::Function) {
        let (text, header) = (self.file.text, function.header.root(self.file.text));
        let global = |name| match name {
            IrName::Named(name) => Name::Global(decode_name(&text[name]).into()),
            IrName::Slot(slot) => Name::Global(slot.to_string()),
        };
        for reference in &function.body.references {
            match reference.to {
                Referent::Global(name) => self.need(global(name)),
                Referent::Metadata { id, .. } => self.need(Name::Metadata(id.to_string())),
                Referent::BlockAddress { function, block } => {
                    let label = self.local_name(block, reference.span, NUMBERED_BLOCK);
                    self.need_body(global(function)).insert(label);
                }
                _ => {}
            }
        }
        for callee in header.list("calledGlobals").filter_map(|call| call.get("callee")?.string()) {
            self.need(Name::Global(callee.into()));
        }
        let pointers =
            function.body.memory.iter().filter_map(|memory| memory.pointer).filter(|&it| text[it].starts_with('`'));
        let values = header.list("constants").filter_map(|constant| constant.get("value"));
        for ir in pointers.chain(values.chain(header.list("machineMetadataNodes")).filter_map(Node::content)) {
            let numbered = self.need_for_words(&Vec::from_iter(tokens(text, ir)));
            self.edits.extend(numbered.into_iter().map(|block| insert(block.start + 1, NUMBERED_BLOCK)));
        }
    }

    fn need_for_pointers(&mut self, name: &Name, function: &mir::Function) {
        let (Name::Global(plain), Some(module), text) = (name, &self.file.module, self.file.text) else { return };
        let Some(ir) = module.function_named(plain) else { return };
        let locals = LazyCell::new(|| ir.locals());
        for reference in &function.body.references {
            let Referent::IrValue(value) = reference.to else { continue };
            self.need(name.clone());
            if let Some(stand_in) = Pointer::named(value, text, ir, &locals).and_then(|pointer| pointer.stand_in()) {
                let value = self.local_name(value, reference.span, NUMBERED_VALUE);
                self.pointers.entry(name.clone()).or_default().insert(value, stand_in);
            }
        }
    }

    fn need_for_entity(&mut self, name: &Name) {
        let Some(entity) = self.shaped(name) else { return };
        self.need_for_words(&entity.words);
        if entity.has("alias") || entity.has("ifunc") {
            let targets = entity.words.iter().filter(|word| matches!(word.0, Token::Global(_)));
            for target in targets.filter_map(|word| Name::of(word.0)) {
                self.need_body(target);
            }
        }
        // llc counts the globals that have no name.
        if let Name::Global(name) = name
            && let Some(previous) = name.parse::<u32>().ok().and_then(|slot| slot.checked_sub(1))
            && self.file.module.is_some()
        {
            self.need(Name::Global(previous.to_string()));
        }
    }

    /// Returns where the words name a block by its number.
    fn need_for_words(&mut self, words: &[Word]) -> Vec<Span> {
        for name in words.iter().filter_map(|word| Name::of(word.0)) {
            self.need(name);
        }
        let mut numbered = Vec::new();
        for (function, block, span) in block_addresses(words) {
            let is_numbered = block.parse::<u32>().is_ok();
            numbered.extend(is_numbered.then_some(span));
            self.need_body(function).insert(format!("{}{block}", if is_numbered { NUMBERED_BLOCK } else { "" }));
        }
        numbered
    }

    /// The name in the stub of the block or value whose name ends `reference`. A number gets the `prefix`.
    fn local_name(&mut self, local: IrName, reference: Span, prefix: &str) -> String {
        match local {
            IrName::Named(name) => self.file.text[name].to_owned(),
            IrName::Slot(slot) => {
                let digits = self.file.text[reference].rsplit('.').next().unwrap_or_default();
                self.edits.push(insert(Span::of(digits, self.file.text).start, prefix));
                format!("{prefix}{slot}")
            }
        }
    }

    /// llc refuses `ir-block-address-taken` if no `blockaddress` is left for it.
    fn fix_taken_addresses(&mut self, name: &Name, function: &mir::Function) {
        let text = self.file.text;
        for block in &function.body.blocks {
            for reference in block.references.of(&function.body.references) {
                let Referent::IrBlock(ir_block) = reference.to else { continue };
                let label = self.local_name(ir_block, reference.span, NUMBERED_BLOCK);
                if !self.defined[name].contains(&label) {
                    let start = text[block.heading].find("ir-block-address-taken").unwrap_or(0);
                    let attribute = Span { end: reference.span.end, ..block.heading.skip(start) };
                    self.edits.push(replace(attribute, "machine-block-address-taken"));
                }
            }
        }
    }

    /// The ids of the module flags that are plain numbers or strings, and may change the code.
    fn module_flags(&self) -> Vec<&'f str> {
        let Some(list) = self.entity(&Name::Metadata("llvm.module.flags".into())) else { return Vec::new() };
        let matters = |id: &&str| {
            self.entity(&Name::Metadata((*id).to_owned())).is_some_and(|flag| {
                flag.words.iter().skip(1).all(|word| match word.0 {
                    Token::String(key) => !NO_OP_FLAGS.contains(&key),
                    Token::Metadata(node) => node.is_empty(),
                    _ => true,
                })
            })
        };
        let ids = list.words.iter().skip(1).filter_map(|word| match word.0 {
            Token::Metadata(id) => Some(id),
            _ => None,
        });
        ids.filter(matters).collect()
    }

    /// Whether a function's heading tells llc more than the one that llc would make up.
    fn says_something(&self, name: &Name) -> bool {
        let (Name::Global(plain), Some(entity), Some(module)) = (name, self.entity(name), &self.file.module) else {
            return false;
        };
        let convention = module.function_named(plain).and_then(|function| function.calling_convention());
        convention.is_some_and(|convention| convention != "ccc")
            || TELLING_WORDS.iter().any(|word| entity.has(word))
            || entity
                .after_parameters()
                .iter()
                .any(|word| !matches!(word.0, Token::Word("unnamed_addr" | "local_unnamed_addr")))
    }

    /// The entity as it is to be written.
    fn shaped(&self, name: &Name) -> Option<Entity<'f>> {
        let mut entity = self.entity(name)?.clone();
        if entity.is_definition() && !self.defined.contains_key(name) {
            entity.declare();
        }
        Some(entity)
    }
}

/// The function and the block of each `blockaddress(@function, %block)`, and where the block is named.
fn block_addresses<'a>(words: &[Word<'a>]) -> impl Iterator<Item = (Name, &'a str, Span)> {
    words.windows(5).filter_map(|words| match *words {
        [(Token::Word("blockaddress"), _), _, (function, _), _, (Token::Local(block), span)] => {
            Some((Name::of(function)?, block, span))
        }
        _ => None,
    })
}
