//! Dumps, written out as a test that llc loads.

use std::collections::BTreeSet;
use std::fmt::Write;

use isa::{Description, OpcodeFlags};
use mir::TargetFlags;
use model::diagnostic::{Diagnostic, Severity};
use model::{Function, Interface, Setting, Traits};
use verifier::{File, Options, Refusal, TargetSource, fix};

use super::instruction::ASM_CLASSES;
use super::ir::{self, split_at_name};
use super::mir_view::descriptions;
use super::surroundings::is_plain;
use super::writer::{ForLlc, Writer};
use super::{MirView, Pass, Section};

/// What every test loses, because no dump shows it.
const NEVER_SHOWN: &str = "the IR's code, and most of `frameInfo` and `machineFunctionInfo`";

/// What a dump does not show of a frame, and what decides which registers are reserved or hold the caller's values.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Supposition {
    SmallCallFrames,
    FramePointer,
    OpaqueAdjustment,
    SavesAreKnown,
}

impl Supposition {
    const ALL: [Supposition; 4] =
        [Self::SmallCallFrames, Self::FramePointer, Self::OpaqueAdjustment, Self::SavesAreKnown];

    /// Its line under `frameInfo`.
    fn line(self) -> &'static str {
        match self {
            Self::SmallCallFrames => "  maxCallFrameSize: 0\n",
            Self::FramePointer => "  isFrameAddressTaken: true\n",
            Self::OpaqueAdjustment => "  hasOpaqueSPAdjustment: true\n",
            Self::SavesAreKnown => "  isCalleeSavedInfoValid: true\n",
        }
    }
}

pub struct Reproducer {
    /// A `.mir` file with its RUN line.
    pub text: String,
    /// What llc had, and the file lacks.
    pub losses: Vec<&'static str>,
    /// How many errors the file has. llc refuses it if there are any.
    pub errors: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum NoReproducer {
    #[error("there is no dump of machine code")]
    NoDump,
    #[error("the dump on line {0} is not complete")]
    Incomplete(usize),
    #[error("the log does not tell the target; name it with {} and {}", .0.phrase(Setting::Triple), .0.phrase(Setting::Cpu))]
    NoTarget(Interface),
    #[error(transparent)]
    Refused(#[from] Refusal),
}

/// One function of the test.
struct Part<'a> {
    section: &'a Section,
    name: String,
    mir: String,
    for_llc: ForLlc,
}

impl Reproducer {
    /// A test of the dumps in `sections` that runs `pass`, or none. Those of a later run of llc than the first are
    /// left out, as they belong to another module.
    pub fn of(sections: &[&Section], pass: Option<&Pass>, options: &Options) -> Result<Reproducer, NoReproducer> {
        let first = *sections.first().ok_or(NoReproducer::NoDump)?;
        let (sections, later): (Vec<&Section>, Vec<&Section>) =
            sections.iter().copied().partition(|section| section.run == first.run);
        // The target and the release are inferred from the longest dump, which has the most evidence.
        let longest = sections.iter().max_by_key(|section| section.excerpt.text.len()).unwrap_or(&first);
        let view = MirView::of(longest, options).ok_or(NoReproducer::NoDump)?;
        let logged = first.surroundings.release();
        let file = view.open(options, logged.filter(|release| options.catalog.releases().contains(release)))?;
        let mut pass = pass.cloned();
        if let Some(pass) = &mut pass {
            pass.rename_for(first.release_of_names(options).unwrap_or(file.release().number));
        }
        let test = Test::new(&file, first, pass.as_ref(), options)?;
        let parts = sections.iter().map(|section| test.part(section)).collect::<Result<Vec<_>, _>>()?;

        let mut losses: BTreeSet<_> = parts.iter().flat_map(|part| &part.for_llc.losses).copied().collect();
        let has_module = |part: &Part| part.section.surroundings.ir_of(&part.name).is_some_and(|ir| ir.is_module());
        if !parts.iter().all(has_module) {
            losses.insert("the attributes of functions, and the types of globals");
        }
        let knows_cpu = file.targets[0].cpu.is_some() || first.surroundings.module.is_some();
        if !file.is_described() || !knows_cpu {
            losses.insert("the CPU and its features");
        }
        if !later.is_empty() {
            losses.insert("the functions of later runs of llc, which --function can choose");
        }
        if options.release.is_named() || logged == Some(file.release().number) {
            losses.remove(ASM_CLASSES);
        }
        let mut losses: Vec<_> = [NEVER_SHOWN].into_iter().chain(losses).collect();
        let (mut text, is_exact) = test.with_implicit_operands(test.text(&parts, Some(&losses)))?;
        if !is_exact {
            losses.push("that some instructions lacked implicit operands, which llc's parser demands");
            text = test.with_implicit_operands(test.text(&parts, Some(&losses)))?.0;
        }
        Ok(Reproducer { errors: test.errors(&text)?.len(), text, losses })
    }
}

/// What all functions of a test share.
struct Test<'a> {
    options: &'a Options,
    /// With nothing that would override the RUN line, and every error switched on.
    own_options: Options,
    release: u32,
    descriptions: Vec<&'static Description>,
    triple: String,
    /// llc's options on the RUN line, each after a space.
    command: String,
}

impl<'a> Test<'a> {
    fn new(
        file: &File,
        section: &Section,
        pass: Option<&Pass>,
        options: &'a Options,
    ) -> Result<Test<'a>, NoReproducer> {
        let target = &file.targets[0];
        let triple = target.triple.to_string();
        if file.target_source == TargetSource::Nothing || target.triple.arch() == "unknown" || !is_plain(&triple) {
            return Err(NoReproducer::NoTarget(options.interface));
        }
        let command = target_options(file, section, &triple) + &pass_option(pass);
        let own_options = Options {
            flags: TargetFlags::default(),
            rules: options.registry.defaults(),
            ..options.assuming(file.release().number)
        };
        Ok(Test {
            options,
            own_options,
            release: file.release().number,
            descriptions: descriptions(file),
            triple,
            command,
        })
    }

    /// Writes a function with those suppositions about its frame that make errors go away.
    fn part<'s>(&self, section: &'s Section) -> Result<Part<'s>, NoReproducer> {
        let dump = section.excerpt.dump.as_ref().ok_or(NoReproducer::NoDump)?;
        if !dump.is_complete {
            return Err(NoReproducer::Incomplete(section.line()));
        }
        let view = MirView::of(section, self.options).ok_or(NoReproducer::Incomplete(section.line()))?;
        let file = view.open(self.options, Some(self.release))?;
        let header = file.with_function(*file.outline.functions.first().ok_or(NoReproducer::NoDump)?, evident_header);
        let attempt = |supposed: &[Supposition]| {
            let mut writer = Writer::new(section, dump, self.descriptions.clone());
            let mut for_llc = header.clone();
            for_llc.frame_info.extend(supposed.iter().map(|supposition| supposition.line()));
            writer.for_llc = Some(for_llc);
            writer.function();
            let name = writer.name().to_owned();
            let part = Part { section, name, mir: writer.out.text, for_llc: writer.for_llc.unwrap_or_default() };
            self.errors(&self.text(std::slice::from_ref(&part), None)).map(|errors| (part, errors.len()))
        };
        let (mut best, mut fewest_errors) = attempt(&[])?;
        let mut supposed = Vec::new();
        for supposition in Supposition::ALL {
            if fewest_errors == 0 {
                break;
            }
            supposed.push(supposition);
            match attempt(&supposed)? {
                (part, errors) if errors < fewest_errors => (best, fewest_errors) = (part, errors),
                _ => _ = supposed.pop(),
            }
        }
        Ok(best)
    }

    /// Passes drop or narrow implicit operands that llc's parser demands, as `$vcc` becomes `$vcc_lo`. This also says
    /// whether the code means the same with them.
    fn with_implicit_operands(&self, text: String) -> Result<(String, bool), Refusal> {
        let errors = self.errors(&text)?;
        let fixes =
            errors.iter().filter(|error| error.rule.name == "missing-implicit-operand").flat_map(|it| &it.fixes);
        Ok((fix::apply(&text, fixes.clone().map(|fix| &fix.edits[..])), fixes.clone().all(|fix| fix.safe)))
    }

    fn errors(&self, text: &str) -> Result<Vec<Diagnostic>, Refusal> {
        let mut found = File::open(text, &self.own_options)?.check();
        found.retain(|found| found.severity() == Severity::Error);
        Ok(found)
    }

    /// Without `losses` it is a draft for our own checks, which need none of the module's many types.
    fn text(&self, parts: &[Part], losses: Option<&[&str]>) -> String {
        let mut text = "# Extracted from a log of llc. Not recovered:\n".to_owned();
        for loss in losses.into_iter().flatten() {
            _ = writeln!(text, "# - {loss}");
        }
        text.push_str("\n--- |\n");
        for line in self.module(parts, losses.is_some()).lines() {
            _ = writeln!(text, "  {line}");
        }
        text.push_str("...\n");
        text.extend(parts.iter().map(|part| part.mir.as_str()));
        format!("# RUN: llc{} -verify-machineinstrs -o - %s\n{}", self.command, without_directives(&text))
    }

    /// Defines the functions, and declares all that they name.
    fn module(&self, parts: &[Part], has_types: bool) -> String {
        let module = parts.iter().find_map(|part| part.section.surroundings.module.as_deref());
        let mut text = format!("target triple = \"{}\"\n", module.and_then(ir::Ir::triple).unwrap_or(&self.triple));
        if has_types && let Some(module) = module {
            text.extend(module.types());
        }
        text.extend(module.map(ir::Ir::flags));
        let mut globals: BTreeSet<&str> =
            parts.iter().flat_map(|part| &part.for_llc.globals).map(String::as_str).collect();
        let signatures: Vec<String> =
            parts.iter().map(|part| part.section.surroundings.signature(&part.name)).collect();
        for (part, signature) in parts.iter().zip(&signatures) {
            let blocks: String =
                part.for_llc.ir_blocks.iter().map(|name| format!("{name}:\n  unreachable\n")).collect();
            _ = writeln!(text, "{signature} {{\n  unreachable\n{blocks}}}");
            let personality = signature.split_once(" personality ").and_then(|(_, rest)| split_at_name(rest));
            globals.extend(personality.map(|(_, name, _)| name));
        }
        let defined: BTreeSet<&str> = parts.iter().map(|part| part.name.as_str()).collect();
        for written in globals {
            let name = mir::ir::decode_name(written);
            if !defined.contains(&*name) {
                let declaration = module.and_then(|module| module.declaration(&name));
                _ = writeln!(text, "{}", declaration.unwrap_or_else(|| format!("@{written} = external global i8")));
            }
        }
        text
    }
}

/// lit and FileCheck find their directives anywhere in a file, such as in the string of inline asm. So the colon that
/// would end one is escaped, and if lit could still find one, it is told to stop reading.
fn without_directives(text: &str) -> String {
    const OF_LIT: [&str; 6] = ["RUN:", "REQUIRES:", "UNSUPPORTED:", "XFAIL:", "DEFINE:", "ALLOW_RETRIES:"];
    let mut safe = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        // A quoted function name is YAML, which has no `\3A` escape, so it is left as it is.
        let (has_strings, mut is_quoted) = (!line.starts_with("name:"), false);
        for character in line.chars() {
            is_quoted ^= has_strings && character == '"';
            if character == ':' && is_quoted && safe.ends_with(|last: char| last.is_ascii_uppercase()) {
                safe.push_str("\\3A");
            } else {
                safe.push(character);
            }
        }
    }
    let end = if OF_LIT.iter().any(|directive| safe.contains(directive)) { "# END.\n" } else { "" };
    format!("{end}\n{safe}")
}

/// The options that give llc the target of `section`, whose MIR view is `file`. Each comes after a space.
fn target_options(file: &File, section: &Section, triple: &str) -> String {
    let (target, options) = (&file.targets[0], &file.options);
    let logged = section.surroundings.command.iter().flat_map(|command| command.options());
    let logged = logged.filter(|(name, _)| !["mtriple", "march", "mcpu"].contains(name));
    let is_configured = section.surroundings.command.is_none() && !options.flags.names_target();
    let features = if is_configured { Some(&*target.features) } else { options.flags.features.as_deref() };
    let own_cpu = file.module.as_ref().and_then(|module| {
        let attributes = module.attributes(module.function_named(file.names.get(0)?)?);
        attributes.iter().find(|attribute| attribute.key == "target-cpu").map(|attribute| attribute.value)
    });
    let cpu = target.cpu.as_deref().filter(|cpu| !cpu.is_empty()).or(own_cpu).unwrap_or_default();
    let given = [("mtriple", triple), ("mcpu", cpu)].into_iter();
    let given = given.chain(logged).chain(features.map(|features| ("mattr", features)));
    given.filter(|(_, value)| is_plain(value)).map(|(name, value)| format!(" -{name}={value}")).collect()
}

fn pass_option(pass: Option<&Pass>) -> String {
    match pass.and_then(|pass| Some((pass.argument.as_ref().filter(|name| is_plain(name))?, pass))) {
        Some((name, pass)) if pass.is_of_new_manager() => format!(" -passes={name}"),
        Some((name, _)) => format!(" -run-pass={name}"),
        None => " -run-pass=none".to_owned(),
    }
}

/// What the code shows of the header that its dump lacks.
fn evident_header(function: &Function) -> ForLlc {
    let has_calls = function.instructions().any(|it| it.is(OpcodeFlags::CALL) && !it.is(OpcodeFlags::RETURN));
    let mut header = ForLlc::default();
    if has_calls || function.traits.contains(Traits::CALL_FRAME) {
        header.frame_info.push_str("  adjustsStack: true\n");
    }
    if has_calls {
        header.frame_info.push_str("  hasCalls: true\n");
    }
    let info = function.backend.notation.evident_info(function);
    header.function_info.extend((!info.is_empty()).then_some("machineFunctionInfo:\n"));
    for (key, value) in &info {
        _ = writeln!(header.function_info, "  {key}: {value}");
    }
    header.local_area_offset = function.subtarget.local_area_offset();
    header
}
