//! Where the dumps of a command come from: a log, or an llc that is run for them.

use std::ffi::OsString;
use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::{Args, ValueHint, value_parser};
use llc::Llc;
use llc::log::{Ending, Job, Log, Section};
use verifier::Options;

use crate::status_line::StatusLine;

#[derive(Args)]
#[group(id = "origin")]
pub struct Arguments {
    /// Have this llc compile the input, which is IR, bitcode or MIR [env: MIRVERIFY_LLC]
    #[arg(long, value_name = "PATH", value_hint = ValueHint::ExecutablePath)]
    llc: Option<OsString>,
    /// Stop that llc after this long [default: never]
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u64).range(1..))]
    llc_timeout: Option<u64>,
    /// Keep that llc's log, to which the line numbers refer, in this new file
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    save_log: Option<PathBuf>,
    /// Options for that llc
    #[arg(last = true, value_name = "LLC_OPTIONS")]
    options: Vec<String>,
}

pub struct Origin<'a> {
    arguments: &'a Arguments,
    input: &'a Path,
    llc: Option<Llc>,
}

impl<'a> Origin<'a> {
    /// An llc that only the environment names is run on nothing but IR and bitcode, unless it is given options.
    pub fn new(arguments: &'a Arguments, input: &'a Path) -> anyhow::Result<Origin<'a>> {
        let Arguments { llc, llc_timeout, save_log, options } = arguments;
        let is_ir = input.extension().is_some_and(|extension| extension == "ll" || extension == "bc");
        let needs_llc = !options.is_empty() || llc_timeout.is_some() || save_log.is_some();
        let is_wanted = is_ir || needs_llc || llc.is_some();
        let llc = Llc::chosen(llc.clone().map(PathBuf::from), llc_timeout.unwrap_or(u64::MAX)).filter(|_| is_wanted);
        ensure!(
            llc.is_some() || !(is_ir || needs_llc),
            "name the llc that is to compile {} with --llc=PATH",
            input.display()
        );
        ensure!(llc.is_none() || input.as_os_str() != "-", "llc is run more than once, so its input must be a file");
        Ok(Origin { arguments, input, llc })
    }

    /// `None` if the input is a log.
    pub fn job<'j>(&'j self, options: &Options, function: Option<&'j str>) -> Option<Job<'j>> {
        let flags = &options.flags;
        let target =
            [("mtriple", &flags.triple), ("march", &flags.arch), ("mcpu", &flags.cpu), ("mattr", &flags.features)];
        let target = target.into_iter().filter_map(|(name, value)| Some(format!("-{name}={}", value.as_ref()?)));
        let options = target.chain(self.arguments.options.iter().cloned()).collect();
        Some(Job { llc: self.llc.as_ref()?, input: self.input, options, function })
    }

    /// What findings call the log.
    pub fn log_name(&self) -> &Path {
        match &self.arguments.save_log {
            Some(path) => path,
            None if self.llc.is_some() => Path::new("<log>"),
            None => self.input,
        }
    }

    /// Hands `take` each section. The result says why llc stopped early, if no finding does.
    pub fn read(
        &self,
        options: &Options,
        function: Option<&str>,
        mut take: impl FnMut(Section),
    ) -> anyhow::Result<Option<String>> {
        let mut progress = Progress { line: StatusLine::new(true), functions: 0 };
        let Some(job) = self.job(options, function) else {
            super::read_named(self.input, Log::new(options), |section| {
                progress.show(&section, None);
                take(section);
            })?;
            return Ok(None);
        };
        fs::metadata(self.input).with_context(|| self.input.display().to_string())?;
        let mut copy: Box<dyn Write> = match &self.arguments.save_log {
            Some(path) => {
                Box::new(BufWriter::new(fs::File::create_new(path).with_context(|| path.display().to_string())?))
            }
            None => Box::new(io::sink()),
        };
        progress.line.set("llc is selecting instructions");
        let ending = job.run(options, &mut copy, |section, functions| {
            progress.show(&section, if function.is_none() { functions } else { None });
            take(section);
        })?;
        copy.flush()?;
        Ok(match ending {
            Ending::Reported => None,
            Ending::Failed(words) => Some(format!("llc failed: {words}")),
            Ending::TimedOut => Some("llc was stopped, as its time was up".to_owned()),
        })
    }
}

struct Progress {
    line: StatusLine,
    /// How many functions the log has shown so far.
    functions: usize,
}

impl Progress {
    fn show(&mut self, section: &Section, total: Option<usize>) {
        self.functions += usize::from(section.is_first);
        if let Some((name, pass)) = section.function().zip(section.pass.as_ref()) {
            let total = total.map_or(String::new(), |total| format!(" of {}", total.max(self.functions)));
            self.line.set(format_args!("function {}{total}: {name:.40}, {pass}", self.functions));
        }
    }
}
