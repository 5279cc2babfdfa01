//! The grammar of the command line.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::{env, fs};

use anyhow::Context;
use clap::error::ErrorKind;
use clap::{ArgAction, Args, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum, ValueHint};
use mir::TargetFlags;
use model::release::Release;
use model::{Interface, Progress};
use settings::Overrides;

use crate::{cfg, check, compare, log, pressure, print, target};

/// Checks LLVM Machine IR (.mir) as llc does, without LLVM, and finds what llc misses.
#[derive(Parser)]
#[command(
    version,
    args_override_self = true,
    arg_required_else_help = true,
    subcommand_negates_reqs = true,
    disable_help_subcommand = true,
    override_usage = "mirverify [OPTIONS] <PATH>...\n       mirverify [OPTIONS] <COMMAND>",
    after_help = "Exit status: 0 no errors, 1 errors, 2 the job could not be done."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub options: Options,
}

/// All but the subcommand.
#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    pub check: check::Arguments,
    /// Log to standard error what is chosen, and why [env: MIRVERIFY_LOG]
    #[arg(short, long, global = true, action = ArgAction::Count)]
    pub verbose: u8,
    #[command(flatten)]
    pub settings: SettingsArguments,
}

#[derive(Subcommand)]
pub enum Command {
    /// List the rules
    Rules,
    /// Explain a rule, with examples
    Explain { rule: String },
    /// Write a file's functions back, with the header's defaults filled in
    Print(print::Arguments),
    /// Show what each pass of llc changed, and the first that broke a function
    Passes(log::passes::Arguments),
    /// Turn the dumps at one pass of a log into a .mir test
    Extract(log::extract::Arguments),
    /// Make a dump into a test: no needless keys, and numbers from 0
    Tidy(crate::tidy::Arguments),
    /// Make a file as small as it can be while llc crashes on it or miscompiles it, a test passes, or a finding stays
    Reduce(crate::reduce::Arguments),
    /// Stand in for llc in a test that only reads and verifies MIR
    Llc {
        /// As for llc, such as: -mtriple=amdgcn -run-pass=none -o - FILE
        #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_hint = ValueHint::FilePath)]
        arguments: Vec<OsString>,
    },
    /// List, look into and import target descriptions
    #[command(subcommand)]
    Target(target::Command),
    /// Prove that a new version behaves like the old one, or show an input that tells them apart
    Compare(compare::Arguments),
    /// Show peak registers and occupancy, by function and block, or by pass
    Pressure(pressure::Arguments),
    /// Write the control-flow graph of each function as DOT
    Cfg(cfg::Arguments),
    /// Run the language server on standard input and output
    Lsp {
        /// Has no effect; some editors pass it
        #[arg(long)]
        stdio: bool,
    },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

/// The options that every command shares.
#[derive(Args)]
#[command(next_help_heading = "Target and rules")]
pub struct SettingsArguments {
    /// Check for this triple, whatever the file says
    #[arg(long, global = true, value_name = "TRIPLE")]
    mtriple: Option<String>,
    /// Check for this architecture, whatever the file says
    #[arg(long, global = true, value_name = "ARCH")]
    march: Option<String>,
    /// Check for this CPU
    #[arg(long, global = true, value_name = "CPU")]
    mcpu: Option<String>,
    /// Switch features on or off: +a,-b
    #[arg(long, global = true, value_name = "FEATURES", allow_hyphen_values = true)]
    mattr: Vec<String>,
    /// Give the verdict of this LLVM release; N+ for a tree newer than the tables [default: chosen from the text]
    #[arg(long, global = true, value_name = "N")]
    llvm: Option<Release>,
    /// Load a target description
    #[arg(long, global = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
    target_file: Vec<PathBuf>,
    /// Read this in place of the nearest mirverify.toml
    #[arg(long, global = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
    config: Option<PathBuf>,
    /// Report only these rules; `default` and `all` stand for many
    #[arg(long, global = true, value_name = "RULES", value_delimiter = ',')]
    select: Vec<String>,
    /// Do not report these rules
    #[arg(long, global = true, value_name = "RULES", value_delimiter = ',')]
    ignore: Vec<String>,
    /// Say how far the code has come
    #[arg(long, global = true, value_name = "STAGE")]
    stage: Option<Stage>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Stage {
    /// Ready to emit: check waits and hazards even where the text does not prove it
    Final,
}

impl Arguments {
    /// Exits if the arguments are wrong, or ask for help.
    pub fn read() -> Arguments {
        // What follows `--` or the command `llc` is passed on as it is written.
        let (mut is_ours, mut is_value_of_llc) = (true, false);
        let words: Vec<OsString> = Vec::from_iter(env::args_os().map(|word| {
            is_ours &= word != "--" && (word != "llc" || is_value_of_llc);
            is_value_of_llc = word == "--llc";
            if is_ours { with_two_dashes(word) } else { word }
        }));
        // Building the grammar of the subcommands takes longer than checking a test.
        let names_command = words.iter().filter_map(|word| word.to_str()).any(Command::has_subcommand);
        let parsed = if names_command { None } else { Arguments::without_subcommand(&words) };
        let parsed = parsed.map_or_else(|| Arguments::with_any_subcommand(&words), Ok).or_else(|error| {
            // Where a command lacks its arguments, its name may be that of the one file or folder to check.
            let is_one_path = |it: &Arguments| matches!(&it.options.check.paths[..], [path] if path.exists());
            Arguments::without_subcommand(&words).filter(is_one_path).ok_or(error)
        });
        let first = match &parsed {
            Ok(arguments) => arguments.options.check.paths.first().map(|path| path.as_os_str()),
            Err(_) => words.get(1).map(OsString::as_os_str),
        };
        if let Some(complaint) = first.and_then(OsStr::to_str).and_then(mistyped_command) {
            clap::Error::raw(ErrorKind::InvalidSubcommand, complaint + "\n").with_cmd(&Arguments::command()).exit();
        }
        parsed.unwrap_or_else(|error| error.exit())
    }

    /// Refuses a command's option that comes before the command, where it would go to the check and be lost.
    fn with_any_subcommand(words: &[OsString]) -> Result<Arguments, clap::Error> {
        let mut grammar = Arguments::command();
        let mut matches = grammar.try_get_matches_from_mut(words)?;
        if let Some(command) = matches.subcommand_name().and_then(|name| grammar.find_subcommand(name)) {
            let mut early = matches.get_many::<clap::Id>("check").into_iter().flatten();
            let own = |id| command.get_arguments().find(|argument| argument.get_id() == id)?.get_long();
            if let Some(option) = early.find_map(own) {
                let complaint = format!("`--{option}` has no effect before `{}`; put it after", command.get_name());
                return Err(grammar.error(ErrorKind::ArgumentConflict, complaint));
            }
        }
        Arguments::from_arg_matches_mut(&mut matches)
    }

    fn without_subcommand(words: &[OsString]) -> Option<Arguments> {
        let mut matches = Options::augment_args(clap::Command::new("mirverify")).try_get_matches_from(words).ok()?;
        Some(Arguments { command: None, options: Options::from_arg_matches_mut(&mut matches).ok()? })
    }
}

/// What to say if `word` names no file and was probably meant as a command.
fn mistyped_command(word: &str) -> Option<String> {
    if word.is_empty() || !word.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return None;
    }
    if Command::has_subcommand(word) || fs::symlink_metadata(word).is_ok() {
        return None;
    }
    let grammar = Arguments::command();
    let advice = match word {
        "check" | "verify" | "lint" => "checking needs no command: `mirverify PATH...`".to_owned(),
        "help" | "version" | "fix" | "diff" => format!("did you mean `--{word}`?"),
        "server" | "serve" => "did you mean `lsp`?".to_owned(),
        "import" => "did you mean `target import`?".to_owned(),
        _ => match isa::spelling::nearest(word, grammar.get_subcommands().map(clap::Command::get_name)) {
            Some(command) => format!("did you mean `{command}`?"),
            // A missing file among others does not stop the run.
            None => return None,
        },
    };
    Some(format!("`{word}` is neither a command nor a file; {advice}"))
}

/// Accepts llc's spelling of the target options, so that they can be pasted from a RUN line.
fn with_two_dashes(argument: OsString) -> OsString {
    match argument.to_str().map(|text| (text, text.split('=').next())) {
        Some((text, Some("-mtriple" | "-march" | "-mcpu" | "-mattr"))) => format!("-{text}").into(),
        _ => argument,
    }
}

impl SettingsArguments {
    pub fn overrides(self) -> anyhow::Result<Overrides> {
        let rules = |names: &[String]| {
            let given = names.iter().map(|name| name.trim()).filter(|name| !name.is_empty());
            (!names.is_empty()).then(|| settings::REGISTRY.select(given)).transpose()
        };
        // As for llc, an empty value is none.
        let given = |value: Option<String>| value.filter(|value| !value.is_empty());
        Ok(Overrides {
            flags: TargetFlags {
                triple: given(self.mtriple),
                arch: given(self.march),
                cpu: given(self.mcpu),
                features: given(Some(self.mattr.join(","))),
                ..TargetFlags::default()
            },
            release: self.llvm,
            stage: if self.stage == Some(Stage::Final) { Progress::Final } else { Progress::Early },
            config: self.config,
            target_files: self.target_file,
            select: rules(&self.select).context("--select")?,
            ignore: rules(&self.ignore).context("--ignore")?,
            interface: Interface::CommandLine,
        })
    }
}
