//! Turns a function's syntax into its model, and reports what llc's parser would refuse.
//!
//! What cannot be resolved is reported once and marked, so that the rules stay silent about its knock-on effects.

mod asm_words;
mod blocks;
mod dumps;
mod faults;
mod frame;
mod header;
mod instructions;
mod meant_opcodes;
mod names;
mod properties;
mod references;
mod shapes;
mod unknowns;
mod upgrade;
mod vregs;

use std::cell::OnceCell;
use std::sync::Arc;

use isa::{BuiltNames, Catalog, Description, Origin, spelling};
use mir::Span;
use mir::ir::{Attribute, Locals, Module};
use model::diagnostic::{Finding, Fix, Report, Rule, RuleSet, Stage};
use model::release::ReleaseChoice;
use model::{Coverage, Facts, Frame, Function, Interface, Machine, Progress, Properties, Traits, release};
use rustc_hash::FxHashMap;

pub use self::dumps::Dumped;
pub use self::faults::{FUNCTION_PROPERTY, SYNTAX, UNDESCRIBED_NAME};
pub(crate) use self::faults::{HEADER_KEY, RULES, UNDEFINED_REFERENCE, UNKNOWN_NAME};

/// Looking for a near name scans a whole table, so a function that is all wrong gets only this many suggestions.
const MAX_SUGGESTIONS: u32 = 12;
/// Every function may look for a near name among the module's globals, so only this many are searched.
const MAX_GLOBALS_SEARCHED: usize = 1000;

/// What a function needs to know of its file, and of the target that it is checked for.
pub(crate) struct Context<'f, 'r> {
    pub text: &'f str,
    pub module: Option<&'f Module<'f>>,
    /// The function's IR, should it have no name.
    pub unnamed_ir: &'r dyn Fn() -> Option<&'f mir::ir::Function<'f>>,
    pub release: ReleaseChoice,
    pub catalog: &'f Catalog,
    pub triple_is_known: bool,
    pub rules: &'f RuleSet,
    pub interface: Interface,
    pub progress: Progress,
    /// Whether to look for what an unknown name may have been meant to be.
    pub suggests: bool,
    /// llc's `-frame-pointer`.
    pub frame_pointer: Option<&'static str>,
    /// llc's `-stackrealign`.
    pub realigns_stack: bool,
    pub dumped: Option<Dumped>,
    /// llc's `-target-abi`.
    pub abi: Option<&'f str>,
    pub machine: &'r MachineFor<'r>,
    /// The first machine function of a name.
    pub function_named: &'r dyn Fn(&str) -> Option<Span>,
}

/// Gives the machine for a function's own `"target-cpu"` and `"target-features"`.
type MachineFor<'r> = dyn Fn(Option<&str>, Option<&str>) -> Arc<Machine> + 'r;

pub(crate) fn function<'f>(context: &Context<'f, '_>, syntax: &'f mir::Function, report: &mut Report) -> Function<'f> {
    let mut resolver = Resolver::new(context, syntax, report);
    resolver.syntax_errors();
    resolver.step(Stage::Yaml, Resolver::header_shapes);
    resolver.step(Stage::Name, Resolver::ir_function);
    resolver.note_header_faults(syntax.errors.len());
    resolver.mark_missing_lines_unknown();
    resolver.step(Stage::Labels, Resolver::block_labels);
    resolver.step(Stage::Entities, Resolver::header_entities);
    resolver.step(Stage::Instructions, Resolver::unknown_cpu_attribute);
    resolver.step(Stage::Instructions, Resolver::instructions);
    resolver.step(Stage::Instructions, Resolver::edges);
    resolver.step(Stage::Summary, Resolver::finish_vregs);
    resolver.step(Stage::Summary, Resolver::function_info_values);
    resolver.step(Stage::Summary, Resolver::properties);
    resolver.step(Stage::Summary, Resolver::call_sites);
    resolver.mark_unseen_header_unknown();
    let mut function = resolver.function;
    function.backend.logic.adjust(&mut function);
    function
}

/// Only the first step of [`function`], which checks the keys of the header and the forms of their values.
pub(crate) fn header<'f>(context: &Context<'f, '_>, syntax: &'f mir::Function, report: &mut Report) -> Function<'f> {
    let mut resolver = Resolver::new(context, syntax, report);
    resolver.step(Stage::Yaml, Resolver::header_shapes);
    resolver.function
}

struct Resolver<'f, 'r> {
    function: Function<'f>,
    context: &'r Context<'f, 'r>,
    report: &'r mut Report,
    text: &'f str,
    isa: &'static Description,
    coverage: Coverage,
    /// The names in the user's own build of LLVM. They have the last word on which names exist.
    built: Option<Arc<BuiltNames>>,
    suggestions_left: u32,
    /// Some block's number could not be read.
    has_lost_label: bool,
    locals: OnceCell<Locals<'f>>,
    vreg_names: vregs::Names<'f>,
    /// What the header defines under a number, with the place of the definition.
    entities: FxHashMap<(Entity, u32), (Span, usize)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Entity {
    Stack,
    FixedStack,
    Constant,
    JumpTable,
    Metadata,
}

impl Entity {
    /// What comes before its number, and the key that it is defined under.
    fn spelling(self) -> (&'static str, &'static str) {
        match self {
            Entity::Stack => ("%stack.", "stack"),
            Entity::FixedStack => ("%fixed-stack.", "fixedStack"),
            Entity::Constant => ("%const.", "constants"),
            Entity::JumpTable => ("%jump-table.", "jumpTable"),
            Entity::Metadata => ("!", "machineMetadataNodes"),
        }
    }
}

impl<'f, 'r> Resolver<'f, 'r> {
    fn new(context: &'r Context<'f, 'r>, syntax: &'f mir::Function, report: &'r mut Report) -> Self {
        let Context { text, module, triple_is_known, progress, .. } = *context;
        let release = context.release.number();
        let header = syntax.header.root(text);
        let name = header.get("name").and_then(|name| name.string()).unwrap_or_default();
        let is_unnamed = name.is_empty() && release::FUNCTIONS_MAY_BE_UNNAMED.contains(release);
        let ir = if is_unnamed { (context.unnamed_ir)() } else { module.and_then(|it| it.function_named(&name)) };
        let mut attributes =
            Vec::from_iter(context.frame_pointer.map(|value| Attribute { key: "frame-pointer", value }));
        attributes.extend(context.realigns_stack.then_some(Attribute { key: "stackrealign", value: "" }));
        attributes.extend(context.abi.map(|value| Attribute { key: "target-abi", value }));
        attributes.extend(module.zip(ir).into_iter().flat_map(|(module, ir)| module.attributes(ir)));

        let attribute =
            |key| attributes.iter().rfind(|attribute| attribute.key == key).map(|attribute| attribute.value);
        let machine = (context.machine)(attribute("target-cpu"), attribute("target-features"));
        let (isa, coverage) = (machine.isa(), machine.coverage);
        let function = Function {
            text,
            syntax,
            header,
            name,
            isa,
            subtarget: machine.subtarget.clone(),
            cpu_is_known: machine.cpu_is_known,
            triple_is_known,
            release,
            release_is_named: context.release.is_named(),
            module,
            ir,
            properties: Properties::default(),
            frame: Frame::default(),
            catalog: context.catalog,
            callee_saved: None,
            header_is_intact: true,
            cfg_is_intact: true,
            unknowns: Vec::new(),
            unknown_facts: Facts::empty(),
            rules: context.rules,
            interface: context.interface,
            progress,
            backend: machine.backend,
            machine,
            traits: Traits::empty(),
            attributes,
            replaced_class: None,
            blocks: Vec::with_capacity(syntax.body.blocks.len()),
            instrs: Vec::with_capacity(syntax.body.instructions.len()),
            operands: Vec::with_capacity(syntax.body.operands.len()),
            vregs: Vec::with_capacity(syntax.body.instructions.len() * 3 / 2),
            live_ins: Vec::with_capacity(syntax.body.live_ins.len()),
            edges: Vec::new(),
            blocks_by_number: FxHashMap::default(),
            cfg: OnceCell::new(),
            has_laid_out_frame: Default::default(),
            reserved: OnceCell::new(),
        };
        Resolver {
            function,
            context,
            report,
            text,
            isa,
            coverage,
            built: context.catalog.built_names(isa),
            suggestions_left: if context.suggests { MAX_SUGGESTIONS } else { 0 },
            has_lost_label: syntax.body.blocks.iter().any(|block| block.number.is_none()),
            locals: OnceCell::new(),
            vreg_names: vregs::Names::new(syntax.span.range().len()),
            entities: FxHashMap::default(),
        }
    }

    fn step(&mut self, stage: Stage, run: impl FnOnce(&mut Self)) {
        let first = self.report.len();
        run(self);
        self.report.assign(first, stage);
    }

    fn syntax_errors(&mut self) {
        let code = self.function.header.get("body").map(|body| body.span());
        for error in &self.function.syntax.errors {
            let is_in_code = code.is_some_and(|code| code.covers(error.span));
            let stage = if is_in_code { Stage::Instructions } else { Stage::Yaml };
            if error.may_be_newer && self.may_have_unknown_syntax() {
                self.unknown_syntax(&SYNTAX, error.span, error.message.clone()).at(stage);
            } else {
                self.report.add(&SYNTAX, error.span, error.message.as_str()).at(stage);
            }
            if !is_in_code {
                self.mark_header_unknown(error.span);
            }
        }
    }

    fn ir_function(&mut self) {
        let Function { module: Some(module), ir: None, name, .. } = &self.function else { return };
        if name.is_empty() && self.function.reads(release::FUNCTIONS_MAY_BE_UNNAMED) {
            return;
        }
        if let Some(span) = self.function.header.get("name").and_then(|name| name.content()) {
            let nearest =
                spelling::nearest(name, module.function_names().take(MAX_GLOBALS_SEARCHED)).map(str::to_owned);
            let message = format!("the IR module has no function `{name}`");
            self.report.add(&UNDEFINED_REFERENCE, span, message).suggest(nearest);
        }
    }

    /// Whether the user's LLVM may have keys and keywords that no release at hand has.
    fn may_have_unknown_syntax(&self) -> bool {
        // The newest release that we know is main, so a tree that is imported under its number may be later.
        let (release, is_imported) = (self.function.release, self.isa.origin() == Origin::Imported);
        self.function.machine.is_newer
            || release > release::NEWEST_KNOWN
            || (is_imported && release == release::NEWEST_KNOWN)
    }

    /// As [`Self::unrecognised`], for keys and keywords. No description has those, so an import does not settle them.
    fn unknown_syntax(&mut self, rule: &'static Rule, span: Span, message: String) -> &mut Finding {
        if self.may_have_unknown_syntax() {
            let advice = format!("so this is not checked (mirverify knows MIR as of LLVM {})", release::NEWEST_KNOWN);
            return self.report.add(&UNDESCRIBED_NAME, span, format!("{message}, {advice}"));
        }
        self.report.add(rule, span, message)
    }

    /// A fix that brings the text to the form of the release. It is safe only if the user has named that.
    fn upgrade(&self, fix: Fix) -> Fix {
        Fix { safe: fix.safe && self.function.may_upgrade(), ..fix }
    }

    /// Reports a `"target-cpu"` that the description lacks. A CPU from a flag or a RUN line is reported once per file,
    /// and so is any that shows a fork.
    fn unknown_cpu_attribute(&mut self) {
        if !self.function.cpu_is_known
            && self.function.release_is_named
            && let Some(cpu) = self.function.attribute("target-cpu")
            && self.coverage == Coverage::OtherRelease
        {
            let (target, release) = (self.isa.name(), self.isa.release());
            let message = format!("{target} has no CPU `{cpu}` in LLVM {release}");
            self.unrecognised(&UNKNOWN_NAME, self.function.name_span(), message);
        }
    }

    fn nearest<'n>(&mut self, word: &str, sigil: &str, names: impl Iterator<Item = &'n str>) -> Option<String> {
        self.spend_suggestion()?;
        spelling::nearest(word, names).map(|name| format!("{sigil}{name}"))
    }

    fn spend_suggestion(&mut self) -> Option<()> {
        self.suggestions_left = self.suggestions_left.checked_sub(1)?;
        Some(())
    }
}
