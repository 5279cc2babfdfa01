//! A whole file. It is opened for its targets and its release, checked function by function, and fixed.

mod allow;
mod assembly;
pub mod fix;
mod late;
mod merge;
mod module;
mod names;
mod omissions;
mod options;
mod pasted;
mod registry;
mod releases;
mod scalars;
mod setup;
mod targets;
mod text;

use std::hash::{Hash, Hasher};
use std::sync::OnceLock;

use mir::ir::Module;
use mir::lit::Script;
use mir::{Outline, Span};
use model::diagnostic::{Diagnostic, Report, Rule, Severity, drop_needless_notes};
use model::release::{Release, ReleaseChoice};
use model::{Function, Progress, release};
use rayon::prelude::*;
use rustc_hash::FxHasher;

use self::allow::Allowances;
pub use self::assembly::Assembly;
pub use self::names::Names;
pub use self::omissions::Omissions;
pub use self::options::Options;
pub use self::registry::{declared_kinds, declared_rules};
use self::setup::Setup;
pub use self::targets::{Target, TargetSource};
pub use self::text::decode;
use crate::{resolve, rules};

/// Less text than this is checked in the time that threads take to start.
pub const PARALLEL_FROM_BYTES: usize = 128 << 10;

pub struct File<'a> {
    pub text: &'a str,
    pub options: Options,
    pub outline: Outline,
    pub module: Option<Module<'a>>,
    pub names: Names,
    pub script: Script,
    /// Never empty.
    pub targets: Vec<Target>,
    pub target_source: TargetSource,
    /// False if the text as a whole is not MIR, so that checking its functions would only bury the cause.
    is_readable: bool,
    /// What opening the file has found.
    found_on_opening: Vec<Diagnostic>,
    /// The same with the faults of the IR, which most features have no need of.
    file_diagnostics: OnceLock<Vec<Diagnostic>>,
    allowances: Allowances,
    /// `None` only while the file is being opened.
    setup: Option<Setup>,
    others: releases::Others,
    /// What was found in each function on the way, if the text chose the release.
    found: Option<Vec<Vec<Diagnostic>>>,
}

/// Why a file cannot be checked with the options given. It is no fault of the machine code.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the file is larger than the limit of {} MiB", mir::MAX_FILE_SIZE >> 20)]
    TooLarge,
    #[error("{0}")]
    BadTarget(String),
    /// Assembly that cannot be read as it stands.
    #[error("{0}")]
    Assembly(String),
}

impl<'a> File<'a> {
    /// Finds the file's functions and targets. This checks none of the machine code, unless the text must choose
    /// the release.
    pub fn open(text: &'a str, options: &Options) -> Result<File<'a>, Refusal> {
        if text.len() > mir::MAX_FILE_SIZE {
            return Err(Refusal::TooLarge);
        }
        let outline = Outline::of(text);
        let (script, names) = (Script::read(text), Names::of(text, &outline));
        let rewriter = if options.flags.names_target() { None } else { script.rewriter.as_ref() };
        let mut found = Vec::new();
        let allowances = Allowances::read(text, &outline, options.registry, &mut found);
        // An error that is switched off must not keep the other rules from running, or a broken file would look clean.
        let obstacle = text::obstacle(text, &outline, &names, rewriter)
            .filter(|obstacle| obstacle.severity() == Severity::Note || is_wanted(obstacle, options, &allowances));
        let mut file = File {
            text,
            options: options.clone(),
            module: outline.module.map(|span| Module::skim(text, span)),
            outline,
            targets: Vec::new(),
            target_source: TargetSource::Nothing,
            is_readable: obstacle.is_none(),
            found_on_opening: found.into_iter().chain(obstacle).collect(),
            file_diagnostics: OnceLock::new(),
            allowances,
            names,
            script,
            setup: None,
            others: releases::Others::default(),
            found: None,
        };
        let (setup, found) = match options.release {
            ReleaseChoice::FromText if file.is_readable => {
                releases::choose(&file).map(|(setup, found)| (setup, Some(found)))?
            }
            release => (Setup::new(&file, release.number())?, None),
        };
        file.adopt(setup);
        Ok(File { found, ..file })
    }

    fn adopt(&mut self, setup: Setup) {
        let outdated = releases::outdated_lines(self, &setup);
        let (chosen, found) = (&setup.chosen, &mut self.found_on_opening);
        if self.is_readable {
            found.extend(outdated);
            found.extend_from_slice(&chosen.notes);
            found.extend(self.names.duplicates());
            found.extend(text::nothing_to_check(&self.outline));
            found.extend(text::scheduling_dag(self.text, &self.outline));
            found.extend(text::unended_marker(self.text, &self.names, setup.release()));
        }
        found.retain(|diagnostic| is_wanted(diagnostic, &self.options, &self.allowances));
        found.sort_by_key(|diagnostic| diagnostic.span.start);
        if chosen.targets.iter().all(|target| target.expects_failure) {
            // Merge-conflict markers are a mistake even in a test that expects llc to fail.
            let deliberate = found.iter_mut().filter(|diagnostic| diagnostic.rule.name != text::MERGE_CONFLICT.name);
            for diagnostic in deliberate {
                diagnostic.mark_expected();
            }
        }
        let rules = &self.options.rules;
        fix::spare_checks(&self.script, found, |rule| {
            rules.singles_out(rule) || rule.name == releases::OUTDATED_TEST.name
        });
        (self.targets, self.target_source) = (chosen.targets.clone(), chosen.source);
        self.setup = Some(Setup { is_on_trial: false, ..setup });
    }

    fn setup(&self) -> &Setup {
        self.setup.as_ref().expect("the file is open")
    }

    /// The release that the file is checked for.
    pub fn release(&self) -> Release {
        self.setup().release()
    }

    /// How far its functions show that the code has come, on a target whose last passes insert waits.
    pub fn shown_stage(&self) -> Progress {
        late::shown_stage(self, self.setup())
    }

    /// Whether every target has a description of this very release.
    pub fn is_described(&self) -> bool {
        self.setup().is_described()
    }

    /// Whether the diagnostic's rule is on, and no comment allows it.
    pub fn is_wanted(&self, diagnostic: &Diagnostic) -> bool {
        is_wanted(diagnostic, &self.options, &self.allowances)
    }

    /// Whether this is a test that cannot pass until it is upgraded.
    fn is_outdated(&self) -> bool {
        self.found_on_opening.iter().any(|found| found.rule.name == releases::OUTDATED_TEST.name)
    }

    /// Whether work on the functions gains from threads.
    pub fn is_worth_threads(&self) -> bool {
        self.text.len() >= PARALLEL_FROM_BYTES && self.outline.functions.len() > 1
    }

    /// Everything that is wrong with the file, in source order. A large file is shared out over rayon's threads.
    pub fn check(&self) -> Vec<Diagnostic> {
        let mut found = self.file_diagnostics().to_vec();
        let (functions, check) = (&self.outline.functions, |&span: &Span| self.check_function(span));
        if self.is_worth_threads() {
            // A few functions hold most of a file's code, and neighbours among them must not be one thread's share.
            found.par_extend(functions.par_iter().with_max_len(1).flat_map_iter(check));
        } else {
            found.extend(functions.iter().flat_map(check));
        }
        found.sort_by_key(|diagnostic| diagnostic.span.start);
        found
    }

    /// The part of [`Self::check`] that [`Self::check_function`] does not give.
    pub fn file_diagnostics(&self) -> &[Diagnostic] {
        self.file_diagnostics.get_or_init(|| {
            let mut found = module::faults(self);
            found.retain(|diagnostic| self.is_wanted(diagnostic));
            if self.targets.iter().all(|target| target.expects_failure) {
                for diagnostic in &mut found {
                    diagnostic.mark_expected();
                }
            }
            found.extend_from_slice(&self.found_on_opening);
            found.sort_by_key(|diagnostic| diagnostic.span.start);
            found
        })
    }

    /// False if the text as a whole is not MIR. [`Self::file_diagnostics`] then says why.
    pub fn is_readable(&self) -> bool {
        self.is_readable
    }

    /// Checks one of the [`Outline::functions`] for every target, and keeps what the user wants reported.
    pub fn check_function(&self, span: Span) -> Vec<Diagnostic> {
        if !self.is_readable {
            return Vec::new();
        }
        let found = match self.reusable_findings(span) {
            Some(found) => found.to_vec(),
            None => self.find(self.setup(), span),
        };
        self.for_user(span, found)
    }

    /// Like [`Self::check_function`], and also gives the model for the first target.
    pub fn check_parsed<'f>(&'f self, syntax: &'f mir::Function) -> (Function<'f>, Vec<Diagnostic>) {
        let (function, found) = self.find_in(self.setup(), syntax);
        (function, if self.is_readable { self.for_user(syntax.span, found) } else { Vec::new() })
    }

    /// Keeps the findings of a function that the user wants, and adds advice to them.
    fn for_user(&self, span: Span, mut found: Vec<Diagnostic>) -> Vec<Diagnostic> {
        releases::explain(self, &mut found);
        releases::add_hints(self, span, &mut found);
        releases::warn_of_added_checks(self, span, &mut found);
        found.retain(|diagnostic| self.is_wanted(diagnostic));
        drop_needless_notes(&mut found);
        // Class numbers differ between releases, so renumber the inline-asm flags to match the upgraded CHECK lines.
        let follows_checks = |rule: &Rule| rule.name == rules::INLINE_ASM_CLASS.name && self.is_outdated();
        fix::spare_checks(&self.script, &mut found, |rule| {
            self.options.rules.singles_out(rule) || follows_checks(rule)
        });
        found
    }

    /// What was found in a function while the file's release was being chosen, if that can stand as the result.
    ///
    /// Those trial checks skip the costly "did you mean" suggestions, so findings that could have one are not reused.
    fn reusable_findings(&self, span: Span) -> Option<&[Diagnostic]> {
        let index = self.outline.functions.binary_search(&span).ok()?;
        let found = &self.found.as_ref()?[index];
        let may_need_suggestion = |it: &Diagnostic| {
            let is_parser_error = it.severity() == Severity::Error && it.llc_reports.is_empty();
            is_parser_error || it.rule.name == resolve::UNDESCRIBED_NAME.name
        };
        if found.iter().any(may_need_suggestion) { None } else { Some(found) }
    }

    /// Like [`Self::check_function`], but with every error, wanted or not, and with no advice on other releases.
    pub fn raw_findings(&self, span: Span) -> Vec<Diagnostic> {
        self.find(self.setup(), span)
    }

    /// What is wrong with a function in one release. Even unwanted errors are kept, as they tell releases apart.
    fn find(&self, setup: &Setup, span: Span) -> Vec<Diagnostic> {
        self.find_in(setup, &self.parse_for(setup, span)).1
    }

    /// The brief parse skips routine entries of `registers:`. An older release must see them to refuse `flags`.
    fn parse_for(&self, setup: &Setup, span: Span) -> mir::Function {
        if release::REGISTERS_HAVE_FLAGS.contains(setup.options.release.number()) {
            mir::Function::parse_briefly(self.text, span)
        } else {
            mir::Function::parse(self.text, span)
        }
    }

    fn find_in<'f>(&'f self, setup: &Setup, syntax: &'f mir::Function) -> (Function<'f>, Vec<Diagnostic>) {
        let for_target = |target: &Target| {
            let (function, found) = self.analyse_for(setup, syntax, target);
            let mut found = scalars::review(self.text, syntax, found);
            found.retain(|found| found.severity() == Severity::Error || self.is_wanted(found));
            if target.expects_failure {
                for diagnostic in &mut found {
                    diagnostic.mark_expected();
                }
            }
            (function, found)
        };
        let targets = &setup.chosen.targets;
        let (function, first) = for_target(&targets[0]);
        let by_target = [first].into_iter().chain(targets[1..].iter().map(|target| for_target(target).1));
        let found = match setup.chosen.source {
            TargetSource::Inferred => merge::most_lenient(by_target),
            _ => merge::across_targets(targets, by_target),
        };
        (function, found)
    }

    /// For each of the [`Outline::functions`], a hash of all that [`Self::check_function`] depends on but the options.
    pub fn fingerprints(&self) -> Vec<u64> {
        let mut shared = FxHasher::default();
        (self.outline.module.map(|span| &self.text[span]), &self.targets, self.is_readable, self.release())
            .hash(&mut shared);
        (
            self.script.check_prefixes.is_empty(),
            self.is_outdated(),
            self.shown_stage() as u8,
            &self.setup().chosen.abi,
            self.targets.iter().map(|target| self.abi(target)).collect::<Vec<_>>(),
        )
            .hash(&mut shared);
        let block_addresses = std::cell::LazyCell::new(|| {
            let mut hasher = FxHasher::default();
            for line in self.text.lines().filter(|line| line.contains("blockaddress")) {
                line.hash(&mut hasher);
            }
            hasher.finish()
        });
        let mut names_so_far = FxHasher::default();
        let fingerprint = |(name, &function): (Option<&str>, &Span)| {
            let mut hasher = shared.clone();
            // The indentation of the first key is not part of the span.
            let start = self.text[..function.start as usize].rfind('\n').map_or(0, |newline| newline + 1);
            let text = &self.text[start..function.end as usize];
            text.hash(&mut hasher);
            // Without a module, the only globals are the functions so far.
            name.hash(&mut names_so_far);
            if self.module.is_none() && (text.contains('@') || text.contains("callee:")) {
                names_so_far.finish().hash(&mut hasher);
            }
            // Any function may take the address of a block.
            if text.contains("ir-block-address-taken") {
                (*block_addresses).hash(&mut hasher);
            }
            // A comment may stand above its function.
            for rule in self.allowances.covering(function) {
                rule.hash(&mut hasher);
            }
            hasher.finish()
        };
        self.names.iter().zip(&self.outline.functions).map(fingerprint).collect()
    }

    /// The model of a function for one target, and its faults in source order.
    pub fn analyse<'f>(&'f self, syntax: &'f mir::Function, target: &Target) -> (Function<'f>, Vec<Diagnostic>) {
        let (function, mut found) = self.analyse_for(self.setup(), syntax, target);
        drop_needless_notes(&mut found);
        (function, found)
    }

    fn analyse_for<'f>(
        &'f self,
        setup: &Setup,
        syntax: &'f mir::Function,
        target: &Target,
    ) -> (Function<'f>, Vec<Diagnostic>) {
        let mut report = Report::default();
        let mut function = self.resolve_for(setup, self.text, syntax, target, &mut report);
        late::settle_stage(self, setup, &mut function, &mut report);
        rules::run(&function, &mut report);
        let mut found = report.finish(&function);
        late::check_inline_asm(self, setup, &function, target, &mut found);
        if function.machine.may_differ() {
            releases::soften(&mut found, &function);
        }
        (function, found)
    }

    /// llc's `-target-abi`, if the RUN lines for the target's triple agree on it.
    fn abi(&self, target: &Target) -> Option<&str> {
        let flags = &self.options.flags;
        if flags.target_abi.is_some() || flags.names_target() {
            return flags.target_abi.as_deref();
        }
        let all = self.script.runs.iter().map(|run| &run.flags);
        let own = all.filter(|run| run.triple.as_ref().is_none_or(|triple| triple == target.triple.as_str()));
        let mut values = own.map(|run| run.target_abi.as_deref());
        values.next().flatten().filter(|&first| values.all(|value| value == Some(first)))
    }

    /// Calls `read` with the model of one of the [`Outline::functions`], for the first target.
    pub fn with_function<T>(&self, span: Span, read: impl for<'f> FnOnce(&'f Function<'f>) -> T) -> T {
        let syntax = mir::Function::parse(self.text, span);
        read(&self.resolve(&syntax, &self.targets[0]))
    }

    /// The model alone, with no rule run.
    pub fn resolve<'f>(&'f self, syntax: &'f mir::Function, target: &Target) -> Function<'f> {
        self.resolve_into(syntax, target, &mut Report::default())
    }

    /// Like [`Self::resolve`], and adds to `report` what llc's parser would refuse.
    pub fn resolve_into<'f>(&'f self, syntax: &'f mir::Function, target: &Target, report: &mut Report) -> Function<'f> {
        self.resolve_for(self.setup(), self.text, syntax, target, report)
    }

    /// `text` is the file's own, or a function of it that was written again.
    fn resolve_for<'f>(
        &'f self,
        setup: &Setup,
        text: &'f str,
        syntax: &'f mir::Function,
        target: &Target,
        report: &mut Report,
    ) -> Function<'f> {
        self.with_context(setup, text, syntax, target, |context| resolve::function(context, syntax, report))
    }

    /// What is wrong with the keys of a header, for the first target.
    fn find_in_header(&self, setup: &Setup, header: Span) -> Vec<Diagnostic> {
        let (syntax, mut report) = (self.parse_for(setup, header), Report::default());
        let function = self.with_context(setup, self.text, &syntax, &setup.chosen.targets[0], |context| {
            resolve::header(context, &syntax, &mut report)
        });
        report.finish(&function)
    }

    fn with_context<'f, T>(
        &'f self,
        setup: &Setup,
        text: &'f str,
        syntax: &'f mir::Function,
        target: &Target,
        resolve: impl FnOnce(&resolve::Context<'f, '_>) -> T,
    ) -> T {
        let is_own_text = std::ptr::eq(text, self.text);
        let context = resolve::Context {
            text,
            module: self.module.as_ref(),
            unnamed_ir: &|| {
                self.names.ir(self.outline.functions.binary_search(&syntax.span).ok()?, self.module.as_ref()?)
            },
            release: setup.options.release,
            catalog: &self.options.catalog,
            triple_is_known: setup.chosen.source != TargetSource::Inferred,
            rules: &self.options.rules,
            interface: self.options.interface,
            progress: if self.allowances.declare_final(syntax.span) { Progress::Final } else { self.options.stage },
            frame_pointer: target.frame_pointer,
            realigns_stack: target.realigns_stack,
            dumped: self.options.dumped,
            suggests: !setup.is_on_trial,
            abi: self.abi(target),
            machine: &|cpu, features| setup.machine(target, cpu, features),
            function_named: &|name| {
                self.names.position(name).filter(|_| is_own_text).map(|index| self.outline.functions[index])
            },
        };
        resolve(&context)
    }
}

fn is_wanted(diagnostic: &Diagnostic, options: &Options, allowances: &Allowances) -> bool {
    options.rules.wants(diagnostic) && !allowances.cover(diagnostic)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fingerprint_changes_with_what_its_function_depends_on() {
        let options = Options::default();
        let second = |text: &str| File::open(text, &options).unwrap().fingerprints()[1];
        let text = "# RUN: llc -mtriple=amdgcn %s\n---\nname: f\nalignment: 1\n...\n---\nname: g # @f\n";
        let after = |old, new| second(&text.replace(old, new));
        assert_eq!(after("alignment: 1", "alignment: 128"), second(text));
        assert_ne!(after("amdgcn", "x86_64"), second(text));
        assert_ne!(after("name: f", "name: e"), second(text));
        assert_ne!(after("%s", "-relocation-model=pic %s"), second(text));
        assert_ne!(after("...", "...\n# mirverify: allow(syntax)"), second(text));

        let text = "---\nname: f # \n...\n---\nname: g # ir-block-address-taken\n";
        assert_ne!(second(&text.replace("f # ", "f # blockaddress")), second(text));
    }
}
