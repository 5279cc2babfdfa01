//! The command line: arguments, files and output formats. What counts as a finding is decided in `verifier`.

mod arguments;
mod cfg;
mod check;
mod compare;
mod input;
mod llc;
mod log;
mod output;
mod pressure;
mod print;
mod reduce;
mod replace;
mod rules;
mod source;
mod status_line;
mod target;
mod terminal;
mod tidy;

use std::io::{self, Write};
use std::process::ExitCode;
use std::{env, panic};

use clap::CommandFactory;
use model::Progress;
use tracing::level_filters::LevelFilter;

use crate::arguments::{Arguments, Command, Options};

/// The exit status. Where there are several, the greatest counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    #[default]
    Clean = 0,
    Faulty = 1,
    /// We could not do the job.
    Failed = 2,
    /// A comparison has neither passed nor failed.
    Unproven = 3,
}

fn main() -> ExitCode {
    let arguments = Arguments::read();
    start_logging(arguments.options.verbose);
    panic::set_hook(Box::new(|panic| terminal::complain(format_args!("internal fault: {panic}"))));
    let status = match panic::catch_unwind(|| run(arguments)) {
        Ok(Ok(status)) => status,
        Ok(Err(error)) => {
            terminal::complain(format_args!("{error:#}"));
            Status::Failed
        }
        Err(_) => Status::Failed,
    };
    ExitCode::from(status as u8)
}

fn run(Arguments { command, options: Options { check, settings, .. } }: Arguments) -> anyhow::Result<Status> {
    let overrides = settings.overrides()?;
    let finder = settings::Finder::new(overrides.clone());
    match command {
        None => check::run(&check, &finder),
        Some(Command::Rules) => print(&rules::list()),
        Some(Command::Explain { rule }) => {
            let name = settings::REGISTRY.kind_named(&rule).map_or(rule.as_str(), |kind| kind.rule);
            print(&settings::REGISTRY.find(name)?.documentation())
        }
        Some(Command::Print(arguments)) => print::run(&arguments, &finder),
        Some(Command::Passes(arguments)) => log::passes::run(&arguments, &finder),
        Some(Command::Extract(arguments)) => log::extract::run(&arguments, &finder),
        Some(Command::Tidy(arguments)) => tidy::run(arguments, &finder),
        Some(Command::Reduce(arguments)) => reduce::run(arguments, &finder),
        Some(Command::Llc { arguments }) => llc::run(arguments, overrides.flags, &finder),
        Some(Command::Target(command)) => target::run(command, &finder),
        Some(Command::Compare(arguments)) => compare::run(&arguments, &finder),
        Some(Command::Pressure(arguments)) => pressure::run(&arguments, &finder),
        Some(Command::Cfg(arguments)) => print(&cfg::dot(&arguments, &finder)?),
        Some(Command::Lsp { .. }) if overrides.stage == Progress::Final => {
            anyhow::bail!("the language server takes no --stage; write `# mirverify: stage(final)` in the file")
        }
        Some(Command::Lsp { stdio: _ }) => match lsp_server::serve(overrides)? {
            lsp_server::Exit::AfterShutdown => Ok(Status::Clean),
            lsp_server::Exit::Abrupt => Ok(Status::Faulty),
        },
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "mirverify", &mut script);
            print(&String::from_utf8(script)?)
        }
    }
}

/// Ends a command whose whole result is `text`.
fn print(text: &str) -> anyhow::Result<Status> {
    let mut stdout = terminal::Stdout::new();
    writeln!(stdout, "{}", text.trim_end())?;
    stdout.flush()?;
    Ok(Status::Clean)
}

/// `MIRVERIFY_LOG` holds a level; any other word means `debug`.
fn start_logging(verbosity: u8) {
    let level = match (verbosity, env::var("MIRVERIFY_LOG").unwrap_or_default().as_str()) {
        (0, "") => return,
        (0, "1") | (1, _) => LevelFilter::DEBUG,
        (0, level) => level.parse().unwrap_or(LevelFilter::DEBUG),
        _ => LevelFilter::TRACE,
    };
    tracing_subscriber::fmt().with_max_level(level).without_time().with_writer(io::stderr).init();
}
