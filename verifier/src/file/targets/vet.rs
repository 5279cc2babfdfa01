//! Holds a chosen target against the descriptions at hand, and says what cannot be checked for it.

use isa::{Description, Origin, Triple, spelling};
use mir::Span;
use model::diagnostic::{Diagnostic, Rule};
use model::{Coverage, CpuInTriple, Setting, Trust, rule};

use crate::resolve::UNDESCRIBED_NAME;
use crate::{Options, Refusal, Target, TargetSource, backend};

pub(crate) static RULES: &[&Rule] = &[&UNKNOWN_CPU, &UNKNOWN_FEATURE, &MISSING_DESCRIPTION, &MISTYPED_TRIPLE];

rule! {
    /// The CPU is not known, so the checks that depend on it were skipped.
    ///
    /// The CPU comes from `--mcpu`, a RUN line, `mirverify.toml` or a function's `"target-cpu"` attribute. mirverify
    /// does not guess one, because a wrong guess would give false errors.
    static UNKNOWN_CPU: Note "unknown-cpu" with ""
    bad "S_ENDPGM 0"
    good "# RUN: llc -mtriple=amdgcn -mcpu=gfx900 -run-pass=none %s\nname: f\nbody: |\n  bb.0:\n    S_ENDPGM 0\n"
}

rule! {
    /// `-mattr` names a feature that the target does not have.
    ///
    /// llc ignores such a feature and so does mirverify, so the code may be checked for another machine than the one
    /// that was meant.
    static UNKNOWN_FEATURE: Note "unknown-feature" with ""
    bad "# RUN: llc -mtriple=amdgcn -mcpu=gfx1010 -mattr=+wavefrontsize46 -run-pass=none %s\nname: f\n"
    good "# RUN: llc -mtriple=amdgcn -mcpu=gfx1010 -mattr=+wavefrontsize64 -run-pass=none %s\nname: f\n"
}

rule! {
    /// There is no description of this target in this LLVM release.
    ///
    /// With a description from another release, names that are new may be unknown. With none at all, only the checks
    /// that all targets share are run. `mirverify target import --llvm-config PATH` makes descriptions from your own
    /// LLVM.
    static MISSING_DESCRIPTION: Note "missing-description" with ""
    bad "# RUN: llc -mtriple=csky -run-pass=none %s\nname: f\n"
    good "# RUN: llc -mtriple=amdgcn -run-pass=none %s\nname: f\n"
}

rule! {
    /// The architecture or the system in a triple is none of LLVM's, but is close to one.
    ///
    /// llc refuses an architecture that it lacks, and mirverify can check little without one. An unknown system
    /// silently counts as none, which changes the calling convention and the reserved registers.
    static MISTYPED_TRIPLE: Warning "mistyped-triple" with ""
    bad "# RUN: llc -mtriple=amdgnc -mcpu=gfx900 -run-pass=none %s\nname: f\n"
    good "# RUN: llc -mtriple=amdgcn -mcpu=gfx900 -run-pass=none %s\nname: f\n"
}

const SKIPPED: &str = "so the checks that depend on it are skipped";
const IMPORT: &str = "`mirverify target import --llvm-config PATH`";

/// Returns the notes for the text at `span`, and forgets the target's CPU if it means nothing to us.
pub(super) fn target(
    target: &mut Target,
    source: TargetSource,
    span: Span,
    needs_cpu: impl Fn() -> bool,
    options: &Options,
) -> Result<Vec<Diagnostic>, Refusal> {
    let release = options.release.number();
    let mut notes = Vec::new();
    let mut note = |rule, message: String| notes.push(Diagnostic::new(rule, span, message));
    let Some(description) = options.catalog.nearest(&target.triple, release) else {
        let (rule, message) = undescribed(&target.triple, source, options);
        note(rule, message);
        return Ok(notes);
    };
    let (name, Trust { coverage, is_newer }) = (description.name(), target.description(options).1);
    if !is_of_release(description, release) {
        let mut message = format!("checked with LLVM {}'s description of {name}", description.release());
        if release >= isa::import::OLDEST_RELEASE {
            message += &format!("; {IMPORT} adds one for LLVM {release}");
        }
        note(&MISSING_DESCRIPTION, message);
    }
    if let Some((written, meant)) = target.triple.mistyped_system() {
        note(&MISTYPED_TRIPLE, format!("LLVM has no system `{written}`, so llc assumes none; did you mean `{meant}`?"));
    }

    let logic = backend::for_description(description).logic;
    if let Some(CpuInTriple { cpu, plain, releases }) = logic.cpu_in_triple(&target.triple) {
        if !releases.contains(release) && !is_newer {
            let message = format!(
                "LLVM {release} has no architecture `{}`; choose a later release with {}",
                target.triple.arch(),
                options.interface.phrase(Setting::Release)
            );
            if source == TargetSource::Flags {
                return Err(Refusal::BadTarget(message));
            }
            note(&MISSING_DESCRIPTION, message);
        }
        target.triple = plain;
        if target.cpu.as_deref().is_none_or(str::is_empty) && !cpu.is_empty() {
            target.cpu = Some(cpu);
        }
    }

    if let Some(cpu) = &options.flags.cpu {
        requested_cpu(cpu, &target.triple, &options.interface.phrase(Setting::Cpu), options)?;
    }
    let unknown_name = target.cpu.take_if(|cpu| !is_known(description, cpu));
    if target.cpu.is_none() && description.cpus().len() > 0 && needs_cpu() {
        match unknown_name.filter(|cpu| cpu != "native") {
            Some(cpu) if coverage != Coverage::Exact => note(&UNDESCRIBED_NAME, lacks_cpu(description, &cpu)),
            Some(cpu) => {
                let hint = did_you_mean(&cpu, description.cpus());
                note(&UNKNOWN_CPU, format!("{name} has no CPU `{cpu}`, {SKIPPED}{hint}"));
            }
            None if !description.depends_on_cpu() => {}
            None => {
                let advice = format!("name it with {} or in mirverify.toml", options.interface.phrase(Setting::Cpu));
                note(&UNKNOWN_CPU, format!("the {name} CPU is not known, {SKIPPED}; {advice}"));
            }
        }
    }
    if let Some(feature) = unknown_features(description, &target.features).next() {
        let hint = did_you_mean(feature, description.features());
        note(&UNKNOWN_FEATURE, format!("{name} has no feature `{feature}`, so it is ignored{hint}"));
    }
    Ok(notes)
}

/// The warning for a function's own CPU, which the user's LLVM may have.
pub(super) fn undescribed_cpu(cpu: &str, span: Span, description: &Description) -> Diagnostic {
    Diagnostic::new(&UNDESCRIBED_NAME, span, lacks_cpu(description, cpu))
}

fn lacks_cpu(description: &Description, cpu: &str) -> String {
    let (name, release, hint) = (description.name(), description.release(), did_you_mean(cpu, description.cpus()));
    format!("{name} has no CPU `{cpu}` in LLVM {release}, {SKIPPED} ({IMPORT} describes your LLVM){hint}")
}

/// The note for a header that an llc from before the oldest tables wrote.
pub(super) fn ancient(header: Span) -> Diagnostic {
    let message = format!(
        "an LLVM older than {} wrote this header, so what follows from a target's tables is only a warning",
        isa::OLDEST_BUNDLED
    );
    Diagnostic::new(&MISSING_DESCRIPTION, header, message)
}

/// Of the target's CPU and those that functions name for themselves, the ones that its description lacks.
pub(super) fn unknown_cpus(target: &Target, own_cpus: &[&str], options: &Options) -> Vec<String> {
    let description = options.catalog.nearest(&target.triple, options.release.number());
    let Some(description) = description.filter(|description| description.cpus().len() > 0) else { return Vec::new() };
    let in_triple = backend::for_description(description).logic.cpu_in_triple(&target.triple).map(|found| found.cpu);
    let cpus = own_cpus.iter().copied().chain(target.cpu.as_deref()).chain(in_triple.as_deref());
    cpus.filter(|&cpu| cpu != "native" && !is_known(description, cpu)).map(str::to_owned).collect()
}

/// In how many functions the cause of a note keeps a check from running.
pub(super) fn functions_affected(
    note: &Diagnostic,
    is_described: bool,
    all: usize,
    without_own_cpu: impl Fn() -> usize,
) -> usize {
    match note.rule.name {
        name if name == MISSING_DESCRIPTION.name => all,
        name if name == MISTYPED_TRIPLE.name && !is_described => all,
        name if name == UNKNOWN_FEATURE.name || name == MISTYPED_TRIPLE.name => 0,
        _ => without_own_cpu(),
    }
}

pub(super) fn is_gap(note: &Diagnostic) -> bool {
    [UNKNOWN_CPU.name, MISSING_DESCRIPTION.name].contains(&note.rule.name)
}

/// One pointer to `target import` is enough for a file, however many triples its RUN lines name.
pub(super) fn repeats(note: &Diagnostic, earlier: &Diagnostic) -> bool {
    note.message == earlier.message || [note, earlier].iter().all(|each| each.rule.name == MISSING_DESCRIPTION.name)
}

/// Refuses a CPU that the user asked for and that is surely a mistake: we have the target's description for the very
/// release, and no other release has the CPU either.
pub(super) fn requested_cpu(cpu: &str, triple: &Triple, origin: &str, options: &Options) -> Result<(), Refusal> {
    let exact = options
        .catalog
        .find(triple, options.release.number())
        .filter(|isa| options.trust(isa).coverage == Coverage::Exact);
    let Some(description) = exact else { return Ok(()) };
    let in_any_release = || options.catalog.iter().any(|other| other.serves(triple) && other.knows_cpu(cpu));
    if is_known(description, cpu) || cpu == "native" || description.cpus().len() == 0 || in_any_release() {
        return Ok(());
    }
    let hint = did_you_mean(cpu, description.cpus());
    Err(Refusal::BadTarget(format!("{origin}: {} has no CPU `{cpu}`{hint}", description.name())))
}

pub(super) fn unknown_features<'a>(description: &Description, features: &'a str) -> impl Iterator<Item = &'a str> {
    let names = features.split(',').map(|entry| entry.trim_start_matches(['+', '-']));
    names.filter(|name| !name.is_empty() && !description.knows_feature(&name.to_ascii_lowercase()))
}

fn is_known(description: &Description, cpu: &str) -> bool {
    matches!(cpu, "" | "generic") || description.knows_cpu(cpu)
}

fn is_of_release(description: &Description, release: u32) -> bool {
    description.release() == release || description.origin() == Origin::Handwritten
}

fn undescribed(triple: &Triple, source: TargetSource, options: &Options) -> (&'static Rule, String) {
    const REDUCED: &str = "so only the checks that all targets share are run";
    let arch = triple.arch();
    if source == TargetSource::Nothing || arch == "unknown" {
        let advice = format!("name it with {} or in mirverify.toml", options.interface.phrase(Setting::Triple));
        return (&MISSING_DESCRIPTION, format!("the target is not known, {REDUCED}; {advice}"));
    }
    match triple.meant_arch(&options.catalog.in_use(options.release.number(), |_| true)) {
        Some(meant) => {
            (&MISTYPED_TRIPLE, format!("LLVM has no architecture `{arch}`, {REDUCED}; did you mean `{meant}`?"))
        }
        None => (&MISSING_DESCRIPTION, format!("there is no description of `{arch}`, {REDUCED}; {IMPORT} adds one")),
    }
}

fn did_you_mean<'a>(word: &str, candidates: impl Iterator<Item = &'a str>) -> String {
    spelling::nearest(word, candidates).map(|nearest| format!("; did you mean `{nearest}`?")).unwrap_or_default()
}
