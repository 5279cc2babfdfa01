//! `mirverify print`: writes a file's functions back.

use std::path::PathBuf;

use anyhow::Context;
use clap::{Args, ValueHint};
use model::diagnostic::Diagnostic;
use settings::Finder;
use verifier::printer::Defaults;
use verifier::{File, Options, printer};

use crate::input::Input;
use crate::output::{Findings, Format};
use crate::{Status, terminal};

#[derive(Args)]
pub struct Arguments {
    /// A .mir file, or - for standard input
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,
    /// Leave out every key that has its default value
    #[arg(long)]
    simplify: bool,
}

pub fn run(Arguments { file: path, simplify }: &Arguments, finder: &Finder) -> anyhow::Result<Status> {
    let bytes = Input::named(path).read().with_context(|| path.display().to_string())?;
    let (text, encoding_fault) = verifier::decode(&bytes);
    // Switching a rule off does not make the text readable.
    let options = Options { rules: settings::REGISTRY.defaults(), ..finder.settings_for(path)?.options.clone() };
    let printed: Result<String, Vec<Diagnostic>> = match encoding_fault {
        Some(fault) => Err(vec![fault]),
        None => {
            printer::file(&File::open(&text, &options)?, if *simplify { Defaults::Omitted } else { Defaults::Shown })
        }
    };
    match printed {
        Ok(mir) => {
            terminal::print_source(mir)?;
            Ok(Status::Clean)
        }
        Err(faults) => {
            let report = Format::Human.findings(&Findings::new(path, &text, &faults, false), true);
            terminal::say(report.as_str().trim_end());
            terminal::complain(format_args!("{} was not printed, because it cannot be read", path.display()));
            Ok(Status::Faulty)
        }
    }
}
