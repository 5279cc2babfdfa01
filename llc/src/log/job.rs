//! Has llc compile a module, and reads the log as it is written.

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::ExitStatus;

use verifier::{Options, Refusal};

use super::selected::Selected;
use super::surroundings::{STARTING_OPTIONS, option_name};
use super::{Log, Pass, Section};
use crate::{Llc, Unusable};

const STOPPING_OPTIONS: [&str; 2] = ["stop-before", "stop-after"];

/// To see whether a pass has changed a function, llc prints it twice. These run often, and never change it.
const ANALYSES: &str = "edge-bundles gisel-known-bits gisel-value-tracking \
    lazy-machine-block-freq liveregmatrix livestacks machine-block-freq machine-cycles \
    machine-domfrontier machine-loops machine-opt-remark-emitter machine-register-class-info machine-trace-metrics \
    machine-uniformity machinedomtree machinepostdomtree reaching-defs-analysis slot-indexes slotindexes \
    spill-code-placement virtregmap";

/// One compilation.
pub struct Job<'a> {
    pub llc: &'a Llc,
    /// IR, bitcode or MIR.
    pub input: &'a Path,
    /// For llc.
    pub options: Vec<String>,
    /// `None` asks for the dumps of all.
    pub function: Option<&'a str>,
}

#[derive(Debug, thiserror::Error)]
pub enum JobError {
    #[error(transparent)]
    Unusable(#[from] Unusable),
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// How llc ended.
pub enum Ending {
    /// It did its job, or a finding says why not.
    Reported,
    /// With its first error.
    Failed(String),
    TimedOut,
}

impl Job<'_> {
    /// Hands `take` each section of the log, with the number of functions in the module if that is known. `copy` gets
    /// the log's text.
    pub fn run(
        &self,
        options: &Options,
        copy: &mut dyn Write,
        mut take: impl FnMut(Section, Option<usize>),
    ) -> Result<Ending, JobError> {
        let selected = self.select()?;
        let (functions, triple) =
            (selected.as_ref().map(Selected::function_count), selected.as_ref().and_then(Selected::triple));
        let mut target = self.options_without(&[]);
        if !self.has(&["mtriple", "march"]) {
            target.extend(triple.map(|triple| format!("-mtriple={triple}")));
        }
        // The log starts with llc's command line, so that a saved copy still gives its target and release.
        let command =
            format!("llc{} {}\n", self.release()?.map_or(String::new(), |it| format!("-{it}")), target.join(" "));
        let arguments = [self.options_without(&[]), self.printing_options(&target)?, self.file_arguments("-")].concat();

        let (mut log, mut has_failure) = (Log { selected, ..Log::new(options) }, false);
        let mut hand_on = |sections: Vec<Section>| {
            for section in sections {
                has_failure |= section.excerpt.crash.is_some() || !section.excerpt.reports.is_empty();
                take(section, functions);
            }
        };
        let mut stream = BufReader::new(self.llc.stream(&arguments, b"")?);
        let (mut line, mut first_error) = (command.into_bytes(), None);
        let mut has_stack_dump = false;
        while !line.is_empty() {
            copy.write_all(&line)?;
            hand_on(log.feed(&line)?);
            first_error = first_error.or_else(|| error_in(&line));
            has_stack_dump |= line.starts_with(b"Stack dump:");
            line.clear();
            stream.read_until(b'\n', &mut line)?;
        }
        let status = stream.into_inner().finish()?.status;
        if let Some(status) = status.filter(|status| !status.success() && first_error.is_none() && !has_stack_dump) {
            let words = self.post_mortem(status)?;
            copy.write_all(words.as_bytes())?;
            hand_on(log.feed(words.as_bytes())?);
        }
        hand_on(log.finish()?);
        Ok(match status {
            None => Ending::TimedOut,
            Some(status) if status.success() || has_failure => Ending::Reported,
            Some(status) => Ending::Failed(first_error.unwrap_or_else(|| status.to_string())),
        })
    }

    /// llc's arguments that print the code which `pass` is given, if it is not the input itself, and its options that
    /// then run the pass on that code.
    pub fn isolating(&self, pass: &Pass) -> Option<(Option<Vec<String>>, Vec<String>)> {
        if self.has(&["run-pass", "passes"]) {
            return Some((None, self.options_without(&[])));
        }
        let name = pass.argument.as_ref()?;
        let stop = vec![format!("-stop-before={}", pass.name()), "-simplify-mir".to_owned()];
        let cutting = [self.options_without(&STOPPING_OPTIONS), stop, self.file_arguments("-")].concat();
        let mut running = self.options_without(&[&STARTING_OPTIONS[..], &STOPPING_OPTIONS, &["x"]].concat());
        running.push(format!("-{}={name}", if self.has(&["enable-new-pm"]) { "passes" } else { "run-pass" }));
        Some((Some(cutting), running))
    }

    /// The module with its code as selected, or for MIR as llc reads it. `None` if llc fails, as it will again in the
    /// run that shows why.
    fn select(&self) -> Result<Option<Selected>, JobError> {
        let folder = tempfile::tempdir()?;
        let file = folder.path().join("selected.mir");
        let mut arguments = self.options_without(&[&STARTING_OPTIONS[..], &STOPPING_OPTIONS, &["filetype"]].concat());
        arguments.push(if self.takes_mir() { "-run-pass=none" } else { "-stop-after=finalize-isel" }.to_owned());
        arguments.push("-simplify-mir".to_owned());
        arguments.extend(self.file_arguments(&file.to_string_lossy()));
        let status = self.llc.spawn(&arguments, b"")?.finish()?.status;
        let is_usable = status.as_ref().is_some_and(ExitStatus::success)
            && file.metadata().is_ok_and(|file| file.len() <= mir::MAX_FILE_SIZE as u64);
        Ok(if is_usable { Some(Selected::new(String::from_utf8_lossy(&std::fs::read(file)?).into())) } else { None })
    }

    /// What a shell and a stack dump would say of an llc that has ended with neither. It is run once more for that.
    fn post_mortem(&self, status: ExitStatus) -> Result<String, JobError> {
        let mut words = if status.code().is_none() { format!("\nllc failed due to {status}\n") } else { String::new() };
        let arguments =
            [self.options_without(&[]), vec!["-debug-pass=Executions".to_owned()], self.file_arguments("-")].concat();
        let output = self.llc.spawn(&arguments, b"")?.finish()?;
        let said = String::from_utf8_lossy(&output.stderr);
        let last = said.lines().rev().find_map(|line| line.split_once(" Executing Pass '")).map(|(_, rest)| rest);
        if let Some((pass, function)) = last.and_then(|rest| rest.strip_suffix("'...")?.split_once("' on Function '"))
            && output.status == Some(status)
        {
            words += &format!("Running pass '{pass}' on function '@{function}'\n");
        }
        Ok(words)
    }

    fn release(&self) -> Result<Option<u32>, JobError> {
        let said = self.llc.spawn(&["--version"], b"")?.finish()?.stdout;
        let said = String::from_utf8_lossy(&said);
        Ok(said.split_once("LLVM version ").and_then(|(_, version)| version.split('.').next()?.parse().ok()))
    }

    /// `target` has the options that choose the pipeline with no module.
    fn printing_options(&self, target: &[String]) -> Result<Vec<String>, JobError> {
        // The `quiet` form is no quicker, and does not show which run of a pass a dump is of.
        let mut options = vec!["-print-changed".to_owned()];
        options.extend(self.function.map(|name| format!("-filter-print-funcs={name}")));
        if self.takes_mir() {
            // `-print-changed` does not print the input of the first pass, so that dump is asked for separately.
            let first = self.value_of(&["run-pass", "start-before"]).and_then(|passes| passes.split(',').next());
            options.push(first.map_or("-print-before-all".to_owned(), |pass| format!("-print-before={pass}")));
        } else if !self.has(&["enable-new-pm", "filter-passes"]) {
            let listing = [target, &["-debug-pass=Arguments", "-o", "-"].map(str::to_owned)].concat();
            let said = self.llc.spawn(&listing, b"")?.finish()?.stderr;
            if let Some(all) = String::from_utf8_lossy(&said).lines().find_map(|it| it.strip_prefix("Pass Arguments:"))
            {
                let names = all.split_whitespace().map(|word| word.trim_start_matches('-'));
                // Those before instruction selection work on the IR.
                let names = names.skip_while(|name| !name.ends_with("-isel") && !name.ends_with("translator"));
                let mut names = Vec::from_iter(names.filter(|&name| !ANALYSES.split(' ').any(|known| known == name)));
                names.sort_unstable();
                names.dedup();
                // The empty name stands for the passes that have none.
                options.push(format!("-filter-passes=,{}", names.join(",")));
            }
        }
        Ok(options)
    }

    /// The arguments that name the input and the output.
    fn file_arguments(&self, output: &str) -> Vec<String> {
        let input = self.input.to_string_lossy();
        let input = if input.starts_with('-') { format!("./{input}") } else { input.into_owned() };
        vec![input, "-o".to_owned(), output.to_owned()]
    }

    fn takes_mir(&self) -> bool {
        self.value_of(&["x"]).map_or(self.input.extension().is_some_and(|it| it == "mir"), |language| language == "mir")
    }

    fn has(&self, names: &[&str]) -> bool {
        self.options.iter().any(|word| names.contains(&option_name(word)))
    }

    fn value_of(&self, names: &[&str]) -> Option<&str> {
        let position = self.options.iter().position(|word| names.contains(&option_name(word)))?;
        let attached = self.options[position].split_once('=').map(|(_, value)| value);
        attached.or(self.options.get(position + 1).map(String::as_str))
    }

    /// The user's options, less `-o` and others that take a value.
    fn options_without(&self, names: &[&str]) -> Vec<String> {
        let (mut kept, mut words) = (Vec::new(), self.options.iter());
        while let Some(word) = words.next() {
            if option_name(word) != "o" && !names.contains(&option_name(word)) {
                kept.push(word.clone());
            } else if !word.contains('=') {
                words.next();
            }
        }
        kept
    }
}

/// Reads `error: words`, or `llc: words`.
fn error_in(line: &[u8]) -> Option<String> {
    let first_word = line.split(|&byte| byte == b' ').next()?;
    let is_of_llc = first_word.ends_with(b":") && memchr::memmem::find(first_word, b"llc").is_some();
    let is_error = first_word == b"error:" || (is_of_llc && memchr::memmem::find(line, b"warning: ").is_none());
    is_error.then(|| String::from_utf8_lossy(line).trim_end().to_owned())
}
