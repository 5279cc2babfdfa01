//! Turns a function's syntax into its model, and reports what llc's parser would refuse.
//!
//! What cannot be resolved is reported once and marked, so that the rules stay silent about its knock-on effects.

mod blocks;
mod faults;
mod frame;
mod header;
mod instructions;
mod properties;
mod references;
mod shapes;
mod upgrade;
mod vregs;

use std::cell::OnceCell;

use isa::Description;
use mir::Span;
use mir::ir::{Attribute, Locals};
use rustc_hash::FxHashMap;

pub(crate) use self::faults::{FUNCTION_PROPERTY, RULES, UNDESCRIBED_NAME};
use self::faults::{SYNTAX, UNDEFINED_REFERENCE, UNKNOWN_NAME};
use crate::machine::Coverage;
use crate::model::{Frame, Function, Properties, Traits};
use crate::report::{Finding, Report, Stage};
use crate::{File, Rule, Target, TargetSource, spelling};

/// Looking for a near name scans a whole table, so a function that is all wrong gets only this many suggestions.
const MAX_SUGGESTIONS: u32 = 12;
/// Every function may ask for one among the globals of the module, so only this many are looked at.
const MAX_GLOBALS_SEARCHED: usize = 1000;

pub(crate) fn function<'f>(
    file: &'f File,
    syntax: &'f mir::Function,
    target: &Target,
    report: &mut Report,
) -> Function<'f> {
    let mut resolver = Resolver::new(file, syntax, target, report);
    resolver.syntax_errors();
    resolver.report.stage = Stage::Yaml;
    resolver.header_shapes();
    resolver.report.stage = Stage::Name;
    resolver.ir_function();
    resolver.function.header_is_intact &= resolver.report.len() == syntax.errors.len();
    resolver.report.stage = Stage::Labels;
    resolver.block_labels();
    resolver.report.stage = Stage::Entities;
    resolver.header_entities();
    resolver.report.stage = Stage::Instructions;
    resolver.own_cpu();
    resolver.instructions();
    resolver.edges();
    resolver.report.stage = Stage::Summary;
    resolver.finish_vregs();
    resolver.function_info_values();
    resolver.properties();
    resolver.call_sites();
    let mut function = resolver.function;
    function.backend.adjust(&mut function);
    function
}

struct Resolver<'f, 'r> {
    function: Function<'f>,
    file: &'f File<'f>,
    report: &'r mut Report,
    text: &'f str,
    isa: &'static Description,
    coverage: Coverage,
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
    fn new(file: &'f File, syntax: &'f mir::Function, target: &Target, report: &'r mut Report) -> Self {
        let (text, release) = (file.text, file.options.release);
        let header = syntax.header.root(text);
        let name = header.get("name").and_then(|name| name.string()).unwrap_or_default();
        let module = file.module.as_ref();
        let ir = module.and_then(|module| module.function_named(&name));
        let mut attributes =
            Vec::from_iter(target.frame_pointer.map(|value| Attribute { key: "frame-pointer", value }));
        attributes.extend(module.zip(ir).into_iter().flat_map(|(module, ir)| module.attributes(ir)));

        let attribute =
            |key| attributes.iter().rfind(|attribute| attribute.key == key).map(|attribute| attribute.value);
        let machine = file.machine(target, attribute("target-cpu"), attribute("target-features"));
        let (isa, coverage) = (machine.isa(), machine.coverage);
        let function = Function {
            text,
            syntax,
            header,
            name,
            isa,
            subtarget: machine.subtarget.clone(),
            cpu_is_known: machine.cpu_is_known,
            triple_is_known: file.target_source != TargetSource::Inferred,
            release,
            module,
            ir,
            properties: Properties::default(),
            frame: Frame::default(),
            callee_saved: None,
            header_is_intact: true,
            cfg_is_intact: true,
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
            reserved: OnceCell::new(),
        };
        Resolver {
            function,
            file,
            report,
            text,
            isa,
            coverage,
            suggestions_left: MAX_SUGGESTIONS,
            has_lost_label: syntax.body.blocks.iter().any(|block| block.number.is_none()),
            locals: OnceCell::new(),
            vreg_names: vregs::Names::new(syntax.span.range().len()),
            entities: FxHashMap::default(),
        }
    }

    fn syntax_errors(&mut self) {
        let code = self.function.header.get("body").map(|body| body.span());
        for error in &self.function.syntax.errors {
            let is_in_code = code.is_some_and(|code| code.covers(error.span));
            self.report.stage = if is_in_code { Stage::Instructions } else { Stage::Yaml };
            if error.may_be_newer && self.function.release > isa::NEWEST_BUNDLED {
                self.unknown_syntax(&SYNTAX, error.span, error.message.clone());
            } else {
                self.report.add(&SYNTAX, error.span, &error.message);
            }
            self.function.header_is_intact &= is_in_code;
        }
    }

    fn ir_function(&mut self) {
        let Function { module: Some(module), ir: None, name, .. } = &self.function else { return };
        if let Some(span) = self.function.header.get("name").and_then(|name| name.content()) {
            let nearest =
                spelling::nearest(name, module.function_names().take(MAX_GLOBALS_SEARCHED)).map(str::to_owned);
            let message = format!("the IR module has no function `{name}`");
            self.report.add(&UNDEFINED_REFERENCE, span, message).suggest(nearest);
        }
    }

    /// Reports that the target has no `what` of the name at `span`, which starts with `sigil`.
    fn unknown<'n>(
        &mut self,
        what: &'static str,
        span: Span,
        sigil: &str,
        names: impl Iterator<Item = &'n str>,
    ) -> Option<&mut Finding> {
        let written = &self.text[span];
        let (target, release) = (self.isa.name(), self.isa.release());
        let message = match self.coverage {
            Coverage::NoDescription => return None,
            Coverage::Exact => format!("{target} has no {what} `{written}`"),
            Coverage::OtherRelease => format!("{target} has no {what} `{written}` in LLVM {release}"),
        };
        let word = written.strip_prefix(sigil).unwrap_or(written);
        let nearest = self.spend_suggestion().and_then(|()| self.function.machine.nearest(what, word, names));
        Some(self.unrecognised(&UNKNOWN_NAME, span, message).suggest(nearest.map(|name| format!("{sigil}{name}"))))
    }

    /// Reports a fault of `rule`, unless the text may be right in the user's release, which has no description.
    fn unrecognised(&mut self, rule: &'static Rule, span: Span, message: String) -> &mut Finding {
        let release = self.function.release;
        if self.coverage == Coverage::OtherRelease
            || (self.coverage == Coverage::NoDescription && release > isa::NEWEST_BUNDLED)
        {
            let advice = format!("so this is not checked (`mirverify target import` describes LLVM {release})");
            return self.report.add(&UNDESCRIBED_NAME, span, format!("{message}, {advice}"));
        }
        self.report.add(rule, span, message)
    }

    /// As [`Self::unrecognised`], for keys and keywords. No description has those, so an import does not settle them.
    fn unknown_syntax(&mut self, rule: &'static Rule, span: Span, message: String) -> &mut Finding {
        if self.coverage == Coverage::Exact && self.function.release > isa::NEWEST_BUNDLED {
            let advice = format!("so this is not checked (mirverify knows MIR as of LLVM {})", isa::NEWEST_BUNDLED);
            return self.report.add(&UNDESCRIBED_NAME, span, format!("{message}, {advice}"));
        }
        self.unrecognised(rule, span, message)
    }

    /// The choice of target speaks of a CPU from anywhere else.
    fn own_cpu(&mut self) {
        let cpu = self.function.attribute("target-cpu").filter(|_| !self.function.cpu_is_known);
        if let Some(cpu) = cpu.filter(|_| self.coverage == Coverage::OtherRelease) {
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

    /// The register that `span`, which includes the `$`, names.
    #[inline]
    fn physical(&mut self, span: Span) -> Option<isa::Reg> {
        let isa = self.isa;
        let reg = isa.reg_named(&self.text[span.skip(1)]);
        if reg.is_none() {
            let words = format!("unknown register name '{}'", &self.text[span.skip(1)]);
            self.unknown("register", span, "$", isa.regs().map(|reg| isa.reg_name(reg)))?
                .llc_refusal(span.start, words);
        }
        reg
    }
}
