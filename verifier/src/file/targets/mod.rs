//! Chooses the targets that a file is checked for.

pub(super) mod dating;
mod infer;
mod vet;

use std::cell::LazyCell;
use std::fmt;

use isa::{Description, Origin, Triple};
use mir::ir::Module;
use mir::lit::Script;
use mir::{Outline, Span, TargetFlags};
use model::diagnostic::Diagnostic;
use model::{Abi, Coverage, Machine, Setting, Trust};

use self::dating::Signs;
pub(crate) use self::vet::RULES;
use crate::file::names::Names;
use crate::{Options, Refusal, backend};

/// Every function is checked once for each target, so their number is bounded. LLVM's own tests stay far below this.
const MAX_TARGETS: usize = 128;

/// The values of `-frame-pointer` other than its default.
const FRAME_POINTER_KINDS: [&str; 4] = ["all", "non-leaf", "non-leaf-no-reserve", "reserved"];

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Target {
    pub triple: Triple,
    /// Empty for llc's default CPU. `None` if it is not known, so that checks that depend on it are skipped.
    pub cpu: Option<String>,
    pub features: String,
    /// llc's `-frame-pointer`, which stands in for the attribute in functions that lack it.
    pub frame_pointer: Option<&'static str>,
    /// llc's `-stackrealign`, which gives every function that attribute.
    pub realigns_stack: bool,
    /// The file is a lit test that means llc to fail on this target.
    pub expects_failure: bool,
    /// No release is named, and the text shows that it is for a fork, or for an LLVM from before the oldest tables.
    is_foreign: bool,
}

impl Target {
    pub(super) fn new(triple: Triple, cpu: Option<String>, features: String) -> Target {
        Target {
            triple,
            cpu,
            features,
            frame_pointer: None,
            realigns_stack: false,
            expects_failure: false,
            is_foreign: false,
        }
    }

    /// The target as a function sees it that may have a CPU and features of its own.
    pub(super) fn machine(&self, own_cpu: Option<&str>, own_features: Option<&str>, options: &Options) -> Machine {
        let (isa, trust) = self.description(options);
        let (cpu, features) = (own_cpu.or(self.cpu.as_deref()), [own_features.unwrap_or(""), &self.features].join(","));
        Machine::new(isa, backend::for_description(isa), trust, &self.triple, cpu, features)
    }

    /// The description that serves best, and how far it can be trusted.
    pub(super) fn description(&self, options: &Options) -> (&'static Description, Trust) {
        if let Some(isa) = options.catalog.nearest(&self.triple, options.release.number()) {
            let foreign = Trust { coverage: Coverage::OtherRelease, is_newer: true };
            return (
                isa,
                if self.is_foreign && isa.origin() != Origin::Handwritten { foreign } else { options.trust(isa) },
            );
        }
        let standard = Description::standard(options.release.number());
        let is_newer = self.is_foreign || options.trust(standard).is_newer;
        (standard, Trust { coverage: Coverage::NoDescription, is_newer })
    }

    fn add_features(&mut self, features: &str) {
        let separator = if self.features.is_empty() { "" } else { "," };
        self.features.extend([separator, features]);
    }

    /// Applies the options that decide how code is generated.
    fn with(mut self, flags: &TargetFlags, options: &Options) -> Target {
        self.frame_pointer = FRAME_POINTER_KINDS.into_iter().find(|&kind| Some(kind) == flags.frame_pointer.as_deref());
        self.realigns_stack = flags.stack_realign.is_some();
        if let Some(isa) = options.catalog.nearest(&self.triple, options.release.number()) {
            for &(option, value, feature) in backend::for_description(isa).constants.features_of_options {
                if flags.iter().any(|given| given == (option, value)) {
                    self.add_features(feature);
                }
            }
        }
        self
    }

    fn is_same_machine(&self, other: &Target) -> bool {
        (&self.triple, &self.cpu, &self.features) == (&other.triple, &other.cpu, &other.features)
            && (self.frame_pointer, self.realigns_stack) == (other.frame_pointer, other.realigns_stack)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [self.cpu.as_deref().unwrap_or_default(), &self.features];
        write!(f, "{}", self.triple)?;
        for part in parts.iter().filter(|part| !part.is_empty()) {
            write!(f, " {part}")?;
        }
        Ok(())
    }
}

/// What decided a file's targets. It displays as a few words.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TargetSource {
    Flags,
    RunLines,
    Module,
    Configuration,
    /// The targets are alternatives, and each function is judged by the one that it fits best.
    Inferred,
    /// Nothing did, so only what all targets share is checked.
    Nothing,
}

impl fmt::Display for TargetSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            TargetSource::Flags => "flags",
            TargetSource::RunLines => "RUN lines",
            TargetSource::Module => "the IR module's triple",
            TargetSource::Configuration => "mirverify.toml",
            TargetSource::Inferred => "the opcodes and registers",
            TargetSource::Nothing => "nothing",
        })
    }
}

#[derive(Clone)]
pub(crate) struct Chosen {
    pub targets: Vec<Target>,
    pub source: TargetSource,
    pub abi: Abi,
    /// What cannot be checked for these targets.
    pub notes: Vec<Diagnostic>,
    /// With no release named, how many of the CPUs that the text names the descriptions lack.
    unknown_cpus: usize,
}

impl Chosen {
    /// Takes the targets for those of the release itself, whatever the text shows.
    pub fn natively(&self) -> Chosen {
        let targets = self.targets.iter().map(|target| Target { is_foreign: false, ..target.clone() }).collect();
        Chosen { targets, ..self.clone() }
    }

    /// How many triples and CPUs mean nothing to the release, so that checks are skipped.
    pub fn gaps(&self) -> usize {
        self.unknown_cpus + self.notes.iter().filter(|note| vet::is_gap(note)).count()
    }
}

pub(crate) fn choose(
    text: &str,
    outline: &Outline,
    module: Option<&Module>,
    names: &Names,
    script: &Script,
    options: &Options,
) -> Result<Chosen, Refusal> {
    let flags = &options.flags;
    let module_triple = module.and_then(|module| module.triple);
    let fallback = LazyCell::new(|| fallback_triples(text, outline, module_triple, options));
    // llc applies `-march` to whichever triple it would use otherwise.
    let triple_in = |flags: &TargetFlags| match (flags.triple.as_deref(), flags.arch.as_deref()) {
        (None, None) => None,
        (Some(triple), None) => Some(Triple::parse(triple)),
        (triple, Some(arch)) => Some(match triple.or(module_triple) {
            Some(triple) => Triple::parse(triple).with_march(arch),
            None => Triple::from_march(arch),
        }),
    };

    // Each candidate comes with the text that asks for it.
    let (source, candidates): (_, Vec<(Target, Span)>) = if let Some(triple) = triple_in(flags) {
        let expects_failure = script.expects_failure;
        let target = Target { expects_failure, ..Target::new(triple, Some(String::new()), String::new()) };
        (TargetSource::Flags, vec![(target.with(flags, options), Span::at(0))])
    } else if !script.runs.is_empty() {
        let candidates = script.runs.iter().map(|run| {
            let triple = triple_in(&run.flags).unwrap_or_else(|| match &*fallback {
                // llc compiles for its host, which we take to be the usual one.
                (_, TargetSource::Nothing) if !run.hides_triple => Triple::from_march("x86-64"),
                (triples, _) => triples[0].clone(),
            });
            let cpu = (!run.hides_cpu).then(|| run.flags.cpu.clone().unwrap_or_default());
            let features = run.flags.features.clone().unwrap_or_default();
            let target = Target { expects_failure: run.expects_failure, ..Target::new(triple, cpu, features) };
            (target.with(&run.flags, options), run.span)
        });
        (TargetSource::RunLines, candidates.collect())
    } else {
        let (triples, source) = &*fallback;
        let span = module_triple.map_or(Span::at(0), |triple| Span::of(triple, text));
        let candidates = triples.iter().map(|triple| Ok((configured_target(triple, options)?, span)));
        (*source, candidates.collect::<Result<_, _>>()?)
    };

    let without_own_cpu =
        LazyCell::new(|| (0..outline.functions.len()).filter(|&index| !has_own_cpu(module, names, index)).count());
    let abi = match source {
        TargetSource::RunLines => abi_of(script.runs.iter().map(|run| &run.flags)),
        _ => abi_of([flags]),
    };
    let mut chosen = Chosen { targets: Vec::new(), source, abi, notes: Vec::new(), unknown_cpus: 0 };
    let mut seen: Vec<Target> = Vec::new();
    let signs = if options.release.is_named() { None } else { Some(Signs::of(text, outline, module, script)) };
    for (mut target, span) in candidates {
        refine(&mut target, flags);
        if seen.contains(&target) {
            continue;
        }
        if seen.len() == MAX_TARGETS {
            let [triple, cpu] = [Setting::Triple, Setting::Cpu].map(|setting| options.interface.phrase(setting));
            return Err(Refusal::BadTarget(format!(
                "the RUN lines name more than {MAX_TARGETS} targets; choose one with {triple} and {cpu}"
            )));
        }
        seen.push(target.clone());
        let mut notes = Vec::new();
        if let Some(signs) = &signs {
            let unknown_cpus = vet::unknown_cpus(&target, &signs.own_cpus, options);
            target.is_foreign = signs.ancient_header.is_some() || dating::shows_fork(&target, &unknown_cpus, options);
            chosen.unknown_cpus += unknown_cpus.len();
            let own = signs.own_cpus.iter().find(|&cpu| target.is_foreign && unknown_cpus.iter().any(|it| it == cpu));
            notes.extend(own.map(|cpu| Diagnostic {
                functions_affected: outline.functions.len() - *without_own_cpu,
                ..vet::undescribed_cpu(cpu, Span::of(cpu, text), target.description(options).0)
            }));
        }
        for mut note in vet::target(&mut target, source, span, || *without_own_cpu > 0, options)? {
            let is_described = target.description(options).1.coverage != Coverage::NoDescription;
            note.functions_affected =
                vet::functions_affected(&note, is_described, outline.functions.len(), || *without_own_cpu);
            notes.push(note);
        }
        for note in notes {
            if !outline.functions.is_empty() && !chosen.notes.iter().any(|earlier| vet::repeats(&note, earlier)) {
                chosen.notes.push(note);
            }
        }
        match chosen.targets.iter_mut().find(|other| other.is_same_machine(&target)) {
            Some(other) => other.expects_failure |= target.expects_failure,
            None => chosen.targets.push(target),
        }
    }
    chosen.notes.extend(signs.and_then(|signs| signs.ancient_header).map(vet::ancient));
    Ok(chosen)
}

fn abi_of<'f>(runs: impl IntoIterator<Item = &'f TargetFlags>) -> Abi {
    let mut abi = Abi::default();
    for run in runs {
        abi.is_overridden |= run.target_abi.is_some();
        abi.relocation_models.push(run.relocation_model.clone());
    }
    abi.relocation_models.sort();
    abi.relocation_models.dedup();
    abi
}

/// The triples of a file whose flags and RUN lines give none. Only inference gives more than one.
fn fallback_triples(
    text: &str,
    outline: &Outline,
    in_module: Option<&str>,
    options: &Options,
) -> (Vec<Triple>, TargetSource) {
    if let Some(triple) = in_module {
        (vec![Triple::parse(triple)], TargetSource::Module)
    } else if let Some(triple) = &options.defaults.triple {
        (vec![Triple::parse(triple)], TargetSource::Configuration)
    } else if let Some(triples) = infer::triples(text, outline, options) {
        (triples, TargetSource::Inferred)
    } else {
        (vec![Triple::parse("unknown")], TargetSource::Nothing)
    }
}

/// The triple with the configured CPU and features, unless those are for another target: a folder may hold several.
fn configured_target(triple: &Triple, options: &Options) -> Result<Target, Refusal> {
    let TargetFlags { triple: default_triple, cpu, features, .. } = &options.defaults;
    let features = features.as_deref().unwrap_or_default();
    let describe = |triple: &Triple| options.catalog.nearest(triple, options.release.number());
    let is_meant = describe(triple).is_some_and(|description| match (default_triple, cpu) {
        (Some(default), _) => describe(&Triple::parse(default)) == Some(description),
        (None, Some(cpu)) => description.knows_cpu(cpu) || !options.catalog.iter().any(|other| other.knows_cpu(cpu)),
        (None, None) => vet::unknown_features(description, features).next().is_none(),
    });
    let (cpu, features) = if is_meant { (cpu.clone(), features.to_owned()) } else { (None, String::new()) };
    if let Some(cpu) = &cpu
        && options.flags.cpu.is_none()
    {
        vet::requested_cpu(cpu, triple, "mirverify.toml", options)?;
    }
    // With flags, a missing CPU means llc's default.
    let cpu = cpu.or_else(|| options.flags.features.is_some().then(String::new));
    Ok(Target::new(triple.clone(), cpu, features))
}

/// `--mcpu` replaces the CPU that was found, and `--mattr` has the last word on features.
fn refine(target: &mut Target, flags: &TargetFlags) {
    if flags.cpu.is_some() {
        target.cpu = flags.cpu.clone();
    }
    if let Some(features) = &flags.features {
        target.add_features(features);
    }
}

fn has_own_cpu(module: Option<&Module>, names: &Names, index: usize) -> bool {
    let attributes = module.and_then(|module| Some(module.attributes(names.ir(index, module)?)));
    attributes.iter().flatten().any(|attribute| attribute.key == "target-cpu")
}
