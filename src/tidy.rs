//! `mirverify tidy`: makes a dump into the file that a reviewer wants.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use clap::{Args, ValueHint};
use edit::tidy::{Error, Wishes, tidy};
use settings::Finder;

use crate::input::Input;
use crate::output::{Findings, Format};
use crate::replace::replace_file;
use crate::{Status, terminal};

#[derive(Args)]
pub struct Arguments {
    /// A .mir file, or - for standard input
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,
    /// Remove the IR and debug information, but for the stub that the code needs
    #[arg(long)]
    drop_ir: bool,
    /// Add a RUN line for this pass, and the note that update_mir_test_checks.py looks for
    #[arg(long, value_name = "PASS")]
    run_pass: Option<String>,
    /// Replace the file, and print nothing
    #[arg(short, long)]
    in_place: bool,
}

pub fn run(
    Arguments { file: path, drop_ir, run_pass, in_place }: Arguments,
    finder: &Finder,
) -> anyhow::Result<Status> {
    ensure!(!in_place || !Input::named(&path).is_stdin(), "--in-place needs a file");
    let text = read_exactly(&path)?;
    let (options, name) = (&finder.settings_for(&path)?.options, path.display());
    let tidied = match tidy(&text, options, &Wishes::new(drop_ir, run_pass)) {
        Err(Error::Unreadable(faults)) => {
            let report = Format::Human.findings(&Findings::new(&path, &text, &faults, false), true);
            terminal::say(report.as_str().trim_end());
            let helps = !drop_ir && tidy(&text, options, &Wishes::new(true, None)).is_ok();
            let hint = if helps { "; --drop-ir would fix that" } else { "" };
            terminal::complain(format_args!("{name} was not tidied, because it cannot be read{hint}"));
            return Ok(Status::Faulty);
        }
        other => other.with_context(|| format!("{name} was not tidied"))?,
    };
    for note in &tidied.notes {
        terminal::say(format_args!("note: {}", terminal::harmless(note)));
    }
    if !in_place {
        terminal::print_source(&tidied.text)?;
    } else if tidied.text != text {
        replace_file(&path, &text, &tidied.text).with_context(|| name.to_string())?;
    }
    Ok(Status::Clean)
}

/// The text of a file that is to be rewritten, so that no byte may be guessed.
pub fn read_exactly(path: &Path) -> anyhow::Result<String> {
    let bytes = Input::named(path).read().with_context(|| path.display().to_string())?;
    if let (_, Some(fault)) = verifier::decode(&bytes) {
        bail!("{}: {}", path.display(), fault.message);
    }
    String::from_utf8(bytes).with_context(|| path.display().to_string())
}
