//! Checks that what a function refers to exists.

use isa::NameKind;
use mir::Span;
use mir::body::{IrName, MetadataRole, Reference, Referent};
use mir::ir::{self, Locals, decode_name};
use model::diagnostic::Fix;
use model::release::Releases;
use model::{Coverage, Facts};

use super::faults::{SYNTAX, UNDEFINED_REFERENCE, UNKNOWN_NAME};
use super::{Entity, MAX_GLOBALS_SEARCHED, Resolver};

/// The function that llc makes up when the file has no IR.
const STAND_IN: &str = "define void @f() { entry: unreachable }";

impl<'f> Resolver<'f, '_> {
    /// Returns whether all of them resolve.
    #[inline]
    pub(super) fn references(&mut self, references: &[Reference]) -> bool {
        references.iter().filter(|&&reference| !self.reference(reference)).count() == 0
    }

    pub(super) fn reference(&mut self, Reference { span, to }: Reference) -> bool {
        let isa = self.isa;
        match to {
            _ if self.context.dumped.is_some_and(|dumped| dumped.lacks(to)) => true,
            Referent::Block { number, name } => self.block_reference(span, number, name),
            Referent::Stack { number, name } => {
                self.entity(span, Entity::Stack, number) && self.stack_name(span, number, name)
            }
            Referent::FixedStack(number) => self.entity(span, Entity::FixedStack, number),
            Referent::Constant(number) => self.entity(span, Entity::Constant, number),
            Referent::JumpTable(number) => self.entity(span, Entity::JumpTable, number),
            Referent::Global(name) => self.global(span, name),
            Referent::IrValue(name) => self.ir_value(span, name),
            Referent::IrBlock(name) => self.ir_block(span, "%ir-block.", name),
            Referent::BlockAddress { function, block } => self.block_address(span, function, block),
            Referent::Metadata { id, role } => self.metadata(span, id, role),
            Referent::Register => self.physical(span).is_some(),
            Referent::DwarfRegister => match self.physical(span) {
                Some(reg) if !isa.has_dwarf_number(reg) => {
                    let message = format!("`{}` has no DWARF number for a CFI directive", &self.text[span]);
                    self.report.add(&UNDEFINED_REFERENCE, span, message).may_have_changed();
                    false
                }
                reg => reg.is_some(),
            },
            Referent::TargetFlag { is_first: true } => {
                self.target_name(span, "target flag", &[NameKind::DirectTargetFlag, NameKind::BitmaskTargetFlag])
            }
            Referent::TargetFlag { .. } => {
                self.target_name(span, "combinable target flag", &[NameKind::BitmaskTargetFlag])
            }
            Referent::TargetIndex => self.target_name(span, "target index", &[NameKind::TargetIndex]),
            Referent::MemoryFlag => self.target_name(unquoted(span), "memory flag", &[NameKind::MemoryFlag]),
            Referent::CustomMemory => {
                let known = self.function.backend.constants.custom_memory;
                known.is_none_or(|known| known.contains(&&self.text[unquoted(span)])) || {
                    let message = format!("{} has no custom memory {}", isa.name(), &self.text[span]);
                    self.unknown_syntax(&UNKNOWN_NAME, unquoted(span), message);
                    false
                }
            }
            Referent::Spelling(releases) => self.spelling(span, releases),
        }
    }

    /// Whether the chosen release reads the spelling at `span`.
    pub(super) fn spelling(&mut self, span: Span, releases: Releases) -> bool {
        let (release, written) = (self.function.release, &self.text[span]);
        let is_read = self.function.reads(releases);
        if !is_read {
            let message = if release < releases.first {
                format!("llc {release} does not read `{written}`; it needs LLVM {} or later", releases.first)
            } else {
                format!("llc {release} does not read `{written}` here; LLVM {} was the last to", releases.end - 1)
            };
            self.report.add(&SYNTAX, span, message).may_have_changed();
        }
        is_read
    }

    /// Reports that the text at `span` `predicate`, and returns false.
    fn undefined(&mut self, span: Span, predicate: &str) -> bool {
        self.report.add(&UNDEFINED_REFERENCE, span, format!("`{}` {predicate}", &self.text[span]));
        false
    }

    fn block_reference(&mut self, span: Span, number: u32, name: Span) -> bool {
        let Some(block) = self.function.blocks_by_number.get(&number) else {
            // A broken label may be the one that is meant.
            return !self.has_lost_label && self.undefined(span, "is not a block of this function");
        };
        let block = &self.function.syntax.body.blocks[block.index()];
        let label_name = match block.ir_block {
            Some(IrName::Named(name)) if block.name.is_empty() => name,
            _ => block.name,
        };
        let (name, label_name) = (decode_name(&self.text[name]), decode_name(&self.text[label_name]));
        if !name.is_empty() && name != label_name && !block.is_broken {
            // The name may be right, and the number wrong.
            let fix = Fix::offered("Drop the name", span, format!("%bb.{number}"));
            self.report
                .add(&UNDEFINED_REFERENCE, span, format!("`%bb.{number}` is not named `{name}`"))
                .related(block.label, "its label")
                .fix(fix);
            return false;
        }
        true
    }

    fn entity(&mut self, span: Span, entity: Entity, number: u32) -> bool {
        let (_, list) = entity.spelling();
        self.entities.contains_key(&(entity, number))
            || (self.function.can_check("references to objects", Facts::OBJECTS, self.report)
                && self.undefined(span, &format!("is not defined under `{list}`")))
    }

    fn stack_name(&mut self, span: Span, number: u32, name: Span) -> bool {
        let (_, index) = self.entities[&(Entity::Stack, number)];
        let object = &self.function.frame.objects[index];
        if !name.is_empty() && object.name != self.text[name] {
            let message = format!("`%stack.{number}` is not named `{}`", &self.text[name]);
            self.report.add(&UNDEFINED_REFERENCE, span, message).related(object.span, "its definition");
            return false;
        }
        true
    }

    pub(super) fn has_global(&self, name: &str) -> bool {
        match self.function.module {
            Some(module) => module.has_global(name),
            // With no module, llc makes up an IR function for each machine function as it comes to it.
            None => {
                (self.context.function_named)(name).is_some_and(|span| span.start <= self.function.syntax.span.start)
            }
        }
    }

    fn global(&mut self, span: Span, name: IrName) -> bool {
        let module = self.function.module;
        let exists = match name {
            IrName::Named(name) => self.has_global(&decode_name(&self.text[name])),
            IrName::Slot(slot) => module.is_some_and(|module| module.has_unnamed_global(slot)),
        };
        if !exists {
            let nearest = self.nearest(
                &self.text[span.skip(1)],
                "@",
                module.into_iter().flat_map(ir::Module::global_names).take(MAX_GLOBALS_SEARCHED),
            );
            let why = if module.is_some() { "is not in the IR module" } else { "needs an IR module that declares it" };
            self.report.add(&UNDEFINED_REFERENCE, span, format!("`{}` {why}", &self.text[span])).suggest(nearest);
        }
        exists
    }

    /// `None` if the module lacks the function, which has been reported.
    pub(super) fn locals(&self) -> Option<&Locals<'f>> {
        match (self.function.module, self.function.ir) {
            (_, Some(function)) => Some(self.locals.get_or_init(|| function.locals())),
            (Some(_), None) => None,
            (None, None) => Some(self.locals.get_or_init(|| {
                let module = ir::Module::skim(STAND_IN, Span::new(0, STAND_IN.len()));
                module.function_named("f").map(ir::Function::locals).unwrap_or_default()
            })),
        }
    }

    fn ir_value(&mut self, span: Span, name: IrName) -> bool {
        let Some(locals) = self.locals() else { return false };
        let value = match name {
            IrName::Named(name) => locals.value(&decode_name(&self.text[name])),
            IrName::Slot(slot) => locals.value_in_slot(slot),
        };
        let Some(value) = value else {
            let names: Vec<String> = locals.value_names().take(self.suggestion_budget()).map(str::to_owned).collect();
            self.missing_local(span, "%ir.", "value", &names);
            return false;
        };
        !value.is_number() || self.undefined(span, "is not a pointer")
    }

    pub(super) fn ir_block(&mut self, span: Span, sigil: &str, name: IrName) -> bool {
        let Some(locals) = self.locals() else { return false };
        let exists = has_block(locals, name, self.text);
        if !exists {
            let names: Vec<String> = locals.block_names().take(self.suggestion_budget()).map(str::to_owned).collect();
            self.missing_local(span, sigil, "block", &names);
        }
        exists
    }

    /// How many names are worth gathering for a suggestion.
    fn suggestion_budget(&self) -> usize {
        if self.suggestions_left == 0 { 0 } else { usize::MAX }
    }

    fn missing_local(&mut self, span: Span, sigil: &str, what: &str, names: &[String]) {
        let name = &self.text[span.skip(sigil.len())];
        let is_slot = name.starts_with(|c: char| c.is_ascii_digit());
        let nearest = if is_slot { None } else { self.nearest(name, sigil, names.iter().map(String::as_str)) };
        let message = match self.function.module {
            Some(_) => format!("the IR function has no {what} `{name}`"),
            None => format!("`{name}` must name an IR {what}, but the file has no IR module"),
        };
        self.report.add(&UNDEFINED_REFERENCE, span, message).suggest(nearest);
    }

    fn block_address(&mut self, span: Span, function: IrName, block: IrName) -> bool {
        let IrName::Named(written) = function else { return true };
        let name = decode_name(&self.text[written]);
        if !self.global(Span { start: span.start, end: written.end }, function) {
            return false;
        }
        let exists = match self.function.module.map(|module| module.function_named(&name)) {
            Some(None) => return self.undefined(written, "is not a function"),
            Some(Some(owner)) => owner.may_have_block(block, self.text),
            None => self.locals().is_none_or(|locals| has_block(locals, block, self.text)),
        };
        exists || self.undefined(span, "names a block that the IR function does not have")
    }

    fn metadata(&mut self, span: Span, id: u32, role: MetadataRole) -> bool {
        let node = match self.function.module.and_then(|module| module.metadata(id)) {
            Some(node) => node,
            None if self.entities.contains_key(&(Entity::Metadata, id)) => "!{",
            None => return self.undefined(span, "is not defined in the IR module or under `machineMetadataNodes`"),
        };
        match role {
            MetadataRole::Location if !node.starts_with("!DILocation") => {
                self.undefined(span, "is not a `!DILocation`")
            }
            MetadataRole::Scope if node.starts_with("!{") || node.starts_with("!DILoca") => {
                self.undefined(span, "is not a scope")
            }
            _ => true,
        }
    }

    fn target_name(&mut self, span: Span, what: &'static str, kinds: &[NameKind]) -> bool {
        let isa = self.isa;
        let names = || kinds.iter().flat_map(|&kind| isa.names(kind));
        names().any(|name| name == &self.text[span]) || {
            self.unknown(what, span, names());
            false
        }
    }

    pub(super) fn intrinsic(&mut self, span: Span) -> bool {
        let name = decode_name(&self.text[span]);
        let exists = self.isa.intrinsic_named(&name).is_some();
        if !exists && (self.coverage != Coverage::NoDescription || self.isa.release() == self.function.release) {
            self.unrecognised(&UNKNOWN_NAME, span, format!("LLVM {} has no intrinsic `{name}`", self.isa.release()));
        }
        exists
    }
}

fn has_block(locals: &Locals, name: IrName, text: &str) -> bool {
    match name {
        IrName::Named(name) => locals.has_block(&decode_name(&text[name])),
        IrName::Slot(slot) => locals.may_have_block_slot(slot),
    }
}

fn unquoted(string: Span) -> Span {
    Span { start: string.start + 1, end: string.end - 1 }
}
