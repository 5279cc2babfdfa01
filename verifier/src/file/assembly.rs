//! AMDGPU assembly. It is written out as MIR, checked by the rules for final code, and the findings are mapped back.

use asm::{Header, Program, Unsupported};
use isa::{Subtarget, Triple};
use mir::{MappedText, Span, TargetFlags};
use model::analysis::graph::Graph;
use model::analysis::pressure::Pressure;
use model::diagnostic::{Diagnostic, Reason, Report};
use model::{Function, Progress, Setting, Traits};
use rayon::prelude::*;

use super::allow::INVALID_ALLOW;
use super::{File, Options, Refusal};
use crate::assembly::wording::Wording;
use crate::assembly::{descriptor, repeats, view};

const TRIPLE: &str = "amdgcn-amd-amdhsa";

pub struct Assembly<'a> {
    pub text: &'a str,
    /// Whether the text names the GPU itself.
    pub names_cpu: bool,
    program: Program,
    view: MappedText,
    options: Options,
}

impl<'a> Assembly<'a> {
    pub fn open(text: &'a str, options: &Options) -> Result<Assembly<'a>, Refusal> {
        // Its MIR is several times as long, and has the same limit.
        if text.len() > mir::MAX_FILE_SIZE / 16 {
            return Err(Refusal::Assembly("this assembly is larger than the limit of 64 MiB".to_owned()));
        }
        Unsupported::check_target(text).map_err(refusal)?;
        let (header, triple) = (Header::of(text), Triple::parse(TRIPLE));
        let options = options.assuming(isa::NEWEST_BUNDLED);
        options.check_description(&triple)?;
        let Some(cpu) = options.flags.cpu.as_deref().or(header.cpu).or(options.defaults.cpu.as_deref()) else {
            let setting = options.interface.phrase(Setting::Cpu);
            return Err(Refusal::Assembly(format!(
                "this assembly has no `.amdgcn_target`; name its GPU with {setting}"
            )));
        };
        let isa = options.catalog.nearest(&triple, options.release.number());
        let Some(isa) = isa.filter(|isa| isa.knows_cpu(cpu) && !cpu.starts_with("generic")) else {
            return Err(Refusal::Assembly(format!("LLVM {} has no GPU `{cpu}`", options.release.number())));
        };
        let known = header.features.iter().copied().filter(|feature| isa.knows_feature(&feature[1..]));
        let features = Vec::from_iter(known.chain(options.flags.features.as_deref())).join(",");
        let program = Program::read(text, &Subtarget::new(isa, &triple, cpu, &features)).map_err(refusal)?;
        let flags = TargetFlags {
            triple: Some(TRIPLE.to_owned()),
            cpu: Some(cpu.to_owned()),
            features: Some(features).filter(|features| !features.is_empty()),
            ..TargetFlags::default()
        };
        let (view, names_cpu) = (view::of(text, &program, isa), options.flags.cpu.is_none() && header.cpu.is_some());
        let options = Options { flags, stage: Progress::Final, rules: options.rules.without_cautions(), ..options };
        Ok(Assembly { text, names_cpu, program, view, options })
    }

    /// The code as MIR, with a function for each of the assembly's.
    pub fn file(&self) -> Result<File<'_>, Refusal> {
        File::open(&self.view.text, &self.options)
    }

    /// The part of the assembly that a span of [`Self::file`] stands for.
    pub fn origin(&self, span: Span) -> Span {
        self.view.origin(span)
    }

    /// The position of the function at an offset of the assembly.
    pub fn function_at(&self, offset: u32) -> usize {
        self.program.functions.partition_point(|function| function.name.start <= offset).saturating_sub(1)
    }

    pub fn function_names(&self) -> impl Iterator<Item = &str> {
        self.program.functions.iter().map(|function| &self.text[function.name])
    }

    /// Everything that is wrong, in source order. `file` is [`Self::file`].
    pub fn check(&self, file: &File) -> Vec<Diagnostic> {
        let mut found = file.file_diagnostics().to_vec();
        found.retain(|diagnostic| diagnostic.rule.name == INVALID_ALLOW.name);
        for diagnostic in &mut found {
            diagnostic.span = self.origin(diagnostic.span);
            diagnostic.fixes.clear();
        }
        let (indices, check) = (0..self.program.functions.len(), |index| self.check_function(file, index));
        if file.is_worth_threads() {
            found.par_extend(indices.into_par_iter().flat_map_iter(check));
        } else {
            found.extend(indices.flat_map(check));
        }
        found.sort_by_key(|diagnostic| diagnostic.span.start);
        found
    }

    fn check_function(&self, file: &File, index: usize) -> Vec<Diagnostic> {
        let source = &self.program.functions[index];
        file.with_function(file.outline.functions[index], |function| {
            let mut found = findings(function, source);
            found.retain(|diagnostic| file.is_wanted(diagnostic));
            let wording = Wording::new(function, &self.view, self.text);
            for diagnostic in &mut found {
                // An instruction more would shift the targets of branches, which disassembly gives as distances.
                if self.program.is_disassembly {
                    diagnostic.fixes.clear();
                }
                wording.for_file(diagnostic);
                diagnostic.function = Some(self.text[source.name].to_owned()).filter(|name| !name.is_empty());
            }
            repeats::group(found)
        })
    }

    pub fn pressure(&self, file: &File, index: usize, dynamic_lds: u32) -> Pressure {
        let source = &self.program.functions[index];
        let mut pressure = file.with_function(file.outline.functions[index], |it| Pressure::of(it, dynamic_lds));
        pressure.function = self.text[source.name].to_owned();
        pressure.unread_lines += unread(source).count();
        pressure.map_spans(|span| self.origin(span));
        for block in &mut pressure.blocks {
            block.name = self.block_name(block.span);
        }
        for live in pressure.peaks.iter_mut().flat_map(|summit| &mut summit.live) {
            live.name = asm::spell_register(live.name.trim_start_matches('$'));
        }
        pressure
    }

    pub fn graph(&self, file: &File, index: usize) -> Graph {
        let source = &self.program.functions[index];
        let mut graph = file.with_function(file.outline.functions[index], |function| {
            let mut found = findings(function, source);
            found.retain(|diagnostic| file.is_wanted(diagnostic));
            Graph::of(function, &found)
        });
        graph.function = self.text[source.name].to_owned();
        let last = source.blocks.iter().flat_map(|block| &block.lines).next_back();
        graph.span = source.name.to(last.map_or(source.name, |line| line.span));
        for block in &mut graph.blocks {
            block.span = self.origin(block.span);
            block.label = self.block_name(block.span);
            for name in &mut block.live_ins {
                *name = asm::spell_register(name.trim_start_matches('$'));
            }
        }
        graph
    }

    fn block_name(&self, label: Span) -> String {
        if label.is_empty() { "(no label)" } else { &self.text[label] }.to_owned()
    }
}

fn refusal(unsupported: Unsupported) -> Refusal {
    Refusal::Assembly(unsupported.to_string())
}

fn unread(source: &asm::Function) -> impl Iterator<Item = &str> {
    let lines = source.blocks.iter().flat_map(|block| &block.lines);
    lines.filter_map(|line| Some(line.instruction.as_ref().err()?.0.as_str()))
}

/// With spans in the MIR.
fn findings(function: &Function, source: &asm::Function) -> Vec<Diagnostic> {
    let mut report = Report::default();
    if let Some((instr, reason)) = function.instructions_with(Traits::INLINE_ASM).zip(unread(source)).next() {
        let more = match unread(source).count() - 1 {
            0 => String::new(),
            others => format!(", and {} cannot be read", model::spelling::count(others, "more line")),
        };
        report.skip("waits and hazards across such lines", || {
            Reason::new(instr.opcode_span(), format!("{reason}{more}"))
        });
    }
    if let Some(position) = source.lost_jump {
        let span = function.instructions().nth(position).map_or(function.name_span(), |jump| jump.opcode_span());
        report.skip("waits and hazards across it", || Reason::new(span, "the target of this jump is not known"));
    }
    if let Some(block) = function.blocks().find(|block| !function.cfg().is_reachable(block.id())) {
        report.skip("its waits and hazards", || Reason::new(block.syntax().label, "no known path leads to this code"));
    }
    (function.backend.checks.timing)(function, Progress::Final, &mut report);
    if let Some(descriptor) = &source.descriptor {
        descriptor::check(function, descriptor, &mut report);
    }
    report.finish(function)
}
