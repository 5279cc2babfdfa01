//! A whole file: its targets, its RUN lines and its comments, and its functions ready to be checked one by one.

mod allow;
pub mod fix;
pub mod graph;
mod lit;
mod llc_options;
mod merge;
mod names;
mod omissions;
mod options;
pub mod print;
mod registry;
mod targets;
mod text;

use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use mir::ir::Module;
use mir::{Outline, Span};
use rayon::prelude::*;
use rustc_hash::FxHasher;

use self::allow::Allowances;
use self::lit::Script;
pub use self::llc_options::LlcOptions;
use self::names::Names;
pub use self::omissions::Omissions;
pub use self::options::{Options, TargetFlags};
pub use self::registry::UnknownRule;
pub use self::targets::{Target, TargetSource};
pub use self::text::decode;
use crate::diagnostic::{Diagnostic, Report, Severity, drop_needless_notes};
use crate::model::{Function, Machine};
use crate::{release, resolve, rules};

/// Less text than this is checked in the time that threads take to start.
const PARALLEL_FROM_BYTES: usize = 128 << 10;

pub struct File<'a> {
    pub text: &'a str,
    pub options: &'a Options,
    pub outline: Outline,
    pub module: Option<Module<'a>>,
    /// Never empty.
    pub targets: Vec<Target>,
    pub target_source: TargetSource,
    /// False if the text as a whole is not MIR, so that checking its functions would only bury the cause.
    is_readable: bool,
    file_diagnostics: Vec<Diagnostic>,
    allowances: Allowances,
    names: Names,
    /// For each of [`Self::targets`], the machine of the functions that have no CPU or features of their own.
    machines: Vec<(Target, OnceLock<Arc<Machine>>)>,
}

/// Why a file cannot be checked with the options given. It is no fault of the machine code.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the file is larger than the limit of {} MiB", mir::MAX_FILE_SIZE >> 20)]
    TooLarge,
    #[error("{0}")]
    BadTarget(String),
}

impl<'a> File<'a> {
    /// Finds the file's functions and targets. This checks none of the machine code.
    pub fn open(text: &'a str, options: &'a Options) -> Result<File<'a>, Refusal> {
        File::open_as_llc(text, options, &LlcOptions::default())
    }

    /// Like [`Self::open`], with those of llc's options that [`Options::flags`] has no room for.
    pub fn open_as_llc(text: &'a str, options: &'a Options, llc: &LlcOptions) -> Result<File<'a>, Refusal> {
        if text.len() > mir::MAX_FILE_SIZE {
            return Err(Refusal::TooLarge);
        }
        let outline = Outline::of(text);
        let module = outline.module.map(|span| Module::skim(text, span));
        let script = Script::read(text);
        let names = Names::of(text, &outline);
        let chosen = targets::choose(text, &outline, module.as_ref(), &names, &script, llc, options)?;
        chosen.targets.iter().try_for_each(|target| options.check_description(&target.triple))?;

        let rewriter = script.rewriter.as_ref().filter(|_| !options.flags.names_target());
        let mut found = Vec::new();
        let allowances = Allowances::read(text, &outline, &mut found);
        // An error that is switched off must not keep the other rules from running, or a broken file would look clean.
        let obstacle = text::obstacle(text, &outline, &names, rewriter)
            .filter(|obstacle| obstacle.severity() == Severity::Note || is_wanted(obstacle, options, &allowances));
        let is_readable = obstacle.is_none();
        found.extend(obstacle);
        if is_readable {
            found.extend(chosen.notes);
            found.extend(names.duplicates());
        }
        found.retain(|diagnostic| is_wanted(diagnostic, options, &allowances));
        found.sort_by_key(|diagnostic| diagnostic.span.start);
        if chosen.targets.iter().all(|target| target.expects_failure) {
            // No test means to hold the remains of a merge.
            let deliberate = found.iter_mut().filter(|diagnostic| diagnostic.rule.name != text::MERGE_CONFLICT.name);
            deliberate.for_each(Diagnostic::mark_expected);
        }
        Ok(File {
            text,
            options,
            outline,
            module,
            machines: chosen.targets.iter().map(|target| (target.clone(), OnceLock::new())).collect(),
            targets: chosen.targets,
            target_source: chosen.source,
            is_readable,
            file_diagnostics: found,
            allowances,
            names,
        })
    }

    /// Everything that is wrong with the file, in source order. A large file is shared out over rayon's threads.
    pub fn check(&self) -> Vec<Diagnostic> {
        let mut found = self.file_diagnostics.clone();
        let (functions, check) = (&self.outline.functions, |&span: &Span| self.check_function(span));
        if self.text.len() < PARALLEL_FROM_BYTES {
            found.extend(functions.iter().flat_map(check));
        } else {
            found.par_extend(functions.par_iter().flat_map_iter(check));
        }
        found.sort_by_key(|diagnostic| diagnostic.span.start);
        found
    }

    /// The part of [`Self::check`] that [`Self::check_function`] does not give. It costs nothing.
    pub fn file_diagnostics(&self) -> &[Diagnostic] {
        &self.file_diagnostics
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
        // An older release must be shown the key that it does not know.
        let is_brief = release::REGISTERS_HAVE_FLAGS.contains(self.options.release);
        let syntax = if is_brief { mir::Function::parse_briefly } else { mir::Function::parse }(self.text, span);
        let by_target = self.targets.iter().map(|target| {
            let mut found = self.examine(&syntax, target).1;
            found.retain(|diagnostic| is_wanted(diagnostic, self.options, &self.allowances));
            drop_needless_notes(&mut found);
            if target.expects_failure {
                found.iter_mut().for_each(Diagnostic::mark_expected);
            }
            found
        });
        match self.target_source {
            TargetSource::Inferred => merge::most_lenient(by_target),
            _ => merge::across_targets(&self.targets, by_target),
        }
    }

    /// For each of the [`Outline::functions`], a hash of all that [`Self::check_function`] depends on but the options.
    pub fn fingerprints(&self) -> Vec<u64> {
        let mut shared = FxHasher::default();
        (self.outline.module.map(|span| &self.text[span]), &self.targets, self.is_readable).hash(&mut shared);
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
            // A comment may stand above its function.
            self.allowances.covering(function).for_each(|rule| rule.hash(&mut hasher));
            hasher.finish()
        };
        self.names.iter().zip(&self.outline.functions).map(fingerprint).collect()
    }

    /// The model of a function for one target, and its faults in source order.
    pub fn analyse<'f>(&'f self, syntax: &'f mir::Function, target: &Target) -> (Function<'f>, Vec<Diagnostic>) {
        let (function, mut found) = self.examine(syntax, target);
        drop_needless_notes(&mut found);
        (function, found)
    }

    fn examine<'f>(&'f self, syntax: &'f mir::Function, target: &Target) -> (Function<'f>, Vec<Diagnostic>) {
        let mut report = Report::default();
        let function = self.resolve_into(syntax, target, &mut report);
        rules::run(&function, &mut report);
        let diagnostics = report.finish(&function);
        (function, diagnostics)
    }

    fn machine(&self, target: &Target, own_cpu: Option<&str>, own_features: Option<&str>) -> Arc<Machine> {
        let make = || Arc::new(target.machine(own_cpu, own_features, self.options));
        match self.machines.iter().find(|(known, _)| known == target) {
            Some((_, shared)) if own_cpu.or(own_features).is_none() => shared.get_or_init(make).clone(),
            _ => make(),
        }
    }

    /// The model alone, with no rule run.
    pub fn resolve<'f>(&'f self, syntax: &'f mir::Function, target: &Target) -> Function<'f> {
        self.resolve_into(syntax, target, &mut Report::default())
    }

    fn resolve_into<'f>(&'f self, syntax: &'f mir::Function, target: &Target, report: &mut Report) -> Function<'f> {
        let context = resolve::Context {
            text: self.text,
            module: self.module.as_ref(),
            release: self.options.release,
            triple_is_known: self.target_source != TargetSource::Inferred,
            rules: &self.options.rules,
            is_declared_final: self.options.rules.assumes_final() || self.allowances.declare_final(syntax.span),
            frame_pointer: target.frame_pointer,
            machine: &|cpu, features| self.machine(target, cpu, features),
            function_named: &|name| self.names.position(name).map(|index| self.outline.functions[index]),
        };
        resolve::function(&context, syntax, report)
    }
}

fn is_wanted(diagnostic: &Diagnostic, options: &Options, allowances: &Allowances) -> bool {
    options.rules.contains(diagnostic.rule) && !allowances.cover(diagnostic)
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
        assert_ne!(after("...", "...\n# mirverify: allow(syntax)"), second(text));
    }
}
